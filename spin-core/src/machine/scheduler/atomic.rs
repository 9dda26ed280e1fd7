//! The moves of a process that holds the turn, in an `atomic` or a `d_step`.

use std::mem;

use spin_engine::system::Finding;
use spin_lang::ir::Turn;

use super::moves::Fired;
use super::turns::{CycleDetector, Runaway};
use super::{Recorder, Source, Stepper};
use crate::machine::dependencies::Footprint;
use crate::machine::fault::Fault;
use crate::machine::{ControlLocation, Process};

impl<'m, R: Recorder> Stepper<'m, R> {
    /// Lets the frame's process go on while its moves are forced, in place and so with no copying.
    #[inline(never)]
    pub(super) fn keep_turn(&mut self, mut mark: R::Mark, mut turn: Turn) {
        let first_move = (self.frame.timeout, mem::take(&mut self.frame.offer.0));
        let mut detector = CycleDetector::default();
        loop {
            // `timeout` is true for one statement, and a whole `d_step` is one.
            self.frame.timeout &= turn == Turn::DStep;
            let location = &self.machine.locations[self.frame.location()];
            location.reach();
            let verdict = match turn == Turn::DStep || location.forced {
                true => detector.visit(self.frame.state()),
                false => self.turns.push(self.frame.state(), self.frame.pid, mark),
            };
            if let Err(runaway) = verdict {
                self.run_away(runaway, mark, turn);
                break;
            }
            if turn == Turn::Atomic && !location.forced {
                break;
            }
            match self.fire_first(location, mark) {
                Fired::Moved(next, Turn::Yield) => self.emit(next),
                Fired::Moved(next, next_turn) => {
                    (mark, turn) = (next, next_turn);
                    continue;
                }
                Fired::Blocked if turn == Turn::DStep => {
                    self.fail_at(location.edges[0].command, mark, Fault::DStepBlocks)
                }
                Fired::Blocked => self.emit(mark),
                Fired::Failed => {}
                Fired::Offered(_) => unreachable!("a location with a rendezvous send is not forced"),
            }
            break;
        }
        (self.frame.timeout, self.frame.offer.0) = first_move;
    }

    #[inline(always)]
    fn fire_first(&mut self, location: &ControlLocation, before: R::Mark) -> Fired<R::Mark> {
        for edge in &location.edges {
            match self.fire(edge, before) {
                Fired::Blocked => {}
                fired => return fired,
            }
        }
        Fired::Blocked
    }

    #[cold]
    fn run_away(&mut self, runaway: Runaway, moves: R::Mark, turn: Turn) {
        match runaway {
            Runaway::Cycle if turn == Turn::DStep => self.fail(moves, Fault::DStepLoops),
            Runaway::Cycle => self.endless = self.endless.or(Some(moves)),
            Runaway::TooLong => self.out.note(Finding::Abandoned),
        }
    }

    /// Follows the `atomic` runs that have reached a choice. Where the holder cannot go on, the turn lapses.
    #[inline(never)]
    pub(super) fn finish_turns(&mut self, starter: usize) {
        let (mut state, mut processes) = (mem::take(&mut self.held), mem::take(&mut self.holders));
        // `timeout` and `is_urgent` both speak of the first move of a step.
        let first_move = (mem::take(&mut self.frame.timeout), self.frame.signals.is_urgent);
        (self.frame.log.has_offered, self.frame.signals.holds_turn) = (false, true);
        while let Some(held) = self.turns.pop(&mut state) {
            let source = Source::new(self.machine, &state, &mut processes, held.mark);
            self.clean = false;
            if self.machine.priorities && self.is_preempted(&source, held.pid) || !self.moves(&source, held.pid) {
                self.prepare(&source, held.pid, 0);
                self.emit(held.mark);
            }
        }
        // Whether the turn lapses at an offer depends on where every other process is.
        if self.frame.log.has_offered {
            self.frame.log.add_resources(Footprint::EVERYTHING);
            self.frame.log.attribute(starter);
        }
        self.frame.signals.holds_turn = false;
        (self.frame.timeout, self.frame.signals.is_urgent) = first_move;
        (self.held, self.holders, self.clean) = (state, processes, false);
        self.endless = self.turns.finish().or(self.endless);
    }

    /// Whether a process of higher priority than `holder` has a move.
    fn is_preempted(&mut self, source: &Source<'_, 'm, R::Mark>, holder: usize) -> bool {
        self.frame.log.add_unknown();
        let mut rivals = (0..source.processes.len()).filter(|&pid| source.priority(pid) > source.priority(holder));
        rivals.any(|pid| {
            let Process { location, locals } = source.processes[pid];
            let held_back = location.provided.and_then(|provided| self.is_held_back(source, pid, provided));
            held_back.unwrap_or_else(|| {
                self.prepare(source, pid, locals);
                self.frame.can_move(pid, locals)
            })
        })
    }
}
