//! Channels on which each receiver gets each message, like tokio's. A send never waits, so a slow receiver loses some.
//!
//! Ends are counted as in [`mpsc`](super::mpsc).

use std::collections::VecDeque;

use spin_core::rust::memory::{Outlet, Synchronisation};
use spin_core::rust::{Handle, Object, operation};

pub use self::error::{RecvError, SendError, TryRecvError};
use super::cursors::{self, End, Ends};
use super::lent::Lent;
use super::shown_as;
use super::wait::settling;
use crate::{Effect, Model, Passive, Value};

/// Stands for the lock that tokio takes for all but a receipt. Each message has an outlet too, counting from the newest.
const TAIL: Outlet = Outlet::Main;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Ring<T> {
    /// The latest messages that some receiver has not read.
    messages: VecDeque<T>,
    capacity: usize,
    ends: Ends,
}

impl<T> Ring<T> {
    #[track_caller]
    fn new(capacity: usize) -> Self {
        assert!(capacity > 0, "a broadcast channel needs room for a message");
        Self { messages: VecDeque::new(), capacity: capacity.next_power_of_two(), ends: Ends::default() }
    }

    /// Takes out the messages that nobody can read any more.
    fn trim(&mut self) -> Vec<T> {
        self.messages.drain(..self.messages.len().saturating_sub(self.capacity.min(self.ends.most_unread()))).collect()
    }
}

impl<T: Value> Object for Ring<T> {
    type Claim = End;
    type Remains = Vec<T>;
    const KIND: &'static str = "broadcast";
    const SYNCHRONISATION: Synchronisation = Synchronisation::Never;

    fn duplicate(&mut self, end: &End) -> bool {
        self.ends.add(*end);
        true
    }

    fn outlet(_: &End) -> Option<Outlet> {
        Some(TAIL)
    }

    fn release(&mut self, end: &End) -> Vec<T> {
        self.ends.remove(*end);
        self.trim()
    }
}

impl Model {
    /// Adds a channel that keeps `capacity` messages, rounded up to a power of two. For more receivers, clone this one.
    ///
    /// # Panics
    /// If `capacity` is 0, as tokio does.
    #[track_caller]
    pub fn broadcast<T: Value>(&mut self, name: impl Into<String>, capacity: usize) -> (Sender<T>, Receiver<T>) {
        let (sender, receiver) = self.ends(name.into(), Ring::new(capacity));
        (Sender(sender), Receiver(receiver))
    }
}

/// [`Model::broadcast`], in a process.
///
/// # Panics
/// If `capacity` is 0, as tokio does.
#[track_caller]
pub fn channel<T: Value>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = cursors::of_process(Ring::new(capacity));
    (Sender(sender), Receiver(receiver))
}

#[track_caller]
fn subscribe<T: Value>(ring: &Handle<Ring<T>>) -> Receiver<T> {
    operation(|| {
        ring.order_acquire(TAIL);
        Receiver(ring.claiming(ring.update(|it| it.ends.subscribe())))
    })
}

/// The sending end. A clone of it is another sender.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sender<T>(Handle<Ring<T>, End>);

shown_as!("sender of ", Sender<T>, 0);

impl<T: Value> Sender<T> {
    /// Sends `message` to all receivers, and gives their number.
    ///
    /// # Errors
    /// Gives the message back if there is none.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<usize, SendError<T>> {
        operation(|| {
            let receivers = self.receiver_count();
            self.0.order_release(TAIL);
            if receivers == 0 {
                return Err(SendError(message));
            }
            self.0.order_send(0);
            self.0.tell(Effect::Sent, &message, self.0.read(|it| it.capacity.min(it.messages.len() + 1)));
            drop(self.0.update(|it| {
                it.messages.push_back(message);
                it.ends.announce(usize::MAX);
                it.trim()
            }));
            self.0.order_truncation(self.0.read(|it| it.messages.len()));
            Ok(receivers)
        })
    }

    /// A receiver of all that is sent from now on.
    #[track_caller]
    pub fn subscribe(&self) -> Receiver<T> {
        subscribe(&self.0)
    }

    /// How many receivers there are.
    #[track_caller]
    pub fn receiver_count(&self) -> usize {
        operation(|| {
            self.0.order_acquire(TAIL);
            self.0.read(|it| it.ends.receivers())
        })
    }
}

