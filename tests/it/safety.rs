//! A safety search gives honest answers: no limit or error ever reads as a proof, and threads change nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use spin_dsl::prelude::*;
use spin_dsl::{Checker, Fault, Reason};

use crate::support::load;

/// A check of the plain state graph in each order.
fn searches(model: &Model) -> [Checker<'_>; 2] {
    [Search::BreadthFirst, Search::DepthFirst].map(|search| model.checker().reduce(false).search(search))
}

/// One path of `steps` steps, to a valid end.
fn chain(steps: usize) -> Model {
    load(&format!("int n; active proctype count() {{ end: do :: d_step {{ n < {steps}; n++ }} od }}"))
}

/// A square of `side` by `side` states, with `more` as a further option in each. It is stuck in the far corner.
fn grid(side: usize, more: &str) -> Model {
    load(&format!(
        "short x, y;
         active proctype walk() {{
             do
             :: d_step {{ x < {side} - 1; x++ }}
             :: d_step {{ y < {side} - 1; y++ }}
             :: {more}
             od
         }}"
    ))
}

#[track_caller]
fn assert_incomplete(report: &Report, property: &str, reason: &Reason) {
    let property = report.property(property);
    assert_eq!((property.verdict(), property.reason()), (Verdict::Incomplete, Some(reason)), "{report}");
}

#[test]
fn every_limit_is_incomplete_with_its_reason() {
    type Limit = fn(Checker<'_>) -> Checker<'_>;
    let limits: [(Limit, Reason); 6] = [
        (|checker| checker.max_states(500), Reason::StateLimit(500)),
        (|checker| checker.max_depth(50), Reason::DepthLimit(50)),
        (|checker| checker.max_memory(1 << 20), Reason::MemoryLimit),
        (|checker| checker.max_memory(0), Reason::MemoryLimit),
        (|checker| checker.max_time(Duration::ZERO), Reason::TimeLimit(Duration::ZERO)),
        (|checker| checker.interrupt_on(Arc::new(AtomicBool::new(true))), Reason::Interrupted),
    ];
    let endless = load("int x, y; active proctype walk() { do :: x++ :: y++ od }");
    for (limit, reason) in limits {
        for checker in searches(&endless).map(limit) {
            let report = checker.clone().run();
            assert_eq!(report.verdict(), Verdict::Incomplete);
            assert_incomplete(&report, "assertions", &reason);
            assert_incomplete(&report, "end-states", &reason);

            let count = checker.only([""; 0]).run();
            assert_eq!((count.verdict(), count.reason()), (Verdict::Incomplete, Some(&reason)));
        }
    }
}

#[test]
fn limits_that_the_model_just_fits_do_not_spoil_a_proof() {
    for checker in searches(&chain(10)) {
        checker.clone().max_depth(10).max_states(11).run().assert_holds();
        assert_incomplete(&checker.clone().max_depth(9).run(), "end-states", &Reason::DepthLimit(9));
        assert_incomplete(&checker.max_states(10).run(), "end-states", &Reason::StateLimit(10));
    }
}

#[test]
fn a_counterexample_may_be_as_long_as_the_depth_limit_and_no_longer() {
    for (last, property, steps) in [("assert(n == 0)", "assertions", 3), ("n == 0", "end-states", 2)] {
        for checker in searches(&load(&format!("byte n; active proctype p() {{ n++; n++; {last} }}"))) {
            assert_eq!(checker.clone().max_depth(steps).run().assert_violated(property).len(), steps);
            assert_incomplete(&checker.max_depth(steps - 1).run(), property, &Reason::DepthLimit(steps - 1));
        }
    }
}

#[test]
fn a_failing_step_beyond_the_depth_limit_is_no_proof_even_if_it_leads_to_a_known_state() {
    for checker in searches(&load("active proctype p() { do :: assert(false) od }")) {
        assert_incomplete(&checker.max_depth(0).run(), "assertions", &Reason::DepthLimit(0));
    }
}

#[test]
fn a_violation_stands_although_a_limit_is_reached_later() {
    for checker in searches(&load("int n; active proctype p() { do :: n++; assert(n != 2) od }")) {
        let report = checker.max_states(100).run();
        assert_eq!(report.verdict(), Verdict::Violated);
        assert_eq!(report.assert_violated("assertions").len(), 4);
        assert_incomplete(&report, "end-states", &Reason::StateLimit(100));
    }
}

#[test]
fn after_a_violation_the_others_get_a_million_states_unless_told_to_keep_going() {
    let model = grid(1020, "d_step { x + y == 0; assert(false) }");
    let checker = model.checker().reduce(false);

    let hasty = checker.clone().run();
    assert_eq!(hasty.assert_violated("assertions").len(), 1);
    assert_incomplete(&hasty, "end-states", &Reason::OtherViolation);
    assert!((1_000_000..1020 * 1020).contains(&hasty.states()));

    let patient = checker.keep_going(true).run();
    assert_eq!(patient.assert_violated("end-states").len(), 2 * 1019);
    assert_eq!(patient.states(), 1020 * 1020);
}

#[test]
fn a_search_ends_once_every_property_is_violated() {
    for checker in searches(&load("int n; active proctype p() { do :: n++; assert(n != 2) od }")) {
        let report = checker.only(["assertions"]).keep_going(true).max_states(1000).run();
        assert_eq!(report.verdict(), Verdict::Violated);
        assert!(report.states() < 10);
    }
}

#[test]
fn a_run_time_error_is_always_reported_and_is_no_deadlock() {
    let errors = [
        ("a[n + 2] = 1", Fault::Index { index: 2, length: 2 }),
        ("n = a[n - 1]", Fault::Index { index: -1, length: 2 }),
        ("n = 1 / n", Fault::DivisionByZero),
        ("1 % n == 0", Fault::DivisionByZero),
        ("n = 1 << (n + 32)", Fault::Shift(32)),
        ("nowhere!1", Fault::NoChannel),
        ("d_step { n++; n == 0 }", Fault::DStepBlocks),
        ("d_step { do :: n++ od }", Fault::DStepLoops),
    ];
    for (statement, fault) in errors {
        for checker in searches(&load(&format!("byte n, a[2]; chan nowhere; active proctype p() {{ {statement} }}"))) {
            for only in [&[][..], &["end-states"], &["assertions", "end-states"]] {
                let report = checker.clone().only(only.iter().copied()).run();
                assert_eq!(report.assert_violated("assertions").fault(), Some(&fault), "{statement}");
                if !only.is_empty() {
                    assert_incomplete(&report, "end-states", &Reason::RunTimeError);
                }
            }
        }
    }
}

#[test]
fn a_failed_assertion_is_stepped_over() {
    for checker in searches(&load("byte n; active proctype p() { assert(n == 1); n = 2; n == 0 }")) {
        let report = checker.clone().run();
        assert_eq!(report.assert_violated("assertions").len(), 1);
        assert_eq!(report.assert_violated("end-states").last().int("n"), 2);

        let count = checker.only([""; 0]).run();
        assert_eq!((count.verdict(), count.states()), (Verdict::Holds, 3));
    }
}

#[test]
fn an_endless_atomic_loop_is_neither_a_hang_nor_a_deadlock() {
    for options in [":: n++", ":: n++ :: n--"] {
        for checker in searches(&load(&format!("byte n; active proctype p() {{ atomic {{ do {options} od }} }}"))) {
            checker.run().assert_holds();
        }
    }
}

#[test]
fn a_failure_late_in_an_endless_atomic_loop_is_found() {
    let model = load("short n; active proctype p() { atomic { do :: n = (n + 1) % 3000; assert(n != 2999) od } }");
    assert_eq!(model.check().assert_violated("assertions").last().int("n"), 2999);
}

#[test]
fn an_atomic_block_too_large_to_follow_is_incomplete() {
    let report = load("int x, y; active proctype p() { atomic { do :: x++ :: y++ od } }").checker().reduce(false).run();
    assert_incomplete(&report, "assertions", &Reason::StepTooLong);
}

#[test]
fn a_step_that_does_not_replay_is_incomplete() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let model = promela! { active proctype p() { assert(rust { CALLS.fetch_add(1, Relaxed) > 0 }) } };
    let report = model.checker().reduce(false).run();
    assert!(matches!(report.property("assertions").reason(), Some(Reason::StepDiffers { .. })), "{report}");
}

