//! Some violations lie so deep that no machine could finish the levels above them, and yet are the first thing that a
//! depth-first search meets. So a breadth-first search that has grown large with no violation now and then *probes*:
//! it follows the [first run](super::first_run), and then searches depth-first for a while.

use super::depth_first::Plan;
use super::first_run::FirstRun;
use super::goals::GoalTally;
use super::{Acceptance, Goal, Lasso, Limits, Path, breadth_first, depth_first};
use crate::settings::Store;
use crate::statistics::Statistics;
use crate::store;
use crate::system::{TransitionSystem, WORD};

/// The size in states at which a search first probes. A long state counts as one for every 64 bytes.
const FIRST: usize = 2_000_000;

/// A probe gets this fraction of the size of the search, and the next waits until the search is this many times larger.
const RATIO: usize = 16;

/// When a search probes. That depends on its size alone, so it is the same for any number of threads or ranks.
pub(super) struct Schedule {
    next: usize,
}

/// How many states a probe may store.
pub(super) struct Probe {
    first_run: usize,
    depth_first: usize,
}

impl Schedule {
    pub(super) fn new() -> Self {
        Self { next: FIRST }
    }

    /// The probe that is due, if one is, now that the search has these statistics.
    pub(super) fn take_due<T>(
        &mut self,
        Statistics { states, state_size, depth, .. }: Statistics,
        tally: &GoalTally<'_, T>,
        limits: &Limits<'_>,
    ) -> Option<Probe> {
        // A search that has only a turn beside a larger one would never grow large itself.
        let beside = if limits.is_spent(states) { limits.beside } else { 0 };
        let size = beside.max(states * state_size.div_ceil(64));
        // A search with narrow levels gets deep by itself.
        let is_wide = beside.max(states) / RATIO > depth;
        (size >= self.next && is_wide && limits.may_probe && tally.awaits_violation()).then(|| {
            let depth_first = std::mem::replace(&mut self.next, size * RATIO).max(beside) / RATIO;
            Probe { first_run: depth_first.max(states).max(beside), depth_first }
        })
    }
}

impl Probe {
    /// The goals that it finds violated, each with its path, and any violating cycle.
    pub(super) fn violations(
        self,
        system: &dyn TransitionSystem,
        acceptance: Option<Acceptance<'_>>,
        goals: &[Goal],
        limits: &Limits<'_>,
        kind: Store,
    ) -> (Vec<(usize, Path)>, Option<Lasso>) {
        let violations = |paths: Vec<Option<Result<Path, _>>>| {
            let violations = paths.into_iter().enumerate().filter(|&(goal, _)| goals[goal].violation);
            Vec::from_iter(violations.filter_map(|(goal, path)| Some((goal, path?.ok()?))))
        };
        let mut own = limits.with_allowance(Some(self.first_run));
        own.may_probe = false;
        let kind_of_run = if acceptance.is_some() { Store::Exact } else { Store::Auto };
        if let Ok(mut run) = breadth_first::explore(&FirstRun(system), acceptance, goals, &own, kind_of_run) {
            run.strip(WORD);
            let found = (violations(run.paths), run.lasso.and_then(Result::ok));
            if !found.0.is_empty() || found.1.is_some() {
                return found;
            }
        }
        let (limits, account) = (limits.with_allowance(Some(self.depth_first)), limits.account());
        let Ok(seen) = store::visited(kind, 0, &account) else { return Default::default() };
        (violations(depth_first::explore(system, goals, &limits, Plan::default(), &*seen, &account).paths), None)
    }
}
