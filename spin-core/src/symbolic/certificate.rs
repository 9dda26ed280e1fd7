//! Confirms a proof by an invariant with queries of its own, so that nothing rests on how the invariant was found.
//!
//! The invariant is *relative* to its claim: it need hold only for as long as the claim has. Take a shortest
//! counterexample. If the invariant holds initially and every step that keeps the claim keeps it too, it holds in all
//! states of that run but the last. So the induction step for the claim may assume it of those.

use std::collections::HashMap;

use easy_smt::SExpr;
use spin_lang::module::VarId;

use super::outcome::{Outcome, Proof};
use super::phrase::Phrases;
use super::plan::{Claim, Query};
use super::prover::Prover;
use super::session::Answer;
use crate::report::Reason;

/// A claim, and those that have been proved and may help with it.
pub(super) struct Task {
    pub(super) claim: Claim,
    pub(super) proved: Vec<Claim>,
}

impl Prover<'_> {
    /// The variables that the queries for `task` speak of.
    pub(super) fn variables(&self, task: &Task) -> Vec<VarId> {
        let plan = self.unrolling.plan;
        let watched = task.proved.iter().chain([&task.claim]).filter_map(|claim| claim.part());
        let followed = Vec::from_iter(watched);
        let mut parts = Vec::from_iter(Query { followed: &followed, ..self.query(task.claim, 0, true) }.parts());
        parts.sort_unstable();
        parts.dedup();
        parts.into_iter().flat_map(|part| plan.parts[part].variables()).collect()
    }

    fn query(&self, claim: Claim, depth: usize, from_start: bool) -> Query<'_> {
        Query { from_start, ..Query::from_start(claim, &self.unrolling.plan.assumptions, depth) }
    }

    /// The conditions for a run of `depth` steps that keeps the claim throughout.
    pub(super) fn keeping(&mut self, task: &Task, depth: usize, from_start: bool) -> Vec<SExpr> {
        self.unrolling.extend_to(depth, &mut self.session);
        let kept = [&task.proved[..], &[task.claim]].concat();
        self.unrolling.refutation(&self.query(Claim::NoRun, depth, from_start), &kept)
    }

    /// The conditions for a run from anywhere that first breaks the claim after `depth` steps.
    pub(super) fn breaking(&mut self, task: &Task, depth: usize) -> Vec<SExpr> {
        self.unrolling.extend_to(depth, &mut self.session);
        self.unrolling.refutation(&self.query(task.claim, depth, false), &task.proved)
    }

    /// `conditions`, which speak of state 0, said of the state at `depth`.
    pub(super) fn shifted(&mut self, conditions: &[SExpr], depth: usize) -> Vec<SExpr> {
        self.unrolling.extend_to(depth, &mut self.session);
        let scalars = |at: usize| self.unrolling.frames[at].values.iter().flatten().copied();
        let mut known: HashMap<_, _> = scalars(0).zip(scalars(depth)).collect();
        conditions.iter().map(|&it| self.session.terms.substitute(it, &mut known)).collect()
    }

    /// Whether an induction step of `k` fails, given that `invariant` holds wherever the claim has so far.
    pub(super) fn step_fails(&mut self, task: &Task, invariant: &[SExpr], k: usize) -> Answer {
        let mut conditions = self.breaking(task, k);
        (0..k).for_each(|at| conditions.extend(self.shifted(invariant, at)));
        self.session.check(&conditions)
    }

    /// The proof of the claim by `invariant` and k-induction, or `None` if that is no proof. No run of fewer than `k`
    /// steps may refute the claim.
    pub(super) fn certify(&mut self, task: &Task, invariant: &[SExpr], k: usize) -> Result<Option<Outcome>, Reason> {
        let terms = self.session.terms;
        let (now, next) = (terms.all(invariant.to_vec()), terms.all(self.shifted(invariant, 1)));
        let initiation = [self.keeping(task, 0, true), vec![terms.not(now)]].concat();
        let consecution = [self.keeping(task, 1, false), vec![now, terms.not(next)]].concat();
        let is_proof = !self.session.check(&initiation).known()?
            && !self.session.check(&consecution).known()?
            && !self.step_fails(task, invariant, k).known()?;
        let phrases = Phrases::new(terms, &self.unrolling.plan.system, &self.unrolling.frames[0]);
        let invariant = Some(invariant.iter().map(|&it| phrases.text(it)).collect());
        Ok(is_proof.then_some(Outcome::Proved(Proof { k: Some(k), invariant })))
    }
}
