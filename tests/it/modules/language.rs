//! What each form of the language means, and which texts are refused.

use spin_dsl::Fault;
use spin_dsl::prelude::*;

use super::{assert_mentions, parsed};
use crate::support::refusal;

/// The value that `expr` has in state 0, or its fault.
fn evaluate(expr: &str) -> String {
    let mut model = parsed(&format!(
        "enum Way {{ Up, Down }} const N = 2 + 1;
         output k: -9..=9 = -7; output zero: 0..=1 = 0; output way: Way = Down;
         output a: [0..=9; N] = [4, 5, 6]; output grid: [[0..=9; Way]; 1..=2] = [[1, 2], [3, 4]];
         define twice(x: int) = x + x;
         define value = {expr};"
    ));
    model.reachable("start", |_| true);
    let report = model.check();
    match report.property("assertions").trace() {
        Some(trace) => trace.fault().unwrap().to_string(),
        None => report.witness("start").last().get("value").to_string(),
    }
}

#[test]
fn expressions() {
    for (expr, expected) in [
        ("1 + 2 * 3 - 4 - 1", "2"),
        ("[k / 2, k % 2, 7 / -2, 7 % -2, k / -2]", "[-3, -1, -3, 1, 3]"),
        ("[min(k, 2), max(k, 2), abs(k), -k, twice(k + 1)]", "[-7, 2, 7, 7, -12]"),
        ("int(k < 0) + int(k >= 0) * 10 + 0x10 + 1_000", "1017"),
        ("[false => false => false, true || false && false, !true == false]", "[true, true, true]"),
        ("if k > 0 { Up } else if way == Way::Down { way } else { Up }", "Down"),
        ("[grid[2][Up], grid[1][way], a[N - 1], [7, 8][zero]]", "[3, 2, 6, 7]"),
        ("[a == [4, 5, 6], a != [4; 3], grid[1] == grid[2]]", "[true, true, false]"),
        ("[forall i: 0..N => a[i] > 3, forall i: 0..N => a[i] > 4]", "[true, false]"),
        ("exists i in 1..=2, w in Way => grid[i][w] == 4 && w == way", "true"),
        ("[k in -7..0, k in -9..-7, way in {Up}, k in {1, -7}]", "[true, false, false, true]"),
        ("zero != 0 && 1 / zero == 1 || (zero != 0 => a[k] == 0)", "true"),
        ("exists i: 0..9 => a[i] == 6", "true"),
        ("k / zero", "division by zero"),
        ("k % zero", "division by zero"),
        ("a[N]", "the index 3 is outside `0..=2`"),
        ("grid[zero][Up]", "the index 0 is outside `1..=2`"),
        ("k * 0x7fff_ffff_ffff_ffff > 0", "false"),
        ("k * 1_000_000_000", "-7000000000"),
        ("a[k * 0x2000_0000_0000_0000]", "the index -16140901064495857664 is outside `0..=2`"),
    ] {
        assert_eq!(evaluate(expr), expected, "{expr}");
    }
}

#[test]
fn choices_give_exactly_their_values() {
    for (text, states) in [
        ("output x: 0..=9;", 10),
        ("output x, y: bool; output z: bool = x && y;", 4),
        ("input a: [{P, Q, R}; 2];", 9),
        ("output x: 0..=9 in 2..5;", 3),
        ("output x: 0..=9 in { v | v % 4 == 1 };", 3),
        ("output x: 0..=9 = 0; transition { x == 0 => { next(x) in {3, 5, 3} } else => {} }", 3),
        ("output x: 0..=9 = 0; transition { x == 0 => { next(x) in x + 2..=x + 4 } else => {} }", 4),
        ("output x: 0..=9 = 6; transition { true => { next(x) in { v | v >= x } } }", 4),
        ("output x: 0..=9 = 0; transition { true => { next(x) in any } }", 10),
        ("output x: 0..=9 = 0; transition { x < 2 => { next(x) = x + 1 } x == 0 => { next(x) = 7 } else => {} }", 4),
        ("output x: 0..=9 = 0; transition { x == 0 => { next(x) = 1 } else => { next(x) = max(x, 2 - 2 * x) } }", 2),
        ("parameter p: 1..=5; axiom p != 2; output x: 0..=5 = 0; transition { true => { next(x) = p } }", 8),
        ("output x, y: 0..=2 = 0; transition { true => { next(y) = next(x); next(x) in 0..=2 } }", 3),
    ] {
        let report = parsed(text).check();
        assert_eq!((report.verdict(), report.states()), (Verdict::Holds, states), "{text}");
    }
}

