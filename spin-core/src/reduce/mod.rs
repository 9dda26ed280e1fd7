//! Smaller state graphs that give the same verdicts. `docs/reductions.md` says why they do.
//!
//! A search says in a [`Visibility`] what it looks at, and gets a scheduler with the [`Reduction`] that is sound for
//! that. No engine knows of it, and a run that the search finds is restored to one of the plain model.

pub(crate) mod cache;
mod learnt;
pub(crate) mod lookup;
pub(crate) mod sample;
mod stubborn;
mod symmetry;

use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use spin_engine::facts::{Facts, raise};
use spin_engine::system::{Expander, TransitionSystem};

use self::cache::{Contents, TransitionCache};
use self::learnt::Learnt;
use self::sample::{Filter, Wasteful};
pub(crate) use self::stubborn::Reducer;
use self::symmetry::Canonical;
use crate::machine::Machine;
use crate::machine::clock::TimeVisibility;
use crate::machine::dead_variables::DeadVariables;
use crate::machine::dependencies::StaticDependencies;
use crate::machine::scheduler::Scheduler;
use crate::machine::symmetry::{Canonicaliser, Exchangeable, Symmetry};
use crate::machine::techniques::{Obstacle, Reductions, Technique};
use crate::machine::visibility::Visibility;

/// A scheduler with a [`Reduction`], as a transition system.
pub(crate) struct Reduced {
    scheduler: Scheduler,
    pub(crate) reduction: Reduction,
}

impl Deref for Reduced {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl Reduced {
    pub(crate) fn new(scheduler: &Scheduler, reduction: Reduction) -> Self {
        Self { scheduler: scheduler.clone(), reduction }
    }

    /// The same for decision diagrams, which need every step and take each process for itself.
    pub(crate) fn for_diagrams(&self) -> Self {
        let mut reduction = Reduction { partial_order: None, cache: Arc::default(), ..self.reduction.clone() };
        for technique in [Technique::PartialOrder, Technique::Symmetry] {
            reduction.techniques.0.entry(technique).and_modify(|obstacle| *obstacle = Some(Obstacle::Diagrams));
        }
        Self::new(self, reduction)
    }

    /// Whether its runs differ from those of the scheduler.
    pub(crate) fn is_reduced(&self) -> bool {
        self.reduction.dead.is_some() || self.reduction.reorders() || self.reduction.sorts()
    }

    /// The processes that it exchanges, if it reduces by symmetry.
    pub(crate) fn symmetry(&self) -> Option<&dyn Exchangeable> {
        self.machine.symmetry.as_ref().filter(|_| self.reduction.sorts()).map(|it| &*it.processes)
    }

    pub(crate) fn canonicaliser(&self) -> Option<Canonicaliser<'_>> {
        self.symmetry().map(|symmetry| symmetry.canonicaliser(&self.machine))
    }

    /// Whether a property has looked at something that the symmetry or the folding of inputs hides, an observer has
    /// counted steps, or time should pass by another stride.
    pub(crate) fn hides_too_much(&self) -> bool {
        self.reduction.sorts() && self.machine.symmetry.as_ref().is_some_and(Symmetry::is_told_apart)
            || self.has_stale_fold()
            || self.reduction.has_counted_steps()
            || self.machine.clock().and_then(|clock| clock.stride(self.reduction.time)) != self.reduction.stride
    }
}

impl TransitionSystem for Reduced {
    fn cost(&self) -> usize {
        self.machine.front.cost()
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        if let Some(learnt) = self.reduction.learnt() {
            learnt.facts(facts);
        }
        self.scheduler.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        let inner: Box<dyn Expander> = match Reducer::of(self) {
            Some(reducer) => Box::new(reducer),
            None => Box::new(TransitionCache::new(self, ())),
        };
        match self.canonicaliser() {
            Some(canonicaliser) => Box::new(Canonical { inner, canonicaliser }),
            None => inner,
        }
    }
}

