//! Keeps searches within the memory that they are allowed.
//!
//! `cargo test` runs checks side by side, and other processes come and go. So unless a check has a limit of its own, the
//! system is asked what is free each time that the process has grown by some megabytes.

mod gauge;
mod system;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) use self::gauge::{Gauge, count_interned};
use crate::watchdog;

/// The process may grow by this much without the system calls that find out what is free.
const ADVANCE: usize = 16 << 20;

/// What a process needs besides its stores: code, stacks, batches and traces.
const OVERHEAD: usize = 24 << 20;

/// The bytes that all the searches of the process are charged for their stores.
static IN_STORES: AtomicUsize = AtomicUsize::new(0);

/// What is left of the [`ADVANCE`].
static ADVANCED: AtomicUsize = AtomicUsize::new(ADVANCE);

/// What the system had free when it was last asked, or 0 if it is to be asked again.
static SPARE: AtomicUsize = AtomicUsize::new(0);

fn spare() -> usize {
    if SPARE.load(Relaxed) == 0 {
        SPARE.store(system::available().max(1), Relaxed);
    }
    SPARE.load(Relaxed)
}

/// What a `limit` leaves after the [`OVERHEAD`].
fn usable(limit: usize) -> usize {
    limit - OVERHEAD.min(limit / 2)
}

/// Whether the system has `bytes` more for the process.
fn is_free(bytes: usize) -> bool {
    ADVANCED.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok() || {
        let spare = system::available().checked_sub(bytes);
        SPARE.store(spare.unwrap_or(0).max(1), Relaxed);
        ADVANCED.store(spare.unwrap_or(0).min(ADVANCE), Relaxed);
        spare.is_some()
    }
}

/// Whether a check with this `limit` could take `bytes` outside any account.
pub(crate) fn may_take(limit: Option<usize>, bytes: usize) -> bool {
    limit.map_or_else(|| bytes < ADVANCE || bytes <= spare(), |limit| bytes <= usable(limit))
}

/// Whether a check with this `limit` may go on while it holds `bytes` outside any account.
pub(crate) fn may_hold(limit: Option<usize>, bytes: usize) -> bool {
    limit.map_or_else(|| bytes < ADVANCE || system::available() > ADVANCE, |limit| bytes <= usable(limit))
}

/// The memory limit is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OutOfMemory;

/// The memory of one check, which all its searches draw on.
#[derive(Default)]
pub(crate) struct Budget {
    limit: Option<usize>,
    in_stores: AtomicUsize,
    /// The bytes that the model is known to hold outside any search.
    in_model: Arc<AtomicUsize>,
}

impl Budget {
    /// With no `limit`, it has what the system has free.
    pub(crate) fn new(limit: Option<usize>, in_model: Arc<AtomicUsize>) -> Arc<Self> {
        Arc::new(Self { limit: limit.map(usable), in_stores: AtomicUsize::new(0), in_model })
    }

    /// What the model holds: its tables and caches, and all that the interned values own.
    #[inline]
    fn in_model(&self) -> usize {
        self.in_model.load(Relaxed).max(watchdog::measured())
    }
}

/// The memory of one search, which is that of its [`Holding`]s.
#[derive(Default)]
pub(crate) struct Account {
    budget: Arc<Budget>,
    used: AtomicUsize,
    peak: AtomicUsize,
    /// How many of the model's bytes it has found room for.
    settled: AtomicUsize,
}

impl Account {
    pub(crate) fn new(budget: Arc<Budget>) -> Self {
        Self { budget, ..Self::default() }
    }

    /// An empty holding, for a part of the search that may be dropped before the rest.
    pub(crate) fn holding(&self) -> Holding<'_> {
        Holding { account: self, bytes: AtomicUsize::new(0) }
    }

    /// Checks that the budget covers what it is charged, of which the system has yet to give `more`.
    fn confirm(&self, more: usize) -> Result<(), OutOfMemory> {
        let (Budget { limit, in_stores, .. }, in_model) = (&*self.budget, self.budget.in_model());
        let fits = limit.map_or_else(|| is_free(more), |limit| in_stores.load(Relaxed) + in_model <= limit);
        if !fits {
            return Err(OutOfMemory);
        }
        self.peak.fetch_max(self.used.load(Relaxed) + in_model, Relaxed);
        Ok(())
    }

    /// Finds room for what the model has taken since the last call.
    #[inline]
    pub(crate) fn settle(&self) -> Result<(), OutOfMemory> {
        let in_model = self.budget.in_model();
        if in_model <= self.settled.load(Relaxed) {
            return Ok(());
        }
        self.confirm(in_model.saturating_sub(self.settled.fetch_max(in_model, Relaxed)).min(ADVANCE))
    }

    /// The bytes that are still to be had.
    pub(crate) fn room(&self) -> usize {
        let Budget { limit, in_stores, .. } = &*self.budget;
        limit.map_or_else(spare, |it| it.saturating_sub(in_stores.load(Relaxed) + self.budget.in_model()))
    }

    /// Whether the [room](Self::room) is at least `bytes`. For a few, this does not ask the system.
    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        self.budget.limit.is_none() && bytes <= ADVANCE || self.room() >= bytes
    }

    /// The most bytes that it has held.
    pub(crate) fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }
}

/// The memory of one part of a search. Dropping it returns that to the account.
pub(crate) struct Holding<'a> {
    account: &'a Account,
    bytes: AtomicUsize,
}

impl<'a> Holding<'a> {
    pub(crate) fn account(&self) -> &'a Account {
        self.account
    }

    /// Takes `bytes`, if they are to be had.
    pub(crate) fn charge(&self, bytes: usize) -> Result<(), OutOfMemory> {
        self.counters().for_each(|counter| _ = counter.fetch_add(bytes, Relaxed));
        self.account.confirm(bytes).inspect_err(|OutOfMemory| self.refund(bytes))
    }

    fn refund(&self, bytes: usize) {
        self.counters().for_each(|counter| _ = counter.fetch_sub(bytes, Relaxed));
    }

    fn counters(&self) -> impl Iterator<Item = &AtomicUsize> {
        [&self.bytes, &self.account.used, &self.account.budget.in_stores, &IN_STORES].into_iter()
    }

    /// Raises `paid`, the bytes taken for something that grows, to at least `size`.
    #[inline]
    pub(crate) fn cover(&self, paid: &mut usize, size: usize) -> Result<(), OutOfMemory> {
        if size > *paid {
            // Small things are paid for in small steps, and large ones a huge page at a time.
            let covered = size.next_multiple_of(size.next_power_of_two().min(2 << 20));
            self.charge(covered - *paid)?;
            *paid = covered;
        }
        Ok(())
    }
}

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        let bytes = *self.bytes.get_mut();
        self.refund(bytes);
        // The system is asked afresh, since a refund may well have gone back to it.
        if bytes >= ADVANCE {
            SPARE.store(0, Relaxed);
        }
    }
}
