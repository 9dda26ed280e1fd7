//! Finds parameters for which the properties hold, by counterexample-guided search (Solar-Lezama and others, 2006).
//!
//! One solver proposes values, and another checks them as any model is checked. A counterexample then becomes a
//! constraint for the first: with the same inputs, choices and functions, the parameters must not lead to that failure.
//! A constraint rules out only values that really fail, so when the first solver has no more, there is no solution left.

use std::collections::HashMap;
use std::sync::Arc;

use easy_smt::SExpr;
use spin_engine::search::Limits;
use spin_lang::module::{Choice, Function, Role, Stage, Type, Value, VarId};

use super::encode::{Encoder, Frame};
use super::exact::Number;
use super::model::{Model, Table};
use super::outcome::Outcome;
use super::plan::{Claim, Goal, Interest, Plan, Query, Question};
use super::prover::Prover;
use super::replay::Run;
use super::rules::Source;
use super::session::Session;
use super::terms::Terms;
use super::unroll::Unrolling;
use super::{encode, exact};
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::report::{Reason, Solution, Synthesis, Verdict};

/// The search gives up once so many values have failed.
const MAX_FAILURES: usize = 200;

/// Looks for `wanted` different values of the parameters for which every property holds.
///
/// # Errors
/// As for [`check`](super::check), and if there is no parameter, or one whose values have no names.
pub fn synthesize(question: Question, options: &Options, wanted: usize) -> Result<Synthesis, ConfigError> {
    let (limits, terms) = (Limits::start(&options.settings, Arc::default()), Terms::new());
    let plan = Plan::new(question, options.only.as_deref())?;
    plan.refuse_liveness()?;
    let mut proposer = Proposer::new(&plan, &terms, options, &limits)?;
    let mut prover = Prover::inductive(&plan, &terms, options, &limits)?;

    let (mut synthesis, mut failures) = (Synthesis::default(), 0);
    while synthesis.solutions.len() < wanted {
        let values = match proposer.propose() {
            Ok(Some(_)) if failures == MAX_FAILURES => Err(Reason::CandidateLimit(MAX_FAILURES)),
            other => other,
        };
        let Ok(Some(values)) = values else {
            synthesis.reason = values.err().or(synthesis.reason);
            synthesis.is_exhaustive = synthesis.reason.is_none();
            break;
        };
        let given = [proposer.are(&prover.unrolling.frames[0], &values)];
        let outcomes = prover.decide_goals(&given);
        let is_required = |goal: &Goal| goal.claim == Claim::NoFault || goal.interest == Interest::Property;
        let mut is_refuted = false;
        for (goal, outcome) in plan.goals.iter().zip(&outcomes).filter(|(goal, _)| is_required(goal)) {
            if let Outcome::Refuted(Some(run)) = outcome
                && !goal.claim.is_purpose()
            {
                proposer.learn(goal.claim, run);
                is_refuted = true;
            }
        }
        let report = (!is_refuted).then(|| prover.report(&given, outcomes));
        match report {
            Some(report) if report.verdict() == Verdict::Holds => {
                synthesis.solutions.push(Solution { values: proposer.name(&values), report });
                continue;
            }
            Some(report) if report.verdict() == Verdict::Incomplete => synthesis.reason = report.reason().cloned(),
            _ => {}
        }
        failures += 1;
        if prover.session.end().is_some() {
            break;
        }
    }
    Ok(synthesis)
}

/// The solver that proposes values, within the constraints learnt from counterexamples.
struct Proposer<'a> {
    session: Session<'a>,
    /// A state 0, whose parameters are the unknowns.
    start: Unrolling<'a>,
    parameters: Vec<VarId>,
}

impl<'a> Proposer<'a> {
    fn new(
        plan: &'a Plan,
        terms: &'a Terms,
        options: &'a Options,
        limits: &'a Limits<'a>,
    ) -> Result<Self, ConfigError> {
        let parameters = plan.system.visible().filter(|(_, variable)| variable.role == Role::Parameter);
        let parameters: Vec<_> = parameters.map(|(id, _)| id).collect();
        if let Some(it) = parameters.iter().map(|&id| &plan.system[id]).find(|it| matches!(it.ty.cell(), Type::Sort(_)))
        {
            return Err(ConfigError::Design(format!(
                "`{}` cannot be synthesized: the values of a sort have no names",
                it.name
            )));
        }
        if parameters.is_empty() {
            return Err(ConfigError::Design(
                "there is nothing to synthesize: no module declares a `parameter`".to_owned(),
            ));
        }
        let mut session = Session::start(terms, options, limits, plan.logic(), "candidates")?;
        let start = Unrolling::declare(plan, &mut session);
        // Values that leave no run at all would satisfy anything.
        let exists = start.refutation(&Query::from_start(Claim::NoRun, &plan.assumptions, 0), &[]);
        exists.into_iter().for_each(|condition| session.assert(condition));
        Ok(Self { session, start, parameters })
    }

