//! Gives each distinct word of a tree a 32-bit id. What a word means depends on where in a tree it is used.

use std::hint::select_unpredictable;

use crate::hash::MIX;
use crate::memory::{Account, OutOfMemory};
use crate::store::lanes::Lanes;
use crate::store::{Exact, StateId, Visited, Writer};
use crate::system::Batch;

/// Each thread remembers this many words.
const RECENT: usize = 1 << 12;

/// From here on, what stands for a recent word is not its id but the index at which it was missed, in the current call.
const PENDING: u64 = 1 << StateId::BITS;

pub(super) struct Nodes<'a> {
    /// Each as a state of one word.
    words: Exact<'a>,
    lanes: Lanes<Lane>,
}

struct Lane {
    /// A word and its id, by [`slot`].
    recent: Box<[(u64, u64); RECENT]>,
    /// The words that were not recent, and after them room for a copy of all.
    unknown: Vec<u64>,
    /// For each word that is being interned, how many before it are unknown.
    ranks: Vec<u32>,
    batch: Batch,
    writer: Writer,
}

impl<'a> Nodes<'a> {
    pub(super) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        Ok(Self { words: Exact::new(account)?, lanes: Lanes::default() })
    }

    pub(super) fn len(&self) -> usize {
        self.words.len()
    }

    /// Replaces each of `words` with its id.
    ///
    /// PERF: most words were met a moment ago, in a sibling or a cousin. Which ones cannot be predicted, so they are
    /// sifted out without a branch.
    pub(super) fn intern(&self, lane: usize, words: &mut [u64]) -> Result<(), OutOfMemory> {
        let Lane { recent, unknown, ranks, batch, writer } = &mut *self.lanes.of(lane);
        unknown.resize(unknown.len().max(words.len()), 0);
        // A miss takes its own index. The misses are gathered afterwards, for the reason given in `Recent::keep_fresh`.
        for ((word, copy), index) in words.iter_mut().zip(&mut *unknown).zip(PENDING..) {
            let entry = &mut recent[slot(*word)];
            *entry = (*word, select_unpredictable(entry.0 == *word, entry.1, index));
            *copy = std::mem::replace(word, entry.1);
        }
        ranks.resize(unknown.len(), 0);
        let mut count = 0;
        for (index, &word) in words.iter().enumerate() {
            (unknown[count], ranks[index]) = (unknown[index], count as u32);
            count += usize::from(word == PENDING + index as u64);
        }
        if count == 0 {
            return Ok(());
        }

        batch.clear();
        unknown[..count].iter().for_each(|word| batch.push(&word.to_ne_bytes()));
        writer.lane = lane;
        // No pending entry may outlive this call.
        self.words.insert(writer, batch).inspect_err(|_| *recent = Lane::default().recent)?;
        for (&word, &id) in unknown.iter().zip(&writer.ids) {
            recent[slot(word)] = (word, id.into());
        }
        for word in words {
            let looked_up = writer.ids[ranks[word.saturating_sub(PENDING) as usize] as usize];
            *word = select_unpredictable(*word < PENDING, *word, looked_up.into());
        }
        Ok(())
    }

    /// Replaces `out` with the words of `ids`.
    pub(super) fn read(&self, ids: &[StateId], out: &mut Vec<u64>) {
        self.words.read_first_words(ids, out);
    }
}

impl Default for Lane {
    /// An unused slot holds a word that belongs in another, and so matches none.
    fn default() -> Self {
        let mut recent: Box<[_; RECENT]> = vec![(0, 0); RECENT].try_into().expect("it has that length");
        recent[slot(0)].0 = 1;
        Self { recent, unknown: Vec::new(), ranks: Vec::new(), batch: Batch::default(), writer: Writer::default() }
    }
}

const _: () = assert!(slot(0) != slot(1));

const fn slot(word: u64) -> usize {
    (word.wrapping_mul(MIX) >> (64 - RECENT.ilog2())) as usize
}
