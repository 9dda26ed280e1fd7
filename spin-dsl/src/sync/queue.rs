//! What [`mpsc`](super::mpsc) and [`oneshot`](super::oneshot) channels are made of.

use std::collections::VecDeque;

use spin_core::rust::{Handle, Object};

use crate::{Model, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Queue<T> {
    pub(super) messages: VecDeque<T>,
    senders: usize,
    receiver: Reception,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Reception {
    Open,
    /// The receiver takes what is queued, and no more may be sent.
    Closed,
    /// The receiver of a oneshot has had its answer.
    Spent,
    Dropped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum End {
    Sender,
    OneshotSender,
    Receiver,
}

impl<T> Queue<T> {
    /// Whether sending fails.
    pub(super) fn refuses(&self) -> bool {
        self.receiver != Reception::Open
    }

    /// Whether no more will be sent.
    pub(super) fn is_closed(&self) -> bool {
        self.senders == 0 || self.refuses()
    }

    pub(super) fn close(&mut self) {
        if !self.is_spent() {
            self.receiver = Reception::Closed;
        }
    }

    pub(super) fn spend(&mut self) {
        self.receiver = Reception::Spent;
    }

    pub(super) fn is_spent(&self) -> bool {
        self.receiver == Reception::Spent
    }

    pub(super) fn senders(&self) -> usize {
        self.senders
    }
}

impl<T: Value> Object for Queue<T> {
    type Claim = End;
    type Remains = VecDeque<T>;
    const KIND: &'static str = "channel";

    fn duplicate(&mut self, end: &End) -> bool {
        if *end == End::Receiver {
            return std::mem::replace(&mut self.receiver, Reception::Open) == Reception::Dropped;
        }
        self.senders += 1;
        *end == End::Sender || self.senders == 1
    }

    fn release(&mut self, end: &End) -> VecDeque<T> {
        if *end == End::Receiver {
            self.receiver = Reception::Dropped;
            return std::mem::take(&mut self.messages);
        }
        self.senders = self.senders.checked_sub(1).expect("a sender that was never counted has been dropped");
        VecDeque::new()
    }
}

/// The sending and the receiving end of a channel.
pub(super) type Ends<T> = (Handle<Queue<T>>, Handle<Queue<T>>);

/// A channel of `model`. It has no ends until those in the initial state are counted.
pub(super) fn of_model<T: Value>(model: &mut Model, name: impl Into<String>, sender: End) -> Ends<T> {
    let queue = model.shared(name, Queue { messages: VecDeque::new(), senders: 0, receiver: Reception::Dropped });
    (model.design.claim(queue, sender), model.design.claim(queue, End::Receiver))
}

/// A channel that the running step creates.
#[track_caller]
pub(super) fn of_process<T: Value>(sender: End) -> Ends<T> {
    let mut queue = Handle::new(Queue { messages: VecDeque::new(), senders: 1, receiver: Reception::Open });
    queue.claim = Some(End::Receiver);
    (queue.claiming(sender), queue)
}
