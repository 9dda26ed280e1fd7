//! Gray and Lamport's two-phase commit with eight resource managers, as proctypes. `two_phase_stateright.rs` has the same
//! state graph and the same property.

use std::collections::BTreeSet;

use spin_dsl::prelude::*;

const MANAGERS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Working,
    Prepared,
    Committed,
    Aborted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Message {
    Prepared(usize),
    Commit,
    Abort,
}

/// Its variables are parameters, since a `let` would be a step that the other program does not have.
#[proctype]
fn coordinator(mut prepared: [bool; MANAGERS], mut decided: bool, sent: Shared<BTreeSet<Message>>) {
    loop {
        atomic! {
            select! {
                if !decided && matches!(sent.first(), Some(Message::Prepared(_))) => {
                    prepared[choose!((0..MANAGERS).filter(|&id| sent.contains(&Message::Prepared(id))))] = true;
                }
                if !decided && prepared == [true; MANAGERS] => {
                    decided = true;
                    sent.insert(Message::Commit);
                }
                if !decided => {
                    decided = true;
                    sent.insert(Message::Abort);
                }
            }
        }
    }
}

#[proctype]
fn manager(id: usize, phase: Shared<Phase>, sent: Shared<BTreeSet<Message>>) {
    loop {
        atomic! {
            select! {
                if *phase == Phase::Working => {
                    *phase = Phase::Prepared;
                    sent.insert(Message::Prepared(id));
                }
                if *phase == Phase::Working => *phase = Phase::Aborted,
                if sent.contains(&Message::Commit) => *phase = Phase::Committed,
                if sent.contains(&Message::Abort) => *phase = Phase::Aborted,
            }
        }
    }
}

fn main() {
    let mut model = Model::new();
    let sent = model.shared("sent", BTreeSet::new());
    let phases: [_; MANAGERS] = std::array::from_fn(|id| model.shared(format!("phase{id}"), Phase::Working));
    model.spawn(coordinator([false; MANAGERS], false, sent));
    for (id, phase) in phases.into_iter().enumerate() {
        model.spawn(manager(id, phase, sent));
    }
    model.invariant("consistent", move |s| {
        let some = |wanted| phases.iter().any(|&phase| s[phase] == wanted);
        !(some(Phase::Committed) && some(Phase::Aborted))
    });

    let report = model.checker().engine(Engine::Explicit).reduce(false).threads(1).run();
    report.assert_holds();
    println!("{{\"states\": {}}}", report.states());
}
