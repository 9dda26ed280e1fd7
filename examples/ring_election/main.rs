//! Chang and Roberts's election on a one-way ring, in which a node need not stand for election itself.
//!
//! Each node passes on the greater candidates and swallows the lesser. That is right only if it stands itself: a node
//! that swallows a candidate while it is still asleep leaves the ring with none. The fix has it stand in that one's place.

use spin_dsl::prelude::*;

/// The nodes' ids, in their order round the ring.
const IDS: [u8; 4] = [2, 4, 1, 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Message {
    Candidate(u8),
    Elected(u8),
}

#[derive(Clone, Copy)]
struct Links {
    from_left: Chan<Message>,
    to_right: Chan<Message>,
}

#[proctype]
async fn node(id: u8, links: Links, leader: Shared<Option<u8>>, wakes: bool) {
    // The first node notices that there is no leader, and any other may.
    let mut stands = id == IDS[0] || choose!([true, false]);
    if stands {
        links.to_right.send(Message::Candidate(id)).await;
    }
    loop {
        match links.from_left.recv().await {
            Message::Candidate(other) if other > id => links.to_right.send(Message::Candidate(other)).await,
            Message::Candidate(other) if other == id => links.to_right.send(Message::Elected(id)).await,
            Message::Candidate(_) if wakes && !stands => {
                stands = true;
                links.to_right.send(Message::Candidate(id)).await;
            }
            Message::Candidate(_) => {}
            Message::Elected(winner) => {
                *leader = Some(winner);
                if winner != id {
                    links.to_right.send(Message::Elected(winner)).await;
                }
                break;
            }
        }
    }
}

fn ring(wakes: bool) -> Model {
    let mut model = Model::new();
    let links = IDS.map(|id| model.chan(format!("inbox{id}"), IDS.len()));
    let leaders = IDS.map(|id| model.shared(format!("leader{id}"), None));
    for (n, id) in IDS.into_iter().enumerate() {
        let links = Links { from_left: links[n], to_right: links[(n + 1) % IDS.len()] };
        model.spawn(node(id, links, leaders[n], wakes));
    }

    let greatest = IDS.into_iter().max();
    model.invariant("only the greatest wins", move |s| leaders.iter().all(|&it| s[it].is_none() || s[it] == greatest));
    model.ltl("all learn who won", ltl!(|s| eventually(leaders.iter().all(|&it| s[it].is_some()))));
    model
}

fn main() {
    println!("Nodes that stay asleep:\n{}\n", ring(false).checker().only(["all learn who won"]).run());
    println!("Nodes that wake:\n{}", ring(true).check());
}

#[test]
fn a_sleeping_node_swallows_the_last_candidate() {
    let report = ring(false).checker().only(["all learn who won"]).run();
    let run = report.assert_violated("all learn who won");
    assert_eq!(run.cycle_start(), Some(run.len()), "the ring falls silent");
}

#[test]
fn nodes_that_wake_elect_the_greatest() {
    ring(true).check().assert_holds();
}
