//! Whether the assumptions or bounds are so strong that a proof says less than it seems to.
//!
//! The searches here are run only if those have cut something. They nearly always find a run that goes on for
//! ever within a few states, and one that a limit stops says nothing.

use std::sync::atomic::Ordering::Relaxed;

use spin_engine::search::{GRACE, Limits};

use super::{Context, runs};
use crate::machine::fairness::FairnessConstraints;
use crate::property::BuiltIn;
use crate::report::{PropertyReport, Report, Verdict};

/// Why a property of infinite runs had no run to judge in its `proof`, if it had none.
pub(super) fn leave_no_run(context: &Context<'_>, proof: &Report, limits: &Limits<'_>) -> Option<String> {
    let property = &proof.properties[0];
    let kept = match (context.assumptions.cut.load(Relaxed), !property.bounds.is_empty()) {
        _ if property.lacks_runs => return None,
        (false, false) => return None,
        (true, false) => "keeps the assumptions",
        (false, true) => "stays within the bounds",
        (true, true) => "keeps the assumptions and stays within the bounds",
    };
    let fair = if context.constraints.is_empty() { "" } else { "fair " };
    exhaust(context, BuiltIn::AnyRun, &context.constraints, proof.statistics.effort(), limits)
        .map(|_| format!("no {fair}run {kept} for ever"))
}

/// Adds to a finished `report` what it owes to the assumptions.
pub(super) fn account_for(context: &Context<'_>, report: &mut Report, limits: &Limits<'_>) {
    let Context { assumptions, .. } = context;
    report.assumptions = assumptions.names();
    // A witness is as good as it looks.
    let is_proof = |property: &PropertyReport| property.verdict == Verdict::Holds && property.trace.is_none();
    if assumptions.no_start.load(Relaxed) {
        let reason = "no initial state keeps the assumptions";
        report.properties.iter_mut().filter(|it| is_proof(it)).for_each(|it| it.note_lack_of_runs(reason.to_owned()));
        report.warnings.push(reason.to_owned());
    } else if assumptions.dead_end.load(Relaxed) {
        let search =
            |property| exhaust(context, property, &FairnessConstraints::default(), report.statistics.effort(), limits);
        let every_run_ends = search(BuiltIn::AnyRun).is_some_and(|it| it.properties[0].bounds.is_empty());
        let warning = if !every_run_ends {
            "in some states every step breaks an assumption; runs end there, which is no deadlock".to_owned()
        } else if let Some(longest) = search(BuiltIn::StepCounter) {
            format!("no run keeps the assumptions for more than {}", spin_lang::count(longest.statistics.depth, "step"))
        } else {
            "no run keeps the assumptions for ever".to_owned()
        };
        report.warnings.push(warning);
    }
}

/// The report of a search that has seen every run and accepted none, if it can be had for a few times so many `states`.
fn exhaust(
    context: &Context<'_>,
    property: BuiltIn,
    constraints: &FairnessConstraints,
    states: usize,
    limits: &Limits<'_>,
) -> Option<Report> {
    let report = runs::search(context, "", &property, constraints, &limits.with_allowance(Some(GRACE + 4 * states)));
    (report.verdict() == Verdict::Holds).then_some(report)
}
