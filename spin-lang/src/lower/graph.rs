//! A body as a graph of nodes, the form from which [`locations`](super::locations) reads off an automaton.
//!
//! State counts match SPIN's only if this graph does. Basic statements are steps. Heads (`if`, `do`, blocks) are control
//! locations that borrow the first steps of their options. Connectors (jumps and joins) are normally passed through.

use std::sync::Arc;

use crate::Span;
use crate::ir::{LabelId, Marks, Statement};

pub(super) type NodeId = usize;

pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) span: Span,
    pub(super) text: Arc<str>,
    pub(super) next: NodeId,
    pub(super) context: Context,
    /// Whether the process keeps the turn after this node's step.
    pub(super) keeps_turn: bool,
    pub(super) marks: Marks,
    pub(super) labels: Vec<LabelId>,
}

pub(super) enum Kind {
    Basic(Vec<Statement>),
    Else,
    /// The head of an `if` or `do`, with the first node of each option.
    Choice(Vec<NodeId>),
    /// The head of a block, with its first node.
    Block(NodeId),
    /// `goto` or `break`.
    Jump,
    /// The join after `fi` or `unless`, the way back to a `do`, or the exit after `od`.
    Join,
    /// The closing brace of a `d_step`. It stands for the whole block as a step.
    DStepEnd,
    /// The closing brace of the body.
    End,
}

/// The constructs that a node lies in.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub(super) atomic: bool,
    /// The [`Kind::DStepEnd`] of the outermost `d_step`.
    pub(super) d_step: Option<NodeId>,
    /// Whether the innermost `if` or `do` is inside that `d_step` too.
    pub(super) choice_in_d_step: bool,
    /// An index into [`Graph::escapes`], for the innermost `unless`.
    pub(super) escape: Option<usize>,
}

/// The right operand of an `unless`.
pub(super) struct Escape {
    pub(super) entry: NodeId,
    pub(super) outer: Option<usize>,
}

/// The nodes of some statements. The `next` of the last is set when something is put after them.
#[derive(Clone, Copy)]
pub(super) struct Fragment {
    pub(super) first: NodeId,
    pub(super) last: NodeId,
}

impl From<NodeId> for Fragment {
    fn from(node: NodeId) -> Self {
        Self { first: node, last: node }
    }
}

#[derive(Default)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) escapes: Vec<Escape>,
    /// The context of the nodes being added.
    pub(super) context: Context,
}

impl Graph {
    pub(super) fn add(&mut self, kind: Kind, span: Span, text: impl Into<Arc<str>>) -> NodeId {
        let (id, context) = (self.nodes.len(), self.context);
        self.nodes.push(Node {
            kind,
            span,
            text: text.into(),
            next: id,
            context,
            keeps_turn: context.atomic,
            marks: Marks::default(),
            labels: Vec::new(),
        });
        id
    }

    /// Makes `next` follow `fragment`, unless that ends in a jump.
    pub(super) fn link(&mut self, fragment: Fragment, next: NodeId) {
        let last = &mut self.nodes[fragment.last];
        if !matches!(last.kind, Kind::Jump) {
            last.next = next;
        }
    }

    pub(super) fn then(&mut self, before: impl Into<Fragment>, after: impl Into<Fragment>) -> Fragment {
        let (before, after) = (before.into(), after.into());
        self.link(before, after.first);
        Fragment { first: before.first, last: after.last }
    }

    /// `if`
    pub(super) fn choice(&mut self, options: &[Fragment], span: Span) -> Fragment {
        let join = self.add(Kind::Join, span, "");
        Fragment { first: self.head(options, join, span), last: join }
    }

    /// `do`, whose `break`s lead to `exit`.
    pub(super) fn repetition(&mut self, options: &[Fragment], exit: NodeId, span: Span) -> Fragment {
        let Fragment { first: head, last: way_back } = self.choice(options, span);
        self.nodes[way_back].next = head;
        Fragment { first: head, last: exit }
    }

    pub(super) fn jump(&mut self, target: NodeId, span: Span, text: impl Into<Arc<str>>) -> NodeId {
        let jump = self.add(Kind::Jump, span, text);
        self.nodes[jump].next = target;
        jump
    }

    /// For each node, where a process comes to rest by passing through connectors. A process that holds the turn stops at
    /// a connector that would take it out of its block, and any process stops somewhere on a loop of nothing but jumps.
    pub(super) fn resting_locations(&self, holds_turn: bool) -> Vec<NodeId> {
        let passes = |Node { kind, next, .. }: &Node| {
            matches!(kind, Kind::Jump | Kind::Join) && (!holds_turn || self.nodes[*next].keeps_turn)
        };
        let mut rests: Vec<_> = (0..self.nodes.len()).collect();
        let (mut seen, mut path) = (vec![false; rests.len()], Vec::new());
        for mut id in 0..rests.len() {
            while !std::mem::replace(&mut seen[id], true) && passes(&self.nodes[id]) {
                path.push(id);
                id = self.nodes[id].next;
            }
            let rest = rests[id];
            path.drain(..).for_each(|passed| rests[passed] = rest);
        }
        rests
    }

    fn head(&mut self, options: &[Fragment], join: NodeId, span: Span) -> NodeId {
        options.iter().for_each(|&option| self.link(option, join));
        let mut firsts: Vec<_> = options.iter().map(|option| option.first).collect();
        firsts.sort_by_key(|&first| matches!(self.nodes[first].kind, Kind::Else));
        self.add(Kind::Choice(firsts), span, "")
    }
}
