//! What a guard or effect runs against: one state, seen by one process.
//!
//! The state is a copy that lies at the end of the batch being filled, so a step that succeeds has already written its
//! successor in place. Code that blocks must leave it unchanged.
//!
//! A fault does not unwind. It is recorded, the operation yields 0, and the scheduler discards the step afterwards.
//! That keeps `Result` out of every expression.
//!
//! PERF: the operations that native code calls most are not inlined in debug builds. There they would be copied,
//! unoptimised, into every command, where a call reaches code that the user's profile may have optimised.

pub(crate) mod access_log;
pub(crate) mod channel;
mod checkpoint;
pub(crate) mod choices;
mod mirror;
mod process;
mod reservation;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use spin_engine::system::WORD;
use spin_lang::BinaryOp;
use spin_lang::ir::{Kind, Scalar, Scope, Width};

use self::access_log::AccessLog;
use self::choices::Choices;
use super::Machine;
use super::dead_variables::DeadLocals;
use super::effect::Effect;
use super::fault::Fault;

/// A command that was compiled as Rust.
pub type Native = fn(&mut Frame) -> Outcome;

/// The guard and effect of an edge.
#[derive(Clone)]
pub enum Code {
    /// Always executable, with no effect.
    Skip,
    /// A plain function.
    Native(Native),
    /// A closure.
    Closure(Arc<dyn Fn(&mut Frame) -> Outcome + Send + Sync>),
}

impl Code {
    #[inline(always)]
    pub(crate) fn run(&self, frame: &mut Frame) -> Outcome {
        match self {
            Self::Skip => Outcome::Done,
            Self::Native(code) => code(frame),
            Self::Closure(code) => code(frame),
        }
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It is not executable.
    Blocked,
    /// It has had its effect.
    Done,
    /// It has had its effect, provided that another process accepts the rendezvous that it offers.
    Offered,
}

/// A state being turned into its successor.
pub struct Frame {
    pub(crate) machine: Arc<Machine>,
    /// Finished states, and then the current one with its padding.
    bytes: Vec<u8>,
    /// Where the globals and the moving process's locals start in `bytes`, by [`Scope`].
    bases: [usize; 2],
    /// The length of the current state without its padding.
    pub(crate) len: usize,
    /// The machine's, kept here to save a load in every move.
    pub(crate) location_width: Width,
    pub(crate) pid: usize,
    pub(crate) timeout: bool,
    /// Whether the system has stopped, which makes `np_` false.
    pub(crate) stopped: bool,
    /// Whether it is in an `atomic` run that never ends, which makes `np_` true.
    pub(crate) frozen: bool,
    /// How many calls of `enabled` are in progress.
    pub(crate) probing: u8,
    /// The message being sent, and its channel.
    pub(crate) outgoing: (i32, Vec<i32>),
    /// The rendezvous on offer. Its channel is 0 when there is none.
    pub(crate) offer: (i32, Vec<i32>),
    /// Whether `news` has anything in it. This is the one test that a step pays for all of them.
    pub(crate) has_news: bool,
    pub(crate) news: News,
    /// What the command has done besides changing variables, when a trace is being made.
    pub(crate) events: Option<Vec<Event>>,
    pub(crate) choices: Choices,
    pub(crate) log: AccessLog,
    pub(crate) dead_locals: DeadLocals,
    pub(crate) signals: Signals,
    /// Whatever the front end keeps between the operations of one command.
    pub(crate) scratch: Option<Box<dyn Any + Send>>,
    mirror: Option<Box<mirror::Mirror>>,
    /// How often it has run the user's code.
    pub(crate) audited_runs: usize,
}

/// What the code of a free edge tells the scheduler about its step.
#[derive(Default)]
pub(crate) struct Signals {
    /// Whether the step has waited on a timer that is due, and whether any step from the same state has.
    pub(crate) met_due_timer: bool,
    pub(crate) is_urgent: bool,
    /// Whether any step from the same state has used a timer at all, and has set one to 0 ticks.
    pub(crate) uses_timer: bool,
    pub(crate) sets_due_timer: bool,
    /// What the scheduler tells the clock: how many ticks are to pass.
    pub(crate) stride: u32,
    /// Whether the step is the end of an aborted process.
    pub(crate) aborts: bool,
    /// Whether the step leaves it open to take a later edge, even one that yields to it.
    pub(crate) gives_way: bool,
    /// Whether what it has waited for might not have come yet, so that the turn of an `atomic` may lapse before it.
    pub(crate) may_be_early: bool,
    /// Whether the process holds the turn before the step, and after it.
    pub(crate) holds_turn: bool,
    pub(crate) keeps_turn: bool,
    /// When a trace is being made, what each blocked process waits for.
    pub(crate) waits: Vec<(usize, String)>,
}

/// The unusual things that a command has done.
#[derive(Default)]
pub(crate) struct News {
    pub(crate) assertion_failed: bool,
    pub(crate) broken_reservation: Option<Fault>,
    pub(crate) error: Option<Fault>,
    pub(crate) truncated: bool,
}

#[derive(Clone)]
pub(crate) enum Event {
    Sent {
        channel: i32,
        fields: Vec<i32>,
    },
    Received {
        channel: i32,
        fields: Vec<i32>,
        keep: bool,
    },
    /// The command has used nothing but the locals of its process.
    Private,
    /// So many ticks have passed.
    Ticks(u32),
    /// Anything that is already in the user's terms.
    Told(Effect),
    /// Like `Told`, but it is told even if the command then fails, since it may be why.
    Cause(Effect),
}

impl Frame {
    pub(crate) fn new(machine: Arc<Machine>) -> Self {
        Self {
            location_width: machine.location_width,
            machine,
            bytes: Vec::new(),
            bases: [0; 2],
            len: 0,
            pid: 0,
            timeout: false,
            stopped: false,
            frozen: false,
            probing: 0,
            outgoing: Default::default(),
            offer: Default::default(),
            has_news: false,
            news: News::default(),
            events: None,
            choices: Choices::default(),
            log: AccessLog::default(),
            dead_locals: DeadLocals::default(),
            signals: Signals::default(),
            scratch: None,
            mirror: None,
            audited_runs: 0,
        }
    }

