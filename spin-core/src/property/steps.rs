//! The steps of the model as a property of runs sees them: with their labels, and with a stopped state repeating.

use spin_engine::label::{ACYCLIC, BLANK, Clause, LabelId, Labeller, Labels};
use spin_engine::system::{Batch, Expander, TransitionSystem};

use super::reader::Prospect;
use crate::machine::fairness::Fairness;
use crate::machine::fairness::FairnessConstraints;
use crate::machine::frame::Frame;
use crate::machine::scheduler::{Recorder, Stepper};
use crate::reduce::Reduced;

/// The steps of one state at a time, with their labels.
pub(crate) struct Steps<'m> {
    scheduler: &'m Reduced,
    stepper: Stepper<'m, Movers<'m>>,
    /// It takes the stepper's place if there are no fairness constraints, so that it does not matter who moves.
    anonymous: Option<Box<dyn Expander + 'm>>,
    excludes_progress: bool,
    /// That of the latest state to be expanded.
    prospect: Prospect,
    pub(crate) batch: Batch,
}

impl<'m> Steps<'m> {
    pub(crate) fn new(scheduler: &'m Reduced, constraints: &'m FairnessConstraints, labels: &'m Labels) -> Self {
        let (settings, arrivals, clock_idles, is_progress, progressing) = Default::default();
        let labeller = Labeller::new(labels);
        let movers = Movers { constraints, labeller, settings, arrivals, clock_idles, is_progress, progressing };
        Self {
            scheduler,
            stepper: Stepper::new(scheduler, movers).resetting(scheduler.reduction.dead.as_deref()),
            anonymous: constraints.is_empty().then(|| scheduler.expander()),
            excludes_progress: false,
            prospect: Prospect::Moves,
            batch: Batch::default(),
        }
    }

    /// Labels as [`ACYCLIC`] each step that passes a `progress!()`, and each from a state in which the model has stopped.
    pub(crate) fn excluding_progress(mut self) -> Self {
        let machine = &self.scheduler.machine;
        let marked =
            machine.locations.iter().filter(|location| location.marks.progress).flat_map(|location| &location.edges);
        let is_progress = &mut self.stepper.recorder.is_progress;
        is_progress.resize(machine.commands.len(), false);
        marked.for_each(|edge| is_progress[edge.command] = true);
        Self { anonymous: None, excludes_progress: true, ..self }
    }

    pub(crate) fn initial(&mut self) {
        self.clear();
        match &mut self.anonymous {
            Some(anonymous) => anonymous.initial(&mut self.batch),
            None => self.stepper.initial(&mut self.batch),
        }
    }

    #[inline]
    pub(crate) fn expand(&mut self, state: &[u8]) -> Prospect {
        self.clear();
        let Movers { constraints, settings, .. } = &mut self.stepper.recorder;
        if !constraints.processes.is_empty() {
            let processes = self.scheduler.machine.processes(state).enumerate();
            settings.extend(processes.map(|(pid, process)| constraints.of_process(pid, process.location.proctype)));
        }
        if let Some(anonymous) = &mut self.anonymous {
            anonymous.expand(state, &mut self.batch);
            self.batch.labels.resize(self.batch.len(), BLANK);
        } else {
            self.stepper.expand(state, &mut self.batch);
            std::mem::swap(&mut self.batch.labels, &mut self.stepper.recorder.arrivals);
        }
        if std::mem::take(&mut self.stepper.recorder.clock_idles) {
            self.stepper.recorder.serve_clock(&mut self.batch.labels);
        }
        self.prospect = match self.batch.times_out {
            _ if self.batch.len() == 0 && !self.batch.has_broken_step() => Prospect::Stops,
            _ if self.batch.rests => Prospect::Rests,
            true => Prospect::TimesOut,
            false => Prospect::Moves,
        };
        if self.excludes_progress {
            self.exclude_progress();
        }
        self.prospect
    }

    fn exclude_progress(&mut self) {
        let (Movers { labeller, progressing, .. }, labels) = (&mut self.stepper.recorder, &mut self.batch.labels);
        if self.prospect == Prospect::Rests {
            return labels.fill(ACYCLIC);
        }
        for &index in &*progressing {
            // A cycle search drops the step, but must still know that a fair run owes its process a turn.
            let excluded = std::mem::replace(&mut labels[index], ACYCLIC);
            for label in labels.iter_mut().filter(|label| excluded != BLANK && **label != ACYCLIC) {
                *label = labeller.with_enabled_of(*label, excluded);
            }
        }
    }

    /// Makes `state` its own only successor, by a step of nobody.
    pub(crate) fn repeat(&mut self, state: &[u8]) {
        self.clear();
        self.batch.push(self.scheduler.trim(state));
        self.batch.labels.push(if self.excludes_progress && self.prospect == Prospect::Stops {
            ACYCLIC
        } else {
            BLANK
        });
    }

    /// Whether the last successor stands for an `atomic` run that never ends.
    #[inline]
    pub(crate) fn last_is_endless(&self) -> bool {
        self.batch.endless
    }

    #[inline]
    fn clear(&mut self) {
        let movers = &mut self.stepper.recorder;
        movers.settings.clear();
        movers.arrivals.clear();
        movers.progressing.clear();
        self.batch.clear();
    }
}

struct Movers<'m> {
    constraints: &'m FairnessConstraints,
    labeller: Labeller<'m>,
    /// The setting of each process of the source, if they may differ.
    settings: Vec<Fairness>,
    arrivals: Vec<LabelId>,
    clock_idles: bool,
    /// For each command, whether it passes a `progress!()`. Empty if that does not matter.
    is_progress: Vec<bool>,
    /// The indices of the arrivals that have passed one.
    progressing: Vec<usize>,
}

/// What is known of the moves so far in a step.
#[derive(Clone, Copy, Default)]
struct Moves {
    /// `None` if there have been none, or there are no fairness constraints.
    label: Option<LabelId>,
    has_progressed: bool,
}

impl Movers<'_> {
    fn serve_clock(&mut self, labels: &mut [LabelId]) {
        if let Some(constraint) = self.constraints.of_clock() {
            labels.iter_mut().for_each(|label| *label = self.labeller.with(*label, Clause::Served(constraint)));
        }
    }

    #[inline(always)]
    fn label(&mut self, before: Option<LabelId>, command: usize, frame: &Frame) -> LabelId {
        let (constraints, mut label, pid) = (self.constraints, before.unwrap_or(BLANK), frame.pid);
        if let Some(constraint) =
            constraints.constraint(pid, 0, self.settings.get(pid).copied().unwrap_or(constraints.default))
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

    #[inline(always)]
    fn moved(&mut self, before: Moves, command: usize, frame: &mut Frame) -> Moves {
        let progresses = self.is_progress.get(command) == Some(&true) && !frame.signals.aborts;
        Moves {
            label: (!self.constraints.is_empty()).then(|| self.label(before.label, command, frame)),
            has_progressed: before.has_progressed || progresses,
        }
    }

    #[inline(always)]
    fn arrived(&mut self, moves: Moves) {
        if moves.has_progressed {
            self.progressing.push(self.arrivals.len());
        }
        self.arrivals.push(moves.label.unwrap_or(BLANK));
    }

    fn ticked(&mut self, _: usize, _: &mut Frame) -> Moves {
        let label =
            self.constraints.of_clock().map(|constraint| self.labeller.with(BLANK, Clause::Enabled(constraint)));
        Moves { label, has_progressed: false }
    }

    fn clock_idles(&mut self) {
        self.clock_idles = true;
    }
}
