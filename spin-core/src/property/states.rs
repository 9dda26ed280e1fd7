//! Properties of single states. They add nothing to a state, so any number of them share one search.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin_engine::facts::{Facts, raise};
use spin_engine::system::{Batch, Expander, Finding, TransitionSystem};

use super::Bounds;
use super::reader::Reader;
use crate::machine::state::Predicate;
use crate::reduce::Reduced;

/// Looks for a state in which a predicate has some value.
pub(crate) struct StateQuery<'a> {
    pub(crate) predicate: &'a Predicate,
    pub(crate) sought: bool,
    pub(crate) scope: Scope,
    /// What that value means, for a report.
    pub(crate) meaning: &'static str,
}

/// The states that a [`StateQuery`] looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Everywhere,
    /// Those in which nothing can move.
    Ends,
}

/// A model within its bounds. The query with index `i` gives [`Finding::Sought`] and [`Finding::Undefined`] of `i`.
pub(crate) struct Queried<'a> {
    scheduler: &'a Reduced,
    bounds: &'a Bounds<'a>,
    queries: &'a [StateQuery<'a>],
    has_end: AtomicBool,
}

impl<'a> Queried<'a> {
    pub(crate) fn new(scheduler: &'a Reduced, bounds: &'a Bounds<'a>, queries: &'a [StateQuery<'a>]) -> Self {
        Self { scheduler, bounds, queries, has_end: AtomicBool::new(false) }
    }

    /// Whether the queries have met a state in which nothing can move.
    pub(crate) fn has_end(&self) -> bool {
        self.has_end.load(Relaxed)
    }
}

impl TransitionSystem for Queried<'_> {
    fn facts(&self, facts: &mut Facts<'_>) {
        let Self { scheduler, bounds, queries: _, has_end } = self;
        facts.flags([has_end]);
        bounds.facts(facts);
        scheduler.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        let model = self.scheduler.expander();
        if self.queries.is_empty() && self.bounds.is_empty() {
            return model;
        }
        Box::new(QueriedExpander { system: self, model, reader: Reader::new(self.scheduler) })
    }
}

struct QueriedExpander<'a> {
    system: &'a Queried<'a>,
    model: Box<dyn Expander + 'a>,
    reader: Reader<'a>,
}

impl Expander for QueriedExpander<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.model.initial(out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        let Queried { bounds, queries, has_end, .. } = self.system;
        self.reader.load(state);
        if !bounds.admit(&self.reader, out) {
            return;
        }
        let before = out.len();
        self.model.expand(state, out);
        let stopped = out.rests || out.len() == before && !out.has_broken_step();
        if stopped {
            raise(has_end);
        }
        for (index, query) in (0..).zip(*queries).filter(|(_, query)| stopped || query.scope == Scope::Everywhere) {
            match self.reader.ask(query.predicate) {
                Ok(value) if value == query.sought => out.note(Finding::Sought(index)),
                Ok(_) => {}
                Err(_) => out.note(Finding::Undefined(index)),
            }
        }
    }
}
