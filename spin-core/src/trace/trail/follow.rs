//! Takes the steps of a trail in a model, which may have changed since.
//!
//! Several steps of a state can look the same, as the `skip`s that open two options do. A trail says which it took, but
//! their order may change with the model or the release. So that one is only tried first, and where it leads to a misfit
//! the others are, depth-first.

use std::collections::HashSet;

use spin_engine::search::Repeats;

use super::{End, Record, Start, Statement, Trail, alike};
use crate::machine::escape::printable;
use crate::machine::scheduler::Scheduler;
use crate::machine::state::State;
use crate::machine::step::Step;
use crate::property::run::RunStep;
use crate::trace::menu::{Arrival, Menu};
use crate::trace::simulation::Halt;

/// The most steps and statements that a [`Misfit`] quotes.
const QUOTED: usize = 4;

/// How many steps are taken in search of a way that fits, beyond a few times the length of the trail.
const PATIENCE: usize = 10_000;

/// Why a trail is not a run of a model, or no longer shows what it did.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Misfit {
    /// The model has no such initial state.
    #[error("the trail does not fit the model: {0}")]
    Start(String),
    /// The first step that the model cannot take.
    #[error("step {number} of the trail does not fit the model\n{detail}")]
    Step {
        /// Counted from 1.
        number: usize,
        /// What the trail has there, and what the model could do.
        detail: String,
    },
    /// The cycle does not come back to its start.
    #[error("every step of the trail fits the model, but its cycle no longer leads back to where it starts")]
    OpenCycle,
    /// The run does not decide the property of this name as it did.
    #[error("every step of the trail fits the model, but it no longer decides `{}` as it did", printable(.0))]
    Verdict(String),
}

/// The steps of a trail, as a model has taken them.
pub(crate) struct TrailPath {
    /// One more than there are steps, each as a claim has left it.
    pub(crate) states: Vec<State>,
    pub(crate) steps: Vec<Step>,
    /// What keeps the run from going on in its last state, whatever steps that has.
    pub(crate) halt: Option<Halt>,
    /// The steps that do not fail.
    pub(crate) run_steps: Vec<RunStep>,
    /// The initial state and the target of each step, with what may follow it without a step.
    pub(crate) path: Vec<(Vec<u8>, Repeats)>,
}

/// One way to take a step of a trail.
struct TrailStep {
    /// The state that it starts from, as a claim has left it.
    source: State,
    /// What may follow that state without a step.
    repeats: Repeats,
    step: Step,
    run_step: Option<RunStep>,
    arrival: Arrival,
}

impl Trail {
    /// What `accept` makes of the first way to take the steps that it does not refuse, or else the misfit of the way that
    /// got furthest.
    pub(crate) fn follow<T>(
        &self,
        scheduler: &Scheduler,
        mut accept: impl FnMut(TrailPath) -> Result<T, Misfit>,
    ) -> Result<T, Misfit> {
        if self.is_symbolic() {
            return Err(Misfit::Start("it is from a symbolic engine, so only `Model::replay` can take it".to_owned()));
        }
        let (Start { values, choice }, fails) = (&self.start, self.ending.fails_at(0, self.len()));
        let starts = scheduler.starts().into_iter().filter(|it| Start::admits(values, fails, it));
        let (mut misfit, mut patience) = (self.start.misfit(fails), PATIENCE + 8 * self.len());
        for start in preferring(*choice, starts) {
            let (mut trail_steps, mut untried, mut seen) = (Vec::<TrailStep>::new(), Vec::new(), HashSet::new());
            while patience > 0 {
                let after =
                    |count: usize| trail_steps[..count].last().map_or(&start.0, |trail_step| &trail_step.arrival.0);
                let (taken, state) = (trail_steps.len(), after(trail_steps.len()));
                let cycle = if let End::Cycle(start) = self.ending { start.min(taken) } else { taken };
                // Until something has gone wrong there is only one way, and nothing need be remembered.
                let is_new = misfit.progress() == 0
                    || seen.insert((taken, state.bytes().to_vec(), after(cycle).bytes().to_vec()));
                let outcome = match self.steps.get(taken) {
                    _ if !is_new => Ok(Vec::new()),
                    Some(record) => record
                        .trail_steps(scheduler, state, self.ending.fails_at(taken + 1, self.len()))
                        .map_err(|detail| Misfit::Step { number: taken + 1, detail }),
                    None => match self.path(scheduler, &start, &trail_steps).and_then(&mut accept) {
                        Ok(result) => return Ok(result),
                        Err(refusal) => Err(refusal),
                    },
                };
                patience = patience.saturating_sub(if is_new && taken == self.len() { taken + 1 } else { 1 });
                match outcome {
                    Ok(next) => untried.extend(next.into_iter().rev().map(|trail_step| (taken, trail_step))),
                    Err(latest) if latest.progress() > misfit.progress() => misfit = latest,
                    Err(_) => {}
                }
                let Some((before, trail_step)) = untried.pop() else { break };
                trail_steps.truncate(before);
                trail_steps.push(trail_step);
            }
        }
        Err(misfit)
    }

