//! Tree compression (Laarman, van de Pol and Weber, 2011), over packed states.
//!
//! A state is [packed](packing) into the bits that vary, and [folded](codec) into one root. The visited set is a table of
//! those [`roots`], and the levels are a [`log`] of them. Equal roots mean equal states, so nothing is lost. A search that
//! can work on packed states reads and inserts them as they are.
//!
//! The packing is learnt as the search goes. Nearly always a new bit finds a spare place and no root changes. Otherwise
//! every state is encoded again, which happens only when the leaves have doubled or the states have grown fourfold.
//! Threads hold a read lock while they insert, and the write lock is for changing the packing or growing the table.

mod codec;
mod grouping;
mod log;
mod nodes;
mod packing;
mod roots;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard};

use self::codec::Codec;
use self::grouping::History;
use self::log::Log;
pub(crate) use self::packing::Packing;
use self::roots::{Need, Roots};
use super::keys::Insertion;
use super::lanes::Lanes;
use super::{Archive, CHUNK, NO_PANIC, Packed, Position, Visited, Writer, chunks, lengths};
use crate::memory::{Account, OutOfMemory};
use crate::settings::Store;
use crate::system::{Batch, WORD};

/// Other layouts are tried at this many states, and whenever the store is this many times larger than when it last was.
const FIRST_REVIEW: usize = 16_000;
const REVIEW_RATIO: usize = 4;

/// Below this many states that is cheap, and is done for any tree, to use what has been learnt of the steps.
pub(super) const YOUNG: usize = 400_000;

/// Beyond that it is not worth doing while there are this many states for each node.
const STATES_PER_NODE: usize = 50;

/// The most pages of the log on which a layout is tried. That is one in eight at most, unless there are few.
const TRIED_PAGES: usize = 64;

/// How many more times the states are expected to double.
const DOUBLINGS: i32 = 3;

/// Another layout must promise to need less than this share of the nodes.
const WORTHWHILE: f32 = 0.7;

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

#[derive(Default)]
struct Lane {
    /// The leaves of the states that are being inserted, and then their roots.
    storey: Vec<u64>,
    keys: Vec<u64>,
    misses: Vec<u32>,
    insertion: Insertion,
    /// How many states it has inserted since it last showed some to [`History`].
    unwatched: usize,
    /// The pages of the log that it is filling, the roots for those, and how many of them are in `added` or sealed.
    pages: VecDeque<usize>,
    roots: Vec<u64>,
    listed: usize,
    /// The positions of its states since the store was sealed.
    added: Vec<Range<Position>>,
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
            let fill = |lane: &mut Lane| leaves.clone_into(&mut lane.storey);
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
        let (parts, (lanes, history, len)) =
            (Parts { codec, roots, log: Log::new(account), next_review: FIRST_REVIEW }, Default::default());
        Ok(Self { parts: RwLock::new(parts), lanes, history, len, account })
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
                packing.pack(states, &mut lane.storey);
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
        let Lane { storey, keys, misses, insertion, pages, roots, .. } = lane;
        parts.codec.encode(storey, misses)?;
        while pages.len() * CHUNK <= roots.len() + storey.len() {
            pages.push_back(parts.log.add_page()?);
        }
        let need = parts.need(self.len() + storey.len());
        if !parts.roots.meets(need) {
            return Ok(Some(need));
        }
        let position = |_, count: usize| pages[(roots.len() + count) / CHUNK] * CHUNK + (roots.len() + count) % CHUNK;
        insertion.is_alone = writer.is_alone;
        parts.roots.insert(storey, position, keys, insertion);
        roots.extend(insertion.fresh.iter().map(|&index| storey[index as usize]));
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
        self.lanes.iter().try_for_each(|mut lane| lane.write_pages(&parts.log, true))?;
        // The other threads wait meanwhile, so that many can help.
        parts.roots.rebuild(need, &parts.log, true, self.lanes.iter().count())
    }

    /// Changes the packing to fit the states of `chunk`, and lays it out again if that is needed or due.
    #[cold]
    fn adapt(&self, batch: &Batch, chunk: Range<usize>) -> Result<(), OutOfMemory> {
        let (parts, mut buffer) = (&mut *self.parts.write().expect(NO_PANIC), Vec::new());
        let (is_due, packing) = (parts.is_due(self.len()), Arc::make_mut(&mut parts.codec.packing));
        chunk.clone().for_each(|index| packing.widen(batch.state(index).as_chunks().0));
        let varying = packing.varying(padded(batch, chunk, packing.width(), &mut buffer).expect("it was widened"));
        let fits = packing.extend(&varying);
        if is_due || !fits {
            self.lanes.iter().try_for_each(|mut lane| lane.write_pages(&parts.log, true))?;
            let (history, plain) = (self.history.lock().expect(NO_PANIC), History::default());
            let (packing, sample) = (&parts.codec.packing, parts.sample(super::share_len(varying.len() * WORD)));
            // Either can mislead, so several layouts are tried.
            let layouts = [(&*history, &sample[..]), (&*history, &[]), (&plain, &sample)];
            let mut best = (if fits { self.try_out(parts, packing)? * WORTHWHILE } else { f32::INFINITY }, None);
            for layout in layouts.map(|(history, sample)| packing.laid_out(&varying, history, sample)) {
                let nodes = self.try_out(parts, &layout)?;
                if nodes < best.0 {
                    best = (nodes, Some(layout));
                }
            }
            if let Some(packing) = best.1 {
                self.recode(parts, Codec::new(packing, self.account))?;
            }
            parts.next_review = REVIEW_RATIO * self.len().max(FIRST_REVIEW / REVIEW_RATIO);
        }
        Ok(())
    }

    /// How many nodes `packing` is likely to need in the end. They have grown by some factor while the states of a sample
    /// doubled, and are taken to go on so.
    fn try_out(&self, parts: &Parts<'a>, packing: &Packing) -> Result<f32, OutOfMemory> {
        let (codec, mut roots, all) = (Codec::new(packing.clone(), self.account), Vec::new(), parts.log.pages());
        let pages = Vec::from_iter((0..all).step_by(all.div_ceil(TRIED_PAGES).max(all.div_ceil(8).clamp(1, 8))));
        let [half, whole] = [0, 1].map(|parity| {
            pages.iter().skip(parity).step_by(2).try_for_each(|&page| parts.translate(page, &codec, &mut roots))?;
            Ok(codec.sizes().map(|size| size as f32 + 1.0))
        });
        Ok(half?.iter().zip(whole?).map(|(half, whole)| whole * (whole / half).powi(DOUBLINGS)).sum())
    }

    /// Gives every state its root under `codec`, in the position that it had. If memory runs out, nothing has changed.
    fn recode(&self, parts: &mut Parts<'a>, codec: Codec<'a>) -> Result<(), OutOfMemory> {
        let (log, mut roots) = (Log::new(self.account), Vec::new());
        for page in 0..parts.log.pages() {
            parts.translate(page, &codec, &mut roots)?;
            log.write(log.add_page()?, &roots)?;
        }
        let need = Need { highest_ids: codec.highest_ids(), ..parts.need(self.len()) };
        parts.roots.rebuild(need, &log, false, self.lanes.iter().count())?;
        (parts.codec, parts.log) = (codec, log);
        for mut lane in self.lanes.iter() {
            lane.roots.clear();
            lane.pages.front().copied().into_iter().for_each(|page| parts.log.read(page, &mut lane.roots));
        }
        Ok(())
    }

    fn parts(&self) -> RwLockReadGuard<'_, Parts<'a>> {
        self.parts.read().expect(NO_PANIC)
    }
}

