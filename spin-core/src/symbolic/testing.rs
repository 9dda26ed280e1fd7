//! Grows tests with a solver. Each stretch is a bounded search in which the test so far is held fixed.

use std::sync::Arc;

use easy_smt::SExpr;
use spin_engine::search::Limits;
use spin_lang::module::Type;

use super::encode::Frame;
use super::plan::{CLOSURE, Claim, Plan, Query, Question};
use super::prover::{Attempt, Prover};
use super::replay::Run;
use super::terms::Terms;
use super::{replay, trace};
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::property::observer::Role;
use crate::report::Reason;
use crate::report::testing::{Extender, TestGoal, TestSuite};
use crate::trace::Trace;

/// Tests that reach `goals`, each of which ends where the `purpose` of that name says yes.
///
/// # Errors
/// As for [`check`](super::check), and if there is no such purpose, or it or a goal is a closure.
pub fn generate_tests(
    question: Question,
    goals: &[TestGoal],
    purpose: Option<&str>,
    options: &Options,
) -> Result<TestSuite, ConfigError> {
    let (limits, terms) = (Limits::start(&options.settings, Arc::default()), Terms::new());
    let closure = |name: &str| ConfigError::Unsupported { name: name.to_owned(), cause: CLOSURE };
    if let Some(name) = purpose.filter(|&name| question.closures.iter().any(|it| it == name)) {
        return Err(closure(name));
    }
    let purposes: Vec<_> =
        (1..).zip(&question.observers).filter(|(_, it)| it.0 == Role::Purpose).map(|it| it.0).collect();
    let mut plan = Plan::new(question, Some(&[]))?;
    let find = |name: &str| {
        purposes.iter().copied().find(|&part| plan.name(part) == name).ok_or_else(|| {
            let known = purposes.iter().map(|&part| plan.name(part).to_owned()).collect();
            ConfigError::Unknown { what: "purpose", name: name.to_owned(), known }
        })
    };
    let purpose = purpose.map(find).transpose()?;
    let watch = |TestGoal { name, condition }: &TestGoal| {
        Ok(plan.watch(&format!("goal {name}"), condition.condition().ok_or_else(|| closure(name))?.clone()))
    };
    let parts = goals.iter().map(watch).collect::<Result<Vec<_>, _>>()?;

    let prover = Prover::inductive(&plan, &terms, options, &limits)?;
    let mut grower = Grower { prover, followed: parts.iter().copied().chain(purpose).collect(), purpose, run: None };
    let mut suite = TestSuite::cover(goals, &mut grower);
    let missed = goals.iter().zip(parts).filter(|(goal, _)| suite.undecided.iter().any(|(name, _)| *name == goal.name));
    suite.unreachable = grower.unreachable(missed.collect());
    suite.undecided.retain(|(name, _)| !suite.unreachable.contains(name));
    Ok(suite)
}

struct Grower<'a> {
    prover: Prover<'a>,
    /// The part that watches each goal, and then that of the purpose.
    followed: Vec<usize>,
    purpose: Option<usize>,
    /// The test so far.
    run: Option<Run>,
}

impl Grower<'_> {
    /// The conditions for a run to start as the test does. An element of a sort has no constant to be held to, but the
    /// variables that watch the goals have, so the goals stay reached.
    fn so_far(&self) -> Vec<SExpr> {
        let (terms, unrolling) = (self.prover.session.terms, &self.prover.unrolling);
        let frames = self.run.iter().flat_map(|run| &run.frames).zip(&unrolling.frames);
        let pin = |(known, unknown): (&Frame<_>, &Frame<SExpr>)| {
            let variables = unrolling.plan.system.variables.iter().zip(&known.values).zip(&unknown.values);
            let nameable = variables.filter(|((variable, _), _)| !matches!(variable.ty.cell(), Type::Sort(_)));
            terms.all(nameable.map(|((it, known), unknown)| terms.equal(unknown, &terms.constants(&it.ty, known))))
        };
        frames.map(pin).collect()
    }

    /// The names of those goals, each with its part, that induction shows no test to reach.
    fn unreachable(&mut self, missed: Vec<(&TestGoal, usize)>) -> Vec<String> {
        if missed.is_empty() {
            return Vec::new();
        }
        let (plan, never) = (self.prover.unrolling.plan, |part| Claim::Says(part, false));
        let sought = self.purpose.into_iter().chain(missed.iter().map(|&(_, part)| part)).map(never);
        let claims: Vec<_> = plan.goals.iter().map(|goal| goal.claim).chain(sought).collect();
        let attempt =
            Attempt { claims: &claims, assumptions: &plan.assumptions, given: &[], needed: &[], is_aside: true };
        let outcomes = self.prover.decide(&attempt);
        let is_proved = |claim| claims.iter().zip(&outcomes).any(|(&it, outcome)| it == claim && outcome.is_proved());
        // A fault of the purpose's would refute its claim, so it cannot hide a test.
        let is_out =
            |part| is_proved(Claim::NoFault) && self.purpose.into_iter().chain([part]).map(never).any(is_proved);
        missed.into_iter().filter(|&(_, part)| is_out(part)).map(|(goal, _)| goal.name.clone()).collect()
    }
}

impl Extender for Grower<'_> {
    fn extend(&mut self, wanted: &[usize]) -> Result<Vec<usize>, Reason> {
        let (first, so_far) = (self.run.as_ref().map_or(0, |run| run.frames.len()), self.so_far());
        let Prover { session, unrolling, max_depth, .. } = &mut self.prover;
        let (plan, terms, followed) = (unrolling.plan, session.terms, &self.followed[..]);
        for depth in first..=max_depth.saturating_add(first.saturating_sub(1)) {
            unrolling.extend_to(depth, session);
            let query = Query { followed, ..Query::from_start(Claim::NoRun, &plan.assumptions, depth) };
            let mut conditions = [so_far.clone(), unrolling.refutation(&query, &[])].concat();
            let places = wanted.iter().flat_map(|&goal| (first..=depth).map(move |at| (followed[goal], at)));
            conditions.push(terms.any(places.map(|(part, at)| unrolling.says_yes(part, at))));
            conditions.extend(self.purpose.map(|part| unrolling.says_yes(part, depth)));
            if !session.check(&conditions).known()? {
                continue;
            }
            let run = replay::confirm(session, unrolling, &query)?;

            let says_yes =
                |part: usize, from: usize| run.frames[from..].iter().any(|it| replay::says_yes(plan.flags[part], it));
            let reached: Vec<_> = wanted.iter().copied().filter(|&goal| says_yes(followed[goal], first)).collect();
            if reached.is_empty() || self.purpose.is_some_and(|part| !says_yes(part, depth)) {
                return Err(session.give_up("gave a test that misses its goals"));
            }
            self.run = Some(run);
            return Ok(reached);
        }
        Err(Reason::DepthLimit(*max_depth))
    }

    fn finish(&mut self) -> Result<Trace, Reason> {
        let mut run = self.run.take().expect("a test is extended before it is finished");
        run.parts.retain(|part| !self.followed.contains(part));
        Ok(trace::tell(self.prover.unrolling.plan, Claim::NoRun, &run))
    }
}
