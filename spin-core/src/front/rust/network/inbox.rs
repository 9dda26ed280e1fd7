//! What a send and a delivery do to the messages on their way to a node.
//!
//! Each sender has a queue of its own there. A step then reads only the queues of its own node, so that what is cached of it
//! serves whatever the other nodes send each other. Where order does not count, a queue is kept in a canonical one.

use std::fmt;

use spin_engine::cutoff::Cutoff;
use spin_engine::hash::digest;
use spin_engine::watchdog;

use super::Wiring;
use crate::front::rust::blocking::{Performing, awaitable};
use crate::front::rust::operation::operation;
use crate::front::rust::{Blocking, Value, context, transaction};
use crate::machine::effect::{Effect, Transfer};
use crate::machine::fault::Fault;

/// A queue with more messages than this, or with more copies of one, seems to grow without end.
const MAX_MESSAGES: usize = 64;
const MAX_COPIES: usize = 8;

/// Where the queues to one node are kept.
pub trait Inbox: fmt::Debug {
    /// What names a node.
    type Address: Value;
    /// What is sent.
    type Message: Value;

    /// The node that it belongs to.
    fn address(&self) -> Self::Address;

    /// What its network has besides the queues.
    fn wiring<R>(&self, look: impl FnOnce(&Wiring) -> R) -> R;

    /// Those whose queues are not empty.
    fn senders(&self) -> Vec<Self::Address>;

    /// Runs `change` on the queue of one sender.
    fn change<R>(&self, from: &Self::Address, change: impl FnOnce(&mut Vec<Self::Message>) -> R) -> R;

    /// Has `insert` put `message` in the queue of one sender. What the queue holds must decide nothing else.
    fn add(
        &self,
        from: &Self::Address,
        message: Self::Message,
        insert: impl FnOnce(&mut Vec<Self::Message>, Self::Message),
    ) {
        self.change(from, |queue| insert(queue, message));
    }

    /// Is told that `message` is about to be taken from that `queue`.
    fn on_delivery(&self, _from: &Self::Address, _message: &Self::Message, _queue: &[Self::Message]) {}
}

/// Sends `message`, which is lost if a partition `is_cut` between the two nodes.
pub(super) fn post<I: Inbox>(inbox: &I, from: &I::Address, message: I::Message, is_cut: bool) {
    let conduit = inbox.wiring(|it| it.conduit);
    if is_cut || conduit.loses() {
        return tell(inbox, Effect::Lost, (from, &message), 0, false);
    }
    inbox.add(from, message, |queue, message| {
        tell(inbox, Effect::Sent, (from, &message), queue.len() + 1, false);
        if queue.len() >= MAX_MESSAGES || queue.iter().filter(|it| **it == message).count() >= MAX_COPIES {
            watchdog::stop(Cutoff::Flood(format!("{inbox:?}")));
            context::frame(|frame| frame.fail(Fault::TooManyOperations));
        }
        let index = context::quietly(|| {
            let rank = conduit.forgets_order().then(|| digest(&message));
            queue.partition_point(|it| rank.is_none_or(|rank| digest(it) <= rank))
        });
        queue.insert(index, message);
    });
}

fn deliver<I: Inbox>(inbox: &I) -> Option<(I::Address, I::Message)> {
    let (conduit, senders) = (inbox.wiring(|it| it.conduit), inbox.senders());
    let index = context::choose(senders.len());
    let from = senders.into_iter().nth(index)?;
    let message = inbox.change(&from, |queue| {
        let index = if conduit.forgets_order() {
            let distinct = (0..queue.len()).filter(|&it| it == 0 || queue[it - 1] != queue[it]);
            distinct.clone().nth(context::choose(distinct.count())).expect("the queue is not empty")
        } else {
            conduit.overtakes(queue.len() - 1)
        };
        inbox.on_delivery(&from, &queue[index], queue);
        let is_kept = conduit.duplicates(0).is_some();
        let message = if is_kept { queue[index].clone() } else { queue.remove(index) };
        tell(inbox, Effect::Received, (&from, &message), queue.len(), is_kept);
        if is_kept {
            context::record(|| Effect::Noted(format!("{} duplicates it", inbox.wiring(|it| it.name.clone()))));
        }
        message
    });
    context::frame(|frame| (frame.signals.gives_way, frame.signals.may_be_early) = (true, true));
    context::with(|it| it.transaction.is_unnoticed = it.atomic == 0);
    Some((from, message))
}

fn tell<I: Inbox>(
    inbox: &I,
    effect: fn(Transfer) -> Effect,
    (from, message): (&I::Address, &I::Message),
    queued: usize,
    is_kept: bool,
) {
    context::record(|| {
        let channel = queue_name(&inbox.wiring(|it| it.name.clone()), from, &inbox.address());
        let fields = vec![format!("{message:?}")];
        effect(Transfer { channel, number: None, fields, is_rendezvous: false, queued, is_kept })
    });
}

pub(in crate::front::rust) fn queue_name(network: &str, from: &impl fmt::Debug, to: &impl fmt::Debug) -> String {
    format!("{network}[{from:?}→{to:?}]")
}

/// The operation of receiving from a network.
#[must_use = "nothing is received until this is awaited"]
pub struct Delivery<I>(pub(super) I);

impl<I: Inbox> Blocking for Delivery<I> {
    type Output = (I::Address, I::Message);

    /// Whatever has been sent may still be under way.
    fn attempt(self) -> Option<Self::Output> {
        operation(|| context::choose(2) == 0).then(|| self.attempt_or_wait())?
    }

    fn attempt_or_wait(self) -> Option<Self::Output> {
        transaction::open();
        operation(|| deliver(&self.0))
    }

    fn waits_for(&self) -> Option<String> {
        Some(format!("a message to `{:?}`", self.0))
    }
}

awaitable!([I: Inbox] Delivery<I>);
