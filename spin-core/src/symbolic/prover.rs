//! Bounded model checking, and k-induction (Sheeran, Singh and Stålmarck, 2000).
//!
//! Depths are searched in order, so a counterexample is shortest. A claim that no run refutes in fewer than k steps,
//! and that any k states in a row hand on to the next, is proved. Only then do the steps of other claims assume it.

use easy_smt::SExpr;
use spin_engine::search::Limits;

use super::blackboard::Blackboard;
use super::outcome::{Outcome, Proof};
use super::plan::{Claim, Plan, Query};
use super::replay;
use super::session::{Answer, Session};
use super::terms::Terms;
use super::unroll::Unrolling;
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::options::engine::Engine;
use crate::report::Reason;

/// The depth, and the k, beyond which an engine that runs alone gives up unless it is given a `max_depth`.
pub(crate) const DEFAULT_DEPTH: usize = 20;

/// Some claims to decide together.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub(super) claims: &'a [Claim],
    pub(super) assumptions: &'a [usize],
    /// What is known of the parameters.
    pub(super) given: &'a [SExpr],
    /// Unless this is empty, the attempt ends as soon as all these claims are proved or one is refuted.
    pub(super) needed: &'a [Claim],
    /// Whether it only adds detail to a report. Its queries then get less time, and its runs are not read.
    pub(super) is_aside: bool,
}

pub(super) struct Prover<'a> {
    pub(super) session: Session<'a>,
    pub(super) unrolling: Unrolling<'a>,
    pub(super) max_depth: usize,
    pub(super) engine: Engine,
}

/// How far one claim has come.
struct Progress {
    claim: Claim,
    outcome: Outcome,
    /// No run of fewer steps refutes it.
    cleared: usize,
    /// The latest induction step that failed.
    failed: Option<Step>,
    /// How many claims had been proved when a step of this one took too long. A longer one would take longer still.
    stalled: Option<usize>,
    /// Whether another engine has decided it, or must.
    is_taken: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Step {
    k: usize,
    /// How many proved claims it assumes.
    helpers: usize,
    /// Whether it assumes that no state repeats.
    is_simple: bool,
}

impl<'a> Prover<'a> {
    /// A solver for `engine`, in the race on `board` if there is one.
    pub(super) fn start(
        plan: &'a Plan,
        terms: &'a Terms,
        options: &'a Options,
        limits: &'a Limits<'a>,
        engine: Engine,
        board: Option<&'a Blackboard>,
    ) -> Result<Self, ConfigError> {
        let is_first = engine == options.engine.unwrap_or(Engine::Induction) || board.is_none();
        let mut session =
            Session::start(terms, options, limits, plan.logic(), if is_first { "" } else { engine.name() })?;
        session.board = board;
        let unrolling = Unrolling::declare(plan, &mut session);
        Ok(Self { session, unrolling, max_depth: options.settings.max_depth.unwrap_or(DEFAULT_DEPTH), engine })
    }

    /// A solver that works alone, by k-induction unless `options` ask for a bounded search.
    pub(super) fn inductive(
        plan: &'a Plan,
        terms: &'a Terms,
        options: &'a Options,
        limits: &'a Limits<'a>,
    ) -> Result<Self, ConfigError> {
        let engine = options.engine.filter(|&it| it == Engine::Bounded).unwrap_or(Engine::Induction);
        Self::start(plan, terms, options, limits, engine, None)
    }

    fn uses_induction(&self) -> bool {
        self.engine != Engine::Bounded
    }

    /// An outcome for each goal of the plan, where the parameters are as `given`.
    pub(super) fn decide_goals(&mut self, given: &[SExpr]) -> Vec<Outcome> {
        let Plan { goals, assumptions, .. } = self.unrolling.plan;
        let claims: Vec<_> = goals.iter().map(|goal| goal.claim).collect();
        self.decide(&Attempt { claims: &claims, assumptions, given, needed: &[], is_aside: false })
    }

    /// A shortest counterexample of fewer than `steps` steps, or why the search for one has failed. `None` if there is none.
    pub(super) fn search_below(&mut self, claim: Claim, steps: usize) -> Option<Outcome> {
        let assumptions = &self.unrolling.plan.assumptions;
        let attempt = Attempt { claims: &[], assumptions, given: &[], needed: &[], is_aside: false };
        let mut progress = Progress::new(claim, Reason::Interrupted);
        while progress.cleared < steps {
            let depth = progress.cleared;
            self.search(&attempt, &mut progress);
            if progress.cleared == depth {
                return Some(progress.outcome);
            }
        }
        None
    }

