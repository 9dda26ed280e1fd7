//! Observers at run time.

use core::fmt;

use crate::Observe;

/// One run of an observer, which ordinary code feeds with live values. It holds the observer, its memory, a 64-bit
/// counter and a flag.
///
/// Once it has failed it is no longer stepped, and keeps giving that first failure.
#[must_use = "a monitor watches nothing until `step` is called"]
pub struct Monitor<T, O: Observe<T>> {
    observer: O,
    memory: O::Memory,
    /// How many values the observer has said yes to.
    passed: u64,
    has_failed: bool,
}

/// Where a [`Monitor`] first failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The number of values before the one at fault.
    pub step: u64,
}

impl<T, O: Observe<T>> Monitor<T, O> {
    /// A run of `observer` that has seen nothing yet.
    pub fn new(observer: O) -> Self {
        Self { memory: observer.initial(), observer, passed: 0, has_failed: false }
    }

    /// Shows it the next value.
    ///
    /// # Errors
    /// If the observer says no to this value, or did to an earlier one.
    #[inline]
    pub fn step(&mut self, value: &T) -> Result<(), Failure> {
        self.has_failed = self.has_failed || !self.observer.step(&mut self.memory, value);
        self.passed += u64::from(!self.has_failed);
        self.failure().map_or(Ok(()), Err)
    }

    /// Its first failure, if it has had one.
    pub fn failure(&self) -> Option<Failure> {
        self.has_failed.then_some(Failure { step: self.passed })
    }
}

impl<T, O: Observe<T>> fmt::Debug for Monitor<T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor")
            .field("memory", &self.memory)
            .field("failure", &self.failure())
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the observer objects at step {}", self.step)
    }
}

impl core::error::Error for Failure {}
