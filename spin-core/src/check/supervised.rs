//! What a check does because the user's code may hang, or may depend on more than the state.

use crate::search::Limits;
use crate::watchdog::{self, Known, Unfinished};
use crate::{Misuse, Options, Problem, PropertyReport, Reason, Report, Verdict};

/// Checks `problem`.
///
/// # Errors
/// If the options name something that it does not have, a formula is too large, or it cannot be checked faithfully.
pub fn check(mut problem: Problem, options: &Options) -> Result<Report, Misuse> {
    let has_limit = options.max_time.is_some() || options.max_memory.is_some() || options.interrupt.is_some();
    if !problem.watch_user_code() && !has_limit {
        return super::check_on_this_thread(&problem, options);
    }
    let names: Vec<_> = problem.select(options.only.as_deref())?.iter().map(|it| it.name.clone()).collect();
    let (machine, own, started) = (problem.machine.clone(), options.clone(), std::time::Instant::now());
    let (reason, Known { mut statistics, violations }) =
        match watchdog::supervise(options, move || super::check_on_this_thread(&problem, &own)) {
            Ok(result) => return result,
            Err(Unfinished::Refused(message)) => return Err(Misuse::Design(message)),
            Err(Unfinished::Late(reason, known)) => (reason, *known),
            Err(Unfinished::Hung(command, after, known)) => {
                let culprit = command.map_or_else(|| "the closure of a property".to_owned(), |it| machine.cite(it));
                (Reason::NeverReturns { culprit, after }, *known)
            }
        };
    statistics.time = started.elapsed();
    let properties: Vec<_> = names.iter().map(|name| PropertyReport::incomplete(name, reason.clone())).collect();
    let gap = properties.is_empty().then_some(reason);
    let mut report = Report { properties, gap, statistics, ..Report::default() };
    super::merge(&mut report, Report { properties: violations, ..Report::default() });
    Ok(report)
}

/// Takes back every verdict that rests on having seen all runs, if the user's code depends on more than the state.
pub(super) fn audit(problem: &Problem, report: &mut Report, limits: &Limits<'_>) {
    let is_proof = |property: &PropertyReport| property.trace.is_none() && property.verdict != Verdict::Incomplete;
    let is_at_stake =
        |property: &PropertyReport| is_proof(property) || property.reason == Some(Reason::NotDeterministic);
    if (report.verdict() == Verdict::Holds || report.properties.iter().any(is_at_stake))
        && let Some(reason) = limits.first_of_all_ranks(problem.audit(limits.elapsed()))
    {
        for property in report.properties.iter_mut().filter(|property| is_at_stake(property)) {
            *property = PropertyReport::incomplete(&property.name, reason.clone());
        }
        report.unreached = None;
        report.gap = report.properties.is_empty().then_some(reason);
    }
}