    /// The current state, with its padding. This access is not logged, so it is not for commands.
    #[inline(always)]
    pub(super) fn state(&self) -> &[u8] {
        &self.bytes[self.bases[0]..]
    }

    /// The current state, all of which counts as read.
    pub(crate) fn read_state(&self) -> &[u8] {
        self.log.read(0, self.len);
        self.state()
    }

    /// These `bytes` of the state.
    pub(crate) fn read(&self, bytes: Range<usize>) -> &[u8] {
        self.log.read(bytes.start, bytes.len());
        &self.state()[bytes]
    }

    /// These `bytes` of the state, for an [`Update`](access_log::Update) with that `operand`.
    pub(crate) fn read_to_update(&mut self, bytes: Range<usize>, operand: impl FnOnce() -> i32) -> &[u8] {
        self.log.update(bytes.clone(), operand);
        &self.state()[bytes]
    }

    /// Gives `copy` this state and moving process. That is not logged, so what happens there must not decide a step.
    pub(crate) fn copy_to(&self, copy: &mut Self) {
        copy.load_state(self.state(), self.len);
        copy.enter(self.pid, self.locals());
        (copy.news, copy.choices) = Default::default();
    }

    /// These `bytes` of the state, every one of which the caller must set.
    #[inline(always)]
    pub(crate) fn overwrite(&mut self, bytes: Range<usize>) -> &mut [u8] {
        self.log.write(bytes.start, bytes.len());
        &mut self.bytes[self.bases[0]..][bytes]
    }

    /// Its choices, for one to be made.
    pub(crate) fn choosing(&mut self) -> &mut Choices {
        self.log.note_choice();
        &mut self.choices
    }

    /// These `bytes` of the state, to be read and changed.
    #[inline(always)]
    pub(crate) fn modify(&mut self, bytes: Range<usize>) -> &mut [u8] {
        self.log.read(bytes.start, bytes.len());
        self.overwrite(bytes)
    }

    /// Takes over the bytes of a batch, so that each successor is built in place after them.
    #[inline(always)]
    pub(super) fn borrow(&mut self, batch: &mut Vec<u8>) {
        if self.mirror.is_none() {
            std::mem::swap(&mut self.bytes, batch);
            self.bases[0] = self.bytes.len();
        }
    }

    /// Gives a batch its bytes back, with the finished states.
    #[inline(always)]
    pub(super) fn give_back(&mut self, batch: &mut Vec<u8>) {
        if self.mirror.is_none() {
            self.bytes.truncate(self.bases[0]);
            std::mem::swap(&mut self.bytes, batch);
        }
    }

    /// Zeroes the `scratch` bytes and keeps the current state. Gives where it ends in the batch.
    #[inline(always)]
    pub(super) fn finish_state(&mut self, scratch: &[Range<usize>]) -> usize {
        scratch.iter().for_each(|bytes| self.bytes[self.bases[0]..][bytes.clone()].fill(0));
        match self.mirror {
            None => self.bases[0] = self.bytes.len(),
            Some(_) => self.note_successor(scratch),
        }
        self.bases[0]
    }

    /// The bytes that it holds.
    pub(super) fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Makes a copy of `state`, whose length without padding is `len`, the current one.
    #[inline(always)]
    pub(crate) fn load_state(&mut self, state: &[u8], len: usize) {
        self.len = len;
        if self.mirror.is_some() {
            return self.reload(state);
        }
        self.bytes.truncate(self.bases[0]);
        self.bytes.extend_from_slice(state);
    }

    /// Makes the process `pid`, whose locals are at that offset in the state, the moving one.
    #[inline(always)]
    pub(crate) fn enter(&mut self, pid: usize, locals: usize) {
        self.pid = pid;
        self.bases[1] = self.bases[0] + locals;
    }

