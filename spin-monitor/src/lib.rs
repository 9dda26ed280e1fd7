//! Observers for firmware. This crate needs no `std`, no allocator and no other crate.
//!
//! Write a rule once, as an observer. `spin_dsl::Controller::observe` proves it for every input by running this very
//! code, and a [`Monitor`] then runs it beside the controller.
//!
//! ```
//! use spin_monitor::{Monitor, Observe, within};
//!
//! struct Signals {
//!     motor: bool,
//!     rpm: u16,
//! }
//!
//! fn spins_up() -> impl Observe<Signals> {
//!     within(2, |it: &Signals| it.motor, |it: &Signals| it.rpm > 900)
//! }
//!
//! let mut monitor = Monitor::new(spins_up());
//! let failure = [0, 300, 600, 900].into_iter().find_map(|rpm| monitor.step(&Signals { motor: true, rpm }).err());
//! assert_eq!(failure.unwrap().step, 2);
//! ```
//!
//! Each operand of a ready-made observer is a condition on one value or another observer, so they nest freely.

#![no_std]
#![forbid(unsafe_code)]

mod cycle;
mod gate;
mod monitor;
mod observe;
mod past;
mod patterns;

pub use self::cycle::Cycle;
pub use self::gate::{Gate, Logic, and, implies, not, or};
pub use self::monitor::{Failure, Monitor};
pub use self::observe::{Memory, Observe, Watch, watch};
pub use self::past::{fell, historically, once, previous, rose, since};
pub use self::patterns::{lasts, lasts_ticks, precedes, stable, stable_until, unchanged, within, within_ticks};
