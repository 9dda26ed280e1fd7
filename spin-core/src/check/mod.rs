//! Runs the searches that a set of properties needs, and turns what they find into verdicts.
//!
//! Properties of states and steps share the safety search, and each other property has a search of its own. The
//! [`agenda`] says when each runs.

mod agenda;
mod assumptions;
mod cluster;
pub(crate) mod conformance;
mod coverage;
mod engines;
mod graphs;
mod interest;
#[cfg(feature = "smt")]
pub(crate) mod portfolio;
mod reduced;
mod replay;
mod runs;
mod safety;
mod spread;
mod supervised;
pub(crate) mod testing;
mod vacuity;
mod verdicts;

use std::sync::OnceLock;

use spin_engine::search::Limits;

use self::agenda::Search;
pub use self::replay::replay;
pub use self::supervised::check;
use self::vacuity::with_vacuity;
use crate::machine::Machine;
use crate::machine::error::ConfigError;
use crate::machine::fairness::FairnessConstraints;
use crate::machine::scheduler::Scheduler;
use crate::options::Options;
use crate::options::engine::MISSING_FEATURES;
use crate::property::problem::{Kind, Problem, Property};
use crate::property::{Assumptions, Bound, BuiltIn, Negation, PropertyAutomaton};
use crate::report::{PropertyReport, Reason, Report, Verdict};

/// What the searches of one check have in common.
struct Context<'a> {
    options: &'a Options,
    scheduler: Scheduler,
    bounds: &'a [Bound],
    assumptions: Assumptions<'a>,
    constraints: FairnessConstraints,
}

/// A property to be checked, with its automaton if it is a formula.
type Selected<'a> = (&'a Property, Option<&'a Negation>);

/// The violations that a check has found so far, which stand even if it never returns.
type Violations = std::sync::Mutex<Vec<PropertyReport>>;

fn check_on_this_thread(problem: &Problem, options: &Options, found: &Violations) -> Result<Report, ConfigError> {
    let check = |limits: Limits<'_>| {
        let mut report = check_within(problem, options, 1, &limits, found)?;
        supervised::audit(problem, &mut report, &limits);
        supervised::doubt_overflow(problem, &mut report);
        supervised::refuse_idle_fault(problem, &report)?;
        report.statistics.time = limits.elapsed();
        Ok(report)
    };
    if let Some(cluster) = &options.settings.cluster {
        return self::cluster::join(cluster, problem, options, check);
    }
    check(Limits::start(&options.settings, problem.interned.clone()))
}

/// Checks `problem` within `limits`. Time passes by this `stride`, unless a search finds a better one.
fn check_within(
    problem: &Problem,
    options: &Options,
    stride: u32,
    limits: &Limits<'_>,
    found: &Violations,
) -> Result<Report, ConfigError> {
    let scheduler = Scheduler::new(problem.machine.clone()).leaping(stride);
    let constraints = FairnessConstraints::new(&problem.machine, &options.fairness)?;
    let assumptions = Assumptions::new(&problem.assumptions);
    let context = Context { options, scheduler, bounds: &problem.bounds, assumptions, constraints };
    let selected = problem.select(options.only.as_deref())?;
    let negations = selected.iter().map(|property| negation(property)).collect::<Result<Vec<_>, _>>()?;
    let selected: Vec<Selected<'_>> = selected.into_iter().zip(negations.iter().map(Option::as_ref)).collect();
    let shared: Vec<_> = selected.iter().copied().filter(|&it| is_of_states(&problem.machine, it)).collect();
    let (needs_safety, has_runs) = (!shared.is_empty() || selected.is_empty(), shared.len() < selected.len());
    let decided = OnceLock::new();
    let searches = searches(&context, &selected, needs_safety.then_some(&shared), &decided);

    let mut parts = agenda::run(&searches, &problem.machine, limits, found).into_iter();
    let mut report = needs_safety.then(|| parts.next()).flatten().unwrap_or_default();
    for part in parts {
        if !needs_safety && part.states() >= report.states() {
            (report.statistics, report.reductions) = (part.statistics, part.reductions.clone());
            (report.folded, report.count) = (part.folded.clone(), part.count.clone());
        }
        merge(&mut report, part);
    }
    // A formula keeps its place among the properties of runs, whichever search has decided it.
    let is_of_runs = |it: Selected<'_>| it.1.is_some() || !is_of_states(&problem.machine, it);
    report.properties.sort_by_key(|told| selected.iter().position(|&it| it.0.name == told.name && is_of_runs(it)));
    assumptions::account_for(&context, &mut report, limits);
    report.truncation = context.scheduler.first_truncation().cloned();
    report.fairness = if has_runs { options.fairness.in_words() } else { Vec::new() };
    if problem.machine.modules().is_some()
        && options.engine.is_none()
        && report.reason().is_some_and(Reason::is_of_size)
    {
        report.missing.extend(MISSING_FEATURES.map(str::to_owned));
    }
    report.sources = problem.sources.clone();
    report.overflow_wraps = problem.machine.front.overflow_wraps();
    report.assumptions.extend(problem.machine.front.assumptions());
    Ok(report)
}

