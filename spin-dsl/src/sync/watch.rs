//! Channels that keep only the latest value, like tokio's. A receiver may miss any value but the last.
//!
//! Ends are counted as in [`mpsc`](super::mpsc). A send waits while a [`Ref`] lives, as it does in tokio.

use std::ops::Index;
use std::panic::Location;

use spin_core::rust::memory::{Outlet, Synchronisation};
use spin_core::rust::{Handle, Object, Retry, Test, is_probing, operation, operation_at};

pub use self::error::{RecvError, SendError};
use super::cursors::{self, End, Ends};
use super::lent::Lent;
use super::wait::{settling, waiting};
use super::{notice, shown_as, signal};
use crate::{Model, Passive, State, Value};

/// What sends release to, and the drops of borrows and of senders. Tokio counts receivers with `Relaxed`.
const SENT: Outlet = Outlet::Main;
const BORROWED: Outlet = Outlet::Nth(0);
const CLOSED: Outlet = Outlet::Nth(1);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Watched<T> {
    value: T,
    ends: Ends,
}

impl<T: Value> Object for Watched<T> {
    type Claim = End;
    type Remains = ();
    const KIND: &'static str = "watch";
    const SYNCHRONISATION: Synchronisation = Synchronisation::Never;

    fn duplicate(&mut self, end: &End) -> bool {
        self.ends.add(*end) != End::Borrow
    }

    fn outlet(end: &End) -> Option<Outlet> {
        match end {
            End::Sender => Some(CLOSED),
            End::Borrow => Some(BORROWED),
            End::Receiver(_) => None,
        }
    }

    fn release(&mut self, end: &End) {
        self.ends.remove(*end);
    }
}

type Held<T> = Handle<Watched<T>, End>;

impl Model {
    /// Adds a channel that starts with `value`. Its receiver has seen that.
    pub fn watch<T: Value>(&mut self, name: impl Into<String>, value: T) -> (Sender<T>, Receiver<T>) {
        let (sender, receiver) = self.ends(name.into(), Watched { value, ends: Ends::default() });
        (Sender(sender), Receiver(receiver))
    }
}

/// [`Model::watch`], in a process.
#[track_caller]
pub fn channel<T: Value>(value: T) -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = cursors::of_process(Watched { value, ends: Ends::default() });
    (Sender(sender), Receiver(receiver))
}

/// The sending end. A clone of it is another sender.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sender<T>(Held<T>);

shown_as!("sender of ", Sender<T>, 0);

impl<T: Value> Sender<T> {
    /// Replaces the value.
    ///
    /// # Errors
    /// Gives `value` back if there is no receiver.
    #[track_caller]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        if self.is_closed() {
            return Err(SendError(value));
        }
        self.send_replace(value);
        Ok(())
    }

    /// Replaces the value, even if there is no receiver, and gives the old one.
    #[track_caller]
    pub fn send_replace(&self, mut value: T) -> T {
        self.send_modify(|old| std::mem::swap(old, &mut value));
        value
    }

    /// Changes the value, even if there is no receiver.
    #[track_caller]
    pub fn send_modify(&self, modify: impl FnOnce(&mut T)) {
        self.send_if_modified(|value| {
            modify(value);
            true
        });
    }

    /// Changes the value, and tells the receivers only if `modify` gives `true`. Gives that too.
    #[track_caller]
    pub fn send_if_modified(&self, modify: impl FnOnce(&mut T) -> bool) -> bool {
        // In tokio a send blocks the thread while a `Ref` lives, so this is a `wait!` and suspends no future.
        let _one_operation = Test::for_wait();
        Test::for_wait().passes(self.0.read(|it| it.ends.borrows == 0) || is_probing());
        let mut value = operation(|| {
            self.0.order_acquire(SENT);
            self.0.order_acquire(BORROWED);
            self.0.read(|it| it.value.clone())
        });
        let is_modified = modify(&mut value);
        signal(&self.0, |it| {
            it.value = value;
            if is_modified {
                it.ends.announce(1);
            }
        });
        is_modified
    }

    /// The value.
    #[track_caller]
    pub fn borrow(&self) -> Ref<T> {
        operation(|| Ref::new(&self.0, false))
    }

    /// A receiver that has seen the value.
    #[track_caller]
    pub fn subscribe(&self) -> Receiver<T> {
        operation(|| {
            self.0.order_acquire(SENT);
            Receiver(self.0.claiming(self.0.update(|it| it.ends.subscribe())))
        })
    }

    /// How many receivers there are.
    #[track_caller]
    pub fn receiver_count(&self) -> usize {
        self.0.read(|it| it.ends.receivers())
    }

    /// Whether there is none.
    #[track_caller]
    pub fn is_closed(&self) -> bool {
        self.receiver_count() == 0
    }

    /// Waits until there is none.
    #[track_caller]
    pub fn closed(&self) -> impl Passive<Output = ()> + Unpin {
        waiting(self, |it| it.is_closed().then_some(()), |it| format!("the receivers of `{:?}` to go", it.0))
    }
}

