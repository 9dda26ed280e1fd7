//! The cache entries of one group, by its location and by the values that they read.

use spin_engine::bits::{LANES, ones};
use spin_engine::hash::MIX;
use spin_engine::system::WORD;

use super::budget::Budget;
use super::change::ChangeList;
use super::tracer::Bytes;
use crate::machine::{ControlLocation, Machine, Process};

/// Keys of fewer words than this are looked up by unrolled loops.
const LONG_KEY: usize = 7;

/// Up to this many keys, a table is kept nearly empty. PERF: a second probe is a mispredicted branch.
const FEW_KEYS: usize = 512;

/// A group is futile if it has so many misses in fewer than that many times as many states.
const TRIAL: usize = 20_000;
const FUTILE: usize = 3;

/// The entries of a group in some layout, with a table for each location of its process.
#[derive(Default)]
pub(super) struct GroupCache {
    /// The offsets of the low and the high byte of the number of its location, and which bits of those two count.
    at: [usize; 2],
    bits: u16,
    /// The number of the first location of its proctype.
    first: usize,
    tables: Box<[Table]>,
    trial: Trial,
    /// Whether it has been found to read too much for its keys to come again. It then has no entries.
    pub(super) is_futile: bool,
}

/// A count of how often the steps of a group were not known.
#[derive(Default)]
struct Trial {
    misses: usize,
    /// The states that had been expanded when it began.
    start: usize,
}

/// An open-addressed table. A slot is a word for its [`ChangeList`], or 0 if it is empty, and then its key.
#[derive(Clone)]
pub(super) struct Table {
    /// All that the steps from this location have been seen to read. When that grows, the table starts again.
    reads: Bytes,
    slots: Box<[u64]>,
    /// How far a hash is shifted right to give the index of a slot.
    shift: u32,
    len: usize,
    /// False for a location of another proctype, whose number lies among those of this one.
    is_own: bool,
}

impl GroupCache {
    /// The tables for a group that depends on the location of `process`, or on none.
    pub(super) fn new(machine: &Machine, process: Option<Process<'_>>) -> Self {
        let table = |is_own| Table { is_own, ..Table::default() };
        let Some(process) = process else { return Self { tables: [table(true)].into(), ..Self::default() } };
        let is_own = |it: &ControlLocation| it.size > 0 && it.proctype == process.location.proctype;
        let (locations, header) = (&machine.locations, machine.location_width as usize);
        let (first, last) =
            locations.iter().position(is_own).zip(locations.iter().rposition(is_own)).expect("it has one");
        let tables = locations[first..=last].iter().map(|location| table(is_own(location))).collect();
        let (at, bits) = ([process.locals - header, process.locals - 1], if header == 1 { 0xff } else { 0xffff });
        Self { at, bits, first, tables, ..Self::default() }
    }

    /// Which of its locations the process is at.
    #[inline(always)]
    fn index(&self, state: &[[u8; WORD]]) -> usize {
        usize::from(u16::from_le_bytes(self.at.map(|at| state.as_flattened()[at])) & self.bits).wrapping_sub(self.first)
    }

    /// Whether `state` has a process of the right proctype here.
    #[inline(always)]
    pub(super) fn is_taken(&self, state: &[[u8; WORD]]) -> bool {
        self.tables.get(self.index(state)).is_some_and(|table| table.is_own)
    }

    /// The steps in `state`, in which the group is taken.
    #[inline(always)]
    pub(super) fn find(&self, state: &[[u8; WORD]]) -> ChangeList {
        let table = &self.tables[self.index(state)];
        table.find(state, table.width())
    }

    /// The bytes of its location, if it has one.
    pub(super) fn location(&self) -> Bytes {
        (self.bits != 0).then(|| self.at[0]..self.at[1] + 1).into_iter().collect()
    }

    /// Like [`Self::find`], with what else was read to find them.
    pub(super) fn entry(&self, state: &[[u8; WORD]]) -> Option<(&Bytes, ChangeList)> {
        Some((&self.tables[self.index(state)].reads, self.find(state))).filter(|it| it.1 != ChangeList::UNKNOWN)
    }

    /// Looks up the steps in each of `states`, which take `stride` words. They are unknown where the group is not taken.
    ///
    /// PERF: the states are taken by the length of their keys, so that each loop has no branch to mispredict.
    pub(super) fn find_many(&self, states: &[[u8; WORD]], stride: usize, found: &mut [ChangeList; LANES]) {
        // For each of the three bits of a width, the lanes that have it.
        let (mut tables, mut planes) = ([&self.tables[0]; LANES], [0u64; 3]);
        for (lane, state) in states.chunks_exact(stride).enumerate().take(LANES) {
            found[lane] = self.tables.get(self.index(state)).map_or(ChangeList::UNKNOWN, |table| {
                let width = table.reads.0.len().min(LONG_KEY) as u64;
                (0..).zip(&mut planes).for_each(|(bit, plane)| *plane |= (width >> bit & 1) << lane);
                tables[lane] = table;
                // This is the answer if the key is empty, and is replaced below if not.
                ChangeList(table.slots[0])
            });
        }
        let lanes = |width: usize| {
            let matching = (0..).zip(planes).map(|(bit, plane)| if width >> bit & 1 == 1 { plane } else { !plane });
            ones(matching.fold(u64::MAX, |all, plane| all & plane)).map(|lane| (lane, tables[lane % LANES]))
        };
        macro_rules! unrolled {
            ($($width:literal)*) => {$(
                for (lane, table) in lanes($width) {
                    let (parts, state) = (&table.reads.0[..$width], &states[lane * stride..]);
                    let key: [u64; $width] = std::array::from_fn(|index| read(parts[index], state));
                    found[lane % LANES] = table.probe(key.iter().copied()).1;
                }
            )*};
        }
        unrolled!(1 2 3 4 5 6);
        for (lane, table) in lanes(LONG_KEY) {
            found[lane % LANES] = table.find(&states[lane * stride..], table.width());
        }
    }

