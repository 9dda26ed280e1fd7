//! Breadth-first search on one machine, which may keep its edges and look for cycles among them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_utils::CachePadded;

use super::cycles::{Acceptance, Cycles, Lasso};
use super::goals::GoalTally;
use super::levels::{self, Frontier, Reached};
use super::packed::Successors;
use super::probe::Probe;
use super::recover::End;
use super::workers::{Task, Worker, Workers};
use super::{Exploration, Goal, Limits, Path, Stop, recover};
use crate::label::LabelId;
use crate::memory::Account;
use crate::settings::Store;
use crate::statistics::Statistics;
use crate::store::{Levels, Packing, Position, Recent, StateId};
use crate::system::{Finding, TransitionSystem};

pub(super) fn explore(
    system: &dyn TransitionSystem,
    acceptance: Option<Acceptance<'_>>,
    goals: &[Goal],
    limits: &Limits<'_>,
    store: Store,
) -> Exploration {
    let account = &limits.account();
    let Ok(levels) = Levels::new(store, acceptance.is_some(), account) else { return Exploration::not_started(goals) };
    let workers = Workers::new(system, limits.settings.threads).packing(account, acceptance.map(|it| it.labels));
    let cycles = acceptance.map(|it| Cycles::new(it, account));
    let stored = Stored { levels, cycles, transitions: Default::default(), account, limits };
    let (mut search, mut tally) = (BreadthFirst { stored, workers, probed_lasso: None }, GoalTally::new(goals));
    let end = levels::search(&mut search, &mut tally, limits);
    let BreadthFirst { mut stored, mut workers, probed_lasso } = search;
    // Whatever stopped the search, the part that it has seen may have a violating cycle.
    let end = stored.look_for_cycle(true).and(end);
    let (mut remarks, gap, statistics) = (tally.remarks(&end), tally.gap(end), stored.statistics());
    let nearest = stored.cycles.and_then(|cycles| cycles.lasso(&mut workers, &stored.levels));
    remarks.probed |= nearest.is_none() && probed_lasso.is_some();
    let lasso = nearest.or(probed_lasso.map(Ok));
    let sample = super::sample(stored.levels.store(), gap.as_ref());
    Exploration { paths: tally.into_paths(), remarks, lasso, sample, gap, statistics, count: None }
}

struct BreadthFirst<'a> {
    stored: Stored<'a>,
    workers: Workers<'a>,
    probed_lasso: Option<Lasso>,
}

impl Frontier for BreadthFirst<'_> {
    fn start(&mut self) -> (Vec<Finding>, Result<(), Stop>) {
        let first = &mut *self.workers.workers[0];
        first.expander.initial(&mut first.batch);
        let started = (first.batch.findings.clone(), first.flush(&self.stored));
        self.stored.transitions.store(0, Relaxed);
        started
    }

    fn next_level(&mut self) -> Result<Option<Statistics>, Stop> {
        let has_states = self.stored.levels.close()?;
        if let Some((ids, cycles)) = self.stored.levels.renumbering.take().zip(self.stored.cycles.as_mut()) {
            cycles.renumber(&ids);
        }
        Ok(has_states.then(|| self.stored.statistics()))
    }

    fn probe(&mut self, probe: Probe) -> Result<Vec<(usize, Path)>, Stop> {
        let Stored { levels, cycles, limits, .. } = &self.stored;
        let acceptance = cycles.as_ref().map(|it| it.acceptance);
        let (paths, lasso) = probe.violations(self.workers.system, acceptance, limits, levels.store().kind());
        self.probed_lasso = lasso;
        Ok(paths)
    }

    fn expand(&mut self, depth: usize, tally: &mut GoalTally<'_, Reached>) -> Result<(), Stop> {
        if self.probed_lasso.is_some() {
            return Err(Stop::Found);
        }
        self.stored.look_for_cycle(false)?;
        let (stored @ Stored { levels, limits, .. }, workers) = (&self.stored, &mut self.workers);
        let swept = workers.sweep(levels.store(), levels.get(depth), stored);
        let findings = workers.take_findings();
        if !findings.is_empty() {
            tally.record_level(findings, depth, levels.store().len(), limits);
            // Later a limit may leave no time for this.
            tally.rebuild_paths(|depth, finding| {
                Some(recover::path(workers, levels, None, depth, End::Giving(finding)))
            });
            drop(workers.take_findings());
        }
        swept
    }
}

/// The states and edges so far. As a task, it adds the successors of a level.
struct Stored<'a> {
    levels: Levels<'a>,
    cycles: Option<Cycles<'a>>,
    transitions: CachePadded<AtomicU64>,
    account: &'a Account,
    limits: &'a Limits<'a>,
}

impl Stored<'_> {
    /// Examines the edges if that is due or this is the `last` chance, and calls a halt at a violating cycle.
    fn look_for_cycle(&mut self, last: bool) -> Result<(), Stop> {
        let (limits, statistics) = (self.limits, self.statistics());
        let Some(cycles) = self.cycles.as_mut().filter(|it| last || it.is_due(statistics.states)) else {
            return Ok(());
        };
        if cycles.examine(statistics.states, limits.settings.threads, &|| limits.poll(|| statistics))? {
            Err(Stop::Found)
        } else {
            Ok(())
        }
    }

    /// Keeps the edges from some `sources`, if it keeps any, and looks at the limits.
    fn record(
        &self,
        sources: impl ExactSizeIterator<Item = (Position, usize)>,
        targets: &[StateId],
        labels: &[LabelId],
    ) -> Result<(), Stop> {
        if let Some(cycles) = &self.cycles {
            cycles.record(sources, targets, labels, self.levels.store().len())?;
        }
        Ok(self.limits.poll(|| self.statistics())?)
    }

    fn statistics(&self) -> Statistics {
        let (depth, transitions) = (self.levels.depth(), self.transitions.load(Relaxed));
        Statistics { depth, transitions, ..super::statistics(self.levels.store(), self.account) }
    }
}

impl Task for Stored<'_> {
    fn flush(&self, worker: &mut Worker<'_>) -> Result<(), Stop> {
        let store = self.levels.store();
        self.transitions.fetch_add(worker.batch.len() as u64, Relaxed);
        if crate::IS_OPTIMISED && self.cycles.is_none() && store.len() > Recent::WORTHWHILE {
            worker.recent.filter(&mut worker.batch);
        }
        store.insert(&mut worker.writer, &worker.batch)?;
        self.record(worker.sources.iter().copied(), &worker.writer.ids, &worker.batch.labels)
    }

    fn takes_packed(&self) -> bool {
        true
    }

    fn flush_packed(&self, worker: &mut Worker<'_>, first: Position, packing: &Packing) -> Result<(), Stop> {
        let Worker { successors: Successors { leaves, cyclic, labels, sources, .. }, writer, recent_leaves, .. } =
            worker;
        let store = self.levels.store().packed().expect("the states came from there");
        self.transitions.fetch_add(((leaves.len() + cyclic.len()) / packing.leaves()) as u64, Relaxed);
        recent_leaves.filter_packed(leaves, packing);
        store.insert_packed(writer, leaves, packing)?;
        if self.cycles.is_some() {
            store.insert_packed(writer, cyclic, packing)?;
        }
        self.record(sources.iter().map(|&(index, end)| (first + index as usize, end)), &writer.ids, labels)
    }
}
