//! Control flow: the locations where a process can be, and the edges between them.

use std::sync::Arc;

use super::{CommandId, LabelId};
use crate::Span;

/// An index into [`Automaton::locations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocationId(pub u32);

/// The body of a proctype or claim. It starts at the first location.
#[derive(Clone, Debug, Default)]
pub struct Automaton {
    /// The locations that the text connects to the first.
    pub locations: Vec<ControlLocation>,
    /// The statements that it does not connect, with their text. The closing brace may be one.
    pub disconnected: Vec<(Span, Arc<str>)>,
}

impl Automaton {
    /// The edges of all its locations.
    pub fn edges(&self) -> impl Iterator<Item = &Edge> + Clone {
        self.locations.iter().flat_map(|location| &location.edges)
    }

    /// The indices of its locations, each after those that it leads to, except by an edge that closes a loop.
    pub fn postorder(&self) -> Vec<usize> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.locations.len()]);
        for root in 0..self.locations.len() {
            let mut stack = Vec::new();
            let mut next = Some(root);
            loop {
                if let Some(location) = next.filter(|&location| !std::mem::replace(&mut seen[location], true)) {
                    stack.push((location, self.locations[location].edges.iter().filter_map(|edge| edge.target)));
                }
                let Some((location, targets)) = stack.last_mut() else { break };
                next = targets.next().map(|target| target.0 as usize);
                if next.is_none() {
                    order.push(*location);
                    stack.pop();
                }
            }
        }
        order
    }
}

/// Where a process can be.
#[derive(Clone, Debug)]
pub struct ControlLocation {
    /// The statement that the location is in front of.
    pub span: Span,
    /// The ways out, in the order in which they are tried.
    pub edges: Vec<Edge>,
    /// What its labels mean to the built-in properties.
    pub marks: Marks,
    /// Its labels.
    pub labels: Vec<LabelId>,
}

/// The special labels of a location.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// A process may stay here for ever.
    pub end: bool,
    /// A cycle through here is a violation.
    pub accept: bool,
    /// Every cycle must pass a location like this.
    pub progress: bool,
}

impl Marks {
    pub(crate) fn of_label(label: &str) -> Self {
        let starts = |prefix| label.starts_with(prefix);
        Self { end: starts("end"), accept: starts("accept"), progress: starts("progress") }
    }

    pub(crate) fn any(self) -> bool {
        self != Self::default()
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.end |= other.end;
        self.accept |= other.accept;
        self.progress |= other.progress;
    }
}

/// One way to leave a location.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// Its guard and effect.
    pub command: CommandId,
    /// Where it leads, or `None` if it removes the process.
    pub target: Option<LocationId>,
    /// Who moves after it.
    pub turn: Turn,
    /// Which earlier edges of the location disable it.
    pub precedence: Precedence,
    /// Whether its command is part of a `d_step`, where a rendezvous send is a fault.
    pub in_d_step: bool,
}

/// Who moves after an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// Anybody.
    Yield,
    /// The same process, unless it is blocked.
    Atomic,
    /// The same process, by its first executable edge. It is a fault if there is none.
    DStep,
}

/// How an edge gives way to those before it. This is all that is left of `else`, `unless` and a `d_step`'s choices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Precedence {
    /// The edge is disabled if an edge from this index up to itself is executable.
    pub yields_from: Option<u32>,
    /// This edge and all after it are disabled if any edge before it is executable.
    pub after_escape: bool,
}

impl Precedence {
    /// Whether its edge may be tried, or `None` if neither it nor any later one may. `executable` is one more than the
    /// index of the latest executable edge before it.
    #[inline(always)]
    pub fn allows(self, executable: u32) -> Option<bool> {
        (executable == 0 || !self.after_escape).then(|| self.yields_from.is_none_or(|from| executable <= from))
    }
}
