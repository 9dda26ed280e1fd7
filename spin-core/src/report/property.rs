//! The verdict of one property, with its evidence and all that qualifies it.

use spin_engine::search::NotRepeatable;

use super::{Reason, Verdict};
use crate::machine::techniques::Reductions;
use crate::options::engine::Engine;
use crate::property::Bounds;
use crate::trace::Trace;
use crate::trace::trail::Trail;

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
    /// Whether it is vacuous because it has no run to judge.
    pub(crate) lacks_runs: bool,
    pub(crate) reductions: Reductions,
    pub(crate) induction: Induction,
    /// The symbolic engine that has decided it, if one has.
    pub(crate) prover: Option<Engine>,
}

/// What k-induction has to say of a property.
#[derive(Clone, Debug, Default)]
pub(crate) struct Induction {
    pub(crate) depth: Option<usize>,
    pub(crate) invariant: Option<Vec<String>>,
    pub(crate) needed_assumptions: Option<Vec<String>>,
    pub(crate) counterexample: Option<Trace>,
}

impl PropertyReport {
    /// The run that decides it, in a form that can be saved and replayed.
    pub fn trail(&self) -> Option<Trail> {
        Trail::deciding(&self.name, self.verdict, self.trace()?)
    }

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
            prover: None,
        }
    }

    /// Records that it holds only because, for this `reason`, it has no run to judge.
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
            Err(failure) => Self::incomplete(name, failure.into()),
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

    /// The run that a report shows with it.
    pub(super) fn shown_trace(&self) -> Option<&Trace> {
        self.trace().or(self.counterexample_to_induction())
    }

    /// The least k for which k-induction proved it, with the help of what had been proved before.
    pub fn induction_depth(&self) -> Option<usize> {
        self.induction.depth
    }

    /// If PDR or generated invariants proved it, the conditions that they found, as expressions of the module language.
    /// With the property itself and those proved before it, they are inductive.
    pub fn invariant(&self) -> Option<&[String]> {
        self.induction.invariant.as_deref()
    }

    /// The engine that decided it, if the model is made of modules and that was not the explicit one.
    pub fn engine(&self) -> Option<Engine> {
        self.prover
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

impl Bounds<'_> {
    /// The report on the property `name`, which has this `verdict` because a search has seen all that is within them.
    pub(crate) fn qualify(&self, name: &str, verdict: Verdict) -> PropertyReport {
        let mut property = PropertyReport { bounds: self.met(), ..PropertyReport::new(name, verdict) };
        if verdict == Verdict::Holds && self.admit_none() {
            property.note_lack_of_runs("no initial state is within the bounds".to_owned());
        }
        property
    }
}
