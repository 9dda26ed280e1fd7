//! Tree compression (Laarman, van de Pol and Weber, 2011), over packed states.
//!
//! A state is [packed](packing) into the bits that vary, and [folded](codec) into one root. The visited set is a table of
//! those [`roots`], and the levels are a [`log`] of them. Equal roots mean equal states, so nothing is lost. A search that
//! can work on packed states reads and inserts them as they are.
//!
//! The packing is learnt as the search goes. Nearly always a new bit finds a spare place and no root changes. Otherwise
//! every state is encoded again, which happens only when the leaves have doubled or in a [`review`].
//! Threads hold a read lock while they insert, and the write lock is for changing the packing or growing the table.

mod codec;
mod grouping;
mod lane;
mod log;
mod nodes;
mod packing;
mod review;
mod roots;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard};

use self::codec::Codec;
use self::grouping::History;
use self::lane::Lane;
use self::log::Log;
pub(crate) use self::packing::Packing;
use self::review::FIRST_REVIEW;
pub(super) use self::review::YOUNG;
use self::roots::{Need, Roots};
use super::lanes::Lanes;
use super::{Archive, CHUNK, NO_PANIC, Packed, Position, Visited, Writer, chunks, lengths};
use crate::memory::{Account, OutOfMemory};
use crate::settings::Store;
use crate::system::{Batch, WORD};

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
    roots: Roots<'a>,
    log: Log<'a>,
    /// The number of states from which a new layout may be due.
    next_review: usize,
}

impl Visited for Tree<'_> {
    fn insert(&self, writer: &mut Writer, batch: &Batch) -> Result<(), OutOfMemory> {
        writer.clear();
        self.account.settle()?;
        chunks(0..batch.len()).try_for_each(|chunk| self.insert_chunk(writer, batch, chunk))?;
        writer.fresh.sort_unstable();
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
        let parts = self.parts();
        // What is not in the log for lack of memory is left out.
        self.lanes.iter().for_each(|mut lane| _ = lane.write_pages(&parts.log, true));
        parts.sample(count).chunks(parts.codec.packing.width().max(1)).map(|it| it.as_flattened().to_vec()).collect()
    }
}

impl Archive for Tree<'_> {
    fn seal(&mut self, positions: &mut Vec<Range<Position>>) -> Result<(), OutOfMemory> {
        let parts = self.parts.get_mut().expect(NO_PANIC);
        for mut lane in self.lanes.iter() {
            lane.write_pages(&parts.log, true)?;
            let size = parts.codec.packing.width() * WORD;
            positions.extend(lane.added.drain(..).flat_map(|range| super::readable(range, size)));
        }
        Ok(())
    }

    fn read(&self, positions: Range<Position>, out: &mut Vec<[u8; WORD]>) {
        let mut leaves = Vec::new();
        self.read_packed(positions, &mut leaves).unpack(&leaves, out);
    }

    fn packed(&self) -> Option<&dyn Packed> {
        Some(self)
    }
}

impl Packed for Tree<'_> {
    fn read_packed(&self, positions: Range<Position>, leaves: &mut Vec<u64>) -> Arc<Packing> {
        let parts = self.parts();
        leaves.clear();
        (positions.start / CHUNK..positions.end.div_ceil(CHUNK)).for_each(|page| parts.log.read(page, leaves));
        leaves.drain(..positions.start % CHUNK);
        leaves.truncate(positions.len());
        parts.codec.decode(leaves);
        parts.codec.packing.clone()
    }

    fn insert_packed(&self, writer: &mut Writer, leaves: &[u64], packing: &Packing) -> Result<(), OutOfMemory> {
        writer.clear();
        self.account.settle()?;
        loop {
            let parts = self.parts();
            if parts.codec.packing.edition != packing.edition || parts.is_due(self.len()) {
                break;
            }
            let fill = |lane: &mut Lane| leaves.clone_into(&mut lane.layer);
            let Some(need) = self.add(&parts, writer, 0, fill)? else { return Ok(()) };
            drop(parts);
            self.grow(need)?;
        }
        let (mut batch, mut words) = (Batch::default(), Vec::new());
        for leaves in leaves.chunks(packing.leaves()) {
            packing.unpack(leaves, &mut words);
            batch.push(words.as_flattened());
        }
        self.insert(writer, &batch)
    }

    fn watch(&self, writer: &Writer, steps: usize, changes: &dyn Fn(usize) -> Vec<u64>, packing: &Packing) {
        let _parts = self.parts();
        if self.lanes.of(writer.lane).is_to_watch(steps, self.len()) {
            let (mut first, mut changed) = (Vec::new(), Vec::new());
            packing.unpack(&vec![0; packing.leaves()], &mut first);
            packing.unpack(&changes(WATCHED), &mut changed);
            let history = &mut self.history.lock().expect(NO_PANIC);
            for state in changed.chunks(packing.width()) {
                history.note(|at| state.as_flattened()[at] != first.as_flattened()[at], packing.width());
            }
        }
    }
}

