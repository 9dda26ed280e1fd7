//! The visited set: exact, shared by all threads, and filled a batch at a time.
//!
//! Looking a state up costs two cache misses, one in the [`table`] and one in the [`arena`]. So a batch goes through
//! a pipeline: while one state is looked up, the memory for those behind it is already on its way.
//! Threads hold a read lock while they insert. The write lock is for growing the table and adding a block.

mod arena;
mod table;
mod words;

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{RwLock, RwLockReadGuard};

use self::arena::Arena;
use self::table::Table;
use crate::hash::state as hash;
use crate::memory::{Account, OutOfMemory};
use crate::system::{Batch, WORD};

/// Names a stored state. Ids are nearly dense, and which state gets which depends on the timing of threads.
pub(crate) type StateId = u32;

/// The id of a state that is not stored.
pub(crate) const ABSENT: StateId = StateId::MAX;

/// How many states are looked up together.
pub(crate) const CHUNK: usize = 256;

/// How many states ahead of its use each prefetch is issued. Asking for a whole batch at once overflows the processor's
/// queue of misses, and it drops the rest.
const AHEAD: usize = 12;

/// The most states in a sample.
const SAMPLE: usize = 2_000;

/// Up to this many states, a search is small enough that setting up is most of its cost.
pub(crate) const SMALL: usize = 10_000;

pub(crate) struct Store<'a> {
    parts: RwLock<Parts>,
    /// The stored states, and those being inserted.
    len: AtomicUsize,
    account: &'a Account,
}

struct Parts {
    table: Table,
    arena: Arena,
}

/// One thread's part of a [`Store`].
#[derive(Default)]
pub(crate) struct Writer {
    /// The unused ids of its block.
    free: Range<StateId>,
    /// The length of the states in that block, in words.
    stride: usize,
    /// The bytes of that block that are paid for.
    paid: usize,
    /// The id of each state of the last batch.
    pub(crate) ids: Vec<StateId>,
    /// The ids of the states that it has added, in order. No range spans two blocks.
    pub(crate) added: Vec<Range<StateId>>,
}

impl Writer {
    /// The length in bytes of the longest state that it has met.
    pub(crate) fn state_size(&self) -> usize {
        self.stride * WORD
    }

    fn record_added(&mut self, ids: Range<StateId>) {
        match self.added.last_mut() {
            _ if ids.is_empty() => {}
            Some(last) if last.end == ids.start && !ids.start.is_multiple_of(arena::BLOCK) => last.end = ids.end,
            _ => self.added.push(ids),
        }
    }
}

impl<'a> Store<'a> {
    pub(crate) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        let parts = Parts { table: Table::new(account)?, arena: Arena::default() };
        Ok(Self { parts: RwLock::new(parts), len: AtomicUsize::new(0), account })
    }

    /// The number of states. It is exact when no thread is inserting.
    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// A number above every id.
    pub(crate) fn id_limit(&self) -> usize {
        self.parts().arena.id_limit()
    }

    /// Replaces `out` with the states `ids`, which one writer added to one block. They are padded to one length.
    pub(crate) fn read(&self, ids: Range<StateId>, out: &mut Vec<[u8; WORD]>) {
        out.clear();
        out.extend(self.parts().arena.states(ids).iter().map(|word| word.load(Relaxed).to_ne_bytes()));
    }

    /// The state `id`, perhaps padded.
    pub(crate) fn state(&self, id: StateId) -> Vec<u8> {
        let mut words = Vec::new();
        self.read(id..id + 1, &mut words);
        words.into_flattened()
    }

    /// Some of the states, picked by hash and so at random.
    pub(crate) fn sample(&self) -> Vec<Vec<u8>> {
        let (ids, mut bytes): (Vec<_>, _) = (self.parts().table.ids().take(SAMPLE).collect(), 0);
        let fits = |state: &Vec<u8>| {
            bytes += state.len();
            bytes < SAMPLE * 256
        };
        ids.into_iter().map(|id| self.state(id)).take_while(fits).collect()
    }

    /// Adds the states of `batch` that are new, and leaves the ids of all in `writer`.
    pub(crate) fn insert(&self, writer: &mut Writer, batch: &Batch) -> Result<(), OutOfMemory> {
        writer.ids.clear();
        self.account.settle()?;
        for chunk in chunks(batch) {
            let lengths = lengths(batch, chunk.clone());
            self.reserve_arena(writer, chunk.len(), *lengths.end())?;
            let parts = self.reserve_table(chunk.len())?;
            let first = writer.free.start;
            parts.look_up::<true>(writer, batch, chunk.clone(), lengths);
            let added = first..writer.free.start;
            self.len.fetch_sub(chunk.len() - added.len(), Relaxed);
            writer.record_added(added);
        }
        Ok(())
    }

    /// Leaves the ids of the states of `batch` in `writer`, with [`ABSENT`] for those that are not stored.
    pub(crate) fn find(&self, writer: &mut Writer, batch: &Batch) {
        writer.ids.clear();
        let parts = self.parts();
        chunks(batch).for_each(|chunk| parts.look_up::<false>(writer, batch, chunk.clone(), lengths(batch, chunk)));
    }

    fn reserve_arena(&self, writer: &mut Writer, count: usize, words: usize) -> Result<(), OutOfMemory> {
        if writer.free.len() < count || writer.stride < words {
            writer.stride = writer.stride.max(words).max(1);
            let mut parts = self.parts.write().expect("no thread panics in the store");
            writer.free = parts.arena.add_block(writer.stride, self.len() < SMALL)?;
            writer.paid = 0;
        }
        let used = (writer.free.start % arena::BLOCK) as usize + count;
        self.account.cover(&mut writer.paid, used * writer.stride * WORD)
    }

    fn reserve_table(&self, count: usize) -> Result<RwLockReadGuard<'_, Parts>, OutOfMemory> {
        loop {
            let parts = self.parts();
            let capacity = parts.table.capacity;
            if self.len.fetch_add(count, Relaxed) + count <= capacity {
                return Ok(parts);
            }
            self.len.fetch_sub(count, Relaxed);
            drop(parts);
            let table = &mut self.parts.write().expect("no thread panics in the store").table;
            if table.capacity == capacity {
                table.grow(self.account)?;
            }
        }
    }

    fn parts(&self) -> RwLockReadGuard<'_, Parts> {
        self.parts.read().expect("no thread panics in the store")
    }
}

