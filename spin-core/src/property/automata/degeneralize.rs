//! Turns marks on transitions into accepting states, which is all that a never claim can express.
//!
//! Each state is paired with a *level*: how many marks the run has seen, in order, since it last accepted.
//! As in Babiak et al. (2013), the count starts afresh in each component.

use indexmap::{IndexMap, IndexSet};

use super::bdd::Bdds;
use super::components::{Acceptance, Components};
use super::graph::{ALL_MARKS, Graph, Transition};
use super::limits::{Budget, Result};
use super::simulation::reduce;

/// The level of a run that has just seen every mark.
const ACCEPTING: u32 = u64::BITS;

/// An equivalent graph in which the transitions out of a state have either all marks or none.
pub(super) fn degeneralize(graph: &Graph, bdds: &mut Bdds) -> Result<Graph> {
    let mut attempt = |entry_level| {
        bdds.budget = Budget::REQUIRED;
        let (levelled, names) = count_marks(graph, entry_level, bdds)?;
        let levelled = skip_to_last_copies(&levelled, &names)?;
        bdds.budget = Budget::OPTIONAL;
        reduce(&levelled, Acceptance::OnStates, bdds)
    };
    // Any level will do on entering a component, and neither of these is always the better.
    Ok(std::cmp::min_by_key(attempt(0)?, attempt(ACCEPTING)?, Graph::size))
}

fn count_marks(graph: &Graph, entry_level: u32, bdds: &mut Bdds) -> Result<(Graph, IndexSet<(usize, u32)>)> {
    let components = Components::new(graph);
    let accepting = components.accepting(graph);
    let enter = |state| (state, if accepting[components.of(state)] { entry_level } else { 0 });
    Graph::explore(enter(0), |&(state, level)| {
        bdds.budget.spend(Budget::ENTRY * graph.states[state].len())?;
        let (seen, state_marks) = if level == ACCEPTING { (0, ALL_MARKS) } else { (level, 0) };
        let step = |&Transition { target, marks, guard }: &Transition| {
            let stays = components.of(target) == components.of(state);
            let target = if stays { (target, seen + (marks >> seen).trailing_ones()) } else { enter(target) };
            Transition { target, marks: state_marks, guard }
        };
        Ok(graph.states[state].iter().map(step).collect())
    })
}

/// The copies of a state accept the same words, so those in the last component that has one can stand for the rest.
/// A redirected transition leads to a lower component, so it closes no new cycle.
fn skip_to_last_copies(graph: &Graph, names: &IndexSet<(usize, u32)>) -> Result<Graph> {
    let components = Components::new(graph);
    let further = |a, b| std::cmp::min_by_key(a, b, |&state| components.of(state));
    let mut last_copies = IndexMap::new();
    for (copy, &(original, _)) in names.iter().enumerate() {
        let last = last_copies.entry(original).or_insert(copy);
        *last = further(*last, copy);
    }
    let redirect = |copy: usize| further(copy, last_copies[&names[copy].0]);
    let (skipped, _) = Graph::explore(redirect(0), |&state| {
        Ok(graph.states[state].iter().map(|&old| Transition { target: redirect(old.target), ..old }).collect())
    })?;
    Ok(skipped)
}
