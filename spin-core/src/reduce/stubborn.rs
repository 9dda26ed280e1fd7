//! Partial-order reduction. `docs/reductions.md` has the argument.
//!
//! A set of processes is *stubborn* if nothing that the others can ever do conflicts with what these can do now
//! (Overman, 1981; Valmari, 1989). Then only their steps need be taken. Two things are done with that:
//!
//! - From a stored state, the steps of the smallest stubborn set are taken.
//! - After each, whatever process is stubborn by itself takes its steps at once, and the states on the way are not
//!   stored (Nalumasu and Gopalakrishnan, 2002). This is *statement merging*.
//!
//! No process may be put off for ever, so a set is used only if all its steps lower [`DependencyLookup::remaining`].
//! That makes the successors a function of the state alone, whatever the order of the search, the store or the number
//! of threads.

use hashbrown::HashSet;
use spin_engine::bits::ones;
use spin_engine::system::{Batch, Expander};

use super::cache::TransitionCache;
use super::lookup::DependencyLookup;
use super::{Independence, Tactics};
use crate::machine::dependencies::{Dependencies, Footprint};
use crate::machine::{Machine, Process};
use crate::reduce::Reduced;

/// A set of pids. The states that have more processes are not reduced.
type Pids = u64;

/// The most steps in a merge.
const MAX_MERGE: usize = 256;

/// The most steps that a process may have at one point of a merge that branches.
const MAX_BRANCHES: usize = 8;

/// Expands states of a scheduler that has an [`Independence`].
pub(crate) struct Reducer<'m> {
    machine: &'m Machine,
    cache: TransitionCache<'m>,
    lookup: DependencyLookup<'m>,
    independence: &'m Independence,
    tactics: Tactics,
    /// The processes that can crash.
    frail: Pids,
    /// Every step of the source, and for each process where its own end.
    steps: Batch,
    ends: Vec<usize>,
    /// The state that a merge has got to, its next step, and an earlier state that would show it to be going round.
    merged: Vec<u8>,
    next: Batch,
    milestone: Vec<u8>,
    /// The states from which it has still to go on.
    branches: Batch,
    forks: Vec<Fork>,
    pub(super) tally: Tally,
}

/// Where a branch of a merge starts.
#[derive(Clone, Copy, Default)]
struct Fork {
    depth: usize,
    /// A process that cannot merge stays that way while only those that are independent of it move.
    settled: Pids,
}

/// What a reducer has achieved.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) steps: usize,
    pub(super) skipped: usize,
    pub(super) merged: usize,
    /// The steps that were taken only to find that a process has several, and so cannot merge.
    pub(super) discarded: usize,
    /// How often a merge has gone round a whole cycle.
    pub(super) circled: usize,
    /// In a sample, the fingerprints of the states that merges have got to.
    pub(super) passed: Option<HashSet<u64>>,
    /// In a sample, by pid, the steps from stored states and the distinct states that it has merged to.
    pub(super) by_process: Vec<(usize, usize)>,
}

impl Expander for Reducer<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.cache.initial(out);
        // What creating the state has touched belongs to no step.
        let log = &mut self.cache.frame().log;
        log.attribute(0);
        log.drain_resources().for_each(drop);
        log.drain_targets().for_each(drop);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        out.forget_latest();
        let (mut steps, first) = (std::mem::take(&mut self.steps), out.len());
        let is_whole = self.take_steps(state, &mut steps);
        self.tally.count(&self.ends);
        if !self.take_stubborn_set(state, &mut steps, out) {
            out.truncate(first);
            if !is_whole {
                steps.clear();
                self.cache.expand(state, &mut steps);
                self.learn(state);
            }
            (out.endless, out.rests, out.may_lock_time) = (steps.endless, steps.rests, steps.may_lock_time);
            self.tally.steps += steps.len();
            for index in 0..steps.len() {
                if self.tactics.merge && !(steps.endless && index + 1 == steps.len()) {
                    self.merge(steps.state(index), out, &mut |_, _| {});
                } else {
                    out.push(steps.state(index));
                }
            }
        }
        steps.findings.drain(..).for_each(|finding| out.note(finding));
        self.steps = steps;
    }
}

