//! Groups of processes and yielding, named after tokio's.

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::task::ready;

use spin_core::rust::{keep_waiting, must_yield, operation, resource};

pub use crate::JoinHandle;
use crate::sync::choose;
use crate::sync::wait::{settling, waiting};
use crate::{Passive, Value};

/// Tokio's name for [`Aborted`](crate::Aborted).
pub type JoinError = crate::Aborted;

/// Lets the other arms of a `select!` or `join!` run. An aborted process may end here.
#[track_caller]
pub fn yield_now() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    let mut resumption = waiting((), |()| (!must_yield()).then_some(()), |()| String::new());
    std::future::poll_fn(move |context| {
        if !std::mem::replace(&mut has_yielded, true) {
            ready!(keep_waiting());
        }
        Pin::new(&mut resumption).poll(context)
    })
}

/// Processes that are joined as they end. Dropping it aborts those that are left.
///
/// ```
/// # use spin_dsl::{prelude::*, task::JoinSet};
/// #[proctype]
/// async fn sum() {
///     let mut set = JoinSet::new();
///     for n in 1..=3 {
///         set.spawn(async move { n * n });
///     }
///     let mut sum = 0;
///     while let Some(square) = set.join_next().await {
///         sum += square.unwrap();
///     }
///     assert_eq!(sum, 14);
/// }
///
/// let mut model = Model::new();
/// model.spawn(sum());
/// model.check().assert_holds();
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JoinSet<T: Value>(Vec<Member<T>>);

impl<T: Value> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Value> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Adds a process. In a `#[proctype]` that names `JoinSet`, this takes what [`spawn!`](crate::spawn) does. Elsewhere,
    /// write `set.spawn(spawn!(..))`.
    pub fn spawn(&mut self, process: JoinHandle<T>) {
        self.0.push(Member(ManuallyDrop::new(process)));
    }

    /// How many have not been joined.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether all have been joined.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Waits until one has ended, and gives its result, or `None` if the set is empty. Of several, any may come first.
    #[track_caller]
    pub fn join_next(&mut self) -> impl Passive<Output = Option<Result<T, JoinError>>> + Unpin {
        let waits_for =
            |set: &&mut Self| format!("one of {:?} to end", Vec::from_iter(set.0.iter().map(|it| it.0.pid())));
        settling(self, |set| if set.is_empty() { Some(None) } else { set.take().map(Some) }, waits_for, Self::forget)
    }

    /// The result of one that has ended, if there is one.
    #[track_caller]
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        let joined = operation(|| self.take());
        self.forget(joined)
    }

    /// Waits until all have ended, and gives their results.
    ///
    /// # Panics
    /// If one has been aborted, as tokio does.
    pub async fn join_all(mut self) -> Vec<T> {
        let mut results = Vec::new();
        while let Some(result) = self.join_next().await {
            results.push(result.unwrap_or_else(|error| panic!("{error}")));
        }
        results
    }

    /// Aborts all, one by one. They must still be joined.
    #[track_caller]
    pub fn abort_all(&mut self) {
        for member in &self.0 {
            member.0.abort();
        }
    }

    /// Aborts all, and waits until they have ended.
    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    /// Takes all out of the set, and leaves them running.
    pub fn detach_all(&mut self) {
        for member in self.0.drain(..) {
            drop(member.handle());
            resource::quietly(|| drop(member));
        }
    }

    /// Within an operation, the index and the result of any that has ended.
    fn take(&self) -> Option<(usize, Result<T, JoinError>)> {
        let ended: Vec<_> = (0..self.len()).filter(|&index| self.0[index].0.is_finished()).collect();
        let index = (!ended.is_empty()).then(|| choose(ended))?;
        Some((index, self.0[index].0.try_join()?))
    }

    fn forget(&mut self, joined: Option<(usize, Result<T, JoinError>)>) -> Option<Result<T, JoinError>> {
        let (index, result) = joined?;
        resource::quietly(|| drop(self.0.remove(index)));
        Some(result)
    }
}

/// A handle that aborts its process when it is dropped.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Member<T: Value>(ManuallyDrop<JoinHandle<T>>);

impl<T: Value> std::fmt::Debug for Member<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        JoinHandle::fmt(&self.0, f)
    }
}

impl<T: Value> Member<T> {
    fn handle(&self) -> JoinHandle<T> {
        resource::quietly(|| JoinHandle::clone(&self.0))
    }
}

impl<T: Value> Drop for Member<T> {
    fn drop(&mut self) {
        resource::release(self, || {
            self.0.abort();
            drop(self.handle());
        });
    }
}
