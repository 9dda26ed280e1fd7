//! The rules of one group, by the packed bits that they read.

use super::MAX_LEAVES;
use super::steps::StepList;
use crate::hash::{MIX, quick};
use crate::rules::{Bits, Rule, add_bits};
use crate::store::Packing;

/// A location with up to this many bits from its first to its last is its own index. Any other is hashed to so many.
const INDEX_BITS: u32 = 8;

/// The slots for each entry, at least. PERF: a second probe is a mispredicted branch.
const SPARSENESS: usize = 4;

/// A table with fewer entries than this has four times as many.
const FEW: usize = 1 << 10;

#[derive(Default)]
pub(super) struct Group {
    /// All that its rules have read or written, and the places of that. If those change, it must start again.
    touched: Bits,
    places: Vec<u64>,
    index: Index,
    /// For each index, the places that the rules at those locations have read, the location among them.
    ///
    /// A mask only grows. A state that has the key of an older entry under it also agrees with that under the old mask.
    masks: Vec<u64>,
    /// An open-addressed table of the numbers of entries. The first entry is no rule, and marks an empty slot.
    slots: Vec<u32>,
    /// Each is a key, and then a word for its [`StepList`].
    entries: Vec<u64>,
}

/// Makes a small number of the location of a state.
#[derive(Clone, Copy, Default)]
struct Index {
    leaf: usize,
    places: u64,
    factor: u64,
    shift: u32,
}

impl Index {
    fn of(location: &[u64]) -> Self {
        let (leaf, &places) = location.iter().enumerate().max_by_key(|(_, it)| it.count_ones()).expect("it has leaves");
        let span = (u64::BITS - places.leading_zeros()).saturating_sub(places.trailing_zeros()).max(1);
        let factor = if span <= INDEX_BITS {
            1u64.wrapping_shl(places.leading_zeros())
        } else {
            MIX >> places.trailing_zeros() | 1
        };
        Self { leaf, places, factor, shift: u64::BITS - span.min(INDEX_BITS) }
    }

    #[inline(always)]
    fn get(self, state: &[u64]) -> usize {
        ((state[self.leaf % state.len()] & self.places).wrapping_mul(self.factor) >> self.shift) as usize
    }
}

impl Group {
    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.masks[..]) + size_of_val(&self.slots[..]) + size_of_val(&self.entries[..])
    }

    /// Forgets its rules if some bit that they touch has got a place in `packing`, which is of the same edition.
    pub(super) fn follow(&mut self, packing: &Packing) {
        if places(&self.touched, packing) != self.places {
            *self = Self::default();
        }
    }

    /// Looks up the steps in each of `states`.
    #[inline(always)]
    pub(super) fn find_many<const W: usize>(&self, states: &[[u64; W]], found: &mut [StepList]) {
        if self.slots.is_empty() {
            return found.fill(StepList::UNKNOWN);
        }
        let (masks, index, slots, entries) =
            (self.masks.as_chunks::<W>().0, self.index, &self.slots[..], &self.entries[..]);
        for (state, found) in states.iter().zip(found) {
            let mask = &masks[index.get(state)];
            *found = probe(slots, entries, &std::array::from_fn::<_, W, _>(|leaf| state[leaf] & mask[leaf])).1;
        }
    }

    pub(super) fn knows(&self, state: &[u64]) -> bool {
        !self.slots.is_empty()
            && probe(&self.slots, &self.entries, &self.key(state)[..state.len()]).1 != StepList::UNKNOWN
    }

    /// Remembers that `state`, which it does not know, matches `rule`, whose steps are these.
    pub(super) fn insert(&mut self, state: &[u64], rule: &Rule, steps: StepList, packing: &Packing) {
        let width = state.len();
        if self.slots.is_empty() {
            let location = places(&rule.location, packing);
            self.index = Index::of(&location);
            (self.masks, self.entries) = (location.repeat(1 << (u64::BITS - self.index.shift)), vec![0; width + 1]);
            (self.slots, self.places) = (vec![0; 2 * SPARSENESS], vec![0; width]);
        }
        let writes = rule.steps.iter().flat_map(|step| &step.writes).map(|&(word, bits, _)| (word, bits));
        for (word, bits) in rule.location.iter().chain(&rule.reads).copied().chain(writes) {
            add_bits(&mut self.touched, word, bits);
            packing.add_places(word as usize, bits, &mut self.places);
        }
        let mask = &mut self.masks[self.index.get(state) * width..][..width];
        rule.reads.iter().for_each(|&(word, bits)| packing.add_places(word as usize, bits, mask));
        let count = self.entries.len() / (width + 1);
        self.entries.extend(self.key(state).into_iter().take(width).chain([steps.0.into()]));
        if count * SPARSENESS * if count < FEW { 4 } else { 1 } > self.slots.len() {
            self.slots = vec![0; 2 * self.slots.len()];
            (1..count).for_each(|entry| self.place(entry, width));
        }
        self.place(count, width);
    }

    /// That of `state`, and then zeros.
    fn key(&self, state: &[u64]) -> [u64; MAX_LEAVES] {
        let (mut key, mask) = ([0; MAX_LEAVES], &self.masks[self.index.get(state) * state.len()..]);
        key.iter_mut().zip(state).zip(mask).for_each(|((key, leaf), mask)| *key = leaf & mask);
        key
    }

    fn place(&mut self, entry: usize, width: usize) {
        let (at, _) = probe(&self.slots, &self.entries, &self.entries[entry * (width + 1)..][..width]);
        self.slots[at] = entry as u32;
    }
}

/// The slot for `key`, and the steps there.
#[inline(always)]
fn probe(slots: &[u32], entries: &[u64], key: &[u64]) -> (usize, StepList) {
    let mut at = (quick(key.iter().copied()) >> (slots.len().leading_zeros() + 1)) as usize;
    loop {
        at &= slots.len() - 1;
        let start = slots[at] as usize * (key.len() + 1);
        let entry = &entries[start..=start + key.len()];
        if key.iter().zip(entry).fold(0, |all, (new, old)| all | new ^ old) == 0 {
            return (at, StepList(entry[key.len()] as u32));
        }
        if start == 0 {
            return (at, StepList::UNKNOWN);
        }
        at += 1;
    }
}

pub(super) fn places(bits: &Bits, packing: &Packing) -> Vec<u64> {
    let mut places = vec![0; packing.leaves()];
    bits.iter().for_each(|&(word, bits)| packing.add_places(word as usize, bits, &mut places));
    places
}
