//! std's atomics, under the memory model of C++20 without load buffering (RC11).
//!
//! A load may read any store that the orderings allow, and the checker tries them all. Plain data that atomics guard goes
//! in a [`RaceCell`](super::RaceCell).
//!
//! ```
//! use spin_dsl::prelude::*;
//! use spin_dsl::sync::atomic::{AtomicBool, Ordering};
//! use spin_dsl::sync::{Arc, RaceCell};
//!
//! #[proctype]
//! fn publish(ordering: Ordering) {
//!     let (data, ready) = (Arc::new(RaceCell::new(0)), Arc::new(AtomicBool::new(false)));
//!     let (their_data, their_ready) = (data.clone(), ready.clone());
//!     spawn!(async move {
//!         their_data.set(7);
//!         their_ready.store(true, ordering);
//!     });
//!     if ready.load(Ordering::Acquire) {
//!         assert_eq!(data.get(), 7);
//!     }
//! }
//!
//! for (ordering, verdict) in [(Ordering::Relaxed, Verdict::Violated), (Ordering::Release, Verdict::Holds)] {
//!     let mut model = Model::new();
//!     model.spawn(publish(ordering));
//!     assert_eq!(model.check().verdict(), verdict);
//! }
//! ```

use std::fmt;
use std::ops::Index;
pub use std::sync::atomic::Ordering;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use spin_core::rust::Handle;
use spin_core::rust::memory::{self, AtomicLocation, Failure, MemoryBound, Newest, Word};

use crate::{Model, State};

/// An atomic `bool` or integer. It comes from [`Model::atomic`], or in a process from `new`.
///
/// One that a process creates is shared in an [`Arc`](super::Arc), as std's is. Its `Clone` is for the checker, and
/// panics in a process. A property reads `state[&atomic]`, the value of the last store in the modification order.
///
/// # Panics
/// Each method does for the orderings that std's does.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Atomic<T>(AtomicLocation<T>);

impl Model {
    /// Adds an atomic. Its clones are handles to it.
    pub fn atomic<T: Word>(&mut self, name: impl Into<String>, value: T) -> Atomic<T> {
        Atomic(AtomicLocation(self.object(name, Newest(value))))
    }

    /// Lets a process use only the newest store to each atomic and the `most` before it, and so **misses any violation
    /// that needs an older one**. Where that leaves something out, the report says that a property "holds within" it.
    ///
    /// A process that lags may read a store however old it is, so a model that stores for ever seldom has a proof
    /// without this. With no bound, the check is incomplete if a process could use a store with over 16 after it.
    pub fn bound_stale_stores(&mut self, most: usize) {
        self.design.bound_memory(MemoryBound::StaleStores, most);
    }

    /// Lets [`compare_exchange_weak`](Atomic::compare_exchange_weak) fail spuriously at `most` so many times in one
    /// statement of a proctype, with the plain functions that it calls, and so **misses any violation that needs more**.
    /// Where that leaves something out, the report says that a property "holds within" it.
    ///
    /// A loop in a proctype needs no bound. Without one, the check is incomplete if a statement could have over two.
    pub fn bound_spurious_failures(&mut self, most: usize) {
        self.design.bound_memory(MemoryBound::SpuriousFailures, most);
    }
}

