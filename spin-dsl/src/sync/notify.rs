//! Waking a process without a lock, as tokio's `Notify` does.

use std::pin::Pin;

use spin_core::rust::{Handle, Object, operation};

use super::{shown_as, two_steps, waiting};
use crate::{Model, Operation};

/// A handle to a signal that carries no data, like tokio's.
///
/// ```
/// # use spin_dsl::{prelude::*, sync::Notify};
/// #[proctype]
/// async fn waiter(done: Shared<bool>, changed: Notify) {
///     let notified = changed.notified(); // From here on, `notify_waiters` cannot be missed.
///     if !*done {
///         notified.await;
///     }
/// }
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Notify(Handle<Signal>);

shown_as!("", Notify, 0);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Signal {
    permit: bool,
    /// Those that are enabled stand in the order in which they became so.
    listeners: Vec<(ListenerId, Phase)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ListenerId(u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    /// It hears only `notify_waiters`.
    Created,
    Enabled,
    /// It has the notification of a `notify_one`, which goes to another if it is dropped now.
    Chosen,
    Done,
}

impl Signal {
    fn notify_one(&mut self) {
        match self.listeners.iter_mut().find(|(_, phase)| *phase == Phase::Enabled) {
            Some((_, phase)) => *phase = Phase::Chosen,
            None => self.permit = true,
        }
    }

    fn remove(&mut self, id: ListenerId) -> Phase {
        let index = self.listeners.iter().position(|&(it, _)| it == id);
        self.listeners.remove(index.expect("a listener is listed until it is dropped")).1
    }
}

impl Object for Signal {
    type Claim = ListenerId;
    type Remains = ();
    const KIND: &'static str = "notify";

    fn release(&mut self, id: &ListenerId) {
        if self.remove(*id) == Phase::Chosen {
            self.notify_one();
        }
    }
}

impl Model {
    /// Adds a [`Notify`].
    pub fn notify(&mut self, name: impl Into<String>) -> Notify {
        Notify(self.object(name, Signal::default()))
    }
}

impl Notify {
    /// Creates one in a process.
    #[expect(clippy::new_without_default, reason = "it works only in a step")]
    #[track_caller]
    pub fn new() -> Self {
        Self(Handle::new(Signal::default()))
    }

    /// Waits for a notification. It hears [`notify_waiters`](Self::notify_waiters) from this call on, and
    /// [`notify_one`](Self::notify_one) once it is awaited. In a `select!`, use [`listen`](Self::listen).
    #[track_caller]
    pub fn notified(&self) -> Notified {
        Notified(operation(|| self.listener()))
    }

    /// Hears every notification from this call on, like tokio's `notified()` followed by `enable()`.
    #[track_caller]
    pub fn listen(&self) -> Listener {
        operation(|| self.listener().enabled())
    }

    /// Wakes the process that has waited longest. With none, the next to wait goes straight on. That does not add up.
    #[track_caller]
    pub fn notify_one(&self) {
        self.0.update(Signal::notify_one);
    }

    /// Wakes all that are waiting now, and leaves nothing for those who come later.
    #[track_caller]
    pub fn notify_waiters(&self) {
        self.0.update(|signal| {
            let waiting = signal.listeners.iter_mut().filter(|(_, phase)| *phase != Phase::Chosen);
            waiting.for_each(|(_, phase)| *phase = Phase::Done);
        });
    }

    #[track_caller]
    fn listener(&self) -> Listener {
        let id = self.0.update(|signal| {
            let id = (0..=u8::MAX).map(ListenerId).find(|id| signal.listeners.iter().all(|(it, _)| it != id));
            signal.listeners.extend(id.map(|id| (id, Phase::Created)));
            id
        });
        Listener(self.0.claiming(id.expect("a `Notify` has over 256 listeners: some are never dropped")))
    }
}

/// What [`Notify::notified`] gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use = "nothing waits until this is awaited"]
pub struct Notified(Listener);

impl IntoFuture for Notified {
    type Output = ();
    type IntoFuture = Pin<Box<dyn Future<Output = ()>>>;

    #[track_caller]
    fn into_future(self) -> Self::IntoFuture {
        Box::pin(two_steps(|| self.0.enabled(), |listener| waiting(listener, |it| it.take(), Listener::awaited)).0)
    }
}

/// A place among the waiters of a [`Notify`]. It comes from [`Notify::listen`].
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "it stops listening as soon as it is dropped"]
pub struct Listener(Handle<Signal>);

shown_as!("listener of ", Listener, 0);

impl Listener {
    /// Waits until it has been notified. `() = notify.listen().notified()` can be an arm of `select!`.
    #[must_use = "nothing happens until this is awaited"]
    pub fn notified(&self) -> impl Operation<()> {
        waiting(self, Self::take, |listener| listener.awaited())
    }

    fn enabled(self) -> Self {
        self.advance(|signal, phase| match phase {
            Phase::Created if std::mem::take(&mut signal.permit) => Phase::Done,
            Phase::Created => Phase::Enabled,
            other => other,
        });
        self
    }

    fn take(&self) -> Option<()> {
        matches!(self.advance(|_, _| Phase::Done), Phase::Chosen | Phase::Done).then_some(())
    }

    /// Moves it to the back in its `next` phase, and gives the phase that it was in.
    fn advance(&self, next: fn(&mut Signal, Phase) -> Phase) -> Phase {
        let id = self.0.claim.expect("a listener has an id");
        self.0.update(|signal| {
            let before = signal.remove(id);
            let after = next(signal, before);
            signal.listeners.push((id, after));
            before
        })
    }

    fn awaited(&self) -> String {
        format!("a notification on `{:?}`", self.0)
    }
}
