//! When a search starts again with another [`PartitionFunction`]: early on for a key, and later if that deals unevenly.

use super::Distributed;
use super::key::{Differences, Key};
use super::partition::PartitionFunction;
use super::rank_stop::RankStop;
use crate::cluster::Lost;
use crate::cutoff::Cutoff;
use crate::store;
use crate::system::Batch;

/// A key is chosen from the first level with this many states for each rank, unless that is so deep that too much is lost.
const WIDE: usize = 2048;
const DEEP: usize = 500;

/// How many of its states are the sample, and how many steps of each.
const SAMPLE_STATES: usize = 512;
const SAMPLE_STEPS: usize = 64;

/// So many states too many on one rank do not matter.
const SLACK: usize = 50_000;

/// How evenly the states have been dealt.
pub(super) struct Balance {
    /// The states of each rank.
    shares: Vec<usize>,
    /// The largest share of each level, summed. That is how long the search has taken.
    span: usize,
}

impl Balance {
    pub(super) fn new(ranks: usize) -> Self {
        Self { shares: vec![0; ranks], span: 0 }
    }

    /// Takes note of the `shares` after another level.
    pub(super) fn record(&mut self, shares: Vec<usize>) {
        self.span += shares.iter().zip(&self.shares).map(|(now, before)| now - before).fold(0, usize::max);
        self.shares = shares;
    }

    /// Whether even shares are worth starting again for: to save time or memory, or to get past a `halt`.
    pub(super) fn is_poor(&self, halt: Option<&RankStop>) -> bool {
        let even = self.shares.iter().sum::<usize>() / self.shares.len();
        match halt {
            Some(halt) => halt.cause == Cutoff::MemoryLimit && self.shares[halt.rank] > even + even / 20,
            None => self.span > even + even / 2 + SLACK || self.shares.iter().any(|&it| it > even + even / 4 + SLACK),
        }
    }
}

impl Distributed<'_> {
    /// A key, if the level at `depth`, which has `width` states, is the one to choose it from. Rank 0 does so for all.
    pub(super) fn key_if_due(&mut self, depth: usize, width: usize) -> Result<Option<Key>, Lost> {
        if !matches!(self.partition, PartitionFunction::Provisional) || width < WIDE * self.link.ranks() || depth > DEEP
        {
            return Ok(None);
        }
        self.partition = PartitionFunction::Whole;
        let key = (self.link.rank() == 0).then(|| self.choose_key(depth, width)).flatten();
        Ok(self.link.gather("key", &key)?.swap_remove(0))
    }

    fn choose_key(&mut self, depth: usize, width: usize) -> Option<Key> {
        let (ranks, mut states, mut words) = (self.link.ranks(), Vec::new(), Vec::new());
        let stride = width / ranks / SAMPLE_STATES;
        for share in store::shares(self.levels.get(depth)) {
            self.levels.store().read(share.clone(), &mut words);
            states.extend(store::split(&words, share).filter(|(at, _)| at % stride == 0).map(|(_, it)| it.to_vec()));
        }
        let expander = &mut self.workers.workers[0].expander;
        let (mut steps, mut batch) = (Differences::default(), Batch::default());
        for state in &states {
            batch.clear();
            expander.expand(state, &mut batch);
            batch.states().step_by(batch.len() / SAMPLE_STEPS + 1).for_each(|successor| steps.add(state, successor));
        }
        Key::choose(&states, steps, ranks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(levels: &[[usize; 2]]) -> Balance {
        let mut balance = Balance::new(2);
        levels.iter().for_each(|shares| balance.record(shares.map(|thousands| thousands * 1000).to_vec()));
        balance
    }

    #[test]
    fn a_large_share_is_poor_once_it_matters() {
        assert!(after(&[[100, 100], [1400, 600]]).is_poor(None));
        assert!(!after(&[[100, 100], [1200, 800]]).is_poor(None));
        assert!(!after(&[[20, 0]]).is_poor(None));
    }

    #[test]
    fn ranks_that_take_turns_are_poor() {
        assert!(after(&[[500, 0], [500, 500], [1000, 500], [1000, 1000]]).is_poor(None));
        assert!(!after(&[[250, 250], [500, 500], [750, 750], [1000, 1000]]).is_poor(None));
    }

    #[test]
    fn only_the_memory_limit_of_a_rank_with_too_much_is_worth_another_try() {
        let is_poor = |shares, rank, reason| after(&[shares]).is_poor(Some(&RankStop::new(rank, reason)));
        assert!(is_poor([110, 90], 0, Cutoff::MemoryLimit));
        assert!(!is_poor([110, 90], 1, Cutoff::MemoryLimit));
        assert!(!is_poor([101, 99], 0, Cutoff::MemoryLimit));
        assert!(!is_poor([2000, 0], 0, Cutoff::Interrupted));
    }
}
