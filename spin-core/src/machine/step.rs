//! A step of a model, as people read it.

use std::sync::Arc;

use spin_lang::Position;

use super::effect::{Effect, Transfer};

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
    /// Whether it is known to have used nothing but its own locals.
    pub(crate) is_private: bool,
    /// How many ticks pass in it.
    pub(crate) ticks: u32,
}

impl Line {
    /// Whether the variable `name` is a channel or a history, whose change another of its effects tells better.
    pub(crate) fn tells_of(&self, name: &str) -> bool {
        self.effects.iter().any(|effect| match effect {
            Effect::Sent(it) | Effect::Received(it) => it.number.is_none() && it.channel == name,
            Effect::Invoked { history, .. } | Effect::Responded { history, .. } => history == name,
            _ => false,
        })
    }

    /// The process whose request it takes, if an operation begins with that. No step sends the first request of a process.
    pub(crate) fn caller(&self) -> Option<&str> {
        self.effects
            .iter()
            .find_map(|it| if let Effect::Invoked { caller, .. } = it { caller.as_deref() } else { None })
    }

    /// The messages that it sent or received.
    pub fn transfers(&self) -> impl Iterator<Item = &Transfer> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Sent(transfer) | Effect::Received(transfer) => Some(transfer),
            _ => None,
        })
    }
}
