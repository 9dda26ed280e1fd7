//! `spin_dsl::sync`: the typical misuse of each primitive is found, and its right use is proved.

mod arcs;
mod channels;
mod endings;
mod locks;
mod signals;

use spin_dsl::prelude::*;

/// Asserts that the model deadlocks, with a process that waits for `what`.
#[track_caller]
fn assert_deadlock(model: &Model, what: &str) {
    let text = model.checker().audit().run().assert_violated("end-states").to_string();
    assert!(text.contains(what), "{text}");
}

/// Asserts that the model panics, with a message that has `what` in it.
#[track_caller]
fn assert_panic(model: &Model, what: &str) {
    let text = model.checker().audit().run().assert_violated("assertions").to_string();
    assert!(text.contains(what), "{text}");
}
