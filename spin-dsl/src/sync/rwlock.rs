//! A lock for many readers or one writer.
//!
//! Tokio's is first come, first served, and std leaves the order to the platform. So each waiter here may or may not join
//! the line, and a design must be right either way.

use std::ops::{DerefMut, Index};

use spin_core::rust::{Handle, Object, Owner, Owners, operation};

use super::lent::{Lent, guard};
use super::wait::{Line, Ticket, Wait, Waiter};
use super::{choose, shown_as};
use crate::{Model, State, Value};

/// A reader takes one permit, and a writer all of them.
const PERMITS: usize = 1 << 16;

/// A handle to a reader-writer lock and the value that it protects. A property reads `state[&lock]`.
///
/// A waiting writer may hold back new readers, so a process that takes a second read guard can wait for ever.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RwLock<T>(Handle<Locked<T>, Claim>);

shown_as!("", RwLock<T>, 0);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Locked<T> {
    value: T,
    /// With one entry for each guard.
    readers: Owners,
    writer: Option<Owner>,
    line: Line,
}

impl<T> Locked<T> {
    fn new(value: T) -> Self {
        Self { value, readers: Owners::default(), writer: None, line: Line::default() }
    }

    /// How many permits there are for the waiter at `place`.
    fn left_for(&self, place: Option<&Claim>) -> usize {
        let ticket = if let Some(Claim::Place(ticket)) = place { ticket.as_ref() } else { None };
        self.line.left_for(ticket, if self.writer.is_some() { 0 } else { PERMITS - self.readers.len() })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Claim {
    ReadGuard(Owner),
    WriteGuard,
    Place(Option<Ticket>),
}

impl<T: Value> Object for Locked<T> {
    type Claim = Claim;
    type Remains = ();
    const KIND: &'static str = "rwlock";
    const SYNCHRONISATION: super::Synchronisation = super::Synchronisation::OnClaim;

    fn release(&mut self, claim: &Claim) {
        match claim {
            Claim::ReadGuard(reader) => self.readers.remove(reader),
            Claim::WriteGuard => self.writer = None,
            Claim::Place(Some(ticket)) => self.line.leave(ticket),
            Claim::Place(None) => {}
        }
    }
}

impl Model {
    /// Adds a reader-writer lock around `value`.
    pub fn rwlock<T: Value>(&mut self, name: impl Into<String>, value: T) -> RwLock<T> {
        RwLock(self.object(name, Locked::new(value)))
    }
}

impl<T: Value> RwLock<T> {
    /// Creates a lock around `value`, in a process.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(Handle::new(Locked::new(value)))
    }

    /// Takes the lock for reading, once no writer is in the way.
    #[track_caller]
    pub fn read(&self) -> impl Future<Output = RwLockReadGuard<T>> {
        Wait::new(Request(self, 1, Self::read_guard))
    }

    /// Takes the lock for writing, once nobody holds it.
    #[track_caller]
    pub fn write(&self) -> impl Future<Output = RwLockWriteGuard<T>> {
        Wait::new(Request(self, PERMITS, Self::write_guard))
    }

    /// Takes the lock for reading, if no writer is in the way.
    #[track_caller]
    pub fn try_read(&self) -> Option<RwLockReadGuard<T>> {
        operation(|| Request(self, 1, Self::read_guard).take(None))
    }

    /// Takes the lock for writing, if nobody holds it.
    #[track_caller]
    pub fn try_write(&self) -> Option<RwLockWriteGuard<T>> {
        operation(|| Request(self, PERMITS, Self::write_guard).take(None))
    }

    fn read_guard(&self, reader: Owner) -> RwLockReadGuard<T> {
        self.0.update(|lock| lock.readers.insert_again(&reader));
        RwLockReadGuard { lock: self.0.claiming(Claim::ReadGuard(reader)), value: self.lend() }
    }

    fn write_guard(&self, writer: Owner) -> RwLockWriteGuard<T> {
        self.0.update(|lock| lock.writer = Some(writer));
        RwLockWriteGuard { lock: self.0.claiming(Claim::WriteGuard), value: self.lend() }
    }

    fn lend(&self) -> Lent<T> {
        self.0.read(|lock| Lent::new(lock.value.clone()))
    }
}

/// A wait for so many permits of a lock, and what makes a guard of them.
#[derive(Clone)]
struct Request<'l, T, G>(&'l RwLock<T>, usize, fn(&RwLock<T>, Owner) -> G);

