//! Invariants, reachability, end conditions and bounds.

use spin_dsl::prelude::*;
use spin_dsl::{Fault, Reason};

fn model(text: &str) -> Model {
    Model::from_promela(text).unwrap()
}

fn three_adders() -> Model {
    model("byte n; active [3] proctype add() { n++ }")
}

fn counter() -> Model {
    model("int n; active proctype count() { do :: n++ od }")
}

#[test]
fn each_property_gets_its_own_verdict() {
    let mut model = three_adders();
    model.invariant("small", |s| s.int("n") <= 3);
    model.invariant("tiny", |s| s.int("n") <= 1);
    model.reachable("three", |s| s.int("n") == 3);
    model.reachable("four", |s| s.int("n") == 4);
    model.at_end("all added", |s| s.int("n") == 3);
    model.at_end("none added", |s| s.int("n") == 0);
    let report = model.check();
    assert_eq!(report.property("small").verdict(), Verdict::Holds);
    assert_eq!(report.assert_violated("tiny").len(), 2);
    assert_eq!(report.witness("three").len(), 3);
    assert_eq!(report.property("four").verdict(), Verdict::Violated);
    assert!(report.property("four").trace().is_none());
    assert_eq!(report.property("all added").verdict(), Verdict::Holds);
    assert!(!report.property("all added").is_vacuous());
    assert_eq!(report.assert_violated("none added").len(), 6);
    assert_eq!(report.states(), three_adders().checker().reduce(false).run().states());
}

#[test]
fn a_witness_ends_an_endless_search() {
    let mut model = counter();
    model.reachable("five", |s| s.int("n") == 5);
    model.checker().only(["five"]).run().assert_holds();
}

#[test]
fn a_state_past_a_bound_is_not_checked_and_is_no_end() {
    let mut model = counter();
    model.bound("up to ten", |s| s.int("n") <= 10);
    model.invariant("below eleven", |s| s.int("n") < 11);
    model.at_end("impossible", |_| false);
    let report = model.check();
    assert_eq!(report.verdict(), Verdict::Holds);
    assert!(report.property("impossible").is_vacuous());
    assert!(report.to_string().contains("below eleven: holds within `up to ten`"), "{report}");
}

#[test]
fn a_panic_violates_the_property_that_raised_it() {
    let boom = |s: &spin_dsl::State| if s.int("n") == 2 { panic!("boom") } else { true };
    for add in [Model::invariant, Model::reachable, Model::bound] {
        let mut model = three_adders();
        add(&mut model, "fragile", boom);
        let report = model.check();
        assert!(matches!(report.assert_violated("fragile").fault(), Some(Fault::Panic(it)) if it.contains("boom")));
    }
    let mut model = three_adders();
    model.bound("fragile", boom);
    assert_eq!(model.check().property("assertions").reason(), Some(&Reason::RunTimeError));
}

#[test]
fn a_run_time_error_is_no_end() {
    let mut model = model("byte n; active proctype divide() { n = 1 / n }");
    model.at_end("impossible", |_| false);
    assert_eq!(model.check().property("impossible").verdict(), Verdict::Incomplete);
}

#[test]
fn a_name_is_used_once() {
    let mut model = three_adders();
    model.invariant("twice", |_| true);
    model.bound("twice", |_| true);
    assert!(model.checker().try_run().unwrap_err().to_string().contains("`twice`"));
}
