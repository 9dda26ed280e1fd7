//! Why one rank stops a search for all of them.

use serde::{Deserialize, Serialize};

use crate::cutoff::Cutoff;

/// Something that only one rank may have run into. If several have, the least counts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct RankStop {
    pub(super) cause: Cutoff,
    pub(super) rank: usize,
}

impl RankStop {
    pub(super) fn new(rank: usize, cause: Cutoff) -> Self {
        Self { cause, rank }
    }

    /// Whether it is a limit of its rank, whose reason does not say which that is.
    pub(super) fn is_limit(&self) -> bool {
        self.cause.is_external()
    }
}
