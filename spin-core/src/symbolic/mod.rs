//! The engines that ask an SMT solver about a system of modules. `docs/solver-encoding.md` argues that they are sound.
//!
//! A `plan` turns properties into claims about every state. `encode`, `relation` and `unroll` turn runs into terms, and
//! the `prover` asks about them in a `session`. Any run that comes back is checked by `replay`, with the numbers of
//! `exact`, before it becomes a `trace`.

mod assumptions;
mod encode;
mod exact;
mod model;
mod plan;
mod process;
mod prover;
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
mod unroll;
mod verdicts;

use std::sync::Arc;

use self::plan::Plan;
pub use self::plan::{CLOSURE, Question};
use self::prover::Prover;
pub use self::synthesis::synthesize;
use self::terms::Terms;
pub use self::testing::generate_tests;
use crate::search::Limits;
use crate::{Misuse, Options, Report};

/// Checks every property of `question`, for all values of its parameters and functions.
///
/// # Errors
/// If the solver cannot be started, a formula is no invariant, or the options name something that is not there.
pub fn check(question: Question, options: &Options) -> Result<Report, Misuse> {
    let (limits, terms) = (Limits::start(options, Arc::default()), Terms::new());
    let plan = Plan::new(question, options.only.as_deref())?;
    let mut prover = Prover::start(&plan, &terms, &limits)?;
    let outcomes = prover.decide_goals(&[]);
    Ok(prover.report(&[], outcomes))
}
