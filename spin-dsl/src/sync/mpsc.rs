//! Channels with many senders and one receiver, like tokio's. Each side closes when its last end is dropped.
//!
//! The ends that count are those in the state: in a process's arguments or locals, in a shared variable or lock, or in
//! a message. One that the code which builds the model keeps, or that a property captures, does not.
//!
//! As in tokio, a send takes two steps: it reserves room, first come first served, and then pushes. A message that is
//! pushed just after the receiver has been dropped stays in the channel until the last sender goes.
//!
//! ```
//! use spin_dsl::{prelude::*, sync::mpsc};
//!
//! #[proctype]
//! async fn producer(numbers: mpsc::Sender<u8>) {
//!     numbers.send(1).await.unwrap();
//! }
//!
//! #[proctype]
//! async fn consumer(numbers: mpsc::Receiver<u8>) {
//!     let mut sum = 0;
//!     while let Some(number) = numbers.recv().await {
//!         sum += number;
//!     }
//!     assert_eq!(sum, 2);
//! }
//!
//! let mut model = Model::new();
//! let (sender, receiver) = model.mpsc("numbers", 1);
//! model.spawn(producer(sender.clone()));
//! model.spawn(producer(sender));
//! model.spawn(consumer(receiver));
//! model.check().assert_holds();
//! ```

use std::collections::VecDeque;
use std::ops::Index;
use std::panic::Location;
use std::time::Duration;

use spin_core::rust::{Owner, operation, operation_at};

pub use self::error::{SendError, SendTimeoutError, TryRecvError, TrySendError};
use super::queue::{self, End, Held, Queue};
use super::shown_as;
use super::wait::{Wait, Waiter, waiting};
use crate::{Model, Passive, State, Value};

impl Model {
    /// Adds a channel that holds up to `capacity` messages, and closes when its ends are dropped.
    ///
    /// # Panics
    /// If `capacity` is 0, as tokio does.
    #[track_caller]
    pub fn mpsc<T: Value>(&mut self, name: impl Into<String>, capacity: usize) -> (Sender<T>, Receiver<T>) {
        let (sender, receiver) = queue::of_model(self, name.into(), positive(capacity), End::Sender);
        (Sender(sender), Receiver(receiver))
    }

    /// Adds a channel that is never full. The design itself must bound it, or there is no end to its states.
    pub fn unbounded_mpsc<T: Value>(&mut self, name: impl Into<String>) -> (UnboundedSender<T>, Receiver<T>) {
        unbounded(self.mpsc(name, usize::MAX))
    }
}

/// [`Model::mpsc`], in a process.
///
/// # Panics
/// If `capacity` is 0, as tokio does.
#[track_caller]
pub fn channel<T: Value>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = queue::of_process(positive(capacity), End::Sender);
    (Sender(sender), Receiver(receiver))
}

/// [`Model::unbounded_mpsc`], in a process.
#[track_caller]
pub fn unbounded_channel<T: Value>() -> (UnboundedSender<T>, Receiver<T>) {
    unbounded(channel(usize::MAX))
}

#[track_caller]
fn positive(capacity: usize) -> usize {
    assert!(capacity > 0, "an mpsc channel needs room for a message: for a rendezvous, use `Model::chan`");
    capacity
}

fn unbounded<T: Value>((sender, receiver): (Sender<T>, Receiver<T>)) -> (UnboundedSender<T>, Receiver<T>) {
    (UnboundedSender(sender), receiver)
}

/// The sending end of a channel. A clone of it is another sender.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sender<T>(Held<T>);

shown_as!("sender of ", Sender<T>, 0);

impl<T: Value> Sender<T> {
    /// Sends `message` once there is room, or gives it back once the receiver is closed or dropped. If the future is
    /// dropped before that, so is the message.
    #[track_caller]
    pub fn send(&self, message: T) -> impl Future<Output = Result<(), SendError<T>>> {
        let (caller, reservation) = (Location::caller(), self.reserve());
        async move {
            match reservation.await {
                Ok(permit) => {
                    permit.send_at(caller, message);
                    Ok(())
                }
                Err(SendError(())) => Err(SendError(message)),
            }
        }
    }

    /// [`send`](Self::send), which gives `message` back if it has waited for some time.
    #[track_caller]
    pub fn send_timeout(&self, message: T, timeout: Duration) -> impl Future<Output = Result<(), SendTimeoutError<T>>> {
        let (caller, reservation) = (Location::caller(), crate::time::timeout(timeout, self.reserve()));
        async move {
            match reservation.await {
                Ok(Ok(permit)) => {
                    permit.send_at(caller, message);
                    Ok(())
                }
                Ok(Err(SendError(()))) => Err(SendTimeoutError::Closed(message)),
                Err(_) => Err(SendTimeoutError::Timeout(message)),
            }
        }
    }