    /// An outcome for each claim of `attempt`.
    pub(super) fn decide(&mut self, attempt: &Attempt<'_>) -> Vec<Outcome> {
        let (max, mut proved) = (self.max_depth, Vec::new());
        let limit = if self.uses_induction() { Reason::NotInductive(max) } else { Reason::DepthLimit(max) };
        let mut all: Vec<_> = attempt.claims.iter().map(|&claim| Progress::new(claim, limit.clone())).collect();

        self.session.set_hurry(attempt.is_aside);
        for depth in 0..=max {
            if let Some(board) = self.session.board {
                all.iter_mut().for_each(|it| it.is_taken |= board.is_decided(it.claim));
                let news = Vec::from_iter(board.proved().into_iter().filter(|it| !proved.contains(it)));
                proved.extend(news);
            }
            for progress in all.iter_mut().filter(|it| it.is_open() && it.cleared == depth) {
                self.search(attempt, progress);
            }
            // With no depth to stop at, long steps are tried ever more seldom.
            if max < usize::MAX || depth <= DEFAULT_DEPTH || depth.is_power_of_two() {
                self.induct(attempt, &mut all, &mut proved, (depth + 1).min(max), false);
            }
            if depth == DEFAULT_DEPTH
                && let Some(board) = self.session.board
            {
                board.end_head_start();
            }
            if is_over(attempt, &all) || !all.iter().any(|it| it.is_open() && it.cleared > depth) {
                break;
            }
        }
        // This is what proves the rest of a small finite system. It comes last because it can be very slow.
        if self.uses_induction() && max < usize::MAX && self.unrolling.plan.system.is_finite() {
            self.session.set_hurry(true);
            for k in 2..self.unrolling.frames.len() {
                if !is_over(attempt, &all) {
                    self.induct(attempt, &mut all, &mut proved, k, true);
                }
            }
        }
        all.into_iter().map(|progress| progress.outcome).collect()
    }

    /// Looks for a counterexample at the next depth.
    fn search(&mut self, attempt: &Attempt<'_>, progress: &mut Progress) {
        let query = Query::from_start(progress.claim, attempt.assumptions, progress.cleared);
        self.session.subject = Some(query.claim);
        if let Some(board) = self.session.board {
            // Beyond its head start, induction leaves the bases to the bounded engine for as long as that goes on.
            let follows =
                self.engine == Engine::Induction && self.max_depth == usize::MAX && board.is_head_start_over();
            let is_clear = || board.clear(query.claim, query.depth) > query.depth;
            while follows && !is_clear() && board.is_running(Engine::Bounded) && self.session.cancellation().is_none() {
                board.pause();
            }
            if is_clear() {
                progress.cleared += 1;
                return;
            }
        }
        self.unrolling.extend_to(query.depth, &mut self.session);
        let conditions = [attempt.given, &self.unrolling.refutation(&query, &[])].concat();
        // A witness must not hide a fault of its purpose that is as near.
        let fault = match query.claim {
            Claim::Says(part, false) => {
                self.session.check(&[&conditions[..], &[self.unrolling.faults(part, query.depth)]].concat())
            }
            _ => Answer::Unsat,
        };
        let answer = if fault == Answer::Unsat { self.session.check(&conditions) } else { fault };
        progress.outcome = match answer {
            Answer::Unsat => {
                if let Some(board) = self.session.board {
                    board.clear(query.claim, query.depth + 1);
                }
                progress.cleared += 1;
                return;
            }
            Answer::Unknown(reason) => return progress.give_up(reason),
            Answer::Sat if attempt.is_aside => Outcome::Refuted(None),
            Answer::Sat => match replay::confirm(&mut self.session, &self.unrolling, &query) {
                Ok(run) => Outcome::Refuted(Some(run)),
                Err(reason) => Outcome::Open(reason, None),
            },
        };
        self.announce(progress);
    }

    fn announce(&self, progress: &Progress) {
        if let Some(board) = self.session.board.filter(|_| !progress.is_open()) {
            board.post(progress.claim, self.engine, progress.outcome.clone());
        }
    }

