//! An invocation that joins an earlier step must count as late as a client that pauses could make it, and no later.

use fastrand::Rng;
use spin_dsl::prelude::*;
use spin_dsl::{History, Node};

use crate::support::{refusal, seeds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Op {
    Write(u8),
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Message {
    Request(Op),
    Reply(u8),
    Copy(u8),
}

fn register(value: &mut u8, op: &Op) -> u8 {
    if let Op::Write(new) = *op {
        *value = new;
    }
    *value
}

/// If it `copies`, it tells the other of two servers of each write, and does not wait for that.
#[proctype]
async fn server(node: Node<Message>, copies: bool) {
    let mut value = 0;
    loop {
        end!();
        match node.recv().await {
            (from, Message::Request(op)) => {
                node.send(from, Message::Reply(register(&mut value, &op)));
                if copies && op != Op::Read {
                    node.send(1 - node.id(), Message::Copy(value));
                }
            }
            (_, Message::Copy(new)) => value = new,
            (_, Message::Reply(_)) => unreachable!(),
        }
    }
}

/// How a client performs an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Way {
    Ask(usize),
    /// It takes the first reply, and the other stays in the network.
    AskBoth,
    /// A read gives what the last operation gave.
    Remember,
    /// It uses a shared variable.
    Memory,
}

#[proctype]
async fn client(node: Node<Message>, plan: Vec<(Op, Way)>, memory: Shared<u8>, history: History<Op, u8>) {
    let mut result = 0;
    for (op, way) in plan {
        let call = history.invoke(op);
        match way {
            Way::Ask(server) => node.send(server, Message::Request(op)),
            Way::AskBoth => node.multicast(0..2, Message::Request(op)),
            Way::Remember => result = register(&mut result, &op),
            Way::Memory => result = register(&mut memory, &op),
        }
        if matches!(way, Way::Ask(_) | Way::AskBoth) {
            end!();
            let (_, Message::Reply(value)) = node.recv().await else { unreachable!() };
            result = value;
        }
        call.respond(result);
    }
}

#[derive(Clone, Debug)]
struct Store {
    plans: Vec<Vec<(Op, Way)>>,
    faults: Faults,
    copies: bool,
    is_linearizable: bool,
}

impl Store {
    fn new(plans: &[&[(Op, Way)]]) -> Self {
        let plans = plans.iter().map(|plan| plan.to_vec()).collect();
        Self { plans, faults: Faults::new().reorder(), copies: false, is_linearizable: true }
    }

    fn model(&self, pauses: bool) -> Model {
        let mut model = Model::new();
        let network = model.network("net", 2 + self.plans.len(), self.faults);
        let history = match self.is_linearizable {
            true => model.linearizable("register", 0, register),
            false => model.sequentially_consistent("register", 0, register),
        };
        let memory = model.shared("memory", 0);
        if pauses {
            model.keep_pauses();
        }
        for node in network.nodes().take(2) {
            model.spawn(server(node, self.copies));
        }
        for (node, plan) in network.nodes().skip(2).zip(&self.plans) {
            model.spawn(client(node, plan.clone(), memory, history));
        }
        model
    }

    fn holds(&self, pauses: bool) -> bool {
        let verdict = self.model(pauses).checker().only(["register"]).threads(1).audit().run().verdict();
        assert_ne!(verdict, Verdict::Incomplete, "{self:?}");
        verdict == Verdict::Holds
    }
}

const WRITE: (Op, Way) = (Op::Write(1), Way::Ask(0));

#[test]
fn a_request_and_its_reply_cost_one_state_each() {
    let report = Store::new(&[&[WRITE, (Op::Read, Way::Ask(0))]]).model(false).checker().reduce(false).audit().run();
    report.assert_holds();
    assert_eq!(report.states(), 1 + 4);
}

#[test]
fn a_stale_read_is_found_although_it_needs_a_pause_before_its_invocation() {
    for stale in [Way::Ask(1), Way::Remember, Way::Memory] {
        assert!(!Store::new(&[&[WRITE], &[(Op::Read, stale)]]).holds(false), "{stale:?}");
    }
}

#[test]
fn an_operation_counts_from_its_first_delivery_or_step() {
    for way in [Way::Ask(0), Way::Memory] {
        assert!(Store::new(&[&[(Op::Write(1), way)], &[(Op::Read, way), (Op::Read, way)]]).holds(false), "{way:?}");
    }
}

#[test]
fn an_older_message_does_not_begin_an_operation() {
    /// It lets the writer go once it has one message, and answers the second with a stale value.
    #[proctype]
    async fn relay(node: Node<u8>) {
        node.recv().await;
        node.send(2, 0);
        node.recv().await;
        node.send(1, 0);
    }
    #[proctype]
    async fn reader(node: Node<u8>, older: u8, history: History<Op, u8>) {
        node.send(0, older);
        let call = history.invoke(Op::Read);
        node.send(0, 7);
        let (_, value) = node.recv().await;
        call.respond(value);
    }
    #[proctype]
    async fn writer(node: Node<u8>, history: History<Op, u8>) {
        node.recv().await;
        history.invoke(Op::Write(1)).respond(1);
    }
    for (older, faults) in [(6, Faults::new()), (7, Faults::new()), (7, Faults::new().reorder())] {
        let mut model = Model::new();
        let (network, history) = (model.network("net", 3, faults), model.linearizable("register", 0, register));
        model.spawn(relay(network.node(0)));
        model.spawn(reader(network.node(1), older, history));
        model.spawn(writer(network.node(2), history));
        model.check().assert_violated("register");
    }
}

#[test]
fn a_trace_shows_an_invocation_where_its_request_arrives() {
    let report = Store::new(&[&[WRITE], &[(Op::Read, Way::Ask(1))]]).model(false).check();
    let trace = report.assert_violated("register");
    let drawing = "\
  client[2]  Write(1) → 1  ├──┤
  client[3]  Read → 0            ├──┤ ✗ cannot be placed
";
    let (text, chart) = (trace.to_string(), trace.chart().mermaid());
    assert!(text.contains("client[3] has invoked Read on register") && text.contains(drawing), "{text}");
    assert!(text.contains("net[2→0] = [Request(Write(1))]"), "{text}");
    assert_eq!(chart.matches("--)").count(), 4, "two requests and two replies: {chart}");
}

#[test]
fn a_property_that_reads_the_network_sees_the_pauses_or_is_refused() {
    let mut model = Model::new();
    let (network, history) = (model.network("net", 2, Faults::new()), model.linearizable("register", 0, register));
    let memory = model.shared("memory", 0);
    model.spawn(server(network.node(0), false));
    let client = model.spawn(client(network.node(1), vec![WRITE, WRITE], memory, history));
    model.invariant("busy", move |s| s.finished(client) || s.in_flight(network) > 0);
    assert!(refusal(&model).contains("`model.keep_pauses()`"));
    model.keep_pauses();
    model.check().assert_violated("busy");
}

#[test]
fn a_loss_is_a_step_and_no_initial_state() {
    let store = Store { faults: Faults::new().lose(), ..Store::new(&[&[WRITE]]) };
    let report = store.model(false).checker().reduce(false).run();
    // The start, the request, its loss, the reply, its loss, and the end.
    assert_eq!(report.states(), 6);
    let mut model = store.model(false);
    model.at_end("never", |_| false);
    assert!(model.check().assert_violated("never").to_string().contains("loses Request"));
}

#[test]
fn a_process_that_waits_until_all_are_stuck_knows_that_they_have_invoked() {
    #[proctype]
    async fn reader(history: History<Op, u8>) {
        select! { stuck => {} }
        history.invoke(Op::Read).respond(1);
    }
    let mut model = Model::new();
    let (network, history) = (model.network("net", 2, Faults::new()), model.linearizable("register", 0, register));
    let memory = model.shared("memory", 0);
    model.spawn(client(network.node(1), vec![WRITE], memory, history));
    model.spawn(reader(history));
    model.check().assert_holds();
}

#[test]
fn random_stores_get_the_verdict_of_clients_that_pause_in_a_state_of_their_own() {
    let mut counts = [0; 2];
    for seed in seeds(120) {
        let mut rng = Rng::with_seed(seed);
        let ways = [Way::Ask(0), Way::Ask(1), Way::AskBoth, Way::Remember, Way::Memory];
        let (usual, clients) = (ways[rng.usize(..ways.len())], rng.usize(2..=3));
        let operation = |rng: &mut Rng| {
            let op = if rng.bool() { Op::Read } else { Op::Write(rng.u8(1..=2)) };
            (op, if rng.u8(..5) == 0 { ways[rng.usize(..ways.len())] } else { usual })
        };
        let mut plan = |_| Vec::from_iter((0..rng.usize(1..=4 / clients)).map(|_| operation(&mut rng)));
        let plans = (0..clients).map(&mut plan).collect();
        let none = Faults::new();
        let faults = [none, none.reorder(), none.lose(), none.duplicate().budget(1), none.reorder().budget(1)];
        let faults = faults[rng.usize(..faults.len())];
        let store = Store { plans, faults, copies: rng.bool(), is_linearizable: rng.u8(..4) > 0 };
        let holds = store.holds(true);
        assert_eq!(store.holds(false), holds, "seed {seed}: {store:?}");
        counts[usize::from(holds)] += 1;
    }
    assert!(counts.iter().all(|&count| count >= 20), "{counts:?}");
}
