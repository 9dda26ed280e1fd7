//! Where a search keeps its states.
//!
//! An engine asks for no more than it needs, so that a store need not offer what it has no room for:
//!
//! | Need | Interface | Stores |
//! |---|---|---|
//! | To tell new states from old | [`Visited`] | All |
//! | To read them back, level by level | [`Archive`], through [`Levels`] | The lossless ones |
//! | To name each by an id | [`Writer::ids`] | [`Exact`], and a [`Tree`] that is asked to |
//!
//! No store keeps parents: a trace is rebuilt from the levels, or is the stack of a depth-first search. Threads share a
//! store, and make one dynamic call for each batch.

mod automaton;
mod exact;
mod keys;
mod lanes;
mod levels;
mod lossy;
mod recent;
#[cfg(test)]
mod tests;
mod tree;
pub(crate) mod words;

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, RwLock, RwLockReadGuard};

use self::automaton::Automaton;
pub(crate) use self::exact::{Exact, StateId};
pub(crate) use self::levels::Levels;
pub(crate) use self::lossy::{Lossy, SKETCH};
pub(crate) use self::recent::Recent;
pub(crate) use self::tree::Packing;
use self::tree::Tree;
use crate::memory::{Account, OutOfMemory};
use crate::settings::Store;
use crate::system::{Batch, WORD};

/// How many states are looked up together, and the most that are read together.
pub(crate) const CHUNK: usize = 256;

/// The most bytes of states that are read together, unless one alone has more. Each thread holds so many uncharged.
const SHARE_BYTES: usize = 4 << 20;

/// Up to this many states, a search is small enough that setting up is most of its cost.
pub(crate) const SMALL: usize = 10_000;

/// How many states ahead of its use each prefetch is issued. Asking for a whole batch at once overflows the processor's
/// queue of misses, and it drops the rest.
const AHEAD: usize = 32;

const NO_PANIC: &str = "no thread panics in a store";

/// A set of states that only grows.
pub(crate) trait Visited: Sync {
    /// Adds the states of `batch`, and tells `writer` which were new. A state is new only once, whatever the threads do.
    fn insert(&self, writer: &mut Writer, batch: &Batch) -> Result<(), OutOfMemory>;

    /// The number of states. It is exact when no thread is inserting.
    fn len(&self) -> usize;

    /// The bytes in the longest state.
    fn state_size(&self) -> usize;

    /// Which store this is.
    fn kind(&self) -> Store;

    /// Up to `count` of the states, picked with no regard to their values.
    fn sample(&self, count: usize) -> Vec<Vec<u8>>;

    /// How many states a lossy store expects to have taken for others.
    fn missed(&self) -> usize {
        0
    }
}

/// A visited set that can give its states back.
pub(crate) trait Archive: Visited {
    /// Appends the positions of the states that were added since the last call.
    fn seal(&mut self, positions: &mut Vec<Range<Position>>) -> Result<(), OutOfMemory>;

    /// Replaces `out` with some states, padded to one length. `positions` is one of the [`shares`] of a sealed range.
    fn read(&self, positions: Range<Position>, out: &mut Vec<[u8; WORD]>);

    /// Itself, if it keeps states packed.
    fn packed(&self) -> Option<&dyn Packed> {
        None
    }
}

/// An archive that takes and gives states as their leaves under a [`Packing`].
pub(crate) trait Packed {
    /// Like [`Archive::read`], and gives the packing.
    fn read_packed(&self, positions: Range<Position>, leaves: &mut Vec<u64>) -> Arc<Packing>;

    /// Like [`Visited::insert`], under a `packing` that it has given. The new states are told in no particular order.
    fn insert_packed(&self, writer: &mut Writer, leaves: &[u64], packing: &Packing) -> Result<(), OutOfMemory>;

    /// Is told that so many `steps` have been taken. To learn which bytes change together, it may ask for the places that
    /// some number of them have changed.
    fn watch(&self, writer: &Writer, steps: usize, changes: &dyn Fn(usize) -> Vec<u64>, packing: &Packing);
}

/// Where a state lies in an [`Archive`]. Positions are nearly dense, and depend on the timing of threads.
pub(crate) type Position = usize;

