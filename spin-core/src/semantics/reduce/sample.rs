//! Whether partial-order reduction saves more than it costs, judged by a few seeded walks.
//!
//! Looking for stubborn sets costs about as much as storing a state, so it has to pay off often. The sample depends on
//! the model alone, so the choice is the same on every run.

use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexSet;

use super::stubborn::Tally;
use super::{Reducer, Tactics};
use crate::hash::{MIX, fold};
use crate::semantics::Scheduler;
use crate::system::{Batch, Expander, Finding};

/// The most states to expand, and the most bytes to keep of those that turn up, their interned values and the memo.
const STATES: usize = 2_000;
const BYTES: usize = 4 << 20;

/// The most steps to take. One state can have thousands, each with a long rush behind it.
const STEPS: usize = 50_000;

/// A walk goes this far before the next starts from some state that was passed by.
const WALK: usize = 100;

/// A tactic must act on one step in this many. PERF: on the speed models each nearly doubles the time for a step, and
/// those on which it acts less often lose.
const RATIO: usize = 4;

/// Rushes that are this long on average go round long local loops. Each would be run again from every state that leads to
/// it, so it is better to store a state on each lap.
const LONG_RUSH: usize = 24;

/// Rushes may repeat this many steps, and beyond that one for every so many that a plain search would take too. A
/// step of Promela costs less than the state that it saves storing, and one of Rust far more.
const FREE_REPEATS: usize = 256;
const STEPS_PER_REPEAT_IN_RUST: usize = 4;

/// Rushes run into each other, and take the same steps again and again where a store would have stopped them.
pub(super) struct Wasteful;

/// Which of the scheduler's tactics are worth their time. Gives `None` if the check `is_over` before the sample is.
pub(super) fn worthwhile(scheduler: &Scheduler, is_over: &dyn Fn() -> bool) -> Option<Result<Tactics, Wasteful>> {
    let mut reducer = Reducer::of(scheduler).expect("the scheduler reorders");
    let tried = scheduler.reduction.partial_order.as_ref()?.1;
    let steps_per_repeat = if scheduler.machine.program.is_some() { 1 } else { STEPS_PER_REPEAT_IN_RUST };
    reducer.tally.passed = Some(Default::default());
    let (mut seen, mut pending, mut batch) = (IndexSet::<Box<[u8]>>::new(), Vec::new(), Batch::default());
    let held = || scheduler.machine.memory.load(Relaxed);
    let (mut bytes, held_before) = (0, held());
    reducer.initial(&mut batch);
    for round in 0..STATES {
        let known = pending.len();
        for index in 0..batch.len() {
            let (id, is_new) = seen.insert_full(batch.state(index).into());
            pending.extend(is_new.then_some(id));
            bytes += batch.state(index).len() * usize::from(is_new);
        }
        let Tally { steps, skipped, rushed, circled, repeated, .. } = reducer.tally;
        if repeated > FREE_REPEATS && repeated * steps_per_repeat > steps - skipped + rushed - repeated {
            return Some(Err(Wasteful));
        }
        if pending.is_empty() {
            // That was the whole graph, so time does not matter.
            return Some(Ok(tried));
        }
        if circled > steps && rushed > LONG_RUSH * steps {
            // The processes only go round and round by themselves, which no more states need confirm.
            return Some(Ok(Tactics { laps: false, ..tried }));
        }
        if bytes + held().saturating_sub(held_before) > BYTES
            || steps + rushed > STEPS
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
        reducer.expand(&seen[next], &mut batch);
    }
    let Tally { steps, skipped, rushed, .. } = reducer.tally;
    Some(Ok(Tactics {
        choose: skipped * RATIO > steps,
        rush: rushed * RATIO > steps - skipped,
        laps: tried.laps && rushed < LONG_RUSH * (steps - skipped),
    }))
}
