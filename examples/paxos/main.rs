//! Single-decree Paxos as a register that is written once.
//!
//! Each client asks a server to choose its value, and then reads from the next server. A proposer whose quorum has
//! already accepted something must propose that in place of its own value. The bug is to forget this: two values are then
//! chosen, and what the clients see is not linearizable.

use std::collections::{BTreeMap, BTreeSet};

use spin_dsl::prelude::*;
use spin_dsl::{History, Node};

const SERVERS: usize = 3;
const QUORUM: usize = SERVERS / 2 + 1;

/// A round, and the server that leads it.
type Ballot = (u8, usize);

/// A client, and the value that it wants chosen.
type Proposal = (usize, u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Op {
    Write(u8),
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Message {
    Request(Op),
    Reply(u8),
    Prepare(Ballot),
    Promise(Ballot, Option<(Ballot, Proposal)>),
    Accept(Ballot, Proposal),
    Accepted(Ballot),
    Chosen(u8),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Idle,
    Preparing(Proposal, BTreeMap<usize, Option<(Ballot, Proposal)>>),
    Accepting(Proposal, BTreeSet<usize>),
    /// A higher ballot has overtaken its own.
    Beaten,
    Chosen(u8),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Server {
    promised: Ballot,
    accepted: Option<(Ballot, Proposal)>,
    phase: Phase,
}

impl Server {
    /// Whether it has any use for `message` now. The others stay in the network.
    fn heeds(&self, message: Message) -> bool {
        match (&self.phase, message) {
            (Phase::Chosen(_), message) => message == Message::Request(Op::Read),
            (_, Message::Prepare(ballot)) => ballot > self.promised,
            (_, Message::Accept(ballot, _)) => ballot >= self.promised,
            (Phase::Idle, Message::Request(Op::Write(_)))
            | (Phase::Preparing(..), Message::Promise(..))
            | (Phase::Accepting(..), Message::Accepted(_))
            | (_, Message::Chosen(_)) => true,
            _ => false,
        }
    }

    /// Gives the messages to send, each with the node that it is for.
    fn handle(&mut self, me: usize, from: usize, message: Message, adopts: bool) -> Vec<(usize, Message)> {
        let to_peers = |message| (0..SERVERS).filter(|&peer| peer != me).map(move |peer| (peer, message));
        match (message, &mut self.phase) {
            (Message::Request(Op::Read), &mut Phase::Chosen(value)) => return vec![(from, Message::Reply(value))],
            (Message::Request(Op::Write(value)), _) => {
                self.promised = (self.promised.0 + 1, me);
                self.phase = Phase::Preparing((from, value), [(me, self.accepted)].into());
                return to_peers(Message::Prepare(self.promised)).collect();
            }
            (Message::Prepare(ballot), _) => {
                self.promise(ballot);
                return vec![(from, Message::Promise(ballot, self.accepted))];
            }
            (Message::Promise(ballot, earlier), Phase::Preparing(own, promises)) => {
                promises.insert(from, earlier);
                if promises.len() == QUORUM {
                    let latest = promises.values().flatten().max().filter(|_| adopts);
                    let proposal = latest.map_or(*own, |&(_, proposal)| proposal);
                    (self.accepted, self.phase) = (Some((ballot, proposal)), Phase::Accepting(proposal, [me].into()));
                    return to_peers(Message::Accept(ballot, proposal)).collect();
                }
            }
            (Message::Accept(ballot, proposal), _) => {
                self.promise(ballot);
                self.accepted = Some((ballot, proposal));
                return vec![(from, Message::Accepted(ballot))];
            }
            (Message::Accepted(_), &mut Phase::Accepting((client, value), ref mut votes)) => {
                votes.insert(from);
                if votes.len() == QUORUM {
                    self.learn(value);
                    return to_peers(Message::Chosen(value)).chain([(client, Message::Reply(value))]).collect();
                }
            }
            (Message::Chosen(value), _) => self.learn(value),
            _ => {}
        }
        Vec::new()
    }

    fn promise(&mut self, ballot: Ballot) {
        self.promised = ballot;
        if self.phase != Phase::Idle {
            self.phase = Phase::Beaten;
        }
    }

    fn learn(&mut self, value: u8) {
        *self = Self { phase: Phase::Chosen(value), ..Self::default() };
    }
}

#[proctype]
async fn server(node: Node<Message>, mut state: Server, adopts: bool) {
    loop {
        end!();
        select! {
            (from, message) = node.recv(), if state.heeds(message) => {
                for (to, reply) in state.handle(node.id(), from, message, adopts) {
                    node.send(to, reply);
                }
            }
        }
    }
}

/// One whose value is not chosen gets no reply.
#[proctype]
async fn client(node: Node<Message>, history: History<Op, u8>) {
    for (op, server) in [(Op::Write(node.id() as u8), node.id()), (Op::Read, node.id() + 1)] {
        let call = history.invoke(op);
        node.send(server % SERVERS, Message::Request(op));
        end!();
        let (_, Message::Reply(value)) = node.recv().await else { unreachable!() };
        call.respond(value);
    }
}

fn register(value: &mut u8, op: &Op) -> u8 {
    if let Op::Write(new) = *op {
        *value = new;
    }
    *value
}

pub(crate) fn system(clients: usize, adopts: bool) -> Model {
    let mut model = Model::new();
    let network = model.network("net", SERVERS + clients, Faults::new().reorder());
    let history = model.linearizable("register", 0, register);
    for node in network.nodes().take(SERVERS) {
        model.spawn(server(node, Server::default(), adopts));
    }
    let clients: Vec<_> = network.nodes().skip(SERVERS).map(|node| model.spawn(client(node, history))).collect();
    model.reachable("a value is read", move |s| clients.iter().any(|&client| s.finished(client)));
    model
}

fn main() {
    println!("{}\n{}", system(2, false).check(), system(2, true).check());
}

#[test]
fn a_proposer_that_keeps_its_own_value_has_two_chosen() {
    let trace = system(2, false).check().assert_violated("register").to_string();
    assert!(trace.contains("✗ cannot be placed"), "{trace}");
}

#[test]
fn one_that_adopts_the_latest_accepted_value_is_linearizable() {
    system(2, true).check().assert_holds();
}
