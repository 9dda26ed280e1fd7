//! When `run` and the exit of a finished process may be taken in either order.

use super::cases::is_found;
use crate::support::load;

/// A child that has a step of its own, so that it may finish before or after the next is started.
const FIRST: &str = "byte g; proctype first() { g = 1 }";

#[test]
fn they_may_if_the_parent_only_waits_to_be_alone() {
    let runs = "run adder(); ".repeat(6);
    for wait in ["_nr_pr == 1", "alone == _nr_pr"] {
        let report = load(&format!(
            "byte g; proctype adder() {{ g++; printf(\"%d\", _pid) }}
            init {{ byte alone; alone = _nr_pr; {runs} {wait}; assert(g == 6) }}"
        ))
        .check();
        report.assert_holds();
        // All are started at once, and there is a state for each subset that has added.
        assert!(report.states() <= 1 + (1 << 6), "{report}");
    }
}

/// Asserts that an assertion fails in a model whose `init` has this `body`.
#[track_caller]
fn fails(second: &str, body: &str) {
    is_found("assertions", &format!("{FIRST} proctype second() {{ {second} }} init {{ byte n; {body} }}"));
}

#[test]
fn not_if_a_pid_shows() {
    for pid in [1, 2] {
        fails("skip", &format!("run first(); n = run second(); assert(n != {pid})"));
        fails(&format!("byte me = _pid; assert(me != {pid})"), "run first(); run second()");
        fails("here: false", &format!("run first(); run second(); assert(!second[{pid}]@here)"));
    }
}

#[test]
fn nor_the_count_of_processes() {
    for count in [2, 3] {
        for wait in ["_nr_pr == N", "n = N; n == _nr_pr", "n = _nr_pr; n == N"] {
            let wait = wait.replace('N', &count.to_string());
            fails("end: false", &format!("run first(); run second(); g == 1; {wait}; assert(false)"));
        }
        let declared = format!("init {{ byte m = {count}; run first(); run second(); m == _nr_pr; assert(false) }}");
        is_found("assertions", &format!("{FIRST} proctype second() {{ end: false }} {declared}"));
        let claim = format!("ltl other {{ [] (!g || !h || _nr_pr != {count}) }}");
        is_found(
            "other",
            &format!(
                "{FIRST} bit h; proctype second() {{ h = 1; end: false }} init {{ run first(); run second() }} {claim}"
            ),
        );
    }
}

#[test]
fn nor_if_being_alone_forces_a_step() {
    fails("skip", "run first(); g == 1; if :: _nr_pr == 1 :: else -> assert(false) fi");
    is_found(
        "outside",
        "bit g, inside; proctype child() { g = 1 }
        init { run child(); g; atomic { inside = 1; _nr_pr == 1; inside = 0 } } ltl outside { [] !inside }",
    );
}

#[test]
fn nor_if_a_finished_process_still_has_something() {
    // A reservation has a rival only while its first owner is there.
    is_found(
        "assertions",
        "chan c = [1] of { bit }; bit g; proctype owner() { xs c; g = 1 } init { run owner(); g; run owner() }",
    );
    // Its channel is gone once it has exited, though the next process is started first in the text.
    is_found(
        "assertions",
        "chan lent; bit g; proctype owner() { chan own = [1] of { bit }; lent = own; g = 1 }
        proctype user() { lent!1; end: false } init { run owner(); g; run user() }",
    );
}

#[test]
fn nor_if_they_can_use_up_the_pids() {
    let child = "bit g; proctype child() { g = 1 }";
    is_found("assertions", &format!("{child} init {{ do :: g = 0; run child(); g od }}"));
    is_found("assertions", &format!("{child} init {{ {} }}", "g = 0; run child(); g; ".repeat(255)));
    is_found("assertions", "proctype child() { run child() } init { run child() }");
}

#[test]
fn nor_if_a_closure_sees_who_is_left() {
    for pid in [1, 2] {
        let second = "proctype second() { bit own; own = 1; end: false }";
        let mut model = load(&format!("{FIRST} {second} init {{ run first(); run second() }}"));
        // It panics where the process has the other pid.
        model.at_end("placed", move |s| s.int(&format!("second[{pid}]:own")) == 1);
        model.check().assert_violated("placed");
    }
}
