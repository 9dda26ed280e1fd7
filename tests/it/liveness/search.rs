//! The cycle search on large and endless graphs.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use spin_dsl::Reason;
use spin_dsl::prelude::*;

use crate::support::load;

/// It has far too many states, and no cycle among the first of them.
fn endless() -> Model {
    load("int a, b; active proctype p() { do :: a++ :: b++ od } ltl wraps { <> (a < 0) }")
}

#[test]
fn a_near_cycle_is_found_in_an_endless_graph() {
    let model = load("int a; active proctype p() { do :: a++ :: a == 5 od } ltl wraps { <> (a < 0) }");
    let report = model.checker().only(["wraps"]).run();
    assert_eq!(report.assert_violated("wraps").cycle_start(), Some(5));
    assert!(report.states() < 100, "{report}");
}

#[test]
fn a_formula_that_is_soon_settled_needs_no_safety_search() {
    let mut model = endless();
    model.ltl("starts", ltl!(<> (a + b == 3)));
    model.checker().only(["starts"]).run().assert_holds();
}

#[test]
fn every_limit_leaves_the_property_incomplete() {
    let model = endless();
    let checker = || model.checker().only(["wraps"]);
    for (checker, reason) in [
        (checker().max_states(1000), Reason::StateLimit(1000)),
        (checker().max_depth(10), Reason::DepthLimit(10)),
        (checker().max_memory(1 << 20), Reason::MemoryLimit),
        (checker().max_time(Duration::ZERO), Reason::TimeLimit(Duration::ZERO)),
        (checker().interrupt_on(Arc::new(AtomicBool::new(true))), Reason::Interrupted),
    ] {
        assert_eq!(checker.run().property("wraps").reason(), Some(&reason));
    }
}

#[test]
fn a_search_that_is_cut_short_still_reports_the_cycles_that_it_has_seen() {
    let model = load("int a; active proctype p() { do :: a++ :: a == 70 od } ltl wraps { <> (a < 0) }");
    model.checker().only(["wraps"]).max_depth(71).run().assert_violated("wraps");
}

#[test]
fn a_run_that_leaves_the_bound_does_not_stop_there() {
    let mut model = endless();
    model.bound("small", |s| s.int("a") + s.int("b") < 5);
    let report = model.check();
    assert_eq!(report.verdict(), Verdict::Holds);
    assert_eq!(report.property("wraps").bounds(), ["small"]);
}

#[test]
fn the_lasso_does_not_depend_on_the_number_of_threads() {
    let model = load(
        "byte n[5];
        active [5] proctype p() { do :: n[_pid] = (n[_pid] + 1) % 8 od }
        ltl rests { <> [] (n[0] + n[1] + n[2] + n[3] + n[4] < 30) }",
    );
    let lasso = |threads| {
        let report = model.checker().only(["rests"]).fairness(Fairness::Weak).threads(threads).run();
        assert!(report.states() > 20_000, "too small for a second thread");
        report.assert_violated("rests").to_string()
    };
    assert_eq!(lasso(1), lasso(4));
}
