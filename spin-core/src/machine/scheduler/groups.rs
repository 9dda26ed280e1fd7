//! The *groups* of a state's steps, and the rules that say which of them fire.
//!
//! The steps of each process are a group, and so are the tick of the clock and each fault transition, such as a crash or
//! a link's outage. A group can be fired alone, and is what the transition cache has entries for.
//!
//! A tick is a move like any other, so a system with a running timer has not stopped. A fault transition only *may*
//! happen, so whether the system has stopped is settled first, and a system that has stopped may also stay as it is.

use std::ops::Range;

use spin_engine::system::Batch;

use super::{Recorder, Source, Stepper};
use crate::machine::frame::Outcome;
use crate::machine::{CLOCK, ControlLocation, Environment, Machine};

/// What firing some groups has shown, as a set of these flags.
pub(crate) type Firing = u8;

/// Some group has a step.
pub(crate) const MOVED: Firing = 1;
/// A step has waited on a timer that is due.
pub(crate) const MET_DUE_TIMER: Firing = 2;
/// A step has set a timer to 0 ticks.
pub(crate) const SET_DUE_TIMER: Firing = 4;
/// A process waits on a timer that is due, if only in an arm that an earlier one outranks.
pub(crate) const URGENT: Firing = 8;
/// A process sets, cancels or waits on any timer.
pub(crate) const USES_TIMER: Firing = 16;

/// A part of expanding a state.
pub(crate) enum Action {
    /// Fire the group that has this number. Those of the environment are numbered after the processes.
    Fire(usize),
    /// Fire the processes with `timeout` true.
    TimeOut,
    /// Make the state its own successor.
    Stay,
    /// Time can pass, but no timer is running.
    Idle,
}

impl Environment {
    /// The pid and the command of each of its groups. The tick is first.
    pub(crate) fn groups(&self) -> impl Iterator<Item = (usize, usize)> {
        self.tick.map(|command| (CLOCK, command)).into_iter().chain(self.fault_transitions.iter().copied())
    }

    /// The groups of the fault transitions that befall `pid`, in a state that has this `count` of processes.
    pub(crate) fn faults_of(&self, pid: usize, count: usize) -> impl Iterator<Item = usize> {
        (count..).zip(self.groups()).filter(move |(_, (victim, _))| *victim == pid).map(|(group, _)| group)
    }

    /// Has the rest of a state's steps taken, once its `count` of `processes` have fired. Returns whether it has stopped,
    /// and whether it may be a time-lock.
    #[inline(always)]
    pub(crate) fn follow(
        &self,
        count: usize,
        processes: Firing,
        mut act: impl FnMut(Action) -> Firing,
    ) -> (bool, bool) {
        let mut all = processes;
        if self.tick.is_some() && processes & URGENT == 0 {
            all |= match act(Action::Fire(count)) {
                0 => act(Action::Idle),
                ticked => ticked,
            };
        }
        if all & MOVED == 0 {
            all |= act(Action::TimeOut);
        }
        let (stopped, first) = (all & MOVED == 0, count + usize::from(self.tick.is_some()));
        let struck = (first..first + self.fault_transitions.len()).fold(0, |any, group| any | act(Action::Fire(group)));
        if stopped && struck != 0 {
            act(Action::Stay);
        }
        let uses_up_timer = processes & (MOVED | MET_DUE_TIMER | SET_DUE_TIMER) == MOVED | MET_DUE_TIMER;
        (stopped, all & URGENT != 0 && !uses_up_timer)
    }
}

impl ControlLocation {
    /// Its edges in *bundles*: the shortest runs of which none depends on whether an edge of another is executable.
    pub(crate) fn bundles(&self) -> Vec<Range<usize>> {
        let (mut bundles, mut is_tied) = (Vec::<Range<usize>>::new(), self.deterministic);
        for (index, edge) in self.edges.iter().enumerate() {
            is_tied |= edge.precedence.after_escape;
            let mut start = if is_tied { 0 } else { edge.precedence.yields_from.map_or(index, |from| from as usize) };
            while let Some(earlier) = bundles.pop_if(|earlier| earlier.end > start) {
                start = start.min(earlier.start);
            }
            bundles.push(start..index + 1);
        }
        bundles
    }
}

impl Machine {
    /// Fires the processes of `state` by falling priority, until some have moved.
    pub(crate) fn fire_by_priority(&self, state: &[u8], mut fire: impl FnMut(usize) -> bool) -> bool {
        let processes = self.processes(state).inspect(|process| process.location.reach());
        let mut pids: Vec<_> = processes.map(|process| std::cmp::Reverse(state[process.locals])).zip(0..).collect();
        pids.sort_unstable();
        pids.chunk_by(|a, b| a.0 == b.0).any(|peers| peers.iter().fold(false, |any, &(_, pid)| fire(pid) | any))
    }
}

