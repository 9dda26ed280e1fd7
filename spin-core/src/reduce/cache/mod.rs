//! The transition cache, after LTSmin's (Blom, van de Pol and Weber, 2010).
//!
//! The steps of one [group](crate::machine::scheduler::groups) depend on little of the state, and change little of it. So
//! the first time that it fires, the bytes that it reads and writes are [traced](tracer). In any later state that has the
//! same processes, the same location for its own and the same values in what was read, it makes the same changes, and no
//! code need run.
//!
//! The successors are the same, in the same order, whether they are cached or not. So each thread has a cache of its own,
//! and what that happens to hold decides nothing.
//!
//! Its entries are also the [`rules`] by which an engine expands packed states.
//!
//! PERF: a lookup seldom mispredicts a branch. The scheduler has one or two that depend on the data for each guard.

pub(crate) mod answers;
mod audit;
mod budget;
mod change;
mod rules;
mod table;
pub(crate) mod tracer;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use spin_engine::bits::LANES;
use spin_engine::label::BLANK;
use spin_engine::rules::Rules;
use spin_engine::system::{Batch, Expander, WORD};
use spin_lang::ir::Width;

use self::budget::Budget;
use self::change::{ChangeList, Changes, Pending};
use self::table::GroupCache;
use self::tracer::Tracer;
use super::Reduced;
use crate::machine::Machine;
use crate::machine::frame::{Frame, padded};
use crate::machine::scheduler::groups::{Action, Firing, MOVED};
use crate::machine::scheduler::runs::RunCache;
use crate::machine::scheduler::{Recorder, Stepper};

/// The most layouts whose steps are cached.
const MAX_LAYOUTS: usize = 16;

/// Expands the states of a search.
pub(crate) struct TransitionCache<'m, R: Recorder = ()> {
    machine: &'m Machine,
    stepper: Stepper<'m, Tracer<R>>,
    known: Contents,
    queue: Pending,
    /// For each group, its steps in each of some states.
    found: Vec<[ChangeList; LANES]>,
    /// Where it leaves its contents for the next search, when it is dropped.
    heir: &'m Mutex<Option<Contents>>,
    pub(super) is_audited: bool,
}

/// What a transition cache has learnt.
#[derive(Default)]
pub(crate) struct Contents {
    /// The most recently used is first.
    layouts: Vec<Layout>,
    changes: Changes,
    budget: Budget,
}

/// A Rust model is sampled and searched several times over before its footprints are known, and need not run its steps
/// each time. A cached step logs no resources, so only a cache that has logged them for all its entries hands them on.
impl<R: Recorder> Drop for TransitionCache<'_, R> {
    fn drop(&mut self) {
        if self.stepper.frame.log.logs_resources() {
            *self.heir.lock().unwrap_or_else(PoisonError::into_inner) = Some(std::mem::take(&mut self.known));
        }
    }
}

/// The states that have the same proctypes under the same pids.
struct Layout {
    id: usize,
    /// Their length in bytes, without padding.
    len: usize,
    /// Those of the processes, and then those of the environment.
    groups: Vec<GroupCache>,
    processes: usize,
}

impl<R: Recorder> Expander for TransitionCache<'_, R> {
    fn initial(&mut self, out: &mut Batch) {
        self.stepper.initial(out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        let first = out.len();
        self.expand_state(state, out);
        if self.is_audited {
            self.audit(state, None, out, first..out.len(), true);
        }
    }

    fn expand_many(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        let (first, mut start) = (ends.len(), out.len());
        self.expand_lanes(states, stride, out, ends);
        if self.is_audited {
            for (index, state) in (first..ends.len()).zip(states.chunks_exact(stride)) {
                let steps = std::mem::replace(&mut start, ends[index])..ends[index];
                self.audit(state.as_flattened(), None, out, steps, index + 1 == ends.len());
            }
        }
    }

    fn rules(&mut self) -> Option<&mut dyn Rules> {
        self.has_rules().then_some(self)
    }
}

impl<'m, R: Recorder> TransitionCache<'m, R> {
    /// Its successors have the labels that `recorder` gives them.
    pub(crate) fn new(scheduler: &'m Reduced, recorder: R) -> Self {
        let (machine, heir) = (&*scheduler.machine, &*scheduler.reduction.cache);
        let mut stepper = Stepper::new(scheduler, Tracer::new(recorder)).resetting(scheduler.reduction.dead.as_deref());
        let is_audited = scheduler.reduction.is_audited;
        stepper.runs = machine.front.has_opaque_commands().then(|| RunCache::new(machine, is_audited).into());
        let inherited = heir.lock().unwrap_or_else(PoisonError::into_inner).take_if(|_| !R::HAS_LABELS);
        let known =
            inherited.unwrap_or_else(|| Contents { budget: Budget::of(machine, is_audited), ..Contents::default() });
        Self { machine, stepper, known, queue: Pending::default(), found: Vec::new(), heir, is_audited }
    }

    pub(crate) fn frame(&mut self) -> &mut Frame {
        &mut self.stepper.frame
    }

