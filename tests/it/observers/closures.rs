//! When an observer is stepped, and what comes of its answers.

use spin_dsl::Fault;
use spin_dsl::prelude::*;

use super::{fewer_steps_than, n_is, refusal, wheel};

#[test]
fn state_0_is_seen_and_no_objection_is_late() {
    let mut model = wheel(5);
    model.observe("never 0", n_is(|n| n != 0));
    model.observe("never 4", n_is(|n| n != 4));
    model.lemma("never falls", Observer::new((), |(), before, after| after.int("n") >= before.int("n")));
    model.observe("always moves", Observer::new((), |(), before, after| after.int("n") != before.int("n")));
    model.observe("at most 5", n_is(|n| n <= 5));
    let report = model.check();
    let depths = ["never 0", "never 4", "never falls", "always moves"].map(|it| report.assert_violated(it).len());
    assert_eq!(depths, [0, 4, 6, 0]);
    assert_eq!(report.property("at most 5").verdict(), Verdict::Holds);
}

#[test]
fn its_memory_is_part_of_the_state() {
    let mut model = wheel(2);
    let laps = Observer::new(0u8, |phase, _, _| {
        *phase = (*phase + 1) % 4;
        true
    });
    model.observe("four phases", laps);
    assert_eq!(model.check().states(), 3 * 4);
}

#[test]
fn a_violated_observer_is_no_longer_stepped_and_blocks_nothing() {
    let mut model = wheel(5);
    let endless = Observer::new(Vec::new(), |seen, _, after| {
        seen.push(after.int("n"));
        seen.len() < 3
    });
    model.observe("short", endless);
    model.reachable("five", |s| s.int("n") == 5);
    let report = model.check();
    assert_eq!(
        report.assert_violated("short").summary(),
        "after 2 steps the observer objects (it remembers [0, 1, 2])"
    );
    assert_eq!(report.witness("five").len(), 5);
    assert_eq!(report.property("end-states").verdict(), Verdict::Holds);
    assert_eq!(report.states(), 2 + 6);
}

#[test]
fn a_stopped_system_repeats_its_last_state() {
    let mut model = promela! { byte n; active proctype once() { n = 1; end: false } };
    model.observe("brief", fewer_steps_than(4));
    let report = model.check();
    let trace = report.assert_violated("brief");
    assert_eq!(trace.len(), 1);
    assert!(
        trace.summary().contains("nothing can move, but the observer objects once that state has repeated 3 times")
    );
}

#[test]
fn a_deadlock_and_an_end_are_still_seen() {
    let mut model = promela! { byte n; active proctype stuck() { n = 1; false } };
    model.observe("small", n_is(|n| n < 2));
    model.at_end("back at 0", |s| s.int("n") == 0);
    let report = model.check();
    assert_eq!([report.assert_violated("end-states").len(), report.assert_violated("back at 0").len()], [1, 1]);
}

#[test]
fn a_run_that_a_bound_cuts_does_not_repeat() {
    let mut model = wheel(9);
    model.bound("low", |s| s.int("n") < 4);
    model.observe("brief", fewer_steps_than(4));
    let report = model.check();
    report.assert_holds();
    assert_eq!(report.property("brief").bounds(), ["low"]);
}

#[test]
fn a_run_that_ends_in_an_error_does_not_repeat() {
    let mut model = promela! { byte n; active proctype divide() { n = 1 / n } };
    model.observe("brief", fewer_steps_than(2));
    assert_eq!(model.check().property("brief").verdict(), Verdict::Incomplete);
}

#[test]
fn nothing_follows_an_atomic_run_that_never_ends() {
    let mut model = promela! {
        byte n;
        active proctype spins() { atomic { n == 0 -> do :: skip od } }
        active proctype sets() { n = 1; end: false }
    };
    let sets_late = Observer::new(0u8, |seen, before, after| {
        *seen = 3.min(*seen + 1);
        *seen == 3 && before.int("n") != after.int("n")
    });
    model.observe("at once or never", !sets_late);
    model.observe("soon", fewer_steps_than(5) | n_is(|n| n == 1));
    let report = model.checker().only(["at once or never"]).run();
    report.assert_holds();
    assert_eq!(model.check().assert_violated("soon").len(), 1);
}

