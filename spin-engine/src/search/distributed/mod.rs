//! Breadth-first search on a cluster, with the states partitioned by hash (Stern and Dill, 1997).
//!
//! A level is two rounds. In the first, each rank expands its part and [routes](route) the successors to their owners.
//! In the second, each tells all how that went. Every decision is taken from what was told, so the ranks take the same
//! ones, and the same as one machine takes. No result depends on the [partition], which is chosen for speed and
//! [balance].

mod audit;
mod balance;
mod codec;
mod key;
mod partition;
mod rank_stop;
mod route;

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use self::audit::RankAudit;
use self::balance::Balance;
use self::partition::PartitionFunction;
use self::rank_stop::RankStop;
use self::route::{Buffers, Routed, Router};
use super::goals::GoalTally;
use super::levels::{self, Frontier, Reached};
use super::probe::Probe;
use super::recover::{self, End};
use super::workers::{Worker, Workers};
use super::{Exploration, Goal, Limits, Path, Stop};
use crate::cluster::{Lost, Transport};
use crate::cutoff::Cutoff;
use crate::facts::Facts;
use crate::hash::digest;
use crate::memory::Account;
use crate::remarks::Remarks;
use crate::statistics::Statistics;
use crate::store;
use crate::store::Levels;
use crate::system::{Batch, Finding, TransitionSystem};

/// Looks for a path to each of `goals`, together with the other ranks. All get the same result.
pub(super) fn explore(
    link: &Transport,
    system: &dyn TransitionSystem,
    goals: &[Goal],
    limits: &Limits<'_>,
) -> Exploration {
    let sent_before = link.sent();
    let mut partition = if link.ranks() > 1 { PartitionFunction::Provisional } else { PartitionFunction::Whole };
    let mut earlier = Exploration::not_started(goals);
    let exploration = loop {
        let account = limits.account();
        let levels = Levels::new(limits.settings.store, false, &account);
        let halt = levels.as_ref().err().map(|&error| RankStop::new(link.rank(), error.into()));
        match begin(link, system, goals, limits, halt) {
            Ok(None) => {}
            Ok(Some(halt)) => break halted(goals, &halt),
            Err(Lost(reason)) => break Exploration { gap: Some(reason), ..Exploration::not_started(goals) },
        }
        // Only paths carry over to another try. A worker would drop the states that it has seen recently.
        let mut search = Distributed {
            levels: levels.expect("a rank hears its own halt"),
            partition,
            balance: Balance::new(link.ranks()),
            workers: Workers::new(system, limits.settings.threads),
            width: 0,
            better: None,
            buffers: Mutex::default(),
            statistics: Statistics { ranks: link.ranks(), ..Statistics::default() },
            sent_before,
            halt: None,
            link,
            limits,
            account: &account,
        };
        let mut tally = GoalTally::new(goals);
        let end = levels::search(&mut search, &mut tally, limits);
        match search.better.take() {
            Some(better) => (partition, earlier) = (better, with_paths_of(earlier, search.conclude(tally, Ok(())))),
            None => break search.conclude(tally, end),
        }
    };
    pool_facts(link, system, with_paths_of(earlier, exploration))
}

/// A search that has started again may meet a limit before it is back at what it had found.
fn with_paths_of(earlier: Exploration, mut later: Exploration) -> Exploration {
    for (path, found) in later.paths.iter_mut().zip(earlier.paths).filter(|(path, it)| path.is_none() && it.is_some()) {
        *path = found;
        later.remarks.probed |= earlier.remarks.probed;
    }
    later
}

/// The result of a search that cannot be distributed, and that every rank has run. Its `own` counts only if no rank has
/// met a limit of its own.
pub(super) fn replicate(
    link: &Transport,
    system: &dyn TransitionSystem,
    goals: &[Goal],
    own: Exploration,
) -> Exploration {
    let halt = own.gap.clone().map(|reason| RankStop::new(link.rank(), reason)).filter(RankStop::is_limit);
    let halts = link.gather("replicated", &halt).unwrap_or_default();
    pool_facts(link, system, halts.into_iter().flatten().min().map_or(own, |halt| halted(goals, &halt)))
}

