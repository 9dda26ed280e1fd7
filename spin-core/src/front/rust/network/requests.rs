//! The messages of a [postponed](invocation) call, which begins when one of them is delivered.

use super::{Node, change, look};
use crate::front::rust::context::{self, with};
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

    /// Whether the running step has postponed a call, and cannot list this node's messages because another process does.
    pub(super) fn cannot_list_requests(self) -> bool {
        let is_other = |it: &Requests<M>| it.pid != context::frame(|frame| frame.pid);
        with(|it| it.transaction.has_postponed) && look(self.requests(), |it| it.as_ref().is_some_and(is_other))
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
