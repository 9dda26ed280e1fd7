//! The moves of one expansion, as the scheduler makes them.
//!
//! One step can have a hundred million moves, so a log may keep only those in a [`Window`].

use spin_engine::system::{Batch, Expander};

use super::effects::effects;
use super::{Recorder, Scheduler, Stepper};
use crate::machine::CLOCK;
use crate::machine::clock;
use crate::machine::fault::Fault;
use crate::machine::frame::{Code, Event, Frame};
use crate::machine::patch::Patch;
use crate::machine::state::State;
use crate::machine::step::Line;

/// Which lines of each step a log can tell: the first few, and those from some index on. By default, all.
#[derive(Clone, Copy, Default)]
pub(crate) struct Window {
    pub(crate) head: usize,
    pub(crate) tail_from: usize,
}

impl Window {
    pub(crate) const fn head(lines: usize) -> Self {
        Self { head: lines, tail_from: usize::MAX }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.head == 0 && self.tail_from == usize::MAX
    }

    fn has(self, line: usize) -> bool {
        line < self.head || line >= self.tail_from
    }
}

/// The moves of one expansion, as a tree.
#[derive(Default)]
pub(crate) struct Log {
    window: Window,
    /// The moves in the window, the one before that, and the first of each process in a step.
    pub(crate) moves: Vec<Move>,
    /// The way to each successor.
    pub(crate) arrivals: Vec<Mark>,
    pub(crate) failures: Vec<(Mark, Fault)>,
    pub(crate) last_is_endless: bool,
}

/// The moves so far in a step.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    /// The latest of them that the log has.
    pub(crate) last: Option<usize>,
    /// The command of the very latest.
    pub(crate) command: Option<usize>,
    moves: usize,
    /// How many of them a trace shows, if there are several.
    shown: usize,
}

impl Mark {
    /// The number of lines in the step.
    pub(crate) fn lines(self) -> usize {
        if self.moves == 1 { 1 } else { self.shown }
    }
}

pub(crate) struct Move {
    /// The latest before it that the log has.
    pub(crate) before: Option<usize>,
    pub(crate) pid: usize,
    pub(crate) command: usize,
    /// The index of its line in the step, if that is in the window.
    line: Option<usize>,
    /// Whether it only leads from one statement to another, and so has no line beside other moves.
    is_implied: bool,
    events: Vec<Event>,
    /// What it makes of the source of its step, with the moves before it.
    pub(crate) after: Patch,
    /// Whether it befell the process, which therefore is owed no such move.
    pub(crate) is_fault_transition: bool,
}

impl Recorder for Log {
    type Mark = Mark;

    fn moved(&mut self, before: Mark, command: usize, frame: &mut Frame) -> Mark {
        let events = frame.events.as_mut().map(std::mem::take).unwrap_or_default();
        let cited = &frame.machine.commands[command];
        let is_implied = cited.text.is_empty() && matches!(cited.code, Code::Skip);
        let (line, pid) = (before.shown, frame.pid);
        let mut last = before.last;
        if self.window.has(line) || self.window.has(line + 1) || last.is_none_or(|last| self.moves[last].pid != pid) {
            let after = frame.patch();
            let (before, line) = (last.replace(self.moves.len()), self.window.has(line).then_some(line));
            self.moves.push(Move { before, pid, command, line, is_implied, events, after, is_fault_transition: false });
        }
        Mark { last, command: Some(command), moves: before.moves + 1, shown: line + usize::from(!is_implied) }
    }

    fn befell(&mut self, command: usize, frame: &mut Frame) -> Mark {
        let mark = self.moved(Mark::default(), command, frame);
        self.moves.last_mut().expect("the first move of a step is kept").is_fault_transition = frame.pid != CLOCK;
        mark
    }

    fn arrived(&mut self, moves: Mark) {
        self.arrivals.push(moves);
    }

    fn never_ends(&mut self) {
        self.last_is_endless = true;
    }

    fn failed(&mut self, moves: Mark, fault: Fault) {
        self.failures.push((moves, fault));
    }
}

impl Log {
    /// The moves that it has of those up to `mark`, the last first.
    pub(crate) fn moves_back_from(&self, mark: Mark) -> impl Iterator<Item = &Move> {
        std::iter::successors(mark.last, |&index| self.moves[index].before).map(|index| &self.moves[index])
    }