/// A receiving end.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Receiver<T>(Handle<Ring<T>, End>);

shown_as!("receiver of ", Receiver<T>, 0);

impl<T: Value> Receiver<T> {
    /// Takes a clone of its next message once there is one. Fails once none can come, and once for those that it has lost.
    #[track_caller]
    pub fn recv(&mut self) -> impl Passive<Output = Result<T, RecvError>> + Unpin {
        let attempt = |it: &&mut Self| match it.read() {
            (end, Ok(message)) => Some((end, Ok(message))),
            (end, Err(TryRecvError::Lagged(count))) => Some((end, Err(RecvError::Lagged(count)))),
            (end, Err(TryRecvError::Closed)) => Some((end, Err(RecvError::Closed))),
            (_, Err(TryRecvError::Empty)) => None,
        };
        settling(self, attempt, |it| format!("a message on `{:?}`", it.0), Self::moved)
    }

    /// Takes a clone of its next message, if there is one.
    ///
    /// # Errors
    /// If there is none, or it has lost some.
    #[track_caller]
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        let outcome = operation(|| self.read());
        self.moved(outcome)
    }

    /// A receiver of all that is sent from now on.
    #[track_caller]
    pub fn resubscribe(&self) -> Self {
        subscribe(&self.0)
    }

    /// How many messages it has not read, with those that it has lost.
    #[track_caller]
    pub fn len(&self) -> usize {
        operation(|| {
            self.0.order_acquire(TAIL);
            self.0.read(|it| it.ends.unread(self.0.claim))
        })
    }

    /// Whether it has read them all.
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads the next message. Gives the claim that the receiver must hold from now on, and the outcome.
    fn read(&self) -> (Option<End>, Result<T, TryRecvError>) {
        let (unread, capacity, senders) =
            self.0.read(|it| (it.ends.unread(self.0.claim), it.capacity, it.ends.senders));
        self.0.order_acquire(if (1..=capacity).contains(&unread) { Outlet::Nth(unread - 1) } else { TAIL });
        let (unread, outcome) = match unread {
            0 => return (self.0.claim, Err(if senders == 0 { TryRecvError::Closed } else { TryRecvError::Empty })),
            _ if unread > capacity => (capacity, Err(TryRecvError::Lagged((unread - capacity) as u64))),
            _ => {
                let message = self.0.read(|it| Lent::new(it.messages[it.messages.len() - unread].clone()));
                self.0.tell(Effect::Received, &message, unread - 1);
                (unread - 1, Ok(T::clone(&message)))
            }
        };
        let (end, _) = self.0.update(|it| (it.ends.seek(self.0.claim, unread), it.trim()));
        self.0.order_truncation(self.0.read(|it| it.messages.len()));
        (Some(end), outcome)
    }

    fn moved<U>(&mut self, (end, outcome): (Option<End>, U)) -> U {
        self.0.claim = end;
        outcome
    }
}

/// Why sending or receiving failed.
pub mod error {
    pub use crate::sync::mpsc::SendError;

    /// Why [`Receiver::recv`](super::Receiver::recv) failed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    pub enum RecvError {
        /// All senders have been dropped, and all messages read.
        #[error("channel closed")]
        Closed,
        /// So many messages were overwritten before they were read.
        #[error("channel lagged by {0}")]
        Lagged(u64),
    }

    /// Why [`Receiver::try_recv`](super::Receiver::try_recv) failed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    pub enum TryRecvError {
        /// There is no message yet.
        #[error("channel empty")]
        Empty,
        /// All senders have been dropped, and all messages read.
        #[error("channel closed")]
        Closed,
        /// So many messages were overwritten before they were read.
        #[error("channel lagged by {0}")]
        Lagged(u64),
    }
}
