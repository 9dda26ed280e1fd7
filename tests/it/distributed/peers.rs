use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use spin_dsl::prelude::*;
use spin_dsl::state::Set;
use spin_dsl::{Peer, PeerNetwork, PeerSet};

use super::endings;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Message {
    Ask,
    Vote,
}

/// Each asks for the others' votes or gives its own, whichever comes first.
#[proctype]
async fn elector(network: PeerNetwork<Message>, quorum: usize) {
    let (mut votes, mut has_voted) = (PeerSet::default(), false);
    while votes.len() < quorum {
        end!();
        select! {
            if !has_voted => {
                has_voted = true;
                votes.insert(network.me());
                network.broadcast(Message::Ask);
            }
            (from, message) = network.recv() => match message {
                Message::Ask if !has_voted => {
                    has_voted = true;
                    network.send(&from, Message::Vote);
                }
                Message::Ask => {}
                Message::Vote => votes.insert(from),
            },
        }
    }
}

/// The same with numbers.
#[proctype]
async fn numbered_elector(node: Node<Message>, quorum: usize) {
    let (mut votes, mut has_voted) = (std::collections::BTreeSet::new(), false);
    while votes.len() < quorum {
        end!();
        select! {
            if !has_voted => {
                has_voted = true;
                votes.insert(node.id());
                node.broadcast(Message::Ask);
            }
            (from, message) = node.recv() => match message {
                Message::Ask if !has_voted => {
                    has_voted = true;
                    node.send(from, Message::Vote);
                }
                Message::Ask => {}
                Message::Vote => _ = votes.insert(from),
            },
        }
    }
}

fn election(faults: Faults, size: usize, quorum: usize) -> Model {
    let mut model = Model::new();
    let network = model.peer_network("net", faults);
    let electors = model.spawn_peers(network, size, elector(network, quorum));
    model.invariant("one leader", move |s| s.count_finished(electors) <= 1);
    model.reachable("a leader", move |s| s.count_finished(electors) == 1);
    model
}

#[test]
fn peers_have_the_states_of_numbered_nodes_and_symmetry_divides_them() {
    for faults in [Faults::new(), Faults::new().reorder(), Faults::new().lose().duplicate().budget(1)] {
        let mut numbered = Model::new();
        for node in numbered.network("net", 3, faults).nodes() {
            numbered.spawn(numbered_elector(node, 2));
        }
        let model = election(faults, 3, 2);
        let (plain, reduced) = (model.checker().reduce(false).run(), model.checker().audit().run());
        plain.assert_holds();
        reduced.assert_holds();
        assert_eq!(plain.states(), numbered.checker().reduce(false).run().states());
        // Three nodes have six orders, though some states are the same in several.
        assert!(reduced.states() * 4 < plain.states(), "{} of {}", reduced.states(), plain.states());
    }
}

#[test]
fn a_quorum_of_half_elects_two_in_a_trace_that_names_the_nodes() {
    let model = election(Faults::new().reorder(), 4, 2);
    let report = model.check();
    let trace = report.assert_violated("one leader").to_string();
    assert_eq!(trace.matches("sends Vote").count(), 2, "{trace}");
    assert!(trace.contains("sends Ask to net[elector["), "{trace}");
}

#[test]
fn a_crash_cuts_a_broadcast_short_at_any_subset() {
    #[proctype]
    fn announce(network: PeerNetwork<()>) {
        network.broadcast(());
    }
    #[proctype]
    async fn listen(network: PeerNetwork<()>, tickets: Shared<u8>, heard: Shared<u8>) {
        let ticket = atomic! { *tickets += 1; *tickets - 1 };
        end!();
        network.recv().await;
        *heard |= 1 << ticket;
    }
    for crashes in [false, true] {
        let mut model = Model::new();
        let network = model.peer_network("net", Faults::new());
        let (tickets, heard) = (model.shared("tickets", 0), model.shared("heard", 0));
        model.spawn(if crashes { announce(network).crashes() } else { announce(network) });
        model.spawn_peers(network, 3, listen(network, tickets, heard));
        assert_eq!(endings(&model, move |s| s[heard]), Vec::from_iter(if crashes { 0..=7 } else { 7..=7 }));
    }
}

