//! A set of keys that keeps only the bits which a position does not give (Cleary, 1984). A lookup costs one cache miss.
//!
//! A key must look random. It lies in a small bucket: its *home*, which is the key scaled to the size of the table,
//! or if that was full, the next that was not. So the keys that can lie in one bucket span a short range, and their low bits
//! tell them apart. A word holds up to four such *remainders*, and is searched for all at once.
//!
//! The few keys that find no room within reach of their home, or whose remainder is 0, go in a stash.

use std::hint::select_unpredictable;
use std::mem::take;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, MutexGuard};

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::words::{HUGE_PAGE, Words, prefetch};
use super::{NO_PANIC, StateId};
use crate::bits::{LANES, ones, sift};
use crate::hash::scale;
use crate::memory::{Account, Holding, OutOfMemory};

/// The words in a bucket.
const BUCKET: usize = 2;

type Bucket = [AtomicU64; BUCKET];

/// The id of each key that no bucket has.
type Stash = HashMap<u64, StateId>;

/// The buckets of the smallest table.
const FIRST_SIZE: usize = 1 << 9;

/// With fewer buckets than this, a table grows threefold.
const SMALL: usize = 1 << 15;

/// A key may lie in at least 2 to this power of buckets, and in at most so many.
const REACH_BITS: u32 = 5;
const MAX_REACH: usize = 128;

/// How many keys ahead of its use each bucket is prefetched. PERF: a miss can take as long as that many lookups.
const AHEAD: usize = 96;

/// How many remainders a word may hold.
const MAX_FIELDS: u32 = 4;

/// The argument to [`Keys::insert`] for keys that have no ids.
pub(super) const NO_IDS: Option<fn(usize, usize) -> StateId> = None;

pub(super) struct Keys<'a> {
    slots: Words,
    format: Format,
    /// How many keys it should take before it grows.
    capacity: usize,
    stash: Mutex<Stash>,
    memory: Holding<'a>,
    paid: usize,
}

#[derive(Clone, Copy)]
struct Format {
    homes: usize,
    /// How many buckets a key may lie in.
    reach: usize,
    /// The bits in a key, and in a remainder. If keys have ids, a word holds one remainder with the id above it.
    key_bits: u32,
    width: u32,
    fields: u32,
}

/// What a table must have room for.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    pub(super) keys: usize,
    pub(super) key_bits: u32,
    /// The bits in the id of a key, or 0 if they have none.
    pub(super) id_bits: u32,
}

/// One thread's scratch space, and what became of its latest keys.
#[derive(Default)]
pub(super) struct Insertion {
    /// Whether no other thread inserts meanwhile.
    pub(super) is_alone: bool,
    /// The indices of those that were new, in the order in which they were given ids.
    pub(super) fresh: Vec<u32>,
    /// The id of each, if they have ids.
    pub(super) ids: Vec<StateId>,
    /// The keys that are still to be placed, each with the bucket to try.
    pending: Vec<(u32, u32)>,
    later: Vec<(u32, u32)>,
    /// Those that are for the stash.
    strays: Vec<u32>,
}

impl<'a> Keys<'a> {
    /// An empty table for keys of 64 bits.
    pub(super) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        let format =
            Format::of(FIRST_SIZE, Capacity { keys: 0, key_bits: u64::BITS, id_bits: 0 }).ok_or(OutOfMemory)?;
        let (memory, mut paid) = (account.holding(), 0);
        memory.cover(&mut paid, format.bytes())?;
        Ok(Self { slots: format.slots()?, format, capacity: format.capacity(), stash: Mutex::default(), memory, paid })
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// Its keys must be below 2 to this power.
    pub(super) fn key_bits(&self) -> u32 {
        self.format.key_bits
    }

    /// And their ids below 2 to this one.
    pub(super) fn id_bits(&self) -> u32 {
        u64::BITS - self.format.width
    }

