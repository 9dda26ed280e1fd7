//! Turns a run of a reduced graph into one of the plain model, with every step and true values.
//!
//! The steps that were rushed are put back, those that the ending does not depend on are taken out, and the rest are
//! taken again by a scheduler that forgets nothing, and that leaves each symmetric process its own pid.

use std::borrow::Cow;

use super::footprint::Footprint;
use super::survey::Survey;
use super::symmetry::{Likeness, Ranks};
use super::{Reducer, Sorter};
use crate::search::{NotRepeatable, pace};
use crate::semantics::memo::Memo;
use crate::semantics::rust::{Order, Shuffler};
use crate::semantics::scheduler::Stepper;
use crate::semantics::{Hop, Hops, Run, Scheduler};
use crate::state_list::StateList;
use crate::system::{Batch, Expander, Finding};

/// A forgotten value is a function of the relevant ones after one lap. One that was sliced may take any number.
const MAX_LAPS: usize = 3;

/// What a run is there to show.
#[derive(Clone, Copy)]
pub(in crate::semantics) enum Aim {
    /// A step from its last state gives this finding.
    Step(Finding),
    /// The changes that the property can see.
    Sequence,
    /// Where every process ends up.
    Whole,
}

/// [`restore`], for a finite run that is given as its states.
pub(in crate::semantics) fn restore_states<'s>(
    scheduler: &Scheduler,
    states: &'s StateList,
    aim: Aim,
) -> Result<Cow<'s, StateList>, NotRepeatable> {
    let Some(initial) = states.get(0).filter(|_| scheduler.is_reduced()) else { return Ok(Cow::Borrowed(states)) };
    let hops = states.pairs().map(|(source, target)| hop(scheduler.trim(&source), 0, scheduler.trim(&target)));
    let run = Run { initial, prefix: hops.collect(), cycle: Hops::default() };
    let Run { initial, prefix, .. } = restore(scheduler, &run, aim)?.into_owned();
    Ok(Cow::Owned(std::iter::once(initial).chain(prefix.iter().map(|hop| hop.target)).collect()))
}

pub(in crate::semantics) fn restore<'r>(
    scheduler: &Scheduler,
    run: &'r Run,
    aim: Aim,
) -> Result<Cow<'r, Run>, NotRepeatable> {
    if !scheduler.is_reduced() {
        return Ok(Cow::Borrowed(run));
    }
    let (initial, mut prefix, mut cycle) = (scheduler.trim(&run.initial), run.prefix.clone(), run.cycle.clone());
    if let Some(mut reducer) = Reducer::of(scheduler) {
        (prefix, cycle) = (unfold(scheduler, &mut reducer, &prefix)?, unfold(scheduler, &mut reducer, &cycle)?);
        if !scheduler.reduction.sorts() {
            prefix = strip(scheduler, &prefix, aim).unwrap_or(prefix);
        }
    }
    if let Some(shuffler) = Sorter::of(scheduler).as_mut().and_then(Sorter::shuffler) {
        prefix = unsort(scheduler, shuffler, &prefix)?;
    }

    let ranks = scheduler.machine.symmetry.as_ref().filter(|_| scheduler.reduction.sorts()).and_then(|it| it.ranks());
    let mut walker =
        Walker { scheduler, ranks, stepper: Stepper::new(scheduler, ()), batch: Batch::default(), at: Vec::new() };
    walker.stepper.initial(&mut walker.batch);
    walker.arrive(0, initial)?;
    let initial = walker.at.clone();
    prefix = walker.follow(&prefix)?;
    for _ in 0..MAX_LAPS {
        let (start, cycle) = (walker.at.clone(), walker.follow(&cycle)?);
        if walker.at == start {
            let mut run = Run { initial, prefix, cycle };
            run.tighten();
            return Ok(Cow::Owned(run));
        }
        prefix.extend(cycle.iter());
    }
    Err(NotRepeatable)
}

/// The index of a step is only a hint until the run is restored, except that this one is the last of all.
const ENDLESS: u32 = u32::MAX - 1;

fn hop(source: &[u8], step: usize, target: &[u8]) -> Hop {
    Hop { read: source.to_vec(), edited: None, step: Some(step as u32), target: target.to_vec() }
}

