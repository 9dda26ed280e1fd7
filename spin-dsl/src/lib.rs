//! A SPIN-class model checker that lives in `cargo test`.
//!
//! Write a concurrent design, say what must hold, and get a proof or a short counterexample:
//!
//! ```
//! use spin_dsl::prelude::*;
//!
//! let model = promela! {
//!     byte n, done;
//!     active [2] proctype increment() { byte seen; seen = n; n = seen + 1; done++ }
//!     active proctype judge() { done == 2 -> assert(n == 2) }
//! };
//! let report = model.check();
//! assert_eq!(report.assert_violated("assertions").last().int("n"), 1);
//! ```
//!
//! A [`Model`] comes from [`promela!`], [`include_promela!`] or [`Model::load`], from [`Model::new`] and some
//! [`proctype`] processes, or from [`Model::from_modules`]. [`Model::check`] checks everything that it states, and
//! [`Model::checker`] takes options. Either gives a [`Report`]. A [`Controller`] checks a production `step` function in
//! the same way, for every input.

#![forbid(unsafe_code)]

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod checker;
mod conformance;
pub mod controller;
mod design;
mod error;
mod graphs;
mod history;
mod join;
mod keywords;
mod load;
pub mod ltl;
mod macros;
mod model;
pub mod module;
pub mod observer;
mod progress;
mod properties;
mod simulate;
pub mod slice;
pub mod state;
#[cfg_attr(not(feature = "smt"), path = "no_solver.rs")]
mod symbolic;
mod symmetry;
pub mod sync;
pub mod task;
pub mod thread;
pub mod time;

pub use checker::Checker;
pub use controller::{Controller, Domain};
pub use error::{Diagnostics, Error};
pub use history::{History, Invocation};
pub use load::Loader;
pub use model::Model;
pub use module::Module;
#[cfg(feature = "serde")]
pub use spin_core::NotATrail;
pub use spin_core::rust::Events;
pub use spin_core::rust::{
    Aborted, Abstract, Blocking, Call, Chan, Definition, Faults, Group, JoinHandle, Link, Network, Node, Passive, Peer,
    PeerNetwork, PeerSet, Performing, Pid, Process, Shared, Termination, Timer, Value,
};
pub use spin_core::{
    AnyObserver, Chart, Effect, Engine, Exposable, Failure, Fairness, Fault, Graph, Halt, Inputs, Line, Misfit,
    Monitor, Observer, Obstacle, PropertyReport, Reason, Reductions, Report, Search, Simulation, Solver, State,
    Statistics, Step, Store, Technique, Trace, Trail, Transfer, Unreached, Verdict,
};
#[cfg(feature = "cluster")]
pub use spin_core::{BadHosts, Cluster};
#[cfg(feature = "serde")]
pub use spin_core::{BadLog, read_json_lines};
pub use spin_core::{Conformance, Mismatch};
#[cfg(feature = "smt")]
pub use spin_core::{Solution, Synthesis};
pub use spin_lang::Position;
#[doc = include_str!("proctype.md")]
pub use spin_macros::proctype;
pub use spin_monitor::{self as monitor, Cycle};

/// The macros, and the types that a first model needs.
pub mod prelude {
    // The name by which `#[proctype]` finds this crate, even if the dependency is renamed.
    #[doc(hidden)]
    pub use crate as spin_dsl;
    pub use crate::{
        Chan, Controller, Cycle, Domain, Engine, Fairness, Faults, History, Link, Model, Module, Node, Observer, Pid,
        Report, Search, Shared, State, Store, Timer, Verdict, atomic, choose, end, include_promela, join, label, ltl,
        module, proctype, progress, promela, select, spawn, try_join, wait,
    };
}
