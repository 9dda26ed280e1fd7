//! Breadth-first search, one synchronous level at a time.
//!
//! Which thread finds a state first is a race, but the set of states in each level is not. Every decision here is
//! taken between levels, from those sets alone, so the result is the same for any number of threads.

use super::cycles::{Acceptance, Cycles};
use super::goals::Tally;
use super::levels::Levels;
use super::recover::End;
use super::team::{Task, Team, Worker};
use super::{Exploration, Goal, Limits, Path, recover};
use crate::memory::{Account, OutOfMemory};
use crate::store::{StateId, Store};
use crate::system::{Finding, TransitionSystem};
use crate::{Reason, Statistics};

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
        levels: Levels::default(),
        tally: Tally::new(goals),
    };
    let end = search.run();
    // Whatever stopped the search, the part that it has seen may have a violating cycle.
    let end = search.insert.look_for_cycle(true).and(end);

    let BreadthFirst { insert, mut team, levels, tally } = search;
    let statistics = Statistics {
        transitions: team.workers.iter().map(|worker| worker.transitions).sum(),
        depth: levels.len().saturating_sub(1),
        state_size: team.workers.iter().map(|worker| worker.writer.state_size()).max().unwrap_or_default(),
        ..insert.statistics()
    };
    let mut path = |&(depth, finding): &(Option<usize>, Finding)| {
        let states = match depth {
            Some(depth) => recover::path(&mut team, &store, &levels, depth, End::Giving(finding))?.0,
            None => Vec::new(),
        };
        Ok(Path { states, finding })
    };
    let paths = tally.reached.iter().map(|reached| reached.as_ref().map(&mut path)).collect();
    let lasso = insert.cycles.and_then(|cycles| cycles.lasso(&mut team, &store, &levels));
    let gap = tally.gap(end);
    Ok(Exploration { paths, lasso, sample: super::sample(&store, gap.as_ref()), gap, statistics })
}

struct BreadthFirst<'a> {
    insert: Insert<'a>,
    team: Team<'a>,
    levels: Levels,
    /// A goal is reached in a level, or before the first.
    tally: Tally<'a, (Option<usize>, Finding)>,
}

impl BreadthFirst<'_> {
    fn run(&mut self) -> Result<(), Reason> {
        let Insert { store, account, limits, .. } = self.insert;
        let first = &mut *self.team.workers[0];
        first.expander.initial(&mut first.batch);
        self.tally.record(&first.batch.findings, 0, |finding| (None, finding));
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
            self.tally.check(store.len(), limits)?;
            self.insert.look_for_cycle(false)?;
            self.insert.depth = depth;
            let swept = self.team.sweep(self.levels.get(depth), &self.insert);
            self.record(depth);
            swept?;
        }
        Ok(())
    }

    fn record(&mut self, depth: usize) {
        let findings = self.team.workers.iter_mut().flat_map(|worker| worker.findings.drain(..));
        let (in_steps, in_states): (Vec<_>, Vec<_>) = findings.partition(|finding| finding.is_in_step());
        if in_steps.is_empty() && in_states.is_empty() {
            return;
        }
        let states = self.insert.store.len();
        self.tally.record(&in_states, states, |finding| (Some(depth), finding));
        if self.insert.limits.options.max_depth == Some(depth) && !in_steps.is_empty() {
            self.tally.leave_gap(Reason::DepthLimit(depth));
        } else {
            self.tally.record(&in_steps, states, |finding| (Some(depth), finding));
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
