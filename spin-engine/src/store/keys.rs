//! A set of 64-bit keys, kept in the slots of an open-addressed table. A lookup costs one cache miss.
//!
//! The slots form buckets of one cache line, each filled from its start. A key lies in its home bucket, or if that was
//! full, in the next that was not. Probes do not wrap, but run on past the last home.
//!
//! The table has any size, so it can grow by little at a time and stay dense. A key's home is its hash scaled to that
//! size, so growing moves every key up, and can be done in place: the address space is reserved, and only the new pages
//! are cleared.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, RwLock, RwLockReadGuard};

use super::words::{HUGE_PAGE, LINE, Words, prefetch};
use super::{AHEAD, CHUNK, NO_PANIC, Writer};
use crate::hash::{MIX, fold, scale};
use crate::memory::{Account, Holding, OutOfMemory};
use crate::threads;

type Bucket = [AtomicU64; LINE];

/// The buckets of a new table.
const FIRST_SIZE: usize = 1 << 7;

/// With fewer buckets than this, a table lies in small pages and grows fourfold.
const LARGE: usize = HUGE_PAGE / LINE;

/// How many buckets a thread moves at a time when the table grows.
const PIECE: usize = 1 << 13;

/// No key is 0, which marks an empty slot.
pub(super) struct Keys<'a> {
    table: RwLock<Table>,
    /// The keys, and those being inserted.
    len: AtomicUsize,
    /// How many threads insert. They wait while the table grows, so that many can help.
    threads: AtomicUsize,
    memory: Holding<'a>,
}

struct Table {
    /// Those of at least twice as many buckets as there are homes, so that no probe can run off the end.
    slots: Words,
    homes: usize,
    /// How many keys it takes before it must grow.
    capacity: usize,
}

impl<'a> Keys<'a> {
    pub(super) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        let memory = account.holding();
        memory.charge(FIRST_SIZE * size_of::<Bucket>())?;
        let table = Table { slots: reserve(FIRST_SIZE)?, homes: FIRST_SIZE, capacity: FIRST_SIZE * LINE / 2 };
        Ok(Self { table: RwLock::new(table), len: AtomicUsize::new(0), threads: AtomicUsize::new(1), memory })
    }

    /// Adds up to [`CHUNK`] `keys`, and appends those that are new to the writer's fresh ones, numbered from `first`.
    ///
    /// PERF: the outcomes of a round are acted on in a loop of their own, for the reason given in `Recent::keep_fresh`.
    /// Taking an index modulo [`CHUNK`] changes nothing, and saves its bounds check.
    pub(super) fn insert(&self, writer: &mut Writer, first: usize, keys: &[u64]) -> Result<(), OutOfMemory> {
        if writer.lane >= self.threads.load(Relaxed) {
            self.threads.fetch_max(writer.lane + 1, Relaxed);
        }
        let table = self.make_room(keys.len())?;
        let (buckets, mut pending, mut count) = (table.buckets(), [(0, 0); CHUNK], keys.len());
        keys.iter().enumerate().for_each(|(index, &key)| pending[index] = (index, home(key, table.homes)));
        // A key whose bucket is full waits for another round, so that the next bucket can be fetched meanwhile.
        let (mut is_fresh, mut outcomes) = ([false; CHUNK], [None; CHUNK]);
        while count > 0 {
            let round = std::mem::take(&mut count);
            pending[..round.min(AHEAD)].iter().for_each(|&(_, home)| prefetch(&buckets[home][0]));
            for at in 0..round {
                if at + AHEAD < round {
                    prefetch(&buckets[pending[(at + AHEAD) % CHUNK].1][0]);
                }
                let (index, home) = pending[at % CHUNK];
                outcomes[at % CHUNK] = offer(&buckets[home], keys[index]);
            }
            for (at, &outcome) in outcomes[..round].iter().enumerate() {
                let (index, home) = pending[at % CHUNK];
                is_fresh[index % CHUNK] = outcome == Some(true);
                pending[count % CHUNK] = (index, home + 1);
                count += usize::from(outcome.is_none());
            }
        }
        let (mut fresh, mut added) = ([0; CHUNK], 0);
        for (index, &is_fresh) in is_fresh[..keys.len()].iter().enumerate() {
            fresh[added % CHUNK] = (first + index) as u32;
            added += usize::from(is_fresh);
        }
        writer.fresh.extend_from_slice(&fresh[..added]);
        self.len.fetch_sub(keys.len() - added, Relaxed);
        Ok(())
    }

    /// Replaces every key. There must be no more `keys` than it had.
    pub(super) fn refill(&mut self, keys: impl Iterator<Item = Vec<u64>>) {
        let table = self.table.get_mut().expect(NO_PANIC);
        table.used().as_flattened().iter().for_each(|slot| slot.store(0, Relaxed));
        for keys in keys {
            keys.iter().for_each(|&key| prefetch(&table.buckets()[home(key, table.homes)][0]));
            keys.iter().for_each(|&key| place(table.buckets(), home(key, table.homes), key));
        }
    }

    /// Visits up to `count` keys, nearly in the order of their hashes.
    pub(super) fn for_each(&self, count: usize, visit: impl FnMut(u64)) {
        let table = self.table.read().expect(NO_PANIC);
        table
            .used()
            .as_flattened()
            .iter()
            .map(|slot| slot.load(Relaxed))
            .filter(|&key| key != 0)
            .take(count)
            .for_each(visit);
    }

    fn make_room(&self, count: usize) -> Result<RwLockReadGuard<'_, Table>, OutOfMemory> {
        let capacity = |table: &Table| table.capacity;
        super::make_room(&self.table, &self.len, count, capacity, |it| {
            it.grow(&self.memory, self.threads.load(Relaxed))
        })
    }
}

