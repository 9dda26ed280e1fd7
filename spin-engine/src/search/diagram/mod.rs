//! A safety search that handles states in bulk, as decision diagrams. `docs/diagrams.md` describes it.
//!
//! It starts [`saturation`] under several [`order`]s of the levels, and keeps the one that wins a [`contest`]. If that sights
//! a goal, [`layers`] give a shortest path to it. All this goes in slices that are measured in work and not by the clock, so
//! it can share a core with another search, and is the same on every run.

mod algebra;
mod cache;
mod contest;
mod encoding;
mod layers;
mod learning;
mod order;
mod saturation;
mod space;

use num_bigint::BigUint;

use self::contest::{Contest, Runner};
use self::order::Sample;
use self::space::Interruption;
use super::goals::GoalTally;
use super::levels::Reached;
use super::{Exploration, Goal, Limits, NotRepeatable, Path, Stop};
use crate::cutoff::Cutoff;
use crate::memory::Account;
use crate::partition::Unfit;
use crate::statistics::Statistics;
use crate::system::{Batch, Expander, TransitionSystem};

/// A unit of work takes 25 to 45 ns, and a state of an explicit search at least 90.
const WORK_PER_STATE: usize = 3;

/// After this effort, a search gives up whenever it is so many times as slow as an explicit one.
const PATIENCE: usize = 5_000_000;
const HOPELESS: f64 = 200.0;

/// Looks for a path to each of `goals`, with no other search beside it.
pub(super) fn explore(
    system: &dyn TransitionSystem,
    goals: &[Goal],
    limits: &Limits<'_>,
) -> Result<Exploration, Unfit> {
    let account = limits.account();
    let mut search = DiagramSearch::new(system, goals, limits, &account)?;
    loop {
        if let Some(exploration) = search.advance(true)? {
            return Ok(exploration);
        }
    }
}

pub(super) struct DiagramSearch<'a> {
    limits: &'a Limits<'a>,
    account: &'a Account,
    expander: Box<dyn Expander + 'a>,
    initial: Batch,
    contest: Contest<'a>,
    statistics: Statistics,
    /// The goals that are known to be reachable, and those that the layers have reached.
    sighted: GoalTally<'a, ()>,
    tally: GoalTally<'a, Reached>,
    phase: Phase,
}

enum Phase {
    Saturation,
    /// Saturation has come to that end with so many states, and paths are sought to what is sighted.
    Paths(Result<(), Stop>, BigUint),
    /// Under a depth limit, layers are all there is.
    Layers,
}

impl<'a> DiagramSearch<'a> {
    pub(super) fn new(
        system: &'a dyn TransitionSystem,
        goals: &'a [Goal],
        limits: &'a Limits<'a>,
        account: &'a Account,
    ) -> Result<Self, Unfit> {
        let (mut partition, mut expander, mut initial) = (system.partition()?, system.expander(), Batch::default());
        expander.initial(&mut initial);
        let mut sample = Sample::take(&mut *expander, &mut *partition, &initial, limits.settings.max_depth)?;
        let mut contest = Contest::new(system, &mut sample, account, limits)?;
        let (mut sighted, mut tally) = (GoalTally::new(goals), GoalTally::new(goals));
        sighted.record(&initial.findings, 0, drop);
        tally.record(&initial.findings, 0, |finding| Reached::Path(Ok(Path { states: Default::default(), finding })));
        let phase = if limits.settings.max_depth.is_some() {
            contest.end();
            Phase::Layers
        } else {
            Phase::Saturation
        };
        let statistics = Statistics { nodes: 1, ..Statistics::default() };
        Ok(Self { limits, account, expander, initial, contest, statistics, sighted, tally, phase })
    }

    /// How many states an explicit search finds in the time that this one has had.
    fn effort(&self) -> usize {
        self.contest.work() / WORK_PER_STATE
    }

    /// Its effort half way through the next slice.
    pub(super) fn next_effort(&self) -> usize {
        self.effort() + self.contest.slice() / (2 * WORK_PER_STATE)
    }

    /// How many states it has found.
    pub(super) fn states(&self) -> f64 {
        self.contest.states()
    }

    /// Notes that another search has reached this `goal`, so that this one gives no answer without a path there.
    pub(super) fn sight(&mut self, goal: usize) {
        self.sighted.reach(goal, self.effort(), || ());
    }

    /// Does one slice of work, and gives the result if that was the last.
    pub(super) fn advance(&mut self, shows_progress: bool) -> Result<Option<Exploration>, Unfit> {
        let outcome = self.work(shows_progress);
        self.take_stock();
        let end = match outcome {
            Ok(end) => Some(end),
            Err(Interruption::Unfit(unfit)) => return Err(unfit),
            Err(Interruption::OutOfMemory) if self.contest.disqualify() => return Ok(None),
            Err(Interruption::OutOfMemory) => Some(Err(Cutoff::MemoryLimit.into())),
            Err(Interruption::Pause) if self.is_hopeless() => return Err(Unfit::Irregular),
            Err(Interruption::Pause) => self.limits.check().err().map(|limit| Err(limit.into())),
        };
        let (states, effort) = (self.states() as usize, self.effort());
        let (Phase::Saturation, Some(Runner { space, .. })) = (&self.phase, self.contest.runner()) else {
            let end = end.or_else(|| self.limits.gives_way(effort).then_some(Err(Stop::Spent)));
            return Ok(end.map(|end| self.finish(end)));
        };
        self.sighted.record(&space.findings, effort, drop);
        if let Some(end) = end.or_else(|| self.sighted.check_effort(states, effort, self.limits).err().map(Err)) {
            space.layers.clear();
            self.contest.end();
            self.phase = Phase::Paths(end, self.count());
        }
        self.contest.rotate();
        Ok(None)
    }

