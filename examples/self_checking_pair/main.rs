//! A self-checking pair, and the discovery of the four assumptions that it needs.
//!
//! A distributor hands one reading to two controllers, and a checker passes on their output only while they agree. The
//! control law is an uninterpreted function, so what is proved holds for every law. The design seems plainly right, and
//! is not: each counterexample shows one more thing that was taken for granted. After John Rushby's talk "The Versatile
//! Synchronous Observer".

use spin_dsl::Trace;
use spin_dsl::prelude::*;

/// Sound at first, and then free to hand anything to either controller.
fn distributor() -> Module {
    module! {
        input reading: int;
        output control_in, monitor_in: int = reading;
        transition { true => { next(control_in) in any; next(monitor_in) in any } }
    }
}

/// Applies the law, unless it is faulty. Then it gives anything else.
fn controller(name: &str) -> Module {
    let controller = module! {
        function law(int) -> int;
        input given: int;
        local noise: int;
        output faulty: bool = false;
        define out = if !faulty { law(given) } else if noise == law(given) { noise + 1 } else { noise };
        transition { true => { next(faulty) in any; next(noise) in any } }
    };
    let renamed = [("given", "in"), ("faulty", "faulty"), ("out", "out")];
    renamed.iter().fold(controller.named(name), |module, (old, new)| module.rename(old, &format!("{name}_{new}")))
}

fn checker() -> Module {
    module! {
        input control_out, monitor_out: int;
        output fault: bool = false;
        define safe_out = control_out;
        transition { true => { next(fault) = fault || next(control_out) != next(monitor_out) } }
    }
}

fn pair() -> Model {
    let mut model = Model::from_modules([distributor(), controller("control"), controller("monitor"), checker()]);
    let requirement = module! {
        function law(int) -> int;
        input reading, safe_out: int;
        input fault: bool;
        define ok = !fault => safe_out == law(reading);
    };
    model.observe("right or flagged", requirement);
    model
}

/// The assumption that rules out what has gone wrong in the last state of `counterexample`.
fn remedy(counterexample: &Trace) -> (&'static str, Module) {
    let last = counterexample.last();
    let faults = ["control_faulty", "monitor_faulty"].map(|name| last.bool(name));
    let (name, condition) = match (last.get("control_in") == last.get("monitor_in"), faults) {
        (_, [true, true]) => ("two faulty controllers disagree", "control_faulty && monitor_faulty => differ"),
        (true, _) => ("the distributor does not tell both the same lie", "!split => control_in == reading"),
        (false, [false, false]) => {
            ("the law tells two readings apart", "split && !control_faulty && !monitor_faulty => differ")
        }
        (false, _) => {
            ("a fault does not mask a wrong reading", "split && (control_faulty || monitor_faulty) => differ")
        }
    };
    let observer = Module::parse(&format!(
        "input reading, control_in, monitor_in, control_out, monitor_out: int;
         input control_faulty, monitor_faulty: bool;
         define split = control_in != monitor_in;
         define differ = control_out != monitor_out;
         define ok = {condition};"
    ));
    (name, observer.expect("the assumption is well formed"))
}

/// Checks, assumes away the counterexample, and checks again, until there is a proof.
fn discover(mut tell: impl FnMut(&Trace, &str)) -> Report {
    let mut model = pair();
    loop {
        let report = model.check();
        let Some(counterexample) = report.property("right or flagged").trace() else { return report };
        let (name, assumption) = remedy(counterexample);
        tell(counterexample, name);
        model.assume(name, assumption);
    }
}

fn main() {
    let proof = discover(|counterexample, name| println!("{counterexample}\nSo assume that {name}.\n"));
    println!("{proof}");
}

#[test]
fn four_counterexamples_lead_to_a_proof_that_needs_all_four_assumptions() {
    let mut depths = Vec::new();
    let proof = discover(|counterexample, _| depths.push(counterexample.len()));
    proof.assert_holds();
    assert_eq!(depths, [1; 4]);
    let property = proof.property("right or flagged");
    assert_eq!((property.induction_depth(), property.is_vacuous()), (Some(1), false));
    assert_eq!(property.needed_assumptions(), Some(proof.assumptions()));
}
