//! The store of whole states, which gives each an id.
//!
//! Looking a state up costs two cache misses, one in the [`table`] and one in the [`arena`]. So a batch goes through
//! a pipeline: while one state is looked up, the memory for those behind it is already on its way.
//! Threads hold a read lock while they insert. The write lock is for growing the table and adding a block.

mod arena;
mod table;

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{RwLock, RwLockReadGuard};

use self::arena::Arena;
use self::table::Table;
use super::lanes::Lanes;
use super::{AHEAD, Archive, CHUNK, NO_PANIC, Position, SMALL, Visited, Writer, chunks, lengths};
use crate::hash::state as hash;
use crate::memory::{Account, Holding, OutOfMemory};
use crate::settings::Store;
use crate::system::{Batch, WORD};

/// Names a state in a store that gives ids, and is its position there.
pub(crate) type StateId = u32;

pub(crate) struct Exact<'a> {
    parts: RwLock<Parts>,
    lanes: Lanes<Lane>,
    /// The stored states, and those being inserted.
    len: AtomicUsize,
    state_size: AtomicUsize,
    memory: Holding<'a>,
}

struct Parts {
    table: Table,
    arena: Arena,
}

#[derive(Default)]
struct Lane {
    /// The unused ids of its block.
    free: Range<StateId>,
    /// The length of the states in that block, in words.
    stride: usize,
    /// The bytes of that block that are paid for.
    paid: usize,
    /// The ids of the states that it has added since the store was sealed. No range spans two blocks.
    added: Vec<Range<StateId>>,
}

impl Lane {
    fn record_added(&mut self, ids: Range<StateId>) {
        match self.added.last_mut() {
            _ if ids.is_empty() => {}
            Some(last) if last.end == ids.start && !ids.start.is_multiple_of(arena::BLOCK) => last.end = ids.end,
            _ => self.added.push(ids),
        }
    }
}

impl Visited for Exact<'_> {
    fn insert(&self, writer: &mut Writer, batch: &Batch) -> Result<(), OutOfMemory> {
        writer.clear();
        self.memory.account().settle()?;
        let lane = &mut *self.lanes.of(writer.lane);
        for chunk in chunks(0..batch.len()) {
            let lengths = lengths(batch, chunk.clone());
            self.reserve_arena(lane, chunk.len(), *lengths.end())?;
            let parts = self.reserve_table(chunk.len())?;
            let first = lane.free.start;
            lane.free.start = parts.insert(writer, first, batch, chunk.clone(), lengths);
            let added = first..lane.free.start;
            self.len.fetch_sub(chunk.len() - added.len(), Relaxed);
            lane.record_added(added);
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
        Store::Exact
    }

    fn sample(&self, count: usize) -> Vec<Vec<u8>> {
        let ids: Vec<_> = self.parts().table.ids().take(count).collect();
        ids.into_iter().map(|id| super::state(self, id)).collect()
    }
}

impl Archive for Exact<'_> {
    fn seal(&mut self, positions: &mut Vec<Range<Position>>) -> Result<(), OutOfMemory> {
        for mut lane in self.lanes.iter() {
            let added = lane.added.drain(..).map(|ids| ids.start as Position..ids.end as Position);
            positions.extend(added.flat_map(|range| super::readable(range, self.state_size())));
        }
        Ok(())
    }

    /// Any ids that one lane has added to one block will do.
    fn read(&self, positions: Range<Position>, out: &mut Vec<[u8; WORD]>) {
        let ids = positions.start as StateId..positions.end as StateId;
        out.clear();
        out.extend(self.parts().arena.states(ids).iter().map(|word| word.load(Relaxed).to_ne_bytes()));
    }
}

impl<'a> Exact<'a> {
    pub(crate) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        let (memory, (lanes, len, state_size)) = (account.holding(), Default::default());
        let parts = Parts { table: Table::new(&memory)?, arena: Arena::default() };
        Ok(Self { parts: RwLock::new(parts), lanes, len, state_size, memory })
    }

    /// Roughly the memory that its states need.
    pub(super) fn bytes(&self) -> usize {
        self.len() * (self.state_size() + 2 * WORD)
    }

    fn reserve_arena(&self, lane: &mut Lane, count: usize, words: usize) -> Result<(), OutOfMemory> {
        if lane.free.len() < count || lane.stride < words {
            lane.stride = lane.stride.max(words).max(1);
            self.state_size.fetch_max(lane.stride * WORD, Relaxed);
            lane.free = self.parts.write().expect(NO_PANIC).arena.add_block(lane.stride, self.len() < SMALL)?;
            lane.paid = 0;
        }
        let used = (lane.free.start % arena::BLOCK) as usize + count;
        self.memory.cover(&mut lane.paid, used * lane.stride * WORD)
    }

    fn reserve_table(&self, count: usize) -> Result<RwLockReadGuard<'_, Parts>, OutOfMemory> {
        super::make_room(&self.parts, &self.len, count, |it| it.table.capacity, |it| it.table.grow(&self.memory))
    }

    fn parts(&self) -> RwLockReadGuard<'_, Parts> {
        self.parts.read().expect(NO_PANIC)
    }
}

