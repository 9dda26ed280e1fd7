//! The engines that ask a solver. `SPIN_TEST_SOLVER=cvc5` runs these with cvc5 instead of z3.

mod agreement;
mod cases;
mod designs;
mod diagrams;
mod engines;
mod evidence;
#[cfg(unix)]
mod failures;
mod generation;
mod known_answers;
mod random;
mod semantics;
mod synthesis;
mod trails;

use spin_dsl::prelude::*;
use spin_dsl::{Checker, Solver};

fn solver() -> Solver {
    match std::env::var("SPIN_TEST_SOLVER").as_deref() {
        Ok("cvc5") => Solver::cvc5().timeout(std::time::Duration::from_secs(4)),
        _ => Solver::z3(),
    }
}

fn induction(model: &Model) -> Checker<'_> {
    model.checker().engine(Engine::Induction).solver(solver())
}

/// What `model` has to say of one more requirement, `p`.
fn require(model: &Model, observer: Module) -> Report {
    let mut model = model.clone();
    model.observe("p", observer);
    induction(&model).run()
}

/// A report that `proved` has checked. Unlike a `Report`, it may be dropped unused.
struct Proof(Report);

impl std::ops::Deref for Proof {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

/// `observer` is proved by induction over `k` steps, and not for an empty reason.
#[track_caller]
fn proved(model: &Model, observer: Module, k: usize) -> Proof {
    let report = require(model, observer);
    report.assert_holds();
    assert_eq!(
        (report.property("p").induction_depth(), report.property("p").is_vacuous()),
        (Some(k), false),
        "{report}"
    );
    Proof(report)
}

#[track_caller]
fn violated(model: &Model, observer: Module, depth: usize) -> spin_dsl::Trace {
    let trace = require(model, observer).assert_violated("p").clone();
    assert_eq!(trace.len(), depth, "{trace}");
    trace
}

fn parse(text: &str) -> Module {
    Module::parse(text).unwrap()
}

/// An observer of each state, with these `inputs` and other declarations.
fn each_state(inputs: &str, condition: &str) -> Module {
    parse(&format!("{inputs} define ok = {condition};"))
}

/// An observer of each step.
fn each_step(inputs: &str, condition: &str) -> Module {
    parse(&format!("{inputs} output ok: bool = true; transition {{ true => {{ next(ok) = {condition} }} }}"))
}

/// `model` with each of `assumptions` that is not `omitted`.
fn assuming(model: &Model, assumptions: &[(&str, Module)], omitted: &[&str]) -> Model {
    let mut model = model.clone();
    for (name, observer) in assumptions.iter().filter(|(name, _)| !omitted.contains(name)) {
        model.assume(*name, observer.clone());
    }
    model
}

#[track_caller]
fn needs(report: &Report) -> &[String] {
    report.property("p").needed_assumptions().unwrap()
}
