//! The keys of a tree store in the order of their levels: its frontier, and what traces are rebuilt from.
//!
//! The order within a level does not matter. So keys are sorted, and a page holds only the differences between them,
//! each in as few bytes as it needs.

use std::ops::Range;

use crate::memory::{Account, Holding, OutOfMemory};
use crate::store::{CHUNK, Position};

/// What a page costs besides its bytes: its entry here, and the allocator's header.
const PAGE_OVERHEAD: usize = 48;

pub(super) struct Log<'a> {
    /// Each has [`CHUNK`] positions. It holds the number of its keys less one, four bits for the length of each
    /// difference, and the differences. Eight more bytes let any of them be read as a word.
    pages: boxcar::Vec<Box<[u8]>>,
    memory: Holding<'a>,
}

impl<'a> Log<'a> {
    pub(super) fn new(account: &'a Account) -> Self {
        Self { pages: boxcar::Vec::new(), memory: account.holding() }
    }

    /// Adds a page of `keys`, which are sorted, and gives their positions.
    pub(super) fn push(&self, keys: &[u64]) -> Result<Range<Position>, OutOfMemory> {
        let mut page = [0; 1 + CHUNK / 2 + 8 * CHUNK + 8];
        page[0] = (keys.len() - 1) as u8;
        let (mut end, mut previous) = (1 + keys.len().div_ceil(2), 0);
        for (index, &key) in keys.iter().enumerate() {
            let difference = key - std::mem::replace(&mut previous, key);
            let length = (64 - difference.leading_zeros()).div_ceil(8);
            page[1 + index / 2] |= (length as u8) << (index % 2 * 4);
            page[end..end + 8].copy_from_slice(&difference.to_le_bytes());
            end += length as usize;
        }
        self.memory.charge(end + 8 + PAGE_OVERHEAD)?;
        let first = self.pages.push(page[..end + 8].into()) * CHUNK;
        Ok(first..first + keys.len())
    }

    /// The keys of the page that starts at `position`.
    pub(super) fn page(&self, position: Position) -> Vec<u64> {
        let page = &self.pages[position / CHUNK];
        let count = usize::from(page[0]) + 1;
        let (mut start, mut key) = (1 + count.div_ceil(2), 0);
        Vec::from_iter((0..count).map(|index| {
            let length = usize::from(page[1 + index / 2] >> (index % 2 * 4) & 15);
            let word = u64::from_le_bytes(*page[start..].first_chunk().expect("a page is padded"));
            key += word & u64::MAX >> (64 - 8 * length);
            start += length;
            key
        }))
    }

    /// The keys of each page in turn.
    pub(super) fn pages(&self) -> impl DoubleEndedIterator<Item = Vec<u64>> {
        (0..self.pages.count()).map(|index| self.page(index * CHUNK))
    }
}
