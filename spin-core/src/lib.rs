//! The semantics, reductions and properties of spin-dsl. Users depend on `spin-dsl`, not on this crate.
//!
//! The modules are layers, and each imports only from those before it: `machine`, `front`, `reduce`, `property`, `trace`,
//! `report`, `options`, `symbolic`, `check`, `controller`. `ARCHITECTURE.md` describes them. The searches are in
//! `spin-engine`.

mod check;
pub mod controller;
mod front;
mod machine;
mod options;
mod property;
mod reduce;
mod report;
#[cfg(feature = "smt")]
pub mod symbolic;
mod trace;

#[cfg(feature = "serde")]
pub use crate::check::conformance::json_lines::{BadLog, read_json_lines};
pub use crate::check::conformance::{conformance, scenarios};
#[cfg(feature = "smt")]
pub use crate::check::portfolio::race;
pub use crate::check::testing::generate_tests;
pub use crate::check::{check, replay};
pub use crate::front::promela::graph::{claim_graphs, proctype_graphs};
pub use crate::front::rust;
pub use crate::machine::Machine;
pub use crate::machine::effect::{Effect, Transfer};
pub use crate::machine::error::ConfigError;
pub use crate::machine::escape::escape_control;
pub use crate::machine::fairness::Fairness;
pub use crate::machine::fault::Fault;
pub use crate::machine::frame::channel::{Message, Queue};
pub use crate::machine::frame::{Code, Frame, Native, Outcome};
pub use crate::machine::graph::Graph;
pub use crate::machine::state::{Predicate, State};
pub use crate::machine::step::{Line, Step};
pub use crate::machine::techniques::{Obstacle, Reductions, Technique};
pub use crate::machine::waveform::{FunctionTable, Signal, Waveform};
pub use crate::options::Options;
pub use crate::options::engine::{Engine, MISSING_FEATURES, Solver};
pub use crate::property::automata;
pub use crate::property::observer::{
    AnyObserver, Attachment, Exposable, Failure, Inputs, Monitor, Names, Observer, Role,
};
pub use crate::property::problem::{BUILT_IN, Problem, Requirement};
pub use crate::property::reader::Proposition;
pub use crate::report::conformance::{Conformance, Mismatch};
pub use crate::report::failure::test_name;
pub use crate::report::testing::{Test, TestGoal, TestSuite, Vector};
pub use crate::report::{Chart, PropertyReport, Reason, Report, Unreached, Verdict};
#[cfg(feature = "smt")]
pub use crate::report::{Solution, Synthesis};
pub use crate::trace::Trace;
pub use crate::trace::simulation::{Halt, Simulation};
#[cfg(feature = "serde")]
pub use crate::trace::trail::NotATrail;
pub use crate::trace::trail::{Misfit, Trail};
pub use spin_engine::IS_OPTIMISED;
#[cfg(feature = "cluster")]
pub use spin_engine::cluster::{BadHosts, Cluster};
pub use spin_engine::settings::{Progress, Search, Store};
pub use spin_engine::statistics::Statistics;
