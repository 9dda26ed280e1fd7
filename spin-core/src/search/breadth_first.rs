//! Breadth-first search, one synchronous level at a time.
//!
//! Which thread finds a state first is a race, but the set of states in each level is not. Every decision here is
//! taken between levels, from those sets alone, so the result is the same for any number of threads.
//!
//! Some violations lie so deep that no machine could finish the levels above them, and yet are the first thing that a
//! depth-first search meets. So a search that has grown large with no violation now and then *dives*.

use super::cycles::{Acceptance, Cycles};
use super::goals::Tally;
use super::levels::Levels;
use super::recover::End;
use super::team::{Task, Team, Worker};
use super::{Exploration, Goal, Limits, Path, depth_first, recover};
use crate::memory::{Account, OutOfMemory};
use crate::store::{StateId, Store};
use crate::system::{Finding, TransitionSystem};
use crate::{Reason, Statistics};

/// The size in states at which a search first dives. A long state counts as one for every 64 bytes.
const FIRST_DIVE: usize = 2_000_000;

/// A dive gets this fraction of the size of the search, and the next waits until the search is this many times larger.
const DIVE_RATIO: usize = 16;

/// Where a goal is reached.
enum Reached {
    /// In a level, or before the first.
    Level(Option<usize>, Finding),
    Dive(Path),
}

pub(super) fn explore(
    system: &dyn TransitionSystem,
    acceptance: Option<Acceptance<'_>>,
    goals: &[Goal],
    limits: &Limits<'_>,
) -> Result<Exploration, OutOfMemory> {
    let account = limits.account();
    let store = Store::new(&account)?;
    let mut search = BreadthFirst {
        insert: Insert { store: &store, account: &account, limits, depth: 0, cycles: acceptance.map(Cycles::new) },
        team: Team::new(system, &store, limits.options.threads),
        system,
        next_dive: FIRST_DIVE,
        levels: Levels::default(),
        tally: Tally::new(goals),
    };
    let end = search.run();
    // Whatever stopped the search, the part that it has seen may have a violating cycle.
    let end = search.insert.look_for_cycle(true).and(end);

    let BreadthFirst { insert, mut team, levels, tally, .. } = search;
    let statistics = Statistics {
        transitions: team.workers.iter().map(|worker| worker.transitions).sum(),
        depth: levels.len().saturating_sub(1),
        state_size: team.workers.iter().map(|worker| worker.writer.state_size()).max().unwrap_or_default(),
        ..insert.statistics()
    };
    let (gap, dived) = (tally.gap(end), tally.reached.iter().any(|it| matches!(it, Some(Reached::Dive(_)))));
    let mut path = |reached| match reached {
        Reached::Level(Some(depth), finding) => {
            Ok(Path { states: recover::path(&mut team, &store, &levels, depth, End::Giving(finding))?.0, finding })
        }
        Reached::Level(None, finding) => Ok(Path { states: Vec::new(), finding }),
        Reached::Dive(path) => Ok(path),
    };
    let paths = tally.reached.into_iter().map(|reached| reached.map(&mut path)).collect();
    let lasso = insert.cycles.and_then(|cycles| cycles.lasso(&mut team, &store, &levels));
    Ok(Exploration { paths, dived, lasso, sample: super::sample(&store, gap.as_ref()), gap, statistics })
}

struct BreadthFirst<'a> {
    insert: Insert<'a>,
    team: Team<'a>,
    levels: Levels,
    tally: Tally<'a, Reached>,
    system: &'a dyn TransitionSystem,
    next_dive: usize,
}

