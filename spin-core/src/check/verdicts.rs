//! Searches a product, and gives each of its properties a verdict.

use spin_engine::search::{Goal, Limits};
use spin_engine::system::{Finding, TransitionSystem};

use super::engines;
use crate::options::engine::Engine;
use crate::property::Product;
use crate::property::time_lock::TimeLocks;
use crate::report::{PropertyReport, Reason, Report, Verdict};

/// Each of `goals` has the name of the property that it decides. A violating cycle reaches the last.
pub(super) fn decide(
    engine: Option<Engine>,
    product: &Product<'_>,
    goals: Vec<(&str, Goal)>,
    limits: &Limits<'_>,
) -> Report {
    let (names, goals): (Vec<_>, Vec<_>) = goals.into_iter().unzip();
    let model = product.model.for_diagrams();
    let twin = product.over(&model);
    let mut found = engines::explore(engine, (product, &twin), &goals, limits);
    let product = if found.count.is_some() { &twin } else { product };
    // A search may end at a witness, as a solver's does, so the verdict of a purpose cannot depend on what lies deeper.
    // The goal before that of its witness is its fault.
    for at in
        (1..goals.len()).filter(|&at| !goals[at].violation && matches!(goals[at].findings[..], [Finding::Settled(_)]))
    {
        if let [Some(Ok(fault)), Some(Ok(witness))] = &found.paths[at - 1..=at]
            && fault.states.len() > witness.states.len()
        {
            found.paths[at - 1] = None;
        }
    }
    let mut report =
        Report { remarks: found.remarks, statistics: found.statistics, count: found.count, ..Report::default() };
    if product.automaton.is_none() {
        report.spread = product.model.spread(found.sample.iter().map(|state| &state[product.header()..]));
        report.unreached = found.gap.is_none().then(|| product.model.unreached()).flatten();
    }
    for (index, ((name, goal), path)) in names.into_iter().zip(&goals).zip(found.paths).enumerate() {
        let (if_found, if_not) =
            if goal.violation { (Verdict::Violated, Verdict::Holds) } else { (Verdict::Holds, Verdict::Violated) };
        let lasso = found.lasso.take_if(|_| index + 1 == goals.len());
        let trace =
            path.map(|path| product.explain_path(&path?)).or_else(|| lasso.map(|it| product.explain_lasso(&it?)));
        let property = match (trace, &found.gap) {
            // A predicate that panics somewhere is violated, whatever else it does.
            _ if report.properties.last().is_some_and(|last| last.name == name) => continue,
            (Some(trace), _) => PropertyReport::shown(name, if_found, trace),
            (None, _) if !goal.required => continue,
            (None, Some(reason)) => PropertyReport::incomplete(name, reason.clone().into()),
            (None, None)
                if goal.findings == [Finding::TimeLock] && product.time_locks.iter().any(TimeLocks::is_undecided) =>
            {
                PropertyReport::incomplete(name, Reason::TimeStandsStill)
            }
            (None, None) => {
                let is_about_ends = |at: u32| product.queries.get(at as usize).is_some_and(|it| it.is_about_ends());
                let mut property = product.bounds.qualify(name, if_not);
                property.bounds.extend(product.model.machine.front.bounds_met());
                if matches!(goal.findings[0], Finding::Sought(at) if is_about_ends(at))
                    && !product.has_end()
                    && !property.lacks_runs
                {
                    property.note_lack_of_runs("the system never stops".to_owned());
                }
                property
            }
        };
        report.properties.push(property);
    }
    if report.properties.is_empty() {
        report.gap = found.gap.map(Reason::from);
    }
    report
}
