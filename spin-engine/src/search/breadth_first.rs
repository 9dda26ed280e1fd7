//! Breadth-first search on one machine, which may keep its edges and look for cycles among them.

use super::cycles::{Acceptance, Cycles, Lasso};
use super::goals::GoalTally;
use super::levels::{self, Frontier, Reached};
use super::probe::Probe;
use super::recover::End;
use super::workers::{Task, Worker, Workers};
use super::{Exploration, Goal, Limits, Path, Stop, recover};
use crate::memory::{Account, OutOfMemory};
use crate::settings::Store;
use crate::statistics::Statistics;
use crate::store::{Levels, Recent, Visited};
use crate::system::{Finding, TransitionSystem};

pub(super) fn explore(
    system: &dyn TransitionSystem,
    acceptance: Option<Acceptance<'_>>,
    goals: &[Goal],
    limits: &Limits<'_>,
    store: Store,
) -> Result<Exploration, OutOfMemory> {
    let account = limits.account();
    let mut search = BreadthFirst {
        levels: Levels::new(store, &account)?,
        workers: Workers::new(system, limits.settings.threads),
        cycles: acceptance.map(Cycles::new),
        probed_lasso: None,
        acceptance,
        system,
        limits,
        account: &account,
    };
    let mut tally = GoalTally::new(goals);
    let end = levels::search(&mut search, &mut tally, limits);
    // Whatever stopped the search, the part that it has seen may have a violating cycle.
    let end = search.look_for_cycle(true).and(end);

    let statistics = search.statistics();
    let BreadthFirst { mut workers, levels, cycles, probed_lasso, .. } = search;
    let (mut remarks, gap) = (tally.remarks(&end), tally.gap(end));
    let paths = tally.reached.into_iter().map(|reached| reached?.into_path());
    let (paths, nearest) = (paths.collect(), cycles.and_then(|cycles| cycles.lasso(&mut workers, &levels)));
    remarks.probed |= nearest.is_none() && probed_lasso.is_some();
    let lasso = nearest.or(probed_lasso.map(Ok));
    let sample = super::sample(levels.store(), gap.as_ref());
    Ok(Exploration { paths, remarks, lasso, sample, gap, statistics })
}

struct BreadthFirst<'a> {
    levels: Levels<'a>,
    workers: Workers<'a>,
    cycles: Option<Cycles<'a>>,
    probed_lasso: Option<Lasso>,
    acceptance: Option<Acceptance<'a>>,
    system: &'a dyn TransitionSystem,
    limits: &'a Limits<'a>,
    account: &'a Account,
}

impl Frontier for BreadthFirst<'_> {
    fn start(&mut self) -> (Vec<Finding>, Result<(), Stop>) {
        let (limits, account, first) = (self.limits, self.account, &mut *self.workers.workers[0]);
        first.expander.initial(&mut first.batch);
        let findings = first.batch.findings.clone();
        let stored = first.flush(&Insert {
            store: self.levels.store(),
            cycles: self.cycles.as_ref(),
            account,
            limits,
            depth: 0,
            transitions: 0,
        });
        first.transitions = 0;
        (findings, stored)
    }

    fn next_level(&mut self) -> Result<Option<Statistics>, Stop> {
        Ok(self.levels.close()?.then(|| self.statistics()))
    }

    fn probe(&mut self, probe: Probe) -> Result<Vec<(usize, Path)>, Stop> {
        let paths;
        (paths, self.probed_lasso) =
            probe.violations(self.system, self.acceptance, self.limits, self.levels.store().kind());
        Ok(paths)
    }

    fn expand(&mut self, depth: usize, tally: &mut GoalTally<'_, Reached>) -> Result<(), Stop> {
        self.probed_lasso.as_ref().map_or(Ok(()), |_| Err(Stop::Found))?;
        self.look_for_cycle(false)?;
        let (store, limits, account) = (self.levels.store(), self.limits, self.account);
        let transitions = self.workers.workers.iter().map(|worker| worker.transitions).sum();
        let insert = Insert { store, cycles: self.cycles.as_ref(), account, limits, depth, transitions };
        let swept = self.workers.sweep(store, self.levels.get(depth), &insert);
        let findings = self.workers.take_findings();
        if !findings.is_empty() {
            tally.record_level(findings, depth, store.len(), self.limits);
            // Later a limit may leave no time for this.
            tally.rebuild_paths(|depth, finding| {
                Some(
                    recover::path(&mut self.workers, &self.levels, depth, End::Giving(finding))
                        .map(|(states, _)| states),
                )
            });
            drop(self.workers.take_findings());
        }
        swept
    }
}

impl BreadthFirst<'_> {
    /// Examines the edges if that is due or this is the `last` chance, and calls a halt at a violating cycle.
    fn look_for_cycle(&mut self, last: bool) -> Result<(), Stop> {
        let (limits, statistics) = (self.limits, self.statistics());
        let Some(cycles) = self.cycles.as_mut().filter(|it| last || it.is_due(statistics.states)) else {
            return Ok(());
        };
        if cycles.examine(statistics.states, &|| limits.poll(|| statistics))? { Err(Stop::Found) } else { Ok(()) }
    }

    fn statistics(&self) -> Statistics {
        Statistics {
            depth: self.levels.len().saturating_sub(1),
            transitions: self.workers.workers.iter().map(|worker| worker.transitions).sum(),
            ..super::statistics(self.levels.store(), self.account)
        }
    }
}

/// Stores the successors of a level.
struct Insert<'a, 'c> {
    store: &'a dyn Visited,
    cycles: Option<&'a Cycles<'c>>,
    account: &'a Account,
    limits: &'a Limits<'a>,
    depth: usize,
    /// Those of the levels before.
    transitions: u64,
}

impl Task for Insert<'_, '_> {
    fn flush(&self, worker: &mut Worker<'_>) -> Result<(), Stop> {
        worker.transitions += worker.batch.len() as u64;
        if crate::IS_OPTIMISED && self.cycles.is_none() && self.store.len() > Recent::WORTHWHILE {
            worker.recent.filter(&mut worker.batch);
        }
        self.store.insert(&mut worker.writer, &worker.batch)?;
        if let Some(cycles) = self.cycles {
            cycles.record(worker, self.store.len(), self.account)?;
        }
        let Self { depth, transitions, .. } = *self;
        Ok(self.limits.poll(|| Statistics { depth, transitions, ..super::statistics(self.store, self.account) })?)
    }
}
