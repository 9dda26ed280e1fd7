//! Counting semaphores, which are first come, first served.

use spin_core::rust::memory::{Outlet, Synchronisation};
use spin_core::rust::{Handle, Object, Owner, operation};

use super::shown_as;
use super::wait::{Line, Ticket, Wait, Waiter, future};
use crate::{Model, State};

/// A handle to a semaphore, like tokio's. A property reads `state[&semaphore]`, the permits that nobody holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Semaphore(Handle<Permits>);

shown_as!("", Semaphore, 0);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Permits {
    free: usize,
    closed: bool,
    line: Line,
}

impl Permits {
    fn new(free: usize) -> Self {
        Self { free, closed: false, line: Line::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Claim {
    Permits(usize),
    Place(Ticket),
}

impl Object for Permits {
    type Claim = Claim;
    type Remains = ();
    const KIND: &'static str = "semaphore";
    const SYNCHRONISATION: Synchronisation = Synchronisation::Never;

    fn outlet(claim: &Claim) -> Option<Outlet> {
        matches!(claim, Claim::Permits(_)).then_some(Outlet::Main)
    }

    fn release(&mut self, claim: &Claim) {
        match claim {
            Claim::Permits(count) => self.free += count,
            Claim::Place(ticket) => self.line.leave(ticket),
        }
    }
}

impl Model {
    /// Adds a semaphore with this many permits.
    pub fn semaphore(&mut self, name: impl Into<String>, permits: usize) -> Semaphore {
        Semaphore(self.object(name, Permits::new(permits)))
    }
}

type Acquired = Result<SemaphorePermit, AcquireError>;

impl Semaphore {
    /// Creates a semaphore with this many permits, in a process.
    #[track_caller]
    pub fn new(permits: usize) -> Self {
        Self(Handle::new(Permits::new(permits)))
    }

    /// Takes a permit once there is one, or fails once the semaphore is closed.
    #[track_caller]
    pub fn acquire(&self) -> Acquire {
        self.acquire_many(1)
    }

    /// Takes `count` permits at once. While it waits, those who come later get none of them.
    #[track_caller]
    pub fn acquire_many(&self, count: usize) -> Acquire {
        Acquire(Wait::new(Request(self.clone(), count)))
    }

    /// Tokio's name for [`acquire`](Self::acquire) on a semaphore in an `Arc`. Any permit here can be moved.
    #[track_caller]
    pub fn acquire_owned(&self) -> Acquire {
        self.acquire()
    }

    /// Takes a permit, if there is one.
    ///
    /// # Errors
    /// If there is none, or the semaphore is closed.
    #[track_caller]
    pub fn try_acquire(&self) -> Result<SemaphorePermit, TryAcquireError> {
        self.try_acquire_many(1)
    }

    /// Takes `count` permits, if there are so many.
    ///
    /// # Errors
    /// If there are too few, or the semaphore is closed.
    #[track_caller]
    pub fn try_acquire_many(&self, count: usize) -> Result<SemaphorePermit, TryAcquireError> {
        operation(|| self.take(count, None))
    }

    fn take(&self, count: usize, ticket: Option<&Ticket>) -> Result<SemaphorePermit, TryAcquireError> {
        if self.is_closed() {
            return Err(TryAcquireError::Closed);
        }
        if self.0.read(|it| it.line.left_for(ticket, it.free)) < count {
            return Err(TryAcquireError::NoPermits);
        }
        self.0.order_acquire(Outlet::Main);
        self.0.update(|permits| permits.free -= count);
        Ok(SemaphorePermit(self.0.claiming(Claim::Permits(count))))
    }

    /// How many permits could be taken now.
    #[track_caller]
    pub fn available_permits(&self) -> usize {
        operation(|| {
            self.0.order_acquire(Outlet::Main);
            self.0.read(|permits| permits.line.left_for(None, permits.free))
        })
    }

    /// Adds `count` permits.
    #[track_caller]
    pub fn add_permits(&self, count: usize) {
        super::signal(&self.0, |permits| permits.free += count);
    }

    /// Makes every attempt to acquire fail, also those that are waiting.
    #[track_caller]
    pub fn close(&self) {
        super::signal(&self.0, |permits| permits.closed = true);
    }

    /// Whether it has been closed.
    #[track_caller]
    pub fn is_closed(&self) -> bool {
        super::notice(&self.0, Outlet::Main, |permits| permits.closed)
    }
}

/// The future of [`Semaphore::acquire`]. It keeps its place in the line until it is dropped.
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "nothing happens until this is awaited"]
pub struct Acquire(Wait<Request>);

future!(Acquire => Acquired);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Request(Semaphore, usize);

shown_as!("", Request, 0);

impl Waiter for Request {
    type Output = Acquired;
    type Place = Handle<Permits>;

    fn take(&self, place: Option<&Self::Place>) -> Option<Acquired> {
        let ticket = if let Some(Claim::Place(it)) = place.and_then(|it| it.claim.as_ref()) { Some(it) } else { None };
        match self.0.take(self.1, ticket) {
            Err(TryAcquireError::NoPermits) => None,
            outcome => Some(outcome.map_err(|_| AcquireError)),
        }
    }

    fn join(&self) -> Option<Self::Place> {
        let (Self(Semaphore(permits), count), owner) = (self, Owner::current());
        Some(permits.claiming(Claim::Place(permits.update(|it| it.line.join(&owner, *count)))))
    }

    fn waits_for(&self, _: Option<&Self::Place>) -> String {
        match self {
            Self(semaphore, 1) => format!("a permit of `{semaphore:?}`"),
            Self(semaphore, count) => format!("{count} permits of `{semaphore:?}`"),
        }
    }
}

impl std::ops::Index<&Semaphore> for State {
    type Output = usize;

    fn index(&self, semaphore: &Semaphore) -> &usize {
        &semaphore.0.in_state(self).free
    }
}

/// Permits of a [`Semaphore`], which go back to it where Rust would drop this.
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "the permit is given back as soon as it is dropped"]
pub struct SemaphorePermit(Handle<Permits>);

shown_as!("permit of ", SemaphorePermit, 0);

/// Tokio's name for a [`SemaphorePermit`] that borrows nothing.
pub type OwnedSemaphorePermit = SemaphorePermit;

impl SemaphorePermit {
    /// Drops the permits without giving them back.
    pub fn forget(mut self) {
        self.0.claim = None;
    }
}

/// The semaphore is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("semaphore closed")]
pub struct AcquireError;

/// Why [`Semaphore::try_acquire`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum TryAcquireError {
    /// The semaphore is closed.
    #[error("semaphore closed")]
    Closed,
    /// It has too few permits.
    #[error("no permits available")]
    NoPermits,
}
