//! A spot check that ranks take the same steps.
//!
//! No fingerprint covers what a closure has captured, or the arguments of a Rust process. So in every level each rank has
//! the next expand some of its states again. They are states of the search, so that notes no fact that is not true.

use serde::{Deserialize, Serialize};

use crate::hash::digest;
use crate::system::{Batch, Expander};

/// Some states, and a digest of what they give on one rank.
#[derive(Serialize, Deserialize)]
pub(super) struct RankAudit {
    pub(super) rank: usize,
    states: Vec<Vec<u8>>,
    outcome: u64,
}

impl RankAudit {
    /// How many states one has.
    pub(super) const SIZE: usize = 16;

    pub(super) fn new(rank: usize, states: Vec<Vec<u8>>, expander: &mut dyn Expander) -> Self {
        Self { rank, outcome: outcome(&states, expander), states }
    }

    /// Whether they give the same here.
    pub(super) fn passes(&self, expander: &mut dyn Expander) -> bool {
        outcome(&self.states, expander) == self.outcome
    }
}

fn outcome(states: &[Vec<u8>], expander: &mut dyn Expander) -> u64 {
    let mut batch = Batch::default();
    states.iter().fold(0, |before, state| {
        batch.clear();
        expander.expand(state, &mut batch);
        digest(&(before, of_batch(&batch)))
    })
}

/// A digest of the states and the findings in `batch`.
pub(super) fn of_batch(batch: &Batch) -> u64 {
    digest(&(&batch.bytes, &batch.ends, &batch.findings))
}
