//! Why a check could neither prove nor refute a property.

use std::time::Duration;

use spin_engine::cutoff::Cutoff;
use spin_engine::search::NotRepeatable;
use spin_engine::watchdog;
use spin_lang::Position;

use crate::machine::determinism::Nondeterminism;

/// Why a property is [`Incomplete`](super::Verdict::Incomplete).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is described by its message")]
pub enum Reason {
    #[error("the search reached its limit of {0} states")]
    StateLimit(usize),
    #[error("the search reached its depth limit of {0}")]
    DepthLimit(usize),
    #[error("the search reached its memory limit")]
    MemoryLimit,
    #[error("the search reached its time limit of {0:?}")]
    TimeLimit(Duration),
    #[error("the search was interrupted")]
    Interrupted,
    #[error("the search stopped soon after another property was violated, and was not told to keep going")]
    OtherViolation,
    #[error("a lossy search proves nothing; {}", describe_loss(*stored, *missed))]
    Lossy { stored: usize, missed: usize },
    #[error("a run-time error cut some runs short")]
    RunTimeError,
    #[error("{culprit} fails, which cuts some runs short: {fault}")]
    Failure { culprit: String, fault: crate::machine::fault::Fault },
    #[error("no run within the bound `{0}` emits the log, and one beyond it might")]
    Bound(String),
    #[error("an `atomic` or `d_step` block ran for too long to be followed")]
    StepTooLong,
    #[error(
        "{0}: this operation is in a loop that may have no end, and only the loops of a proctype can be followed for \
         ever: put `#[proctype]` on the function and await it, or put a loop that does end in `atomic!`"
    )]
    EndlessLoop(String),
    #[error(
        "the messages on their way to `{0}` seem to pile up without end: have the sender wait or give up, or add a `bound` \
         on `s.in_flight(..)`"
    )]
    Flood(String),
    #[error("{0}")]
    Limit(crate::machine::fault::Fault),
    #[error("time stands still for too many states to tell if it can pass again, or until a run-time error")]
    TimeStandsStill,
    #[error(
        "overflow checks are off in this build, so an overflow in `step` would go unseen: set `overflow-checks = true` \
         in its profile, or call `allow_wrapping`"
    )]
    OverflowUnchecked,
    #[error("`accept` and `progress` labels in a `trace` block cannot be checked")]
    LabelInTraceBlock,
    #[error(
        "a step is not deterministic: it gave another result when it was replayed. \
         Look for a clock, randomness, or iteration over a `HashMap` or `HashSet`"
    )]
    NotDeterministic,
    #[error(
        "{position}: `{text}` is not deterministic: it gave another result when it was run again. Look for a `static`, \
         a thread-local, something shared through an `Arc`, a clock, randomness, or iteration over a `HashMap` or \
         `HashSet`, also in the functions that it calls"
    )]
    StepDiffers { position: Position, text: String },
    #[error(
        "{0} has changed behind the checker's back, as an atomic or a cell does: keep what changes in `model.shared`"
    )]
    OutsideState(String),
    #[error("{culprit} had not returned after {after:.1?}, and may never")]
    NeverReturns { culprit: String, after: Duration },
    #[error("{0} after it had found a run that decides this, but before that run was replayed")]
    NotReplayed(Box<Reason>),
    #[error("no run of up to {0} steps decides it, and k-induction fails for every k up to {0}")]
    NotInductive(usize),
    #[error(
        "it was not decided within {time:?}, and no run of fewer than {cleared} steps decides it. Allow longer with \
         `max_time`, or add a `lemma`"
    )]
    Undecided { time: Duration, cleared: usize },
    #[error("no run of up to {0} steps decides it, and the invariants that could be generated do not prove it")]
    NoInvariant(usize),
    #[error("`assertions` is undecided, and a run-time error would cut some runs short")]
    FaultsNotExcluded,
    #[error(
        "the solver cannot show that any state keeps the axioms and assumptions, and if none does, a proof means nothing. \
         In place of a quantified axiom, assume the instances that matter"
    )]
    ConsistencyUnknown,
    #[error("the solver answered `unknown`")]
    SolverUnknown,
    #[error("the solver gave no answer within {0:?}")]
    SolverTimeout(Duration),
    #[error("{0}")]
    SolverFailed(String),
    #[error("the solver's run has an irrational number, and so cannot be re-evaluated exactly")]
    Irrational,
    #[error("the solver's run turns on all the values of an infinite type, and could not be confirmed")]
    Unconfirmed,
    #[error("the search gave up after {0} values of the parameters had failed")]
    CandidateLimit(usize),
    #[error("{0}")]
    Cluster(String),
}

impl Reason {
    /// Whether the model was too large for a search that was free to go on.
    pub(crate) fn is_of_size(&self) -> bool {
        matches!(self, Self::MemoryLimit | Self::TimeLimit(_) | Self::Limit(_))
    }

    /// The share of the states that a lossy search is estimated to have seen, from 0 to 1. It errs on the high side,
    /// since what lies only behind a missed state cannot be counted.
    pub fn estimated_coverage(&self) -> Option<f64> {
        let &Self::Lossy { stored, missed } = self else { return None };
        Some(coverage(stored, missed))
    }
}

fn coverage(stored: usize, missed: usize) -> f64 {
    if missed == 0 { 1.0 } else { stored as f64 / (stored as f64 + missed as f64) }
}

fn describe_loss(stored: usize, missed: usize) -> String {
    // Rounding up could make it read as all of them.
    let percent = (coverage(stored, missed) * 1e4).floor() / 1e2;
    match missed {
        0 => "its estimated coverage is 100%".to_owned(),
        _ => format!("its estimated coverage is {percent}% at best, with {missed} or more states missed"),
    }
}

impl From<Cutoff> for Reason {
    fn from(cutoff: Cutoff) -> Self {
        match cutoff {
            Cutoff::Cluster(message) => Self::Cluster(message),
            Cutoff::EndlessLoop(position) => Self::EndlessLoop(position),
            Cutoff::Flood(node) => Self::Flood(node),
            Cutoff::MemoryLimit => Self::MemoryLimit,
            Cutoff::TimeLimit(limit) => Self::TimeLimit(limit),
            Cutoff::Interrupted => Self::Interrupted,
            Cutoff::StateLimit(limit) => Self::StateLimit(limit),
            Cutoff::DepthLimit(limit) => Self::DepthLimit(limit),
            Cutoff::OtherViolation => Self::OtherViolation,
            Cutoff::Lossy { stored, missed } => Self::Lossy { stored, missed },
            Cutoff::RunTimeError => Self::RunTimeError,
            Cutoff::StepTooLong => Self::StepTooLong,
            Cutoff::Limit(limit) => Self::Limit(limit.into()),
        }
    }
}

impl From<NotRepeatable> for Reason {
    fn from(_: NotRepeatable) -> Self {
        watchdog::stopped().map_or(Self::NotDeterministic, |limit| Self::NotReplayed(Box::new(limit.into())))
    }
}

impl From<Nondeterminism> for Reason {
    fn from(found: Nondeterminism) -> Self {
        match found {
            Nondeterminism::Step(position, text) => Self::StepDiffers { position, text },
            Nondeterminism::Outside(what) => Self::OutsideState(what),
        }
    }
}
