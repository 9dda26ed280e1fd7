//! Counting semaphores.
//!
//! Tokio's is first come, first served. A waiter for one permit need not queue here, since waiting is the same as
//! coming late. A waiter for many must: it holds up those behind it, and that can be a deadlock.

use spin_core::rust::{Handle, Object, Owner, operation};

use super::{Steps, shown_as, two_steps, waiting};
use crate::{Model, Operation, State};

/// A handle to a semaphore, like tokio's. A property reads `state[&semaphore]`, the permits that nobody holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Semaphore(Handle<Permits>);

shown_as!("", Semaphore, 0);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Permits {
    free: usize,
    closed: bool,
    /// Who waits for many, and for how many.
    queue: Vec<(Owner, usize)>,
}

impl Permits {
    fn new(free: usize) -> Self {
        Self { free, closed: false, queue: Vec::new() }
    }

    /// How many are left by those who are in the queue before `claim`.
    fn available_to(&self, claim: Option<&Claim>) -> usize {
        let ahead =
            self.queue.iter().take_while(|(waiter, _)| !matches!(claim, Some(Claim::Place(own)) if own == waiter));
        ahead.fold(self.free, |left, (_, count)| left.saturating_sub(*count))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Claim {
    Permits(usize),
    Place(Owner),
}

impl Object for Permits {
    type Claim = Claim;
    type Remains = ();
    const KIND: &'static str = "semaphore";

    fn release(&mut self, claim: &Claim) {
        match claim {
            Claim::Permits(count) => self.free += count,
            Claim::Place(process) => self.queue.retain(|(waiter, _)| waiter != process),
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
    #[must_use = "nothing happens until this is awaited"]
    pub fn acquire(&self) -> impl Operation<Acquired> {
        take(self.clone(), 1)
    }

    /// Takes `count` permits at once. While it waits, those who come later get none of them.
    #[track_caller]
    pub fn acquire_many(&self, count: usize) -> Steps<impl Future<Output = Acquired> + use<>> {
        let semaphore = self.clone();
        two_steps(move || semaphore.join_queue(count), move |queued| take(queued, count))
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
        operation(|| {
            if self.is_closed() {
                return Err(TryAcquireError::Closed);
            }
            if self.available_permits() < count {
                return Err(TryAcquireError::NoPermits);
            }
            self.0.update(|permits| permits.free -= count);
            Ok(SemaphorePermit(self.0.claiming(Claim::Permits(count))))
        })
    }

    /// How many permits could be taken now.
    #[track_caller]
    pub fn available_permits(&self) -> usize {
        self.0.read(|permits| permits.available_to(self.0.claim.as_ref()))
    }

    /// Adds `count` permits.
    #[track_caller]
    pub fn add_permits(&self, count: usize) {
        self.0.update(|permits| permits.free += count);
    }

    /// Makes every attempt to acquire fail, also those that are waiting.
    #[track_caller]
    pub fn close(&self) {
        self.0.update(|permits| permits.closed = true);
    }

    /// Whether it has been closed.
    #[track_caller]
    pub fn is_closed(&self) -> bool {
        self.0.read(|permits| permits.closed)
    }

    fn join_queue(self, count: usize) -> Self {
        let process = Owner::current();
        self.0.update(|permits| permits.queue.push((process.clone(), count)));
        Self(self.0.claiming(Claim::Place(process)))
    }
}

fn take(semaphore: Semaphore, count: usize) -> impl Operation<Acquired> {
    waiting(
        (semaphore, count),
        |(semaphore, count)| match semaphore.try_acquire_many(count) {
            Err(TryAcquireError::NoPermits) => None,
            outcome => Some(outcome.map_err(|_| AcquireError)),
        },
        |(semaphore, count)| match count {
            1 => format!("a permit of `{semaphore:?}`"),
            _ => format!("{count} permits of `{semaphore:?}`"),
        },
    )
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

impl SemaphorePermit {
    /// Drops the permits without giving them back.
    pub fn forget(mut self) {
        self.0.claim = None;
    }
}

/// The semaphore is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AcquireError;

/// Why [`Semaphore::try_acquire`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TryAcquireError {
    /// The semaphore is closed.
    Closed,
    /// It has too few permits.
    NoPermits,
}
