//! The search for one property of whole runs.

use spin_engine::search;
use spin_engine::search::{Goal, Limits};
use spin_engine::system::Finding;

use super::{Context, assumptions, reduced};
use crate::machine::fairness::FairnessConstraints;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;
use crate::property::{Product, PropertyAutomaton, VIOLATION};
use crate::reduce::Reduced;
use crate::report::{PropertyReport, Report, Verdict};

/// A report on the property `name`, and on any run-time error that its search meets.
pub(super) fn check(
    context: &Context<'_>,
    name: &str,
    property: &dyn PropertyAutomaton,
    limits: &Limits<'_>,
) -> Report {
    // Every finite run is the start of a fair one.
    if property.marks() == 0 {
        return search(context, name, property, &FairnessConstraints::default(), limits);
    }
    let mut report = search(context, name, property, &context.constraints, limits);
    if report.verdict() == Verdict::Holds
        && let Some(reason) = assumptions::leave_no_run(context, &report, limits)
    {
        report.properties[0].note_lack_of_runs(reason);
    }
    report
}

/// Looks for a run that `property` accepts, among those that keep the assumptions and are fair to `constraints`.
pub(super) fn search(
    context: &Context<'_>,
    name: &str,
    property: &dyn PropertyAutomaton,
    constraints: &FairnessConstraints,
    limits: &Limits<'_>,
) -> Report {
    let sees_order = (!constraints.is_empty()).then_some(Obstacle::Fairness);
    let sees_processes = (property.marks() != 0).then_some(Obstacle::Liveness);
    let own = Visibility { sees_order, sees_processes, ..Visibility::default() };
    reduced::search(context, &context.scheduler, property.visibility().and(own), limits, &|scheduler, limits| {
        search_product(context, scheduler, (name, property), constraints, limits)
    })
}

fn search_product(
    context: &Context<'_>,
    scheduler: &Reduced,
    (name, property): (&str, &dyn PropertyAutomaton),
    constraints: &FairnessConstraints,
    limits: &Limits<'_>,
) -> Report {
    let product = Product::new(scheduler, context.bounds, &context.assumptions, Some((property, constraints)));
    let mut goals = vec![("assertions", Goal::violation(&[Finding::Error], false))];
    goals.extend(product.side_goals());
    goals.push((name, Goal::violation(&VIOLATION, true)));
    let (names, goals): (Vec<_>, Vec<_>) = goals.into_iter().unzip();
    let exploration = match product.acceptance() {
        Some(acceptance) => search::explore_cycles(&product, acceptance, &goals, limits),
        None => search::explore(&product, &goals, limits),
    };

    let mut traces: Vec<_> =
        exploration.paths.into_iter().map(|it| it.map(|path| product.explain_path(&path?))).collect();
    let own = traces.pop().flatten().or_else(|| exploration.lasso.map(|lasso| product.explain_lasso(&lasso?)));
    let errors = names.into_iter().zip(traces);
    let mut properties: Vec<_> =
        errors.filter_map(|(name, trace)| Some(PropertyReport::shown(name, Verdict::Violated, trace?))).collect();
    properties.push(match (own, exploration.gap) {
        (Some(trace), _) => PropertyReport::shown(name, Verdict::Violated, trace),
        (None, Some(reason)) => PropertyReport::incomplete(name, reason.into()),
        (None, None) => product.bounds.qualify(name, Verdict::Holds),
    });
    Report { properties, remarks: exploration.remarks, statistics: exploration.statistics, ..Report::default() }
}
