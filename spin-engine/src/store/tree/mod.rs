//! Tree compression (Laarman, van de Pol and Weber, 2011), over packed states.
//!
//! A state is [packed](packing) into the bits that vary, and [folded](codec) into one key. The visited set is a table of
//! those [`Keys`], and the levels are a [`log`] of them. Equal keys mean equal states, so nothing is lost. A state with
//! fewer than 64 varying bits is its own key, and needs no tree.
//!
//! The packing is learnt as the search goes. Nearly always a new bit finds a spare place and no key changes. Otherwise
//! every state is encoded again, which happens only when the leaves have doubled or the states have grown fourfold.
//! Threads hold a read lock while they insert, and the write lock is for changing the packing.

mod codec;
mod grouping;
mod log;
mod nodes;
mod packing;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, RwLock, RwLockReadGuard};

use self::codec::Codec;
use self::grouping::History;
use self::log::Log;
use self::packing::Packing;
use super::keys::Keys;
use super::lanes::Lanes;
use super::{Archive, CHUNK, NO_PANIC, Position, Visited, Writer, chunks, lengths};
use crate::memory::{Account, OutOfMemory};
use crate::settings::Store;
use crate::system::{Batch, WORD};

/// How many keys a lane sorts together. The more there are, the less they differ, but the further apart come the siblings
/// whose successors meet in the caches.
const RUN: usize = 6 * CHUNK;

/// A patchy packing is laid out again once the store is this many times larger than when it last was.
const REVIEW_RATIO: usize = 4;

/// Below this many states that is cheap, and is done for any tree, to use what has been learnt of the steps.
pub(super) const YOUNG: usize = 400_000;

/// Beyond that it is not worth doing while there are this many states for each node.
const STATES_PER_NODE: usize = 3;

/// On how many pages of the log a layout is tried.
const TRIED_PAGES: usize = 256;

/// How many states are watched at a time. The larger the store, the more seldom they are.
const WATCHED: usize = 16;

pub(super) struct Tree<'a> {
    parts: RwLock<Parts<'a>>,
    /// A lane is locked only by a thread that has locked the parts.
    lanes: Lanes<Lane>,
    history: Mutex<History>,
    len: AtomicUsize,
    account: &'a Account,
}

struct Parts<'a> {
    codec: Codec<'a>,
    keys: Keys<'a>,
    log: Log<'a>,
    /// The number of states from which a new layout may be due.
    next_review: usize,
}

#[derive(Default)]
struct Lane {
    padded: Vec<[u8; WORD]>,
    keys: Vec<u64>,
    /// How many states it has inserted since it last showed some to [`History`].
    unwatched: usize,
    /// The new keys that are not in the log yet.
    run: Vec<u64>,
    /// Where the others are, since the store was sealed.
    added: Vec<Range<Position>>,
}

impl Visited for Tree<'_> {
    fn insert(&self, writer: &mut Writer, batch: &Batch) -> Result<(), OutOfMemory> {
        writer.fresh.clear();
        self.account.settle()?;
        for chunk in chunks(0..batch.len()) {
            while !self.try_insert(writer, batch, chunk.clone())? {
                self.adapt(batch, chunk.clone())?;
            }
        }
        Ok(())
    }

    fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    fn state_size(&self) -> usize {
        self.parts().codec.packing.width() * WORD
    }

    fn kind(&self) -> Store {
        Store::Tree
    }

    fn sample(&self, count: usize) -> Vec<Vec<u8>> {
        let (parts, mut sample) = (self.parts(), Vec::new());
        parts.keys.for_each(count, |key| {
            let mut state = Vec::new();
            parts.codec.decode(&[key], &mut state);
            sample.push(state.into_flattened());
        });
        sample
    }
}

impl Archive for Tree<'_> {
    fn seal(&mut self, positions: &mut Vec<Range<Position>>) -> Result<(), OutOfMemory> {
        let parts = self.parts.get_mut().expect(NO_PANIC);
        for mut lane in self.lanes.iter() {
            lane.write_run(parts)?;
            positions.append(&mut lane.added);
        }
        Ok(())
    }

    fn read(&self, positions: Range<Position>, out: &mut Vec<[u8; WORD]>) {
        let parts = self.parts();
        parts.codec.decode(&parts.log.page(positions.start), out);
    }
}

