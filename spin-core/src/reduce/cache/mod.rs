//! Remembers steps, as LTSmin caches its transitions (Blom, van de Pol and Weber, 2010).
//!
//! The steps of one process depend on little of the state, and change little of it. So the first time that they are
//! taken, the bytes that they read and write are [traced](tracer). In any later state that has the same processes, the
//! same location for this one and the same values in what was read, they make the same changes, and no code need run.
//!
//! The successors are the same, in the same order, whether they are remembered or not. So each thread has a transition
//! cache of its own, and what it happens to hold decides nothing.
//!
//! PERF: a lookup seldom mispredicts a branch. The scheduler has one or two that depend on the data for each guard.

mod budget;
mod change;
mod table;
mod tracer;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use spin_engine::bits::LANES;
use spin_engine::system::{Batch, Expander, WORD};
use spin_lang::ir::Width;

use self::budget::{Budget, Spending};
use self::change::{ChangeList, Changes, Pending};
use self::table::GroupCache;
use self::tracer::Tracer;
use super::Reduced;
use crate::machine::Machine;
use crate::machine::frame::{Frame, padded};
use crate::machine::scheduler::Stepper;

/// The most lists of live processes to remember steps for.
const MAX_LAYOUTS: usize = 16;

/// Expands the states of a search.
pub(crate) struct TransitionCache<'m> {
    machine: &'m Machine,
    stepper: Stepper<'m, Tracer>,
    /// The most recently used is first.
    layouts: Vec<Layout>,
    changes: Changes,
    queue: Pending,
    /// For each group, its steps in each of some states.
    found: Vec<[ChangeList; LANES]>,
    budget: Budget<'m>,
    heir: &'m Mutex<Option<Contents>>,
}

/// What a transition cache has learnt.
pub(crate) struct Contents(Vec<Layout>, Changes, Spending);

/// A Rust model is sampled and searched several times over before its footprints are known, and need not run its steps
/// each time. A remembered step is not audited, so only a transition cache that has audited all its entries hands them on.
impl Drop for TransitionCache<'_> {
    fn drop(&mut self) {
        if self.stepper.frame.touched.is_audited() {
            let (layouts, changes) =
                (std::mem::take(&mut self.layouts), std::mem::replace(&mut self.changes, Changes::new()));
            *self.heir.lock().unwrap_or_else(PoisonError::into_inner) =
                Some(Contents(layouts, changes, self.budget.spending()));
        }
    }
}

/// The states that have the same proctypes under the same pids.
struct Layout {
    /// Their length in bytes, without padding.
    len: usize,
    groups: Vec<GroupCache>,
}

impl Expander for TransitionCache<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.stepper.initial(out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        if !self.find_layout(state) {
            return self.stepper.expand(state, out);
        }
        let before = out.len();
        out.endless = false;
        self.steps_of(state, 0..self.layouts[0].groups.len(), out, |_| {});
        if out.endless {
            out.truncate(before);
            self.stepper.expand(state, out);
        } else if out.len() == before && !out.has_broken_step() {
            self.stepper.expand_stuck(state, out);
        }
    }

    /// PERF: one group is looked up in all the states before the next, so that the lookups overlap.
    fn expand_many(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        let first = states[..stride].as_flattened();
        if !self.find_layout(first) {
            self.stepper.expand(first, out);
            return ends.push(out.len());
        }
        let (states, Layout { len, groups }) = (&states[..states.len().min(LANES * stride)], &self.layouts[0]);
        let (len, width) = (*len, padded(*len) / WORD);
        self.found.resize(groups.len(), [ChangeList::UNKNOWN; LANES]);
        groups.iter().zip(&mut self.found).for_each(|(group, found)| group.find_many(states, stride, found));
        self.budget.earn(states.len() / stride - 1);

        for (lane, state) in states.chunks_exact(stride).map(<[_]>::as_flattened).enumerate() {
            let (before, mut is_known) = (self.queue.len, !self.machine.has_process_at(state, len));
            let steps = self.found.iter().map(|found| found[lane]).inspect(|&it| is_known &= it != ChangeList::UNKNOWN);
            self.changes.enqueue(steps, lane, &mut self.queue);
            if !is_known || self.queue.len == before {
                self.queue.len = before;
                self.changes.apply(&mut self.queue, states, stride, width, out);
                self.expand(state, out);
            }
            ends.push(out.len() + self.queue.len);
            if !out.findings.is_empty() {
                return;
            }
        }
        self.changes.apply(&mut self.queue, states, stride, width, out);
    }
}

