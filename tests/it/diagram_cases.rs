//! Models on which decision diagrams once disagreed with the explicit engine.

use spin_dsl::Engine;
use spin_dsl::prelude::*;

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
