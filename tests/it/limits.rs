//! Models at and past the stated limits, from text to verdict, on the 2 MiB stack of a test's thread.

use spin_dsl::prelude::*;
use spin_dsl::{Fault, Reason, Store};

#[track_caller]
fn refused(text: &str, expected: &str) {
    let error = Model::from_promela(text).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn the_deepest_nesting_is_checked() {
    for [open, core, close] in [
        ["(1 + ", "x", ")"],
        ["! ", "x", ""],
        ["a[", "x", "]"],
        ["", "x", " - x"],
        ["(x -> x : ", "x", ")"],
        ["(x || ", "x", ")"],
        ["c?[eval(", "x", ")]"],
        ["pc_value(", "x", ")"],
        ["{", "x = 0", "}"],
        ["atomic {", "x = 0", "}"],
        ["d_step {", "x = 0", "}"],
        ["if :: ", "x = 0", " fi"],
        ["do :: ", "x = 0", "; break od"],
        ["for (x : 0 .. 0) {", "skip", "}"],
        ["", "x = 0", " unless x"],
        ["x unless {", "x = 0", "}"],
    ] {
        let load = |depth| {
            let nest = [&open.repeat(depth), core, &close.repeat(depth)].concat();
            let statement = if core == "x" { format!("x = {nest}") } else { nest };
            let globals = "hidden int x; byte a[1]; chan c = [1] of { byte };";
            Model::from_promela(&format!("{globals} init {{ c!0; {statement}; assert(false) }}"))
        };
        let deepest = Vec::from_iter(1..1000).partition_point(|&depth| load(depth).is_ok());
        assert!(deepest > 60, "{open}{core}{close}");
        assert!(load(deepest + 1).unwrap_err().to_string().contains("nested more than"));
        load(deepest).unwrap().check().assert_violated("assertions");
    }
}

#[test]
fn data_that_is_too_large_is_refused() {
    refused("int a[2147483647]; init { skip }", "an array's length must be");
    refused("int a[3000000]; init { skip }", "a state is too large");
    refused("chan c = [3000000] of { int }; init { skip }", "a state is too large");
    refused("chan c[300] = [1] of { bit }; init { skip }", "at most 255 channels");
    refused("active [200] proctype P() { int a[50000]; skip }", "the initial state takes more than");
    refused("active [200] proctype P() { skip } active [200] proctype Q() { skip }", "more than 255 processes");
    let doubling = numbered(40, |n| format!("typedef T{} {{ T{n} a, b }};", n + 1));
    refused(&format!("typedef T0 {{ byte a }}; {doubling} init {{ skip }}"), "a typedef must take");
}

#[test]
fn a_state_that_grows_too_large_leaves_the_check_incomplete() {
    let text = "proctype P() { chan c = [3000000] of { byte }; run P() } init { run P() }";
    let report = Model::from_promela(text).unwrap().check();
    assert_eq!((report.verdict(), report.reason()), (Verdict::Incomplete, Some(&Reason::Limit(Fault::StateTooLarge))));
}

/// Three statements give five states.
#[test]
fn every_lossless_store_takes_a_long_state() {
    let text = "int pixels[70000]; init { pixels[69999] = 7; printf(\"%d\", pixels[69999]); assert(pixels[0] == 0) }";
    let model = Model::from_promela(text).unwrap();
    for store in [Store::Auto, Store::Exact, Store::Tree, Store::Automaton] {
        let report = model.checker().reduce(false).store(store).run();
        assert_eq!((report.verdict(), report.states()), (Verdict::Holds, 5), "{store:?}");
    }
}

#[test]
fn a_text_that_implies_too_much_is_refused() {
    let name = "n".repeat(10_000);
    refused(&format!("byte {name}[100000]; init {{ skip }}"), "spelt out, the model grows");
    let sends = "c!t;".repeat(10_000);
    let record = format!("typedef T {{ byte {name}[1000] }}; T t; chan c = [0] of {{ T }};");
    refused(&format!("{record} init {{ {sends} }}"), "spelt out, the model grows");
    let (steps, options) = ("x++;".repeat(3000), ":: x > 1 ".repeat(3000));
    refused(&format!("byte x; init {{ {{ {steps} }} unless {{ if {options} fi }} }}"), "spelt out, the model grows");
}

#[test]
fn labels_and_jumps_may_be_many() {
    let calls =
        format!("inline f() {{ goto over; assert(false); over: x++ }} int x; init {{ {} }}", "f();".repeat(5000));
    let chain = numbered(5000, |n| format!("L{n}: goto L{};", n + 1));
    let entries = numbered(5000, |n| format!(":: x == 0 -> goto L{n} "));
    for text in [calls, format!("int x; init {{ if {entries} fi; {chain} L5000: x++ }}")] {
        Model::from_promela(&text).unwrap().check().assert_holds();
    }
}
