//! Smaller state graphs that give the same verdicts. `docs/reductions.md` says why they do.
//!
//! A search says in a [`Sight`] what it looks at, and gets a scheduler with the [`Reduction`] that is sound for that. No
//! engine knows of it, and a run that the search finds is [restored](restore) to one of the plain model.

mod analysis;
mod dataflow;
mod footprint;
mod learnt;
mod resources;
mod restore;
mod sample;
mod stubborn;
mod survey;
mod symmetry;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use spin_lang::ir::{CommandId, Expr, Interest, Marks, Program};

use self::analysis::Analysis;
pub(super) use self::dataflow::{Dying, Forgetting};
pub(super) use self::footprint::Footprint;
use self::footprint::Outlook;
use self::learnt::Learnt;
pub(super) use self::learnt::{ABORTS, LABELS, Looks, TASKS, cell, channel};
pub(super) use self::restore::{Aim, restore, restore_states};
use self::sample::Wasteful;
pub(super) use self::stubborn::Reducer;
pub(super) use self::symmetry::{Sorter, Symmetry};
use super::Scheduler;
use super::memo::Lessons;
use crate::facts::Facts;
use crate::{Machine, Obstacle, Reductions, Technique};

/// What a search looks at, besides where the system stops and which steps fault.
#[derive(Clone, Default)]
pub(crate) struct Sight {
    pub(crate) assertions: bool,
    /// The commands of its claim or formula.
    pub(crate) commands: Vec<CommandId>,
    /// The places that it tells from the others.
    pub(crate) marks: Option<fn(Marks) -> bool>,
    /// Why it can tell the order of independent steps, if it can.
    pub(crate) sees_order: Option<Obstacle>,
    /// Why it may read any value, if it may.
    pub(crate) sees_values: Option<Obstacle>,
    /// Why it must follow each process, however alike they are, if it must.
    pub(crate) sees_processes: Option<Obstacle>,
    /// Whether it can see a step that changes nothing else that it sees.
    pub(crate) counts_steps: bool,
}

impl Sight {
    /// It sees everything, for this reason.
    pub(crate) fn unlimited(obstacle: Obstacle) -> Self {
        let counts_steps = obstacle == Obstacle::Observer;
        Self { sees_order: Some(obstacle), sees_values: Some(obstacle), counts_steps, ..Self::default() }
    }

    /// What two properties see together.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.commands.extend(other.commands);
        Self {
            assertions: self.assertions || other.assertions,
            commands: self.commands,
            marks: match (self.marks, other.marks) {
                (Some(_), Some(_)) => unreachable!("each property of runs has a search of its own"),
                (own, other) => own.or(other),
            },
            // What a closure reads may be learnt, so any other obstacle goes first.
            sees_order: self.sees_order.into_iter().chain(other.sees_order).min_by_key(|&it| it == Obstacle::Closure),
            sees_values: self.sees_values.or(other.sees_values),
            sees_processes: self.sees_processes.or(other.sees_processes),
            counts_steps: self.counts_steps || other.counts_steps,
        }
    }
}

/// What a scheduler leaves out. By default, nothing.
#[derive(Clone, Default)]
pub(crate) struct Reduction {
    pub(super) forgetting: Option<Arc<Forgetting>>,
    partial_order: Option<(Arc<Independence>, Tactics)>,
    /// What the samples and searches with this reduction have learnt of Rust steps, for the next to start with.
    pub(super) memo: Arc<Mutex<Option<Lessons>>>,
    /// What a report says of it.
    pub(crate) account: Reductions,
}

/// How it is known which steps commute.
enum Independence {
    Analysed(Analysis),
    /// With the outlook from each place.
    Learnt(Learnt, Vec<Outlook>),
}

/// The uses of [`Independence`] that are worth their time.
#[derive(Clone, Copy, PartialEq)]
struct Tactics {
    choose: bool,
    rush: bool,
    /// Whether a rush may close a loop.
    laps: bool,
}

