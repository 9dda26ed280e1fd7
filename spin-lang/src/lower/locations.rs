//! Reads an automaton off a [`Graph`]: which nodes a process can rest at, and which steps leave each.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexSet;

use super::Lowerer;
use super::graph::{Graph, Kind, Node, NodeId};
use crate::Span;
use crate::ir::{
    Automaton, Command, CommandId, ControlLocation, Edge, LabelId, LocationId, Precedence, Statement, Turn,
};

/// The automaton that starts at `start`, and the labels that it passes without stopping.
pub(super) fn automaton(graph: Graph, start: NodeId, lowerer: &mut Lowerer<'_>) -> (Automaton, Vec<LabelId>) {
    let jumps = graph.nodes.iter().filter(|node| matches!(node.kind, Kind::Jump));
    let jump_labels = jumps.flat_map(|node| node.labels.clone()).collect();
    let steps = vec![None; graph.nodes.len()];
    let rests = [false, true].map(|holds_turn| graph.resting_locations(holds_turn));
    let mut builder = Builder { graph, lowerer, locations: IndexSet::new(), steps, rests };
    builder.move_marks_past_guards();
    builder.locations.insert(builder.follow(start, false));

    let mut locations = Vec::new();
    while let Some(&node) = builder.locations.get_index(locations.len()) {
        let location = builder.location(node);
        // Every location repeats the edges of the escapes around it.
        if !builder.lowerer.afford(location.edges.len(), location.span) {
            break;
        }
        locations.push(location);
    }
    builder.list_labelled_commands();
    (Automaton { locations, disconnected: builder.disconnected() }, jump_labels)
}

struct Builder<'a, 'p> {
    graph: Graph,
    lowerer: &'a mut Lowerer<'p>,
    /// The nodes that are locations, by [`LocationId`].
    locations: IndexSet<NodeId>,
    /// The command of each node's step, and the last node that it covers.
    steps: Vec<Option<(CommandId, NodeId)>>,
    /// [`Graph::resting_locations`] without the turn, and with it.
    rests: [Vec<NodeId>; 2],
}

impl Builder<'_, '_> {
    fn location(&mut self, id: NodeId) -> ControlLocation {
        let mut edges = Vec::new();
        self.add_tiers(id, &mut HashSet::new(), &mut edges);
        let Node { span, marks, labels, .. } = &self.graph.nodes[id];
        ControlLocation { span: *span, edges, marks: *marks, labels: labels.clone() }
    }

    /// Adds the steps of the escapes that cover `entry`, outermost first, and then its own.
    fn add_tiers(&mut self, entry: NodeId, escapes: &mut HashSet<usize>, edges: &mut Vec<Edge>) {
        let firsts = self.firsts(entry);
        let node = &self.graph.nodes[entry];
        if node.context.d_step.is_none() && !matches!(node.kind, Kind::Join) {
            // Where several options have an escape, SPIN prefers that of the last.
            for &first in firsts.iter().rev() {
                let around = |&escape: &usize| self.graph.escapes[escape].outer;
                let chain = std::iter::successors(self.graph.nodes[first].context.escape, around);
                let chain: Vec<_> = chain.take_while(|&escape| escapes.insert(escape)).collect();
                for escape in chain.into_iter().rev() {
                    self.add_tiers(self.graph.escapes[escape].entry, escapes, edges);
                }
            }
        }

        let tier = edges.len();
        let mut previous: Option<(Option<NodeId>, usize)> = None;
        let mut earlier_else = None;
        for first in firsts {
            let Node { kind, span, context, .. } = &self.graph.nodes[first];
            // The options that open one `d_step` are adjacent, and only the first executable one counts.
            let (d_step, group) =
                previous.filter(|&(it, _)| it == context.d_step).unwrap_or((context.d_step, edges.len()));
            previous = Some((d_step, group));
            let yields_from = match (kind, d_step) {
                (Kind::Else, None) => {
                    if let Some(earlier) = earlier_else.replace(*span) {
                        let error = self.lowerer.diagnostics.error(*span, "this choice has two `else` options");
                        error.related(earlier, "the other one");
                    }
                    Some(tier as u32)
                }
                // In `:: d_step { else -> .. }` the `else` belongs to the choice outside.
                (Kind::Else, Some(_)) if !context.choice_in_d_step => Some(tier as u32),
                (_, Some(_)) if group < edges.len() => Some(group as u32),
                _ => None,
            };
            let precedence = Precedence { yields_from, after_escape: tier > 0 && edges.len() == tier };
            edges.push(self.edge(first, precedence));
        }
    }

    fn list_labelled_commands(&mut self) {
        for (id, node) in self.graph.nodes.iter().enumerate().filter(|(_, node)| !node.labels.is_empty()) {
            for (command, _) in self.firsts(id).into_iter().filter_map(|first| self.steps[first]) {
                self.lowerer.program.labelled.extend(node.labels.iter().map(|&label| (label, command)));
            }
        }
    }