    /// Tries a step of up to `k` for each open claim, and again whenever another has been proved.
    fn induct(
        &mut self,
        attempt: &Attempt<'_>,
        all: &mut [Progress],
        proved: &mut Vec<Claim>,
        k: usize,
        is_simple: bool,
    ) {
        loop {
            let before = proved.len();
            for progress in all.iter_mut().filter(|it| it.is_open()) {
                // A step of k proves nothing unless the first k depths are clear.
                let step = Step { k: k.min(progress.cleared), helpers: proved.len(), is_simple };
                if step.k == 0 || progress.failed == Some(step) || progress.stalled == Some(step.helpers) {
                    continue;
                }
                if let Some(k) = self.least_k(attempt, progress, proved, step) {
                    progress.outcome = Outcome::Proved(Proof { k: Some(k), invariant: None });
                    self.announce(progress);
                    proved.push(progress.claim);
                }
            }
            if proved.len() == before {
                return;
            }
        }
    }

    /// The least k that will do, if `step` succeeds.
    fn least_k(
        &mut self,
        attempt: &Attempt<'_>,
        progress: &mut Progress,
        proved: &[Claim],
        step: Step,
    ) -> Option<usize> {
        let query = Query::from_anywhere(progress.claim, attempt.assumptions, step.k);
        let last =
            if self.max_depth == usize::MAX { DEFAULT_DEPTH..=DEFAULT_DEPTH } else { self.max_depth..=usize::MAX };
        let is_last = self.uses_induction() && !step.is_simple && last.contains(&progress.cleared);
        self.session.subject = Some(progress.claim);
        match self.ask(attempt, &query, proved, step.is_simple) {
            Answer::Unsat => {
                let has_failed = |k| progress.failed == Some(Step { k, ..step });
                let mut succeeds =
                    |depth| self.ask(attempt, &Query { depth, ..query }, proved, step.is_simple) == Answer::Unsat;
                return (1..step.k).rev().take_while(|&k| !has_failed(k) && succeeds(k)).last().or(Some(step.k));
            }
            Answer::Sat if is_last && !attempt.is_aside => {
                let run = replay::confirm(&mut self.session, &self.unrolling, &query).ok();
                if let Outcome::Open(Reason::NotInductive(_), shown) = &mut progress.outcome {
                    *shown = run;
                }
            }
            Answer::Sat => {}
            Answer::Unknown(reason) => {
                let has_stalled = matches!(reason, Reason::SolverTimeout(_));
                progress.stalled = has_stalled.then_some(step.helpers);
                if is_last || (has_stalled && !step.is_simple) {
                    progress.give_up(reason);
                }
            }
        }
        progress.failed = Some(step);
        None
    }

    /// Whether an induction step has a counterexample.
    fn ask(&mut self, attempt: &Attempt<'_>, query: &Query<'_>, proved: &[Claim], is_simple: bool) -> Answer {
        self.unrolling.extend_to(query.depth, &mut self.session);
        let mut conditions = [attempt.given, &self.unrolling.refutation(query, proved)].concat();
        // Even a bounded check knows what is ruled out by the very form of the modules.
        if !self.uses_induction() && !conditions.contains(&self.session.terms.truth(false)) {
            return Answer::Sat;
        }
        if is_simple {
            conditions.extend(self.unrolling.no_repeats(query));
        }
        self.session.check(&conditions)
    }
}

impl Progress {
    fn new(claim: Claim, limit: Reason) -> Self {
        let (outcome, is_taken) = (Outcome::Open(limit, None), !claim.is_of_states());
        Self { claim, outcome, cleared: 0, failed: None, stalled: None, is_taken }
    }

    /// Keeps the counterexample to induction, if there is one.
    fn give_up(&mut self, why: Reason) {
        if let Outcome::Open(reason, _) = &mut self.outcome {
            *reason = why;
        }
    }

    fn is_open(&self) -> bool {
        !self.is_taken && matches!(self.outcome, Outcome::Open(..))
    }
}

fn is_over(attempt: &Attempt<'_>, all: &[Progress]) -> bool {
    let mut needed = all.iter().filter(|it| attempt.needed.contains(&it.claim)).map(|it| &it.outcome);
    !attempt.needed.is_empty()
        && (needed.clone().all(Outcome::is_proved) || needed.any(|it| matches!(it, Outcome::Refuted(_))))
}