impl BreadthFirst<'_> {
    fn run(&mut self) -> Result<(), Reason> {
        let Insert { store, account, limits, .. } = self.insert;
        let first = &mut *self.team.workers[0];
        first.expander.initial(&mut first.batch);
        self.tally.record(&first.batch.findings, 0, |finding| Reached::Level(None, finding));
        first.flush(&self.insert)?;
        first.transitions = 0;

        for depth in 0.. {
            let added = self.team.workers.iter_mut().flat_map(|worker| worker.writer.added.drain(..));
            if !self.levels.push(added, account)? {
                break;
            }
            if let Some(limit) = limits.options.max_depth.filter(|&limit| depth > limit) {
                return Err(Reason::DepthLimit(limit));
            }
            self.dive_if_due();
            self.tally.check(store.len(), limits)?;
            self.insert.look_for_cycle(false)?;
            self.insert.depth = depth;
            let swept = self.team.sweep(self.levels.get(depth), &self.insert);
            self.record(depth);
            swept?;
        }
        Ok(())
    }

    fn dive_if_due(&mut self) {
        let Insert { store, account, limits, .. } = self.insert;
        let longest = self.team.workers.iter().map(|worker| worker.writer.state_size()).max().unwrap_or_default();
        let size = store.len() * longest.div_ceil(64);
        if size < self.next_dive
            || limits.options.keep_going
            || self.insert.cycles.is_some()
            || !self.tally.awaits_violation()
        {
            return;
        }
        let allowance = self.next_dive / DIVE_RATIO;
        self.next_dive = size * DIVE_RATIO;
        let limits = limits.with_allowance(Some(allowance));
        let Ok(dive) = depth_first::explore(self.system, self.tally.goals, &limits, account) else { return };
        for (goal, path) in dive.paths.into_iter().enumerate() {
            if let Some(Ok(path)) = path.filter(|_| self.tally.goals[goal].violation) {
                self.tally.reach(goal, store.len(), || Reached::Dive(path));
            }
        }
    }

    fn record(&mut self, depth: usize) {
        let findings = self.team.workers.iter_mut().flat_map(|worker| worker.findings.drain(..));
        let (in_steps, in_states): (Vec<_>, Vec<_>) = findings.partition(|finding| finding.is_in_step());
        if in_steps.is_empty() && in_states.is_empty() {
            return;
        }
        let states = self.insert.store.len();
        self.tally.record(&in_states, states, |finding| Reached::Level(Some(depth), finding));
        if self.insert.limits.options.max_depth == Some(depth) && !in_steps.is_empty() {
            self.tally.leave_gap(Reason::DepthLimit(depth));
        } else {
            self.tally.record(&in_steps, states, |finding| Reached::Level(Some(depth), finding));
        }
    }
}

/// Stores the successors of a level.
struct Insert<'a> {
    store: &'a Store<'a>,
    account: &'a Account,
    limits: &'a Limits<'a>,
    depth: usize,
    cycles: Option<Cycles<'a>>,
}

impl Insert<'_> {
    /// Examines the edges if that is due or this is the `last` chance, and calls a halt at a violating cycle.
    fn look_for_cycle(&mut self, last: bool) -> Result<(), Reason> {
        let (limits, statistics) = (self.limits, self.statistics());
        let Some(cycles) = self.cycles.as_mut().filter(|it| last || it.is_due(statistics.states)) else {
            return Ok(());
        };
        if cycles.examine(statistics.states, &|| limits.poll(|| statistics))? {
            Err(Reason::OtherViolation)
        } else {
            Ok(())
        }
    }

    fn statistics(&self) -> Statistics {
        Statistics { states: self.store.len(), depth: self.depth, memory: self.account.used(), ..Default::default() }
    }
}

impl Task for Insert<'_> {
    fn found(&self, _: StateId, _: &[Finding]) {}

    fn flush(&self, worker: &mut Worker<'_>) -> Result<(), Reason> {
        self.store.insert(&mut worker.writer, &worker.batch)?;
        if let Some(cycles) = &self.cycles {
            cycles.record(worker, self.store.len(), self.account)?;
        }
        worker.transitions += worker.batch.len() as u64;
        self.limits.poll(|| self.statistics())
    }
}
