//! What a set of states and edges lacks to be a violating cycle.

use super::graph::{Edge, Graph};
use crate::label::Duty;
use crate::store::StateId;

pub(super) struct Ledger<'g> {
    graph: &'g Graph,
    states: u32,
    marks: u64,
    /// By [`Duty::index`].
    entries: Vec<Entry>,
    /// The duties that are enabled in some state.
    enabled: Vec<Duty>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// In how many states it is enabled.
    states: u32,
    /// The number of the latest of those.
    latest: u32,
    served: bool,
}

impl<'g> Ledger<'g> {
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
        for &duty in graph.edges(state).iter().flat_map(|edge| &graph.label(edge).enabled) {
            let entry = self.entry(duty);
            if std::mem::replace(&mut entry.latest, number) != number {
                entry.states += 1;
                if entry.states == 1 {
                    self.enabled.push(duty);
                }
            }
        }
    }

    pub(super) fn add_edge(&mut self, edge: &Edge) {
        let label = self.graph.label(edge);
        self.marks |= label.marks;
        label.served.iter().for_each(|&duty| self.entry(duty).served = true);
    }

    fn entry(&mut self, duty: Duty) -> &mut Entry {
        if duty.index() >= self.entries.len() {
            self.entries.resize(duty.index() + 1, Entry::default());
        }
        &mut self.entries[duty.index()]
    }

    pub(super) fn missing_marks(&self) -> u64 {
        self.graph.marks & !self.marks
    }

    /// The duties that a run would neglect if it passed just these states and edges for ever.
    pub(super) fn neglected(&self) -> Vec<Duty> {
        let is_neglected = |duty: &Duty| {
            let Entry { states, served, .. } = self.entries[duty.index()];
            !served && (duty.is_strong() || states == self.states)
        };
        self.enabled.iter().copied().filter(is_neglected).collect()
    }
}
