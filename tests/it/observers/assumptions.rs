//! What an assumption takes out of each kind of search, and what the report says of that.

use spin_dsl::Reason;
use spin_dsl::prelude::*;

use super::{fewer_steps_than, n_is, wheel};

/// `n` goes up or down by one, or stays.
fn walk() -> Model {
    promela! { short n; active proctype walks() { do :: d_step { n < 4 -> n++ } :: d_step { n > -4 -> n-- } :: skip od } }
}

fn rises() -> Observer {
    Observer::new(false, |started, before, after| !std::mem::replace(started, true) || after.int("n") > before.int("n"))
}

#[test]
fn the_state_that_breaks_an_assumption_is_not_checked() {
    let mut model = walk();
    model.assume("natural", n_is(|n| n >= 0));
    model.observe("by an observer", n_is(|n| n != -1));
    model.invariant("by an invariant", |s| s.int("n") != -1);
    model.ltl("by a formula", ltl!([](n != -1)));
    let report = model.check();
    report.assert_holds();
    assert_eq!(report.states(), 5);
    assert_eq!(report.assumptions(), ["natural"]);
    assert!(report.warnings().is_empty() && !report.properties().iter().any(|it| it.is_vacuous()), "{report}");
}

#[test]
fn a_plain_closure_serves_in_every_role() {
    let mut model = walk();
    model.assume("natural", |s: &State| s.int("n") >= 0);
    model.lemma("never negative", |s: &State| s.int("n") >= 0);
    model.purpose("two", |s: &State| s.int("n") == 2);
    model.observe("below three", |s: &State| s.int("n") < 3);
    let report = model.checker().keep_going(true).run();
    assert_eq!(report.property("never negative").verdict(), Verdict::Holds);
    assert_eq!((report.witness("two").len(), report.assert_violated("below three").len()), (2, 3));
}

#[test]
fn a_broken_assumption_stays_broken() {
    let mut model = wheel(5);
    model.assume("skips two", n_is(|n| n != 2));
    model.observe("never three", n_is(|n| n != 3));
    model.check().assert_holds();
}

#[test]
fn it_applies_whichever_properties_are_asked_for() {
    let mut model = walk();
    model.assume("natural", n_is(|n| n >= 0));
    model.purpose("below zero", n_is(|n| n < 0));
    assert_eq!(model.checker().only(["below zero"]).run().verdict(), Verdict::Violated);
    assert_eq!(model.checker().only([""; 0]).run().states(), 5);
}

#[test]
fn a_run_that_is_cut_is_no_deadlock_no_end_and_does_not_repeat() {
    let mut model = wheel(9);
    model.assume("low", n_is(|n| n < 3));
    model.observe("brief", fewer_steps_than(3));
    model.at_end("unheard of", |_| false);
    assert_eq!(model.check().verdict(), Verdict::Holds);
}

#[test]
fn a_real_deadlock_stands() {
    let mut model = promela! { byte n; active proctype stuck() { n = 1; false } };
    model.assume("rises", rises());
    assert_eq!(model.check().assert_violated("end-states").len(), 1);
}

#[test]
fn an_earlier_violation_stands_and_runs_that_all_end_get_a_warning() {
    let mut model = wheel(9);
    model.assume("low", n_is(|n| n < 3));
    model.observe("never 2", n_is(|n| n != 2));
    model.observe("never 5", n_is(|n| n != 5));
    model.ltl("reaches 7", ltl!(<> (n == 7)));
    let report = model.check();
    assert_eq!(report.assert_violated("never 2").len(), 2);
    assert_eq!(report.warnings(), ["no run keeps the assumptions for more than 2 steps"]);
    let remarks = ["never 5", "reaches 7"].map(|name| report.property(name).to_string());
    assert_eq!(remarks, ["never 5: holds", "reaches 7: holds, but vacuously: no run keeps the assumptions for ever"]);
}

#[test]
fn the_warning_counts_the_longest_run_and_not_the_deepest_state() {
    let mut model = promela! { byte n; active proctype climbs() { do :: n++ :: n = n + 4 od } };
    model.assume("low", n_is(|n| n <= 4));
    assert_eq!(model.check().warnings(), ["no run keeps the assumptions for more than 4 steps"]);
}

