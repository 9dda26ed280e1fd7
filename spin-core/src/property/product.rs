//! A model and a [`PropertyAutomaton`] in lockstep.
//!
//! A state is a word for the property automaton and then a state of the model. The property automaton moves first, so
//! it reads the initial state. Where the model stops, its state repeats. An `atomic` run that never ends leads to a
//! *frozen* copy of its source, which can only repeat: nobody else gets a turn again, so that run is fair too.

use spin_engine::facts::Facts;
use spin_engine::label::{ACYCLIC, LabelId, Labeller, Labels};
use spin_engine::search::{Acceptance, NotRepeatable, pace};
use spin_engine::state_list::StateList;
use spin_engine::system::{Batch, Expander, Finding, TransitionSystem, WORD};

use super::ending::Ending;
use super::reader::{Prospect, Reader};
use super::run::{Run, RunStep, RunSteps};
use super::steps::Steps;
use super::{Bounds, Move, NoMove, PropertyAutomaton};
use crate::machine::fairness::FairnessConstraints;
use crate::reduce::Reduced;

/// What a state gives if the run to it is a violation.
pub(crate) const VIOLATION: Finding = Finding::Sought(0);

/// The bit of the property automaton's word that lies above its location.
const FROZEN: u64 = 1 << 32;

pub(crate) struct Product<'a> {
    pub(crate) scheduler: &'a Reduced,
    pub(crate) property: &'a dyn PropertyAutomaton,
    pub(crate) bounds: &'a Bounds<'a>,
    constraints: &'a FairnessConstraints,
    labels: Labels,
}

impl TransitionSystem for Product<'_> {
    fn header(&self) -> usize {
        WORD
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        self.property.facts(facts);
        self.bounds.facts(facts);
        self.scheduler.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        Box::new(ProductExpander::new(self, None))
    }
}

impl<'a> Product<'a> {
    pub(crate) fn new(
        scheduler: &'a Reduced,
        property: &'a dyn PropertyAutomaton,
        bounds: &'a Bounds<'a>,
        constraints: &'a FairnessConstraints,
    ) -> Self {
        Self { scheduler, property, bounds, constraints, labels: Labels::new() }
    }

    /// Which of its cycles are violations, if any can be.
    pub(crate) fn acceptance(&self) -> Option<Acceptance<'_>> {
        Some(Acceptance { marks: self.property.marks(), labels: &self.labels }).filter(|it| it.marks != 0)
    }
}

/// Shows a property automaton the states of the model. What `timeout` and `np_` are in one is known only once it is
/// expanded.
pub(crate) struct Viewer<'a> {
    pub(crate) reader: Reader<'a>,
    steps: Steps<'a>,
}

impl<'a> Viewer<'a> {
    pub(super) fn view(&mut self, state: &[u8]) -> &mut Reader<'a> {
        self.reader.load(state);
        self.reader.set_prospect(self.steps.expand(state));
        &mut self.reader
    }
}

/// How an expansion came about.
#[derive(Default)]
pub(crate) struct Notes {
    /// One for each successor.
    run_steps: Vec<RunStep>,
    pub(crate) violation: Option<Ending>,
    /// A step to the state from which a step fails.
    pub(crate) failure: Option<RunStep>,
}

pub(crate) struct ProductExpander<'a> {
    product: &'a Product<'a>,
    pub(crate) viewer: Viewer<'a>,
    labeller: Labeller<'a>,
    moves: Vec<Move>,
    /// Whether the viewer's steps are the repeating of a state.
    repeats: bool,
    /// Only a replay takes notes.
    notes: Option<Notes>,
}

impl Expander for ProductExpander<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.viewer.steps.initial();
        self.emit(&Move::new(0, None), false, out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        let (word, state) = state.split_first_chunk::<WORD>().expect("a state starts with the watcher's word");
        let word = u64::from_le_bytes(*word);
        let frozen = word & FROZEN != 0;
        self.viewer.reader.load(state);
        if !self.product.bounds.admit(&self.viewer.reader, out) {
            return;
        }
        let prospect = self.take_steps(state, frozen);
        self.viewer.reader.set_prospect(prospect);

        let mut moves = std::mem::take(&mut self.moves);
        match self.product.property.read(word as u32, &mut self.viewer.reader, &mut moves) {
            Ok(()) => {
                let mut source = None;
                for it in &moves {
                    if it.edited.as_ref() != source {
                        source = it.edited.as_ref();
                        self.take_steps(source.map_or(state, |edited| edited), frozen);
                    }
                    self.emit(it, frozen, out);
                    if self.notes.is_some() {
                        self.take_notes(state, it);
                    }
                }
            }
            Err(NoMove::Abandoned) => out.note(Finding::Abandoned),
            Err(NoMove::Violation(ending)) => {
                let limit = if let Ending::Undefined(fault) = &*ending { fault.limit() } else { None };
                out.note(limit.map_or(VIOLATION, Finding::Limit));
                self.notes.iter_mut().for_each(|notes| notes.violation = Some((*ending).clone()));
            }
        }
        moves.clear();
        self.moves = moves;
    }
}

