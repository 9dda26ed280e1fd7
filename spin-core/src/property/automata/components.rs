//! The simplifications that strongly connected components allow.
//!
//! Every run ends up inside one component. So a state that reaches no accepting component is useless, marks between
//! components mean nothing, and each component may number its marks as it likes.

use std::convert::Infallible;

use spin_engine::tarjan::Tarjan;

use super::graph::{ALL_MARKS, Graph, Transition};
use super::limits::{MAX_MARKS, Result};

/// The components of a graph, numbered so that no transition leads to a higher one.
pub(super) struct Components {
    of_state: Vec<usize>,
    members: Vec<Vec<u32>>,
}

impl Components {
    pub(super) fn new<M>(graph: &Graph<M>) -> Self {
        let (count, mut members) = (graph.states.len(), Vec::new());
        let targets = |state: u32| Ok::<_, Infallible>(graph.states[state as usize].iter().map(|it| it.target as u32));
        let states = Vec::from_iter((0..count as u32).rev());
        let Ok(()) = Tarjan::new(count).split(&states, targets, |component, _| members.push(component.to_vec()));
        let mut of_state = vec![0; count];
        for (component, members) in members.iter().enumerate() {
            members.iter().for_each(|&state| of_state[state as usize] = component);
        }
        Self { of_state, members }
    }

    pub(super) fn count(&self) -> usize {
        self.members.len()
    }

    pub(super) fn of(&self, state: usize) -> usize {
        self.of_state[state]
    }

    /// Whether each component has an accepting cycle.
    pub(super) fn accepting(&self, graph: &Graph) -> Vec<bool> {
        let seen = |component| self.inner_marks(graph, component).fold(0, |seen, marks| seen | marks);
        (0..self.count()).map(|component| seen(component) == ALL_MARKS).collect()
    }

    /// The marks of each transition that stays in `component`.
    fn inner_marks(&self, graph: &Graph, component: usize) -> impl Iterator<Item = u64> {
        self.transitions(graph, component).filter(move |each| self.of(each.target) == component).map(|each| each.marks)
    }

    fn transitions<'a>(&self, graph: &'a Graph, component: usize) -> impl Iterator<Item = &'a Transition> {
        self.members[component].iter().flat_map(|&state| &graph.states[state as usize])
    }
}

/// Where the marks of a graph belong.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Acceptance {
    OnTransitions,
    /// All the transitions out of a state have the same marks, and must keep it so.
    OnStates,
}

/// Removes the states that accept no word, and the marks that decide nothing. What is on no cycle gets
/// `transient_marks`. If the graph accepts no word at all, one state is left, without transitions.
pub(super) fn prune(graph: &Graph, acceptance: Acceptance, transient_marks: u64) -> Result<Graph> {
    let components = Components::new(graph);
    let accepting = components.accepting(graph);
    let mut useful = accepting.clone();
    let mut essential = vec![Vec::new(); components.count()];
    for component in 0..components.count() {
        if accepting[component] {
            essential[component] = essential_marks(components.inner_marks(graph, component).collect());
        } else {
            useful[component] = components.transitions(graph, component).any(|each| useful[components.of(each.target)]);
        }
    }

    let (pruned, _) = Graph::explore(0, |&state| {
        let component = components.of(state);
        let inner_marks = |transition: &Transition| {
            (components.of(transition.target) == component).then(|| renumber(transition.marks, &essential[component]))
        };
        let leaving_marks = match acceptance {
            Acceptance::OnTransitions => transient_marks,
            Acceptance::OnStates => graph.states[state].iter().find_map(inner_marks).unwrap_or(transient_marks),
        };
        let kept = graph.states[state].iter().filter(|transition| useful[components.of(transition.target)]);
        Ok(kept.map(|old| Transition { marks: inner_marks(old).unwrap_or(leaving_marks), ..*old }).collect())
    })?;
    Ok(pruned)
}

/// Given the marks of a component's transitions, picks enough marks that seeing those means seeing all.
fn essential_marks(mut transitions: Vec<u64>) -> Vec<usize> {
    transitions.sort_unstable();
    transitions.dedup();
    let companions: [u64; MAX_MARKS] = std::array::from_fn(|mark| {
        transitions.iter().filter(|&marks| marks >> mark & 1 == 1).fold(ALL_MARKS, |common, marks| common & marks)
    });
    let brings = |a: usize, b: usize| companions[a] >> b & 1 == 1;
    let replaces = |a, b| brings(a, b) && (a < b || !brings(b, a));
    (0..MAX_MARKS).filter(|&mark| !(0..MAX_MARKS).any(|other| replaces(other, mark))).collect()
}

/// Moves the `kept` marks to the lowest bits, and repeats the last of them in the rest.
fn renumber(marks: u64, kept: &[usize]) -> u64 {
    kept.iter().enumerate().fold(0, |renumbered, (new, old)| {
        let from_here = ALL_MARKS << new;
        if marks >> old & 1 == 1 { renumbered | from_here } else { renumbered & !from_here }
    })
}
