//! Gives each distinct word of a tree a small id. What a word means depends on where in a tree it is used.

use std::sync::RwLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use crate::bits::{LANES, ones, sift};
use crate::hash::MIX;
use crate::memory::{Account, Holding, OutOfMemory};
use crate::store::NO_PANIC;

/// The slots for each word that there is room for. PERF: a word that is not in its first slot is a mispredicted branch.
const SPARSENESS: usize = 4;

const FIRST_CAPACITY: usize = 1 << 9;

pub(super) struct Nodes<'a> {
    table: RwLock<Table>,
    /// The ids that have been dealt out, and those that threads may be about to take.
    reserved: AtomicUsize,
    memory: Holding<'a>,
}

/// An open-addressed table. No word has the id 0, which marks an empty slot.
struct Table {
    slots: Vec<AtomicU32>,
    /// By id. A thread that loses a race leaves one that no slot leads to.
    words: Vec<AtomicU64>,
    len: AtomicU32,
}

impl<'a> Nodes<'a> {
    pub(super) fn new(account: &'a Account) -> Self {
        let table = Table { slots: vec![0.into(), 0.into()], words: vec![0.into()], len: 0.into() };
        Self { table: RwLock::new(table), reserved: AtomicUsize::new(1), memory: account.holding() }
    }

    /// No id is higher.
    pub(super) fn len(&self) -> usize {
        self.table.read().expect(NO_PANIC).len.load(Relaxed) as usize
    }

    /// Replaces the one at `side` among each `STEP` of `words` with its id. `misses` is scratch space.
    #[inline(always)]
    pub(super) fn intern<const STEP: usize>(
        &self,
        words: &mut [u64],
        side: usize,
        misses: &mut Vec<u32>,
    ) -> Result<(), OutOfMemory> {
        let table = self.table.read().expect(NO_PANIC);
        let (slots, known, shift) = (&table.slots[..], &table.words[..], table.shift());
        assert!(!slots.is_empty() && !known.is_empty());
        misses.clear();
        for (start, block) in (side as u32..).step_by(STEP * LANES).zip(words.chunks_mut(STEP * LANES)) {
            let mut ids = [0; LANES];
            for (id, words) in ids.iter_mut().zip(block.chunks_exact(STEP)) {
                *id = slots[home(words[side % STEP], shift) & (slots.len() - 1)].load(Acquire);
            }
            let missed = sift(block.chunks_exact_mut(STEP).zip(&ids), |(words, &id)| {
                let word = &mut words[side % STEP];
                let is_found = (id != 0) & (known[id as usize & (known.len() - 1)].load(Relaxed) == *word);
                *word = std::hint::select_unpredictable(is_found, id.into(), *word);
                !is_found
            });
            misses.extend(ones(missed).map(|lane| start + (lane * STEP) as u32));
        }
        drop(table);
        if misses.is_empty() { Ok(()) } else { self.intern_slowly(words, misses) }
    }

    fn intern_slowly(&self, words: &mut [u64], indices: &[u32]) -> Result<(), OutOfMemory> {
        let (capacity, grow) = (|it: &Table| it.words.len(), |it: &mut Table| it.grow(&self.memory));
        let table = crate::store::make_room(&self.table, &self.reserved, indices.len(), capacity, grow)?;
        let mut taken = 0;
        for &index in indices {
            words[index as usize] = table.intern(words[index as usize], &mut taken).into();
        }
        self.reserved.fetch_sub(indices.len() - taken, Relaxed);
        Ok(())
    }

    /// Replaces every `step`th of `ids` with its word.
    pub(super) fn read(&self, ids: &mut [u64], step: usize) {
        let words = &self.table.read().expect(NO_PANIC).words;
        ids.iter_mut().step_by(step).for_each(|id| *id = words[*id as usize].load(Relaxed));
    }
}

impl Table {
    /// Counts in `taken` if it uses up an id.
    #[inline(always)]
    fn intern(&self, word: u64, taken: &mut usize) -> u32 {
        let (mut at, mut own) = (home(word, self.shift()), None);
        loop {
            match self.slots[at].load(Acquire) {
                0 => {
                    let id = *own.get_or_insert_with(|| {
                        let id = self.len.fetch_add(1, Relaxed) + 1;
                        self.words[id as usize].store(word, Relaxed);
                        *taken += 1;
                        id
                    });
                    if self.slots[at].compare_exchange(0, id, Release, Relaxed).is_ok() {
                        return id;
                    }
                }
                id if self.words[id as usize].load(Relaxed) == word => return id,
                _ => at = (at + 1) & (self.slots.len() - 1),
            }
        }
    }

    #[inline(always)]
    fn shift(&self) -> u32 {
        u64::BITS - self.slots.len().ilog2()
    }

    fn grow(&mut self, memory: &Holding<'_>) -> Result<(), OutOfMemory> {
        let capacity = FIRST_CAPACITY.max(2 * self.words.len());
        u32::try_from(capacity - 1).map_err(|_| OutOfMemory)?;
        memory.charge((capacity - self.words.len()) * (size_of::<u64>() + SPARSENESS * size_of::<u32>()))?;
        let old = std::mem::take(&mut self.slots);
        self.words.resize_with(capacity, AtomicU64::default);
        self.slots.resize_with(SPARSENESS * capacity, AtomicU32::default);
        for id in old.into_iter().map(AtomicU32::into_inner).filter(|&id| id != 0) {
            let home = home(self.words[id as usize].load(Relaxed), self.shift());
            let mut probes = (home..).map(|at| &self.slots[at & (self.slots.len() - 1)]);
            probes.find(|slot| slot.load(Relaxed) == 0).expect("half are empty").store(id, Relaxed);
        }
        Ok(())
    }
}

#[inline(always)]
fn home(word: u64, shift: u32) -> usize {
    ((word ^ word >> 31).wrapping_mul(MIX) >> shift) as usize
}
