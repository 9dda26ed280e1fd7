//! The result of a check: a verdict for each property, and the evidence for it.

mod chart;
mod colour;
pub(crate) mod compound;
pub(crate) mod conformance;
mod coverage;
mod difference;
mod effects;
pub(crate) mod failure;
mod fold;
#[cfg(feature = "html")]
mod html;
mod post;
mod property;
mod reason;
mod reductions;
mod rows;
#[cfg(feature = "smt")]
mod synthesis;
pub(crate) mod testing;
mod text;
mod timeline;

use spin_engine::remarks::Remarks;
use spin_engine::search::BigUint;
use spin_engine::statistics::Statistics;
use spin_lang::{Position, Sources};

pub use self::chart::Chart;
pub use self::coverage::Unreached;
#[cfg(feature = "smt")]
pub(crate) use self::property::Induction;
pub use self::property::PropertyReport;
pub use self::reason::Reason;
#[cfg(feature = "smt")]
pub use self::synthesis::{Solution, Synthesis};
use crate::machine::techniques::Reductions;
use crate::options::engine::Engine;
pub use crate::property::verdict::Verdict;
use crate::trace::Trace;

/// What a check found. It prints as a verdict for each property, with any counterexamples.
#[derive(Clone, Debug, Default)]
#[must_use = "a report proves nothing until it is looked at: call `assert_holds` or `verdict`"]
pub struct Report {
    pub(crate) properties: Vec<PropertyReport>,
    /// Why the count of states is partial, in a check that has no property to say so.
    pub(crate) gap: Option<Reason>,
    pub(crate) statistics: Statistics,
    /// The number of states, if decision diagrams have found them.
    pub(crate) count: Option<BigUint>,
    /// The symbolic engine that has answered for modules, if one has.
    pub(crate) prover: Option<Engine>,
    /// The engines that might have decided what is left open, and how to get them.
    pub(crate) missing: Vec<String>,
    pub(crate) reductions: Reductions,
    pub(crate) truncation: Option<Position>,
    pub(crate) overflow_wraps: bool,
    /// The inputs of modules whose values were folded into one state where they made no difference.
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

    /// The number of states that the safety search found. If no property needed one, it counts the largest search.
    /// It stops at `usize::MAX`.
    pub fn states(&self) -> usize {
        self.statistics.states
    }

    /// That number in decimal digits, however large.
    pub fn exact_states(&self) -> String {
        self.count.as_ref().map_or_else(|| self.states().to_string(), BigUint::to_string)
    }

    /// The engine that answered in the search that [`Self::states`] counts. Where several have answered for modules, it is
    /// that of the last property, and [`PropertyReport::engine`] has the others.
    pub fn engine(&self) -> Engine {
        self.prover.unwrap_or(if self.count.is_some() { Engine::Diagram } else { Engine::Explicit })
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
        let assumed = assumed.into_iter().chain(fair).chain(self.warnings.iter().chain(&self.missing).cloned());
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

    /// This report of a search that was started again. If it was cut short, it keeps what an `earlier` try had found.
    pub(crate) fn or_earlier(mut self, earlier: Self) -> Self {
        use Reason::{Interrupted, MemoryLimit, NotReplayed, OtherViolation, TimeLimit};
        if !matches!(self.reason(), Some(Interrupted | MemoryLimit | NotReplayed(_) | OtherViolation | TimeLimit(_))) {
            return self;
        }
        for shown in earlier.properties.into_iter().filter(|property| property.trace.is_some()) {
            match self.properties.iter_mut().find(|property| property.name == shown.name) {
                Some(property) if property.verdict == Verdict::Incomplete => *property = shown,
                Some(_) => continue,
                None => self.properties.push(shown),
            }
            self.remarks.merge(earlier.remarks);
        }
        if earlier.statistics.states > self.statistics.states {
            (self.statistics, self.count, self.spread) = (earlier.statistics, earlier.count, earlier.spread);
        }
        self
    }

    /// Passes only if every property is proved.
    ///
    /// # Panics
    /// With the whole report, if a property is violated or the search was incomplete. Also if nothing was judged,
    /// though the [verdict](Self::verdict) is then `Holds`: no property was selected, the bounds or assumptions leave one
    /// no run, or no run reaches an `at_end`.
    ///
    /// The middle of a long trace is left out, unless `SPIN_TRACE=full` is in the environment. With the feature `html`,
    /// `SPIN_HTML` names a directory for the HTML report of each failure.
    #[track_caller]
    pub fn assert_holds(&self) {
        match self.verdict() {
            Verdict::Holds if self.properties.is_empty() => self.fail("no property was checked"),
            Verdict::Holds if self.properties.iter().any(|it| it.lacks_runs) => {
                self.fail("a property holds only because there is no run to judge")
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
