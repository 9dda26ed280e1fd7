//! Mutual exclusion.

use std::fmt;
use std::ops::{DerefMut, Index};

use spin_core::rust::Owner;
use spin_core::rust::resource::{self, Cloning};

use super::lent::{Lent, guard};
use super::shown_as;
use crate::{Blocking, Model, Shared, State, Value};

/// A handle to a lock and the value that it protects. It comes from [`Model::mutex`].
///
/// Any waiter may get the lock next, and a process that locks it twice waits for ever. A property reads `state[mutex]`.
#[derive(PartialEq, Eq, Hash)]
pub struct Mutex<T> {
    value: Shared<T>,
    holder: Shared<Option<Owner>>,
}

impl Model {
    /// Adds a lock around `value`.
    pub fn mutex<T: Value>(&mut self, name: impl Into<String>, value: T) -> Mutex<T> {
        let name = name.into();
        Mutex { holder: self.shared(format!("{name}.holder"), None), value: self.shared(name, value) }
    }
}

impl<T: Value> Mutex<T> {
    /// Takes the lock, once it is free.
    pub fn lock(self) -> Lock<T> {
        Lock(self)
    }

    /// Takes the lock, if it is free.
    #[track_caller]
    pub fn try_lock(self) -> Option<MutexGuard<T>> {
        self.holder.get().is_none().then(|| {
            self.holder.set(Some(Owner::current()));
            MutexGuard { mutex: self, value: Lent::new(resource::lend(self.value)) }
        })
    }
}

impl<T> Copy for Mutex<T> {}

impl<T> Clone for Mutex<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: Value> Index<Mutex<T>> for State {
    type Output = T;

    fn index(&self, mutex: Mutex<T>) -> &T {
        &self[mutex.value]
    }
}

/// The operation of [`Mutex::lock`].
#[must_use = "the lock is not taken until this is awaited"]
pub struct Lock<T>(Mutex<T>);

impl<T: Value> Blocking for Lock<T> {
    type Output = MutexGuard<T>;

    fn attempt(self) -> Option<MutexGuard<T>> {
        self.0.try_lock()
    }

    fn waits_for(&self) -> Option<String> {
        self.0.holder.get().map(|holder| format!("the lock `{:?}`, which {holder:?} holds", self.0))
    }
}

/// A held [`Mutex`], which gives access to its value. It is released where Rust would drop it.
#[derive(PartialEq, Eq, Hash)]
#[must_use = "the lock is released as soon as the guard is dropped"]
pub struct MutexGuard<T: Value> {
    pub(super) mutex: Mutex<T>,
    value: Lent<T>,
}

shown_as!("guard of ", MutexGuard<T>, mutex);
guard!(MutexGuard);

impl<T: Value> Clone for MutexGuard<T> {
    fn clone(&self) -> Self {
        match resource::cloning() {
            Cloning::Quietly => {}
            Cloning::ToPublish => resource::give_back(self.mutex.value, self),
            Cloning::ByUser => panic!("the guard of `{:?}` cannot be cloned", self.mutex),
        }
        Self { mutex: self.mutex, value: self.value.clone() }
    }
}

impl<T: Value> Drop for MutexGuard<T> {
    fn drop(&mut self) {
        resource::give_back(self.mutex.value, self);
        if resource::must_release(self) {
            resource::give_back(self.mutex.holder, &None);
        }
    }
}

impl<T: Value> DerefMut for MutexGuard<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
