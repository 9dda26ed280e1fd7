//! The engines that reason about a system of modules by its text. `docs/solver-encoding.md` argues that they are sound.
//!
//! A `plan` turns properties into claims. `encode`, `relation` and `unroll` turn runs into terms. The `prover`, `pdr` and
//! `invariants` put those to a solver in a `session`, and `bdd` turns them into decision diagrams. All of them `race`, and
//! share a `blackboard`. Any run that comes back is checked by `replay`, with the numbers of `exact`, before it becomes
//! a `trace`. Any invariant is checked as a `certificate`.

mod assumptions;
#[cfg(feature = "bdd")]
mod bdd;
mod bitwise;
mod blackboard;
mod certificate;
mod encode;
mod exact;
mod formula;
mod invariants;
mod model;
mod outcome;
mod pdr;
mod phrase;
mod plan;
mod process;
mod prover;
mod race;
mod relation;
mod replay;
mod reply;
mod rules;
mod session;
mod stuck;
mod synthesis;
mod terms;
mod testing;
mod trace;
mod trail;
mod unroll;
mod verdicts;

use self::plan::Plan;
pub use self::plan::{CLOSURE, Question};
pub(crate) use self::prover::DEFAULT_DEPTH;
pub(crate) use self::race::STACK;
pub use self::synthesis::synthesize;
pub use self::testing::generate_tests;
pub use self::trail::replay;
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::options::engine::Engine;
use crate::report::Report;

/// Checks every property of `question`, for all values of its parameters and functions.
///
/// # Errors
/// If no engine can be started, a formula is beyond those that can, or the options name something that is not there.
pub fn check(question: Question, options: &Options) -> Result<Report, ConfigError> {
    race::check(Plan::new(question, options.only.as_deref())?, options)
}

/// Whether [`check`] has an engine for all that `options` ask of `question`.
pub fn can_check(question: &Question, options: &Options) -> bool {
    let is_wanted = |name: &String| plan::is_wanted(name, options.only.as_deref());
    if question.closures.iter().any(is_wanted) {
        return false;
    } else if options.engine != Some(Engine::Diagram) {
        return true;
    }
    #[cfg(feature = "bdd")]
    return Plan::new(question.clone(), options.only.as_deref()).is_ok_and(|plan| bdd::applies(&plan).is_ok());
    #[cfg(not(feature = "bdd"))]
    false
}
