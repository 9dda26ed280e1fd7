//! Mutual exclusion.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::ops::{DerefMut, Index};

use spin_core::rust::resource::{self, Cloning};
use spin_core::rust::{Handle, Object, Owner, operation};

use super::arc::CreatedLock;
use super::lent::{Lent, guard};
use super::shown_as;
use crate::{Blocking, Model, Performing, Shared, State, Value};

/// A handle to a lock and the value that it protects. It comes from [`Model::mutex`] or [`Mutex::new`].
///
/// Any waiter may get the lock next, and a process that locks it twice waits for ever. A property reads `state[mutex]`.
pub struct Mutex<T>(Address<T>);

enum Address<T> {
    Model { value: Shared<T>, holder: Shared<Option<Owner>> },
    Created(CreatedLock),
}

/// The state of a lock that a process has created.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Created<T> {
    value: T,
    holder: Option<Owner>,
    /// Whether an `Arc` will drop it.
    is_owned: bool,
}

impl<T: Value> Object for Created<T> {
    type Claim = ();
    type Remains = ();
    const KIND: &'static str = "mutex";
    const SYNCHRONISATION: super::Synchronisation = super::Synchronisation::OnChange;

    fn release(&mut self, (): &()) {}
}

/// The lock with this `number`, by a handle that does not count.
fn created<T: Value>(number: u8) -> ManuallyDrop<Handle<Created<T>>> {
    ManuallyDrop::new(Handle::from_number(number))
}

impl Model {
    /// Adds a lock around `value`.
    pub fn mutex<T: Value>(&mut self, name: impl Into<String>, value: T) -> Mutex<T> {
        let name = name.into();
        Mutex(Address::Model { holder: self.shared(format!("{name}.holder"), None), value: self.shared(name, value) })
    }
}

impl<T: Value> Mutex<T> {
    /// Creates a lock around `value`, in a process. Put it in an [`Arc`](super::Arc), which drops it. A handle is
    /// `Copy`, so one that is in none lives for ever, and may hold no channel end.
    #[track_caller]
    pub fn new(value: T) -> Self {
        resource::count_unowned_locks(resource::holds_any(&value).into());
        let number = Handle::new(Created { value, holder: None, is_owned: false }).into_number();
        let adopt = |number| {
            let lock = created::<T>(number);
            let adopt =
                |it: &mut Created<T>| (std::mem::replace(&mut it.is_owned, true), resource::holds_any(&it.value));
            match resource::unobserved(|| lock.update(adopt)) {
                (true, _) => _ = Handle::clone(&lock).into_number(),
                (false, holds_any) => resource::count_unowned_locks(-i32::from(holds_any)),
            }
        };
        let release = |number| drop(ManuallyDrop::into_inner(created::<T>(number)));
        Self(Address::Created(CreatedLock { number, adopt, release }))
    }

    /// Takes the lock, once it is free.
    pub fn lock(self) -> Lock<T> {
        Lock(self)
    }

    /// Takes the lock, if it is free.
    #[track_caller]
    pub fn try_lock(self) -> Option<MutexGuard<T>> {
        operation(|| {
            self.holder().is_none().then(|| {
                self.set_holder(Some(Owner::current()));
                let value = match self.0 {
                    Address::Model { value, .. } => Lent::new(resource::lend(value)),
                    Address::Created(lock) => created(lock.number).read(|it: &Created<T>| Lent::new(it.value.clone())),
                };
                MutexGuard { mutex: self, value }
            })
        })
    }

    fn holder(self) -> Option<Owner> {
        match self.0 {
            Address::Model { holder, .. } => holder.get(),
            Address::Created(lock) => created::<T>(lock.number).read(|it| it.holder.clone()),
        }
    }

    fn set_holder(self, owner: Option<Owner>) {
        match self.0 {
            Address::Model { holder, .. } => _ = resource::give_back(holder, &owner),
            Address::Created(lock) => created::<T>(lock.number).publish(|it| it.holder = owner),
        }
    }

    fn publish(self, new: &T) -> bool {
        match self.0 {
            Address::Model { value, .. } => resource::give_back(value, new),
            Address::Created(lock) => created::<T>(lock.number).publish(|it| {
                resource::count_unowned_locks((!it.is_owned && resource::holds_any(new)).into());
                std::mem::replace(&mut it.value, new.clone()) != *new
            }),
        }
    }
}

impl<T: Value + Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Mutex<T> {
    fn key(&self) -> Result<Shared<T>, u8> {
        match self.0 {
            Address::Model { value, .. } => Ok(value),
            Address::Created(lock) => Err(lock.number),
        }
    }
}

impl<T> Copy for Mutex<T> {}

impl<T> Clone for Mutex<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Address<T> {}

impl<T> Clone for Address<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Eq for Mutex<T> {}

impl<T> PartialEq for Mutex<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl<T> Hash for Mutex<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if let Address::Created(lock) = self.0 {
            lock.sighted();
        }
        self.key().hash(state);
    }
}

impl<T> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key() {
            Ok(value) => value.fmt(f),
            Err(number) => write!(f, "mutex#{number}"),
        }
    }
}

impl<T: Value> Index<Mutex<T>> for State {
    type Output = T;

    fn index(&self, mutex: Mutex<T>) -> &T {
        match mutex.key() {
            Ok(value) => &self[value],
            Err(number) => &created::<T>(number).in_state(self).value,
        }
    }
}

/// The operation of [`Mutex::lock`].
#[must_use = "the lock is not taken until this is awaited"]
pub struct Lock<T>(Mutex<T>);

spin_core::awaitable!([T: Value] Lock<T>);

impl<T: Value> Blocking for Lock<T> {
    type Output = MutexGuard<T>;

    fn attempt(self) -> Option<MutexGuard<T>> {
        self.0.try_lock()
    }

    fn waits_for(&self) -> Option<String> {
        self.0.holder().map(|holder| format!("the lock `{:?}`, which {holder:?} holds", self.0))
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
        assert!(resource::cloning() != Cloning::ByUser, "the guard of `{:?}` cannot be cloned", self.mutex);
        Self { mutex: self.mutex, value: self.value.clone_and(|value| self.mutex.publish(value)) }
    }
}

impl<T: Value> Drop for MutexGuard<T> {
    fn drop(&mut self) {
        self.value.finish(|value| self.mutex.publish(value));
        resource::release(self, || self.mutex.set_holder(None));
    }
}

impl<T: Value> DerefMut for MutexGuard<T> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        self.value.get_mut(|value| self.mutex.publish(value))
    }
}
