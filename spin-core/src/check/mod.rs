//! Runs the searches that a set of properties needs, and turns what they find into verdicts.
//!
//! Properties of states and steps share the safety search, and each other property has a search of its own. Those are
//! first tried briefly, so that a violation near the start does not wait for an endless search before it.

mod assumptions;
mod interest;
mod reduced;
mod replay;
mod runs;
mod safety;
pub(crate) mod vacuity;

pub use self::replay::replay;
use crate::problem::{Kind, Property};
use crate::search::{GRACE, Limits};
use crate::semantics::{Duties, Scheduler};
use crate::watch::{AcceptLabels, Assumptions, Bound, Negation, ProgressLabels, ProgressSteps};
use crate::{Misuse, Options, Problem, PropertyReport, Reason, Report, Verdict};

/// How many states a search gets when it is first tried.
const TRIAL: usize = 20_000;

/// What the searches of one check have in common.
struct Context<'a> {
    scheduler: Scheduler,
    bounds: &'a [Bound],
    assumptions: Assumptions<'a>,
    duties: Duties,
}

/// A search, which may be run more than once.
type Search<'a> = Box<dyn Fn(&Limits<'_>) -> Report + 'a>;

/// Checks `problem`.
///
/// # Errors
/// If the options name something that it does not have, or a formula is too large.
pub fn check(problem: &Problem, options: &Options) -> Result<Report, Misuse> {
    #[cfg(feature = "cluster")]
    if let Some(cluster) = &options.cluster {
        return crate::cluster::join(cluster, problem, options, check_folded);
    }
    check_folded(problem, Limits::start(options, problem.interned.clone()))
}

/// Starts again for as long as a property turns out to look at what was folded.
fn check_folded(problem: &Problem, limits: Limits<'_>) -> Result<Report, Misuse> {
    Scheduler::with_folding(&problem.machine, limits.options, |scheduler| {
        let folded = scheduler.folded();
        check_within(problem, scheduler, limits.with_allowance(None)).map(|report| Report { folded, ..report })
    })
}

fn check_within(problem: &Problem, scheduler: Scheduler, limits: Limits<'_>) -> Result<Report, Misuse> {
    let options = limits.options;
    let duties = Duties::new(&problem.machine, options)?;
    let assumptions = Assumptions::new(&problem.assumptions);
    let context = Context { scheduler, bounds: &problem.bounds, assumptions, duties };
    let (mut shared, mut searches) = (Vec::new(), Vec::new());
    for property in problem.select(options.only.as_deref())? {
        match own_search(&context, property)? {
            Some(search) => searches.push(search),
            None => shared.push(property),
        }
    }
    let needs_safety = !shared.is_empty() || searches.is_empty();

    let hurry = !options.keep_going;
    let try_first = hurry && searches.len() + usize::from(needs_safety) > 1;
    let trial = |search: &Search<'_>| try_first.then(|| search(&limits.with_allowance(Some(TRIAL))));
    let is_final = |report: &Report| !report.remarks.gave_way;
    let trials: Vec<_> = searches.iter().map(|search| trial(search).filter(is_final)).collect();

    let mut violated = trials.iter().flatten().any(|report| report.verdict() == Verdict::Violated);
    let mut run = |search: &dyn Fn(&Limits<'_>) -> Report| {
        let report = search(&limits.with_allowance((violated && hurry).then_some(GRACE)));
        violated |= report.verdict() == Verdict::Violated;
        report
    };
    let mut report = Report::default();
    if needs_safety {
        report = run(&|limits| safety::check(&context, &context.scheduler, &shared, limits));
    }
    for (search, trial) in searches.iter().zip(trials) {
        let part = trial.unwrap_or_else(|| run(search));
        if !needs_safety && part.states() >= report.states() {
            (report.statistics, report.reductions) = (part.statistics, part.reductions.clone());
        }
        merge(&mut report, part);
    }
    assumptions::account_for(&context, &mut report, &limits);
    report.truncation = context.scheduler.first_truncation().cloned();
    report.fairness = if searches.is_empty() { Vec::new() } else { options.fairness_in_words() };
    report.sources = problem.sources.clone();
    report.overflow_wraps = problem.machine.overflow_wraps();
    report.statistics.time = limits.elapsed();
    Ok(report)
}

/// The search for `property`, unless the safety search decides it.
fn own_search<'a>(context: &'a Context<'_>, property: &'a Property) -> Result<Option<Search<'a>>, Misuse> {
    let name = &*property.name;
    Ok(Some(match &property.kind {
        Kind::Assertions
        | Kind::EndStates
        | Kind::TimeLocks
        | Kind::Invariant(..)
        | Kind::Reachable(_)
        | Kind::Observer(_) => {
            return Ok(None);
        }
        Kind::Trace(machine, _) => {
            Box::new(move |limits| safety::check(context, &Scheduler::new(machine.clone()), &[property], limits))
        }
        _ if property.in_trace_block => Box::new(move |_| Report {
            properties: vec![PropertyReport::incomplete(name, Reason::LabelInTraceBlock)],
            ..Report::default()
        }),
        Kind::Acceptance => Box::new(move |limits| runs::check(context, name, &AcceptLabels, limits)),
        Kind::Progress if context.scheduler.machine().progresses_by_steps() => {
            Box::new(move |limits| runs::check(context, name, &ProgressSteps, limits))
        }
        Kind::Progress => Box::new(move |limits| runs::check(context, name, &ProgressLabels, limits)),
        Kind::Never(claim) => Box::new(move |limits| runs::check(context, name, claim, limits)),
        Kind::Ltl(formula) => {
            let negation = Negation::of(formula).map_err(|cause| Misuse::TooLarge { name: name.to_owned(), cause })?;
            Box::new(move |limits| {
                let mut report = runs::check(context, name, &negation, limits);
                // An antecedent can be far harder to settle than its formula, and is not worth much more.
                let limits = limits.with_allowance(Some(GRACE + 4 * report.states()));
                for property in
                    report.properties.iter_mut().filter(|it| it.verdict == Verdict::Holds && !it.is_vacuous())
                {
                    property.vacuity = vacuity::find(context, formula, &negation, &limits);
                }
                report
            })
        }
    }))
}

/// Any search can meet a run-time error, so `part` may speak of a name that `report` has already.
fn merge(report: &mut Report, part: Report) {
    report.remarks.merge(part.remarks);
    for property in part.properties {
        match report.properties.iter_mut().find(|known| known.name == property.name) {
            Some(known) if known.verdict < property.verdict => *known = property,
            Some(_) => {}
            None => report.properties.push(property),
        }
    }
}
