//! What a slice lists, and that its ranges hold.

use std::ops::RangeInclusive;

use fastrand::Rng;
use spin_dsl::prelude::*;
use spin_dsl::slice::Slice;

use crate::support::{load, seeds};

fn names(slice: &Slice) -> Vec<String> {
    slice.variables.iter().map(ToString::to_string).collect()
}

/// The range that is given for `x`, which the model must declare as an `int`.
fn range(text: &str) -> Option<RangeInclusive<i32>> {
    let slice = load(&format!("{text}\nactive proctype reader() {{ assert(x != 77777) }}")).slice().unwrap();
    slice.narrowings.into_iter().find(|it| it.datum.name == "x").map(|it| it.range)
}

#[test]
fn a_report_has_variables_statements_and_types() {
    let model = load(
        r#"typedef Entry { int key; short hits };
Entry table[4];
int total, cursor;
byte ready;
active proctype clerk() {
    int i, last;
    do
    :: i < 4 -> table[i].key = i; table[i].hits++; last = i; i++
    :: else -> break
    od;
    total = total + last;
    printf("%d\n", total);
    ready = 1
}
active proctype auditor() {
    ready;
    do
    :: assert(table[cursor].key == cursor); cursor = (cursor + 1) % 4
    od
}"#,
    );
    let slice = model.slice().unwrap();
    assert_eq!(names(&slice), ["table[].hits", "total", "clerk:last"]);
    insta::assert_snapshot!(slice);
}

#[test]
fn relevance_follows_the_properties_that_are_checked() {
    let model = load(
        "byte a, b, c, d; chan wire = [1] of { byte };
        active proctype P() { a++; b++; c++; d++; assert(a == 1); wire!1 }
        ltl f { [] (b < 2) }
        never n { c == 9 }
        trace { wire?eval(d) }",
    );
    let only = |checked: &[&str]| model.checker().only(checked.iter().copied()).slice().unwrap();
    assert!(model.slice().unwrap().variables.is_empty());
    assert_eq!(names(&only(&["assertions"])), ["b", "c", "d"]);
    assert_eq!(names(&only(&["f", "trace"])), ["a", "c"]);
    assert_eq!(names(&only(&["n"])), ["a", "b", "d"]);
    let statements = Vec::from_iter(only(&["f", "n", "trace"]).statements.into_iter().map(|it| it.text.to_string()));
    assert_eq!(statements, ["a++", "assert(a == 1)"]);
}

#[test]
fn what_is_needed_out_of_sight_is_not_listed() {
    let model = load(
        "byte divisor = 1, quotient, child, shown;
        inline set(v) { v = 1 }
        proctype P(byte seed) { byte grown = seed + 1; assert(grown == 2) }
        init { byte flag; divisor++; quotient = 6 / divisor; child = run P(1); set(shown); set(flag); flag }",
    );
    let slice = model.slice().unwrap();
    assert_eq!(names(&slice), ["quotient", "child", "shown"]);
    let statements = Vec::from_iter(slice.statements.iter().map(|it| (&*it.text, it.may_fault)));
    assert_eq!(statements, [("quotient = 6 / divisor", true)]);
}

#[test]
fn guards_and_remainders_bound_a_variable() {
    let cases = [
        ("do :: x < 200 -> x++ od", 0..=200),
        ("do :: x + 1 <= 300 -> x++ od", 0..=300),
        ("do :: x = (x + 1) % 100 od", 0..=99),
        ("do :: x == 40 -> x = 0 :: else -> x++ od", 0..=40),
        ("do :: x = (x < 50 -> x + 1 : 0) od", 0..=50),
        ("do :: !(x <= -30 || x > 0) -> x-- od", -30..=0),
        ("for (x : 1 .. 90) { skip }", 0..=91),
        ("do :: x = (x * 5 + 3) & 63 od", 0..=63),
        ("x = 7; x = x * x; x++", 0..=50),
    ];
    for (body, expected) in cases {
        assert_eq!(range(&format!("int x; active proctype P() {{ {body} }}")), Some(expected), "{body}");
    }
}

#[test]
fn a_guard_on_a_shared_variable_holds_only_until_another_process_can_move() {
    let twice = |body| range(&format!("int x; bit go; active [2] proctype P() {{ go = 1; do :: {body} od }}"));
    assert_eq!(twice("atomic { x < 255 -> x++ }"), Some(0..=255));
    assert_eq!(twice("x < 255 -> x++"), None);
    assert_eq!(twice("atomic { x < 255 -> go; x++ }"), None);
    assert_eq!(twice("assert(x < 255); x++"), None);
}

