//! A network whose nodes have no numbers, so that they can be [symmetric](crate::front::rust::symmetry).
//!
//! A node's address is its process, as an [`Owner`]. All queues are in one value, which an exchange renames as a whole.

use std::fmt;
use std::hash::{Hash, Hasher};

use spin_engine::hash::digest;

use super::inbox::{self, Delivery, Inbox};
use super::{InFlight, Wiring};
use crate::front::rust::context::{self, with};
use crate::front::rust::operation;
use crate::front::rust::{Owner, Owners, Pid, Shared, Value, owner, resource, transaction};
use crate::machine::state::State;
use crate::machine::symmetry::HAS_SHOWN_IDENTITY;

/// The address of a process on a [`PeerNetwork`]. Addresses can be equal or not, and have no order.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Peer(Renamed<Owner>);

/// What an exchange must be able to reach. It counts as a [resource], so that it is not hidden in an `Arc`.
#[derive(Default, PartialEq, Eq)]
struct Renamed<T>(T);

impl<T: Clone> Clone for Renamed<T> {
    fn clone(&self) -> Self {
        resource::sighted(self);
        Self(self.0.clone())
    }
}

impl<T: Hash> Hash for Renamed<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        resource::sighted(self);
        note_identity();
        self.0.hash(state);
    }
}

/// The hash of a key of a table. The user's code never learns it, so it tells no [`Peer`] from another.
pub fn hash_of_key(key: &impl Hash) -> u64 {
    let had_shown = HAS_SHOWN_IDENTITY.get();
    let hash = context::quietly(|| digest(key));
    HAS_SHOWN_IDENTITY.set(had_shown);
    hash
}

impl<T: fmt::Debug> fmt::Debug for Renamed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        note_identity();
        self.0.fmt(f)
    }
}

/// The user's code can put peers in an order by their hashes or their texts. A search then goes without the symmetry.
fn note_identity() {
    if !context::is_active() {
        HAS_SHOWN_IDENTITY.set(true);
    } else if !with(|it| it.is_recording) && !std::thread::panicking() {
        context::frame(|frame| (0..frame.machine.proctypes.len()).for_each(|proctype| frame.machine.reveal(proctype)));
    }
}

/// Resources are looked for only in types that need to be dropped.
impl<T> Drop for Renamed<T> {
    fn drop(&mut self) {}
}

impl Peer {
    fn new(owner: Owner) -> Self {
        Self(Renamed(owner))
    }

    fn owner(&self) -> &Owner {
        &self.0.0
    }
}

impl From<Pid> for Peer {
    fn from(pid: Pid) -> Self {
        Self::new(Owner::of(pid))
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A set of [`Peer`]s, such as those that have voted. It cannot be iterated over, since that would put them in an order.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct PeerSet(Renamed<Owners>);

impl PeerSet {
    /// Adds `peer`, unless it is there.
    pub fn insert(&mut self, peer: Peer) {
        self.0.0.insert(peer.owner());
    }

    /// Takes `peer` out, if it is there.
    pub fn remove(&mut self, peer: &Peer) {
        self.0.0.remove(peer.owner());
    }

    /// Whether `peer` is there.
    pub fn contains(&self, peer: &Peer) -> bool {
        self.0.0.contains(peer.owner())
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.0.0.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.0.is_empty()
    }
}

impl FromIterator<Peer> for PeerSet {
    fn from_iter<I: IntoIterator<Item = Peer>>(peers: I) -> Self {
        let mut set = Self::default();
        peers.into_iter().for_each(|peer| set.insert(peer));
        set
    }
}

impl fmt::Debug for PeerSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A handle to a network of symmetric nodes. It comes from `Model::peer_network`.
///
/// Each process that uses it is a node. Its *members* are those of `Model::spawn_peers`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PeerNetwork<M> {
    pub(in crate::front::rust) queues: Shared<Queues<M>>,
    pub(in crate::front::rust) index: usize,
}

impl<M: Clone> Copy for PeerNetwork<M> {}

impl<M: Value> PeerNetwork<M> {
    /// The address of the running process.
    #[track_caller]
    pub fn me(self) -> Peer {
        let me = Peer::new(Owner::current());
        if with(|it| it.is_spawned) {
            operation::refuse_here(&format!("a process that `spawn!` starts has no address on `{self:?}`"));
        }
        me
    }

    /// All of its members.
    #[track_caller]
    pub fn members(self) -> PeerSet {
        let group = self.wiring(|it| it.members);
        let group = group.unwrap_or_else(|| {
            operation::refuse_here(&format!("`{self:?}` has no members: start them with `spawn_peers`"))
        });
        group.pids().map(|index| Pid::new(group.design, index).into()).collect()
    }

    /// Any one of its members. The check tries each.
    #[track_caller]
    pub fn any_member(self) -> Peer {
        any(&self.members())
    }

