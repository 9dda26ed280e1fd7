//! What the steps of rules do to a packed state.

use hashbrown::HashMap;

use crate::bits::{LANES, ones};
use crate::label::LabelId;
use crate::rules::Rule;
use crate::store::Packing;

/// An entry of a queue has the number of a step below this bit, and the index of a state from it up.
const STATE_SHIFT: u32 = 24;

const _: () = assert!(crate::store::CHUNK <= 1 << (u32::BITS - STATE_SHIFT));

/// The steps of a rule: where their list starts, above whether the rule moves, above how long the list is.
///
/// No list starts at 0. So [`StepList::UNKNOWN`] queues nothing, and yet differs from knowing that there are no steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct StepList(pub(super) u32);

impl StepList {
    pub(super) const UNKNOWN: Self = Self(0);
    pub(super) const EMPTY: Self = Self(0);
    const MOVES: u32 = 1 << 10;
    const START_SHIFT: u32 = 11;

    #[inline(always)]
    pub(super) fn len(self) -> usize {
        (self.0 % Self::MOVES) as usize
    }

    /// Sums up the rules of a state, one more at a time, from [`Self::EMPTY`].
    #[inline(always)]
    pub(super) fn beside(self, list: Self) -> Self {
        Self(self.0 | list.0 & Self::MOVES | u32::from(list == Self::UNKNOWN))
    }

    /// Whether such a sum says that all rules are known, and one moves.
    #[inline(always)]
    pub(super) fn is_ordinary(self) -> bool {
        self.0 == Self::MOVES
    }
}

/// Every distinct step, and list of them. Far fewer turn up than rules do, so they stay in the cache.
#[derive(Default)]
pub(super) struct Steps {
    /// For each step the places that it keeps, and then those that it sets.
    patches: Vec<u64>,
    labels: Vec<LabelId>,
    /// Lists of steps, after one unused entry.
    lists: Vec<u32>,
    known: HashMap<(Vec<u64>, LabelId), u32>,
    known_lists: HashMap<Vec<u32>, u32>,
}

impl Steps {
    /// Roughly the bytes that it takes.
    pub(super) fn bytes(&self) -> usize {
        2 * size_of_val(&self.patches[..]) + 64 * (self.known.len() + self.known_lists.len())
    }

    /// The steps of `rule`, unless they are too many, or one leads to a state that does not fit `packing`.
    pub(super) fn add(&mut self, rule: &Rule, packing: &Packing) -> Option<StepList> {
        let mut list = Vec::with_capacity(rule.steps.len());
        for step in &rule.steps {
            let patch = patch(step.writes.iter().copied(), packing)?;
            list.push(*self.known.entry((patch, step.label)).or_insert_with_key(|(patch, label)| {
                self.patches.extend(patch);
                self.labels.push(*label);
                self.labels.len() as u32 - 1
            }));
        }
        let count = u32::try_from(list.len()).ok().filter(|&count| count < StepList::MOVES)?;
        let start = *self.known_lists.entry(list).or_insert_with_key(|list| {
            let start = self.lists.len().max(1);
            self.lists.resize(start, 0);
            self.lists.extend(list);
            start as u32
        });
        let moves = if rule.moves { StepList::MOVES } else { 0 };
        Some(StepList(start.checked_mul(1 << StepList::START_SHIFT)? | moves | count))
    }

    /// Queues the steps of those `lists` that are among `lanes`, for the states with these `indices`.
    #[inline(always)]
    pub(super) fn enqueue(&self, lists: &[StepList; LANES], mut lanes: u64, indices: &[u32], queue: &mut Vec<u32>) {
        for rank in 0.. {
            if lanes == 0 {
                return;
            }
            let (start, mut longer) = (queue.len(), 0);
            queue.resize(start + lanes.count_ones() as usize, 0);
            for (entry, lane) in queue[start..].iter_mut().zip(ones(lanes)) {
                let list = lists[lane % LANES];
                *entry = self.lists[(list.0 >> StepList::START_SHIFT) as usize + rank] | indices[lane] << STATE_SHIFT;
                longer |= u64::from(list.len() > rank + 1) << lane;
            }
            lanes = longer;
        }
    }

    /// The successor that an `entry` of a queue makes of one of `states`.
    #[inline(always)]
    pub(super) fn apply<const W: usize>(&self, entry: u32, states: &[[u64; W]]) -> [u64; W] {
        let patches = self.patches.as_chunks::<W>().0.as_chunks().0;
        patched(&states[source(entry)], &patches[entry as usize % (1 << STATE_SHIFT)])
    }

    /// The places in which that differs from its `state`.
    pub(super) fn change(&self, entry: u32, state: &[u64]) -> impl Iterator<Item = u64> {
        let (kept, set) = self.patches[entry as usize % (1 << STATE_SHIFT) * 2 * state.len()..].split_at(state.len());
        state.iter().zip(kept).zip(set).map(|((leaf, kept), set)| leaf & !kept ^ set)
    }

    #[inline(always)]
    pub(super) fn label(&self, entry: u32) -> LabelId {
        self.labels[entry as usize % (1 << STATE_SHIFT)]
    }
}

/// The places that some `writes` keep, and then those that they set. There are none if a bit that changes has no place.
pub(super) fn patch(mut writes: impl Iterator<Item = (u32, u64, u64)>, packing: &Packing) -> Option<Vec<u64>> {
    let mut patch = vec![0; 2 * packing.leaves()];
    let (written, set) = patch.split_at_mut(packing.leaves());
    writes.try_for_each(|(word, bits, value)| {
        packing.add_places(word as usize, bits, written);
        packing.add_value(word as usize, bits, value, set)
    })?;
    written.iter_mut().for_each(|places| *places = !*places);
    Some(patch)
}

#[inline(always)]
pub(super) fn patched<const W: usize>(state: &[u64; W], [kept, set]: &[[u64; W]; 2]) -> [u64; W] {
    std::array::from_fn(|leaf| state[leaf] & kept[leaf] | set[leaf])
}

/// The index of the state that an `entry` of a queue is for.
#[inline(always)]
pub(super) fn source(entry: u32) -> usize {
    (entry >> STATE_SHIFT) as usize
}
