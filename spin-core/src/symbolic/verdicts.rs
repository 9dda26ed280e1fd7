//! From the outcomes of claims to the verdicts of properties.

use easy_smt::SExpr;
use spin_engine::search::Limits;
use spin_lang::count;

use super::assumptions::Lifetime;
use super::blackboard::Blackboard;
use super::outcome::Outcome;
use super::plan::{Claim, DESIGN, Goal, Interest, Plan};
use super::prover::{Attempt, Prover};
use super::replay::Run;
use super::trace;
use crate::options::Options;
use crate::options::engine::Engine;
use crate::report::{Induction, PropertyReport, Reason, Report, Verdict};

/// The report of a race that has ended. `prover` is asked what the proofs owe to the assumptions.
pub(super) fn of_race(
    board: &Blackboard,
    mut prover: Option<&mut Prover<'_>>,
    options: &Options,
    limits: &Limits<'_>,
    outcomes: Vec<(Engine, Outcome)>,
) -> Report {
    if let Some(prover) = &mut prover {
        prover.session.board = None;
    }
    let lifetime = board.state().lifetime;
    let mut report = report(&board.plan, prover, lifetime, &[], &outcomes);
    let mut state = board.state();
    if report.prover == Some(Engine::Diagram) {
        (report.statistics, report.count) = (state.diagrams, state.states.take());
        let has_no_fault = outcomes[0].1.is_proved();
        report.unreached = state.unreached.take().filter(|_| has_no_fault);
    } else {
        report.statistics.queries += state.queries;
    }
    if report.properties.iter().any(|it| it.verdict == Verdict::Incomplete) {
        report.missing = std::mem::take(&mut state.missing);
    }
    if board.plan.goals.iter().any(|goal| !goal.claim.is_of_states()) {
        report.fairness = options.fairness.in_words();
    }
    report.statistics.time = limits.elapsed();
    report
}

fn report(
    plan: &Plan,
    mut prover: Option<&mut Prover<'_>>,
    lifetime: Option<Lifetime>,
    given: &[SExpr],
    outcomes: &[(Engine, Outcome)],
) -> Report {
    let assumptions = plan.assumptions.iter().map(|&part| plan.name(part).to_owned()).collect();
    let mut report = Report { properties: properties(plan, outcomes), assumptions, ..Report::default() };
    if outcomes[0].1.is_proved() {
        let lifetime = lifetime.or_else(|| prover.as_mut().map(|prover| prover.lifetime(given)));
        let doubt = prover.as_ref().and_then(|prover| prover.session.end().cloned());
        qualify(plan, &mut report, lifetime.unwrap_or(Lifetime::Unknown), doubt, outcomes);
        if let Some(prover) = &mut prover {
            prover.credit_assumptions(&mut report, given, outcomes);
        }
    }
    if report.properties.is_empty()
        && let Outcome::Open(reason, _) = &outcomes[0].1
    {
        report.gap = Some(reason.clone());
    }
    report.remarks.sampled = outcomes.iter().any(|(_, it)| matches!(it, Outcome::Refuted(Some(run)) if run.is_sampled));
    report.prover = report.properties.iter().rev().find_map(PropertyReport::engine).or(Some(outcomes[0].0));
    report.sources = plan.system.sources.clone();
    if let Some(prover) = prover {
        report.statistics = prover.session.statistics;
        report.statistics.time = prover.session.elapsed();
    }
    report
}

fn proofs(report: &mut Report) -> impl Iterator<Item = &mut PropertyReport> {
    report.properties.iter_mut().filter(|it| it.verdict == Verdict::Holds && it.trace.is_none())
}

/// Marks the proofs that are vacuous. `doubt` is why the solver can be asked no more.
fn qualify(
    plan: &Plan,
    report: &mut Report,
    lifetime: Lifetime,
    doubt: Option<Reason>,
    outcomes: &[(Engine, Outcome)],
) {
    const NO_START: &str = "no initial state keeps the assumptions";
    match lifetime {
        Lifetime::Long => {}
        Lifetime::AtMost(steps) => {
            report.warnings.push(format!("no run keeps the assumptions for more than {}", count(steps, "step")));
        }
        Lifetime::Unknown => {
            let reason = doubt.unwrap_or(Reason::ConsistencyUnknown);
            proofs(report).for_each(|proof| *proof = PropertyReport::incomplete(&proof.name, reason.clone()));
        }
        Lifetime::NoStart => report.warnings.push(NO_START.to_owned()),
        Lifetime::NoSystem => {
            let others = report.properties.iter().map(PropertyReport::name).filter(|&name| name != "assertions");
            let others = others.map(|name| PropertyReport::incomplete(name, Reason::RunTimeError));
            let fault = PropertyReport::shown("assertions", Verdict::Violated, Ok(trace::without_start()));
            report.properties = std::iter::once(fault).chain(others).collect();
            return;
        }
    }
    for property in proofs(report) {
        let name = property.name.clone();
        for (goal, (_, outcome)) in plan.goals.iter().zip(outcomes).rev().filter(|(goal, _)| goal.name == name) {
            match (&goal.interest, outcome) {
                (Interest::Runs, Outcome::Proved(_)) => {
                    property.note_lack_of_runs("no fair run keeps the assumptions for ever".to_owned());
                }
                (Interest::Runs, Outcome::Open(reason, _)) => {
                    *property = PropertyReport::incomplete(&name, reason.clone())
                }
                (Interest::Antecedent(words), Outcome::Proved(_)) if !property.lacks_runs => {
                    property.vacuity = Some(words.clone()).filter(|_| property.verdict == Verdict::Holds);
                }
                _ => {}
            }
        }
        if matches!(lifetime, Lifetime::NoStart) {
            property.note_lack_of_runs(NO_START.to_owned());
        }
    }
}