    /// Counts a miss, and gives the group up if too many of the latest states have had one.
    pub(super) fn note_miss(&mut self, budget: &mut Budget) {
        self.trial.misses += 1;
        if self.trial.misses < TRIAL {
            return;
        }
        let ended = std::mem::replace(&mut self.trial, Trial { misses: 0, start: budget.states() });
        if budget.states() - ended.start < FUTILE * TRIAL {
            self.is_futile = true;
            for table in &mut self.tables {
                budget.resize(std::mem::replace(table, Table { is_own: table.is_own, ..Table::default() }).size(), 0);
            }
        }
    }

    /// Caches that the process has these `steps` in `state`, having made these `reads`.
    pub(super) fn insert(&mut self, state: &[[u8; WORD]], mut reads: Bytes, steps: ChangeList, budget: &mut Budget) {
        // The location has chosen the table already.
        self.at.into_iter().filter(|_| self.bits != 0).for_each(|byte| reads.remove(byte));
        let index = self.index(state);
        let table = &mut self.tables[index];
        let before = table.size();
        table.insert(state, &reads, steps);
        budget.resize(before, table.size());
    }
}

#[inline(always)]
fn read((word, bits): (u32, u64), state: &[[u8; WORD]]) -> u64 {
    u64::from_le_bytes(state[word as usize]) & bits
}

impl Default for Table {
    fn default() -> Self {
        Self::new(Bytes::default(), 2)
    }
}

impl Table {
    fn new(reads: Bytes, slots: usize) -> Self {
        Self {
            slots: vec![0; slots * (1 + reads.0.len())].into(),
            reads,
            shift: u64::BITS - slots.ilog2(),
            len: 0,
            is_own: true,
        }
    }

    /// The words in a key.
    #[inline(always)]
    pub(super) fn width(&self) -> usize {
        self.reads.0.len()
    }

    /// The bytes that it takes, once it has a key.
    pub(super) fn size(&self) -> usize {
        if self.len == 0 { 0 } else { size_of_val(&*self.slots) }
    }

    /// What it holds for `state`. The caller gives it its own `width`, as a constant if the loops are to be unrolled.
    #[inline(always)]
    pub(super) fn find(&self, state: &[[u8; WORD]], width: usize) -> ChangeList {
        self.probe(self.reads.0[..width].iter().map(|&part| read(part, state))).1
    }

    /// Holds `steps` for the states that agree with `state` in what is read, which from now on includes `reads`.
    pub(super) fn insert(&mut self, state: &[[u8; WORD]], reads: &Bytes, steps: ChangeList) {
        if self.reads.include(reads) {
            *self = Self::new(std::mem::take(&mut self.reads), 2);
        }
        if self.is_crowded() {
            self.grow();
        }
        self.put(steps.0, &Vec::from_iter(self.reads.0.iter().map(|&part| read(part, state))));
    }

    /// Where the slot for `key` starts, and what it holds.
    #[inline(always)]
    fn probe(&self, key: impl ExactSizeIterator<Item = u64> + Clone) -> (usize, ChangeList) {
        let stride = 1 + key.len();
        let hash = key.clone().fold(0u64, |hash, word| (hash.rotate_left(29) ^ word).wrapping_mul(MIX));
        let mut index = (hash >> self.shift) as usize;
        loop {
            let slot = &self.slots[index * stride..][..stride];
            let difference = key.clone().zip(&slot[1..]).fold(0, |all, (word, stored)| all | word ^ stored);
            if difference == 0 || slot[0] == 0 {
                return (index * stride, ChangeList(slot[0]));
            }
            index = (index + 1) % self.capacity();
        }
    }

    #[inline(always)]
    fn capacity(&self) -> usize {
        1 << (u64::BITS - self.shift)
    }

    fn is_crowded(&self) -> bool {
        (self.len + 1) * if self.len < FEW_KEYS { 8 } else { 2 } > self.capacity()
    }

    fn grow(&mut self) {
        let larger = Self::new(std::mem::take(&mut self.reads), (2 * self.capacity()).max(8));
        let old = std::mem::replace(self, larger);
        old.slots
            .chunks_exact(1 + self.reads.0.len())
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
