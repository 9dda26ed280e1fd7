//! Which steps a state has. Searching and replaying both come through here, for every front end.
//!
//! A *move* is one edge of one process, or a send together with the receive that accepts it. A *step* is a move and,
//! for as long as the mover holds the turn and is not blocked, its next moves. Only the states between steps are stored.

mod atomic;
mod effects;
mod faults;
pub(crate) mod groups;
pub(crate) mod log;
mod moves;
mod recorder;
pub(crate) mod runs;
mod source;
pub(crate) mod synchronous;
pub(crate) mod turns;

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin_engine::facts::Facts;
use spin_engine::system::{Batch, Expander};
use spin_lang::Position;

pub(crate) use self::recorder::Recorder;
use self::source::Source;
use self::synchronous::{Synchronous, SynchronousStepper};
use self::turns::Turns;
use super::dead_variables::DeadVariables;
use super::frame::{Frame, padded};
use super::state::State;
use super::{Machine, Process};

/// A machine, and what its steps have met so far. A clone shares that.
#[derive(Clone)]
pub(crate) struct Scheduler {
    pub(crate) machine: Arc<Machine>,
    /// For each command, whether it has stored a value that did not fit.
    truncations: Arc<[AtomicBool]>,
    /// What takes the steps, if the machine has no processes.
    synchronous: Option<Arc<dyn Synchronous>>,
    /// How many ticks pass in one step.
    pub(crate) stride: u32,
}

impl Scheduler {
    pub(crate) fn new(machine: Arc<Machine>) -> Self {
        let truncations = machine.commands.iter().map(|_| AtomicBool::new(false)).collect();
        Self { synchronous: machine.front.clone().synchronous(false), machine, truncations, stride: 1 }
    }

    pub(crate) fn leaping(self, stride: u32) -> Self {
        Self { stride, ..self }
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.machine
    }

    pub(crate) fn is_synchronous(&self) -> bool {
        self.synchronous.is_some()
    }

    pub(crate) fn state(&self, bytes: &[u8]) -> State {
        State::new(&self.machine, bytes.to_vec())
    }

    /// `state`, without any words that an engine has appended.
    pub(crate) fn trim<'s>(&self, state: &'s [u8]) -> &'s [u8] {
        &state[..padded(self.machine.len(state))]
    }

    /// The first line at which any step so far has stored a value that did not fit.
    pub(crate) fn first_truncation(&self) -> Option<&Position> {
        let commands = self.machine.commands.iter().zip(&*self.truncations);
        commands.filter(|(_, truncated)| truncated.load(Relaxed)).map(|(command, _)| &command.position).min()
    }

    pub(crate) fn facts(&self, facts: &mut Facts<'_>) {
        let Self { machine, truncations, synchronous: _, stride: _ } = self;
        facts.flags(machine.symmetry.iter().flat_map(|symmetry| [&symmetry.is_broken, &symmetry.is_revealed]));
        facts.flags(truncations.iter().chain(machine.locations.iter().map(|location| &location.reached)));
        machine.front.facts(facts);
    }
}

/// One thread's means of taking the steps of a [`Scheduler`]. It tells its `recorder` of each move.
pub(crate) struct Stepper<'m, R: Recorder> {
    scheduler: &'m Scheduler,
    machine: &'m Machine,
    pub(crate) frame: Frame,
    pub(crate) recorder: R,
    /// The batch being filled, whose bytes are lent to the frame.
    out: Batch,
    /// Whether the frame holds an unchanged copy of the source, which an edge that blocks leaves for the next.
    clean: bool,
    turns: Turns<R::Mark>,
    /// The moves of an `atomic` run that can go on for ever.
    endless: Option<R::Mark>,
    processes: Vec<Process<'m>>,
    /// The processes of a state in the middle of a step.
    holders: Vec<Process<'m>>,
    /// The bytes of that state.
    held: Vec<u8>,
    /// The state between the send and the receive of a rendezvous.
    half_done: Vec<u8>,
    /// The bytes of the globals to clear after each step.
    scratch: &'m [Range<usize>],
    dead: Option<&'m DeadVariables>,
    synchronous: Option<SynchronousStepper<'m>>,
    /// With none, Rust code is run every time.
    pub(crate) runs: Option<Box<runs::RunCache>>,
}