/// The searches that the `selected` properties need. The first is the safety search, if there is one: it decides those that
/// are `shared`, and leaves in `decided` the names of those that it has settled.
fn searches<'a>(
    context: &'a Context<'_>,
    selected: &'a [Selected<'a>],
    shared: Option<&'a [Selected<'a>]>,
    decided: &'a OnceLock<Vec<String>>,
) -> Vec<Search<'a>> {
    let mut searches: Vec<Search<'a>> = Vec::new();
    if let Some(shared) = shared {
        searches.push(Box::new(move |limits| {
            let report = safety::check(context, &context.scheduler, shared, limits);
            let report = with_vacuity(context, shared, report, limits);
            let told = report.properties.iter().filter(|it| it.verdict != Verdict::Incomplete);
            decided.get_or_init(|| told.map(|it| it.name.clone()).collect());
            report
        }));
    }
    let may_reduce_alone = shared.is_some_and(|shared| shared.len() > 1) && !context.options.unreduced;
    for &it in selected {
        let (property, negation) = it;
        if !is_of_states(&context.scheduler.machine, it) {
            searches.push(Box::new(move |limits| own_search(context, it, limits)));
        } else if may_reduce_alone && negation.is_some_and(|it| it.visibility().sees_values.is_none()) {
            // The model may shrink far more for this formula alone, so it has turns until the shared search decides it.
            searches.push(Box::new(move |limits| match decided.get() {
                Some(names) if names.contains(&property.name) => Report::default(),
                _ => own_search(context, it, limits),
            }));
        }
    }
    searches
}

fn negation(Property { name, kind, .. }: &Property) -> Result<Option<Negation>, ConfigError> {
    let Kind::Ltl(formula) = kind else { return Ok(None) };
    let too_large = |cause| ConfigError::TooLarge { name: name.clone(), cause: std::sync::Arc::new(cause) };
    Negation::of(formula).map(Some).map_err(too_large)
}

/// Whether the safety search decides a property.
fn is_of_states(machine: &Machine, (property, negation): Selected<'_>) -> bool {
    match property.kind {
        Kind::Trace(..) | Kind::Acceptance | Kind::Progress | Kind::Never(_) => false,
        _ => negation.is_none_or(|it| it.is_invariant(machine)),
    }
}

fn own_search(context: &Context<'_>, it @ (property, negation): Selected<'_>, limits: &Limits<'_>) -> Report {
    let own = property.machine.clone().map(|machine| {
        let (assumptions, constraints) = Default::default();
        Context { scheduler: Scheduler::new(machine), assumptions, constraints, ..*context }
    });
    let context = own.as_ref().unwrap_or(context);
    let automaton: &dyn PropertyAutomaton = match &property.kind {
        Kind::Trace(machine, _) => return safety::check(context, &Scheduler::new(machine.clone()), &[it], limits),
        _ if property.in_trace_block => {
            let properties = vec![PropertyReport::incomplete(&property.name, Reason::LabelInTraceBlock)];
            return Report { properties, ..Report::default() };
        }
        Kind::Acceptance => &BuiltIn::AcceptLabels,
        Kind::Progress if context.scheduler.machine.front.has_opaque_commands() => &BuiltIn::ProgressSteps,
        Kind::Progress => &BuiltIn::ProgressLabels,
        Kind::Never(claim) => claim,
        _ => negation.expect("the safety search decides every other kind"),
    };
    with_vacuity(context, &[it], runs::check(context, &property.name, automaton, limits), limits)
}

/// Whether a verdict rests on having seen every run, and not on a trace.
fn rests_on_exhaustion(property: &PropertyReport) -> bool {
    property.trace.is_none() && property.verdict != Verdict::Incomplete
}

/// Any search can meet a run-time error, and two can be for one formula, so `part` may speak of a name that `report` has.
fn merge(report: &mut Report, part: Report) {
    report.remarks.merge(part.remarks);
    let weight = |it: &PropertyReport| (it.verdict != Verdict::Incomplete, it.verdict);
    for property in part.properties {
        match report.properties.iter_mut().find(|known| known.name == property.name) {
            Some(known) if weight(known) < weight(&property) => *known = property,
            Some(_) => {}
            None => report.properties.push(property),
        }
    }
}
