//! Property-directed reachability, by Horn clauses and z3's Spacer (Komuravelli, Gurfinkel and Chaki, 2014).
//!
//! Spacer is asked for a set of states that has the initial ones, is closed under steps, and has no step that breaks the
//! claim. Neither of its answers is trusted. The set is confirmed as a `certificate`, and where it says that there is
//! none, a bounded search must find the counterexample, which is then a shortest one.

use std::collections::HashMap;
use std::time::Duration;

use easy_smt::SExpr;
use spin_lang::module::{Role, Type};

use super::blackboard::Blackboard;
use super::certificate::Task;
use super::outcome::Outcome;
use super::plan::{Claim, Plan};
use super::prover::Prover;
use super::reply::Reply;
use super::session::{Answer, Logic};
use super::terms::Terms;
use crate::options::engine::{Engine, Solver, SolverKind};
use crate::report::Reason;

/// How long Spacer gets for a claim at first. Each round gives four times as much.
const FIRST_TURN: Duration = Duration::from_secs(1);

/// An invariant that would take more terms than this to write out is not read.
const MAX_SIZE: usize = 1 << 20;

/// All that an invariant may use. Nothing else that a solver prints is ever sent to one.
const OPERATORS: [&str; 19] = [
    "and", "or", "not", "=>", "xor", "ite", "=", "distinct", "<", "<=", ">", ">=", "+", "-", "*", "/", "div", "mod",
    "to_real",
];

pub(super) fn applies(plan: &Plan) -> Result<(), String> {
    match plan.has_uninterpreted() {
        true => {
            Err("`Engine::Pdr` cannot take a sort or an uninterpreted function: use `Engine::Invariants`".to_owned())
        }
        false => Ok(()),
    }
}

pub(super) fn is_offered_by(solver: &Solver) -> Result<(), String> {
    match solver.kind {
        SolverKind::Cvc5 => Err("`Engine::Pdr` needs z3, since cvc5 does not solve Horn clauses".to_owned()),
        _ => Ok(()),
    }
}

pub(super) fn decide(prover: &mut Prover<'_>, board: &Blackboard) {
    let (mut claims, mut turn, timeout) = (board.open_claims(), FIRST_TURN, prover.session.options.solver.timeout);
    claims.retain(|claim| claim.is_of_states());
    while !claims.is_empty() {
        let time = turn.min(timeout);
        claims.retain(|&claim| {
            prover.session.subject = Some(claim);
            match attempt(prover, &Task { claim, proved: board.proved() }, time) {
                Err(Reason::SolverTimeout(_)) if time < timeout => return true,
                Ok(outcome) => board.post(claim, Engine::Pdr, outcome),
                Err(reason) => board.post(claim, Engine::Pdr, Outcome::Open(reason, None)),
            }
            false
        });
        turn = turn.saturating_mul(4);
    }
}

fn attempt(prover: &mut Prover<'_>, task: &Task, time: Duration) -> Result<Outcome, Reason> {
    if let Some(outcome) = prover.search_below(task.claim, 1) {
        return Ok(outcome);
    }
    let invariant = match prover.step_fails(task, &[], 1) {
        Answer::Unsat => Some(Vec::new()),
        _ => match solve(prover, task, time, false) {
            Err(late @ Reason::SolverTimeout(_)) => solve(prover, task, time, true).map_err(|_| late)?,
            result => result?,
        },
    };
    let Some(invariant) = invariant else { return refute(prover, task.claim) };
    let proof = prover.certify(task, &invariant, 1)?;
    proof.ok_or_else(|| prover.session.give_up("gave an invariant that does not prove the property"))
}

fn refute(prover: &mut Prover<'_>, claim: Claim) -> Result<Outcome, Reason> {
    let options = prover.session.options;
    // By default the bounded engine is on its way there already.
    let depth = if options.engine.is_none() { 0 } else { options.settings.max_depth.unwrap_or(usize::MAX) };
    prover.search_below(claim, depth.saturating_add(1)).ok_or(Reason::DepthLimit(depth))
}

