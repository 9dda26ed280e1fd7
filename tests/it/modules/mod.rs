//! Systems of synchronous modules on the explicit engine.

mod composition;
mod constructs;
mod coverage;
mod elements;
mod folding;
mod generation;
mod language;
mod observers;
mod searches;
mod shift;
mod simulation;
mod wide;

use spin_dsl::prelude::*;

fn parsed(text: &str) -> Model {
    Model::from_modules([Module::parse(text).unwrap()])
}

#[track_caller]
fn assert_mentions(text: &str, expected: &str) {
    assert!(text.contains(expected), "`{expected}` is not in:\n{text}");
}

/// `n` goes round from 0 to 5, by one in each step that starts with `tick`.
fn counter() -> Module {
    module! {
        input tick: bool;
        output n: 0..=5 = 0;
        transition {
            count: tick && n < 5 => { next(n) = n + 1 }
            wrap: tick && n == 5 => { next(n) = 0 }
            else => {}
        }
    }
}
