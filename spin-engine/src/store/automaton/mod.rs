//! The visited set as a minimised automaton (Holzmann and Puri, 1999), and each level as another.
//!
//! Its size follows the structure of the set and not the number of states: independent processes cost the sum of their
//! sizes and not the product. A state is spelt as the bytes in which it differs from the first, each with its offset, so
//! constants and padding cost nothing.
//!
//! Changing an automaton for each state would be very slow. So the latest states go into a small exact store, which
//! also answers most lookups, and the new ones among them are merged in together. Threads hold a read lock while they
//! look states up, and the write lock is for merging.

mod dfa;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{OnceLock, RwLock, RwLockReadGuard};

use self::dfa::{Dfa, END};
use super::lanes::Lanes;
use super::{Archive, Exact, NO_PANIC, Position, Visited, Writer};
use crate::forest::{EMPTY, Node, Symbol};
use crate::memory::{Account, Holding, OutOfMemory};
use crate::settings::Store;
use crate::system::{Batch, WORD};

/// The latest states may take this many bytes, or a quarter as many as the automaton.
const LATEST_BYTES: usize = 4 << 20;

/// A symbol has 24 bits for the offset. A model's state is at most half this long, and observers add the rest.
const LONGEST: usize = 1 << 24;

pub(super) struct Automaton<'a> {
    parts: RwLock<Parts<'a>>,
    /// A lane is locked only by a thread that has locked the parts.
    lanes: Lanes<Lane>,
    first: OnceLock<Vec<[u8; WORD]>>,
    len: AtomicUsize,
    state_size: AtomicUsize,
    memory: Holding<'a>,
}

struct Parts<'a> {
    dfa: Dfa<'a>,
    /// Every state that has been merged.
    visited: Node,
    /// Those of them that came since the store was sealed.
    unsealed: Node,
    /// The others by level, each with its first position. A state's position follows its rank in its level.
    levels: Vec<(Position, Node)>,
    sealed: usize,
    paid: usize,
    /// The states that were inserted lately, new or not. It has all that are not merged yet.
    latest: Exact<'a>,
}

#[derive(Default)]
struct Lane {
    /// The new states that are not merged yet, spelt end to end.
    symbols: Vec<Symbol>,
    paid: usize,
}

impl Visited for Automaton<'_> {
    fn insert(&self, writer: &mut Writer, batch: &Batch) -> Result<(), OutOfMemory> {
        let parts = self.parts();
        parts.latest.insert(writer, batch)?;
        if parts.latest.state_size() >= LONGEST {
            return Err(OutOfMemory);
        }
        self.state_size.fetch_max(parts.latest.state_size(), Relaxed);
        let mut lane = self.lanes.of(writer.lane);
        let Lane { symbols, paid } = &mut *lane;
        writer.fresh.retain(|&index| {
            let start = symbols.len();
            self.spell(batch.state(index as usize).as_chunks().0, symbols);
            let is_new = !parts.dfa.accepts(parts.visited, &symbols[start..]);
            if !is_new {
                symbols.truncate(start);
            }
            is_new
        });
        self.len.fetch_add(writer.fresh.len(), Relaxed);
        // As much again is for sorting them.
        self.memory.cover(paid, 2 * size_of_val(&symbols[..]))?;
        let is_full = parts.is_full();
        drop((lane, parts));
        if is_full {
            let parts = &mut *self.parts.write().expect(NO_PANIC);
            if parts.is_full() {
                parts.merge(&self.lanes)?;
                parts.latest = Exact::new(self.memory.account())?;
            }
        }
        Ok(())
    }

    fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    fn state_size(&self) -> usize {
        self.state_size.load(Relaxed)
    }

    fn kind(&self) -> Store {
        Store::Automaton
    }

    fn sample(&self, count: usize) -> Vec<Vec<u8>> {
        self.parts().latest.sample(count)
    }
}