impl<T: Word> Atomic<T> {
    /// Creates an atomic, in a process.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(AtomicLocation(Handle::new(Newest(value))))
    }

    /// Consumes the atomic, and gives its value.
    #[track_caller]
    pub fn into_inner(self) -> T {
        self.load(Relaxed)
    }

    /// Reads a store, which need not be the newest.
    #[track_caller]
    pub fn load(&self, order: Ordering) -> T {
        assert!(!matches!(order, Release | AcqRel), "there is no such thing as a load with `{order:?}`");
        self.0.load(order)
    }

    /// Stores `value`.
    #[track_caller]
    pub fn store(&self, value: T, order: Ordering) {
        assert!(!matches!(order, Acquire | AcqRel), "there is no such thing as a store with `{order:?}`");
        self.0.store(value, order);
    }

    /// Stores `value`, and gives the one before.
    #[track_caller]
    pub fn swap(&self, value: T, order: Ordering) -> T {
        self.fetch(order, |_| value)
    }

    /// Stores `new` if the value is `current`, which it then gives.
    ///
    /// # Errors
    /// With any other value that it has read. That is only a load, and may be of an old store.
    #[track_caller]
    pub fn compare_exchange(&self, current: T, new: T, success: Ordering, failure: Ordering) -> Result<T, T> {
        self.0.update(success, Some(failing(current, failure)), &|_| new)
    }

    /// Like [`Self::compare_exchange`]. In a loop of a plain function it needs [`Model::bound_spurious_failures`].
    ///
    /// # Errors
    /// Also spuriously, with `current`.
    #[track_caller]
    pub fn compare_exchange_weak(&self, current: T, new: T, success: Ordering, failure: Ordering) -> Result<T, T> {
        self.0.update(success, Some(Failure { is_weak: true, is_counted: true, ..failing(current, failure) }), &|_| new)
    }

    /// Stores what `change` makes of the value, and tries again if another store comes between. Gives the value before.
    /// One of its attempts may fail spuriously, so `change` may see a value twice.
    ///
    /// # Errors
    /// With the value for which `change` gives `None`.
    #[track_caller]
    pub fn fetch_update(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        mut change: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let (mut current, mut is_weak) = (self.load(fetch_order), true);
        while let Some(new) = change(current) {
            match self.0.update(set_order, Some(Failure { is_weak, ..failing(current, fetch_order) }), &|_| new) {
                Ok(old) => return Ok(old),
                Err(found) => (current, is_weak) = (found, is_weak && found != current),
            }
        }
        Err(current)
    }

    /// The same as [`Self::fetch_update`].
    ///
    /// # Errors
    /// With the value for which `change` gives `None`.
    #[track_caller]
    pub fn try_update(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        change: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        self.fetch_update(set_order, fetch_order, change)
    }

    /// [`Self::fetch_update`], with a `change` that always has a result.
    #[track_caller]
    pub fn update(&self, set_order: Ordering, fetch_order: Ordering, mut change: impl FnMut(T) -> T) -> T {
        self.fetch_update(set_order, fetch_order, |old| Some(change(old))).unwrap_or_else(|old| old)
    }

    #[track_caller]
    fn fetch(&self, order: Ordering, change: impl Fn(T) -> T) -> T {
        self.0.update(order, None, &change).unwrap_or_else(|old| old)
    }
}

#[track_caller]
fn failing<T>(unless: T, ordering: Ordering) -> Failure<T> {
    assert!(!matches!(ordering, Release | AcqRel), "there is no such thing as a failure with `{ordering:?}`");
    Failure { unless, ordering, is_weak: false, is_counted: false }
}

/// Defines read-modify-writes, each by what it does and by its new value.
macro_rules! fetches {
    ($ty:ty: $($name:ident $does:literal $new:expr;)*) => {$(
        #[doc = concat!($does, ", and gives the value before.")]
        #[track_caller]
        pub fn $name(&self, value: $ty, order: Ordering) -> $ty {
            let new: fn($ty, $ty) -> $ty = $new;
            self.fetch(order, |old| new(old, value))
        }
    )*};
}

macro_rules! atomic {
    ($name:ident, $ty:ty, $($more:tt)*) => {
        #[doc = concat!("An atomic `", stringify!($ty), "`.")]
        pub type $name = Atomic<$ty>;

        impl $name {
            fetches! { $ty:
                fetch_and "Stores the *and* with `value`" |old, value| old & value;
                fetch_nand "Stores the negation of the *and* with `value`" |old, value| !(old & value);
                fetch_or "Stores the *or* with `value`" |old, value| old | value;
                fetch_xor "Stores the *exclusive or* with `value`" |old, value| old ^ value;
                $($more)*
            }
        }
    };
}

macro_rules! integers {
    ($($name:ident $ty:ty)*) => {$(
        atomic! { $name, $ty,
            fetch_add "Adds `value`, wrapping around" <$ty>::wrapping_add;
            fetch_sub "Subtracts `value`, wrapping around" <$ty>::wrapping_sub;
            fetch_max "Stores the maximum with `value`" <$ty>::max;
            fetch_min "Stores the minimum with `value`" <$ty>::min;
        }
    )*};
}

atomic!(AtomicBool, bool,);
integers!(AtomicU8 u8 AtomicU16 u16 AtomicU32 u32 AtomicU64 u64 AtomicUsize usize);
integers!(AtomicI8 i8 AtomicI16 i16 AtomicI32 i32 AtomicI64 i64 AtomicIsize isize);

impl AtomicBool {
    /// Negates the value, and gives the one before.
    #[track_caller]
    pub fn fetch_not(&self, order: Ordering) -> bool {
        self.fetch_xor(true, order)
    }
}

/// Orders the atomic accesses around it, as std's does.
///
/// # Panics
/// With `Relaxed`.
#[track_caller]
pub fn fence(order: Ordering) {
    assert!(order != Relaxed, "there is no such thing as a fence with `Relaxed`");
    memory::fence(order);
}

/// Does nothing, since it orders nothing between processes.
///
/// # Panics
/// With `Relaxed`.
#[track_caller]
pub fn compiler_fence(order: Ordering) {
    assert!(order != Relaxed, "there is no such thing as a fence with `Relaxed`");
}

impl<T: Word + Default> Default for Atomic<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Word> From<T> for Atomic<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Word> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Word> Index<&Atomic<T>> for State {
    type Output = T;

    fn index(&self, atomic: &Atomic<T>) -> &T {
        &self[&atomic.0]
    }
}
