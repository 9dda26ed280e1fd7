use spin_dsl::prelude::*;
use spin_dsl::time::{Duration, timeout};
use spin_dsl::{Node, Reason};

use super::endings;

#[proctype]
fn count(node: Node<u8>, to: usize, numbers: Vec<u8>) {
    for number in numbers {
        node.send(to, number);
    }
}

#[proctype]
async fn gather(node: Node<u8>, got: Shared<Vec<u8>>) {
    while got.len() < 3 {
        end!();
        let (_, number) = node.recv().await;
        got.push(number);
    }
}

/// What node 0 can have received when node 1 has sent it 1 and 2.
fn arrivals(faults: Faults) -> Vec<Vec<u8>> {
    let mut model = Model::new();
    let (network, got) = (model.network("net", 2, faults), model.shared("got", Vec::new()));
    model.spawn(gather(network.node(0), got));
    model.spawn(count(network.node(1), 0, vec![1, 2]));
    endings(&model, move |s| s[got].clone())
}

#[test]
fn each_fault_allows_what_it_says_and_no_more() {
    let faults = Faults::new();
    assert_eq!(arrivals(faults), [[1, 2]]);
    assert_eq!(arrivals(faults.reorder()), [[1, 2], [2, 1]]);
    assert_eq!(arrivals(faults.reorder().budget(1)), [[1, 2], [2, 1]]);
    assert_eq!(arrivals(faults.lose()), [&[][..], &[1], &[1, 2], &[2]]);
    assert_eq!(arrivals(faults.lose().budget(1)), [&[1][..], &[1, 2], &[2]]);
    assert_eq!(arrivals(faults.duplicate().budget(1)), [&[1, 1, 2][..], &[1, 2], &[1, 2, 2]]);
    assert_eq!(arrivals(faults.lose().reorder().budget(1)), [&[1][..], &[1, 2], &[2], &[2, 1]]);
}

#[test]
fn only_the_messages_of_one_sender_keep_their_order() {
    let mut model = Model::new();
    let (network, got) = (model.network("net", 3, Faults::new()), model.shared("got", Vec::new()));
    model.spawn(gather(network.node(0), got));
    model.spawn(count(network.node(1), 0, vec![1, 2]));
    model.spawn(count(network.node(2), 0, vec![3]));
    assert_eq!(endings(&model, move |s| s[got].clone()), [[1, 2, 3], [1, 3, 2], [3, 1, 2]]);
}

#[test]
fn a_delivery_with_the_work_on_it_costs_one_state_and_order_none() {
    #[proctype]
    async fn add(node: Node<u8>) {
        let mut sum = 0;
        while sum < 16 {
            end!();
            let (_, number) = node.recv().await;
            sum += number;
            for to in 1..node.network_size() {
                node.send(to, number);
            }
            assert!(sum <= 15);
        }
    }
    #[proctype]
    fn start(node: Node<u8>) {
        node.multicast([0], 1);
        node.send(0, 2);
        node.send(0, 4);
        node.send(0, 8);
    }
    let mut model = Model::new();
    let network = model.network("net", 3, Faults::new().reorder());
    model.spawn(add(network.node(0)));
    model.spawn(start(network.node(1)));
    let report = model.checker().reduce(false).audit().run();
    report.assert_holds();
    // The start, and each subset of the first three messages and of all four, since the sender is seen to finish.
    assert_eq!(report.states(), 1 + 8 + 16);
    assert_eq!(report.unreached().map(<[_]>::len), Some(0));
}

