//! What the tests are to do: each kind of transition, each kind of input, each threshold and each time-out.
//!
//! States are in one *situation* if they are of one kind and have the same kinds of transitions. So the last cycle of a
//! timer is a situation of its own. Only a few states of each are examined input by input.

use std::collections::BTreeSet;

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::graph::{Graph, Transition};
use super::inputs::Inputs;
use super::thresholds::Jumps;
use super::{Threshold, spread};

/// The most cycles that are spent on confirming where a typical input leads. Each kind of transition is confirmed at any
/// length, for one of its inputs.
const BRIEFLY: usize = 8;

/// A transition is a time-out if it ends a wait of at least this many cycles.
const MIN_WAIT: usize = 2;

/// Something to do in a state.
pub(super) struct Goal {
    pub(super) name: String,
    pub(super) state: usize,
    /// The transitions to take from there.
    pub(super) transitions: Vec<Transition>,
    /// The states that a faulty implementation might be in afterwards. The test goes on until its outputs rule them out.
    pub(super) rivals: Vec<usize>,
    /// The most cycles to spend on one rival.
    pub(super) patience: usize,
}

/// The goals of `graph`, whose typical inputs it also sets, and the thresholds among them.
pub(super) fn find(graph: &mut Graph<'_>) -> (Vec<Goal>, Vec<Threshold>) {
    let situations = Situations::new(graph);
    let mut inputs = Inputs::new(graph.front());
    let mut jumps = Jumps::default();
    for state in situations.examined() {
        let transitions = graph.transitions(state, &graph.front().inputs);
        inputs.refine(&transitions);
        jumps.find(&inputs.axes, state, &transitions);
    }
    graph.typical = inputs.typical();

    let mut goals = each_transition(graph);
    let entries = situations.entries(graph);
    let thresholds = jumps.cover(graph, &inputs.axes, &mut goals);
    for &state in &entries {
        for &transition in graph.typical_transitions(state).iter().flatten() {
            let name = format!("{} in {}", graph.front().code.show_input(transition.input), graph.describe(state));
            goals.push(Goal { patience: BRIEFLY, ..Goal::of_transition(graph, name, state, transition) });
        }
    }
    goals.extend(time_outs(graph, &entries));
    (goals, thresholds)
}

impl Goal {
    pub(super) fn new(name: String, state: usize, transitions: Vec<Transition>, rivals: Vec<usize>) -> Self {
        Self { name, state, transitions, rivals, patience: usize::MAX }
    }

    /// The goal of taking `transition`. Its rivals come of taking another, and of keeping or resetting one field or all.
    fn of_transition(graph: &Graph<'_>, name: String, state: usize, transition: Transition) -> Self {
        let siblings = Vec::from_iter(graph.nodes[state].transitions.iter().map(|it| it.target));
        let slips = [state, 0].into_iter().flat_map(|other| graph.slips(transition.target, other).chain([other]));
        let rivals = BTreeSet::from_iter(slips.chain(spread(&siblings))).into_iter().collect();
        Self::new(name, state, vec![transition], rivals)
    }
}

struct Situations {
    /// For each situation, its first state with each way to share out the inputs among transitions.
    partitions: Vec<IndexMap<u64, usize>>,
    /// The situation of each state.
    of: Vec<usize>,
}

impl Situations {
    fn new(graph: &Graph<'_>) -> Self {
        let mut situations = IndexMap::<_, IndexMap<_, _>>::new();
        let of = graph.nodes.iter().enumerate().map(|(state, node)| {
            let entry = situations.entry(BTreeSet::from_iter(node.transitions.iter().map(|it| it.kind)));
            let situation = entry.index();
            entry.or_default().entry(node.partition).or_insert(state);
            situation
        });
        Self { of: of.collect(), partitions: situations.into_values().collect() }
    }

    fn examined(&self) -> impl Iterator<Item = usize> {
        self.partitions.iter().flat_map(|states| spread(&Vec::from_iter(states.values().copied())))
    }

    /// The first state of each kind, and of each other situation that can last.
    fn entries(&self, graph: &Graph<'_>) -> Vec<usize> {
        let mut kinds = HashSet::new();
        let lasts = |state: usize| graph.nodes[state].transitions.iter().any(|it| self.of[it.target] == self.of[state]);
        self.partitions
            .iter()
            .map(|states| states[0])
            .filter(|&state| kinds.insert(graph.kind(state)) || lasts(state))
            .collect()
    }
}

fn each_transition(graph: &Graph<'_>) -> Vec<Goal> {
    let (mut kinds, mut goals) = (HashSet::new(), Vec::new());
    for (state, node) in graph.nodes.iter().enumerate() {
        for &transition in node.transitions.iter().filter(|it| kinds.insert(it.kind)) {
            let name = format!("from {} to {}", graph.describe(state), graph.describe(transition.target));
            goals.push(Goal::of_transition(graph, name, state, transition));
        }
    }
    goals
}

/// Holds each typical input from each of `entries` until a state repeats. A time-out is the end of a wait in which only
/// quantities change. For each input and kind of time-out, the goal is the longest such wait.
fn time_outs(graph: &mut Graph<'_>, entries: &[usize]) -> Vec<Goal> {
    let mut longest = IndexMap::<_, (usize, usize, Vec<Transition>)>::new();
    let inputs = graph.typical.len();
    for (entry, input) in entries.iter().flat_map(|&entry| (0..inputs).map(move |input| (entry, input))) {
        let (mut state, mut seen, mut held, mut wait) = (entry, HashSet::new(), Vec::<Transition>::new(), 0);
        while seen.insert(state)
            && let Some(transition) = graph.typical_transitions(state)[input]
        {
            let is_steady = held.last().is_some_and(|previous| previous.kind == transition.kind);
            held.push(transition);
            if !is_steady && wait >= MIN_WAIT {
                let best = longest.entry((input, transition.kind)).or_default();
                if wait > best.0 {
                    *best = (wait, entry, held.clone());
                }
            }
            (state, wait) = (transition.target, if is_steady { wait + 1 } else { 1 });
        }
    }
    let goals = longest.into_values().map(|(_, state, transitions)| {
        let late = transitions[transitions.len() - 2];
        let input = graph.front().code.show_input(late.input);
        let name = format!("the time-out in {}, with {input} held", graph.describe(late.target));
        Goal::new(name, state, transitions, vec![late.target])
    });
    goals.collect()
}
