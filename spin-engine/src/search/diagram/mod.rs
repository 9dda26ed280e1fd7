//! A safety search that handles states in bulk, as decision diagrams. `docs/diagrams.md` describes it.
//!
//! It takes a sample, starts [`saturation`] under several orders of the levels, and drops those that find states slowly. If
//! that finds something, [`layers`] give a shortest path to it. All this goes in slices that are measured in work, so it
//! can share a core with another search, and is the same on every run.

mod algebra;
mod cache;
mod encoding;
mod layers;
mod learning;
mod order;
mod saturation;
mod space;

use num_bigint::BigUint;

use self::encoding::Encoding;
use self::order::Sample;
use self::space::{Halt, Space};
use super::goals::GoalTally;
use super::levels::Reached;
use super::{Exploration, Goal, Limits, NotRepeatable, Path, Stop};
use crate::cutoff::Cutoff;
use crate::memory::Account;
use crate::partition::Unfit;
use crate::statistics::Statistics;
use crate::system::{Batch, Expander, TransitionSystem};

/// About how much work is done in the time that an explicit search takes for a state.
pub(super) const WORK_PER_STATE: usize = 4;

/// The least work in a slice. Each resumption costs some, so a slice is also a quarter of all before it.
const SLICE: usize = 20_000;

/// When each order has had this much work, the slower half are dropped. The rest then get so many times as much.
const FIRST_HEAT: usize = 100_000;
const HEAT_GROWTH: usize = 8;

/// Looks for a path to each of `goals`, with no other search beside it.
pub(super) fn explore(system: &dyn TransitionSystem, goals: &[Goal], limits: &Limits<'_>) -> Result<Exploration, Unfit> {
    let account = limits.account();
    let mut search = Search::new(system, goals, limits, &account)?;
    loop {
        if let Some(exploration) = search.advance(true)? {
            return Ok(exploration);
        }
    }
}

pub(super) struct Search<'a> {
    limits: &'a Limits<'a>,
    account: &'a Account,
    expander: Box<dyn Expander + 'a>,
    initial: Batch,
    /// One for each order that is still in the running, with the number of states that it has found.
    spaces: Vec<(Space<'a>, f64)>,
    /// The work that each is to have had before the next are dropped.
    heat: usize,
    /// The work of the sample, and of the orders that were dropped.
    spent: usize,
    nodes: usize,
    /// The goals that are known to be reachable.
    sighted: GoalTally<'a, ()>,
    /// Those that the layers have reached, once there are layers.
    tally: GoalTally<'a, Reached>,
    phase: Phase,
}

