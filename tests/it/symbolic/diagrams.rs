//! Binary decision diagrams.

use spin_dsl::prelude::*;
use spin_dsl::{Checker, Reason};

use super::{each_state, parse};

fn diagram(model: &Model) -> Checker<'_> {
    model.checker().engine(Engine::Diagram)
}

#[test]
fn arithmetic_is_rusts() {
    type Apply = fn(i32, i32) -> i32;
    let operators: [(&str, Apply); 7] = [
        ("a + b", |a, b| a + b),
        ("a - b", |a, b| a - b),
        ("a * b", |a, b| a * b),
        ("a / b", |a, b| a / b),
        ("a % b", |a, b| a % b),
        ("min(a, -b)", |a, b| a.min(-b)),
        ("max(abs(a), b)", |a, b| a.abs().max(b)),
    ];
    for (text, apply) in operators {
        // The types are too wide for a product to be split into cases.
        let mut model =
            Model::from_modules([parse("output a: -70..=70 in {-70, -7, 0, 64}; output b: -40..=40 in {-33, -1, 7};")]);
        let pairs = [-70, -7, 0, 64].into_iter().flat_map(|a| [-33, -1, 7].map(|b| (a, b)));
        let rows = Vec::from_iter(pairs.map(|(a, b)| format!("a == {a} && b == {b} && c == {}", apply(a, b))));
        model.observe("p", each_state(&format!("input a, b: int; define c = {text};"), &rows.join(" || ")));
        let report = diagram(&model).run();
        assert_eq!((report.verdict(), report.states()), (Verdict::Holds, 12), "{text}: {report}");
    }
}

#[test]
fn wide_inputs_cost_bits() {
    let mut model = Model::from_modules([module! {
        input a, b: 0..=4294967295;
        output peak: 0..=4294967295 = 0;
        transition { true => { next(peak) = max(peak, min(a, b)) } }
    }]);
    assert_eq!(diagram(&model).run().exact_states(), (1_u128 << 96).to_string());
    model.observe("p", each_state("input peak: int;", "peak != 3000000001"));
    let report = diagram(&model).run();
    assert_eq!(report.assert_violated("p").len(), 1);
    assert_eq!(report.assert_violated("p").last().get("peak"), 3_000_000_001_u32.into());
}

fn lossy_link() -> Model {
    let mut model = Model::from_modules([module! {
        output open, arrived: bool = false;
        transition {
            deliver: open => { next(arrived) = true }
            flicker: true => { next(open) = !open }
        }
    }]);
    model.ltl("arrives", ltl!(<> arrived));
    model
}

#[test]
fn an_option_that_is_enabled_now_and_then_needs_strong_fairness() {
    let model = lossy_link();
    let weak = diagram(&model).option_fairness("deliver", Fairness::Weak).run();
    let lasso = weak.assert_violated("arrives");
    assert_eq!((lasso.cycle_start(), lasso.len()), (Some(0), 2));
    diagram(&model).option_fairness("deliver", Fairness::Strong).run().assert_holds();
    let error = diagram(&model).option_fairness("drop", Fairness::Weak).try_run().unwrap_err().to_string();
    assert!(error.contains("no label `drop`"), "{error}");
}

#[test]
fn liveness_with_no_run_to_judge_is_no_proof() {
    let mut model = lossy_link();
    model.assume("shut", each_state("input open: bool;", "!open"));
    let report = diagram(&model).run();
    assert_eq!(report.property("arrives").vacuity(), Some("no fair run keeps the assumptions for ever"));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| report.assert_holds())).is_err());
}

#[test]
fn limits_leave_the_check_incomplete() {
    let mut model =
        Model::from_modules([parse("output n: 0..=9 = 0; transition { true => { next(n) = min(n + 1, 9) } }")]);
    model.observe("p", each_state("input n: int;", "n < 5"));
    assert_eq!(diagram(&model).max_depth(4).run().property("p").reason(), Some(&Reason::DepthLimit(4)));
    assert_eq!(diagram(&model).max_depth(5).run().assert_violated("p").len(), 5);

    let mut model = Model::from_modules([parse("input a, b: 0..=65535;")]);
    model.observe("p", each_state("input a, b: int;", "a * b != 65521 * 65519 + 2"));
    assert_eq!(diagram(&model).max_memory(1 << 20).run().property("p").reason(), Some(&Reason::MemoryLimit));
}

#[test]
fn a_closure_goes_to_the_explicit_engine() {
    let mut model = lossy_link();
    model.invariant("shut", |s| !s.bool("open"));
    let report = diagram(&model).run();
    assert_eq!((report.engine(), report.assert_violated("shut").len()), (Engine::Explicit, 1));
}

/// In the order of their declarations, either would take more nodes than there is room for.
#[test]
fn arrays_are_kept_in_step_and_what_steers_them_comes_first() {
    let registers = "input d: bool; output a, b: [bool; 32] = [false; 32]; define good = a[31] == b[31];
        define shifted(r: [bool; 32]) = [for i: 0..32 => if i == 0 { d } else { r[i - 1] }];
        transition { true => { next(a) = shifted(a); next(b) = shifted(b) } }";
    let swaps = "output a, b: [bool; 24] = [false; 24]; input k: 0..24; define good = a == b;
        transition { true => { for i: 0..24 { if k == i { next(a[i]) = !a[i]; next(b[i]) = !a[i] } } } }";
    for (text, states) in [(registers, 2 << 32), (swaps, 24 << 24)] {
        let mut model = Model::from_modules([parse(text)]);
        model.observe("p", each_state("input good: bool;", "good"));
        let report = diagram(&model).max_memory(16 << 20).run();
        assert_eq!((report.verdict(), report.states()), (Verdict::Holds, states), "{report}");
    }
}
