//! The register of Attiya, Bar-Noy and Dolev, which lives on a majority of its replicas.
//!
//! A replica serves a request in two rounds. It asks a majority for their versions, and then has a majority store the new
//! one. For a read, the second round looks like waste, and the bug is to leave it out. One read can then see a write that
//! is still under way, and a later read miss it.
//!
//! `threads.rs` runs the same replica on real threads, and holds what its clients see against the model.

#[cfg(test)]
mod threads;

use std::collections::{BTreeMap, BTreeSet};

use spin_dsl::prelude::*;
use spin_dsl::{Events, History, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Write(u8),
    Read,
}

/// A counter, the replica that has raised it, and a value.
type Version = (u8, usize, u8);

/// Tells a request from all others: its client, and how many that has made before.
type Tag = (usize, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Message {
    Request(usize, Op),
    Reply(u8),
    Ask(Tag),
    Answer(Tag, Version),
    Store(Tag, Version),
    Stored(Tag),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Round {
    #[default]
    Idle,
    Asking(Tag, Op, BTreeMap<usize, Version>),
    Storing(Tag, u8, BTreeSet<usize>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Replica {
    version: Version,
    round: Round,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Setup {
    pub(crate) replicas: usize,
    pub(crate) writes_back: bool,
}

impl Replica {
    /// Whether it has any use for `message` now. The others stay in the network.
    fn heeds(&self, message: Message) -> bool {
        match message {
            Message::Request(..) => self.round == Round::Idle,
            Message::Answer(tag, _) => matches!(self.round, Round::Asking(own, ..) if own == tag),
            Message::Stored(tag) => matches!(self.round, Round::Storing(own, ..) if own == tag),
            _ => true,
        }
    }

    fn handle(&mut self, me: usize, (from, message): (usize, Message), setup: Setup, send: impl Fn(usize, Message)) {
        let majority = setup.replicas / 2 + 1;
        let to_peers = |message| (0..setup.replicas).filter(|&peer| peer != me).for_each(|peer| send(peer, message));
        match (message, &mut self.round) {
            (Message::Request(number, op), round) => {
                *round = Round::Asking((from, number), op, [(me, self.version)].into());
                to_peers(Message::Ask((from, number)));
            }
            (Message::Ask(tag), _) => send(from, Message::Answer(tag, self.version)),
            (Message::Answer(tag, version), Round::Asking(_, op, versions)) => {
                versions.insert(from, version);
                let Some(&latest) = versions.values().max().filter(|_| versions.len() == majority) else { return };
                let version = if let Op::Write(value) = *op { (latest.0 + 1, me, value) } else { latest };
                if *op == Op::Read && !setup.writes_back {
                    self.round = Round::Idle;
                    return send(tag.0, Message::Reply(latest.2));
                }
                (self.version, self.round) = (self.version.max(version), Round::Storing(tag, version.2, [me].into()));
                to_peers(Message::Store(tag, version));
            }
            (Message::Store(tag, version), _) => {
                self.version = self.version.max(version);
                send(from, Message::Stored(tag));
            }
            (Message::Stored(tag), Round::Storing(_, value, holders)) => {
                holders.insert(from);
                if holders.len() == majority {
                    send(tag.0, Message::Reply(*value));
                    self.round = Round::Idle;
                }
            }
            _ => {}
        }
    }
}

#[proctype]
async fn replica(node: Node<Message>, mut state: Replica, setup: Setup) {
    loop {
        end!();
        select! {
            (from, message) = node.recv(), if state.heeds(message) => {
                state.handle(node.id(), (from, message), setup, |to, reply| node.send(to, reply));
            }
        }
    }
}

/// A client, and what an operation of its has given.
type Outcome = (usize, u8);

/// Sends each request to the replica after the last.
#[proctype]
async fn client(
    node: Node<Message>,
    ops: Vec<Op>,
    replicas: usize,
    history: History<Op, u8>,
    results: Option<Events<Outcome>>,
) {
    for number in 0..ops.len() {
        let call = history.invoke(ops[number]);
        node.send((node.id() + number) % replicas, Message::Request(number, ops[number]));
        let (_, Message::Reply(value)) = node.recv().await else { unreachable!() };
        call.respond(value);
        if let Some(results) = results {
            results.emit((node.id(), value));
        }
    }
}

fn register(value: &mut u8, op: &Op) -> u8 {
    if let Op::Write(new) = *op {
        *value = new;
    }
    *value
}

pub(crate) fn system(mut model: Model, setup: Setup, clients: &[Vec<Op>], results: Option<Events<Outcome>>) -> Model {
    let network = model.network("net", setup.replicas + clients.len(), Faults::new().reorder());
    let history = model.linearizable("register", 0, register);
    for node in network.nodes().take(setup.replicas) {
        model.spawn(replica(node, Replica::default(), setup));
    }
    for (node, ops) in network.nodes().skip(setup.replicas).zip(clients) {
        model.spawn(client(node, ops.clone(), setup.replicas, history, results));
    }
    model
}

fn writer_and_reader(writes_back: bool) -> Model {
    system(Model::new(), Setup { replicas: 3, writes_back }, &[vec![Op::Write(1)], vec![Op::Read, Op::Read]], None)
}

fn main() {
    println!("{}\n{}", writer_and_reader(false).check(), writer_and_reader(true).check());
}

#[test]
fn a_read_that_writes_nothing_back_lets_a_later_one_go_back_in_time() {
    let trace = writer_and_reader(false).check().assert_violated("register").to_string();
    assert!(trace.lines().any(|line| line.contains("Read → 0") && line.ends_with("✗ cannot be placed")), "{trace}");
}

#[test]
fn one_that_writes_back_is_linearizable() {
    writer_and_reader(true).check().assert_holds();
}
