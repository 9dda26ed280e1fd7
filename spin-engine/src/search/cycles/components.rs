//! Strongly connected components (Tarjan, 1972), and fairness decided on them (Emerson and Lei, 1987).
//!
//! A run can pass every state and edge of a component for ever. If even that misses a mark or neglects a weak fairness
//! constraint, so does every cycle in it. If it neglects only strong fairness constraints, a fair cycle must avoid the
//! states that enable them, and what is left is split again. That happens at most once for each fairness constraint.

use super::fairness::FairnessSummary;
use super::graph::{Edge, Graph};
use crate::cutoff::Cutoff;
use crate::store::StateId;

/// The rank of a state that is not being split, or whose component is complete.
const OUTSIDE: u32 = 0;
const UNVISITED: u32 = 1;

const STATES_PER_POLL: u32 = 1 << 14;

/// Disjoint sets of states, each strongly connected, accepting and fair. Every violating cycle lies within one.
pub(super) struct Components {
    /// By state, from 1.
    numbers: Vec<u32>,
    count: u32,
}

impl Components {
    pub(super) fn of(&self, state: StateId) -> Option<u32> {
        self.numbers.get(state as usize).copied().filter(|&number| number != 0)
    }
}

pub(super) fn violating(graph: &Graph, poll: &dyn Fn() -> Result<(), Cutoff>) -> Result<Option<Components>, Cutoff> {
    let mut splitter = Splitter {
        graph,
        summary: FairnessSummary::new(graph),
        ranks: vec![OUTSIDE; graph.id_limit()],
        open: Vec::new(),
        pending: graph.sources().collect(),
        found: Components { numbers: vec![0; graph.id_limit()], count: 0 },
    };
    while !splitter.pending.is_empty() {
        splitter.split(poll)?;
    }
    Ok(Some(splitter.found).filter(|found| found.count > 0))
}

struct Splitter<'g> {
    graph: &'g Graph,
    summary: FairnessSummary<'g>,
    /// For each state on `open`, the order in which it was entered.
    ranks: Vec<u32>,
    /// The states that are entered, and not yet in a component.
    open: Vec<StateId>,
    /// The states to split next. Those of different components can be split together, since no cycle joins them.
    pending: Vec<StateId>,
    found: Components,
}

/// A state on the depth-first path.
struct Visit<'g> {
    state: StateId,
    /// The least rank that it is known to reach.
    low: u32,
    edges: std::slice::Iter<'g, Edge>,
}

impl<'g> Splitter<'g> {
    fn split(&mut self, poll: &dyn Fn() -> Result<(), Cutoff>) -> Result<(), Cutoff> {
        let states = std::mem::take(&mut self.pending);
        states.iter().for_each(|&state| self.ranks[state as usize] = UNVISITED);
        let (mut path, mut rank) = (Vec::new(), UNVISITED);
        // PERF: most edges lead to later states. Going backwards, they are complete, and memory is read in order.
        for &root in states.iter().rev() {
            if self.rank(root) != UNVISITED {
                continue;
            }
            let mut visit = self.enter(root, &mut rank, poll)?;
            loop {
                if let Some(&Edge { target, .. }) = visit.edges.next() {
                    match self.rank(target) {
                        OUTSIDE => {}
                        UNVISITED => path.push(std::mem::replace(&mut visit, self.enter(target, &mut rank, poll)?)),
                        open => visit.low = visit.low.min(open),
                    }
                    continue;
                }
                let low = visit.low;
                if low == self.rank(visit.state) {
                    self.close(visit.state);
                }
                let Some(parent) = path.pop() else { break };
                visit = Visit { low: parent.low.min(low), ..parent };
            }
        }
        Ok(())
    }

    #[inline]
    fn rank(&self, state: StateId) -> u32 {
        self.ranks.get(state as usize).copied().unwrap_or(OUTSIDE)
    }

    #[inline]
    fn enter(
        &mut self,
        state: StateId,
        rank: &mut u32,
        poll: &dyn Fn() -> Result<(), Cutoff>,
    ) -> Result<Visit<'g>, Cutoff> {
        *rank += 1;
        if rank.is_multiple_of(STATES_PER_POLL) {
            poll()?;
        }
        self.ranks[state as usize] = *rank;
        self.open.push(state);
        Ok(Visit { state, low: *rank, edges: self.graph.edges(state).iter() })
    }

    /// Completes the component that was entered at `root`.
    #[inline]
    fn close(&mut self, root: StateId) {
        let start = self.open.iter().rposition(|&state| state == root).expect("the root is open");
        if start + 1 < self.open.len() || self.graph.edges(root).iter().any(|edge| edge.target == root) {
            self.judge(start);
        }
        self.open.drain(start..).for_each(|state| self.ranks[state as usize] = OUTSIDE);
    }

    /// Decides on the component that is open from `start`, and that has a cycle.
    fn judge(&mut self, start: usize) {
        let (graph, states) = (self.graph, &self.open[start..]);
        self.summary.clear();
        for &state in states {
            self.summary.add_state(state);
            for edge in graph.edges(state) {
                // An edge to any other open state would have made the component larger.
                if self.rank(edge.target) != OUTSIDE {
                    self.summary.add_edge(edge);
                }
            }
        }
        if self.summary.missing_marks() != 0 {
            return;
        }
        let neglected = self.summary.neglected();
        if neglected.is_empty() {
            self.found.count += 1;
            states.iter().for_each(|&state| self.found.numbers[state as usize] = self.found.count);
        } else if neglected.iter().all(|constraint| constraint.is_strong()) {
            let is_safe = |&&state: &&StateId| !neglected.iter().any(|&constraint| graph.enables(state, constraint));
            self.pending.extend(states.iter().filter(is_safe));
        }
    }
}
