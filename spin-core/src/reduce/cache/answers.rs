//! Caches the states in which a property's closure has found nothing, by the bytes that it read. In any state of the same
//! length that has the same values there, it would give the same answer, and need not be called.

use std::ops::Range;

use spin_engine::system::{WORD, unrolled};

use super::budget::Budget;
use super::change::ChangeList;
use super::table::Table;
use crate::machine::Machine;

/// What a table holds for each key. Anything but [`ChangeList::UNKNOWN`] would do.
const PASSES: ChangeList = ChangeList(1);

/// A closure that reads much of the state is no longer looked up once it has had this many more misses than hits.
const PATIENCE: isize = 200_000;

/// How many misses pay for tracing a call, and how many a hit is worth.
const PRICE: usize = 64;
const HIT: usize = 16;

/// One thread's cache for one closure.
pub(crate) struct AnswerCache {
    table: Table,
    /// The words in the states that the table is for.
    stride: usize,
    budget: Budget,
    patience: isize,
    /// Those of the states of the latest [`Self::look_up`] in which it is known to find nothing.
    pub(crate) passing: u64,
}

impl AnswerCache {
    /// An `eager` one has every call traced.
    pub(crate) fn new(machine: &Machine, eager: bool) -> Self {
        let budget = Budget::new(machine, if eager { 0 } else { PRICE });
        Self { table: Table::default(), stride: 0, budget, patience: PATIENCE, passing: 0 }
    }

    /// Looks up at most 64 `states`, which take `stride` words each.
    pub(crate) fn look_up(&mut self, states: &[[u8; WORD]], stride: usize) {
        self.passing = 0;
        if self.patience < 0 {
            return;
        }
        if std::mem::replace(&mut self.stride, stride) != stride {
            self.budget.resize(std::mem::take(&mut self.table).size(), 0);
        }
        let (width, lanes) = (self.table.width(), states.chunks_exact(stride).enumerate());
        self.passing = unrolled!(width in 1 2 3 4 => lanes.fold(0, |passing, (lane, state)| {
            passing | u64::from(self.table.find(state, width) == PASSES) << lane
        }));
        let hits = self.passing.count_ones() as usize;
        let misses = states.len() / stride - hits;
        self.budget.earn(misses + HIT * hits);
        self.patience += hits as isize - misses as isize;
    }

    /// Pays for tracing a call, if that is worth it.
    #[inline]
    pub(crate) fn spend(&mut self) -> bool {
        self.patience >= 0 && self.budget.spend()
    }

    /// Notes that the closure has found nothing in one of the states that were looked up, having made these `reads`.
    pub(crate) fn insert(&mut self, state: &[u8], reads: Vec<Range<usize>>) {
        let before = self.table.size();
        self.table.insert(state.as_chunks().0, &reads.into_iter().collect(), PASSES);
        self.budget.resize(before, self.table.size());
    }
}
