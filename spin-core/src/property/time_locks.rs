//! The property that time can always pass again. It adds nothing to a state, so it shares the safety search.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin_engine::facts::{Facts, raise};
use spin_engine::system::{Batch, Expander, Finding, TransitionSystem};

use super::time_lock::{TimeLockSearch, Timing};
use crate::machine::scheduler::Scheduler;

/// A `system` with the states of `scheduler`, in which a time-lock gives [`Finding::TimeLock`] if that is `sought`.
pub(crate) struct Timed<'a> {
    system: &'a dyn TransitionSystem,
    scheduler: &'a Scheduler,
    is_sought: bool,
    meets_failure: AtomicBool,
    /// Whether a search has grown too large. No more are tried, since each could cost as much.
    has_given_up: AtomicBool,
}

impl<'a> Timed<'a> {
    pub(crate) fn new(system: &'a dyn TransitionSystem, scheduler: &'a Scheduler, is_sought: bool) -> Self {
        Self { system, scheduler, is_sought, meets_failure: false.into(), has_given_up: false.into() }
    }

    /// Whether some state may be a time-lock that has not been reported.
    pub(crate) fn is_undecided(&self) -> bool {
        self.meets_failure.load(Relaxed) || self.has_given_up.load(Relaxed)
    }
}

impl TransitionSystem for Timed<'_> {
    fn facts(&self, facts: &mut Facts<'_>) {
        facts.flags([&self.meets_failure, &self.has_given_up]);
        self.system.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        let inner = self.system.expander();
        if !self.is_sought {
            return inner;
        }
        Box::new(TimedExpander { timed: self, inner, search: TimeLockSearch::new(self.scheduler) })
    }
}

struct TimedExpander<'a> {
    timed: &'a Timed<'a>,
    inner: Box<dyn Expander + 'a>,
    search: TimeLockSearch<'a>,
}

impl Expander for TimedExpander<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.inner.initial(out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        self.inner.expand(state, out);
        if std::mem::take(&mut out.may_lock_time) && !self.timed.has_given_up.load(Relaxed) {
            match self.search.examine(state) {
                Timing::Passes => {}
                Timing::Locked | Timing::EndlessStep => out.note(Finding::TimeLock),
                Timing::Fails => raise(&self.timed.meets_failure),
                Timing::TooLarge => raise(&self.timed.has_given_up),
            }
        }
    }
}