impl<'m> Reducer<'m> {
    pub(crate) fn of(scheduler: &'m Reduced) -> Option<Self> {
        let (independence, tactics) = scheduler.reduction.partial_order.as_ref()?;
        let (mut cache, lookup) =
            (TransitionCache::new(scheduler, ()), DependencyLookup::new(&scheduler.machine, independence));
        cache.frame().log.log_resources(matches!(**independence, Independence::Learnt(..)));
        let (steps, ends, merged, next, milestone, branches, forks, tally) = Default::default();
        let victims = scheduler.machine.environment_groups().filter_map(|(pid, _)| Pids::checked_shl(1, pid as u32));
        let (tactics, frail) = (*tactics, victims.fold(0, |all, victim| all | victim));
        Some(Self {
            machine: &scheduler.machine,
            cache,
            lookup,
            independence,
            tactics,
            steps,
            ends,
            merged,
            next,
            milestone,
            branches,
            forks,
            frail,
            tally,
        })
    }

    /// Leaves the steps of each process in `steps`, if that is of any use. Returns whether they are all that `state` has.
    fn take_steps(&mut self, state: &[u8], steps: &mut Batch) -> bool {
        steps.clear();
        self.ends.clear();
        let (is_sample, has_environment) = (self.tally.passed.is_some(), self.machine.environment.is_some());
        if !self.tactics.choose && !is_sample {
            return false;
        }
        self.lookup.load(state);
        if has_environment && !is_sample && self.lookup.table.iter().all(|it| it.is_pinned() || it.is_done) {
            return false;
        }
        self.cache.expand_each(state, 0..self.lookup.table.len(), steps, |end| self.ends.push(end));
        self.learn(state);
        if steps.len() == 0 || steps.endless || steps.has_broken_step() {
            self.ends.clear();
        }
        !self.ends.is_empty() && !has_environment
    }

    /// Appends the successors by a stubborn set that leaves some steps out. Returns whether there is one that may be used.
    fn take_stubborn_set(&mut self, state: &[u8], steps: &mut Batch, out: &mut Batch) -> bool {
        let all = steps.len() + usize::from(self.machine.environment.is_some());
        let Some(set) = self.choose(all) else { return false };
        let (before, count, own) = (self.lookup.remaining(), self.ends.len(), steps.len());
        ones(set).for_each(|pid| self.take_faults(state, pid, count, steps));
        self.learn(state);
        if self.cache.is_audited {
            self.audit(state, set);
        }
        let (ends, mut taken) = (std::mem::take(&mut self.ends), 0);
        let mut indices = ones(set).flat_map(|pid| share(&ends, pid)).chain(own..steps.len());
        let advances = !steps.has_broken_step()
            && indices.all(|index| (taken += 1, self.merge(steps.state(index), out, &mut |_, _| {})).1 < before);
        drop(indices);
        self.ends = ends;
        if advances {
            self.tally.steps += steps.len();
            self.tally.skipped += steps.len() - taken;
        }
        advances
    }

    /// Appends the crashes and restarts of `pid`, which is one of this `count` of processes.
    fn take_faults(&mut self, state: &[u8], pid: usize, count: usize, out: &mut Batch) {
        for group in self.machine.environment.iter().flat_map(|it| it.faults_of(pid, count)) {
            self.cache.expand_each(state, group..group + 1, out, |_| {});
        }
    }

