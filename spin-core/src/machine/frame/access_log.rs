//! What steps read and write: as bytes for the transition cache, and those of Rust also as resources for partial-order
//! reduction.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use crate::machine::dependencies::Footprint;

#[derive(Default)]
pub(crate) struct AccessLog {
    /// `None` unless somebody is watching.
    seen: Option<Box<RefCell<Seen>>>,
    /// The resources of the move that is running.
    resources: Cell<Footprint>,
    /// The resources of the finished moves, each with its pid. `None` unless they are wanted.
    moves: Option<Vec<(usize, Footprint)>>,
    /// The locations that they have led to, each with its pid.
    targets: Vec<(usize, u32)>,
    pub(crate) has_offered: bool,
}

#[derive(Default)]
struct Seen {
    reads: Vec<Range<usize>>,
    /// The writes of the move that is running.
    writes: Vec<Range<usize>>,
    updates: Vec<Update>,
    /// How many of the reads came before the first choice.
    chose_at: Option<usize>,
    /// Whether the state has also been reached in a way that is not listed.
    has_unknown: bool,
    /// All that has been written, if nothing else is wanted.
    dirty: Option<Vec<Range<usize>>>,
}

/// A read that decides nothing but what is written back to the same bytes.
pub(crate) struct Update {
    pub(crate) bytes: Range<usize>,
    /// With those bytes, it determines the function from the old value to the new.
    pub(crate) operand: i32,
    /// How many writes came before it.
    position: usize,
}

/// With more ranges than this, all of a state counts as dirty.
const MAX_DIRTY: usize = 64;

/// What the log had before a run began to be watched.
pub(crate) struct Watch {
    seen: Option<Box<RefCell<Seen>>>,
    resources: Footprint,
    targets: usize,
}

/// What one run has touched.
pub(crate) struct Touched {
    pub(crate) reads: Vec<Range<usize>>,
    /// How many of them came before its first choice.
    pub(crate) chose_at: usize,
    pub(crate) writes: Vec<Range<usize>>,
    pub(crate) updates: Vec<Update>,
    pub(crate) resources: Footprint,
    pub(crate) targets: Vec<(usize, u32)>,
}

impl AccessLog {
    /// Keeps what the next run touches apart, whoever else is watching.
    pub(crate) fn watch_run(&mut self) -> Watch {
        Watch { seen: self.seen.replace(Box::default()), resources: self.resources.take(), targets: self.targets.len() }
    }

    /// Gives what the run has touched if that is known, and adds that to what the log had.
    pub(crate) fn end_run(&mut self, watch: Watch) -> Option<Touched> {
        let Seen { reads, writes, updates, has_unknown, chose_at, .. } =
            std::mem::replace(&mut self.seen, watch.seen)?.into_inner();
        reads.iter().chain(updates.iter().map(|it| &it.bytes)).for_each(|bytes| self.read(bytes.start, bytes.len()));
        writes.iter().for_each(|bytes| self.write(bytes.start, bytes.len()));
        let (resources, targets) = (self.resources.get(), self.targets[watch.targets..].to_vec());
        self.add_resources(watch.resources);
        if has_unknown {
            self.add_unknown();
        }
        (!has_unknown).then_some(Touched {
            chose_at: chose_at.unwrap_or(reads.len()),
            reads,
            writes,
            updates,
            resources,
            targets,
        })
    }

    pub(crate) fn start(&mut self) {
        self.seen = Some(Box::default());
    }

    /// Has it note only what is written from now on.
    pub(super) fn start_dirtying(&mut self) {
        *self.seen.get_or_insert_default().get_mut() = Seen { dirty: Some(Vec::new()), ..Seen::default() };
    }

    /// What has been written since, if that is known.
    pub(super) fn dirty(&self) -> Option<Vec<Range<usize>>> {
        let seen = self.seen.as_ref()?.borrow();
        seen.dirty.clone().filter(|_| !seen.has_unknown)
    }

    /// Stops tracing, and gives what was read if that is known.
    pub(crate) fn finish(&mut self) -> Option<Vec<Range<usize>>> {
        let Seen { mut reads, updates, has_unknown, .. } = self.seen.take()?.into_inner();
        reads.extend(updates.into_iter().map(|it| it.bytes));
        (!has_unknown).then_some(reads)
    }

