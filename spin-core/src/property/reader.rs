//! Asks questions of stored states, on behalf of properties.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use spin_lang::ir::{CommandId, Marks};
use spin_lang::module::{Expr, System};

use crate::front::modules::Formulated;
use crate::front::modules::circuit::Registers;
use crate::machine::Machine;
use crate::machine::fault::Fault;
use crate::machine::frame::{Frame, Outcome};
use crate::machine::scheduler::Scheduler;
use crate::machine::state::{Predicate, State};
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;

/// What a formula says of single states.
#[derive(Clone)]
pub struct Proposition {
    text: Arc<str>,
    test: Test,
}

#[derive(Clone)]
enum Test {
    Command(CommandId),
    Predicate(Predicate),
    Formulated(Arc<Formulated>),
    Fallible(Arc<Fallible>),
}

type Fallible = dyn Fn(&State) -> Result<bool, Fault> + Send + Sync;

impl Proposition {
    /// True where `predicate` is. Reports cite it as `text`.
    pub fn new(text: &str, predicate: Predicate) -> Self {
        Self { text: text.into(), test: Test::Predicate(predicate) }
    }

    /// Like [`Self::new`], for a `test` that reports its own faults, and never panics.
    pub(crate) fn fallible(text: &str, test: impl Fn(&State) -> Result<bool, Fault> + Send + Sync + 'static) -> Self {
        Self { text: text.into(), test: Test::Fallible(Arc::new(test)) }
    }

    /// What a search sees by asking it.
    pub(crate) fn visibility(&self) -> Visibility {
        match self.test {
            Test::Command(command) => Visibility { commands: vec![command], ..Visibility::default() },
            _ => Visibility::unlimited(Obstacle::Closure),
        }
    }

    /// True where a command of `program` is executable.
    pub fn from_promela(program: &spin_lang::ir::Program, command: CommandId) -> Self {
        Self { text: program.command(command).text.clone(), test: Test::Command(command) }
    }

    /// True where a condition on the variables of `system` is.
    pub fn from_modules(system: &System, condition: Expr) -> Self {
        let formulated = Formulated::new(system, condition);
        Self { text: formulated.text.clone(), test: Test::Formulated(Arc::new(formulated)) }
    }

    /// The condition, if it came [from modules](Self::from_modules).
    pub fn condition(&self) -> Option<&Expr> {
        if let Test::Formulated(formulated) = &self.test { Some(&formulated.expr) } else { None }
    }
}

