//! Takes the steps of a trail again, and checks its property along them.

use spin_engine::search::{Guide, Limits};

use crate::machine::error::ConfigError;
use crate::machine::scheduler::Scheduler;
use crate::options::Options;
use crate::property::problem::{Kind, Problem};
use crate::property::run::Run;
use crate::reduce::{Reduced, Reduction};
use crate::report::Verdict;
use crate::trace::trail::{End, Misfit, Trail, TrailPath};
use crate::trace::{Trace, replay, simulation};

/// The run that `trail` records, provided that it still shows what it did.
///
/// # Errors
/// If `problem` lacks the trail's property, or within that, if the trail does not fit.
pub fn replay(problem: &Problem, trail: &Trail) -> Result<Result<Trace, Misfit>, ConfigError> {
    // A bound or an assumption that cannot be evaluated is reported under its name by any search.
    let mut others = problem.bounds.iter().map(|it| &*it.name).chain(problem.assumptions.iter().map(|it| &*it.name));
    let only = Vec::from_iter(trail.property().filter(|&name| !others.any(|it| it == name)).map(str::to_owned));
    let machine = match problem.select(Some(&only))?.first().map(|property| (&property.kind, &property.machine)) {
        Some((Kind::Trace(machine, _), _) | (_, Some(machine))) => machine,
        _ => &problem.machine,
    };
    let scheduler = Scheduler::new(machine.clone()).leaping(trail.stride());
    let options = Options { only: Some(only), unreduced: true, ..Options::default() };
    let outcome = trail.follow(&scheduler, |path| {
        let refusal = || Misfit::Verdict(trail.property().unwrap_or_default().to_owned());
        confirm(problem, &options, &scheduler, trail, path).transpose().ok_or_else(refusal)
    });
    outcome.map_or_else(|misfit| Ok(Err(misfit)), |trace| trace.map(Ok))
}

/// The trace of `path`, if it decides the property of `trail` as that says.
fn confirm(
    problem: &Problem,
    options: &Options,
    scheduler: &Scheduler,
    trail: &Trail,
    mut path: TrailPath,
) -> Result<Option<Trace>, ConfigError> {
    let halt = path.halt.take().or_else(|| scheduler.menu(&path.states[path.steps.len()]).halt());
    let plain = || scheduler.trace(&path.states, path.steps, simulation::ending(halt));
    let Some(name) = trail.property() else { return Ok(Some(plain())) };
    // An initialiser fails, so there is no state to search.
    if path.path.is_empty() {
        return Ok((name == "assertions" && trail.verdict() == Some(Verdict::Violated)).then(plain));
    }

    let cycle = if let End::Cycle(start) = trail.ending { Some(start) } else { None };
    let guide = Guide { path: path.path, cycle };
    let limits = Limits::start(&options.settings, problem.interned.clone()).along(&guide);
    let report = super::check_within(problem, options, trail.stride(), &limits, &Default::default())?;
    let decided = report.properties.into_iter().find(|it| it.name == name && Some(it.verdict) == trail.verdict());
    let confirmed = decided.and_then(|property| property.trace);

    // The search sees only states. Where several steps lead to the same one, or fail, the trail's own are shown.
    Ok(confirmed.and_then(|trace| match trail.ending {
        End::Failure => Some(plain()),
        End::Cycle(start) if start < trail.len() => {
            let (initial, cycle) = (guide.path[0].0.clone(), path.run_steps.drain(start..).collect());
            let run = Run { initial, prefix: path.run_steps.into_iter().collect(), cycle };
            replay::replay(&Reduced::new(scheduler, Reduction::default()), Some(&run), replay::End::Cycle).ok()
        }
        _ => Some(trace),
    }))
}
