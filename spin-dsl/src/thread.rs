//! Parking, as std's threads do it. Here the thread is the process.
//!
//! ```
//! # use spin_dsl::{prelude::*, thread};
//! #[proctype]
//! async fn parent(ready: Shared<bool>) {
//!     let main = thread::current();
//!     spawn!(async move {
//!         *ready = true;
//!         main.unpark();
//!     });
//!     while !*ready {
//!         thread::park().await;
//!     }
//! }
//!
//! let mut model = Model::new();
//! let ready = model.shared("ready", false);
//! model.spawn(parent(ready));
//! model.check().assert_holds();
//! ```

use std::time::Duration;

use spin_core::rust::{Owner, change_tokens, memory, operation};

use crate::sync::wait::{Wait, Waiter};
use crate::sync::{choose, shown_as};
use crate::{JoinHandle, Value};

/// A process, for others to unpark. One that was spawned is `Thread::from(&handle)`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Thread(Owner);

shown_as!("", Thread, 0);

/// The process that is running.
#[track_caller]
pub fn current() -> Thread {
    Thread(Owner::revealed())
}

impl<T: Value> From<&JoinHandle<T>> for Thread {
    fn from(handle: &JoinHandle<T>) -> Self {
        Self(Owner::of(handle.pid()))
    }
}

/// Waits until the process has been unparked, and uses that up. It may also end spuriously, so call it in a loop.
#[track_caller]
pub fn park() -> impl Future<Output = ()> {
    Wait::new(Thread(Owner::current()))
}

/// [`park`], which may also end at any time because the duration has passed.
pub async fn park_timeout(duration: Duration) {
    crate::time::sleep(duration).await;
    Thread(Owner::current()).take_token();
}

impl Thread {
    /// Ends its [`park`], or else its next. That does not add up.
    #[track_caller]
    pub fn unpark(&self) {
        operation(|| {
            change_tokens(|tokens| tokens.insert(&self.0));
            memory::order_unpark(&self.0);
        });
    }

    fn take_token(&self) -> bool {
        operation(|| {
            let had_token = change_tokens(|tokens| {
                let had_token = tokens.contains(&self.0);
                tokens.remove(&self.0);
                had_token
            });
            if had_token {
                memory::order_waking();
            }
            had_token
        })
    }
}

/// As for a condition variable, whether the wait ends spuriously is chosen as it begins.
impl Waiter for Thread {
    type Output = ();
    type Place = ();

    fn take(&self, place: Option<&()>) -> Option<()> {
        (self.take_token() || place.is_none() && choose([false, true])).then_some(())
    }

    fn join(&self) -> Option<()> {
        Some(())
    }

    fn waits_for(&self, _: Option<&()>) -> String {
        "an `unpark`".to_owned()
    }
}
