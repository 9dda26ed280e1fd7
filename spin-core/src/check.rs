//! Runs the searches that a set of properties needs, and turns what they find into verdicts.

use crate::problem::{Kind, Property};
use crate::report::PropertyReport;
use crate::search::{self, Goal, Limits, NotRepeatable};
use crate::semantics::{self, Scheduler};
use crate::system::Finding;
use crate::{Options, Problem, Reason, Report, UnknownProperty, Verdict};

/// Checks `problem`.
///
/// # Errors
/// If the options name a property that it does not have.
pub fn check(problem: &Problem, options: &Options) -> Result<Report, UnknownProperty> {
    let selected = problem.select(options.only.as_deref())?;
    let (limits, scheduler) = (Limits::start(options), Scheduler::new(problem.machine.clone()));
    let mut report = check_safety(&scheduler, &selected, &limits);
    let temporal = selected.iter().filter(|property| matches!(property.kind, Kind::Temporal));
    report.properties.extend(temporal.map(|property| PropertyReport::incomplete(&property.name, Reason::Unsupported)));
    report.truncation = scheduler.first_truncation().cloned();
    report.statistics.time = limits.elapsed();
    Ok(report)
}

/// One search decides all the properties that a finite run can refute.
fn check_safety(scheduler: &Scheduler, selected: &[&Property], limits: &Limits<'_>) -> Report {
    let goal = |findings: &[Finding]| Goal { findings: findings.to_vec(), required: true, violation: true };
    let (mut names, mut goals): (Vec<_>, Vec<_>) = (selected.iter())
        .filter_map(|property| match property.kind {
            Kind::Assertions => Some((&*property.name, goal(&[Finding::Assertion, Finding::Error]))),
            Kind::EndStates => Some((&*property.name, goal(&[Finding::InvalidEnd]))),
            Kind::Temporal => None,
        })
        .unzip();
    // A run-time error is reported whether or not it was asked for.
    if !names.contains(&"assertions") {
        names.insert(0, "assertions");
        goals.insert(0, Goal { required: false, ..goal(&[Finding::Error]) });
    }

    let exploration = search::explore(scheduler, &goals, limits);
    let mut report = Report { statistics: exploration.statistics, ..Report::default() };
    for ((name, goal), path) in names.into_iter().zip(&goals).zip(exploration.paths) {
        report.properties.push(match (path.map(|path| semantics::explain(scheduler, &path?)), &exploration.gap) {
            (Some(Ok(trace)), _) => {
                PropertyReport { trace: Some(trace), ..PropertyReport::new(name, Verdict::Violated) }
            }
            (Some(Err(NotRepeatable)), _) => PropertyReport::incomplete(name, Reason::NotDeterministic),
            (None, _) if !goal.required => continue,
            (None, Some(reason)) => PropertyReport::incomplete(name, reason.clone()),
            (None, None) => PropertyReport::new(name, Verdict::Holds),
        });
    }
    if report.properties.is_empty() {
        report.gap = exploration.gap;
    }
    report
}
