//! Ready-made observers: the past-time operators, common requirements, and regular expressions.
//!
//! Every operand is an [`Observer`] or a condition on one state, so they nest freely. They work on the
//! states of a model, and on values of any other type.
//!
//! ```
//! # use spin_dsl::prelude::*;
//! use spin_dsl::State;
//! use spin_dsl::observer::{implies, once, within};
//!
//! let mut model = promela! { byte n; active proctype wheel() { do :: n = (n + 1) % 4 od } };
//! let is = |n| move |s: &State| s.int("n") == n;
//! model.observe("comes round", within(3, is(1), is(0)));
//! model.observe("counts up", implies(is(3), once(is(2))));
//! model.check().assert_holds();
//! ```

mod attach;
mod expose;
mod past;
mod patterns;
mod positions;
mod sequence;

pub use self::past::{fell, historically, implies, once, previous, rose, since};
pub use self::patterns::{lasts, lasts_ticks, precedes, stable, stable_until, unchanged, within, within_ticks};
pub use self::sequence::Sequence;
use crate::{Observer, Value};

/// [`Observer::combine`], for a fixed number of operands.
fn gate<I: 'static, S: Value, const N: usize>(
    operands: [Observer<I>; N],
    initial: S,
    step: impl Fn(&mut S, [bool; N]) -> bool + Send + Sync + 'static,
) -> Observer<I> {
    Observer::combine(operands, initial, move |memory, answers| {
        step(memory, answers.try_into().expect("each operand has an answer"))
    })
}

/// The condition that every state meets.
fn anything<I: 'static>() -> Observer<I> {
    Observer::from(|_: &I| true)
}
