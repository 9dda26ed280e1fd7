//! Translates between states and vectors. Each slot has a level, and each of its values a symbol.
//!
//! Symbols count up as values are met, so no diagram depends on what numbers stand for the values of Rust. The symbol 0 is
//! for zeros, and for a slot that a layout does not have.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use super::algebra::{ANY, Change, Level, change};
use crate::forest::Symbol;
use crate::partition::{Layout, MAX_SLOTS, MAX_VALUES, Unfit};
use crate::rules::Bits;
use crate::system::WORD;

type Slot = Range<usize>;
type Values = IndexSet<u64, hashbrown::DefaultHashBuilder>;

/// The slots from level 1 up, each with its values.
pub(super) struct Encoding(IndexMap<Slot, Values>);

/// Where the slots of one layout are.
pub(super) struct Format {
    pub(super) len: usize,
    /// The levels of its sets.
    pub(super) height: Level,
    /// By rising level.
    slots: Vec<(Level, Slot)>,
}

impl Encoding {
    pub(super) fn new(order: &[Slot]) -> Self {
        Self(order.iter().map(|slot| (slot.clone(), Values::from_iter([0]))).collect())
    }

    pub(super) fn height(&self) -> Level {
        self.0.len() as Level
    }

    /// The level of `slot`. A new one goes on top, which leaves every diagram as it is.
    pub(super) fn level(&mut self, slot: &Slot) -> Level {
        let entry = self.0.entry(slot.clone());
        let level = entry.index() as Level + 1;
        entry.or_insert_with(|| Values::from_iter([0]));
        level
    }

    pub(super) fn format(&mut self, layout: &Layout) -> Result<Format, Unfit> {
        let mut slots = Vec::from_iter(layout.slots.iter().map(|slot| (self.level(slot), slot.clone())));
        slots.sort_by_key(|&(level, _)| level);
        let height = slots.last().expect("a layout has a slot").0;
        (self.0.len() <= MAX_SLOTS).then_some(Format { len: layout.len, height, slots }).ok_or(Unfit::Slots)
    }

    fn symbol(&mut self, level: Level, bytes: &[u8]) -> Result<Symbol, Unfit> {
        let value = bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        let (symbol, _) = self.0[level as usize - 1].insert_full(value);
        (symbol < MAX_VALUES).then_some(symbol as Symbol).ok_or(Unfit::Values)
    }

    /// The symbol of `state` at each level, from 1 up.
    pub(super) fn encode(&mut self, format: &Format, state: &[u8]) -> Result<Vec<(Level, Symbol)>, Unfit> {
        let mut vector = Vec::from_iter((1..=format.height).map(|level| (level, 0)));
        for (level, slot) in &format.slots {
            vector[*level as usize - 1].1 = self.symbol(*level, &state[slot.clone()])?;
        }
        Ok(vector)
    }

    pub(super) fn decode(&self, format: &Format, vector: &[Symbol], state: &mut Vec<u8>) {
        state.clear();
        state.resize(format.len, 0);
        for (level, slot) in &format.slots {
            let value = self.0[*level as usize - 1][vector[*level as usize] as usize];
            state[slot.clone()].iter_mut().zip(value.to_le_bytes()).for_each(|(byte, value)| *byte = value);
        }
    }

    /// The path of a relation for a step that has passed these `tests`, and has set the bytes `written` of its `target`.
    pub(super) fn changes(
        &mut self,
        (from, to): (&Format, &Format),
        tests: &[(Level, Symbol)],
        (target, written): (&[u8], &Bits),
    ) -> Result<Vec<(Level, Change)>, Unfit> {
        let mut changes = Vec::from_iter(tests.iter().map(|&(level, symbol)| (level, change(symbol, ANY))));
        let mut write = |level, symbol| match tests.binary_search_by_key(&level, |test| test.0) {
            Ok(index) if tests[index].1 == symbol => {}
            Ok(index) => changes[index].1 = change(tests[index].1, symbol),
            Err(_) => changes.push((level, change(ANY, symbol))),
        };
        let is_transfer = !std::ptr::eq(from, to);
        for (level, slot) in &to.slots {
            if covered(written, slot) > 0 || is_transfer && !from.has(*level) {
                write(*level, self.symbol(*level, &target[slot.clone()])?);
            }
        }
        from.slots.iter().filter(|(level, _)| is_transfer && !to.has(*level)).for_each(|&(level, _)| write(level, 0));
        changes.sort_unstable();
        Ok(changes)
    }
}

impl Format {
    fn has(&self, level: Level) -> bool {
        self.slots.binary_search_by_key(&level, |slot| slot.0).is_ok()
    }

    /// The rising levels that some steps depend on: those that they read, and those of which one writes only a part.
    pub(super) fn tested(&self, reads: &Bits, writes: &[Bits]) -> impl Iterator<Item = Level> {
        let is_tested = |slot: &Slot| {
            covered(reads, slot) > 0 || writes.iter().any(|bits| (1..slot.len()).contains(&covered(bits, slot)))
        };
        self.slots.iter().filter(move |(_, slot)| is_tested(slot)).map(|&(level, _)| level)
    }
}

/// How many bytes of `slot` are among `bits`.
pub(super) fn covered(bits: &Bits, slot: &Slot) -> usize {
    let words = bits[bits.partition_point(|&(word, _)| (word as usize) < slot.start / WORD)..].iter();
    let count = |&(word, bits): &(u32, u64)| {
        let start = word as usize * WORD;
        (slot.start.max(start)..slot.end.min(start + WORD)).filter(|byte| bits >> (byte % WORD * 8) & 1 == 1).count()
    };
    words.take_while(|&&(word, _)| word as usize * WORD < slot.end).map(count).sum()
}
