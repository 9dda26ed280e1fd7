//! The observers of a [`Product`], assumptions among them.

use std::mem;
use std::sync::atomic::AtomicBool;

use spin_engine::facts::Facts;
use spin_engine::system::{Batch, Finding, Limit, TransitionSystem};

use super::Product;
use crate::machine::fault::Fault;
use crate::machine::scheduler::Scheduler;
use crate::machine::state::State;
use crate::property::culprit::Culprit;
use crate::property::observer::{Answer, CompiledObserver, ObserverStepper, Role};
use crate::property::reader::Reader;
use crate::reduce::sample::Filter;
use crate::reduce::{Reduced, Reducer, Reduction};

/// An observer of a problem.
pub(crate) struct BoundObserver<'a> {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) observer: Box<dyn CompiledObserver + 'a>,
}

/// The assumptions of one check, and what they have done to its searches.
#[derive(Default)]
pub(crate) struct Assumptions<'a> {
    pub(super) list: &'a [BoundObserver<'a>],
    /// Whether they have kept a search from some state.
    pub(crate) cut: AtomicBool,
    /// Whether they have left some state none of its steps.
    pub(crate) dead_end: AtomicBool,
    /// Whether they have left the model none of its initial states.
    pub(crate) no_start: AtomicBool,
}

