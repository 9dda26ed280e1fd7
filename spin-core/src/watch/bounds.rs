//! The user's bounds on which states are explored.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Predicate;
use crate::semantics::Reader;
use crate::system::{Batch, Finding};

/// A state in which the predicate is false is neither expanded nor checked.
pub(crate) struct Bound {
    pub(crate) name: String,
    pub(crate) predicate: Predicate,
}

/// The bounds of one search, and which of them it has run into.
pub(crate) struct Bounds<'a> {
    list: &'a [Bound],
    met: Vec<AtomicBool>,
}

impl<'a> Bounds<'a> {
    pub(crate) fn new(list: &'a [Bound]) -> Self {
        Self { list, met: list.iter().map(|_| AtomicBool::new(false)).collect() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Whether the reader's state is within them all.
    #[inline]
    pub(super) fn admit(&self, reader: &Reader, out: &mut Batch) -> bool {
        (0..).zip(self.list).zip(&self.met).all(|((index, bound), met)| {
            let within = reader.ask(&bound.predicate);
            match within {
                Ok(false) if !met.load(Relaxed) => met.store(true, Relaxed),
                Ok(_) => {}
                Err(_) => out.note(Finding::BrokenBound(index)),
            }
            within == Ok(true)
        })
    }

    /// The names of those that have kept the search from some state.
    pub(crate) fn met(&self) -> Vec<String> {
        let bounds = self.list.iter().zip(&self.met);
        bounds.filter(|(_, met)| met.load(Relaxed)).map(|(bound, _)| bound.name.clone()).collect()
    }
}
