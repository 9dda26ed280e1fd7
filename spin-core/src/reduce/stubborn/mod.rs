//! Partial-order reduction. `docs/reductions.md` has the argument.
//!
//! A set of processes is *stubborn* if nothing that the others can ever do conflicts with what these can do now
//! (Overman, 1981; Valmari, 1989). Then only their steps need be taken. A stored state takes the smallest such set, and
//! each step goes on as a [`merge`] or a [`transaction`].
//!
//! No process may be put off for ever, so a set is used only if all its steps lower [`DependencyLookup::remaining`].
//! That makes the successors a function of the state alone, whatever the order of the search, the store or the number
//! of threads.

mod audit;
mod merge;
mod transaction;

use hashbrown::HashSet;
use spin_engine::bits::ones;
use spin_engine::system::{Batch, Expander};

use self::merge::BranchStart;
use super::cache::TransitionCache;
use super::lookup::DependencyLookup;
use super::{Independence, Reduction, Tactics};
use crate::machine::dependencies::{Dependencies, Footprint};
use crate::machine::{Machine, Process};
use crate::reduce::Reduced;

/// A set of pids. The states that have more processes are not reduced.
type Pids = u64;

/// Is shown each state on the way to the successors of one, with the number of those before it on that way.
type Visit<'a> = &'a mut dyn FnMut(usize, &[u8]);

/// Expands states of a scheduler that has an [`Independence`].
pub(crate) struct Reducer<'m> {
    machine: &'m Machine,
    cache: TransitionCache<'m>,
    lookup: DependencyLookup<'m>,
    independence: &'m Independence,
    tactics: Tactics,
    reduction: &'m Reduction,
    /// The processes that can crash.
    crashable: Pids,
    /// Every step of the source, and for each process where its own end.
    steps: Batch,
    ends: Vec<usize>,
    /// The state that a merge has got to, its next step, and an earlier state that would show it to be going round.
    merged: Vec<u8>,
    next: Batch,
    milestone: Vec<u8>,
    /// The states from which a merge has still to go on.
    branches: Batch,
    branch_starts: Vec<BranchStart>,
    /// Batches that are not in use.
    spare: Vec<Batch>,
    pub(super) counts: StepCounts,
}

/// How many steps a reducer has met, left out and merged. A sample is judged by these.
#[derive(Default)]
pub(super) struct StepCounts {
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
        self.expand_visiting(state, out, &mut |_, _| {});
    }
}

impl<'m> Reducer<'m> {
    pub(crate) fn of(scheduler: &'m Reduced) -> Option<Self> {
        let (independence, tactics) = scheduler.reduction.partial_order.as_ref()?;
        let mut cache = TransitionCache::new(scheduler, ());
        cache.frame().log.log_resources(independence.learnt().is_some());
        let victims = scheduler.machine.environment_groups().filter_map(|(pid, _)| Pids::checked_shl(1, pid as u32));
        Some(Self {
            machine: &scheduler.machine,
            cache,
            lookup: DependencyLookup::new(&scheduler.machine, independence),
            independence,
            tactics: *tactics,
            reduction: &scheduler.reduction,
            crashable: victims.fold(0, |all, victim| all | victim),
            steps: Batch::default(),
            ends: Vec::new(),
            merged: Vec::new(),
            next: Batch::default(),
            milestone: Vec::new(),
            branches: Batch::default(),
            branch_starts: Vec::new(),
            spare: Vec::new(),
            counts: StepCounts::default(),
        })
    }

    #[inline]
    pub(crate) fn expand_visiting(&mut self, state: &[u8], out: &mut Batch, visit: Visit<'_>) {
        out.forget_latest();
        let (mut steps, first) = (std::mem::take(&mut self.steps), out.len());
        let is_whole = self.take_steps(state, &mut steps);
        self.counts.count(&self.ends);
        if !self.take_stubborn_set(state, &mut steps, out, visit) {
            out.truncate(first);
            if !is_whole {
                steps.clear();
                self.cache.expand(state, &mut steps);
                self.learn(state);
            }
            (out.endless, out.rests, out.may_lock_time) = (steps.endless, steps.rests, steps.may_lock_time);
            self.counts.steps += steps.len();
            // A last resort cannot be put off past a fault that gives the others something to do.
            let movers = if steps.times_out { 0 } else { self.right_movers(state) };
            for index in 0..steps.len() {
                if self.continues_any_step() && !(steps.endless && index + 1 == steps.len()) {
                    self.transact(state, steps.state(index), movers, out, visit);
                } else {
                    visit(0, steps.state(index));
                    out.push(steps.state(index));
                }
            }
        }
        steps.findings.drain(..).for_each(|finding| out.note(finding));
        self.steps = steps;
    }

