//! Runs in a form that outlives the model that made them. `docs/simulation.md` describes the stored format.
//!
//! A step is recorded by what people see of it: who ran which statements, and the values that these wrote and passed.
//! Nothing depends on the layout of states or the numbers of commands, so a trail fits either executor, and survives
//! any edit that does not touch its steps.

mod follow;
#[cfg(feature = "serde")]
mod json;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

pub use self::follow::Misfit;
pub(crate) use self::follow::TrailPath;
#[cfg(feature = "serde")]
pub use self::json::NotATrail;
use super::Trace;
use super::menu::{Arrival, Entry, Menu};
use super::simulation::Halt;
use crate::machine::effect::Effect;
use crate::machine::scheduler::Scheduler;
use crate::machine::state::State;
use crate::machine::step::{Line, Step};
use crate::property::ending::{Cycle, Ending, Repetition};
use crate::property::verdict::Verdict;

/// A run that can be saved and replayed, and what it is meant to show.
///
/// It comes from [`PropertyReport::trail`](crate::PropertyReport::trail) or
/// [`Simulation::trail`](super::simulation::Simulation::trail).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Trail {
    property: Option<String>,
    witness: bool,
    /// How many ticks pass in one step, if more than one.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    stride: Option<NonZeroU32>,
    start: Start,
    steps: Vec<Record>,
    pub(crate) ending: End,
    /// What is replayed in place of the steps, if a symbolic engine has found the run.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub(crate) values: Option<Values>,
}

/// A run of modules, with the exact text of every scalar.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Values {
    /// These include the repeats of a system that has stopped.
    pub(crate) states: Vec<Row>,
    /// For each function, some arguments with their results.
    pub(crate) functions: BTreeMap<String, Vec<[Vec<String>; 2]>>,
    /// The index of the state that the last one equals, if the run goes on for ever.
    pub(crate) cycle: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Row {
    pub(crate) variables: BTreeMap<String, Vec<String>>,
    /// For each module that has fired a command to get here, the position of that.
    pub(crate) commands: BTreeMap<String, usize>,
}

/// Which initial state a run has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Start {
    /// `name = value` for each variable that has a choice of initial values.
    values: Vec<String>,
    /// How many other initial states with these values come before it.
    choice: usize,
}

/// One step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Record {
    /// The globals that a claim assigns before it.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    claim: Vec<(String, i32)>,
    statements: Vec<Statement>,
    /// How many other steps that look the same came before it. That is only a hint.
    choice: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Statement {
    process: String,
    /// For people only. It may well move.
    line: u32,
    text: String,
    values: Vec<String>,
}

/// What follows the last step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
pub(crate) enum End {
    /// Nothing that matters.
    State,
    /// The last step fails, or if there is none, an initialiser does.
    Failure,
    /// The steps from this index on repeat for ever. If there are none, the last state does.
    Cycle(usize),
}

impl Trail {
    /// The trail of a `trace` that gives `property` this `verdict`.
    pub(crate) fn deciding(property: &str, verdict: Verdict, trace: &Trace) -> Option<Self> {
        let trail = Self::of(trace, trace.stride())?;
        Some(Self { property: Some(property.to_owned()), witness: verdict == Verdict::Holds, ..trail })
    }

    /// The same steps with no property, for the command line to replay in a model that lacks its claim.
    #[doc(hidden)]
    pub fn without_property(self) -> Self {
        let ending = if let End::Cycle(_) = self.ending { End::State } else { self.ending };
        Self { property: None, ending, ..self }
    }

    /// The property that it decides. A simulation's trail has none.
    pub fn property(&self) -> Option<&str> {
        self.property.as_deref()
    }

    /// What it shows of that property: `Violated` if it is a counterexample, and `Holds` if it is a witness.
    pub fn verdict(&self) -> Option<Verdict> {
        self.property.as_ref().map(|_| if self.witness { Verdict::Holds } else { Verdict::Violated })
    }

    /// Whether a symbolic engine has found its run. Only `Model::replay` can then take it, and no simulation.
    pub fn is_symbolic(&self) -> bool {
        self.values.is_some()
    }

    pub(crate) fn stride(&self) -> u32 {
        self.stride.map_or(1, NonZeroU32::get)
    }

