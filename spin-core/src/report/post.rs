//! Pairs each receive with the send of its message.
//!
//! A state does not say who sent what, so the pairs are worked out from the run. A receive takes the oldest message
//! in its channel that has the same fields. That is right for sorted sends and random receives too, since neither
//! changes the order of equal messages. Where a faulty channel does, no process could tell the difference.

use std::collections::{HashMap, VecDeque};

use crate::machine::effect::Transfer;

/// The messages that are on their way, each with the `Origin` that its send was given.
#[derive(Clone, Debug, Default)]
pub(super) struct Post<Origin> {
    channels: HashMap<(Option<usize>, String), Queue<Origin>>,
}

type Queue<Origin> = VecDeque<(Vec<String>, Origin)>;

impl<Origin: Copy> Post<Origin> {
    pub(super) fn send(&mut self, transfer: &Transfer, origin: Origin) {
        let queue = self.queue(transfer);
        // A channel that has died leaves its name and number to the next, but not its messages.
        if transfer.queued <= 1 {
            queue.clear();
        }
        queue.push_back((transfer.fields.clone(), origin));
    }

    /// Where the message came from, unless it was sent before the first step that this has seen.
    pub(super) fn receive(&mut self, transfer: &Transfer) -> Option<Origin> {
        let queue = self.queue(transfer);
        let index = queue.iter().position(|(fields, _)| *fields == transfer.fields)?;
        if transfer.is_kept { Some(queue[index].1) } else { queue.remove(index).map(|(_, origin)| origin) }
    }

    fn queue(&mut self, transfer: &Transfer) -> &mut Queue<Origin> {
        self.channels.entry((transfer.number, transfer.channel.clone())).or_default()
    }
}
