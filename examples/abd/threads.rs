//! The replica of the model on real threads, with std's channels for a network.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use spin_dsl::prelude::*;

use super::{Message, Op, Outcome, Replica, Setup, system};

const SETUP: Setup = Setup { replicas: 2, writes_back: true };

/// A message with its sender, or `None` to stop.
type Letter = Option<(usize, Message)>;

fn serve(me: usize, inbox: &Receiver<Letter>, nodes: &[Sender<Letter>]) {
    let (mut replica, mut waiting) = (Replica::default(), Vec::new());
    while let Ok(Some(letter)) = inbox.recv() {
        waiting.push(letter);
        while let Some(index) = waiting.iter().position(|&(_, message)| replica.heeds(message)) {
            // A node that has stopped needs no answer.
            replica.handle(me, waiting.remove(index), SETUP, |to, reply| _ = nodes[to].send(Some((me, reply))));
        }
    }
}

fn ask(me: usize, ops: &[Op], inbox: &Receiver<Letter>, nodes: &[Sender<Letter>]) -> Vec<Outcome> {
    let perform = |(number, &op): (usize, &Op)| {
        nodes[(me + number) % SETUP.replicas].send(Some((me, Message::Request(number, op)))).unwrap();
        let Ok(Some((_, Message::Reply(value)))) = inbox.recv() else { unreachable!("a client gets only replies") };
        (me, value)
    };
    ops.iter().enumerate().map(perform).collect()
}

/// The log of each client.
fn run(clients: &[Vec<Op>]) -> Vec<Vec<Outcome>> {
    let (nodes, mut inboxes): (Vec<_>, Vec<_>) = (0..SETUP.replicas + clients.len()).map(|_| mpsc::channel()).unzip();
    let (nodes, of_clients) = (&nodes, inboxes.split_off(SETUP.replicas));
    thread::scope(|scope| {
        for (me, inbox) in inboxes.into_iter().enumerate() {
            scope.spawn(move || serve(me, &inbox, nodes));
        }
        let start = |((me, inbox), ops): (_, &'_ Vec<Op>)| {
            let ops = ops.clone();
            scope.spawn(move || ask(me, &ops, &inbox, nodes))
        };
        let running: Vec<_> = (SETUP.replicas..).zip(of_clients).zip(clients).map(start).collect();
        let logs = running.into_iter().map(|client| client.join().unwrap()).collect();
        nodes[..SETUP.replicas].iter().for_each(|node| node.send(None).unwrap());
        logs
    })
}

#[test]
fn what_real_clients_see_is_a_run_of_the_model_and_a_stale_read_is_none() {
    let clients = [vec![Op::Write(1), Op::Read], vec![Op::Write(2), Op::Read]];
    let mut model = Model::new();
    let results = model.events("results");
    let model = system(model, SETUP, &clients, Some(results));
    for _ in 0..10 {
        model.conformance_by_node(results, run(&clients)).assert_holds();
    }
    model.conformance_by_node(results, [vec![(2, 1), (2, 0)], vec![(3, 2), (3, 2)]]).assert_mismatch();
}
