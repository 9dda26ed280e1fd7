//! Raft with log replication, on three nodes.
//!
//! Each leader appends one entry, and replicates it. A node must refuse its vote to a candidate whose log is behind its own.
//! The bug is to leave that out: a new leader can then lack an entry that is committed, and commit another in its place.

use std::collections::BTreeSet;

use spin_dsl::Node;
use spin_dsl::prelude::*;

const NODES: usize = 3;
const MAJORITY: usize = NODES / 2 + 1;

/// Elections stop after so many, which makes the model finite.
const TERMS: u8 = 2;

/// An entry is just the term in which it was appended.
type Log = Vec<u8>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Rpc {
    /// The term of the candidate's last entry, and the length of its log.
    RequestVote(u8, usize),
    Vote,
    /// The `entries` after the first `kept`, of which the last has the term `before`.
    Append {
        kept: usize,
        before: u8,
        entries: Log,
    },
    /// The follower has all of the leader's log.
    Appended,
    /// It lacks the entry at this length.
    Mismatch(usize),
}

type Message = (u8, Rpc);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Role {
    #[default]
    Follower,
    /// With those that have voted for it.
    Candidate(BTreeSet<usize>),
    /// With those that have its log.
    Leader(BTreeSet<usize>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Raft {
    term: u8,
    has_voted: bool,
    role: Role,
    log: Log,
}

/// What a node wants done.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Action {
    Send(usize, Rpc),
    Broadcast(Rpc),
    Commit,
}

impl Raft {
    fn term_before(&self, length: usize) -> Option<u8> {
        if length == 0 { Some(0) } else { self.log.get(length - 1).copied() }
    }

    fn append(&self, kept: usize) -> Rpc {
        Rpc::Append { kept, before: self.term_before(kept).unwrap_or(0), entries: self.log[kept..].to_vec() }
    }

    fn progress(&self) -> (u8, usize) {
        (self.log.last().copied().unwrap_or(0), self.log.len())
    }

    fn stand(&mut self, me: usize) -> Option<Action> {
        self.term += 1;
        self.has_voted = true;
        self.role = Role::Candidate([me].into());
        Some(Action::Broadcast(Rpc::RequestVote(self.progress().0, self.log.len())))
    }

    fn handle(&mut self, me: usize, from: usize, (term, rpc): Message, compares_logs: bool) -> Option<Action> {
        if term > self.term {
            self.term = term;
            self.has_voted = false;
            self.role = Role::Follower;
        }
        match (rpc, &mut self.role) {
            (Rpc::RequestVote(last, length), _) if !self.has_voted => {
                self.has_voted = !compares_logs || (last, length) >= self.progress();
                self.has_voted.then_some(Action::Send(from, Rpc::Vote))
            }
            (Rpc::Vote, Role::Candidate(voters)) => (voters.insert(from) && voters.len() == MAJORITY).then(|| {
                self.role = Role::Leader([me].into());
                self.log.push(self.term);
                Action::Broadcast(self.append(self.log.len() - 1))
            }),
            (Rpc::Append { kept, before, entries }, role) => {
                *role = Role::Follower;
                if self.term_before(kept) != Some(before) {
                    return Some(Action::Send(from, Rpc::Mismatch(kept)));
                }
                self.log.splice(kept.., entries);
                Some(Action::Send(from, Rpc::Appended))
            }
            (Rpc::Mismatch(length), Role::Leader(_)) => Some(Action::Send(from, self.append(length - 1))),
            (Rpc::Appended, Role::Leader(holders)) => {
                (holders.insert(from) && holders.len() == MAJORITY).then_some(Action::Commit)
            }
            _ => None,
        }
    }
}

#[proctype]
async fn member(node: Node<Message>, mut raft: Raft, committed: Shared<Log>, compares_logs: bool) {
    loop {
        end!();
        // A message of an earlier term has no effect, so it may as well stay under way.
        let action = select! {
            (from, message) = node.recv(), if message.0 >= raft.term => raft.handle(node.id(), from, message, compares_logs),
            if raft.term < TERMS && !matches!(raft.role, Role::Leader(_)) => raft.stand(node.id()),
        };
        match action {
            Some(Action::Send(to, rpc)) => node.send(to, (raft.term, rpc)),
            Some(Action::Broadcast(rpc)) => node.broadcast((raft.term, rpc)),
            Some(Action::Commit) => commit(&mut committed, &raft.log),
            None => {}
        }
    }
}

fn commit(committed: &mut Log, log: &Log) {
    assert!(log.starts_with(committed) || committed.starts_with(log), "{log:?} is committed over {committed:?}");
    committed.extend_from_slice(log.get(committed.len()..).unwrap_or_default());
}

fn system(compares_logs: bool) -> Model {
    let mut model = Model::new();
    let (network, committed) =
        (model.network("net", NODES, Faults::new().reorder()), model.shared("committed", vec![]));
    for node in network.nodes() {
        model.spawn(member(node, Raft::default(), committed, compares_logs));
    }
    model.reachable("both terms commit", move |s| s[committed] == [1, 2]);
    model
}

fn main() {
    println!("{}\n{}", system(false).check(), system(true).check());
}

#[test]
fn a_leader_whose_log_is_behind_overwrites_what_is_committed() {
    let trace = system(false).check().assert_violated("assertions").to_string();
    assert!(trace.contains("is committed over"), "{trace}");
}

#[test]
fn nothing_committed_is_lost_if_voters_compare_logs() {
    system(true).check().assert_holds();
}