impl Parts {
    /// Gives the new states of `chunk` the ids from `next_id` on, and returns the first that is left.
    ///
    /// PERF: most models have short states of one length, and loops over those are unrolled.
    fn insert(
        &self,
        writer: &mut Writer,
        next_id: StateId,
        batch: &Batch,
        chunk: Range<usize>,
        lengths: RangeInclusive<usize>,
    ) -> StateId {
        let (words, _) = batch.bytes.as_chunks::<WORD>();
        let first = chunk.start;
        macro_rules! unrolled {
            ($($length:literal)*) => {
                match lengths.into_inner() {
                    $(($length, $length) => {
                        let (states, _) = words[batch.start(first) / WORD..].as_chunks::<$length>();
                        self.pipeline(writer, next_id, chunk, |index| &states[index])
                    })*
                    _ => self.pipeline(writer, next_id, chunk, |index| {
                        &words[batch.start(first + index) / WORD..batch.ends[first + index] / WORD]
                    }),
                }
            };
        }
        unrolled!(1 2 3 4 5 6)
    }

    #[inline(never)]
    fn pipeline<'s>(
        &self,
        writer: &mut Writer,
        mut next_id: StateId,
        chunk: Range<usize>,
        state: impl Fn(usize) -> &'s [[u8; WORD]],
    ) -> StateId {
        let (table, arena) = (self.table.view(), &self.arena);
        let (mut hashes, count) = ([0; CHUNK], chunk.len());
        for front in 0..count + 2 * AHEAD {
            if front < count {
                hashes[front % CHUNK] = hash(state(front));
                table.prefetch(hashes[front % CHUNK]);
            }
            let middle = front.wrapping_sub(AHEAD);
            if middle < count {
                arena.prefetch(table.guess(hashes[middle % CHUNK]));
            }
            let back = front.wrapping_sub(2 * AHEAD);
            if back >= count {
                continue;
            }
            let (state, hash) = (state(back), hashes[back % CHUNK]);
            let mut position = table.home(hash);
            let id = loop {
                match table.probe(&mut position, hash) {
                    Some(id) if arena.holds(id, state) => break id,
                    Some(_) => position += 1,
                    None => {
                        arena.write(next_id, state);
                        if table.claim(position, hash, next_id) {
                            writer.fresh.push((chunk.start + back) as u32);
                            next_id += 1;
                            break next_id - 1;
                        }
                    }
                }
            };
            writer.ids.push(id);
        }
        next_id
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// One word for small numbers and two for large, so that blocks of both strides are needed.
    fn state(n: u64) -> Vec<u8> {
        [n].iter().chain((n >= 70_000).then_some(&1)).flat_map(|word| word.to_le_bytes()).collect()
    }

    fn batch(numbers: impl Iterator<Item = u64>) -> Batch {
        let mut batch = Batch::default();
        numbers.for_each(|n| batch.push(&state(n)));
        batch
    }

    #[test]
    fn racing_threads_give_each_state_one_id() {
        let account = Account::default();
        let mut store = Exact::new(&account).unwrap();
        let states = batch(0..300_000);
        let (shared, states) = (&store, &states);
        let insert = |lane| {
            move || {
                let mut writer = Writer::new(lane);
                shared.insert(&mut writer, states).unwrap();
                writer
            }
        };
        let writers =
            std::thread::scope(|scope| [0, 1, 2].map(|lane| scope.spawn(insert(lane))).map(|it| it.join().unwrap()));

        assert_eq!(store.len(), 300_000);
        assert!(writers.iter().all(|writer| writer.ids == writers[0].ids));
        let mut added = Vec::new();
        store.seal(&mut added).unwrap();
        assert_eq!(added.iter().map(Range::len).sum::<usize>(), 300_000);
        let ids = writers[0].ids.iter().map(|&id| id as Position);
        assert_eq!(added.into_iter().flatten().collect::<HashSet<_>>(), ids.clone().collect());
        assert!((0..).zip(ids).all(|(n, id)| crate::store::state(&store, id as StateId).starts_with(&state(n))));
    }

    #[test]
    fn a_full_store_refuses() {
        let account = Account::new(crate::memory::Budget::new(Some(1 << 20), Default::default()));
        let store = Exact::new(&account).unwrap();
        assert_eq!(store.insert(&mut Writer::default(), &batch(0..300_000)), Err(OutOfMemory));
        assert!(account.peak() <= 1 << 20);
    }
}
