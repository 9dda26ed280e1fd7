//! Several orders of the levels take turns, and those that find states slowly drop out.

use super::algebra::Diagrams;
use super::encoding::Encoding;
use super::order::Sample;
use super::space::Space;
use crate::memory::Account;
use crate::partition::Unfit;
use crate::search::Limits;
use crate::system::TransitionSystem;

/// When each has had this much work, the slower half drop out. The rest then go on to so many times as much.
const FIRST_HEAT: usize = 30_000;
const HEAT_GROWTH: usize = 8;

/// The least work in a slice. Each resumption costs some, so a slice is also a quarter of all before it.
const SLICE: usize = 30_000;

pub(super) struct Contest<'a> {
    /// The first has the turn.
    runners: Vec<Runner<'a>>,
    heat: usize,
    /// The work of the sample, and of those that have dropped out.
    spent: usize,
}

pub(super) struct Runner<'a> {
    pub(super) space: Space<'a>,
    /// How many states it had found at the end of its latest slice.
    pub(super) states: f64,
}

impl<'a> Contest<'a> {
    /// A runner for each order that the `sample` suggests, as far as memory allows. There may be none.
    pub(super) fn new(
        system: &'a dyn TransitionSystem,
        sample: &mut Sample,
        account: &'a Account,
        limits: &'a Limits<'a>,
    ) -> Result<Self, Unfit> {
        let mut runners = Vec::new();
        for (order, diagrams) in sample.orders().iter().zip(std::iter::from_fn(|| Diagrams::new(account).ok())) {
            let space = Space::new(system.partition()?, Encoding::new(order), diagrams, limits);
            runners.push(Runner { space, states: 0.0 });
        }
        Ok(Self { runners, heat: FIRST_HEAT, spent: sample.work })
    }

    pub(super) fn runner(&mut self) -> Option<&mut Runner<'a>> {
        self.runners.first_mut()
    }

    pub(super) fn work(&self) -> usize {
        self.spent + self.runners.iter().map(|it| it.space.work()).sum::<usize>()
    }

    /// The most states that any has found.
    pub(super) fn states(&self) -> f64 {
        self.runners.iter().map(|it| it.states).fold(0.0, f64::max)
    }

    /// The work that the runner is to do in its next turn.
    pub(super) fn slice(&self) -> usize {
        match &self.runners[..] {
            [only] => SLICE.max(only.space.work() / 4),
            [first, ..] => self.heat.saturating_sub(first.space.work()),
            [] => 0,
        }
    }

    /// Gives the next runner its turn.
    pub(super) fn rotate(&mut self) {
        self.runners.rotate_left(1);
        if self.runners.iter().all(|it| it.space.work() >= self.heat) {
            self.runners.sort_by(|a, b| b.states.total_cmp(&a.states));
            self.drop_out(self.runners.len().div_ceil(2)..);
            self.heat = self.heat.saturating_mul(HEAT_GROWTH);
        }
    }

    /// Ends the contest, in favour of the runner that has the turn.
    pub(super) fn end(&mut self) {
        self.drop_out(self.runners.len().min(1)..);
    }

    /// Takes out the runner that has the turn, unless it is the last.
    pub(super) fn disqualify(&mut self) -> bool {
        let has_others = self.runners.len() > 1;
        self.drop_out(..usize::from(has_others));
        has_others
    }

    fn drop_out(&mut self, places: impl std::ops::RangeBounds<usize>) {
        self.spent += self.runners.drain(places).map(|it| it.space.work()).sum::<usize>();
    }
}