/// Makes sure that all ranks are about to start the same search, and tells why not if one cannot.
fn begin(
    link: &Transport,
    system: &dyn TransitionSystem,
    goals: &[Goal],
    limits: &Limits<'_>,
    halt: Option<RankStop>,
) -> Result<Option<RankStop>, Lost> {
    let mut starts = Default::default();
    system.expander().initial(&mut starts);
    let goals: Vec<_> = goals.iter().map(|goal| (&goal.findings, goal.required, goal.violation)).collect();
    let search = digest(&(goals, limits.allowance, audit::of_batch(&starts)));
    Ok(link.gather(&format!("search {search}"), &halt)?.into_iter().flatten().min())
}

fn halted(goals: &[Goal], halt: &RankStop) -> Exploration {
    let remarks = Remarks { halted_by: halt.is_limit().then_some(halt.rank), ..Remarks::default() };
    Exploration { gap: Some(halt.cause.clone()), remarks, ..Exploration::not_started(goals) }
}

/// Without the facts of every rank, even a search that has seen all states proves nothing.
fn pool_facts(link: &Transport, system: &dyn TransitionSystem, exploration: Exploration) -> Exploration {
    let mut own = Vec::new();
    system.facts(&mut Facts::new(&mut |bits| {
        own.push(bits);
        bits
    }));
    match link.gather(&format!("{} facts", own.len()), &own) {
        Ok(all) => {
            let mut pooled = (0..own.len()).map(|index| all.iter().fold(0, |bits, facts| bits | facts[index]));
            system.facts(&mut Facts::new(&mut |_| pooled.next().expect("a system keeps its number of facts")));
            exploration
        }
        Err(Lost(reason)) => Exploration { gap: Some(reason), ..exploration },
    }
}

struct Distributed<'a> {
    levels: Levels<'a>,
    partition: PartitionFunction,
    balance: Balance,
    workers: Workers<'a>,
    /// How many states all ranks have stored in the latest level.
    width: usize,
    /// The partition with which it is better to start again, once there is one.
    better: Option<PartitionFunction>,
    buffers: Mutex<Vec<Buffers>>,
    /// The sums over all ranks.
    statistics: Statistics,
    sent_before: u64,
    halt: Option<RankStop>,
    link: &'a Transport,
    limits: &'a Limits<'a>,
    account: &'a Account,
}

/// What a rank tells the others after a level.
#[derive(Serialize, Deserialize)]
struct Status {
    states: usize,
    state_size: usize,
    memory: usize,
    sent: u64,
    /// These are of the one level.
    transitions: u64,
    findings: Vec<Finding>,
    halt: Option<RankStop>,
}

impl From<Lost> for Stop {
    fn from(Lost(reason): Lost) -> Self {
        reason.into()
    }
}

impl Frontier for Distributed<'_> {
    /// Every rank makes all the initial states, and keeps its own.
    fn start(&mut self) -> (Vec<Finding>, Result<(), Stop>) {
        let (Worker { expander, writer, .. }, mut all) = (&mut *self.workers.workers[0], Batch::default());
        expander.initial(&mut all);
        let (rank, mut shares) = (self.link.rank(), Vec::from_iter((0..self.link.ranks()).map(|_| Batch::default())));
        self.partition.deal(&all, &mut shares, |_, _| {});
        let halt = self.levels.store().insert(writer, &shares[rank]).err().map(|it| RankStop::new(rank, it.into()));
        (all.findings, self.close(Routed { transitions: 0, audit: None, halt }).map(drop).map_err(Stop::from))
    }

    fn next_level(&mut self) -> Result<Option<Statistics>, Stop> {
        if let Some(halt) = &self.halt {
            return Err(halt.cause.clone().into());
        }
        Ok((self.width > 0).then(|| {
            self.statistics.depth = self.levels.len() - 1;
            self.statistics
        }))
    }

    /// A probe is one thread's work, so rank 0 makes it while the others wait.
    fn probe(&mut self, probe: Probe) -> Result<Vec<(usize, Path)>, Stop> {
        let found = (self.link.rank() == 0)
            .then(|| probe.violations(self.workers.system, None, self.limits, self.statistics.store).0)
            .filter(|_| self.link.unsendable().is_none());
        Ok(self.link.gather("probe", &found)?.into_iter().flatten().flatten().collect())
    }

    fn expand(&mut self, depth: usize, tally: &mut GoalTally<'_, Reached>) -> Result<(), Stop> {
        self.better = self.key_if_due(depth, self.width)?.map(PartitionFunction::By);
        if self.better.is_none() {
            let routed = self.route(depth)?;
            tally.record_level(self.close(routed)?, depth, self.statistics.states, self.limits);
            let is_poor =
                matches!(self.partition, PartitionFunction::By(_)) && self.balance.is_poor(self.halt.as_ref());
            self.better = (is_poor && tally.check(self.statistics.states, self.limits).is_ok())
                .then_some(PartitionFunction::Whole);
        }
        if self.better.is_some() { Err(Stop::Spent) } else { Ok(()) }
    }
}

