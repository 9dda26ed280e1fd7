//! The one search that decides every property of single states and steps.

use crate::problem::{Kind, Property};
use crate::report::{Ending, PropertyReport};
use crate::search::{self, Goal, Limits, NotRepeatable, Path};
use crate::semantics::{self, Reader, Scheduler};
use crate::system::Finding;
use crate::watch::{Bound, Bounds, Probe, Probed, Scope};
use crate::{Reason, Report, Trace, Verdict};

pub(super) fn check(scheduler: &Scheduler, bounds: &[Bound], selected: &[&Property], limits: &Limits<'_>) -> Report {
    let violation = |findings: &[Finding], required| Goal { findings: findings.to_vec(), required, violation: true };
    let (mut probes, mut goals) = (Vec::new(), Vec::new());
    // A run-time error is reported whether or not it was asked for.
    if !selected.iter().any(|property| matches!(property.kind, Kind::Assertions)) {
        goals.push(("assertions", violation(&[Finding::Error], false)));
    }
    for Property { name, kind, .. } in selected {
        let (sought, undefined) = (Finding::Sought(probes.len() as u32), Finding::Undefined(probes.len() as u32));
        match kind {
            Kind::Assertions => goals.push((name, violation(&[Finding::Assertion, Finding::Error], true))),
            Kind::EndStates => goals.push((name, violation(&[Finding::InvalidEnd], true))),
            &Kind::Invariant(ref predicate, scope) => {
                probes.push(Probe { predicate, sought: false, scope });
                goals.push((name, violation(&[sought, undefined], true)));
            }
            Kind::Reachable(predicate) => {
                probes.push(Probe { predicate, sought: true, scope: Scope::Everywhere });
                goals.push((name, violation(&[undefined], false)));
                goals.push((name, Goal { findings: vec![sought], required: true, violation: false }));
            }
            Kind::Temporal => {}
        }
    }
    goals.extend((0..).zip(bounds).map(|(at, bound)| (&*bound.name, violation(&[Finding::BrokenBound(at)], false))));

    let (names, goals): (Vec<_>, Vec<_>) = goals.into_iter().unzip();
    let within = Bounds::new(bounds);
    let system = Probed::new(scheduler, &within, &probes);
    let exploration = search::explore(&system, &goals, limits);

    let mut report = Report { statistics: exploration.statistics, ..Report::default() };
    for ((name, goal), path) in names.into_iter().zip(&goals).zip(exploration.paths) {
        let (if_found, if_not) =
            if goal.violation { (Verdict::Violated, Verdict::Holds) } else { (Verdict::Holds, Verdict::Violated) };
        let property = match (path.map(|path| tell(scheduler, &probes, bounds, &path?)), &exploration.gap) {
            // A predicate that panics somewhere is violated, whatever else it does.
            _ if report.properties.last().is_some_and(|last| last.name == name) => continue,
            (Some(Ok(trace)), _) => PropertyReport { trace: Some(trace), ..PropertyReport::new(name, if_found) },
            (Some(Err(NotRepeatable)), _) => PropertyReport::incomplete(name, Reason::NotDeterministic),
            (None, _) if !goal.required => continue,
            (None, Some(reason)) => PropertyReport::incomplete(name, reason.clone()),
            (None, None) => {
                let is_idle = |&finding: &Finding| {
                    matches!(finding, Finding::Sought(at) if probes[at as usize].scope == Scope::Ends)
                        && !system.has_end()
                };
                let vacuity = goal.findings.iter().any(is_idle).then(|| "the system never stops".to_owned());
                PropertyReport { bounds: within.met(), vacuity, ..PropertyReport::new(name, if_not) }
            }
        };
        report.properties.push(property);
    }
    if report.properties.is_empty() {
        report.gap = exploration.gap;
    }
    report
}

/// Replays `path`, and asks again whichever question its last state answered.
fn tell(scheduler: &Scheduler, probes: &[Probe<'_>], bounds: &[Bound], path: &Path) -> Result<Trace, NotRepeatable> {
    let (predicate, probe) = match path.finding {
        Finding::Sought(at) | Finding::Undefined(at) => (probes[at as usize].predicate, Some(&probes[at as usize])),
        Finding::BrokenBound(at) => (&bounds[at as usize].predicate, None),
        _ => return semantics::explain(scheduler, path),
    };
    let mut reader = Reader::new(scheduler);
    reader.load(path.states.last().ok_or(NotRepeatable)?);
    let ending = match (reader.ask(predicate), probe) {
        (Err(fault), _) => Ending::Undefined(fault),
        (Ok(false), Some(Probe { sought: false, scope: Scope::Ends, .. })) => {
            Ending::Stopped("the condition is false".to_owned())
        }
        (Ok(value), Some(probe)) if value == probe.sought => Ending::Reached(format!("the condition is {value}")),
        (Ok(_), _) => return Err(NotRepeatable),
    };
    semantics::explain_states(scheduler, &path.states, ending)
}
