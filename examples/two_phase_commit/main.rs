//! Two-phase commit, with time-outs.
//!
//! A participant that has voted yes and hears nothing is tempted to give up and abort. But the decision may be a commit
//! that is still on its way. Only the coordinator may act on a time-out; a participant has to wait.

use spin_dsl::prelude::*;

const PARTICIPANTS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Decision {
    Commit,
    Abort,
}

#[proctype]
async fn coordinator(votes: Chan<bool>, participants: Vec<Chan<Decision>>) {
    let mut decision = Decision::Commit;
    for _ in &participants {
        select! {
            true = votes.recv() => continue,
            false = votes.recv() => {}
            // A time-out, which can fire at any moment.
            if true => {}
        }
        decision = Decision::Abort;
        break;
    }
    for participant in &participants {
        participant.send(decision).await;
    }
}

#[proctype]
async fn participant(votes: Chan<bool>, decisions: Chan<Decision>, outcome: Shared<Option<Decision>>, impatient: bool) {
    let willing = choose!([true, false]);
    votes.send(willing).await;
    if !willing {
        *outcome = Some(Decision::Abort);
        return;
    }
    select! {
        decision = decisions.recv() => *outcome = Some(decision),
        if impatient => *outcome = Some(Decision::Abort),
    }
}

fn transaction(impatient: bool) -> Model {
    let mut model = Model::new();
    let votes = model.chan("votes", PARTICIPANTS);
    let decisions: [_; PARTICIPANTS] = std::array::from_fn(|n| model.chan(format!("decisions{n}"), 1));
    let outcomes: [_; PARTICIPANTS] = std::array::from_fn(|n| model.shared(format!("outcome{n}"), None));
    model.spawn(coordinator(votes, decisions.to_vec()));
    for (decisions, outcome) in decisions.into_iter().zip(outcomes) {
        model.spawn(participant(votes, decisions, outcome, impatient));
    }

    model.invariant("all agree", move |s| {
        let some = |decision| outcomes.iter().any(|&outcome| s[outcome] == Some(decision));
        !(some(Decision::Commit) && some(Decision::Abort))
    });
    model.at_end("all decide", move |s| outcomes.iter().all(|&outcome| s[outcome].is_some()));
    model.reachable("all commit", move |s| outcomes.iter().all(|&outcome| s[outcome] == Some(Decision::Commit)));
    model
}

fn main() {
    println!("Participants that time out:\n{}\n", transaction(true).check());
    println!("Participants that wait:\n{}", transaction(false).check());
}

#[test]
fn a_participant_that_times_out_can_miss_a_commit() {
    let text = transaction(true).check().assert_violated("all agree").to_string();
    assert!(text.contains("if impatient"), "{text}");
}

#[test]
fn participants_that_wait_agree() {
    transaction(false).check().assert_holds();
}
