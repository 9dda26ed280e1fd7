//! The set of the roots of a tree store. Each is mixed into a key that is only as long as its two ids need.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::log::Log;
use crate::hash::MIX;
use crate::memory::{Account, OutOfMemory};
use crate::store::keys::{Capacity, Insertion, Keys, NO_IDS};
use crate::store::{CHUNK, StateId};
use crate::threads;

/// How many pages of the log a thread puts back at a time.
const PIECE: usize = 16;

pub(super) struct Roots<'a> {
    keys: Keys<'a>,
    /// The bits of a key that are for the left id, and for the right one.
    bits: [u32; 2],
    /// Whether it keeps the position of each.
    has_ids: bool,
}

/// What the set must have room for.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub(super) roots: usize,
    pub(super) highest_ids: [usize; 2],
    /// A number above every position.
    pub(super) positions: usize,
}

impl<'a> Roots<'a> {
    pub(super) fn new(has_ids: bool, account: &'a Account) -> Result<Self, OutOfMemory> {
        Ok(Self { keys: Keys::new(account)?, bits: [0; 2], has_ids })
    }

    pub(super) fn meets(&self, need: Need) -> bool {
        need.roots <= self.keys.capacity() && self.is_wide_enough(need)
    }

    fn is_wide_enough(&self, Need { highest_ids, positions, .. }: Need) -> bool {
        (0..2).all(|side| bits(highest_ids[side]) <= self.bits[side])
            && (!self.has_ids || bits(positions) <= self.keys.id_bits().min(StateId::BITS))
    }

    /// Adds `roots`, which it must [have room for](Self::meets). A new one has the `position` of its index
    /// and of how many were new before it. `keys` is scratch space.
    pub(super) fn insert(
        &self,
        roots: &[u64],
        position: impl Fn(usize, usize) -> usize,
        keys: &mut Vec<u64>,
        out: &mut Insertion,
    ) {
        let (right, all) = (self.bits[1], self.keys.key_bits());
        let mask = u64::MAX >> (u64::BITS - all);
        // Each of these steps can be undone, so no two roots have one key.
        let mix = |key: u64| (key ^ key >> (all / 2)).wrapping_mul(MIX) & mask;
        keys.clear();
        keys.extend(
            roots.iter().map(|root| mix((root >> 32 << right | root & u64::from(u32::MAX)).wrapping_mul(MIX) & mask)),
        );
        match self.has_ids {
            true => self.keys.insert(keys, Some(|index, count| position(index, count) as StateId), out),
            false => self.keys.insert(keys, NO_IDS, out),
        }
    }

    /// Makes it meet `need`, and hold just the roots of `log`. If they are those that it has, it `is_current`.
    pub(super) fn rebuild(
        &mut self,
        need: Need,
        log: &Log<'_>,
        is_current: bool,
        threads: usize,
    ) -> Result<(), OutOfMemory> {
        // Ids come more slowly than states do, and each time that they outgrow their bits costs as much as growing.
        let least = need.highest_ids.map(|highest| bits(highest + highest / 2).min(u32::BITS));
        let id_bits = if self.has_ids { bits(4 * need.positions).min(StateId::BITS) } else { 0 };
        if self.has_ids && bits(need.positions) > id_bits {
            return Err(OutOfMemory);
        }
        let capacity = Capacity { keys: need.roots, key_bits: least[0] + least[1], id_bits };
        if !self.keys.renew(capacity, !is_current || !self.is_wide_enough(need))? {
            return Ok(());
        }
        let spare = self.keys.key_bits() - capacity.key_bits;
        let left = (least[0] + spare / 2).clamp(self.keys.key_bits().saturating_sub(u32::BITS), u32::BITS);
        self.bits = [left, self.keys.key_bits() - left];
        let next = AtomicUsize::new(0);
        let threads = threads.min(log.pages().div_ceil(PIECE * PIECE));
        threads::together(0..threads, |_| {
            let (mut roots, mut keys, mut insertion) = (Vec::new(), Vec::new(), Insertion::default());
            insertion.is_alone = threads == 1;
            let starts = std::iter::repeat_with(|| next.fetch_add(PIECE, Relaxed)).take_while(|&it| it < log.pages());
            starts.for_each(|start| {
                self.put_back(log, start..log.pages().min(start + PIECE), &mut roots, &mut keys, &mut insertion)
            });
        });
        Ok(())
    }

    fn put_back(
        &self,
        log: &Log<'_>,
        pages: std::ops::Range<usize>,
        roots: &mut Vec<u64>,
        keys: &mut Vec<u64>,
        out: &mut Insertion,
    ) {
        let mut positions = Vec::new();
        roots.clear();
        for page in pages {
            log.read(page, roots);
            positions.extend((page * CHUNK..).take(if self.has_ids { roots.len() - positions.len() } else { 0 }));
        }
        self.insert(roots, |index, _| positions[index], keys, out);
    }
}

fn bits(number: usize) -> u32 {
    usize::BITS - number.leading_zeros()
}
