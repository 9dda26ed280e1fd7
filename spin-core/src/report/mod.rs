//! The result of a check: a verdict for each property, and the evidence for it.

mod chart;
mod colour;
mod coverage;
mod effect;
#[cfg(feature = "html")]
mod html;
mod post;
mod reductions;
mod remarks;
mod statistics;
#[cfg(feature = "smt")]
mod synthesis;
mod text;
mod trace;
mod waveform;

use std::time::Duration;

use spin_lang::{Position, Sources};

pub use self::chart::Chart;
pub use self::coverage::Unreached;
pub(crate) use self::effect::tuple;
pub use self::effect::{Effect, Transfer};
pub use self::reductions::{Obstacle, Reductions, Technique};
pub(crate) use self::remarks::Remarks;
pub use self::statistics::Statistics;
#[cfg(feature = "smt")]
pub use self::synthesis::{Solution, Synthesis};
pub use self::text::defuse;
pub(crate) use self::text::printable;
pub(crate) use self::trace::{Cycle, Ending, ProcessStatus, Repetition, Status};
pub use self::trace::{Line, Step, Trace};
pub use self::waveform::{FunctionTable, Signal, Waveform};
use crate::search::NotRepeatable;

/// The answer for one property, or for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Proved, by a search that saw everything that matters.
    Holds,
    /// Neither proved nor refuted.
    Incomplete,
    /// Refuted.
    Violated,
}

/// Why a property is [`Verdict::Incomplete`].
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
    #[error("an `atomic` or `d_step` block ran for too long to be followed")]
    StepTooLong,
    #[error("`accept` and `progress` labels in a `trace` block cannot be checked")]
    LabelInTraceBlock,
    #[error(
        "a step is not deterministic: it gave another result when it was replayed. \
         Look for a clock, randomness, or iteration over a `HashMap` or `HashSet`"
    )]
    NotDeterministic,
    #[error("no run of up to {0} steps decides it, and k-induction fails for every k up to {0}")]
    NotInductive(usize),
    #[error("`assertions` is undecided, and a run-time error would cut some runs short")]
    FaultsNotExcluded,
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

impl From<crate::memory::OutOfMemory> for Reason {
    fn from(_: crate::memory::OutOfMemory) -> Self {
        Self::MemoryLimit
    }
}

/// What a check found for one property.
#[derive(Clone, Debug)]
pub struct PropertyReport {
    pub(crate) name: String,
    pub(crate) verdict: Verdict,
    pub(crate) reason: Option<Reason>,
    pub(crate) trace: Option<Trace>,
    pub(crate) bounds: Vec<String>,
    /// The empty reason for which it holds.
    pub(crate) vacuity: Option<String>,
    /// Whether that is that the assumptions leave it no run to judge.
    pub(crate) lacks_runs: bool,
    pub(crate) reductions: Reductions,
    pub(crate) induction: Induction,
}

/// What k-induction has to say of a property.
#[derive(Clone, Debug, Default)]
pub(crate) struct Induction {
    pub(crate) depth: Option<usize>,
    pub(crate) needed_assumptions: Option<Vec<String>>,
    pub(crate) counterexample: Option<Trace>,
}

impl PropertyReport {
    pub(crate) fn new(name: &str, verdict: Verdict) -> Self {
        Self {
            name: name.to_owned(),
            verdict,
            reason: None,
            trace: None,
            bounds: Vec::new(),
            vacuity: None,
            lacks_runs: false,
            reductions: Reductions::default(),
            induction: Induction::default(),
        }
    }

    /// Records that it holds only because, for this `reason`, the assumptions leave it no run.
    pub(crate) fn note_lack_of_runs(&mut self, reason: String) {
        (self.vacuity, self.lacks_runs) = (Some(reason), true);
    }

    pub(crate) fn incomplete(name: &str, reason: Reason) -> Self {
        Self { reason: Some(reason), ..Self::new(name, Verdict::Incomplete) }
    }

    /// A `verdict` that `trace` shows, provided that it could be replayed.
    pub(crate) fn shown(name: &str, verdict: Verdict, trace: Result<Trace, NotRepeatable>) -> Self {
        match trace {
            Ok(trace) => Self { trace: Some(trace), ..Self::new(name, verdict) },
            Err(NotRepeatable) => Self::incomplete(name, Reason::NotDeterministic),
        }
    }

    /// The property's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it holds.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Why it is incomplete, if it is.
    pub fn reason(&self) -> Option<&Reason> {
        self.reason.as_ref()
    }

    /// Whether it holds for an empty reason, such as an antecedent that is never true.
    pub fn is_vacuous(&self) -> bool {
        self.vacuity.is_some()
    }

    /// That reason, in words.
    pub fn vacuity(&self) -> Option<&str> {
        self.vacuity.as_deref()
    }

    /// The names of the bounds that kept states from the search, beyond which the verdict says nothing.
    pub fn bounds(&self) -> &[String] {
        &self.bounds
    }

    /// The reductions of the search that decided it.
    pub fn reductions(&self) -> &Reductions {
        &self.reductions
    }

    /// The run that decides it, if one does.
    pub fn trace(&self) -> Option<&Trace> {
        self.trace.as_ref()
    }

    /// The least k for which k-induction proved it, with the help of what had been proved before.
    pub fn induction_depth(&self) -> Option<usize> {
        self.induction.depth
    }

    /// If induction proved it, some assumptions that are enough for that, and are not once any of them is left out.
    /// There is no answer if a limit ended the check first.
    pub fn needed_assumptions(&self) -> Option<&[String]> {
        self.induction.needed_assumptions.as_deref()
    }

