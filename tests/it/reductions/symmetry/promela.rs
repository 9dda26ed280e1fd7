//! Symmetric proctypes.

use spin_dsl::prelude::*;
use spin_dsl::{Obstacle, Technique, Trace};

use super::multisets;

/// The model, in which `P` is symmetric.
fn load(text: &str) -> Model {
    let mut model = Model::from_promela(text).unwrap_or_else(|error| panic!("{error}"));
    model.symmetric("P");
    model
}

/// The same, with a closure that keeps every other reduction off.
fn load_alone(text: &str) -> Model {
    let mut model = load(text);
    model.invariant("true", |_| true);
    model
}

fn movers(trace: &Trace) -> Vec<&str> {
    trace.steps().iter().map(|step| &*step.lines[0].process).collect()
}

#[test]
fn n_processes_of_k_local_states_give_a_multiset() {
    for (n, k) in [(1, 4), (2, 2), (4, 3), (6, 5), (40, 3)] {
        let model = load_alone(&format!("active [{n}] proctype P() {{ byte x; do :: x = (x + 1) % {k} od }}"));
        assert_eq!(model.check().states(), multisets(n, k), "{n} of {k}");
    }
}

#[test]
fn each_proctype_is_sorted_by_itself_wherever_its_processes_lie() {
    let mut model = load_alone(
        "proctype P() { byte x; do :: x = (x + 1) % 3 od }
        proctype Q() { short y; do :: y = 1 - y od }
        init { atomic { run P(); run Q(); run P(); run Q(); run P() } }",
    );
    model.symmetric("Q");
    assert_eq!(model.check().states(), 1 + multisets(3, 3) * multisets(2, 2));
}

#[test]
fn processes_that_finish_exit_only_once_they_all_have() {
    let model = load_alone("active [5] proctype P() { byte x; x++; x++ }");
    assert_eq!(model.check().states(), multisets(5, 3) + 5);
}

#[test]
fn a_trace_follows_each_process_and_prints_its_pid() {
    let model = load_alone(
        r#"byte n, done;
        active [3] proctype P() { byte seen; seen = n; n = seen + 1; d_step { printf("%d", _pid); done++ }; end: false }
        active proctype judge() { done == 3 -> assert(n != 1) }"#,
    );
    let report = model.check();
    assert!(report.reductions().used(Technique::Symmetry));
    let trace = report.assert_violated("assertions");
    assert_eq!(trace.len(), 3 * 3 + 2);
    for process in ["P[0]", "P[1]", "P[2]"] {
        assert_eq!(movers(trace).iter().filter(|it| **it == process).count(), 3, "{trace}");
    }
    model.replay(&report.property("assertions").trail().unwrap()).unwrap();
}

#[test]
fn a_trace_has_the_exits_that_a_deadlock_or_a_timeout_waits_for() {
    // Only the younger can finish, and it is sorted to where it could not exit.
    let text = "proctype P(bit go) { go } init { atomic { run P(0); run P(1) }; timeout -> assert(false) }";
    let report = load_alone(text).checker().keep_going(true).run();
    assert_eq!(movers(report.assert_violated("assertions")), ["init[0]", "P[2]", "P[2]", "init[0]", "init[0]"]);
    assert_eq!(report.assert_violated("end-states").len(), 5);
}

#[test]
fn an_elder_can_wait_until_it_is_alone() {
    let model = load_alone(
        "byte n;
        proctype P(chan log) { byte seen; seen = n; n = seen + 1; log!seen }
        init { chan log = [3] of { byte }; atomic { run P(log); run P(log); run P(log) }; _nr_pr == 1; assert(n == 3) }",
    );
    assert_eq!(model.check().assert_violated("assertions").len(), 1 + 3 * 4 + 2);
}

#[test]
fn processes_that_linger_still_use_up_the_pids() {
    // There are never more than two at work, but the elder finishes first each time, and so is never removed.
    let model = load(
        "byte live; bit turn;
        proctype P(bit own) { atomic { live == 2 && turn == own -> turn = !turn; live-- } }
        init { bit next; do :: atomic { live < 2 -> run P(next); next = !next; live++ } od }",
    );
    let report = model.check();
    assert!(report.reductions().used(Technique::Symmetry));
    assert!(report.assert_violated("assertions").to_string().contains("255"), "{report}");
}

#[test]
fn and_those_that_exit_still_free_them() {
    // The younger finishes and exits each time. Sorted behind the elder, it would stay.
    let model = load_alone("proctype P(bit go) { go } init { run P(0); do :: timeout -> run P(1) od }");
    model.check().assert_holds();
}

#[test]
fn an_atomic_run_that_never_ends_is_still_one() {
    let model = load(
        "byte n;
        active [3] proctype P() { n++; atomic { n == 2 -> do :: skip od } }
        ltl onward { [] (n == 2 -> X (n != 2 || X (n != 2))) }",
    );
    let report = model.checker().only(["onward"]).run();
    assert!(report.reductions().used(Technique::Symmetry));
    assert_eq!(
        report.assert_violated("onward").len(),
        model.checker().only(["onward"]).reduce(false).run().assert_violated("onward").len()
    );
}

