//! Locks and channels for [`proctype`](crate::proctype) models, named after those of std and tokio.
//!
//! Each comes from a method of [`Model`], and all but [`Mutex`] can also be created by a process. Such a
//! handle is like an `Arc`: clone it to share it. What a process has created is freed with its last handle.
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

mod barrier;
mod condvar;
mod lent;
pub mod mpsc;
mod mutex;
mod notify;
pub mod oneshot;
mod queue;
mod rwlock;
mod semaphore;

use spin_core::rust::{Handle, Object};

pub use self::barrier::{Barrier, BarrierWaitResult};
pub use self::condvar::Condvar;
pub use self::mutex::{Lock, Mutex, MutexGuard};
pub use self::notify::{Listener, Notify};
pub use self::rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use self::semaphore::{AcquireError, Semaphore, SemaphorePermit, TryAcquireError};
use crate::{Blocking, Model};

impl Model {
    fn object<O: Object>(&mut self, name: impl Into<String>, object: O) -> Handle<O> {
        Handle::to(self.shared(name, object))
    }
}

/// An operation on `subject`. It is possible when `attempt` gives `Some`, and otherwise `waits_for` something.
fn operation<S, T>(subject: S, attempt: fn(S) -> Option<T>, waits_for: fn(&S) -> String) -> impl Blocking<Output = T> {
    struct Operation<S, T>(S, fn(S) -> Option<T>, fn(&S) -> String);

    impl<S, T> Blocking for Operation<S, T> {
        type Output = T;

        fn attempt(self) -> Option<T> {
            self.1(self.0)
        }

        fn waits_for(&self) -> Option<String> {
            Some(self.2(&self.0))
        }
    }
    Operation(subject, attempt, waits_for)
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
