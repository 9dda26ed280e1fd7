//! The states of a breadth-first search, by depth. The store holds their bytes, so a level is just ranges of ids.

use std::ops::Range;

use crate::memory::{Account, OutOfMemory};
use crate::store::StateId;

#[derive(Default)]
pub(super) struct Levels {
    ranges: Vec<Range<StateId>>,
    /// Where each level's ranges end.
    ends: Vec<u32>,
    paid: usize,
}

impl Levels {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn get(&self, depth: usize) -> &[Range<StateId>] {
        let start = depth.checked_sub(1).map_or(0, |above| self.ends[above]);
        &self.ranges[start as usize..self.ends[depth] as usize]
    }

    /// Adds a level, unless `ranges` is empty. Returns whether it did.
    pub(super) fn push(
        &mut self,
        ranges: impl Iterator<Item = Range<StateId>>,
        account: &Account,
    ) -> Result<bool, OutOfMemory> {
        let before = self.ranges.len();
        self.ranges.extend(ranges);
        if self.ranges.len() == before {
            return Ok(false);
        }
        // A deep, narrow graph needs as much memory here as in the store. A vector that grows may exist twice.
        account.cover(&mut self.paid, 2 * size_of_val(&self.ranges[..]) + size_of_val(&self.ends[..]))?;
        self.ends.push(self.ranges.len() as u32);
        Ok(true)
    }
}
