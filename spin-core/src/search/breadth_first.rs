//! Breadth-first search, one synchronous level at a time.
//!
//! Which thread finds a state first is a race, but the set of states in each level is not. Every decision here is
//! taken between levels, from those sets alone, so the result is the same for any number of threads. Only time, memory
//! and an interrupt can end a search within a level.

use super::cycles::{Acceptance, Cycles, Lasso};
use super::goals::Tally;
use super::recover::End;
use super::team::{Task, Team, Worker};
use super::{Exploration, Goal, Limits, NotRepeatable, Path, Stop, dive, recover};
use crate::memory::{Account, OutOfMemory};
use crate::report::Remarks;
use crate::state_list::StateList;
use crate::store::{Levels, Recent, Visited};
use crate::system::{Finding, TransitionSystem};
use crate::{Reason, Statistics, Store};

/// Where a goal is reached.
pub(super) enum Reached {
    /// In a level, or before the first.
    Level(Option<usize>, Finding),
    Dive(Path),
}

impl Tally<'_, Reached> {
    /// Records what the states at `depth` give. A finding in a step lies beyond a depth limit that they have reached.
    pub(super) fn record_level(&mut self, findings: Vec<Finding>, depth: usize, states: usize, limits: &Limits<'_>) {
        let (in_steps, in_states): (Vec<_>, Vec<_>) = findings.into_iter().partition(|finding| finding.is_in_step());
        let place = |finding| Reached::Level(Some(depth), finding);
        self.record(&in_states, states, place);
        if limits.options.max_depth == Some(depth) && !in_steps.is_empty() {
            self.leave_gap(Reason::DepthLimit(depth));
        } else {
            self.record(&in_steps, states, place);
        }
    }

    /// What is to be said of a search that has come to this `end`.
    pub(super) fn remarks(&self, end: &Result<(), Stop>) -> Remarks {
        let dived = self.reached.iter().any(|it| matches!(it, Some(Reached::Dive(_))));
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
        team: Team::new(system, limits.options.threads),
        cycles: acceptance.map(Cycles::new),
        tally: Tally::new(goals),
        paths: goals.iter().map(|_| None).collect(),
        dived_lasso: None,
        acceptance,
        system,
        limits,
        account: &account,
        dives: dive::Schedule::new(),
    };
    let end = search.run();
    // Whatever stopped the search, the part that it has seen may have a violating cycle.
    let end = search.look_for_cycle(true).and(end);

    let (transitions, statistics) = (search.team.workers.iter().map(|it| it.transitions).sum(), search.statistics());
    let BreadthFirst { mut team, levels, tally, cycles, paths, dived_lasso, .. } = search;
    let (mut remarks, gap) = (tally.remarks(&end), tally.gap(end));
    let paths = tally.reached.into_iter().zip(paths).map(|(reached, path)| match reached? {
        Reached::Level(Some(_), _) => path,
        Reached::Level(None, finding) => Some(Ok(Path { states: StateList::default(), finding })),
        Reached::Dive(path) => Some(Ok(path)),
    });
    let (paths, nearest) = (paths.collect(), cycles.and_then(|cycles| cycles.lasso(&mut team, &levels)));
    remarks.dived |= nearest.is_none() && dived_lasso.is_some();
    let lasso = nearest.or(dived_lasso.map(Ok));
    let (sample, statistics) = (super::sample(levels.store(), gap.as_ref()), Statistics { transitions, ..statistics });
    Ok(Exploration { paths, remarks, lasso, sample, gap, statistics })
}

struct BreadthFirst<'a> {
    levels: Levels<'a>,
    team: Team<'a>,
    cycles: Option<Cycles<'a>>,
    tally: Tally<'a, Reached>,
    /// The path to each goal that is reached in a level.
    paths: Vec<Option<Result<Path, NotRepeatable>>>,
    dived_lasso: Option<Lasso>,
    acceptance: Option<Acceptance<'a>>,
    system: &'a dyn TransitionSystem,
    limits: &'a Limits<'a>,
    account: &'a Account,
    dives: dive::Schedule,
}

impl BreadthFirst<'_> {
    fn run(&mut self) -> Result<(), Stop> {
        let Self { limits, account, .. } = *self;
        let first = &mut *self.team.workers[0];
        first.expander.initial(&mut first.batch);
        self.tally.record(&first.batch.findings, 0, |finding| Reached::Level(None, finding));
        first.flush(&Insert { store: self.levels.store(), cycles: self.cycles.as_ref(), account, limits, depth: 0 })?;
        first.transitions = 0;

        while self.levels.close()? {
            let depth = self.levels.len() - 1;
            if let Some(limit) = limits.options.max_depth.filter(|&limit| depth > limit) {
                return Err(Reason::DepthLimit(limit).into());
            }
            self.dive_if_due()?;
            self.tally.check(self.levels.store().len(), limits)?;
            self.look_for_cycle(false)?;
            let store = self.levels.store();
            let insert = Insert { store, cycles: self.cycles.as_ref(), account, limits, depth };
            let swept = self.team.sweep(store, self.levels.get(depth), &insert);
            let findings = self.team.take_findings();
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
                let rebuilt = recover::path(&mut self.team, &self.levels, depth, End::Giving(finding));
                *path = Some(rebuilt.map(|(states, _)| Path { states, finding }));
            }
        }
        drop(self.team.take_findings());
    }

    /// Calls a halt if a dive finds a violating cycle.
    fn dive_if_due(&mut self) -> Result<(), Stop> {
        let store = self.levels.store();
        let Some(dive) = self.dives.take_due(self.statistics(), &self.tally, self.limits) else {
            return Ok(());
        };
        let (paths, lasso) = dive.violations(self.system, self.acceptance, self.tally.goals, self.limits, store.kind());
        paths.into_iter().for_each(|(goal, path)| self.tally.reach(goal, store.len(), || Reached::Dive(path)));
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
        Ok(self.limits.poll(|| Statistics { depth: self.depth, ..super::statistics(self.store, self.account) })?)
    }
}
