//! Locks and channels for [`proctype`](crate::proctype) models, named after those of std and tokio.
//!
//! Each comes from a method of [`Model`], and can also be created by a process. Such a handle is like an `Arc`: clone it
//! to share it, and it is freed with its last clone. A [`Mutex`] handle is `Copy`, so a process puts it in an [`Arc`].
//!
//! # Your own primitives
//! Build them on [`Blocking`] and [`Shared`](crate::Shared):
//!
//! ```
//! use spin_dsl::Blocking;
//! use spin_dsl::prelude::*;
//!
//! /// Takes a ticket, once there is one.
//! struct Take(Shared<u8>);
//!
//! impl Blocking for Take {
//!     type Output = ();
//!
//!     fn attempt(self) -> Option<()> {
//!         self.0.set(self.0.get().checked_sub(1)?);
//!         Some(())
//!     }
//! }
//!
//! #[proctype]
//! async fn visitor(tickets: Shared<u8>) {
//!     Take(tickets).await;
//! }
//!
//! let mut model = Model::new();
//! let tickets = model.shared("tickets", 1);
//! model.spawn(visitor(tickets));
//! model.spawn(visitor(tickets));
//! assert_eq!(model.check().assert_violated("end-states").len(), 1);
//! ```

mod arc;
pub mod atomic;
mod barrier;
mod condvar;
mod lent;
pub mod mpsc;
mod mutex;
mod notify;
pub mod oneshot;
mod queue;
mod race_cell;
mod rwlock;
mod semaphore;

pub use spin_core::rust::Steps;
use spin_core::rust::memory::Synchronisation;
use spin_core::rust::{Handle, Object, operation};

pub use self::arc::Arc;
pub use self::barrier::{Barrier, BarrierWaitResult};
pub use self::condvar::Condvar;
pub use self::mutex::{Lock, Mutex, MutexGuard};
pub use self::notify::{Listener, Notified, Notify};
pub use self::race_cell::RaceCell;
pub use self::rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use self::semaphore::{AcquireError, Semaphore, SemaphorePermit, TryAcquireError};
use crate::{Blocking, Model, Operation, Performing, Value};

impl Model {
    fn object<O: Object>(&mut self, name: impl Into<String>, object: O) -> Handle<O> {
        Handle::to(self.shared(name, object))
    }
}

/// An operation on `subject`. It is possible when `attempt` gives `Some`, and otherwise `waits_for` something.
fn waiting<S, T: Value>(subject: S, attempt: fn(S) -> Option<T>, waits_for: fn(&S) -> String) -> impl Operation<T> {
    struct Waiting<S, T>(S, fn(S) -> Option<T>, fn(&S) -> String);

    impl<S, T: Value> Blocking for Waiting<S, T> {
        type Output = T;

        fn attempt(self) -> Option<T> {
            operation(|| self.1(self.0))
        }

        fn waits_for(&self) -> Option<String> {
            Some(self.2(&self.0))
        }
    }

    spin_core::awaitable!([S, T: Value] Waiting<S, T>);
    Waiting(subject, attempt, waits_for)
}

/// A wait that starts with the operation `prepare`, as by joining a queue, and then is what `wait` makes of its result.
#[track_caller]
fn two_steps<P: Value, B: Blocking>(
    prepare: impl FnOnce() -> P,
    wait: impl FnOnce(P) -> B,
) -> Steps<impl Future<Output = B::Output>> {
    let caller = std::panic::Location::caller();
    Steps(async move { Performing::at(caller, wait(spin_core::rust::operation_at(caller, prepare))).await })
}

/// Any one of `items`, of which there must be some.
fn choose<T>(items: impl IntoIterator<Item = T>) -> T {
    spin_core::rust::choose_among(items, true).expect("there are items")
}

/// Implements `Debug` for a type around a [`Handle`], as the name of the object after `$prefix`.
macro_rules! shown_as {
    ($prefix:literal, $ty:ident $(<$parameter:ident>)?, $field:tt) => {
        impl$(<$parameter: crate::Value>)? std::fmt::Debug for $ty$(<$parameter>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}{:?}", $prefix, self.$field)
            }
        }
    };
}
use shown_as;
