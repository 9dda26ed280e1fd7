//! Futures, cancellation and the primitives behave as tokio's do.

mod combinators;
mod differential;
mod fibers;
mod primitives;
mod races;

use spin_dsl::prelude::*;
use spin_dsl::time::Duration;

/// Any duration will do, since the checker ignores its length.
const SOON: Duration = Duration::from_millis(10);

#[track_caller]
fn assert_holds(model: &Model) {
    model.checker().audit().run().assert_holds();
}

/// Asserts that `property` is violated, by a trace that has `what` in it.
#[track_caller]
fn assert_fails(model: &Model, property: &str, what: &str) {
    let text = model.checker().audit().run().assert_violated(property).to_string();
    assert!(text.split_whitespace().collect::<Vec<_>>().join(" ").contains(what), "{text}");
}
