//! Shrinks an automaton by direct simulation (Etessami and Holzmann, 2000; Somenzi and Bloem, 2000).
//!
//! State `q` simulates `p` if it can answer each step of `p` on the same letter, with at least its marks, and reach
//! a state that simulates where `p` went. States that simulate each other merge, and a transition gives up the
//! letters on which a sibling does as well, which also makes the automaton more deterministic.

use super::bdd::{Bdd, Bdds};
use super::components::{Acceptance, prune};
use super::graph::{ALL_MARKS, Graph, Transition, prefer};
use super::limits::{Budget, Result};

/// Reduces `graph` until that stops helping or the budget runs out; either way the language is the same.
/// The result is pruned, and has no marks on what is on no cycle.
pub(super) fn reduce(graph: &Graph, acceptance: Acceptance, bdds: &mut Bdds) -> Result<Graph> {
    let mut graph = prune(graph, acceptance, 0)?;
    let _ = shrink(&mut graph, acceptance, bdds);
    prune(&graph, acceptance, 0)
}

/// Only ever replaces `graph` by an equivalent one, so it may fail at any point.
fn shrink(graph: &mut Graph, acceptance: Acceptance, bdds: &mut Bdds) -> Result<()> {
    loop {
        let before = graph.size();
        // Marks that are on no cycle are ours to choose, and each choice reveals different simulations.
        for transient_marks in [ALL_MARKS, 0] {
            *graph = prune(graph, acceptance, transient_marks)?.merge_bisimilar(bdds)?;
            *graph = Simulation::new(graph, bdds)?.apply(graph, bdds)?;
        }
        if graph.size() >= before {
            return Ok(());
        }
    }
}

struct Simulation {
    /// `simulates[q][p]` if `q` simulates `p`.
    simulates: Vec<Vec<bool>>,
}

impl Simulation {
    /// The greatest simulation: starts from all pairs, and removes those that fail until none does.
    fn new(graph: &Graph, bdds: &mut Bdds) -> Result<Self> {
        let count = graph.states.len();
        bdds.budget.spend(count * count + Budget::ENTRY)?;
        let mut simulation = Self { simulates: vec![vec![true; count]; count] };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            bdds.budget.spend(count * count)?;
            // States are numbered breadth first, and failures spread backwards.
            for p in (0..count).rev() {
                for q in (0..count).rev().filter(|&q| q != p) {
                    if simulation.simulates[q][p] && !simulation.answers(&graph.states[q], &graph.states[p], bdds)? {
                        simulation.simulates[q][p] = false;
                        changed = true;
                    }
                }
            }
        }
        Ok(simulation)
    }

    fn answers(&self, replies: &[Transition], steps: &[Transition], bdds: &mut Bdds) -> Result<bool> {
        for step in steps {
            bdds.budget.spend(1 + replies.len())?;
            let mut unanswered = step.guard;
            for reply in replies {
                if unanswered != Bdd::FALSE && self.is_as_good(reply, step) {
                    unanswered = bdds.and(unanswered, !reply.guard)?;
                }
            }
            if unanswered != Bdd::FALSE {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_as_good(&self, reply: &Transition, step: &Transition) -> bool {
        step.marks & !reply.marks == 0 && self.simulates[reply.target][step.target]
    }

    fn apply(&self, graph: &Graph, bdds: &mut Bdds) -> Result<Graph> {
        let representatives: Vec<usize> = (0..graph.states.len())
            .map(|p| (0..p).find(|&q| self.simulates[q][p] && self.simulates[p][q]).unwrap_or(p))
            .collect();
        let (reduced, _) = Graph::explore(representatives[0], |&state| {
            let mut transitions = graph.redirected(state, &representatives, bdds)?;
            prefer(&mut transitions, bdds, |a, b| self.is_as_good(a, b))?;
            Ok(transitions)
        })?;
        Ok(reduced)
    }
}