impl<T: Value, G: Value> Waiter for Request<'_, T, G> {
    type Output = G;
    type Place = Handle<Locked<T>>;

    fn take(&self, place: Option<&Self::Place>) -> Option<G> {
        let Self(lock, permits, guard) = *self;
        let is_free = lock.0.read(|it| it.left_for(place.and_then(|it| it.claim.as_ref())) >= permits);
        is_free.then(|| guard(lock, Owner::current()))
    }

    fn join(&self) -> Option<Self::Place> {
        let (Self(RwLock(lock), permits, _), owner) = (self, Owner::current());
        let ticket = choose([true, false]).then(|| lock.update(|it| it.line.join(&owner, *permits)));
        Some(lock.claiming(Claim::Place(ticket)))
    }

    fn waits_for(&self, _: Option<&Self::Place>) -> String {
        let Self(lock, permits, _) = *self;
        let list = |processes: &[Owner]| processes.iter().map(|it| format!("{it:?}")).collect::<Vec<_>>().join(", ");
        let reason = lock.0.read(|it| match (&it.writer, it.line.before(None).next()) {
            (Some(writer), _) => format!("which {writer:?} holds for writing"),
            (None, Some((first, PERMITS))) if permits == 1 || it.readers.is_empty() => {
                format!("behind the writer {first:?}")
            }
            (None, Some((first, _))) if it.readers.is_empty() => format!("behind the reader {first:?}"),
            (None, _) => format!("which is held for reading by {}", list(&it.readers)),
        });
        format!("the {} lock `{lock:?}`, {reason}", if permits == 1 { "read" } else { "write" })
    }
}

impl<T: Value> Index<&RwLock<T>> for State {
    type Output = T;

    fn index(&self, lock: &RwLock<T>) -> &T {
        &lock.0.in_state(self).value
    }
}

/// An [`RwLock`] that is held for reading. It is released where Rust would drop it.
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "the lock is released as soon as the guard is dropped"]
pub struct RwLockReadGuard<T: Value> {
    lock: Handle<Locked<T>>,
    value: Lent<T>,
}

/// An [`RwLock`] that is held for writing. It is released where Rust would drop it.
#[derive(PartialEq, Eq, Hash)]
#[must_use = "the lock is released as soon as the guard is dropped"]
pub struct RwLockWriteGuard<T: Value> {
    lock: Handle<Locked<T>>,
    value: Lent<T>,
}

shown_as!("read guard of ", RwLockReadGuard<T>, lock);
shown_as!("write guard of ", RwLockWriteGuard<T>, lock);
guard!(RwLockReadGuard);
guard!(RwLockWriteGuard);

fn publish<T: Value>(lock: &Handle<Locked<T>>, value: &T) -> bool {
    lock.publish(|lock| std::mem::replace(&mut lock.value, value.clone()) != *value)
}

impl<T: Value> Clone for RwLockWriteGuard<T> {
    fn clone(&self) -> Self {
        Self { lock: self.lock.clone(), value: self.value.clone_and(|value| publish(&self.lock, value)) }
    }
}

impl<T: Value> Drop for RwLockWriteGuard<T> {
    fn drop(&mut self) {
        self.value.finish(|value| publish(&self.lock, value));
    }
}

impl<T: Value> DerefMut for RwLockWriteGuard<T> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        self.value.get_mut(|value| publish(&self.lock, value))
    }
}
