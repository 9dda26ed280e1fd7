//! The automaton that the passes work on: guards are decision diagrams, and state 0 is initial.
//!
//! There are always 64 marks, and a run is accepting if it sees each infinitely often. An automaton that needs
//! fewer repeats its last one in the higher bits, so no pass has to know how many there are.

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};

use super::bdd::{Bdd, Bdds};
use super::limits::{MAX_STATES, Result, TooLarge};

pub(super) const ALL_MARKS: u64 = u64::MAX;

/// A transition to a state named by an `S`, with acceptance described by an `M`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Transition<S = usize, M = u64> {
    pub(super) target: S,
    pub(super) marks: M,
    pub(super) guard: Bdd,
}

#[derive(Clone, Debug)]
pub(super) struct Graph<M = u64> {
    /// The transitions out of each state.
    pub(super) states: Vec<Vec<Transition<usize, M>>>,
}

impl<M> Graph<M> {
    /// Builds what is reachable from `initial`, numbering states breadth first. Also returns their names.
    pub(super) fn explore<S: Clone + Eq + Hash>(
        initial: S,
        mut successors: impl FnMut(&S) -> Result<Vec<Transition<S, M>>>,
    ) -> Result<(Self, IndexSet<S>)> {
        let mut names = IndexSet::from([initial]);
        let mut states = Vec::new();
        while let Some(name) = names.get_index(states.len()) {
            let numbered = successors(name)?.into_iter().filter(|transition| transition.guard != Bdd::FALSE).map(
                |Transition { target, marks, guard }| Transition { target: names.insert_full(target).0, marks, guard },
            );
            states.push(numbered.collect());
            if names.len() > MAX_STATES {
                return Err(TooLarge::Automaton);
            }
        }
        Ok((Self { states }, names))
    }

    /// The numbers of states and of transitions. Smaller is better.
    pub(super) fn size(&self) -> (usize, usize) {
        (self.states.len(), self.states.iter().map(Vec::len).sum())
    }
}

impl Graph {
    /// The transitions of `state` with their targets renamed, joined where they then differ only in the guard.
    pub(super) fn redirected(&self, state: usize, rename: &[usize], bdds: &mut Bdds) -> Result<Vec<Transition>> {
        let renamed = self.states[state].iter().map(|&old| Transition { target: rename[old.target], ..old });
        let mut transitions = join(renamed, bdds)?;
        transitions.sort();
        Ok(transitions)
    }

    /// Replaces each state by its representative, which must accept the same words.
    fn quotient(&self, representatives: &[usize], bdds: &mut Bdds) -> Result<Self> {
        Ok(Self::explore(representatives[0], |&state| self.redirected(state, representatives, bdds))?.0)
    }

    /// Merges bisimilar states, by refining a partition until it is stable. This minimises a deterministic monitor.
    pub(super) fn merge_bisimilar(&self, bdds: &mut Bdds) -> Result<Self> {
        let mut representatives = vec![0; self.states.len()];
        loop {
            let mut classes = IndexMap::new();
            let mut refined = Vec::new();
            for (state, &class) in representatives.iter().enumerate() {
                let signature = (class, self.redirected(state, &representatives, bdds)?);
                refined.push(*classes.entry(signature).or_insert(state));
            }
            if refined == representatives {
                return self.quotient(&representatives, bdds);
            }
            representatives = refined;
        }
    }
}

/// Joins the transitions that differ only in their guards, as far as [`Bdds::unite`] does.
/// Drops those that no letter takes.
pub(super) fn join<S: Clone + Eq + Hash, M: Clone + Eq + Hash>(
    transitions: impl IntoIterator<Item = Transition<S, M>>,
    bdds: &mut Bdds,
) -> Result<Vec<Transition<S, M>>> {
    let mut guards = IndexMap::new();
    for Transition { target, marks, guard } in transitions {
        bdds.budget.spend(16)?;
        if guard != Bdd::FALSE {
            bdds.unite(guards.entry((target, marks)).or_default(), guard)?;
        }
    }
    let mut joined = Vec::new();
    for (key, pieces) in guards {
        let keys = std::iter::repeat_n(key, pieces.len());
        joined.extend(keys.zip(pieces).map(|((target, marks), guard)| Transition { target, marks, guard }));
    }
    Ok(joined)
}

/// Takes from each transition the letters on which a better one is possible.
/// `is_as_good` must be a preorder. Of two equally good transitions the first wins, so on each letter a best one stays.
pub(super) fn prefer<S, M>(
    transitions: &mut Vec<Transition<S, M>>,
    bdds: &mut Bdds,
    is_as_good: impl Fn(&Transition<S, M>, &Transition<S, M>) -> bool,
) -> Result<()> {
    bdds.budget.spend(transitions.len().saturating_pow(2))?;
    let mut guards = Vec::new();
    for (index, worse) in transitions.iter().enumerate() {
        let mut guard = worse.guard;
        for (other, better) in transitions.iter().enumerate() {
            if guard != Bdd::FALSE && is_as_good(better, worse) && (other < index || !is_as_good(worse, better)) {
                guard = bdds.narrow(guard, better.guard)?;
            }
        }
        guards.push(guard);
    }
    transitions.iter_mut().zip(guards).for_each(|(transition, guard)| transition.guard = guard);
    transitions.retain(|transition| transition.guard != Bdd::FALSE);
    Ok(())
}
