//! A model and a [`Watcher`] in lockstep.
//!
//! A state is a word for the watcher and then a state of the model. The watcher moves first, so it reads the initial
//! state. Where the model stops, its state repeats. An `atomic` run that never ends leads to a *frozen* copy of its
//! source, which can only repeat: nobody else gets a turn again, so that run is fair too.

use super::{Bounds, Halt, Move, Watcher};
use crate::Trace;
use crate::facts::Facts;
use crate::label::{ACYCLIC, LabelId, Labeller, Labels};
use crate::report::Ending;
use crate::search::{Acceptance, Lasso, NotRepeatable, Path, pace};
use crate::semantics::{self, Culprit, Duties, Hop, Hops, Prospect, Reader, Run, Scheduler, Steps};
use crate::state_list::StateList;
use crate::system::{Batch, Expander, Finding, TransitionSystem, WORD};

/// What a state gives if the run to it is a violation.
pub(crate) const OBJECTION: Finding = Finding::Sought(0);

/// The bit of the watcher's word that lies above its place.
const FROZEN: u64 = 1 << 32;

pub(crate) struct Product<'a> {
    scheduler: &'a Scheduler,
    watcher: &'a dyn Watcher,
    bounds: &'a Bounds<'a>,
    duties: &'a Duties,
    labels: Labels,
}

impl TransitionSystem for Product<'_> {
    fn header(&self) -> usize {
        WORD
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        self.watcher.facts(facts);
        self.bounds.facts(facts);
        self.scheduler.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        Box::new(Lockstep::new(self, None))
    }
}

impl<'a> Product<'a> {
    pub(crate) fn new(
        scheduler: &'a Scheduler,
        watcher: &'a dyn Watcher,
        bounds: &'a Bounds<'a>,
        duties: &'a Duties,
    ) -> Self {
        Self { scheduler, watcher, bounds, duties, labels: Labels::new() }
    }

    /// Which of its cycles are violations, if any can be.
    pub(crate) fn acceptance(&self) -> Option<Acceptance<'_>> {
        Some(Acceptance { marks: self.watcher.marks(), labels: &self.labels }).filter(|it| it.marks != 0)
    }

    /// Replays a path to a finding, and tells it in the model's terms.
    pub(crate) fn explain_path(&self, path: &Path, culprit: &Culprit) -> Result<Trace, NotRepeatable> {
        let Some(last) = path.states.last() else { return semantics::explain(self.scheduler, path, culprit) };
        let mut lockstep = Lockstep::new(self, Some(Notes::default()));
        let mut run = lockstep.run(&path.states)?;
        let (notes, _) = lockstep.notes(last);
        let ending = match path.finding {
            Finding::BrokenBound(index) => {
                Ending::Undefined(self.bounds.fault(index, &lockstep.viewer.reader).ok_or(NotRepeatable)?)
            }
            Finding::Error => {
                run.prefix.extend(notes.failure);
                return semantics::explain_failure(self.scheduler, &run, culprit);
            }
            _ => notes.objection.ok_or(NotRepeatable)?,
        };
        if matches!(ending, Ending::Reached(_)) && !self.watcher.confirms(&run, &mut lockstep.viewer) {
            return Err(NotRepeatable);
        }
        semantics::explain_run(self.scheduler, &run, Some(ending))
    }

    /// Replays the run through `states`, whose `ending` the caller has checked.
    pub(crate) fn explain_states(&self, states: &StateList, ending: Ending) -> Result<Trace, NotRepeatable> {
        semantics::explain_run(self.scheduler, &Lockstep::new(self, Some(Notes::default())).run(states)?, Some(ending))
    }

    /// Replays a lasso, and tells it in the model's terms.
    pub(crate) fn explain_lasso(&self, lasso: &Lasso) -> Result<Trace, NotRepeatable> {
        let mut lockstep = Lockstep::new(self, Some(Notes::default()));
        let mut run = lockstep.run(&lasso.prefix)?;
        let mut source = lasso.prefix.last().ok_or(NotRepeatable)?.to_vec();
        for (&label, target) in lasso.labels.iter().zip(lasso.cycle.iter()) {
            run.cycle.push(&lockstep.hop(&source, Some(label), &target)?);
            source = target;
        }
        run.tighten();
        if !self.watcher.confirms(&run, &mut lockstep.viewer) {
            return Err(NotRepeatable);
        }
        semantics::explain_run(self.scheduler, &run, None)
    }
}

