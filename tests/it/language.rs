//! Corners of Promela that no model in `models/` reaches. The expected values are SPIN's.

use spin_dsl::Fault;
use spin_dsl::prelude::*;

#[track_caller]
fn holds(text: &str, states: usize) {
    let report = Model::from_promela(text).unwrap().checker().reduce(false).run();
    report.assert_holds();
    assert_eq!(report.states(), states);
}

#[test]
fn an_else_that_opens_a_d_step_belongs_to_the_choice_outside() {
    holds("byte x; init { if :: x == 0 -> x = 1 :: d_step { { else -> x = 2 } } fi; assert(x == 1) }", 5);
    let own_choice = "byte x; init { if :: x == 0 :: d_step { if :: x == 3 :: else -> x = 2 fi } fi; assert(x == 0) }";
    Model::from_promela(own_choice).unwrap().check().assert_violated("assertions");
}

#[test]
fn last_and_timeout_do_not_change_within_a_d_step() {
    let last = "byte a; active proctype P() { end: false }
        active proctype Q() { d_step { a = 1; if :: _last == 0 -> a = 0 :: else fi }; assert(a == 0) }";
    holds(last, 4);
    holds("byte a; init { d_step { timeout; a = 1; if :: timeout -> a = 0 :: else fi }; assert(a == 0) }", 4);
    holds("byte a; init { atomic { timeout; a = timeout }; assert(a == 0) }", 4);
}

#[test]
fn of_two_options_with_escapes_the_last_wins() {
    holds("byte x; init { if :: { x = 1 } unless { x = 2 } :: { x = 3 } unless { x = 4 } fi; assert(x == 4) }", 4);
}

#[test]
fn a_jump_to_a_labelled_for_keeps_the_counter() {
    let text =
        "byte n; init { byte i; L: for (i : 0 .. 1) { n++ }; if :: i < 3 -> i = 3; goto L :: else fi; assert(n == 2) }";
    holds(text, 15);
}

#[test]
fn loops_over_channels_in_one_block_share_a_counter() {
    let text = "typedef T { bit b }; chan c = [1] of { T };
        init { T t; c!t; if :: for (t in c) { skip } :: for (t in c) { skip } fi; c?t }";
    holds(text, 17);
}

#[test]
fn a_goto_means_the_label_of_its_own_call() {
    let text = "byte n; inline twice() { n++; again: n++; if :: n % 3 != 0 -> goto again :: else fi }
        init { twice(); twice(); assert(n == 6) }";
    holds(text, 13);
}

#[test]
fn a_variable_that_nothing_assigns_still_matches_any_field() {
    let text = "byte x = 7; chan c = [1] of { byte }; init { c!1; assert(c?[x] && !(c?[eval(x)])) }";
    holds(text, 4);
}

#[test]
fn declarations_see_what_precedes_them() {
    holds("byte n = 2; byte a[n]; init { a[1] = 1; n = 3 }", 4);
    holds("init { byte x; x = 1 } byte x; active proctype P() { x = 2 }", 7);
}

#[test]
fn what_spin_ignores_is_ignored() {
    holds("typedef T { byte a; byte b = 3 }; init { T t[2] = 7; assert(t[0].a == 0 && t[1].b == 3) }", 3);
    holds("byte x; init { d_step { { x = 1; x = 2 } unless { x == 1 } }; assert(x == 2) }", 4);
    holds("byte a[2] = { 1, 2, 3 }; init { assert(a[1] == 2) }", 3);
}

#[test]
fn a_short_message_is_a_fault_only_when_it_is_sent() {
    holds("chan c = [1] of { byte, byte }; init { if :: skip :: false -> c!1 fi }", 3);
    for capacity in [0, 1] {
        let model = Model::from_promela(&format!("chan c = [{capacity}] of {{ byte, byte }}; init {{ c!1 }}")).unwrap();
        let fault = Fault::FieldCount { expected: 2, found: 1 };
        assert_eq!(model.check().assert_violated("assertions").fault(), Some(&fault));
    }
}
