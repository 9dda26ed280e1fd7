//! Nodes that send each other messages, which may be under way for any time.
//!
//! Each node has an inbox, whose messages stand in an order that does not depend on when they were sent, unless one sender's
//! order counts. A send is a [left mover](super::transaction), so it seldom is a step of its own.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Index;
use std::panic::Location;
use std::sync::PoisonError;

use spin_engine::cutoff::Cutoff;
use spin_engine::watchdog;

use super::blocking::{Performing, awaitable};
use super::faults::Conduit;
use super::operation::{self, Kind, operation};
use super::{Blocking, Link, Shared, Value, context, resource, transaction};
use crate::machine::effect::{Effect, Transfer};
use crate::machine::fault::Fault;
use crate::machine::state::State;

/// An inbox with more messages than this, or with more copies of one, seems to grow without end.
const MAX_MESSAGES: usize = 64;
const MAX_COPIES: usize = 8;

/// The messages on their way to one node, each with its sender.
pub(super) type Inbox<M> = Vec<(usize, M)>;

/// What a network has besides its inboxes.
#[derive(Clone)]
pub(super) struct Wiring {
    pub(super) name: String,
    pub(super) conduit: Conduit,
    /// Each link that joins some nodes to the others.
    pub(super) bridges: Vec<(Link, Vec<usize>)>,
}

/// A handle to a network. It comes from `Model::network`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Network<M> {
    /// The others follow it among the variables.
    pub(super) first_inbox: Shared<Inbox<M>>,
    pub(super) index: usize,
    pub(super) size: usize,
}

impl<M: Clone> Copy for Network<M> {}

impl<M: Value> Network<M> {
    /// The node with this `id`. They count from 0.
    ///
    /// # Panics
    /// If there is none.
    #[track_caller]
    pub fn node(self, id: usize) -> Node<M> {
        assert!(id < self.size, "there is no node {id} in a network of {}", self.size);
        Node { network: self, id, is_shared: false }
    }

    /// All of its nodes.
    pub fn nodes(self) -> impl Iterator<Item = Node<M>> {
        (0..self.size).map(move |id| self.node(id))
    }

    fn wiring<R>(self, look: impl FnOnce(&Wiring) -> R) -> R {
        context::operate(self.first_inbox.design, |world| look(&world.networks[self.index]))
    }
}

impl<M> fmt::Debug for Network<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = context::try_world(|world| Some(world.networks.get(self.index)?.name.clone()));
        f.write_str(&name.unwrap_or_else(|| format!("Network({})", self.index)))
    }
}

/// A handle to one node of a [`Network`]. A property reads `state[node]`: the messages on their way to it, with their senders.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node<M> {
    network: Network<M>,
    id: usize,
    is_shared: bool,
}

impl<M: Clone> Copy for Node<M> {}

impl<M: Value> Node<M> {
    /// Its number.
    pub fn id(self) -> usize {
        self.id
    }

    /// The same node, for several processes to send as. Unless the network reorders freely, the order of their sends can
    /// be seen, so each is a step of its own.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    /// How many nodes its network has.
    pub fn network_size(self) -> usize {
        self.network.size
    }

    /// Sends `message` to the node `to`, which may be this one. It never waits, and tells nothing of what becomes of it.
    #[track_caller]
    pub fn send(self, to: usize, message: M) {
        let to = self.network.node(to);
        let kind = if self.sends_move_left() { Kind::Post } else { Kind::Access };
        transaction::open();
        operation::perform(kind, Some(Location::caller()), || to.post(self.id, message));
    }

    /// Whether nobody can tell when a send of this process happens. The check is refused if another process could.
    #[track_caller]
    fn sends_move_left(self) -> bool {
        // A process may partition a link between any two sends.
        let has_links = |it: &Wiring| it.conduit.faults.link.is_some() || !it.bridges.is_empty();
        let (has_links, is_ordered) = self.network.wiring(|it| (has_links(it), !it.conduit.forgets_order()));
        if has_links || !is_ordered {
            return !has_links;
        }
        let (pid, is_symmetric) = context::frame(|frame| (frame.pid, frame.machine.symmetry.is_some()));
        let sender = (!self.is_shared && !is_symmetric).then_some(pid);
        let first = context::operate(self.network.first_inbox.design, |world| {
            let mut senders = world.senders.lock().unwrap_or_else(PoisonError::into_inner);
            *senders.entry((self.network.index, self.id)).or_insert(sender)
        });
        if first != sender {
            operation::refuse_here(&format!("several processes send as `{self:?}`: give each of them `node.shared()`"));
        }
        sender.is_some()
    }

    /// Sends a clone of `message` to each of the other nodes, one after another.
    #[track_caller]
    pub fn broadcast(self, message: M) {
        self.multicast((0..self.network.size).filter(|&to| to != self.id), message);
    }