    /// Sends `message` if there is room.
    ///
    /// # Errors
    /// Gives the message back if the channel is full or closed.
    #[track_caller]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        match self.try_reserve() {
            Ok(permit) => {
                permit.send(message);
                Ok(())
            }
            Err(TrySendError::Full(())) => Err(TrySendError::Full(message)),
            Err(TrySendError::Closed(())) => Err(TrySendError::Closed(message)),
        }
    }

    /// Takes the room for one message once there is some, or fails once the receiver is closed or dropped.
    #[track_caller]
    pub fn reserve(&self) -> impl Future<Output = Result<Permit<T>, SendError<()>>> {
        Wait::new(self)
    }

    /// [`reserve`](Self::reserve), for a permit that owns this sender.
    #[track_caller]
    pub fn reserve_owned(self) -> impl Future<Output = Result<OwnedPermit<T>, SendError<()>>> {
        let caller = Location::caller();
        async move { Ok(OwnedPermit { permit: Wait::at(caller, &self).await?, sender: self }) }
    }

    /// Takes the room for one message, if there is some.
    ///
    /// # Errors
    /// If the channel is full or closed.
    #[track_caller]
    pub fn try_reserve(&self) -> Result<Permit<T>, TrySendError<()>> {
        operation(|| self.take(None).ok_or(TrySendError::Full(()))?.map_err(TrySendError::from))
    }

    /// For how many messages there is room that nobody has reserved.
    #[track_caller]
    pub fn capacity(&self) -> usize {
        self.0.read(|queue| queue.room(None))
    }

    /// The capacity that the channel was created with.
    #[track_caller]
    pub fn max_capacity(&self) -> usize {
        self.0.read(|queue| queue.capacity)
    }

    /// Whether the receiver is closed or dropped.
    #[track_caller]
    pub fn is_closed(&self) -> bool {
        self.0.read(Queue::refuses)
    }

    /// Waits until the receiver is closed or dropped.
    #[track_caller]
    pub fn closed(&self) -> impl Passive<Output = ()> + Unpin {
        waiting(self, |it| it.is_closed().then_some(()), |it| format!("the receiver of `{:?}` to close", it.0))
            .with_budget(spin_core::rust::Budget::Spared)
    }

    /// A sender that does not keep the channel open.
    #[track_caller]
    pub fn downgrade(&self) -> WeakSender<T> {
        operation(|| WeakSender(queue::another(&self.0, End::WeakSender)))
    }
}

impl<T: Value> Waiter for &Sender<T> {
    type Output = Result<Permit<T>, SendError<()>>;
    type Place = Held<T>;

    fn take(&self, place: Option<&Held<T>>) -> Option<Self::Output> {
        let ticket =
            if let Some(End::Place(ticket)) = place.and_then(|it| it.claim.as_ref()) { Some(ticket) } else { None };
        match self.0.read(|queue| (queue.refuses(), queue.room(ticket))) {
            (true, _) => Some(Err(SendError(()))),
            (false, 0) => None,
            (false, _) => Some(Ok(Permit(queue::another(&self.0, End::Permit)))),
        }
    }

    fn join(&self) -> Option<Held<T>> {
        let owner = Owner::current();
        Some(self.0.claiming(End::Place(self.0.update(|queue| queue.line.join(&owner, 1)))))
    }

    fn waits_for(&self, _: Option<&Held<T>>) -> String {
        format!("room in `{:?}`", self.0)
    }
}

/// Room for one message, which is given back if this is dropped.
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "the room is given back as soon as this is dropped"]
pub struct Permit<T>(Held<T>);

shown_as!("permit of ", Permit<T>, 0);

impl<T: Value> Permit<T> {
    /// Sends `message`, even if the receiver has been closed or dropped since.
    #[track_caller]
    pub fn send(self, message: T) {
        self.send_at(Location::caller(), message);
    }

    fn send_at(self, caller: &'static Location<'static>, message: T) {
        operation_at(caller, move || {
            queue::push(&self.0, message);
            drop(self);
        });
    }
}

/// A [`Permit`] with its sender.
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "the room is given back as soon as this is dropped"]
pub struct OwnedPermit<T> {
    permit: Permit<T>,
    sender: Sender<T>,
}

shown_as!("", OwnedPermit<T>, permit);

impl<T: Value> OwnedPermit<T> {
    /// Sends `message`, and gives the sender back.
    #[track_caller]
    pub fn send(self, message: T) -> Sender<T> {
        self.permit.send(message);
        self.sender
    }

    /// Gives up the room, and gives the sender back.
    pub fn release(self) -> Sender<T> {
        self.sender
    }
}

/// A sender that does not keep its channel open. It comes from [`Sender::downgrade`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct WeakSender<T>(Held<T>);

shown_as!("weak sender of ", WeakSender<T>, 0);

