//! The messages of a [postponed](invocation) call, which begins when one of them is delivered.

use super::inbox::Inbox;
use super::{Node, change, look};
use crate::front::rust::context::{self, with};
use crate::front::rust::transaction::Transaction;
use crate::front::rust::{Shared, Value, invocation};

/// What a process has sent as one node since it postponed a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::front::rust) struct Requests<M> {
    pid: usize,
    /// Each with its receiver.
    messages: Vec<(usize, M)>,
}

impl<M: Value> Node<M> {
    fn requests(self) -> Shared<Option<Requests<M>>> {
        self.network.first_requests.offset(self.id)
    }

    /// Whether a send must wait for the next step, since this one has postponed a call and cannot list the message.
    ///
    /// One process at a time lists a node's messages. At its start it lists one that cannot be lost, since a trace shows
    /// only the delivery, and every choice would multiply the initial states.
    pub(super) fn cannot_list_request(self) -> bool {
        let Transaction { has_postponed, is_start, .. } = with(|it| it.transaction);
        if !has_postponed {
            return false;
        }
        match look(self.requests(), |requests| requests.as_ref().map(|it| it.pid)) {
            Some(pid) => is_start || pid != context::frame(|frame| frame.pid),
            None => is_start && self.wiring(|it| it.conduit.faults.lose),
        }
    }

    /// Notes that this node has sent `message` to the node `to`.
    pub(super) fn note_send(self, to: usize, message: &M) {
        if !with(|it| it.transaction.has_postponed) {
            return;
        }
        let (pid, variable) = (context::frame(|frame| frame.pid), self.requests());
        change(variable, |requests| {
            if requests.is_none() {
                context::operate(variable.design, |world| invocation::add_requests(world, variable.index));
            }
            let requests = requests.get_or_insert(Requests { pid, messages: Vec::new() });
            requests.messages.push((to, context::quietly(|| message.clone())));
        });
    }

    /// Notes that the node `to` takes `message` from this node's `queue`. Of equal messages it takes an older one first.
    pub(super) fn note_delivery(self, to: usize, message: &M, queue: &[M]) {
        let invoker = look(self.requests(), |requests| {
            let Requests { pid, messages } = requests.as_ref()?;
            let listed = messages.iter().filter(|it| it.0 == to && it.1 == *message).count();
            (listed >= queue.iter().filter(|it| *it == message).count()).then_some(*pid)
        });
        if let Some(pid) = invoker {
            context::operate(self.requests().design, |world| invocation::begin(world, pid));
        }
    }
}
