//! The user's bounds on which states are explored.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin_engine::facts::{Facts, raise};
use spin_engine::search::Goal;
use spin_engine::system::{Batch, Finding};

use super::reader::Reader;
use crate::machine::fault::Fault;
use crate::machine::state::Predicate;

/// A state in which the predicate is false is neither expanded nor checked.
pub(crate) struct Bound {
    pub(crate) name: String,
    pub(crate) predicate: Predicate,
}

/// The bounds of one search, and which of them it has run into.
pub(crate) struct Bounds<'a> {
    pub(super) list: &'a [Bound],
    met: Vec<AtomicBool>,
    /// Whether some state has been within them all.
    has_admitted: AtomicBool,
}

impl<'a> Bounds<'a> {
    pub(crate) fn new(list: &'a [Bound]) -> Self {
        Self { list, met: list.iter().map(|_| AtomicBool::new(false)).collect(), has_admitted: list.is_empty().into() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Whether the reader's state is within all the bounds.
    #[inline]
    pub(super) fn admit(&self, reader: &Reader<'_>, out: &mut Batch) -> bool {
        let admits = (0..).zip(self.list).zip(&self.met).all(|((index, bound), met)| {
            let within = reader.ask(&bound.predicate);
            match within {
                Ok(false) => raise(met),
                Ok(true) => {}
                Err(_) => out.note(Finding::BrokenBound(index)),
            }
            within == Ok(true)
        });
        if admits {
            raise(&self.has_admitted);
        }
        admits
    }

    /// A bound that panics is reported as a violation under its own name.
    pub(crate) fn goals(&self) -> impl Iterator<Item = (&'a str, Goal)> + use<'a> {
        (0..)
            .zip(self.list)
            .map(|(index, bound)| (&*bound.name, Goal::violation(&[Finding::BrokenBound(index)], false)))
    }

    /// How the bound with this index fails in the reader's state.
    pub(crate) fn fault(&self, index: u32, reader: &Reader<'_>) -> Option<Fault> {
        reader.ask(&self.list[index as usize].predicate).err()
    }

    pub(super) fn facts(&self, facts: &mut Facts<'_>) {
        facts.flags(self.met.iter().chain([&self.has_admitted]));
    }

    /// Whether the bounds have kept the search from every initial state.
    pub(crate) fn admit_none(&self) -> bool {
        !self.met().is_empty() && !self.has_admitted.load(Relaxed)
    }

    /// The names of the bounds that have kept the search from some state.
    pub(crate) fn met(&self) -> Vec<String> {
        let bounds = self.list.iter().zip(&self.met);
        bounds.filter(|(_, met)| met.load(Relaxed)).map(|(bound, _)| bound.name.clone()).collect()
    }
}
