//! Runs the searches that a set of properties needs, and turns what they find into verdicts.
//!
//! Properties of states and steps share the safety search, and each other property has a search of its own. The
//! [`agenda`] says when each runs.

pub(crate) mod agenda;
pub(crate) mod assumptions;
#[cfg(feature = "cluster")]
pub(crate) mod cluster;
pub(crate) mod coverage;
pub(crate) mod graphs;
pub(crate) mod interest;
pub(crate) mod reduced;
pub(crate) mod replay;
pub(crate) mod runs;
pub(crate) mod safety;
pub(crate) mod spread;
pub(crate) mod supervised;
pub(crate) mod testing;
pub(crate) mod vacuity;

use spin_engine::search::{GRACE, Limits};

use self::agenda::Search;
pub use self::replay::replay;
pub use self::supervised::check;
use crate::machine::error::ConfigError;
use crate::machine::fairness::FairnessConstraints;
use crate::machine::scheduler::Scheduler;
use crate::options::Options;
use crate::property::problem::{Kind, Problem, Property};
use crate::property::{AcceptLabels, Assumptions, Bound, Negation, ProgressLabels, ProgressSteps};
use crate::report::{PropertyReport, Reason, Report, Verdict};

/// What the searches of one check have in common.
struct Context<'a> {
    options: &'a Options,
    scheduler: Scheduler,
    bounds: &'a [Bound],
    assumptions: Assumptions<'a>,
    constraints: FairnessConstraints,
}

/// The violations that a check has found so far, which stand even if it never returns.
type Violations = std::sync::Mutex<Vec<PropertyReport>>;

fn check_on_this_thread(problem: &Problem, options: &Options, found: &Violations) -> Result<Report, ConfigError> {
    let check = |limits: Limits<'_>| {
        let mut report = check_within(problem, options, &limits, found)?;
        supervised::audit(problem, &mut report, &limits);
        supervised::refuse_idle_fault(problem, &report)?;
        report.statistics.time = limits.elapsed();
        Ok(report)
    };
    #[cfg(feature = "cluster")]
    if let Some(cluster) = &options.settings.cluster {
        return self::cluster::join(cluster, problem, options, check);
    }
    check(Limits::start(&options.settings, problem.interned.clone()))
}

fn check_within(
    problem: &Problem,
    options: &Options,
    limits: &Limits<'_>,
    found: &Violations,
) -> Result<Report, ConfigError> {
    let (scheduler, constraints) =
        (Scheduler::new(problem.machine.clone()), FairnessConstraints::new(&problem.machine, &options.fairness)?);
    let assumptions = Assumptions::new(&problem.assumptions);
    let context = Context { options, scheduler, bounds: &problem.bounds, assumptions, constraints };
    let (mut shared, mut searches) = (Vec::new(), Vec::new());
    for property in problem.select(options.only.as_deref())? {
        match own_search(&context, property)? {
            Some(search) => searches.push(search),
            None => shared.push(property),
        }
    }
    let (needs_safety, has_runs) = (!shared.is_empty() || searches.is_empty(), !searches.is_empty());
    if needs_safety {
        searches.insert(0, Box::new(|limits| safety::check(&context, &context.scheduler, &shared, limits)));
    }

    let mut parts = agenda::run(&searches, &problem.machine, limits, found).into_iter();
    let mut report = needs_safety.then(|| parts.next()).flatten().unwrap_or_default();
    for part in parts {
        if !needs_safety && part.states() >= report.states() {
            (report.statistics, report.reductions) = (part.statistics, part.reductions.clone());
            report.folded.clone_from(&part.folded);
        }
        merge(&mut report, part);
    }
    assumptions::account_for(&context, &mut report, limits);
    report.truncation = context.scheduler.first_truncation().cloned();
    report.fairness = if has_runs { options.fairness.in_words() } else { Vec::new() };
    report.sources = problem.sources.clone();
    report.overflow_wraps = problem.machine.front.overflow_wraps();
    Ok(report)
}

/// The search for `property`, unless the safety search decides it.
fn own_search<'a>(context: &'a Context<'_>, property: &'a Property) -> Result<Option<Search<'a>>, ConfigError> {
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
        Kind::Progress if context.scheduler.machine().front.has_opaque_commands() => {
            Box::new(move |limits| runs::check(context, name, &ProgressSteps, limits))
        }
        Kind::Progress => Box::new(move |limits| runs::check(context, name, &ProgressLabels, limits)),
        Kind::Never(claim) => Box::new(move |limits| runs::check(context, name, claim, limits)),
        Kind::Ltl(formula) => {
            let negation = Negation::of(formula)
                .map_err(|cause| ConfigError::TooLarge { name: name.to_owned(), cause: std::sync::Arc::new(cause) })?;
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
