//! Waking a process without a lock, as tokio's `Notify` does.

use std::pin::Pin;
use std::task::{Context, Poll};

use spin_core::rust::memory::{Outlet, Synchronisation};
use spin_core::rust::{Budget, Handle, Object, operation};

use super::wait::{Wait, Waiter, waiting};
use super::{shown_as, signal};
use crate::{Model, Passive};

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
    const SYNCHRONISATION: Synchronisation = Synchronisation::Never;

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
    /// [`notify_one`](Self::notify_one) once it is polled or [enabled](Notified::enable).
    #[track_caller]
    pub fn notified(&self) -> Notified {
        Notified(Wait::new(operation(|| self.listener())))
    }

    /// Hears every notification from this call on, like tokio's `notified()` followed by `enable()`.
    #[track_caller]
    pub fn listen(&self) -> Listener {
        operation(|| {
            let listener = self.listener();
            listener.enable();
            listener
        })
    }

    /// Wakes the process that has waited longest. With none, the next to wait goes straight on. That does not add up.
    #[track_caller]
    pub fn notify_one(&self) {
        signal(&self.0, Signal::notify_one);
    }

    /// Wakes all that are waiting now, and leaves nothing for those who come later.
    #[track_caller]
    pub fn notify_waiters(&self) {
        signal(&self.0, |signal| {
            let waiting = signal.listeners.iter_mut().filter(|(_, phase)| *phase != Phase::Chosen);
            waiting.for_each(|(_, phase)| *phase = Phase::Done);
        });
    }

    #[track_caller]
    fn listener(&self) -> Listener {
        // A listener that comes too late for `notify_waiters` must see what was done before that.
        self.0.order_acquire(Outlet::Main);
        let id = self.0.update(|signal| {
            let id = (0..=u8::MAX).map(ListenerId).find(|id| signal.listeners.iter().all(|(it, _)| it != id));
            signal.listeners.extend(id.map(|id| (id, Phase::Created)));
            id
        });
        Listener(self.0.claiming(id.expect("a `Notify` has over 256 listeners: some are never dropped")))
    }
}

/// The future of [`Notify::notified`]. If it is dropped with the notification of a `notify_one`, that goes to another.
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "nothing waits until this is awaited"]
pub struct Notified(Wait<Listener>);

shown_as!("", Notified, 0);

impl Notified {
    /// Has it hear `notify_one` from now on. Gives whether it has been notified.
    #[track_caller]
    pub fn enable(self: Pin<&mut Self>) -> bool {
        self.0.waiter().is_none_or(|listener| operation(|| listener.take(None).is_some()))
    }
}

impl Future for Notified {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.0.waiter().is_some() { Pin::new(&mut self.0).poll(context) } else { Poll::Ready(()) }
    }
}

impl Waiter for Listener {
    type Output = ();
    type Place = ();
    const BUDGETS: [Budget; 2] = [Budget::Unused, Budget::Spared];

    fn take(&self, _: Option<&()>) -> Option<()> {
        self.enable();
        self.consume()
    }

    fn join(&self) -> Option<()> {
        Some(())
    }

    fn waits_for(&self, _: Option<&()>) -> String {
        format!("a notification on `{:?}`", self.0)
    }
}

/// A place among the waiters of a [`Notify`]. It comes from [`Notify::listen`].
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "it stops listening as soon as it is dropped"]
pub struct Listener(Handle<Signal>);

shown_as!("listener of ", Listener, 0);

impl Listener {
    /// Waits until it has been notified. `() = notify.listen().notified()` can be an arm of `select!`.
    #[track_caller]
    pub fn notified(&self) -> impl Passive<Output = ()> + Unpin {
        waiting(self, |it| it.consume(), |it| it.waits_for(None)).with_budget(Budget::Spared)
    }

    fn phase(&self) -> Phase {
        let id = self.0.claim.expect("a listener has an id");
        self.0.read(|signal| signal.listeners.iter().find(|(it, _)| *it == id).expect("it is listed").1)
    }

    fn enable(&self) {
        if self.phase() == Phase::Created {
            self.advance(|signal| if std::mem::take(&mut signal.permit) { Phase::Done } else { Phase::Enabled });
        }
    }

    /// Uses up its notification, if it has one.
    fn consume(&self) -> Option<()> {
        matches!(self.phase(), Phase::Chosen | Phase::Done).then(|| self.advance(|_| Phase::Done))
    }

    /// Moves it to the back, in its `next` phase.
    fn advance(&self, next: fn(&mut Signal) -> Phase) {
        let id = self.0.claim.expect("a listener has an id");
        self.0.order_acquire(Outlet::Main);
        self.0.update(|signal| {
            signal.remove(id);
            let phase = next(signal);
            signal.listeners.push((id, phase));
        });
    }
}
