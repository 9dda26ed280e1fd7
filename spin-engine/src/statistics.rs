//! The size and cost of a search.

use std::fmt;
use std::time::Duration;

use crate::settings::Store;

/// The size and cost of a search. Except in a swarm, `states`, `transitions` and `depth` are the same on every run
/// that no time limit, memory limit or interrupt cuts short.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// The distinct states found. It stops at `usize::MAX`.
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
    /// The most nodes that decision diagrams had at once. If there are any, no steps were counted and no store was used,
    /// and `depth` is that to which paths were sought.
    pub nodes: usize,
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

    /// The states that an explicit search finds at a like cost.
    #[doc(hidden)]
    pub fn effort(&self) -> usize {
        if self.nodes > 0 { self.nodes } else { self.states }
    }

    /// How far a search that is still running has come, in a few words.
    pub fn so_far(&self) -> String {
        let Self { states, depth, queries, nodes, memory, .. } = *self;
        match (queries, nodes) {
            (0, 0) => format!("{states} states, depth {depth}, {} MiB, {:.0} states/s", memory >> 20, self.rate()),
            (0, _) => format!("at least {states} states in {}, {} MiB", count(nodes, "node"), memory >> 20),
            _ => format!("{} to the solver, depth {depth}", count(queries, "call")),
        }
    }

    /// The statistics in words, with the number of `states` given in full.
    #[doc(hidden)]
    pub fn describe(&self, states: &str) -> String {
        let Self { transitions, depth, state_size, store, memory, time, queries, nodes, ranks, sent, .. } = *self;
        let states = format!("{states} state{}", if states == "1" { "" } else { "s" });
        let memory = mebibytes(memory as u64);
        if queries > 0 {
            return format!("{}; {time:.2?}", self.so_far());
        } else if nodes > 0 {
            return format!(
                "{states}; {state_size} bytes a state, {memory} in decision diagrams of {}, {time:.2?}",
                count(nodes, "node")
            );
        }
        let (transitions, rate) = (count(transitions as usize, "transition"), self.rate());
        let cluster =
            if ranks > 0 { format!("; {}, {} sent", count(ranks, "rank"), mebibytes(sent)) } else { String::new() };
        format!(
            "{states}, {transitions}, depth {depth}; \
             {state_size} bytes a state, {memory} in the {store} store, {time:.2?}, {rate:.0} states/s{cluster}"
        )
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let least = if self.states == usize::MAX { "at least " } else { "" };
        f.write_str(&self.describe(&format!("{least}{}", self.states)))
    }
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
