//! Which steps a state has. Searching and replaying both come through here, for every front end.
//!
//! A *move* is one edge of one process, or a send together with the receive that accepts it. A *step* is a move and,
//! for as long as the mover holds the turn and is not blocked, its next moves. Only the states between steps are stored.

mod atomic;
mod environment;
mod synchronous;

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin_lang::Position;
use spin_lang::ir::Turn;

use super::frame::padded;
use super::machine::{Edge, Listeners, NO_PARTNER, Place, Process, listener};
use super::memo::Memo;
use super::modules::Fold;
use super::reduce::{Reducer, Reduction, Sorter};
use super::turns::Turns;
use super::{Fault, Frame, Machine, Outcome};
use crate::facts::Facts;
use crate::system::{Batch, Expander, Finding, TransitionSystem};

/// A machine as a transition system.
pub(crate) struct Scheduler {
    pub(super) machine: Arc<Machine>,
    /// For each command, whether it has stored a value that did not fit.
    truncations: Arc<[AtomicBool]>,
    /// How the states of modules are folded, if they are.
    fold: Option<Arc<Fold>>,
    pub(super) reduction: Reduction,
}

impl Scheduler {
    pub(crate) fn new(machine: Arc<Machine>) -> Self {
        let truncations = machine.commands.iter().map(|_| AtomicBool::new(false)).collect();
        Self { machine, truncations, fold: None, reduction: Reduction::default() }
    }

    /// The same machine with `reduction`. What either meets, the other knows.
    pub(crate) fn reduced(&self, reduction: Reduction) -> Self {
        Self {
            machine: self.machine.clone(),
            truncations: self.truncations.clone(),
            fold: self.fold.clone(),
            reduction,
        }
    }

    pub(super) fn is_reduced(&self) -> bool {
        self.reduction.forgetting.is_some() || self.reduction.reorders() || self.reduction.sorts()
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.machine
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
}

impl TransitionSystem for Scheduler {
    fn facts(&self, facts: &mut Facts<'_>) {
        let Self { machine, truncations, fold: _, reduction } = self;
        reduction.facts(facts);
        facts.flags(machine.symmetry.iter().map(|symmetry| &symmetry.is_broken));
        facts.flags(truncations.iter().chain(machine.places.iter().map(|place| &place.reached)));
        facts.flags(machine.modules().into_iter().flat_map(|modules| &modules.watched));
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        match Reducer::of(self) {
            Some(reducer) => Sorter::around(self, Box::new(reducer)),
            None => Sorter::around(self, Box::new(Memo::new(self))),
        }
    }
}

/// Is told how each successor comes about. A search needs none of this, and pays nothing for it.
pub(super) trait Recorder: Send {
    /// Stands for the moves so far in a step. The default is none.
    type Mark: Copy + Default + Send;

    /// The frame's process has run `command`.
    fn moved(&mut self, before: Self::Mark, command: usize, frame: &mut Frame) -> Self::Mark;

    /// A tick has passed, by `command`.
    fn ticked(&mut self, _command: usize, _frame: &mut Frame) -> Self::Mark {
        Self::Mark::default()
    }

    /// A mishap has struck the frame's process, by `command`.
    fn struck(&mut self, _command: usize, _frame: &mut Frame) -> Self::Mark {
        Self::Mark::default()
    }

    /// Time can pass in the source, but no timer is running, so that changes nothing.
    fn clock_idles(&mut self) {}

    /// The next successor in the batch is reached by these moves.
    fn arrived(&mut self, _moves: Self::Mark) {}

    /// The next successor, which is the last, stands for an `atomic` run that never ends.
    fn never_ends(&mut self) {}

    /// The last of these moves fails.
    fn failed(&mut self, _moves: Self::Mark, _fault: Fault) {}
}

impl Recorder for () {
    type Mark = ();

    #[inline(always)]
    fn moved(&mut self, (): (), _: usize, _: &mut Frame) {}
}

/// A state whose moves are being taken.
struct Source<'s, 'm, M> {
    bytes: &'s [u8],
    len: usize,
    processes: &'s [Process<'m>],
    listeners: Listeners,
    mark: M,
}

