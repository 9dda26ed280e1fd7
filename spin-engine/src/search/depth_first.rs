//! Depth-first search. The stack is on the heap, since a path can be millions of steps long.
//!
//! The successors of a state are stored together, as in a breadth-first search, and the new ones are then entered in
//! order. It only ever asks whether a state is new, so any store will do.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::goals::GoalTally;
use super::stack::Stack;
use super::{Exploration, Goal, Limits, Path, Stop};
use crate::cutoff::Cutoff;
use crate::hash;
use crate::memory::{Account, Holding};
use crate::remarks::Remarks;
use crate::settings::Store;
use crate::statistics::Statistics;
use crate::store::{self, Visited, Writer};
use crate::system::{Batch, Expander, TransitionSystem};
use crate::watchdog;

const STATES_PER_POLL: usize = 64;

/// How one search of a swarm differs from the others. The default is a plain search.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan<'a> {
    /// The seed of the order in which successors are entered.
    pub(super) shuffle: Option<u64>,
    /// The depth below which it enters no state.
    pub(super) horizon: Option<usize>,
    /// A flag that is raised once the swarm has found enough.
    pub(super) halt: Option<&'a AtomicBool>,
}

/// A plain search, in a store of that `kind`.
pub(super) fn explore(system: &dyn TransitionSystem, goals: &[Goal], limits: &Limits<'_>, kind: Store) -> Exploration {
    let account = limits.account();
    let Ok(store) = store::visited(kind, limits.settings.seed, &account) else {
        return Exploration::not_started(goals);
    };
    explore_by_plan(system, goals, limits, Plan::default(), &*store, &account)
}

pub(super) fn explore_by_plan(
    system: &dyn TransitionSystem,
    goals: &[Goal],
    limits: &Limits<'_>,
    plan: Plan<'_>,
    store: &dyn Visited,
    account: &Account,
) -> Exploration {
    let mut search = DepthFirst {
        store,
        limits,
        plan,
        tally: GoalTally::new(goals),
        writer: Writer::default(),
        stack: Stack::default(),
        memory: account.holding(),
        paid: 0,
        is_cut: false,
        dropped: 0,
        statistics: Statistics::default(),
    };
    let end = search.run(&mut *system.expander());
    if store.kind().is_lossy() {
        let (stored, missed) = (store.len() - search.dropped, store.missed().saturating_add(search.dropped));
        search.tally.leave_gap(Cutoff::Lossy { stored, missed });
    } else if search.dropped > 0 {
        search.tally.leave_gap(Cutoff::MemoryLimit);
    }
    let remarks = Remarks { gave_way: end == Err(Stop::Spent), ..Remarks::default() };
    let (gap, statistics) = (search.tally.gap(end), search.statistics());
    Exploration {
        count: None,
        sample: super::sample(store, gap.as_ref()),
        paths: search.tally.reached.into_iter().map(|path| path.map(Ok)).collect(),
        lasso: None,
        remarks,
        gap,
        statistics,
    }
}

struct DepthFirst<'a> {
    store: &'a dyn Visited,
    limits: &'a Limits<'a>,
    plan: Plan<'a>,
    tally: GoalTally<'a, Path>,
    writer: Writer,
    stack: Stack,
    memory: Holding<'a>,
    /// The bytes of the stack that are paid for.
    paid: usize,
    /// Whether the depth limit has kept something from the search.
    is_cut: bool,
    /// How many new states were not entered, for want of memory or because of the horizon.
    dropped: usize,
    statistics: Statistics,
}

impl DepthFirst<'_> {
    fn run(&mut self, expander: &mut dyn Expander) -> Result<(), Stop> {
        let (mut batch, mut expanded) = (Batch::default(), 0);
        expander.initial(&mut batch);
        self.absorb(&mut batch)?;
        self.statistics.transitions = 0;

        while let Some(state) = self.stack.enter_next() {
            self.tally.check(self.store.len(), self.limits)?;
            if self.plan.halt.is_some_and(|halt| halt.load(Relaxed)) {
                return Err(Stop::Found);
            }
            expander.expand(state, &mut batch);
            self.statistics.depth = self.statistics.depth.max(self.stack.len() - 1);
            self.absorb(&mut batch)?;
            // PERF: reading the clock takes about as long as a cached step.
            if expanded % STATES_PER_POLL == 0 || watchdog::is_stopped() {
                self.limits.poll(|| self.statistics())?;
            }
            expanded += 1;
        }
        Ok(())
    }

    /// Deals with what was generated from the end of the path.
    fn absorb(&mut self, batch: &mut Batch) -> Result<(), Stop> {
        if let Some(limit) = self.limits.settings.max_depth.filter(|&limit| self.stack.len() > limit) {
            self.cut(batch, limit)?;
        }
        if !batch.findings.is_empty() {
            let path = |finding| Path { states: self.stack.path(), finding };
            self.tally.record(&batch.findings, self.store.len(), path);
        }
        self.store.insert(&mut self.writer, batch)?;
        let fresh = &mut self.writer.fresh;
        if let Some(seed) = self.plan.shuffle {
            fresh.sort_by_key(|&index| hash::scramble(self.statistics.transitions + u64::from(index), seed));
        }
        // With no room to go deeper there may still be much to see above.
        if self.plan.horizon.is_some_and(|depth| self.stack.len() > depth)
            || self.memory.cover(&mut self.paid, self.stack.bytes()).is_err()
        {
            self.dropped += fresh.len();
        } else {
            fresh.iter().rev().for_each(|&index| self.stack.push(batch.state(index as usize)));
        }
        self.statistics.transitions += batch.len() as u64;
        batch.clear();
        Ok(())
    }

    /// Drops the steps of `batch`, which pass the depth `limit`. That loses nothing if they all lead to known states.
    /// Only inserting them can tell, so once one is new no more are asked about: a shorter path may yet reach them.
    fn cut(&mut self, batch: &mut Batch, limit: usize) -> Result<(), Stop> {
        self.is_cut |= batch.findings.iter().any(|finding| finding.is_in_step());
        if !self.is_cut {
            self.store.insert(&mut self.writer, batch)?;
            self.is_cut = !self.writer.fresh.is_empty();
        }
        if self.is_cut {
            self.tally.leave_gap(Cutoff::DepthLimit(limit));
        }
        batch.truncate(0);
        batch.findings.retain(|finding| !finding.is_in_step());
        Ok(())
    }

    fn statistics(&self) -> Statistics {
        let Statistics { transitions, depth, .. } = self.statistics;
        Statistics { transitions, depth, ..super::statistics(self.store, self.memory.account()) }
    }
}
