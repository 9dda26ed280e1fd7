//! Nodes that send each other messages, which may be under way for any time.
//!
//! A send is a [left mover](super::transaction), so it seldom is a step of its own.

mod inbox;
mod peers;
mod requests;

use std::fmt;
use std::panic::Location;
use std::sync::PoisonError;

use spin_engine::watchdog;

pub use self::inbox::Delivery;
use self::inbox::Inbox;
pub(super) use self::inbox::queue_name;
pub(super) use self::peers::Queues;
pub use self::peers::{Peer, PeerNetwork, PeerSet, hash_of_key};
use self::requests::Requests;
use super::faults::Conduit;
use super::operation::{self, Kind};
use super::{Group, Link, Shared, Value, World, context, resource, transaction};
use crate::machine::state::State;

/// A state has a queue for each pair of nodes.
pub(super) const MAX_NODES: usize = 64;

const MISSES_PAUSES: &str = "a property reads a network, and would not see it while a client pauses between two operations \
    of a history: add `model.keep_pauses()`";

/// What a network has besides its queues.
#[derive(Clone)]
pub struct Wiring {
    pub(super) name: String,
    pub(super) conduit: Conduit,
    /// Each link that joins some nodes to the others.
    pub(super) bridges: Vec<(Link, Vec<usize>)>,
    pub(super) is_numbered: bool,
    /// Those of a [`PeerNetwork`].
    pub(super) members: Option<Group>,
}

impl Wiring {
    /// If so, a process may partition one between any two sends.
    fn has_links(&self) -> bool {
        self.conduit.faults.link.is_some() || !self.bridges.is_empty()
    }
}

impl World {
    pub(super) fn has_peers(&self) -> bool {
        self.networks.iter().any(|network| !network.is_numbered)
    }
}

/// A handle to a network. It comes from `Model::network`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Network<M> {
    /// The others follow it among the variables, by receiver and then by sender.
    pub(super) first_queue: Shared<Vec<M>>,
    /// For each queue in the same order, whether it has a message.
    ///
    /// PERF: a delivery then reads only the queue that it takes from, so one cached run serves far more states. A send sets
    /// its flag without reading the others.
    pub(super) first_flag: Shared<bool>,
    /// For each node in turn, the messages of a postponed call.
    pub(super) first_requests: Shared<Option<Requests<M>>>,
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
}

impl<M> fmt::Debug for Network<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = context::try_world(|world| Some(world.networks.get(self.index)?.name.clone()));
        f.write_str(&name.unwrap_or_else(|| format!("Network({})", self.index)))
    }
}

/// A handle to one node of a [`Network`].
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
        let moves_left = self.sends_move_left() && !self.cannot_list_request();
        let is_cut =
            |(link, side): &(Link, Vec<usize>)| side.contains(&self.id) != side.contains(&to.id) && !link.carries();
        send(moves_left, || inbox::post(&to, &self.id, message, self.wiring(|it| it.bridges.iter().any(is_cut))));
    }

    /// Whether nobody can tell when a send of this process happens. The check is refused if another process could.
    #[track_caller]
    fn sends_move_left(self) -> bool {
        let (has_links, is_ordered) = self.wiring(|it| (it.has_links(), !it.conduit.forgets_order()));
        if has_links || !is_ordered {
            return !has_links;
        }
        let (pid, is_symmetric) = context::frame(|frame| (frame.pid, frame.machine.symmetry.is_some()));
        let sender = (!self.is_shared && !is_symmetric).then_some(pid);
        let first = context::operate(self.network.first_queue.design, |world| {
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
    pub fn recv(self) -> Delivery<Self> {
        Delivery(self)
    }

    fn flag(self, from: usize) -> Shared<bool> {
        self.network.first_flag.offset(self.id * self.network.size + from)
    }

    fn set_flag(self, from: usize, is_set: bool) {
        self.flag(from).operate(|cell, _| context::frame(|frame| cell.write(frame, is_set.into())));
    }

    fn queue(self, from: usize) -> Shared<Vec<M>> {
        self.network.first_queue.offset(self.id * self.network.size + from)
    }
}

impl<M: Value> Inbox for Node<M> {
    type Address = usize;
    type Message = M;

    fn address(&self) -> usize {
        self.id
    }

    fn wiring<R>(&self, look: impl FnOnce(&Wiring) -> R) -> R {
        context::operate(self.network.first_queue.design, |world| look(&world.networks[self.network.index]))
    }

    fn senders(&self) -> Vec<usize> {
        self.flag(0).operate(|cell, _| context::frame(|frame| cell.read_flags(frame, self.network.size)))
    }

    fn change<R>(&self, from: &usize, code: impl FnOnce(&mut Vec<M>) -> R) -> R {
        change(self.queue(*from), |queue| {
            let result = code(queue);
            self.set_flag(*from, !queue.is_empty());
            result
        })
    }

    /// PERF: as an update, a send is cached once for whatever is queued. ABD with three servers takes a quarter less time.
    fn add(&self, from: &usize, message: M, insert: impl FnOnce(&mut Vec<M>, M)) {
        self.network.node(*from).note_send(self.id, &message);
        self.queue(*from).operate(|cell, queues| {
            let mut queue = context::in_step(|frame, world| {
                queues.get(cell.read_to_update(frame, || world.values_of().encode_ref(&message))).into_owned()
            });
            insert(&mut queue, message);
            context::frame(|frame| cell.write(frame, queues.encode(queue)));
        });
        self.set_flag(*from, true);
    }

    fn on_delivery(&self, from: &usize, message: &M, queue: &[M]) {
        self.network.node(*from).note_delivery(self.id, message, queue);
    }
}

impl<M> fmt::Debug for Node<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}[{}]", self.network, self.id)
    }
}

#[track_caller]
fn send(moves_left: bool, post: impl FnOnce()) {
    transaction::open();
    context::with(|it| it.transaction.is_unnoticed = false);
    operation::perform(if moves_left { Kind::Post } else { Kind::Access }, Some(Location::caller()), post);
}

impl<T> Shared<T> {
    /// The variable that was added so many after this one.
    fn offset(self, count: usize) -> Self {
        Self { index: self.index + count as u32, ..self }
    }
}

fn look<T: Value, R>(variable: Shared<T>, look: impl FnOnce(&T) -> R) -> R {
    variable.operate(|cell, values| look(values.reference(context::frame(|frame| cell.read(frame)))))
}

fn change<T: Value, R>(variable: Shared<T>, change: impl FnOnce(&mut T) -> R) -> R {
    let mut value = resource::lend(variable);
    let result = change(&mut value);
    variable.operate(|cell, values| context::frame(|frame| cell.write(frame, values.encode(value))));
    result
}

/// A network of either kind.
pub trait InFlight {
    #[doc(hidden)]
    fn count(self, state: &State) -> usize;
}

impl<M: Value> InFlight for Network<M> {
    fn count(self, state: &State) -> usize {
        self.nodes().map(|node| state.messages_to(node).count()).sum()
    }
}

impl State {
    /// The messages on their way to `node`, each with its sender.
    pub fn messages_to<M: Value>(&self, node: Node<M>) -> impl Iterator<Item = (usize, &M)> {
        if self.machine().world().histories.may_postpone() && watchdog::is_watching() {
            watchdog::refuse(MISSES_PAUSES.to_owned());
        }
        (0..node.network.size).flat_map(move |from| self[node.queue(from)].iter().map(move |message| (from, message)))
    }

    /// How many messages are under way in `network`.
    pub fn in_flight(&self, network: impl InFlight) -> usize {
        network.count(self)
    }
}
