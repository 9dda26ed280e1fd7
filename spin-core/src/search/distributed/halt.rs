//! Why one rank stops a search for all of them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Reason;

/// Something that only one rank may have run into. If several have, the least counts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Halt {
    cause: Cause,
    pub(super) rank: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Cause {
    Other(String),
    Memory,
    Time(Duration),
    Interrupted,
}

impl Halt {
    pub(super) fn new(rank: usize, reason: Reason) -> Self {
        let cause = match reason {
            Reason::MemoryLimit => Cause::Memory,
            Reason::TimeLimit(limit) => Cause::Time(limit),
            Reason::Interrupted => Cause::Interrupted,
            other => Cause::Other(other.to_string()),
        };
        Self { cause, rank }
    }

    /// Whether it is a limit of its rank, whose reason does not say which that is.
    pub(super) fn is_limit(&self) -> bool {
        !matches!(self.cause, Cause::Other(_))
    }

    pub(super) fn reason(&self) -> Reason {
        match &self.cause {
            Cause::Other(message) => Reason::Cluster(message.clone()),
            Cause::Memory => Reason::MemoryLimit,
            Cause::Time(limit) => Reason::TimeLimit(*limit),
            Cause::Interrupted => Reason::Interrupted,
        }
    }
}