/// One thread's end of a store.
#[derive(Default)]
pub(crate) struct Writer {
    /// Threads that insert at the same time should have different lanes, counted from 0, or they take turns.
    lane: usize,
    /// Promises that no other thread inserts meanwhile.
    pub(crate) is_alone: bool,
    /// The indices in the last batch of the states that were new, in order.
    pub(crate) fresh: Vec<u32>,
    /// The id of each state of the last batch, if the store gives ids.
    pub(crate) ids: Vec<StateId>,
    padded: Vec<[u8; WORD]>,
}

impl Writer {
    pub(crate) fn new(lane: usize) -> Self {
        Self { lane, ..Self::default() }
    }

    fn clear(&mut self) {
        self.fresh.clear();
        self.ids.clear();
    }
}

/// An empty visited set of this `kind`. A lossy one loses other states for each `seed`.
pub(crate) fn visited(kind: Store, seed: u64, account: &Account) -> Result<Box<dyn Visited + '_>, OutOfMemory> {
    Ok(match kind {
        Store::Auto => archive(Store::Tree, false, account)?,
        Store::Exact | Store::Tree | Store::Automaton => archive(kind, false, account)?,
        Store::Bitstate | Store::HashCompact => Box::new(Lossy::new(kind, seed, account)?),
    })
}

/// An empty archive of this `kind`. Only a lossless store can be one, so the exact store stands in for the others.
fn archive(kind: Store, has_ids: bool, account: &Account) -> Result<Box<dyn Archive + '_>, OutOfMemory> {
    Ok(match kind {
        Store::Auto | Store::Exact | Store::Bitstate | Store::HashCompact => Box::new(Exact::new(account)?),
        Store::Tree => Box::new(Tree::new(has_ids, account)?),
        Store::Automaton => Box::new(Automaton::new(account)?),
    })
}

/// Cuts sealed ranges into the pieces that can be read.
pub(crate) fn shares(ranges: &[Range<Position>]) -> impl Iterator<Item = Range<Position>> {
    ranges.iter().flat_map(|range| chunks(range.clone()))
}

/// The states that were read from `share` into `words`, each with its position.
pub(crate) fn split(words: &[[u8; WORD]], share: Range<Position>) -> impl Iterator<Item = (Position, &[u8])> {
    share.clone().zip(words.chunks_exact(words.len() / share.len()).map(<[_]>::as_flattened))
}

/// The state `id` of `store`, which gives ids. It may be padded.
pub(crate) fn state(store: &dyn Archive, id: StateId) -> Vec<u8> {
    let mut words = Vec::new();
    store.read(id as Position..id as Position + 1, &mut words);
    words.into_flattened()
}

/// How many states of this size may be read together.
fn share_len(state_size: usize) -> usize {
    (SHARE_BYTES / state_size.max(1)).clamp(1, CHUNK)
}

/// Cuts a sealed range of long states, so that none of its [`shares`] is longer than [`share_len`].
fn readable(range: Range<Position>, state_size: usize) -> impl Iterator<Item = Range<Position>> {
    let len = Some(share_len(state_size)).filter(|&len| len < CHUNK).unwrap_or(range.len().max(1));
    pieces(range, len)
}

fn chunks(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    pieces(range, CHUNK)
}

/// Cuts `range` into pieces of this `len`, of which the last may be shorter.
#[inline(always)]
pub(crate) fn pieces(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(len).map(move |start| start..range.end.min(start + len))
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

/// Counts `count` more entries into `len`, and locks a `table` that has the `capacity` for them. One thread grows it.
fn make_room<'t, T>(
    table: &'t RwLock<T>,
    len: &AtomicUsize,
    count: usize,
    capacity: impl Fn(&T) -> usize,
    grow: impl Fn(&mut T) -> Result<(), OutOfMemory>,
) -> Result<RwLockReadGuard<'t, T>, OutOfMemory> {
    loop {
        let shared = table.read().expect(NO_PANIC);
        let before = capacity(&shared);
        if len.fetch_add(count, Relaxed) + count <= before {
            return Ok(shared);
        }
        len.fetch_sub(count, Relaxed);
        drop(shared);
        let table = &mut *table.write().expect(NO_PANIC);
        if capacity(table) == before {
            grow(table)?;
        }
    }
}
