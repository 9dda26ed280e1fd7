//! One term of a Raft-style election among three nodes, one of which may crash and start over.
//!
//! A node has one vote, which it records on disk. If it replies first and records afterwards, a crash between the two
//! makes it forget, and it votes again: two candidates each have a majority. Saving before replying is the repair.

use spin_dsl::prelude::*;

const NODES: usize = 3;

type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Message {
    RequestVote { candidate: Id },
    Vote,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    ReplyThenSave,
    SaveThenReply,
}

#[derive(Clone, Copy)]
struct Cluster {
    inboxes: [Chan<Message>; NODES],
    order: Order,
}

impl Cluster {
    /// As on a real network, a message for a full inbox is dropped.
    fn send(&self, to: Id, message: Message) {
        _ = self.inboxes[to].try_send(message);
    }
}

/// `voted_for` is on disk, so it survives a crash.
#[proctype]
async fn node(me: Id, cluster: Cluster, patience: Timer, voted_for: Shared<Option<Id>>, leaders: Shared<u8>) {
    patience.set(1);
    loop {
        end!();
        select! {
            () = patience.expired(), if voted_for.is_none() => break,
            Message::RequestVote { candidate } = cluster.inboxes[me].recv(), if voted_for.is_none() => {
                if cluster.order == Order::SaveThenReply {
                    *voted_for = Some(candidate);
                    cluster.send(candidate, Message::Vote);
                } else {
                    cluster.send(candidate, Message::Vote);
                    *voted_for = Some(candidate);
                }
            }
        }
    }

    // Nobody has asked in time, so this node stands. With its own vote, one more is a majority.
    *voted_for = Some(me);
    for peer in (0..NODES).filter(|&peer| peer != me) {
        cluster.send(peer, Message::RequestVote { candidate: me });
    }
    loop {
        end!();
        if cluster.inboxes[me].recv().await == Message::Vote {
            *leaders += 1;
            return;
        }
    }
}

fn election(order: Order) -> Model {
    let mut model = Model::new();
    let cluster = Cluster { inboxes: std::array::from_fn(|id| model.chan(format!("inbox{id}"), 2)), order };
    let leaders = model.shared("leaders", 0);
    for id in 0..NODES {
        let (patience, voted_for) = (model.timer(format!("patience{id}")), model.shared(format!("vote{id}"), None));
        let node = node(id, cluster, patience, voted_for, leaders);
        model.spawn(if id == 0 { node.restarts(1) } else { node });
    }
    model.invariant("at most one leader", move |s| s[leaders] <= 1);
    model.reachable("a leader", move |s| s[leaders] == 1);
    model
}

fn main() {
    println!("Replying before saving:\n{}", election(Order::ReplyThenSave).check());
    println!("Saving before replying:\n{}", election(Order::SaveThenReply).check());
}

#[test]
fn a_node_that_replies_before_it_saves_can_vote_twice() {
    let trace = format!("{:#}", election(Order::ReplyThenSave).check().assert_violated("at most one leader"));
    assert!(trace.contains("(crashes)") && trace.contains("(starts over)"), "{trace}");
}

#[test]
fn saving_first_elects_at_most_one_leader() {
    election(Order::SaveThenReply).check().assert_holds();
}
