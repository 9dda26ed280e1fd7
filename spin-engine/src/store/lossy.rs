//! Stores that keep only hashes, and so may take a new state for one that they have seen. They can find a violation,
//! but prove nothing.
//!
//! Hash compaction (Wolper and Leroy, 1993) keeps a 64-bit fingerprint of each state. Bitstate hashing (Holzmann, 1988)
//! sets three bits for it in an array, which never fills up but grows ever more forgetful. The array should be as large
//! as memory allows, and yet a small model should not pay for that. So it starts as a table of fingerprints, which are
//! poured into the array once they take a good part of the memory (Dillinger and Manolios, 2009).

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use super::keys::{Insertion, Keys, NO_IDS};
use super::words::{LINE, Words, prefetch};
use super::{NO_PANIC, Visited, Writer};
use crate::hash;
use crate::memory::{Account, Holding, OutOfMemory};
use crate::settings::Store;
use crate::system::{Batch, WORD};

/// How many fingerprints a sketch has.
pub(crate) const SKETCH: usize = 4096;

/// Fingerprints give way to bits when this many bytes for each is all that is left.
const ROOM_PER_FINGERPRINT: usize = 256;

pub(crate) struct Lossy<'a> {
    kind: Store,
    seed: u64,
    /// Which states are lost depends on their order, so only one thread ever fills a lossy store.
    parts: Mutex<Parts<'a>>,
    account: &'a Account,
}

struct Parts<'a> {
    set: Set<'a>,
    len: usize,
    state_size: usize,
    /// How many states are expected to have been taken for others.
    missed: f64,
    sketch: BinaryHeap<u64>,
    fingerprints: Vec<u64>,
    keys: Vec<u64>,
    insertion: Insertion,
}

enum Set<'a> {
    Fingerprints(Keys<'a>),
    Bits(Bits<'a>),
}

struct Bits<'a> {
    words: Words,
    _memory: Holding<'a>,
}

impl<'a> Lossy<'a> {
    /// A store of a lossy `kind`, which loses other states for each `seed`.
    pub(crate) fn new(kind: Store, seed: u64, account: &'a Account) -> Result<Self, OutOfMemory> {
        Ok(Self::with_set(kind, Set::Fingerprints(Keys::new(account)?), seed, account))
    }

    /// A bitstate store that has this many `bytes` from the start, and no more.
    pub(crate) fn bits(bytes: usize, seed: u64, account: &'a Account) -> Result<Self, OutOfMemory> {
        Ok(Self::with_set(Store::Bitstate, Set::Bits(Bits::new(bytes, account)?), seed, account))
    }

    fn with_set(kind: Store, set: Set<'a>, seed: u64, account: &'a Account) -> Self {
        let (len, state_size, missed, sketch, fingerprints, keys, insertion) = Default::default();
        Self {
            kind,
            seed,
            parts: Mutex::new(Parts { set, len, state_size, missed, sketch, fingerprints, keys, insertion }),
            account,
        }
    }

    /// The least fingerprints of its states. They do not depend on the seed, so they show how far stores overlap.
    pub(crate) fn into_sketch(self) -> Vec<u64> {
        self.parts.into_inner().expect(NO_PANIC).sketch.into_vec()
    }

    fn parts(&self) -> MutexGuard<'_, Parts<'a>> {
        self.parts.lock().expect(NO_PANIC)
    }
}

impl Visited for Lossy<'_> {
    fn insert(&self, writer: &mut Writer, batch: &Batch) -> Result<(), OutOfMemory> {
        writer.fresh.clear();
        self.account.settle()?;
        let Parts { set, len, state_size, missed, sketch, fingerprints, keys, insertion } = &mut *self.parts();
        *state_size = batch.states().map(<[u8]>::len).fold(*state_size, usize::max);
        fingerprints.clear();
        fingerprints.extend(batch.states().map(|state| hash::fingerprint(state, 0)));
        keys.clear();
        keys.extend(fingerprints.iter().map(|&it| hash::scramble(it, self.seed)));

        if let Set::Fingerprints(table) = set
            && self.kind == Store::Bitstate
            && !self.account.has_room(*len * ROOM_PER_FINGERPRINT)
        {
            let bits = Bits::new(self.account.room() / 2, self.account)?;
            table.for_each(|key| _ = bits.insert(key));
            *set = Set::Bits(bits);
        }
        match set {
            Set::Fingerprints(table) => {
                table.reserve(*len + keys.len())?;
                table.insert(keys, NO_IDS, insertion);
                writer.fresh.extend(&insertion.fresh);
                writer.fresh.sort_unstable();
                *missed += (writer.fresh.len() as f64 * *len as f64) / u64::MAX as f64;
            }
            Set::Bits(bits) => {
                keys.iter().for_each(|&key| prefetch(&bits.line(key)[0]));
                for (index, risk) in (0..).zip(&*keys).filter_map(|(index, &key)| Some((index, bits.insert(key)?))) {
                    writer.fresh.push(index);
                    // For each state that gets through at these odds, so many do not.
                    *missed += risk / (1.0 - risk);
                }
            }
        }
        *len += writer.fresh.len();
        for fingerprint in writer.fresh.iter().map(|&index| fingerprints[index as usize]) {
            if sketch.len() < SKETCH {
                sketch.push(fingerprint);
            } else if let Some(mut greatest) = sketch.peek_mut().filter(|greatest| fingerprint < **greatest) {
                *greatest = fingerprint;
            }
        }
        Ok(())
    }

    fn len(&self) -> usize {
        self.parts().len
    }

    fn state_size(&self) -> usize {
        self.parts().state_size
    }

    fn kind(&self) -> Store {
        self.kind
    }

    fn sample(&self, _: usize) -> Vec<Vec<u8>> {
        Vec::new()
    }

    fn missed(&self) -> usize {
        self.parts().missed.round() as usize
    }
}

impl<'a> Bits<'a> {
    fn new(bytes: usize, account: &'a Account) -> Result<Self, OutOfMemory> {
        let (words, memory) = ((bytes / WORD / LINE).max(1) * LINE, account.holding());
        memory.charge(words * WORD)?;
        Ok(Self { words: Words::zeroed(words, 0).map_err(|_| OutOfMemory)?, _memory: memory })
    }

    /// The bits of a key lie in one cache line, so that it costs one miss.
    fn line(&self, key: u64) -> &[AtomicU64; LINE] {
        let lines = self.words.as_chunks().0;
        &lines[hash::scale(key, lines.len())]
    }

    /// Sets the bits of `key`. Unless they all were set, it gives the chance of that for a new key.
    fn insert(&self, key: u64) -> Option<f64> {
        let line = self.line(key);
        let bits = [0, 9, 18].map(|shift| (&line[(key >> shift >> 6) as usize % LINE], 1 << ((key >> shift) % 64)));
        if bits.iter().all(|(word, bit)| word.load(Relaxed) & bit != 0) {
            return None;
        }
        let set: u32 = line.iter().map(|word| word.load(Relaxed).count_ones()).sum();
        bits.iter().for_each(|(word, bit)| word.store(word.load(Relaxed) | bit, Relaxed));
        Some((f64::from(set) / (64 * LINE) as f64).powi(3))
    }
}
