//! The search for one property of whole runs.

use super::Context;
use crate::report::PropertyReport;
use crate::search::{self, Goal, Limits};
use crate::semantics::Duties;
use crate::system::Finding;
use crate::watch::{Bounds, OBJECTION, Product, Watcher};
use crate::{Report, Verdict};

/// A report on the property `name`, and on any run-time error that its search meets.
pub(super) fn check(context: &Context<'_>, name: &str, watcher: &dyn Watcher, limits: &Limits<'_>) -> Report {
    // Every finite run is the start of a fair one.
    let duties = if watcher.marks() == 0 { &Duties::default() } else { &context.duties };
    let bounds = Bounds::new(context.bounds);
    let product = Product::new(&context.scheduler, watcher, &bounds, duties);

    let mut goals = vec![("assertions", Goal::violation(&[Finding::Error], false))];
    goals.extend(bounds.goals());
    goals.push((name, Goal::violation(&[OBJECTION], true)));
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
        (None, Some(reason)) => PropertyReport::incomplete(name, reason),
        (None, None) => PropertyReport { bounds: bounds.met(), ..PropertyReport::new(name, Verdict::Holds) },
    });
    Report { properties, dived: exploration.dived, statistics: exploration.statistics, ..Report::default() }
}
