//! Some violations lie so deep that no machine could finish the levels above them, and yet are the first thing that a
//! depth-first search meets. So a breadth-first search that has grown large with no violation now and then *dives*.

use super::depth_first::{self, Plan};
use super::goals::Tally;
use super::{Goal, Limits, Path};
use crate::memory::Account;
use crate::system::TransitionSystem;
use crate::{Store, store};

/// The size in states at which a search first dives. A long state counts as one for every 64 bytes.
const FIRST: usize = 2_000_000;

/// A dive gets this fraction of the size of the search, and the next waits until the search is this many times larger.
const RATIO: usize = 16;

/// When a search dives. That depends on its size alone, so it is the same for any number of threads or ranks.
pub(super) struct Schedule {
    next: usize,
}

impl Schedule {
    pub(super) fn new() -> Self {
        Self { next: FIRST }
    }

    /// The limits of a dive, if one is due now that the search has so many `states`.
    pub(super) fn take_due<'a, T>(
        &mut self,
        states: usize,
        state_size: usize,
        tally: &Tally<'_, T>,
        limits: &Limits<'a>,
    ) -> Option<Limits<'a>> {
        let size = states * state_size.div_ceil(64);
        (size >= self.next && !limits.options.keep_going && tally.awaits_violation())
            .then(|| limits.with_allowance(Some(std::mem::replace(&mut self.next, size * RATIO) / RATIO)))
    }
}

/// The goals that a dive finds violated, each with its path.
pub(super) fn violations(
    system: &dyn TransitionSystem,
    goals: &[Goal],
    limits: &Limits<'_>,
    kind: Store,
    account: &Account,
) -> Vec<(usize, Path)> {
    let Ok(seen) = store::visited(kind, 0, account) else { return Vec::new() };
    let paths = depth_first::explore(system, goals, limits, Plan::default(), &*seen, account).paths;
    let violations = paths.into_iter().enumerate().filter(|&(goal, _)| goals[goal].violation);
    violations.filter_map(|(goal, path)| Some((goal, path?.ok()?))).collect()
}