/// Whether they are certainly the same.
impl PartialEq for Proposition {
    fn eq(&self, other: &Self) -> bool {
        match (&self.test, &other.test) {
            (Test::Command(a), Test::Command(b)) => a == b,
            (Test::Predicate(a), Test::Predicate(b)) => Arc::ptr_eq(a, b),
            (Test::Formulated(a), Test::Formulated(b)) => a.text == b.text,
            (Test::Fallible(a), Test::Fallible(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl fmt::Display for Proposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// What the model can do in a state, as far as `timeout` and `np_` depend on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prospect {
    Moves,
    TimesOut,
    /// It has stopped, but a fault transition may still strike.
    Rests,
    Stops,
    /// It is in an `atomic` run that never ends.
    Frozen,
}

/// One thread's means of looking at states. It keeps its buffers, so a question allocates nothing.
pub(crate) struct Reader<'m> {
    machine: &'m Machine,
    state: State,
    /// Where commands run. It gets its copy of the state when the first one does.
    frame: Frame,
    frame_is_loaded: bool,
    /// Where conditions on modules are evaluated.
    registers: Option<Registers>,
    asked: Cell<usize>,
}

impl<'m> Reader<'m> {
    pub(crate) fn new(Scheduler { machine, .. }: &'m Scheduler) -> Self {
        let (state, frame) = (State::new(machine, Vec::new()), Frame::new(machine.clone()));
        Self { machine, state, frame, frame_is_loaded: false, registers: None, asked: Cell::new(0) }
    }

    /// Makes `state` the one that questions are about.
    #[inline]
    pub(crate) fn load(&mut self, state: &[u8]) {
        self.state.replace(state);
        self.frame_is_loaded = false;
    }

    /// Starts logging the bytes that questions read. The layout of the state must be known, since that is not logged.
    pub(crate) fn start_tracing(&mut self) {
        self.state.start_tracing();
        self.frame.log.start();
    }

    /// The bytes that questions have read since [`Self::start_tracing`].
    pub(crate) fn finish_tracing(&mut self) -> Vec<Range<usize>> {
        let mut reads = self.frame.log.finish().unwrap_or_else(|| Vec::from_iter(Some(0..self.state.peek().len())));
        reads.extend(self.state.finish_tracing());
        reads
    }

    /// The state that was loaded.
    #[inline]
    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    #[inline]
    pub(super) fn set_prospect(&mut self, prospect: Prospect) {
        let stopped = matches!(prospect, Prospect::Rests | Prospect::Stops);
        self.frame.timeout = stopped || prospect == Prospect::TimesOut;
        (self.frame.stopped, self.frame.frozen) = (stopped, prospect == Prospect::Frozen);
    }

    /// `np_`
    #[inline]
    pub(crate) fn non_progress(&self) -> bool {
        self.frame.non_progress_in(self.state.bytes())
    }

    /// Whether some process is at a location with these marks.
    #[inline]
    pub(crate) fn is_at(&self, marked: impl Fn(Marks) -> bool) -> bool {
        self.machine.processes(self.state.bytes()).any(|process| marked(process.location.marks))
    }

    #[inline]
    pub(crate) fn ask(&self, predicate: &Predicate) -> Result<bool, Fault> {
        self.ask_of(&self.state, predicate)
    }

    /// Like [`Self::ask`], of a `copy` of its state.
    #[inline]
    pub(super) fn ask_of(&self, copy: &State, predicate: &Predicate) -> Result<bool, Fault> {
        let answer =
            self.machine.watch_identities(|| spin_engine::panic::catch(|| predicate(copy))).map_err(Fault::Panic)?;
        self.asked.update(|asked| asked + 1);
        self.machine.audit.note_answer(self.asked.get(), predicate, self.state.peek(), answer);
        Ok(answer)
    }

    #[inline]
    pub(crate) fn test(&mut self, proposition: &Proposition) -> Result<bool, Fault> {
        match &proposition.test {
            Test::Command(command) => self.run(*command),
            Test::Predicate(predicate) => self.ask(predicate),
            Test::Fallible(test) => test(&self.state),
            Test::Formulated(formulated) => formulated.holds(&self.state, &mut self.registers),
        }
    }

    /// Runs a command that belongs to no process, and gives whether it was executable. Later ones see its effects.
    #[inline]
    pub(crate) fn run(&mut self, command: CommandId) -> Result<bool, Fault> {
        if !self.frame_is_loaded {
            self.rewind(None);
        }
        let outcome = self.machine.commands[command.0 as usize].code.run(&mut self.frame);
        if self.frame.has_news {
            let news = self.frame.take_news();
            if let Some(fault) = news.error.or(news.assertion_failed.then_some(Fault::Assertion)) {
                return Err(fault);
            }
        }
        Ok(outcome != Outcome::Blocked)
    }

    /// The state as commands have left it, unless that is as it was loaded.
    pub(crate) fn edited(&self) -> Option<Vec<u8>> {
        (self.frame_is_loaded && self.frame.read_state() != self.state.bytes())
            .then(|| self.frame.read_state().to_vec())
    }

    /// Goes back to an earlier result of [`Self::edited`].
    #[inline]
    pub(crate) fn rewind(&mut self, edited: Option<&[u8]>) {
        let state = edited.unwrap_or(self.state.peek());
        // PERF: finding the true length takes an eighth of a cycle search, and only `enabled` needs it.
        self.frame.load_state(state, state.len());
        self.frame_is_loaded = true;
    }

    /// A command and its position, for a message.
    pub(crate) fn cite(&self, command: CommandId) -> String {
        self.machine.cite(command.0 as usize)
    }
}
