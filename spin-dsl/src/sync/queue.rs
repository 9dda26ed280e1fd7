//! What [`mpsc`](super::mpsc) and [`oneshot`](super::oneshot) channels are made of.

use std::collections::VecDeque;
use std::fmt;

use spin_core::rust::memory::Outlet;
use spin_core::rust::{Handle, Object};

use super::mpsc::TryRecvError;
use super::wait::{Line, Ticket};
use crate::{Effect, Model, Value};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Queue<T> {
    pub(super) messages: VecDeque<T>,
    /// This is 0 for a oneshot, since nobody reserves room in it.
    pub(super) capacity: usize,
    /// A permit counts as a sender too.
    pub(super) senders: usize,
    pub(super) weak_senders: usize,
    pub(super) permits: usize,
    pub(super) line: Line,
    receiver: Reception,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Reception {
    Open,
    /// The receiver takes what is queued or has a permit, and no more may be sent.
    Closed,
    /// The receiver of a oneshot has had its answer.
    Spent,
    Dropped,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum End {
    Sender,
    WeakSender,
    OneshotSender,
    Receiver,
    Permit,
    Place(Ticket),
}

/// A handle that holds an [`End`].
pub(super) type Held<T> = Handle<Queue<T>, End>;

impl<T> Queue<T> {
    fn new(capacity: usize, senders: usize, receiver: Reception) -> Self {
        let (messages, line) = Default::default();
        Self { messages, capacity, senders, weak_senders: 0, permits: 0, line, receiver }
    }

    /// Whether sending fails.
    pub(super) fn refuses(&self) -> bool {
        self.receiver != Reception::Open
    }

    /// For how many messages there is room, as seen from that place in the line or from its end.
    pub(super) fn room(&self, ticket: Option<&Ticket>) -> usize {
        self.line.left_for(ticket, self.capacity.saturating_sub(self.messages.len() + self.permits))
    }

    /// Only those who have been handed a permit stay in the line. Like that permit, they keep `recv` waiting.
    pub(super) fn close(&mut self) {
        if self.receiver == Reception::Open {
            self.line.truncate(self.capacity.saturating_sub(self.messages.len() + self.permits));
            self.receiver = Reception::Closed;
        }
    }

    pub(super) fn spend(&mut self) {
        self.receiver = Reception::Spent;
    }

    pub(super) fn is_spent(&self) -> bool {
        self.receiver == Reception::Spent
    }

    /// Counts one more `end`.
    pub(super) fn count(&mut self, end: &End) {
        match end {
            End::WeakSender => self.weak_senders += 1,
            End::Permit => (self.senders, self.permits) = (self.senders + 1, self.permits + 1),
            _ => self.senders += 1,
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Queue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Queue");
        fields.field("messages", &self.messages).field("senders", &(self.senders - self.permits));
        if self.weak_senders > 0 {
            fields.field("weak_senders", &self.weak_senders);
        }
        if self.capacity > 0 {
            fields.field("reserved", &self.permits).field("line", &self.line);
        }
        fields.field("receiver", &self.receiver).finish()
    }
}

impl<T: Value> Object for Queue<T> {
    type Claim = End;
    type Remains = VecDeque<T>;
    const KIND: &'static str = "channel";

    fn duplicate(&mut self, end: &End) -> bool {
        match end {
            End::Receiver => std::mem::replace(&mut self.receiver, Reception::Open) == Reception::Dropped,
            End::Sender | End::WeakSender => {
                self.count(end);
                true
            }
            End::OneshotSender => {
                self.count(end);
                self.senders == 1
            }
            End::Permit | End::Place(_) => false,
        }
    }

    fn release(&mut self, end: &End) -> VecDeque<T> {
        match end {
            End::Receiver => self.receiver = Reception::Dropped,
            End::WeakSender => self.weak_senders -= 1,
            End::Place(ticket) => self.line.leave(ticket),
            End::Sender | End::OneshotSender | End::Permit => {
                self.senders = self.senders.checked_sub(1).expect("a sender that was never counted has been dropped");
                self.permits -= usize::from(*end == End::Permit);
            }
        }
        // A message that is pushed after the receiver has gone is stranded until the last sender goes.
        let is_abandoned = self.receiver == Reception::Dropped && self.senders + self.weak_senders == 0;
        if *end == End::Receiver || is_abandoned { std::mem::take(&mut self.messages) } else { VecDeque::new() }
    }
}

/// Another `end` of the channel that `held` is of. Like [`push`] and [`pop`], it goes within an operation.
pub(super) fn another<T: Value>(held: &Held<T>, end: End) -> Held<T> {
    held.update(|queue| queue.count(&end));
    held.claiming(end)
}

pub(super) fn push<T: Value>(held: &Held<T>, message: T) {
    let ahead = held.read(|queue| queue.messages.len());
    held.tell(Effect::Sent, &message, ahead + 1);
    held.order_send(ahead);
    held.update(|queue| queue.messages.push_back(message));
}

pub(super) fn pop<T: Value>(held: &Held<T>) -> Result<T, TryRecvError> {
    let taken = held.dequeue(|queue| match queue.messages.pop_front() {
        Some(message) => Ok((message, queue.messages.len())),
        None if queue.senders == 0 || queue.refuses() && queue.permits == 0 && queue.line.is_empty() => {
            Err(TryRecvError::Disconnected)
        }
        None => Err(TryRecvError::Empty),
    });
    if matches!(taken, Err(TryRecvError::Disconnected)) {
        held.order_acquire(Outlet::Main);
    }
    let (message, queued) = taken?;
    held.tell(Effect::Received, &message, queued);
    Ok(message)
}

/// What a receiver waits for.
pub(super) fn awaited<T: Value>(held: &Held<T>) -> String {
    match held.read(|queue| queue.senders) {
        1 => format!("a message on `{held:?}`, which still has a sender"),
        senders => format!("a message on `{held:?}`, which still has {senders} senders"),
    }
}

/// The sending and the receiving end of a channel of `model`. It has no ends until those in the initial state are counted.
pub(super) fn of_model<T: Value>(model: &mut Model, name: String, capacity: usize, sender: End) -> (Held<T>, Held<T>) {
    let queue = model.shared(name, Queue::new(capacity, 0, Reception::Dropped));
    (model.design.claim(queue, sender), model.design.claim(queue, End::Receiver))
}

/// The sending and the receiving end of a channel that the running step creates.
#[track_caller]
pub(super) fn of_process<T: Value>(capacity: usize, sender: End) -> (Held<T>, Held<T>) {
    let mut queue = Handle::new(Queue::new(capacity, 1, Reception::Open));
    queue.claim = Some(End::Receiver);
    (queue.claiming(sender), queue)
}
