//! The remembered steps of one process, by its place and by the values that they read.

use spin_lang::ir::Width;

use super::change::Steps;
use super::tracer::Bytes;
use crate::Machine;
use crate::hash::MIX;
use crate::semantics::machine::Process;
use crate::system::WORD;

/// A pid in some layout.
pub(super) struct Seat {
    /// The offset of the number of its place.
    at: usize,
    /// The number of the first place of its proctype.
    first: usize,
    /// How many words a key has. PERF: it is the same for all places, so that loops over a key are predicted.
    width: usize,
    tables: Box<[Table]>,
    slot_words: usize,
}

/// An open-addressed table. A slot is a word for its [`Steps`], or 0 if it is empty, and then its key.
#[derive(Clone)]
struct Table {
    /// All that the steps from this place have been seen to read. When that grows, the table starts again.
    reads: Bytes,
    /// The same, padded to the width of a key.
    key: Box<[(u32, u64)]>,
    slots: Box<[u64]>,
    /// One less than the number of slots.
    mask: usize,
    len: usize,
}

impl Seat {
    pub(super) fn new(machine: &Machine, process: Process<'_>) -> Self {
        let is_own =
            |place: &crate::semantics::machine::Place| place.size > 0 && place.proctype == process.place.proctype;
        let first = machine.places.iter().position(is_own).expect("it is at one of them");
        let count = machine.places[first..].iter().take_while(|place| is_own(place)).count();
        let tables = vec![Table::new(Bytes::default(), 1, 1); count].into();
        Self { at: process.locals - machine.place_width as usize, first, width: 1, tables, slot_words: 0 }
    }

    /// Which of its places the process is at.
    #[inline(always)]
    pub(super) fn index(&self, width: Width, state: &[u8]) -> usize {
        (width.load(state, self.at) as usize).wrapping_sub(self.first)
    }

    /// Whether `state` has a process of the right proctype here.
    #[inline(always)]
    pub(super) fn is_taken(&self, width: Width, state: &[u8]) -> bool {
        self.index(width, state) < self.tables.len()
    }

    /// The bytes that it takes.
    pub(super) fn size(&self) -> usize {
        self.slot_words * WORD
    }

    #[inline(always)]
    pub(super) fn find(&self, index: usize, state: &[[u8; WORD]]) -> Option<Steps> {
        let table = &self.tables[index];
        macro_rules! unrolled {
            ($($width:literal)*) => {
                match self.width {
                    $($width => {
                        let key: [u64; $width] = std::array::from_fn(|index| read(table.key[index], state));
                        table.probe(key.into_iter()).1
                    })*
                    _ => table.probe(table.project(state)).1,
                }
            };
        }
        Steps::from_word(unrolled!(1 2 3 4 5 6))
    }

    /// Remembers that from the place `index`, having made these `reads` in `state`, the process has these `steps`.
    pub(super) fn insert(&mut self, index: usize, reads: &Bytes, state: &[[u8; WORD]], steps: Steps) {
        let table = &mut self.tables[index];
        if table.reads.include(reads) {
            let is_wider = table.reads.0.len() > self.width;
            self.width = self.width.max(table.reads.0.len());
            for table in if is_wider { &mut self.tables[..] } else { &mut self.tables[index..=index] } {
                self.slot_words -= if table.len == 0 { 0 } else { table.slots.len() };
                *table = Table::new(std::mem::take(&mut table.reads), self.width, 1);
            }
        }
        let table = &mut self.tables[index];
        self.slot_words -= if table.len == 0 { 0 } else { table.slots.len() };
        if table.is_crowded() {
            table.grow();
        }
        table.put(steps.to_word(), &table.project(state).collect::<Vec<_>>());
        self.slot_words += table.slots.len();
    }
}

#[inline(always)]
fn read((word, bits): (u32, u64), state: &[[u8; WORD]]) -> u64 {
    u64::from_le_bytes(state[word as usize]) & bits
}

impl Table {
    fn new(reads: Bytes, width: usize, slots: usize) -> Self {
        let key = reads.0.iter().copied().chain(std::iter::repeat((0, 0))).take(width).collect();
        Self { reads, key, slots: vec![0; slots * (1 + width)].into(), mask: slots - 1, len: 0 }
    }

    #[inline(always)]
    fn project<'a>(&'a self, state: &'a [[u8; WORD]]) -> impl ExactSizeIterator<Item = u64> + Clone {
        self.key.iter().map(|&part| read(part, state))
    }

    /// Where the slot for `key` starts, and its first word.
    #[inline(always)]
    fn probe(&self, key: impl ExactSizeIterator<Item = u64> + Clone) -> (usize, u64) {
        let stride = 1 + key.len();
        let hash = key.clone().fold(0u64, |hash, word| (hash.rotate_left(29) ^ word).wrapping_mul(MIX));
        let mut index = ((hash ^ hash >> 32).wrapping_mul(MIX) >> 40) as usize;
        loop {
            index &= self.mask;
            let slot = &self.slots[index * stride..][..stride];
            let difference = key.clone().zip(&slot[1..]).fold(0, |all, (word, stored)| all | word ^ stored);
            if difference == 0 || slot[0] == 0 {
                return (index * stride, slot[0]);
            }
            index += 1;
        }
    }

    /// PERF: a second probe is a mispredicted branch, so a small table is kept nearly empty.
    fn is_crowded(&self) -> bool {
        (self.len + 1) * if self.len < 512 { 8 } else { 2 } > self.mask + 1
    }

    fn grow(&mut self) {
        let larger = Self::new(std::mem::take(&mut self.reads), self.key.len(), (2 * (self.mask + 1)).max(8));
        let old = std::mem::replace(self, larger);
        old.slots
            .chunks_exact(1 + old.key.len())
            .filter(|slot| slot[0] != 0)
            .for_each(|slot| self.put(slot[0], &slot[1..]));
    }

    fn put(&mut self, steps: u64, key: &[u64]) {
        let (start, _) = self.probe(key.iter().copied());
        self.slots[start] = steps;
        self.slots[start + 1..][..key.len()].copy_from_slice(key);
        self.len += 1;
    }
}