#[test]
fn assignments_read_the_state_before_and_updates_of_elements_add_up() {
    let mut model = Model::from_modules([module! {
        output a: [0..=9; 3] = [1, 2, 3];
        output grid: [[bool; 2]; 2] = [[false; 2]; 2];
        output i: 0..=1 = 0;
        transition {
            true => {
                next(i) = 1;
                next(a[i]) = a[2]; next(a)[2] = a[i];
                next(grid[i][1]) = true; next(grid[i][0]) = next(a[i]) == 3;
            }
        }
    }]);
    model.reachable("stepped", |s| s.bool("i"));
    let report = model.check();
    let state = report.witness("stepped").last();
    assert_eq!(format!("{state:?}"), "{ a = [3, 2, 1], grid = [[true, true], [false, false]], i = 1 }");
    assert_eq!((state.int("a[2]"), state.bool("grid[0][1]")), (1, true));
}

#[test]
fn a_value_that_leaves_its_range_is_a_violation() {
    for (text, steps, fault) in [
        ("output n: 0..=2 = 0; transition { true => { next(n) = n + 1 } }", 3, "`n` would be 3, which is outside"),
        ("output n: 0..=2 = 0; transition { true => { next(n) in n..=n + 2 } }", 2, "`n` would be 3"),
        ("output n: 0..=2 = 0; transition { true => { next(n) in {0, -1} } }", 1, "`n` would be -1"),
        ("output a: [0..=1; 2] = [0, 1]; transition { true => { next(a[1]) = 2 } }", 1, "`a` would be [0, 2]"),
        ("output n: 0..=2 = 0; define d: 0..=1 = n; transition { true => { next(n) = 2 } }", 1, "`d` would be 2"),
        ("output n: 0..=2 = 3;", 0, "`n` would be 3"),
        ("output n: 0..=2 in { v | v > 2 };", 0, "the system has no runs"),
    ] {
        let report = parsed(text).check();
        let trace = report.assert_violated("assertions");
        assert_eq!(trace.len(), steps, "{text}");
        assert_mentions(&trace.to_string(), fault);
        assert_ne!(report.property("end-states").verdict(), Verdict::Violated, "{text}");
    }
}

#[test]
fn every_guard_is_evaluated() {
    let report = parsed("input x: 0..=1; transition { true => {} 1 / x == 1 => {} }").check();
    assert_eq!(report.assert_violated("assertions").fault(), Some(&Fault::DivisionByZero));
}

#[test]
fn a_system_that_cannot_step_is_a_deadlock() {
    for (text, steps) in [
        ("output n: 0..=5 = 0; transition { n < 3 => { next(n) = n + 1 } }", 3),
        ("output n: 0..=2 = 0; transition { true => { next(n) in { v | v > n } } else => {} }", 1),
        ("input x: 0..=3; transition { next(x) > x => {} }", 0),
        ("transition {}", 0),
    ] {
        assert_eq!(parsed(text).check().assert_violated("end-states").len(), steps, "{text}");
    }
    parsed("input x: 0..=3; transition { next(x) >= x => {} }").check().assert_holds();
}