    /// Whether a step that is in no stubborn set may be followed at once by others. An assumption may rule such a step out,
    /// and what lies beyond must then not count as reached.
    #[inline]
    fn continues_any_step(&self) -> bool {
        self.tactics.merge && !self.reduction.cuts_runs
    }

    /// Whether the assumptions are known to keep the steps that are taken to be invisible.
    #[inline]
    fn keeps_assumptions(&self) -> bool {
        !(self.reduction.cuts_runs && self.reduction.is_refuted())
    }

    /// Leaves the steps of each process in `steps`, if that is of any use. Returns whether they are all that `state` has.
    fn take_steps(&mut self, state: &[u8], steps: &mut Batch) -> bool {
        steps.clear();
        self.ends.clear();
        let (is_sample, has_environment) = (self.counts.passed.is_some(), self.machine.environment.is_some());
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
    fn take_stubborn_set(&mut self, state: &[u8], steps: &mut Batch, out: &mut Batch, visit: Visit<'_>) -> bool {
        // A set with the steps of all processes still leaves out the clock and the network, but transactions save more.
        let is_any_use = self.machine.environment.is_some() && !self.ends.is_empty() && self.right_movers(state) == 0;
        let all = steps.len() + usize::from(is_any_use);
        let Some(set) = self.choose(all) else { return false };
        let (before, count, own) = (self.lookup.remaining(), self.ends.len(), steps.len());
        ones(set).for_each(|pid| self.take_faults(state, pid, count, steps));
        self.learn(state);
        let ends = std::mem::take(&mut self.ends);
        let is_taken = |&index: &usize| index >= own || set >> ends.partition_point(|&end| end <= index) & 1 == 1;
        let mut indices = (0..steps.len()).filter(is_taken);
        let taken = indices.clone().count();
        let advances = !steps.has_broken_step()
            && self.keeps_assumptions()
            && !indices.clone().any(|index| self.may_stop_clock(state, steps.state(index)))
            // The cycle proviso.
            && indices.all(|index| self.merge(steps.state(index), 0, out, visit) < before);
        self.ends = ends;
        if advances {
            if self.cache.is_audited {
                self.audit(state, set);
            }
            self.counts.steps += steps.len();
            self.counts.skipped += steps.len() - taken;
        }
        advances
    }

    /// Appends all steps of `pid` to an empty `out`. Returns whether it has one that is no fault, and none is eventful.
    #[inline]
    fn take_own_steps(&mut self, state: &[u8], pid: usize, out: &mut Batch) -> bool {
        self.cache.expand_each(state, pid..pid + 1, out, |_| {});
        let can_move = out.len() > 0;
        if can_move && self.crashable >> pid & 1 == 1 {
            self.take_faults(state, pid, self.machine.processes(state).count(), out);
        }
        self.learn(state);
        can_move && out.findings.is_empty() && !out.endless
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
                let dependencies = &table[pid];
                let moves = steps(pid) > 0 || dependencies.listens || self.crashable >> pid & 1 == 1;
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

    /// Compares what Rust code has done in `state` with what was assumed of it.
    #[inline]
    fn learn(&mut self, state: &[u8]) {
        let Some(learnt) = self.independence.learnt() else { return };
        // Only a step that is already taken to touch everything gets as far as moving a process that it has started.
        let is_live = |it: &Process<'_>| !it.location.edges.is_empty() || it.location.crashed;
        let source =
            |pid| Some(self.machine.location_number(state, self.machine.processes(state).nth(pid).filter(is_live)?));
        let log = &mut self.cache.frame().log;
        for (pid, footprint) in log.drain_resources() {
            if let Some(source) = source(pid) {
                learnt.note_footprint(source, footprint);
            }
        }
        for (pid, target) in log.drain_targets() {
            if let Some(source) = source(pid) {
                learnt.note_target(source, target as usize);
            }
        }
    }
}

impl StepCounts {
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
            // The step that is being merged may have started the process.
            self.by_process.resize(self.by_process.len().max(pid + 1), (0, 0));
            self.by_process[pid].1 += usize::from(is_new);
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