#[test]
fn values_are_followed_through_channels_and_parameters() {
    let relay = "int x; chan c = [1] of { int }; proctype P(int v) { c!v + 1 } init { run P(300); c?x }";
    assert_eq!(range(relay), Some(0..=301));
    assert_eq!(range("int x; chan c = [1] of { byte }; init { c!-1; c?x }").map(|it| it.contains(&255)), Some(true));
}

#[test]
fn a_field_is_as_wide_as_every_variable_of_its_typedef_needs() {
    let model = load("typedef T { int f }; T s, t; init { s.f = 1; t.f = 1000; assert(s.f < t.f) }");
    let narrowings = model.slice().unwrap().narrowings;
    assert_eq!(Vec::from_iter(narrowings.iter().map(|it| (it.narrower, it.saving))), [("short", 2); 2]);
}

#[test]
fn what_cannot_be_sliced_is_an_error() {
    let mut model = load("byte n; init { n++ }");
    model.invariant("small", |s| s.int("n") < 2);
    assert!(model.slice().unwrap_err().to_string().contains("`small` is written in Rust"));
    assert_eq!(names(&model.checker().only(["assertions"]).slice().unwrap()), ["n"]);
    assert!(model.checker().only(["absent"]).slice().unwrap_err().to_string().contains("no property `absent`"));
}

fn statement(rng: &mut Rng, depth: usize) -> String {
    let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let ([v, w], n) = ([(); 2].map(|()| pick(&["a", "b", "x", "x", "t[x & 1]"])), pick(&["1", "2", "3", "5", "(-2)"]));
    let (relation, operator) = (pick(&["<", "<=", ">", "==", "!="]), pick(&["+", "-", "*", "/", "%", "&", "|", ">>"]));
    match rng.usize(..if depth < 2 { 13 } else { 8 }) {
        0 => format!("{v} = {n}"),
        1 => format!("{v} = ({w} + 1) % {n}"),
        2 => format!("{v} < {n} -> {v}++"),
        3 => format!("{v} > {n} && {w} - 1 {relation} {v} -> {v}--"),
        4 => format!("{v} = {w} {operator} {n}"),
        5 => format!("{v} = ({v} {relation} {n} -> {v} + 1 : _pid)"),
        6 => format!("c!{w}"),
        7 => format!("c?{v}"),
        8 | 9 => format!("atomic {{ {v} < {n} -> {}; {v}++ }}", statement(rng, depth + 1)),
        10 => format!("skip; if :: {v} {relation} {n} -> {v} = 0 :: else -> {v}++ fi"),
        11 => format!("{{ {} }} unless {{ {v} {relation} {n} }}", statement(rng, depth + 1)),
        _ => format!("atomic {{ {}; {} }}", statement(rng, depth + 1), statement(rng, depth + 1)),
    }
}

#[test]
fn no_state_of_a_random_program_is_out_of_range() {
    let mut claimed = 0;
    for seed in seeds(200) {
        let mut rng = Rng::with_seed(seed);
        let (capacity, copies) = (rng.usize(..2), rng.usize(1..=2));
        let [p, q, r, s] = [(); 4].map(|()| statement(&mut rng, 0));
        let text = format!(
            "int a, b = 1, t[2]; chan c = [{capacity}] of {{ short }};
            active proctype P() {{ int x; do :: {p} :: {q} :: assert(a + b + x + t[0] != 77777) od }}
            active [{copies}] proctype Q() {{ int x = b; do :: {r}; {s} :: assert(x != 77777) od }}"
        );
        let mut model = load(&text);
        for narrowing in model.slice().unwrap().narrowings {
            let name = narrowing.datum.to_string().replace("P:", "P[0]:").replace("Q:", "Q[1]:").replace("[]", "[1]");
            claimed += usize::from(narrowing.range.start() + 1 < *narrowing.range.end());
            model.invariant(name.clone(), move |state| narrowing.range.contains(&state.int(&name)));
        }
        let report = model.checker().keep_going(true).max_states(500).run();
        let ranges = report.properties().iter().filter(|it| !spin_dsl::__private::BUILT_IN.contains(&it.name()));
        assert!(ranges.into_iter().all(|it| it.verdict() != Verdict::Violated), "seed {seed}\n{text}\n{report}");
    }
    assert!(claimed > 100, "{claimed}");
}
