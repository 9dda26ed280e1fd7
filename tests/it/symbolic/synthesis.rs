//! Finding parameters.

use spin_dsl::prelude::*;
use spin_dsl::{Reason, Synthesis};

use super::{each_state, induction, parse};

fn tank(low: u8, high: u8) -> Model {
    let mut model = Model::from_modules([module! {
        parameter T: int;
        input drain: 0..=3;
        output level: int = 5;
        transition { true => { next(level) = level - drain + if level < T { 5 } else { 0 } } }
    }]);
    model.observe("band", module! { input level: int; define ok = level in #low..=#high; });
    model
}

fn all(model: &Model) -> Vec<String> {
    let synthesis: Synthesis = induction(model).synthesize(10);
    assert!(synthesis.is_exhaustive(), "{synthesis}");
    let mut found: Vec<_> = synthesis.solutions().iter().map(|it| it.to_string()).collect();
    found.sort();
    found
}

#[test]
fn thresholds_that_keep_a_level_in_its_band() {
    assert_eq!(all(&tank(2, 9)), ["T = 5"]);
    assert_eq!(all(&tank(0, 10)), ["T = 3", "T = 4", "T = 5", "T = 6"]);
    assert_eq!(induction(&tank(2, 8)).synthesize(1).verdict(), Verdict::Violated);

    let first = induction(&tank(2, 9)).synthesize(1);
    assert_eq!(first.assert_found().value("T").to_string(), "5");
    assert_eq!(first.assert_found().report().property("band").induction_depth(), Some(1));
    assert!(!first.is_exhaustive());
}

#[test]
fn a_check_is_for_all_values_of_a_parameter() {
    assert_eq!(induction(&tank(2, 9)).run().property("band").verdict(), Verdict::Violated);
}

#[test]
fn values_that_fault_deadlock_or_leave_no_run_are_no_solutions() {
    let mut model = Model::from_modules([module! {
        parameter stride: int;
        output n: 0..=6 = 0;
        transition { n == 6 => { next(n) = 0 } n != 6 && n != 1 => { next(n) = n + stride } }
    }]);
    assert_eq!(all(&model), ["stride = 0", "stride = 2", "stride = 3", "stride = 6"]);
    model.assume("not three", module! { parameter stride: int; axiom stride != 3; });
    model.purpose("moves", each_state("input n: int;", "n > 0"));
    assert_eq!(all(&model), ["stride = 2", "stride = 6"]);
}

#[test]
fn a_solution_works_for_every_function() {
    const LAW: &str = "sort S; function f(S) -> 0..=3;";
    let mut model =
        Model::from_modules([parse(&format!("{LAW} parameter margin: int; input s: S; define y = f(s) + margin;"))]);
    model.observe("p", each_state("input y: int;", "y in 10..=14"));
    assert_eq!(all(&model), ["margin = 10", "margin = 11"]);
}

#[test]
fn an_undecided_value_is_not_taken_for_a_failure() {
    let mut model = Model::from_modules([module! {
        parameter up: bool;
        output x, y: int = 0;
        transition { true => { next(x) = x + y; next(y) = if up { y + 1 } else { y - 1 } } }
    }]);
    model.observe("p", each_state("input x: int;", "x >= 0"));
    let synthesis = induction(&model).max_depth(4).synthesize(1);
    assert_eq!((synthesis.verdict(), synthesis.reason()), (Verdict::Incomplete, Some(&Reason::NotInductive(4))));
}

#[test]
fn there_must_be_something_to_find() {
    let error = |text| Model::from_modules([parse(text)]).checker().try_synthesize(1).unwrap_err().to_string();
    assert!(error("output n: int;").contains("no module declares a `parameter`"));
    assert!(error("sort S; parameter s: S;").contains("`s` cannot be synthesized"));
}
