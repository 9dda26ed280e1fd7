//! The steps of an [`Observed`] system.

use std::mem;

use spin_engine::facts::raise;
use spin_engine::system::{Batch, Expander, Finding, Limit};

use super::{Inner, Observed, run, status};
use crate::property::culprit::Culprit;
use crate::property::observer::{Follower, Role};
use crate::property::reader::Reader;

pub(crate) struct ObservedExpander<'a> {
    observed: &'a Observed<'a>,
    inner: Box<dyn Expander + 'a>,
    /// The steps of the inner system.
    steps: Batch,
    /// The index among them of the one that only repeats the state of a system that has stopped or is frozen.
    repetition: Option<usize>,
    pub(crate) followers: Vec<Box<dyn Follower + 'a>>,
    pub(crate) before: Reader<'a>,
    pub(crate) after: Reader<'a>,
    /// The headers that one step can lead to, end to end. Only an observer that makes choices gives more than one.
    headers: Vec<u8>,
    spare: Vec<u8>,
    /// A limit of the checker that an observer has met, and that has left a step with no header.
    limit: Option<Limit>,
}

impl Expander for ObservedExpander<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.steps.clear();
        self.inner.initial(&mut self.steps);
        if self.follow_steps(None, out) {
            raise(&self.observed.observers.assumptions.no_start);
        }
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        let Observed { observers, bounds, inner, .. } = self.observed;
        let (header, state) = state.split_at(observers.header());
        if header[0] == run::CUT {
            return;
        }
        self.before.load(self.observed.model_state(state));
        if !bounds.admit(&self.before, out) || !self.report(header, out) {
            return;
        }
        self.steps.clear();
        if header[0] == run::GOING {
            self.inner.expand(state, &mut self.steps);
        }
        let stopped = *inner == Inner::Model && self.steps.len() == 0 && !self.steps.has_broken_step();
        if stopped {
            self.steps.push(self.observed.trim(state));
        }
        self.repetition = self.steps.len().checked_sub(1).filter(|_| stopped || self.steps.rests);
        if self.follow_steps(Some(header), out) {
            raise(&observers.assumptions.dead_end);
        }
    }
}

impl<'a> ObservedExpander<'a> {
    pub(crate) fn new(observed: &'a Observed<'a>) -> Self {
        let (steps, repetition, headers, spare) = Default::default();
        Self {
            observed,
            inner: observed.system.expander(),
            steps,
            repetition,
            followers: observed.observers.attached.iter().map(|(attached, _)| attached.observer.follower()).collect(),
            before: Reader::new(observed.scheduler),
            after: Reader::new(observed.scheduler),
            headers,
            spare,
            limit: None,
        }
    }

    /// The state of the inner system that the latest expansion repeated, if it did.
    pub(crate) fn repeated(&self) -> Option<&[u8]> {
        self.repetition.map(|index| self.steps.state(index))
    }

    /// Notes what the observers have found in a state. Returns false if it is not known to keep the assumptions.
    fn report(&self, header: &[u8], out: &mut Batch) -> bool {
        let mut counts = true;
        for (index, &(attached, at)) in (0..).zip(&self.observed.observers.attached) {
            match header[at] {
                status::WATCHING => {}
                _ if attached.role == Role::Assumption => {
                    out.note(Finding::BrokenAssumption(index));
                    counts = false;
                }
                _ if !counts => {}
                status::SETTLED => out.note(Finding::Settled(index)),
                _ => out.note(Finding::Faulted(index)),
            }
        }
        counts
    }

    /// Shows the observers each of the inner system's steps, or with no `header`, each of its initial states. Returns
    /// whether there were some, and the assumptions have cut them all.
    fn follow_steps(&mut self, header: Option<&[u8]>, out: &mut Batch) -> bool {
        let Observed { observers, inner, .. } = self.observed;
        let (steps, size) = (mem::take(&mut self.steps), observers.header());
        let (mut kept, mut has_steps) = (false, steps.len() > 0);
        for &finding in &steps.findings {
            if self.culprit(header, finding).is_some() {
                out.note(finding);
            } else {
                raise(&observers.assumptions.cut);
                has_steps = true;
            }
        }
        for index in 0..steps.len() {
            let (mut target, frozen) = (steps.state(index), steps.endless && index + 1 == steps.len());
            self.after.load(self.observed.model_state(target));
            self.headers.clear();
            self.headers.resize(size, 0);
            self.headers[0] = if frozen { run::FROZEN } else { header.map_or(run::GOING, |header| header[0]) };
            if (0..observers.attached.len()).all(|attached| self.follow(attached, header)) {
                kept = true;
            } else {
                raise(&observers.assumptions.cut);
                if *inner == Inner::FairProduct && header.is_some() {
                    self.headers.resize(size, 0);
                    (self.headers[0], target) = (run::CUT, &[]);
                }
            }
            for header in self.headers.chunks_exact(size) {
                out.bytes.extend_from_slice(header);
                out.push(target);
                out.labels.extend(steps.labels.get(index));
            }
        }
        self.limit.take().inspect(|&limit| out.note(Finding::Limit(limit)));
        self.steps = steps;
        has_steps && !kept
    }

    /// What gives `finding` in the state that [`Self::before`] has, unless the assumptions rule out every step that does.
    pub(crate) fn culprit(&mut self, header: Option<&[u8]>, finding: Finding) -> Option<Culprit> {
        let Observed { observers, scheduler, .. } = self.observed;
        let assumptions = observers.assumptions.attached.len();
        if assumptions == 0 || !finding.is_in_step() {
            return Some(Culprit::First);
        }
        let source = header.map(|_| self.before.state().bytes().to_vec());
        scheduler.culprit(source.as_deref(), finding, &mut |target| {
            self.after.load(target);
            self.headers.clear();
            self.headers.resize(observers.header(), 0);
            // One that reads a variable with no value faults, and so does not object.
            (0..assumptions).all(|attached| self.follow(attached, header))
        })
    }

    /// Steps one observer, and writes what comes of that into the headers. Returns whether any is left.
    fn follow(&mut self, index: usize, source: Option<&[u8]>) -> bool {
        let observers = self.observed.observers;
        let ((attached, at), size) = (observers.attached[index], observers.header());
        let memory = at + 1..at + 1 + attached.observer.size();
        // To remember that an observer with no memory is settled would only double the states.
        if let Some(source) = source.filter(|source| source[at] != status::WATCHING && !memory.is_empty()) {
            self.headers.chunks_exact_mut(size).for_each(|header| header[at] = source[at]);
            return true;
        }
        let Self { followers, before, after, headers, spare, limit, .. } = self;
        mem::swap(headers, spare);
        headers.clear();
        let before = if source.is_some() { before.state() } else { after.state() };
        followers[index].step(source.map(|source| &source[memory.clone()]), before, after.state(), &mut |answer| {
            if let Some(met) = answer.as_ref().err().and_then(crate::machine::fault::Fault::limit) {
                return *limit = Some(met);
            }
            let status = status::after(attached.role, &answer);
            if status == status::SETTLED && attached.role == Role::Assumption {
                return;
            }
            let start = headers.len();
            headers.extend_from_slice(spare);
            for header in headers[start..].chunks_exact_mut(size) {
                header[at] = status;
                if let (status::WATCHING, Ok((next, _))) = (status, &answer) {
                    header[memory.clone()].copy_from_slice(next);
                }
            }
        });
        !headers.is_empty()
    }
}
