//! Sorts the processes of a Promela proctype by their bytes, which is exact: no pid that matters is left in a state.
//!
//! The finished ones go first. Then none exits until all have finished, and their exits add few states.

use spin_lang::ir::{self, Expr, ProctypeId};

use crate::machine::symmetry::{Canonicaliser, Exchangeable, Symmetry};
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;
use crate::machine::{Machine, Process};

/// What sorting needs to know of a program.
pub(crate) struct Ranks {
    pub(crate) symmetry: ir::Symmetry,
    /// By the number of the location.
    locations: Vec<Standing>,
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
pub(crate) type Likeness = (Vec<u8>, Vec<(Option<usize>, Vec<u8>)>);

impl Ranks {
    fn new(machine: &Machine, symmetry: ir::Symmetry) -> Self {
        let program = machine.program().expect("the symmetry is that of the machine's program");
        let mut locations = vec![Standing::default(); machine.locations.len()];
        for ((id, proctype), start) in (0..).zip(&program.proctypes).zip(machine.proctypes.iter().map(|it| it.start)) {
            let described = proctype.automaton.locations.iter().zip(program.prolific_locations(proctype));
            for (standing, (location, is_prolific)) in locations[start..].iter_mut().zip(described) {
                *standing = Standing {
                    is_symmetric: symmetry.exchanges(ProctypeId(id)),
                    is_finished: matches!(location.edges[..], [ir::Edge { target: None, .. }]),
                    forbids_exchange: is_prolific && symmetry.moves_exits(),
                };
            }
        }
        Self { symmetry, locations }
    }

    #[inline]
    fn standing(&self, machine: &Machine, state: &[u8], process: Process<'_>) -> Standing {
        self.locations[machine.location_number(state, process)]
    }

    /// Puts the symmetric processes of `state` in order. `members` is room for the proctype and the offset of each.
    fn sort(&self, machine: &Machine, state: &mut [u8], members: &mut Vec<(usize, usize)>) {
        let header = machine.location_width as usize;
        members.clear();
        for process in machine.processes(state) {
            let standing = self.standing(machine, state, process);
            if standing.forbids_exchange {
                return;
            }
            members.extend(standing.is_symmetric.then_some((process.location.proctype, process.locals - header)));
        }
        members.sort_unstable();

        // One step moves few processes, so the rest are still in order, and insertion takes linear time.
        let is_running = |process: &[u8]| !self.locations[machine.location_width.load(process, 0) as usize].is_finished;
        for peers in members.chunk_by(|a, b| a.0 == b.0) {
            let size = machine.location_at(state, peers[0].1).size;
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

    pub(crate) fn likeness(&self, machine: &Machine, state: &[u8]) -> Likeness {
        let standings = || machine.processes(state).map(|process| (process, self.standing(machine, state, process)));
        let is_fixed = standings().any(|(_, standing)| standing.forbids_exchange);
        let lingers = |standing: Standing| standing.is_finished && self.symmetry.moves_exits() && !is_fixed;
        let describe = |(pid, (process, standing)): (usize, (Process<'_>, Standing))| {
            let bytes = &state[process.locals - machine.location_width as usize..][..process.location.size];
            (!lingers(standing)).then(|| ((is_fixed || !standing.is_symmetric).then_some(pid), bytes.to_vec()))
        };
        let mut processes: Vec<_> = standings().enumerate().filter_map(describe).collect();
        processes.sort();
        (state[..machine.globals.image.len()].to_vec(), processes)
    }
}

impl Machine {
    /// Declares the `symmetry` of its program.
    pub(crate) fn set_symmetry(&mut self, symmetry: ir::Symmetry) {
        self.symmetry = Some(Symmetry::new(Ranks::new(self, symmetry)));
    }
}

impl Exchangeable for Ranks {
    fn exchanges(&self, proctype: usize) -> bool {
        self.symmetry.exchanges(ProctypeId(proctype as u32))
    }

    fn blurs(&self, proctype: usize) -> bool {
        self.symmetry.blurs(ProctypeId(proctype as u32))
    }

    fn obstacle(&self, machine: &Machine, visibility: &Visibility) -> Option<Obstacle> {
        let (program, symmetry) = (machine.program()?, &self.symmetry);
        let mut parts = visibility.commands.iter().flat_map(|&command| program.parts(command));
        let sees_exits = visibility.counts_steps || parts.any(|part| matches!(part, Expr::Timeout | Expr::NonProgress));
        if visibility.sees_values == Some(Obstacle::ClaimAssigns) {
            Some(Obstacle::ClaimAssigns)
        } else if !visibility.commands.iter().all(|&it| symmetry.is_kept_by(program, it)) {
            Some(Obstacle::Identity)
        } else {
            (sees_exits && symmetry.moves_exits()).then_some(Obstacle::Exits)
        }
    }

    fn canonicaliser<'m>(&'m self, machine: &'m Machine) -> Canonicaliser<'m> {
        let mut members = Vec::new();
        Box::new(move |state| self.sort(machine, state, &mut members))
    }
}
