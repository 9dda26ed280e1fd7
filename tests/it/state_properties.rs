//! Invariants, reachability, end conditions and bounds.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use spin_dsl::prelude::*;
use spin_dsl::{Fault, Reason};

use crate::support::load;

fn three_adders() -> Model {
    load("byte n; active [3] proctype add() { n++ }")
}

fn counter() -> Model {
    load("int n; active proctype count() { do :: n++ od }")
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
    let boom = |s: &State| if s.int("n") == 2 { panic!("boom") } else { true };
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
    let mut model = load("byte n; active proctype divide() { n = 1 / n }");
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

/// 40 × 40 × 40 states, in which `a`, `b` and `c` count up to 39 by themselves.
fn three_counters() -> Model {
    let count = |name| format!("active proctype {name}s() {{ end: do :: d_step {{ {name} < 39; {name}++ }} od }}");
    load(&format!("byte a, b, c; {}", ["a", "b", "c"].map(count).concat()))
}

#[test]
fn an_invariant_is_not_called_again_for_values_that_have_passed() {
    let (mut model, calls) = (three_counters(), Arc::new(AtomicUsize::new(0)));
    let counted = calls.clone();
    model.invariant("small", move |s| {
        counted.fetch_add(1, Relaxed);
        s.int("a") < 40
    });
    let report = model.checker().threads(1).run();
    report.assert_holds();
    assert_eq!(report.states(), 64_000);
    assert!(calls.load(Relaxed) < 16_000, "{calls:?}");
}

#[test]
fn a_cached_invariant_is_called_for_whatever_it_reads_only_late() {
    let conditions: [fn(&State) -> bool; 3] = [
        |s| s.int("a") < 35 || s.int("b") < 36 || s.int("c") < 37,
        |s| s.int("a") < 35 || s.int("b") < 36 || s.clone().int("c") < 37,
        |s| s.int("a") < 35 || !format!("{s:?}").contains("b = 36, c = 37"),
    ];
    for condition in conditions {
        let mut model = three_counters();
        model.invariant("late", condition);
        for checker in [model.checker(), model.checker().audit()] {
            assert_eq!(checker.run().assert_violated("late").len(), 35 + 36 + 37);
        }
    }
}

#[test]
fn a_cached_invariant_sees_where_a_process_is() {
    #[proctype]
    fn count(n: Shared<u8>) {
        while *n < 30 {
            *n += 1;
        }
        label!(done);
        *n = 0;
    }

    let mut model = Model::new();
    let [first, _] = ["a", "b"].map(|name| {
        let n = model.shared(name, 0);
        model.spawn(count(n))
    });
    model.invariant("never done", move |s| !s.at(first, "done"));
    for checker in [model.checker(), model.checker().audit()] {
        assert_eq!(checker.reduce(false).run().assert_violated("never done").last().int("a"), 30);
    }
}

#[test]
fn cached_steps_start_the_same_processes_as_fresh_ones() {
    let model = load(
        "byte n; proctype wide(int v) { int w[3] = 7; end: false } proctype thin() { end: false }
        active proctype starter() { run thin(); run wide(n % 2); end: false }
        active proctype counter() { end: do :: d_step { n < 9; n++ } od }",
    );
    // Before each `run`, `n` has 10 values. After the second, `v` is 0 or 1, except that it is 0 while `n` is.
    let report = model.checker().reduce(false).audit().run();
    report.assert_holds();
    assert_eq!(report.states(), 10 + 10 + 19);
}
