//! A run of the model, told step by step.

mod edits;
pub(crate) mod menu;
pub(crate) mod path;
mod product;
pub(crate) mod replay;
mod restore;
mod restrictions;
mod script;
pub(crate) mod simulation;
pub(crate) mod trail;

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use spin_lang::Position;

use self::script::Script;
use crate::machine::fairness::Fairness;
use crate::machine::fault::Fault;
use crate::machine::state::State;
use crate::machine::step::{Line, Step};
use crate::machine::waveform::{Signal, WAVEFORM_HEAD, Waveform};
use crate::property::ending::{Cycle, Ending};

/// A trace of more lines than this is shown as its start and its end.
pub(crate) const EXCERPT: usize = 200;
pub(super) const EXCERPT_HEAD: usize = EXCERPT / 4;
const EXCERPT_TAIL: usize = EXCERPT - EXCERPT_HEAD;

/// How many states a long waveform shows after those that it leaves out. It shows [`WAVEFORM_HEAD`] before them.
const WAVEFORM_TAIL: usize = 256;

/// A counterexample or a witness. It has been replayed against the model.
///
/// It prints as numbered steps and then the final state. The middle of a long one is left out, except with `{:#}`.
///
/// A long trace takes a few bytes for each step. [`Self::steps`], [`Self::states`] and [`Self::waveform`] spell it out
/// when they are first called, which takes some hundred bytes for each line.
#[derive(Clone)]
pub struct Trace {
    /// What its steps and states are spelt out from, unless it was given them.
    script: Option<Arc<Script>>,
    len: usize,
    steps: OnceLock<Vec<Step>>,
    states: OnceLock<Vec<State>>,
    last: State,
    lines: usize,
    /// How many of those are left out in the middle.
    pub(super) omitted: usize,
    /// The lines that are shown, each with the index of its step, and whether it is the first line of that.
    pub(super) excerpt: Vec<(usize, bool, Line)>,
    pub(crate) ending: Ending,
    /// The initial values that could have been others.
    pub(crate) chosen: Vec<String>,
    /// The final values.
    pub(crate) globals: Vec<String>,
    pub(crate) processes: Vec<ProcessStatus>,
    waveform: OnceLock<Option<Arc<Waveform>>>,
    /// The rows that an observer adds to the waveform.
    signals: Vec<Signal>,
    /// What its trail is made of, if a symbolic engine has found it.
    pub(crate) values: Option<Arc<trail::Values>>,
}

/// Where a process is left.
#[derive(Clone, Debug)]
pub(crate) struct ProcessStatus {
    pub(crate) name: String,
    pub(crate) status: Status,
    pub(crate) position: Option<Position>,
    /// The statements that it could go on with.
    pub(crate) options: Vec<String>,
    pub(crate) locals: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Finished,
    Crashed,
    /// It cannot move, and may stay where it is.
    Idle,
    Blocked,
    /// The system has not stopped.
    Next,
}

/// Each line of `steps` with the index of its step, and whether it is the first line of that.
pub(super) fn numbered(steps: &[Step]) -> impl Iterator<Item = (usize, bool, &Line)> {
    let steps = steps.iter().enumerate();
    steps.flat_map(|(index, step)| step.lines.iter().enumerate().map(move |(at, line)| (index, at == 0, line)))
}

impl Trace {
    /// The trace of `steps`, with the state before the first and after each.
    pub(crate) fn new(states: Vec<State>, steps: Vec<Step>, ending: Ending) -> Self {
        let (len, lines) = (steps.len(), steps.iter().map(|step| step.lines.len()).sum());
        let shown = numbered(&steps).enumerate().filter(|&(at, _)| at < EXCERPT_HEAD || at + EXCERPT_TAIL >= lines);
        let excerpt = shown.map(|(_, (index, is_first, line))| (index, is_first, line.clone())).collect();
        let last = states.last().expect("a trace has a state").clone();
        Self {
            script: None,
            len,
            steps: steps.into(),
            states: states.into(),
            last,
            lines,
            omitted: lines.saturating_sub(EXCERPT),
            excerpt,
            ending,
            chosen: Vec::new(),
            globals: Vec::new(),
            processes: Vec::new(),
            waveform: OnceLock::new(),
            signals: Vec::new(),
            values: None,
        }
    }

