//! A run that has been replayed, in the form from which its steps can be told when somebody asks for them.

use std::sync::Arc;

use super::log::{Log, Mark, Window};
use crate::report::{Line, Step, Waveform};
use crate::semantics::scheduler::Stepper;
use crate::semantics::{Scheduler, State};
use crate::state_list::StateList;
use crate::system::{Batch, Expander};
use crate::{Fault, Machine};

/// The states of a run, and which step leads from each to the next.
pub(crate) struct Script {
    pub(super) machine: Arc<Machine>,
    /// One more than there are steps, each as a claim has left it.
    pub(super) states: StateList,
    /// The index of each step among the successors of its source. Empty if the steps were told as they were taken.
    pub(super) steps: Vec<u32>,
    /// Whether the last of those is an index among the failures instead.
    pub(super) fails: bool,
}

impl Script {
    pub(crate) fn of(states: &[State]) -> Self {
        let machine = states.last().expect("a run has a state").machine.clone();
        Self { machine, states: states.iter().map(State::bytes).collect(), steps: Vec::new(), fails: false }
    }

    /// The number of steps.
    pub(crate) fn len(&self) -> usize {
        self.states.len() - 1
    }

    pub(crate) fn states_from(&self, first: usize) -> impl Iterator<Item = State> {
        self.states.iter_from(first).map(|bytes| State { machine: self.machine.clone(), bytes })
    }

    /// The values of the variables in `states`, if the model is made of modules.
    pub(crate) fn waveform(&self, states: impl Iterator<Item = State>) -> Option<Waveform> {
        self.machine.modules().map(|modules| modules.waveform(&states.collect::<Vec<_>>()))
    }

    /// Takes all the steps again. Gives `None` if one is no longer there.
    pub(crate) fn tell(&self) -> Option<Vec<Step>> {
        let scheduler = Scheduler::new(self.machine.clone());
        let mut expansion = Expansion::new(&scheduler);
        let steps = self.states_from(0).take(self.len()).enumerate().map(|(index, source)| {
            expansion.expand(&source.bytes, Window::WHOLE);
            let (mark, fault) = self.step(index, expansion.log())?;
            Some(Step { lines: expansion.log().lines(&source, mark, fault) })
        });
        steps.collect()
    }

    /// The last `count` lines, each with the index of its step, and whether it is the first line of that.
    pub(super) fn tail(&self, expansion: &mut Expansion<'_>, count: usize) -> Option<Vec<(usize, bool, Line)>> {
        let mut tail = Vec::new();
        for index in (0..self.len()).rev() {
            let (wanted @ 1.., Some(source)) = (count - tail.len(), self.states_from(index).next()) else { break };
            let tail_from = expansion.expand_tail(&source.bytes, wanted, |log| Some(self.step(index, log)?.0))?;
            let (mark, fault) = self.step(index, expansion.log())?;
            let lines = expansion.log().lines(&source, mark, fault).into_iter().enumerate().rev();
            tail.extend(lines.map(|(at, line)| (index, tail_from + at == 0, line)));
        }
        tail.reverse();
        Some(tail)
    }

    /// The step with this `index`, in the log of its source.
    fn step<'l>(&self, index: usize, log: &'l Log) -> Option<(Mark, Option<&'l Fault>)> {
        let step = *self.steps.get(index)? as usize;
        match self.fails && index + 1 == self.len() {
            true => log.failures.get(step).map(|(mark, fault)| (*mark, Some(fault))),
            false => log.arrivals.get(step).map(|&mark| (mark, None)),
        }
    }
}

/// The successors of one state of the plain model, with the log of how they came about.
pub(super) struct Expansion<'m> {
    pub(super) stepper: Stepper<'m, Log>,
    pub(super) batch: Batch,
}

impl<'m> Expansion<'m> {
    pub(super) fn new(scheduler: &'m Scheduler) -> Self {
        Self { stepper: Stepper::new(scheduler, Log::new(Window::WHOLE)), batch: Batch::default() }
    }

    /// That of the initial states.
    pub(super) fn initial(scheduler: &'m Scheduler) -> Self {
        let mut expansion = Self::new(scheduler);
        expansion.stepper.initial(&mut expansion.batch);
        expansion
    }

    pub(super) fn log(&self) -> &Log {
        &self.stepper.recorder
    }

    pub(super) fn expand(&mut self, state: &[u8], window: Window) {
        self.batch.clear();
        self.stepper.recorder.reset(window);
        self.stepper.frame.rust.waits.clear();
        self.stepper.frame.events = (!window.is_empty()).then(Vec::new);
        self.stepper.expand(state, &mut self.batch);
    }

    /// Expands `state` so that the log has the last `count` lines of the step that `pick` finds in it. Gives the index
    /// of the first of those.
    pub(super) fn expand_tail(
        &mut self,
        state: &[u8],
        count: usize,
        pick: impl Fn(&Log) -> Option<Mark>,
    ) -> Option<usize> {
        self.expand(state, Window::head(count));
        let tail_from = pick(self.log())?.lines().saturating_sub(count);
        if tail_from > 0 {
            self.expand(state, Window { head: 0, tail_from });
        }
        Some(tail_from)
    }
}