#[test]
fn a_shared_variable_a_label_and_a_crash_come_between_two_sends() {
    #[proctype]
    fn sender(node: Node<u8>, flag: Shared<bool>) {
        node.send(1, 1);
        *flag = true;
        node.send(1, 2);
        label!(last);
        node.send(1, 3);
        node.broadcast(4);
    }
    for crashes in [false, true] {
        let mut model = Model::new();
        let (network, flag) = (model.network("net", 3, Faults::new()), model.shared("flag", false));
        let process = sender(network.node(0), flag);
        let pid = model.spawn(if crashes { process.crashes() } else { process });
        model.reachable("before the write", move |s| s.in_flight(network) == 1 && !s[flag]);
        model.reachable("at the label", move |s| s.at(pid, "last"));
        model.check().assert_holds();
        let sent = endings(&model, move |s| s.in_flight(network));
        assert_eq!(sent, Vec::from_iter(if crashes { 0..=5 } else { 5..=5 }));
        model.invariant("all or none", move |s| s.in_flight(network) != 4);
        assert_eq!(model.check().verdict(), if crashes { Verdict::Violated } else { Verdict::Holds });
    }
}

#[test]
fn an_endless_private_loop_after_a_send_holds_nobody_up() {
    #[proctype]
    fn spin(node: Node<u8>) {
        node.send(1, 1);
        let mut phase = false;
        loop {
            phase = !phase;
        }
    }
    let mut model = Model::new();
    let (network, got) = (model.network("net", 2, Faults::new()), model.shared("got", Vec::new()));
    model.spawn(spin(network.node(0)));
    model.spawn(gather(network.node(1), got));
    model.reachable("it arrives", move |s| s[got] == [1]);
    model.check().assert_holds();
}

#[test]
fn a_message_that_has_been_sent_may_not_be_there_yet() {
    #[proctype]
    async fn run(node: Node<u8>, outcome: Shared<(bool, bool)>) {
        node.multicast([0, 0], 1);
        let first = select! { _ = node.recv() => true, else => false };
        let second = timeout(Duration::ZERO, node.recv()).await.is_ok();
        *outcome = (first, second);
    }
    let mut model = Model::new();
    let (network, outcome) = (model.network("net", 1, Faults::new()), model.shared("outcome", (false, false)));
    model.spawn(run(network.node(0), outcome));
    assert_eq!(endings(&model, move |s| s[outcome]).len(), 4);
}

#[test]
fn a_node_can_pause_past_its_own_deadline_while_it_works() {
    #[proctype]
    async fn slow(node: Node<u8>, own: Timer, other: Timer) {
        atomic! {
            own.set(1);
            other.set(2);
        }
        node.send(0, 0);
        node.send(0, 0);
        label!(waiting);
        own.expired().await;
    }
    let mut model = Model::new();
    let (network, own, other) = (model.network("net", 1, Faults::new()), model.timer("own"), model.timer("other"));
    model.spawn(slow(network.node(0), own, other));
    model.reachable("late", move |s| s.in_flight(network) > 0 && s[own] == Some(0) && s[other] == Some(0));
    model.check().assert_holds();
}

#[test]
fn a_bridge_that_is_down_parts_only_its_two_sides() {
    #[proctype]
    fn shout(node: Node<u8>, link: Link) {
        link.partition();
        node.broadcast(1);
        link.heal();
        node.broadcast(2);
    }
    let mut model = Model::new();
    let (network, link) = (model.network("net", 3, Faults::new()), model.link("link", 0));
    model.bridge(network, link, [2]);
    model.spawn(shout(network.node(0), link));
    assert_eq!(endings(&model, move |s| [1, 2].map(|id| s.messages_to(network.node(id)).count())), [[2, 1]]);
}

#[test]
fn a_network_that_grows_without_end_is_named_unless_it_is_bounded() {
    #[proctype]
    fn flood(node: Node<u8>) {
        loop {
            node.send(1, 0);
        }
    }
    let mut model = Model::new();
    let network = model.network("wire", 2, Faults::new());
    model.spawn(flood(network.node(0)));
    let report = model.check();
    assert_eq!((report.verdict(), report.reason()), (Verdict::Incomplete, Some(&Reason::Flood("wire[1]".to_owned()))));
    model.bound("few", move |s| s.in_flight(network) <= 3);
    model.reachable("three", move |s| s.in_flight(network) == 3);
    model.check().assert_holds();
}