impl Table {
    fn buckets(&self) -> &[Bucket] {
        self.slots.as_chunks().0
    }

    /// The buckets up to the last that may have a key.
    fn used(&self) -> &[Bucket] {
        let overflow = self.buckets()[self.homes..].iter().take_while(|bucket| bucket[0].load(Relaxed) != 0).count();
        &self.buckets()[..self.homes + overflow]
    }

    /// Raises the capacity. Where memory allows no larger table, this one is filled further, at some cost in speed.
    fn grow(&mut self, memory: &Holding<'_>, threads: usize) -> Result<(), OutOfMemory> {
        let homes = if self.homes < LARGE { self.homes * 4 } else { self.homes / 5 * 7 };
        if memory.charge((homes - self.homes) * size_of::<Bucket>()).is_ok() {
            if self.buckets().len() < 2 * homes {
                self.move_to(reserve(homes)?);
            }
            self.spread(homes, threads);
            (self.homes, self.capacity) = (homes, homes * LINE / 6 * 5);
        } else if self.capacity < self.homes * LINE / 16 * 15 {
            self.capacity = self.homes * LINE / 16 * 15;
        } else {
            return Err(OutOfMemory);
        }
        Ok(())
    }

    /// The old pages are released as the new ones are touched.
    fn move_to(&mut self, slots: Words) {
        let used = self.used().len() * LINE;
        let mut old = std::mem::replace(&mut self.slots, slots);
        for start in (0..used).step_by(HUGE_PAGE) {
            let page = start..used.min(start + HUGE_PAGE);
            self.slots[page.clone()].iter().zip(&old[page.clone()]).for_each(|(to, from)| {
                to.store(from.load(Relaxed), Relaxed);
            });
            if page.len() == HUGE_PAGE {
                old.release(page);
            }
        }
    }

    /// Moves each key to its place among this many `homes`.
    ///
    /// It works down from the top, in rounds. A round fills the buckets that the one before has emptied, from those
    /// below them. Each piece of it has buckets of its own to fill, so threads need not mind each other. The few keys
    /// that cross the end of a piece wait until the rest have moved.
    fn spread(&self, homes: usize, threads: usize) {
        let (buckets, source) =
            (self.buckets(), |to: usize| (to as u128 * self.homes as u128 / homes as u128) as usize);
        let mut waiting = Vec::new();
        drain(&self.used()[self.homes..], |key| waiting.push(key));
        let (waiting, mut top) = (Mutex::new(waiting), homes);
        while top > FIRST_SIZE {
            let round = source(top)..top;
            let starts = Mutex::new(round.clone().step_by(PIECE));
            let next = || starts.lock().expect(NO_PANIC).next();
            threads::together(0..threads.min(round.len().div_ceil(PIECE)), |_| {
                for start in std::iter::from_fn(next) {
                    let end = top.min(start + PIECE);
                    let strays = transfer(&buckets[source(start)..source(end)], &buckets[start..end], start, homes);
                    waiting.lock().expect(NO_PANIC).extend(strays);
                }
            });
            top = round.start;
        }
        let mut waiting = waiting.into_inner().expect(NO_PANIC);
        drain(&buckets[..source(top)], |key| waiting.push(key));
        waiting.into_iter().for_each(|key| place(buckets, home(key, homes), key));
    }
}

