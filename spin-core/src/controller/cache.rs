//! The outcomes of the first states to be swept.
//!
//! Rebuilding a path expands a state again, as does searching beside an automaton, and a sweep costs far more than its
//! outcomes take. They are also the samples of the [audit](crate::machine::determinism).

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;

use super::snapshot::Snapshot;
use super::sweep::Outcomes;
use crate::machine::determinism::MAX_SAMPLES;

/// The bytes in a bounded cache.
const CAPACITY: usize = 16 << 20;

/// A full cache still takes one in this many sweeps, so that the audit has samples of a whole search.
const SAMPLING: usize = 1021;

pub(super) struct Cache(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    outcomes: IndexMap<Snapshot, Arc<Outcomes>, DefaultHashBuilder>,
    /// The bytes that it may still take.
    room: usize,
    offered: usize,
}

impl Cache {
    pub(super) fn bounded() -> Self {
        Self(Mutex::new(Contents { room: CAPACITY, ..Contents::default() }))
    }

    pub(super) fn unbounded() -> Self {
        Self(Mutex::new(Contents { room: usize::MAX, ..Contents::default() }))
    }

    pub(super) fn get(&self, source: &Snapshot) -> Option<Arc<Outcomes>> {
        self.lock().outcomes.get(source).cloned()
    }

    /// Keeps `outcomes` if there is room or a sample is due, and then counts their bytes in `memory`.
    pub(super) fn offer(&self, source: Snapshot, outcomes: &Arc<Outcomes>, memory: &AtomicUsize) {
        let bytes = 2 * size_of::<Snapshot>() + size_of_val(&source.cells[..]) + outcomes.bytes();
        let mut contents = self.lock();
        contents.offered += 1;
        if bytes <= contents.room || contents.offered.is_multiple_of(SAMPLING) {
            contents.room = contents.room.saturating_sub(bytes);
            contents.outcomes.insert(source, outcomes.clone());
            memory.fetch_add(bytes, Relaxed);
        }
    }

    /// Some entries, evenly spaced from the first.
    pub(super) fn sample(&self) -> Vec<(Snapshot, Arc<Outcomes>)> {
        let outcomes = &self.lock().outcomes;
        let spaced = outcomes.iter().step_by(outcomes.len().div_ceil(MAX_SAMPLES).max(1));
        spaced.map(|(source, outcomes)| (source.clone(), outcomes.clone())).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
