//! Properties of single states. They add nothing to a state, so any number of them share one search.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Bounds;
use crate::Predicate;
use crate::facts::{Facts, raise};
use crate::semantics::{Reader, Scheduler};
use crate::system::{Batch, Expander, Finding, TransitionSystem};

/// Looks for a state in which a predicate has some value.
pub(crate) struct Probe<'a> {
    pub(crate) predicate: &'a Predicate,
    pub(crate) sought: bool,
    pub(crate) scope: Scope,
    /// What that value means, for a report.
    pub(crate) meaning: &'static str,
}

/// The states that a [`Probe`] looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Everywhere,
    /// Those in which nothing can move.
    Ends,
}

/// A model within its bounds. The probe with index `i` gives [`Finding::Sought`] and [`Finding::Undefined`] of `i`.
pub(crate) struct Probed<'a> {
    scheduler: &'a Scheduler,
    bounds: &'a Bounds<'a>,
    probes: &'a [Probe<'a>],
    has_end: AtomicBool,
}

impl<'a> Probed<'a> {
    pub(crate) fn new(scheduler: &'a Scheduler, bounds: &'a Bounds<'a>, probes: &'a [Probe<'a>]) -> Self {
        Self { scheduler, bounds, probes, has_end: AtomicBool::new(false) }
    }

    /// Whether the probes have met a state in which nothing can move.
    pub(crate) fn has_end(&self) -> bool {
        self.has_end.load(Relaxed)
    }
}

impl TransitionSystem for Probed<'_> {
    fn facts(&self, facts: &mut Facts<'_>) {
        let Self { scheduler, bounds, probes: _, has_end } = self;
        facts.flags([has_end]);
        bounds.facts(facts);
        scheduler.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        let model = self.scheduler.expander();
        if self.probes.is_empty() && self.bounds.is_empty() {
            return model;
        }
        Box::new(Prober { system: self, model, reader: Reader::new(self.scheduler) })
    }
}

struct Prober<'a> {
    system: &'a Probed<'a>,
    model: Box<dyn Expander + 'a>,
    reader: Reader<'a>,
}

impl Expander for Prober<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.model.initial(out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        let Probed { bounds, probes, has_end, .. } = self.system;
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
        for (index, probe) in (0..).zip(*probes).filter(|(_, probe)| stopped || probe.scope == Scope::Everywhere) {
            match self.reader.ask(probe.predicate) {
                Ok(value) if value == probe.sought => out.note(Finding::Sought(index)),
                Ok(_) => {}
                Err(_) => out.note(Finding::Undefined(index)),
            }
        }
    }
}