/// A receiving end. A clone of it has seen what it has. A property reads the value as `state[&receiver]`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Receiver<T>(Held<T>);

shown_as!("receiver of ", Receiver<T>, 0);

impl<T: Value> Receiver<T> {
    /// The value, which this does not mark as seen.
    #[track_caller]
    pub fn borrow(&self) -> Ref<T> {
        operation(|| Ref::new(&self.0, self.is_behind()))
    }

    /// The value, which is now seen.
    #[track_caller]
    pub fn borrow_and_update(&mut self) -> Ref<T> {
        self.update_at(Location::caller())
    }

    fn update_at(&mut self, caller: &'static Location<'static>) -> Ref<T> {
        let (value, end) = operation_at(caller, || (self.borrow(), self.seek(0)));
        self.0.claim = Some(end);
        value
    }

    /// Whether there is a value that it has not seen.
    ///
    /// # Errors
    /// If all senders have been dropped, even if there is one.
    #[track_caller]
    pub fn has_changed(&self) -> Result<bool, RecvError> {
        operation(|| if self.is_closed() { Err(RecvError) } else { Ok(self.is_behind()) })
    }

    /// Marks the value as not seen.
    #[track_caller]
    pub fn mark_changed(&mut self) {
        self.0.claim = Some(self.seek(1));
    }

    /// Marks the value as seen.
    #[track_caller]
    pub fn mark_unchanged(&mut self) {
        self.0.claim = Some(operation(|| {
            self.0.order_acquire(SENT);
            self.seek(0)
        }));
    }

    /// Waits for a value that it has not seen, and marks that as seen. Fails once none can come.
    #[track_caller]
    pub fn changed(&mut self) -> impl Passive<Output = Result<(), RecvError>> + Unpin {
        settling(
            self,
            |it| if it.is_behind() { Some(Ok(it.seek(0))) } else { it.is_closed().then_some(Err(RecvError)) },
            |it| format!("a change of `{:?}`", it.0),
            |it, end| end.map(|end| it.0.claim = Some(end)),
        )
    }

    /// Waits until it sees a value that satisfies `condition`, which may be the present one. Fails once none can come.
    #[track_caller]
    pub fn wait_for(&mut self, condition: impl Fn(&T) -> bool) -> impl Future<Output = Result<Ref<T>, RecvError>> {
        let caller = Location::caller();
        async move {
            let mut retry = None;
            loop {
                let value = self.update_at(caller);
                if condition(&value) {
                    return Ok(value);
                }
                drop(value);
                retry.get_or_insert_with(Retry::here).forget();
                self.changed().await?;
            }
        }
    }

    fn is_behind(&self) -> bool {
        notice(&self.0, SENT, |it| it.ends.unread(self.0.claim) > 0)
    }

    fn is_closed(&self) -> bool {
        notice(&self.0, CLOSED, |it| it.ends.senders == 0)
    }

    #[track_caller]
    fn seek(&self, unread: usize) -> End {
        self.0.update(|it| it.ends.seek(self.0.claim, unread))
    }
}

impl<T: Value> Index<&Receiver<T>> for State {
    type Output = T;

    fn index(&self, receiver: &Receiver<T>) -> &T {
        &receiver.0.in_state(self).value
    }
}

/// A borrow of the value. Senders wait until it is dropped.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Ref<T: Value> {
    _borrow: Held<T>,
    value: Lent<T>,
    has_changed: bool,
}

shown_as!("", Ref<T>, value);
super::lent::guard!(Ref);

impl<T: Value> Ref<T> {
    fn new(channel: &Held<T>, has_changed: bool) -> Self {
        channel.order_acquire(SENT);
        let (end, value) = channel.update(|it| (it.ends.add(End::Borrow), Lent::new(it.value.clone())));
        Self { _borrow: channel.claiming(end), value, has_changed }
    }

    /// Whether the receiver had not seen the value when it was borrowed.
    pub fn has_changed(&self) -> bool {
        self.has_changed
    }
}

/// Why sending or receiving failed.
pub mod error {
    pub use crate::sync::mpsc::SendError;

    /// All senders have been dropped.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    #[error("channel closed")]
    pub struct RecvError;
}