fn chunks(batch: &Batch) -> impl Iterator<Item = Range<usize>> {
    let len = batch.len();
    (0..len).step_by(CHUNK).map(move |start| start..len.min(start + CHUNK))
}

/// The lengths in words of the shortest and the longest state in `chunk`.
fn lengths(batch: &Batch, chunk: Range<usize>) -> RangeInclusive<usize> {
    let (mut start, mut shortest, mut longest) = (batch.start(chunk.start), u32::MAX, 0);
    for &end in &batch.ends[chunk] {
        let length = (end - std::mem::replace(&mut start, end)) as u32;
        (shortest, longest) = (shortest.min(length), longest.max(length));
    }
    shortest as usize / WORD..=longest as usize / WORD
}

impl Parts {
    /// PERF: most models have short states of one length, and loops over those are unrolled.
    fn look_up<const INSERT: bool>(
        &self,
        writer: &mut Writer,
        batch: &Batch,
        chunk: Range<usize>,
        lengths: RangeInclusive<usize>,
    ) {
        let (words, _) = batch.bytes.as_chunks::<WORD>();
        let (first, count) = (chunk.start, chunk.len());
        macro_rules! unrolled {
            ($($length:literal)*) => {
                match lengths.into_inner() {
                    $(($length, $length) if INSERT => {
                        let (states, _) = words[batch.start(first) / WORD..].as_chunks::<$length>();
                        self.pipeline::<INSERT>(writer, count, |index| &states[index]);
                    })*
                    _ => self.pipeline::<INSERT>(writer, count, |index| {
                        &words[batch.start(first + index) / WORD..batch.ends[first + index] / WORD]
                    }),
                }
            };
        }
        unrolled!(1 2 3 4 5 6);
    }

    #[inline(never)]
    fn pipeline<'s, const INSERT: bool>(
        &self,
        writer: &mut Writer,
        count: usize,
        state: impl Fn(usize) -> &'s [[u8; WORD]],
    ) {
        let (table, arena) = (self.table.view(), &self.arena);
        let (mut hashes, mut ids, mut next_id) = ([0; CHUNK], [ABSENT; CHUNK], writer.free.start);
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
            ids[back % CHUNK] = loop {
                match table.probe(&mut position, hash) {
                    Some(id) if arena.holds(id, state) => break id,
                    Some(_) => position += 1,
                    None if INSERT => {
                        arena.write(next_id, state);
                        if table.claim(position, hash, next_id) {
                            next_id += 1;
                            break next_id - 1;
                        }
                    }
                    None => break ABSENT,
                }
            };
        }
        writer.ids.extend_from_slice(&ids[..count]);
        writer.free.start = next_id;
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
        let account = Account::new(None, Default::default());
        let store = Store::new(&account).unwrap();
        let states = batch(0..300_000);
        let insert = || {
            let mut writer = Writer::default();
            store.insert(&mut writer, &states).unwrap();
            writer
        };
        let writers = std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(insert)).map(|it| it.join().unwrap()));

        assert_eq!(store.len(), 300_000);
        assert!(writers.iter().all(|writer| writer.ids == writers[0].ids));
        let added: Vec<_> = writers.iter().flat_map(|writer| writer.added.clone()).flatten().collect();
        assert_eq!(added.len(), 300_000);
        assert_eq!(added.into_iter().collect::<HashSet<_>>(), writers[0].ids.iter().copied().collect());
        assert!((0..).zip(&writers[0].ids).all(|(n, &id)| store.state(id).starts_with(&state(n))));
    }

    #[test]
    fn finding_adds_nothing() {
        let account = Account::new(None, Default::default());
        let (store, mut writer) = (Store::new(&account).unwrap(), Writer::default());
        store.insert(&mut writer, &batch(0..2)).unwrap();
        store.find(&mut writer, &batch(1..3));
        assert_eq!((&writer.ids[..], store.len()), (&[1, ABSENT][..], 2));
    }

    #[test]
    fn a_full_store_refuses() {
        let account = Account::new(Some(1 << 20), Default::default());
        let store = Store::new(&account).unwrap();
        assert_eq!(store.insert(&mut Writer::default(), &batch(0..300_000)), Err(OutOfMemory));
        assert!(account.used() <= 1 << 20);
    }
}