/// Moves keys `from` some buckets `to` empty ones, which `start` at that index among so many `homes`. Gives those that
/// do not belong or fit there.
fn transfer(from: &[Bucket], to: &[Bucket], start: usize, homes: usize) -> Vec<u64> {
    let (mut filled, mut strays) = (vec![0u8; to.len()], Vec::new());
    drain(from, |key| {
        let mut at = home(key, homes).wrapping_sub(start);
        while filled.get(at) == Some(&(LINE as u8)) {
            at += 1;
        }
        let Some(filled) = filled.get_mut(at) else { return strays.push(key) };
        to[at][usize::from(*filled)].store(key, Relaxed);
        *filled += 1;
    });
    strays
}

/// Address space for a table of this many `homes`, and if the system allows, for several steps of its growth.
fn reserve(homes: usize) -> Result<Words, OutOfMemory> {
    // Clearing a huge page takes longer than the whole of a small search.
    let small_pages = if homes < LARGE { HUGE_PAGE } else { 0 };
    [32, 2]
        .into_iter()
        .find_map(|factor| Words::zeroed(homes.checked_mul(factor * LINE)?, small_pages).ok())
        .ok_or(OutOfMemory)
}

/// Empties `buckets`, and visits their keys.
///
/// PERF: whether a slot is empty cannot be predicted, so the filled ones are gathered without a branch.
fn drain(buckets: &[Bucket], mut visit: impl FnMut(u64)) {
    let mut keys = [0; CHUNK];
    for block in buckets.as_flattened().chunks(CHUNK) {
        let mut count = 0;
        for slot in block {
            let key = slot.load(Relaxed);
            slot.store(0, Relaxed);
            keys[count % CHUNK] = key;
            count += usize::from(key != 0);
        }
        keys[..count].iter().for_each(|&key| visit(key));
    }
}

#[inline(always)]
fn home(key: u64, homes: usize) -> usize {
    scale(fold(key, MIX).wrapping_mul(MIX), homes)
}

/// Puts `key` in the first bucket from `home` on that has room.
#[inline(always)]
fn place(buckets: &[Bucket], home: usize, key: u64) {
    buckets[home..].iter().find_map(|bucket| offer(bucket, key)).expect("there are more buckets than keys can fill");
}

/// Whether `key` was new to `bucket`, which has it now. `None` means that the bucket is full of others.
///
/// PERF: the whole bucket is read at once, since where a probe would end within it cannot be predicted.
#[inline(always)]
fn offer(bucket: &Bucket, key: u64) -> Option<bool> {
    loop {
        let (mut filled, mut is_there) = (0, false);
        for slot in bucket {
            let held = slot.load(Relaxed);
            filled += usize::from(held != 0);
            is_there |= held == key;
        }
        // If the slot after that many is still empty, then no slot before it was filled behind our back.
        let Some(slot) = bucket.get(filled | (usize::from(is_there) * LINE)) else { return is_there.then_some(false) };
        if slot.compare_exchange(0, key, Relaxed, Relaxed).is_ok() {
            return Some(true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_is_new_once_while_racing_threads_grow_the_table() {
        let account = Account::default();
        let (set, keys) = (Keys::new(&account).unwrap(), Vec::from_iter(1..=700_000));
        let insert = |lane| {
            let mut writer = Writer::new(lane);
            keys.chunks(CHUNK).for_each(|chunk| set.insert(&mut writer, chunk[0] as usize, chunk).unwrap());
            writer.fresh
        };
        let fresh = Mutex::new(Vec::new());
        threads::together(0..3, |lane| {
            let own = insert(lane);
            fresh.lock().unwrap().extend(own.into_iter().map(u64::from));
        });
        let mut fresh = fresh.into_inner().unwrap();
        fresh.sort_unstable();
        assert!(fresh == keys);
        assert!(insert(0).is_empty());
    }
}
