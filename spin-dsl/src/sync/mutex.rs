//! Mutual exclusion.
//!
//! To wait for a lock is the same as to come late, as long as the waiter goes on to take it. So a waiter joins the line
//! only if the lock is fair, or if its future may be dropped or left unpolled: tokio hands the lock to such a one too.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::ops::{DerefMut, Index};

use spin_core::rust::resource::{self, Cloning};
use spin_core::rust::{Handle, Object, Owner, may_be_dropped, operation};

use super::arc::CreatedLock;
use super::lent::{Lent, guard};
use super::wait::{Line, Ticket, Wait, Waiter, future};
use super::{choose, shown_as};
use crate::{Model, Shared, State, Value};

/// A handle to a lock and the value that it protects. It comes from [`Model::mutex`] or [`Mutex::new`].
///
/// Any waiter may get the lock next, unless it is [fair](Model::fair_mutex), and a process that locks it twice
/// waits for ever. A property reads `state[mutex]`.
pub struct Mutex<T>(Address<T>);

enum Address<T> {
    Model { value: Shared<T>, tenure: Shared<Tenure> },
    Created(CreatedLock),
}

/// Who has a lock, and who comes next.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Tenure {
    holder: Option<Owner>,
    line: Line,
    /// Whether the lock is free, and only for the first in the line.
    is_promised: bool,
    is_fair: bool,
}

impl fmt::Debug for Tenure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.holder.fmt(f)?;
        self.line.before(None).enumerate().try_for_each(|(index, (ticket, _))| {
            write!(f, "{} {ticket:?}", if index == 0 && self.is_promised { ", promised to" } else { ", then" })
        })
    }
}

/// The state of a lock that a process has created.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Created<T> {
    value: T,
    tenure: Tenure,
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
        self.add_mutex(name.into(), value, false)
    }

    /// Adds a lock that is first come, first served, as tokio's is. That costs states, and no waiter can starve.
    pub fn fair_mutex<T: Value>(&mut self, name: impl Into<String>, value: T) -> Mutex<T> {
        self.add_mutex(name.into(), value, true)
    }

    fn add_mutex<T: Value>(&mut self, name: String, value: T, is_fair: bool) -> Mutex<T> {
        let tenure = self.shared(format!("{name}.holder"), Tenure { is_fair, ..Tenure::default() });
        Mutex(Address::Model { tenure, value: self.shared(name, value) })
    }
}

impl<T: Value> Mutex<T> {
    /// Creates a lock around `value`, in a process. Put it in an [`Arc`](super::Arc), which drops it. A handle is
    /// `Copy`, so one that is in none lives for ever, and may hold no channel end.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self::create(value, Tenure::default())
    }

    /// [`Model::fair_mutex`], in a process.
    #[track_caller]
    pub fn fair(value: T) -> Self {
        Self::create(value, Tenure { is_fair: true, ..Tenure::default() })
    }

    #[track_caller]
    fn create(value: T, tenure: Tenure) -> Self {
        resource::count_unowned_locks(resource::holds_any(&value).into());
        let number = Handle::new(Created { value, tenure, is_owned: false }).into_number();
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
    #[track_caller]
    pub fn lock(self) -> Lock<T> {
        Lock(Wait::new(self))
    }

    /// Takes the lock, if it is free.
    #[track_caller]
    pub fn try_lock(self) -> Option<MutexGuard<T>> {
        operation(|| self.take(None))
    }

    /// What keeps a waiter with this `ticket` from the lock, if anything.
    fn obstacle(self, ticket: Option<&Ticket>) -> Option<String> {
        match self.tenure() {
            Tenure { holder: Some(holder), .. } => Some(format!("which {holder:?} holds")),
            Tenure { line, is_promised, .. } => line
                .before(ticket)
                .next()
                .filter(|_| is_promised)
                .map(|(first, _)| format!("which is promised to {first:?}")),
        }
    }

    fn tenure(self) -> Tenure {
        match self.0 {
            Address::Model { tenure, .. } => tenure.get(),
            Address::Created(lock) => created::<T>(lock.number).read(|it| it.tenure.clone()),
        }
    }

    fn change_tenure<R>(self, change: impl FnOnce(&mut Tenure) -> R) -> R {
        let mut new = self.tenure();
        let result = change(&mut new);
        match self.0 {
            Address::Model { tenure, .. } => _ = resource::give_back(tenure, &new),
            Address::Created(lock) => created::<T>(lock.number).publish(|it| it.tenure = new),
        }
        result
    }

    fn unlock(self) {
        self.change_tenure(|it| {
            it.is_promised = !it.line.is_empty() && (it.is_fair || choose([true, false]));
            it.holder = None;
        });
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

/// The future of [`Mutex::lock`]. One that is kept and not polled can hold up the others, as in tokio.
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "the lock is not taken until this is awaited"]
pub struct Lock<T: Value>(Wait<Mutex<T>>);

future!(Lock<T> => MutexGuard<T>);

impl<T: Value> Waiter for Mutex<T> {
    type Output = MutexGuard<T>;
    type Place = Place<T>;

    fn take(&self, place: Option<&Place<T>>) -> Option<MutexGuard<T>> {
        let Tenure { holder, line, is_promised, .. } = self.tenure();
        (holder.is_none() && !(is_promised && line.before(place.map(|it| &it.ticket)).next().is_some())).then(|| {
            self.change_tenure(|it| (it.holder, it.is_promised) = (Some(Owner::current()), false));
            let value = match self.0 {
                Address::Model { value, .. } => Lent::new(resource::lend(value)),
                Address::Created(lock) => created(lock.number).read(|it: &Created<T>| Lent::new(it.value.clone())),
            };
            MutexGuard { mutex: *self, value }
        })
    }

    fn join(&self) -> Option<Place<T>> {
        let join = || Place { mutex: *self, ticket: self.change_tenure(|it| it.line.join(&Owner::current(), 1)) };
        (self.tenure().is_fair || may_be_dropped()).then(join)
    }

    fn waits_for(&self, place: Option<&Place<T>>) -> String {
        format!("the lock `{self:?}`, {}", self.obstacle(place.map(|it| &it.ticket)).unwrap_or_default())
    }
}

/// A place in the line of a lock.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Place<T: Value> {
    mutex: Mutex<T>,
    ticket: Ticket,
}

impl<T: Value> Clone for Place<T> {
    fn clone(&self) -> Self {
        assert!(resource::cloning() != Cloning::ByUser, "a wait for `{:?}` cannot be cloned", self.mutex);
        resource::sighted(self);
        Self { mutex: self.mutex, ticket: self.ticket.clone() }
    }
}

impl<T: Value> Hash for Place<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        resource::sighted(self);
        (self.mutex, &self.ticket).hash(state);
    }
}

impl<T: Value> Drop for Place<T> {
    fn drop(&mut self) {
        let leave = |it: &mut Tenure| {
            it.line.leave(&self.ticket);
            it.is_promised &= !it.line.is_empty();
        };
        resource::release(self, || self.mutex.change_tenure(leave));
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
        resource::release(self, || self.mutex.unlock());
    }
}

impl<T: Value> DerefMut for MutexGuard<T> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        self.value.get_mut(|value| self.mutex.publish(value))
    }
}
