//! Dives at the sizes at which [one machine](crate::search::breadth_first) does, so as to find the same violations.

use super::Distributed;
use crate::cluster::Lost;
use crate::search::breadth_first::{DIVE_RATIO, Reached};
use crate::search::depth_first::Plan;
use crate::search::{Path, depth_first};
use crate::system::Finding;
use crate::{Statistics, store};

impl Distributed<'_> {
    /// A dive is one thread's work, so rank 0 makes it while the others wait.
    pub(super) fn dive_if_due(&mut self) -> Result<(), Lost> {
        let Statistics { states, state_size, .. } = self.statistics;
        let size = states * state_size.div_ceil(64);
        if size < self.next_dive || self.limits.options.keep_going || !self.tally.awaits_violation() {
            return Ok(());
        }
        let allowance = std::mem::replace(&mut self.next_dive, size * DIVE_RATIO) / DIVE_RATIO;
        let found = if self.link.rank() == 0 { self.dive(allowance) } else { Vec::new() };
        for (goal, path, finding) in self.link.gather("dive", &found)?.into_iter().flatten() {
            self.tally.reach(goal, states, || Reached::Dive(Path { states: path, finding }));
        }
        Ok(())
    }

    /// The goals that are violated, each with the parts of a path.
    fn dive(&self, allowance: usize) -> Vec<(usize, Vec<Vec<u8>>, Finding)> {
        let (Self { system, account, link, .. }, goals) = (self, self.tally.goals);
        let Ok(seen) = store::visited(self.statistics.store, 0, account) else { return Vec::new() };
        let limits = self.limits.with_allowance(Some(allowance));
        let paths = depth_first::explore(*system, goals, &limits, Plan::default(), &*seen, account)
            .paths
            .into_iter()
            .enumerate();
        let violations = paths.filter(|&(goal, _)| goals[goal].violation && link.unsendable().is_none());
        violations.filter_map(|(goal, path)| path?.ok().map(|path| (goal, path.states, path.finding))).collect()
    }
}
