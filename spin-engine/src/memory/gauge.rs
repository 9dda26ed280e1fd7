//! Measures the memory of interned values, which no trait of theirs can tell.
//!
//! It is what the process's resident memory has grown by, beyond what stores have been charged. Checks that run side
//! by side share that in proportion to the values that they have interned, so one that interns none is charged nothing.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::IN_STORES;

/// How many values all the checks of the process have interned.
static INTERNED: AtomicUsize = AtomicUsize::new(0);

pub fn count_interned() {
    INTERNED.fetch_add(1, Relaxed);
}

pub struct Gauge {
    /// [`INTERNED`] when the check began.
    before: usize,
    /// The memory outside stores at the first reading. A check that is over by then never asks the system.
    baseline: Option<isize>,
    /// The check's own count at the latest reading.
    interned: usize,
}

impl Gauge {
    pub fn new() -> Self {
        Self { before: INTERNED.load(Relaxed), baseline: None, interned: 0 }
    }

    /// The bytes of a check that has `interned` so many values, unless that is no more than at the last reading.
    pub fn read(&mut self, interned: usize) -> Option<usize> {
        if std::mem::replace(&mut self.interned, interned) == interned {
            return None;
        }
        let outside = memory_stats::memory_stats()?.physical_mem as isize - IN_STORES.load(Relaxed) as isize;
        let growth = (outside - *self.baseline.get_or_insert(outside)).max(0) as f64;
        let all = (INTERNED.load(Relaxed) - self.before).max(interned);
        Some((growth * interned as f64 / all as f64) as usize)
    }
}
