//! A transition system and its observers in lockstep.
//!
//! A state is a header and then a state of the inner system. The header has a byte for the run, and for each observer a
//! status and a memory, as they are *after* it has seen that state. So an observer's objection is a finding of the very
//! state that it objects to, and a state that breaks an assumption is never stored: nothing in it or beyond it counts.
//!
//! The inner system decides what a deadlock is, and knows nothing of assumptions, so a run that they cut is none.

pub(crate) mod expander;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin_engine::facts::Facts;
use spin_engine::search::Goal;
use spin_engine::system::{Expander, Finding, TransitionSystem, WORD};

use self::expander::ObservedExpander;
use super::Bounds;
use crate::property::observer::{Follow, Role};
use crate::reduce::Reduced;

/// An observer of a problem.
pub(crate) struct BoundObserver {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) observer: Box<dyn Follow>,
}

/// The assumptions of one check, and what they have done to its searches.
#[derive(Default)]
pub(crate) struct Assumptions<'a> {
    attached: &'a [BoundObserver],
    cut: AtomicBool,
    dead_end: AtomicBool,
    no_start: AtomicBool,
}

impl<'a> Assumptions<'a> {
    pub(crate) fn new(attached: &'a [BoundObserver]) -> Self {
        Self { attached, ..Self::default() }
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.attached.iter().map(|attached| attached.name.clone()).collect()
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
    pub(crate) attached: Vec<(&'a BoundObserver, usize)>,
    /// The bytes in use in a header.
    size: usize,
}

impl<'a> Observers<'a> {
    pub(crate) fn new(assumptions: &'a Assumptions<'a>) -> Self {
        let mut observers = Self { assumptions, attached: Vec::new(), size: 1 };
        assumptions.attached.iter().for_each(|attached| _ = observers.add(attached));
        observers
    }

    /// Adds one, and gives the number that its findings have.
    pub(crate) fn add(&mut self, attached: &'a BoundObserver) -> u32 {
        self.attached.push((attached, self.size));
        self.size += 1 + attached.observer.size();
        self.attached.len() as u32 - 1
    }

    /// Whether none takes part. **Otherwise no reduction is sound**: an observer counts steps, and may read anything.
    pub(crate) fn is_empty(&self) -> bool {
        self.attached.is_empty()
    }

    /// An assumption that cannot be evaluated is reported as a violation under its own name.
    pub(crate) fn goals(&self) -> impl Iterator<Item = (&'a str, Goal)> + use<'a> {
        let goal = |index| Goal::violation(&[Finding::BrokenAssumption(index)], false);
        (0..).zip(self.assumptions.attached).map(move |(index, attached)| (&*attached.name, goal(index)))
    }

    pub(crate) fn header(&self) -> usize {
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
    pub(crate) scheduler: &'a Reduced,
    /// Those that `system` stays within.
    pub(crate) bounds: &'a Bounds<'a>,
}

impl TransitionSystem for Observed<'_> {
    fn header(&self) -> usize {
        self.observers.header() + self.system.header()
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        let Assumptions { attached: _, cut, dead_end, no_start } = self.observers.assumptions;
        facts.flags([cut, dead_end, no_start]);
        self.system.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        if self.observers.is_empty() { self.system.expander() } else { Box::new(ObservedExpander::new(self)) }
    }
}

impl Observed<'_> {
    /// The model's state in a state of the inner system.
    pub(crate) fn model_state<'s>(&self, state: &'s [u8]) -> &'s [u8] {
        if self.inner == Inner::Model { state } else { &state[WORD..] }
    }

    /// A state of the inner system, without any words that an engine has appended.
    pub(crate) fn trim<'s>(&self, state: &'s [u8]) -> &'s [u8] {
        let model = self.model_state(state);
        &state[..state.len() - model.len() + self.scheduler.trim(model).len()]
    }
}

/// The first byte of a header.
pub(crate) mod run {
    pub(crate) const GOING: u8 = 0;
    /// The model is in an `atomic` run that never ends, so its state can only repeat.
    pub(super) const FROZEN: u8 = 1;
    /// This is where the steps that are cut lead. The header is the whole state.
    pub(super) const CUT: u8 = 2;
}

/// The byte before an observer's memory. Unless it is `WATCHING`, the memory is zeros.
pub(crate) mod status {
    pub(super) const WATCHING: u8 = 0;
    /// It has objected, or if it is a purpose, has said yes.
    pub(super) const SETTLED: u8 = 1;
    const FAULTED: u8 = 2;

    /// The status of an observer that has given `answer`. For an assumption, being settled cuts the run.
    pub(crate) fn after(role: crate::property::observer::Role, answer: &crate::property::observer::Answer<'_>) -> u8 {
        match answer {
            Ok((_, yes)) if *yes == (role == crate::property::observer::Role::Purpose) => SETTLED,
            Ok(_) => WATCHING,
            Err(_) => FAULTED,
        }
    }
}