    /// The offset in the state of the moving process's locals.
    #[inline(always)]
    pub(crate) fn locals(&self) -> usize {
        self.bases[1] - self.bases[0]
    }

    /// Cuts or extends the state to `len` bytes. New bytes and the padding are zero.
    pub(crate) fn resize(&mut self, len: usize) {
        if len < self.len {
            self.log.write(len, self.len - len);
        }
        self.bytes.truncate(self.bases[0] + len.min(self.len));
        self.bytes.resize(self.bases[0] + padded(len), 0);
        self.len = len;
    }

    /// The number at `offset` in a segment.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn load(&self, scope: Scope, offset: usize, width: Width) -> i32 {
        self.get(self.bases[scope as usize] + offset, width)
    }

    /// Stores as much of `value` as fits a `scalar`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn store(&mut self, scope: Scope, offset: usize, scalar: Scalar, value: i32) {
        let value = self.cut(scalar, value);
        self.store_exact(scope, offset, scalar.width, value);
    }

    /// Stores a `value` that is known to fit.
    #[inline(always)]
    pub(crate) fn store_exact(&mut self, scope: Scope, offset: usize, width: Width, value: i32) {
        self.set(self.bases[scope as usize] + offset, width, value);
    }

    /// The number at that offset in the frame.
    #[inline(always)]
    fn get(&self, at: usize, width: Width) -> i32 {
        self.log.read(at - self.bases[0], width as usize);
        width.load(&self.bytes, at)
    }

    #[inline(always)]
    fn set(&mut self, at: usize, width: Width, value: i32) {
        self.log.write(at - self.bases[0], width as usize);
        width.store(&mut self.bytes, at, value);
    }

    /// Stores `value` in `count` adjacent cells.
    pub fn fill(&mut self, scope: Scope, offset: usize, scalar: Scalar, count: usize, value: i32) {
        (0..count).for_each(|index| self.store(scope, offset + index * scalar.width as usize, scalar, value));
    }

    #[inline(always)]
    pub(crate) fn cut(&mut self, scalar: Scalar, value: i32) -> i32 {
        let kept = scalar.wrap(value);
        if kept != value {
            self.report().truncated = true;
        }
        kept
    }

    /// `index`, if it is in range for an array of `length`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn index(&mut self, index: i32, length: u32) -> usize {
        if (index as u32) < length { index as usize } else { self.bad_index(index, length) }
    }

    #[cold]
    fn bad_index(&mut self, index: i32, length: u32) -> usize {
        self.fail(Fault::Index { index, length });
        0
    }

    /// The value of an operator that can fault.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn binary(&mut self, op: BinaryOp, a: i32, b: i32) -> i32 {
        match op.apply(a, b) {
            Some(value) => value,
            None => self.bad_operand(op, b),
        }
    }

    #[cold]
    fn bad_operand(&mut self, op: BinaryOp, b: i32) -> i32 {
        self.fail(if matches!(op, BinaryOp::Shl | BinaryOp::Shr) { Fault::Shift(b) } else { Fault::DivisionByZero });
        0
    }

    /// Reports a failure if `value` is 0.
    #[inline]
    pub fn assert(&mut self, value: i32) {
        if value == 0 && self.news.error.is_none() {
            self.report().assertion_failed = true;
        }
    }

    /// Reports a run-time error. Only the first of a command counts, since what follows it computes with nonsense.
    #[cold]
    pub fn fail(&mut self, fault: Fault) {
        self.report().error.get_or_insert(fault);
    }

    #[cold]
    pub(crate) fn report(&mut self) -> &mut News {
        self.has_news = true;
        &mut self.news
    }

    pub(crate) fn take_news(&mut self) -> News {
        self.has_news = false;
        std::mem::take(&mut self.news)
    }

    /// The value of a `rust { .. }` expression. A panic in it is a run-time error.
    pub fn embedded(&mut self, code: impl FnOnce() -> i32) -> i32 {
        spin_engine::panic::catch(code).unwrap_or_else(|message| {
            self.fail(Fault::Panic(message));
            0
        })
    }

    /// `timeout`
    #[inline]
    pub fn timeout(&self) -> bool {
        self.timeout
    }

    /// Whether a trace is being made, so that [`Self::print`] does anything.
    #[inline]
    pub(crate) fn is_recording(&self) -> bool {
        self.events.is_some()
    }

    pub(crate) fn record(&mut self, effect: Effect) {
        if let Some(events) = &mut self.events {
            events.push(Event::Told(effect));
        }
    }

    /// `printf`
    #[inline]
    pub fn print(&mut self, format: &str, arguments: &[(Kind, i32)]) {
        if let Some(events) = &mut self.events {
            events.push(Event::Told(Effect::Printed(super::values::printf(&self.machine, format, arguments))));
        }
    }
}

/// The length of a state of `len` bytes once it is padded. Even an empty state takes a word.
#[inline(always)]
pub(crate) fn padded(len: usize) -> usize {
    len.max(1).next_multiple_of(WORD)
}