impl<'s, 'm, M> Source<'s, 'm, M> {
    #[inline(always)]
    fn new(machine: &'m Machine, state: &'s [u8], processes: &'s mut Vec<Process<'m>>, mark: M) -> Self {
        // PERF: where a process lies depends on the place of the one before, and following that chain is slow. The
        // processes nearly always lie where they did in the previous state, so that is checked instead.
        let (header, mut listeners) = (machine.place_width as usize, NO_PARTNER);
        let mut len = machine.globals.image.len();
        let mut unchanged = 0;
        for process in processes.iter_mut() {
            let place = machine.place_at(state, process.locals - header);
            if place.size != process.place.size {
                break;
            }
            place.reach();
            process.place = place;
            (len, listeners, unchanged) = (len + place.size, listeners | place.listens, unchanged + 1);
        }
        processes.truncate(unchanged);
        while let place @ Place { size: 1.., .. } = machine.place_at(state, len) {
            place.reach();
            processes.push(Process { place, locals: len + header });
            (len, listeners) = (len + place.size, listeners | place.listens);
        }
        Self { bytes: &state[..padded(len)], len, processes, listeners, mark }
    }

    fn priority(&self, pid: usize) -> u8 {
        self.bytes[self.processes[pid].locals]
    }
}

/// What came of trying an edge.
enum Fired<M> {
    Blocked,
    /// It ended in a run-time error, which counts as a move but leads nowhere.
    Failed,
    Moved(M, Turn),
    Offered(M),
}

pub(super) struct Stepper<'m, R: Recorder> {
    scheduler: &'m Scheduler,
    machine: &'m Machine,
    pub(super) frame: Frame,
    pub(super) recorder: R,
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
    held: Vec<u8>,
    half_done: Vec<u8>,
    /// The bytes of the globals to clear after each step.
    scratch: &'m [Range<usize>],
    lockstep: Option<Box<synchronous::Lockstep<'m>>>,
}

