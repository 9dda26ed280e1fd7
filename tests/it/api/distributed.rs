//! A network of nodes, and linearizability.

use spin_dsl::prelude::*;
use spin_dsl::{History, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Op {
    Read,
    Write(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Msg {
    Request(Op),
    Reply(u8),
}

fn register(value: &mut u8, op: &Op) -> u8 {
    if let Op::Write(new) = *op {
        *value = new;
    }
    *value
}

#[proctype]
async fn server(node: Node<Msg>) {
    let mut value = 0;
    loop {
        end!();
        if let (from, Msg::Request(op)) = node.recv().await {
            node.send(from, Msg::Reply(register(&mut value, &op)));
        }
    }
}

#[proctype]
async fn client(node: Node<Msg>, servers: usize, history: History<Op, u8>) {
    loop {
        let op = choose!([Op::Read, Op::Write(1), Op::Write(2)]);
        let call = history.invoke(op);
        node.send(choose!(0..servers), Msg::Request(op));
        let (_, Msg::Reply(value)) = node.recv().await else { unreachable!() };
        call.respond(value);
    }
}

fn store(servers: usize) -> Model {
    let mut model = Model::new();
    let network = model.network("net", servers + 2, Faults::new().reorder());
    let history = model.linearizable("register", 0, register);
    for id in 0..servers {
        model.spawn(server(network.node(id)));
    }
    for id in servers..servers + 2 {
        model.spawn(client(network.node(id), servers, history));
    }
    model
}

/// The clients never stop, and the state space is finite all the same.
#[test]
fn one_copy_is_linearizable_and_two_are_not() {
    store(1).check().assert_holds();
    store(2).check().assert_violated("register");
}
