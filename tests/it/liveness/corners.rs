//! Places where a careless search would say "holds" for the wrong reason.

use spin_dsl::Reason;
use spin_dsl::prelude::*;

use crate::support::load;

#[test]
fn an_option_behind_another_choice_cannot_be_made_fair() {
    let check = |body: &str| {
        let text = format!("bool got; byte x; active proctype P() {{ do :: atomic {{ {body} }} od }} ltl {{ <> got }}");
        load(&text).checker().option_fairness("deliver", Fairness::Strong).try_run()
    };
    let choice = "if :: deliver: got = true :: skip fi";
    check(&format!("x = 0; {choice}")).unwrap().assert_holds();
    let refusal = check(&format!("if :: x = 0 :: x = 0; {choice} fi")).unwrap_err();
    assert!(refusal.to_string().contains("follows another choice"));
}

#[test]
fn an_endless_atomic_run_makes_no_progress() {
    let model = load("byte x; active proctype P() { progress: atomic { x = 1; do :: x = 3 - x od } }");
    assert_eq!(model.check().property("progress").verdict(), Verdict::Violated);
}

#[test]
fn an_accept_label_in_a_trace_block_is_not_passed_over() {
    let model =
        load("chan c = [1] of { bit }; active proctype P() { do :: c!1; c?1 od } trace { accept: do :: c!1 od }");
    assert_eq!(model.check().property("acceptance").reason(), Some(&Reason::LabelInTraceBlock));
}

#[test]
fn a_reference_to_a_label_that_is_no_place_gets_a_warning() {
    let model = load("byte x; active proctype P() { do :: L: x = 1; x = 2 od } ltl { [] !P@L }");
    assert!(model.warnings().unwrap().to_string().contains("no process is ever at `L`"));
}

#[test]
fn a_settled_formula_is_not_evaluated_further() {
    let verdict = |formula| {
        load(&format!("byte a[2], i; active proctype P() {{ i = 2; a[0] = 0 }} ltl {{ {formula} }}")).check().verdict()
    };
    assert_eq!((verdict("a[i] == 0"), verdict("[] (a[i] == 0)")), (Verdict::Holds, Verdict::Violated));
}

#[test]
fn a_closure_sees_a_hidden_variable() {
    let mut model = load("hidden byte h; active proctype P() { h = 1; skip }");
    model.invariant("zero", |s| s.int("h") == 0);
    assert_eq!(model.check().assert_violated("zero").len(), 1);
}
