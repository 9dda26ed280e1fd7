//! The models that SPIN gets wrong, each with the answer that its text means.

use spin_dsl::Fault;
use spin_dsl::prelude::*;

fn probe(name: &str) -> Model {
    Model::load(format!("models/semantics/bug-{name}.pml")).unwrap()
}

fn check(text: &str) -> Report {
    Model::from_promela(text).unwrap().checker().reduce(false).run()
}

#[test]
fn a_late_array_declaration_sets_every_element() {
    probe("decl-midbody-array").check().assert_holds();
}

#[test]
fn a_d_step_can_open_with_an_assignment_among_its_options() {
    probe("dstep-guard-ignores-assignment").check().assert_holds();
}

#[test]
fn an_else_in_an_escape_waits_for_its_siblings() {
    probe("escape-else-always-fires").check().assert_holds();
}

#[test]
fn a_goto_as_an_escape_fires_at_once() {
    let report = probe("escape-goto-borrows-guard").check();
    let deadlock = report.assert_violated("end-states");
    assert_eq!((deadlock.len(), deadlock.last().int("x")), (1, 0));
}

#[test]
fn globals_are_initialised_in_text_order() {
    probe("global-initialiser-order").check().assert_holds();
    check("int a = 5; byte b = a + 1; init { assert(b == 6); a = 0; b = 0 }").assert_holds();
}

#[test]
fn a_label_on_a_guard_marks_the_place_after_it_with_a_warning() {
    let model = probe("label-on-guard-moves");
    assert!(model.warnings().unwrap().to_string().contains("marks the place after it"));
    model.check().assert_holds();
}

#[test]
fn the_outer_escape_wins_at_the_entry_of_a_block() {
    probe("nested-escape-loses-priority").check().assert_holds();
}

#[test]
fn a_d_step_that_opens_with_an_assertion_cannot_split_a_handshake() {
    let text = "chan c = [0] of { bit };
        active proctype alone() { end: c!1; c?_; assert(false) }
        active proctype bystander() { d_step { assert(true); skip } }";
    check(text).assert_holds();
}

#[test]
fn run_gives_the_declared_priority() {
    probe("run-ignores-declared-priority").check().assert_holds();
}

#[test]
fn a_short_constant_select_is_one_step_anywhere() {
    // The initial state, and then three values, before and after the process has gone.
    let inline = "inline pick(v) { select (v : 1 .. 1 + 2) } byte my_value; init { pick(my_value) }";
    assert_eq!(check(inline).states(), 1 + 3 + 3);
}

#[test]
fn what_spin_refuses_though_meaningful_is_accepted() {
    for text in [
        "byte n; init { atomic { again: n++; if :: n < 3 -> goto again :: else fi }; assert(n == 3) }",
        "byte n; init { goto step; assert(false); step: d_step { n++; n++ }; assert(n == 2) }",
        "byte n; init { do :: break od; d_step { n++; n++ }; assert(n == 2) }",
        "init { do :: skip od }",
        "chan a = [1] of { bit }, b; init { b = a; b!1; a?1 }",
    ] {
        check(text).assert_holds();
    }
}

#[test]
fn what_c_leaves_undefined_is_a_fault_or_wraps() {
    for (statement, fault) in [
        ("n = 1 / n", Fault::DivisionByZero),
        ("n = 1 % n", Fault::DivisionByZero),
        ("n = 1 << n + 32", Fault::Shift(32)),
        ("d_step { do :: n = 1 - n od }", Fault::DStepLoops),
    ] {
        let report = check(&format!("init {{ int n; {statement} }}"));
        assert_eq!(report.assert_violated("assertions").fault(), Some(&fault));
    }
    check("init { int n = 2147483647; assert(n + 1 < n); n = -n - 1; assert(n / -1 == n) }").assert_holds();
}

#[test]
fn an_endless_atomic_loop_does_not_hang_the_search() {
    check("byte n; init { atomic { do :: n = 1 - n :: n = 0 od } }").assert_holds();
}

