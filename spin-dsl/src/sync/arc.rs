//! Shared ownership that the checker can count.

use std::cell::RefCell;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;

use spin_core::rust::{Handle, Object, resource};

use super::lent::Lent;
use crate::Value;

/// Like std's `Arc`, for what holds channel ends, permits or a [`Mutex::new`](super::Mutex::new). Those are dropped with
/// its last clone.
///
/// One that is made outside a process is copied with all that it holds, so it suits senders and handles, but not a
/// receiver. Two are equal if their values are, unless those hold such things. Then they must be clones of one.
///
/// ```
/// # use spin_dsl::{prelude::*, sync::{Arc, Mutex}};
/// #[proctype]
/// async fn count() {
///     let n = Arc::new(Mutex::new(0));
///     let other = Arc::clone(&n);
///     let child = spawn!(async move { *other.lock().await += 1 });
///     *n.lock().await += 1;
///     child.await.unwrap();
///     assert_eq!(*n.lock().await, 2);
/// }
///
/// let mut model = Model::new();
/// model.spawn(count());
/// model.check().assert_holds();
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Arc<T>(Box<Contents<T>>);

#[derive(Clone, PartialEq, Eq)]
enum Contents<T> {
    /// Nothing can tell its copies from shared references.
    Copied(T),
    Counted(Handle<Owned<T>, ()>, Lent<T>),
}

/// What the clones of an [`Arc`] own together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Owned<T> {
    value: T,
    locks: Vec<OwnedLock>,
}

impl<T: Value> Object for Owned<T> {
    type Claim = ();
    type Remains = ();
    const KIND: &'static str = "arc";
    const SYNCHRONISATION: super::Synchronisation = super::Synchronisation::OnDrop;

    fn release(&mut self, (): &()) {}
}

/// A lock that a process has created, whatever it protects.
#[derive(Clone, Copy)]
pub(super) struct CreatedLock {
    pub(super) number: u8,
    /// Counts an owner, and drops one.
    pub(super) adopt: fn(u8),
    pub(super) release: fn(u8),
}

#[derive(Clone)]
struct OwnedLock(CreatedLock);

thread_local! {
    /// The locks that have been hashed, while an `Arc` looks for those in its value.
    static SIGHTINGS: RefCell<Option<Vec<CreatedLock>>> = const { RefCell::new(None) };
}

impl CreatedLock {
    /// Goes in the `Hash` of a lock.
    pub(super) fn sighted(self) {
        SIGHTINGS.with_borrow_mut(|all| all.as_mut().map(|all| all.push(self)));
    }
}

impl<T: Value> Arc<T> {
    /// Takes `value`, and becomes the owner of any `Mutex` in it that a process has created.
    #[track_caller]
    pub fn new(value: T) -> Self {
        SIGHTINGS.set(Some(Vec::new()));
        resource::quietly(|| value.hash(&mut DefaultHasher::new()));
        let locks = SIGHTINGS.take().unwrap_or_default();
        if !resource::is_in_step() || !resource::holds_any(&value) && locks.is_empty() {
            return Self(Box::new(Contents::Copied(value)));
        }
        locks.iter().for_each(|lock| (lock.adopt)(lock.number));
        let copy = Lent::new(resource::quietly(|| value.clone()));
        let owned = Owned { value, locks: locks.into_iter().map(OwnedLock).collect() };
        Self(Box::new(Contents::Counted(Handle::new(owned), copy)))
    }
}

impl<T> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        match &*self.0 {
            Contents::Copied(value) => value,
            Contents::Counted(_, copy) => copy,
        }
    }
}

impl<T> AsRef<T> for Arc<T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: Value> From<T> for Arc<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Value + Default> Default for Arc<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: fmt::Debug> fmt::Debug for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: Hash> Hash for Contents<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Copied(value) => value.hash(state),
            Self::Counted(handle, _) => handle.hash(state),
        }
    }
}

impl Drop for OwnedLock {
    fn drop(&mut self) {
        if resource::is_in_step() {
            (self.0.release)(self.0.number);
        }
    }
}

impl Eq for OwnedLock {}

impl PartialEq for OwnedLock {
    fn eq(&self, other: &Self) -> bool {
        self.0.number == other.0.number
    }
}

impl Hash for OwnedLock {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.number.hash(state);
    }
}

impl fmt::Debug for OwnedLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mutex#{}", self.0.number)
    }
}
