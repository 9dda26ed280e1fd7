//! The bytes of the stored states, by id.
//!
//! Ids are dealt out in blocks. Each block has one writer and one stride, so writers never contend and a state needs
//! no length field. A writer that meets a longer state starts a new block; shorter ones are padded with zeros.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::StateId;
use crate::memory::OutOfMemory;
use crate::store::CHUNK;
use crate::store::words::{HUGE_PAGE, Words, prefetch};
use crate::system::WORD;

/// The number of ids in a block. It makes every block a whole number of huge pages.
pub(super) const BLOCK: u32 = HUGE_PAGE as u32;

/// A block of very long states holds fewer, so as not to ask for more address space than this many words.
const MAX_BLOCK_WORDS: usize = 1 << 27;

#[derive(Default)]
pub(super) struct Arena {
    blocks: Vec<Block>,
}

struct Block {
    words: Words,
    stride: usize,
}

impl Arena {
    /// Adds a block for states of up to `stride` words, and gives its ids.
    pub(super) fn add_block(&mut self, stride: usize, small: bool) -> Result<Range<StateId>, OutOfMemory> {
        let capacity = (BLOCK as usize).min(MAX_BLOCK_WORDS / stride).max(CHUNK);
        let first = u32::try_from(self.id_limit()).map_err(|_| OutOfMemory)?;
        first.checked_add(BLOCK).ok_or(OutOfMemory)?;
        // Clearing a huge page takes longer than the whole of a small search.
        let words = Words::zeroed(capacity * stride, if small { HUGE_PAGE } else { 0 }).map_err(|_| OutOfMemory)?;
        self.blocks.push(Block { words, stride });
        Ok(first..first + capacity as u32)
    }

    /// A number above every id.
    fn id_limit(&self) -> usize {
        self.blocks.len() * BLOCK as usize
    }

    #[inline(always)]
    fn state(&self, id: StateId) -> &[AtomicU64] {
        let Block { words, stride } = &self.blocks[(id / BLOCK) as usize];
        &words[(id % BLOCK) as usize * stride..][..*stride]
    }

    /// Asks for the start and the end of the state `id`, if there is one.
    #[inline(always)]
    pub(super) fn prefetch(&self, id: StateId) {
        if !self.blocks.is_empty()
            && let [first, .., last] | [first @ last] = self.state(id)
        {
            prefetch(first);
            prefetch(last);
        }
    }

    /// The words of some states of one block.
    #[inline(always)]
    pub(super) fn states(&self, ids: Range<StateId>) -> &[AtomicU64] {
        let Block { words, stride } = &self.blocks[(ids.start / BLOCK) as usize];
        let first = (ids.start % BLOCK) as usize * stride;
        &words[first..first + (ids.end - ids.start) as usize * stride]
    }

    /// Whether the state `id` is `state`.
    #[inline(always)]
    pub(super) fn holds(&self, id: StateId, state: &[[u8; WORD]]) -> bool {
        let Some((stored, padding)) = self.state(id).split_at_checked(state.len()) else { return false };
        let mut difference = 0;
        for (stored, word) in stored.iter().zip(state) {
            difference |= stored.load(Relaxed) ^ u64::from_ne_bytes(*word);
        }
        for stored in padding {
            difference |= stored.load(Relaxed);
        }
        difference == 0
    }

    #[inline(always)]
    pub(super) fn write(&self, id: StateId, state: &[[u8; WORD]]) {
        let (stored, padding) = self.state(id).split_at(state.len());
        for (stored, word) in stored.iter().zip(state) {
            stored.store(u64::from_ne_bytes(*word), Relaxed);
        }
        // The id may have been used before, for a state that another thread then turned out to have stored first.
        for stored in padding {
            stored.store(0, Relaxed);
        }
    }
}
