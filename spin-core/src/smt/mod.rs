//! The engines that ask an SMT solver about a system of modules. `docs/solver-encoding.md` argues that they are sound.
//!
//! A `plan` turns properties into claims about every state. `encode`, `relation` and `unroll` turn runs into terms, and
//! the `prover` asks about them in a `session`. Any run that comes back is checked by `replay`, with the numbers of
//! `exact`, before it becomes a `trace`.

pub(crate) mod assumptions;
pub(crate) mod encode;
pub(crate) mod exact;
pub(crate) mod model;
pub(crate) mod plan;
pub(crate) mod process;
pub(crate) mod prover;
pub(crate) mod relation;
pub(crate) mod replay;
pub(crate) mod reply;
pub(crate) mod rules;
pub(crate) mod session;
pub(crate) mod stuck;
pub(crate) mod synthesis;
pub(crate) mod terms;
pub(crate) mod testing;
pub(crate) mod trace;
pub(crate) mod unroll;
pub(crate) mod verdicts;

use std::sync::Arc;

use spin_engine::search::Limits;

use self::plan::Plan;
pub use self::plan::{CLOSURE, Question};
use self::prover::Prover;
pub use self::synthesis::synthesize;
use self::terms::Terms;
pub use self::testing::generate_tests;
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::report::Report;

/// Checks every property of `question`, for all values of its parameters and functions.
///
/// # Errors
/// If the solver cannot be started, a formula is no invariant, or the options name something that is not there.
pub fn check(question: Question, options: &Options) -> Result<Report, ConfigError> {
    let (limits, terms) = (Limits::start(&options.settings, Arc::default()), Terms::new());
    let plan = Plan::new(question, options.only.as_deref())?;
    let mut prover = Prover::start(&plan, &terms, options, &limits)?;
    let outcomes = prover.decide_goals(&[]);
    Ok(prover.report(&[], outcomes))
}
