//! `ltl!`, the patterns, and vacuity.

use spin_dsl::ltl::Ltl;
use spin_dsl::prelude::*;
use spin_dsl::{Fault, PropertyReport};

use crate::support::load;

/// Its one run is 0, 1, 2, 3, 1, 2, 3 and so on.
fn wheel() -> Model {
    load("#define is(v) (n == v)\n byte n, a[2]; active proctype wheel() { do :: n = n % 3 + 1 od }")
}

fn n(state: &State) -> i32 {
    state.int("n")
}

fn check(formula: Ltl) -> PropertyReport {
    let mut model = wheel();
    model.ltl("it", formula);
    model.check().property("it").clone()
}

#[track_caller]
fn tells_apart(true_one: Ltl, false_one: Ltl) {
    assert_eq!([true_one, false_one].map(|it| check(it).verdict()), [Verdict::Holds, Verdict::Violated]);
}

#[test]
fn each_connective_means_what_it_says() {
    tells_apart(ltl!(|s| next(n(s) == 1)), ltl!(|s| next(n(s) == 0)));
    tells_apart(ltl!(|s| until(n(s) < 2, n(s) == 2)), ltl!(|s| until(n(s) < 9, n(s) == 9)));
    tells_apart(ltl!(|s| weak_until(n(s) < 9, n(s) == 9)), ltl!(|s| weak_until(n(s) < 2, n(s) == 3)));
    tells_apart(ltl!(|s| release(n(s) == 2, n(s) < 3)), ltl!(|s| release(n(s) == 2, n(s) < 2)));
    tells_apart(ltl!(|s| leads_to(n(s) == 3, n(s) == 1)), ltl!(|s| leads_to(n(s) == 3, n(s) == 0)));
    tells_apart(ltl!(|s| always(iff(n(s) == 1, next(n(s) == 2)))), ltl!(|s| always(iff(n(s) == 3, next(n(s) == 1)))));
    tells_apart(ltl!(|s| !always(n(s) == 0) && (next(false) || n(s) == 0)), ltl!(|s| next(true) && n(s) == 1));
}

#[test]
fn each_pattern_means_what_it_says() {
    tells_apart(ltl!(|s| invariance(n(s) < 4)), ltl!(|s| invariance(n(s) < 3)));
    tells_apart(ltl!(|s| response(n(s) == 0, n(s) == 3)), ltl!(|s| response(n(s) == 1, n(s) == 0)));
    tells_apart(
        ltl!(|s| precedence(n(s) == 1, n(s) < 3, n(s) == 3)),
        ltl!(|s| precedence(n(s) == 1, n(s) < 2, n(s) == 3)),
    );
    tells_apart(
        ltl!(|s| objective(n(s) == 1, n(s) == 0, n(s) == 3)),
        ltl!(|s| objective(n(s) == 1, n(s) == 0, n(s) == 4)),
    );
}

#[test]
fn quantifiers_range_over_a_collection_that_propositions_share() {
    let values = Vec::from([1, 2, 3, 0]);
    tells_apart(
        ltl!(|s| all(0..3, |i| leads_to(n(s) == values[i], n(s) == values[(i + 1) % 3]))),
        ltl!(|s| all(0..4, |i| always(eventually(n(s) == values[i])))),
    );
    tells_apart(ltl!(|s| any(values.clone(), |v| next(n(s) == v))), ltl!(|s| any(values, |v| always(n(s) == v))));
}

#[test]
fn a_formula_can_use_the_macros_of_its_model() {
    tells_apart(ltl!([] <> is(2)), ltl!([] <> is(0)));
}

#[test]
fn an_unknown_name_comes_with_the_nearest() {
    let mut model = load("bool idle; active proctype p() { idle = true }");
    model.ltl("typo", ltl!(<> idel));
    let error = model.checker().try_run().unwrap_err().to_string();
    assert!(error.contains("`idel`") && error.contains("`idle`") && error.contains("formulas.rs"), "{error}");
}

#[test]
fn too_large_a_formula_is_an_error() {
    let mut model = wheel();
    model.ltl("wide", ltl!(|s| all(0..65, |i| eventually(n(s) == i))));
    assert!(model.checker().try_run().unwrap_err().to_string().contains("more than 64"));
}

#[test]
fn a_safety_formula_gets_a_shortest_finite_trace() {
    let report = check(ltl!([] (n == 2 -> X (n == 1))));
    assert_eq!(report.trace().map(|trace| (trace.len(), trace.cycle_start())), Some((3, None)));
}

#[test]
fn a_lasso_is_as_short_as_the_model_allows() {
    let report = check(ltl!(<> [] (n != 1) || <> [] (n != 3) || <> [] (n != 2)));
    assert_eq!(report.trace().map(|trace| (trace.len(), trace.cycle_start())), Some((4, Some(1))));
}

#[test]
fn a_proposition_may_fail_only_behind_a_guard() {
    assert_eq!(check(ltl!([] (n < 2 -> a[n] == 0))).verdict(), Verdict::Holds);
    let unguarded = check(ltl!([] (n < 3 -> a[n] == 0)));
    assert_eq!(unguarded.trace().unwrap().fault(), Some(&Fault::Index { index: 2, length: 2 }));
}

#[test]
fn an_antecedent_that_is_never_true_is_named() {
    assert_eq!(check(ltl!([] (n == 7 -> <> (n == 0)))).to_string(), "it: holds, but vacuously: `n == 7` is never true");
    assert!(check(ltl!([] <> (n == 0) -> [] (n == 0))).is_vacuous());
    assert!(check(ltl!(n == 1 -> [] (n == 0))).is_vacuous());
    assert!(!check(ltl!([] (n == 3 -> <> (n == 1)))).is_vacuous());
    assert!(!check(ltl!([] <> (n == 1) -> [] <> (n == 2))).is_vacuous());
    assert!(!check(ltl!(|s| leads_to(n(s) == 3 && next(n(s) == 1), n(s) == 2))).is_vacuous());
}

#[test]
fn always_sees_that_a_timeout_enables_a_process() {
    let verdict = |formula: &str| {
        let text = format!("active proctype p() {{ do :: timeout od }} ltl claim {{ {formula} }}");
        Model::from_promela(&text).unwrap().check().verdict()
    };
    assert_eq!(["[] !enabled(0)", "[] !timeout"].map(verdict), [Verdict::Violated; 2]);
    assert_eq!(["[] enabled(0)", "[] timeout"].map(verdict), [Verdict::Holds; 2]);
}
