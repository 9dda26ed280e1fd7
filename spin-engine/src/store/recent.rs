//! A small cache of the states that one thread has lately handed on: to a store, or to the ranks of a cluster.
//!
//! PERF: most successors have been seen before, and most of those a moment ago, from a sibling of their source. Looking
//! one up in a large store costs a walk of the page tables, and only a few of those can overlap.

use super::lengths;
use crate::bits::{LANES, ones, sift};
use crate::hash;
use crate::system::{Batch, WORD, unrolled};

/// The most bytes that it takes. It is to stay in the cache of one core.
const SIZE: usize = 128 << 10;

/// States that are too long for it to hold this many are not filtered.
const FEWEST_SLOTS: usize = 64;

#[derive(Default)]
pub(crate) struct Recent {
    /// Every slot has a state that was handed on, of `width` words.
    slots: Vec<[u8; WORD]>,
    width: usize,
    /// How far a hash is shifted right to give the index of a slot.
    shift: u32,
    /// For each state of a batch, the index of its slot, and then whether it was fresh.
    notes: Vec<u32>,
}

impl Recent {
    /// The size of a store from which filtering pays. Until then a tree is also learning from whole families of siblings.
    pub(crate) const WORTHWHILE: usize = super::tree::YOUNG;

    /// Drops states from `batch` that were in it, or in an earlier one. The caller must store all that are left, or end
    /// the search. Labels and indices no longer match the batch, so a search that keeps edges cannot use this.
    pub(crate) fn filter(&mut self, batch: &mut Batch) {
        let (shortest, width) = lengths(batch, 0..batch.len()).into_inner();
        if shortest != width || FEWEST_SLOTS * width * WORD > SIZE {
            return;
        }
        let (states, _) = batch.bytes.as_chunks_mut::<WORD>();
        if width != self.width {
            // Only the longest states are cached. No word can mark an empty slot, so all start as a state that is kept.
            if width > self.width {
                let bits = (SIZE / WORD / width).ilog2();
                (self.slots, self.width, self.shift) = (states[..width].repeat(1 << bits), width, u32::BITS - bits);
            }
            return;
        }
        let kept = unrolled!(width => self.keep_fresh(states, width));
        batch.truncate(kept);
    }

    /// Moves the states that it did not have to the front, with no branch that depends on them. Gives their number.
    ///
    /// PERF: a load can be held up by an earlier store whose address is not known yet. So the loads that may miss the
    /// cache are in another loop than the stores that depend on them.
    #[inline(always)]
    fn keep_fresh(&mut self, states: &mut [[u8; WORD]], width: usize) -> usize {
        self.notes.resize(states.len() / width, 0);
        for (state, index) in states.chunks_exact(width).zip(&mut self.notes) {
            *index = hash::state(state) >> self.shift;
        }
        for (state, note) in states.chunks_exact(width).zip(&mut self.notes) {
            let slot = &mut self.slots[*note as usize * width..][..width];
            let differences = state
                .iter()
                .zip(slot)
                .map(|(&word, cached)| u64::from_ne_bytes(word) ^ u64::from_ne_bytes(std::mem::replace(cached, word)));
            *note = u32::from(differences.fold(0, |all, difference| all | difference) != 0);
        }
        let mut kept = 0;
        for (index, &is_fresh) in self.notes.iter().enumerate() {
            states.copy_within(index * width..(index + 1) * width, kept * width);
            kept += is_fresh as usize;
        }
        kept
    }
}

/// The same for packed states.
#[derive(Default)]
pub(crate) struct RecentLeaves {
    slots: Vec<u64>,
    edition: u32,
}

impl RecentLeaves {
    pub(crate) fn filter(&mut self, leaves: &mut Vec<u64>, packing: &super::Packing) {
        let width = packing.leaves();
        if leaves.is_empty() {
            return;
        }
        if self.slots.is_empty() || self.edition != packing.edition {
            (self.slots, self.edition) = (leaves[..width].repeat(SIZE / WORD / width), packing.edition);
            return;
        }
        let kept = match width { 2 => self.keep::<2>(leaves), 4 => self.keep::<4>(leaves), 8 => self.keep::<8>(leaves), _ => return };
        leaves.truncate(kept * width);
    }
    fn keep<const W: usize>(&mut self, leaves: &mut [u64]) -> usize {
        let (states, slots) = (leaves.as_chunks_mut::<W>().0, &mut self.slots.as_chunks_mut::<W>().0[..SIZE / WORD / W]);
        let mut kept = 0;
        for start in (0..states.len()).step_by(LANES) {
            let (block, mut indices) = (&states[start..states.len().min(start + LANES)], [0; LANES]);
            for (state, index) in block.iter().zip(&mut indices) {
                *index = hash::state(&state.map(u64::to_ne_bytes)) >> (32 - (SIZE / WORD / W).ilog2());
            }
            let fresh = sift(block.iter().zip(indices), |(state, index)| {
                let old = std::mem::replace(&mut slots[index as usize % (SIZE / WORD / W)], *state);
                (0..W).fold(0, |all, at| all | old[at] ^ state[at]) != 0
            });
            for lane in ones(fresh) {
                states[kept] = states[start + lane];
                kept += 1;
            }
        }
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filtered(recent: &mut Recent, states: &[&[u64]]) -> Vec<u64> {
        let mut batch = Batch::default();
        states.iter().for_each(|state| batch.push(&Vec::from_iter(state.iter().flat_map(|word| word.to_le_bytes()))));
        recent.filter(&mut batch);
        batch.states().map(|state| state[0].into()).collect()
    }

    #[test]
    fn only_a_state_that_was_handed_on_is_dropped() {
        let mut recent = Recent::default();
        assert_eq!(filtered(&mut recent, &[&[7]]), [7]);
        assert_eq!(filtered(&mut recent, &[&[0], &[7], &[1], &[1], &[2]]), [0, 1, 2]);
        assert_eq!(filtered(&mut recent, &[&[3], &[2, 9]]), [3, 2]);
        assert_eq!(filtered(&mut recent, &[&[1, 9]]), [1]);
        assert_eq!(filtered(&mut recent, &[&[1, 8], &[1, 9]]), [1]);
        assert!(filtered(&mut recent, &[]).is_empty());
    }
}
