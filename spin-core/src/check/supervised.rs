//! What a check does because the user's code may hang, or may depend on more than the state.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use spin_engine::search::Limits;
use spin_engine::watchdog;
use spin_engine::watchdog::Unfinished;

use super::{Violations, rests_on_exhaustion};
use crate::machine::Machine;
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::property::problem::Problem;
use crate::report::{PropertyReport, Reason, Report, Verdict};

/// Checks `problem`.
///
/// # Errors
/// If the options name something that it does not have, a formula is too large, or it cannot be checked faithfully.
pub fn check(mut problem: Problem, options: &Options) -> Result<Report, ConfigError> {
    let has_limit = options.settings.max_time.is_some()
        || options.settings.max_memory.is_some()
        || options.settings.interrupt.is_some();
    if !problem.watch_user_code() && !has_limit {
        return super::check_on_this_thread(&problem, options, &Violations::default());
    }
    let names: Vec<_> = problem.select(options.only.as_deref())?.iter().map(|it| it.name.clone()).collect();
    let (machine, own, started) = (problem.machine.clone(), options.clone(), std::time::Instant::now());
    let found = Arc::new(Violations::default());
    let own_found = found.clone();
    let (reason, mut statistics) =
        match watchdog::supervise(&options.settings, move || super::check_on_this_thread(&problem, &own, &own_found)) {
            Ok(result) => return result,
            Err(Unfinished::Refused(message)) => return Err(ConfigError::Design(message)),
            Err(Unfinished::Late(reason, known)) => (reason.into(), *known),
            Err(Unfinished::Hung(command, after, known)) => (never_returns(&machine, command, after), *known),
        };
    statistics.time = started.elapsed();
    let properties: Vec<_> = names.iter().map(|name| PropertyReport::incomplete(name, reason.clone())).collect();
    let gap = properties.is_empty().then_some(reason);
    let mut report = Report { properties, gap, statistics, ..Report::default() };
    let violations = std::mem::take(&mut *found.lock().unwrap_or_else(PoisonError::into_inner));
    super::merge(&mut report, Report { properties: violations, ..Report::default() });
    Ok(report)
}

/// Blames `command`, or with none a closure.
pub(super) fn never_returns(machine: &Machine, command: Option<usize>, after: Duration) -> Reason {
    let culprit = command.map_or_else(|| "the closure of a property".to_owned(), |it| machine.cite(it));
    Reason::NeverReturns { culprit, after }
}

/// Takes back every verdict that rests on having seen all runs, if the user's code depends on more than the state.
pub(super) fn audit(problem: &Problem, report: &mut Report, limits: &Limits<'_>) {
    let is_at_stake =
        |property: &PropertyReport| rests_on_exhaustion(property) || property.reason == Some(Reason::NotDeterministic);
    if (report.verdict() == Verdict::Holds || report.properties.iter().any(is_at_stake))
        && let Some(reason) = nondeterminism(problem, limits)
    {
        for property in report.properties.iter_mut().filter(|property| is_at_stake(property)) {
            *property = PropertyReport::incomplete(&property.name, reason.clone());
        }
        report.unreached = None;
        report.gap = report.properties.is_empty().then_some(reason);
    }
}

/// Takes back a proof of `assertions` that could not have seen an overflow.
pub(super) fn doubt_overflow(problem: &Problem, report: &mut Report) {
    let proof = report.properties.iter_mut().find(|it| it.name == "assertions" && it.verdict == Verdict::Holds);
    if let Some(proof) = proof.filter(|_| problem.machine.front.hides_overflow()) {
        *proof = PropertyReport::incomplete(&proof.name, Reason::OverflowUnchecked);
    }
}

/// A proof would seem to have tried a fault that no run has. Only the safety search is sure to have seen every step.
pub(super) fn refuse_idle_fault(problem: &Problem, report: &Report) -> Result<(), ConfigError> {
    let has_seen_all = report.verdict() == Verdict::Holds && report.properties.iter().any(|it| it.name == "assertions");
    problem.machine.front.idle_fault().filter(|_| has_seen_all).map_or(Ok(()), |why| Err(ConfigError::Design(why)))
}

/// Every rank of a cluster comes to the same verdict, so one that has noticed nothing repeats what another has.
fn nondeterminism(problem: &Problem, limits: &Limits<'_>) -> Option<Reason> {
    let own = problem.audit(limits.elapsed()).map(Reason::from);
    let first = limits.first_of_all_ranks(own.as_ref().map(Reason::to_string));
    own.or(first.flatten().map(Reason::Cluster))
}
