//! The steps that no process takes: the ticks of the clock, and fault transitions such as a crash or a link's outage.
//!
//! A tick is a move like any other, so a system with a running timer has not stopped. A fault transition only *may*
//! happen, so whether the system has stopped is settled first, and a system that has stopped may also stay as it is.

use std::mem;

use spin_engine::system::Batch;

use super::{Recorder, Source, Stepper};
use crate::machine::frame::Outcome;
use crate::machine::{CLOCK, Environment};

impl<'m, R: Recorder> Stepper<'m, R> {
    /// Takes every first move of a model that has an `environment`, and tells `out` what kind of state it is in.
    #[inline(never)]
    pub(super) fn moves_within(
        &mut self,
        environment: &Environment,
        source: &Source<'_, 'm, R::Mark>,
        out: &mut Batch,
    ) {
        (self.frame.signals.is_urgent, self.frame.signals.sets_due_timer) = (false, false);
        let moved = self.all_moves(source);
        let uses_up_timer = moved && self.frame.signals.is_urgent && !self.frame.signals.sets_due_timer;
        let ticked = environment.tick.is_some_and(|tick| self.tick(source, tick));
        let stopped = !moved && !ticked && !self.last_resort(source);
        out.rests = stopped;
        out.may_lock_time = self.frame.signals.is_urgent && !uses_up_timer || self.endless.is_some();
        let mut struck = false;
        for &(pid, command) in &environment.fault_transitions {
            if self.attempt(source, pid, command) {
                let mark = self.recorder.struck(command, &mut self.frame);
                self.emit(mark);
                struck = true;
            }
        }
        if stopped && struck {
            self.frame.load_state(source.bytes, source.len);
            self.emit(source.mark);
        }
    }

    /// Lets time pass, if a timer is running and nobody waits on one that is due.
    fn tick(&mut self, source: &Source<'_, 'm, R::Mark>, command: usize) -> bool {
        self.probe_outranked_arms(source);
        if self.frame.signals.is_urgent {
            return false;
        }
        let ticked = self.attempt(source, CLOCK, command);
        if ticked {
            let mark = self.recorder.ticked(command, &mut self.frame);
            self.emit(mark);
        } else {
            self.recorder.clock_idles();
        }
        ticked
    }

    /// A process waits on the timers of a `biased` choice even if an earlier arm keeps theirs from being tried.
    fn probe_outranked_arms(&mut self, source: &Source<'_, 'm, R::Mark>) {
        let events = self.frame.events.take();
        for (pid, process) in source.processes.iter().enumerate() {
            for edge in process.location.edges.iter().skip(1).filter(|edge| edge.yields_from == 0) {
                self.prepare(source, pid, process.locals);
                self.clean = false;
                edge.code.run(&mut self.frame);
                drop((self.frame.take_news(), mem::take(&mut self.frame.choices)));
            }
        }
        self.frame.events = events;
    }

    /// Runs a command that is on no edge, and returns whether it has left a successor in the frame.
    fn attempt(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize, command: usize) -> bool {
        self.prepare(source, pid, source.processes.get(pid).map_or(0, |process| process.locals));
        self.clean = false;
        let outcome = self.machine.commands[command].code.run(&mut self.frame);
        (!self.frame.has_news || self.survives_news(command, source.mark)) && outcome == Outcome::Done
    }
}
