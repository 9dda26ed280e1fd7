//! Locks and channels for [`proctype`](crate::proctype) models, named after those of std and tokio.
//!
//! Each comes from a method of [`Model`], and can also be created by a process. Such a handle is like an `Arc`: clone it
//! to share it, and it is freed with its last clone. A [`Mutex`] handle is `Copy`, so a process puts it in an [`Arc`].
//!
//! # Your own primitives
//! Build them on [`Blocking`](crate::Blocking) and [`Shared`](crate::Shared):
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
pub mod broadcast;
mod cancellation;
mod condvar;
mod cursors;
mod lent;
pub mod mpsc;
mod mutex;
mod notify;
mod once_cell;
pub mod oneshot;
mod queue;
mod race_cell;
mod rwlock;
mod semaphore;
pub(crate) mod wait;
pub mod watch;

use spin_core::rust::memory::{Outlet, Synchronisation};
use spin_core::rust::{Handle, Object, operation};

pub use self::arc::Arc;
pub use self::barrier::{Barrier, BarrierWaitResult};
pub use self::cancellation::{CancellationToken, DropGuard};
pub use self::condvar::{Condvar, WaitTimeoutResult};
pub use self::mutex::{Lock, Mutex, MutexGuard};
pub use self::notify::{Listener, Notified, Notify};
pub use self::once_cell::{Initialized, OnceCell, SetError};
pub use self::race_cell::RaceCell;
pub use self::rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use self::semaphore::{Acquire, AcquireError, OwnedSemaphorePermit, Semaphore, SemaphorePermit, TryAcquireError};
use crate::Model;

impl Model {
    fn object<O: Object>(&mut self, name: impl Into<String>, object: O) -> Handle<O> {
        Handle::to(self.shared(name, object))
    }
}

/// Changes an object in an operation that releases.
#[track_caller]
fn signal<O: Object>(object: &Handle<O>, change: impl FnOnce(&mut O)) {
    operation(|| {
        object.order_release(Outlet::Main);
        object.update(change);
    });
}

/// Whether `condition` holds of an object, in an operation that acquires from `outlet` only if so.
#[track_caller]
fn notice<O: Object>(object: &Handle<O>, outlet: Outlet, condition: impl FnOnce(&O) -> bool) -> bool {
    operation(|| {
        let holds = object.read(condition);
        if holds {
            object.order_acquire(outlet);
        }
        holds
    })
}

/// Any one of `items`, of which there must be some.
pub(crate) fn choose<T>(items: impl IntoIterator<Item = T>) -> T {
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
pub(crate) use shown_as;
