//! The size and cost of a search.

use std::fmt;
use std::time::Duration;

use crate::settings::Store;

/// The size and cost of a search. Except in a swarm, `states`, `transitions` and `depth` are the same on every run
/// that no time limit, memory limit or interrupt cuts short.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// The distinct states stored.
    pub states: usize,
    /// The steps taken from them.
    pub transitions: u64,
    /// The most steps from an initial state to a stored one, along the paths that the search took.
    pub depth: usize,
    /// The bytes in the longest state.
    pub state_size: usize,
    /// The store that held them in the end.
    pub store: Store,
    /// The most bytes that the search held.
    pub memory: usize,
    /// The queries put to a solver. If there are any, no states were stored, and `depth` is that of the longest run
    /// that was asked about.
    pub queries: usize,
    /// How long the check took.
    pub time: Duration,
    /// The ranks that shared the search, or 0 outside a cluster. The counts and the memory are then those of them all.
    pub ranks: usize,
    /// The bytes that they sent each other.
    pub sent: u64,
}

impl Statistics {
    /// States a second.
    pub fn rate(&self) -> f64 {
        self.states as f64 / self.time.as_secs_f64().max(1e-9)
    }

    /// How far a search that is still running has come, in a few words.
    pub fn so_far(&self) -> String {
        if self.queries > 0 {
            return format!("{} to the solver, depth {}", count(self.queries, "call"), self.depth);
        }
        format!("{} states, depth {}, {} MiB, {:.0} states/s", self.states, self.depth, self.memory >> 20, self.rate())
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { states, transitions, depth, state_size, store, memory, time, queries, ranks, sent } = *self;
        if queries > 0 {
            return write!(f, "{}; {time:.2?}", self.so_far());
        }
        let (states, transitions) = (count(states, "state"), count(transitions as usize, "transition"));
        let (memory, rate) = (mebibytes(memory as u64), self.rate());
        write!(f, "{states}, {transitions}, depth {depth}; ")?;
        write!(f, "{state_size} bytes a state, {memory} in the {store} store, {time:.2?}, {rate:.0} states/s")?;
        match ranks {
            0 => Ok(()),
            _ => write!(f, "; {}, {} sent", count(ranks, "rank"), mebibytes(sent)),
        }
    }
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
