//! Sorts the processes of a Promela proctype by their bytes, which is exact: no pid that matters is left in a state.
//!
//! The finished ones go first. Then none exits until all have finished, and their exits add few states.

use spin_lang::ir::{self, ProctypeId};

use crate::Machine;
use crate::semantics::machine::Process;

/// What sorting needs to know of a program.
pub(in crate::semantics::reduce) struct Ranks {
    pub(in crate::semantics::reduce) symmetry: ir::Symmetry,
    /// By the number of the place.
    places: Vec<Standing>,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    is_symmetric: bool,
    is_finished: bool,
    /// Whether a process here may start another, whose pid would depend on the order of exits.
    forbids_exchange: bool,
}

/// What a state has in common with those that exchanges and exits turn it into: the globals, and each process that has
/// not finished, with its pid if that matters.
pub(in crate::semantics::reduce) type Likeness = (Vec<u8>, Vec<(Option<usize>, Vec<u8>)>);

impl Ranks {
    pub(super) fn new(machine: &Machine, symmetry: ir::Symmetry) -> Self {
        let program = machine.program.as_ref().expect("the symmetry is that of the machine's program");
        let mut places = vec![Standing::default(); machine.places.len()];
        for ((id, proctype), start) in (0..).zip(&program.proctypes).zip(machine.proctypes.iter().map(|it| it.start)) {
            let described = proctype.automaton.places.iter().zip(program.prolific_places(proctype));
            for (standing, (place, is_prolific)) in places[start..].iter_mut().zip(described) {
                *standing = Standing {
                    is_symmetric: symmetry.exchanges(ProctypeId(id)),
                    is_finished: matches!(place.edges[..], [ir::Edge { target: None, .. }]),
                    forbids_exchange: is_prolific && symmetry.moves_exits(),
                };
            }
        }
        Self { symmetry, places }
    }

    #[inline]
    fn standing(&self, machine: &Machine, state: &[u8], process: Process<'_>) -> Standing {
        self.places[machine.place_number(state, process)]
    }

    /// `members` is scratch space.
    pub(super) fn sort(&self, machine: &Machine, state: &mut [u8], members: &mut Vec<(usize, usize)>) {
        let header = machine.place_width as usize;
        members.clear();
        for process in machine.processes(state) {
            let standing = self.standing(machine, state, process);
            if standing.forbids_exchange {
                return;
            }
            members.extend(standing.is_symmetric.then_some((process.place.proctype, process.locals - header)));
        }
        members.sort_unstable();

        // One step moves few processes, so the rest are still in order, and insertion takes linear time.
        let is_running = |process: &[u8]| !self.places[machine.place_width.load(process, 0) as usize].is_finished;
        for peers in members.chunk_by(|a, b| a.0 == b.0) {
            let size = machine.place_at(state, peers[0].1).size;
            for sorted in 1..peers.len() {
                for pair in peers[..=sorted].windows(2).rev() {
                    let (before, after) = state.split_at_mut(pair[1].1);
                    let (elder, younger) = (&mut before[pair[0].1..][..size], &mut after[..size]);
                    if (is_running(elder), &*elder) <= (is_running(younger), &*younger) {
                        break;
                    }
                    elder.swap_with_slice(younger);
                }
            }
        }
    }

    pub(in crate::semantics::reduce) fn likeness(&self, machine: &Machine, state: &[u8]) -> Likeness {
        let standings = || machine.processes(state).map(|process| (process, self.standing(machine, state, process)));
        let is_fixed = standings().any(|(_, standing)| standing.forbids_exchange);
        let lingers = |standing: Standing| standing.is_finished && self.symmetry.moves_exits() && !is_fixed;
        let describe = |(pid, (process, standing)): (usize, (Process<'_>, Standing))| {
            let bytes = &state[process.locals - machine.place_width as usize..][..process.place.size];
            (!lingers(standing)).then(|| ((is_fixed || !standing.is_symmetric).then_some(pid), bytes.to_vec()))
        };
        let mut processes: Vec<_> = standings().enumerate().filter_map(describe).collect();
        processes.sort();
        (state[..machine.globals.image.len()].to_vec(), processes)
    }
}
