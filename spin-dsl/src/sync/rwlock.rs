//! A lock for many readers or one writer.
//!
//! Tokio makes new readers wait behind a waiting writer, and std leaves that to the platform. So each writer here may
//! or may not hold readers back, and a design must be right either way.

use std::ops::{DerefMut, Index};

use spin_core::rust::{Handle, Object, Owner, Owners, operation};

use super::lent::{Lent, guard};
use super::{Steps, choose, shown_as, two_steps, waiting};
use crate::{Model, Operation, State, Value};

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
    /// The waiting writers that hold readers back.
    queued: Owners,
}

impl<T> Locked<T> {
    fn new(value: T) -> Self {
        Self { value, readers: Owners::default(), writer: None, queued: Owners::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Claim {
    ReadGuard(Owner),
    WriteGuard,
    Place(Owner),
}

impl<T: Value> Object for Locked<T> {
    type Claim = Claim;
    type Remains = ();
    const KIND: &'static str = "rwlock";
    const SYNCHRONISATION: super::Synchronisation = super::Synchronisation::OnChange;

    fn release(&mut self, claim: &Claim) {
        match claim {
            Claim::ReadGuard(reader) => self.readers.remove(reader),
            Claim::WriteGuard => self.writer = None,
            Claim::Place(writer) => self.queued.remove(writer),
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
    #[must_use = "nothing happens until this is awaited"]
    pub fn read(&self) -> impl Operation<RwLockReadGuard<T>> {
        waiting(self, Self::try_read, |lock| lock.obstacle("read"))
    }

    /// Takes the lock for writing, once nobody holds it.
    #[track_caller]
    pub fn write(&self) -> Steps<impl Future<Output = RwLockWriteGuard<T>> + use<T>> {
        let lock = self.clone();
        two_steps(|| lock.join_queue(), Self::write_when_free)
    }

    /// Takes the lock for reading, if no writer is in the way.
    #[track_caller]
    pub fn try_read(&self) -> Option<RwLockReadGuard<T>> {
        let reader = Owner::current();
        operation(|| {
            self.0.read(|lock| lock.writer.is_none() && lock.queued.is_empty()).then(|| {
                self.0.update(|lock| lock.readers.insert_again(&reader));
                RwLockReadGuard { lock: self.0.claiming(Claim::ReadGuard(reader)), value: self.lend() }
            })
        })
    }

    /// Takes the lock for writing, if nobody holds it.
    #[track_caller]
    pub fn try_write(&self) -> Option<RwLockWriteGuard<T>> {
        let writer = Owner::current();
        operation(|| {
            self.0.read(|lock| lock.writer.is_none() && lock.readers.is_empty()).then(|| {
                self.0.update(|lock| lock.writer = Some(writer));
                RwLockWriteGuard { lock: self.0.claiming(Claim::WriteGuard), value: self.lend() }
            })
        })
    }

    fn lend(&self) -> Lent<T> {
        self.0.read(|lock| Lent::new(lock.value.clone()))
    }

    fn join_queue(self) -> Self {
        let writer = Owner::current();
        if choose([true, false]) {
            self.0.update(|lock| lock.queued.insert(&writer));
        }
        Self(self.0.claiming(Claim::Place(writer)))
    }

    fn write_when_free(self) -> impl Operation<RwLockWriteGuard<T>> {
        waiting(self, |lock| lock.try_write(), |lock| lock.obstacle("write"))
    }

    fn obstacle(&self, access: &str) -> String {
        let list = |processes: &[Owner]| processes.iter().map(|it| format!("{it:?}")).collect::<Vec<_>>().join(", ");
        let reason = self.0.read(|lock| match (&lock.writer, lock.queued.first()) {
            (Some(writer), _) => format!("which {writer:?} holds for writing"),
            (None, Some(writer)) if access == "read" => format!("behind the writer {writer:?}"),
            (None, _) => format!("which is held for reading by {}", list(&lock.readers)),
        });
        format!("the {access} lock `{self:?}`, {reason}")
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