#[test]
fn the_first_line_that_truncates_is_named() {
    let report = check("byte n = 255;\ninit {\n  n++;\n  n--;\n  assert(n == 255) }");
    report.assert_holds();
    assert_eq!(report.notes(), ["<model>:3 stores a value that does not fit, so it wraps"]);
}

#[test]
fn a_false_promise_of_exclusive_access_hides_nothing() {
    let text = "chan c = [2] of { byte };
        active [2] proctype sender() { xs c; c!_pid }
        active proctype receiver() { byte first; c?first; assert(first == 0) }";
    check(text).assert_violated("assertions");
}

/// `pan` stops at each of these because its reduction could not cope, though no other process uses a reserved end.
#[test]
fn a_promise_of_exclusive_access_that_is_kept_is_no_error() {
    for (capacity, send, receive) in [(1, "empty(c) -> c!1", "c?[1] -> c?1"), (1, "c!!1", "c??1"), (0, "c!1", "c?1")] {
        let processes = format!("active proctype s() {{ xs c; {send} }} active proctype r() {{ xr c; {receive} }}");
        check(&format!("chan c = [{capacity}] of {{ bit }}; {processes} ltl {{ [] (len(c) < 2) }}")).assert_holds();
    }
}

#[test]
fn a_hidden_value_that_no_later_step_needs_is_not_state() {
    for body in [
        "d_step { if :: x == 0 -> h = 1 :: else -> h = 2 fi; x = h % 2 }",
        "atomic { if :: h = 1 :: h = 3 fi; x = (x + h) % 2 }",
        "atomic { if :: r.a = 1 :: r.a = 3 fi; r.b[1] = r.a; x = (x + r.b[1]) % 2 }",
        "atomic { h++; r.b[x] = r.b[x] + h; printf(\"%d\", h); x = 1 - x }",
    ] {
        let globals = "typedef R { byte a, b[2] }; hidden R r; hidden int h; bit x;";
        assert_eq!(check(&format!("{globals} init {{ do :: {body} od }}")).states(), 2, "{body}");
    }
}

#[test]
fn a_hidden_value_that_a_later_step_needs_is_kept() {
    for body in [
        "CHOOSE; assert(h != 2)",
        "CHOOSE; g = h; assert(g != 2)",
        "CHOOSE; g = 1 / (h - 2)",
        "CHOOSE; a[h] = 0",
        "CHOOSE; printf(\"%d\", a[h])",
        "CHOOSE; d_step { if :: g == 1 -> h = 0 :: else fi; assert(h != 2) }",
        "CHOOSE; run reader()",
        "CHOOSE; run guarded()",
        "atomic { CHOOSE; timeout; assert(h != 2) }",
        "atomic { CHOOSE; run listener(); if :: meet!0 :: else fi; assert(h != 2) }",
        "atomic { CHOOSE; a[1] = h }; d_step { a[g] = 0; assert(a[1] != 2) }",
    ] {
        let processes = [
            ("reader", "proctype reader() { byte seen = h; assert(seen != 2) }"),
            ("guarded", "proctype guarded() provided (h == 2) { assert(false) }"),
            ("listener", "chan meet = [0] of { bit }; proctype listener() { meet?_ }"),
        ];
        let process = processes.iter().find(|(name, _)| body.contains(name)).map_or("", |(_, text)| text);
        let text =
            format!("#define CHOOSE if :: h = 1 :: h = 2 fi\nhidden byte g, h, a[2]; {process} init {{ {body} }}");
        assert_eq!(check(&text).property("assertions").verdict(), Verdict::Violated, "{body}");
    }
}

#[test]
fn a_hidden_value_that_a_claim_assigns_is_cleared_by_cached_steps_too() {
    // The claim marks `noted` only late, when the steps of `flip` have long been cached.
    let model = Model::from_promela(
        "hidden byte noted; short n; bit b;
        active proctype count() { end: do :: d_step { n < 3000; n++ } od }
        active proctype flip() { do :: b = !b od }
        never { do :: d_step { n >= 2500; noted = 1 + b } :: n < 2500 :: n == 2999 && b -> break od }",
    );
    let report = model.unwrap().checker().reduce(false).audit().run();
    assert_eq!(report.assert_violated("never_0").len(), 3000);
}