    pub(crate) fn recorder(&mut self) -> &mut R {
        &mut self.stepper.recorder.inner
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
    ) -> Firing {
        let words = self.find_layout(state).then(|| state[..padded(self.known.layouts[0].len)].as_chunks::<WORD>().0);
        let (first, mut firing) = (out.len(), 0);
        for pid in pids.clone() {
            firing |= match words {
                Some(words) => self.fire(words, pid, out),
                None => self.stepper.act_on(state, Action::Fire(pid), out),
            };
            after(out.len() + self.queue.len);
        }
        if let Some(words) = words {
            self.apply(words, 0, words.len(), out);
        }
        if self.is_audited {
            self.audit(state, Some(pids), out, first..out.len(), true);
        }
        firing
    }

    fn expand_state(&mut self, state: &[u8], out: &mut Batch) {
        if !self.find_layout(state) {
            return self.stepper.expand(state, out);
        }
        let (machine, before, Layout { len, processes, .. }) = (self.machine, out.len(), &self.known.layouts[0]);
        let ((words, _), processes) = (state[..padded(*len)].as_chunks::<WORD>(), *processes);
        out.forget_latest();
        let firing = match machine.priorities {
            true => machine.fire_by_priority(state, |pid| self.fire(words, pid, out) & MOVED != 0).into(),
            false => (0..processes).fold(0, |all, pid| all | self.fire(words, pid, out)),
        };
        match &machine.environment {
            Some(environment) => {
                (out.rests, out.may_lock_time) = environment.follow(processes, firing, |action| match action {
                    Action::Fire(index) => self.fire(words, index, out),
                    Action::Idle => {
                        self.stepper.recorder.clock_idles();
                        0
                    }
                    action => {
                        self.apply(words, 0, words.len(), out);
                        self.stepper.act_on(state, action, out)
                    }
                });
            }
            None if firing & MOVED == 0 => _ = self.stepper.act_on(state, Action::TimeOut, out),
            None => {}
        }
        self.apply(words, 0, words.len(), out);
        if out.endless {
            out.truncate(before);
            self.stepper.expand(state, out);
        }
    }

    /// PERF: one group is looked up in all the states before the next, so that the lookups overlap.
    fn expand_lanes(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        let (machine, first) = (self.machine, states[..stride].as_flattened());
        if states.len() == stride || machine.priorities || R::HAS_LABELS && machine.has_timers() {
            self.expand_state(first, out);
            return ends.push(out.len());
        }
        if !self.find_layout(first) {
            self.stepper.expand(first, out);
            return ends.push(out.len());
        }
        let (states, Layout { len, groups, processes, .. }) =
            (&states[..states.len().min(LANES * stride)], &self.known.layouts[0]);
        let (len, width, processes) = (*len, padded(*len) / WORD, *processes);
        self.found.resize(groups.len(), [ChangeList::UNKNOWN; LANES]);
        groups.iter().zip(&mut self.found).for_each(|(group, found)| group.find_many(states, stride, found));
        self.known.budget.earn(states.len() / stride - 1);

        out.forget_latest();
        for (lane, state) in states.chunks_exact(stride).map(<[_]>::as_flattened).enumerate() {
            let before = self.queue.len;
            if machine.has_process_at(state, len) || !self.enqueue_lane(lane, processes) {
                self.queue.len = before;
                self.apply(states, stride, width, out);
                self.expand_state(state, out);
                if out.is_eventful() {
                    return ends.push(out.len());
                }
                out.forget_latest();
            }
            ends.push(out.len() + self.queue.len);
        }
        self.apply(states, stride, width, out);
    }

    /// Queues the steps that were found for one state. Returns false if some are unknown, or the state is not ordinary.
    #[inline(always)]
    fn enqueue_lane(&mut self, lane: usize, processes: usize) -> bool {
        let (Self { machine, found, known: Contents { changes, .. }, queue, .. }, mut is_known, mut all) =
            (self, true, 0);
        let lists = found[..processes].iter().map(|found| found[lane]);
        changes.enqueue(
            lists.inspect(|&it| (is_known, all) = (is_known & (it != ChangeList::UNKNOWN), all | it.0)),
            lane,
            queue,
        );
        let (firing, mut is_known) = (ChangeList(all).firing(), is_known && ChangeList(all).growth() == 0);
        let Some(environment) = &machine.environment else { return is_known && firing & MOVED != 0 };
        let (_, may_lock_time) = environment.follow(processes, firing, |action| {
            let list = match action {
                Action::Fire(index) => found[index][lane],
                Action::Idle => return 0,
                Action::TimeOut | Action::Stay => ChangeList::UNKNOWN,
            };
            is_known &= list != ChangeList::UNKNOWN && list.growth() == 0;
            changes.enqueue(std::iter::once(list), lane, queue);
            list.firing()
        });
        is_known && !may_lock_time
    }

    #[inline(always)]
    fn apply(&mut self, states: &[[u8; WORD]], stride: usize, width: usize, out: &mut Batch) {
        if R::HAS_LABELS {
            out.labels.extend(self.known.changes.labels(&self.queue));
        }
        self.known.changes.apply(&mut self.queue, states, stride, width, out);
    }

