//! The search for one property of whole runs.

use super::{Context, assumptions, reduced};
use crate::report::PropertyReport;
use crate::search::{self, Goal, Limits};
use crate::semantics::{Duties, Scheduler, Sight};
use crate::system::Finding;
use crate::watch::{Bounds, Inner, OBJECTION, Observed, Observers, Product, Watcher};
use crate::{Obstacle, Report, Verdict};

/// A report on the property `name`, and on any run-time error that its search meets.
pub(super) fn check(context: &Context<'_>, name: &str, watcher: &dyn Watcher, limits: &Limits<'_>) -> Report {
    // Every finite run is the start of a fair one.
    if watcher.marks() == 0 {
        return search(context, name, watcher, &Duties::default(), limits);
    }
    let mut report = search(context, name, watcher, &context.duties, limits);
    if report.verdict() == Verdict::Holds
        && let Some(reason) = assumptions::leave_no_run(context, &report, limits)
    {
        report.properties[0].note_lack_of_runs(reason);
    }
    report
}

/// Looks for a run that `watcher` accepts, among those that keep the assumptions and are fair to `duties`.
pub(super) fn search(
    context: &Context<'_>,
    name: &str,
    watcher: &dyn Watcher,
    duties: &Duties,
    limits: &Limits<'_>,
) -> Report {
    let sees_order = (!duties.is_empty()).then_some(Obstacle::Fairness);
    let sees_processes = (watcher.marks() != 0).then_some(Obstacle::Liveness);
    let own = Sight { sees_order, sees_processes, ..Sight::default() };
    reduced::search(context, &context.scheduler, watcher.sight().and(own), limits, &|scheduler, limits| {
        search_product(context, scheduler, (name, watcher), duties, limits)
    })
}

fn search_product(
    context: &Context<'_>,
    scheduler: &Scheduler,
    (name, watcher): (&str, &dyn Watcher),
    duties: &Duties,
    limits: &Limits<'_>,
) -> Report {
    let (bounds, observers) = (Bounds::new(context.bounds), Observers::new(&context.assumptions));
    let product = Product::new(scheduler, watcher, &bounds, duties);
    let inner = if duties.is_empty() { Inner::Product } else { Inner::FairProduct };
    let system = Observed { system: &product, inner, observers: &observers, scheduler, bounds: &bounds };

    let mut goals = vec![("assertions", Goal::violation(&[Finding::Error], false))];
    goals.extend(bounds.goals().chain(observers.goals()));
    goals.push((name, Goal::violation(&[OBJECTION], true)));
    let (names, goals): (Vec<_>, Vec<_>) = goals.into_iter().unzip();
    let exploration = match product.acceptance() {
        Some(acceptance) => search::explore_cycles(&system, acceptance, &goals, limits),
        None => search::explore(&system, &goals, limits),
    };

    let tell = |path| match (system.culprit(&path), system.replay(path)?) {
        (_, (path, Some(ending))) => product.explain_states(&path.states, ending),
        (culprit, (path, None)) => product.explain_path(&path, &culprit),
    };
    let mut traces: Vec<_> = exploration.paths.into_iter().map(|it| it.map(|path| tell(path?))).collect();
    let own = traces
        .pop()
        .flatten()
        .or_else(|| exploration.lasso.map(|lasso| product.explain_lasso(&system.strip_lasso(lasso?))));
    let errors = names.into_iter().zip(traces);
    let mut properties: Vec<_> =
        errors.filter_map(|(name, trace)| Some(PropertyReport::shown(name, Verdict::Violated, trace?))).collect();
    properties.push(match (own, exploration.gap) {
        (Some(trace), _) => PropertyReport::shown(name, Verdict::Violated, trace),
        (None, Some(reason)) => PropertyReport::incomplete(name, reason),
        (None, None) => bounds.qualify(name, Verdict::Holds),
    });
    Report { properties, remarks: exploration.remarks, statistics: exploration.statistics, ..Report::default() }
}
