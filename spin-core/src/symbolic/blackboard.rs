//! What the engines of one check have found out, and when they are to stop.
//!
//! The first answer to a claim stands. Whatever one engine has proved, the others may assume.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use spin_engine::search::BigUint;
use spin_engine::statistics::Statistics;

use super::assumptions::Lifetime;
use super::outcome::Outcome;
use super::plan::{Claim, Interest, Plan};
use crate::options::Options;
use crate::options::engine::Engine;
use crate::report::{Reason, Unreached};

/// How long engines that have no depth to stop at may take, unless the check has a `max_time`.
const DEFAULT_TIME: Duration = Duration::from_secs(60);

/// How long k-induction and diagrams have the check to themselves at most.
const HEAD_START: Duration = Duration::from_secs(2);

/// The least time that the other claims get once the verdict of the check is known.
const GRACE: Duration = Duration::from_secs(5);

/// How often a wait looks at the clock and at the interrupt flag.
pub(super) const POLL: Duration = Duration::from_millis(20);

pub(super) struct Blackboard {
    pub(super) plan: Arc<Plan>,
    started: Instant,
    time: Option<Duration>,
    keep_going: bool,
    is_race: bool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    /// One for each goal of the plan.
    entries: Vec<Entry>,
    /// Whether the engines that wait for k-induction may start.
    is_head_start_over: bool,
    /// When the claims that are left are given up, since the verdict is known.
    closes: Option<Instant>,
    /// The engines that have not ended.
    running: Vec<Engine>,
    stop: Option<Reason>,
    // What the engines have found out besides answers.
    pub(super) lifetime: Option<Lifetime>,
    pub(super) states: Option<BigUint>,
    pub(super) diagrams: Statistics,
    pub(super) unreached: Option<Vec<Unreached>>,
    /// The queries of all solvers that have ended.
    pub(super) queries: usize,
    /// Why an engine that would have run has not.
    pub(super) missing: Vec<String>,
}

#[derive(Default)]
struct Entry {
    answer: Option<(Engine, Outcome)>,
    /// Why each engine that has given up did so.
    failures: Vec<(Engine, Outcome)>,
    /// No run of fewer steps refutes it.
    cleared: usize,
}