    /// The statements that are in no command.
    fn disconnected(&self) -> Vec<(Span, Arc<str>)> {
        let nodes = &self.graph.nodes;
        let mut covered = vec![false; nodes.len()];
        for (first, step) in self.steps.iter().enumerate() {
            let Some((_, last)) = *step else { continue };
            let merged = std::iter::successors(Some(first), |&id| (id != last).then_some(nodes[id].next));
            merged.for_each(|id| covered[id] = true);
        }
        let missed = nodes.iter().zip(covered).filter(|(_, covered)| !covered).map(|(node, _)| node);
        let statements = missed.filter(|node| matches!(node.kind, Kind::Basic(_) | Kind::Else | Kind::End));
        statements.map(|node| (node.span, node.text.clone())).collect()
    }

    /// The nodes whose steps `entry` offers.
    fn firsts(&self, entry: NodeId) -> Vec<NodeId> {
        let (mut firsts, mut pending) = (Vec::new(), vec![entry]);
        while let Some(id) = pending.pop() {
            match &self.graph.nodes[id].kind {
                Kind::Choice(options) => pending.extend(options.iter().rev()),
                Kind::Block(first) => pending.push(*first),
                _ => firsts.push(id),
            }
        }
        firsts
    }

    fn edge(&mut self, id: NodeId, precedence: Precedence) -> Edge {
        let (command, last) = self.steps[id].unwrap_or_else(|| self.command(id));
        self.steps[id] = Some((command, last));
        let (target, turn) = self.after(last);
        let target = target.map(|node| LocationId(self.locations.insert_full(node).0 as u32));
        Edge { command, target, turn, precedence, in_d_step: self.graph.nodes[id].context.d_step.is_some() }
    }

    /// Statements of a `d_step` that share a line and cannot block become one command, which saves a call for each.
    fn command(&mut self, id: NodeId) -> (CommandId, NodeId) {
        let nodes = &self.graph.nodes;
        let line = |node: &Node| self.lowerer.program.sources.position(node.span);
        let (first, mut last) = (&nodes[id], id);
        let mut statements = if let Kind::Basic(statements) = &first.kind { statements.clone() } else { Vec::new() };
        let mut text = first.text.to_string();
        let can_merge = first.context.d_step.is_some()
            && matches!(first.kind, Kind::Basic(_) | Kind::Else)
            && !matches!(statements[..], [Statement::Send { .. }]);
        while let next @ Node { kind: Kind::Basic(more), .. } = &nodes[nodes[last].next]
            && can_merge
            && next.labels.is_empty()
            && !more.iter().any(Statement::can_block)
            && line(next) == line(first)
        {
            statements.extend_from_slice(more);
            text.extend(["; ", &next.text]);
            last = nodes[last].next;
        }
        let command = Command { statements, span: first.span.to(nodes[last].span), text: text.into() };
        (self.lowerer.program.add_command(command), last)
    }

    /// Where a process is after the step of `id`, if it still exists, and who moves next.
    fn after(&self, id: NodeId) -> (Option<NodeId>, Turn) {
        let mut node = &self.graph.nodes[id];
        if matches!(node.kind, Kind::End) {
            return (None, Turn::Yield);
        }
        if node.context.d_step.is_some() {
            let next = self.follow(node.next, false);
            node = &self.graph.nodes[next];
            if !matches!(node.kind, Kind::DStepEnd) {
                return (Some(next), Turn::DStep);
            }
        }
        (Some(self.follow(node.next, node.keeps_turn)), if node.keeps_turn { Turn::Atomic } else { Turn::Yield })
    }

    fn follow(&self, start: NodeId, holds_turn: bool) -> NodeId {
        self.rests[usize::from(holds_turn)][start]
    }

    /// SPIN lets a special label on an option's first statement mark the locations after that statement.
    fn move_marks_past_guards(&mut self) {
        for head in 0..self.graph.nodes.len() {
            let Kind::Choice(options) = &self.graph.nodes[head].kind else { continue };
            for option in options.clone() {
                let Node { marks, span, .. } = self.graph.nodes[option];
                if !marks.any() {
                    continue;
                }
                self.lowerer
                    .diagnostics
                    .warning(span, "the label on this guard marks the place after it, not where the process waits")
                    .help("to mark the choice, put the label in front of the `if` or `do`");
                for first in self.firsts(option) {
                    let end = self.graph.nodes[first].context.d_step;
                    if let (Some(target), _) = self.after(end.unwrap_or(first)) {
                        self.graph.nodes[target].marks.add(marks);
                    }
                }
            }
        }
    }
}
