//! Building a [`Model`] in Rust.

use crate::{
    Chan, Definition, Faults, Group, Link, Model, Network, PeerNetwork, Pid, Process, Shared, Termination, Timer, Value,
};

impl Model {
    /// A model with nothing in it yet, to be filled with [`proctype`](crate::proctype) processes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a variable that processes can share.
    pub fn shared<T: Value>(&mut self, name: impl Into<String>, initial: T) -> Shared<T> {
        self.shared_any(name, [initial])
    }

    /// Adds a shared variable that starts as any of `values`. Each is checked.
    pub fn shared_any<T: Value>(&mut self, name: impl Into<String>, values: impl IntoIterator<Item = T>) -> Shared<T> {
        let name = name.into();
        let variable = self.design.shared(name.clone(), values.into_iter().collect());
        self.expose_if_primitive(&name, &variable);
        variable
    }

    /// Adds a channel that holds up to `capacity` messages. With 0 it is a rendezvous.
    pub fn chan<T: Value>(&mut self, name: impl Into<String>, capacity: usize) -> Chan<T> {
        self.design.chan(name.into(), capacity, None)
    }

    /// Adds a buffered channel that may have these `faults`. A trace shows each one that strikes, and a check refuses
    /// one that never could.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// # let mut model = Model::new();
    /// let wire: Chan<u8> = model.faulty_chan("wire", 2, Faults::new().lose().reorder().budget(3));
    /// ```
    pub fn faulty_chan<T: Value>(&mut self, name: impl Into<String>, capacity: usize, faults: Faults) -> Chan<T> {
        self.design.chan(name.into(), capacity, Some(faults))
    }

    /// Adds a network of `size` nodes, which may have these `faults`. Messages from one node to another arrive in the order
    /// in which they were sent, unless it may [`reorder`](Faults::reorder).
    ///
    /// ```
    /// # use spin_dsl::{Node, prelude::*};
    /// #[proctype]
    /// async fn greet(node: Node<&'static str>) {
    ///     node.broadcast("hello");
    ///     assert_eq!(node.recv().await, (1 - node.id(), "hello"));
    /// }
    ///
    /// let mut model = Model::new();
    /// for node in model.network("net", 2, Faults::new().lose()).nodes() {
    ///     model.spawn(greet(node));
    /// }
    /// model.check().assert_violated("end-states");
    /// ```
    ///
    /// # Panics
    /// Unless `size` is from 1 to 64.
    #[track_caller]
    pub fn network<M: Value>(&mut self, name: impl Into<String>, size: usize, faults: Faults) -> Network<M> {
        self.design.network(name.into(), size, faults)
    }

    /// Adds a network whose nodes have no numbers, so that they can be symmetric. Each process that uses it is a node,
    /// whose address is a [`Peer`](crate::Peer).
    pub fn peer_network<M: Value>(&mut self, name: impl Into<String>, faults: Faults) -> PeerNetwork<M> {
        self.design.peer_network(name.into(), faults)
    }

    /// [`Self::spawn_symmetric`], for the members of `network`, which are those that a broadcast goes to.
    ///
    /// # Panics
    /// If `count` is 0, or the network has its members already.
    #[track_caller]
    pub fn spawn_peers<M: Value>(
        &mut self,
        network: PeerNetwork<M>,
        count: usize,
        process: Process<impl Definition<Output: Termination>>,
    ) -> Group {
        let group = self.spawn_symmetric(count, process);
        self.design.admit(network, group);
        group
    }

    /// Has the messages between the nodes of `side` and the rest of `network` run over `link`. While that is down, the
    /// network is partitioned there.
    ///
    /// # Panics
    /// Unless `side` is some of the nodes, and not all.
    #[track_caller]
    pub fn bridge<M: Value>(&mut self, network: Network<M>, link: Link, side: impl IntoIterator<Item = usize>) {
        self.design.bridge(network, link, side.into_iter().collect());
    }

    /// Lets at most this many of `processes` crash in a run. One that has crashed counts even after it has started over.
    pub fn limit_crashes(&mut self, most: usize, processes: impl IntoIterator<Item = Pid>) {
        self.design.limit_crashes(most, processes.into_iter().collect());
    }

    /// [`Self::limit_crashes`], for the processes of a symmetric `group`.
    pub fn limit_crashes_in(&mut self, most: usize, group: Group) {
        self.design.limit_crashes_in(most, group);
    }

    /// Adds a link for channels to run [`over`](Faults::over). It may become partitioned by itself up to `outages`
    /// times, in use or idle, and then may heal or not. A process can also [`partition`](Link::partition) and
    /// [`heal`](Link::heal) it.
    #[track_caller]
    pub fn link(&mut self, name: impl Into<String>, outages: u8) -> Link {
        self.design.link(name.into(), outages)
    }

    /// Adds a timer, which is off. All the timers of a model count the same ticks.
    ///
    /// A model with a timer has the property `time-locks`: from every state, time can pass again.
    #[track_caller]
    pub fn timer(&mut self, name: impl Into<String>) -> Timer {
        self.design.timer(name.into())
    }

    /// Adds a process, which starts with the system. A model can have up to 255.
    ///
    /// Its arguments are constants, so they need only be `Clone + Send + Sync`. If it returns an `Err`, that violates
    /// `assertions`.
    pub fn spawn(&mut self, process: Process<impl Definition<Output: Termination>>) -> Pid {
        self.design.spawn(process)
    }
}