    /// The stubborn set with the fewest steps, if it has some, fewer than `all`, and none that the property can see.
    fn choose(&self, all: usize) -> Option<Pids> {
        let table = &self.lookup.table[..];
        if all < 2 || self.ends.is_empty() || table.len() > Pids::BITS as usize || !self.tactics.choose {
            return None;
        }
        let steps = |pid: usize| share(&self.ends, pid).len();
        let mut rivals = [None; Pids::BITS as usize];
        let (mut best, mut fewest, mut tried) = (None, all, 0);
        'seeds: for seed in (0..table.len()).filter(|&pid| steps(pid) > 0) {
            let (mut set, mut pending, mut count): (Pids, Pids, _) = (0, 1 << seed, 0);
            // A set that includes an earlier seed includes that seed's set, and so is no better.
            let earlier = tried;
            tried |= 1 << seed;
            while let Some(pid) = ones(pending).next() {
                let (dependencies, moves) =
                    (&table[pid], steps(pid) > 0 || table[pid].listens || self.frail >> pid & 1 == 1);
                (set, count) = (set | 1 << pid, count + steps(pid));
                let is_barred = dependencies.is_exposed || moves && dependencies.is_visible;
                if count >= fewest || is_barred || pending & earlier != 0 {
                    continue 'seeds;
                }
                let footprint = if moves { dependencies.now } else { dependencies.wake };
                pending = (pending | *rivals[pid].get_or_insert_with(|| conflicting(footprint, table))) & !set;
            }
            (best, fewest) = (Some(set), count);
        }
        best
    }

    /// Appends the states at which the merges from `state` end, and gives the highest rank among them. `visit` sees each
    /// state on the way, with the number of steps that lead to it.
    pub(crate) fn merge(&mut self, state: &[u8], out: &mut Batch, visit: &mut dyn FnMut(usize, &[u8])) -> u64 {
        self.merged.clear();
        self.merged.extend_from_slice(state);
        let mut fuel = if self.tactics.merge && !self.tally.discards_too_much() { MAX_MERGE } else { 0 };
        let (mut fork, mut highest) = (Fork::default(), 0);
        loop {
            visit(fork.depth, &self.merged);
            self.follow(fork, &mut fuel, visit);
            out.push(&self.merged);
            highest = highest.max(self.lookup.remaining());
            let Some(next) = self.forks.pop() else { return highest };
            self.merged.clear();
            self.merged.extend_from_slice(self.branches.state(self.forks.len()));
            self.branches.truncate(self.forks.len());
            fork = next;
        }
    }

    /// Takes lone steps from `self.merged`, and leaves there where they end, with the dependencies of that. Of several
    /// steps it takes the first, and leaves the others for later.
    #[inline]
    fn follow(&mut self, Fork { mut depth, mut settled }: Fork, fuel: &mut usize, visit: &mut dyn FnMut(usize, &[u8])) {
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
                self.tally.circled += 1;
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
                self.forks.push(Fork { depth, settled });
                *fuel -= 1;
            }
            self.tally.count_merged(pid, &self.next);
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
        let found = ones(loners(&self.lookup.table) & !*settled).find(|&pid| {
            next.clear();
            self.cache.expand_each(&state, pid..pid + 1, &mut next, |_| {});
            let can_move = next.len() > 0;
            if can_move && self.frail >> pid & 1 == 1 {
                self.take_faults(&state, pid, self.lookup.table.len(), &mut next);
            }
            self.learn(&state);
            let is_lone = can_move && next.len() <= most && next.findings.is_empty() && !next.endless;
            self.tally.discarded += if is_lone { 0 } else { next.len() };
            *settled |= Pids::from(!is_lone) << pid;
            is_lone
        });
        found.filter(|_| self.cache.is_audited).inspect(|&pid| self.audit(&state, 1 << pid));
        (self.merged, self.next) = (state, next);
        found
    }

    /// For tests. Checks that no other step disables the stubborn `set`, and that a step of the set which follows one
    /// could as well have come before it.
    #[cold]
    fn audit(&mut self, state: &[u8], set: Pids) {
        let before: HashSet<_> = self.steps_of(state, set).iter().flat_map(|it| self.steps_beside(it, set)).collect();
        let commutes = self.steps_beside(state, set).iter().all(|middle| {
            let after = self.steps_of(middle, set);
            !after.is_empty() && after.iter().all(|it| before.contains(it))
        });
        let is_stale = matches!(self.independence, Independence::Learnt(learnt) if learnt.is_stale());
        assert!(commutes || is_stale, "audit: the processes {set:#b} are not stubborn in {state:?}");
    }

    fn steps_of(&mut self, state: &[u8], pids: Pids) -> Vec<Vec<u8>> {
        let (mut steps, live) = (Batch::default(), self.machine.processes(state).count());
        for pid in ones(pids).filter(|&pid| pid < live) {
            self.cache.expand_each(state, pid..pid + 1, &mut steps, |_| {});
            self.take_faults(state, pid, live, &mut steps);
        }
        self.learn(state);
        steps.states().map(<[u8]>::to_vec).collect()
    }

    /// The successors by the processes that are not among `pids`, by the clock and by the network.
    fn steps_beside(&mut self, state: &[u8], pids: Pids) -> Vec<Vec<u8>> {
        let (mut others, mut all) = (self.steps_of(state, !pids), Batch::default());
        if self.machine.environment.is_some() {
            let own = self.steps_of(state, pids);
            self.cache.expand(state, &mut all);
            self.learn(state);
            others.extend(all.states().map(<[u8]>::to_vec).filter(|it| !own.contains(it)));
        }
        others
    }

    /// Compares what Rust code has done in `state` with what was assumed of it.
    #[inline]
    fn learn(&mut self, state: &[u8]) {
        let Independence::Learnt(learnt) = self.independence else { return };
        // Only a step that is already taken to touch everything gets as far as moving a process that it has started.
        let is_live = |it: &Process<'_>| !it.location.edges.is_empty() || it.location.crashed;
        let source =
            |pid| Some(self.machine.location_number(state, self.machine.processes(state).nth(pid).filter(is_live)?));
        let log = &mut self.cache.frame().log;
        for (pid, footprint) in log.drain_resources() {
            source(pid).inspect(|&source| learnt.note_footprint(source, footprint));
        }
        for (pid, target) in log.drain_targets() {
            source(pid).inspect(|&source| learnt.note_target(source, target as usize));
        }
    }
}

