//! Which variables may still be read at each node.
//!
//! A step writes a local back only while it is live. That lets a local be moved, and keeps dead values out of the state.

use super::graph::{Graph, Node, Role, Vars};

pub(super) fn live(graph: &Graph) -> Vec<Vars> {
    let mut live = vec![Vars::new(); graph.nodes.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (id, node) in graph.nodes.iter().enumerate().rev() {
            let now = match node {
                Node::Open => Vars::new(),
                Node::Finish => {
                    let lent = graph.parameters().filter(|&var| matches!(graph.vars[var].role, Role::Lent(_)));
                    lent.chain(graph.result).collect()
                }
                Node::Pass(_, next) => live[*next].clone(),
                Node::Location(location) => {
                    let (edge, mut now) = (&location.edge, location.edge.needs.uses.clone());
                    for exit in edge.all_exits() {
                        let is_set = |var| exit.binds.contains(var) || edge.needs.assigned.contains(var);
                        now.extend(live[exit.next].iter().filter(|var| !is_set(var)));
                    }
                    now
                }
            };
            changed |= now != live[id];
            live[id] = now;
        }
    }
    live
}
