//! Models on which decision diagrams could easily disagree with the explicit engine.

use spin_dsl::prelude::*;
use spin_dsl::{Engine, Reason};

#[test]
fn a_provided_clause_is_not_evaluated_while_its_process_waits_for_a_partner() {
    let model = promela! {
        byte zero;
        chan line = [0] of { byte };
        active proctype sender() provided (1 / zero) { end: line!1 }
    };
    for engine in [Engine::Explicit, Engine::Diagram] {
        model.checker().engine(engine).run().assert_holds();
    }
}

#[proctype]
fn count(n: Shared<u8>) {
    for next in 1..=200 {
        *n = next;
    }
}

#[test]
fn diagrams_go_on_when_a_closure_reads_what_partial_order_reduction_did_not_expect() {
    let mut model = Model::new();
    let counters = ["a", "b", "c", "d"].map(|name| model.shared(name, 0));
    counters.into_iter().for_each(|n| _ = model.spawn(count(n)));
    let [a, b, c, d] = counters;
    model.invariant("bounded", move |s| s[a] != 190 || s[b] != 3 || s[c] != 100 || s[d] <= 200);
    let report = model.checker().engine(Engine::Diagram).run();
    report.assert_holds();
    assert_eq!(report.engine(), Engine::Diagram);
}

#[proctype]
async fn mix(id: u8, own: Shared<u8>, next: Shared<u8>, latest: Shared<Vec<u8>>, timer: Timer, pauses: bool) {
    loop {
        let seen = *next;
        *own = (*own + seen + 1) % 5;
        if seen == 4 {
            atomic! {
                latest.push(id);
                if latest.len() > 2 {
                    latest.remove(0);
                }
            }
            if pauses {
                timer.set(if *own == 2 { 5 } else { 10 });
                timer.expired().await;
            }
        }
        assert!(!(id == 0 && seen == 3 && *own == 1 && *latest == [2, 1]));
    }
}

/// Some of these limits strike while nodes are open, after the failing assertion has been sighted.
#[test]
fn running_out_of_memory_does_not_spoil_the_search_for_a_path() {
    for kibibytes in (900..=1_050).step_by(50) {
        let mut model = Model::new();
        let cells = ["a", "b", "c"].map(|name| model.shared(name, 0));
        let (latest, timer) = (model.shared("latest", Vec::new()), model.timer("timer"));
        (0..3).for_each(|id| _ = model.spawn(mix(id as u8, cells[id], cells[(id + 1) % 3], latest, timer, false)));
        let report = model.checker().engine(Engine::Diagram).reduce(false).max_memory(kibibytes << 10).run();
        assert_ne!(report.property("assertions").reason(), Some(&Reason::NotDeterministic), "in {kibibytes} KiB");
    }
}

#[test]
fn nothing_beyond_a_depth_limit_is_noted() {
    let model = promela! { byte n = 250; active proctype p() { do :: n++ od } };
    let notes = |depth| model.checker().reduce(false).engine(Engine::Diagram).max_depth(depth).run().notes();
    assert_eq!((notes(3).len(), notes(9).len()), (0, 1), "the sixth step wraps");
}
