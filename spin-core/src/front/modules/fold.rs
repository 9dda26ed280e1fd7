//! Folds the input values that make no difference into one state. A speed of `0..=100` that is only compared with two
//! thresholds then gives three states, and not 101.
//!
//! An input is *late* if no command or initial value reads it in the state being made, even through a definition. So is
//! a definition that reads something late. A step first makes the *core* of a state, which is all the rest, and then
//! its late values. Two states with one core are *alike* if they agree on every variable that a property looks at, and
//! lead to the same cores by the same commands. They are then bisimilar, so keeping only the first changes no verdict
//! and no depth, and every run that is left is a real one.
//!
//! Only the *slice* of a step that late values can affect needs to be compared, and it reads only part of a core. The
//! values to keep are remembered by that part.
//!
//! Nobody can tell beforehand what a closure looks at. So each look is noted, in `State::look_at`, and a check that has
//! folded a variable which turns out to be watched is thrown away and started again.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use spin_lang::module::{ComponentId, Role, Stage, System, Time, VarId};

use super::Modules;
use super::circuit::{Circuit, Outlet, Program, Registers, combinations};

/// With no more input values than this there is little to gain, and the plain count of states is worth more.
const WORTHWHILE: usize = 32;

/// The most cells that one thread remembers.
const MEMORY: usize = 1 << 20;

/// How the states of one system are folded, given what has been watched so far.
pub(crate) struct Fold {
    start: Program,
    core: Program,
    late: Program,
    slice: Program,
    /// The late variables that nothing has watched.
    hidden: Vec<VarId>,
    /// These are all cells: of the late variables, of the watched among them, of those that the slice settles, and of
    /// the part of a core that matters.
    late_cells: Vec<usize>,
    watched_cells: Vec<usize>,
    slice_cells: Vec<usize>,
    key_cells: Vec<usize>,
}

impl Fold {
    pub(crate) fn new(modules: &Modules) -> Option<Self> {
        let (circuit, system) = (&modules.circuit, &*modules.circuit.system);
        let late = late_variables(system);
        let ids = || (0..system.variables.len()).map(VarId);
        let (watched, hidden): (Vec<_>, Vec<_>) =
            ids().filter(|id| late.contains(id)).partition(|id| modules.watched[id.0].load(Relaxed));
        let inputs = hidden.iter().filter(|&&id| system[id].role == Role::Input);
        if combinations(inputs.map(|&id| &system[id].ty)) <= WORTHWHILE {
            return None;
        }

        let is_late = |stage| matches!(stage, Stage::Settle(id) if late.contains(&id));
        let stages = || system.step_order.iter().copied();
        let affected = stages().filter(|&it| current_reads(system, it).iter().any(|read| late.contains(read)));
        let slice = with_needs(system, affected.collect());
        let mut key: HashSet<_> = slice.iter().flat_map(|&stage| current_reads(system, stage)).collect();
        key.extend(late.iter().flat_map(|&id| within_state(system, id)));

        let cells =
            |wanted: &dyn Fn(VarId) -> bool| ids().filter(|&id| wanted(id)).flat_map(|id| circuit.cells(id)).collect();
        Some(Self {
            start: circuit.part_of_start(|stage| !is_late(stage), true),
            core: circuit.part_of_step(|stage| !is_late(stage)),
            late: circuit.part_of_step(is_late),
            slice: circuit.part_of_step(|stage| slice.contains(&stage)),
            late_cells: cells(&|id| late.contains(&id)),
            watched_cells: cells(&|id| watched.contains(&id)),
            slice_cells: cells(&|id| slice.contains(&Stage::Settle(id))),
            key_cells: cells(&|id| key.contains(&id) && !late.contains(&id)),
            hidden,
        })
    }

    /// The names of the hidden inputs.
    pub(crate) fn inputs(&self, modules: &Modules) -> Vec<String> {
        let variables = self.hidden.iter().map(|&id| &modules.circuit.system[id]);
        variables.filter(|it| it.role == Role::Input).map(|it| it.name.to_string()).collect()
    }

    /// Whether some property has looked at a variable that this takes to be hidden.
    #[inline]
    pub(crate) fn is_stale(&self, modules: &Modules) -> bool {
        self.hidden.iter().any(|id| modules.watched[id.0].load(Relaxed))
    }
}

fn late_variables(system: &System) -> HashSet<VarId> {
    let is_loose = |id: VarId| matches!(system[id].role, Role::Input | Role::Define);
    let commanded = system.step_order.iter().filter(|stage| !matches!(stage, Stage::Settle(id) if is_loose(*id)));
    let initial = (0..system.variables.len()).map(VarId).filter(|&id| !is_loose(id));
    let read_at_start = initial.flat_map(|id| within_state(system, id)).map(Stage::Settle);
    let early = with_needs(system, commanded.copied().chain(read_at_start).collect());

    let mut late = HashSet::new();
    for &id in system.initial_order.iter().filter(|&&id| !early.contains(&Stage::Settle(id))) {
        if system[id].role == Role::Input || within_state(system, id).iter().any(|read| late.contains(read)) {
            late.insert(id);
        }
    }
    late
}

