//! `assert_holds` fails when nothing was judged.

use std::panic::{AssertUnwindSafe, catch_unwind};

use spin_dsl::prelude::*;

use crate::support::model;

#[track_caller]
fn assert_fails(report: &Report, expected: &str) {
    let panic = catch_unwind(AssertUnwindSafe(|| report.assert_holds())).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(message.contains(expected), "{message}");
}

fn counter() -> Model {
    promela! { byte n; active proctype count() { do :: n++ od } }
}

#[test]
fn a_bound_that_is_false_at_once() {
    for property in ["assertions", "safe", "live"] {
        let mut model = counter();
        model.bound("meant <=", |s| s.int("n") >= 5);
        model.ltl("safe", ltl!([] false));
        model.ltl("live", ltl!([] <> (n == 300)));
        assert_fails(&model.checker().only([property]).run(), "no initial state is within the bounds");
    }
}

#[test]
fn a_bound_that_cuts_every_run_of_a_liveness_property() {
    let mut model = counter();
    model.bound("small", |s| s.int("n") <= 5);
    model.ltl("soon", ltl!(<> (n == 3)));
    model.check().assert_holds();
    model.ltl("never", ltl!(<> (n == 200)));
    assert_fails(&model.check(), "no run stays within the bounds for ever");
}

#[test]
fn an_at_end_that_no_run_reaches() {
    let mut model = counter();
    model.at_end("false", |_| false);
    assert_fails(&model.check(), "the system never stops");
}

#[test]
fn no_property() {
    assert_fails(&counter().checker().only([""; 0]).run(), "no property was checked");
}

#[proctype]
async fn send_once(wire: Chan<u8>) {
    wire.send(1).await;
}

#[test]
fn a_link_that_is_never_down_is_refused() {
    let sending = |faults: fn(&mut Model) -> Faults| {
        model(|model| {
            let faults = faults(model);
            let wire = model.faulty_chan("wire", 1, faults);
            model.spawn(send_once(wire));
        })
    };
    let idle = sending(|model| Faults::new().over(model.link("uplink", 0)));
    super::assert_refused(&idle, &["`wire`", "`uplink`", "can never strike"]);
    // This claims no fault.
    sending(|_| Faults::new()).check().assert_holds();
}
