//! The search for one property of whole runs.

use spin_engine::search::{Goal, Limits};
use spin_engine::system::Finding;

use super::{Context, assumptions, reduced, verdicts};
use crate::machine::clock::TimeVisibility;
use crate::machine::fairness::FairnessConstraints;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;
use crate::property::{Product, PropertyAutomaton, VIOLATION};
use crate::report::{Report, Verdict};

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
    let time = match (constraints.is_empty(), constraints.options.is_empty()) {
        (true, _) => TimeVisibility::Order,
        (false, true) => TimeVisibility::Fairness,
        (false, false) => TimeVisibility::Ticks,
    };
    let own = Visibility { sees_order, sees_processes, time, ..Visibility::default() };
    let visibility = context.visibility(property.visibility().and(own));
    reduced::search(
        context.options,
        &context.scheduler,
        &context.assumptions,
        visibility,
        limits,
        &mut |scheduler, limits| {
            let product = Product::new(scheduler, context.bounds, &context.assumptions, Some((property, constraints)));
            let mut goals = vec![("assertions", Goal::violation(&[Finding::Error], false))];
            goals.extend(product.side_goals());
            goals.push((name, Goal::violation(&VIOLATION, true)));
            verdicts::decide(context.options.engine, &product, goals, limits)
        },
    )
}
