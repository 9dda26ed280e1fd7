//! Channels for one message, like tokio's. The receiver learns if the sender is dropped unused.
//!
//! Ends are counted as in [`mpsc`], and a process can clone neither.

use std::pin::Pin;
use std::task::{Context, Poll};

use spin_core::rust::operation;
use spin_core::rust::resource::quietly;

pub use self::error::{RecvError, TryRecvError};
use super::queue::{self, End, Held, Queue};
use super::wait::{settling, waiting};
use super::{mpsc, shown_as};
use crate::{Model, Passive, Value};

impl Model {
    /// Adds a channel for one message.
    pub fn oneshot<T: Value>(&mut self, name: impl Into<String>) -> (Sender<T>, Receiver<T>) {
        wrap(queue::of_model(self, name.into(), 0, End::OneshotSender))
    }
}

/// [`Model::oneshot`], in a process.
#[track_caller]
pub fn channel<T: Value>() -> (Sender<T>, Receiver<T>) {
    wrap(queue::of_process(0, End::OneshotSender))
}

fn wrap<T: Value>((sender, receiver): (Held<T>, Held<T>)) -> (Sender<T>, Receiver<T>) {
    (Sender(sender), Receiver(Some(receiver)))
}

/// The sending end.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sender<T>(Held<T>);

shown_as!("sender of ", Sender<T>, 0);

impl<T: Value> Sender<T> {
    /// Sends `message` at once.
    ///
    /// # Errors
    /// Gives the message back if the receiver is closed or dropped.
    #[track_caller]
    pub fn send(self, message: T) -> Result<(), T> {
        operation(move || {
            let sender = self;
            if sender.is_closed() {
                return Err(message);
            }
            queue::push(&sender.0, message);
            Ok(())
        })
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
    }
}

/// The receiving end, which is a future. In a `select!` that is run again, await `&mut` it.
///
/// Once it has given the message, or told that none will come, awaiting it panics.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Receiver<T>(Option<Held<T>>);

impl<T: Value> std::fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0 {
            Some(held) => write!(f, "receiver of {held:?}"),
            None => f.write_str("receiver"),
        }
    }
}

impl<T: Value> Receiver<T> {
    /// Takes the message, if it has been sent.
    ///
    /// # Errors
    /// If there is none.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        let held = self.0.as_ref().ok_or(TryRecvError::Closed)?;
        operation(|| match queue::pop(held) {
            Err(mpsc::TryRecvError::Empty) => Err(TryRecvError::Empty),
            answer => {
                held.update(Queue::spend);
                answer.map_err(|_| TryRecvError::Closed)
            }
        })
    }

    /// Refuses the message, unless it has been sent already.
    #[track_caller]
    pub fn close(&self) {
        if let Some(held) = &self.0 {
            held.update(Queue::close);
        }
    }

    /// Whether it has given the message, or told that none will come.
    #[track_caller]
    pub fn is_terminated(&self) -> bool {
        self.0.as_ref().is_none_or(|held| held.read(Queue::is_spent))
    }

    fn answer(&self) -> Option<Result<T, RecvError>> {
        assert!(!self.is_terminated(), "the {self:?} is awaited after it has had its answer");
        match self.try_recv() {
            Err(TryRecvError::Empty) => None,
            answer => Some(answer.map_err(|_| RecvError)),
        }
    }

    fn awaited(&self) -> String {
        self.0.as_ref().map(queue::awaited).unwrap_or_default()
    }
}

impl<T> Unpin for Receiver<T> {}

impl<T: Value> Future for Receiver<T> {
    type Output = Result<T, RecvError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // Dropping a quiet clone gives up the receiver's end within the operation that takes the answer.
        let answer = |it: &&mut Self| it.answer().inspect(|_| drop(quietly(|| Self::clone(it))));
        let settle = |it: &mut Self, answer| {
            quietly(|| it.0 = None);
            answer
        };
        Pin::new(&mut settling(self.get_mut(), answer, |it| it.awaited(), settle).at(None)).poll(context)
    }
}

impl<T: Value> Passive for Receiver<T> {}

impl<'r, T: Value> IntoFuture for &'r Receiver<T> {
    type Output = Result<T, RecvError>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + 'r>>;

    #[track_caller]
    fn into_future(self) -> Self::IntoFuture {
        Box::pin(waiting(self, |it| it.answer(), |it| it.awaited()))
    }
}

/// Why receiving failed.
pub mod error {
    /// The sender was dropped without sending.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    #[error("channel closed")]
    pub struct RecvError;

    /// Why [`Receiver::try_recv`](super::Receiver::try_recv) failed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    pub enum TryRecvError {
        /// The message has not been sent yet.
        #[error("channel empty")]
        Empty,
        /// It never will be, or it has been taken.
        #[error("channel closed")]
        Closed,
    }
}
