//! Condition variables.
//!
//! Whether a wait ends spuriously is chosen as it begins: such a waiter is not enlisted, and takes the lock again
//! whenever it likes. That covers a spurious wake-up at any later time. It also leaves the other choice with no step
//! but a real wake-up, so a lost one is still a deadlock, and no fairness can bring a spurious one about.

use spin_core::rust::{Handle, Object, Owner, Owners, operation};

use super::{Mutex, MutexGuard, Steps, choose, shown_as, two_steps};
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
struct Waiters(Owners);

impl Object for Waiters {
    type Claim = Owner;
    type Remains = ();
    const KIND: &'static str = "condvar";
    const SYNCHRONISATION: super::Synchronisation = super::Synchronisation::Never;

    fn release(&mut self, waiter: &Owner) {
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
    pub fn wait<T: Value>(&self, guard: MutexGuard<T>) -> Steps<impl Future<Output = MutexGuard<T>> + use<T>> {
        let (condvar, mutex) = (self.clone(), guard.mutex);
        two_steps(move || (condvar.enlist(), drop(guard)).0, move |waiter| WakeUp(waiter, mutex))
    }

    /// Gives a handle to wait with.
    fn enlist(self) -> Self {
        let waiter = Owner::current();
        let is_spurious = choose([false, true]);
        if is_spurious {
            spin_core::rust::print(format_args!("this wait on `{self:?}` will end spuriously"), "\n");
        } else {
            self.0.update(|waiters| waiters.0.insert(&waiter));
        }
        Self(self.0.claiming(waiter))
    }

    /// Wakes any one waiter, if there is one. The checker tries each.
    #[track_caller]
    pub fn notify_one(&self) {
        operation(|| {
            let waiters = self.0.read(|waiters| waiters.0.to_vec());
            if !waiters.is_empty() {
                let woken = choose(waiters);
                self.0.update(|waiters| waiters.release(&woken));
            }
        });
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(&self) {
        self.0.update(|waiters| *waiters = Waiters::default());
    }
}

/// Being woken changes nothing that others can see, so it is one step with taking the lock.
struct WakeUp<T>(Condvar, Mutex<T>);

impl<T> WakeUp<T> {
    fn is_due(&self) -> bool {
        let waiter = Owner::current();
        self.0.0.read(|waiters| !waiters.0.contains(&waiter))
    }
}

impl<T: Value> Blocking for WakeUp<T> {
    type Output = MutexGuard<T>;

    fn attempt(self) -> Option<MutexGuard<T>> {
        operation(move || (self.is_due().then(|| self.1.try_lock()).flatten(), drop(self)).0)
    }

    fn waits_for(&self) -> Option<String> {
        if self.is_due() { self.1.lock().waits_for() } else { Some(format!("a notification on `{:?}`", self.0)) }
    }
}
