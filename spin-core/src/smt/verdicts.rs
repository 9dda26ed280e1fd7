//! From the outcomes of claims to the verdicts of properties.

use easy_smt::SExpr;
use spin_lang::count;

use super::assumptions::Lifetime;
use super::plan::{Claim, DESIGN, Goal, Interest, Plan};
use super::prover::{Attempt, Outcome, Prover};
use super::replay::Run;
use super::trace;
use crate::options::engine::Engine;
use crate::report::{Induction, PropertyReport, Reason, Report, Verdict};

impl Prover<'_> {
    /// An outcome for each goal of the plan, where the parameters are as `given`.
    pub(super) fn decide_goals(&mut self, given: &[SExpr]) -> Vec<Outcome> {
        let Plan { goals, assumptions, .. } = self.unrolling.plan;
        let claims: Vec<_> = goals.iter().map(|goal| goal.claim).collect();
        self.decide(&Attempt { claims: &claims, assumptions, given, needed: &[], is_aside: false })
    }

    pub(super) fn report(&mut self, given: &[SExpr], outcomes: Vec<Outcome>) -> Report {
        let plan = self.unrolling.plan;
        let assumptions = plan.assumptions.iter().map(|&part| plan.name(part).to_owned()).collect();
        let mut report = Report { properties: properties(plan, &outcomes), assumptions, ..Report::default() };
        if outcomes[0].is_proved() {
            self.qualify(&mut report, given, &outcomes);
        }
        if let (true, Outcome::Open(reason, _)) = (report.properties.is_empty(), &outcomes[0]) {
            report.gap = Some(reason.clone());
        }
        report.remarks.sampled = outcomes.iter().any(|it| matches!(it, Outcome::Refuted(Some(run)) if run.is_sampled));
        report.prover = Some(if self.uses_induction { Engine::Induction } else { Engine::Bounded });
        report.sources = plan.system.sources.clone();
        report.statistics = self.session.statistics;
        report.statistics.time = self.session.elapsed();
        report
    }

    /// Says of each proof whether it is empty, and which assumptions it needs.
    fn qualify(&mut self, report: &mut Report, given: &[SExpr], outcomes: &[Outcome]) {
        let plan = self.unrolling.plan;
        let proved = || plan.goals.iter().zip(outcomes).filter(|(_, it)| it.is_proved()).map(|(goal, _)| goal);
        let mut emptiness = None;
        match self.lifetime(given) {
            Lifetime::Long => {}
            Lifetime::AtMost(steps) => {
                report.warnings.push(format!("no run keeps the assumptions for more than {}", count(steps, "step")));
            }
            Lifetime::Unknown => {
                let reason = self.session.end().cloned().unwrap_or(Reason::ConsistencyUnknown);
                for proof in
                    report.properties.iter_mut().filter(|it| it.verdict == Verdict::Holds && it.trace.is_none())
                {
                    *proof = PropertyReport::incomplete(&proof.name, reason.clone());
                }
            }
            Lifetime::NoStart => {
                report.warnings.push(emptiness.insert("no initial state keeps the assumptions".to_owned()).clone());
            }
            Lifetime::NoSystem => {
                let others = report.properties.iter().map(PropertyReport::name).filter(|&name| name != "assertions");
                let others = others.map(|name| PropertyReport::incomplete(name, Reason::RunTimeError));
                let fault = PropertyReport::shown("assertions", Verdict::Violated, Ok(trace::without_start()));
                return report.properties = std::iter::once(fault).chain(others).collect();
            }
        }

        let claims: Vec<_> = proved().map(|goal| goal.claim).collect();
        let proof = Attempt { claims: &claims, assumptions: &plan.assumptions, given, needed: &[], is_aside: true };
        for property in report.properties.iter_mut().filter(|it| it.verdict == Verdict::Holds && it.trace.is_none()) {
            let mut own = proved().filter(|goal| goal.name == property.name);
            let Some(Goal { claim, .. }) = own.next() else { continue };
            let idle = own.find_map(|goal| match &goal.interest {
                Interest::Antecedent(text) => Some(format!("`{text}` is never true")),
                _ => None,
            });
            match emptiness.clone() {
                Some(reason) => property.note_lack_of_runs(reason),
                None => property.vacuity = idle,
            }
            let needed = self.needed_assumptions(*claim, &proof);
            property.induction.needed_assumptions =
                needed.map(|parts| parts.iter().map(|&it| plan.name(it).to_owned()).collect());
        }
    }
}

fn properties(plan: &Plan, outcomes: &[Outcome]) -> Vec<PropertyReport> {
    // A fault ends its run, and so would hide whatever came after it from every proof.
    let doubt = match &outcomes[0] {
        Outcome::Proved(_) => None,
        Outcome::Refuted(_) => Some(Reason::RunTimeError),
        Outcome::Open(..) => Some(Reason::FaultsNotExcluded),
    };
    let mut properties = Vec::new();
    for (goal, outcome) in plan.goals.iter().zip(outcomes) {
        let (name, is_asked) = (&*goal.name, goal.interest == Interest::Property);
        let shown =
            |name, verdict, run: &Run| PropertyReport::shown(name, verdict, Ok(trace::tell(plan, goal.claim, run)));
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
            &Outcome::Proved(k) => properties.push(match doubt.clone() {
                Some(reason) => PropertyReport::incomplete(name, reason),
                None => PropertyReport {
                    induction: Induction { depth: Some(k), ..Induction::default() },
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