    /// Puts the layout of `state` first. Returns false if its steps are not to be cached.
    #[inline(always)]
    fn find_layout(&mut self, state: &[u8]) -> bool {
        self.known.budget.earn(1);
        self.known.layouts.first().is_some_and(|layout| layout.fits(self.machine, state))
            || self.find_other_layout(state)
    }

    #[inline(never)]
    fn find_other_layout(&mut self, state: &[u8]) -> bool {
        let (machine, Contents { layouts, budget, .. }) = (self.machine, &mut self.known);
        let index = match layouts.iter().skip(1).position(|layout| layout.fits(machine, state)) {
            Some(index) => index + 1,
            None if budget.is_open() && layouts.len() < MAX_LAYOUTS && machine.is_cacheable() => {
                layouts.push(Layout::of(layouts.len(), machine, state));
                layouts.len() - 1
            }
            None => return false,
        };
        layouts.swap(0, index);
        true
    }

    /// Queues the steps of `group`, or appends them.
    #[inline(always)]
    fn fire(&mut self, words: &[[u8; WORD]], group: usize, out: &mut Batch) -> Firing {
        match self.known.layouts[0].groups[group].find(words) {
            ChangeList::UNKNOWN => self.fire_afresh(words, group, out),
            list if list.growth() > 0 => self.grow(words, list, out),
            list => {
                self.known.changes.enqueue(std::iter::once(list), 0, &mut self.queue);
                list.firing()
            }
        }
    }

    /// Appends steps that make the state longer.
    #[inline(never)]
    fn grow(&mut self, words: &[[u8; WORD]], list: ChangeList, out: &mut Batch) -> Firing {
        self.apply(words, 0, words.len(), out);
        let longer = [words, &[[0; WORD]; u8::MAX as usize][..list.growth()]].concat();
        self.known.changes.enqueue(std::iter::once(list), 0, &mut self.queue);
        self.apply(&longer, 0, longer.len(), out);
        list.firing()
    }

    /// Runs the steps of `group`, and caches them if the budget allows. What is queued goes first, to keep the order.
    #[inline(never)]
    fn fire_afresh(&mut self, words: &[[u8; WORD]], group: usize, out: &mut Batch) -> Firing {
        self.apply(words, 0, words.len(), out);
        let Contents { layouts, budget, .. } = &mut self.known;
        if self.stepper.runs.is_some() {
            layouts[0].groups[group].note_miss(budget);
        }
        if layouts[0].groups[group].is_futile || !budget.spend() {
            return self.stepper.act_on(words.as_flattened(), Action::Fire(group), out);
        }
        let first = out.len();
        let (firing, entry) = self.stepper.trace_group(words.as_flattened(), group, out);
        let mut growths = (first..out.len()).map(|index| (out.state(index).len() / WORD).wrapping_sub(words.len()));
        let growth = growths.next().unwrap_or(0);
        let (Some(entry), Ok(growth), true) = (entry, u8::try_from(growth), growths.all(|it| it == growth)) else {
            return firing;
        };
        let group = &mut self.known.layouts[0].groups[group];
        if self.is_audited {
            (first..).zip(&entry.writes).for_each(|(index, writes)| writes.audit_writes(words, out.state(index)));
        }
        let before = self.known.changes.size();
        let label = |index: usize| if R::HAS_LABELS { out.labels[index] } else { BLANK };
        let successors = (first..).zip(&entry.writes).map(|(index, writes)| (writes, out.state(index), label(index)));
        group.insert(words, entry.reads, self.known.changes.add(successors, firing, growth), &mut self.known.budget);
        self.known.budget.resize(before, self.known.changes.size());
        firing
    }
}

impl Layout {
    fn of(id: usize, machine: &Machine, state: &[u8]) -> Self {
        let processes: Vec<_> = machine.processes(state).collect();
        let pids = (0..processes.len()).chain(machine.environment_groups().map(|(pid, _)| pid));
        let groups = pids.map(|pid| GroupCache::new(machine, processes.get(pid).copied())).collect();
        Self { id, len: machine.len(state), groups, processes: processes.len() }
    }

    #[inline(always)]
    fn fits(&self, machine: &Machine, state: &[u8]) -> bool {
        state.len() >= self.len
            && self.groups[..self.processes].iter().all(|group| group.is_taken(state.as_chunks().0))
            && !machine.has_process_at(state, self.len)
    }
}

impl Machine {
    #[inline(always)]
    fn has_process_at(&self, state: &[u8], at: usize) -> bool {
        let byte = |at| state.get(at).copied().unwrap_or(0);
        byte(at) | byte(at + self.location_width as usize - 1) != 0
    }

    /// PERF: a step of modules reads the whole state, so its entry is found again only beside another memory of a property.
    /// On a million states, caching them cost 33% with no property, 13% with a formula and 3% with an observer. It gained
    /// 27% only where an observer repeated each of 1,600 states 499 times.
    fn is_cacheable(&self) -> bool {
        self.location_width != Width::Int && !self.proctypes.is_empty()
    }
}