/// `stages`, and all that must come before them.
fn with_needs(system: &System, mut stages: HashSet<Stage>) -> HashSet<Stage> {
    for stage in system.step_order.iter().rev() {
        if stages.contains(stage) {
            stages.extend(system.needs(*stage));
        }
    }
    stages
}

/// What the initial value or the definition of a variable reads.
fn within_state(system: &System, id: VarId) -> Vec<VarId> {
    system[id].value.iter().flat_map(|value| value.operands()).flat_map(|it| it.reads(Time::Current)).collect()
}

/// What a stage reads of the state that its step starts from.
fn current_reads(system: &System, stage: Stage) -> Vec<VarId> {
    let commands = |owner: Option<ComponentId>| owner.into_iter().flat_map(|owner| system[owner].commands());
    match stage {
        Stage::Fire(id) => commands(Some(id)).flat_map(|it| &it.guard).flat_map(|it| it.reads(Time::Current)).collect(),
        Stage::Settle(id) if matches!(system[id].role, Role::Input | Role::Define) => Vec::new(),
        Stage::Settle(id) => {
            let values =
                commands(system[id].owner).filter_map(|it| it.assignment(id)).flat_map(|it| it.value.operands());
            values.flat_map(|value| value.reads(Time::Current)).chain([id]).collect()
        }
    }
}

/// One thread's means of making folded states.
pub(super) struct Folder<'m> {
    fold: &'m Fold,
    circuit: &'m Circuit,
    /// For the part of a core that matters, the late cells of each state to keep, end to end. `None` if making some
    /// state faults, so that all are made each time.
    kept: HashMap<Vec<i64>, Option<Vec<i64>>>,
    remembered: usize,
    key: Vec<i64>,
}

impl<'m> Folder<'m> {
    pub(super) fn new(fold: &'m Fold, circuit: &'m Circuit) -> Self {
        Self { fold, circuit, kept: HashMap::new(), remembered: 0, key: Vec::new() }
    }

    /// Like [`Circuit::start`] or [`Circuit::step`], but gives only the first of the states that are alike.
    pub(super) fn run(&mut self, is_start: bool, registers: &mut Registers, outlet: &mut Outlet<'_>) {
        let (fold, circuit) = (self.fold, self.circuit);
        let program = if is_start { &fold.start } else { &fold.core };
        circuit.run(program, registers, &mut |registers, result| match result {
            Ok(()) => self.complete(registers, outlet),
            Err(_) => outlet(registers, result),
        });
    }

    /// Gives `outlet` each state to keep that has the core in the next state of the registers.
    fn complete(&mut self, registers: &mut Registers, outlet: &mut Outlet<'_>) {
        let (fold, core) = (self.fold, registers.next());
        self.key.clear();
        self.key.extend(fold.key_cells.iter().map(|&cell| core[cell]));
        let kept = match self.kept.get(&self.key) {
            Some(kept) => kept,
            None => self.learn(core),
        };
        let Some(kept) = kept else { return self.circuit.run(&fold.late, registers, outlet) };
        for values in kept.chunks_exact(fold.late_cells.len()) {
            let state = registers.next();
            fold.late_cells.iter().zip(values).for_each(|(&cell, &value)| state[cell] = value);
            outlet(registers, Ok(()));
        }
    }

    /// Works out which late values to keep with `core`, and caches them under the current key.
    #[cold]
    fn learn(&mut self, core: &[i64]) -> &Option<Vec<i64>> {
        let (fold, circuit) = (self.fold, self.circuit);
        let (mut maker, mut prober) = (circuit.registers(), circuit.registers());
        let (mut kept, mut behaviours) = (Some(Vec::new()), HashSet::new());
        maker.next().copy_from_slice(core);
        circuit.run(&fold.late, &mut maker, &mut |maker, result| {
            let state = maker.next();
            if result.is_err() {
                kept = None;
            }
            let Some(kept) = &mut kept else { return };
            let mut behaviour: Vec<_> = fold.watched_cells.iter().map(|&it| state[it]).collect();
            let mut faults = false;
            prober.current().copy_from_slice(state);
            circuit.run(&fold.slice, &mut prober, &mut |prober, result| {
                faults |= result.is_err();
                behaviour.extend(prober.fired.iter().map(|fired| fired.map_or(-1, |index| index as i64)));
                behaviour.extend(fold.slice_cells.iter().map(|&cell| prober.next()[cell]));
            });
            if faults || behaviours.insert(behaviour) {
                kept.extend(fold.late_cells.iter().map(|&cell| state[cell]));
            }
        });
        if self.remembered > MEMORY {
            (self.kept, self.remembered) = Default::default();
        }
        self.remembered += 8 + self.key.len() + kept.as_ref().map_or(0, Vec::len);
        self.kept.entry(self.key.clone()).or_insert(kept)
    }
}