    /// Adds `keys`. If they are to have ids, a new one gets `id` of its index and of how many were new before.
    #[inline]
    pub(super) fn insert(&self, keys: &[u64], id: Option<impl Fn(usize, usize) -> StateId>, out: &mut Insertion) {
        out.fresh.clear();
        out.ids.resize(if id.is_some() { keys.len() } else { 0 }, 0);
        let (format, buckets) = (self.format, self.slots.as_chunks::<BUCKET>().0);
        let (masks, mut pending, mut later) = (Masks::of(format), take(&mut out.pending), take(&mut out.later));
        pending.extend((0..).zip(keys).map(|(index, &key)| (index, format.home(key) as u32)));
        let fetch = |&(_, bucket): &(u32, u32)| prefetch(&buckets[bucket as usize][0]);
        pending.iter().take(AHEAD).for_each(fetch);
        // A key whose bucket is full waits for another round, so that the next bucket can be fetched meanwhile.
        while !pending.is_empty() {
            for (start, block) in (AHEAD..).step_by(LANES).zip(pending.chunks(LANES)) {
                let mut seen = [(0, 0); LANES];
                let absent = sift(block.iter().enumerate(), |(lane, &(index, bucket))| {
                    if let Some(ahead) = pending.get(start + lane) {
                        fetch(ahead);
                    }
                    let (is_there, word) = masks.search(&buckets[bucket as usize], keys[index as usize], id.is_some());
                    seen[lane % LANES] = word;
                    !is_there
                });
                if id.is_some() {
                    block
                        .iter()
                        .zip(&seen)
                        .for_each(|(it, seen)| out.ids[it.0 as usize] = (seen.1 >> format.width) as StateId);
                }
                let crowded = sift(seen[..block.len()].iter(), |&(_, old)| old >= masks.full);
                for lane in ones(absent & !crowded) {
                    let ((index, bucket), (at, old)) = (block[lane], seen[lane]);
                    let id = id.as_ref().map(|id| id(index as usize, out.fresh.len()));
                    let remainder = keys[index as usize] & masks.remainder;
                    let new = id.map_or(old, u64::from).wrapping_shl(format.width) | remainder;
                    if remainder == 0 {
                        out.strays.push(index);
                    } else if swap(&buckets[bucket as usize][at % BUCKET], old, new, out.is_alone) {
                        out.note(index, id, true);
                    } else {
                        later.push((index, bucket));
                    }
                }
                for (index, bucket) in ones(absent & crowded).map(|lane| block[lane]) {
                    match bucket as usize + 1 - format.home(keys[index as usize]) < format.reach {
                        true => {
                            fetch(&(index, bucket + 1));
                            later.push((index, bucket + 1));
                        }
                        false => out.strays.push(index),
                    }
                }
            }
            pending.clear();
            std::mem::swap(&mut pending, &mut later);
        }
        for index in take(&mut out.strays) {
            let (mut stash, next_id) = (self.stash(), id.as_ref().map(|id| id(index as usize, out.fresh.len())));
            let entry = stash.entry(keys[index as usize]);
            let is_new = matches!(entry, Entry::Vacant(_));
            out.note(index, next_id.and(Some(*entry.or_insert(next_id.unwrap_or(0)))), is_new);
        }
        (out.pending, out.later) = (pending, later);
    }

    /// Makes room for `capacity`. Returns whether that has emptied it, so that its keys must be added again. Where memory
    /// allows no larger table this one is filled further, at some cost in speed. If it fails, nothing has changed.
    pub(super) fn renew(&mut self, capacity: Capacity, must_empty: bool) -> Result<bool, OutOfMemory> {
        self.replace(capacity, must_empty).map(|old| old.is_some())
    }

    /// Like [`Self::renew`] for keys of 64 bits, which it keeps. The old pages are released as the new ones are touched.
    pub(super) fn reserve(&mut self, keys: usize) -> Result<(), OutOfMemory> {
        if keys > self.capacity
            && let Some((mut slots, stash)) = self.replace(Capacity { keys, key_bits: u64::BITS, id_bits: 0 }, false)?
        {
            let mut insertion = Insertion::default();
            for page in (0..slots.len()).step_by(HUGE_PAGE).map(|start| start..start + HUGE_PAGE) {
                for block in slots[page.start..page.end.min(slots.len())].chunks(1 << 10) {
                    self.insert(&Vec::from_iter(filled(block)), NO_IDS, &mut insertion);
                }
                if page.end <= slots.len() {
                    slots.release(page);
                }
            }
            self.insert(&Vec::from_iter(stash.into_keys()), NO_IDS, &mut insertion);
        }
        Ok(())
    }

    /// Visits the keys, which must have 64 bits.
    pub(super) fn for_each(&self, visit: impl FnMut(u64)) {
        filled(&self.slots).chain(self.stash().keys().copied()).for_each(visit);
    }

