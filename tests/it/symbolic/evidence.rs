//! What is shown for a violation, a proof and a failed induction.

use insta::assert_snapshot;
use spin_dsl::Reason;
use spin_dsl::prelude::*;

use super::{assuming, each_state, induction, needs, parse, proved, require, violated};

#[test]
fn a_counterexample_has_fractions_names_and_functions() {
    let mut model = Model::from_modules([module! {
        function gain(int) -> real;
        axiom gain(0) == 1.0 / 3 && gain(1) == -0.25;
        output mode: {Idle, Busy} = Idle;
        output n: int = 0;
        output sum: real = 0;
        transition { true => { next(mode) = Busy; next(n) = n + 1; next(sum) = sum + gain(n) } }
    }]);
    model.observe("p", each_state("input n: int; input sum: real;", "n < 2 || sum > 0.1"));
    assert_snapshot!(induction(&model).run().property("p"));
}

#[test]
fn numbers_can_be_of_any_size() {
    let model =
        Model::from_modules([parse("output n: int = 1; transition { true => { next(n) = n * 1000000000000000000 } }")]);
    let trace = violated(&model, each_state("input n: int;", "n / 1000000000000000000 / 1000000000000000000 < 2"), 3);
    assert_eq!(trace.last().get("n").to_string(), format!("1{}", "0".repeat(54)));
}

#[test]
fn an_irrational_counterexample_is_neither_shown_nor_denied() {
    let mut model = Model::from_modules([parse("input x: real;")]);
    model.observe("p", each_state("input x: real;", "x * x != 2"));
    assert_eq!(model.check().property("p").reason(), Some(&Reason::Irrational));
}

#[test]
fn a_counterexample_to_induction_is_labelled_and_is_no_violation() {
    let mut model = Model::from_modules([parse("output n: int = 0; transition { true => { next(n) = n + 2 } }")]);
    model.observe("p", each_state("input n: int;", "n != 5"));
    let report = induction(&model).max_depth(2).run();
    let property = report.property("p");
    assert_eq!((property.verdict(), property.trace().is_none()), (Verdict::Incomplete, true));
    let states = property.counterexample_to_induction().unwrap().states();
    assert_eq!(states.map(|state| state.int("n")).collect::<Vec<_>>(), [1, 3, 5]);
    assert_snapshot!(property);
    assert!(report.to_html().contains("counterexample to induction, from a state that may be unreachable"));
    assert_eq!(induction(&model).run().reason(), Some(&Reason::NotInductive(20)));
}

#[test]
fn a_proof_needs_what_its_lemmas_need_and_no_more() {
    const ALL: &str = "input x, y, u: int;";
    let mut model = Model::from_modules([module! {
        input u: int;
        output x, y: int = 0;
        transition { true => { next(x) = x + y; next(y) = y + u } }
    }]);
    model.lemma("y is natural", each_state(ALL, "y >= 0"));
    let model = assuming(&model, &["u < 9", "u > 0", "u > 1"].map(|it| (it, each_state(ALL, it))), &[]);
    let report = proved(&model, each_state(ALL, "x >= 0"), 1);
    assert_eq!(needs(&report), ["u > 0"]);
    assert_eq!(report.property("p").to_string(), "p: holds, by 1-induction, given `u > 0`");
    assert!(needs(&proved(&model, each_state(ALL, "x == x"), 1)).is_empty());
}

#[test]
fn a_quantifier_that_could_only_be_sampled_is_owned_up_to() {
    let design = parse("function f(int) -> int; axiom forall a: int => f(a) >= 0; output n: int = f(1);");
    let mut model = Model::from_modules([design]);
    model.observe("p", each_state("input n: int;", "n != 0"));
    let report = model.check();
    assert_eq!(report.assert_violated("p").len(), 0);
    assert!(report.notes().iter().any(|note| note.contains("re-evaluated only")), "{report}");
}

#[test]
fn a_solvers_report_can_be_drawn() {
    let design = parse("input x: real; output n: 0..=1 = 0; transition { true => { next(n) = n + 1 } }");
    let report =
        require(&Model::from_modules([design]), each_state("input x: real; input n: int;", "n == 0 || 3 * x != 1"));
    let folder = tempfile::tempdir().unwrap();
    report.write_html(folder.path().join("report.html")).unwrap();
    assert!(std::fs::read_to_string(folder.path().join("report.html")).unwrap().contains("1/3"));
    assert!(report.assert_violated("assertions").chart().to_string().contains("next(n) = n + 1"));
}

/// No function from the integers into the naturals rises for ever, but a solver cannot find that out.
#[test]
fn axioms_that_are_not_known_to_be_consistent_prove_nothing() {
    let design = |result| {
        let rises = "axiom forall a: int, b: int => a > b => f(a) > f(b);";
        Model::from_modules([parse(&format!("function f(int) -> {result}; {rises} define gain = f(1) - f(0);"))])
    };
    proved(&design("int"), each_state("input gain: int;", "gain > 0"), 1);
    let report = require(&design("nat"), each_state("input gain: int;", "gain > 0"));
    assert_eq!(report.property("p").reason(), Some(&spin_dsl::Reason::ConsistencyUnknown), "{report}");
}

#[test]
fn an_input_that_is_renamed_to_an_element_reads_it() {
    let copy = parse("input a: int; define b = a;").rename("a", "r[1]");
    let model = Model::from_modules([copy, parse("output r: [int; 2] = [4, 5];")]);
    violated(&model, each_state("input b: int;", "b != 5"), 0);
    require(&model, each_state("input b: int;", "b == 5")).assert_holds();
}