    /// Sends `message` to the node `to`, which may be this one. It never waits, and tells nothing of what becomes of it.
    #[track_caller]
    pub fn send(self, to: &Peer, message: M) {
        let (from, inbox) = (self.me(), PeerInbox { network: self, peer: to.clone() });
        super::send(!self.wiring(Wiring::has_links), || inbox::post(&inbox, &from, message, false));
    }

    /// Sends a clone of `message` to each member but the sender, one after another in any order.
    #[track_caller]
    pub fn broadcast(self, message: M) {
        let mut others = self.members();
        others.remove(&self.me());
        self.multicast(&others, message);
    }

    /// Sends a clone of `message` to each node in `to`, one after another in any order.
    #[track_caller]
    pub fn multicast(self, to: &PeerSet, message: M) {
        // Where nothing can come between two sends they are one operation, since their order would tell peers apart.
        if !self.wiring(Wiring::has_links) && !with(|it| it.can_be_cut_short) {
            let (from, peers) = (self.me(), to.0.0.iter().cloned().map(Peer::new));
            let post = |peer| inbox::post(&PeerInbox { network: self, peer }, &from, message.clone(), false);
            return super::send(true, || peers.for_each(post));
        }
        let mut left = to.clone();
        while !left.is_empty() {
            let next = any(&left);
            self.send(&next, message.clone());
            left.remove(&next);
        }
    }

    /// Takes any message that can arrive next for the running process, as [`Node::recv`](super::Node::recv) does.
    #[track_caller]
    pub fn recv(self) -> Delivery<PeerInbox<M>> {
        Delivery(PeerInbox { network: self, peer: self.me() })
    }

    fn wiring<R>(self, look: impl FnOnce(&Wiring) -> R) -> R {
        context::operate(self.queues.design, |world| look(&world.networks[self.index]))
    }
}

#[track_caller]
fn any(peers: &PeerSet) -> Peer {
    transaction::open();
    resource::unobserved(|| Peer::new(peers.0.0[context::choose(peers.len())].clone()))
}

impl<M> fmt::Debug for PeerNetwork<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.queues.fmt(f)
    }
}

impl<M: Value> InFlight for PeerNetwork<M> {
    fn count(self, state: &State) -> usize {
        state[self.queues].all.iter().map(|queue| queue.messages.len()).sum()
    }
}

/// The queues to one [`Peer`].
pub struct PeerInbox<M> {
    network: PeerNetwork<M>,
    peer: Peer,
}

impl<M> fmt::Debug for PeerInbox<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}[{:?}]", self.network, self.peer)
    }
}

impl<M: Value> Inbox for PeerInbox<M> {
    type Address = Peer;
    type Message = M;

    fn address(&self) -> Peer {
        self.peer.clone()
    }

    fn wiring<R>(&self, look: impl FnOnce(&Wiring) -> R) -> R {
        self.network.wiring(look)
    }

    fn senders(&self) -> Vec<Peer> {
        super::look(self.network.queues, |queues| {
            queues.all.iter().filter(|it| it.to == self.peer).map(|it| it.from.clone()).collect()
        })
    }

    fn change<R>(&self, from: &Peer, change: impl FnOnce(&mut Vec<M>) -> R) -> R {
        super::change(self.network.queues, |Queues { all, .. }| {
            let new = Queue { from: from.clone(), to: self.peer.clone(), messages: Vec::new() };
            let index = all.binary_search_by_key(&new.ends(), Queue::ends).unwrap_or_else(|index| {
                all.insert(index, new);
                index
            });
            let result = change(&mut all[index].messages);
            all.retain(|queue| !queue.messages.is_empty());
            result
        })
    }
}

/// The queues that are not empty, in the order of their ends.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::front::rust) struct Queues<M> {
    all: Vec<Queue<M>>,
    forgets_order: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Queue<M> {
    from: Peer,
    to: Peer,
    messages: Vec<M>,
}

impl<M> Queue<M> {
    fn ends(&self) -> (u8, u8) {
        (self.from.owner().pid(), self.to.owner().pid())
    }
}

impl<M> Queues<M> {
    pub(in crate::front::rust) fn new(forgets_order: bool) -> Self {
        Self { all: Vec::new(), forgets_order }
    }
}

impl<M: Value> Clone for Queues<M> {
    /// Renaming changes the ends and the digests. For a signature it can also make the ends of several queues equal.
    fn clone(&self) -> Self {
        let mut all = self.all.clone();
        if owner::is_renaming() {
            all.iter_mut().filter(|_| self.forgets_order).for_each(|queue| queue.messages.sort_by_cached_key(digest));
            all.sort_by_cached_key(|queue| (queue.ends(), digest(queue)));
        }
        Self { all, ..*self }
    }
}

impl<M: Value> fmt::Debug for Queues<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        for Queue { from, to, messages } in &self.all {
            map.entry(&format_args!("{from:?}→{to:?}"), messages);
        }
        map.finish()
    }
}