    /// Sends a clone of `message` to each node in `to`, one after another.
    #[track_caller]
    pub fn multicast(self, to: impl IntoIterator<Item = usize>, message: M) {
        for to in to {
            self.send(to, message.clone());
        }
    }

    /// Takes any message that can arrive next, and gives its sender too. As an arm of `select!` it is a guarded command,
    /// which outranks no other arm, since the message may still be under way.
    pub fn recv(self) -> Delivery<M> {
        Delivery(self)
    }

    fn inbox(self) -> Shared<Inbox<M>> {
        Shared { index: self.network.first_inbox.index + self.id as u32, ..self.network.first_inbox }
    }

    fn post(self, from: usize, message: M) {
        let is_cut =
            |(link, side): &(Link, Vec<usize>)| side.contains(&from) != side.contains(&self.id) && !link.carries();
        let (is_lost, is_multiset) =
            self.network.wiring(|it| (it.bridges.iter().any(is_cut) || it.conduit.loses(), it.conduit.forgets_order()));
        let (mut inbox, letter) = (resource::lend(self.inbox()), (from, message));
        if is_lost {
            self.tell(Effect::Lost, &letter, inbox.len(), false);
            return resource::quietly(|| drop(inbox));
        }
        self.tell(Effect::Sent, &letter, inbox.len() + 1, false);
        if inbox.len() >= MAX_MESSAGES || inbox.iter().filter(|it| **it == letter).count() >= MAX_COPIES {
            watchdog::stop(Cutoff::Flood(format!("{self:?}")));
            context::frame(|frame| frame.fail(Fault::TooManyOperations));
        }
        let rank = |(from, message): &(usize, M)| (*from, if is_multiset { digest(message) } else { 0 });
        let own = rank(&letter);
        inbox.insert(inbox.partition_point(|it| rank(it) <= own), letter);
        self.store(inbox);
    }

    fn deliver(self) -> Option<(usize, M)> {
        let (conduit, mut inbox) = (self.network.wiring(|it| it.conduit), resource::lend(self.inbox()));
        let is_next = |&index: &usize| match index.checked_sub(1).map(|before| &inbox[before]) {
            Some(before) if conduit.forgets_order() => *before != inbox[index],
            before => before.is_none_or(|before| before.0 != inbox[index].0),
        };
        let next: Vec<_> = (0..inbox.len()).filter(is_next).collect();
        let mut index = *next.get(context::choose(next.len()))?;
        if !conduit.forgets_order() {
            index += conduit.overtakes(inbox[index + 1..].iter().take_while(|it| it.0 == inbox[index].0).count());
        }
        let is_kept = conduit.duplicates(0).is_some();
        let letter = if is_kept { inbox[index].clone() } else { inbox.remove(index) };
        self.tell(Effect::Received, &letter, inbox.len(), is_kept);
        if is_kept {
            context::record(|| Effect::Noted(format!("{:?} duplicates it", self.network)));
        }
        self.store(inbox);
        context::frame(|frame| (frame.signals.gives_way, frame.signals.may_be_early) = (true, true));
        Some(letter)
    }

    fn store(self, inbox: Inbox<M>) {
        self.inbox().operate(|cell, values| context::frame(|frame| cell.write(frame, values.encode(inbox))));
    }

    fn tell(self, effect: fn(Transfer) -> Effect, (from, message): &(usize, M), queued: usize, is_kept: bool) {
        context::record(|| {
            let (channel, fields) = (format!("{self:?}"), vec![from.to_string(), format!("{message:?}")]);
            effect(Transfer { channel, number: None, fields, is_rendezvous: false, queued, is_kept })
        });
    }
}

/// A number that is the same on every run. Values that need not be `Ord` are put in a canonical order by it.
pub fn digest(value: &impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl<M> fmt::Debug for Node<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}[{}]", self.network, self.id)
    }
}

impl<M: Value> Index<Node<M>> for State {
    type Output = [(usize, M)];

    fn index(&self, node: Node<M>) -> &[(usize, M)] {
        &self[node.inbox()]
    }
}

impl State {
    /// How many messages are under way in `network`.
    pub fn in_flight<M: Value>(&self, network: Network<M>) -> usize {
        network.nodes().map(|node| self[node].len()).sum()
    }
}

/// The operation of [`Node::recv`].
#[must_use = "nothing is received until this is awaited"]
pub struct Delivery<M>(Node<M>);

impl<M: Value> Blocking for Delivery<M> {
    type Output = (usize, M);

    /// Whatever has been sent may still be under way.
    fn attempt(self) -> Option<(usize, M)> {
        operation(|| context::choose(2) == 0).then(|| self.attempt_or_wait())?
    }

    fn attempt_or_wait(self) -> Option<(usize, M)> {
        transaction::open();
        operation(|| self.0.deliver())
    }

    fn waits_for(&self) -> Option<String> {
        Some(format!("a message to `{:?}`", self.0))
    }
}

awaitable!([M: Value] Delivery<M>);