impl<'a> ProductExpander<'a> {
    pub(crate) fn new(product: &'a Product<'a>, notes: Option<Notes>) -> Self {
        let Product { scheduler, property, constraints, labels, .. } = product;
        let steps = Steps::new(scheduler, constraints, labels);
        let steps = if property.excludes_progress() { steps.excluding_progress() } else { steps };
        let viewer = Viewer { reader: Reader::new(scheduler), steps };
        Self { product, viewer, labeller: Labeller::new(labels), moves: Vec::new(), repeats: false, notes }
    }

    #[inline]
    fn take_steps(&mut self, state: &[u8], frozen: bool) -> Prospect {
        let prospect = self.viewer.steps.expand(state);
        self.repeats = frozen || prospect == Prospect::Stops;
        if self.repeats {
            self.viewer.steps.repeat(state);
        }
        if frozen { Prospect::Frozen } else { prospect }
    }

    /// Pairs a move with each of the model's steps.
    #[inline]
    fn emit(&mut self, it: &Move, frozen: bool, out: &mut Batch) {
        let (steps, mut marks) = (&self.viewer.steps.batch, it.marks);
        if !steps.findings.is_empty() && steps.has_broken_step() {
            let broken = steps
                .findings
                .iter()
                .filter(|finding| matches!(finding, Finding::Error | Finding::Abandoned | Finding::Limit(_)));
            broken.for_each(|&finding| out.note(finding));
            // No label says who could have taken that step, so a cycle through here is not known to be fair.
            // A fault of modules may be ruled out by an assumption, and must then hide no cycle.
            let Product { constraints, scheduler, .. } = self.product;
            marks = marks.filter(|_| constraints.is_empty() || scheduler.machine().modules().is_some());
        }
        let word = u64::from(it.target) | if frozen { FROZEN } else { 0 };
        let endless = steps.len() - usize::from(self.viewer.steps.last_is_endless());
        let mut start = 0;
        for (index, &end) in steps.ends.iter().enumerate() {
            out.bytes.extend_from_slice(&(word | if index == endless { FROZEN } else { 0 }).to_le_bytes());
            out.push(&steps.bytes[std::mem::replace(&mut start, end)..end]);
            let marks = marks.filter(|_| steps.labels[index] != ACYCLIC);
            out.labels.push(marks.map_or(ACYCLIC, |marks| self.labeller.with_marks(steps.labels[index], marks)));
        }
    }

    #[cold]
    fn take_notes(&mut self, state: &[u8], it: &Move) {
        let (Some(notes), steps) = (&mut self.notes, &self.viewer.steps.batch) else { return };
        let trimmed = |state: &[u8]| self.product.scheduler.trim(state).to_vec();
        let (read, edited) = (trimmed(state), it.edited.as_deref().map(trimmed));
        let run_step =
            |step, target: &[u8]| RunStep { read: read.clone(), edited: edited.clone(), step, target: target.to_vec() };
        notes.run_steps.extend(
            (0..steps.len()).map(|index| run_step((!self.repeats).then_some(index as u32), steps.state(index))),
        );
        if steps.findings.contains(&Finding::Error) {
            notes.failure.get_or_insert_with(|| run_step(None, edited.as_ref().unwrap_or(&read)));
        }
    }

    pub(crate) fn notes(&mut self, state: &[u8]) -> (Notes, Batch) {
        let mut batch = Batch::default();
        self.expand(state, &mut batch);
        (self.notes.replace(Notes::default()).unwrap_or_default(), batch)
    }

    /// The first step from `source` to `target`, with that label if one is given.
    pub(crate) fn run_step(
        &mut self,
        source: &[u8],
        label: Option<LabelId>,
        target: &[u8],
    ) -> Result<RunStep, NotRepeatable> {
        pace(0)?;
        let (mut notes, batch) = self.notes(source);
        let target = &target[..WORD + self.product.scheduler.trim(&target[WORD..]).len()];
        let fits = |&index: &usize| batch.state(index) == target && label.is_none_or(|it| it == batch.labels[index]);
        Ok(notes.run_steps.swap_remove((0..batch.len()).find(fits).ok_or(NotRepeatable)?))
    }

    pub(crate) fn run(&mut self, states: &StateList) -> Result<Run, NotRepeatable> {
        let prefix =
            states.pairs().map(|(source, target)| self.run_step(&source, None, &target)).collect::<Result<_, _>>()?;
        Ok(Run { initial: states.get(0).ok_or(NotRepeatable)?[WORD..].to_vec(), prefix, cycle: RunSteps::default() })
    }
}
