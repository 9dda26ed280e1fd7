//! Channels with many senders and one receiver, like tokio's. Each side closes when its last end is dropped.
//!
//! The ends that count are those in the state: in a process's arguments or locals, in a shared variable or lock, or in
//! a message. One that the code which builds the model keeps, or that a property captures, does not.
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

use spin_core::rust::{Handle, operation};

use super::queue::{self, End, Ends, Queue};
use super::{shown_as, waiting};
use crate::{Effect, Model, Operation, State, Value};

impl Model {
    /// Adds a channel that holds up to `capacity` messages, and closes when its ends are dropped.
    ///
    /// # Panics
    /// If `capacity` is 0, as tokio does.
    #[track_caller]
    pub fn mpsc<T: Value>(&mut self, name: impl Into<String>, capacity: usize) -> (Sender<T>, Receiver<T>) {
        with_capacity(queue::of_model(self, name, End::Sender), capacity)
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
    with_capacity(queue::of_process(End::Sender), capacity)
}

/// [`Model::unbounded_mpsc`], in a process.
#[track_caller]
pub fn unbounded_channel<T: Value>() -> (UnboundedSender<T>, Receiver<T>) {
    unbounded(channel(usize::MAX))
}

#[track_caller]
pub(super) fn with_capacity<T: Value>((queue, receiver): Ends<T>, capacity: usize) -> (Sender<T>, Receiver<T>) {
    assert!(capacity > 0, "an mpsc channel needs room for a message: for a rendezvous, use `Model::chan`");
    (Sender { queue, capacity }, Receiver(receiver))
}

fn unbounded<T: Value>((sender, receiver): (Sender<T>, Receiver<T>)) -> (UnboundedSender<T>, Receiver<T>) {
    (UnboundedSender(sender), receiver)
}

/// The sending end of a channel. A clone of it is another sender.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sender<T> {
    queue: Handle<Queue<T>, End>,
    capacity: usize,
}

shown_as!("sender of ", Sender<T>, queue);

impl<T: Value> Sender<T> {
    /// Sends `message` once there is room, or gives it back once the receiver is closed or dropped.
    #[must_use = "nothing happens until this is awaited"]
    pub fn send(&self, message: T) -> impl Operation<Result<(), SendError<T>>> {
        waiting(
            (self, message),
            |(sender, message)| match sender.try_send(message) {
                Ok(()) => Some(Ok(())),
                Err(TrySendError::Closed(message)) => Some(Err(SendError(message))),
                Err(TrySendError::Full(_)) => None,
            },
            |(sender, _)| format!("room in `{:?}`", sender.queue),
        )
    }

    /// Sends `message` if there is room.
    ///
    /// # Errors
    /// Gives the message back if the channel is full or closed.
    #[track_caller]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        operation(|| {
            let queued = self.queue.read(|queue| queue.messages.len());
            if self.is_closed() {
                Err(TrySendError::Closed(message))
            } else if queued >= self.capacity {
                Err(TrySendError::Full(message))
            } else {
                self.queue.tell(Effect::Sent, &message, queued + 1);
                self.queue.update(|queue| queue.messages.push_back(message));
                Ok(())
            }
        })
    }

    /// Whether the receiver is closed or dropped.
    #[track_caller]
    pub fn is_closed(&self) -> bool {
        self.queue.read(Queue::refuses)
    }

    /// Waits until the receiver is closed or dropped.
    #[must_use = "nothing happens until this is awaited"]
    pub fn closed(&self) -> impl Operation<()> {
        waiting(self, |it| it.is_closed().then_some(()), |it| format!("the receiver of `{:?}` to close", it.queue))
    }
}

/// The sending end of a channel that is never full.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct UnboundedSender<T>(pub(super) Sender<T>);

shown_as!("", UnboundedSender<T>, 0);

impl<T: Value> UnboundedSender<T> {
    /// Sends `message` at once.
    ///
    /// # Errors
    /// Gives the message back if the receiver is closed or dropped.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.try_send(message).map_err(|(TrySendError::Closed(it) | TrySendError::Full(it))| SendError(it))
    }

    /// Whether the receiver is closed or dropped.
    #[track_caller]
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// Waits until the receiver is closed or dropped.
    #[must_use = "nothing happens until this is awaited"]
    pub fn closed(&self) -> impl Operation<()> {
        self.0.closed()
    }
}

/// The receiving end of a channel. Dropping it drops the messages that are still queued.
///
/// A process cannot clone it. A property can be given a clone, and reads the queue as `state[&receiver]`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Receiver<T>(pub(super) Handle<Queue<T>, End>);

shown_as!("receiver of ", Receiver<T>, 0);

impl<T: Value> Receiver<T> {
    /// Takes the oldest message once there is one, or gives `None` once there can be no more.
    #[must_use = "nothing happens until this is awaited"]
    pub fn recv(&self) -> impl Operation<Option<T>> {
        waiting(
            self,
            |receiver| match receiver.try_recv() {
                Err(TryRecvError::Empty) => None,
                outcome => Some(outcome.ok()),
            },
            |receiver| match receiver.0.read(Queue::senders) {
                1 => format!("a message on `{:?}`, which still has a sender", receiver.0),
                senders => format!("a message on `{:?}`, which still has {senders} senders", receiver.0),
            },
        )
    }

    /// Takes the oldest message, if there is one.
    ///
    /// # Errors
    /// If there is none.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        operation(|| match self.0.update(|queue| Some((queue.messages.pop_front()?, queue.messages.len()))) {
            Some((message, queued)) => {
                self.0.tell(Effect::Received, &message, queued);
                Ok(message)
            }
            None if self.is_closed() => Err(TryRecvError::Disconnected),
            None => Err(TryRecvError::Empty),
        })
    }

    /// Refuses further messages. Those that are queued can still be received.
    #[track_caller]
    pub fn close(&self) {
        self.0.update(Queue::close);
    }

    /// Whether it has been closed, or every sender has been dropped.
    #[track_caller]
    pub fn is_closed(&self) -> bool {
        self.0.read(Queue::is_closed)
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

/// The receiver is closed or dropped. This holds the message that was not sent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SendError<T>(pub T);

/// Why [`Sender::try_send`] failed, and the message that was not sent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TrySendError<T> {
    /// There is no room.
    Full(T),
    /// The receiver is closed or dropped.
    Closed(T),
}

/// Why `try_recv` failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TryRecvError {
    /// There is no message yet.
    Empty,
    /// There is none, and there will be no more.
    Disconnected,
}
