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

use std::sync::Arc;

use spin_lang::BinaryOp;
use spin_lang::ir::{Kind, Scalar, Scope, Width};

use super::choices::Choices;
use super::reduce::Dying;
use super::touched::Touched;
use super::{Fault, Machine, rust};
use crate::Effect;
use crate::system::WORD;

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
    pub(super) fn run(&self, frame: &mut Frame) -> Outcome {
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
    pub(super) machine: Arc<Machine>,
    /// Finished states, and then the current one with its padding.
    pub(super) bytes: Vec<u8>,
    /// Where the globals and the moving process's locals start in `bytes`, by [`Scope`].
    pub(super) bases: [usize; 2],
    /// The length of the current state without its padding.
    pub(super) len: usize,
    /// The machine's, kept here to save a load in every move.
    pub(super) place_width: Width,
    pub(super) pid: usize,
    pub(super) timeout: bool,
    /// Whether the system has stopped, which makes `np_` false.
    pub(super) stopped: bool,
    /// Whether it is in an `atomic` run that never ends, which makes `np_` true.
    pub(super) frozen: bool,
    /// How many calls of `enabled` are in progress.
    pub(super) probing: u8,
    /// The message being sent, and its channel.
    pub(super) outgoing: (i32, Vec<i32>),
    /// The rendezvous on offer. Its channel is 0 when there is none.
    pub(super) offer: (i32, Vec<i32>),
    /// Whether `news` has anything in it. This is the one test that a step pays for all of them.
    pub(super) has_news: bool,
    pub(super) news: News,
    /// What the command has done besides changing variables, when a trace is being made.
    pub(super) events: Option<Vec<Event>>,
    pub(super) choices: Choices,
    pub(super) touched: Touched,
    pub(super) dying: Dying,
    pub(super) rust: rust::Context,
    /// How often it has run the user's code.
    pub(super) audited_runs: usize,
}

/// The unusual things that a command has done.
#[derive(Default)]
pub(super) struct News {
    pub(super) assertion_failed: bool,
    pub(super) broken_reservation: Option<Fault>,
    pub(super) error: Option<Fault>,
    pub(super) truncated: bool,
}

#[derive(Clone)]
pub(super) enum Event {
    Sent {
        channel: i32,
        fields: Vec<i32>,
    },
    Received {
        channel: i32,
        fields: Vec<i32>,
        keep: bool,
    },
    /// Anything that is already in the user's terms.
    Told(Effect),
}

impl Frame {
    pub(super) fn new(machine: Arc<Machine>) -> Self {
        Self {
            place_width: machine.place_width,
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
            touched: Touched::default(),
            dying: Dying::default(),
            rust: rust::Context::default(),
            audited_runs: 0,
        }
    }

    /// The current state, with its padding.
    #[inline(always)]
    pub(super) fn state(&self) -> &[u8] {
        &self.bytes[self.bases[0]..]
    }

    /// Makes a copy of `state`, whose length without padding is `len`, the current one.
    #[inline(always)]
    pub(super) fn load_state(&mut self, state: &[u8], len: usize) {
        self.bytes.truncate(self.bases[0]);
        self.bytes.extend_from_slice(state);
        self.len = len;
    }

    /// Makes the process `pid`, whose locals are at that offset in the state, the moving one.
    #[inline(always)]
    pub(super) fn enter(&mut self, pid: usize, locals: usize) {
        self.pid = pid;
        self.bases[1] = self.bases[0] + locals;
    }

    /// The offset in the state of the moving process's locals.
    #[inline(always)]
    pub(super) fn locals(&self) -> usize {
        self.bases[1] - self.bases[0]
    }

    /// Cuts or extends the state to `len` bytes. New bytes and the padding are zero.
    pub(super) fn resize(&mut self, len: usize) {
        self.touched.add_unknown();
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
        self.set(self.bases[scope as usize] + offset, scalar.width, value);
    }

    /// The number at that offset in the frame.
    #[inline(always)]
    pub(super) fn get(&self, at: usize, width: Width) -> i32 {
        self.touched.read(at - self.bases[0], width as usize);
        width.load(&self.bytes, at)
    }

    #[inline(always)]
    pub(super) fn set(&mut self, at: usize, width: Width, value: i32) {
        self.touched.write(at - self.bases[0], width as usize);
        width.store(&mut self.bytes, at, value);
    }

    /// Stores `value` in `count` adjacent cells.
    pub fn fill(&mut self, scope: Scope, offset: usize, scalar: Scalar, count: usize, value: i32) {
        (0..count).for_each(|index| self.store(scope, offset + index * scalar.width as usize, scalar, value));
    }

    #[inline(always)]
    pub(super) fn cut(&mut self, scalar: Scalar, value: i32) -> i32 {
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
    pub(super) fn report(&mut self) -> &mut News {
        self.has_news = true;
        &mut self.news
    }

    pub(super) fn take_news(&mut self) -> News {
        self.has_news = false;
        std::mem::take(&mut self.news)
    }

    /// The value of a `rust { .. }` expression. A panic in it is a run-time error.
    pub fn embedded(&mut self, code: impl FnOnce() -> i32) -> i32 {
        crate::panic::catch(code).unwrap_or_else(|message| {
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
    pub(super) fn is_recording(&self) -> bool {
        self.events.is_some()
    }

    pub(super) fn record(&mut self, effect: Effect) {
        if let Some(events) = &mut self.events {
            events.push(Event::Told(effect));
        }
    }

    /// `printf`
    #[inline]
    pub fn print(&mut self, format: &str, arguments: &[(Kind, i32)]) {
        if let Some(events) = &mut self.events {
            events.push(Event::Told(Effect::Printed(super::view::printf(&self.machine, format, arguments))));
        }
    }
}

/// The length of a state of `len` bytes once it is padded. Even an empty state takes a word.
#[inline(always)]
pub(super) fn padded(len: usize) -> usize {
    len.max(1).next_multiple_of(WORD)
}
