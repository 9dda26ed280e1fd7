//! Runs the searches that a set of properties needs, and turns what they find into verdicts.

mod safety;

use crate::problem::Kind;
use crate::report::PropertyReport;
use crate::search::Limits;
use crate::semantics::Scheduler;
use crate::{Misuse, Options, Problem, Reason, Report};

/// Checks `problem`.
///
/// # Errors
/// If the options name something that it does not have.
pub fn check(problem: &Problem, options: &Options) -> Result<Report, Misuse> {
    let selected = problem.select(options.only.as_deref())?;
    let (limits, scheduler) = (Limits::start(options), Scheduler::new(problem.machine.clone()));
    let mut report = safety::check(&scheduler, &problem.bounds, &selected, &limits);
    let temporal = selected.iter().filter(|property| matches!(property.kind, Kind::Temporal));
    report.properties.extend(temporal.map(|property| PropertyReport::incomplete(&property.name, Reason::Unsupported)));
    report.truncation = scheduler.first_truncation().cloned();
    report.statistics.time = limits.elapsed();
    Ok(report)
}