    /// Values that no constraint rules out, and that have not been proposed before.
    fn propose(&mut self) -> Result<Option<Vec<Vec<Number>>>, Reason> {
        if !self.session.check(&[]).known()? {
            return Ok(None);
        }
        let (system, first) = (&self.start.plan.system, &self.start.frames[0]);
        let mut model = Model::new(&mut self.session, &self.start.encoder);
        let values = self.parameters.iter().map(|&id| {
            model.read(&first.values[id.0].iter().map(|&term| (term, system[id].ty.cell())).collect::<Vec<_>>())
        });
        let values = values.collect::<Result<Vec<_>, _>>()?;
        self.session.assert(self.session.terms.not(self.are(first, &values)));
        Ok(Some(values))
    }

    /// Whether the parameters in `frame` have these `values`.
    fn are(&self, frame: &Frame<SExpr>, values: &[Vec<Number>]) -> SExpr {
        let (terms, system) = (self.session.terms, &self.start.plan.system);
        let parameters = self.parameters.iter().zip(values);
        terms.all(
            parameters.map(|(&id, value)| terms.equal(&frame.values[id.0], &terms.constants(&system[id].ty, value))),
        )
    }

    fn name(&self, values: &[Vec<Number>]) -> Vec<(String, Value)> {
        let variables = self.parameters.iter().map(|&id| &self.start.plan.system[id]);
        variables.zip(values).map(|(it, value)| (it.name.to_string(), exact::show(value, &it.ty))).collect()
    }

    /// Rules out all values for which the choices made in `run` refute `claim`.
    fn learn(&mut self, claim: Claim, run: &Run) {
        let (plan, terms) = (self.start.plan, self.session.terms);
        // The elements of a sort become their serial numbers, and each function becomes its table.
        let mut encoder = Encoder { system: &plan.system, terms, sorts: HashMap::new(), functions: Vec::new() };
        for (function, table) in plan.system.functions.iter().zip(&run.tables) {
            let symbols = self.tabulate(&encoder, function, table);
            encoder.functions.push(symbols);
        }
        let first = self.imitate(&encoder, run, None, &run.frames[0]);
        let mut replayed = Unrolling::new(plan, encoder, first);
        for seen in &run.frames[1..] {
            let frame = self.imitate(&replayed.encoder, run, replayed.frames.last(), seen);
            replayed.push(frame);
        }
        let query = Query::from_start(claim, &plan.assumptions, run.frames.len() - 1);
        self.session.assert(terms.not(terms.all(replayed.refutation(&query, &[]))));
    }

    /// A function that agrees with `table`.
    fn tabulate(&mut self, encoder: &Encoder<'_>, function: &Function, table: &Table) -> Vec<SExpr> {
        let (terms, parameters) = (encoder.terms, encoder.parameters(function));
        let arguments: Vec<_> = parameters.iter().map(|&(symbol, _)| symbol).collect();
        let elsewhere = terms.constants(&function.result, &exact::least(&function.result));
        let result = table.iter().fold(elsewhere, |rest, (point, value)| {
            let point = point.iter().zip(encode::argument_types(function)).map(|(it, ty)| terms.constant(ty, it));
            let is_here = terms.equal(&arguments, &point.collect::<Vec<_>>());
            encoder.either(is_here, &terms.constants(&function.result, value), &rest)
        });
        result.into_iter().map(|body| encoder.define_function(function, &parameters, body, &mut self.session)).collect()
    }

    /// A state made by the same choices as `seen`, in which all else follows from the unknown parameters.
    fn imitate(
        &mut self,
        encoder: &Encoder<'_>,
        run: &Run,
        before: Option<&Frame<SExpr>>,
        seen: &Frame<Number>,
    ) -> Frame<SExpr> {
        let (plan, terms) = (self.start.plan, encoder.terms);
        let values = plan.system.variables.iter().zip(&seen.values).zip(&self.start.frames[0].values);
        let values = values.map(|((variable, seen), unknown)| match variable.role {
            Role::Parameter => unknown.clone(),
            _ if seen.is_empty() => terms.constants(&variable.ty, &exact::least(&variable.ty)),
            _ => terms.constants(&variable.ty, seen),
        });
        let mut frame = Frame { values: values.collect(), fired: terms.constants(&Type::Int, &seen.fired) };
        for &stage in run.parts.iter().flat_map(|&part| plan.parts[part].stages(before.is_some(), true)) {
            let Stage::Settle(id) = stage else { continue };
            let value = match encoder.source(id, before, &frame) {
                Some(Source::Value(kept)) => kept.to_vec(),
                Some(Source::Choice(Choice::Exactly(expr), scope, _)) => encoder.expr(expr, &scope).value,
                _ => continue,
            };
            // Names keep the terms from doubling at each step.
            let named = value.into_iter().map(|term| {
                let symbol =
                    self.session.declare(terms.fresh(&plan.system[id].name), encoder.sort(plan.system[id].ty.cell()));
                self.session.assert(terms.eq(symbol, term));
                symbol
            });
            frame.set(stage, named.collect());
        }
        frame
    }
}
