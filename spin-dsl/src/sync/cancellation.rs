//! Asking tasks to stop, as `tokio_util`'s token does.

use std::fmt;
use std::ops::Index;

use spin_core::rust::{Budget, Handle, Object, operation, operation_at, resource};

use super::shown_as;
use super::wait::waiting;
use crate::{Model, Passive, State};

/// A handle to a flag that can be set once, and waited for. A property reads `state[&token]`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CancellationToken {
    own: Handle<Flag>,
    ancestors: Vec<Handle<Flag>>,
}

shown_as!("", CancellationToken, own);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Flag(bool);

impl fmt::Debug for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0 { "cancelled" } else { "not cancelled" })
    }
}

impl Object for Flag {
    type Claim = ();
    type Remains = ();
    const KIND: &'static str = "token";

    fn release(&mut self, (): &()) {}
}

impl Model {
    /// Adds a [`CancellationToken`].
    pub fn cancellation_token(&mut self, name: impl Into<String>) -> CancellationToken {
        CancellationToken { own: self.object(name, Flag(false)), ancestors: Vec::new() }
    }
}

impl CancellationToken {
    /// Creates a token in a process.
    #[expect(clippy::new_without_default, reason = "it works only in a step")]
    #[track_caller]
    pub fn new() -> Self {
        Self { own: Handle::new(Flag(false)), ancestors: Vec::new() }
    }

    /// A token that is cancelled with this one. Cancelling it leaves this one as it is.
    #[track_caller]
    pub fn child_token(&self) -> Self {
        Self { own: Handle::new(Flag(false)), ancestors: self.flags().cloned().collect() }
    }

    /// Cancels it and its descendants, in one step.
    #[track_caller]
    pub fn cancel(&self) {
        self.own.update(|flag| flag.0 = true);
    }

    /// Whether it has been cancelled.
    #[track_caller]
    pub fn is_cancelled(&self) -> bool {
        operation(|| self.flags().any(|flag| flag.read(|it| it.0)))
    }

    /// Waits until it has been cancelled.
    #[track_caller]
    pub fn cancelled(&self) -> impl Passive<Output = ()> + Unpin {
        waiting(self, |it| it.is_cancelled().then_some(()), |it| format!("`{it:?}` to be cancelled"))
            .with_budget(Budget::Spared)
    }

    /// Runs `future`, and drops it half way if the token is cancelled first.
    #[track_caller]
    pub fn run_until_cancelled<F: Future>(&self, future: F) -> impl Future<Output = Option<F::Output>> {
        let (caller, race) = (std::panic::Location::caller(), crate::join::first_of(future, self.cancelled()));
        async move { if operation_at(caller, || self.is_cancelled()) { None } else { race.await } }
    }

    /// Something that cancels the token when it is dropped.
    pub fn drop_guard(self) -> DropGuard {
        DropGuard(Some(self))
    }

    fn flags(&self) -> impl Iterator<Item = &Handle<Flag>> {
        self.ancestors.iter().chain([&self.own])
    }
}

impl Index<&CancellationToken> for State {
    type Output = bool;

    fn index(&self, token: &CancellationToken) -> &bool {
        if token.flags().any(|flag| flag.in_state(self).0) { &true } else { &false }
    }
}

/// Cancels its token where Rust would drop it.
#[derive(Debug, PartialEq, Eq, Hash)]
#[must_use = "the token is cancelled as soon as this is dropped"]
pub struct DropGuard(Option<CancellationToken>);

impl DropGuard {
    /// Gives the token back, and does not cancel it.
    #[expect(clippy::missing_panics_doc, reason = "it has its token until it is dropped")]
    pub fn disarm(mut self) -> CancellationToken {
        self.0.take().expect("it has its token")
    }
}

impl Clone for DropGuard {
    fn clone(&self) -> Self {
        assert!(resource::cloning() != resource::Cloning::ByUser, "a `DropGuard` cannot be cloned");
        resource::sighted(self);
        Self(self.0.clone())
    }
}

impl Drop for DropGuard {
    fn drop(&mut self) {
        if let Some(token) = &self.0 {
            resource::release(self, || {
                token.cancel();
                resource::quietly(|| token.clone())
            });
            resource::quietly(|| self.0 = None);
        }
    }
}