/// Puts back the steps that were rushed.
fn unfold(scheduler: &Scheduler, reducer: &mut Reducer<'_>, hops: &Hops) -> Result<Hops, NotRepeatable> {
    let (mut memo, mut batch, mut unfolded) = (Memo::new(scheduler), Batch::default(), Hops::default());
    let mut sorter = Sorter::of(scheduler);
    let mut sorted = |mut state: Vec<u8>| {
        sorter.iter_mut().for_each(|sorter| sorter.sort(&mut state));
        state
    };
    for it in hops.iter() {
        pace(unfolded.bytes())?;
        batch.clear();
        reducer.expand(&it.read, &mut batch);
        if it.step.is_none() || batch.endless && it.step == Some(batch.len() as u32 - 1) && it.read == it.target {
            unfolded.push(&Hop { step: it.step.and(Some(ENDLESS)), ..it });
            continue;
        }
        batch.clear();
        memo.expand(&it.read, &mut batch);
        let ways = (0..batch.len() - usize::from(batch.endless)).filter_map(|index| {
            let mut states = vec![it.read.clone(), batch.state(index).to_vec()];
            reducer.rush(batch.state(index), &mut |state| states.push(state.to_vec()));
            states.truncate(2 + states[1..].iter().position(|state| sorted(state.clone()) == it.target)?);
            Some(states)
        });
        let states = ways.min_by_key(Vec::len).ok_or(NotRepeatable)?;
        unfolded.extend(states.windows(2).map(|pair| hop(&pair[0], 0, &pair[1])));
    }
    Ok(unfolded)
}

/// Undoes the sorting of Rust processes after each step, so that each step starts where the one before has ended.
fn unsort(scheduler: &Scheduler, shuffler: &mut Shuffler<'_>, hops: &Hops) -> Result<Hops, NotRepeatable> {
    let (mut memo, mut batch, mut order) = (Memo::new(scheduler), Batch::default(), Order::default());
    let unsort = |it: Hop| {
        pace(0)?;
        let mut unsorted = it.clone();
        shuffler.arrange(&mut unsorted.read, &order);
        if it.step.is_some() {
            batch.clear();
            memo.expand(&it.read, &mut batch);
            let sorting = batch.states().find_map(|state| {
                let mut state = state.to_vec();
                let sorting = shuffler.sort(&mut state).clone();
                (state == it.target).then_some(sorting)
            });
            order = order.after_undoing(&sorting.ok_or(NotRepeatable)?);
        }
        shuffler.arrange(&mut unsorted.target, &order);
        Ok(unsorted)
    };
    hops.iter().map(unsort).collect()
}

/// Takes out the steps that commute with all that `aim` depends on, and so could as well come after the end.
fn strip(scheduler: &Scheduler, hops: &Hops, aim: Aim) -> Option<Hops> {
    let (independence, _) = scheduler.reduction.partial_order.as_ref()?;
    let (mut survey, mut memo) = (Survey::new(&scheduler.machine, independence), Memo::new(scheduler));
    let mut steps_of = |state: &[u8], pid: usize| {
        let mut batch = Batch::default();
        memo.expand_each(state, pid..pid + 1, &mut batch, |_| {});
        batch
    };
    let (last, mut needs) = (hops.end()?, Needs::default());
    survey.load(last);
    if survey.places.len() < 2 {
        return None;
    }
    let culprit = match aim {
        Aim::Step(finding) => {
            Some((0..survey.places.len()).find(|&pid| steps_of(last, pid).findings.contains(&finding))?)
        }
        Aim::Sequence => None,
        Aim::Whole => return None,
    };
    culprit.inspect(|&pid| needs.add(&survey, &party(&survey, pid)));

    // Each step is known by its process, and by its rank among the steps of that. One on a `timeout` has none, and needs
    // all before it.
    let (mut kept, mut untouched) = (Vec::new(), hops.len());
    for it in hops.backwards() {
        pace(0).ok()?;
        survey.load(&it.read);
        let mut rank_in = |pid| {
            let steps = steps_of(&it.read, pid);
            (0..steps.len()).find(|&rank| steps.state(rank) == it.target).map(|rank| (pid, rank))
        };
        let Some((pid, rank)) = it.step.and_then(|_| (0..survey.places.len()).find_map(&mut rank_in)) else { break };
        let party = party(&survey, pid);
        if needs.include(&survey, &party) || scheduler.machine.processes(&it.target).count() > survey.places.len() {
            needs.add(&survey, &party);
            kept.push((pid as u8, rank as u32));
        }
        untouched -= 1;
    }

    let mut stripped: Hops = hops.iter().take(untouched).collect();
    let mut at = stripped.end().map(<[u8]>::to_vec).or_else(|| Some(hops.get(0)?.read))?;
    for (pid, rank) in kept.into_iter().rev().map(|(pid, rank)| (usize::from(pid), rank as usize)) {
        pace(0).ok()?;
        let steps = (pid < scheduler.machine.processes(&at).count()).then(|| steps_of(&at, pid))?;
        let target = (rank < steps.len()).then(|| steps.state(rank))?;
        stripped.push(&hop(&std::mem::replace(&mut at, target.to_vec()), 0, target));
    }
    let mut still_fails = |(pid, finding)| steps_of(&at, pid).findings.contains(&finding);
    let failure = if let Aim::Step(finding) = aim { culprit.zip(Some(finding)) } else { None };
    failure.is_none_or(&mut still_fails).then_some(stripped)
}

