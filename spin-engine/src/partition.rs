//! A transition system in the form that decision diagrams need: states as vectors of *slots*, and steps in *groups*.
//!
//! A group is run on one state, and tells which bytes it has read. It then does the same in every state of that layout
//! which agrees in those (Blom, van de Pol and Weber, 2010). Nothing need be known of it beforehand.

use std::ops::Range;

use crate::rules::Bits;
use crate::system::Batch;

/// What the groups of a state tell the later ones, such as that something has moved.
pub type Flags = u8;

/// One thread's view of a system in groups.
///
/// The successors and findings of a state are those of all the groups whose [`Condition`] it meets. A step from a state to
/// itself may be left out.
pub trait Partition: Send {
    /// The number of the layout of `state`. They count up from 0 as they are met.
    fn layout_of(&mut self, state: &[u8]) -> usize;

    fn layout(&self, number: usize) -> &Layout;

    /// Runs a `group` on a reachable `state` that meets its condition. `out` is empty.
    fn fire(&mut self, state: &[u8], group: usize, out: &mut Outcome);
}

/// The states that have the same slots and the same groups.
pub struct Layout {
    /// Their length in bytes.
    pub len: usize,
    /// At least one, in order, each of up to a word. Any other byte is zero.
    pub slots: Vec<Range<usize>>,
    pub groups: Vec<Group>,
}

#[derive(Clone, Copy, Default)]
pub struct Group {
    pub condition: Condition,
    /// The index of a slot that it always reads, and that mostly decides what else it does.
    pub location: Option<usize>,
}

/// What the earlier groups must have made of a state. A group raises no flag that its own condition is about.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Condition {
    /// Each of these is raised by one of them.
    pub requires: Flags,
    /// None of these is.
    pub unless: Flags,
}

impl Condition {
    pub(crate) fn is_trivial(self) -> bool {
        self == Self::default()
    }
}

/// What a group has done in one state.
#[derive(Default)]
pub struct Outcome {
    /// Its successors and findings.
    pub batch: Batch,
    pub flags: Flags,
    pub reads: Bits,
    /// For each successor, the bytes that were set.
    pub writes: Vec<Bits>,
}

/// Why decision diagrams cannot take a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    #[error("the property needs a search for cycles")]
    Cycles,
    #[error("under priorities every step depends on every other")]
    Priorities,
    #[error(
        "each step of modules or of a controller reads the whole state. Binary ones take finite modules that have no closure, with the feature `bdd`"
    )]
    Synchronous,
    #[error("whether assumptions leave a state any step depends on all of it")]
    Assumptions,
    #[error("the claim assigns variables")]
    ClaimAssigns,
    #[error("they neither follow a trail nor run on a cluster")]
    Confined,
    #[error("a state has more than {MAX_SLOTS} variables")]
    Slots,
    #[error("a variable takes more than {MAX_VALUES} values")]
    Values,
    #[error("they found the states hundreds of times more slowly than it would")]
    Irregular,
}

pub(crate) const MAX_SLOTS: usize = 4_096;
pub(crate) const MAX_VALUES: usize = 0xffff;