impl<R: Recorder> Expander for Stepper<'_, R> {
    fn initial(&mut self, out: &mut Batch) {
        self.borrow(out);
        if self.synchronous.is_some() {
            self.synchronous_steps(None);
            return self.give_back(out);
        }
        for round in 0.. {
            if self.is_cut_short(round) {
                break;
            }
            self.frame.boot();
            let news = self.frame.take_news();
            if let Some(fault) = news.broken_reservation {
                self.fail(R::Mark::default(), fault);
            }
            match news.error {
                Some(fault) => self.fail(R::Mark::default(), fault),
                None => self.emit(R::Mark::default()),
            }
            if !self.frame.choices.advance() {
                break;
            }
        }
        self.give_back(out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        if self.synchronous.is_some() {
            self.borrow(out);
            self.synchronous_steps(Some(state));
            return self.give_back(out);
        }
        out.times_out = false;
        (out.rests, out.may_lock_time, out.endless) = self.with_source(state, out, |this, source| {
            let (rests, may_lock_time) = match &this.machine.environment {
                Some(environment) => this.moves_within(environment, source),
                None if this.all_moves(source) => (false, false),
                None => {
                    this.last_resort(source);
                    (false, false)
                }
            };
            // No other state is ever seen again, so to a property the endless run is this one repeating.
            let endless = this.endless.take();
            if let Some(mark) = endless {
                this.recorder.never_ends();
                this.stay(source, mark);
            }
            (rests, may_lock_time, endless.is_some())
        });
    }
}

impl<'m, R: Recorder> Stepper<'m, R> {
    pub(crate) fn new(scheduler: &'m Scheduler, recorder: R) -> Self {
        Self {
            scheduler,
            machine: &scheduler.machine,
            frame: Frame::new(scheduler.machine.clone()),
            recorder,
            out: Batch::default(),
            clean: false,
            turns: Turns::default(),
            endless: None,
            processes: Vec::new(),
            holders: Vec::new(),
            held: Vec::new(),
            half_done: Vec::new(),
            scratch: &scheduler.machine.scratch,
            dead: None,
            runs: None,
            synchronous: scheduler.synchronous.as_ref().map(|it| it.stepper()),
        }
    }

    /// Makes it reset the `dead` values.
    pub(crate) fn resetting(mut self, dead: Option<&'m DeadVariables>) -> Self {
        if let Some(dead) = dead {
            self.dead = Some(dead);
            self.scratch = &dead.scratch;
            self.frame.dead_locals = dead.dead_locals.clone();
        }
        self
    }

    /// Lets `take` append steps from `state` to `out`.
    #[inline(always)]
    fn with_source<T>(
        &mut self,
        state: &[u8],
        out: &mut Batch,
        take: impl FnOnce(&mut Self, &Source<'_, 'm, R::Mark>) -> T,
    ) -> T {
        self.borrow(out);
        let mut processes = mem::take(&mut self.processes);
        let result = take(self, &Source::new(self.machine, state, &mut processes, R::Mark::default()));
        self.processes = processes;
        out.times_out |= mem::take(&mut self.out.times_out);
        self.give_back(out);
        result
    }

    fn stay(&mut self, source: &Source<'_, 'm, R::Mark>, mark: R::Mark) {
        self.frame.load_state(source.bytes, source.len);
        self.emit(mark);
    }

    /// Takes the steps of one process, each to its end. Returns whether it had any.
    #[inline(always)]
    fn steps(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize) -> bool {
        let moved = self.moves(source, pid);
        if !self.turns.is_empty() {
            self.finish_turns(pid);
        }
        moved
    }

    #[inline(always)]
    fn swap_lists(&mut self, out: &mut Batch) {
        mem::swap(&mut self.out.ends, &mut out.ends);
        if R::HAS_LABELS {
            mem::swap(&mut self.out.labels, &mut out.labels);
        }
    }

    #[inline(always)]
    fn borrow(&mut self, out: &mut Batch) {
        self.frame.borrow(&mut out.bytes);
        self.swap_lists(out);
        self.clean = false;
    }

    #[inline(always)]
    fn give_back(&mut self, out: &mut Batch) {
        self.frame.give_back(&mut out.bytes);
        self.swap_lists(out);
        if !self.out.findings.is_empty() {
            self.out.findings.drain(..).for_each(|finding| out.note(finding));
        }
    }
}