    /// Moves to an empty table with this `capacity`, and gives the old contents. Unless it `must`, it may keep them instead.
    fn replace(&mut self, capacity: Capacity, must: bool) -> Result<Option<(Words, Stash)>, OutOfMemory> {
        let formats = |homes| std::iter::successors(Some(homes), |&homes: &usize| homes.checked_add(homes / 16));
        let fitting = |keys: usize, homes: usize| {
            formats(homes)
                .take_while(|&it| it < 1 << 31)
                .filter_map(|it| Format::of(it, capacity))
                .find(|it| it.capacity() >= keys)
        };
        // PERF: keys with ids take long to put back, and little memory beside the edges of their search.
        let ample = match (self.format.homes < SMALL, capacity.id_bits > 0) {
            (true, _) => capacity.keys * 3,
            (false, true) => capacity.keys / 2 * 5,
            (false, false) => capacity.keys / 3 * 5,
        };
        let choices = [fitting(ample, self.format.homes), fitting(capacity.keys / 8 * 9, self.format.homes)];
        let is_paid = |format: &Format| {
            self.memory
                .charge(format.bytes().saturating_sub(self.paid))
                .map(|()| self.paid = self.paid.max(format.bytes()))
                .is_ok()
        };
        let Some(format) = choices.into_iter().flatten().find(is_paid) else {
            let crowded = self.format.homes * BUCKET * self.format.fields as usize / 16 * 15;
            self.capacity = crowded;
            return if must || capacity.keys > crowded { Err(OutOfMemory) } else { Ok(None) };
        };
        let slots = std::mem::replace(&mut self.slots, format.slots()?);
        (self.format, self.capacity) = (format, format.capacity());
        Ok(Some((slots, std::mem::take(&mut *self.stash()))))
    }

    fn stash(&self) -> MutexGuard<'_, Stash> {
        self.stash.lock().expect(NO_PANIC)
    }
}

/// Replaces `old` with `new` in `slot`, if it is still there. PERF: an atomic exchange takes as long as a lookup.
#[inline(always)]
fn swap(slot: &AtomicU64, old: u64, new: u64, is_alone: bool) -> bool {
    if !is_alone {
        return slot.compare_exchange(old, new, Release, Relaxed).is_ok();
    }
    (slot.load(Relaxed) == old).then(|| slot.store(new, Relaxed)).is_some()
}

fn filled(slots: &[AtomicU64]) -> impl Iterator<Item = u64> {
    slots.iter().map(|slot| slot.load(Relaxed)).filter(|&key| key != 0)
}

impl Insertion {
    #[inline(always)]
    fn note(&mut self, index: u32, id: Option<StateId>, is_new: bool) {
        if is_new {
            self.fresh.push(index);
        }
        if let Some(id) = id {
            self.ids[index as usize] = id;
        }
    }
}

impl Format {
    /// The densest one with so many `homes` that takes the keys and ids of `capacity`.
    fn of(homes: usize, Capacity { key_bits, id_bits, .. }: Capacity) -> Option<Self> {
        (1..=if id_bits > 0 { 1 } else { MAX_FIELDS }).rev().find_map(|fields| {
            let width = (u64::BITS - id_bits) / fields;
            let most = u64::BITS.min(width + homes.ilog2() - REACH_BITS);
            // The keys of `reach` homes in a row span no more than a remainder can tell apart.
            let reach = ((1 << width) / (1u128 << most).div_ceil(homes as u128)).min(MAX_REACH as u128) as usize;
            (key_bits <= most).then_some(Self { homes, reach, key_bits: most, width, fields })
        })
    }

    fn capacity(self) -> usize {
        self.homes * BUCKET * self.fields as usize / 100 * [62, 72, 78, 80][self.fields as usize - 1]
    }

    fn bytes(self) -> usize {
        (self.homes + self.reach) * size_of::<Bucket>()
    }

    fn slots(self) -> Result<Words, OutOfMemory> {
        Words::zeroed((self.homes + self.reach) * BUCKET, 0).map_err(|_| OutOfMemory)
    }

    #[inline(always)]
    fn home(self, key: u64) -> usize {
        scale(key << (u64::BITS - self.key_bits), self.homes)
    }
}

/// The constants for searching the words of a [`Format`].
#[derive(Clone, Copy)]
struct Masks {
    remainder: u64,
    /// The lowest and the highest bit of each field.
    lowest: u64,
    highest: u64,
    /// A word is full from this value on, since a new remainder pushes the others up.
    full: u64,
}

impl Masks {
    fn of(Format { width, fields, .. }: Format) -> Self {
        let lowest = (0..fields).fold(0, |all, field| all | 1 << (field * width));
        let (remainder, full) = (u64::MAX >> (u64::BITS - width), 1 << ((fields - 1) * width));
        Self { remainder, lowest, highest: lowest << (width - 1), full }
    }

