//! What an engine makes of one claim.

use super::replay::Run;
use crate::report::Reason;

#[derive(Clone)]
pub(super) enum Outcome {
    /// As far as runs go without a fault.
    Proved(Proof),
    /// The run is there if evidence was asked for.
    Refuted(Option<Run>),
    /// With a counterexample to induction, perhaps.
    Open(Reason, Option<Run>),
}

#[derive(Clone, Default)]
pub(super) struct Proof {
    /// Over how many steps, if it is by k-induction.
    pub(super) k: Option<usize>,
    /// The conditions that the claim was strengthened with, in the user's names.
    pub(super) invariant: Option<Vec<String>>,
}

impl Outcome {
    pub(super) fn is_proved(&self) -> bool {
        matches!(self, Self::Proved(_))
    }
}
