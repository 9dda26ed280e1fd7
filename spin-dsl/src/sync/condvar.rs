//! Condition variables.
//!
//! Whether a wait ends spuriously is chosen as it begins: such a waiter counts as woken, and takes the lock again
//! whenever it likes. That covers a spurious wake-up at any later time. It also leaves the other choice with no step
//! but a real wake-up, so a lost one is still a deadlock, and no fairness can bring a spurious one about.

use std::panic::Location;
use std::time::Duration;

use spin_core::rust::{Handle, Object, Owner, Retry, operation, operation_at};

use super::wait::{Sleepers, Ticket, Waiter};
use super::{Mutex, MutexGuard, choose, shown_as};
use crate::{Blocking, Model, Value};

/// A handle to a condition variable, like std's. Any wait may end spuriously, so test the condition in a loop.
///
/// ```
/// # use spin_dsl::{prelude::*, sync::{Condvar, Mutex}};
/// #[proctype]
/// async fn worker(ready: Mutex<bool>, changed: Condvar) {
///     let mut guard = ready.lock().await;
///     while !*guard {
///         guard = changed.wait(guard).await;
///     }
/// }
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Condvar(Handle<Waiters>);

shown_as!("", Condvar, 0);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Waiters(Sleepers);

impl Object for Waiters {
    type Claim = Ticket;
    type Remains = ();
    const KIND: &'static str = "condvar";
    const SYNCHRONISATION: super::Synchronisation = super::Synchronisation::Never;

    fn release(&mut self, waiter: &Ticket) {
        self.0.remove(waiter);
    }
}

impl Model {
    /// Adds a condition variable.
    pub fn condvar(&mut self, name: impl Into<String>) -> Condvar {
        Condvar(self.object(name, Waiters::default()))
    }
}

impl Condvar {
    /// Creates a condition variable in a process.
    #[expect(clippy::new_without_default, reason = "it works only in a step")]
    #[track_caller]
    pub fn new() -> Self {
        Self(Handle::new(Waiters::default()))
    }

    /// Releases the lock and starts to wait, in one step. Takes the lock again once it is woken.
    #[track_caller]
    pub fn wait<T: Value>(&self, guard: MutexGuard<T>) -> impl Future<Output = MutexGuard<T>> {
        let wait = self.sleep(Location::caller(), guard, false, |_| false);
        async { wait.await.0 }
    }

    /// Waits for as long as `condition` holds of the value, which is tested with the lock held.
    #[track_caller]
    pub fn wait_while<T: Value>(
        &self,
        mut guard: MutexGuard<T>,
        condition: impl Fn(&mut T) -> bool,
    ) -> impl Future<Output = MutexGuard<T>> {
        let caller = Location::caller();
        async move { if condition(&mut guard) { self.sleep(caller, guard, false, condition).await.0 } else { guard } }
    }

    /// [`wait`](Self::wait), which may also end at any time because the duration has passed.
    #[track_caller]
    pub fn wait_timeout<T: Value>(
        &self,
        guard: MutexGuard<T>,
        _duration: Duration,
    ) -> impl Future<Output = (MutexGuard<T>, WaitTimeoutResult)> {
        self.sleep(Location::caller(), guard, true, |_| false)
    }

    async fn sleep<T: Value>(
        &self,
        caller: &'static Location<'static>,
        guard: MutexGuard<T>,
        can_time_out: bool,
        goes_on: impl Fn(&mut T) -> bool,
    ) -> (MutexGuard<T>, WaitTimeoutResult) {
        let enlist = |guard: MutexGuard<T>| {
            operation_at(caller, move || {
                let waiter = self.enlist();
                drop(guard);
                waiter
            })
        };
        let (mutex, mut waiter) = (guard.mutex, enlist(guard));
        let (retry, ticket) = (Retry::here(), waiter.0.claim.clone());
        loop {
            let (mut guard, result) = WakeUp { waiter, mutex, can_time_out }.perform().at(Some(caller)).await;
            if !goes_on(&mut guard) {
                return (guard, result);
            }
            waiter = enlist(guard);
            if waiter.0.claim == ticket {
                retry.forget();
            }
        }
    }

    /// Gives a handle to wait with.
    fn enlist(&self) -> Self {
        let waiter = Owner::current();
        let is_spurious = choose([false, true]);
        if is_spurious {
            spin_core::rust::print(format_args!("this wait on `{self:?}` will end spuriously"), "\n");
        }
        Self(self.0.claiming(self.0.update(|waiters| waiters.0.add(&waiter, is_spurious))))
    }

    /// Wakes any one waiter, if there is one. The checker tries each.
    #[track_caller]
    pub fn notify_one(&self) {
        operation(|| {
            let waiters = self.0.read(|waiters| waiters.0.asleep());
            if !waiters.is_empty() {
                let woken = choose(waiters);
                self.0.update(|waiters| waiters.0.wake(Some(&woken)));
            }
        });
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(&self) {
        self.0.update(|waiters| waiters.0.wake(None));
    }
}

/// Being woken changes nothing that others can see, so it is one step with taking the lock.
struct WakeUp<T> {
    waiter: Condvar,
    mutex: Mutex<T>,
    can_time_out: bool,
}

impl<T> WakeUp<T> {
    fn is_due(&self) -> bool {
        self.waiter.0.read(|waiters| waiters.0.is_woken(self.waiter.0.claim.as_ref()))
    }
}

impl<T: Value> Blocking for WakeUp<T> {
    type Output = (MutexGuard<T>, WaitTimeoutResult);

    fn attempt(self) -> Option<Self::Output> {
        operation(move || {
            let is_due = self.is_due();
            let guard = (is_due || self.can_time_out).then(|| self.mutex.try_lock())??;
            // A notification can come just as the time is up.
            let result = WaitTimeoutResult(self.can_time_out && (!is_due || choose([false, true])));
            drop(self);
            Some((guard, result))
        })
    }

    fn waits_for(&self) -> Option<String> {
        let is_due = self.can_time_out || self.is_due();
        Some(if is_due { self.mutex.waits_for(None) } else { format!("a notification on `{:?}`", self.waiter) })
    }
}

/// How [`Condvar::wait_timeout`] has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Whether the time was up.
    pub fn timed_out(&self) -> bool {
        self.0
    }
}
