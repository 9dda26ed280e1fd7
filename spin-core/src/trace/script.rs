//! A run that has been replayed, in the form from which its steps can be told when somebody asks for them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use spin_engine::state_list::StateList;

use super::{EXCERPT, EXCERPT_HEAD, EXCERPT_TAIL, Trace};
use crate::machine::fault::Fault;
use crate::machine::scheduler::Scheduler;
use crate::machine::scheduler::log::{Expansion, Log, Mark, Window};
use crate::machine::state::State;
use crate::machine::step::{Line, Step};
use crate::property::ending::Ending;

/// The states of a run, and which step leads from each to the next.
pub(super) struct Script {
    /// It may fold inputs, which changes the indices of steps.
    pub(super) scheduler: Scheduler,
    /// One more than there are steps, each as a claim has left it.
    pub(super) states: StateList,
    /// The index of each step among the successors of its source.
    pub(super) steps: Vec<u32>,
    /// Whether the last of those is an index among the failures instead.
    pub(super) fails: bool,
    /// The runs of steps in which time passes.
    ticks: Vec<Range<usize>>,
}

/// The lines of the next step that are told at once, in a run that has so many `lines` before that step.
pub(super) fn window_after(lines: usize) -> Window {
    Window::head((EXCERPT + 1).saturating_sub(lines))
}

impl Script {
    /// A script with no states yet.
    pub(super) fn new(scheduler: &Scheduler) -> Self {
        Self {
            scheduler: scheduler.clone(),
            states: StateList::default(),
            steps: Vec::new(),
            fails: false,
            ticks: Vec::new(),
        }
    }

    /// Adds the step with this `index` and these moves, without its states.
    pub(super) fn add_step(&mut self, index: usize, mark: Mark) {
        if mark.command.is_some() && mark.command == self.scheduler.machine.environment.as_ref().and_then(|it| it.tick)
        {
            let at = self.steps.len();
            let start = self.ticks.pop_if(|run| run.end == at).map_or(at, |run| run.start);
            self.ticks.push(start..at + 1);
        }
        self.steps.push(index as u32);
    }

    /// Its trace, which has so many `lines`. The steps of the first [`EXCERPT`] are `told` already.
    pub(super) fn into_trace(self, told: Vec<Step>, lines: usize, ending: Ending) -> Option<Trace> {
        let mut trace = Trace::new(self.states_from(self.len()).collect(), told, ending);
        if lines > EXCERPT {
            trace.omitted = 0;
            let inner = self.inner_ticks(trace.cycle_start());
            if lines - inner.iter().map(Range::len).sum::<usize>() <= EXCERPT {
                trace.excerpt = self.lines_around(&inner)?;
            } else {
                trace.excerpt.splice(EXCERPT_HEAD.., self.tail(EXCERPT_TAIL)?);
                trace.omitted = lines - EXCERPT;
            }
            trace.steps.take();
        }
        Some(Trace { len: self.len(), lines, states: OnceLock::new(), script: Some(Arc::new(self)), ..trace })
    }

    /// The number of steps.
    fn len(&self) -> usize {
        self.states.len() - 1
    }

    pub(super) fn states_from(&self, first: usize) -> impl Iterator<Item = State> {
        self.states.iter_from(first).map(|bytes| State::new(&self.scheduler.machine, bytes))
    }

    /// Takes all the steps again. Gives `None` if one is no longer there.
    pub(super) fn tell(&self) -> Option<Vec<Step>> {
        let mut expansion = Expansion::new(&self.scheduler);
        let steps = self.states_from(0).take(self.len()).enumerate();
        steps.map(|(index, source)| Some(Step { lines: self.lines(index, &source, &mut expansion)? })).collect()
    }

    fn lines(&self, index: usize, source: &State, expansion: &mut Expansion<'_>) -> Option<Vec<Line>> {
        expansion.expand(source.bytes(), Window::default());
        let (mark, fault) = self.step(index, expansion.log())?;
        Some(expansion.log().lines(source, mark, fault))
    }

    /// The steps that come between two ticks on the same side of the start of the `cycle`, and are ticks too.
    fn inner_ticks(&self, cycle: Option<usize>) -> Vec<Range<usize>> {
        let split = |run: &Range<usize>| {
            let middle = cycle.unwrap_or(0).clamp(run.start, run.end);
            [run.start..middle, middle..run.end]
        };
        self.ticks.iter().flat_map(split).filter(|run| run.len() > 2).map(|run| run.start + 1..run.end - 1).collect()
    }

    /// The lines of all steps but those in `gaps`, as [`Self::tail`] gives them.
    fn lines_around(&self, gaps: &[Range<usize>]) -> Option<Vec<(usize, bool, Line)>> {
        let (mut shown, mut expansion) = (Vec::new(), Expansion::new(&self.scheduler));
        let (starts, ends) = (gaps.iter().map(|gap| gap.end), gaps.iter().map(|gap| gap.start));
        for (start, end) in [0].into_iter().chain(starts).zip(ends.chain([self.len()])) {
            for (index, source) in (start..end).zip(self.states_from(start)) {
                let lines = self.lines(index, &source, &mut expansion)?.into_iter().enumerate();
                shown.extend(lines.map(|(at, line)| (index, at == 0, line)));
            }
        }
        Some(shown)
    }

    /// The last `count` lines, each with the index of its step, and whether it is the first line of that.
    fn tail(&self, count: usize) -> Option<Vec<(usize, bool, Line)>> {
        let (mut tail, mut expansion) = (Vec::new(), Expansion::new(&self.scheduler));
        for index in (0..self.len()).rev() {
            let (wanted @ 1.., Some(source)) = (count - tail.len(), self.states_from(index).next()) else { break };
            let tail_from = expansion.expand_tail(source.bytes(), wanted, |log| Some(self.step(index, log)?.0))?;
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
