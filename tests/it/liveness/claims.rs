//! Never claims, labels and `trace` blocks, beyond what the corpus has SPIN's verdicts for.

use spin_dsl::prelude::*;
use spin_dsl::{Fault, Reason};

use crate::support::load;

#[test]
fn progress_and_acceptance_can_be_asked_of_a_model_with_no_label() {
    let model = load("bit x; active proctype p() { do :: x = 1 - x od }");
    assert_eq!(model.check().properties().len(), 2);
    let report = model.checker().only(["progress", "acceptance"]).run();
    assert_eq!(report.assert_violated("progress").cycle_start(), Some(0));
    assert_eq!(report.property("acceptance").verdict(), Verdict::Holds);
}

#[test]
fn a_formula_ignores_accept_labels_and_failed_assertions() {
    let model = load("bit x; active proctype p() { accept: do :: x = 1 - x; assert(x) od } ltl often { [] <> x }");
    model.checker().only(["often"]).run().assert_holds();
}

/// pan stores one state of this, and reports no error.
#[test]
fn a_claim_that_blocks_within_an_atomic_drops_the_run() {
    let model = load("byte x; active proctype p() { x = 1 } never { atomic { x == 0 -> x == 1 -> assert(false) } }");
    model.check().assert_holds();
}

#[test]
fn a_claim_can_count() {
    let text = "bit x; active proctype p() { do :: x = 1 - x od }
        never { byte n; do :: atomic { x -> n++; assert(n < 3) } :: !x od }";
    let report = load(text).check();
    assert_eq!(report.assert_violated("never_0").len(), 5);
    assert!(report.to_string().contains("`assert(n < 3)`"), "{report}");
    assert_eq!(report.property("assertions").verdict(), Verdict::Holds);
}

#[test]
fn a_claim_sees_timeout_and_np() {
    let verdict = |guard| {
        let text =
            format!("bit x; active proctype p() {{ progress: x = 1; timeout; x = 0; false }} never {{ {guard} }}");
        load(&text).checker().only(["never_0"]).run().verdict()
    };
    assert_eq!(verdict("!np_ && !timeout; np_ && timeout; np_ && !timeout; !np_ && timeout"), Verdict::Violated);
    assert_eq!(verdict("np_ || timeout"), Verdict::Holds);
}

#[test]
fn a_run_time_error_is_reported_and_proves_nothing() {
    let model = load("byte x = 2; active proctype p() { do :: x = x - x / x od } ltl ends { <> (x == 9) }");
    let report = model.checker().only(["ends"]).run();
    assert_eq!(report.assert_violated("assertions").fault(), Some(&Fault::DivisionByZero));
    assert_eq!(report.property("ends").reason(), Some(&Reason::RunTimeError));
}

#[test]
fn a_trace_block_does_not_see_a_refused_rendezvous() {
    let text = "chan c = [0] of { bit }; active proctype p() { if :: c!0 :: c!1 fi } active proctype q() { c?WANTED }
        trace { end: do :: c!1 od }";
    load(&text.replace("WANTED", "1")).check().assert_holds();
    assert_eq!(load(&text.replace("WANTED", "_")).check().assert_violated("trace").fault(), Some(&Fault::Trace));
}

#[test]
fn a_trace_block_sees_inside_a_d_step() {
    let text = "chan c = [2] of { bit }; active proctype p() { d_step { c!0; c!1; c?_; c?_ } } notrace { c!0; c!1 }";
    assert_eq!(load(text).check().assert_violated("trace").fault(), Some(&Fault::NoTrace));
}

#[test]
fn a_system_may_not_stop_in_the_middle_of_a_trace_block() {
    let text = "chan c = [2] of { bit }; active proctype p() { c!0; end: false } trace { c!0; LABEL: c!1 }";
    assert_eq!(load(text).check().assert_violated("trace").len(), 1);
    load(&text.replace("LABEL", "end")).check().assert_holds();
}

#[test]
fn the_probes_that_spin_gets_wrong_have_their_plain_meaning() {
    let probe = |name| Model::load(format!("models/semantics/bug-{name}.pml")).unwrap().check();
    probe("np-in-initial-state").assert_violated("never_0");
    probe("trace-sees-refused-send").assert_holds();
    probe("nr-pr-counts-claim").assert_holds();
    probe("ltl-operator-inside-comparison").assert_holds();
}

#[test]
fn a_claim_sees_that_a_finished_process_can_leave() {
    let model = load("active proctype p() { skip } never { enabled(0); enabled(0); !enabled(0) }");
    assert_eq!(model.check().assert_violated("never_0").len(), 2);
}
