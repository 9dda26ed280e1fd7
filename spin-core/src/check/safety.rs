//! The one search that decides every property of single states and steps.

use spin_engine::search;
use spin_engine::search::{Goal, Limits, NotRepeatable, Path};
use spin_engine::system::Finding;

use super::{Context, reduced};
use crate::machine::scheduler::Scheduler;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;
use crate::property::ending::Ending;
use crate::property::observer::Role;
use crate::property::problem::{Kind, Property};
use crate::property::reader::Reader;
use crate::property::{Bounds, Inner, Observed, Observers, Queried, Scope, StateQuery, Timed};
use crate::reduce::Reduced;
use crate::report::{PropertyReport, Reason, Report, Verdict};
use crate::trace::Trace;

pub(super) fn check(context: &Context<'_>, plain: &Scheduler, selected: &[&Property], limits: &Limits<'_>) -> Report {
    let visibilities = selected.iter().map(|property| match property.kind {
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

fn search(context: &Context<'_>, scheduler: &Reduced, selected: &[&Property], limits: &Limits<'_>) -> Report {
    let (mut queries, mut goals, mut observers) = (Vec::new(), Vec::new(), Observers::new(&context.assumptions));
    // A run-time error is reported whether or not it was asked for.
    if !selected.iter().any(|property| matches!(property.kind, Kind::Assertions)) {
        goals.push(("assertions", Goal::violation(&[Finding::Error], false)));
    }
    for Property { name, kind, .. } in selected {
        let (sought, undefined) = (Finding::Sought(queries.len() as u32), Finding::Undefined(queries.len() as u32));
        match kind {
            Kind::Assertions => goals.push((name, Goal::violation(&[Finding::Assertion, Finding::Error], true))),
            Kind::EndStates => goals.push((name, Goal::violation(&[Finding::InvalidEnd], true))),
            Kind::TimeLocks => goals.push((name, Goal::violation(&[Finding::TimeLock], true))),
            &Kind::Invariant(ref predicate, scope) => {
                queries.push(StateQuery { predicate, sought: false, scope, meaning: "the condition is false" });
                goals.push((name, Goal::violation(&[sought, undefined], true)));
            }
            Kind::Reachable(predicate) => {
                queries.push(StateQuery {
                    predicate,
                    sought: true,
                    scope: Scope::Everywhere,
                    meaning: "the condition is true",
                });
                goals.push((name, Goal::violation(&[undefined], false)));
                goals.push((name, Goal { findings: vec![sought], required: true, violation: false }));
            }
            Kind::Observer(attached) => {
                let index = observers.add(attached);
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
                queries.push(StateQuery { predicate: may_stop, sought: false, scope: Scope::Ends, meaning });
                goals.push((name, Goal::violation(&[Finding::Event, sought], true)));
            }
            Kind::Acceptance | Kind::Progress | Kind::Never(_) | Kind::Ltl(_) => unreachable!("these need a product"),
        }
    }
    let bounds = Bounds::new(context.bounds);
    goals.extend(bounds.goals().chain(observers.goals()));

    let (names, goals): (Vec<_>, Vec<_>) = goals.into_iter().unzip();
    let queried = Queried::new(scheduler, &bounds, &queries);
    let timed = Timed::new(&queried, scheduler, selected.iter().any(|it| matches!(it.kind, Kind::TimeLocks)));
    let system = Observed { system: &timed, inner: Inner::Model, observers: &observers, scheduler, bounds: &bounds };
    let mut exploration = search::explore(&system, &goals, limits);
    // The goal before that of a purpose's witness is its fault.
    for at in
        (1..goals.len()).filter(|&at| !goals[at].violation && matches!(goals[at].findings[..], [Finding::Settled(_)]))
    {
        forget_fault_past_witness(&mut exploration.paths[at - 1..=at]);
    }

    let mut report = Report {
        remarks: exploration.remarks,
        statistics: exploration.statistics,
        spread: scheduler.spread(exploration.sample.into_iter().map(|state| system.strip(state)).collect()),
        unreached: exploration.gap.is_none().then(|| scheduler.unreached()).flatten(),
        ..Report::default()
    };
    for ((name, goal), path) in names.into_iter().zip(&goals).zip(exploration.paths) {
        let (if_found, if_not) =
            if goal.violation { (Verdict::Violated, Verdict::Holds) } else { (Verdict::Holds, Verdict::Violated) };
        let property = match (path.map(|path| tell(&system, &queries, path?)), &exploration.gap) {
            // A predicate that panics somewhere is violated, whatever else it does.
            _ if report.properties.last().is_some_and(|last| last.name == name) => continue,
            (Some(trace), _) => PropertyReport::shown(name, if_found, trace),
            (None, _) if !goal.required => continue,
            (None, Some(reason)) => PropertyReport::incomplete(name, reason.clone().into()),
            (None, None) if goal.findings == [Finding::TimeLock] && timed.is_undecided() => {
                PropertyReport::incomplete(name, Reason::TimeStandsStill)
            }
            (None, None) => {
                let only_at_ends =
                    matches!(goal.findings[0], Finding::Sought(at) if queries[at as usize].scope == Scope::Ends);
                let mut property = bounds.qualify(name, if_not);
                if only_at_ends && !queried.has_end() && !property.lacks_runs {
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

/// Replays `path`, and asks again whichever question its last state answered.
fn tell(system: &Observed<'_>, queries: &[StateQuery<'_>], path: Path) -> Result<Trace, NotRepeatable> {
    let Observed { scheduler, bounds, .. } = system;
    let (signals, culprit) = (system.signals(&path), system.culprit(&path));
    let path = match system.replay(path)? {
        (path, Some(ending)) => {
            return Ok(crate::trace::replay::explain_states(scheduler, &path.states, ending)?.with_signals(signals));
        }
        (path, None) => path,
    };
    let mut reader = Reader::new(scheduler);
    path.states.last().inspect(|last| reader.load(last));
    let ending = match path.finding {
        Finding::BrokenBound(at) => Ending::Undefined(bounds.fault(at, &reader).ok_or(NotRepeatable)?),
        Finding::Sought(at) | Finding::Undefined(at) => {
            let StateQuery { predicate, sought, scope, meaning } = queries[at as usize];
            match reader.ask(predicate) {
                Err(fault) => Ending::Undefined(fault),
                Ok(value) if value != sought => return Err(NotRepeatable),
                Ok(_) if scope == Scope::Ends => Ending::Stopped(meaning.to_owned()),
                Ok(_) => Ending::Reached(meaning.to_owned()),
            }
        }
        Finding::TimeLock => Ending::Reached(
            crate::property::time_lock::describe_time_lock(scheduler, reader.state()).ok_or(NotRepeatable)?,
        ),
        _ => return crate::trace::replay::explain(scheduler, &path, &culprit),
    };
    crate::trace::replay::explain_states(scheduler, &path.states, ending)
}
