//! Who is owed a turn, and the steps of a state with the duties that each discharges.
//!
//! A process is enabled where it starts a step, so a rendezvous receiver never is, as in SPIN. It is served by any step
//! in which it moves. A marked option is a duty of each process that has it, enabled and served by any step that runs
//! its first statement.
//!
//! Under a fairness that covers every process, time does not stand still either. The clock's duty is strong, so that
//! not even a process that keeps meeting due timers can stop it. That would force ticks into the short life of a timer
//! which is set and cancelled again and again, so any step from a state where no timer runs also serves it.

use std::collections::HashSet;

use spin_lang::ir::Turn;

use super::machine::{CLOCK, Place};
use super::scheduler::{Recorder, Stepper};
use super::{Frame, Machine, Prospect, Scheduler};
use crate::label::{ACYCLIC, BLANK, Clause, Duty, LabelId, Labeller, Labels};
use crate::system::{Batch, Expander, TransitionSystem};
use crate::{Fairness, Misuse, Options};

/// The fairness settings of a check, with their names resolved.
#[derive(Default)]
pub(crate) struct Duties {
    default: Fairness,
    /// A proctype, perhaps one pid of it, and its setting. The last that applies counts.
    processes: Vec<(usize, Option<usize>, Fairness)>,
    /// For each command, the options that it opens, numbered from 1. Empty if no option is named.
    options: Vec<Vec<(usize, Fairness)>>,
    /// How many duties a process can have, or 0 if there are none at all.
    per_process: usize,
}

impl Duties {
    pub(crate) fn new(machine: &Machine, options: &Options) -> Result<Self, Misuse> {
        let mut duties = Self { default: options.fairness, ..Self::default() };
        for (name, fairness) in &options.process_fairness {
            let split = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
            let split = split.and_then(|(proctype, pid)| Some((proctype, Some(pid.parse().ok()?))));
            let (proctype, pid) = split.unwrap_or((name, None));
            for index in find("process", proctype, machine.proctypes.iter().map(|it| &*it.name).zip(0..))? {
                duties.processes.push((index, pid, *fairness));
            }
        }
        for (number, (label, fairness)) in (1..).zip(&options.option_fairness) {
            let behind_choice = machine.commands_behind_choices();
            duties.options.resize(machine.commands.len(), Vec::new());
            for command in find("label", label, machine.labelled.iter().map(|(name, command)| (&**name, *command)))? {
                if behind_choice.contains(&command) {
                    return Err(Misuse::OptionBehindChoice(label.clone()));
                }
                duties.options[command].push((number, *fairness));
            }
        }
        if duties.default != Fairness::None || !duties.processes.is_empty() || !duties.options.is_empty() {
            duties.per_process = 1 + options.option_fairness.len();
        }
        Ok(duties)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.per_process == 0
    }

    fn of_process(&self, pid: usize, proctype: usize) -> Fairness {
        let mut settings = self.processes.iter().rev();
        let setting = settings.find(|&&(named, only, _)| named == proctype && only.is_none_or(|only| only == pid));
        setting.map_or(self.default, |&(.., fairness)| fairness)
    }

    fn of_clock(&self) -> Option<Duty> {
        self.duty(CLOCK, 0, Fairness::Strong).filter(|_| self.default != Fairness::None)
    }

    #[inline]
    fn duty(&self, pid: usize, number: usize, fairness: Fairness) -> Option<Duty> {
        (fairness != Fairness::None).then(|| Duty::new(pid * self.per_process + number, fairness == Fairness::Strong))
    }
}

impl Machine {
    /// Whether progress lies in steps, as in Rust, and not in being at a place, as in Promela.
    pub(crate) fn progresses_by_steps(&self) -> bool {
        self.world.get().is_some()
    }

    /// The commands that a step can reach after it has already made a choice. A run may avoid one by never making that
    /// choice, so it is not enabled just because some step of the state runs it.
    fn commands_behind_choices(&self) -> HashSet<usize> {
        let held = |place: &Place| {
            place.edges.iter().filter(|it| it.exit.turn != Turn::Yield).map(|it| it.exit.place).collect::<Vec<_>>()
        };
        let mut pending: Vec<_> =
            self.places.iter().filter(|it| it.edges.len() > 1 && !it.forced).flat_map(held).collect();
        let mut places = HashSet::new();
        while let Some(place) = pending.pop() {
            if places.insert(place) {
                pending.extend(held(&self.places[place as usize]));
            }
        }
        places.into_iter().flat_map(|place| &self.places[place as usize].edges).map(|edge| edge.command).collect()
    }
}