    /// Whether `bucket` has `key`. If not, it gives the index and the value of its first word that is not full, or else
    /// one that is. If it has and keys `have_ids`, the value is that of the word with `key`.
    ///
    /// Words fill in order. So while that first one stays as it was, no thread has added the key behind our back.
    #[inline(always)]
    fn search(self, bucket: &Bucket, key: u64, have_ids: bool) -> (bool, (usize, u64)) {
        let pattern = (key & self.remainder) * self.lowest;
        let (mut zeros, mut word) = (0, (BUCKET - 1, u64::MAX));
        for (at, slot) in bucket.iter().enumerate().rev() {
            let held = slot.load(Acquire);
            // Taking one from a field of zeros is the only way to set its top bit anew.
            zeros |= (held ^ pattern).wrapping_sub(self.lowest) & !(held ^ pattern);
            let is_wanted = (held < self.full) | have_ids & (held & self.remainder == pattern);
            word = (select_unpredictable(is_wanted, at, word.0), select_unpredictable(is_wanted, held, word.1));
        }
        ((zeros & self.highest != 0) & (pattern != 0), word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::threads;

    /// The `count` keys that are nearest to one home, and as many from all over.
    fn awkward_keys(table: &Keys<'_>, count: u64) -> Vec<u64> {
        let (mask, mut random) = (u64::MAX >> (64 - table.key_bits()), fastrand::Rng::with_seed(count));
        let keys = (0..count).chain(mask - 50..=mask).chain((0..count).map(|_| random.u64(..) & mask));
        let mut keys = Vec::from_iter(std::collections::BTreeSet::from_iter(keys));
        random.shuffle(&mut keys);
        keys
    }

    #[test]
    fn each_key_is_new_once_to_racing_threads_in_every_format() {
        for (key_bits, id_bits) in [(10, 0), (26, 0), (30, 0), (50, 0), (64, 0), (30, 20)] {
            let account = Account::default();
            let mut table = Keys::new(&account).unwrap();
            assert_eq!(table.renew(Capacity { keys: 9_000, key_bits, id_bits }, true), Ok(true));
            let (keys, fresh) = (awkward_keys(&table, 14_000), Mutex::new(Vec::new()));
            threads::together(0..3, |_| {
                let mut insertion = Insertion::default();
                for chunk in keys.chunks(300) {
                    table.insert(chunk, NO_IDS, &mut insertion);
                    fresh.lock().unwrap().extend(insertion.fresh.iter().map(|&index| chunk[index as usize]));
                }
            });
            let (mut fresh, mut keys) = (fresh.into_inner().unwrap(), keys);
            fresh.sort_unstable();
            keys.sort_unstable();
            assert!(fresh == keys, "{key_bits} bits");
        }
    }

    #[test]
    fn keys_with_one_remainder_are_told_apart_by_their_place() {
        let account = Account::default();
        let (mut table, mut insertion) = (Keys::new(&account).unwrap(), Insertion::default());
        table.renew(Capacity { keys: 1_000, key_bits: 16, id_bits: 0 }, true).unwrap();
        // There are far more keys than slots, so every bucket is tried from each home that can reach it.
        let keys = Vec::from_iter((0..1 << table.key_bits()).filter(|key| key % 61 == 0 || key % (1 << 16) == 61));
        table.insert(&keys, NO_IDS, &mut insertion);
        assert_eq!(insertion.fresh.len(), keys.len());
    }

    #[test]
    fn a_key_keeps_its_id() {
        let account = Account::default();
        let (mut table, mut insertion) = (Keys::new(&account).unwrap(), Insertion::default());
        table.renew(Capacity { keys: 2_000, key_bits: 30, id_bits: 20 }, true).unwrap();
        let keys = awkward_keys(&table, 3_000);
        table.insert(&keys, Some(|_, count| count as StateId + 7), &mut insertion);
        let ids = insertion.ids.clone();
        assert!(insertion.fresh.iter().map(|&index| ids[index as usize]).eq(7..7 + keys.len() as StateId));
        table.insert(&keys, Some(|_, _| 0), &mut insertion);
        assert!(insertion.fresh.is_empty() && insertion.ids == ids);
    }

    #[test]
    fn a_table_of_whole_keys_grows_by_itself() {
        let account = Account::default();
        let (mut table, mut insertion) = (Keys::new(&account).unwrap(), Insertion::default());
        let keys = awkward_keys(&table, 300).into_iter().chain((1..400_000).map(|it| crate::hash::scramble(it, 0)));
        let keys = Vec::from_iter(keys);
        for (done, chunk) in keys.chunks(100).enumerate() {
            table.reserve(100 * done + 100).unwrap();
            table.insert(chunk, NO_IDS, &mut insertion);
        }
        let mut count = 0;
        table.for_each(|_| count += 1);
        table.insert(&keys, NO_IDS, &mut insertion);
        assert_eq!((count, insertion.fresh.len()), (keys.len(), 0));
    }
}
