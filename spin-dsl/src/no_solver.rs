//! What stands in for the symbolic engines in a build without the feature `smt`.

use spin_core::{MISSING_FEATURES, Options, Problem, TestGoal, TestSuite};

use crate::{Error, Model, Report, Trace, Trail};

pub(crate) fn check(model: &Model, _: &Options) -> Result<Report, Error> {
    Err(refusal(model))
}

pub(crate) fn check_finite(model: &Model, problem: Result<Problem, Error>, options: &Options) -> Result<Report, Error> {
    let problem = problem.map_err(|error| match (model.machine_of_modules(), MISSING_FEATURES) {
        (Err(_), Some(advice)) => Error::usage(format!("{error}; {advice}")),
        _ => error,
    });
    spin_core::check(problem?, options).map_err(Error::usage)
}

pub(crate) fn replay(_: &Model, _: &Trail) -> Result<Trace, Error> {
    Err(Error::usage(
        "this trail is from a symbolic engine: enable the feature `smt` of spin-dsl, which replays it with no solver",
    ))
}

pub(crate) fn generate_tests(model: &Model, _: &[TestGoal], _: Option<&str>, _: &Options) -> Result<TestSuite, Error> {
    Err(refusal(model))
}

fn refusal(model: &Model) -> Error {
    let advice = "this check needs an SMT solver, as does any system with an `int`, a `nat`, a `real`, a sort or a \
        function: enable the feature `smt` of spin-dsl, or use ranges and the explicit engine";
    model.properties.mistakes.clone().map_or_else(|| Error::usage(advice), Error::Model)
}

#[test]
fn a_system_that_is_not_finite_asks_for_the_feature() {
    let model = Model::from_modules([crate::Module::parse("input n: int;").unwrap()]);
    for error in [model.checker().try_run().unwrap_err(), model.tests().try_generate().unwrap_err()] {
        assert!(error.to_string().contains("enable the feature `smt`"), "{error}");
    }
}