    /// The states from the one with the index `first` on, which need not all be spelt out for this.
    pub(crate) fn states_from(&self, first: usize) -> Box<dyn Iterator<Item = State> + '_> {
        match &self.script {
            Some(script) => Box::new(script.states_from(first)),
            None => Box::new(self.states().skip(first).cloned()),
        }
    }

    /// How many ticks pass in one of its steps.
    pub(crate) fn stride(&self) -> u32 {
        self.script.as_ref().map_or(1, |script| script.scheduler.stride)
    }

    /// The number of steps.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the initial state is all there is to it.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of lines in all the steps.
    pub fn line_count(&self) -> usize {
        self.lines
    }

    /// The lines that it prints, each with the index of its step: all of them, or of a long trace the first and the last.
    /// Of a long run of ticks there may be only the ends.
    pub fn excerpt(&self) -> impl Iterator<Item = (usize, &Line)> {
        self.excerpt.iter().map(|(index, _, line)| (*index, line))
    }

    /// The steps.
    ///
    /// # Panics
    /// If the trace is long, so that its steps are taken once more, and one of them turns out not to be deterministic.
    pub fn steps(&self) -> &[Step] {
        self.steps.get_or_init(|| {
            self.script.as_ref().and_then(|it| it.tell()).expect("the steps of a model must be deterministic")
        })
    }

    /// The initial state, and the state after each step.
    pub fn states(&self) -> impl DoubleEndedIterator<Item = &State> + ExactSizeIterator {
        self.states.get_or_init(|| self.states_from(0).collect()).iter()
    }

    /// The value of every variable in every state, if the model is a controller or is made of modules. Such a trace
    /// prints as this table.
    pub fn waveform(&self) -> Option<&Waveform> {
        self.waveform.get_or_init(|| self.waveform_without(0).map(Arc::new)).as_deref()
    }

    /// The waveform to print, and how many states it leaves out after the first [`WAVEFORM_HEAD`].
    pub(super) fn shown_waveform(&self, is_whole: bool) -> Option<(Cow<'_, Waveform>, usize)> {
        let is_whole = is_whole || self.last.valuation().is_some() || self.last.machine().front.tabulates_whole_runs();
        match (self.len() + 1).saturating_sub(WAVEFORM_HEAD + WAVEFORM_TAIL) {
            skipped @ 1.. if !is_whole && self.waveform.get().is_none() => {
                Some((Cow::Owned(self.waveform_without(skipped)?), skipped))
            }
            _ => Some((Cow::Borrowed(self.waveform()?), 0)),
        }
    }

    fn waveform_without(&self, skipped: usize) -> Option<Waveform> {
        let resume = WAVEFORM_HEAD + skipped;
        let mut states = self.states_from(0).take(WAVEFORM_HEAD).chain(self.states_from(resume));
        let mut waveform = self.last.machine().front.waveform(&mut states, self.failure().is_some())?;
        for mut signal in self.signals.iter().cloned() {
            signal.values.truncate(self.len() + 1);
            signal.values.drain(WAVEFORM_HEAD.min(signal.values.len())..resume.min(signal.values.len()));
            waveform.signals.push(signal);
        }
        Some(waveform)
    }

    /// Gives it a table that its states do not tell.
    #[cfg(feature = "smt")]
    pub(crate) fn with_waveform(self, waveform: Arc<Waveform>) -> Self {
        Self { waveform: Some(waveform).into(), ..self }
    }

    /// Adds rows to its table, if it has one. Any values beyond its last state are dropped.
    pub(crate) fn with_signals(self, signals: Vec<Signal>) -> Self {
        Self { signals, ..self }
    }

    /// The final state.
    pub fn last(&self) -> &State {
        &self.last
    }

    /// The last line of the last step, if that has one.
    pub(super) fn last_line(&self) -> Option<&Line> {
        self.excerpt().last().filter(|&(index, _)| index + 1 == self.len()).map(|(_, line)| line)
    }

    /// For an infinite run, the index of the first step that repeats. The state with that index is also the last. If
    /// the run stops, this is [`Self::len`], and it is the last state that repeats.
    pub fn cycle_start(&self) -> Option<usize> {
        self.cycle().map(|cycle| cycle.start)
    }

    /// The processes that could move in the cycle and never do, each with the least fairness that would make it.
    pub fn starved(&self) -> &[(String, Fairness)] {
        self.cycle().map_or(&[], |cycle| &cycle.starved)
    }

    fn cycle(&self) -> Option<&Cycle> {
        if let Ending::Cycle(cycle) = &self.ending { Some(cycle) } else { None }
    }

    /// What is wrong with its last step, if anything is.
    pub(crate) fn failure(&self) -> Option<&Fault> {
        if let Ending::Fault(fault) = &self.ending { Some(fault) } else { None }
    }

    /// The failed assertion or run-time error that it ends in, if it ends in one.
    pub fn fault(&self) -> Option<&Fault> {
        match &self.ending {
            Ending::Fault(fault) | Ending::Undefined(fault) => Some(fault),
            _ => None,
        }
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { excerpt, ending, last, .. } = self;
        f.debug_struct("Trace")
            .field("lines", excerpt)
            .field("ending", ending)
            .field("last", last)
            .finish_non_exhaustive()
    }
}
