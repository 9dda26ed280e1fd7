//! Decides whether time can ever pass again from a state.
//!
//! A *time-lock* is a state from which every run keeps some process waiting on a timer that is due. It would make every
//! property hold that needs time to break it. Crashes and faults never have to happen, so they are no way out of one.
//!
//! The states in which time stands still are searched from the suspect one, until one is met in which it can pass. Few
//! states are suspect. Where some step uses up a due timer and none sets one to 0 ticks, a successor has fewer timers
//! due, and that cannot go on for ever. So every time-lock leads to a state in which time stands still and this is not
//! so, and the scheduler points out only those.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use indexmap::IndexMap;
use spin_engine::facts::{Facts, raise};
use spin_engine::system::{Batch, Expander, Finding};
use spin_engine::watchdog;

use crate::machine::CLOCK;
use crate::machine::frame::Frame;
use crate::machine::scheduler::{Recorder, Scheduler, Stepper};
use crate::machine::state::State;

/// The most memory for the states of one search, and for the results of earlier ones.
const MAX_BYTES: usize = 8 << 20;

/// What a state in a hash table takes besides its bytes.
const OVERHEAD: usize = 64;

/// What becomes of time after some state.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Timing {
    Passes,
    Locked,
    /// An `atomic` run from the state can go on for ever, and no tick splits a step.
    EndlessStep,
    /// It stands still on every run, but some step fails and might have been the way out.
    Fails,
    /// It stands still for more states than a search may keep.
    TooLarge,
}

/// One thread's means of looking for time-locks.
pub(super) struct TimeLockSearch<'m> {
    scheduler: &'m Scheduler,
    stepper: Stepper<'m, Log>,
    batch: Batch,
    /// What earlier searches have settled, so that a long stretch in no time is not searched from each of its states.
    known: HashMap<Box<[u8]>, Timing>,
    known_bytes: usize,
}

impl<'m> TimeLockSearch<'m> {
    pub(super) fn new(scheduler: &'m Scheduler) -> Self {
        let stepper = Stepper::new(scheduler, Log::default());
        Self { scheduler, stepper, batch: Batch::default(), known: HashMap::new(), known_bytes: 0 }
    }

    fn examine(&mut self, state: &[u8]) -> Timing {
        let state = self.scheduler.trim(state);
        self.expand(state);
        if self.batch.endless { Timing::EndlessStep } else { self.search(state) }
    }

    fn search(&mut self, start: &[u8]) -> Timing {
        // Each state, with the index of the one that it was reached from.
        let mut visited = IndexMap::from([(Box::<[u8]>::from(start), None)]);
        let (mut pending, mut timing) = (VecDeque::from([0]), Timing::Locked);
        while let Some(index) = pending.pop_front() {
            let (state, _) = visited.get_index(index).expect("a pending state has been visited");
            match self.known.get(state).copied().or_else(|| self.expand(state).then_some(Timing::Passes)) {
                Some(Timing::Passes) => {
                    for index in std::iter::successors(Some(index), |&index| visited[index]) {
                        self.remember(visited.get_index(index).expect("a parent has been visited").0, Timing::Passes);
                    }
                    return Timing::Passes;
                }
                Some(Timing::Locked) => continue,
                Some(_) => {
                    timing = Timing::Fails;
                    continue;
                }
                None if self.batch.has_broken_step() => timing = Timing::Fails,
                None if visited.len() * (state.len() + OVERHEAD) > MAX_BYTES || watchdog::is_overdue() => {
                    return Timing::TooLarge;
                }
                None => {}
            }
            for (successor, moves) in self.batch.states().zip(&self.stepper.recorder.arrivals) {
                if !moves.is_optional && !visited.contains_key(successor) {
                    let (next, _) = visited.insert_full(successor.into(), Some(index));
                    // The way out is nearly always to fire the timers that are due.
                    if moves.fires_timer { pending.push_front(next) } else { pending.push_back(next) }
                }
            }
        }
        visited.keys().for_each(|state| self.remember(state, timing));
        timing
    }

    /// Leaves the steps of `state` in the batch, and returns whether time can pass there.
    fn expand(&mut self, state: &[u8]) -> bool {
        self.batch.clear();
        self.stepper.recorder.arrivals.clear();
        self.stepper.expand(state, &mut self.batch);
        std::mem::take(&mut self.stepper.recorder.time_passes)
    }

    fn remember(&mut self, state: &[u8], timing: Timing) {
        if self.known_bytes > MAX_BYTES {
            self.known.clear();
            self.known_bytes = 0;
        }
        if !self.known.contains_key(state) {
            self.known.insert(state.into(), timing);
            self.known_bytes += state.len() + OVERHEAD;
        }
    }
}

/// Why time stops in `state`, for the end of a trace, if it does.
pub(crate) fn describe_time_lock(scheduler: &Scheduler, state: &State) -> Option<String> {
    match TimeLockSearch::new(scheduler).examine(state.bytes()) {
        Timing::Locked => Some(format!(
            "time can never pass again: whatever happens, a process is waiting on a timer that is due, as now on `{}`",
            Vec::from_iter(state.due_timers()).join("` or `")
        )),
        Timing::EndlessStep => Some("an `atomic` block can run for ever, so that time never passes again".to_owned()),
        Timing::Passes | Timing::Fails | Timing::TooLarge => None,
    }
}

/// The property that time can always pass again. It adds nothing to a state, so it shares the safety search.
#[derive(Default)]
pub(crate) struct TimeLocks {
    meets_failure: AtomicBool,
    /// Whether a search has grown too large. No more are tried, since each could cost as much.
    has_given_up: AtomicBool,
}

impl TimeLocks {
    /// Whether some state may be a time-lock that has not been reported.
    pub(crate) fn is_undecided(&self) -> bool {
        self.meets_failure.load(Relaxed) || self.has_given_up.load(Relaxed)
    }

    pub(super) fn facts(&self, facts: &mut Facts<'_>) {
        facts.flags([&self.meets_failure, &self.has_given_up]);
    }

    pub(super) fn examine(&self, search: &mut TimeLockSearch<'_>, state: &[u8]) -> Option<Finding> {
        if self.has_given_up.load(Relaxed) {
            return None;
        }
        match search.examine(state) {
            Timing::Passes => {}
            Timing::Locked | Timing::EndlessStep => return Some(Finding::TimeLock),
            Timing::Fails => raise(&self.meets_failure),
            Timing::TooLarge => raise(&self.has_given_up),
        }
        None
    }
}

/// What the search needs to know of one expansion.
#[derive(Default)]
struct Log {
    arrivals: Vec<Moves>,
    time_passes: bool,
}

/// What is known of the moves so far in a step.
#[derive(Clone, Copy, Default)]
struct Moves {
    /// Whether a crash or a fault is among them.
    is_optional: bool,
    fires_timer: bool,
}

impl Recorder for Log {
    type Mark = Moves;

    fn moved(&mut self, before: Moves, _: usize, frame: &mut Frame) -> Moves {
        Moves {
            is_optional: before.is_optional || frame.choices.is_faulty(),
            fires_timer: before.fires_timer || frame.signals.met_due_timer,
        }
    }

    fn befell(&mut self, _: usize, frame: &mut Frame) -> Moves {
        self.time_passes |= frame.pid == CLOCK;
        Moves { is_optional: frame.pid != CLOCK, fires_timer: false }
    }

    fn clock_idles(&mut self) {
        self.time_passes = true;
    }

    fn arrived(&mut self, moves: Moves) {
        self.arrivals.push(moves);
    }
}