    /// If induction failed, a run that breaks the property from a state that **may be unreachable**. It refutes
    /// nothing. A lemma that rules out its first state is what the proof lacks.
    pub fn counterexample_to_induction(&self) -> Option<&Trace> {
        self.induction.counterexample.as_ref()
    }
}

/// What a check found. It prints as a verdict for each property, with any counterexamples.
#[derive(Clone, Debug, Default)]
#[must_use = "a report proves nothing until it is looked at: call `assert_holds` or `verdict`"]
pub struct Report {
    pub(crate) properties: Vec<PropertyReport>,
    /// Why the count of states is partial, in a check that has no property to say so.
    pub(crate) gap: Option<Reason>,
    pub(crate) statistics: Statistics,
    pub(crate) reductions: Reductions,
    pub(crate) truncation: Option<Position>,
    pub(crate) overflow_wraps: bool,
    /// The inputs of modules whose values were taken for one where they made no difference.
    pub(crate) folded: Vec<String>,
    /// The model's text.
    pub(crate) sources: Sources,
    pub(crate) remarks: Remarks,
    /// If a limit was hit, what has the most distinct values in a sample of the states, and how many.
    pub(crate) spread: Vec<(String, usize)>,
    pub(crate) assumptions: Vec<String>,
    /// To whom the infinite runs that were searched are fair, as in "weakly fair to every process".
    pub(crate) fairness: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) unreached: Option<Vec<Unreached>>,
}

impl Report {
    /// `Violated` if any property is, or else `Incomplete` if any is, or else `Holds`.
    pub fn verdict(&self) -> Verdict {
        let least = if self.gap.is_some() { Verdict::Incomplete } else { Verdict::Holds };
        self.properties.iter().map(PropertyReport::verdict).fold(least, Verdict::max)
    }

    /// Why the verdict is `Incomplete`, or why some property of a violated model is.
    pub fn reason(&self) -> Option<&Reason> {
        self.properties.iter().find_map(PropertyReport::reason).or(self.gap.as_ref())
    }

    /// Every property that was checked.
    pub fn properties(&self) -> &[PropertyReport] {
        &self.properties
    }

    /// The property of that name.
    ///
    /// # Panics
    /// If none was checked.
    #[track_caller]
    pub fn property(&self, name: &str) -> &PropertyReport {
        let Some(property) = self.properties.iter().find(|property| property.name == name) else {
            let names: Vec<_> = self.properties.iter().map(PropertyReport::name).collect();
            panic!("no property named `{name}` was checked, only {names:?}");
        };
        property
    }

    /// The number of states that the safety search stored. If no property needed one, it counts the largest search.
    pub fn states(&self) -> usize {
        self.statistics.states
    }

    /// The reductions of the search that [`Self::states`] counts.
    pub fn reductions(&self) -> &Reductions {
        &self.reductions
    }

    /// The size and cost of the search.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// The names of the assumptions. The verdicts say nothing of runs that break one.
    pub fn assumptions(&self) -> &[String] {
        &self.assumptions
    }

    /// Signs that the assumptions are stronger than was meant, such as that no run can keep them. They are also among
    /// the [`notes`](Self::notes).
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Remarks that do not change a verdict.
    pub fn notes(&self) -> Vec<String> {
        let assumed = (!self.assumptions.is_empty())
            .then(|| format!("a run counts only while it keeps `{}`", self.assumptions.join("` and `")));
        let fair = (!self.fairness.is_empty())
            .then(|| format!("an infinite run counts only if it is {}", self.fairness.join(", and ")));
        let assumed = assumed.into_iter().chain(fair).chain(self.warnings.iter().cloned());
        let truncation =
            self.truncation.iter().map(|line| format!("{line} stores a value that does not fit, so it wraps"));
        let overflow =
            self.overflow_wraps.then(|| "overflow checks are off in this build, so arithmetic wraps".to_owned());
        let counts: Vec<_> = self.spread.iter().map(|(name, count)| format!("`{name}` ({count})")).collect();
        let spread = (!counts.is_empty())
            .then(|| format!("the most distinct values in a sample of the states: {}", counts.join(", ")));
        let folded = (!self.folded.is_empty()).then(|| {
            format!("values of `{}` that make no difference in a state count as one", self.folded.join("` and `"))
        });
        assumed.chain(folded).chain(truncation).chain(self.remarks.notes()).chain(overflow).chain(spread).collect()
    }

    /// Passes only if every property is proved.
    ///
    /// # Panics
    /// With the whole report, if a property is violated or the search was incomplete. Also if the assumptions leave
    /// some property no run to judge, though its [verdict](Self::verdict) is then `Holds`.
    #[track_caller]
    pub fn assert_holds(&self) {
        match self.verdict() {
            Verdict::Holds if self.properties.iter().any(|it| it.lacks_runs) => {
                self.fail("a property holds only because the assumptions leave no run to judge")
            }
            Verdict::Holds => {}
            Verdict::Incomplete => self.fail("the check is incomplete"),
            Verdict::Violated => self.fail("a property is violated"),
        }
    }

    /// The run that shows the `reachable` property or the purpose of that name to hold.
    ///
    /// # Panics
    /// With the whole report, if there is none.
    #[track_caller]
    pub fn witness(&self, name: &str) -> &Trace {
        match self.property(name) {
            PropertyReport { verdict: Verdict::Holds, trace: Some(trace), .. } => trace,
            _ => self.fail(format_args!("there is no witness of `{name}`")),
        }
    }

    /// The counterexample to the property of that name.
    ///
    /// # Panics
    /// With the whole report, if there is none.
    #[track_caller]
    pub fn assert_violated(&self, name: &str) -> &Trace {
        match self.property(name) {
            PropertyReport { verdict: Verdict::Violated, trace: Some(trace), .. } => trace,
            _ => self.fail(format_args!("there is no counterexample to `{name}`")),
        }
    }
}