impl<'m, R: Recorder> Stepper<'m, R> {
    /// Appends the steps of one `action`, but none for an `atomic` run that never ends.
    pub(crate) fn act_on(&mut self, state: &[u8], action: Action, out: &mut Batch) -> Firing {
        let firing = self.with_source(state, out, |this, source| this.act(source, action));
        out.endless |= self.endless.take().is_some();
        firing
    }

    /// Like [`Self::act_on`], for the steps of a process that start in one `bundle`.
    pub(crate) fn act_on_bundle(&mut self, state: &[u8], pid: usize, bundle: &Range<usize>, out: &mut Batch) -> Firing {
        let firing = self.with_source(state, out, |this, source| {
            let firing = this.noting_timers(|this| this.steps_of_bundle(source, pid, bundle));
            firing | if bundle.start == 0 && this.machine.has_timers() { this.outranked(source, pid) } else { 0 }
        });
        out.endless |= self.endless.take().is_some();
        firing
    }

    /// Takes every first move of a model that has an `environment`.
    #[inline(never)]
    pub(super) fn moves_within(&mut self, environment: &Environment, source: &Source<'_, 'm, R::Mark>) -> (bool, bool) {
        let processes = (0..source.processes.len()).fold(0, |all, pid| all | self.fire_process(source, pid));
        let (stopped, may_lock_time) =
            environment.follow(source.processes.len(), processes, |action| self.act(source, action));
        (stopped, may_lock_time || self.endless.is_some())
    }

    #[inline(always)]
    fn fire_process(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize) -> Firing {
        if !self.machine.has_timers() {
            return self.steps(source, pid).into();
        }
        let firing = self.noting_timers(|this| this.steps_out_of_line(source, pid));
        firing | self.outranked(source, pid)
    }

    fn outranked(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize) -> Firing {
        self.noting_timers(|this| this.try_outranked_arms(source, pid)) & (URGENT | USES_TIMER)
    }

    fn noting_timers(&mut self, fire: impl FnOnce(&mut Self) -> bool) -> Firing {
        (self.frame.signals.is_urgent, self.frame.signals.sets_due_timer) = (false, false);
        self.frame.signals.uses_timer = false;
        let moved = Firing::from(fire(self)) | if self.frame.signals.uses_timer { USES_TIMER } else { 0 };
        let met = if self.frame.signals.is_urgent { MET_DUE_TIMER | URGENT } else { 0 };
        moved | met | if self.frame.signals.sets_due_timer { SET_DUE_TIMER } else { 0 }
    }

    /// A process waits on the timers of a `biased` choice even if an earlier arm keeps theirs from being tried.
    fn try_outranked_arms(&mut self, source: &Source<'_, 'm, R::Mark>, pid: usize) -> bool {
        let (events, process) = (self.frame.events.take(), source.processes[pid]);
        for edge in process.location.edges.iter().skip(1).filter(|edge| edge.precedence.yields_from == Some(0)) {
            self.prepare(source, pid, process.locals);
            self.clean = false;
            edge.code.run(&mut self.frame);
            self.frame.log.attribute(pid);
            self.frame.log.drain_writes().for_each(drop);
            self.frame.take_news();
            self.frame.choices = Default::default();
        }
        self.frame.events = events;
        false
    }

    fn act(&mut self, source: &Source<'_, 'm, R::Mark>, action: Action) -> Firing {
        match action {
            Action::Fire(group) => {
                return match group.checked_sub(source.processes.len()) {
                    None => self.fire_process(source, group),
                    Some(index) => self.fire_environment(source, index).into(),
                };
            }
            Action::TimeOut => return self.noting_timers(|this| this.last_resort(source)),
            Action::Stay => self.stay(source, source.mark),
            Action::Idle => self.recorder.clock_idles(),
        }
        0
    }

    fn fire_environment(&mut self, source: &Source<'_, 'm, R::Mark>, index: usize) -> bool {
        let (pid, command) = self.machine.environment_groups().nth(index).expect("the environment has that group");
        let mut has_moved = false;
        // What a process drops as it crashes may choose.
        loop {
            self.prepare(source, pid, source.processes.get(pid).map_or(0, |process| process.locals));
            (self.clean, self.frame.signals.stride) = (false, self.scheduler.stride);
            let outcome = self.machine.commands[command].code.run(&mut self.frame);
            self.frame.log.attribute(pid);
            if (!self.frame.has_news || self.survives_news(command, source.mark)) && outcome == Outcome::Done {
                let mark = self.recorder.befell(command, &mut self.frame);
                self.emit(mark);
                has_moved = true;
            }
            if !self.frame.choices.advance() {
                return has_moved;
            }
        }
    }
}
