//! Keeps searches within the memory that they are allowed.
//!
//! `cargo test` runs checks side by side, so all the searches of a process draw on one budget: what the machine or its
//! cgroup had free when the first of them grew large.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// Below this, the process is not worth the system calls that find out how much is free.
const SMALL: usize = 16 << 20;

/// What a process needs besides its stores: code, stacks, batches and traces.
const OVERHEAD: usize = 24 << 20;

static PROCESS_USED: AtomicUsize = AtomicUsize::new(0);
static PROCESS_LIMIT: LazyLock<usize> = LazyLock::new(|| {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    // A cgroup's page cache can be reclaimed, so only its resident memory counts as taken.
    let cgroup = system.cgroup_limits().map_or(u64::MAX, |it| it.total_memory.saturating_sub(it.rss));
    usable(usize::try_from(system.available_memory().min(cgroup) / 10 * 9).unwrap_or(usize::MAX))
});

fn usable(limit: usize) -> usize {
    limit - OVERHEAD.min(limit / 2)
}

/// The memory limit is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OutOfMemory;

/// The memory of one search. Dropping it returns all of that to the process.
pub(crate) struct Account {
    used: AtomicUsize,
    peak: AtomicUsize,
    limit: Option<usize>,
    /// The bytes that the model holds outside the search, and how many of them are paid for.
    model: (Arc<AtomicUsize>, AtomicUsize),
}

impl Account {
    /// An account with a `limit` of its own, which replaces that of the process.
    pub(crate) fn new(limit: Option<usize>, model: Arc<AtomicUsize>) -> Self {
        let (used, peak, paid) = Default::default();
        Self { used, peak, limit: limit.map(usable), model: (model, paid) }
    }

    /// A part of it for something that may not last as long.
    pub(crate) fn holding(&self) -> Holding<'_> {
        Holding { account: self, bytes: AtomicUsize::new(0) }
    }

    /// Takes `bytes`, if they are to be had.
    pub(crate) fn charge(&self, bytes: usize) -> Result<(), OutOfMemory> {
        let own = self.used.fetch_add(bytes, Relaxed) + bytes;
        let all = PROCESS_USED.fetch_add(bytes, Relaxed) + bytes;
        if self.limit.map_or_else(|| all <= SMALL || all <= *PROCESS_LIMIT, |limit| own <= limit) {
            self.peak.fetch_max(own, Relaxed);
            return Ok(());
        }
        self.refund(bytes);
        Err(OutOfMemory)
    }

    fn refund(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
        PROCESS_USED.fetch_sub(bytes, Relaxed);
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

    /// Pays for what the model has taken since the last call.
    #[inline]
    pub(crate) fn settle(&self) -> Result<(), OutOfMemory> {
        let (owed, paid) = (self.model.0.load(Relaxed), &self.model.1);
        if owed <= paid.load(Relaxed) {
            Ok(())
        } else {
            self.charge(owed.saturating_sub(paid.fetch_max(owed, Relaxed)))
        }
    }

    /// The bytes that are still to be had.
    pub(crate) fn room(&self) -> usize {
        match self.limit {
            Some(limit) => limit.saturating_sub(self.used.load(Relaxed)),
            None => PROCESS_LIMIT.saturating_sub(PROCESS_USED.load(Relaxed)),
        }
    }

    /// Whether that is at least `bytes`. While the process is small, this does not ask the system.
    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        self.limit.is_none() && PROCESS_USED.load(Relaxed) + bytes <= SMALL || self.room() >= bytes
    }

    /// The most bytes that it has held.
    pub(crate) fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.refund(self.used.load(Relaxed));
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

    /// As [`Account::charge`].
    pub(crate) fn charge(&self, bytes: usize) -> Result<(), OutOfMemory> {
        self.account.charge(bytes)?;
        self.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }

    /// As [`Account::cover`].
    #[inline]
    pub(crate) fn cover(&self, paid: &mut usize, size: usize) -> Result<(), OutOfMemory> {
        let before = *paid;
        if size > before {
            self.account.cover(paid, size)?;
            self.bytes.fetch_add(*paid - before, Relaxed);
        }
        Ok(())
    }
}

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        self.account.refund(*self.bytes.get_mut());
    }
}
