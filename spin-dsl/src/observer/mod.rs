//! Ready-made observers: the past-time operators, common requirements, and regular expressions.
//!
//! Every operand is an [`Observer`] or a condition on one state, so they nest freely. They work on the
//! states of a model, and on values of any other type. They run the logic of their namesakes in
//! [`monitor`](crate::monitor), which need no allocator.
//!
//! ```
//! # use spin_dsl::prelude::*;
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

use spin_monitor::{Gate, Logic};

pub use self::past::{fell, historically, implies, once, previous, rose, since};
pub use self::patterns::{lasts, lasts_ticks, precedes, stable, stable_until, unchanged, within, within_ticks};
pub use self::sequence::Sequence;
use crate::{Observer, Value};

/// A gate of `spin-monitor`, as an [`Observer`].
fn boxed<I: 'static, S: Value, const N: usize>(
    Gate { operands, initial, logic }: Gate<impl Into<[Observer<I>; N]>, S, impl Logic<S, N>>,
) -> Observer<I> {
    Observer::combine(operands.into(), initial, move |memory, answers| {
        logic(memory, answers.try_into().expect("each operand has an answer"))
    })
}

/// The condition that every state meets.
fn anything<I: 'static>() -> Observer<I> {
    Observer::from(|_: &I| true)
}