    fn path(&self, scheduler: &Scheduler, start: &Arrival, trail_steps: &[TrailStep]) -> Result<TrailPath, Misfit> {
        let (last, halt) = trail_steps.last().map_or(start, |trail_step| &trail_step.arrival).clone();
        let arrivals = std::iter::once(start).chain(trail_steps.iter().map(|trail_step| &trail_step.arrival));
        let mut path: Vec<_> = arrivals
            .zip(trail_steps)
            .map(|((state, _), trail_step)| (state.bytes().to_vec(), trail_step.repeats))
            .collect();
        match halt {
            Some(Halt::Failed(_)) => {}
            Some(_) => path.push((last.bytes().to_vec(), Repeats::Anything)),
            None => path.push((last.bytes().to_vec(), repeats(&scheduler.menu(&last)))),
        }
        if let End::Cycle(start) = self.ending
            && path.get(start).is_none_or(|(first, _)| first != last.bytes())
        {
            return Err(Misfit::OpenCycle);
        }
        Ok(TrailPath {
            states: trail_steps.iter().map(|trail_step| trail_step.source.clone()).chain([last]).collect(),
            steps: trail_steps.iter().map(|trail_step| trail_step.step.clone()).collect(),
            run_steps: trail_steps.iter().filter_map(|trail_step| trail_step.run_step.clone()).collect(),
            halt,
            path,
        })
    }
}

/// The `options`, with that of index `choice` moved to the front.
fn preferring<T>(choice: usize, options: impl Iterator<Item = T>) -> Vec<T> {
    let mut options: Vec<_> = options.collect();
    if let Some(front) = options.get_mut(..=choice) {
        front.rotate_right(1);
    }
    options
}

impl Misfit {
    /// Orders misfits by how much of the trail fits before them.
    fn progress(&self) -> usize {
        match self {
            Self::Start(_) => 0,
            Self::Step { number, .. } => *number,
            Self::OpenCycle => usize::MAX - 1,
            Self::Verdict(_) => usize::MAX,
        }
    }
}

fn repeats(menu: &Menu) -> Repeats {
    match menu.halt() {
        None => Repeats::Nothing,
        Some(_) if menu.entries().is_empty() => Repeats::Anything,
        Some(_) => Repeats::Itself,
    }
}

impl Start {
    fn misfit(&self, fails: bool) -> Misfit {
        Misfit::Start(match &self.values[..] {
            _ if fails => "no initialiser fails any more".to_owned(),
            [] => "the model no longer starts as it did".to_owned(),
            values => format!("the model cannot start with {}", printable(&values.join(", "))),
        })
    }
}

impl Record {
    /// The ways to take it from `state`, the likeliest first, or why there is none.
    fn trail_steps(&self, scheduler: &Scheduler, state: &State, fails: bool) -> Result<Vec<TrailStep>, String> {
        let mut source = state.clone();
        for (name, value) in &self.claim {
            let unknown = || format!("  its claim assigns `{}`, which is no variable", printable(name));
            source.edit(name, *value).ok_or_else(unknown)?;
        }
        let menu = scheduler.menu(&source);
        let repeats = if self.claim.is_empty() { repeats(&menu) } else { repeats(&scheduler.menu(state)) };
        let trail_steps = alike(&menu, &self.statements, fails).map(|entry| TrailStep {
            source: source.clone(),
            repeats,
            step: menu.step(entry),
            run_step: menu.run_step(state, entry),
            arrival: menu.arrival(entry),
        });
        Some(preferring(self.choice, trail_steps))
            .filter(|trail_steps| !trail_steps.is_empty())
            .ok_or_else(|| self.contrast(&menu, fails))
    }

    /// Sets this beside the steps that its process has instead.
    fn contrast(&self, menu: &Menu, fails: bool) -> String {
        let process = self.statements.first().map_or("", |first| &first.process);
        let entries = menu.entries().iter().filter(|entry| !entry.steps_over_failure());
        let steps = entries.map(|entry| (Statement::all_in(&menu.step(entry)), entry.fault().is_some()));
        let own = steps.filter(|(statements, _)| statements.first().is_some_and(|first| first.process == process));
        let others: Vec<_> = own.take(QUOTED).map(|(statements, fails)| self.quote(&statements, fails)).collect();
        let model = match others.is_empty() {
            true => format!("no step of {}", printable(process)),
            false => others.join("\n             or: "),
        };
        format!("  the trail has: {}\n  the model has: {model}", self.quote(&self.statements, fails))
    }

    /// A long step is quoted from about where it departs from this one.
    fn quote(&self, statements: &[Statement], fails: bool) -> String {
        let pairs = statements.iter().zip(&self.statements);
        let same = pairs.take_while(|(a, b)| (&a.text, &a.values) == (&b.text, &b.values)).count();
        let skipped = same.min(statements.len().saturating_sub(QUOTED));
        let quoted = statements[skipped..].iter().take(QUOTED).map(|Statement { process, line, text, values }| {
            let values = if values.is_empty() { String::new() } else { format!(" ({})", values.join(", ")) };
            format!("{process} at line {line}: `{text}`{values}")
        });
        let gap = |is_cut: bool| is_cut.then(|| "...".to_owned());
        let parts = gap(skipped > 0).into_iter().chain(quoted).chain(gap(skipped + QUOTED < statements.len()));
        printable(&parts.collect::<Vec<_>>().join("; ")) + if fails { ", which fails" } else { "" }
    }
}
