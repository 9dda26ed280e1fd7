//! Measures the memory of interned values, which no trait of theirs can tell.
//!
//! It is what the process's resident memory has grown by, beyond what stores have been charged. Checks that run side
//! by side share that in proportion to the values that they have interned, so one that interns none is charged nothing.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::IN_STORES;

/// How many values all the checks of the process have interned.
static INTERNED: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn count_interned() {
    INTERNED.fetch_add(1, Relaxed);
}

pub(crate) struct Gauge {
    /// [`INTERNED`] when the check began.
    before: usize,
    /// The memory outside stores at the first reading. A check that is over by then never asks the system.
    baseline: Option<isize>,
    /// The check's own count at the latest reading.
    interned: usize,
    /// The memory outside stores when a long call of the user's code was first seen.
    before_call: Option<isize>,
}

impl Gauge {
    pub(crate) fn new() -> Self {
        Self { before: INTERNED.load(Relaxed), baseline: None, interned: 0, before_call: None }
    }

    /// The bytes of a check that has `interned` so many values, unless that is no more than at the last reading.
    pub(crate) fn read(&mut self, interned: usize) -> Option<usize> {
        if std::mem::replace(&mut self.interned, interned) == interned {
            return None;
        }
        let outside = outside_stores()?;
        let growth = (outside - *self.baseline.get_or_insert(outside)).max(0) as f64;
        let all = (INTERNED.load(Relaxed) - self.before).max(interned);
        Some((growth * interned as f64 / all as f64) as usize)
    }

    /// What the process has grown by since the check has been `in_long_call` at every reading, if it is in one.
    pub(crate) fn read_during_call(&mut self, in_long_call: bool) -> Option<usize> {
        let now = in_long_call.then(outside_stores).flatten();
        self.before_call = now.and(self.before_call.or(now));
        usize::try_from(now? - self.before_call?).ok()
    }
}

fn outside_stores() -> Option<isize> {
    Some(memory_stats::memory_stats()?.physical_mem as isize - IN_STORES.load(Relaxed) as isize)
}
