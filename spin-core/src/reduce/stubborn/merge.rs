//! Statement merging (Nalumasu and Gopalakrishnan, 2002). After each step, whatever process is stubborn by itself takes its
//! steps at once, and the states on the way are not stored.

use spin_engine::bits::ones;
use spin_engine::system::Batch;

use super::{Pids, Reducer, Visit};
use crate::machine::dependencies::{Dependencies, Footprint};

/// The most steps in a merge.
const MAX_MERGE: usize = 256;

/// The most steps that a process may have at one point of a merge that branches.
const MAX_BRANCHES: usize = 8;

/// Where a branch of a merge starts.
#[derive(Clone, Copy)]
pub(super) struct BranchStart {
    depth: usize,
    /// A process that cannot merge stays that way while only those that are independent of it move.
    settled: Pids,
}

impl Reducer<'_> {
    /// Appends the states at which the merges from `state` end, and gives the highest rank among them. So many steps
    /// as `depth` have led to it.
    pub(super) fn merge(&mut self, state: &[u8], depth: usize, out: &mut Batch, visit: Visit<'_>) -> u64 {
        self.merged.clear();
        self.merged.extend_from_slice(state);
        let mut fuel = if self.tactics.merge && !self.counts.discards_too_much() { MAX_MERGE } else { 0 };
        let (mut start, mut highest) = (BranchStart { depth, settled: 0 }, 0);
        loop {
            visit(start.depth, &self.merged);
            self.follow(start, &mut fuel, visit);
            out.push(&self.merged);
            highest = highest.max(self.lookup.remaining());
            let Some(next) = self.branch_starts.pop() else { return highest };
            self.merged.clear();
            self.merged.extend_from_slice(self.branches.state(self.branch_starts.len()));
            self.branches.truncate(self.branch_starts.len());
            start = next;
        }
    }

    /// Takes lone steps from `self.merged`, and leaves there where they end, with the dependencies of that. Of several
    /// steps it takes the first, and leaves the others for later.
    #[inline]
    fn follow(&mut self, BranchStart { mut depth, mut settled }: BranchStart, fuel: &mut usize, visit: Visit<'_>) {
        self.lookup.load(&self.merged);
        let mut lap: usize = 0;
        while let Some(left) = fuel.checked_sub(1) {
            *fuel = left;
            let Some(pid) = self.lone_steps(&mut settled, left) else { return };
            if lap == 0 || lap.is_power_of_two() {
                self.milestone.clone_from(&self.merged);
            }
            if self.next.state(0) == self.milestone {
                (settled, lap) = (settled | 1 << pid, 0);
                self.counts.circled += 1;
                continue;
            }
            let (population, remaining) = (self.lookup.table.len(), self.lookup.remaining());
            let mut closes_lap = false;
            for index in (0..self.next.len()).rev() {
                self.lookup.load(self.next.state(index));
                let has_same_processes = self.lookup.table.len() == population;
                closes_lap |= has_same_processes && self.lookup.remaining() >= remaining;
                settled = if has_same_processes { settled } else { 0 };
            }
            if closes_lap && !self.tactics.laps {
                self.lookup.load(&self.merged);
                settled |= 1 << pid;
                continue;
            }
            (depth, lap) = (depth + 1, lap + 1);
            for state in self.next.states().skip(1) {
                self.branches.push(state);
                self.branch_starts.push(BranchStart { depth, settled });
                *fuel -= 1;
            }
            self.counts.count_merged(pid, &self.next);
            self.next.truncate(1);
            std::mem::swap(&mut self.merged, &mut self.next.bytes);
            visit(depth, &self.merged);
        }
    }

    /// Finds a process that is stubborn by itself and has only uneventful steps, which it leaves in `self.next`. There are
    /// at most `spare` besides the first.
    #[inline]
    fn lone_steps(&mut self, settled: &mut Pids, spare: usize) -> Option<usize> {
        let (state, mut next) = (std::mem::take(&mut self.merged), std::mem::take(&mut self.next));
        let most = if self.tactics.branch { MAX_BRANCHES.min(spare + 1) } else { 1 };
        let found = ones(loners(&self.lookup.table, self.tactics.laps) & !*settled).find(|&pid| {
            next.clear();
            let is_lone = self.take_own_steps(&state, pid, &mut next)
                && next.len() <= most
                && self.keeps_assumptions()
                && !next.states().any(|target| self.may_stop_clock(&state, target));
            self.counts.discarded += if is_lone { 0 } else { next.len() };
            *settled |= Pids::from(!is_lone) << pid;
            is_lone
        });
        if let Some(pid) = found
            && self.cache.is_audited
        {
            self.audit(&state, 1 << pid);
        }
        (self.merged, self.next) = (state, next);
        found
    }
}

/// The processes that are stubborn by themselves, and invisible. One that can only loop counts if a merge may close `laps`.
#[inline]
fn loners(table: &[Dependencies], laps: bool) -> Pids {
    if table.len() > Pids::BITS as usize {
        return 0;
    }
    let (mut once, mut twice) = (Footprint::default(), Footprint::default());
    for dependencies in table {
        twice |= once.within(dependencies.future);
        once |= dependencies.future;
    }
    table.iter().enumerate().fold(0, |pids, (pid, it)| {
        // Only the youngest can end.
        let may_move = (!it.is_done || pid + 1 == table.len()) && (laps || !it.only_loops);
        pids | Pids::from(may_move && !it.is_pinned() && !it.now.conflicts(twice | once.without(it.future))) << pid
    })
}