/// Everything that is called `name`, which must be something.
fn find<'a>(
    what: &'static str,
    name: &str,
    named: impl Iterator<Item = (&'a str, usize)> + Clone,
) -> Result<Vec<usize>, Misuse> {
    let found: Vec<_> = named.clone().filter(|&(it, _)| it == name).map(|(_, index)| index).collect();
    if found.is_empty() {
        let known: indexmap::IndexSet<_> = named.map(|(name, _)| name.to_owned()).collect();
        return Err(Misuse::Unknown { what, name: name.to_owned(), known: known.into_iter().collect() });
    }
    Ok(found)
}

/// The steps of one state at a time, with their labels.
pub(crate) struct Steps<'m> {
    scheduler: &'m Scheduler,
    stepper: Stepper<'m, Movers<'m>>,
    /// It takes the stepper's place if there are no duties, so that it does not matter who moves.
    anonymous: Option<Box<dyn Expander + 'm>>,
    excludes_progress: bool,
    /// That of the latest state to be expanded.
    prospect: Prospect,
    pub(crate) batch: Batch,
}

impl<'m> Steps<'m> {
    pub(crate) fn new(scheduler: &'m Scheduler, duties: &'m Duties, labels: &'m Labels) -> Self {
        let (settings, arrivals, clock_idles, is_progress, progressing) = Default::default();
        let labeller = Labeller::new(labels);
        let movers = Movers { duties, labeller, settings, arrivals, clock_idles, is_progress, progressing };
        Self {
            scheduler,
            stepper: Stepper::new(scheduler, movers).forgetful(),
            anonymous: duties.is_empty().then(|| scheduler.expander()),
            excludes_progress: false,
            prospect: Prospect::Moves,
            batch: Batch::default(),
        }
    }

    /// Labels as [`ACYCLIC`] each step that passes a `progress!()`, and each from a state in which the model has stopped.
    pub(crate) fn excluding_progress(mut self) -> Self {
        let machine = &self.scheduler.machine;
        let marked = machine.places.iter().filter(|place| place.marks.progress).flat_map(|place| &place.edges);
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
        let Movers { duties, settings, .. } = &mut self.stepper.recorder;
        if !duties.processes.is_empty() {
            let processes = self.scheduler.machine.processes(state).enumerate();
            settings.extend(processes.map(|(pid, process)| duties.of_process(pid, process.place.proctype)));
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
    duties: &'m Duties,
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
    /// `None` if there have been none, or there are no duties.
    label: Option<LabelId>,
    has_progressed: bool,
}

impl Movers<'_> {
    fn serve_clock(&mut self, labels: &mut [LabelId]) {
        if let Some(duty) = self.duties.of_clock() {
            labels.iter_mut().for_each(|label| *label = self.labeller.with(*label, Clause::Served(duty)));
        }
    }

    #[inline(always)]
    fn label(&mut self, before: Option<LabelId>, command: usize, frame: &Frame) -> LabelId {
        let (duties, mut label, pid) = (self.duties, before.unwrap_or(BLANK), frame.pid);
        if let Some(duty) = duties.duty(pid, 0, self.settings.get(pid).copied().unwrap_or(duties.default)) {
            label =
                self.labeller.with(label, if before.is_none() { Clause::Enabled(duty) } else { Clause::Served(duty) });
        }
        let Some(options) = duties.options.get(command) else { return label };
        let opened = options.iter().filter_map(|&(number, fairness)| duties.duty(pid, number, fairness));
        // Any Rust statement may have chosen, so one in the middle of a step is not known to be enabled at its start.
        let in_doubt = before.is_some() && frame.offer.0 == 0 && frame.machine.world.get().is_some();
        opened.fold(label, |label, duty| {
            self.labeller.with(label, if in_doubt { Clause::Served(duty) } else { Clause::Enabled(duty) })
        })
    }
}

impl Recorder for Movers<'_> {
    type Mark = Moves;

    #[inline(always)]
    fn moved(&mut self, before: Moves, command: usize, frame: &mut Frame) -> Moves {
        let progresses = self.is_progress.get(command) == Some(&true) && !frame.rust.aborts;
        Moves {
            label: (!self.duties.is_empty()).then(|| self.label(before.label, command, frame)),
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
        let label = self.duties.of_clock().map(|duty| self.labeller.with(BLANK, Clause::Enabled(duty)));
        Moves { label, has_progressed: false }
    }

    fn clock_idles(&mut self) {
        self.clock_idles = true;
    }
}
