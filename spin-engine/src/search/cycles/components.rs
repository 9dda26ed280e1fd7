//! Decides fairness on strongly connected components (Emerson and Lei, 1987).
//!
//! A run can pass every state and edge of a component for ever. If even that misses a mark or neglects a weak fairness
//! constraint, so does every cycle in it. If it neglects only strong fairness constraints, a fair cycle must avoid the
//! states that enable them, and what is left is split again. That happens at most once for each fairness constraint.

use super::fairness::FairnessSummary;
use super::graph::Graph;
use crate::cutoff::Cutoff;
use crate::store::StateId;
use crate::tarjan::Tarjan;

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
    let (mut tarjan, mut summary, mut entered) = (Tarjan::new(graph.id_limit()), FairnessSummary::new(graph), 0u32);
    let mut targets = |state| {
        entered = entered.wrapping_add(1);
        if entered.is_multiple_of(STATES_PER_POLL) {
            poll()?;
        }
        Ok::<_, Cutoff>(graph.edges(state).iter().map(|edge| edge.target))
    };
    let mut found = Components { numbers: vec![0; graph.id_limit()], count: 0 };
    // The states of different components can be split together, since no cycle joins them.
    let mut pending: Vec<_> = graph.sources().collect();
    while !pending.is_empty() {
        tarjan.split(&std::mem::take(&mut pending), &mut targets, |states, tarjan| {
            if matches!(*states, [only] if graph.edges(only).iter().all(|edge| edge.target != only)) {
                return;
            }
            summary.clear();
            for &state in states {
                summary.add_state(state);
                graph
                    .edges(state)
                    .iter()
                    .filter(|edge| tarjan.stays(edge.target))
                    .for_each(|edge| summary.add_edge(edge));
            }
            if summary.missing_marks() != 0 {
                return;
            }
            let neglected = summary.neglected();
            if neglected.is_empty() {
                found.count += 1;
                states.iter().for_each(|&state| found.numbers[state as usize] = found.count);
            } else if neglected.iter().all(|constraint| constraint.is_strong()) {
                pending.extend(states.iter().filter(|&&state| !neglected.iter().any(|&it| graph.enables(state, it))));
            }
        })?;
    }
    Ok(Some(found).filter(|found| found.count > 0))
}
