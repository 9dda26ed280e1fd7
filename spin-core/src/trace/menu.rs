//! The steps that one state offers, for a simulation or a trail to choose from.
//!
//! They are read off the scheduler's log of one expansion, so they are exactly the steps that a search takes.

use std::collections::HashSet;

use spin_engine::system::{Batch, Finding};

use super::Trace;
use super::simulation::Halt;
use crate::machine::fault::Fault;
use crate::machine::patch::Patch;
use crate::machine::scheduler::Scheduler;
use crate::machine::scheduler::log::{Expansion, Log, Mark, Move, Window};
use crate::machine::state::State;
use crate::machine::step::Step;
use crate::property::ending::Ending;
use crate::property::run::RunStep;

/// The steps of one state.
pub(crate) struct Menu {
    /// Its state, and a copy to work on.
    sources: [State; 2],
    log: Log,
    /// It has no bytes. What the steps make of the source is in `successors`.
    batch: Batch,
    successors: Vec<Patch>,
    entries: Vec<Entry>,
}

/// One step.
#[derive(Clone)]
pub(crate) struct Entry {
    /// Its first move in the log, and all of them.
    first: usize,
    mark: Mark,
    /// Whether one of its moves is an assertion that fails.
    has_failed: bool,
    /// The index of its successor, or why it has none.
    result: Result<usize, Fault>,
}

/// A state, with what keeps a run from going on there whatever steps it has.
pub(crate) type Arrival = (State, Option<Halt>);

impl Scheduler {
    /// The initial states. A failed initialiser gives one that has halted.
    pub(crate) fn starts(&self) -> Vec<Arrival> {
        let Expansion { stepper, batch } = Expansion::initial(self);
        let faults = stepper.recorder.failures.into_iter().map(|(_, fault)| Some(Halt::Failed(fault)));
        let failed = faults.map(|halt| (self.state(&self.machine.globals.image), halt));
        (0..batch.len()).map(|index| (self.state(batch.state(index)), None)).chain(failed).collect()
    }

    pub(crate) fn menu(&self, source: &State) -> Menu {
        self.menu_of_short_steps(source, usize::MAX)
    }

    /// The menu without the steps that have more than so many `lines`.
    pub(crate) fn menu_of_short_steps(&self, source: &State, lines: usize) -> Menu {
        self.menu_from([source.clone(), source.clone()], lines)
    }

    /// [`Self::menu_of_short_steps`], given two copies of the state. Its cost does not depend on their length.
    pub(super) fn menu_from(&self, mut sources: [State; 2], lines: usize) -> Menu {
        let (mut expansion, [source, copy]) = (Expansion::new(self), &mut sources);
        let successors;
        expansion.stepper.frame.mirror(source.bytes(), std::mem::take(copy.bytes_mut()));
        expansion.expand(source.bytes(), Window::head(lines.saturating_add(1)));
        (*copy.bytes_mut(), successors) = expansion.stepper.frame.unmirror(source.bytes());
        let (log, batch) = (expansion.stepper.recorder, expansion.batch);
        let arrivals = (0..).zip(&log.arrivals).map(|(index, &mark)| (mark, Ok(index)));
        let failures = log.failures.iter().map(|(mark, fault)| (*mark, Err(fault.clone())));
        let origins = log.origins();
        let entry = |(mark, result): (Mark, _)| {
            let (first, has_failed) = origins[mark.last?];
            (mark.lines() <= lines).then_some(Entry { first, mark, has_failed, result })
        };
        let mut entries: Vec<_> = arrivals.chain(failures).filter_map(entry).collect();
        entries.sort_by_key(|entry| log.moves[entry.first].pid);
        Menu { sources, entries, log, batch, successors }
    }

    /// The trace of `steps` that were taken from menus.
    pub(crate) fn trace(&self, states: &[State], steps: Vec<Step>, ending: Ending) -> Trace {
        self.with_final_state(Trace::new(states.to_vec(), steps, ending))
    }
}