/// The conjuncts of Spacer's invariant, over state 0, or `None` if it says that there is a counterexample.
///
/// Two counters that run in step can keep Spacer busy for ever, unless it `generalises` from values to equalities.
fn solve(
    prover: &mut Prover<'_>,
    task: &Task,
    time: Duration,
    generalises: bool,
) -> Result<Option<Vec<SExpr>>, Reason> {
    let (start, step, failure) =
        (prover.keeping(task, 0, true), prover.keeping(task, 1, false), prover.breaking(task, 1));
    let (terms, system, variables) = (prover.session.terms, &prover.unrolling.plan.system, prover.variables(task));
    let (frames, encoder) = (&prover.unrolling.frames, &prover.unrolling.encoder);
    let scalars = |at: usize, with_definitions: bool| {
        let wanted = variables.iter().filter(|&&id| with_definitions || system[id].role != Role::Define);
        Vec::from_iter(wanted.flat_map(|&id| frames[at].values[id.0].iter().map(move |&it| (it, system[id].ty.cell()))))
    };
    let state = |at| Vec::from_iter(scalars(at, false).into_iter().map(|(symbol, _)| symbol));
    let fired = frames[1].fired.iter().filter(|&&it| terms.get_i64(it).is_none()).map(|&it| (it, &Type::Int));
    let mut symbols = scalars(0, true);
    let first = symbols.len();
    symbols.extend(scalars(1, true).into_iter().filter(|it| !symbols.contains(it)).chain(fired).collect::<Vec<_>>());

    let (mut spacer, reach) = (prover.session.sibling(Logic::Horn, time)?, terms.atom("reach"));
    if generalises {
        spacer.add("set-option", [terms.atom(":fp.spacer.use_euf_gen"), terms.truth(true)]);
    }
    let sorts = scalars(0, false).into_iter().map(|(_, ty)| encoder.sort(ty)).collect();
    spacer.add("declare-fun", [reach, terms.list(sorts), terms.bool_sort()]);
    let (before, after) = (terms.apply(reach, &state(0)), terms.apply(reach, &state(1)));
    let clauses = [
        (&symbols[..first], terms.truth(true), start, before),
        (&symbols[..], before, step, after),
        (&symbols[..], before, failure, terms.truth(false)),
    ];
    for (symbols, premise, conditions, conclusion) in clauses {
        let typed = symbols.iter().map(|&(symbol, ty)| terms.within(symbol, ty));
        let clause = terms.imp(terms.all([premise].into_iter().chain(typed).chain(conditions)), conclusion);
        let binders = terms.pairs(symbols.iter().map(|&(symbol, ty)| (symbol, encoder.sort(ty))));
        spacer.assert(if symbols.is_empty() { clause } else { terms.call("forall", [binders, clause]) });
    }
    let model = spacer.check(&[]).known().and_then(|is_safe| is_safe.then(|| spacer.model()).transpose());
    prover.session.statistics.queries += spacer.statistics.queries;
    let Some(model) = model? else { return Ok(None) };
    let invariant = read_invariant(terms, &model, &state(0)).ok_or_else(|| spacer.reject(&model))?;
    Ok(Some(terms.conjuncts(invariant)))
}

/// The definition of `reach` in `model`, applied to `state`.
fn read_invariant(terms: &Terms, model: &Reply, state: &[SExpr]) -> Option<SExpr> {
    let (parameters, body) = model.list()?.iter().find_map(|item| match item.list()? {
        [_, name, parameters, _, body] if name.atom() == Some("reach") => Some((parameters.list()?, body)),
        _ => None,
    })?;
    let names = parameters.iter().map(|it| it.list()?.first()?.atom()).collect::<Option<Vec<_>>>()?;
    if names.len() != state.len() {
        return None;
    }
    Some(read(terms, body, &names.into_iter().zip(state.iter().map(|&it| (it, 1))).collect())?.0)
}

/// The term that `reply` spells, and its size. `names` has the same for each name in scope.
fn read<'r>(terms: &Terms, reply: &'r Reply, names: &HashMap<&'r str, (SExpr, usize)>) -> Option<(SExpr, usize)> {
    if let Some(text) = reply.atom() {
        let is_literal = ["true", "false"].contains(&text) || reply.number().is_some();
        return names.get(text).copied().or_else(|| is_literal.then(|| (terms.atom(text), 1)));
    }
    let (head, operands) = reply.list()?.split_first()?;
    match (head.atom()?, operands) {
        ("let", [bindings, body]) => {
            let mut inner = names.clone();
            for binding in bindings.list()? {
                let [name, value] = binding.list()? else { return None };
                inner.insert(name.atom()?, read(terms, value, names)?);
            }
            read(terms, body, &inner)
        }
        (head, [_, ..]) if OPERATORS.contains(&head) => {
            let operands = operands.iter().map(|it| read(terms, it, names)).collect::<Option<Vec<_>>>()?;
            let size = operands.iter().map(|&(_, size)| size).sum::<usize>() + 1;
            (size <= MAX_SIZE).then(|| (terms.call(head, operands.into_iter().map(|(term, _)| term)), size))
        }
        _ => None,
    }
}
