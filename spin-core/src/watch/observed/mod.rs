//! A transition system and its observers in lockstep.
//!
//! A state is a header and then a state of the inner system. The header has a byte for the run, and for each observer a
//! status and a memory, as they are *after* it has seen that state. So an observer's objection is a finding of the very
//! state that it objects to, and a state that breaks an assumption is never stored: nothing in it or beyond it counts.
//!
//! The inner system decides what a deadlock is, and knows nothing of assumptions, so a run that they cut is none.

mod replay;
mod walker;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use self::walker::Walker;
use super::Bounds;
use crate::Role;
use crate::facts::Facts;
use crate::observer::Follow;
use crate::search::Goal;
use crate::semantics::Scheduler;
use crate::system::{Expander, Finding, TransitionSystem, WORD};

/// An observer of a problem.
pub(crate) struct Seat {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) observer: Box<dyn Follow>,
}

/// The assumptions of one check, and what they have done to its searches.
#[derive(Default)]
pub(crate) struct Assumptions<'a> {
    seats: &'a [Seat],
    cut: AtomicBool,
    dead_end: AtomicBool,
    no_start: AtomicBool,
}

impl<'a> Assumptions<'a> {
    pub(crate) fn new(seats: &'a [Seat]) -> Self {
        Self { seats, ..Self::default() }
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.seats.iter().map(|seat| seat.name.clone()).collect()
    }

    /// Whether they have kept a search from some state.
    pub(crate) fn have_cut(&self) -> bool {
        self.cut.load(Relaxed)
    }

    /// Whether they have left some state none of its steps.
    pub(crate) fn have_dead_end(&self) -> bool {
        self.dead_end.load(Relaxed)
    }

    /// Whether they have left the model none of its initial states.
    pub(crate) fn have_no_start(&self) -> bool {
        self.no_start.load(Relaxed)
    }
}

/// The observers of one search: the assumptions, and then those whose answers it is for.
pub(crate) struct Observers<'a> {
    assumptions: &'a Assumptions<'a>,
    /// Each with the offset of its status, which its memory follows.
    seats: Vec<(&'a Seat, usize)>,
    /// The bytes in use in a header.
    size: usize,
}

impl<'a> Observers<'a> {
    pub(crate) fn new(assumptions: &'a Assumptions<'a>) -> Self {
        let mut observers = Self { assumptions, seats: Vec::new(), size: 1 };
        assumptions.seats.iter().for_each(|seat| _ = observers.add(seat));
        observers
    }

    /// Adds one, and gives the number that its findings have.
    pub(crate) fn add(&mut self, seat: &'a Seat) -> u32 {
        self.seats.push((seat, self.size));
        self.size += 1 + seat.observer.size();
        self.seats.len() as u32 - 1
    }

    /// Whether none takes part. **Otherwise no reduction is sound**: an observer counts steps, and may read anything.
    pub(crate) fn is_empty(&self) -> bool {
        self.seats.is_empty()
    }

    /// An assumption that cannot be evaluated is reported as a violation under its own name.
    pub(crate) fn goals(&self) -> impl Iterator<Item = (&'a str, Goal)> + use<'a> {
        let goal = |index| Goal::violation(&[Finding::BrokenAssumption(index)], false);
        (0..).zip(self.assumptions.seats).map(move |(index, seat)| (&*seat.name, goal(index)))
    }

    pub(super) fn header(&self) -> usize {
        if self.is_empty() { 0 } else { self.size.next_multiple_of(WORD) }
    }
}

/// What kind of system is observed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inner {
    /// The model itself. Where it stops, the observers are shown its last state again.
    Model,
    /// A [`Product`](super::Product), which does its own repeating.
    Product,
    /// One whose cycles must be fair. A step that is cut was still enabled, and a run that avoids it for ever may be
    /// unfair, so it stays as a step to a state of its own, from which nothing leads.
    FairProduct,
}

/// A system with its observers. With none, it is that system.
pub(crate) struct Observed<'a> {
    pub(crate) system: &'a dyn TransitionSystem,
    pub(crate) inner: Inner,
    pub(crate) observers: &'a Observers<'a>,
    pub(crate) scheduler: &'a Scheduler,
    /// Those that `system` stays within.
    pub(crate) bounds: &'a Bounds<'a>,
}

impl TransitionSystem for Observed<'_> {
    fn header(&self) -> usize {
        self.observers.header() + self.system.header()
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        let Assumptions { seats: _, cut, dead_end, no_start } = self.observers.assumptions;
        facts.flags([cut, dead_end, no_start]);
        self.system.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        if self.observers.is_empty() { self.system.expander() } else { Box::new(Walker::new(self)) }
    }
}

impl Observed<'_> {
    /// The model's state in a state of the inner system.
    fn model_state<'s>(&self, state: &'s [u8]) -> &'s [u8] {
        if self.inner == Inner::Model { state } else { &state[WORD..] }
    }

    /// A state of the inner system, without any words that an engine has appended.
    fn trim<'s>(&self, state: &'s [u8]) -> &'s [u8] {
        let model = self.model_state(state);
        &state[..state.len() - model.len() + self.scheduler.trim(model).len()]
    }
}

/// The first byte of a header.
mod run {
    pub(super) const GOING: u8 = 0;
    /// The model is in an `atomic` run that never ends, so its state can only repeat.
    pub(super) const FROZEN: u8 = 1;
    /// This is where the steps that are cut lead. The header is the whole state.
    pub(super) const CUT: u8 = 2;
}

/// The byte before an observer's memory. Unless it is `WATCHING`, the memory is zeros.
mod status {
    pub(super) const WATCHING: u8 = 0;
    /// It has objected, or if it is a purpose, has said yes.
    pub(super) const SETTLED: u8 = 1;
    const FAULTED: u8 = 2;

    /// The status of an observer that has given `answer`. For an assumption, being settled cuts the run.
    pub(super) fn after(role: crate::Role, answer: &crate::observer::Answer<'_>) -> u8 {
        match answer {
            Ok((_, yes)) if *yes == (role == crate::Role::Purpose) => SETTLED,
            Ok(_) => WATCHING,
            Err(_) => FAULTED,
        }
    }
}
