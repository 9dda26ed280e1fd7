//! The boundary between what a model means and how it is searched.
//!
//! A state is a string of whole words in canonical form: equal states have equal bytes and equal lengths. An engine
//! may hand one back with zero words appended, so a system must be able to tell where a state ends.

use crate::facts::Facts;
use crate::partition::{Partition, Unfit};
use crate::rules::Rules;

/// The number of bytes in a word. The length of every state is a multiple of it.
pub const WORD: usize = 8;

/// The bits in which two words differ.
#[inline(always)]
pub(crate) fn xor(a: [u8; WORD], b: [u8; WORD]) -> [u8; WORD] {
    (u64::from_ne_bytes(a) ^ u64::from_ne_bytes(b)).to_ne_bytes()
}

/// Evaluates `body` with `width`, a number of words, as a constant if it is small, so that its loops are unrolled.
#[macro_export]
macro_rules! unrolled {
    ($width:ident => $body:expr) => {
        $crate::system::unrolled!($width in 1 2 3 4 5 6 7 8 9 10 11 12 => $body)
    };
    ($width:ident in $($small:literal)* => $body:expr) => {
        match $width {
            $($small => {
                let $width = $small;
                $body
            })*
            _ => $body,
        }
    };
}
pub use crate::unrolled;

/// A graph of states, as engines see it.
pub trait TransitionSystem: Sync {
    /// The scratch space that one thread needs to walk the graph.
    fn expander(&self) -> Box<dyn Expander + '_>;

    /// How many bytes of its own it puts in front of the model's state.
    fn header(&self) -> usize {
        0
    }

    /// About how many ordinary states could be expanded in the time of one of its own. Threads go by that.
    fn cost(&self) -> usize {
        1
    }

    /// One thread's view of it in groups, for decision diagrams.
    fn partition(&self) -> Result<Box<dyn Partition + '_>, Unfit> {
        Err(Unfit::Synchronous)
    }

    /// Shows **all** that it and the systems within it note on the side. One that is left out can give a false proof.
    fn facts(&self, facts: &mut Facts<'_>);
}

/// One thread's view of a [`TransitionSystem`]. The same state always gives the same results in the same order.
pub trait Expander: Send {
    /// Appends the initial states.
    fn initial(&mut self, out: &mut Batch);

    /// Appends the successors of `state`, and what is found in it or in a step from it. `out` has no findings yet.
    fn expand(&mut self, state: &[u8], out: &mut Batch);

    /// Expands one or more of the first of `states`, which take `stride` words each, and appends to `ends` the length of
    /// `out` after each. Only the last can be [eventful](Batch::is_eventful).
    fn expand_many(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        self.expand(states[..stride].as_flattened(), out);
        ends.push(out.len());
    }

    /// Its rules, if it can give any.
    fn rules(&mut self) -> Option<&mut dyn Rules> {
        None
    }
}

/// Something that a search looks out for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub enum Finding {
    /// An assertion fails in a step. The step is completed all the same.
    Assertion,
    /// A step ends in a run-time error, and has no successor.
    Error,
    /// A step was abandoned as too long, so its successors are unknown.
    Abandoned,
    /// A step or a property has met a limit of the checker, so what follows is unknown.
    Limit(Limit),
    /// A step breaks a `trace` or `notrace` block, and has no successor.
    Event,
    /// Nothing can move, and some process may not stay where it is.
    InvalidEnd,
    /// Time can never pass again.
    TimeLock,
    /// The state is one that the property with this number looks for.
    Sought(u32),
    /// The property with this number cannot be evaluated in the state.
    Undefined(u32),
    /// The bound with this number cannot be evaluated in the state, so its successors are unknown.
    BrokenBound(u32),
    /// The observer with this number has objected, or if it is a purpose, is met.
    Settled(u32),
    /// The observer with this number has had no answer.
    Faulted(u32),
    /// The assumption with this number has had no answer, so whether the state counts is unknown.
    BrokenAssumption(u32),
}

/// What a sound model can have too much of for the checker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub enum Limit {
    StateSize,
    Integer,
    Choices,
    Operations,
    StaleStores,
    SpuriousFailures,
    UnseenAccesses,
}