#[test]
fn a_failure_cites_its_statement_and_a_chart_draws_the_message() {
    #[proctype]
    async fn picky(node: Node<u8>) {
        let (_, number) = node.recv().await;
        assert_eq!(number, 2);
    }
    let mut model = Model::new();
    let network = model.network("net", 2, Faults::new());
    model.spawn(picky(network.node(0)));
    model.spawn(count(network.node(1), 0, vec![1]));
    let trace = model.check().assert_violated("assertions").to_string();
    assert!(trace.contains(&format!("{}:{}", file!(), line!() - 7)) && trace.contains("receives 1"), "{trace}");

    let (mut model, faults) = (Model::new(), Faults::new().reorder());
    let (network, got) = (model.network("net", 2, faults), model.shared("got", Vec::new()));
    model.spawn(gather(network.node(0), got));
    model.spawn(count(network.node(1), 0, vec![1, 2]));
    model.invariant("in order", move |s| s[got] != [2]);
    let chart = model.check().assert_violated("in order").chart().to_string();
    assert!(chart.contains("net[1→0]?2 from step"), "{chart}");
}

#[test]
fn a_fault_that_cannot_strike_is_refused() {
    let mut model = Model::new();
    let network = model.network("net", 2, Faults::new().budget(1));
    model.spawn(count(network.node(0), 1, vec![1]));
    let refusal = model.checker().try_run().unwrap_err().to_string();
    assert!(refusal.contains("the network `net` has a fault that can never strike"), "{refusal}");
}

#[test]
fn the_sends_of_two_processes_of_one_node_interleave_or_are_refused() {
    for is_shared in [true, false] {
        let mut model = Model::new();
        let (network, got) = (model.network("net", 2, Faults::new()), model.shared("got", Vec::new()));
        let node = if is_shared { network.node(1).shared() } else { network.node(1) };
        model.spawn(gather(network.node(0), got));
        model.spawn(count(node, 0, vec![1, 2]));
        model.spawn(count(node, 0, vec![3]));
        if is_shared {
            assert_eq!(endings(&model, move |s| s[got].clone()), [[1, 2, 3], [1, 3, 2], [3, 1, 2]]);
        } else {
            let refusal = model.checker().try_run().unwrap_err().to_string();
            assert!(refusal.contains("several processes send as `net[1]`"), "{refusal}");
        }
    }
}

#[test]
fn a_message_can_be_late_in_an_atomic_too() {
    #[proctype]
    async fn follow(node: Node<u8>, timer: Timer, is_late: Shared<Option<bool>>) {
        node.send(0, 0);
        atomic! {
            timer.set(2);
            *is_late = Some(select! { _ = node.recv() => false, () = timer.expired() => true });
        }
    }
    let mut model = Model::new();
    let (network, timer, is_late) =
        (model.network("net", 1, Faults::new()), model.timer("timer"), model.shared("late", None));
    model.spawn(follow(network.node(0), timer, is_late));
    assert_eq!(endings(&model, move |s| s[is_late]), [Some(false), Some(true)]);
}

#[test]
fn time_can_pass_before_a_send_in_a_plain_function() {
    fn renew(node: Node<u8>, lease: Timer) {
        lease.set(1);
        node.send(0, 0);
    }
    #[proctype]
    async fn hold(node: Node<u8>, lease: Timer) {
        renew(node, lease);
        lease.expired().await;
    }
    let mut model = Model::new();
    let (node, lease) = (model.network("net", 1, Faults::new()).node(0), model.timer("lease"));
    model.spawn(hold(node, lease));
    model.reachable("due before the send", move |s| s[lease] == Some(0) && s.messages_to(node).next().is_none());
    model.check().assert_holds();
}

#[test]
fn a_message_can_arrive_before_its_sender_has_finished() {
    let mut model = Model::new();
    let (network, got) = (model.network("net", 2, Faults::new()), model.shared("got", Vec::new()));
    model.spawn(gather(network.node(0), got));
    let sender = model.spawn(count(network.node(1), 0, vec![1, 2]));
    model.invariant("finished first", move |s| s[got].is_empty() || s.finished(sender));
    model.check().assert_violated("finished first");
}
