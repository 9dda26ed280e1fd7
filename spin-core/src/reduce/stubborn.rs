//! Partial-order reduction. `docs/reductions.md` has the argument.
//!
//! A set of processes is *stubborn* if nothing that the others can ever do conflicts with what these can do now
//! (Overman, 1981; Valmari, 1989). Then only their steps need be taken. Two things are done with that:
//!
//! - From a stored state, the steps of the smallest stubborn set are taken.
//! - After each, whatever process is stubborn by itself and has just one step takes it at once, and the states on the way
//!   are not stored (Nalumasu and Gopalakrishnan, 2002). This is *statement merging*.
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
use crate::machine::Machine;
use crate::machine::dependencies::{Dependencies, Footprint};
use crate::reduce::Reduced;

/// A set of pids. The states that have more processes are not reduced.
type Pids = u64;

/// The most steps in a merge.
const MAX_MERGE: usize = 256;

/// Expands states of a scheduler that has an [`Independence`].
pub(crate) struct Reducer<'m> {
    machine: &'m Machine,
    cache: TransitionCache<'m>,
    lookup: DependencyLookup<'m>,
    independence: &'m Independence,
    tactics: Tactics,
    /// Every step of the source, and for each process where its own end.
    steps: Batch,
    ends: Vec<usize>,
    /// The state that a merge has got to, its next step, and an earlier state that would show it to be going round.
    merged: Vec<u8>,
    next: Batch,
    milestone: Vec<u8>,
    pub(super) tally: Tally,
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
        self.cache.frame().log.attribute(0);
        self.cache.frame().log.drain_resources().for_each(drop);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        out.forget_latest();
        let mut steps = std::mem::take(&mut self.steps);
        let (first, chosen) = (out.len(), self.take_steps(state, &mut steps));
        steps.findings.drain(..).for_each(|finding| out.note(finding));
        self.tally.steps += steps.len();
        if self.tally.passed.is_some() {
            let counts = &mut self.tally.by_process;
            counts.resize(counts.len().max(self.ends.len()), (0, 0));
            (0..self.ends.len()).for_each(|pid| counts[pid].0 += share(&self.ends, pid).len());
        }
        if let Some(chosen) = chosen {
            let (before, ends) = (self.lookup.remaining(), std::mem::take(&mut self.ends));
            let advances = ones(chosen).flat_map(|pid| share(&ends, pid)).all(|index| {
                self.merge(steps.state(index), &mut |_| {});
                out.push(&self.merged);
                self.lookup.remaining() < before
            });
            self.ends = ends;
            if advances {
                self.tally.skipped += steps.len() - (out.len() - first);
                self.steps = steps;
                return;
            }
            out.truncate(first);
        }
        out.endless |= steps.endless;
        for index in 0..steps.len() {
            if self.tactics.merge && !(steps.endless && index + 1 == steps.len()) {
                self.merge(steps.state(index), &mut |_| {});
                out.push(&self.merged);
            } else {
                out.push(steps.state(index));
            }
        }
        self.steps = steps;
    }
}