impl Prover<'_> {
    /// The report on `outcomes`, which are its own.
    pub(super) fn report(&mut self, given: &[SExpr], outcomes: Vec<Outcome>) -> Report {
        let outcomes = Vec::from_iter(outcomes.into_iter().map(|outcome| (self.engine, outcome)));
        report(self.unrolling.plan, Some(self), None, given, &outcomes)
    }

    /// Says of each proof which assumptions it needs. That is known only if all proofs are by plain induction.
    fn credit_assumptions(&mut self, report: &mut Report, given: &[SExpr], outcomes: &[(Engine, Outcome)]) {
        let plan = self.unrolling.plan;
        let proved = || plan.goals.iter().zip(outcomes).filter(|(_, (_, it))| it.is_proved());
        if !proved().all(|(_, (engine, _))| matches!(engine, Engine::Induction | Engine::Bounded)) {
            return;
        }
        let claims: Vec<_> = proved().map(|(goal, _)| goal.claim).collect();
        let proof = Attempt { claims: &claims, assumptions: &plan.assumptions, given, needed: &[], is_aside: true };
        for property in proofs(report) {
            let Some((Goal { claim, .. }, _)) = proved().find(|(goal, _)| goal.name == property.name) else { continue };
            let needed = self.needed_assumptions(*claim, &proof);
            property.induction.needed_assumptions =
                needed.map(|parts| parts.iter().map(|&it| plan.name(it).to_owned()).collect());
        }
    }
}

fn properties(plan: &Plan, outcomes: &[(Engine, Outcome)]) -> Vec<PropertyReport> {
    // A fault ends its run, and so would hide whatever came after it from every proof.
    let doubt = match &outcomes[0].1 {
        Outcome::Proved(_) => None,
        Outcome::Refuted(_) => Some(Reason::RunTimeError),
        Outcome::Open(..) => Some(Reason::FaultsNotExcluded),
    };
    let mut properties = Vec::new();
    for (goal, &(engine, ref outcome)) in plan.goals.iter().zip(outcomes) {
        let (name, is_asked) = (&*goal.name, goal.interest == Interest::Property);
        let shown = |name, verdict, run: &Run| PropertyReport {
            prover: Some(engine),
            ..PropertyReport::shown(name, verdict, Ok(trace::tell(plan, goal.claim, run)))
        };
        match outcome {
            // A run-time error is reported whether or not it was asked for, and an assumption's under its own name.
            Outcome::Refuted(Some(run @ Run { fault: Some((part, ..)), .. })) if goal.claim == Claim::NoFault => {
                if *part != DESIGN && is_asked {
                    properties.push(PropertyReport::incomplete(name, Reason::RunTimeError));
                }
                properties.push(shown(if *part == DESIGN { name } else { plan.name(*part) }, Verdict::Violated, run));
            }
            _ if !is_asked => {}
            Outcome::Refuted(run) => {
                let run = run.as_ref().expect("the runs of goals are read");
                let is_witness = goal.claim.is_purpose() && run.fault.is_none();
                properties.push(shown(name, if is_witness { Verdict::Holds } else { Verdict::Violated }, run));
            }
            Outcome::Open(reason, run) => properties.push(PropertyReport {
                induction: Induction {
                    counterexample: run.as_ref().map(|run| trace::tell(plan, goal.claim, run)),
                    ..Induction::default()
                },
                ..PropertyReport::incomplete(name, reason.clone())
            }),
            Outcome::Proved(proof) => properties.push(match doubt.clone() {
                Some(reason) => PropertyReport::incomplete(name, reason),
                None => PropertyReport {
                    induction: Induction { depth: proof.k, invariant: proof.invariant.clone(), ..Induction::default() },
                    prover: Some(engine),
                    ..PropertyReport::new(
                        name,
                        if goal.claim.is_purpose() { Verdict::Violated } else { Verdict::Holds },
                    )
                },
            }),
        }
    }
    properties
}
