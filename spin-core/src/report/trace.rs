//! A run of the model, told step by step.

use std::sync::Arc;

use spin_lang::Position;

use crate::{Effect, Fairness, Fault, State, Transfer};

/// A counterexample or a witness. It has been replayed against the model.
///
/// It prints as numbered steps and then the final state. The middle of a long one is left out, except with `{:#}`.
#[derive(Clone, Debug)]
pub struct Trace {
    /// One more than there are steps.
    pub(crate) states: Vec<State>,
    pub(crate) steps: Vec<Step>,
    pub(crate) ending: Ending,
    /// The initial values that could have been others.
    pub(crate) chosen: Vec<String>,
    /// The final values.
    pub(crate) globals: Vec<String>,
    pub(crate) processes: Vec<ProcessStatus>,
    pub(crate) waveform: Option<Arc<super::Waveform>>,
}

/// What makes the last state the last.
#[derive(Clone, Debug)]
pub(crate) enum Ending {
    /// The last step fails, or if there is none, creating the initial state does.
    Fault(Fault),
    /// Nothing can move, but this is so.
    Stopped(String),
    /// This is so in the last state.
    Reached(String),
    /// Evaluating the property fails in the last state.
    Undefined(Fault),
    Cycle(Cycle),
}

/// The part of an infinite run that repeats.
#[derive(Clone, Debug)]
pub(crate) struct Cycle {
    /// The index of its first step.
    pub(crate) start: usize,
    pub(crate) repetition: Repetition,
    /// The processes that could move in it and never do, with the least fairness that makes them.
    pub(crate) starved: Vec<(String, Fairness)>,
}

/// What it is that goes on for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repetition {
    Steps,
    /// The system has stopped.
    LastState,
    /// The last step is an `atomic` run that never ends.
    EndlessStep,
}

/// One step. A handshake or an unbroken `atomic` run is a single step of several lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The statements that ran, in order.
    pub lines: Vec<Line>,
}

/// One statement that ran.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Line {
    /// The process, with its pid.
    pub process: String,
    /// The pid alone. The passing of time and a link's outage have none.
    pub pid: Option<usize>,
    /// Where the statement is written.
    pub position: Position,
    /// The statement.
    pub text: Arc<str>,
    /// The messages that it passed, what it printed, and the variables that it changed.
    pub effects: Vec<Effect>,
}

impl Line {
    /// The messages that it sent or received.
    pub fn transfers(&self) -> impl Iterator<Item = &Transfer> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Sent(transfer) | Effect::Received(transfer) => Some(transfer),
            _ => None,
        })
    }
}

/// Where a process is left.
#[derive(Clone, Debug)]
pub(crate) struct ProcessStatus {
    pub(crate) name: String,
    pub(crate) status: Status,
    pub(crate) position: Option<Position>,
    /// The statements that it could go on with.
    pub(crate) options: Vec<String>,
    pub(crate) locals: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Finished,
    Crashed,
    /// It cannot move, and may stay where it is.
    Idle,
    Blocked,
    /// The system has not stopped.
    Next,
}

impl Trace {
    /// The number of steps.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Whether the initial state is all there is to it.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The steps.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The initial state, and the state after each step.
    pub fn states(&self) -> impl DoubleEndedIterator<Item = &State> + ExactSizeIterator {
        self.states.iter()
    }

    /// The value of every variable in every state, if the model is made of modules. Such a trace prints as this table.
    pub fn waveform(&self) -> Option<&super::Waveform> {
        self.waveform.as_deref()
    }

    /// Adds rows to its table, if it has one. Any values beyond its last state are dropped.
    pub(crate) fn with_signals(mut self, mut signals: Vec<super::Signal>) -> Self {
        if let Some(waveform) = self.waveform.as_mut().map(Arc::make_mut) {
            signals.iter_mut().for_each(|signal| signal.values.truncate(waveform.states));
            waveform.signals.extend(signals);
        }
        self
    }

    /// The final state.
    pub fn last(&self) -> &State {
        self.states.last().expect("a trace has a state")
    }

    /// For an infinite run, the index of the first step that repeats. The state with that index is also the last. If
    /// the run stops, this is [`Self::len`], and it is the last state that repeats.
    pub fn cycle_start(&self) -> Option<usize> {
        self.cycle().map(|cycle| cycle.start)
    }

    /// The processes that could move in the cycle and never do, each with the least fairness that would make it.
    pub fn starved(&self) -> &[(String, Fairness)] {
        self.cycle().map_or(&[], |cycle| &cycle.starved)
    }

    fn cycle(&self) -> Option<&Cycle> {
        if let Ending::Cycle(cycle) = &self.ending { Some(cycle) } else { None }
    }

    /// What is wrong with its last step, if anything is.
    pub(super) fn failure(&self) -> Option<&Fault> {
        if let Ending::Fault(fault) = &self.ending { Some(fault) } else { None }
    }

    /// The failed assertion or run-time error that it ends in, if it ends in one.
    pub fn fault(&self) -> Option<&Fault> {
        match &self.ending {
            Ending::Fault(fault) | Ending::Undefined(fault) => Some(fault),
            _ => None,
        }
    }
}
