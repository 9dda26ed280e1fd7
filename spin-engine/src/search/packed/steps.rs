//! What the steps of rules do to a packed state.

use hashbrown::HashMap;

use crate::label::LabelId;
use crate::rules::Rule;
use crate::store::Packing;

/// How many steps of a group are queued without a branch.
const BURST: usize = 4;

/// An entry of a [`Queue`] has the number of a step below this bit, and the index of a state from it up.
const STATE_SHIFT: u32 = 24;

const _: () = assert!(crate::store::CHUNK <= 1 << (u32::BITS - STATE_SHIFT));

/// The steps of a rule: where their list starts, above whether the rule moves, above how long the list is.
///
/// No list starts at 0. So [`StepList::UNKNOWN`] queues nothing, and yet differs from knowing that there are no steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct StepList(pub(super) u32);

impl StepList {
    pub(super) const UNKNOWN: Self = Self(0);
    const MOVES: u32 = 1 << 10;
    const START_SHIFT: u32 = 11;
}

/// Every distinct step, and list of them. Far fewer turn up than rules do, so they stay in the cache.
#[derive(Default)]
pub(super) struct Steps {
    /// For each step the places that it keeps, and then those that it sets.
    patches: Vec<u64>,
    labels: Vec<LabelId>,
    /// Lists of steps, after one unused entry and with room for a whole burst after each start.
    lists: Vec<u32>,
    known: HashMap<(Vec<u64>, LabelId), u32>,
    known_lists: HashMap<Vec<u32>, u32>,
}

/// Steps that are still to be applied, each to one of some states.
#[derive(Default)]
pub(super) struct Queue {
    /// Those from `len` on mean nothing.
    entries: Vec<u32>,
    pub(super) len: usize,
}

impl Queue {
    pub(super) fn entries(&self) -> &[u32] {
        &self.entries[..self.len]
    }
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
            self.lists.resize(self.lists.len().max(BURST + 1), 0);
            let start = self.lists.len() - BURST;
            self.lists.splice(start..start, list.iter().copied());
            start as u32
        });
        let moves = if rule.moves { StepList::MOVES } else { 0 };
        Some(StepList(start.checked_mul(1 << StepList::START_SHIFT)? | moves | count))
    }

    /// Queues `lists` for the state with that `index`, if all are known and one moves. Returns whether it has.
    #[inline(always)]
    pub(super) fn enqueue(&self, lists: impl Iterator<Item = StepList>, index: usize, queue: &mut Queue) -> bool {
        let (tag, mut len, mut least, mut all) = ((index as u32) << STATE_SHIFT, queue.len, u32::MAX, 0);
        for StepList(list) in lists {
            let (start, count) = ((list >> StepList::START_SHIFT) as usize, (list % StepList::MOVES) as usize);
            match (queue.entries.get_mut(len..len + BURST), self.lists.get(start..start + BURST)) {
                (Some(room), Some(burst)) if count <= BURST => {
                    room.copy_from_slice(&std::array::from_fn::<_, BURST, _>(|index| burst[index] | tag));
                }
                _ => extend(&mut queue.entries, len, &self.lists[start..start + count], tag),
            }
            (len, least, all) = (len + count, least.min(list), all | list);
        }
        let is_ordinary = least != 0 && all & StepList::MOVES != 0;
        queue.len = if is_ordinary { len } else { queue.len };
        is_ordinary
    }

    /// The successor that an `entry` of a queue makes of one of `states`.
    #[inline(always)]
    pub(super) fn apply<const W: usize>(&self, entry: u32, states: &[[u64; W]]) -> [u64; W] {
        let patches = self.patches.as_chunks::<W>().0.as_chunks().0;
        patched(&states[(entry >> STATE_SHIFT) as usize], &patches[entry as usize % (1 << STATE_SHIFT)])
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

#[inline(never)]
fn extend(entries: &mut Vec<u32>, len: usize, steps: &[u32], tag: u32) {
    entries.resize(entries.len().max(len + steps.len() + BURST), 0);
    entries[len..].iter_mut().zip(steps).for_each(|(entry, step)| *entry = step | tag);
}
