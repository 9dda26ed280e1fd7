//! What a transition system notes on the side as its states are expanded: that a statement was reached, a bound was
//! met, a proposition was true.
//!
//! A check draws conclusions from a fact that was *not* noted, and a rank of a cluster expands only its own states. So
//! ranks pool their facts after each search. Every fact is a bit that is only ever set, so pooling is an `or`.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Sets a flag that all threads share, without writing to it again and again.
#[inline(always)]
pub fn raise(flag: &AtomicBool) {
    if !flag.load(Relaxed) {
        flag.store(true, Relaxed);
    }
}

/// A visitor of the facts of a system, which must come in the same order every time. It adds to each what other ranks know.
pub struct Facts<'a>(&'a mut dyn FnMut(u64) -> u64);

impl<'a> Facts<'a> {
    /// `pool` gets each group of bits that is noted here, and gives those that are noted anywhere.
    #[cfg(feature = "cluster")]
    pub(crate) fn new(pool: &'a mut dyn FnMut(u64) -> u64) -> Self {
        Self(pool)
    }

    pub fn flags<'f>(&mut self, flags: impl IntoIterator<Item = &'f AtomicBool>) {
        for flag in flags {
            flag.fetch_or(self.0(flag.load(Relaxed).into()) != 0, Relaxed);
        }
    }

    pub fn word(&mut self, bits: &AtomicU64) {
        bits.fetch_or(self.0(bits.load(Relaxed)), Relaxed);
    }

    pub fn set(&mut self, bits: &mut u128) {
        *bits |= u128::from(self.0(*bits as u64)) | u128::from(self.0((*bits >> 64) as u64)) << 64;
    }
}
