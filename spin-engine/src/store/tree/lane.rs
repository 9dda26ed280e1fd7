//! What one thread has to itself in a tree store.

use std::collections::VecDeque;
use std::ops::Range;

use super::WATCHED;
use super::log::Log;
use crate::memory::OutOfMemory;
use crate::store::keys::Insertion;
use crate::store::{CHUNK, Position};

#[derive(Default)]
pub(super) struct Lane {
    /// The leaves of the states that are being inserted, and then their roots.
    pub(super) layer: Vec<u64>,
    pub(super) keys: Vec<u64>,
    pub(super) misses: Vec<u32>,
    pub(super) insertion: Insertion,
    /// How many states it has inserted since it last showed some to the history.
    unwatched: usize,
    /// The pages of the log that it is filling, the roots for those, and how many of them are in `added` or sealed.
    pub(super) pages: VecDeque<usize>,
    pub(super) roots: Vec<u64>,
    listed: usize,
    /// The positions of its states since the store was sealed.
    pub(super) added: Vec<Range<Position>>,
}

impl Lane {
    /// Counts so many more states into a store of this `len`, and says whether some of them are to be watched.
    pub(super) fn is_to_watch(&mut self, count: usize, len: usize) -> bool {
        let is_due = self.unwatched + count > WATCHED + len / 64;
        self.unwatched = if is_due { 0 } else { self.unwatched + count };
        is_due
    }

    /// Writes its full pages to the `log`, or `all`.
    pub(super) fn write_pages(&mut self, log: &Log<'_>, all: bool) -> Result<(), OutOfMemory> {
        while self.roots.len() >= CHUNK || all && self.roots.len() > self.listed {
            let (page, count) = (self.pages[0], self.roots.len().min(CHUNK));
            log.write(page, &self.roots[..count])?;
            let positions = page * CHUNK + self.listed..page * CHUNK + count;
            match self.added.last_mut() {
                // A share is read quickest if it starts where a page does.
                Some(last) if last.end == positions.start && last.start % CHUNK == 0 => last.end = positions.end,
                _ => self.added.push(positions),
            }
            self.listed = count % CHUNK;
            if count == CHUNK {
                self.pages.pop_front();
                self.roots.drain(..CHUNK);
            }
        }
        Ok(())
    }
}
