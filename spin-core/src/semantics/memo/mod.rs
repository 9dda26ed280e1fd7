//! Remembers steps, as LTSmin caches its transitions (Blom, van de Pol and Weber, 2010).
//!
//! The steps of one process depend on little of the state, and change little of it. So the first time that they are
//! taken, the bytes that they read and write are [traced](tracer). In any later state that has the same processes, the
//! same place for this one and the same values in what was read, they make the same changes, and no code need run.
//!
//! The successors are the same, in the same order, whether they are remembered or not. So each thread has a memo of its
//! own, and what it happens to hold decides nothing.
//!
//! PERF: a lookup has no branch that depends on the model's data, where the scheduler has one or two for each guard.

mod change;
mod table;
mod tracer;

use std::ops::Range;

use self::change::{Changes, Queue};
use self::table::Seat;
use self::tracer::Tracer;
use super::frame::padded;
use super::scheduler::Stepper;
use super::{Frame, Machine, Scheduler};
use crate::system::{Batch, Expander, WORD};

/// The most bytes that one thread's memo takes.
const CAPACITY: usize = 6 << 20;

/// The most lists of live processes to remember steps for.
const MAX_LAYOUTS: usize = 16;

/// Expands the states of a search.
pub(super) struct Memo<'m> {
    machine: &'m Machine,
    stepper: Stepper<'m, Tracer>,
    /// The most recently used is first.
    layouts: Vec<Layout>,
    changes: Changes,
    queue: Queue,
    budget: Budget,
}

/// The states that have the same proctypes under the same pids.
struct Layout {
    /// Their length without padding.
    len: usize,
    seats: Vec<Seat>,
}

/// Tracing a step costs several times more than taking it, so it is paid for by the states that have been expanded. A
/// small search then traces nothing, and one whose steps never repeat loses little.
struct Budget {
    credit: isize,
    /// What a lesson costs, in states.
    price: isize,
    bytes: usize,
}

impl Budget {
    fn of(machine: &Machine) -> Self {
        // A step in Rust is so much slower that it is always worth tracing.
        let (credit, price) = if machine.world.get().is_some() { (0, 0) } else { (-2_000, 8) };
        Self { credit, price, bytes: 0 }
    }

    fn spend(&mut self) -> bool {
        let affords = self.credit >= self.price && self.bytes < CAPACITY;
        self.credit -= if affords { self.price } else { 0 };
        affords
    }
}

impl Expander for Memo<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.stepper.initial(out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        if !self.find_layout(state) {
            return self.stepper.expand(state, out);
        }
        let before = out.len();
        out.endless = false;
        self.steps_of(state, 0..self.layouts[0].seats.len(), out, |_| {});
        if out.endless {
            out.truncate(before);
            self.stepper.expand(state, out);
        } else if out.len() == before && out.findings.is_empty() {
            self.stepper.expand_stuck(state, out);
        }
    }
}

impl<'m> Memo<'m> {
    pub(super) fn new(scheduler: &'m Scheduler) -> Self {
        let (machine, stepper) = (&*scheduler.machine, Stepper::new(scheduler, Tracer::default()).forgetful());
        let (layouts, changes, queue) = Default::default();
        Self { machine, stepper, layouts, changes, queue, budget: Budget::of(machine) }
    }

    pub(super) fn frame(&mut self) -> &mut Frame {
        &mut self.stepper.frame
    }

    /// Appends the steps that each of `pids` starts, and tells `after` how many there are so far. Nothing is noted of
    /// the state as a whole, and there are no steps on a `timeout`.
    #[inline(always)]
    pub(super) fn expand_each(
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
        self.budget.credit += 1;
        self.layouts.first().is_some_and(|layout| layout.fits(self.machine, state)) || self.find_other_layout(state)
    }

    #[inline(never)]
    fn find_other_layout(&mut self, state: &[u8]) -> bool {
        let machine = self.machine;
        let known = self.layouts.iter().skip(1).position(|layout| layout.fits(machine, state)).map(|index| index + 1);
        let index = known.or_else(|| {
            let is_open = self.budget.credit >= 0 && self.layouts.len() < MAX_LAYOUTS && machine.has_separate_steps();
            is_open.then(|| self.layouts.push(Layout::of(machine, state))).map(|()| self.layouts.len() - 1)
        });
        index.map(|index| self.layouts.swap(0, index)).is_some()
    }

    #[inline(always)]
    fn steps_of(&mut self, state: &[u8], pids: Range<usize>, out: &mut Batch, mut after: impl FnMut(usize)) {
        let (state, width) = (&state[..padded(self.layouts[0].len)], self.machine.place_width);
        let (words, _) = state.as_chunks::<WORD>();
        for pid in pids {
            let seat = &self.layouts[0].seats[pid];
            match seat.find(seat.index(width, state), words) {
                Some(steps) => self.queue.push(steps),
                None => self.take_afresh(state, pid, out),
            }
            after(out.len() + self.queue.len());
        }
        self.changes.apply(&mut self.queue, words, out);
    }

    #[inline(never)]
    fn take_afresh(&mut self, state: &[u8], pid: usize, out: &mut Batch) {
        let (words, _) = state.as_chunks::<WORD>();
        self.changes.apply(&mut self.queue, words, out);
        let seat = &mut self.layouts[0].seats[pid];
        let index = seat.index(self.machine.place_width, state);
        if !self.budget.spend() {
            return self.stepper.expand_process(state, pid, out);
        }
        let first = out.len();
        let Some(lesson) = self.stepper.trace_process(state, pid, out) else { return };
        let before = self.changes.size() + seat.size();
        let successors = (first..).map(|index| out.state(index));
        let steps = self.changes.add(lesson.writes.iter().zip(successors));
        seat.insert(index, &lesson.reads, words, steps);
        self.budget.bytes = self.budget.bytes + self.changes.size() + seat.size() - before;
    }
}

impl Layout {
    fn of(machine: &Machine, state: &[u8]) -> Self {
        Self { len: machine.len(state), seats: machine.processes(state).map(|it| Seat::new(machine, it)).collect() }
    }

    #[inline(always)]
    fn fits(&self, machine: &Machine, state: &[u8]) -> bool {
        state.len() >= self.len
            && self.seats.iter().all(|seat| seat.is_taken(machine.place_width, state))
            && machine.place_at(state, self.len).size == 0
    }
}

impl Machine {
    /// Whether the steps of one process can be taken without those of the others, through accesses that are all traced.
    fn has_separate_steps(&self) -> bool {
        let spawns = self.world.get().is_some() && self.proctypes.iter().any(|proctype| proctype.active == 0);
        self.environment.is_none() && self.modules.is_none() && self.last.is_none() && !self.priorities && !spawns
    }
}
