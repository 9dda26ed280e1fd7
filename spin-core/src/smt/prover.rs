//! Bounded model checking, and k-induction (Sheeran, Singh and Stålmarck, 2000).
//!
//! Depths are searched in order, so a counterexample is shortest. A claim that no run refutes in fewer than k steps,
//! and that any k states in a row hand on to the next, is proved. Only then do the steps of other claims assume it.

use easy_smt::SExpr;
use spin_engine::search::Limits;

use super::plan::{Claim, Plan, Query};
use super::replay;
use super::replay::Run;
use super::session::{Answer, Session};
use super::terms::Terms;
use super::unroll::Unrolling;
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::options::engine::Engine;
use crate::report::Reason;

/// The depth, and the k, beyond which a check gives up unless it is given a `max_depth`.
const DEFAULT_DEPTH: usize = 20;

pub(super) enum Outcome {
    /// By induction over so many steps, and as far as runs go without a fault.
    Proved(usize),
    /// The run is there if evidence was asked for.
    Refuted(Option<Run>),
    /// With a counterexample to induction, perhaps.
    Open(Reason, Option<Run>),
}

impl Outcome {
    pub(super) fn is_proved(&self) -> bool {
        matches!(self, Self::Proved(_))
    }
}

/// Some claims to decide together.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub(super) claims: &'a [Claim],
    pub(super) assumptions: &'a [usize],
    /// What is known of the parameters.
    pub(super) given: &'a [SExpr],
    /// If there are any, it ends as soon as all of these are proved or one cannot be.
    pub(super) needed: &'a [Claim],
    /// Whether it is on the side: it is given less time, and its runs are not read.
    pub(super) is_aside: bool,
}

pub(super) struct Prover<'a> {
    pub(super) session: Session<'a>,
    pub(super) unrolling: Unrolling<'a>,
    pub(super) max_depth: usize,
    pub(super) uses_induction: bool,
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
    pub(super) fn start(
        plan: &'a Plan,
        terms: &'a Terms,
        options: &'a Options,
        limits: &'a Limits<'a>,
    ) -> Result<Self, ConfigError> {
        let mut session = Session::start(terms, options, limits, plan.has_quantifiers(), "")?;
        let unrolling = Unrolling::declare(plan, &mut session);
        let uses_induction = options.engine != Some(Engine::Bounded);
        Ok(Self { session, unrolling, max_depth: options.settings.max_depth.unwrap_or(DEFAULT_DEPTH), uses_induction })
    }

    /// An outcome for each claim of `attempt`.
    pub(super) fn decide(&mut self, attempt: &Attempt<'_>) -> Vec<Outcome> {
        let (max, mut proved) = (self.max_depth, Vec::new());
        let limit = if self.uses_induction { Reason::NotInductive(max) } else { Reason::DepthLimit(max) };
        let start = |&claim| Progress {
            claim,
            outcome: Outcome::Open(limit.clone(), None),
            cleared: 0,
            failed: None,
            stalled: None,
        };
        let mut all: Vec<_> = attempt.claims.iter().map(start).collect();

        self.session.set_hurry(attempt.is_aside);
        for depth in 0..=max {
            for progress in all.iter_mut().filter(|it| it.is_open() && it.cleared == depth) {
                self.search(attempt, progress);
            }
            self.induct(attempt, &mut all, &mut proved, (depth + 1).min(max), false);
            if is_over(attempt, &all) || !all.iter().any(|it| it.is_open() && it.cleared > depth) {
                break;
            }
        }
        // This is what proves the rest of a small finite system. It comes last because it can be very slow.
        if self.uses_induction && self.unrolling.plan.system.is_finite() {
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
        self.unrolling.extend_to(query.depth, &mut self.session);
        let conditions = [attempt.given, &self.unrolling.refutation(&query, &[])].concat();
        // A witness must not hide a fault of its purpose that is as near.
        let fault = match query.claim {
            Claim::Says(part, false) => {
                self.session.check(&[&conditions[..], &[self.unrolling.faults(part, query.depth)]].concat())
            }
            _ => Answer::Unsat,
        };
        progress.outcome = match if fault == Answer::Unsat { self.session.check(&conditions) } else { fault } {
            Answer::Unsat => return progress.cleared += 1,
            Answer::Unknown(reason) => Outcome::Open(reason, None),
            Answer::Sat if attempt.is_aside => Outcome::Refuted(None),
            Answer::Sat => match replay::confirm(&mut self.session, &self.unrolling, &query) {
                Ok(run) => Outcome::Refuted(Some(run)),
                Err(reason) => Outcome::Open(reason, None),
            },
        };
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
                    progress.outcome = Outcome::Proved(k);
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
        let is_last = self.uses_induction && !step.is_simple && progress.cleared >= self.max_depth;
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
                    progress.outcome = Outcome::Open(reason, None);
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
        if !self.uses_induction && !conditions.contains(&self.session.terms.truth(false)) {
            return Answer::Sat;
        }
        if is_simple {
            conditions.extend(self.unrolling.no_repeats(query));
        }
        self.session.check(&conditions)
    }
}

impl Progress {
    fn is_open(&self) -> bool {
        matches!(self.outcome, Outcome::Open(..))
    }
}

fn is_over(attempt: &Attempt<'_>, all: &[Progress]) -> bool {
    let mut needed = all.iter().filter(|it| attempt.needed.contains(&it.claim)).map(|it| &it.outcome);
    !attempt.needed.is_empty()
        && (needed.clone().all(Outcome::is_proved) || needed.any(|it| matches!(it, Outcome::Refuted(_))))
}
