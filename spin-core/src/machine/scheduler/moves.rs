//! Which edges may fire in a state: guards, `else`, escapes, rendezvous, `timeout` and priorities.

use std::mem;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use spin_engine::system::Finding;
use spin_engine::watchdog;
use spin_lang::ir::Turn;

use super::faults::{FAULT_DECIDES, FaultAudit};
use super::runs::Fork;
use super::turns::PATIENCE;
use super::{Recorder, Source, Stepper};
use crate::machine::fault::Fault;
use crate::machine::frame::Outcome;
use crate::machine::{Edge, Listeners, Process, listener};

/// What came of trying an edge.
pub(super) enum Fired<M> {
    Blocked,
    /// It ended in a run-time error, which counts as a move but leads nowhere.
    Failed,
    Moved(M, Turn),
    Offered(M),
}

impl<'m, R: Recorder> Stepper<'m, R> {
    /// Takes the moves of every process that may move. Returns whether there were any.
    #[inline(always)]
    pub(super) fn all_moves(&mut self, source: &Source<'_, 'm, R::Mark>) -> bool {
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
        self.machine.fire_by_priority(source.bytes, |pid| self.steps_out_of_line(source, pid))
    }

    /// With nothing else to do, `timeout` is true. With still nothing, the system has stopped. Returns whether it moves.
    #[inline(never)]
    pub(super) fn last_resort(&mut self, source: &Source<'_, 'm, R::Mark>) -> bool {
        self.frame.timeout = true;
        let moved = self.all_moves(source);
        (self.frame.timeout, self.out.times_out) = (false, moved);
        let may_stop = || source.processes.iter().all(|process| process.location.marks.end);
        if !moved && (!may_stop() || self.machine.has_stray_message(source.bytes)) {
            self.out.note(Finding::InvalidEnd);
        }
        moved
    }

    #[inline(never)]
    pub(super) fn steps_out_of_line(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize) -> bool {
        self.steps(source, pid)
    }

    /// Takes the moves of one process. Returns whether it had any.
    #[inline(always)]
    pub(super) fn moves(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize) -> bool {
        self.moves_among(source, pid, source.processes[pid].location.needs, |_| true)
    }

    /// Takes the moves whose edges have an index that `is_wanted`, and have these `needs` between them.
    #[inline(always)]
    fn moves_among(
        &mut self,
        source: &Source<'_, 'm, R::Mark>,
        pid: usize,
        needs: Listeners,
        is_wanted: impl Fn(usize) -> bool,
    ) -> bool {
        self.trace_listeners(source, needs);
        let worth = |index, edge: &Edge| is_wanted(index) && edge.needs & source.listeners != 0;
        needs & source.listeners != 0
            && self.each_move(source, pid, worth, |this, mark| this.handshake(source, pid, mark))
    }

    /// Takes the steps of a process that start with the edges of one `bundle`. Returns whether it had any.
    pub(super) fn steps_of_bundle(
        &mut self,
        source: &Source<'_, 'm, R::Mark>,
        pid: usize,
        bundle: &Range<usize>,
    ) -> bool {
        let needs = source.processes[pid].location.edges[bundle.clone()].iter().fold(0, |all, edge| all | edge.needs);
        let moved = self.moves_among(source, pid, needs, |index| bundle.contains(&index));
        self.finish_turns(pid);
        moved
    }

    /// Notes that the step depends on where those processes are that may ever listen on `channels`.
    #[inline(always)]
    fn trace_listeners(&self, source: &Source<'_, 'm, R::Mark>, channels: Listeners) {
        if self.frame.log.is_traced() {
            let header = self.machine.location_width as usize;
            let may_listen = |it: &&Process<'_>| self.machine.proctype(**it).listens & channels != 0;
            source.processes.iter().filter(may_listen).for_each(|it| self.frame.log.read(it.locals - header, header));
        }
    }