/// `pid`, and the processes that a step of it may take along.
fn party(survey: &Survey<'_>, pid: usize) -> Vec<usize> {
    let (outlooks, mut party) = (&survey.outlooks, vec![pid]);
    while let Some(partner) = (0..outlooks.len()).find(|other| {
        let meets = |&member: &usize| outlooks[member].now.conflicts(outlooks[*other].now);
        outlooks[*other].listens && !party.contains(other) && party.iter().any(meets)
    }) {
        party.push(partner);
    }
    party
}

/// What the later steps that are kept depend on.
#[derive(Default)]
struct Needs {
    pids: Vec<usize>,
    footprint: Footprint,
}

impl Needs {
    fn include(&self, survey: &Survey<'_>, party: &[usize]) -> bool {
        party.iter().any(|pid| {
            let outlook = &survey.outlooks[*pid];
            outlook.is_visible || self.pids.contains(pid) || outlook.now.conflicts(self.footprint)
        })
    }

    fn add(&mut self, survey: &Survey<'_>, party: &[usize]) {
        for pid in party {
            self.footprint |= survey.outlooks[*pid].now | survey.outlooks[*pid].wake;
            self.pids.extend((!self.pids.contains(pid)).then_some(pid));
        }
    }
}

/// Takes steps of the plain model that look like given ones, once the irrelevant values are forgotten.
struct Walker<'m> {
    scheduler: &'m Scheduler,
    /// If Promela processes were sorted, how. Then neither their order counts, nor which have exited.
    ranks: Option<&'m Ranks>,
    stepper: Stepper<'m, ()>,
    batch: Batch,
    at: Vec<u8>,
}

impl Walker<'_> {
    fn follow(&mut self, hops: &Hops) -> Result<Hops, NotRepeatable> {
        let mut taken = Hops::default();
        for it in hops.iter() {
            pace(taken.bytes())?;
            if !self.is_exit(&it) {
                taken.push(&self.take(it.step, &it.target)?);
            }
            taken.extend(std::iter::from_fn(|| self.exit_to_keep_up(&it.target)));
        }
        Ok(taken)
    }

    fn take(&mut self, hint: Option<u32>, target: &[u8]) -> Result<Hop, NotRepeatable> {
        let read = self.at.clone();
        self.batch.clear();
        self.stepper.expand(&read, &mut self.batch);
        let step = hint.map(|hint| self.arrive(hint as usize, target)).transpose()?.map(|index| index as u32);
        Ok(Hop { read, edited: None, step, target: self.at.clone() })
    }

    /// Goes to a state of the batch that looks like `target`, and gives its index. It tries the `hint` first, since under
    /// fairness it matters which of two such steps is taken.
    fn arrive(&mut self, hint: usize, target: &[u8]) -> Result<usize, NotRepeatable> {
        let (machine, last) = (&self.scheduler.machine, self.batch.len().checked_sub(1).ok_or(NotRepeatable)?);
        let wanted = self.likeness(target);
        let fits = |&index: &usize| {
            let mut state = self.batch.state(index).to_vec();
            if let (Some(forgetting), Some(program)) = (&self.scheduler.reduction.forgetting, &machine.program) {
                forgetting.apply(machine, program, &mut state);
            }
            self.likeness(&state) == wanted
        };
        let index = std::iter::once(hint.min(last)).chain(0..=last).find(fits).ok_or(NotRepeatable)?;
        self.at = self.batch.state(index).to_vec();
        Ok(index)
    }

    fn likeness(&self, state: &[u8]) -> Likeness {
        self.ranks.map_or_else(|| (state.to_vec(), Vec::new()), |ranks| ranks.likeness(&self.scheduler.machine, state))
    }

    fn population(&self, state: &[u8]) -> usize {
        self.scheduler.machine.processes(state).count()
    }

    /// Whether `hop` only removes a process that the true run may have lost already, or may have to keep for now.
    fn is_exit(&self, Hop { read, target, .. }: &Hop) -> bool {
        self.population(target) < self.population(read) && self.likeness(read) == self.likeness(target)
    }

    /// Lets the youngest process exit, if it can, and must in order to keep up with `sorted`: that has fewer processes,
    /// or has no step but on a `timeout`.
    fn exit_to_keep_up(&mut self, sorted: &[u8]) -> Option<Hop> {
        self.ranks.filter(|ranks| ranks.symmetry.moves_exits())?;
        self.batch.clear();
        self.stepper.expand(sorted, &mut self.batch);
        let is_stuck = self.batch.times_out || self.batch.len() == 0 && !self.batch.has_broken_step();
        if self.population(&self.at) <= self.population(sorted) && !is_stuck {
            return None;
        }
        self.batch.clear();
        self.stepper.expand(&self.at, &mut self.batch);
        let exit =
            self.batch.states().enumerate().map(|(step, it)| hop(&self.at, step, it)).find(|it| self.is_exit(it));
        exit.inspect(|exit| self.at.clone_from(&exit.target))
    }
}
