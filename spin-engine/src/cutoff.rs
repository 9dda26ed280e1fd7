//! Why a search has not seen every state.

use std::time::Duration;

use crate::memory::OutOfMemory;
use crate::system::Limit;

/// Why a goal that a search has not reached may still be reachable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub enum Cutoff {
    /// A cluster has lost a rank, or its ranks disagree.
    Cluster(String),
    /// A loop at this position cannot be followed to its end.
    EndlessLoop(String),
    /// Messages pile up at this node of a network.
    Flood(String),
    MemoryLimit,
    TimeLimit(Duration),
    Interrupted,
    StateLimit(usize),
    DepthLimit(usize),
    /// Another goal was reached, and this one has had its share of states since.
    OtherViolation,
    Lossy {
        stored: usize,
        missed: usize,
    },
    RunTimeError,
    StepTooLong,
    Limit(Limit),
}

impl Cutoff {
    /// Whether it comes from the machine, the clock or the user, so that another run or rank might not meet it.
    pub(crate) fn is_external(&self) -> bool {
        matches!(self, Self::MemoryLimit | Self::TimeLimit(_) | Self::Interrupted)
    }
}

impl From<OutOfMemory> for Cutoff {
    fn from(_: OutOfMemory) -> Self {
        Self::MemoryLimit
    }
}