/// Shows a watcher the states of the model. What `timeout` and `np_` are in one is known only once it is expanded.
pub(crate) struct Viewer<'a> {
    reader: Reader<'a>,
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
struct Notes {
    /// One for each successor.
    hops: Vec<Hop>,
    objection: Option<Ending>,
    /// A hop to the state from which a step fails.
    failure: Option<Hop>,
}

struct Lockstep<'a> {
    product: &'a Product<'a>,
    viewer: Viewer<'a>,
    labeller: Labeller<'a>,
    moves: Vec<Move>,
    /// Whether the viewer's steps are the repeating of a state.
    repeats: bool,
    /// Only a replay takes notes.
    notes: Option<Notes>,
}

impl Expander for Lockstep<'_> {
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
        match self.product.watcher.read(word as u32, &mut self.viewer.reader, &mut moves) {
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
            Err(Halt::Abandoned) => out.note(Finding::Abandoned),
            Err(Halt::Objection(ending)) => {
                let limit = if let Ending::Undefined(fault) = &*ending { fault.limit() } else { None };
                out.note(limit.map_or(OBJECTION, Finding::Limit));
                self.notes.iter_mut().for_each(|notes| notes.objection = Some((*ending).clone()));
            }
        }
        moves.clear();
        self.moves = moves;
    }
}

impl<'a> Lockstep<'a> {
    fn new(product: &'a Product<'a>, notes: Option<Notes>) -> Self {
        let Product { scheduler, watcher, duties, labels, .. } = product;
        let steps = Steps::new(scheduler, duties, labels);
        let steps = if watcher.excludes_progress() { steps.excluding_progress() } else { steps };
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
            let Product { duties, scheduler, .. } = self.product;
            marks = marks.filter(|_| duties.is_empty() || scheduler.machine().modules().is_some());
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
        let hop =
            |step, target: &[u8]| Hop { read: read.clone(), edited: edited.clone(), step, target: target.to_vec() };
        notes
            .hops
            .extend((0..steps.len()).map(|index| hop((!self.repeats).then_some(index as u32), steps.state(index))));
        if steps.findings.contains(&Finding::Error) {
            notes.failure.get_or_insert_with(|| hop(None, edited.as_ref().unwrap_or(&read)));
        }
    }

    fn notes(&mut self, state: &[u8]) -> (Notes, Batch) {
        let mut batch = Batch::default();
        self.expand(state, &mut batch);
        (self.notes.replace(Notes::default()).unwrap_or_default(), batch)
    }

    /// The first step from `source` to `target`, with that label if one is given.
    fn hop(&mut self, source: &[u8], label: Option<LabelId>, target: &[u8]) -> Result<Hop, NotRepeatable> {
        pace(0)?;
        let (mut notes, batch) = self.notes(source);
        let target = &target[..WORD + self.product.scheduler.trim(&target[WORD..]).len()];
        let fits = |&index: &usize| batch.state(index) == target && label.is_none_or(|it| it == batch.labels[index]);
        Ok(notes.hops.swap_remove((0..batch.len()).find(fits).ok_or(NotRepeatable)?))
    }

    fn run(&mut self, states: &StateList) -> Result<Run, NotRepeatable> {
        let prefix =
            states.pairs().map(|(source, target)| self.hop(&source, None, &target)).collect::<Result<_, _>>()?;
        Ok(Run { initial: states.get(0).ok_or(NotRepeatable)?[WORD..].to_vec(), prefix, cycle: Hops::default() })
    }
}
