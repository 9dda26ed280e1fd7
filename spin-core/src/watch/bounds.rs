//! The user's bounds on which states are explored.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::facts::{Facts, raise};
use crate::search::Goal;
use crate::semantics::Reader;
use crate::system::{Batch, Finding};
use crate::{Fault, Predicate};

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
    pub(super) fn admit(&self, reader: &Reader<'_>, out: &mut Batch) -> bool {
        (0..).zip(self.list).zip(&self.met).all(|((index, bound), met)| {
            let within = reader.ask(&bound.predicate);
            match within {
                Ok(false) => raise(met),
                Ok(true) => {}
                Err(_) => out.note(Finding::BrokenBound(index)),
            }
            within == Ok(true)
        })
    }

    /// A bound that panics is reported as a violation under its own name.
    pub(crate) fn goals(&self) -> impl Iterator<Item = (&'a str, Goal)> {
        (0..)
            .zip(self.list)
            .map(|(index, bound)| (&*bound.name, Goal::violation(&[Finding::BrokenBound(index)], false)))
    }

    /// How the bound with this index fails in the reader's state.
    pub(crate) fn fault(&self, index: u32, reader: &Reader<'_>) -> Option<Fault> {
        reader.ask(&self.list[index as usize].predicate).err()
    }

    pub(super) fn facts(&self, facts: &mut Facts<'_>) {
        facts.flags(&self.met);
    }

    /// The names of those that have kept the search from some state.
    pub(crate) fn met(&self) -> Vec<String> {
        let bounds = self.list.iter().zip(&self.met);
        bounds.filter(|(_, met)| met.load(Relaxed)).map(|(bound, _)| bound.name.clone()).collect()
    }
}
