//! The semantics and the search engines of spin-dsl. Users depend on `spin-dsl`, not on this crate.
//!
//! Two layers meet at the transition system in `system`. Below it, `semantics` says what the steps of a model are.
//! Above it, `search` and `store` explore any such system, and `report` tells what they found.

pub mod automata;
mod bits;
mod check;
#[cfg(feature = "cluster")]
mod cluster;
mod engine;
mod facts;
mod graph;
mod hash;
mod label;
mod memory;
mod observer;
mod options;
mod panic;
mod problem;
mod report;
mod search;
mod semantics;
mod simulation;
mod state_list;
mod store;
#[cfg(feature = "smt")]
pub mod symbolic;
mod system;
mod testing;
mod threads;
mod trail;
mod watch;
mod watchdog;

pub use check::{check, replay};
#[cfg(feature = "cluster")]
pub use cluster::{BadHosts, Cluster};
pub use engine::{Engine, Solver};
pub use graph::Graph;
pub use observer::{AnyObserver, Attachment, Exposable, Failure, Inputs, Monitor, Names, Observer, Role};
pub use options::{Fairness, Options, Progress, Search, Store};
pub use problem::{BUILT_IN, Misuse, Problem, Requirement};
pub use report::{
    Chart, Effect, FunctionTable, Line, Obstacle, PropertyReport, Reason, Reductions, Report, Signal, Statistics, Step,
    Technique, Trace, Transfer, Unreached, Verdict, Waveform, defuse,
};
#[cfg(feature = "smt")]
pub use report::{Solution, Synthesis};
pub use semantics::{
    Code, Fault, Frame, Machine, Message, Native, Outcome, Predicate, Proposition, Queue, State, rust,
};
pub use simulation::{Halt, Simulation};
pub use testing::{Test, TestGoal, TestSuite, Vector, generate_tests};
#[cfg(feature = "serde")]
pub use trail::NotATrail;
pub use trail::{Misfit, Trail};

/// Whether the engines were compiled with optimisation.
pub const IS_OPTIMISED: bool = !cfg!(unoptimised);
