//! Undoes what reductions do to the order of a run, so that it can be [replayed](super::replay) in the plain model.
//!
//! The steps that were merged are put back, those that the ending does not depend on are taken out, and each symmetric
//! Rust process is left its own pid.

use std::any::Any;
use std::borrow::Cow;

use spin_engine::search::{NotRepeatable, pace};
use spin_engine::system::{Batch, Expander, Finding};

use crate::front::rust::{Copies, Permutation, Permuter};
use crate::machine::dependencies::Footprint;
use crate::property::run::{Run, RunStep, RunSteps};
use crate::reduce::cache::TransitionCache;
use crate::reduce::lookup::DependencyLookup;
use crate::reduce::{Reduced, Reducer};

/// What a run is there to show.
#[derive(Clone, Copy)]
pub(super) enum Aim {
    /// A step from its last state gives this finding.
    Step(Finding),
    /// The changes that the property can see.
    Sequence,
    /// Where every process ends up.
    Whole,
}

pub(super) fn restore<'r>(scheduler: &Reduced, run: &'r Run, aim: Aim) -> Result<Cow<'r, Run>, NotRepeatable> {
    if !scheduler.reduction.reorders() && !scheduler.reduction.sorts() {
        return Ok(Cow::Borrowed(run));
    }
    let Run { initial, mut prefix, mut cycle } = run.clone();
    if let Some(mut reducer) = Reducer::of(scheduler) {
        (prefix, cycle) = (unfold(scheduler, &mut reducer, &prefix)?, unfold(scheduler, &mut reducer, &cycle)?);
        if !scheduler.reduction.sorts() {
            prefix = strip(scheduler, &prefix, aim).unwrap_or(prefix);
        }
    }
    if let Some(copies) = copies(scheduler) {
        prefix = unsort(scheduler, &mut Permuter::new(&scheduler.machine, copies), &prefix)?;
    }

    Ok(Cow::Owned(Run { initial, prefix, cycle }))
}

/// The Rust processes that `scheduler` sorts, if it sorts any.
fn copies(scheduler: &Reduced) -> Option<&Copies> {
    (scheduler.symmetry()? as &dyn Any).downcast_ref()
}

/// The index of a step is only a hint until the run is restored, except that this one is the last of all.
const ENDLESS: u32 = u32::MAX - 1;

/// Puts back the steps that were merged.
fn unfold(scheduler: &Reduced, reducer: &mut Reducer<'_>, run_steps: &RunSteps) -> Result<RunSteps, NotRepeatable> {
    let (mut batch, mut unfolded) = (Batch::default(), RunSteps::default());
    let mut canonicaliser = scheduler.canonicaliser();
    let mut sorted = |mut state: Vec<u8>| {
        if let Some(canonicaliser) = &mut canonicaliser {
            canonicaliser(&mut state);
        }
        state
    };
    for it in run_steps.iter() {
        pace(unfolded.bytes())?;
        batch.clear();
        let (mut way, mut shortest) = (vec![it.read.clone()], None::<Vec<_>>);
        reducer.expand_visiting(&it.read, &mut batch, &mut |depth, state| {
            way.splice(1 + depth.., [state.to_vec()]);
            if shortest.as_ref().is_none_or(|it| way.len() < it.len()) && sorted(state.to_vec()) == it.target {
                shortest = Some(way.clone());
            }
        });
        if it.step.is_none() || batch.endless && it.step == Some(batch.len() as u32 - 1) && it.read == it.target {
            unfolded.push(&RunStep { step: it.step.and(Some(ENDLESS)), ..it });
            continue;
        }
        let mut states = shortest.ok_or(NotRepeatable)?;
        if copies(scheduler).is_some() {
            states.splice(states.len() - 1.., [it.target]);
        }
        unfolded.extend(states.windows(2).map(|pair| RunStep::between(&pair[0], 0, &pair[1])));
    }
    Ok(unfolded)
}

/// Undoes the sorting of Rust processes after each step, so that each step starts where the one before has ended.
fn unsort(scheduler: &Reduced, permuter: &mut Permuter<'_>, run_steps: &RunSteps) -> Result<RunSteps, NotRepeatable> {
    let (mut cache, mut batch, mut order) =
        (TransitionCache::new(scheduler, ()), Batch::default(), Permutation::default());
    let unsort = |it: RunStep| {
        pace(0)?;
        let mut unsorted = it.clone();
        permuter.arrange(&mut unsorted.read, &order);
        if it.step.is_some() {
            batch.clear();
            cache.expand(&it.read, &mut batch);
        }
        // A step that was merged into the next is not sorted.
        if it.step.is_some() && batch.states().all(|state| state != it.target) {
            let sorting = batch.states().find_map(|state| {
                let mut state = state.to_vec();
                let sorting = permuter.sort(&mut state).clone();
                (state == it.target).then_some(sorting)
            });
            order = order.after_undoing(&sorting.ok_or(NotRepeatable)?);
        }
        permuter.arrange(&mut unsorted.target, &order);
        Ok(unsorted)
    };
    run_steps.iter().map(unsort).collect()
}