impl Log {
    /// For each move, the first of its step, and whether an assertion has failed since. One pass finds them all, since a
    /// state can have tens of thousands of steps.
    fn origins(&self) -> Vec<(usize, bool)> {
        let identity = |it: &Move| (it.before, it.pid, it.command);
        let failed = self.failures.iter().filter(|(_, fault)| fault.is_assertion());
        let failed: HashSet<_> = failed.filter_map(|(mark, _)| Some(identity(&self.moves[mark.last?]))).collect();
        let mut origins = Vec::with_capacity(self.moves.len());
        for (index, it) in self.moves.iter().enumerate() {
            let (first, has_failed) = it.before.map_or((index, false), |before| origins[before]);
            origins.push((first, has_failed || failed.contains(&identity(it))));
        }
        origins
    }
}

impl Entry {
    /// Whether it goes on past a failing assertion.
    pub(crate) fn steps_over_failure(&self) -> bool {
        self.has_failed && self.fault().is_none()
    }

    pub(crate) fn fault(&self) -> Option<&Fault> {
        self.result.as_ref().err()
    }
}

impl Menu {
    /// A menu with no steps, whatever the model could do.
    pub(super) fn closed(sources: [State; 2]) -> Self {
        let (log, batch, successors, entries) = Default::default();
        Self { sources, log, batch, successors, entries }
    }

    pub(super) fn source(&self) -> &State {
        &self.sources[0]
    }

    /// Every step, by pid. One with a failing assertion is there twice: as it fails, and as a search steps over that.
    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The pid that starts a step, or `None` for a fault transition.
    pub(crate) fn starter(&self, entry: &Entry) -> Option<usize> {
        Some(&self.log.moves[entry.first]).filter(|first| !first.is_fault_transition).map(|first| first.pid)
    }

    pub(crate) fn step(&self, entry: &Entry) -> Step {
        Step { lines: self.log.lines(self.source(), entry.mark, entry.fault()) }
    }

    pub(crate) fn arrival(&self, entry: &Entry) -> Arrival {
        let (patch, halt) = self.result(entry);
        (self.source().patched(patch), halt)
    }

    /// Like [`Self::step`] and [`Self::arrival`], on its own copies of the state. With them comes what undoes the step.
    pub(super) fn take(mut self, entry: &Entry) -> (Step, [State; 2], Option<Halt>, Option<Patch>) {
        let step = Step { lines: self.log.lines_in_place(&mut self.sources, entry.mark, entry.fault()) };
        let mut states =
            self.sources.each_mut().map(|it| State::new(&it.machine().clone(), std::mem::take(it.bytes_mut())));
        let (patch, halt) = self.result(entry);
        let undoing = patch.map(|patch| patch.undoing(states[0].bytes()));
        if let Some(patch) = patch {
            states.iter_mut().for_each(|state| patch.apply(state.bytes_mut()));
        }
        (step, states, halt, undoing)
    }

    fn result(&self, entry: &Entry) -> (Option<&Patch>, Option<Halt>) {
        match &entry.result {
            &Ok(index) => {
                let is_endless = self.log.last_is_endless && index + 1 == self.successors.len();
                (Some(&self.successors[index]), is_endless.then_some(Halt::EndlessStep))
            }
            Err(fault) => (self.log.patch_at_fault(entry.mark, fault), Some(Halt::Failed(fault.clone()))),
        }
    }

    /// `entry` as a property automaton sees it, unless it fails. The property automaton has `read` the state before a
    /// claim made it the source.
    pub(crate) fn run_step(&self, read: &State, entry: &Entry) -> Option<RunStep> {
        let index = *entry.result.as_ref().ok()?;
        let edited = (read.bytes() != self.source().bytes()).then(|| self.source().bytes().to_vec());
        Some(RunStep { edited, ..RunStep::between(read.bytes(), index, self.arrival(entry).0.bytes()) })
    }

    /// Why no process can move, if none can. A fault transition may still be on the menu.
    pub(crate) fn halt(&self) -> Option<Halt> {
        let has = |finding| self.batch.findings.contains(&finding);
        match self.entries.is_empty() || self.batch.rests {
            false => None,
            true if has(Finding::Abandoned) => Some(Halt::StepTooLong),
            true if has(Finding::InvalidEnd) => Some(Halt::Deadlock),
            true => Some(Halt::ValidEnd),
        }
    }
}
