//! Recognises a value that is computed again by the same code from the same inputs.
//!
//! The *provenance* of a value is a digest of the edge that is running and of all that it has read and chosen so far. If
//! an earlier value had the same, its index is tried first. That is still checked by `Eq`, so no code is ever wrong. What
//! it saves is hashing the value, and comparing its `Debug` text, which was done for the earlier one.
//!
//! PERF: this is for models like `paxos_by_hand`, whose steps are too varied for the transition cache.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use spin_engine::hash::MIX;

/// How many provenances are remembered for one type.
const SLOTS: usize = 1 << 16;

thread_local! {
    static DIGEST: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Starts the digest of the edge with this `identity`.
#[inline]
pub(super) fn start(identity: u64) {
    DIGEST.set(Some(0));
    add(identity);
}

/// Notes an input of the running edge.
#[inline]
pub(super) fn add(input: u64) {
    let mix = |digest: u64| u128::from(digest ^ input ^ MIX) * u128::from(MIX);
    DIGEST.set(DIGEST.get().map(mix).map(|product| product as u64 ^ (product >> 64) as u64));
}

/// Notes a `code` that it has read, and gives that.
#[inline]
pub(super) fn read(code: i32) -> i32 {
    add(code as u64);
    code
}

/// Notes that no edge is running, or that it has an input which is not added.
#[inline]
pub(super) fn lose() {
    DIGEST.set(None);
}

/// The indices that some provenances have led to. Each slot has the high half of a digest above an index.
#[derive(Default)]
pub(super) struct Recent(OnceLock<Box<[AtomicU64]>>);

impl Recent {
    /// The index of the next value of the running edge: the one remembered if that `fits`, or else what `find` gives.
    #[inline]
    pub(super) fn index<T>(
        &self,
        value: T,
        fits: impl FnOnce(usize, &T) -> bool,
        find: impl FnOnce(T) -> usize,
    ) -> usize {
        add(0);
        let Some(digest) = DIGEST.get() else { return find(value) };
        let slots = self.0.get_or_init(|| (0..SLOTS).map(|_| AtomicU64::new(0)).collect());
        let slot = &slots[digest as usize % SLOTS];
        let known = slot.load(Relaxed);
        if (known ^ digest) >> u32::BITS == 0 && fits(known as u32 as usize, &value) {
            return known as u32 as usize;
        }
        let index = find(value);
        slot.store(digest >> u32::BITS << u32::BITS | index as u64, Relaxed);
        index
    }
}
