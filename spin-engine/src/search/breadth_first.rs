//! Breadth-first search, one synchronous level at a time.
//!
//! Which thread finds a state first is a race, but the set of states in each level is not. Every decision here is
//! taken between levels, from those sets alone, so the result is the same for any number of threads. Only time, memory
//! and an interrupt can end a search within a level.

use super::cycles::{Acceptance, Cycles, Lasso};
use super::goals::GoalTally;
use super::recover::End;
use super::workers::{Task, Worker, Workers};
use super::{Exploration, Goal, Limits, NotRepeatable, Path, Stop, probe, recover};
use crate::cutoff::Cutoff;
use crate::memory::{Account, OutOfMemory};
use crate::remarks::Remarks;
use crate::settings::Store;
use crate::state_list::StateList;
use crate::statistics::Statistics;
use crate::store::{Levels, Recent, Visited};
use crate::system::{Finding, TransitionSystem};

/// Where a goal is reached.
pub(super) enum Reached {
    /// In a level, or before the first.
    Level(Option<usize>, Finding),
    Probe(Path),
}

impl GoalTally<'_, Reached> {
    /// Records what the states at `depth` give. A finding in a step lies beyond a depth limit that they have reached.
    pub(super) fn record_level(&mut self, findings: Vec<Finding>, depth: usize, states: usize, limits: &Limits<'_>) {
        let (in_steps, in_states): (Vec<_>, Vec<_>) = findings.into_iter().partition(|finding| finding.is_in_step());
        let place = |finding| Reached::Level(Some(depth), finding);
        self.record(&in_states, states, place);
        if limits.settings.max_depth == Some(depth) && !in_steps.is_empty() {
            self.leave_gap(Cutoff::DepthLimit(depth));
        } else {
            self.record(&in_steps, states, place);
        }
    }

    /// What is to be said of a search that has come to this `end`.
    pub(super) fn remarks(&self, end: &Result<(), Stop>) -> Remarks {
        let dived = self.reached.iter().any(|it| matches!(it, Some(Reached::Probe(_))));
        Remarks { dived, gave_way: *end == Err(Stop::Spent), ..Remarks::default() }
    }
}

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
        tally: GoalTally::new(goals),
        paths: goals.iter().map(|_| None).collect(),
        dived_lasso: None,
        acceptance,
        system,
        limits,
        account: &account,
        probes: probe::Schedule::new(),
    };
    let end = search.run();
    // Whatever stopped the search, the part that it has seen may have a violating cycle.
    let end = search.look_for_cycle(true).and(end);

    let statistics = search.statistics();
    let BreadthFirst { mut workers, levels, tally, cycles, paths, dived_lasso, .. } = search;
    let (mut remarks, gap) = (tally.remarks(&end), tally.gap(end));
    let paths = tally.reached.into_iter().zip(paths).map(|(reached, path)| match reached? {
        Reached::Level(Some(_), _) => path,
        Reached::Level(None, finding) => Some(Ok(Path { states: StateList::default(), finding })),
        Reached::Probe(path) => Some(Ok(path)),
    });
    let (paths, nearest) = (paths.collect(), cycles.and_then(|cycles| cycles.lasso(&mut workers, &levels)));
    remarks.dived |= nearest.is_none() && dived_lasso.is_some();
    let lasso = nearest.or(dived_lasso.map(Ok));
    let sample = super::sample(levels.store(), gap.as_ref());
    Ok(Exploration { paths, remarks, lasso, sample, gap, statistics })
}

struct BreadthFirst<'a> {
    levels: Levels<'a>,
    workers: Workers<'a>,
    cycles: Option<Cycles<'a>>,
    tally: GoalTally<'a, Reached>,
    /// The path to each goal that is reached in a level.
    paths: Vec<Option<Result<Path, NotRepeatable>>>,
    dived_lasso: Option<Lasso>,
    acceptance: Option<Acceptance<'a>>,
    system: &'a dyn TransitionSystem,
    limits: &'a Limits<'a>,
    account: &'a Account,
    probes: probe::Schedule,
}

impl BreadthFirst<'_> {
    fn run(&mut self) -> Result<(), Stop> {
        let Self { limits, account, .. } = *self;
        let first = &mut *self.workers.workers[0];
        first.expander.initial(&mut first.batch);
        self.tally.record(&first.batch.findings, 0, |finding| Reached::Level(None, finding));
        first.flush(&Insert {
            store: self.levels.store(),
            cycles: self.cycles.as_ref(),
            account,
            limits,
            depth: 0,
            transitions: 0,
        })?;
        first.transitions = 0;

        while self.levels.close()? {
            let depth = self.levels.len() - 1;
            if let Some(limit) = limits.settings.max_depth.filter(|&limit| depth > limit) {
                return Err(Cutoff::DepthLimit(limit).into());
            }
            self.probe_if_due()?;
            self.tally.check(self.levels.store().len(), limits)?;
            self.look_for_cycle(false)?;
            let store = self.levels.store();
            let transitions = self.workers.workers.iter().map(|worker| worker.transitions).sum();
            let insert = Insert { store, cycles: self.cycles.as_ref(), account, limits, depth, transitions };
            let swept = self.workers.sweep(store, self.levels.get(depth), &insert);
            let findings = self.workers.take_findings();
            if !findings.is_empty() {
                self.tally.record_level(findings, depth, store.len(), limits);
                self.rebuild_paths();
            }
            swept?;
        }
        Ok(())
    }

    /// Rebuilds the paths to the goals that have just been reached, before a limit leaves no time for that.
    fn rebuild_paths(&mut self) {
        for (path, reached) in self.paths.iter_mut().zip(&self.tally.reached) {
            if let (None, &Some(Reached::Level(Some(depth), finding))) = (&path, reached) {
                let rebuilt = recover::path(&mut self.workers, &self.levels, depth, End::Giving(finding));
                *path = Some(rebuilt.map(|(states, _)| Path { states, finding }));
            }
        }
        drop(self.workers.take_findings());
    }

    /// Calls a halt if a probe finds a violating cycle.
    fn probe_if_due(&mut self) -> Result<(), Stop> {
        let store = self.levels.store();
        let Some(probe) = self.probes.take_due(self.statistics(), &self.tally, self.limits) else {
            return Ok(());
        };
        let (paths, lasso) = probe.violations(self.system, self.acceptance, self.limits, store.kind());
        paths.into_iter().for_each(|(goal, path)| self.tally.reach(goal, store.len(), || Reached::Probe(path)));
        self.dived_lasso = lasso;
        self.dived_lasso.as_ref().map_or(Ok(()), |_| Err(Stop::Found))
    }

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