#[test]
fn a_dead_end_beside_endless_runs_is_pointed_out() {
    let mut model = promela! { byte n; active proctype forks() { do :: skip :: n = 1; n = 2 od } };
    model.assume("never two", n_is(|n| n != 2));
    let report = model.check();
    report.assert_holds();
    assert!(report.warnings()[0].starts_with("in some states every step breaks an assumption"));
}

#[test]
fn with_no_initial_state_everything_is_vacuous() {
    let mut model = walk();
    model.assume("positive", n_is(|n| n > 0));
    model.observe("false", n_is(|_| false));
    model.ltl("also false", ltl!(<> false));
    let report = model.check();
    assert_eq!((report.verdict(), report.states()), (Verdict::Holds, 0));
    for property in report.properties() {
        assert!(property.to_string().ends_with("but vacuously: no initial state keeps the assumptions"), "{property}");
    }
}

#[test]
#[should_panic = "there is no run to judge"]
fn contradictory_assumptions_fail_the_test() {
    let mut model = walk();
    model.assume("positive", n_is(|n| n > 0));
    model.check().assert_holds();
}

#[test]
#[should_panic = "there is no run to judge"]
fn liveness_with_no_endless_run_fails_the_test() {
    let mut model = wheel(9);
    model.assume("low", n_is(|n| n < 3));
    model.ltl("reaches 7", ltl!(<> (n == 7)));
    model.check().assert_holds();
}

#[test]
fn claims_labels_and_trace_blocks_are_judged_under_it() {
    let mut model = promela! {
        byte n;
        chan c = [1] of { bit };
        active proctype worker() {
            do
            :: progress: skip
            :: n = 1; c!1; accept: do :: skip od
            od
        }
        never once { do :: n == 1 -> break :: else od }
        notrace { c!1 }
    };
    let verdicts = |model: &Model| {
        let report = model.checker().keep_going(true).run();
        ["once", "acceptance", "progress", "trace"].map(|name| report.property(name).verdict())
    };
    assert_eq!(verdicts(&model), [Verdict::Violated; 4]);
    model.assume("stays at 0", n_is(|n| n == 0));
    assert_eq!(verdicts(&model), [Verdict::Holds; 4]);
}

#[test]
fn liveness_is_judged_on_the_runs_that_keep_it() {
    let mut model = walk();
    model.ltl("reaches the top", ltl!(<> (n == 4)));
    model.ltl("leaves the top", ltl!([] <> (n != 4)));
    assert_eq!(model.check().assert_violated("reaches the top").cycle_start(), Some(0));
    model.assume("rises to the top", rises() | n_is(|n| n == 4));
    let report = model.check();
    assert_eq!(report.property("reaches the top").to_string(), "reaches the top: holds");
    let stays = report.assert_violated("leaves the top");
    assert_eq!((stays.cycle_start(), stays.len()), (Some(4), 5));
}

#[test]
fn a_step_that_is_cut_is_still_owed_its_turn() {
    let mut model = promela! {
        byte n;
        active proctype idles() { do :: skip od }
        active proctype sets() { n = 1 }
    };
    model.assume("stays at 0", n_is(|n| n == 0));
    model.ltl("is set", ltl!(<> (n == 1)));
    model.check().assert_violated("is set");
    let report = model.checker().fairness(Fairness::Weak).run();
    assert!(report.property("is set").to_string().ends_with("vacuously: no fair run keeps the assumptions for ever"));
}

#[test]
fn a_panic_in_one_is_reported_and_proves_nothing() {
    let mut model = wheel(5);
    model.assume("fragile", |s: &State| 1 / (s.int("n") - 3) < 9);
    model.observe("never 3", n_is(|n| n != 3));
    model.ltl("returns", ltl!([] <> (n == 0)));
    for name in ["never 3", "returns"] {
        let report = model.checker().only([name]).run();
        assert_eq!(report.assert_violated("fragile").len(), 3);
        assert_eq!(report.property(name).reason(), Some(&Reason::RunTimeError));
    }

    model.assume("low", n_is(|n| n < 3));
    assert_eq!(model.check().verdict(), Verdict::Holds);
}