impl<'a> Tree<'a> {
    pub(super) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        let (codec, keys) = (Codec::new(Packing::default(), account)?, Keys::new(account)?);
        let parts = Parts { codec, keys, log: Log::new(account), next_review: CHUNK };
        Ok(Self {
            parts: RwLock::new(parts),
            lanes: Lanes::default(),
            history: Mutex::default(),
            len: AtomicUsize::new(0),
            account,
        })
    }

    /// Inserts the states of `chunk`, unless the packing must change first. Returns whether it did.
    fn try_insert(&self, writer: &mut Writer, batch: &Batch, chunk: Range<usize>) -> Result<bool, OutOfMemory> {
        let parts = self.parts();
        let (lane, packing) = (&mut *self.lanes.of(writer.lane), &parts.codec.packing);
        let states = padded(batch, chunk.clone(), packing.width(), &mut lane.padded);
        let Some(states) = states.filter(|states| !parts.is_due(self.len()) && packing.fits(states)) else {
            return Ok(false);
        };
        lane.unwatched += chunk.len();
        if lane.unwatched > WATCHED + self.len() / 64 {
            let watched = &states[..chunk.len().min(WATCHED) * packing.width()];
            self.history.lock().expect(NO_PANIC).watch(watched, packing.width());
            lane.unwatched = 0;
        }
        let (keys, before) = (&mut lane.keys, writer.fresh.len());
        parts.codec.encode(states, writer.lane, keys)?;
        parts.keys.insert(writer, chunk.start, keys)?;
        lane.run.extend(writer.fresh[before..].iter().map(|&index| keys[index as usize - chunk.start]));
        self.len.fetch_add(writer.fresh.len() - before, Relaxed);
        if lane.run.len() > RUN - CHUNK {
            lane.write_run(&parts)?;
        }
        Ok(true)
    }

    /// Changes the packing to fit the states of `chunk`, and lays it out again if that is needed or due.
    #[cold]
    fn adapt(&self, batch: &Batch, chunk: Range<usize>) -> Result<(), OutOfMemory> {
        let (parts, mut buffer) = (&mut *self.parts.write().expect(NO_PANIC), Vec::new());
        let (is_due, packing) = (parts.is_due(self.len()), &mut parts.codec.packing);
        chunk.clone().for_each(|index| packing.widen(batch.state(index).as_chunks().0));
        let varying = packing.varying(padded(batch, chunk, packing.width(), &mut buffer).expect("it was widened"));
        if is_due || !packing.extend(&varying) {
            // The history can mislead, so the order of the state is tried too.
            let layouts =
                [&*self.history.lock().expect(NO_PANIC), &History::default()].map(|it| packing.laid_out(&varying, it));
            let [learnt, plain] = layouts.map(|packing| self.try_out(parts, packing));
            let (_, packing) = std::cmp::min_by_key(learnt?, plain?, |(nodes, _)| *nodes);
            self.recode(parts, Codec::new(packing, self.account)?)?;
            parts.next_review = REVIEW_RATIO * self.len().max(CHUNK);
        }
        Ok(())
    }

    /// How many nodes `packing` needs for the latest states, and the packing.
    fn try_out(&self, parts: &Parts<'a>, packing: Packing) -> Result<(usize, Packing), OutOfMemory> {
        let (codec, mut states, mut keys) = (Codec::new(packing, self.account)?, Vec::new(), Vec::new());
        for page in parts.log.pages().rev().take(if codec.packing.leaves() > 1 { TRIED_PAGES } else { 0 }) {
            parts.codec.decode(&page, &mut states);
            codec.encode(&states, 0, &mut keys)?;
        }
        Ok((codec.nodes.len(), codec.packing))
    }

    /// Gives every state its key under `codec`, in the page where it was. If memory runs out, no key has changed.
    fn recode(&self, parts: &mut Parts<'a>, codec: Codec<'a>) -> Result<(), OutOfMemory> {
        self.lanes.iter().try_for_each(|mut lane| lane.write_run(parts))?;
        let (log, mut states, mut keys) = (Log::new(self.account), Vec::new(), Vec::new());
        for page in parts.log.pages() {
            parts.codec.decode(&page, &mut states);
            codec.encode(&states, 0, &mut keys)?;
            keys.sort_unstable();
            log.push(&keys)?;
        }
        (parts.codec, parts.log) = (codec, log);
        parts.keys.refill(parts.log.pages());
        Ok(())
    }

    fn parts(&self) -> RwLockReadGuard<'_, Parts<'a>> {
        self.parts.read().expect(NO_PANIC)
    }
}

impl Parts<'_> {
    /// Whether a store of this many `states` should have a new layout.
    fn is_due(&self, states: usize) -> bool {
        let packing = &self.codec.packing;
        match states {
            _ if states < self.next_review => false,
            ..YOUNG => packing.is_patchy() || packing.leaves() > 1,
            _ => packing.is_patchy() && self.codec.nodes.len() > states / STATES_PER_NODE,
        }
    }
}

impl Lane {
    fn write_run(&mut self, Parts { codec, log, .. }: &Parts<'_>) -> Result<(), OutOfMemory> {
        self.run.sort_unstable();
        while !self.run.is_empty() {
            let rest = self.run.len().saturating_sub(super::share_len(codec.packing.width() * WORD));
            let page = log.push(&self.run[rest..])?;
            self.run.truncate(rest);
            match self.added.last_mut() {
                Some(last) if last.end == page.start => last.end = page.end,
                _ => self.added.push(page),
            }
        }
        Ok(())
    }
}

/// The states of `chunk` at `width` words each, unless one is longer.
fn padded<'s>(
    batch: &'s Batch,
    chunk: Range<usize>,
    width: usize,
    buffer: &'s mut Vec<[u8; WORD]>,
) -> Option<&'s [[u8; WORD]]> {
    let (shortest, longest) = lengths(batch, chunk.clone()).into_inner();
    if longest.max(1) > width {
        return None;
    }
    if shortest == width {
        return Some(batch.bytes[batch.start(chunk.start)..batch.start(chunk.end)].as_chunks().0);
    }
    buffer.clear();
    buffer.resize(chunk.len() * width, [0; WORD]);
    for (row, state) in buffer.chunks_exact_mut(width).zip(chunk.map(|index| batch.state(index))) {
        row.as_flattened_mut()[..state.len()].copy_from_slice(state);
    }
    Some(buffer)
}
