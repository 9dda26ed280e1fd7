//! Why a search ends before it has seen every state.

use crate::cutoff::Cutoff;
use crate::memory::OutOfMemory;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// A limit that the user or the machine has set.
    Limit(Cutoff),
    /// It has had its allowance, and gives way to another search.
    Spent,
    /// It has found what it was for: a violating cycle, every goal, or one violation and no more in the grace after it.
    Found,
}

impl Stop {
    /// What to say of a property that is left undecided. A search that has only a turn is run again instead, so an
    /// allowance that shows in a report is the grace after a violation.
    pub(super) fn reason(self) -> Cutoff {
        match self {
            Self::Limit(reason) => reason,
            Self::Spent | Self::Found => Cutoff::OtherViolation,
        }
    }
}

impl From<Cutoff> for Stop {
    fn from(reason: Cutoff) -> Self {
        Self::Limit(reason)
    }
}

impl From<OutOfMemory> for Stop {
    fn from(error: OutOfMemory) -> Self {
        Self::Limit(error.into())
    }
}