    /// Tries those edges of a process that are `worth` it and that no earlier edge disables.
    #[inline(always)]
    fn each_move(
        &mut self,
        source: &Source<'_, 'm, R::Mark>,
        pid: usize,
        worth: impl Fn(usize, &Edge) -> bool,
        offer: impl Fn(&mut Self, R::Mark) -> bool,
    ) -> bool {
        let Process { location, locals } = source.processes[pid];
        if let Some(provided) = location.provided
            && let Some(moved) = self.is_held_back(source, pid, provided)
        {
            return moved;
        }
        // One more than the index of the latest executable edge.
        let (mut executable, mut met) = (0, false);
        for (count, edge) in (1..).zip(&location.edges) {
            let Some(is_allowed) = edge.precedence.allows(executable) else { break };
            if !is_allowed || !worth(count as usize - 1, edge) {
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
                Fired::Moved(mark, _) if executable > 0 && location.deterministic => {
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
        let (mut moved, mut audit, mut witness) = (false, FaultAudit::default(), None);
        let mut fork = Fork::default();
        for round in 0.. {
            if self.is_cut_short(round) {
                return true;
            }
            self.prepare(source, pid, source.processes[pid].locals);
            self.clean = false;
            let outcome = match &mut self.runs {
                Some(runs) => runs.run(edge, &mut self.frame, (source.bytes, source.processes), &mut fork),
                None => edge.code.run(&mut self.frame),
            };
            let fired = self.conclude(edge, outcome, source.mark);
            self.frame.log.attribute(pid);
            let has_passed = match fired {
                Fired::Blocked => {
                    self.frame.log.drain_writes().for_each(drop);
                    false
                }
                Fired::Failed => {
                    moved = true;
                    true
                }
                Fired::Offered(mark) => {
                    self.frame.log.has_offered = true;
                    let choices = mem::take(&mut self.frame.choices);
                    let is_accepted = self.handshake(source, pid, mark);
                    self.frame.choices = choices;
                    if is_accepted {
                        (*met, witness) = (true, Some(mark));
                    }
                    is_accepted
                }
                // An abort may strike, but the later arms may be taken instead.
                Fired::Moved(mark, _) if self.frame.signals.aborts => {
                    self.emit(mark);
                    *met = true;
                    false
                }
                Fired::Moved(mark, _) => {
                    let signals = &self.frame.signals;
                    moved |= !signals.gives_way;
                    *met |= signals.gives_way && !(signals.holds_turn && signals.may_be_early);
                    if self.frame.signals.keeps_turn {
                        self.keep_turn(mark, Turn::Atomic)
                    } else {
                        self.emit(mark)
                    }
                    witness = Some(mark);
                    true
                }
            };
            if !audit.advance(&mut self.frame.choices, has_passed) {
                break;
            }
        }
        if let Some(mark) = witness.filter(|_| audit.depends_on_fault()) {
            self.fail(mark, Fault::Panic(FAULT_DECIDES.to_owned()));
        }
        moved
    }

    /// Abandons a step that has had so many combinations of choices, if the limits of the check say so.
    #[inline]
    pub(super) fn is_cut_short(&mut self, round: usize) -> bool {
        let is_too_large = || !watchdog::has_room_for(self.frame.size() + size_of_val(&self.out.ends[..]));
        let is_cut = watchdog::is_overdue() || round > PATIENCE && (watchdog::is_stopped() || is_too_large());
        if is_cut {
            self.frame.choices = Default::default();
            self.out.note(Finding::Abandoned);
        }
        is_cut
    }

    /// If the `provided` clause of a process keeps it from moving, gives whether that is by a run-time error.
    #[inline(never)]
    pub(super) fn is_held_back(
        &mut self,
        source: &Source<'_, 'm, R::Mark>,
        pid: usize,
        provided: usize,
    ) -> Option<bool> {
        self.prepare(source, pid, source.processes[pid].locals);
        let outcome = self.machine.commands[provided].code.run(&mut self.frame);
        if self.frame.has_news && !self.survives_news(provided, source.mark) {
            return Some(true);
        }
        (outcome == Outcome::Blocked).then_some(false)
    }

    #[inline(always)]
    pub(super) fn prepare(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize, locals: usize) {
        if !self.clean {
            self.frame.load_state(source.bytes, source.len);
            self.clean = true;
        }
        self.frame.enter(pid, locals);
    }

    /// Tries one edge of the frame's process, on the frame's state.
    #[inline(always)]
    pub(super) fn fire(&mut self, edge: &Edge, before: R::Mark) -> Fired<R::Mark> {
        let outcome = edge.code.run(&mut self.frame);
        self.conclude(edge, outcome, before)
    }

    /// Finishes the move along an `edge` whose code has had this `outcome`.
    #[inline(always)]
    fn conclude(&mut self, edge: &Edge, outcome: Outcome, before: R::Mark) -> Fired<R::Mark> {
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
        if edge.exit.location != 0 {
            self.frame.go_to(edge.exit.location);
            self.frame.forget(edge.exit.location);
        }
        if let Some(offset) = self.machine.last
            && edge.exit.turn != Turn::DStep
        {
            self.frame.overwrite(offset..offset + 1)[0] = self.frame.pid as u8;
        }
        let mark = self.recorder.moved(before, edge.command, &mut self.frame);
        if outcome == Outcome::Offered { Fired::Offered(mark) } else { Fired::Moved(mark, edge.exit.turn) }
    }

    /// Reports what `command` has met. Returns whether its step goes on.
    #[cold]
    pub(super) fn survives_news(&mut self, command: usize, before: R::Mark) -> bool {
        let news = self.frame.take_news();
        let truncated = &self.scheduler.truncations[command];
        let is_garbled = || self.dead.is_some_and(|it| it.garbled.contains(&command));
        if news.truncated && news.error.is_none() && !truncated.load(Relaxed) && !is_garbled() {
            truncated.store(true, Relaxed);
        }
        let survives = news.error.is_none();
        let assertion = news.assertion_failed.then_some(Fault::Assertion);
        for fault in assertion.into_iter().chain(news.broken_reservation).chain(news.error) {
            self.fail_at(command, before, fault);
        }
        survives
    }

    pub(super) fn fail_at(&mut self, command: usize, before: R::Mark, fault: Fault) {
        let events = self.frame.events.clone();
        let mark = self.recorder.moved(before, command, &mut self.frame);
        if fault.is_assertion() {
            self.frame.events = events;
        }
        self.fail(mark, fault);
    }

    #[cold]
    pub(super) fn fail(&mut self, moves: R::Mark, fault: Fault) {
        self.clean = false;
        self.out.note(fault.finding());
        self.recorder.failed(moves, fault);
    }

    /// Makes the frame's state a successor.
    #[inline(always)]
    pub(super) fn emit(&mut self, moves: R::Mark) {
        self.out.ends.push(self.frame.finish_state(self.scratch));
        self.clean = false;
        if R::HAS_LABELS {
            self.out.labels.push(R::label(moves));
        }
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
            if process.location.listens & wanted != 0 && pid != sender {
                accepted |= self.each_move(&half_done, pid, |_, edge| edge.listens & wanted != 0, |_, _| false);
            }
        }
        self.frame.offer.0 = 0;
        self.half_done = bytes;
        self.clean = false;
        accepted
    }
}
