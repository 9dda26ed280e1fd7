//! How counterexamples read.

use insta::assert_snapshot;
use spin_dsl::Trace;
use spin_dsl::prelude::*;

/// The counterexample to `property`, which has `steps` steps.
#[track_caller]
fn trace(property: &str, steps: usize, text: &str) -> Trace {
    let trace = Model::from_promela(text).unwrap().checker().reduce(false).run().assert_violated(property).clone();
    assert_eq!(trace.len(), steps, "{trace}");
    trace
}

#[test]
fn an_assertion_shows_what_changed() {
    let text = "byte n, done;
        active [2] proctype increment() {
            byte seen;
            seen = n;
            n = seen + 1;
            done++
        }
        active proctype judge() { done == 2 -> assert(n == 2) }";
    assert_snapshot!(trace("assertions", 8, text));
}

#[test]
fn a_deadlock_shows_who_waits_for_what() {
    let text = "bool left, right;
        inline take(fork) { d_step { !fork; fork = true } }
        active proctype ann() { take(left); take(right); left = false; right = false }
        active proctype bob() { take(right); take(left); right = false; left = false }
        active proctype waiter() { end: do :: !left && !right && _pid == 0 :: _pid == 1 od }";
    assert_snapshot!(trace("end-states", 2, text));
}

#[test]
fn a_handshake_is_one_step_with_its_message() {
    let text = "mtype = { Ping, Pong };
        chan line = [0] of { mtype, byte };
        chan log = [2] of { mtype };
        active proctype client() { line!Ping, 7; line?Pong, _ }
        active proctype server() { byte n; line?Ping, n; log!Ping }";
    // The third step removes the server.
    assert_snapshot!(trace("end-states", 3, text));
}

#[test]
fn an_atomic_run_is_one_step_of_several_lines() {
    let text = r#"typedef Account { byte balance };
        Account bank[2];
        init {
            bank[0].balance = 5;
            atomic {
                bank[0].balance = bank[0].balance - 3;
                printf("moving %d\n", 3);
                bank[1].balance = 2
            }
            assert(bank[0].balance + bank[1].balance == 5)
        }"#;
    assert_snapshot!(trace("assertions", 3, text));
}

#[test]
fn a_run_time_error_names_the_value() {
    assert_snapshot!(trace("assertions", 2, "byte a[3], i;\ninit { i = 3; a[i] = 1 }"));
}

#[test]
fn the_middle_of_a_long_trace_is_left_out_unless_asked_for() {
    let trace = trace("end-states", 1000, "short n; init { do :: n < 500 -> n++ od }");
    let (short, whole) = (trace.to_string(), format!("{trace:#}"));
    assert!(short.contains("800 lines left out") && !short.contains("n = 250\n"), "{short}");
    assert!(whole.contains("n = 250\n") && !whole.contains("left out"));
}
