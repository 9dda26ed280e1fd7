//! The front end of controllers: a state, a list of inputs and a `step` function, all plain Rust.
//!
//! One step of the machine is one cycle. A state may have tens of thousands of them and only a few successors, so the
//! properties run inside the loop over the inputs, and only what they remember or conclude reaches a state. That is why
//! this front end lies above the properties and the checks, and not beside the others.
//!
//! - A *column* is one thing that is read of every cycle: the state that it leaves, or an observer's memory and answer.
//!   `code` and `column` are the loops that are compiled for the user's types, and nothing else is.
//! - A *sweep* runs all the inputs of one state, and gives the distinct rows of those columns.
//! - `front_end` makes successors of the rows, and `retrace` finds the inputs of a run again.
//! - `lower` gives the safety properties one machine, and each formula its own, so that no search stores another's answers.

mod cache;
mod code;
mod column;
mod fields;
mod front_end;
mod harness;
mod images;
mod lower;
mod plan;
mod retrace;
mod snapshot;
mod sweep;
mod testing;
mod waveform;

pub use self::harness::{Condition, Harness, MAX_INPUTS, Port};
pub use self::lower::AnyHarness;
pub use self::plan::CycleObserver;
pub use self::testing::{Mismatch, Test, TestSuite, Threshold};
