//! The index of the stored states: an open-addressed table that threads fill without locks.
//!
//! A slot holds 32 bits of hash above 32 bits of id, and never changes once filled. A state's home is the top bits of
//! its hash, so slots lie nearly in hash order, and growing is one pass that reads nothing but the table.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::StateId;
use crate::memory::{Holding, OutOfMemory};
use crate::store::words::{HUGE_PAGE, Words, prefetch};
use crate::system::WORD;

const FIRST_SIZE: usize = 1 << 10;

pub(super) struct Table {
    slots: Words,
    /// How far a hash is shifted right to give its home.
    shift: u32,
    /// How many states it takes before it must grow.
    pub(super) capacity: usize,
}

impl Table {
    pub(super) fn new(memory: &Holding<'_>) -> Result<Self, OutOfMemory> {
        memory.charge(FIRST_SIZE * WORD)?;
        Self::with_size(FIRST_SIZE)
    }

    fn with_size(size: usize) -> Result<Self, OutOfMemory> {
        let shift = 32u32.checked_sub(size.ilog2()).ok_or(OutOfMemory)?;
        Ok(Self { slots: Words::zeroed(size, 0).map_err(|_| OutOfMemory)?, shift, capacity: size / 4 * 3 })
    }

    #[inline(always)]
    pub(super) fn view(&self) -> View<'_> {
        View { slots: &self.slots, shift: self.shift }
    }

    /// The ids, nearly in the order of their hashes.
    pub(super) fn ids(&self) -> impl Iterator<Item = StateId> {
        self.slots.iter().filter_map(|slot| (slot.load(Relaxed) as u32).checked_sub(1))
    }

    /// Raises the capacity. Where memory allows no larger table, this one is filled further, at some cost in speed.
    pub(super) fn grow(&mut self, memory: &Holding<'_>) -> Result<(), OutOfMemory> {
        let size = self.slots.len();
        let larger = if size < HUGE_PAGE { size * 4 } else { size * 2 };
        if memory.charge((larger - size) * WORD).is_ok() {
            let old = std::mem::replace(self, Self::with_size(larger)?);
            self.absorb(old.slots);
        } else if self.capacity < size / 16 * 15 {
            self.capacity = size / 16 * 15;
        } else {
            return Err(OutOfMemory);
        }
        Ok(())
    }

    /// The old pages are released as the new ones are touched, so the two tables never cost more than the new one.
    fn absorb(&mut self, mut old: Words) {
        let view @ View { slots, .. } = self.view();
        let mut filled = [0; 256];
        for start in (0..old.len()).step_by(filled.len()) {
            // PERF: whether a slot is empty cannot be predicted, so the filled ones are gathered without a branch.
            let mut count = 0;
            for slot in &old[start..start + filled.len()] {
                filled[count % 256] = slot.load(Relaxed);
                count += usize::from(filled[count % 256] != 0);
            }
            for &slot in &filled[..count] {
                let mut position = view.home((slot >> 32) as u32);
                while slots[position].load(Relaxed) != 0 {
                    position = (position + 1) & (slots.len() - 1);
                }
                slots[position].store(slot, Relaxed);
            }
            let end = start + filled.len();
            if end % HUGE_PAGE == 0 {
                old.release(end - HUGE_PAGE..end);
            }
        }
    }
}

/// A table as a value that can stay in registers.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    slots: &'a [AtomicU64],
    shift: u32,
}

impl View<'_> {
    #[inline(always)]
    pub(super) fn home(&self, hash: u32) -> usize {
        (hash >> self.shift) as usize
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u32) {
        let home = self.home(hash);
        prefetch(&self.slots[home]);
        prefetch(&self.slots[(home + 2) & (self.slots.len() - 1)]);
    }

    /// The id that probably has this hash, or 0. It looks at three slots, with no branch to mispredict.
    #[inline(always)]
    pub(super) fn guess(&self, hash: u32) -> StateId {
        let pick = |distance: usize, otherwise: u32| {
            let slot = self.slots[(self.home(hash) + distance) & (self.slots.len() - 1)].load(Relaxed);
            std::hint::select_unpredictable((slot >> 32) as u32 == hash, slot as u32, otherwise)
        };
        pick(0, pick(1, pick(2, 0))).saturating_sub(1)
    }

    /// Advances `position` to the first slot that is empty or has this hash, and gives the id in it.
    #[inline(always)]
    pub(super) fn probe(&self, position: &mut usize, hash: u32) -> Option<StateId> {
        let slots = self.slots;
        loop {
            *position &= slots.len() - 1;
            let slot = slots[*position].load(Acquire);
            if slot == 0 {
                return None;
            }
            if (slot >> 32) as u32 == hash {
                return Some(slot as u32 - 1);
            }
            *position += 1;
        }
    }

    /// Fills an empty slot, unless another thread just has. Whoever then finds `id` sees the state written for it.
    #[inline(always)]
    pub(super) fn claim(&self, position: usize, hash: u32, id: StateId) -> bool {
        let slot = u64::from(hash) << 32 | u64::from(id + 1);
        self.slots[position].compare_exchange(0, slot, Release, Relaxed).is_ok()
    }
}