#[test]
fn a_pid_that_an_initialiser_copies_is_data() {
    let model = load("bit up[3]; active [3] proctype P() { byte me = _pid; up[me] = 1; assert(!(up[2] && !up[0])) }");
    assert_eq!(model.check().assert_violated("assertions").len(), 2);
}

#[test]
fn what_tells_the_processes_apart_is_refused() {
    let endless = "active [2] proctype P() { byte x; do :: here: x = 1 - x od }";
    let ending = "active [2] proctype P() { skip }";
    let cases = [
        ("byte a[2]; active [2] proctype P() { a[_pid] = 1 }".to_owned(), "`_pid` tells them apart"),
        (r#"byte a[1]; active [2] proctype P() { printf("%d", a[_pid]) }"#.to_owned(), "`_pid` tells them apart"),
        ("active [2] proctype P() provided (_pid == 0) { do :: skip od }".to_owned(), "`_pid` tells them apart"),
        ("active [2] proctype P() { chan c = [1] of { bit }; c!1 }".to_owned(), "their own channels"),
        (format!("{endless} active proctype Q() {{ _last == 1 }}"), "`_last`"),
        (format!("{endless} active proctype Q() {{ P[1]@here }}"), "a remote reference picks out"),
        (format!("{endless} active proctype Q() {{ P:x == 1 }}"), "a remote reference picks out"),
        (format!("{endless} active proctype Q() {{ pc_value(0) == 1 }}"), "`pc_value`"),
        (format!("{endless} active proctype Q() priority 2 {{ skip }}"), "priorities"),
        (format!("init {{ _nr_pr == 2 }} {ending}"), "`_nr_pr` shows the order"),
        ("active [2] proctype P() { _nr_pr == 1 }".to_owned(), "`_nr_pr` shows the order"),
        (format!("{ending} active proctype Q() {{ chan c = [1] of {{ bit }}; c!1 }}"), "how long these channels last"),
        (format!("bit b; {ending} active proctype Q() provided (b) {{ b = 1 }}"), "`provided`"),
        (format!("{ending} active proctype Q() {{ byte y = 1; skip }} init {{ Q[2]:y }}"), "the order of exits"),
        ("active proctype p() { skip }".to_owned(), "the model has no proctype `P`; it has `p`"),
    ];
    for (text, cause) in cases {
        let error = load(&text).checker().try_run().expect_err(&text).to_string();
        assert!(error.contains(cause), "{text}\n{error}");
    }
}

#[test]
fn a_refusal_shows_the_statement() {
    let model = load("byte owner;\nactive [2] proctype P() {\n    owner = _pid\n}");
    insta::assert_snapshot!(model.checker().try_run().unwrap_err());
}

#[test]
fn it_is_off_for_the_properties_that_it_would_not_keep() {
    let mut model = load(
        "byte n;
        active [2] proctype P() { byte x; x = 1; here: n++; n-- }
        ltl safe { [] (n <= 2) }
        ltl live { <> (n > 0) }
        ltl named { [] !(P[0]@here && n == 1) }
        ltl counted { X (n == 0) }",
    );
    model.invariant("ordered", |s| s.int("n") == 0 || s.int("P[0]:x") <= 1);
    let report = model.checker().keep_going(true).run();
    let obstacle = |name| report.property(name).reductions().obstacle(Technique::Symmetry);
    assert!(model.checker().only(["safe"]).run().reductions().used(Technique::Symmetry));
    assert_eq!(
        ["live", "named", "counted", "ordered"].map(obstacle),
        [Obstacle::Liveness, Obstacle::Identity, Obstacle::Exits, Obstacle::Identity].map(Some)
    );
    assert_eq!(report.assert_violated("named").len(), 3);
}

#[test]
fn a_closure_that_looks_at_one_process_sees_every_state() {
    for (ahead, behind) in [("P[0]:x", "P[1]:x"), ("P[1]:x", "P[0]:x")] {
        let mut model = load("active [2] proctype P() { bit x; do :: x = !x od }");
        model.invariant("ordered", move |s| s.int(ahead) >= s.int(behind));
        assert_eq!(model.check().assert_violated("ordered").len(), 1);
    }
}

#[test]
fn partial_order_reduction_stays_on() {
    let text = "byte n; active [6] proctype P() { byte x; do :: x++; x++; x = 0; n++; assert(n <= 6); n-- od }";
    let (both, sorted) = (load(text).check(), load_alone(text).check());
    assert!([Technique::PartialOrder, Technique::Symmetry].iter().all(|it| both.reductions().used(*it)), "{both}");
    assert_eq!(sorted.states(), multisets(6, 6));
    assert!(both.states() < sorted.states() / 2, "{both}");
}
