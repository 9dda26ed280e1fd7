//! Generates invariants for k-induction, as Kind 2 does (Kahsai, Ge and Tinelli, 2011).
//!
//! Candidates come from `templates`, each as strong as it can be. Every state that `simulation` reaches weakens those
//! that it breaks. So does every state that the solver can reach in one step from a state that keeps them all, until
//! they are inductive together (Flanagan and Leino's Houdini, 2001). The few that a proof needs become a `certificate`.

mod simulation;
mod templates;

use easy_smt::SExpr;
use indexmap::IndexSet;

use self::templates::{Candidates, Richness};
use super::blackboard::Blackboard;
use super::certificate::Task;
use super::model::Model;
use super::outcome::Outcome;
use super::prover::Prover;
use crate::options::engine::Engine;
use crate::report::Reason;

/// The greatest k that is tried with each set of invariants.
const MAX_K: usize = 4;

pub(super) fn decide(prover: &mut Prover<'_>, board: &Blackboard) {
    let mut claims = board.open_claims();
    claims.retain(|claim| claim.is_of_states());
    let states = simulation::states(prover.unrolling.plan, || board.end().is_some());
    for richness in [Richness::Bounds, Richness::Relations, Richness::Guarded] {
        claims.retain(|&claim| {
            prover.session.subject = Some(claim);
            let task = Task { claim, proved: board.proved() };
            let mut candidates = Candidates::new(prover.unrolling.plan, &prover.variables(&task), richness);
            for state in &states {
                candidates.weaken(state);
            }
            let outcome = attempt(prover, &task, candidates, if richness == Richness::Bounds { 1 } else { MAX_K })
                .unwrap_or_else(|reason| Some(Outcome::Open(reason, None)));
            let Some(outcome) = outcome else { return true };
            board.post(claim, Engine::Invariants, outcome);
            false
        });
    }
    // What is left may well be false.
    let depth = if prover.session.options.engine.is_some() { prover.max_depth } else { MAX_K };
    for claim in claims {
        prover.session.subject = Some(claim);
        let found = prover.search_below(claim, depth.saturating_add(1));
        board.post(claim, Engine::Invariants, found.unwrap_or(Outcome::Open(Reason::NoInvariant(depth), None)));
    }
}

/// What becomes of `task` with the help of `candidates`, if anything does.
fn attempt(
    prover: &mut Prover<'_>,
    task: &Task,
    mut candidates: Candidates<'_>,
    max_k: usize,
) -> Result<Option<Outcome>, Reason> {
    if let Some(outcome) = prover.search_below(task.claim, 1) {
        return Ok(Some(outcome));
    }
    if !prover.step_fails(task, &[], 1).known()? {
        return prover.certify(task, &[], 1);
    }
    prune(prover, task, &mut candidates, 0)?;
    let invariant = prune(prover, task, &mut candidates, 1)?;
    for k in 1..=max_k.min(prover.max_depth).max(1) {
        if let Some(outcome) = prover.search_below(task.claim, k) {
            return Ok(Some(outcome));
        }
        if !prover.step_fails(task, &invariant, k).known()? {
            let needed = needed(prover, task, &invariant, k)?;
            let proof = prover.certify(task, &needed, k)?;
            return proof.map_or_else(|| prover.certify(task, &invariant, k), |proof| Ok(Some(proof)));
        }
    }
    Ok(None)
}

/// Weakens `candidates` until no initial state breaks one, or with a `depth` of 1, no step. Gives them as terms.
fn prune(
    prover: &mut Prover<'_>,
    task: &Task,
    candidates: &mut Candidates<'_>,
    depth: usize,
) -> Result<Vec<SExpr>, Reason> {
    let (terms, run) = (prover.session.terms, prover.keeping(task, depth, depth == 0));
    let mut wanted = vec![false; prover.unrolling.plan.system.variables.len()];
    prover.variables(task).into_iter().for_each(|id| wanted[id.0] = true);
    loop {
        let now = candidates.terms(&prover.unrolling.encoder, &prover.unrolling.frames[0]);
        let broken = terms.not(terms.all(prover.shifted(&now, depth)));
        let assumed = if depth == 0 { &[] } else { &now[..] };
        if !prover.session.check(&[&run, assumed, &[broken]].concat()).known()? {
            return Ok(now);
        }
        let state = Model::new(&mut prover.session, &prover.unrolling.encoder)
            .frame(&prover.unrolling.frames[depth], &wanted)?;
        if !candidates.weaken(&state) && !candidates.weaken_exactly(&state) {
            return Err(prover.session.give_up("gave a state that does not answer its query"));
        }
    }
}

/// Those of `invariant` that the step of `k` rests on, which was the last query, and those that they rest on in turn.
fn needed(prover: &mut Prover<'_>, task: &Task, invariant: &[SExpr], k: usize) -> Result<Vec<SExpr>, Reason> {
    let assumed = Vec::from_iter((0..k).flat_map(|at| prover.shifted(invariant, at)));
    let mut needed =
        IndexSet::<_>::from_iter(prover.session.core(&assumed)?.into_iter().map(|at| at % invariant.len()));
    let (terms, step, next) = (prover.session.terms, prover.keeping(task, 1, false), prover.shifted(invariant, 1));
    let mut done = 0;
    while let Some(&index) = needed.get_index(done) {
        let broken = [terms.not(next[index])];
        let so_far = Vec::from_iter(needed.iter().map(|&at| invariant[at]));
        if prover.session.check(&[&step, &so_far, &broken[..]].concat()).known()?
            && !prover.session.check(&[&step, invariant, &broken].concat()).known()?
        {
            needed.extend(prover.session.core(invariant)?);
        }
        done += 1;
    }
    needed.sort_unstable();
    Ok(needed.into_iter().map(|at| invariant[at]).collect())
}