#[test]
fn threads_change_neither_counts_nor_counterexamples() {
    // 8^5 states, 2,460 of them in the widest level. Many equally short runs violate the assertion.
    let model = load(
        "byte a[5];
         active [5] proctype climb() {
             do
             :: d_step { a[_pid] < 7; a[_pid]++; assert(a[0] + a[1] + a[2] + a[3] + a[4] != 20) }
             od
         }",
    );
    let [one, two, four] = [1, 2, 4].map(|threads| {
        let report = model.checker().reduce(false).threads(threads).run();
        let statistics = report.statistics();
        assert_eq!((statistics.states, statistics.transitions, statistics.depth), (32_768, 5 * 7 * 4096, 35));
        let traces = ["assertions", "end-states"].map(|name| report.assert_violated(name));
        assert_eq!(traces.map(|trace| trace.len()), [20, 35]);

        let cut_short = model.checker().reduce(false).threads(threads).max_states(15_000).run();
        (traces.map(ToString::to_string), cut_short.states())
    });
    assert_eq!(one, two);
    assert_eq!(one, four);
}

#[test]
fn both_orders_see_the_same_graph() {
    for checker in searches(&grid(40, "x < 0")) {
        let report = checker.run();
        assert_eq!((report.states(), report.statistics().transitions), (40 * 40, 2 * 39 * 40));
        assert_eq!(report.property("assertions").verdict(), Verdict::Holds);
        assert_eq!(report.assert_violated("end-states").len(), 2 * 39);
    }
}

#[test]
fn a_very_long_path_needs_no_call_stack() {
    let model = load("int n; active proctype count() { do :: d_step { n < 120000; n++ } od }");
    let report = model.checker().reduce(false).search(Search::DepthFirst).run();
    let trace = report.assert_violated("end-states");
    assert_eq!((trace.len(), trace.last().int("n")), (120_000, 120_000));
}

#[test]
fn a_misspelt_property_is_an_error_and_no_empty_proof() {
    let error = chain(1).checker().only(["assertion"]).try_run().unwrap_err();
    assert!(error.to_string().contains("assertions"), "{error}");
}

#[test]
fn a_violation_below_levels_too_wide_to_finish_is_found() {
    // There are 2^d states at depth d, and the assertion is 61 steps down. The array makes each count for more.
    let model = Model::from_promela(
        "byte ballast[8000], bits[60], depth;
         active proctype P() {
           do :: d_step { depth < 60; depth++ } :: d_step { depth < 60; bits[depth] = 1; depth++ }
              :: d_step { depth == 60; assert(false) } od
         }",
    )
    .unwrap();
    let report = model.checker().reduce(false).only(["assertions"]).max_states(100_000).run();
    assert_eq!(report.assert_violated("assertions").len(), 61);
    assert!(report.notes().iter().any(|note| note.contains("may not be the shortest")));
}
