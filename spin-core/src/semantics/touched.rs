//! What Rust steps read and write: as bytes for the scheduler's memo, and as resources for partial-order reduction.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::reduce::Footprint;

#[derive(Default)]
pub(super) struct Touched {
    /// `None` unless somebody is watching.
    seen: Option<RefCell<Seen>>,
    /// The resources of the move that is running.
    resources: Cell<Footprint>,
    /// The resources of the finished moves, each with its pid. `None` unless somebody audits them.
    moves: Option<Vec<(usize, Footprint)>>,
    pub(super) has_offered: bool,
}

#[derive(Default)]
pub(super) struct Seen {
    pub(super) bytes: Vec<usize>,
    /// Whether they have also reached the state in a way that is not listed.
    pub(super) opaque: bool,
}

impl Touched {
    pub(super) fn start(&mut self, watch: bool) {
        self.seen = watch.then(RefCell::default);
    }

    pub(super) fn finish(&mut self) -> Option<Seen> {
        self.seen.take().map(RefCell::into_inner)
    }

    #[inline]
    pub(super) fn add(&self, bytes: Range<usize>) {
        if let Some(seen) = &self.seen {
            seen.borrow_mut().bytes.extend(bytes);
        }
    }

    #[inline]
    pub(super) fn add_resources(&self, resources: Footprint) {
        self.resources.set(self.resources.get() | resources);
    }

    pub(super) fn audit(&mut self, audit: bool) {
        self.moves = audit.then(Vec::new);
    }

    /// Ends a move of `pid`.
    #[inline]
    pub(super) fn attribute(&mut self, pid: usize) {
        let resources = self.resources.take();
        match self.moves.as_mut().map(|moves| (moves.last().map(|last| last.0), moves)) {
            Some((last, moves)) if last != Some(pid) => moves.push((pid, resources)),
            Some((_, moves)) => moves.last_mut().into_iter().for_each(|last| last.1 |= resources),
            None => {}
        }
    }

    pub(super) fn drain_audit(&mut self) -> impl Iterator<Item = (usize, Footprint)> {
        self.moves.iter_mut().flat_map(|moves| moves.drain(..))
    }

    #[inline(always)]
    pub(super) fn add_unknown(&mut self) {
        if let Some(seen) = &mut self.seen {
            seen.get_mut().opaque = true;
        }
    }
}
