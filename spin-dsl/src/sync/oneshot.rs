//! Channels for one message, like tokio's. The receiver learns if the sender is dropped unused.
//!
//! Ends are counted as in [`mpsc`], and a process can clone neither.

use spin_core::rust::operation;

use super::mpsc::{self, SendError};
use super::queue::{self, End, Ends, Queue};
use super::shown_as;
use crate::{Blocking, Model, Operation, Performing, Value};

impl Model {
    /// Adds a channel for one message.
    pub fn oneshot<T: Value>(&mut self, name: impl Into<String>) -> (Sender<T>, Receiver<T>) {
        wrap(queue::of_model(self, name, End::OneshotSender))
    }
}

/// [`Model::oneshot`], in a process.
#[track_caller]
pub fn channel<T: Value>() -> (Sender<T>, Receiver<T>) {
    wrap(queue::of_process(End::OneshotSender))
}

fn wrap<T: Value>(ends: Ends<T>) -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = mpsc::with_capacity(ends, 1);
    (Sender(mpsc::UnboundedSender(sender)), Receiver(receiver))
}

/// The sending end.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sender<T>(mpsc::UnboundedSender<T>);

shown_as!("", Sender<T>, 0);

impl<T: Value> Sender<T> {
    /// Sends `message` at once.
    ///
    /// # Errors
    /// Gives the message back if the receiver is closed or dropped.
    #[track_caller]
    pub fn send(self, message: T) -> Result<(), T> {
        operation(move || (self.0.send(message).map_err(|SendError(message)| message), drop(self)).0)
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

/// The receiving end. Await it, or in a `select!` that is run again, a reference to it.
///
/// Once it has given the message, or told that none will come, awaiting it panics.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Receiver<T>(mpsc::Receiver<T>);

shown_as!("", Receiver<T>, 0);

impl<T: Value> Receiver<T> {
    /// Takes the message, if it has been sent.
    ///
    /// # Errors
    /// If there is none.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        operation(|| {
            let answer = match self.0.try_recv() {
                Err(mpsc::TryRecvError::Empty) => return Err(TryRecvError::Empty),
                answer => answer.map_err(|_| TryRecvError::Closed),
            };
            self.0.0.update(Queue::spend);
            answer
        })
    }

    /// Refuses the message, unless it has been sent already.
    #[track_caller]
    pub fn close(&self) {
        self.0.close();
    }
}

macro_rules! receives {
    ($($receiver:ty),*) => {$(
        impl<T: Value> Blocking for $receiver {
            type Output = Result<T, RecvError>;

            fn attempt(self) -> Option<Self::Output> {
                assert!(!self.0.0.read(Queue::is_spent), "the {self:?} is awaited after it has had its answer");
                match self.try_recv() {
                    Err(TryRecvError::Empty) => None,
                    answer => Some(answer.map_err(|_| RecvError)),
                }
            }

            fn waits_for(&self) -> Option<String> {
                self.0.recv().waits_for()
            }
        }
    )*};
}
receives!(Receiver<T>, &Receiver<T>, &mut Receiver<T>);
spin_core::awaitable!([T: Value] Receiver<T>, [T: Value] &Receiver<T>, [T: Value] &mut Receiver<T>);

/// The sender was dropped without sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecvError;

/// Why [`Receiver::try_recv`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TryRecvError {
    /// The message has not been sent yet.
    Empty,
    /// It never will be, or it has been taken.
    Closed,
}