impl<T: Value> WeakSender<T> {
    /// A sender, unless all have been dropped.
    #[track_caller]
    pub fn upgrade(&self) -> Option<Sender<T>> {
        operation(|| self.0.read(|queue| queue.senders > 0).then(|| Sender(queue::another(&self.0, End::Sender))))
    }
}

/// The sending end of a channel that is never full.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct UnboundedSender<T>(Sender<T>);

shown_as!("", UnboundedSender<T>, 0);

impl<T: Value> UnboundedSender<T> {
    /// Sends `message` with no wait.
    ///
    /// # Errors
    /// Gives the message back if the receiver is closed or dropped.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.try_send(message).map_err(|error| SendError(error.into_inner()))
    }

    /// Whether the receiver is closed or dropped.
    #[track_caller]
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// Waits until the receiver is closed or dropped.
    #[track_caller]
    pub fn closed(&self) -> impl Passive<Output = ()> + Unpin {
        self.0.closed()
    }

    /// A sender that does not keep the channel open.
    #[track_caller]
    pub fn downgrade(&self) -> WeakUnboundedSender<T> {
        WeakUnboundedSender(self.0.downgrade())
    }
}

/// A [`WeakSender`] of a channel that is never full.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct WeakUnboundedSender<T>(WeakSender<T>);

shown_as!("", WeakUnboundedSender<T>, 0);

impl<T: Value> WeakUnboundedSender<T> {
    /// A sender, unless all have been dropped.
    #[track_caller]
    pub fn upgrade(&self) -> Option<UnboundedSender<T>> {
        self.0.upgrade().map(UnboundedSender)
    }
}

/// The receiving end of a channel. Dropping it drops the messages that are still queued.
///
/// A process cannot clone it. A property can be given a clone, and reads the queue as `state[&receiver]`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Receiver<T>(Held<T>);

/// Tokio's name for the [`Receiver`] of a channel that is never full.
pub type UnboundedReceiver<T> = Receiver<T>;

shown_as!("receiver of ", Receiver<T>, 0);

impl<T: Value> Receiver<T> {
    /// Takes the oldest message once there is one, or gives `None` once there can be no more.
    #[track_caller]
    pub fn recv(&self) -> impl Passive<Output = Option<T>> + Unpin {
        let attempt = |receiver: &&Self| match queue::pop(&receiver.0) {
            Err(TryRecvError::Empty) => None,
            outcome => Some(outcome.ok()),
        };
        waiting(self, attempt, |receiver| queue::awaited(&receiver.0))
    }

    /// Takes the oldest message, if there is one.
    ///
    /// # Errors
    /// If there is none.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        operation(|| queue::pop(&self.0))
    }

    /// Refuses further messages. Those that are queued or have a permit can still be received.
    #[track_caller]
    pub fn close(&self) {
        self.0.update(Queue::close);
    }

    /// Whether it has been closed, or every sender has been dropped.
    #[track_caller]
    pub fn is_closed(&self) -> bool {
        self.0.read(|queue| queue.senders == 0 || queue.refuses())
    }

    /// The number of queued messages.
    #[track_caller]
    pub fn len(&self) -> usize {
        self.0.read(|queue| queue.messages.len())
    }

    /// Whether no message is queued.
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Value> Index<&Receiver<T>> for State {
    type Output = VecDeque<T>;

    fn index(&self, receiver: &Receiver<T>) -> &VecDeque<T> {
        &receiver.0.in_state(self).messages
    }
}

/// Why sending or receiving failed.
pub mod error {
    /// The receiver is closed or dropped. This holds the message that was not sent.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    #[error("channel closed")]
    pub struct SendError<T>(pub T);

    /// Why [`Sender::try_send`](super::Sender::try_send) failed, and the message that was not sent.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    pub enum TrySendError<T> {
        /// There is no room.
        #[error("no available capacity")]
        Full(T),
        /// The receiver is closed or dropped.
        #[error("channel closed")]
        Closed(T),
    }

    impl<T> TrySendError<T> {
        /// The message.
        pub fn into_inner(self) -> T {
            let (Self::Full(message) | Self::Closed(message)) = self;
            message
        }
    }

    impl<T> From<SendError<T>> for TrySendError<T> {
        fn from(SendError(message): SendError<T>) -> Self {
            Self::Closed(message)
        }
    }

    /// Why [`Sender::send_timeout`](super::Sender::send_timeout) failed, and the message that was not sent.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    pub enum SendTimeoutError<T> {
        /// There was no room in time.
        #[error("timed out waiting on send operation")]
        Timeout(T),
        /// The receiver is closed or dropped.
        #[error("channel closed")]
        Closed(T),
    }

    /// Why `try_recv` failed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    pub enum TryRecvError {
        /// There is no message yet.
        #[error("receiving on an empty channel")]
        Empty,
        /// There is none, and there will be no more.
        #[error("receiving on a closed channel")]
        Disconnected,
    }
}
