//! Depth-first probes of a large breadth-first search.
//!
//! Some violations lie so deep that no machine could finish the levels above them, and yet are the first thing that a
//! depth-first search meets. So a breadth-first search that has grown large now and then *probes*:
//! it follows the [first run](Route::First), and then searches depth-first for a while.

use super::confine::{Route, confine};
use super::goals::GoalTally;
use super::{Acceptance, Goal, Lasso, Limits, Path, breadth_first, depth_first};
use crate::settings::Store;
use crate::statistics::Statistics;
use crate::system::TransitionSystem;

/// The size in states at which a search first probes. A long state counts as one for every 64 bytes.
const FIRST: usize = 2_000_000;

/// A probe gets this fraction of the size of the search, and the next waits until the search is this many times larger.
const RATIO: usize = 16;

/// The same for a search whose levels are still widening, and which is therefore far from its end. This ratio holds
/// until it would give a probe more than so many states. PERF: a state costs several times as much depth-first.
const WIDENING_RATIO: usize = 4;
const GENEROUS: usize = 300_000;

/// A search that is past its widest level is likely to end before it is this many times larger, so a further probe waits.
const WANING_RATIO: usize = 4;

/// When a search probes. That depends on its size alone, so it is the same for any number of threads or ranks.
pub(super) struct Schedule {
    next: usize,
    /// The states up to the latest level.
    states: usize,
    /// The states in the widest level, and up to that level.
    widest: usize,
    up_to_widest: usize,
}

/// How many states a probe may store, and what it looks for.
pub(super) struct Probe {
    first_run: usize,
    depth_first: usize,
    /// The goals of the search, of which only the violations that it has yet to find count.
    goals: Vec<Goal>,
}

impl Schedule {
    pub(super) fn new() -> Self {
        Self { next: FIRST, states: 0, widest: 0, up_to_widest: 0 }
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
        let width = states.saturating_sub(std::mem::replace(&mut self.states, states));
        if width >= self.widest {
            (self.widest, self.up_to_widest) = (width, states);
        }
        let is_ending =
            self.next > FIRST && beside == 0 && width < self.widest && states < WANING_RATIO * self.up_to_widest;
        (size >= self.next && is_wide && !is_ending && limits.may_probe && tally.awaits_violation(limits)).then(|| {
            let ratio = if width == self.widest { WIDENING_RATIO } else { RATIO };
            let least = std::mem::replace(&mut self.next, size * ratio).max(beside) / RATIO;
            // Long states bring a probe forward, and must not make it as large as the search.
            let least = least.min(GENEROUS.max(states.max(beside) / RATIO));
            let depth_first = least.max(GENEROUS.min(states.max(beside) / ratio));
            let goals = tally.goals.iter().zip(&tally.reached).map(|(goal, reached)| {
                let violation = goal.violation && reached.is_none();
                Goal { findings: goal.findings.clone(), required: goal.required && violation, violation }
            });
            Probe { first_run: depth_first.max(states).max(beside), depth_first, goals: goals.collect() }
        })
    }
}

impl Probe {
    /// The goals that it finds violated, each with its path, and any violating cycle.
    pub(super) fn violations(
        self,
        system: &dyn TransitionSystem,
        acceptance: Option<Acceptance<'_>>,
        limits: &Limits<'_>,
        kind: Store,
    ) -> (Vec<(usize, Path)>, Option<Lasso>) {
        let goals = &self.goals[..];
        let violations = |paths: Vec<Option<Result<Path, _>>>| {
            let violations = paths.into_iter().enumerate().filter(|&(goal, _)| goals[goal].violation);
            Vec::from_iter(violations.filter_map(|(goal, path)| Some((goal, path?.ok()?))))
        };
        let mut own = limits.with_allowance(Some(self.first_run));
        own.may_probe = false;
        let run =
            confine(Some(Route::First), system, |it| breadth_first::explore(it, acceptance, goals, &own, Store::Auto));
        let found = (violations(run.paths), run.lasso.and_then(Result::ok));
        if !found.0.is_empty() || found.1.is_some() {
            return found;
        }
        let deep = depth_first::explore(system, goals, &limits.with_allowance(Some(self.depth_first)), kind);
        (violations(deep.paths), None)
    }
}