#[test]
fn a_client_reaches_any_member_and_an_address_travels_in_a_message() {
    #[proctype]
    async fn client(network: PeerNetwork<Option<Peer>>, same: Shared<Option<bool>>) {
        let asked = network.any_member();
        network.send(&asked, Some(network.me()));
        let (answered, _) = network.recv().await;
        *same = Some(answered == asked);
    }
    /// Passes a request from the client to any member, which answers it.
    #[proctype]
    async fn relay(network: PeerNetwork<Option<Peer>>) {
        loop {
            end!();
            let (from, client) = network.recv().await;
            let client = client.expect("members get only requests");
            if from == client {
                network.send(&network.any_member(), Some(client));
            } else {
                network.send(&client, None);
            }
        }
    }
    for (size, expected) in [(1, &[Some(true)][..]), (3, &[Some(false), Some(true)])] {
        let mut model = Model::new();
        let (network, same) = (model.peer_network("net", Faults::new().reorder()), model.shared("same", None));
        model.spawn_peers(network, size, relay(network));
        model.spawn(client(network, same));
        model.invariant("one message", move |s| s.in_flight(network) <= 1);
        model.check().assert_holds();
        assert_eq!(endings(&model, move |s| s[same]), expected);
    }
}

#[test]
fn a_broadcast_to_no_members_and_a_node_that_is_spawned_later_are_refused() {
    #[proctype]
    fn announce(network: PeerNetwork<()>) {
        network.broadcast(());
    }
    #[proctype]
    fn parent(network: PeerNetwork<()>) {
        spawn!(announce(network));
    }
    let mut model = Model::new();
    let network = model.peer_network("net", Faults::new());
    let mut lonely = model.clone();
    lonely.spawn(announce(network));
    model.spawn_peers(network, 2, parent(network));
    for (model, cause) in [(lonely, "`net` has no members"), (model, "has no address on `net`")] {
        let refusal = model.checker().try_run().unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn an_observer_sees_one_peer_take_over_from_another() {
    #[proctype]
    fn claim(network: PeerNetwork<()>, owner: Shared<Option<Peer>>) {
        loop {
            *owner = Some(network.me());
        }
    }
    let mut model = Model::new();
    let (network, owner) = (model.peer_network("net", Faults::new()), model.shared("owner", None));
    model.spawn_peers(network, 2, claim(network, owner));
    model.observe(
        "stays",
        Observer::new((), move |(), before, after| before[owner].is_none() || before[owner] == after[owner]),
    );
    model.check().assert_violated("stays");
}

#[test]
fn the_history_of_symmetric_processes_is_renamed_with_them() {
    #[proctype]
    fn swap(
        network: PeerNetwork<()>,
        latest: Shared<Option<Peer>>,
        history: History<Peer, Option<Peer>>,
        is_atomic: bool,
    ) {
        let call = history.invoke(network.me());
        let earlier = if is_atomic { latest.replace(network.me()) } else { latest.as_ref().cloned() };
        if !is_atomic {
            *latest = Some(network.me());
        }
        call.respond(earlier);
    }
    let specification = |latest: &mut Option<Peer>, peer: &Peer| latest.replace(peer.clone());
    for add in [Model::linearizable, Model::sequentially_consistent] {
        for (is_atomic, verdict) in [(true, Verdict::Holds), (false, Verdict::Violated)] {
            let mut model = Model::new();
            let (network, latest) = (model.peer_network("net", Faults::new()), model.shared("latest", None));
            let history = add(&mut model, "swaps", None, specification);
            model.spawn_peers(network, 3, swap(network, latest, history, is_atomic));
            assert_eq!(model.check().verdict(), verdict);
        }
    }
}

#[test]
fn a_broadcast_under_a_lock_reaches_all() {
    fn announce(network: PeerNetwork<u8>, term: &mut u8) {
        *term += 1;
        network.broadcast(*term);
    }
    #[proctype]
    async fn lead(network: PeerNetwork<u8>, term: spin_dsl::sync::Mutex<u8>) {
        let mut term = term.lock().await;
        announce(network, &mut term);
    }
    #[proctype]
    async fn follow(network: PeerNetwork<u8>, heard: Shared<u8>) {
        network.recv().await;
        *heard += 1;
    }
    let mut model = Model::new();
    let (network, term, heard) =
        (model.peer_network("net", Faults::new()), model.mutex("term", 0), model.shared("heard", 0));
    model.spawn(lead(network, term));
    model.spawn_peers(network, 3, follow(network, heard));
    model.reachable("all hear", move |s| s[heard] == 3);
    model.check().assert_holds();
}

#[test]
fn a_peer_is_renamed_in_an_arc_of_ours_and_refused_in_one_of_std() {
    #[proctype]
    fn ours(network: PeerNetwork<()>, turns: Shared<u8>) {
        let me = spin_dsl::sync::Arc::new(network.me());
        *turns += 1;
        assert_eq!(*me, network.me());
    }
    #[proctype]
    fn theirs(network: PeerNetwork<()>, turns: Shared<u8>) {
        let me = std::sync::Arc::new(network.me());
        *turns += 1;
        assert_eq!(*me, network.me());
    }
    let mut model = Model::new();
    let (network, turns) = (model.peer_network("net", Faults::new()), model.shared("turns", 0));
    let mut other = model.clone();
    model.spawn_peers(network, 3, ours(network, turns));
    model.check().assert_holds();
    other.spawn_peers(network, 3, theirs(network, turns));
    let said = other.checker().try_run().map_or_else(|refusal| refusal.to_string(), |report| report.to_string());
    assert!(said.contains("use `spin_dsl::sync::Arc`"), "{said}");
}

#[test]
fn an_order_of_peers_is_not_kept_in_the_middle_of_a_statement() {
    fn count(peers: &spin_dsl::state::Set<Peer>, total: Shared<u8>) {
        peers.iter().for_each(|_| total.update(|total| *total += 1));
    }
    #[proctype]
    fn tally(network: PeerNetwork<()>, total: Shared<u8>) {
        let peers = spin_dsl::state::Set::from_iter([network.me(), network.any_member()]);
        count(&peers, total);
    }
    let mut model = Model::new();
    let (network, total) = (model.peer_network("net", Faults::new()), model.shared("total", 0));
    model.spawn_peers(network, 2, tally(network, total));
    let refusal = model.checker().try_run().unwrap_err().to_string();
    assert!(refusal.contains("must be one step"), "{refusal}");
}

#[proctype]
fn caller(network: PeerNetwork<()>, callee: Pid) {
    network.send(&callee.into(), ());
}

#[test]
fn code_that_orders_peers_by_their_texts_or_hashes_is_checked_without_the_symmetry() {
    type Rank = fn(&Peer) -> String;
    /// The message of either member may come first.
    #[proctype]
    async fn judge(network: PeerNetwork<()>, rank: Rank, wants_less: bool) {
        let (first, ()) = network.recv().await;
        let (second, ()) = network.recv().await;
        assert_eq!(rank(&first) < rank(&second), wants_less);
    }
    fn hash(value: impl Hash) -> String {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(value).to_string()
    }
    let ranks: [Rank; 3] = [|it| format!("{it:?}"), |it| hash(it), |it| hash(Set::from([it.clone()]))];
    for (rank, wants_less) in ranks.into_iter().flat_map(|rank| [(rank, false), (rank, true)]) {
        let mut model = Model::new();
        let network = model.peer_network("net", Faults::new());
        let judge = model.spawn(judge(network, rank, wants_less));
        model.spawn_peers(network, 2, caller(network, judge));
        model.check().assert_violated("assertions");
    }
}

#[test]
fn a_property_that_orders_peers_is_checked_without_the_symmetry() {
    #[proctype]
    async fn clerk(network: PeerNetwork<()>, order: Shared<Vec<Peer>>) {
        let (first, ()) = network.recv().await;
        let (second, ()) = network.recv().await;
        *order = vec![first, second];
    }
    for wants_less in [false, true] {
        let mut model = Model::new();
        let (network, order) = (model.peer_network("net", Faults::new()), model.shared("order", Vec::new()));
        let clerk = model.spawn(clerk(network, order));
        model.spawn_peers(network, 2, caller(network, clerk));
        model.invariant("ranked", move |s| {
            s[order].windows(2).all(|pair| (format!("{:?}", pair[0]) < format!("{:?}", pair[1])) == wants_less)
        });
        model.check().assert_violated("ranked");
    }
}

#[test]
fn a_table_of_peers_and_a_message_with_one_keep_the_symmetry() {
    #[proctype]
    async fn member(network: PeerNetwork<Peer>) {
        let mut heard = Set::new();
        network.broadcast(network.me());
        while heard.len() < 2 {
            let (_, peer) = network.recv().await;
            heard.insert(peer);
        }
    }
    let mut model = Model::new();
    let network = model.peer_network("net", Faults::new().reorder());
    model.spawn_peers(network, 3, member(network));
    let report = model.check();
    report.assert_holds();
    assert!(report.reductions().used(spin_dsl::Technique::Symmetry), "{report}");
}
