//! A model with the properties of one search, as one transition system.
//!
//! A state is a header and then a state of the model. The header has a byte for the run, the location of the property
//! automaton if there is one, and for each observer a status and a memory. With neither there is no header.
//!
//! - The automaton moves first, so it reads the initial state. Observers move last, so their memories are as they are
//!   *after* a state, and a state that breaks an assumption is never stored. A run that assumptions cut is no deadlock.
//! - Where the model stops, its state repeats. An `atomic` run that never ends leads to a *frozen* copy of its source,
//!   which can only repeat: nobody else gets a turn again, so that run is fair too.

pub(crate) mod expander;
pub(crate) mod observers;
mod partition;
mod rules;
mod steps;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin_engine::facts::Facts;
use spin_engine::label::Labels;
use spin_engine::partition::{Partition, Unfit};
use spin_engine::search::{Acceptance, Goal};
use spin_engine::system::{Expander, Finding, TransitionSystem, WORD};

use self::expander::ProductExpander;
use self::observers::{Assumptions, BoundObserver};
use self::partition::ProductPartition;
use super::time_lock::TimeLocks;
use super::{Bound, Bounds, PropertyAutomaton, StateQuery};
use crate::machine::fairness::FairnessConstraints;
use crate::reduce::Reduced;

/// The findings by which a property automaton says that the run to a state is a violation.
pub(crate) const VIOLATION: [Finding; 2] = [Finding::Sought(0), Finding::Undefined(0)];

/// The values of the first byte of a header.
pub(crate) const GOING: u8 = 0;
const FROZEN: u8 = 1;
/// Under fairness a step that an assumption cuts was still enabled, and a run that avoids it for ever may be unfair. So it
/// stays, as a step to this header alone, from which nothing leads.
const CUT: u8 = 2;

/// Where a header has the location of the automaton.
const LOCATION: Range<usize> = 1..5;

pub(crate) struct Product<'a> {
    pub(crate) model: &'a Reduced,
    pub(crate) bounds: Bounds<'a>,
    assumptions: &'a Assumptions<'a>,
    /// The assumptions and then the other observers, each with the offset of its status, which its memory follows.
    pub(crate) observers: Vec<(&'a BoundObserver<'a>, usize)>,
    pub(crate) queries: Vec<StateQuery<'a>>,
    pub(crate) time_locks: Option<TimeLocks>,
    pub(crate) automaton: Option<(&'a dyn PropertyAutomaton, &'a FairnessConstraints)>,
    /// The one state that it starts in, unless it starts where the model does.
    pub(crate) root: Option<Vec<u8>>,
    labels: Labels,
    /// The bytes in use in a header.
    size: usize,
    has_end: AtomicBool,
}

impl<'a> Product<'a> {
    /// The runs of `model` that stay within `bounds` and keep `assumptions`. An `automaton` comes with the constraints
    /// that its cycles must be fair to, and does not go together with queries.
    pub(crate) fn new(
        model: &'a Reduced,
        bounds: &'a [Bound],
        assumptions: &'a Assumptions<'a>,
        automaton: Option<(&'a dyn PropertyAutomaton, &'a FairnessConstraints)>,
    ) -> Self {
        let mut product = Self {
            model,
            bounds: Bounds::new(bounds),
            assumptions,
            observers: Vec::new(),
            queries: Vec::new(),
            time_locks: None,
            automaton,
            root: None,
            labels: Labels::new(),
            size: if automaton.is_some() { LOCATION.end } else { LOCATION.start },
            has_end: AtomicBool::new(false),
        };
        for assumption in assumptions.list {
            product.add_observer(assumption);
        }
        product
    }

    /// The same properties of another form of its `model`. It has noted nothing yet.
    pub(crate) fn over(&self, model: &'a Reduced) -> Self {
        Self {
            observers: self.observers.clone(),
            queries: self.queries.clone(),
            time_locks: self.time_locks.as_ref().map(|_| TimeLocks::default()),
            root: self.root.clone(),
            size: self.size,
            ..Self::new(model, self.bounds.list, self.assumptions, self.automaton)
        }
    }

    /// Adds `observer`, and gives the number that its findings have. An observer may count steps and read anything, which
    /// the reduction must allow for.
    pub(crate) fn add_observer(&mut self, observer: &'a BoundObserver<'a>) -> u32 {
        self.observers.push((observer, self.size));
        self.size += 1 + observer.observer.size();
        self.observers.len() as u32 - 1
    }

    /// A bound or an assumption that cannot be evaluated is reported as a violation under its own name.
    pub(crate) fn side_goals(&self) -> Vec<(&'a str, Goal)> {
        let goal = |(index, it): (u32, &'a BoundObserver<'a>)| {
            (&*it.name, Goal::violation(&[Finding::BrokenAssumption(index)], false))
        };
        self.bounds.goals().chain((0..).zip(self.assumptions.list).map(goal)).collect()
    }

    /// Which of its cycles are violations, if any can be.
    pub(crate) fn acceptance(&self) -> Option<Acceptance<'_>> {
        Some(Acceptance { marks: self.automaton?.0.marks(), labels: &self.labels }).filter(|it| it.marks != 0)
    }

    /// Whether the queries have met a state in which nothing can move.
    pub(crate) fn has_end(&self) -> bool {
        self.has_end.load(Relaxed)
    }

    /// The model's part of `state`, without any words that an engine has appended.
    pub(crate) fn model_state<'s>(&self, state: &'s [u8]) -> &'s [u8] {
        self.model.trim(&state[self.header()..])
    }
}

impl TransitionSystem for Product<'_> {
    #[inline]
    fn header(&self) -> usize {
        if self.size == LOCATION.start { 0 } else { self.size.next_multiple_of(WORD) }
    }

    fn cost(&self) -> usize {
        self.model.cost()
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        facts.flags([&self.has_end]);
        self.assumptions.facts(facts);
        self.bounds.facts(facts);
        if let Some(time_locks) = &self.time_locks {
            time_locks.facts(facts);
        }
        if let Some((automaton, _)) = self.automaton {
            automaton.facts(facts);
        }
        for query in &self.queries {
            if let StateQuery::Formula(negation) = query {
                negation.facts(facts);
            }
        }
        self.model.facts(facts);
    }

    fn partition(&self) -> Result<Box<dyn Partition + '_>, Unfit> {
        match self.unfitness() {
            Some(reason) => Err(reason),
            None => Ok(Box::new(ProductPartition::new(self))),
        }
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        if self.header() == 0 && self.queries.is_empty() && self.bounds.is_empty() && self.time_locks.is_none() {
            return self.model.expander();
        }
        Box::new(ProductExpander::new(self))
    }
}