impl<'a> Tree<'a> {
    /// If it `has_ids`, the position of a state is its id.
    pub(super) fn new(has_ids: bool, account: &'a Account) -> Result<Self, OutOfMemory> {
        let (codec, roots) = (Codec::new(Packing::default(), account), Roots::new(has_ids, account)?);
        let parts = RwLock::new(Parts { codec, roots, log: Log::new(account), next_review: FIRST_REVIEW });
        Ok(Self { parts, lanes: Lanes::default(), history: Mutex::default(), len: AtomicUsize::new(0), account })
    }

    fn insert_chunk(&self, writer: &mut Writer, batch: &Batch, chunk: Range<usize>) -> Result<(), OutOfMemory> {
        loop {
            let parts = self.parts();
            let (packing, mut buffer) = (&*parts.codec.packing, std::mem::take(&mut writer.padded));
            let states = padded(batch, chunk.clone(), packing.width(), &mut buffer);
            let Some(states) = states.filter(|states| !parts.is_due(self.len()) && packing.fits(states)) else {
                drop(parts);
                self.adapt(batch, chunk.clone())?;
                continue;
            };
            let need = self.add(&parts, writer, chunk.start, |lane| {
                if lane.is_to_watch(chunk.len(), self.len()) {
                    let watched = &states[..chunk.len().min(WATCHED) * packing.width()];
                    self.history.lock().expect(NO_PANIC).watch(watched, packing.width());
                }
                packing.pack(states, &mut lane.layer);
            })?;
            writer.padded = buffer;
            drop(parts);
            let Some(need) = need else { return Ok(()) };
            self.grow(need)?;
        }
    }

    /// Inserts the states whose leaves `fill` puts in a lane, and numbers them from `first` for `writer`. Or else it gives
    /// what the table must grow to meet.
    fn add(
        &self,
        parts: &Parts<'a>,
        writer: &mut Writer,
        first: usize,
        fill: impl FnOnce(&mut Lane),
    ) -> Result<Option<Need>, OutOfMemory> {
        let lane = &mut *self.lanes.of(writer.lane);
        fill(lane);
        let Lane { layer, keys, misses, insertion, pages, roots, .. } = lane;
        parts.codec.encode(layer, misses)?;
        while pages.len() * CHUNK <= roots.len() + layer.len() {
            pages.push_back(parts.log.add_page()?);
        }
        let need = parts.need(self.len() + layer.len());
        if !parts.roots.meets(need) {
            return Ok(Some(need));
        }
        let position = |_, count: usize| pages[(roots.len() + count) / CHUNK] * CHUNK + (roots.len() + count) % CHUNK;
        insertion.is_alone = writer.is_alone;
        parts.roots.insert(layer, position, keys, insertion);
        roots.extend(insertion.fresh.iter().map(|&index| layer[index as usize]));
        self.len.fetch_add(insertion.fresh.len(), Relaxed);
        writer.fresh.extend(insertion.fresh.iter().map(|&index| first as u32 + index));
        writer.ids.extend(&insertion.ids);
        lane.write_pages(&parts.log, false).map(|()| None)
    }

    #[cold]
    fn grow(&self, need: Need) -> Result<(), OutOfMemory> {
        let parts = &mut *self.parts.write().expect(NO_PANIC);
        let need = parts.need(need.roots.max(self.len()));
        if parts.roots.meets(need) {
            return Ok(());
        }
        self.complete(&parts.log)?;
        // The other threads wait meanwhile, so that many can help.
        parts.roots.rebuild(need, &parts.log, true, self.lanes.iter().count())
    }

    /// Puts every root that a lane holds in `log`.
    fn complete(&self, log: &Log<'_>) -> Result<(), OutOfMemory> {
        self.lanes.iter().try_for_each(|mut lane| lane.write_pages(log, true))
    }

    fn parts(&self) -> RwLockReadGuard<'_, Parts<'a>> {
        self.parts.read().expect(NO_PANIC)
    }
}

impl Parts<'_> {
    /// Up to `count` states from all over the log.
    fn sample(&self, count: usize) -> Vec<[u8; WORD]> {
        let (pages, mut roots, mut states) = (self.log.pages(), Vec::new(), Vec::new());
        (0..pages)
            .step_by(pages.div_ceil(count.div_ceil(16).max(1)).max(1))
            .for_each(|page| self.log.read(page, &mut roots));
        let mut roots =
            Vec::from_iter(roots.iter().copied().step_by(roots.len().div_ceil(count.max(1)).max(1)).take(count));
        if !roots.is_empty() {
            self.codec.decode(&mut roots);
            self.codec.packing.unpack(&roots, &mut states);
        }
        states
    }

    fn need(&self, roots: usize) -> Need {
        Need { roots, highest_ids: self.codec.highest_ids(), positions: self.log.pages() * CHUNK }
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
