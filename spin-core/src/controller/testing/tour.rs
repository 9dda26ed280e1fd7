//! Strings goals together into tests, always going on to the nearest.
//!
//! A test sees only outputs. So after each goal it follows *separating sequences* (Lee and Yannakakis, 1996): shortest
//! lists of inputs to which the right state and a rival give different outputs.

use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;

use super::goals::Goal;
use super::graph::{Graph, Transition};

/// Starting another test is taken to cost as much as this many cycles.
const RESTART: usize = 64;

/// Two states count as alike if a search of this many pairs has not told them apart.
const MAX_PAIRS: usize = 200_000;

/// A test, in terms of the graph.
#[derive(Default)]
pub(super) struct TestPath {
    /// The state and the input of each cycle.
    pub(super) cycles: Vec<(usize, u32)>,
    /// The name of each goal, with the number of the cycle that begins it.
    pub(super) goals: Vec<(usize, String)>,
}

/// Tests that between them do all the `goals`. No test begins a goal once it has `enough` cycles.
pub(super) fn paths(graph: &mut Graph<'_>, goals: Vec<Goal>, enough: usize) -> Vec<TestPath> {
    let mut tour =
        Tour { graph, pending: BTreeMap::new(), separations: HashMap::new(), path: TestPath::default(), state: 0 };
    for goal in goals.into_iter().rev() {
        tour.pending.entry(goal.state).or_default().push(goal);
    }
    let mut paths = Vec::new();
    while let Some((&shallowest, _)) = tour.pending.first_key_value() {
        let has_room = tour.path.cycles.len() < enough.max(1);
        match has_room.then(|| tour.route(tour.graph.nodes[shallowest].depth + RESTART)).flatten() {
            Some(route) => tour.pursue(&route),
            None => {
                paths.push(std::mem::take(&mut tour.path));
                tour.state = 0;
            }
        }
    }
    paths.push(tour.path);
    paths
}

struct Tour<'g, 'f> {
    graph: &'g mut Graph<'f>,
    /// The goals that are left in each state, the next last.
    pending: BTreeMap<usize, Vec<Goal>>,
    /// The results of [`Self::separation`].
    separations: HashMap<[usize; 3], Option<Rc<[usize]>>>,
    path: TestPath,
    state: usize,
}

impl Tour<'_, '_> {
    /// A shortest way to a state that has a goal, if there is one of at most this `length`.
    fn route(&self, length: usize) -> Option<Vec<Transition>> {
        let successors =
            |state: usize| Ok(self.graph.nodes[state].transitions.iter().map(|&it| (it, it.target)).collect());
        shortest(self.state, length, usize::MAX, |state| {
            if self.pending.contains_key(&state) { Err(None) } else { successors(state) }
        })
    }

    /// Follows `route`, and does the next goal of the state at its end. Rivals that are still not ruled out afterwards
    /// bring the tour back to that goal.
    fn pursue(&mut self, route: &[Transition]) {
        route.iter().for_each(|&transition| self.take(transition));
        let mut waiting = self.pending.remove(&self.state).expect("the route ends at a goal");
        let mut goal = waiting.pop().expect("a state with no goals is not listed");
        self.path.goals.push((self.path.cycles.len() + 1, goal.name.clone()));
        goal.transitions.iter().for_each(|&transition| self.take(transition));

        goal.rivals.retain(|&rival| self.separation(rival, goal.patience).is_some());
        // Each rival, and the state that it would be in by now.
        let mut followed = Vec::from_iter(goal.rivals.iter().map(|&rival| (rival, rival)));
        while let Some(inputs) =
            followed.iter().filter_map(|it| self.separation(it.1, goal.patience)).min_by_key(|it| it.len())
        {
            for &input in inputs.iter() {
                let own =
                    self.graph.typical_transitions(self.state)[input].expect("a separating sequence can be followed");
                followed.retain_mut(|(rival, state)| match self.graph.typical_transitions(*state)[input] {
                    Some(other) if other.output == own.output => {
                        *state = other.target;
                        true
                    }
                    Some(_) => {
                        goal.rivals.retain(|it| it != rival);
                        false
                    }
                    None => false,
                });
                self.take(own);
            }
        }
        let state = goal.state;
        if !goal.rivals.is_empty() {
            waiting.push(goal);
        }
        if !waiting.is_empty() {
            self.pending.insert(state, waiting);
        }
    }

    fn take(&mut self, transition: Transition) {
        self.path.cycles.push((self.state, transition.input));
        self.state = transition.target;
    }

    /// A sequence of at most this `length` that separates the current state from `rival`, as indices of typical inputs.
    fn separation(&mut self, rival: usize, length: usize) -> Option<Rc<[usize]>> {
        let Self { graph, separations, state, .. } = self;
        let mut successors = |(own, other): (usize, usize)| {
            let (own, other, mut pairs) =
                (graph.typical_transitions(own), graph.typical_transitions(other), Vec::new());
            for (input, pair) in own.iter().zip(other.iter()).enumerate() {
                match pair {
                    (Some(own), Some(other)) if own.output != other.output => return Err(Some(input)),
                    (Some(own), Some(other)) if own.target != other.target => {
                        pairs.push((input, (own.target, other.target)))
                    }
                    _ => {}
                }
            }
            pairs.dedup_by_key(|&mut (_, pair)| pair);
            Ok(pairs)
        };
        let search = || shortest((*state, rival), length - 1, MAX_PAIRS, &mut successors).map(Rc::from);
        separations.entry([*state, rival, length]).or_insert_with(search).clone()
    }
}

/// The labels along a shortest path of at most this `length` from `start`, among the first so many `nodes`.
///
/// `expand` gives the labelled successors of a node. Or it says that the path ends there, and may give one last label.
fn shortest<N: Copy + Eq + std::hash::Hash, L: Copy>(
    start: N,
    length: usize,
    nodes: usize,
    mut expand: impl FnMut(N) -> Result<Vec<(L, N)>, Option<L>>,
) -> Option<Vec<L>> {
    // Each node has its depth, and the index of its parent with the label from that.
    let mut found = IndexMap::<N, (usize, Option<(usize, L)>), DefaultHashBuilder>::from_iter([(start, (0, None))]);
    for index in 0..nodes {
        let (&node, &(depth, arrival)) = found.get_index(index).filter(|(_, (depth, _))| *depth <= length)?;
        match expand(node) {
            Ok(successors) => {
                for (label, next) in successors {
                    found.entry(next).or_insert((depth + 1, Some((index, label))));
                }
            }
            Err(last) => {
                let backwards = std::iter::successors(arrival, |&(parent, _)| found[parent].1).map(|(_, label)| label);
                let mut labels = Vec::from_iter(last.into_iter().chain(backwards));
                labels.reverse();
                return Some(labels);
            }
        }
    }
    None
}