    /// The number of steps.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Whether the initial state is all there is to it.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The trail of `trace`, in which time passes by this `stride`, unless its steps cannot be taken again.
    ///
    /// A trace has each state as a claim has left it, so where the next state differs from what a step leads to, that is
    /// the claim's doing.
    pub(crate) fn of(trace: &Trace, stride: u32) -> Option<Self> {
        if let Some(values) = trace.values.as_deref().cloned() {
            let record = |step| Record { claim: Vec::new(), statements: Statement::all_in(step), choice: 0 };
            let (start, steps) = (Start { values: Vec::new(), choice: 0 }, trace.steps().iter().map(record).collect());
            return Some(Self {
                property: None,
                witness: false,
                stride: None,
                start,
                steps,
                ending: End::of(trace),
                values: Some(values),
            });
        }
        let machine = trace.last().valuation().is_none().then(|| trace.last().machine())?;
        let (ending, scheduler) = (End::of(trace), Scheduler::new(machine.clone()).leaping(stride));
        let stride = NonZeroU32::new(stride).filter(|it| it.get() > 1);
        let first = &trace.states_from(0).next()?;
        let values = first.chosen();
        let starts =
            scheduler.starts().into_iter().filter(|it| Start::admits(&values, ending.fails_at(0, trace.len()), it));
        let (choice, mut arrived) = nearest(starts.map(|(state, _)| state).collect(), first)?;
        let start = Start { values, choice };

        let mut steps = Vec::new();
        let ends = trace.states_from(0).zip(trace.states_from(1));
        for (step, (ref source, ref target)) in trace.steps().iter().zip(ends) {
            let (menu, statements) = (scheduler.menu_of_short_steps(source, step.lines.len()), Statement::all_in(step));
            let alike = alike(&menu, &statements, ending.fails_at(steps.len() + 1, trace.len()));
            let (choice, next) = nearest(alike.map(|entry| menu.arrival(entry).0).collect(), target)?;
            steps.push(Record { claim: arrived.edits(source), statements, choice });
            arrived = next;
        }
        Some(Self { property: None, witness: false, stride, start, steps, ending, values: None })
    }
}

/// The first of `states` that is `wanted`, or else that a claim could have turned into it, with its index.
fn nearest(mut states: Vec<State>, wanted: &State) -> Option<(usize, State)> {
    let same = states.iter().position(|state| state.bytes() == wanted.bytes());
    let index = same.or_else(|| states.iter().position(|state| state.process_bytes() == wanted.process_bytes()))?;
    Some((index, states.swap_remove(index)))
}

/// The steps of `menu` that look like `statements`, and that fail or do not.
fn alike<'m>(menu: &'m Menu, statements: &'m [Statement], fails: bool) -> impl Iterator<Item = &'m Entry> {
    let is_alike = move |entry: &&Entry| entry.fault().is_some() == fails && fit(statements, &menu.step(entry).lines);
    menu.entries().iter().filter(is_alike)
}

/// Whether `lines` are `statements` over again.
///
/// Those of a `d_step` that share a line run as one, so the layout of the text decides how a step is cut up. Where that
/// has changed, so have the values that each piece writes, and only the text is compared.
fn fit(statements: &[Statement], lines: &[Line]) -> bool {
    if statements.len() == lines.len() && statements.iter().zip(lines).all(|(it, line)| it.is_written_as(line)) {
        return statements.iter().zip(lines).all(|(it, line)| values(line).eq(it.values.iter().map(String::as_str)));
    }
    let recorded = statements.iter().flat_map(|it| letters(&it.process, &it.text));
    recorded.clone().next().is_some() && recorded.eq(lines.iter().flat_map(|line| letters(&line.process, &line.text)))
}

/// What counts of a statement's text, with who runs it. A formatter changes spacing, and a macro sees it differently
/// from a file.
fn letters<'a>(process: &'a str, text: &'a str) -> impl Iterator<Item = (&'a str, char)> + Clone {
    text.chars().filter(|&it| !it.is_whitespace() && it != ';').map(move |letter| (process, letter))
}

impl Start {
    fn admits(values: &[String], fails: bool, (state, halt): &Arrival) -> bool {
        matches!(halt, Some(Halt::Failed(_))) == fails && (fails || state.chosen() == values)
    }
}

impl End {
    fn of(trace: &Trace) -> Self {
        match trace.ending {
            Ending::Fault(_) => Self::Failure,
            Ending::Cycle(Cycle { start, repetition: Repetition::Steps, .. }) => Self::Cycle(start),
            Ending::Cycle(_) => Self::Cycle(trace.len()),
            _ => Self::State,
        }
    }

    /// Whether the step with this `number` fails, in a run of `len` steps. Creating the initial state is number 0.
    fn fails_at(self, number: usize, len: usize) -> bool {
        self == Self::Failure && number == len
    }
}

impl Statement {
    fn all_in(step: &Step) -> Vec<Self> {
        let statement = |line: &Line| Self {
            process: line.process.clone(),
            line: line.position.line,
            text: line.text.to_string(),
            values: values(line).collect(),
        };
        step.lines.iter().map(statement).collect()
    }

    fn is_written_as(&self, line: &Line) -> bool {
        self.process == line.process && letters(&self.process, &self.text).eq(letters(&line.process, &line.text))
    }
}

/// What a statement wrote and passed. This is part of the stored format, and so owes nothing to how traces word it.
fn values(line: &Line) -> impl Iterator<Item = String> {
    line.effects.iter().filter_map(|effect| match effect {
        Effect::Changed { name, value, .. } => Some(format!("{name} = {value}")),
        Effect::Sent(transfer) => Some(format!("{}!{}", transfer.channel, transfer.fields.join(","))),
        Effect::Received(transfer) => Some(format!("{}?{}", transfer.channel, transfer.fields.join(","))),
        Effect::Lost(transfer) => Some(format!("{} loses {}", transfer.channel, transfer.fields.join(","))),
        Effect::Emitted { stream, event } => Some(format!("{stream} emits {event}")),
        _ => None,
    })
}