impl Tactics {
    const ALL: Self = Self { choose: true, rush: true, laps: true };
}

impl Reduction {
    /// All that is sound for `sight`, short of slicing unless told to `slice`.
    pub(crate) fn new(machine: &Machine, sight: &Sight, slice: bool) -> Self {
        let mut reduction = Self::default();
        if let Some(symmetry) = &machine.symmetry {
            reduction.account.set(Technique::Symmetry, symmetry.obstacle(machine, sight));
        }
        let independence = match &machine.program {
            Some(program) => {
                reduction.forget(machine, program, sight, slice);
                reduction.analyse(machine, program, sight)
            }
            None if machine.world.get().is_none() => return reduction,
            None => reduction.begin_to_learn(machine, sight),
        };
        reduction.account.set(Technique::PartialOrder, independence.as_ref().err().copied());
        reduction.partial_order = independence.ok().map(|it| (Arc::new(it), Tactics::ALL));
        reduction
    }

    fn analyse(&self, machine: &Machine, program: &Arc<Program>, sight: &Sight) -> Result<Independence, Obstacle> {
        if let Some(obstacle) = sight.sees_order.or_else(|| obstacle(program, sight)) {
            return Err(obstacle);
        }
        let scratch = self.forgetting.as_ref().map_or(&machine.scratch, |it| &it.scratch);
        let is_kept = |offset: u32| !scratch.iter().any(|bytes| bytes.contains(&(offset as usize)));
        Ok(Independence::Analysed(Analysis::new(program.clone(), &sight.commands, sight.marks, is_kept)))
    }

    fn begin_to_learn(&self, machine: &Machine, sight: &Sight) -> Result<Independence, Obstacle> {
        match sight.sees_order {
            Some(obstacle) if obstacle != Obstacle::Closure => Err(obstacle),
            _ if machine.has_one_process() => Err(Obstacle::OneProcess),
            _ if machine.environment.is_some() => Err(Obstacle::Environment),
            // What one copy has been seen to touch would say nothing of the places that sorting keeps it from.
            _ if self.sorts() => Err(Obstacle::Symmetry),
            closure => Ok(Independence::learnt(machine, Learnt::new(machine, sight.marks, closure.is_some()))),
        }
    }

    fn forget(&mut self, machine: &Machine, program: &Program, sight: &Sight, slice: bool) {
        let interest = Interest { assertions: sight.assertions, commands: sight.commands.clone(), slice };
        let relevance = sight.sees_values.map_or_else(|| program.relevance(&interest).ok_or(Obstacle::Size), Err);
        let obstacle = relevance.as_ref().err().copied();
        self.account.set(Technique::Dataflow, obstacle);
        self.account.set(Technique::Slicing, obstacle.or((!slice).then_some(Obstacle::OpenCycle)));
        self.forgetting = relevance.ok().map(|relevance| Arc::new(Forgetting::new(machine, program, relevance)));
    }

    pub(crate) fn reorders(&self) -> bool {
        self.partial_order.is_some()
    }

    pub(super) fn sorts(&self) -> bool {
        self.account.used(Technique::Symmetry)
    }

    /// Whether it hides states from closures on an assumption, so that not even a trace counts until that is confirmed.
    pub(crate) fn assumes_looks(&self) -> bool {
        let independence = self.partial_order.as_ref().map(|(independence, _)| &**independence);
        matches!(independence, Some(Independence::Learnt(Learnt { looks: Some(_), .. }, _)))
    }

    /// Turns partial-order reduction off.
    pub(crate) fn keep_order(&mut self, obstacle: Obstacle) {
        self.partial_order = None;
        self.account.set(Technique::PartialOrder, Some(obstacle));
    }