impl Tally {
    /// In a sample, counts the steps of each process, given where those end.
    fn count(&mut self, ends: &[usize]) {
        if self.passed.is_some() {
            self.by_process.resize(self.by_process.len().max(ends.len()), (0, 0));
            (0..ends.len()).for_each(|pid| self.by_process[pid].0 += share(ends, pid).len());
        }
    }

    #[inline]
    fn count_merged(&mut self, pid: usize, steps: &Batch) {
        self.merged += steps.len();
        if let Some(passed) = &mut self.passed {
            let is_new = passed.insert(spin_engine::hash::fingerprint(steps.state(0), 0));
            self.by_process.get_mut(pid).into_iter().for_each(|(_, merged)| *merged += usize::from(is_new));
        }
    }
}

/// The indices of the steps of `pid`, given where those of each process end.
fn share(ends: &[usize], pid: usize) -> std::ops::Range<usize> {
    pid.checked_sub(1).map_or(0, |elder| ends[elder])..ends[pid]
}

/// The processes that may ever do something which conflicts with `footprint`.
#[inline]
fn conflicting(footprint: Footprint, table: &[Dependencies]) -> Pids {
    table.iter().rev().fold(0, |pids, dependencies| pids << 1 | Pids::from(dependencies.future.conflicts(footprint)))
}

/// The processes that are stubborn by themselves, and invisible.
#[inline]
fn loners(table: &[Dependencies]) -> Pids {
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
        let may_move = !it.is_done || pid + 1 == table.len();
        pids | Pids::from(may_move && !it.is_pinned() && !it.now.conflicts(twice | once.without(it.future))) << pid
    })
}