impl<R: Recorder> Expander for Stepper<'_, R> {
    fn initial(&mut self, out: &mut Batch) {
        self.borrow(out);
        if let Some(modules) = &self.machine.modules {
            self.synchronous_steps(modules, None);
            return self.give_back(out);
        }
        loop {
            self.frame.boot();
            match self.frame.take_news().error {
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
        self.borrow(out);
        if let Some(modules) = &self.machine.modules {
            self.synchronous_steps(modules, Some(state));
            return self.give_back(out);
        }
        let mut processes = mem::take(&mut self.processes);
        let source = Source::new(self.machine, state, &mut processes, R::Mark::default());
        if let Some(environment) = &self.machine.environment {
            out.rests = self.moves_within(environment, &source);
        } else if !self.all_moves(&source) {
            self.last_resort(&source);
        }
        self.finish_expansion(&source, out);
        self.processes = processes;
        self.give_back(out);
    }
}

impl<'m, R: Recorder> Stepper<'m, R> {
    pub(super) fn new(scheduler: &'m Scheduler, recorder: R) -> Self {
        let (machine, frame) = (&*scheduler.machine, Frame::new(scheduler.machine.clone()));
        let (out, clean, endless, processes, holders, held, half_done) = Default::default();
        Self {
            scheduler,
            machine,
            frame,
            recorder,
            out,
            clean,
            turns: Turns::new(),
            endless,
            processes,
            holders,
            held,
            half_done,
            scratch: &machine.scratch,
            lockstep: None,
        }
    }

    /// Makes it clear the values that the scheduler's reduction has no use for.
    pub(super) fn forgetful(mut self) -> Self {
        if let Some(forgetting) = &self.scheduler.reduction.forgetting {
            (self.scratch, self.frame.dying) = (&forgetting.scratch, forgetting.dying.clone());
        }
        self
    }

    /// Appends the steps that `pid` starts, but none on a `timeout` and none for an `atomic` run that never ends.
    pub(super) fn expand_process(&mut self, state: &[u8], pid: usize, out: &mut Batch) {
        self.borrow(out);
        let mut processes = mem::take(&mut self.processes);
        self.steps(&Source::new(self.machine, state, &mut processes, R::Mark::default()), pid);
        out.endless |= self.endless.take().is_some();
        self.processes = processes;
        self.give_back(out);
    }

    /// Expands a state in which no process has a step without a `timeout`.
    pub(super) fn expand_stuck(&mut self, state: &[u8], out: &mut Batch) {
        self.borrow(out);
        let mut processes = mem::take(&mut self.processes);
        let source = Source::new(self.machine, state, &mut processes, R::Mark::default());
        self.last_resort(&source);
        self.finish_expansion(&source, out);
        self.processes = processes;
        self.give_back(out);
    }

    #[inline(always)]
    fn finish_expansion(&mut self, source: &Source<'_, 'm, R::Mark>, out: &mut Batch) {
        out.times_out = mem::take(&mut self.out.times_out);
        // No other state is ever seen again, so to a property the endless run is this one repeating.
        if let Some(mark) = self.endless.take() {
            self.recorder.never_ends();
            out.endless = true;
            self.frame.load_state(source.bytes, source.len);
            self.emit(mark);
        }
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
    fn borrow(&mut self, out: &mut Batch) {
        mem::swap(&mut self.frame.bytes, &mut out.bytes);
        mem::swap(&mut self.out.ends, &mut out.ends);
        self.frame.bases[0] = self.frame.bytes.len();
        self.clean = false;
    }

    #[inline(always)]
    fn give_back(&mut self, out: &mut Batch) {
        self.frame.bytes.truncate(self.frame.bases[0]);
        mem::swap(&mut self.frame.bytes, &mut out.bytes);
        mem::swap(&mut self.out.ends, &mut out.ends);
        if !self.out.findings.is_empty() {
            self.out.findings.drain(..).for_each(|finding| out.note(finding));
        }
    }

    /// Takes the moves of every process that may move. Returns whether there were any.
    #[inline(always)]
    fn all_moves(&mut self, source: &Source<'_, 'm, R::Mark>) -> bool {
        if self.machine.priorities {
            return self.highest_moves(source);
        }
        let mut any = false;
        for pid in 0..source.processes.len() {
            any |= self.steps(source, pid);
        }
        any
    }

    #[inline(never)]
    fn highest_moves(&mut self, source: &Source<'_, 'm, R::Mark>) -> bool {
        let mut pids: Vec<_> = (0..source.processes.len()).collect();
        pids.sort_by_key(|&pid| std::cmp::Reverse(source.priority(pid)));
        pids.chunk_by(|&a, &b| source.priority(a) == source.priority(b))
            .any(|peers| peers.iter().fold(false, |any, &pid| self.steps_out_of_line(source, pid) | any))
    }

    /// With nothing else to do, `timeout` is true. With still nothing, the system has stopped. Returns whether it moves.
    #[inline(never)]
    fn last_resort(&mut self, source: &Source<'_, 'm, R::Mark>) -> bool {
        self.frame.timeout = true;
        let moved = self.all_moves(source);
        (self.frame.timeout, self.out.times_out) = (false, moved);
        if !moved && !source.processes.iter().all(|process| process.place.marks.end) {
            self.out.note(Finding::InvalidEnd);
        }
        moved
    }

    #[inline(never)]
    fn steps_out_of_line(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize) -> bool {
        self.steps(source, pid)
    }

    /// Takes the moves of one process. Returns whether it had any.
    #[inline(always)]
    fn moves(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize) -> bool {
        let place = source.processes[pid].place;
        self.trace_listeners(source, place.needs);
        if place.needs & source.listeners == 0 {
            return false;
        }
        self.each_move(
            source,
            pid,
            |edge| edge.needs & source.listeners != 0,
            |this, mark| this.handshake(source, pid, mark),
        )
    }

    /// Notes that the step depends on where those processes are that may ever listen on `channels`.
    #[inline(always)]
    fn trace_listeners(&self, source: &Source<'_, 'm, R::Mark>, channels: Listeners) {
        if self.frame.touched.is_traced() {
            let header = self.machine.place_width as usize;
            let may_listen = |it: &&Process<'_>| self.machine.proctype(**it).listens & channels != 0;
            source
                .processes
                .iter()
                .filter(may_listen)
                .for_each(|it| self.frame.touched.read(it.locals - header, header));
        }
    }

    /// Whether `edge` is certainly blocked, by a test that needs no call. While steps are traced, none is.
    #[inline(always)]
    fn is_screened(&self, edge: &Edge, state: &[u8], locals: usize) -> bool {
        !edge.screen.admits(state, locals) && !self.frame.touched.is_traced()
    }

    /// Tries those edges of a process that are `worth` it and that no earlier edge disables.
    #[inline(always)]
    fn each_move(
        &mut self,
        source: &Source<'_, 'm, R::Mark>,
        pid: usize,
        worth: impl Fn(&Edge) -> bool,
        offer: impl Fn(&mut Self, R::Mark) -> bool,
    ) -> bool {
        let Process { place, locals } = source.processes[pid];
        if let Some(provided) = place.provided
            && let Some(moved) = self.is_held_back(source, pid, provided)
        {
            return moved;
        }
        // One more than the index of the latest executable edge.
        let (mut executable, mut met) = (0, false);
        for (count, edge) in (1..).zip(&place.edges) {
            if executable > 0 && edge.after_escape {
                break;
            }
            if executable > edge.yields_from || !worth(edge) || self.is_screened(edge, source.bytes, locals) {
                continue;
            }
            if edge.free {
                executable = if self.free_moves(source, pid, edge, &mut met) { count } else { executable };
                continue;
            }
            self.prepare(source, pid, locals);
            match self.fire(edge, source.mark) {
                Fired::Blocked => continue,
                Fired::Offered(mark) if !offer(self, mark) => continue,
                Fired::Failed | Fired::Offered(_) => {}
                Fired::Moved(mark, _) if executable > 0 && place.deterministic => {
                    self.fail(mark, Fault::NotDeterministic)
                }
                Fired::Moved(mark, Turn::Yield) => self.emit(mark),
                Fired::Moved(mark, turn) => self.keep_turn(mark, turn),
            }
            executable = count;
        }
        executable > 0 || met
    }

    /// Takes an edge whose code has a free hand, once for each combination of its choices. Gives whether it moved alone.
    /// A rendezvous only sets `met`, and so does not disable `else`: a real partner might not have got there yet.
    #[inline(never)]
    fn free_moves(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize, edge: &Edge, met: &mut bool) -> bool {
        let mut moved = false;
        loop {
            self.prepare(source, pid, source.processes[pid].locals);
            self.clean = false;
            let fired = self.fire(edge, source.mark);
            self.frame.touched.attribute(pid);
            moved |= match fired {
                Fired::Blocked => {
                    self.frame.touched.drain_writes().for_each(drop);
                    false
                }
                Fired::Failed => true,
                Fired::Offered(mark) => {
                    self.frame.touched.has_offered = true;
                    let choices = mem::take(&mut self.frame.choices);
                    *met |= self.handshake(source, pid, mark);
                    self.frame.choices = choices;
                    false
                }
                // An abort may strike, but the later arms may be taken instead.
                Fired::Moved(mark, _) if self.frame.rust.aborts => {
                    self.emit(mark);
                    *met = true;
                    false
                }
                Fired::Moved(mark, _) => {
                    if self.frame.rust.keeps_turn {
                        self.keep_turn(mark, Turn::Atomic)
                    } else {
                        self.emit(mark)
                    }
                    true
                }
            };
            if !self.frame.choices.advance() {
                return moved;
            }
        }
    }

    /// If the `provided` clause of a process keeps it from moving, gives whether that is by a run-time error.
    #[inline(never)]
    fn is_held_back(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize, provided: usize) -> Option<bool> {
        self.prepare(source, pid, source.processes[pid].locals);
        let outcome = self.machine.commands[provided].code.run(&mut self.frame);
        if self.frame.has_news && !self.survives_news(provided, source.mark) {
            return Some(true);
        }
        (outcome == Outcome::Blocked).then_some(false)
    }

    #[inline(always)]
    fn prepare(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize, locals: usize) {
        if !self.clean {
            self.frame.load_state(source.bytes, source.len);
            self.clean = true;
        }
        self.frame.enter(pid, locals);
    }

    /// Tries one edge of the frame's process, on the frame's state.
    #[inline(always)]
    fn fire(&mut self, edge: &Edge, before: R::Mark) -> Fired<R::Mark> {
        let outcome = edge.code.run(&mut self.frame);
        if outcome == Outcome::Offered && edge.in_d_step {
            self.frame.fail(Fault::RendezvousInDStep);
        }
        if self.frame.has_news && !self.survives_news(edge.command, before) {
            return Fired::Failed;
        }
        if outcome == Outcome::Blocked {
            return Fired::Blocked;
        }
        self.clean = false;
        if edge.exit.place != 0 {
            self.frame.go_to(edge.exit.place);
            self.frame.forget(edge.exit.place);
        }
        if let Some(offset) = self.machine.last
            && edge.exit.turn != Turn::DStep
        {
            self.frame.bytes[self.frame.bases[0] + offset] = self.frame.pid as u8;
        }
        let mark = self.recorder.moved(before, edge.command, &mut self.frame);
        if outcome == Outcome::Offered { Fired::Offered(mark) } else { Fired::Moved(mark, edge.exit.turn) }
    }

    /// Reports what `command` has met. Returns whether its step goes on.
    #[cold]
    fn survives_news(&mut self, command: usize, before: R::Mark) -> bool {
        let news = self.frame.take_news();
        let truncated = &self.scheduler.truncations[command];
        let is_garbled =
            || self.scheduler.reduction.forgetting.as_ref().is_some_and(|it| it.garbled.contains(&command));
        if news.truncated && news.error.is_none() && !truncated.load(Relaxed) && !is_garbled() {
            truncated.store(true, Relaxed);
        }
        let survives = news.error.is_none();
        for fault in news.assertion_failed.then_some(Fault::Assertion).into_iter().chain(news.error) {
            self.fail_at(command, before, fault);
        }
        survives
    }

    fn fail_at(&mut self, command: usize, before: R::Mark, fault: Fault) {
        let events = self.frame.events.clone();
        let mark = self.recorder.moved(before, command, &mut self.frame);
        if fault == Fault::Assertion {
            self.frame.events = events;
        }
        self.fail(mark, fault);
    }

    #[cold]
    fn fail(&mut self, moves: R::Mark, fault: Fault) {
        self.clean = false;
        self.out.note(fault.finding());
        self.recorder.failed(moves, fault);
    }

    /// Makes the frame's state a successor.
    #[inline(always)]
    fn emit(&mut self, moves: R::Mark) {
        for bytes in self.scratch {
            self.frame.bytes[self.frame.bases[0]..][bytes.clone()].fill(0);
        }
        self.frame.bases[0] = self.frame.bytes.len();
        self.out.ends.push(self.frame.bytes.len());
        self.clean = false;
        self.recorder.arrived(moves);
    }

    /// Offers the frame's outgoing message to every process but the `sender`. Returns whether any accepts.
    #[inline(never)]
    fn handshake(&mut self, source: &Source<'_, 'm, R::Mark>, sender: usize, mark: R::Mark) -> bool {
        let wanted = listener(self.frame.outgoing.0);
        self.trace_listeners(source, wanted);
        if source.listeners & wanted == 0 {
            return false;
        }
        let mut bytes = mem::take(&mut self.half_done);
        bytes.clear();
        bytes.extend_from_slice(self.frame.state());
        let half_done = Source { bytes: &bytes, len: self.frame.len, mark, ..*source };
        mem::swap(&mut self.frame.offer, &mut self.frame.outgoing);
        self.clean = true;

        let mut accepted = false;
        for (pid, process) in source.processes.iter().enumerate() {
            if process.place.listens & wanted != 0 && pid != sender {
                accepted |= self.each_move(&half_done, pid, |edge| edge.listens & wanted != 0, |_, _| false);
            }
        }
        self.frame.offer.0 = 0;
        self.half_done = bytes;
        self.clean = false;
        accepted
    }
}