impl<'a> Assumptions<'a> {
    pub(crate) fn new(list: &'a [BoundObserver<'a>]) -> Self {
        Self { list, ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Lends the assumptions to a `walk` through `model`, so that it keeps to states that a reduced search can expand.
    pub(crate) fn as_filter(&self, model: &Scheduler, walk: impl FnOnce(Filter<'_>)) {
        if self.is_empty() {
            return walk(&mut |_, _| Some(Box::default()));
        }
        let model = Reduced::new(model, Reduction::default());
        let product = Product::new(&model, &[], self, None);
        let (mut steppers, blank) = (ObserverSteppers::new(&product), vec![0; product.header()]);
        walk(&mut |source, target| {
            let source = source.map(|(header, state)| (header, model.state(state)));
            steppers.step(self.list.len(), source.as_ref().map(|(header, state)| (*header, state)), &blank, target);
            let is_watching = |header: &&[u8]| product.observers.iter().all(|&(_, at)| header[at] == WATCHING);
            let header = Box::<[u8]>::from(steppers.headers.chunks_exact(blank.len()).find(is_watching)?);
            steppers.are_idle(&header, target).then_some(header)
        })
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.list.iter().map(|it| it.name.clone()).collect()
    }

    pub(super) fn facts(&self, facts: &mut Facts<'_>) {
        facts.flags([&self.cut, &self.dead_end, &self.no_start]);
    }
}

/// The values of the byte before an observer's memory. Unless it is `WATCHING`, the memory is zeros.
pub(crate) const WATCHING: u8 = 0;
/// The observer has said no, or if it is a purpose, yes.
const SETTLED: u8 = 1;
const FAULTED: u8 = 2;

/// The status of an observer that has given `answer`. For an assumption, being settled cuts the run.
pub(crate) fn status(role: Role, answer: &Answer<'_>) -> u8 {
    match answer {
        Ok((_, yes)) if *yes == (role == Role::Purpose) => SETTLED,
        Ok(_) => WATCHING,
        Err(_) => FAULTED,
    }
}

/// One thread's means of stepping the observers.
pub(crate) struct ObserverSteppers<'a> {
    product: &'a Product<'a>,
    /// One for each observer.
    pub(crate) each: Vec<ObserverStepper<'a>>,
    pub(crate) after: Reader<'a>,
    /// The headers that one step can lead to, end to end. Only an observer that makes choices gives more than one.
    pub(super) headers: Vec<u8>,
    spare: Vec<u8>,
    /// A limit of the checker that an observer has met, and that has left a step with no header.
    pub(super) limit: Option<Limit>,
}

/// The header and the model's state that a step starts from. The way into an initial state has none.
pub(crate) type Source<'s> = Option<(&'s [u8], &'s State)>;

impl<'a> ObserverSteppers<'a> {
    pub(crate) fn new(product: &'a Product<'a>) -> Self {
        let each = product.observers.iter().map(|(it, _)| it.observer.stepper()).collect();
        Self { product, each, after: Reader::new(product.model), headers: Vec::new(), spare: Vec::new(), limit: None }
    }

    /// Notes what the observers have found in a state. Returns false if it is not known to keep the assumptions.
    pub(super) fn report(&self, header: &[u8], out: &mut Batch) -> bool {
        let mut counts = true;
        for (index, &(attached, at)) in (0..).zip(&self.product.observers) {
            match header[at] {
                WATCHING => {}
                _ if attached.role == Role::Assumption => {
                    out.note(Finding::BrokenAssumption(index));
                    counts = false;
                }
                _ if !counts => {}
                SETTLED => out.note(Finding::Settled(index)),
                _ => out.note(Finding::Faulted(index)),
            }
        }
        counts
    }

    /// Shows the first `count` observers a step to `target`, and writes what comes of it into copies of `header`. Returns
    /// whether the assumptions allow it.
    pub(super) fn step(&mut self, count: usize, source: Source<'_>, header: &[u8], target: &[u8]) -> bool {
        self.after.load(target);
        self.headers.clear();
        self.headers.extend_from_slice(header);
        (0..count).all(|index| self.follow(index, source))
    }

    /// Whether a step that changes nothing would leave each observer that is watching in this `header` and `state` as it is.
    pub(super) fn are_idle(&mut self, header: &[u8], state: &[u8]) -> bool {
        self.after.load(state);
        let (state, mut is_idle) = (self.after.state(), true);
        let observers = self.product.observers.iter().zip(&mut self.each);
        for (&(attached, at), stepper) in observers.filter(|((_, at), _)| header[*at] == WATCHING) {
            let memory = &header[at + 1..][..attached.observer.size()];
            stepper(Some(memory), state, state, &mut |answer| {
                is_idle &= status(attached.role, &answer) == WATCHING && answer.is_ok_and(|(next, _)| next == memory);
            });
        }
        is_idle
    }

    /// The first state of the model on the reduced step from `source` to `target` in which the observers are as they
    /// are at its end.
    pub(crate) fn earliest_like(&mut self, source: &[u8], target: &[u8]) -> Option<Vec<u8>> {
        let (product, size) = (self.product, self.product.header());
        let (before, mut earliest) = (product.model.state(product.model_state(source)), None);
        Reducer::of(product.model)?.expand_visiting(before.bytes(), &mut Batch::default(), &mut |_, state| {
            if earliest.is_none()
                && self.step(product.observers.len(), Some((&source[..size], &before)), &vec![0; size], state)
                && self.headers.chunks_exact(size).any(|header| *header == target[..size])
            {
                earliest = Some(state.to_vec());
            }
        });
        let mut earliest = earliest?;
        if let Some(mut canonicaliser) = product.model.canonicaliser() {
            canonicaliser(&mut earliest);
        }
        Some(earliest)
    }

    /// What gives `finding` in a step from `source`, unless the assumptions rule out every step that does.
    pub(crate) fn culprit(&mut self, source: Source<'_>, finding: Finding) -> Option<Culprit> {
        let (product, assumptions) = (self.product, self.product.assumptions.list.len());
        if assumptions == 0 || !finding.is_in_step() {
            return Some(Culprit::First);
        }
        // An assumption that reads a variable with no value faults, and so does not rule the step out.
        let mut counts = |target: &[u8]| self.step(assumptions, source, &vec![0; product.header()], target);
        product.model.culprit(source.map(|(_, state)| state.bytes()), finding, &mut counts)
    }

    /// Steps one observer, and writes what comes of that into the headers. Returns whether any is left.
    fn follow(&mut self, index: usize, source: Source<'_>) -> bool {
        let ((attached, at), size) = (self.product.observers[index], self.product.header());
        let (source, before) = source.unzip();
        let memory = at + 1..at + 1 + attached.observer.size();
        // To remember that an observer with no memory is settled would only double the states.
        if let Some(source) = source.filter(|source| source[at] != WATCHING && !memory.is_empty()) {
            self.headers.chunks_exact_mut(size).for_each(|header| header[at] = source[at]);
            return true;
        }
        let Self { each, after, headers, spare, limit, .. } = self;
        mem::swap(headers, spare);
        headers.clear();
        let before = before.unwrap_or(after.state());
        each[index](source.map(|source| &source[memory.clone()]), before, after.state(), &mut |answer| {
            if let Some(met) = answer.as_ref().err().and_then(Fault::limit) {
                return *limit = Some(met);
            }
            let status = status(attached.role, &answer);
            if status == SETTLED && attached.role == Role::Assumption {
                return;
            }
            let start = headers.len();
            headers.extend_from_slice(spare);
            for header in headers[start..].chunks_exact_mut(size) {
                header[at] = status;
                if let (WATCHING, Ok((next, _))) = (status, &answer) {
                    header[memory.clone()].copy_from_slice(next);
                }
            }
        });
        !headers.is_empty()
    }
}
