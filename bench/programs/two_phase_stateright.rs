//! Gray and Lamport's two-phase commit with eight resource managers, in stateright. `two_phase.rs` has the same state
//! graph, the same types and the same property.

use std::collections::BTreeSet;

use stateright::{Checker, Model, Property};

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

struct TwoPhase;

#[derive(Clone, Debug, PartialEq, Hash)]
struct State {
    phases: [Phase; MANAGERS],
    /// The managers that the coordinator has heard from.
    prepared: [bool; MANAGERS],
    decided: bool,
    sent: BTreeSet<Message>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    HearPrepared(usize),
    Decide(Message),
    Prepare(usize),
    Enter(usize, Phase),
}

impl Model for TwoPhase {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let phases = [Phase::Working; MANAGERS];
        vec![State { phases, prepared: [false; MANAGERS], decided: false, sent: BTreeSet::new() }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        if !state.decided {
            let ready = (0..MANAGERS).filter(|&id| state.sent.contains(&Message::Prepared(id)));
            actions.extend(ready.map(Action::HearPrepared));
            if state.prepared == [true; MANAGERS] {
                actions.push(Action::Decide(Message::Commit));
            }
            actions.push(Action::Decide(Message::Abort));
        }
        for id in 0..MANAGERS {
            if state.phases[id] == Phase::Working {
                actions.extend([Action::Prepare(id), Action::Enter(id, Phase::Aborted)]);
            }
            if state.sent.contains(&Message::Commit) {
                actions.push(Action::Enter(id, Phase::Committed));
            }
            if state.sent.contains(&Message::Abort) {
                actions.push(Action::Enter(id, Phase::Aborted));
            }
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        match action {
            Action::HearPrepared(id) => next.prepared[id] = true,
            Action::Decide(decision) => {
                next.decided = true;
                next.sent.insert(decision);
            }
            Action::Prepare(id) => {
                next.phases[id] = Phase::Prepared;
                next.sent.insert(Message::Prepared(id));
            }
            Action::Enter(id, phase) => next.phases[id] = phase,
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("consistent", |_, state: &State| {
            !(state.phases.contains(&Phase::Committed) && state.phases.contains(&Phase::Aborted))
        })]
    }
}

fn main() {
    let checker = TwoPhase.checker().threads(1).spawn_bfs().join();
    checker.assert_properties();
    println!("{{\"states\": {}}}", checker.unique_state_count());
}