impl Parts<'_> {
    /// Whether a store of this many `states` should have a new layout.
    fn is_due(&self, states: usize) -> bool {
        states >= self.next_review
            && (states < YOUNG || self.codec.sizes().iter().sum::<usize>() > states / STATES_PER_NODE)
    }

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

    /// Replaces `roots` with those that the states of `page` have under another `codec`.
    fn translate(&self, page: usize, codec: &Codec<'_>, roots: &mut Vec<u64>) -> Result<(), OutOfMemory> {
        let (mut leaves, mut states, mut all) = (Vec::new(), Vec::new(), Vec::new());
        self.log.read(page, &mut all);
        roots.clear();
        for part in all.chunks(super::share_len(codec.packing.width() * WORD)) {
            part.clone_into(&mut leaves);
            self.codec.decode(&mut leaves);
            self.codec.packing.unpack(&leaves, &mut states);
            codec.packing.pack(&states, &mut leaves);
            codec.encode(&mut leaves, &mut Vec::new())?;
            roots.append(&mut leaves);
        }
        Ok(())
    }
}

impl Lane {
    /// Counts so many more states into a store of this `len`, and says whether some of them are to be watched.
    fn is_to_watch(&mut self, count: usize, len: usize) -> bool {
        let is_due = self.unwatched + count > WATCHED + len / 64;
        self.unwatched = if is_due { 0 } else { self.unwatched + count };
        is_due
    }

    /// Writes its full pages to the `log`, or `all`.
    fn write_pages(&mut self, log: &Log<'_>, all: bool) -> Result<(), OutOfMemory> {
        while self.roots.len() >= CHUNK || all && self.roots.len() > self.listed {
            let (page, count) = (self.pages[0], self.roots.len().min(CHUNK));
            log.write(page, &self.roots[..count])?;
            let positions = page * CHUNK + self.listed..page * CHUNK + count;
            match self.added.last_mut() {
                // A share is read quickest if it starts where a page does.
                Some(last) if last.end == positions.start && last.start % CHUNK == 0 => last.end = positions.end,
                _ => self.added.push(positions),
            }
            self.listed = count % CHUNK;
            if count == CHUNK {
                self.pages.pop_front();
                self.roots.drain(..CHUNK);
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
