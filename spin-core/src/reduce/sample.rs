//! Whether partial-order reduction saves more than it costs, judged by a few seeded walks.
//!
//! Looking for stubborn sets costs about as much as storing a state, so it has to pay off often. The sample depends on
//! the model alone, so the choice is the same on every run.

use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexSet;
use spin_engine::hash::{MIX, fold};
use spin_engine::system::{Batch, Expander, Finding};

use super::stubborn::StepCounts;
use super::{Reducer, Tactics};
use crate::reduce::Reduced;

/// The most states to expand, and the most bytes to keep of those that turn up, their interned values and the
/// transition cache.
const STATES: usize = 2_000;
const BYTES: usize = 4 << 20;

/// The most steps to take. One state can have thousands, each with a long merge behind it.
const STEPS: usize = 50_000;

/// A walk goes this far before the next starts from some state that was passed by.
const WALK: usize = 100;

/// A tactic must act on one step in this many. PERF: on the speed models each nearly doubles the time for a step, and
/// those on which it acts less often lose.
const RATIO: usize = 4;

/// For states of this many bytes, half as often will do. PERF: they cost more to store. Merging one step in six takes a
/// quarter off the time of `p329.pml`, with 96 bytes, and more than doubles that of cambridge.4, with 40.
const LONG_STATE: usize = 64;

/// Likewise if fewer than one in this many of the states seen is left to expand. The graph is then most likely small.
const NEARLY_ALL: usize = 16;

/// Merges that are this long on average go round long local loops. Each would be run again from every state that leads to
/// it, so it is better to store a state on each lap.
const LONG_MERGE: usize = 24;

/// A process that is alone has no order to reduce. Its merges must be this long on average to pay for themselves.
const LONE_MERGE: usize = 2;

/// How many times fewer steps a reduced search of Rust must take. PERF: a plain search looks cached steps up 64 states
/// at a time, and a reduced one takes over twice as long for each.
const GAIN_OVER_RUST: f64 = 2.5;

/// Merges may take this many steps before it is asked whether they are wasteful, as they are if the gain is below this.
const PATIENCE: usize = 512;
const WASTEFUL: f64 = 0.6;

/// Merges run into each other, and take the same steps again and again where a store would have stopped them.
pub(super) struct Wasteful;

/// What the assumptions remember after a step to a state, unless they rule it out or are not idle there. They are also
/// given their memory and the state before the step, unless it is the way into an initial state.
pub(crate) type Filter<'a> = &'a mut dyn FnMut(Option<(&[u8], &[u8])>, &[u8]) -> Option<Box<[u8]>>;

/// Which of the scheduler's tactics are worth their time. Gives `None` if the check `is_over` before the sample is.
pub(super) fn worthwhile(
    scheduler: &Reduced,
    filter: Filter<'_>,
    is_over: &dyn Fn() -> bool,
) -> Option<Result<Tactics, Wasteful>> {
    let mut reducer = Reducer::of(scheduler).expect("the scheduler reorders");
    let tried = scheduler.reduction.partial_order.as_ref()?.1;
    reducer.counts.passed = Some(Default::default());
    let (mut seen, mut pending, mut batch) = (IndexSet::<[Box<[u8]>; 2]>::new(), Vec::new(), Batch::default());
    let held = || scheduler.machine.memory.load(Relaxed);
    let (mut bytes, held_before, mut latest) = (0, held(), None);
    reducer.initial(&mut batch);
    for round in 0..STATES {
        let known = pending.len();
        for state in batch.states() {
            let source = latest.map(|id: usize| (&*seen[id][0], &*seen[id][1]));
            let Some(memory) = filter(source, state) else { continue };
            let (id, is_new) = seen.insert_full([memory, state.into()]);
            pending.extend(is_new.then_some(id));
            bytes += state.len() * usize::from(is_new);
        }
        let StepCounts { steps, merged, circled, .. } = reducer.counts;
        if merged > PATIENCE && reducer.counts.gain() < WASTEFUL || reducer.counts.discards_too_much() {
            return Some(Err(Wasteful));
        }
        if pending.is_empty() {
            // That was the whole graph, so time does not matter.
            return Some(Ok(tried));
        }
        if circled > steps && merged > LONG_MERGE * steps {
            // The processes only go round and round by themselves, which no more states need confirm.
            return Some(Ok(Tactics { laps: false, ..tried }));
        }
        if bytes + held().saturating_sub(held_before) > BYTES
            || steps + merged > STEPS
            || batch.findings.contains(&Finding::Abandoned)
        {
            break;
        }
        // It will be taken again, with what it has learnt of Rust code.
        if round >= WALK / 4 && round.is_power_of_two() && scheduler.reduction.is_stale() {
            break;
        }
        if is_over() {
            return None;
        }
        let first = if round % WALK == 0 || known == pending.len() { 0 } else { known };
        let next = pending.swap_remove(first + fold(round as u64 + 1, MIX) as usize % (pending.len() - first));
        batch.clear();
        reducer.expand(&seen[next][1], &mut batch);
        latest = Some(next);
    }
    let StepCounts { steps, skipped, merged, .. } = reducer.counts;
    let laps = tried.laps && merged < LONG_MERGE * (steps - skipped);
    if scheduler.machine.front.has_opaque_commands() && reducer.counts.gain() < GAIN_OVER_RUST {
        return Some(Ok(Tactics { choose: false, merge: false, laps, ..tried }));
    }
    if scheduler.machine.has_one_process() {
        let merging = Tactics { choose: false, merge: merged >= LONE_MERGE * steps, laps, ..tried };
        return Some(if laps == tried.laps { Ok(merging) } else { Err(Wasteful) });
    }
    let ratio =
        if bytes >= LONG_STATE * seen.len() || pending.len() * NEARLY_ALL < seen.len() { 2 * RATIO } else { RATIO };
    Some(Ok(Tactics { choose: skipped * ratio > steps, merge: merged * ratio > steps - skipped, laps, ..tried }))
}

impl StepCounts {
    /// Whether this is a sample that need not go on, since looking for merges has cost far more than all its steps.
    #[inline]
    pub(super) fn discards_too_much(&self) -> bool {
        self.passed.is_some() && self.discarded > PATIENCE + 8 * (self.steps + self.merged)
    }

    /// An estimate of how many times more steps a plain search takes.
    ///
    /// Each process is stored at only some of its locations, and is skipped in only some states. States are combinations
    /// of locations, so those shares multiply. But the steps that are merged are still taken.
    fn gain(&self) -> f64 {
        let share = |part: usize, rest: usize| (part + 1) as f64 / (part + rest + 1) as f64;
        let taken = share(self.steps - self.skipped, self.skipped);
        let movers = self.by_process.iter().filter(|&&(steps, merged)| steps + merged > 0);
        let stored: f64 =
            movers.map(|&(steps, merged)| taken * share((steps as f64 * taken) as usize, merged)).product();
        share(self.steps, self.merged + self.discarded) / stored
    }
}
