//! The steps of the model with their labels, which say who moves in each and whether it makes progress.

use spin_engine::label::{ACYCLIC, BLANK, Clause, LabelId, Labeller};
use spin_engine::system::{Batch, Expander, TransitionSystem, WORD};

use super::Product;
use crate::machine::CLOCK;
use crate::machine::fairness::FairnessConstraints;
use crate::machine::frame::Frame;
use crate::machine::scheduler::Recorder;
use crate::reduce::cache::TransitionCache;

/// Until [`Steps::finish_labels`], this bit of a label says that the step passes a `progress!()`.
const PROGRESS: LabelId = 1 << (LabelId::BITS - 1);

pub(super) enum Steps<'m> {
    /// It does not matter who moves.
    Anonymous(Box<dyn Expander + 'm>),
    Labelled(Box<TransitionCache<'m, Movers<'m>>>),
}

impl<'m> Steps<'m> {
    pub(super) fn new(product: &'m Product<'m>) -> Self {
        let machine = product.model.machine();
        let Some((automaton, constraints)) =
            product.automaton.filter(|it| it.0.excludes_progress() || !it.1.is_empty())
        else {
            return Self::Anonymous(product.model.expander());
        };
        let mut commands = vec![(usize::MAX, false); machine.commands.len()];
        for location in &machine.locations {
            let is_progress = location.marks.progress && automaton.excludes_progress();
            location.edges.iter().for_each(|edge| commands[edge.command] = (location.proctype, is_progress));
        }
        let movers = Movers { constraints, labeller: Labeller::new(&product.labels), commands, clock_idles: false };
        Self::Labelled(Box::new(TransitionCache::new(product.model, movers)))
    }

    #[inline]
    pub(super) fn expander(&mut self) -> &mut dyn Expander {
        match self {
            Self::Anonymous(expander) => &mut **expander,
            Self::Labelled(cache) => &mut **cache,
        }
    }

    /// Like [`Expander::expand_many`], into an empty `out`.
    #[inline]
    pub(super) fn expand_many(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        out.clear();
        ends.clear();
        self.expander().expand_many(states, stride, out, ends);
        out.labels.resize(out.len(), BLANK);
    }

    /// Completes the `labels` of the steps of one state.
    #[inline]
    pub(super) fn finish_labels(&mut self, labels: &mut [LabelId]) {
        let Self::Labelled(cache) = self else { return };
        let Movers { constraints, labeller, clock_idles, .. } = cache.recorder();
        let clock = constraints.of_clock().filter(|_| std::mem::take(clock_idles));
        if let Some(clock) = clock {
            labels
                .iter_mut()
                .for_each(|it| *it = labeller.with(*it & !PROGRESS, Clause::Served(clock)) | *it & PROGRESS);
        }
        // A cycle search drops a step that makes progress, but must still know that a fair run owes its process a turn.
        for index in 0..labels.len() {
            if labels[index] & PROGRESS != 0 {
                let excluded = std::mem::replace(&mut labels[index], ACYCLIC) & !PROGRESS;
                for label in labels.iter_mut().filter(|label| excluded != BLANK && **label & PROGRESS == 0) {
                    *label = labeller.with_enabled_of(*label, excluded);
                }
            }
        }
    }
}

pub(super) struct Movers<'m> {
    constraints: &'m FairnessConstraints,
    labeller: Labeller<'m>,
    /// For each command, its proctype, and whether it passes a `progress!()` that matters.
    commands: Vec<(usize, bool)>,
    clock_idles: bool,
}

/// What is known of the moves so far in a step.
#[derive(Clone, Copy, Default)]
pub(super) struct Moves {
    /// `None` if there have been none, or there are no fairness constraints.
    label: Option<LabelId>,
    has_progressed: bool,
}

impl Movers<'_> {
    #[inline(always)]
    fn extend_label(&mut self, before: Option<LabelId>, command: usize, frame: &Frame) -> LabelId {
        let (constraints, mut label, pid) = (self.constraints, before.unwrap_or(BLANK), frame.pid);
        if let Some(constraint) = constraints.constraint(pid, 0, constraints.of_process(pid, self.commands[command].0))
        {
            label = self
                .labeller
                .with(label, if before.is_none() { Clause::Enabled(constraint) } else { Clause::Served(constraint) });
        }
        let Some(options) = constraints.options.get(command) else { return label };
        let opened = options.iter().filter_map(|&(number, fairness)| constraints.constraint(pid, number, fairness));
        // Any Rust statement may have chosen, so one in the middle of a step is not known to be enabled at its start.
        let in_doubt = before.is_some() && frame.offer.0 == 0 && frame.machine.front.has_opaque_commands();
        opened.fold(label, |label, constraint| {
            self.labeller.with(label, if in_doubt { Clause::Served(constraint) } else { Clause::Enabled(constraint) })
        })
    }
}

impl Recorder for Movers<'_> {
    type Mark = Moves;

    const HAS_LABELS: bool = true;

    fn label(moves: Moves) -> LabelId {
        moves.label.unwrap_or(BLANK) | if moves.has_progressed { PROGRESS } else { 0 }
    }

    #[inline(always)]
    fn moved(&mut self, before: Moves, command: usize, frame: &mut Frame) -> Moves {
        let progresses = self.commands[command].1 && !frame.signals.aborts;
        Moves {
            label: (!self.constraints.is_empty()).then(|| self.extend_label(before.label, command, frame)),
            has_progressed: before.has_progressed || progresses,
        }
    }

    fn befell(&mut self, _: usize, frame: &mut Frame) -> Moves {
        let clock = self.constraints.of_clock().filter(|_| frame.pid == CLOCK);
        let label = clock.map(|constraint| self.labeller.with(BLANK, Clause::Enabled(constraint)));
        Moves { label, has_progressed: false }
    }

    fn clock_idles(&mut self) {
        self.clock_idles = true;
    }
}