/// Takes out the steps that commute with all that `aim` depends on, and so could as well come after the end.
fn strip(scheduler: &Reduced, run_steps: &RunSteps, aim: Aim) -> Option<RunSteps> {
    let (independence, _) = scheduler.reduction.partial_order.as_ref()?;
    let (mut lookup, mut cache) =
        (DependencyLookup::new(&scheduler.machine, independence), TransitionCache::new(scheduler, ()));
    let mut steps_of = |state: &[u8], pid: usize| {
        let mut batch = Batch::default();
        cache.expand_each(state, pid..pid + 1, &mut batch, |_| {});
        batch
    };
    let (last, mut needs) = (run_steps.end()?, Needs::default());
    lookup.load(last);
    if lookup.table.len() < 2 {
        return None;
    }
    let culprit = match aim {
        Aim::Step(finding) => {
            Some((0..lookup.table.len()).find(|&pid| steps_of(last, pid).findings.contains(&finding))?)
        }
        Aim::Sequence => None,
        Aim::Whole => return None,
    };
    if let Some(pid) = culprit {
        needs.add(&lookup, &party(&lookup, pid));
    }

    // Each step is known by its process, and by its rank among the steps of that. One on a `timeout` has none, and needs
    // all before it.
    let (mut kept, mut untouched) = (Vec::new(), run_steps.len());
    for it in run_steps.backwards() {
        pace(0).ok()?;
        lookup.load(&it.read);
        let mut rank_in = |pid| {
            let steps = steps_of(&it.read, pid);
            (0..steps.len()).find(|&rank| steps.state(rank) == it.target).map(|rank| (pid, rank))
        };
        let Some((pid, rank)) = it.step.and_then(|_| (0..lookup.table.len()).find_map(&mut rank_in)) else { break };
        let party = party(&lookup, pid);
        if needs.include(&lookup, &party) || scheduler.machine.processes(&it.target).count() > lookup.table.len() {
            needs.add(&lookup, &party);
            kept.push((pid as u8, rank as u32));
        }
        untouched -= 1;
    }

    let mut stripped: RunSteps = run_steps.iter().take(untouched).collect();
    let mut at = stripped.end().map(<[u8]>::to_vec).or_else(|| Some(run_steps.get(0)?.read))?;
    for (pid, rank) in kept.into_iter().rev().map(|(pid, rank)| (usize::from(pid), rank as usize)) {
        pace(0).ok()?;
        let steps = (pid < scheduler.machine.processes(&at).count()).then(|| steps_of(&at, pid))?;
        let target = (rank < steps.len()).then(|| steps.state(rank))?;
        stripped.push(&RunStep::between(&std::mem::replace(&mut at, target.to_vec()), 0, target));
    }
    let mut still_fails = |(pid, finding)| steps_of(&at, pid).findings.contains(&finding);
    let failure = if let Aim::Step(finding) = aim { culprit.zip(Some(finding)) } else { None };
    failure.is_none_or(&mut still_fails).then_some(stripped)
}

/// `pid`, and the processes that a step of it may take along.
fn party(lookup: &DependencyLookup<'_>, pid: usize) -> Vec<usize> {
    let (table, mut party) = (&lookup.table, vec![pid]);
    while let Some(partner) = (0..table.len()).find(|other| {
        let meets = |&member: &usize| table[member].now.conflicts(table[*other].now);
        table[*other].listens && !party.contains(other) && party.iter().any(meets)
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
    fn include(&self, lookup: &DependencyLookup<'_>, party: &[usize]) -> bool {
        party.iter().any(|pid| {
            let dependencies = &lookup.table[*pid];
            // An exit that may be taken early is still needed by what waits for it, and decides later pids.
            let footprint = if dependencies.is_done { dependencies.wake } else { dependencies.now };
            dependencies.is_visible || self.pids.contains(pid) || footprint.conflicts(self.footprint)
        })
    }

    fn add(&mut self, lookup: &DependencyLookup<'_>, party: &[usize]) {
        for pid in party {
            self.footprint |= lookup.table[*pid].now | lookup.table[*pid].wake;
            if !self.pids.contains(pid) {
                self.pids.push(*pid);
            }
        }
    }
}
