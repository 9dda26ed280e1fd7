//! The one search that decides every property of single states and steps.

use super::{Context, reduced};
use crate::problem::{Kind, Property};
use crate::report::{Ending, PropertyReport};
use crate::search::{self, Goal, Limits, NotRepeatable, Path};
use crate::semantics::{self, Reader, Scheduler, Sight};
use crate::system::Finding;
use crate::watch::{Bounds, Inner, Observed, Observers, Probe, Probed, Scope, Timed};
use crate::{Obstacle, Reason, Report, Role, Trace, Verdict};

pub(super) fn check(context: &Context<'_>, plain: &Scheduler, selected: &[&Property], limits: &Limits<'_>) -> Report {
    let sights = selected.iter().map(|property| match property.kind {
        Kind::Assertions => Sight { assertions: true, ..Sight::default() },
        Kind::EndStates | Kind::TimeLocks => Sight::default(),
        // Reordering keeps every state in which the system stops.
        Kind::Invariant(_, Scope::Ends) => Sight { sees_values: Some(Obstacle::Closure), ..Sight::default() },
        Kind::Trace(..) => Sight::unlimited(Obstacle::TraceBlock),
        Kind::Observer(_) => Sight::unlimited(Obstacle::Observer),
        _ => Sight::unlimited(Obstacle::Closure),
    });
    let sight = sights.fold(Sight::default(), Sight::and);
    reduced::search(context, plain, sight, limits, &|scheduler, limits| search(context, scheduler, selected, limits))
}

fn search(context: &Context<'_>, scheduler: &Scheduler, selected: &[&Property], limits: &Limits<'_>) -> Report {
    let (mut probes, mut goals, mut observers) = (Vec::new(), Vec::new(), Observers::new(&context.assumptions));
    // A run-time error is reported whether or not it was asked for.
    if !selected.iter().any(|property| matches!(property.kind, Kind::Assertions)) {
        goals.push(("assertions", Goal::violation(&[Finding::Error], false)));
    }
    for Property { name, kind, .. } in selected {
        let (sought, undefined) = (Finding::Sought(probes.len() as u32), Finding::Undefined(probes.len() as u32));
        match kind {
            Kind::Assertions => goals.push((name, Goal::violation(&[Finding::Assertion, Finding::Error], true))),
            Kind::EndStates => goals.push((name, Goal::violation(&[Finding::InvalidEnd], true))),
            Kind::TimeLocks => goals.push((name, Goal::violation(&[Finding::TimeLock], true))),
            &Kind::Invariant(ref predicate, scope) => {
                probes.push(Probe { predicate, sought: false, scope, meaning: "the condition is false" });
                goals.push((name, Goal::violation(&[sought, undefined], true)));
            }
            Kind::Reachable(predicate) => {
                probes.push(Probe {
                    predicate,
                    sought: true,
                    scope: Scope::Everywhere,
                    meaning: "the condition is true",
                });
                goals.push((name, Goal::violation(&[undefined], false)));
                goals.push((name, Goal { findings: vec![sought], required: true, violation: false }));
            }
            Kind::Observer(seat) => {
                let index = observers.add(seat);
                let (settled, faulted) = (Finding::Settled(index), Finding::Faulted(index));
                if seat.role == Role::Purpose {
                    goals.push((name, Goal::violation(&[faulted], false)));
                    goals.push((name, Goal { findings: vec![settled], required: true, violation: false }));
                } else {
                    goals.push((name, Goal::violation(&[settled, faulted], true)));
                }
            }
            Kind::Trace(_, may_stop) => {
                let meaning = "the `trace` block is not at an end";
                probes.push(Probe { predicate: may_stop, sought: false, scope: Scope::Ends, meaning });
                goals.push((name, Goal::violation(&[Finding::Event, sought], true)));
            }
            Kind::Acceptance | Kind::Progress | Kind::Never(_) | Kind::Ltl(_) => unreachable!("these need a product"),
        }
    }
    let bounds = Bounds::new(context.bounds);
    goals.extend(bounds.goals().chain(observers.goals()));

    let (names, goals): (Vec<_>, Vec<_>) = goals.into_iter().unzip();
    let probed = Probed::new(scheduler, &bounds, &probes);
    let timed = Timed::new(&probed, scheduler, selected.iter().any(|it| matches!(it.kind, Kind::TimeLocks)));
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
        let property = match (path.map(|path| tell(&system, &probes, path?)), &exploration.gap) {
            // A predicate that panics somewhere is violated, whatever else it does.
            _ if report.properties.last().is_some_and(|last| last.name == name) => continue,
            (Some(trace), _) => PropertyReport::shown(name, if_found, trace),
            (None, _) if !goal.required => continue,
            (None, Some(reason)) => PropertyReport::incomplete(name, reason.clone()),
            (None, None) if goal.findings == [Finding::TimeLock] && timed.is_undecided() => {
                PropertyReport::incomplete(name, Reason::TimeStandsStill)
            }
            (None, None) => {
                let only_at_ends =
                    matches!(goal.findings[0], Finding::Sought(at) if probes[at as usize].scope == Scope::Ends);
                let mut property = bounds.qualify(name, if_not);
                if only_at_ends && !probed.has_end() && !property.lacks_runs {
                    property.note_lack_of_runs("the system never stops".to_owned());
                }
                property
            }
        };
        report.properties.push(property);
    }
    if report.properties.is_empty() {
        report.gap = exploration.gap;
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
fn tell(system: &Observed<'_>, probes: &[Probe<'_>], path: Path) -> Result<Trace, NotRepeatable> {
    let Observed { scheduler, bounds, .. } = system;
    let (signals, culprit) = (system.signals(&path), system.culprit(&path));
    let path = match system.replay(path)? {
        (path, Some(ending)) => {
            return Ok(semantics::explain_states(scheduler, &path.states, ending)?.with_signals(signals));
        }
        (path, None) => path,
    };
    let mut reader = Reader::new(scheduler);
    path.states.last().inspect(|last| reader.load(last));
    let ending = match path.finding {
        Finding::BrokenBound(at) => Ending::Undefined(bounds.fault(at, &reader).ok_or(NotRepeatable)?),
        Finding::Sought(at) | Finding::Undefined(at) => {
            let Probe { predicate, sought, scope, meaning } = probes[at as usize];
            match reader.ask(predicate) {
                Err(fault) => Ending::Undefined(fault),
                Ok(value) if value != sought => return Err(NotRepeatable),
                Ok(_) if scope == Scope::Ends => Ending::Stopped(meaning.to_owned()),
                Ok(_) => Ending::Reached(meaning.to_owned()),
            }
        }
        Finding::TimeLock => {
            Ending::Reached(semantics::describe_time_lock(scheduler, reader.state()).ok_or(NotRepeatable)?)
        }
        _ => return semantics::explain(scheduler, &path, &culprit),
    };
    semantics::explain_states(scheduler, &path.states, ending)
}