    /// Goes on with the current phase, and gives its end.
    fn work(&mut self, shows_progress: bool) -> Result<Result<(), Stop>, Interruption> {
        let (slice, is_done) = (self.contest.slice(), self.has_all_paths());
        let space = &mut self.contest.runner().ok_or(Interruption::OutOfMemory)?.space;
        space.allow(slice);
        space.progress = shows_progress.then_some(self.statistics);
        if space.layers.is_empty() && !is_done {
            space.start(&self.initial)?;
        }
        if let Phase::Saturation = self.phase {
            return space.reach().map(Ok);
        }
        while !self.has_all_paths() {
            if let Some(end) = self.expand_layer()? {
                return Ok(end);
            }
        }
        Ok(Ok(()))
    }

    fn is_hopeless(&self) -> bool {
        self.effort() > PATIENCE && self.effort() as f64 > HOPELESS * self.states() && self.limits.check().is_ok()
    }

    fn has_all_paths(&self) -> bool {
        let is_settled = |(seen, at): (&Option<()>, &Option<Reached>)| match at {
            None => seen.is_none(),
            Some(at) => matches!(at, Reached::Path(_)),
        };
        matches!(self.phase, Phase::Paths(..)) && self.sighted.reached.iter().zip(&self.tally.reached).all(is_settled)
    }

    fn expand_layer(&mut self) -> Result<Option<Result<(), Stop>>, Interruption> {
        let (effort, limits) = (self.effort(), self.limits);
        let space = &mut self.contest.runner().ok_or(Interruption::OutOfMemory)?.space;
        let depth = space.layers.len() - 1;
        if let Some(limit) = limits.settings.max_depth {
            let within = if depth > limit { Err(Cutoff::DepthLimit(limit).into()) } else { Ok(()) };
            if let Err(stop) =
                within.and_then(|()| self.tally.check_effort(space.count::<f64>() as usize, effort, limits))
            {
                return Ok(Some(Err(stop)));
            }
        }
        self.tally.record_level(space.examine()?, depth, effort, limits);
        let mut has_new_path = false;
        for reached in self.tally.reached.iter_mut().flatten() {
            if let &mut Reached::Level(depth, finding) = reached {
                let states = space.path(depth, finding, &mut *self.expander)?;
                *reached = Reached::Path(states.map(|states| Path { states, finding }));
                has_new_path = true;
            }
        }
        Ok((!has_new_path && !space.deepen()?).then_some(Ok(())))
    }

    fn take_stock(&mut self) {
        let Some(Runner { space, states }) = self.contest.runner() else { return };
        *states = states.max(space.count());
        self.statistics = Statistics {
            nodes: self.statistics.nodes.max(space.diagrams.forest.len()),
            state_size: space.relations.iter().map(|it| it.format.len).max().unwrap_or(0),
            depth: space.layers.len().saturating_sub(1),
            states: self.contest.states() as usize,
            memory: self.account.peak(),
            ..self.statistics
        };
    }

    fn count(&mut self) -> BigUint {
        match self.contest.runner() {
            Some(runner) if runner.states >= (1u64 << f64::MANTISSA_DIGITS) as f64 => runner.space.count(),
            runner => runner.map_or(0, |it| it.states as u64).into(),
        }
    }

    /// The result, now that the layers have come to this `end`.
    fn finish(&mut self, end: Result<(), Stop>) -> Exploration {
        let mut tally = std::mem::replace(&mut self.tally, GoalTally::new(&[]));
        let (end, count) = match std::mem::replace(&mut self.phase, Phase::Layers) {
            Phase::Paths(first, count) => {
                // Only code that depends on more than the state can keep the layers from a goal that was sighted.
                let lost =
                    tally.reached.iter_mut().zip(&self.sighted.reached).filter(|it| end.is_ok() && it.1.is_some());
                lost.for_each(|(at, _)| _ = at.get_or_insert(Reached::Path(Err(NotRepeatable))));
                (end.and(first), count)
            }
            _ => (end, self.count()),
        };
        let (remarks, gap) = (tally.remarks(&end), tally.gap(end).or(self.sighted.gap(Ok(()))));
        let statistics = Statistics { states: usize::try_from(&count).unwrap_or(usize::MAX), ..self.statistics };
        Exploration {
            paths: tally.into_paths(),
            remarks,
            gap,
            statistics,
            count: Some(count),
            ..Exploration::default()
        }
    }
}
