//! A small cache of the states that one thread has lately handed to a store.
//!
//! PERF: most successors have been seen before, and most of those a moment ago, from a sibling of their source. Looking one
//! up in a large store costs a walk of the page tables, and only a few of those can overlap.

use std::cell::Cell;

use super::lengths;
use crate::hash;
use crate::system::{Batch, WORD};

/// The most bytes that it takes. It is to stay in the cache of one core.
const SIZE: usize = 128 << 10;

#[derive(Default)]
pub(crate) struct Recent {
    /// Every slot has a state that was handed on, of `width` words.
    slots: Vec<[u8; WORD]>,
    width: usize,
    /// How far a hash is shifted right to give the index of a slot.
    shift: u32,
    indices: Vec<u32>,
}

impl Recent {
    /// Drops states from `batch` that were in it, or in an earlier one. The caller must store all that are left.
    pub(crate) fn filter(&mut self, batch: &mut Batch) {
        let (shortest, width) = lengths(batch, 0..batch.len()).into_inner();
        if shortest != width || 64 * width * WORD > SIZE {
            return;
        }
        let (states, _) = batch.bytes.as_chunks_mut::<WORD>();
        if width != self.width {
            // A search whose states vary in length is left to the longest.
            if width > self.width {
                let bits = (SIZE / WORD / width).ilog2();
                (self.slots, self.width, self.shift) = (states[..width].repeat(1 << bits), width, u32::BITS - bits);
            }
            return;
        }
        macro_rules! unrolled {
            ($($width:literal)*) => {
                match width {
                    $($width => self.keep_fresh(states, $width),)*
                    _ => self.keep_fresh(states, width),
                }
            };
        }
        let kept = unrolled!(1 2 3 4 5 6 7 8 9 10 11 12);
        batch.truncate(kept);
    }

    /// Moves the states that it did not have to the front, with no branch that depends on them. Gives their number.
    #[inline(always)]
    fn keep_fresh(&mut self, states: &mut [[u8; WORD]], width: usize) -> usize {
        let hashes = states.chunks_exact(width).map(|state| hash::state(state) >> self.shift);
        self.indices.clear();
        self.indices.extend(hashes);
        let (states, mut kept) = (Cell::from_mut(states).as_slice_of_cells(), 0);
        for (state, &index) in states.chunks_exact(width).zip(&self.indices) {
            let (slot, mut difference) = (&mut self.slots[index as usize * width..][..width], 0);
            for ((word, cached), to) in state.iter().map(Cell::get).zip(slot).zip(&states[kept * width..][..width]) {
                difference |= u64::from_ne_bytes(word) ^ u64::from_ne_bytes(std::mem::replace(cached, word));
                to.set(word);
            }
            kept += usize::from(difference != 0);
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