    #[inline(always)]
    pub(crate) fn is_traced(&self) -> bool {
        self.seen.is_some()
    }

    /// Notes that `len` bytes at that offset in the state are read.
    #[inline(always)]
    pub(crate) fn read(&self, at: usize, len: usize) {
        if let Some(seen) = &self.seen {
            note(seen, at..at + len, false);
        }
    }

    /// Notes that `len` bytes at that offset in the state are certainly overwritten.
    #[inline(always)]
    pub(crate) fn write(&self, at: usize, len: usize) {
        if let Some(seen) = &self.seen {
            note(seen, at..at + len, true);
        }
    }

    /// Notes an [`Update`] of these `bytes`, whose write is still to come.
    pub(super) fn update(&mut self, bytes: Range<usize>, operand: impl FnOnce() -> i32) {
        if let Some(Seen { writes, updates, dirty: None, .. }) = self.seen.as_mut().map(|seen| seen.get_mut()) {
            updates.push(Update { bytes, operand: operand(), position: writes.len() });
        }
    }

    pub(super) fn note_choice(&mut self) {
        if let Some(Seen { reads, chose_at, .. }) = self.seen.as_mut().map(|seen| seen.get_mut()) {
            chose_at.get_or_insert(reads.len());
        }
    }

    /// How many writes the running move has made.
    pub(super) fn writes(&self) -> usize {
        self.seen.as_ref().map_or(0, |seen| seen.borrow().writes.len())
    }

    pub(super) fn forget_writes_after(&mut self, count: usize) {
        if let Some(Seen { reads, writes, updates, .. }) = self.seen.as_mut().map(|seen| seen.get_mut()) {
            writes.truncate(count);
            reads.extend(updates.extract_if(.., |it| it.position >= count).map(|it| it.bytes));
        }
    }

    pub(crate) fn drain_writes(&mut self) -> impl Iterator<Item = Range<usize>> {
        self.seen.iter_mut().flat_map(|seen| seen.get_mut().writes.drain(..))
    }

    #[inline]
    pub(crate) fn add_resources(&self, resources: Footprint) {
        self.resources.set(self.resources.get() | resources);
    }

    /// Makes the move that is running depend on whether the channels that it receives from are empty.
    #[inline]
    pub(crate) fn mind_sends(&self) {
        self.resources.set(self.resources.get().minding_sends());
    }

    #[inline]
    pub(crate) fn add_target(&mut self, pid: usize, location: u32) {
        if self.moves.is_some() {
            self.targets.push((pid, location));
        }
    }

    pub(crate) fn drain_targets(&mut self) -> impl Iterator<Item = (usize, u32)> {
        self.targets.drain(..)
    }

    pub(crate) fn log_resources(&mut self, is_wanted: bool) {
        self.moves = is_wanted.then(Vec::new);
    }

    pub(crate) fn logs_resources(&self) -> bool {
        self.moves.is_some()
    }

    /// Ends a move of `pid`.
    #[inline]
    pub(crate) fn attribute(&mut self, pid: usize) {
        let resources = self.resources.take();
        let Some(moves) = &mut self.moves else { return };
        match moves.last_mut() {
            Some((last, footprint)) if *last == pid => *footprint |= resources,
            _ => moves.push((pid, resources)),
        }
    }

    pub(crate) fn drain_resources(&mut self) -> impl Iterator<Item = (usize, Footprint)> {
        self.moves.iter_mut().flat_map(|moves| moves.drain(..))
    }

    /// Notes that the state is reached in a way that cannot be listed, so that the step is not cached.
    #[inline]
    pub(crate) fn add_unknown(&self) {
        if let Some(seen) = &self.seen {
            seen.borrow_mut().has_unknown = true;
        }
    }
}

#[cold]
#[inline(never)]
fn note(seen: &RefCell<Seen>, bytes: Range<usize>, is_write: bool) {
    let Seen { reads, writes, updates, has_unknown, dirty, .. } = &mut *seen.borrow_mut();
    if let Some(dirty) = dirty {
        *has_unknown |= dirty.len() > MAX_DIRTY;
        if is_write && !*has_unknown && !dirty.contains(&bytes) {
            dirty.push(bytes);
        }
    } else if is_write {
        writes.push(bytes);
    } else if !writes.contains(&bytes) || updates.iter().any(|it| it.bytes == bytes) {
        reads.push(bytes);
    }
}
