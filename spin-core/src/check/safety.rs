//! The one search that decides every property of single states and steps.

use spin_engine::search;
use spin_engine::search::{Goal, Limits, NotRepeatable, Path};
use spin_engine::system::{Finding, TransitionSystem};

use super::{Context, reduced};
use crate::machine::scheduler::Scheduler;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;
use crate::property::observer::Role;
use crate::property::problem::{Kind, Property};
use crate::property::time_lock::TimeLocks;
use crate::property::{Negation, Product, PropertyAutomaton, Scope, StateQuery};
use crate::reduce::Reduced;
use crate::report::{PropertyReport, Reason, Report, Verdict};

/// A property of this search, with its automaton if it is a formula.
pub(super) type Shared<'a> = (&'a Property, Option<&'a Negation>);

pub(super) fn check(context: &Context<'_>, plain: &Scheduler, selected: &[Shared<'_>], limits: &Limits<'_>) -> Report {
    let visibilities = selected.iter().map(|(property, negation)| match property.kind {
        Kind::Ltl(_) => negation.map(Negation::visibility).unwrap_or_default(),
        Kind::Assertions => Visibility { assertions: true, ..Visibility::default() },
        Kind::EndStates | Kind::TimeLocks => Visibility::default(),
        // Reordering keeps every state in which the system stops.
        Kind::Invariant(_, Scope::Ends) => Visibility { sees_values: Some(Obstacle::Closure), ..Visibility::default() },
        Kind::Trace(..) => Visibility::unlimited(Obstacle::TraceBlock),
        Kind::Observer(_) => Visibility::unlimited(Obstacle::Observer),
        _ => Visibility::unlimited(Obstacle::Closure),
    });
    let visibility = visibilities.fold(Visibility::default(), Visibility::and);
    reduced::search(context, plain, visibility, limits, &|scheduler, limits| {
        search(context, scheduler, selected, limits)
    })
}

fn search(context: &Context<'_>, scheduler: &Reduced, selected: &[Shared<'_>], limits: &Limits<'_>) -> Report {
    let (mut product, mut goals) = (Product::new(scheduler, context.bounds, &context.assumptions, None), Vec::new());
    // A run-time error is reported whether or not it was asked for.
    if !selected.iter().any(|(property, _)| matches!(property.kind, Kind::Assertions)) {
        goals.push(("assertions", Goal::violation(&[Finding::Error], false)));
    }
    for &(Property { name, kind, .. }, negation) in selected {
        let queries = &mut product.queries;
        let (sought, undefined) = (Finding::Sought(queries.len() as u32), Finding::Undefined(queries.len() as u32));
        match kind {
            Kind::Assertions => goals.push((name, Goal::violation(&[Finding::Assertion, Finding::Error], true))),
            Kind::EndStates => goals.push((name, Goal::violation(&[Finding::InvalidEnd], true))),
            Kind::TimeLocks => {
                product.time_locks = Some(TimeLocks::default());
                goals.push((name, Goal::violation(&[Finding::TimeLock], true)));
            }
            Kind::Ltl(_) => {
                queries.extend(negation.map(StateQuery::Formula));
                goals.push((name, Goal::violation(&[sought, undefined], true)));
            }
            &Kind::Invariant(ref predicate, scope) => {
                queries.push(StateQuery::Value { predicate, sought: false, scope, meaning: "the condition is false" });
                goals.push((name, Goal::violation(&[sought, undefined], true)));
            }
            Kind::Reachable(predicate) => {
                queries.push(StateQuery::Value {
                    predicate,
                    sought: true,
                    scope: Scope::Everywhere,
                    meaning: "the condition is true",
                });
                goals.push((name, Goal::violation(&[undefined], false)));
                goals.push((name, Goal { findings: vec![sought], required: true, violation: false }));
            }
            Kind::Observer(attached) => {
                let index = product.add_observer(attached);
                let (settled, faulted) = (Finding::Settled(index), Finding::Faulted(index));
                if attached.role == Role::Purpose {
                    goals.push((name, Goal::violation(&[faulted], false)));
                    goals.push((name, Goal { findings: vec![settled], required: true, violation: false }));
                } else {
                    goals.push((name, Goal::violation(&[settled, faulted], true)));
                }
            }
            Kind::Trace(_, may_stop) => {
                let meaning = "the `trace` block is not at an end";
                queries.push(StateQuery::Value { predicate: may_stop, sought: false, scope: Scope::Ends, meaning });
                goals.push((name, Goal::violation(&[Finding::Event, sought], true)));
            }
            Kind::Acceptance | Kind::Progress | Kind::Never(_) => unreachable!("these need an automaton"),
        }
    }
    goals.extend(product.side_goals());

    let (names, goals): (Vec<_>, Vec<_>) = goals.into_iter().unzip();
    let mut exploration = search::explore(&product, &goals, limits);
    // The goal before that of a purpose's witness is its fault.
    for at in
        (1..goals.len()).filter(|&at| !goals[at].violation && matches!(goals[at].findings[..], [Finding::Settled(_)]))
    {
        forget_fault_past_witness(&mut exploration.paths[at - 1..=at]);
    }

    let mut report = Report {
        remarks: exploration.remarks,
        statistics: exploration.statistics,
        spread: scheduler
            .spread(exploration.sample.into_iter().map(|state| state[product.header()..].to_vec()).collect()),
        unreached: exploration.gap.is_none().then(|| scheduler.unreached()).flatten(),
        ..Report::default()
    };
    for ((name, goal), path) in names.into_iter().zip(&goals).zip(exploration.paths) {
        let (if_found, if_not) =
            if goal.violation { (Verdict::Violated, Verdict::Holds) } else { (Verdict::Holds, Verdict::Violated) };
        let property = match (path.map(|path| product.explain_path(&path?)), &exploration.gap) {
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
                let only_at_ends =
                    matches!(goal.findings[0], Finding::Sought(at) if product.queries[at as usize].is_about_ends());
                let mut property = product.bounds.qualify(name, if_not);
                if only_at_ends && !product.has_end() && !property.lacks_runs {
                    property.note_lack_of_runs("the system never stops".to_owned());
                }
                property
            }
        };
        report.properties.push(property);
    }
    if report.properties.is_empty() {
        report.gap = exploration.gap.map(Reason::from);
    }
    report
}

/// A search may end at a witness, as a solver's does, so the verdict of a purpose cannot depend on what lies deeper.
fn forget_fault_past_witness(paths: &mut [Option<Result<Path, NotRepeatable>>]) {
    if let [Some(Ok(fault)), Some(Ok(witness))] = paths
        && fault.states.len() > witness.states.len()
    {
        paths[0] = None;
    }
}