impl Distributed<'_> {
    fn conclude(mut self, mut tally: GoalTally<'_, Reached>, end: Result<(), Stop>) -> Exploration {
        let halted_by = self.halt.take().filter(RankStop::is_limit).map(|halt| halt.rank);
        let (remarks, gap) = (Remarks { halted_by, ..tally.remarks(&end) }, tally.gap(end));
        // A path that is lost with a rank leaves its goal undecided, and pooling the facts then gives the reason.
        tally.rebuild_paths(|depth, finding| {
            let path = recover::path(&mut self.workers, &self.levels, Some(self.link), depth, End::Giving(finding));
            (path.is_ok() || self.link.check().is_ok()).then_some(path)
        });
        let sample = super::sample(self.levels.store(), gap.as_ref());
        Exploration {
            paths: tally.into_paths(),
            remarks,
            lasso: None,
            gap,
            statistics: self.statistics,
            sample,
            count: None,
        }
    }

    fn route(&mut self, depth: usize) -> Result<Routed, Lost> {
        let (store, level) = (self.levels.store(), self.levels.get(depth));
        let router = Router::new(store, &self.partition, self.link, self.limits, self.statistics, &self.buffers);
        if let Some(share) = store::shares(level).next().filter(|_| self.link.ranks() > 1) {
            let (Worker { expander, writer, .. }, mut words) = (&mut *self.workers.workers[0], Vec::new());
            store.read(share.clone(), &mut words);
            let states = store::split(&words, share).take(RankAudit::SIZE).map(|(_, state)| state.to_vec());
            router.submit(&RankAudit::new(self.link.rank(), states.collect(), &mut **expander), writer)?;
        }
        // Whatever ends the sweep early is known to the router or to the link.
        _ = self.workers.sweep(store, level, &router);
        router.finish(&mut self.workers.workers[0].writer)
    }

    /// Makes a level of what was stored, hears from all ranks, and gives their findings.
    fn close(&mut self, Routed { transitions, audit, halt }: Routed) -> Result<Vec<Finding>, Lost> {
        let halt = halt.or_else(|| self.seal(audit).err().map(|reason| RankStop::new(self.link.rank(), reason)));
        let findings = self.workers.take_findings();
        let own = super::statistics(self.levels.store(), self.account);
        let Statistics { states, state_size, memory, .. } = own;
        let sent = self.link.sent() - self.sent_before;
        let all =
            self.link.gather("level", &Status { states, state_size, memory, sent, transitions, findings, halt })?;

        self.width = all.iter().map(|it| it.states).sum::<usize>() - self.statistics.states;
        self.statistics = Statistics {
            states: all.iter().map(|it| it.states).sum(),
            transitions: self.statistics.transitions + all.iter().map(|it| it.transitions).sum::<u64>(),
            state_size: all.iter().map(|it| it.state_size).fold(0, usize::max),
            memory: all.iter().map(|it| it.memory).sum(),
            sent: all.iter().map(|it| it.sent).sum(),
            store: own.store,
            ..self.statistics
        };
        self.balance.record(all.iter().map(|it| it.states).collect());
        self.halt = all.iter().filter_map(|it| it.halt.clone()).min();
        Ok(all.into_iter().flat_map(|it| it.findings).collect())
    }

    /// Ends this rank's part of a level, provided that its states can be trusted. None is expanded before that is told.
    fn seal(&mut self, audit: Option<RankAudit>) -> Result<(), Cutoff> {
        if let Some(message) = self.link.unsendable() {
            return Err(Cutoff::Cluster(message));
        }
        if let Some(audit) = audit.filter(|audit| !audit.passes(&mut *self.workers.workers[0].expander)) {
            return Err(Cutoff::Cluster(format!(
                "rank {} and rank {} take different steps from one state: their models differ, or are not deterministic",
                audit.rank,
                self.link.rank()
            )));
        }
        Ok(self.levels.close().map(drop)?)
    }
}
