//! A value that is computed once, by whoever asks first.

use std::convert::Infallible;

use spin_core::rust::{Handle, Object, operation};

use super::lent::{Lent, guard};
use super::{Semaphore, SemaphorePermit, TryAcquireError, shown_as};
use crate::{Model, Value};

/// A handle to a cell that is set once, like tokio's. If an initialiser fails or is dropped, the next waiter tries.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OnceCell<T> {
    value: Handle<Contents<T>, ()>,
    /// Its one permit is the right to set the value, after which it is closed.
    turn: Semaphore,
}

shown_as!("", OnceCell<T>, value);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Contents<T>(Option<T>);

impl<T: Value> Object for Contents<T> {
    type Claim = ();
    type Remains = ();
    const KIND: &'static str = "cell";

    fn release(&mut self, (): &()) {}
}

impl Model {
    /// Adds an empty [`OnceCell`].
    pub fn once_cell<T: Value>(&mut self, name: impl Into<String>) -> OnceCell<T> {
        let name = name.into();
        OnceCell { turn: self.semaphore(format!("{name}.turn"), 1), value: self.object(name, Contents(None)) }
    }
}

impl<T: Value> OnceCell<T> {
    /// Creates an empty cell in a process.
    #[expect(clippy::new_without_default, reason = "it works only in a step")]
    #[track_caller]
    pub fn new() -> Self {
        Self { value: Handle::new(Contents(None)), turn: Semaphore::new(1) }
    }

    /// The value, if it has been set.
    #[track_caller]
    pub fn get(&self) -> Option<Initialized<T>> {
        self.value.read(|it| it.0.clone().map(|value| Initialized { value: Lent::new(value) }))
    }

    /// Whether it has been set.
    #[track_caller]
    pub fn initialized(&self) -> bool {
        self.value.read(|it| it.0.is_some())
    }

    /// Sets the value.
    ///
    /// # Errors
    /// Gives `value` back if the cell has been set, or an initialiser is running.
    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), SetError<T>> {
        match self.turn.try_acquire() {
            Ok(permit) => {
                self.fill(value, permit);
                Ok(())
            }
            Err(TryAcquireError::NoPermits) => Err(SetError::InitializingError(value)),
            Err(TryAcquireError::Closed) => Err(SetError::AlreadyInitializedError(value)),
        }
    }

    /// The value, which `initialise` computes unless another has done so or is doing so.
    pub async fn get_or_init<F: Future<Output = T>>(&self, initialise: impl FnOnce() -> F) -> Initialized<T> {
        let Ok(value) = self.get_or_try_init(|| async { Ok::<_, Infallible>(initialise().await) }).await;
        value
    }

    /// [`get_or_init`](Self::get_or_init), with an initialiser that may fail.
    ///
    /// # Errors
    /// If it does. The cell stays empty.
    #[expect(clippy::missing_panics_doc, reason = "the semaphore is closed only with a value")]
    pub async fn get_or_try_init<E, F: Future<Output = Result<T, E>>>(
        &self,
        initialise: impl FnOnce() -> F,
    ) -> Result<Initialized<T>, E> {
        if let Some(value) = self.get() {
            return Ok(value);
        }
        if let Ok(permit) = self.turn.acquire().await {
            self.fill(initialise().await?, permit);
        }
        Ok(self.get().expect("it has been set"))
    }

    #[track_caller]
    fn fill(&self, value: T, permit: SemaphorePermit) {
        operation(|| {
            self.value.update(|it| it.0 = Some(value));
            self.turn.close();
            permit.forget();
        });
    }
}

/// Stands for the `&T` that tokio's [`OnceCell`] gives.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Initialized<T: Value> {
    value: Lent<T>,
}

shown_as!("", Initialized<T>, value);
guard!(Initialized);

/// Why [`OnceCell::set`] failed, and the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum SetError<T> {
    /// The cell has been set.
    #[error("AlreadyInitializedError")]
    AlreadyInitializedError(T),
    /// An initialiser is running.
    #[error("InitializingError")]
    InitializingError(T),
}