    /// The lines in the window of the step from `source` to `mark`, which may end in a `fault`.
    pub(crate) fn lines(&self, source: &State, mark: Mark, fault: Option<&Fault>) -> Vec<Line> {
        self.lines_in_place(&mut [source.clone(), source.clone()], mark, fault)
    }

    /// [`Self::lines`], worked out on two `copies` of the source, which are left as they were.
    pub(crate) fn lines_in_place(&self, copies: &mut [State; 2], mark: Mark, fault: Option<&Fault>) -> Vec<Line> {
        let (moves, [before, after]) = (Vec::from_iter(self.moves_back_from(mark)), copies);
        let (mut lines, mut undoings) = (Vec::new(), Vec::new());
        for it in moves.into_iter().rev() {
            undoings.push(it.after.undoing(before.bytes()));
            it.after.apply(after.bytes_mut());
            lines.extend(it.line.filter(|_| !it.is_implied || mark.moves == 1).map(|line| {
                // What a command wrote around a run-time error is nonsense.
                it.as_line(before, after, is_error(fault) && line + 1 == mark.lines())
            }));
            it.after.apply(before.bytes_mut());
        }
        for undoing in undoings.iter().rev() {
            undoing.apply(before.bytes_mut());
            undoing.apply(after.bytes_mut());
        }
        lines
    }

    /// What the step to `mark` makes of its source as it ends in `fault`, if anything. Its last line must be in the window.
    pub(crate) fn patch_at_fault(&self, mark: Mark, fault: &Fault) -> Option<&Patch> {
        self.moves_back_from(mark).nth(usize::from(is_error(Some(fault)))).map(|it| &it.after)
    }
}

impl Move {
    fn as_line(&self, before: &State, after: &State, is_garbled: bool) -> Line {
        let (command, changes) = (&before.machine().commands[self.command], self.after.changes(before.bytes()));
        let ticks =
            self.events.iter().find_map(|event| if let Event::Ticks(ticks) = event { Some(*ticks) } else { None });
        Line {
            ticks: ticks.unwrap_or(0),
            process: before.process_name(self.pid),
            pid: (self.pid < CLOCK).then_some(self.pid),
            position: command.position.clone(),
            text: ticks.map_or_else(|| command.text.clone(), |ticks| clock::passing(ticks.into()).into()),
            is_private: self.events.iter().any(|event| matches!(event, Event::Private)),
            effects: if is_garbled {
                self.events
                    .iter()
                    .filter_map(|it| if let Event::Cause(it) = it { Some(it.clone()) } else { None })
                    .collect()
            } else {
                effects(before, &self.events, after, &Vec::from_iter(changes))
            },
        }
    }
}

fn is_error(fault: Option<&Fault>) -> bool {
    fault.is_some_and(|fault| !fault.is_assertion())
}

/// The successors of one state of the plain model, with the log of how they came about.
pub(crate) struct Expansion<'m> {
    pub(crate) stepper: Stepper<'m, Log>,
    pub(crate) batch: Batch,
}

impl<'m> Expansion<'m> {
    pub(crate) fn new(scheduler: &'m Scheduler) -> Self {
        Self { stepper: Stepper::new(scheduler, Log::default()), batch: Batch::default() }
    }

    /// The expansion whose successors are the initial states.
    pub(crate) fn initial(scheduler: &'m Scheduler) -> Self {
        let mut expansion = Self::new(scheduler);
        expansion.stepper.initial(&mut expansion.batch);
        expansion
    }

    pub(crate) fn log(&self) -> &Log {
        &self.stepper.recorder
    }

    pub(crate) fn expand(&mut self, state: &[u8], window: Window) {
        self.batch.clear();
        self.stepper.recorder = Log { window, ..Log::default() };
        self.stepper.frame.signals.waits.clear();
        self.stepper.frame.events = (!window.is_empty()).then(Vec::new);
        self.stepper.expand(state, &mut self.batch);
    }

    /// Expands `state` so that the log has the last `count` lines of the step that `pick` finds in it. Gives the index
    /// of the first of those.
    pub(crate) fn expand_tail(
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
