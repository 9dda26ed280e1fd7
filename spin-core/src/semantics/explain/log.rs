//! The moves of one expansion, as the scheduler makes them.
//!
//! One step can have a hundred million moves, so a log may keep only those in a [`Window`].

use super::super::effects::effects;
use super::super::frame::Event;
use super::super::machine::CLOCK;
use super::super::scheduler::Recorder;
use super::super::{Code, Fault, Frame, State};
use crate::report::Line;

/// Which lines of each step a log can tell: the first few, and those from some index on.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub(super) head: usize,
    pub(super) tail_from: usize,
}

impl Window {
    pub(super) const WHOLE: Self = Self { head: usize::MAX, tail_from: 0 };

    pub(super) const fn head(lines: usize) -> Self {
        Self { head: lines, tail_from: usize::MAX }
    }

    pub(super) fn is_empty(self) -> bool {
        self.head == 0 && self.tail_from == usize::MAX
    }

    fn has(self, line: usize) -> bool {
        line < self.head || line >= self.tail_from
    }
}

/// The moves of one expansion, as a tree.
pub(super) struct Log {
    window: Window,
    /// Those in the window, the one before that, and the first of each process in a step.
    pub(super) moves: Vec<Move>,
    /// The way to each successor.
    pub(super) arrivals: Vec<Mark>,
    pub(super) failures: Vec<(Mark, Fault)>,
    pub(super) last_is_endless: bool,
}

/// The moves so far in a step.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    /// The latest of them that the log has.
    pub(super) last: Option<usize>,
    /// The command of the very latest.
    pub(super) command: Option<usize>,
    moves: usize,
    /// How many of them a trace shows, if there are several.
    shown: usize,
}

impl Mark {
    /// The number of lines in the step.
    pub(super) fn lines(self) -> usize {
        if self.moves == 1 { 1 } else { self.shown }
    }
}

pub(super) struct Move {
    /// The latest before it that the log has.
    pub(super) before: Option<usize>,
    pub(super) pid: usize,
    pub(super) command: usize,
    /// The index of its line in the step, if that is in the window.
    line: Option<usize>,
    /// Whether it only leads from one statement to another, and so has no line beside other moves.
    is_implied: bool,
    events: Vec<Event>,
    pub(super) after: State,
    /// Whether it befell the process, which therefore is owed no such move.
    pub(super) is_mishap: bool,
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
            let after = State { machine: frame.machine.clone(), bytes: frame.state().to_vec() };
            let (before, line) = (last.replace(self.moves.len()), self.window.has(line).then_some(line));
            self.moves.push(Move { before, pid, command, line, is_implied, events, after, is_mishap: false });
        }
        Mark { last, command: Some(command), moves: before.moves + 1, shown: line + usize::from(!is_implied) }
    }

    fn ticked(&mut self, command: usize, frame: &mut Frame) -> Mark {
        self.moved(Mark::default(), command, frame)
    }

    fn struck(&mut self, command: usize, frame: &mut Frame) -> Mark {
        let mark = self.moved(Mark::default(), command, frame);
        self.moves.last_mut().expect("the first move of a step is kept").is_mishap = true;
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
    pub(super) fn new(window: Window) -> Self {
        let (moves, arrivals, failures) = Default::default();
        Self { window, moves, arrivals, failures, last_is_endless: false }
    }

    pub(super) fn reset(&mut self, window: Window) {
        (self.window, self.last_is_endless) = (window, false);
        self.moves.clear();
        self.arrivals.clear();
        self.failures.clear();
    }

    /// The moves that it has of those up to `mark`, the last first.
    pub(super) fn moves_back_from(&self, mark: Mark) -> impl Iterator<Item = &Move> {
        std::iter::successors(mark.last, |&index| self.moves[index].before).map(|index| &self.moves[index])
    }

    /// The lines in the window of the step from `source` to `mark`, which may end in a `fault`.
    pub(super) fn lines(&self, source: &State, mark: Mark, fault: Option<&Fault>) -> Vec<Line> {
        let befores = self.moves_back_from(mark).skip(1).map(|it| &it.after).chain([source]);
        let shown = |(it, _): &(&Move, _)| it.line.is_some() && (!it.is_implied || mark.moves == 1);
        let lines = self.moves_back_from(mark).zip(befores).filter(shown).map(|(it, before)| {
            let command = &source.machine.commands[it.command];
            // What a command wrote around a run-time error is nonsense.
            let is_garbled = is_error(fault) && it.line.is_some_and(|line| line + 1 == mark.lines());
            Line {
                process: before.process_name(it.pid),
                pid: (it.pid < CLOCK).then_some(it.pid),
                position: command.position.clone(),
                text: command.text.clone(),
                effects: if is_garbled { Vec::new() } else { effects(before, &it.events, &it.after) },
            }
        });
        let mut lines: Vec<_> = lines.collect();
        lines.reverse();
        lines
    }

    /// The state that the step from `source` to `mark` leaves as it ends in `fault`. Its last line must be in the window.
    pub(super) fn state_at_fault(&self, source: &State, mark: Mark, fault: &Fault) -> State {
        self.moves_back_from(mark).nth(usize::from(is_error(Some(fault)))).map_or(source, |it| &it.after).clone()
    }
}

fn is_error(fault: Option<&Fault>) -> bool {
    fault.is_some_and(|fault| !fault.is_assertion())
}
