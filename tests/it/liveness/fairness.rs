//! Fairness by name, and what a report says of starving.

use spin_dsl::prelude::*;

use crate::support::load;

fn two_finishers() -> Model {
    load(
        "bit tick; bool done[3];
        active proctype idler() { do :: tick = 1 - tick od }
        active [2] proctype finisher() { done[_pid] = true }
        ltl first { <> done[1] }
        ltl both { <> (done[1] && done[2]) }",
    )
}

#[test]
fn fairness_can_name_one_process_or_a_proctype() {
    let model = two_finishers();
    let report = model.checker().process_fairness("finisher[1]", Fairness::Weak).run();
    assert_eq!(report.property("first").verdict(), Verdict::Holds);
    assert_eq!(report.assert_violated("both").starved(), [("finisher[2]".to_owned(), Fairness::Weak)]);
    model.checker().process_fairness("finisher", Fairness::Weak).run().assert_holds();
    model
        .checker()
        .fairness(Fairness::Strong)
        .process_fairness("finisher", Fairness::None)
        .run()
        .assert_violated("first");
}

#[test]
fn an_unknown_process_or_label_is_an_error() {
    let model = two_finishers();
    let error = model.checker().process_fairness("finsher", Fairness::Weak).try_run().unwrap_err();
    assert_eq!(error.to_string(), "the model has no process `finsher`; it has `idler`, `finisher`");
    let error = model.checker().option_fairness("deliver", Fairness::Weak).try_run().unwrap_err();
    assert_eq!(error.to_string(), "the model has no label `deliver`; it has none");
}

#[test]
fn a_marked_option_is_owed_to_each_process_that_has_it() {
    let model = load(
        "bool got[2];
        active [2] proctype link() { do :: deliver: got[_pid] = true :: skip od }
        ltl both { <> (got[0] && got[1]) }",
    );
    model.checker().fairness(Fairness::Strong).run().assert_violated("both");
    model.checker().option_fairness("deliver", Fairness::Weak).run().assert_holds();
}

#[test]
fn the_report_marks_the_cycle_and_names_who_starves() {
    let model = load(
        "bit open; bool ready, through;
        active proctype gate() { ready = true; do :: open = 1 - open od }
        active proctype walker() { atomic { open -> through = true } }
        ltl passes { <> through }",
    );
    let report = model.checker().fairness(Fairness::Weak).run();
    let trace = report.assert_violated("passes");
    assert_eq!((trace.cycle_start(), trace.len()), (Some(1), 3));
    insta::assert_snapshot!(trace);
}

#[test]
fn an_endless_atomic_loop_is_a_fair_run() {
    let model = load(
        "bit x; bool done;
        active proctype hog() { atomic { skip; do :: x = 1 - x od } }
        active proctype finisher() { done = true }
        ltl finishes { <> done }",
    );
    let report = model.checker().fairness(Fairness::Strong).run();
    assert_eq!(report.assert_violated("finishes").summary(), "after 0 steps an `atomic` block runs for ever");
}

#[test]
fn nothing_follows_an_endless_atomic_loop() {
    // Were the loop a step that ends, it could be the hog's turn in a fair cycle in which `y` goes on changing.
    let model = load(
        "bit x, y;
        active proctype hog() { atomic { skip; do :: x = 1 - x od } }
        active proctype other() { do :: y = 1 - y od }
        ltl settles { <> [] y || <> [] !y }",
    );
    model.checker().fairness(Fairness::Weak).run().assert_holds();
}

#[test]
fn a_pid_that_no_such_process_can_have_is_an_error() {
    for name in ["finisher[0]", "finisher[7]"] {
        let error = two_finishers().checker().process_fairness(name, Fairness::Weak).try_run().unwrap_err();
        let known = "`idler[0]`, `finisher[1]`, `finisher[2]`";
        assert_eq!(error.to_string(), format!("the model has no process `{name}`; it has {known}"));
    }
    let model = load("active proctype a() { skip } proctype b() { skip } init { run a(); run b() }");
    let is_accepted = |name: &str| model.checker().process_fairness(name, Fairness::Weak).try_run().is_ok();
    assert_eq!(["a[2]", "b[3]", "init[2]", "b[255]"].map(is_accepted), [true, true, false, false]);
}