#[test]
fn rust_values_give_sizes_thresholds_and_variants() {
    const SLOTS: usize = 3;
    let ring = |last: i64, skips: bool| {
        Model::from_modules([module! {
            output at: 0..=#last = 0;
            local marks: [bool; #SLOTS] = [false, false, false];
            transition { true => { next(at) = (at + 1 + int(#skips)) % #(last + 1); next(marks[#SLOTS - 1]) = false } }
        }])
    };
    assert_eq!([ring(5, false).check().states(), ring(5, true).check().states()], [6, 3]);
    assert_mentions(&refusal(&ring(-1, false)), "the range `0..=-1` is empty");
    assert_mentions(&refusal(&Model::from_modules([module! { output b: bool = #SLOTS; }])), "expected `bool`");
}

#[test]
fn mistakes_are_named() {
    for (text, message) in [
        ("input a: bool; local a: bool;", "`a` is declared twice"),
        ("define a = b; define b = !a;", "is defined in terms of itself"),
        ("define f(x: int) = f(x);", "`f` is defined in terms of itself"),
        ("output a: bool = b; output b: bool = a;", "`a` depends on itself, through `b`"),
        ("output a: bool; transition { next(a) => { next(a) = true } }", "depends on itself, through the guards"),
        ("output a: bool; transition { true => { next(a) = !next(a) } }", "`next(a)` depends on itself"),
        ("input a: bool; define d = next(a);", "cannot use `next`"),
        ("input a: bool; axiom a;", "an axiom can read only functions and parameters"),
        ("input n: 0..=3; output a: [bool; n];", "expected a constant"),
        ("output a: [bool; 2] = [true; 3];", "expected `[bool; 2]`, found `[bool; 3]`"),
        ("output a: [[bool; 1000]; 1000];", "an array can hold at most 65536 values"),
        ("input a: {P, Q}; input b: {Q, R}; define d = Q;", "is a variant of several enumerations"),
        ("input a: {P, Q}; input b: {R, S}; define d = a == R;", "expected `{P, Q}`, found `{R, S}`"),
        ("input x: real; input n: int; define d = x < n / 2;", "this quotient of integers meets a real"),
        ("input x: real; define d = x % 2;", "`%` needs integers"),
        ("output a: bool; transition { true => { next(a) = true; next(a) = false } }", "assigns `a` twice"),
        ("transition { else => {} true => {} }", "`else` must be the last command"),
        ("define d = 1 < 2 < 3;", "comparisons cannot be chained"),
        ("define d = 99999999999999999999;", "is not a number that a module can hold"),
        ("define d = #N;", "can be spliced only into `module!`"),
        ("input a: bool; transition { a => {", "found the end of the module"),
    ] {
        assert_mentions(&Module::parse(text).expect_err(text).to_string(), message);
    }
}

#[test]
fn what_is_too_deep_or_too_large_is_refused_and_a_long_conjunction_is_not() {
    let doubling: String = (1..40).map(|i| format!("define f{i}(x: int) = f{0}(x) + f{0}(x);", i - 1)).collect();
    let backwards: String = (0..5_000).map(|i| format!("define d{i} = d{};", i + 1)).collect();
    for (text, message) in [
        (format!("define d = {}1;", "(".repeat(50_000)), "nested more than 200 levels"),
        (format!("define d = {}1;", "-".repeat(50_000)), "nested more than 200 levels"),
        (format!("define d = 1{};", " - 1".repeat(50_000)), "nested more than 200 levels"),
        (format!("input a: {}", "[".repeat(50_000)), "nested more than 200 levels"),
        (format!("{backwards} define d5000 = 1;"), "nested more than 200 levels"),
        (format!("define f0(x: int) = x; {doubling}"), "grows to more than 1000000 operations"),
    ] {
        assert_mentions(&Module::parse(&text).expect_err(message).to_string(), message);
    }
    parsed(&format!("input a: bool; define d = a{};", " && a".repeat(2_000))).check().assert_holds();
    parsed(&format!("input a: 0..=1; define d = a{};", " - a".repeat(190))).check().assert_holds();
}

#[test]
fn too_many_values_to_try_are_left_to_other_engines() {
    for (text, message) in [
        ("input x: 0..=1_000_000_000;", "`x` can take any value of `0..=1000000000`"),
        ("input x, y: 0..=9999;", "its inputs can take more than"),
        ("output x, y: 0..=9999;", "initial states"),
    ] {
        assert_mentions(&parsed(text).checker().engine(Engine::Explicit).try_run().unwrap_err().to_string(), message);
        parsed(text).check().assert_holds();
    }
}
