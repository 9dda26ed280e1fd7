//! A short violating cycle within a component.
//!
//! The shortest is NP-hard to find (Clarke, Grumberg, McMillan and Zhao, 1995). This one goes each time to the nearest
//! edge that settles something, and then home. The way home can raise strong fairness constraints, so it may take more
//! laps.

use std::collections::VecDeque;

use super::components::Components;
use super::fairness::FairnessSummary;
use super::graph::{Edge, Graph};
use crate::label::Constraint;
use crate::store::StateId;

/// The edges of a cycle from `entry`, which lies in one of `components`.
pub(super) fn from(entry: StateId, graph: &Graph, components: &Components) -> Vec<Edge> {
    let (mut summary, mut cycle) = (FairnessSummary::new(graph), Vec::<Edge>::new());
    summary.add_state(entry);
    loop {
        let at = cycle.last().map_or(entry, |edge| edge.target);
        let (marks, constraints) = (summary.missing_marks(), summary.neglected());
        let settles = |edge: &Edge| {
            let label = graph.label(edge);
            let excuses = |constraint: Constraint| !constraint.is_strong() && !graph.enables(edge.target, constraint);
            label.marks & marks != 0
                || constraints.iter().any(|&constraint| label.served.contains(&constraint) || excuses(constraint))
        };
        let path = match marks == 0 && constraints.is_empty() {
            true if at == entry => return cycle,
            true => nearest(at, graph, components, &|edge| edge.target == entry),
            false => nearest(at, graph, components, &settles),
        };
        for edge in path {
            summary.add_edge(&edge);
            summary.add_state(edge.target);
            cycle.push(edge);
        }
    }
}

/// A shortest path within the component of `start` whose last edge is `wanted`.
fn nearest(start: StateId, graph: &Graph, components: &Components, wanted: &dyn Fn(&Edge) -> bool) -> Vec<Edge> {
    // One more than the id of the state from which each was first reached.
    let mut parents = vec![0; graph.id_limit()];
    let mut queue = VecDeque::from([start]);
    while let Some(mut state) = queue.pop_front() {
        for edge in graph.edges(state).iter().filter(|edge| components.of(edge.target) == components.of(start)) {
            if wanted(edge) {
                let mut path = vec![*edge];
                while state != start {
                    let parent = parents[state as usize] - 1;
                    path.extend(graph.edges(parent).iter().find(|edge| edge.target == state));
                    state = parent;
                }
                path.reverse();
                return path;
            }
            if parents[edge.target as usize] == 0 && edge.target != start {
                parents[edge.target as usize] = state + 1;
                queue.push_back(edge.target);
            }
        }
    }
    unreachable!("a violating component is strongly connected, and settles all that it raises")
}