/// What a scheduler leaves out. By default, nothing.
#[derive(Clone, Default)]
pub(crate) struct Reduction {
    pub(crate) dead: Option<Arc<DeadVariables>>,
    pub(crate) partial_order: Option<(Arc<Independence>, Tactics)>,
    /// What the samples and searches with this reduction have learnt of Rust steps, for the next to start with.
    pub(crate) cache: Arc<Mutex<Option<Contents>>>,
    /// See [`Clock::stride`](crate::machine::clock::Clock::stride).
    stride: Option<Result<u32, Obstacle>>,
    time: TimeVisibility,
    /// See [`Visibility::cuts_runs`].
    cuts_runs: bool,
    /// Whether every step is compared with a fresh one.
    pub(crate) is_audited: bool,
    /// Which techniques are on, and why the others are off.
    pub(crate) techniques: Reductions,
}

/// How it is known which steps commute.
pub(crate) enum Independence {
    Analysed(Box<dyn StaticDependencies>),
    Learnt(Box<Learnt>),
}

impl Independence {
    #[inline]
    fn learnt(&self) -> Option<&Learnt> {
        if let Self::Learnt(learnt) = self { Some(learnt) } else { None }
    }
}

/// The uses of [`Independence`] that are worth their time.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tactics {
    /// Whether a stored state takes only the steps of a stubborn set.
    choose: bool,
    /// Whether statements are merged.
    merge: bool,
    /// Whether a merge may close a loop.
    laps: bool,
    /// Whether a merge may go on where a process has several steps.
    branch: bool,
}

impl Tactics {
    fn all(machine: &Machine) -> Self {
        Self { choose: true, merge: true, laps: true, branch: machine.front.has_opaque_commands() }
    }
}

impl Reduction {
    /// All that is sound for `visibility`, short of slicing unless told to `slice`.
    pub(crate) fn new(machine: &Machine, visibility: &Visibility, slice: bool) -> Self {
        let time = if visibility.counts_steps { TimeVisibility::Ticks } else { visibility.time };
        let stride = machine.clock().and_then(|clock| clock.stride(time));
        let mut reduction = Self { stride, time, cuts_runs: visibility.cuts_runs, ..Self::default() };
        if let Some(stride) = stride {
            reduction.techniques.set(Technique::TimeLeaps, stride.err());
        }
        if let Some(symmetry) = &machine.symmetry {
            reduction.techniques.set(
                Technique::Symmetry,
                visibility.sees_processes.or_else(|| symmetry.processes.obstacle(machine, visibility)),
            );
        }
        if let Some(dead) = machine.front.dead_variables(machine, visibility, slice) {
            let obstacle = dead.as_ref().err().copied();
            reduction.techniques.set(Technique::Dataflow, obstacle);
            reduction.techniques.set(Technique::Slicing, obstacle.or((!slice).then_some(Obstacle::OpenCycle)));
            reduction.dead = dead.ok().map(Arc::new);
        }
        let scratch = reduction.dead.as_ref().map_or(&machine.scratch, |it| &it.scratch);
        let independence = match machine.front.dependencies(visibility, scratch) {
            Some(analysis) => analysis.map(Independence::Analysed),
            None if machine.front.has_opaque_commands() => reduction.begin_to_learn(machine, visibility),
            None => return reduction,
        };
        reduction.techniques.set(Technique::PartialOrder, independence.as_ref().err().copied());
        reduction.partial_order = independence.ok().map(|it| (Arc::new(it), Tactics::all(machine)));
        reduction
    }

    fn begin_to_learn(&self, machine: &Machine, visibility: &Visibility) -> Result<Independence, Obstacle> {
        match visibility.sees_order {
            Some(obstacle) if obstacle != Obstacle::Closure => Err(obstacle),
            _ if machine.has_one_process() => Err(Obstacle::OneProcess),
            closure => {
                let twins = machine.symmetry.as_ref().filter(|_| self.sorts()).map(|it| it.processes.twins());
                assert!(visibility.marks.is_none(), "no property of a Rust model looks at marks");
                let learnt = Learnt::new(machine, closure.is_some(), twins.unwrap_or_default());
                Ok(Independence::Learnt(learnt.into()))
            }
        }
    }

    pub(crate) fn audited(self, is_audited: bool) -> Self {
        Self { is_audited, ..self }
    }