impl Blackboard {
    pub(super) fn new(plan: Arc<Plan>, options: &Options, engines: &[Engine]) -> Self {
        let entries = plan.goals.iter().map(|_| Entry::default()).collect();
        let is_endless = matches!(options.engine, None | Some(Engine::Pdr | Engine::Invariants));
        let is_head_start_over = engines.len() == 1;
        Self {
            plan,
            started: Instant::now(),
            time: (is_endless && options.settings.max_time.is_none()).then_some(DEFAULT_TIME),
            keep_going: options.settings.keep_going,
            is_race: engines.len() > 1,
            state: Mutex::new(State { entries, is_head_start_over, running: engines.to_vec(), ..State::default() }),
            changed: Condvar::new(),
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn position(&self, claim: Claim) -> Option<usize> {
        self.plan.goals.iter().position(|goal| goal.claim == claim)
    }

    /// Records what `engine` has made of `claim`.
    pub(super) fn post(&self, claim: Claim, engine: Engine, outcome: Outcome) {
        let (Some(index), mut state) = (self.position(claim), self.state()) else { return };
        match outcome {
            Outcome::Open(..) => state.entries[index].failures.push((engine, outcome)),
            _ => _ = state.entries[index].answer.get_or_insert((engine, outcome)),
        }
        drop(state);
        let is_known = self.required().iter().all(Option::is_some) || self.is_violated() && !self.keep_going;
        if is_known && self.is_race {
            self.state().closes.get_or_insert_with(|| Instant::now() + GRACE.max(self.started.elapsed()));
        }
        self.changed.notify_all();
    }

    /// For each goal that the verdict depends on, whether it is as the user wants, if that is known.
    fn required(&self) -> Vec<Option<bool>> {
        let state = self.state();
        let goals = self.plan.goals.iter().zip(&state.entries).filter_map(|(goal, entry)| {
            let is_met = entry.answer.as_ref().map(|(_, outcome)| outcome.is_proved() != goal.claim.is_purpose());
            match goal.interest {
                Interest::Runs => Some(is_met.map(|_| true)),
                _ => (goal.interest == Interest::Property || goal.claim == Claim::NoFault).then_some(is_met),
            }
        });
        goals.collect()
    }

    pub(super) fn is_violated(&self) -> bool {
        self.required().contains(&Some(false))
    }

    /// The claims that no engine has decided, in the order of the plan.
    pub(super) fn open_claims(&self) -> Vec<Claim> {
        self.claims(|entry| entry.answer.is_none())
    }

    pub(super) fn proved(&self) -> Vec<Claim> {
        let mut proved = self.claims(|entry| entry.answer.as_ref().is_some_and(|(_, outcome)| outcome.is_proved()));
        proved.retain(|claim| claim.is_of_states());
        proved
    }

    fn claims(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<Claim> {
        let state = self.state();
        self.plan.goals.iter().zip(&state.entries).filter(|(_, it)| wanted(it)).map(|(goal, _)| goal.claim).collect()
    }

    pub(super) fn is_decided(&self, claim: Claim) -> bool {
        self.position(claim).is_some_and(|index| self.state().entries[index].answer.is_some())
    }

    /// Notes that no run of fewer than `steps` steps refutes `claim`, and gives the greatest such number known.
    pub(super) fn clear(&self, claim: Claim, steps: usize) -> usize {
        let (Some(index), mut state) = (self.position(claim), self.state()) else { return steps };
        state.entries[index].cleared = state.entries[index].cleared.max(steps);
        state.entries[index].cleared
    }

    /// Why all engines are to stop, if they are.
    pub(super) fn end(&self) -> Option<Reason> {
        let state = self.state();
        let is_closed = state.closes.is_some_and(|at| Instant::now() >= at);
        let is_done = is_closed || state.entries.iter().all(|entry| entry.answer.is_some());
        let late = self.time.filter(|&time| self.started.elapsed() > time).map(Reason::TimeLimit);
        state.stop.clone().or(is_done.then_some(Reason::OtherViolation)).or(late)
    }

    pub(super) fn stop(&self, reason: Reason) {
        self.state().stop.get_or_insert(reason);
        self.changed.notify_all();
    }

    /// Ends the head start of k-induction, unless diagrams still have theirs.
    pub(super) fn end_head_start(&self) {
        let has_diagrams = self.is_running(Engine::Diagram);
        self.state().is_head_start_over |= !has_diagrams;
        self.changed.notify_all();
    }

    pub(super) fn is_head_start_over(&self) -> bool {
        self.state().is_head_start_over || self.started.elapsed() >= HEAD_START
    }

    /// Waits out the head start, and says whether anything is left to do.
    pub(super) fn await_head_start(&self) -> bool {
        while self.end().is_none() && !self.is_head_start_over() {
            self.pause();
        }
        self.end().is_none()
    }

    /// Waits for news, but not for long.
    pub(super) fn pause(&self) {
        drop(self.changed.wait_timeout(self.state(), POLL));
    }

    /// Notes that an engine has ended.
    pub(super) fn leave(&self, engine: Engine) {
        self.state().running.retain(|&it| it != engine);
        self.changed.notify_all();
    }

    /// Whether every engine has ended.
    pub(super) fn is_deserted(&self) -> bool {
        self.state().running.is_empty()
    }

    pub(super) fn is_running(&self, engine: Engine) -> bool {
        self.state().running.contains(&engine)
    }

    /// The outcome of each goal, and the engine that it is from. The failures of `engines` count in their order.
    pub(super) fn outcomes(&self, engines: &[Engine]) -> Vec<(Engine, Outcome)> {
        let (end, state) = (self.end(), self.state());
        let outcome = |entry: &Entry| {
            let mut failures = entry.failures.clone();
            failures.sort_by_key(|(engine, _)| engines.iter().position(|it| it == engine));
            let shown =
                failures.iter().find_map(|(_, it)| if let Outcome::Open(_, run) = it { run.clone() } else { None });
            // That an engine has broken down says more than that the others have run out of time.
            let first = failures.into_iter().next();
            let is_telling = |(_, it): &(Engine, Outcome)| {
                end.is_none() || matches!(it, Outcome::Open(Reason::SolverFailed(_) | Reason::SolverUnknown, _))
            };
            let reason = match end
                .clone()
                .unwrap_or_else(|| Reason::SolverFailed("the engines ended without an answer".to_owned()))
            {
                Reason::TimeLimit(time) if self.time.is_some() => Reason::Undecided { time, cleared: entry.cleared },
                reason => reason,
            };
            first.filter(is_telling).unwrap_or((engines[0], Outcome::Open(reason, shown)))
        };
        state.entries.iter().map(|entry| entry.answer.clone().unwrap_or_else(|| outcome(entry))).collect()
    }
}
