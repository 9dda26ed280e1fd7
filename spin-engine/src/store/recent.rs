//! A small cache of the states that one thread has lately handed on: to a store, or to the ranks of a cluster.
//!
//! PERF: most successors have been seen before, and most of those a moment ago, from a sibling of their source. Looking
//! one up in a large store costs a walk of the page tables, and only a few of those can overlap.

use super::{Packing, lengths};
use crate::bits::{LANES, ones, sift};
use crate::hash;
use crate::system::{Batch, WORD, unrolled};

/// The most bytes that it takes. It is to stay in the cache of one core.
const SIZE: usize = 128 << 10;

/// States that are too long for it to hold this many are not filtered.
const FEWEST_SLOTS: usize = 64;

/// Its states are made of words of the type `W`: bytes, or the leaves of packed states.
#[derive(Default)]
pub(crate) struct Recent<W = [u8; WORD]> {
    /// Every slot has a state that was handed on, of `width` words.
    slots: Vec<W>,
    width: usize,
    /// That of the packing, if they are packed.
    edition: u32,
}

impl Recent {
    /// The size of a store from which filtering pays. Until then a tree is also learning from whole families of siblings.
    pub(crate) const WORTHWHILE: usize = super::tree::YOUNG;

    /// Drops states from `batch` that were in it, or in an earlier one. The caller must store all that are left, or end
    /// the search. Labels and indices no longer match the batch, so a search that keeps edges cannot use this.
    pub(crate) fn filter(&mut self, batch: &mut Batch) {
        let (shortest, width) = lengths(batch, 0..batch.len()).into_inner();
        // Only the longest states are cached.
        if shortest == width && width >= self.width {
            let kept = self.keep_fresh(batch.bytes.as_chunks_mut().0, width, u64::from_ne_bytes);
            batch.truncate(kept);
        }
    }
}

impl Recent<u64> {
    /// Like [`Recent::filter`], for the `leaves` of states under `packing`.
    pub(crate) fn filter_packed(&mut self, leaves: &mut Vec<u64>, packing: &Packing) {
        if std::mem::replace(&mut self.edition, packing.edition) != packing.edition {
            self.width = 0;
        }
        let kept = self.keep_fresh(leaves, packing.leaves(), |leaf| leaf);
        leaves.truncate(kept * packing.leaves());
    }
}

impl<W: Copy> Recent<W> {
    /// Moves the states that it did not have to the front, and gives their number.
    fn keep_fresh(&mut self, states: &mut [W], width: usize, bits: impl Fn(W) -> u64) -> usize {
        if states.is_empty() || FEWEST_SLOTS * width * WORD > SIZE {
            return states.len() / width;
        }
        if width != self.width {
            // No word can mark an empty slot, so all start as a state that is kept.
            (self.slots, self.width) = (states[..width].repeat(1 << (SIZE / WORD / width).ilog2()), width);
            return states.len() / width;
        }
        unrolled!(width => sift_fresh(&mut self.slots, states, width, &bits))
    }
}

#[inline(always)]
fn sift_fresh<W: Copy>(slots: &mut [W], states: &mut [W], width: usize, bits: impl Fn(W) -> u64) -> usize {
    let (shift, mut kept) = (u64::BITS - (SIZE / WORD / width).ilog2(), 0);
    for start in (0..states.len()).step_by(LANES * width) {
        let (block, mut indices) =
            (states[start..states.len().min(start + LANES * width)].chunks_exact(width), [0; LANES]);
        for (state, index) in block.clone().zip(&mut indices) {
            *index = (hash::quick(state.iter().map(|&word| bits(word))) >> shift) as u32;
        }
        let fresh = sift(block.zip(indices), |(state, index)| {
            let slot = &mut slots[index as usize * width..][..width];
            state
                .iter()
                .zip(slot)
                .fold(0, |all, (&word, cached)| all | bits(word) ^ bits(std::mem::replace(cached, word)))
                != 0
        });
        for lane in ones(fresh) {
            states.copy_within(start + lane * width..start + (lane + 1) * width, kept * width);
            kept += 1;
        }
    }
    kept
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
