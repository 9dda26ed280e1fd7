//! A step that an assumption rules out is no step, so its faults do not count.

use spin_dsl::Trace;
use spin_dsl::prelude::*;

use super::n_is;

fn assuming(system: &str, assumptions: &[&str]) -> Model {
    let mut model = Model::from_modules([Module::parse(system).unwrap()]);
    for (number, text) in assumptions.iter().enumerate() {
        model.assume(format!("a{number}"), Module::parse(text).unwrap());
    }
    model
}

/// The explicit engine's report on a model with which the solver agrees.
#[track_caller]
fn check(model: &Model) -> Report {
    let (explicit, symbolic) = (model.check(), model.checker().engine(Engine::Induction).only(["assertions"]).run());
    let summary = |report: &Report| {
        let assertions = report.property("assertions");
        (assertions.verdict(), assertions.trace().map(Trace::len))
    };
    assert_eq!(summary(&explicit), summary(&symbolic), "{explicit}\n\n{symbolic}");
    explicit
}

#[track_caller]
fn failure(model: &Model) -> Trace {
    check(model).assert_violated("assertions").clone()
}

const DIVIDES: &str = "input d: 0..=2; define q = 10 / d;";
const NOT_ZERO: &str = "input d: int; define ok = d != 0;";

#[test]
fn an_assumption_protects_a_definition() {
    assert_eq!(failure(&assuming(DIVIDES, &[])).len(), 0);
    let mut model = assuming(DIVIDES, &[NOT_ZERO]);
    model.ltl("large", ltl!([] <> (q >= 5)));
    let report = check(&model);
    report.assert_holds();
    assert_eq!((report.states(), report.warnings().len()), (2, 0));

    let mut model = assuming(DIVIDES, &[]);
    model.assume("closure", |s: &State| s.int("d") != 0 && s.int("q") > 0);
    model.check().assert_holds();
}

#[test]
fn it_protects_a_guard_an_assignment_and_a_folded_input() {
    for system in [
        "input d: 0..=2; output n: 0..=1 = 0; transition { 4 / next(d) > 2 => { next(n) = 1 } else => {} }",
        "input d: 0..=2; output n: 1..=2 = 1; transition { true => { next(n) = next(d) } }",
        "input d: 0..=2; input v: 0..=99; define q = v / d;",
    ] {
        failure(&assuming(system, &[]));
        check(&assuming(system, &[NOT_ZERO])).assert_holds();
    }
}

#[test]
fn it_may_read_what_would_be_worked_out_after_the_fault() {
    let system = format!("{DIVIDES} input e: bool; define zero = d == 0 && e;");
    let (neither, one) = ("input zero, e: bool; define ok = !zero && e;", "input zero: bool; define ok = !zero;");
    check(&assuming(&system, &[neither])).assert_holds();
    assert_eq!(failure(&assuming(&system, &[one])).len(), 0);
}

#[test]
fn one_that_needs_the_missing_value_rules_nothing_out() {
    let counter = "output n: 0..=3 = 0; define m = n; transition { true => { next(n) = n + 1 } }";
    for name in ["n", "m"] {
        let rises = format!(
            "input {name}: int; output ok: bool = true; transition {{ true => {{ next(ok) = next({name}) > {name} }} }}"
        );
        assert_eq!(failure(&assuming(counter, &[&rises])).len(), 4);
    }
    let positive = "input q: int; define ok = q > 0;";
    failure(&assuming(DIVIDES, &[positive]));
    check(&assuming(DIVIDES, &[positive, NOT_ZERO])).assert_holds();
}

#[test]
fn the_trace_shows_a_fault_that_counts() {
    let system = "input d: 0..=2; output n: 0..=5 = 0; transition { true => { next(n) = 10 / next(d) } }";
    let mut model = assuming(system, &[NOT_ZERO]);
    model.ltl("any", ltl!([] <> (n < 9)));
    for only in ["assertions", "any"] {
        let trace = model.checker().only([only]).run().assert_violated("assertions").to_string();
        assert!(trace.contains("`n` would be 10"), "{trace}");
    }
}

#[test]
fn a_state_whose_steps_are_all_ruled_out_is_a_dead_end_and_no_deadlock() {
    let falls = "output d: 0..=2 = 2; define q = 10 / d; transition { true => { next(d) = d - 1 } }";
    let report = check(&assuming(falls, &[NOT_ZERO]));
    report.assert_holds();
    assert_eq!(report.warnings(), ["no run keeps the assumptions for more than 1 step"]);
    let report = check(&assuming("output d: 0..=2 = 0; define q = 10 / d;", &[NOT_ZERO]));
    assert_eq!(report.warnings(), ["no initial state keeps the assumptions"]);
}

#[test]
fn a_fault_that_is_ruled_out_hides_no_fair_cycle() {
    let mut model = assuming(&format!("{DIVIDES} transition {{ true => {{}} }}"), &[NOT_ZERO]);
    model.ltl("halves", ltl!(<> (q == 5)));
    model.checker().fairness(Fairness::Weak).run().assert_violated("halves");
}

#[test]
fn a_module_that_blocks_in_a_step_that_faults_has_no_outputs_to_judge() {
    let divides = "input d: 0..=2; output q: 0..=9 = 0; transition { true => { next(q) = 9 / next(d) } }";
    for (guard, verdict) in [("next(z) || !next(z)", Verdict::Holds), ("!next(z)", Verdict::Violated)] {
        let follows = format!(
            "input d, e: 0..=2; define z = d == 0 && e >= 0; output bad: bool = false;
             transition {{ {guard} => {{ next(bad) = next(z) }} }}"
        );
        let mut model = Model::from_modules([divides, &follows].map(|text| Module::parse(text).unwrap()));
        model.assume("good", module! { input bad: bool; define alarm = bad; });
        assert_eq!(check(&model).verdict(), verdict);
    }
}

#[test]
fn one_assumption_protects_another() {
    let model = assuming("input d: 0..=2;", &["input d: int; define ok = 10 / d > 0;", NOT_ZERO]);
    check(&model).assert_holds();
}

#[test]
fn an_axiom_protects_a_definition() {
    check(&assuming("define q = 10 / p; parameter p: 0..=2; axiom p != 0;", &[])).assert_holds();
}

#[test]
fn an_assertion_counts_only_in_a_step_that_keeps_the_assumptions() {
    let with = |body: &str| {
        let text = format!("byte n; active proctype P() {{ atomic {{ if :: n = 1 :: n = 2 :: n = 3 fi; {body} }} }}");
        let mut model = Model::from_promela(&text).unwrap();
        model.assume("not 1", n_is(|n| n != 1));
        model
    };
    with("assert(n != 1); assert(n > 1)").check().assert_holds();
    let failure = |body| with(body).check().assert_violated("assertions").clone();
    let trace = failure("assert(n == 2)");
    assert!(trace.to_string().contains("n = 3") && !trace.to_string().contains("n = 1"), "{trace}");
    failure("assert(n != 1); if :: skip :: n = 2 fi");
    // A run-time error leads to no state, so there is nothing to judge.
    failure("n = 6 / (n - 1)");
}
