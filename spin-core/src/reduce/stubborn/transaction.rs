//! Transactions (Lipton, 1975), and what timers mean for the order of steps. Both are for Rust models.
//!
//! A *right mover* is a step that could as well come after any step of another process, as a receive can. So nothing is
//! lost if its process goes on at once, with a step of any kind. The sends that follow that are merged.

use spin_engine::system::Batch;

use super::{Pids, Reducer, Visit};
use crate::machine::scheduler::groups::USES_TIMER;
use crate::reduce::learnt::TimerWait;

/// The most steps that are taken for one transaction before its merges.
const MAX_STEPS: usize = 64;

impl<'m> Reducer<'m> {
    /// The processes of `state` whose steps are right movers.
    #[inline]
    pub(super) fn right_movers(&mut self, state: &[u8]) -> Pids {
        let Some(learnt) = self.independence.learnt().filter(|_| self.tactics.branch && self.continues_any_step())
        else {
            return 0;
        };
        let locations = (0..Pids::BITS as usize).zip(self.locations(state));
        let movers = locations.filter(|&(pid, at)| learnt.right_movers[at] && !self.uses_timer(state, pid, at));
        movers.fold(0, |all, (pid, _)| all | 1 << pid)
    }

    /// Appends where the step from `source` to `target` leads, given the processes whose steps are right `movers`.
    #[inline]
    pub(super) fn transact(&mut self, source: &[u8], target: &[u8], movers: Pids, out: &mut Batch, visit: Visit<'_>) {
        let has_moved = |&(pid, (from, to)): &(usize, (usize, usize))| movers >> (pid % 64) & 1 == 1 && to > from;
        let mut moves = self.locations(source).zip(self.locations(target)).take(Pids::BITS as usize).enumerate();
        match (movers != 0).then(|| moves.find(has_moved)).flatten() {
            Some((pid, _)) => self.go_on((source, target), pid, (0, &mut { MAX_STEPS }), out, visit),
            None => _ = self.merge(target, 0, out, visit),
        }
    }

    /// Has `pid` take its next steps, after a right mover from `source` to `state`. If it cannot, others must move first.
    fn go_on(
        &mut self,
        (source, state): (&[u8], &[u8]),
        pid: usize,
        (depth, fuel): (usize, &mut usize),
        out: &mut Batch,
        visit: Visit<'_>,
    ) {
        let (mut steps, at) = (self.spare.pop().unwrap_or_default(), self.location(state, pid));
        steps.clear();
        // A process that listens may be needed for the step of another.
        let can_move = self.machine.locations[at].listens == 0 && self.take_own_steps(state, pid, &mut steps);
        if !can_move || steps.len() > *fuel {
            self.merge(state, depth, out, visit);
            return self.spare.push(steps);
        }
        if self.cache.is_audited {
            self.audit_right_mover(source, state, pid);
        }
        visit(depth, state);
        *fuel -= steps.len();
        self.counts.count_merged(pid, &steps);
        let moves_right =
            self.independence.learnt().is_some_and(|it| it.right_movers[at]) && !self.uses_timer(state, pid, at);
        for target in steps.states() {
            match moves_right && self.location(target, pid) > at {
                true => self.go_on((state, target), pid, (depth + 1, fuel), out, visit),
                false => _ = self.merge(target, depth + 1, out, visit),
            }
        }
        self.spare.push(steps);
    }

    /// Whether the step from `source` to `target` may keep a tick from passing that could have come before it. The step
    /// is not one of a process that waits on a timer already.
    #[inline]
    pub(super) fn may_stop_clock(&mut self, source: &[u8], target: &[u8]) -> bool {
        let mut moves = self.locations(target).zip(self.locations(source).chain(std::iter::repeat(0))).enumerate();
        self.machine.has_timers() && moves.any(|(pid, (to, from))| to != from && self.uses_timer(target, pid, to))
    }

    /// Whether `pid`, at its `location`, waits on a timer in `state` or may come to by the steps of others.
    #[inline]
    fn uses_timer(&mut self, state: &[u8], pid: usize, location: usize) -> bool {
        match self.independence.learnt().map_or(TimerWait::Never, |learnt| learnt.timer_waits[location]) {
            TimerWait::Never => false,
            TimerWait::Maybe => true,
            TimerWait::OwnChoice => {
                let mut steps = self.spare.pop().unwrap_or_default();
                steps.clear();
                let firing = self.cache.expand_each(state, pid..pid + 1, &mut steps, |_| {});
                self.learn(state);
                self.spare.push(steps);
                firing & USES_TIMER != 0
            }
        }
    }

    /// The number of the location of each process.
    fn locations<'s>(&self, state: &'s [u8]) -> impl Iterator<Item = usize> + use<'s, 'm> {
        let machine = self.machine;
        machine.processes(state).map(move |process| machine.location_number(state, process))
    }

    fn location(&self, state: &[u8], pid: usize) -> usize {
        self.locations(state).nth(pid).expect("a Rust process is never removed")
    }
}
