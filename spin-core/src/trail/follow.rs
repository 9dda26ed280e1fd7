//! Takes the steps of a trail in a model, which may have changed since.
//!
//! Several steps of a state can look the same, as the `skip`s that open two options do. A trail says which it took, but
//! their order may change with the model or the release. So that one is only tried first, and where it leads to a misfit
//! the others are, depth-first.

use std::collections::HashSet;

use super::{End, Record, Start, Statement, Trail, alike};
use crate::report::printable;
use crate::search::Repeats;
use crate::semantics::{Arrival, Hop, Menu, Scheduler};
use crate::{Halt, State, Step};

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
pub(crate) struct Course {
    /// One more than there are steps, each as a claim has left it.
    pub(crate) states: Vec<State>,
    pub(crate) steps: Vec<Step>,
    /// What keeps the run from going on in its last state, whatever steps that has.
    pub(crate) halt: Option<Halt>,
    /// The steps that do not fail.
    pub(crate) hops: Vec<Hop>,
    /// The initial state and the target of each hop, with what may follow it without a step.
    pub(crate) stations: Vec<(Vec<u8>, Repeats)>,
}

/// One way to take a step of a trail.
struct Leg {
    /// The state that it starts from, as a claim has left it.
    source: State,
    /// What may follow that state without a step.
    repeats: Repeats,
    step: Step,
    hop: Option<Hop>,
    arrival: Arrival,
}

impl Trail {
    /// What `accept` makes of the first way to take the steps that it does not refuse, or else the misfit of the way that
    /// got furthest.
    pub(crate) fn follow<T>(
        &self,
        scheduler: &Scheduler,
        mut accept: impl FnMut(Course) -> Result<T, Misfit>,
    ) -> Result<T, Misfit> {
        let (Start { values, choice }, fails) = (&self.start, self.ending.fails_at(0, self.len()));
        let starts = scheduler.starts().into_iter().filter(|it| Start::admits(values, fails, it));
        let (mut misfit, mut patience) = (self.start.misfit(fails), PATIENCE + 8 * self.len());
        for start in preferring(*choice, starts) {
            let (mut legs, mut untried, mut seen) = (Vec::<Leg>::new(), Vec::new(), HashSet::new());
            while patience > 0 {
                let after = |count: usize| legs[..count].last().map_or(&start.0, |leg| &leg.arrival.0);
                let (taken, state) = (legs.len(), after(legs.len()));
                let cycle = if let End::Cycle(start) = self.ending { start.min(taken) } else { taken };
                // Until something has gone wrong there is only one way, and nothing need be remembered.
                let is_new = misfit.progress() == 0
                    || seen.insert((taken, state.bytes().to_vec(), after(cycle).bytes().to_vec()));
                let outcome = match self.steps.get(taken) {
                    _ if !is_new => Ok(Vec::new()),
                    Some(record) => record
                        .legs(scheduler, state, self.ending.fails_at(taken + 1, self.len()))
                        .map_err(|detail| Misfit::Step { number: taken + 1, detail }),
                    None => match self.course(scheduler, &start, &legs).and_then(&mut accept) {
                        Ok(result) => return Ok(result),
                        Err(refusal) => Err(refusal),
                    },
                };
                patience = patience.saturating_sub(if is_new && taken == self.len() { taken + 1 } else { 1 });
                match outcome {
                    Ok(next) => untried.extend(next.into_iter().rev().map(|leg| (taken, leg))),
                    Err(latest) if latest.progress() > misfit.progress() => misfit = latest,
                    Err(_) => {}
                }
                let Some((before, leg)) = untried.pop() else { break };
                legs.truncate(before);
                legs.push(leg);
            }
        }
        Err(misfit)
    }

    fn course(&self, scheduler: &Scheduler, start: &Arrival, legs: &[Leg]) -> Result<Course, Misfit> {
        let (last, halt) = legs.last().map_or(start, |leg| &leg.arrival).clone();
        let arrivals = std::iter::once(start).chain(legs.iter().map(|leg| &leg.arrival));
        let mut stations: Vec<_> =
            arrivals.zip(legs).map(|((state, _), leg)| (state.bytes().to_vec(), leg.repeats)).collect();
        match halt {
            Some(Halt::Failed(_)) => {}
            Some(_) => stations.push((last.bytes().to_vec(), Repeats::Anything)),
            None => stations.push((last.bytes().to_vec(), repeats(&scheduler.menu(&last)))),
        }
        if let End::Cycle(start) = self.ending
            && stations.get(start).is_none_or(|(first, _)| first != last.bytes())
        {
            return Err(Misfit::OpenCycle);
        }
        Ok(Course {
            states: legs.iter().map(|leg| leg.source.clone()).chain([last]).collect(),
            steps: legs.iter().map(|leg| leg.step.clone()).collect(),
            hops: legs.iter().filter_map(|leg| leg.hop.clone()).collect(),
            halt,
            stations,
        })
    }
}

/// The `options`, with that of index `choice` moved to the front.
fn preferring<T>(choice: usize, options: impl Iterator<Item = T>) -> Vec<T> {
    let mut options: Vec<_> = options.collect();
    options.get_mut(..=choice).into_iter().for_each(|front| front.rotate_right(1));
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
    fn legs(&self, scheduler: &Scheduler, state: &State, fails: bool) -> Result<Vec<Leg>, String> {
        let mut source = state.clone();
        for (name, value) in &self.claim {
            let unknown = || format!("  its claim assigns `{}`, which is no variable", printable(name));
            source.edit(name, *value).ok_or_else(unknown)?;
        }
        let menu = scheduler.menu(&source);
        let repeats = if self.claim.is_empty() { repeats(&menu) } else { repeats(&scheduler.menu(state)) };
        let legs = alike(&menu, &self.statements, fails).map(|entry| Leg {
            source: source.clone(),
            repeats,
            step: menu.step(entry),
            hop: menu.hop(state, entry),
            arrival: menu.arrival(entry),
        });
        Some(preferring(self.choice, legs)).filter(|legs| !legs.is_empty()).ok_or_else(|| self.contrast(&menu, fails))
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
