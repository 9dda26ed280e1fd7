//! What a set of states and edges lacks to be a violating cycle.

use super::graph::{Edge, Graph};
use crate::label::Constraint;
use crate::store::StateId;

pub(super) struct FairnessSummary<'g> {
    graph: &'g Graph,
    states: u32,
    marks: u64,
    /// By [`Constraint::index`].
    entries: Vec<Entry>,
    /// The fairness constraints that are enabled in some state.
    enabled: Vec<Constraint>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// In how many states it is enabled.
    states: u32,
    /// The number of the latest of those.
    latest: u32,
    served: bool,
}

impl<'g> FairnessSummary<'g> {
    pub(super) fn new(graph: &'g Graph) -> Self {
        Self { graph, states: 0, marks: 0, entries: Vec::new(), enabled: Vec::new() }
    }

    pub(super) fn clear(&mut self) {
        (self.states, self.marks) = (0, 0);
        self.entries.fill(Entry::default());
        self.enabled.clear();
    }

    pub(super) fn add_state(&mut self, state: StateId) {
        let (graph, number) = (self.graph, self.states + 1);
        self.states = number;
        for &constraint in graph.edges(state).iter().flat_map(|edge| &graph.label(edge).enabled) {
            let entry = self.entry(constraint);
            if std::mem::replace(&mut entry.latest, number) != number {
                entry.states += 1;
                if entry.states == 1 {
                    self.enabled.push(constraint);
                }
            }
        }
    }

    pub(super) fn add_edge(&mut self, edge: &Edge) {
        let label = self.graph.label(edge);
        self.marks |= label.marks;
        label.served.iter().for_each(|&constraint| self.entry(constraint).served = true);
    }

    fn entry(&mut self, constraint: Constraint) -> &mut Entry {
        if constraint.index() >= self.entries.len() {
            self.entries.resize(constraint.index() + 1, Entry::default());
        }
        &mut self.entries[constraint.index()]
    }

    pub(super) fn missing_marks(&self) -> u64 {
        self.graph.marks & !self.marks
    }

    /// The fairness constraints that a run would neglect if it passed just these states and edges for ever.
    pub(super) fn neglected(&self) -> Vec<Constraint> {
        let is_neglected = |constraint: &Constraint| {
            let Entry { states, served, .. } = self.entries[constraint.index()];
            !served && (constraint.is_strong() || states == self.states)
        };
        self.enabled.iter().copied().filter(is_neglected).collect()
    }
}