impl<'m> Reducer<'m> {
    pub(crate) fn of(scheduler: &'m Reduced) -> Option<Self> {
        let (independence, tactics) = scheduler.reduction.partial_order.as_ref()?;
        let (mut cache, lookup) =
            (TransitionCache::new(scheduler, ()), DependencyLookup::new(&scheduler.machine, independence));
        cache.frame().log.log_resources(matches!(**independence, Independence::Learnt(..)));
        let (steps, ends, merged, next, milestone, tally) = Default::default();
        let tactics = *tactics;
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
            tally,
        })
    }

    /// Leaves every step of `state` in `steps`, and gives a stubborn set that has only some of them, if there is one.
    fn take_steps(&mut self, state: &[u8], steps: &mut Batch) -> Option<Pids> {
        steps.clear();
        self.ends.clear();
        let is_learnt = matches!(self.independence, Independence::Learnt(..));
        if self.tactics.choose || is_learnt {
            self.lookup.load(state);
            self.cache.expand_each(state, 0..self.lookup.table.len(), steps, |end| self.ends.push(end));
            self.learn(Some(state));
            if steps.len() > 0 && !steps.endless && !steps.has_broken_step() {
                let chosen = self.choose(steps.len());
                chosen.filter(|_| self.cache.is_audited).inspect(|&set| self.audit(state, set));
                return chosen;
            }
            steps.clear();
        }
        self.cache.expand(state, steps);
        self.learn(Some(state));
        None
    }

    /// The stubborn set with the fewest steps, if it has some, fewer than `all`, and none that the property can see.
    fn choose(&self, all: usize) -> Option<Pids> {
        let table = &self.lookup.table[..];
        if all < 2 || table.len() > Pids::BITS as usize || !self.tactics.choose {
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
                let (dependencies, moves) = (&table[pid], steps(pid) > 0 || table[pid].listens);
                (set, count) = (set | 1 << pid, count + steps(pid));
                if count >= fewest || moves && dependencies.is_visible || pending & earlier != 0 {
                    continue 'seeds;
                }
                let footprint = if moves { dependencies.now } else { dependencies.wake };
                pending = (pending | *rivals[pid].get_or_insert_with(|| conflicting(footprint, table))) & !set;
            }
            (best, fewest) = (Some(set), count);
        }
        best
    }

    /// Leaves in `self.merged` where a merge from `state` ends, with the dependencies of that. `visit` sees each state
    /// after the first.
    pub(crate) fn merge(&mut self, state: &[u8], visit: &mut dyn FnMut(&[u8])) {
        self.merged.clear();
        self.merged.extend_from_slice(state);
        self.lookup.load(state);
        if !self.tactics.merge || self.tally.discards_too_much() {
            return;
        }
        // A process that cannot merge stays that way while only those that are independent of it move.
        let (mut settled, mut lap): (Pids, usize) = (0, 0);
        for _ in 0..MAX_MERGE {
            let Some(pid) = self.lone_step(&mut settled) else { return };
            if lap == 0 || lap.is_power_of_two() {
                self.milestone.clone_from(&self.merged);
            }
            if self.next.bytes == self.milestone {
                (settled, lap) = (settled | 1 << pid, 0);
                self.tally.circled += 1;
                continue;
            }
            let (population, remaining) = (self.lookup.table.len(), self.lookup.remaining());
            self.lookup.load(&self.next.bytes);
            if !self.tactics.laps && self.lookup.table.len() == population && self.lookup.remaining() >= remaining {
                self.lookup.load(&self.merged);
                settled |= 1 << pid;
                continue;
            }
            std::mem::swap(&mut self.merged, &mut self.next.bytes);
            visit(&self.merged);
            settled = if self.lookup.table.len() == population { settled } else { 0 };
            lap += 1;
            self.tally.merged += 1;
            if let Some(passed) = &mut self.tally.passed {
                let is_new = passed.insert(spin_engine::hash::fingerprint(&self.merged, 0));
                self.tally.by_process.get_mut(pid).into_iter().for_each(|(_, merged)| *merged += usize::from(is_new));
            }
        }
    }

    /// Finds a process that is stubborn by itself and has one uneventful step, which it leaves in `self.next`.
    #[inline]
    fn lone_step(&mut self, settled: &mut Pids) -> Option<usize> {
        for pid in ones(loners(&self.lookup.table) & !*settled) {
            self.next.clear();
            self.cache.expand_each(&self.merged, pid..pid + 1, &mut self.next, |_| {});
            self.learn(None);
            if self.next.len() == 1 && self.next.findings.is_empty() && !self.next.endless {
                if self.cache.is_audited {
                    self.audit(&self.merged.clone(), 1 << pid);
                }
                return Some(pid);
            }
            self.tally.discarded += self.next.len();
            *settled |= 1 << pid;
        }
        None
    }

    /// For tests. Checks that no step of another process disables the stubborn `set`, and that a step of the set which
    /// follows one could as well have come before it.
    #[cold]
    fn audit(&mut self, state: &[u8], set: Pids) {
        let others = !set & (Pids::MAX >> (Pids::BITS as usize - self.lookup.table.len()));
        let [after_others, before_others] = [(others, set), (set, others)].map(|(first, second)| {
            let middles = self.successors(state, first);
            Vec::from_iter(middles.iter().map(|middle| self.successors(middle, second)))
        });
        let before_others: HashSet<_> = before_others.into_iter().flatten().collect();
        let commutes = after_others.iter().all(|it| !it.is_empty() && it.iter().all(|it| before_others.contains(it)));
        let is_stale = matches!(self.independence, Independence::Learnt(learnt) if learnt.is_stale());
        assert!(commutes || is_stale, "audit: the processes {set:#b} are not stubborn in {state:?}");
    }

    fn successors(&mut self, state: &[u8], pids: Pids) -> Vec<Vec<u8>> {
        let (mut steps, live) = (Batch::default(), self.machine.processes(state).count());
        ones(pids)
            .filter(|&pid| pid < live)
            .for_each(|pid| self.cache.expand_each(state, pid..pid + 1, &mut steps, |_| {}));
        self.learn(Some(state));
        steps.states().map(<[u8]>::to_vec).collect()
    }

    /// Compares what Rust code has touched with what was assumed of it, in `state` or else where merging has got to.
    #[inline]
    fn learn(&mut self, state: Option<&[u8]>) {
        let (machine, state) = (self.machine, state.unwrap_or(&self.merged));
        let Independence::Learnt(learnt) = self.independence else { return };
        for (pid, footprint) in self.cache.frame().log.drain_resources() {
            // Only a step that is already taken to touch everything gets as far as moving a process that it has started.
            match machine.processes(state).nth(pid).map(|process| machine.location_number(state, process)) {
                Some(location) if !learnt.covers(location, footprint) => learnt.note(location, footprint),
                _ => {}
            }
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
        pids | Pids::from(may_move && !it.is_visible && !it.now.conflicts(twice | once.without(it.future))) << pid
    })
}
