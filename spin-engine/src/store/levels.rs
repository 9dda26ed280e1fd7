//! The states of a breadth-first search, by depth. An archive holds their bytes, so a level is just ranges of positions.

use std::ops::Range;

use super::{Archive, Position, StateId, Writer};
use crate::memory::{Account, Holding, OutOfMemory};
use crate::settings::Store;
use crate::system::Batch;

/// [`Store::Auto`] moves to the tree at this many states, or bytes. Before that, moving would cost more than it gains.
const MANY: usize = 100_000;
const BULKY: usize = 4 << 20;

/// But not with fewer bytes than this for each level. The tree spends time on each, so it does not suit a narrow graph.
const NARROW: usize = 1 << 10;

/// The frontier of a breadth-first search, and the levels before it.
pub(crate) struct Levels<'a> {
    store: Box<dyn Archive + 'a>,
    /// Whether it may yet move to the tree store.
    may_move: bool,
    has_ids: bool,
    /// By the ids that the states had before it moved, those that they have now.
    pub(crate) renumbering: Option<Vec<StateId>>,
    ranges: Vec<Range<Position>>,
    /// Where each level's ranges end.
    ends: Vec<usize>,
    memory: Holding<'a>,
    paid: usize,
}

impl<'a> Levels<'a> {
    /// No levels yet, in a lossless store of this `kind`, which gives ids if it `has_ids`.
    pub(crate) fn new(kind: Store, has_ids: bool, account: &'a Account) -> Result<Self, OutOfMemory> {
        let store = super::archive(kind, has_ids, account)?;
        Ok(Self {
            store,
            may_move: kind == Store::Auto,
            has_ids,
            renumbering: None,
            ranges: Vec::new(),
            ends: Vec::new(),
            memory: account.holding(),
            paid: 0,
        })
    }

    /// What is inserted here goes into the next level.
    pub(crate) fn store(&self) -> &(dyn Archive + 'a) {
        &*self.store
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn get(&self, depth: usize) -> &[Range<Position>] {
        &self.ranges[depth.checked_sub(1).map_or(0, |above| self.ends[above])..self.ends[depth]]
    }

    /// A number above every position in a level.
    pub(crate) fn position_limit(&self) -> Position {
        self.ranges.iter().map(|range| range.end).max().unwrap_or(0)
    }

    /// The depth of the last level that has states.
    pub(crate) fn depth(&self) -> usize {
        self.ends.iter().rposition(|end| Some(end) < self.ends.last()).map_or(0, |above| above + 1)
    }

    /// Makes a level of the states that were added since the last. Returns whether there were any.
    pub(crate) fn close(&mut self) -> Result<bool, OutOfMemory> {
        let before = self.ranges.len();
        self.store.seal(&mut self.ranges)?;
        if self.ranges.len() == before {
            self.ends.push(before);
            return Ok(false);
        }
        // A deep, narrow graph needs as much memory here as in the store. A vector that grows may exist twice.
        self.memory.cover(&mut self.paid, 2 * size_of_val(&self.ranges[..]) + size_of_val(&self.ends[..]))?;
        self.ends.push(self.ranges.len());
        if self.may_move && self.is_worth_compressing() {
            self.may_move = false;
            if let Some(compressed) = self.copy_to(Store::Tree) {
                *self = compressed;
            }
        }
        Ok(true)
    }

    fn is_worth_compressing(&self) -> bool {
        let (states, size) = (self.store.len(), self.store.state_size());
        states * size >= self.len() * NARROW && (states >= MANY || states * size >= BULKY)
    }

    /// The same levels in a store of another `kind`, which must not mind that the states are padded. A limit gives none.
    fn copy_to(&self, kind: Store) -> Option<Self> {
        let mut copy = Self::new(kind, self.has_ids, self.memory.account()).ok()?;
        let (mut words, mut batch, mut writer) = (Vec::new(), Batch::default(), Writer::default());
        let mut ids = vec![0; if self.has_ids { self.position_limit() } else { 0 }];
        for depth in 0..self.len() {
            for share in super::shares(self.get(depth)) {
                if crate::watchdog::is_stopped() {
                    return None;
                }
                self.store.read(share.clone(), &mut words);
                batch.clear();
                super::split(&words, share.clone()).for_each(|(_, state)| batch.push(state));
                copy.store.insert(&mut writer, &batch).ok()?;
                share.zip(&writer.ids).for_each(|(old, &new)| ids[old] = new);
            }
            copy.close().ok()?;
        }
        Some(Self { renumbering: Some(ids), ..copy })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;
    use crate::system::WORD;
    use crate::watchdog;

    #[test]
    fn a_limit_ends_the_move_to_another_store() {
        let settings = Settings { max_time: Some(std::time::Duration::ZERO), ..Settings::default() };
        let copies = watchdog::supervise(&settings, || {
            let (account, mut batch) = (Account::default(), Batch::default());
            let mut levels = Levels::new(Store::Exact, false, &account).unwrap();
            batch.push(&[1; WORD]);
            levels.store().insert(&mut Writer::default(), &batch).unwrap();
            levels.close().unwrap();
            watchdog::start_clock(std::time::Instant::now());
            while !watchdog::is_stopped() {
                std::thread::yield_now();
            }
            levels.copy_to(Store::Tree).is_some()
        });
        assert!(matches!(copies, Ok(false)));
    }
}
