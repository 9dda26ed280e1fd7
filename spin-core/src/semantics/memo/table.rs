//! The remembered steps of one process, by its place and by the values that they read.

use super::change::Steps;
use super::tracer::Bytes;
use crate::Machine;
use crate::hash::MIX;
use crate::semantics::machine::{Place, Process};
use crate::system::WORD;

/// A pid in some layout.
pub(super) struct Seat {
    /// The offsets of the low and the high byte of the number of its place, and which bits of those two count.
    at: [usize; 2],
    bits: u16,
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
    /// How far a hash is shifted right to give the index of a slot.
    shift: u32,
    len: usize,
}

impl Seat {
    pub(super) fn new(machine: &Machine, process: Process<'_>) -> Self {
        let is_own = |place: &Place| place.size > 0 && place.proctype == process.place.proctype;
        let first = machine.places.iter().position(is_own).expect("it is at one of them");
        let count = machine.places[first..].iter().take_while(|place| is_own(place)).count();
        let (tables, header) = (vec![Table::new(Bytes::default(), 1, 2); count].into(), machine.place_width as usize);
        let (at, bits) = ([process.locals - header, process.locals - 1], if header == 1 { 0xff } else { 0xffff });
        Self { at, bits, first, width: 1, tables, slot_words: 0 }
    }

    /// Which of its places the process is at.
    #[inline(always)]
    fn index(&self, state: &[[u8; WORD]]) -> usize {
        usize::from(u16::from_le_bytes(self.at.map(|at| state.as_flattened()[at])) & self.bits).wrapping_sub(self.first)
    }

    /// Whether `state` has a process of the right proctype here.
    #[inline(always)]
    pub(super) fn is_taken(&self, state: &[[u8; WORD]]) -> bool {
        self.index(state) < self.tables.len()
    }

    /// The bytes that it takes.
    pub(super) fn size(&self) -> usize {
        self.slot_words * WORD
    }

    /// Looks up the steps in each of `states`, which are unknown if the seat is not taken.
    #[inline(always)]
    pub(super) fn find<'a>(&self, states: impl Iterator<Item = &'a [[u8; WORD]]>, found: &mut [Steps]) {
        let tables = states.zip(found).map(|(state, found)| (self.tables.get(self.index(state)), state, found));
        macro_rules! unrolled {
            ($($width:literal)*) => {
                match self.width {
                    $($width => for (table, state, found) in tables {
                        *found = table.map_or(Steps::UNKNOWN, |table| {
                            let parts = &table.key[..$width];
                            let key: [u64; $width] = std::array::from_fn(|index| read(parts[index], state));
                            table.probe(key.iter().copied()).1
                        });
                    })*
                    _ => for (table, state, found) in tables {
                        *found = table.map_or(Steps::UNKNOWN, |table| table.probe(table.project(state)).1);
                    },
                }
            };
        }
        unrolled!(1 2 3 4 5 6);
    }

    /// Remembers that the process has these `steps` in `state`, having made these `reads`.
    pub(super) fn insert(&mut self, state: &[[u8; WORD]], reads: &Bytes, steps: Steps) {
        let index = self.index(state);
        let table = &mut self.tables[index];
        if table.reads.include(reads) {
            let is_wider = table.reads.0.len() > self.width;
            self.width = self.width.max(table.reads.0.len());
            for table in if is_wider { &mut self.tables[..] } else { &mut self.tables[index..=index] } {
                self.slot_words -= if table.len == 0 { 0 } else { table.slots.len() };
                *table = Table::new(std::mem::take(&mut table.reads), self.width, 2);
            }
        }
        let table = &mut self.tables[index];
        self.slot_words -= if table.len == 0 { 0 } else { table.slots.len() };
        if table.is_crowded() {
            table.grow();
        }
        table.put(steps.0, &table.project(state).collect::<Vec<_>>());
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
        Self { reads, key, slots: vec![0; slots * (1 + width)].into(), shift: u64::BITS - slots.ilog2(), len: 0 }
    }

    #[inline(always)]
    fn project<'a>(&'a self, state: &'a [[u8; WORD]]) -> impl ExactSizeIterator<Item = u64> + Clone {
        self.key.iter().map(|&part| read(part, state))
    }

    /// Where the slot for `key` starts, and what it holds.
    #[inline(always)]
    fn probe(&self, key: impl ExactSizeIterator<Item = u64> + Clone) -> (usize, Steps) {
        let stride = 1 + key.len();
        let hash = key.clone().fold(0u64, |hash, word| (hash.rotate_left(29) ^ word).wrapping_mul(MIX));
        let mut index = (hash >> self.shift) as usize;
        loop {
            let slot = &self.slots[index * stride..][..stride];
            let difference = key.clone().zip(&slot[1..]).fold(0, |all, (word, stored)| all | word ^ stored);
            if difference == 0 || slot[0] == 0 {
                return (index * stride, Steps(slot[0]));
            }
            index = (index + 1) % self.capacity();
        }
    }

    #[inline(always)]
    fn capacity(&self) -> usize {
        1 << (u64::BITS - self.shift)
    }

    /// PERF: a second probe is a mispredicted branch, so a small table is kept nearly empty.
    fn is_crowded(&self) -> bool {
        (self.len + 1) * if self.len < 512 { 8 } else { 2 } > self.capacity()
    }

    fn grow(&mut self) {
        let larger = Self::new(std::mem::take(&mut self.reads), self.key.len(), (2 * self.capacity()).max(8));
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