impl Finding {
    /// Whether it lies in a step from the state that was expanded, and so is one deeper than that state.
    pub fn is_in_step(self) -> bool {
        matches!(self, Self::Assertion | Self::Error | Self::Abandoned | Self::Limit(_) | Self::Event)
    }
}

/// States laid end to end, and the findings that came with them.
#[derive(Default)]
pub struct Batch {
    /// The states. An expander builds each in place, after the last.
    pub bytes: Vec<u8>,
    /// Where each ends.
    pub ends: Vec<usize>,
    /// The label of the step to each, in a system that is searched for cycles.
    pub labels: Vec<crate::label::LabelId>,
    pub findings: Vec<Finding>,
    /// Whether the latest state to be expanded has stopped, though fault transitions may give it successors. If they
    /// do, it is also its own.
    pub rests: bool,
    /// Whether the last successor of the latest state stands for an `atomic` run that never ends.
    pub endless: bool,
    /// Whether the successors of the latest state needed a `timeout`.
    pub times_out: bool,
    /// Whether the latest state has to be examined for a time-lock.
    pub may_lock_time: bool,
    /// Whether its reader needs [`Self::times_out`] of every state.
    pub wants_timeouts: bool,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The offset of the state with this index, or of the next one to be added.
    #[inline]
    pub fn start(&self, index: usize) -> usize {
        if index == 0 { 0 } else { self.ends[index - 1] }
    }

    #[inline]
    pub fn state(&self, index: usize) -> &[u8] {
        &self.bytes[self.start(index)..self.ends[index]]
    }

    pub fn states(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.state(index))
    }

    #[inline(always)]
    pub fn push(&mut self, state: &[u8]) {
        self.bytes.extend_from_slice(state);
        self.ends.push(self.bytes.len());
    }

    /// Appends `count` states of `width` words, and gives them to be filled in. They are zeros.
    #[inline]
    pub fn grow(&mut self, count: usize, width: usize) -> &mut [[u8; WORD]] {
        let start = self.bytes.len();
        self.bytes.resize(start + count * width * WORD, 0);
        self.ends.extend((1..count + 1).map(|count| start + count * width * WORD));
        self.bytes[start..].as_chunks_mut().0
    }

    /// Cuts it into runs of up to `most` states of one length. Each is its words, its count and its width.
    #[cfg(feature = "cluster")]
    pub(crate) fn runs(&self, most: usize) -> impl Iterator<Item = (&[[u8; WORD]], usize, usize)> {
        let (mut start, mut ends) = (0, &self.ends[..]);
        std::iter::from_fn(move || {
            let length = ends.first()? - start;
            let count = 1 + ends.windows(2).take(most - 1).take_while(|pair| pair[1] - pair[0] == length).count();
            let states = self.bytes[start..][..count * length].as_chunks().0;
            (start, ends) = (start + count * length, &ends[count..]);
            Some((states, count, length / WORD))
        })
    }

    /// Keeps the first `len` states.
    pub fn truncate(&mut self, len: usize) {
        self.bytes.truncate(self.start(len));
        self.ends.truncate(len);
        self.labels.truncate(len);
    }

    pub fn clear(&mut self) {
        self.truncate(0);
        self.findings.clear();
        self.forget_latest();
    }

    /// Clears the flags that speak of the latest state to be expanded.
    #[inline]
    pub fn forget_latest(&mut self) {
        (self.rests, self.endless, self.times_out, self.may_lock_time) = (false, false, false, false);
    }

    /// Whether there is more to tell of the latest state to be expanded than its successors.
    #[inline]
    pub fn is_eventful(&self) -> bool {
        !self.findings.is_empty()
            || self.rests
            || self.endless
            || self.may_lock_time
            || self.times_out && self.wants_timeouts
    }

    /// Whether some step was begun that has no successor to show for it.
    #[inline]
    pub fn has_broken_step(&self) -> bool {
        self.findings.iter().any(|finding| finding.is_in_step() && *finding != Finding::Assertion)
    }

    pub fn note(&mut self, finding: Finding) {
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }
}
