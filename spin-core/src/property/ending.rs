//! How a run ends.

use crate::machine::fairness::Fairness;
use crate::machine::fault::Fault;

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
