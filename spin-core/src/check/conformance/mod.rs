//! Holds logs against a model, and derives scenarios from it.
//!
//! Both see the model as an automaton over one stream of events, in which every other step is hidden: the [`graph`].
//! That is made of the scheduler's own steps, only as far as it is asked for. The one reduction is that time
//! [leaps](crate::machine::clock), which keeps the steps of every run and their order.

mod determinized;
mod graph;
mod interleaving;
#[cfg(feature = "serde")]
pub(crate) mod json_lines;
mod scenarios;

use std::time::Instant;

use spin_engine::search::Limits;
use spin_engine::watchdog::{self, Unfinished};

use self::determinized::Determinized;
use self::graph::Graph;
use crate::front::rust::Value;
use crate::machine::error::ConfigError;
use crate::machine::scheduler::Scheduler;
use crate::options::Options;
use crate::property::ending::Ending;
use crate::property::problem::Problem;
use crate::report::Reason;
use crate::report::conformance::{Conformance, Mismatch};

/// Why a search has ended with no result.
enum Stop {
    Incomplete(Reason),
    /// It must start over, with so many ticks to a step.
    Stride(u32),
}

impl<R: Into<Reason>> From<R> for Stop {
    fn from(reason: R) -> Self {
        Self::Incomplete(reason.into())
    }
}

/// Whether some run of `problem`, which records a stream, emits an interleaving of `logs`.
///
/// # Errors
/// If the model cannot be checked faithfully.
pub fn conformance<E: Value>(
    problem: Problem,
    options: &Options,
    logs: Vec<Vec<E>>,
) -> Result<Conformance<E>, ConfigError> {
    let (events, started) = (logs.iter().map(Vec::len).sum(), Instant::now());
    let (outcome, states) = explore(problem, options, move |graph| first_mismatch(graph, &logs))?;
    Ok(Conformance { outcome, events, states, time: started.elapsed() })
}

/// The events of some runs of `problem`, which records a stream, or why not all could be covered.
///
/// # Errors
/// If the model cannot be checked faithfully, or emits nothing.
pub fn scenarios<E: Value>(problem: Problem, options: &Options) -> Result<Result<Vec<Vec<E>>, Reason>, ConfigError> {
    let (runs, _) = explore(problem, options, scenarios::cover::<E>)?;
    if runs.as_ref().is_ok_and(Vec::is_empty) {
        return Err(ConfigError::Design("no run of the model emits an event to this stream".to_owned()));
    }
    Ok(runs)
}

/// Runs `search` within the limits of `options`. Gives its result and the number of states that it has met.
fn explore<E: Value, T: Send + 'static>(
    mut problem: Problem,
    options: &Options,
    search: impl Fn(&mut Graph<'_, E>) -> Result<T, Stop> + Send + 'static,
) -> Result<(Result<T, Reason>, usize), ConfigError> {
    if let Some(assumption) = problem.assumptions.first() {
        return Err(ConfigError::Design(format!(
            "conformance and scenarios cannot keep to the assumption `{}`: build the model without it, or make its \
             processes keep it",
            assumption.name
        )));
    }
    problem.watch_user_code();
    let (machine, settings, may_leap) = (problem.machine.clone(), options.settings.clone(), !options.unreduced);
    let work = move || {
        let (limits, mut stride) = (Limits::start(&settings, problem.interned.clone()), 1);
        loop {
            let scheduler = Scheduler::new(problem.machine.clone()).leaping(stride);
            let mut graph =
                Graph::new(&scheduler, &problem.bounds, &limits, problem.machine.clock().filter(|_| may_leap));
            match graph.start().and_then(|()| search(&mut graph)) {
                Ok(result) => {
                    break (problem.audit(limits.elapsed()).map_or(Ok(result), |it| Err(it.into())), graph.states());
                }
                Err(Stop::Incomplete(reason)) => break (Err(reason), graph.states()),
                Err(Stop::Stride(sound)) => stride = sound,
            }
        }
    };
    match watchdog::supervise(&options.settings, work) {
        Ok(result) => Ok(result),
        Err(Unfinished::Refused(message)) => Err(ConfigError::Design(message)),
        Err(Unfinished::Late(cutoff, known)) => Ok((Err(cutoff.into()), known.states)),
        Err(Unfinished::Hung(command, after, known)) => {
            Ok((Err(super::supervised::never_returns(&machine, command, after)), known.states))
        }
    }
}

fn first_mismatch<E: Value>(graph: &mut Graph<'_, E>, logs: &[Vec<E>]) -> Result<Option<Mismatch<E>>, Stop> {
    let logs = Vec::from_iter(logs.iter().map(|log| Vec::from_iter(log.iter().map(|event| graph.event_id(event)))));
    let mut automaton = Determinized::new(graph);
    let Some(longest) = interleaving::longest_if_stuck(&mut automaton, &logs)? else { return Ok(None) };
    let (mut positions, mut prefix) = (vec![0; logs.len()], Vec::with_capacity(longest.len()));
    for log in longest {
        prefix.push(logs[log][positions[log]]);
        positions[log] += 1;
    }
    let (allowed, path) = automaton.explain(&prefix)?;
    // A run that was cut short might have emitted the rest.
    if let Some(reason) = graph.gap().or_else(|| graph.met_bound()) {
        return Err(reason.into());
    }
    let ending = Ending::Reached(format!("this run has emitted all that matches to `{}`", graph.stream()));
    let refused = logs.iter().zip(&positions).filter_map(|(log, &position)| log.get(position));
    Ok(Some(Mismatch {
        refused: graph.events(refused.copied()),
        allowed: graph.events(allowed),
        trace: graph.trace(&path, ending)?,
        positions,
    }))
}