enum Phase {
    Saturation,
    /// Saturation has come to that end with so many states, and paths are sought to what it has sighted.
    Paths(Result<(), Stop>, BigUint),
    /// Under a depth limit, layers are all there is.
    Layers,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        system: &'a dyn TransitionSystem,
        goals: &'a [Goal],
        limits: &'a Limits<'a>,
        account: &'a Account,
    ) -> Result<Self, Unfit> {
        let (mut partition, mut expander, mut initial) = (system.partition()?, system.expander(), Batch::default());
        expander.initial(&mut initial);
        let mut sample = Sample::take(&mut *expander, &mut *partition, &initial)?;
        let mut spaces = Vec::new();
        let pick = std::env::var("ORDER").ok().map(|it| it.parse::<usize>().unwrap());
        let mut orders = vec![sample.order(0.0, 1), sample.order(0.5, 2), sample.order(2.0, 3)];
        orders.push(orders[0].iter().rev().cloned().collect());
        orders.push(orders[1].iter().rev().cloned().collect());
        orders.push(orders[2].iter().rev().cloned().collect());
        if let Ok(list) = std::env::var("LIST") { orders[0] = list.split(',').map(|it| { let at: usize = it.trim().parse().unwrap(); orders[1].iter().find(|it| it.start == at).unwrap().clone() }).collect(); }
        for (index, order) in orders.iter().enumerate() {
            if pick.is_none_or(|it| it == index) {
                if pick.is_some() { eprintln!("{:?}", order.iter().map(|it| it.start).collect::<Vec<_>>()); }
                spaces.push((Space::new(system.partition()?, Encoding::new(order), algebra::Diagrams::new(account).unwrap(), limits), 0.0));
            }
        }
        let (mut sighted, mut tally) = (GoalTally::new(goals), GoalTally::new(goals));
        sighted.record(&initial.findings, 0, drop);
        tally.record(&initial.findings, 0, |finding| Reached::Path(Ok(Path { states: Default::default(), finding })));
        let phase = if limits.settings.max_depth.is_some() { Phase::Layers } else { Phase::Saturation };
        spaces.truncate(if matches!(phase, Phase::Layers) { 1 } else { usize::MAX });
        let spent = sample.work;
        Ok(Self { limits, account, expander, initial, spaces, heat: FIRST_HEAT, spent, nodes: 0, sighted, tally, phase })
    }

    /// All its work so far.
    pub(super) fn work(&self) -> usize {
        self.spent + self.spaces.iter().map(|(space, _)| space.work()).sum::<usize>()
    }

    /// The work of its next slice.
    pub(super) fn slice(&self) -> usize {
        let work = self.spaces[0].0.work();
        let slice = SLICE.max(work / 4);
        if self.spaces.len() > 1 { self.heat.saturating_sub(work).min(SLICE.max(work)) } else { slice }
    }

    /// How many states it has found.
    pub(super) fn states(&self) -> f64 {
        self.spaces.iter().map(|&(_, states)| states).fold(0.0, f64::max)
    }

    /// Is told that another search has reached this `goal`, so that it gives no answer without a path there.
    pub(super) fn sight(&mut self, goal: usize) {
        self.sighted.reach(goal, self.work() / WORK_PER_STATE, || ());
    }

    /// Does one slice of work, and gives the result if that was the last.
    pub(super) fn advance(&mut self, shows_progress: bool) -> Result<Option<Exploration>, Unfit> {
        let (slice, progress) = (self.slice(), shows_progress.then(|| self.statistics()));
        let space = &mut self.spaces[0].0;
        space.allow(slice);
        space.progress = progress;
        let outcome = self.work_on_first();
        let (space, states) = &mut self.spaces[0];
        self.nodes = self.nodes.max(space.diagrams.forest.len());
        if !matches!(self.phase, Phase::Paths(..)) {
            *states = space.count(&space.found.clone());
        }
        if std::env::var("TRACE").is_ok() { eprintln!("{:?} work {} states {:e} nodes {} runs {}", self.limits.elapsed(), space.work(), *states, space.diagrams.forest.len(), space.runs); }
        let end = match outcome {
            Ok(end) => Some(end),
            Err(Halt::Unfit(unfit)) => return Err(unfit),
            Err(Halt::OutOfMemory) if self.spaces.len() > 1 => {
                self.spent += self.spaces.remove(0).0.work();
                return Ok(None);
            }
            Err(Halt::OutOfMemory) => Some(Err(Cutoff::MemoryLimit.into())),
            Err(Halt::Pause) => self.limits.check().err().map(|limit| Err(limit.into())),
        };
        if !matches!(self.phase, Phase::Saturation) {
            let is_spent = || self.limits.gives_way(self.work() / WORK_PER_STATE).then_some(Err(Stop::Spent));
            return Ok(end.or_else(is_spent).map(|end| self.finish(end)));
        }

        let (states, effort) = (self.states() as usize, self.work() / WORK_PER_STATE);
        self.sighted.record(&self.spaces[0].0.findings, effort, drop);
        match end.or_else(|| self.sighted.check_effort(states, effort, self.limits).err().map(Err)) {
            Some(end) => {
                self.drop_all_but(1);
                self.phase = Phase::Paths(end, self.count());
                self.spaces[0].0.layers.clear();
            }
            None => self.rotate(),
        }
        Ok(None)
    }

    /// Gives the next order its turn.
    fn rotate(&mut self) {
        self.spaces.rotate_left(1);
        if self.spaces.iter().all(|(space, _)| space.work() >= self.heat) {
            self.spaces.sort_by(|a, b| b.1.total_cmp(&a.1));
            self.drop_all_but(self.spaces.len().div_ceil(2));
            self.heat = self.heat.saturating_mul(HEAT_GROWTH);
        }
    }

    fn drop_all_but(&mut self, count: usize) {
        self.spent += self.spaces.drain(count..).map(|(space, _)| space.work()).sum::<usize>();
    }

    /// Runs the current phase under the first order, and gives its end.
    fn work_on_first(&mut self) -> Result<Result<(), Stop>, Halt> {
        let space = &mut self.spaces[0].0;
        if space.layers.is_empty() {
            space.start(&self.initial)?;
        }
        if let Phase::Saturation = self.phase {
            return space.reach().map(Ok);
        }
        loop {
            if let Some(end) = self.expand_layer()? {
                return Ok(end);
            }
        }
    }

    fn expand_layer(&mut self) -> Result<Option<Result<(), Stop>>, Halt> {
        let Self { limits, spaces, sighted, tally, phase, expander, .. } = self;
        let is_done = |tally: &GoalTally<'_, Reached>| {
            let mut goals = sighted.reached.iter().zip(&tally.reached);
            matches!(phase, Phase::Paths(..)) && goals.all(|(seen, at)| matches!(at, Some(Reached::Path(_))) || seen.is_none() && at.is_none())
        };
        let (space, _) = &mut spaces[0];
        let (depth, effort) = (space.layers.len() - 1, space.work() / WORK_PER_STATE);
        if let Some(limit) = limits.settings.max_depth.filter(|&limit| depth > limit) {
            return Ok(Some(Err(Cutoff::DepthLimit(limit).into())));
        } else if is_done(tally) {
            return Ok(Some(Ok(())));
        } else if let Phase::Layers = phase
            && let Err(stop) = tally.check_effort(space.count::<f64>(&space.found.clone()) as usize, effort, limits)
        {
            return Ok(Some(Err(stop)));
        }
        tally.record_level(space.examine()?, depth, effort, limits);
        for reached in tally.reached.iter_mut().flatten() {
            if let &mut Reached::Level(depth, finding) = reached {
                let states = space.path(depth, finding, &mut **expander)?;
                *reached = Reached::Path(states.map(|states| Path { states, finding }));
            }
        }
        Ok((is_done(tally) || !space.deepen()?).then_some(Ok(())))
    }

    fn count(&mut self) -> BigUint {
        let (space, states) = &mut self.spaces[0];
        let is_exact = *states < (1u64 << f64::MANTISSA_DIGITS) as f64;
        if is_exact { (*states as u64).into() } else { space.count(&space.found.clone()) }
    }

    fn statistics(&self) -> Statistics {
        let space = &self.spaces[0].0;
        let state_size = space.relations.iter().map(|it| it.format.len).max().unwrap_or(0);
        let (states, nodes, memory) = (self.states() as usize, self.nodes.max(1), self.account.peak());
        Statistics { states, nodes, memory, state_size, depth: space.layers.len().saturating_sub(1), ..Statistics::default() }
    }

    /// The result, now that the layers have come to this `end`.
    fn finish(&mut self, end: Result<(), Stop>) -> Exploration {
        let mut tally = std::mem::replace(&mut self.tally, GoalTally::new(&[]));
        let (end, count) = match std::mem::replace(&mut self.phase, Phase::Layers) {
            Phase::Paths(first, count) => {
                // Only code that depends on more than the state can keep the layers from what saturation has reached.
                let lost = tally.reached.iter_mut().zip(&self.sighted.reached).filter(|it| end.is_ok() && it.1.is_some());
                lost.for_each(|(at, _)| _ = at.get_or_insert(Reached::Path(Err(NotRepeatable))));
                (end.and(first), count)
            }
            _ => (end, self.count()),
        };
        let (remarks, gap) = (tally.remarks(&end), tally.gap(end).or(self.sighted.gap(Ok(()))));
        let statistics = Statistics { states: usize::try_from(&count).unwrap_or(usize::MAX), ..self.statistics() };
        Exploration { paths: tally.into_paths(), remarks, gap, statistics, count: Some(count), ..Exploration::default() }
    }
}