impl<'m> TransitionCache<'m> {
    pub(crate) fn new(scheduler: &'m Reduced) -> Self {
        let (machine, stepper) = (
            &*scheduler.machine,
            Stepper::new(scheduler, Tracer::default()).resetting(scheduler.reduction.dead.as_deref()),
        );
        let (heir, mut budget, (queue, found)) = (&*scheduler.reduction.cache, Budget::of(machine), Default::default());
        let inherited = heir.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Contents(layouts, changes, spending) =
            inherited.unwrap_or_else(|| Contents(Vec::new(), Changes::new(), Spending::default()));
        budget.take_over(spending);
        Self { machine, stepper, layouts, changes, queue, found, budget, heir }
    }

    pub(crate) fn frame(&mut self) -> &mut Frame {
        &mut self.stepper.frame
    }

    /// Appends the steps that each of `pids` starts, and tells `after` how many there are so far. Nothing is noted of
    /// the state as a whole, and there are no steps on a `timeout`.
    #[inline(always)]
    pub(crate) fn expand_each(
        &mut self,
        state: &[u8],
        pids: Range<usize>,
        out: &mut Batch,
        mut after: impl FnMut(usize),
    ) {
        if self.find_layout(state) {
            return self.steps_of(state, pids, out, after);
        }
        for pid in pids {
            self.stepper.expand_process(state, pid, out);
            after(out.len());
        }
    }

    /// Puts the layout of `state` first. Returns false if its steps are not to be remembered.
    #[inline(always)]
    fn find_layout(&mut self, state: &[u8]) -> bool {
        self.budget.earn(1);
        self.layouts.first().is_some_and(|layout| layout.fits(self.machine, state)) || self.find_other_layout(state)
    }

    #[inline(never)]
    fn find_other_layout(&mut self, state: &[u8]) -> bool {
        let machine = self.machine;
        let known = self.layouts.iter().skip(1).position(|layout| layout.fits(machine, state)).map(|index| index + 1);
        let index = known.or_else(|| {
            let is_open = self.budget.is_open() && self.layouts.len() < MAX_LAYOUTS && machine.has_separate_steps();
            is_open.then(|| self.layouts.push(Layout::of(machine, state))).map(|()| self.layouts.len() - 1)
        });
        index.map(|index| self.layouts.swap(0, index)).is_some()
    }

    #[inline(always)]
    fn steps_of(&mut self, state: &[u8], pids: Range<usize>, out: &mut Batch, mut after: impl FnMut(usize)) {
        let (words, _) = state[..padded(self.layouts[0].len)].as_chunks::<WORD>();
        for pid in pids {
            match self.layouts[0].groups[pid].find(words) {
                ChangeList::UNKNOWN => self.take_afresh(words, pid, out),
                steps => self.changes.enqueue(std::iter::once(steps), 0, &mut self.queue),
            }
            after(out.len() + self.queue.len);
        }
        self.changes.apply(&mut self.queue, words, 0, words.len(), out);
    }

    /// Runs the steps of `pid`, and remembers them if the budget allows. What is queued goes first, to keep the order.
    #[inline(never)]
    fn take_afresh(&mut self, words: &[[u8; WORD]], pid: usize, out: &mut Batch) {
        let (state, group) = (words.as_flattened(), &mut self.layouts[0].groups[pid]);
        self.changes.apply(&mut self.queue, words, 0, words.len(), out);
        if !self.budget.spend() {
            return self.stepper.expand_process(state, pid, out);
        }
        let first = out.len();
        let Some(entry) = self.stepper.trace_process(state, pid, out) else { return };
        let before = self.changes.size() + group.size();
        let successors = (first..).map(|index| out.state(index));
        let steps = self.changes.add(entry.writes.iter().zip(successors));
        group.insert(words, entry.reads, steps);
        self.budget.resize(before, self.changes.size() + group.size());
    }
}

impl Layout {
    fn of(machine: &Machine, state: &[u8]) -> Self {
        Self {
            len: machine.len(state),
            groups: machine.processes(state).map(|it| GroupCache::new(machine, it)).collect(),
        }
    }

    #[inline(always)]
    fn fits(&self, machine: &Machine, state: &[u8]) -> bool {
        state.len() >= self.len
            && self.groups.iter().all(|group| group.is_taken(state.as_chunks().0))
            && !machine.has_process_at(state, self.len)
    }
}

impl Machine {
    #[inline(always)]
    fn has_process_at(&self, state: &[u8], at: usize) -> bool {
        let byte = |at| state.get(at).copied().unwrap_or(0);
        byte(at) | byte(at + self.location_width as usize - 1) != 0
    }

    /// Whether the steps of one process can be taken without those of the others, through accesses that are all traced.
    pub(crate) fn has_separate_steps(&self) -> bool {
        let spawns = self.front.has_opaque_commands() && self.proctypes.iter().any(|proctype| proctype.active == 0);
        self.location_width != Width::Int
            && self.environment.is_none()
            && self.front.synchronous(false).is_none()
            && self.last.is_none()
            && !self.priorities
            && !spawns
    }
}
