//! The steps that one state offers, for a simulation or a trail to choose from.
//!
//! They are read off the scheduler's log of one expansion, so they are exactly the steps that a search takes.

use std::collections::HashSet;

use super::{Log, Move, Replay, Stepper, step};
use crate::report::{Ending, Step, Trace};
use crate::semantics::{Hop, Scheduler, State};
use crate::system::{Batch, Finding};
use crate::{Fault, Halt};

pub(crate) struct Menu {
    source: State,
    log: Log,
    batch: Batch,
    entries: Vec<Entry>,
}

/// One step.
pub(crate) struct Entry {
    /// Its first move in the log, and its last.
    first: usize,
    last: usize,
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
        let Replay { stepper, batch, .. } = Replay::new(self);
        let state = |bytes: &[u8]| State { machine: self.machine.clone(), bytes: bytes.to_vec() };
        let faults = stepper.recorder.failures.into_iter().map(|(_, fault)| Some(Halt::Failed(fault)));
        let failed = faults.map(|halt| (state(&self.machine.globals.image), halt));
        (0..batch.len()).map(|index| (state(batch.state(index)), None)).chain(failed).collect()
    }

    pub(crate) fn menu(&self, source: &State) -> Menu {
        let Replay { stepper: Stepper { recorder: log, .. }, batch, .. } = Replay::at(self, vec![source.clone()], true);
        let arrivals = (0..).zip(&log.arrivals).map(|(index, &last)| (last, Ok(index)));
        let failures = log.failures.iter().map(|(last, fault)| (*last, Err(fault.clone())));
        let origins = log.origins();
        let entry = |(last, result): (Option<usize>, _)| {
            let (first, has_failed) = origins[last?];
            Some(Entry { first, last: last?, has_failed, result })
        };
        let mut entries: Vec<_> = arrivals.chain(failures).filter_map(entry).collect();
        entries.sort_by_key(|entry| log.moves[entry.first].pid);
        Menu { source: source.clone(), entries, log, batch }
    }

    /// The trace of `steps` that were taken from menus.
    pub(crate) fn trace(&self, states: Vec<State>, steps: Vec<Step>, ending: Ending) -> Trace {
        Replay { steps, ..Replay::at(self, states, matches!(ending, Ending::Stopped(_))) }.finish(ending)
    }
}

impl<'m> Replay<'m> {
    fn at(scheduler: &'m Scheduler, states: Vec<State>, expand: bool) -> Self {
        let stepper = Stepper::new(scheduler, Log::default());
        let mut replay = Self { stepper, batch: Batch::default(), states, steps: Vec::new() };
        if expand {
            replay.expand_last();
        }
        replay
    }
}

impl Log {
    /// For each move, the first of its step, and whether an assertion has failed since. One pass finds them all, since a
    /// state can have tens of thousands of steps.
    fn origins(&self) -> Vec<(usize, bool)> {
        let identity = |it: &Move| (it.before, it.pid, it.command);
        let failed = self.failures.iter().filter(|(_, fault)| fault.is_assertion());
        let failed: HashSet<_> = failed.filter_map(|&(last, _)| Some(identity(&self.moves[last?]))).collect();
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
    /// Every step, by pid. One with a failing assertion is there twice: as it fails, and as a search steps over that.
    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The pid that starts a step, or `None` for a mishap.
    pub(crate) fn starter(&self, entry: &Entry) -> Option<usize> {
        Some(&self.log.moves[entry.first]).filter(|first| !first.is_mishap).map(|first| first.pid)
    }

    pub(crate) fn step(&self, entry: &Entry) -> Step {
        match entry.fault() {
            None => step(&self.source, &self.moves(entry)),
            Some(fault) => super::failed_step(&self.source, &self.moves(entry), fault).0,
        }
    }

    pub(crate) fn arrival(&self, entry: &Entry) -> Arrival {
        match &entry.result {
            &Ok(index) => {
                let is_endless = self.log.last_is_endless && index + 1 == self.batch.len();
                let bytes = self.batch.state(index).to_vec();
                (State { machine: self.source.machine.clone(), bytes }, is_endless.then_some(Halt::EndlessStep))
            }
            Err(fault) => {
                (super::failed_step(&self.source, &self.moves(entry), fault).1, Some(Halt::Failed(fault.clone())))
            }
        }
    }

    /// `entry` as a watcher sees it, unless it fails. The watcher has `read` the state before a claim made it the source.
    pub(crate) fn hop(&self, read: &State, entry: &Entry) -> Option<Hop> {
        let index = *entry.result.as_ref().ok()?;
        let edited = (read.bytes != self.source.bytes).then(|| self.source.bytes.clone());
        Some(Hop { read: read.bytes.clone(), edited, step: Some(index), target: self.batch.state(index).to_vec() })
    }

    /// Why no process can move, if none can. A mishap may still be on the menu.
    pub(crate) fn halt(&self) -> Option<Halt> {
        let has = |finding| self.batch.findings.contains(&finding);
        match self.entries.is_empty() || self.batch.rests {
            false => None,
            true if has(Finding::Abandoned) => Some(Halt::StepTooLong),
            true if has(Finding::InvalidEnd) => Some(Halt::Deadlock),
            true => Some(Halt::ValidEnd),
        }
    }

    fn moves(&self, entry: &Entry) -> Vec<&Move> {
        self.log.moves_to(Some(entry.last))
    }
}
