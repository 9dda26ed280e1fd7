//! Why a state has the successors that it has, in a form that holds for many other states too.
//!
//! The steps of a state come in *groups*, each of which reads little of it and changes little (Blom, van de Pol and Weber,
//! 2010). An engine that knows the [`Rule`] of every group can make the successors by itself, in any form of states.

use crate::label::LabelId;
use crate::system::WORD;

/// Some bits of a state: the words that they lie in, each with its bits.
pub type Bits = Vec<(u32, u64)>;

/// Adds some `bits` of `word` to `all`, whose words are in order. Returns whether any was new.
#[inline]
pub fn add_bits(all: &mut Bits, word: u32, bits: u64) -> bool {
    let index = all.binary_search_by_key(&word, |it| it.0).unwrap_or_else(|index| {
        all.insert(index, (word, 0));
        index
    });
    let known = &mut all[index].1;
    std::mem::replace(known, *known | bits) & bits != bits
}

/// What an [`Expander`](crate::system::Expander) may offer besides. It is asked only of states that it has just expanded.
///
/// Let a state match one rule of each group of some shape, and let one of those rules [move](Rule::moves). Then it is not
/// [eventful](crate::system::Batch::is_eventful), and its successors are the steps of those rules in order, unless
/// [`Self::watch`] says otherwise.
pub trait Rules {
    /// The shape of `state`.
    fn shape(&mut self, state: &[u8]) -> Option<Shape>;

    /// The rule of `group` that `state` matches, if that is known. Its shape has just been asked for.
    fn rule(&mut self, state: &[u8], group: usize) -> Option<Rule>;

    /// Whether [`Self::watch`] has anything to say.
    fn is_watched(&self) -> bool {
        false
    }

    /// Says what the properties make of some `states` that match rules, and take `stride` words each.
    fn watch(&mut self, _states: &[[u8; WORD]], _stride: usize, _out: &mut Watched) {}
}

/// The states that have the same groups.
pub struct Shape {
    /// It means something to one expander only.
    pub id: usize,
    pub groups: usize,
    /// In all these states one of the first bits is set, and none of the second. Rules hold only where that is so.
    pub set: Bits,
    pub clear: Bits,
}

/// What a group does in all the states that agree with some state in its `location` and its `reads`.
pub struct Rule {
    /// The same for all rules of the group. What else they read depends mostly on this.
    pub location: Bits,
    pub reads: Bits,
    pub steps: Vec<Step>,
    /// Whether it shows that the system has not stopped.
    pub moves: bool,
}

pub struct Step {
    /// The words that it writes, each with the bits that are written and those of them that are set.
    pub writes: Vec<(u32, u64, u64)>,
    pub label: LabelId,
}

/// What the properties make of some states.
#[derive(Default)]
pub struct Watched {
    /// The indices of those that must be expanded in the ordinary way after all, in order.
    pub doubtful: Vec<usize>,
    /// If an automaton runs beside the system: for each of its moves the first word of the successors, and the marks for
    /// their labels. Each is paired with every step.
    pub moves: Vec<(u64, Option<u64>)>,
    /// Where the moves of each state end. It is empty if there is no automaton.
    pub ends: Vec<usize>,
}

impl Watched {
    pub(crate) fn clear(&mut self) {
        self.doubtful.clear();
        self.moves.clear();
        self.ends.clear();
    }
}