    /// How many ticks pass in one step.
    pub(crate) fn stride(&self) -> u32 {
        self.stride.and_then(Result::ok).unwrap_or(1)
    }

    /// Whether it reduces by partial order.
    pub(crate) fn reorders(&self) -> bool {
        self.partial_order.is_some()
    }

    /// Whether it reduces by symmetry.
    pub(crate) fn sorts(&self) -> bool {
        self.techniques.used(Technique::Symmetry)
    }

    /// True if it relies on read sets of closures that are not confirmed yet. No result may be reported until they are.
    pub(crate) fn assumes_reads(&self) -> bool {
        self.learnt().is_some_and(|it| it.read_set.is_some())
    }

    /// Is told that an observer has made something of a step that changes nothing.
    pub(crate) fn note_counted_step(&self) {
        raise(&self.learnt().expect("only what is learnt is reordered under an observer").counts_steps);
    }

    pub(crate) fn has_counted_steps(&self) -> bool {
        self.learnt().is_some_and(|it| it.counts_steps.load(Relaxed))
    }

    /// Turns partial-order reduction off.
    pub(crate) fn keep_order(&mut self, obstacle: Obstacle) {
        self.partial_order = None;
        self.techniques.set(Technique::PartialOrder, Some(obstacle));
    }

    fn learnt(&self) -> Option<&Learnt> {
        self.partial_order.as_ref()?.0.learnt()
    }

    /// Whether Rust code has gone beyond what is assumed of it, so that the running search proves nothing.
    pub(crate) fn is_stale(&self) -> bool {
        self.learnt().is_some_and(Learnt::is_stale)
    }

    /// Whether the running search will be repeated, so that nothing it meets from now on should be noted.
    pub(crate) fn is_refuted(&self) -> bool {
        self.is_stale() || self.has_counted_steps()
    }

    /// Takes in what the searches so far have learnt of Rust code. Returns whether there was anything, in which case
    /// those searches prove nothing.
    pub(crate) fn revise(&mut self, machine: &Machine) -> bool {
        let Some(revised) = self.learnt().and_then(|learnt| learnt.revised(machine)) else { return false };
        self.partial_order =
            self.partial_order.take().map(|(_, tactics)| (Arc::new(Independence::Learnt(revised.into())), tactics));
        true
    }

    /// Tries partial-order reduction on a sample of the states of `plain`, and drops what does not pay. It drops nothing
    /// if the check `is_over` first.
    pub(crate) fn tune(&mut self, plain: &Scheduler, filter: Filter<'_>, is_over: &dyn Fn() -> bool) {
        if let Some((_, tactics)) = &mut self.partial_order {
            *tactics = Tactics::all(&plain.machine);
        }
        while self.reorders() {
            let Some(verdict) = sample::worthwhile(&Reduced::new(plain, self.clone()), filter, is_over) else { return };
            let is_revised = self.revise(&plain.machine);
            let Some((_, tactics)) = &mut self.partial_order else { return };
            match verdict {
                _ if is_revised => *tactics = Tactics::all(&plain.machine),
                Ok(Tactics { choose: false, merge: false, .. }) => return self.keep_order(Obstacle::Cost),
                Ok(worthwhile) => {
                    *tactics = worthwhile;
                    return;
                }
                Err(Wasteful) if tactics.laps => tactics.laps = false,
                Err(Wasteful) if tactics.branch => (tactics.branch, tactics.laps) = (false, true),
                Err(Wasteful) => tactics.merge = false,
            }
        }
    }
}

impl Machine {
    fn has_one_process(&self) -> bool {
        matches!(&self.proctypes[..], [only] if only.active == 1) && !self.front.may_start_another(0)
    }

    /// Runs a `search` in the middle of another, and keeps what closures read in it from being put down to that other.
    pub(crate) fn beside_search<T>(&self, search: impl FnOnce() -> T) -> T {
        let (read_set, is_broken) = (self.read_set.get(), self.take_broken_symmetry());
        let result = search();
        self.read_set.set(read_set);
        if let Some(symmetry) = &self.symmetry {
            symmetry.is_broken.store(is_broken, Relaxed);
        }
        result
    }
}
