//! PDR, generated invariants, and the engines side by side.

use spin_dsl::Solver;
use spin_dsl::prelude::*;

use super::{each_state, induction, parse};

const INPUTS: &str = "input x, y: int; input mode: {Idle, Up, Down};";

/// `y` follows `x` up and down again, which no k shows.
fn shuttle() -> Model {
    let mut model = Model::from_modules([module! {
        input turn: bool;
        output x, y: int = 0;
        output mode: {Idle, Up, Down} = Idle;
        transition {
            mode == Idle => { next(mode) = Up }
            mode == Up && !turn => { next(x) = x + 1; next(y) = y + 1 }
            mode == Up && turn => { next(mode) = Down }
            mode == Down && x != 0 => { next(x) = x - 1; next(y) = y - 1 }
            else => { next(mode) = Idle }
        }
    }]);
    model.observe("p", each_state(INPUTS, "y >= 0"));
    model
}

#[test]
fn an_invariant_can_be_given_back_as_a_lemma() {
    assert_eq!(induction(&shuttle()).max_depth(6).run().verdict(), Verdict::Incomplete);
    for engine in [Engine::Pdr, Engine::Invariants] {
        let (mut model, report) = (shuttle(), shuttle().checker().engine(engine).run());
        report.assert_holds();
        assert_eq!((report.engine(), report.property("p").engine()), (engine, Some(engine)));
        let invariant = report.property("p").invariant().unwrap();
        assert!(report.to_string().contains(&format!("invariant: {}", invariant[0])), "{report}");

        let conditions = Vec::from_iter(invariant.iter().filter(|it| *it != "p.ok").map(|it| format!("({it})")));
        model.lemma("found", each_state(INPUTS, &format!("y >= 0 && {}", conditions.join(" && "))));
        induction(&model).max_depth(4).run().assert_holds();
    }
}

fn timer(ty: &str, limit: usize) -> Model {
    let design = format!(
        "input a, b: 0..=65535; output t: {ty} = 0; transition {{ a > b && t < 999 => {{ next(t) = t + 1 }} else => {{}} }}"
    );
    let mut model = Model::from_modules([parse(&design)]);
    model.observe("p", each_state("input t: int;", &format!("t < {limit}")));
    model
}

#[test]
fn a_bug_behind_a_timer_is_found_at_its_depth() {
    assert_eq!(timer("int", 40).check().assert_violated("p").len(), 40);
    let mut unbounded = Model::from_modules([parse(
        "input go: bool; output t: int = 0; transition { true => { next(t) = t + int(go) } }",
    )]);
    unbounded.observe("p", each_state("input t: int;", "t < 400"));
    assert_eq!(unbounded.check().assert_violated("p").len(), 400);
    assert_eq!(timer("0..=999", 100).check().assert_violated("p").len(), 100);
    assert_eq!(timer("int", 25).checker().engine(Engine::Pdr).run().assert_violated("p").len(), 25);
}

#[test]
fn a_small_finite_model_stays_with_the_explicit_engine() {
    let model = Model::from_modules([module! { input a: 0..=3; }]);
    let report = model.checker().solver(Solver::command("no-such-solver")).run();
    assert_eq!((report.verdict(), report.engine(), report.states()), (Verdict::Holds, Engine::Explicit, 4));
}

#[test]
fn a_missing_engine_is_named_only_if_none_answers() {
    let absent = Solver::z3().at("no-such-solver");
    let report = timer("0..=999", 5).checker().solver(absent.clone()).run();
    assert_eq!((report.engine(), report.assert_violated("p").len(), report.notes().len()), (Engine::Diagram, 5, 0));

    let mut model = Model::from_modules([parse("input a, b: 0..=65535;")]);
    model.observe("p", each_state("input a, b: int;", "a * b != 65521 * 65519 + 2"));
    let report = model.checker().solver(absent).max_memory(1 << 20).run();
    assert_eq!(report.verdict(), Verdict::Incomplete);
    assert!(report.notes().iter().any(|it| it.contains("apt install z3")), "{report}");
}

#[test]
fn a_solver_takes_any_safety_formula() {
    let mut model = shuttle();
    model.ltl("turns", ltl!([] (mode == Up && turn -> X (mode == Down))));
    model.ltl("never rests", ltl!([] (mode == Down -> X X (mode != Idle))));
    let report = model.check();
    assert_eq!(report.property("turns").verdict(), Verdict::Holds);
    // Idle, Up, Up, Down with `x` at 1, Down at 0, Idle
    assert_eq!(report.assert_violated("never rests").len(), 5);
}

#[test]
fn pdr_refuses_what_spacer_cannot_take() {
    let model = Model::from_modules([module! { function f(int) -> int; define x = f(0); }]);
    assert!(model.checker().engine(Engine::Pdr).try_run().unwrap_err().to_string().contains("uninterpreted"));
    let error = shuttle().checker().engine(Engine::Pdr).solver(Solver::cvc5()).try_run().unwrap_err();
    assert!(error.to_string().contains("needs z3"), "{error}");
}
