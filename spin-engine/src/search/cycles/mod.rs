//! Finds fair accepting cycles in the graph that a breadth-first search leaves behind.
//!
//! The search keeps the edges that could lie on such a cycle. Whenever it has grown by a constant factor, and once more
//! at the end, their strongly connected components are examined. So states are generated on all cores, a violation is
//! found soon after its states are, and the examinations cost a constant number of passes in all.
//!
//! Only complete levels are examined, and ties go by successor order, so the lasso is the same for any number of
//! threads.

mod components;
mod fairness;
mod graph;
mod tour;

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard};

use self::components::{Components, Poll};
use self::graph::{Graph, Journal};
use super::recover::End;
use super::workers::Workers;
use super::{NotRepeatable, recover};
use crate::cutoff::Cutoff;
use crate::label::{LabelId, Labels};
use crate::memory::{Account, Holding, OutOfMemory};
use crate::state_list::StateList;
use crate::store::{self, Levels, Position, StateId};

/// The factor by which a search grows between examinations.
const GROWTH: usize = 4;

/// Which cycles are violations: those that are fair by their labels, and see all of `marks`.
#[derive(Clone, Copy)]
pub struct Acceptance<'a> {
    pub marks: u64,
    pub labels: &'a Labels,
}

/// A run that ends in a violating cycle.
pub struct Lasso {
    /// A shortest path to the first state of the cycle, with that state.
    pub prefix: StateList,
    /// The target of each step of the cycle, and its label.
    pub cycle: StateList,
    pub labels: Vec<LabelId>,
}

pub(super) struct Cycles<'a> {
    pub(super) acceptance: Acceptance<'a>,
    journal: Mutex<Journal>,
    memory: Holding<'a>,
    /// The numbers of states and edges at the latest examination.
    examined_states: usize,
    examined_edges: usize,
    found: Option<(Graph, Components)>,
}

impl<'a> Cycles<'a> {
    pub(super) fn new(acceptance: Acceptance<'a>, account: &'a Account) -> Self {
        Self {
            acceptance,
            memory: account.holding(),
            journal: Mutex::default(),
            examined_states: 0,
            examined_edges: 0,
            found: None,
        }
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().expect("no thread panics with the journal")
    }

    /// Keeps the edges to some `targets` in a store of so many `states`. Each of `sources` has the index after its last.
    pub(super) fn record(
        &self,
        sources: impl ExactSizeIterator<Item = (Position, usize)>,
        targets: &[StateId],
        labels: &[LabelId],
        states: usize,
    ) -> Result<(), OutOfMemory> {
        self.journal().record(sources, targets, labels, states, &self.memory)
    }

    /// Replaces each state id `old` with `ids[old]`.
    pub(super) fn renumber(&mut self, ids: &[StateId]) {
        self.journal().renumber(ids);
    }

    /// Whether a search that has this many `states` should be examined.
    pub(super) fn is_due(&self, states: usize) -> bool {
        states >= GROWTH * self.examined_states
    }

    /// Whether the edges so far have a violating cycle. It asks `poll` now and then whether it may go on.
    pub(super) fn examine(
        &mut self,
        states: usize,
        threads: Option<NonZeroUsize>,
        poll: Poll<'_>,
    ) -> Result<bool, Cutoff> {
        let edges = self.journal().len();
        let has_new_edges = edges > self.examined_edges;
        (self.examined_states, self.examined_edges) = (states, edges);
        if has_new_edges && self.found.is_none() {
            let graph = Graph::new(std::mem::take(&mut *self.journal()), self.acceptance);
            match components::violating(&graph, threads, self.memory.account(), poll)? {
                Some(components) => self.found = Some((graph, components)),
                None => *self.journal() = graph.into_journal(),
            }
        }
        Ok(self.found.is_some())
    }

    /// The lasso whose cycle is nearest, if an examination has found any.
    pub(super) fn lasso(&self, workers: &mut Workers<'_>, levels: &Levels<'_>) -> Option<Result<Lasso, NotRepeatable>> {
        let (graph, components) = self.found.as_ref()?;
        let is_inside = |position| components.of(position as StateId).is_some();
        let depth = (0..levels.len()).find(|&depth| levels.get(depth).iter().cloned().flatten().any(is_inside));
        let depth = depth.expect("a state with edges is in some level");
        Some(recover::path(workers, levels, None, depth, End::Among(&is_inside)).map(|(prefix, entry)| {
            let cycle = tour::from(entry as StateId, graph, components);
            Lasso {
                prefix,
                cycle: cycle.iter().map(|edge| store::state(levels.store(), edge.target)).collect(),
                labels: cycle.iter().map(|edge| edge.label).collect(),
            }
        }))
    }
}