#[test]
fn it_sees_a_variable_that_the_model_never_reads() {
    let mut model = promela! { hidden byte n; active proctype writes() { n = 7 } };
    model.observe("never 7", n_is(|n| n != 7));
    assert_eq!(model.check().assert_violated("never 7").len(), 1);
}

#[test]
fn a_panic_is_a_violation_of_that_observer_alone() {
    let mut model = wheel(5);
    let fragile = || n_is(|n| if n == 3 { panic!("three") } else { n < 9 });
    model.observe("fragile", fragile());
    model.purpose("unmet", !fragile());
    model.observe("sturdy", n_is(|n| n < 9));
    let report = model.check();
    for name in ["fragile", "unmet"] {
        let trace = report.assert_violated(name);
        assert_eq!(trace.len(), 3);
        assert!(matches!(trace.fault(), Some(Fault::Panic(message)) if message.ends_with("three")));
    }
    assert_eq!(report.property("sturdy").verdict(), Verdict::Holds);
}

#[test]
fn a_purpose_has_a_shortest_witness_or_is_violated() {
    let mut model = wheel(2);
    model.purpose("second lap", !fewer_steps_than(4) & n_is(|n| n == 2));
    model.purpose("nine", n_is(|n| n == 9));
    let report = model.check();
    assert_eq!(report.witness("second lap").len(), 5);
    assert_eq!(report.property("nine").verdict(), Verdict::Violated);
    assert!(report.property("nine").trace().is_none());
}

#[test]
fn conditions_that_fail_independently_do_not_multiply_the_states() {
    let mut model = promela! { byte n; active proctype picks() { do :: d_step { n = (n + 1) % 20 } :: n = n / 2 od } };
    (0..20).for_each(|value| model.purpose(format!("{value}"), n_is(move |n| n == value)));
    assert_eq!(model.check().states(), 20);
}

#[test]
fn names_are_not_shared() {
    let mut model = wheel(1);
    model.assume("calm", n_is(|_| true));
    model.observe("calm", n_is(|_| true));
    assert!(refusal(model.checker()).contains("already has a property, bound or assumption named `calm`"));
}

#[test]
fn a_monitor_fails_where_the_counterexample_ends_and_stays_failed() {
    let never_falls = Observer::new((), |(), before: &State, after| after.int("n") >= before.int("n"));
    let mut model = wheel(3);
    model.observe("never falls", never_falls.clone());
    let report = model.check();
    let trace = report.assert_violated("never falls");

    let mut monitor = never_falls.monitor();
    let passed: Vec<_> = trace.states().map(|state| monitor.step(state).is_ok()).collect();
    assert_eq!(passed, [true, true, true, true, false]);
    assert_eq!(monitor.step(trace.last()).unwrap_err().to_string(), "after 4 steps the observer objects");
}

#[test]
fn its_counterexample_can_be_replayed_and_is_found_by_any_search() {
    let mut model =
        promela! { byte n; active proctype climbs() { end: do :: d_step { n < 3 -> n++ } :: n == 1 -> n = 0 od } };
    model.assume("never falls", Observer::new((), |(), before, after| after.int("n") >= before.int("n")));
    model.observe("brief", fewer_steps_than(6));
    model.ltl("returns", ltl!([] <> (n == 0)));
    let report = model.check();
    for name in ["brief", "returns"] {
        let (trace, trail) = (report.assert_violated(name), report.property(name).trail().unwrap());
        assert_eq!((trace.len(), model.replay(&trail).unwrap().summary()), (3, trace.summary()));
    }
    assert_eq!(model.checker().search(Search::DepthFirst).run().assert_violated("brief").len(), 3);
}

#[test]
fn threads_change_nothing() {
    let mut model = promela! { byte x, y; active proctype roams() { do :: x = (x + 1) % 150 :: y = (y + x) % 150 od } };
    let recent = Observer::new((0, 0), |(old, new), _, after| {
        (*old, *new) = (*new, after.int("y") % 3);
        *old != 2 || after.int("x") + after.int("y") < 298
    });
    model.observe("recent", recent);
    let [alone, together] = [1, 4].map(|threads| {
        let report = model.checker().threads(threads).run();
        (report.states(), report.assert_violated("recent").to_string())
    });
    assert!(alone.0 > 20_000);
    assert_eq!(alone, together);
}
