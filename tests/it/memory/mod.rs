//! Atomics, cells and the happens-before of the other primitives.

/// The model of one process.
macro_rules! model {
    ($process:expr) => {{
        let mut model = spin_dsl::Model::new();
        model.spawn($process);
        model
    }};
}

macro_rules! verdict {
    ($process:expr) => {
        model!($process).check().verdict()
    };
}

mod api;
mod axioms;
mod bounds;
mod happens_before;
mod litmus;
mod operations;
mod program;
mod random;
mod traces;

use spin_dsl::prelude::*;

/// Never moves, and so never learns of what the other processes do.
#[proctype]
async fn lag() {
    end!();
    wait!(false);
}

/// Whether the model has a data race. It may have no other violation.
#[track_caller]
fn races(model: &Model) -> bool {
    let report = model.check();
    if report.verdict() != Verdict::Violated {
        report.assert_holds();
        return false;
    }
    let fault = report.assert_violated("assertions").fault();
    assert!(matches!(fault, Some(spin_dsl::Fault::DataRace { .. })), "{report}");
    true
}