    /// What steps have been seen to touch is what [`Self::revise`] goes by.
    pub(super) fn facts(&self, facts: &mut Facts<'_>) {
        if let Some(Independence::Learnt(learnt, _)) = self.partial_order.as_ref().map(|(it, _)| &**it) {
            learnt.facts(facts);
        }
    }

    /// Whether Rust code has gone beyond what is assumed of it, so that the running search proves nothing.
    pub(crate) fn is_stale(&self) -> bool {
        matches!(self.partial_order.as_ref().map(|(it, _)| &**it), Some(Independence::Learnt(it, _)) if it.is_stale())
    }

    /// Takes in what the searches so far have learnt of Rust code. Returns whether there was anything, in which case
    /// those searches prove nothing.
    pub(crate) fn revise(&mut self, machine: &Machine) -> bool {
        let Some((independence, _)) = &mut self.partial_order else { return false };
        let Independence::Learnt(learnt, _) = &**independence else { return false };
        learnt.revised().map(|learnt| *independence = Arc::new(Independence::learnt(machine, learnt))).is_some()
    }

    /// Tries partial-order reduction on a sample of the states of `plain`, and drops what does not pay. It drops nothing
    /// if the check `is_over` first.
    pub(crate) fn tune(&mut self, plain: &Scheduler, is_over: &dyn Fn() -> bool) {
        self.partial_order.iter_mut().for_each(|(_, tactics)| *tactics = Tactics::ALL);
        while self.reorders() {
            let Some(verdict) = sample::worthwhile(&plain.reduced(self.clone()), is_over) else { return };
            let is_revised = self.revise(&plain.machine);
            let Some((_, tactics)) = &mut self.partial_order else { return };
            match verdict {
                _ if is_revised => *tactics = Tactics::ALL,
                Ok(Tactics { choose: false, rush: false, .. }) => return self.keep_order(Obstacle::Cost),
                Ok(worthwhile) => return *tactics = worthwhile,
                Err(Wasteful) if tactics.laps => tactics.laps = false,
                Err(Wasteful) => tactics.rush = false,
            }
        }
    }
}

impl Machine {
    fn has_one_process(&self) -> bool {
        let mut parts = self
            .program
            .iter()
            .flat_map(|it| it.proctypes.iter().flat_map(analysis::commands).flat_map(|id| it.parts(id)));
        matches!(&self.proctypes[..], [only] if only.active == 1) && !parts.any(|part| matches!(part, Expr::Run { .. }))
    }

    /// Runs a `search` in the middle of another, and keeps what closures read in it from being put down to that other.
    pub(crate) fn beside_search<T>(&self, search: impl FnOnce() -> T) -> T {
        let (looks, is_broken) =
            (self.world.get().map(|world| (&world.looks, world.looks.get())), self.take_broken_symmetry());
        let result = search();
        looks.inspect(|(looks, before)| looks.set(*before));
        self.symmetry.iter().for_each(|symmetry| symmetry.is_broken.store(is_broken, Relaxed));
        result
    }
}

impl Independence {
    fn learnt(machine: &Machine, learnt: Learnt) -> Self {
        let outlooks = learnt.outlooks(machine);
        Self::Learnt(learnt, outlooks)
    }
}

/// What in `program` or the property makes every step depend on every other, or keeps them from being analysed.
fn obstacle(program: &Program, sight: &Sight) -> Option<Obstacle> {
    let parts = |command| program.parts(command);
    let commands = program.proctypes.iter().flat_map(analysis::commands).chain(sight.commands.iter().copied());
    let is_global_view = |part: &Expr| matches!(part, Expr::Process(..) | Expr::NonProgress);
    if program.priorities {
        Some(Obstacle::Priorities)
    } else if program.last.is_some()
        || commands.flat_map(parts).any(is_global_view)
        || sight.commands.iter().copied().flat_map(parts).any(|part| *part == Expr::Timeout)
    {
        Some(Obstacle::Introspection)
    } else {
        analysis::is_too_large(program).then_some(Obstacle::Size)
    }
}