impl Archive for Automaton<'_> {
    fn seal(&mut self, positions: &mut Vec<Range<Position>>) -> Result<(), OutOfMemory> {
        let parts = self.parts.get_mut().expect(NO_PANIC);
        parts.merge(&self.lanes)?;
        if parts.unsealed != EMPTY {
            let level = parts.sealed..parts.sealed + parts.dfa.count(parts.unsealed).ok_or(OutOfMemory)?;
            self.memory.cover(&mut parts.paid, 2 * size_of_val(&parts.levels[..]))?;
            parts.levels.push((level.start, std::mem::replace(&mut parts.unsealed, EMPTY)));
            parts.sealed = level.end;
            positions.extend(super::readable(level, *self.state_size.get_mut()));
        }
        Ok(())
    }

    fn read(&self, positions: Range<Position>, out: &mut Vec<[u8; WORD]>) {
        let (parts, width) = (self.parts(), self.state_size() / WORD);
        let (start, root) = parts.levels[parts.levels.partition_point(|&(start, _)| start <= positions.start) - 1];
        let first = self.first.get().expect("a state has been inserted");
        out.clear();
        parts.dfa.for_each(root, positions.start - start..positions.end - start, |symbols| {
            let start = out.len();
            out.extend_from_slice(first);
            out.resize(start + width, [0; WORD]);
            let state = out[start..].as_flattened_mut();
            symbols.iter().for_each(|&symbol| state[(symbol >> 8) as usize] ^= symbol as u8);
        });
    }
}

impl<'a> Automaton<'a> {
    pub(super) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        let (dfa, latest) = (Dfa::new(account)?, Exact::new(account)?);
        let parts = Parts { dfa, visited: EMPTY, unsealed: EMPTY, levels: Vec::new(), sealed: 0, paid: 0, latest };
        let (lanes, first, len, state_size) = Default::default();
        Ok(Self { parts: RwLock::new(parts), lanes, first, len, state_size, memory: account.holding() })
    }

    /// Appends a symbol for each byte in which `state` differs from the first: its offset, above the bits that differ.
    fn spell(&self, state: &[[u8; WORD]], out: &mut Vec<Symbol>) {
        let first = self.first.get_or_init(|| state.to_vec());
        for index in 0..state.len().max(first.len()) {
            let word = |state: &[[u8; WORD]]| state.get(index).map_or(0, |&word| u64::from_le_bytes(word));
            let mut difference = word(state) ^ word(first);
            while difference != 0 {
                let byte = difference.trailing_zeros() / 8;
                out.push(((index * WORD) as u32 + byte) << 8 | (difference >> (8 * byte)) as u32 & 0xff);
                difference &= !(0xff << (8 * byte));
            }
        }
        out.push(END);
    }

    fn parts(&self) -> RwLockReadGuard<'_, Parts<'a>> {
        self.parts.read().expect(NO_PANIC)
    }
}

impl Parts<'_> {
    fn is_full(&self) -> bool {
        self.latest.bytes() > LATEST_BYTES.max(self.dfa.bytes() / 4)
    }

    /// If memory runs out, nothing has changed.
    fn merge(&mut self, lanes: &Lanes<Lane>) -> Result<(), OutOfMemory> {
        let mut lanes: Vec<_> = lanes.iter().collect();
        let mut strings: Vec<_> = lanes.iter().flat_map(|it| it.symbols.split_inclusive(|&it| it == END)).collect();
        if strings.is_empty() {
            return Ok(());
        }
        strings.sort_unstable();
        let visited = self.dfa.with(self.visited, &strings)?;
        // They are the same throughout a search that has no levels.
        self.unsealed = if self.unsealed == self.visited { visited } else { self.dfa.with(self.unsealed, &strings)? };
        self.visited = visited;
        lanes.iter_mut().for_each(|lane| lane.symbols.clear());
        let levels = self.levels.iter().map(|&(_, root)| root);
        self.dfa.collect_garbage(levels.chain([self.visited, self.unsealed]));
        Ok(())
    }
}
