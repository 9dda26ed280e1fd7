//! The part of a store that each thread has to itself.

use std::sync::{Mutex, MutexGuard};

use crossbeam_utils::CachePadded;

/// A `T` for each lane that has been used. Its lock is taken once a batch, and is not contended.
#[derive(Default)]
pub(super) struct Lanes<T>(boxcar::Vec<CachePadded<Mutex<T>>>);

impl<T: Default> Lanes<T> {
    pub(super) fn of(&self, lane: usize) -> MutexGuard<'_, T> {
        loop {
            match self.0.get(lane) {
                Some(lane) => return lock(lane),
                None => self.0.push(CachePadded::default()),
            };
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = MutexGuard<'_, T>> {
        self.0.iter().map(|(_, lane)| lock(lane))
    }
}

fn lock<T>(lane: &Mutex<T>) -> MutexGuard<'_, T> {
    lane.lock().expect(super::NO_PANIC)
}
