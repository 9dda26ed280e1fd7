//! The edges that a cycle search keeps.

use super::Acceptance;
use crate::label::{ACYCLIC, Constraint, Label, LabelId};
use crate::memory::{Holding, OutOfMemory};
use crate::store::{Position, StateId};

/// What an examination needs for each state: its span, its rank, its component, whether that is finished, and its parent.
const BYTES_PER_STATE: usize = 21;

/// And for each that has edges: its entry in the journal, and its places on three stacks.
const BYTES_PER_SOURCE: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) target: StateId,
    pub(super) label: LabelId,
}

/// Edges in the order in which threads hand them in. Those of one state are together, and in successor order.
#[derive(Default)]
pub(super) struct Journal {
    edges: Vec<Edge>,
    /// The states that have edges, each with the index after its last.
    sources: Vec<(StateId, u32)>,
    paid: usize,
}

impl Journal {
    pub(super) fn len(&self) -> usize {
        self.edges.len()
    }

    pub(super) fn renumber(&mut self, ids: &[StateId]) {
        let ends =
            self.edges.iter_mut().map(|edge| &mut edge.target).chain(self.sources.iter_mut().map(|it| &mut it.0));
        ends.for_each(|id| *id = ids[*id as usize]);
    }

    /// Adds the edges of some `sources`. Their examination is paid for now, so that a search which runs out of memory can
    /// still have a last one.
    pub(super) fn record(
        &mut self,
        sources: impl ExactSizeIterator<Item = (Position, usize)>,
        targets: &[StateId],
        labels: &[LabelId],
        states: usize,
        memory: &Holding<'_>,
    ) -> Result<(), OutOfMemory> {
        let edges = u32::try_from(self.edges.len() + targets.len()).map_err(|_| OutOfMemory)? as usize;
        let size = edges * size_of::<Edge>() + (self.sources.len() + sources.len()) * BYTES_PER_SOURCE;
        memory.cover(&mut self.paid, size + states * BYTES_PER_STATE)?;

        let mut start = 0;
        for (source, end) in sources {
            let before = self.edges.len();
            let steps = targets[start..end].iter().zip(&labels[start..end]);
            let kept = steps.filter(|&(_, &label)| label != ACYCLIC);
            self.edges.extend(kept.map(|(&target, &label)| Edge { target, label }));
            if self.edges.len() > before {
                self.sources.push((source as StateId, self.edges.len() as u32));
            }
            start = end;
        }
        Ok(())
    }
}

/// A journal with an index.
pub(super) struct Graph {
    journal: Journal,
    /// Where the edges of each state start and end.
    spans: Vec<[u32; 2]>,
    labels: Vec<Label>,
    /// The marks that a violating cycle sees.
    pub(super) marks: u64,
}

impl Graph {
    pub(super) fn new(journal: Journal, acceptance: Acceptance<'_>) -> Self {
        let id_limit = journal.sources.iter().map(|&(source, _)| source as usize + 1).max().unwrap_or(0);
        let (mut spans, mut start) = (vec![[0; 2]; id_limit], 0);
        for &(source, end) in &journal.sources {
            spans[source as usize] = [std::mem::replace(&mut start, end), end];
        }
        Self { journal, spans, labels: acceptance.labels.list(), marks: acceptance.marks }
    }

    pub(super) fn into_journal(self) -> Journal {
        self.journal
    }

    /// A number above the id of every state that has edges.
    pub(super) fn id_limit(&self) -> usize {
        self.spans.len()
    }

    /// The states that have edges.
    pub(super) fn sources(&self) -> impl Iterator<Item = StateId> {
        self.journal.sources.iter().map(|&(source, _)| source)
    }

    /// The edges of a state that has some.
    #[inline]
    pub(super) fn edges(&self, state: StateId) -> &[Edge] {
        let [start, end] = self.spans[state as usize];
        &self.journal.edges[start as usize..end as usize]
    }

    #[inline]
    pub(super) fn label(&self, edge: &Edge) -> &Label {
        &self.labels[edge.label as usize]
    }

    /// Whether `constraint` is enabled in `state`.
    pub(super) fn enables(&self, state: StateId, constraint: Constraint) -> bool {
        self.edges(state).iter().any(|edge| self.label(edge).enabled.contains(&constraint))
    }
}
