//! Partial-order reduction. `docs/reductions.md` has the argument.
//!
//! A set of processes is *stubborn* if nothing that the others can ever do conflicts with what these can do now
//! (Overman, 1981; Valmari, 1989). Then only their steps need be taken. Two things are done with that:
//!
//! - From a stored state, the steps of the smallest stubborn set are taken.
//! - After each, whatever process is stubborn by itself and has just one step takes it at once, and the states on the way
//!   are not stored (Nalumasu and Gopalakrishnan, 2002). This is the *rush*, and it is what merges local statements.
//!
//! No process may be put off for ever, so a set is used only if all its steps lower [`Survey::remaining`]. That makes the
//! successors a function of the state alone, whatever the order of the search, the store or the number of threads.

use hashbrown::HashSet;

use super::footprint::{Footprint, Outlook};
use super::survey::Survey;
use super::{Independence, Tactics};
use crate::bits::ones;
use crate::semantics::Scheduler;
use crate::semantics::memo::Memo;
use crate::system::{Batch, Expander};

/// A set of pids. The states that have more processes are not reduced.
type Pids = u64;

/// The most steps in a rush.
const MAX_RUSH: usize = 256;

/// Expands states of a scheduler that has an [`Independence`].
pub(in crate::semantics) struct Reducer<'m> {
    memo: Memo<'m>,
    survey: Survey<'m>,
    independence: &'m Independence,
    tactics: Tactics,
    /// Every step of the source, and for each process where its own end.
    steps: Batch,
    ends: Vec<usize>,
    /// The state that a rush has got to, its next step, and an earlier state that would show it to be going round.
    rushed: Vec<u8>,
    next: Batch,
    milestone: Vec<u8>,
    pub(super) tally: Tally,
}

/// What a reducer has achieved.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) steps: usize,
    pub(super) skipped: usize,
    pub(super) rushed: usize,
    /// The steps that were taken only to find that a process has several, and so cannot rush.
    pub(super) discarded: usize,
    /// How often a rush has gone round a whole cycle.
    pub(super) circled: usize,
    /// In a sample, the fingerprints of the states that rushes have got to.
    pub(super) passed: Option<HashSet<u64>>,
    /// In a sample, by pid, the steps from stored states and the distinct states that it has rushed to.
    pub(super) by_process: Vec<(usize, usize)>,
}

impl Expander for Reducer<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.memo.initial(out);
        // What creating the state has touched belongs to no step.
        self.memo.frame().touched.attribute(0);
        self.memo.frame().touched.drain_audit().for_each(drop);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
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
            let (before, ends) = (self.survey.remaining(), std::mem::take(&mut self.ends));
            let advances = ones(chosen).flat_map(|pid| share(&ends, pid)).all(|index| {
                self.rush(steps.state(index), &mut |_| {});
                out.push(&self.rushed);
                self.survey.remaining() < before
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
            if self.tactics.rush && !(steps.endless && index + 1 == steps.len()) {
                self.rush(steps.state(index), &mut |_| {});
                out.push(&self.rushed);
            } else {
                out.push(steps.state(index));
            }
        }
        self.steps = steps;
    }
}

impl<'m> Reducer<'m> {
    pub(in crate::semantics) fn of(scheduler: &'m Scheduler) -> Option<Self> {
        let (independence, tactics) = scheduler.reduction.partial_order.as_ref()?;
        let (mut memo, survey) = (Memo::new(scheduler), Survey::new(&scheduler.machine, independence));
        memo.frame().touched.audit(matches!(**independence, Independence::Learnt(..)));
        let (steps, ends, rushed, next, milestone, tally) = Default::default();
        let tactics = *tactics;
        Some(Self { memo, survey, independence, tactics, steps, ends, rushed, next, milestone, tally })
    }

    /// Leaves every step of `state` in `steps`, and gives a stubborn set that has only some of them, if there is one.
    fn take_steps(&mut self, state: &[u8], steps: &mut Batch) -> Option<Pids> {
        steps.clear();
        self.ends.clear();
        let is_audited = matches!(self.independence, Independence::Learnt(..));
        if self.tactics.choose || is_audited {
            self.survey.load(state);
            self.memo.expand_each(state, 0..self.survey.places.len(), steps, |end| self.ends.push(end));
            self.audit();
            if steps.len() > 0 && !steps.endless && !steps.has_broken_step() {
                return self.choose(steps.len());
            }
            steps.clear();
        }
        self.memo.expand(state, steps);
        self.audit();
        None
    }

    /// The stubborn set with the fewest steps, if it has some, fewer than `all`, and none that the property can see.
    fn choose(&self, all: usize) -> Option<Pids> {
        let outlooks = &self.survey.outlooks[..];
        if all < 2 || outlooks.len() > Pids::BITS as usize || !self.tactics.choose {
            return None;
        }
        let steps = |pid: usize| share(&self.ends, pid).len();
        let mut rivals = [None; Pids::BITS as usize];
        let (mut best, mut fewest, mut tried) = (None, all, 0);
        'seeds: for seed in (0..outlooks.len()).filter(|&pid| steps(pid) > 0) {
            let (mut set, mut pending, mut count): (Pids, Pids, _) = (0, 1 << seed, 0);
            // A set that includes an earlier seed includes that seed's set, and so is no better.
            let earlier = tried;
            tried |= 1 << seed;
            while let Some(pid) = ones(pending).next() {
                let (outlook, moves) = (&outlooks[pid], steps(pid) > 0 || outlooks[pid].listens);
                (set, count) = (set | 1 << pid, count + steps(pid));
                if count >= fewest || moves && outlook.is_visible || pending & earlier != 0 {
                    continue 'seeds;
                }
                let footprint = if moves { outlook.now } else { outlook.wake };
                pending = (pending | *rivals[pid].get_or_insert_with(|| conflicting(footprint, outlooks))) & !set;
            }
            (best, fewest) = (Some(set), count);
        }
        best
    }

    /// Leaves in `self.rushed` where a rush from `state` ends, with the survey of that. `visit` sees each state after the
    /// first.
    pub(super) fn rush(&mut self, state: &[u8], visit: &mut dyn FnMut(&[u8])) {
        self.rushed.clear();
        self.rushed.extend_from_slice(state);
        self.survey.load(state);
        if !self.tactics.rush || self.tally.discards_too_much() {
            return;
        }
        // A process that cannot rush stays that way while only those that are independent of it move.
        let (mut settled, mut lap): (Pids, usize) = (0, 0);
        for _ in 0..MAX_RUSH {
            let Some(pid) = self.lone_step(&mut settled) else { return };
            if lap == 0 || lap.is_power_of_two() {
                self.milestone.clone_from(&self.rushed);
            }
            if self.next.bytes == self.milestone {
                (settled, lap) = (settled | 1 << pid, 0);
                self.tally.circled += 1;
                continue;
            }
            let (population, remaining) = (self.survey.outlooks.len(), self.survey.remaining());
            self.survey.load(&self.next.bytes);
            if !self.tactics.laps && self.survey.outlooks.len() == population && self.survey.remaining() >= remaining {
                self.survey.load(&self.rushed);
                settled |= 1 << pid;
                continue;
            }
            std::mem::swap(&mut self.rushed, &mut self.next.bytes);
            visit(&self.rushed);
            settled = if self.survey.outlooks.len() == population { settled } else { 0 };
            lap += 1;
            self.tally.rushed += 1;
            if let Some(passed) = &mut self.tally.passed {
                let is_new = passed.insert(crate::hash::fingerprint(&self.rushed, 0));
                self.tally.by_process.get_mut(pid).into_iter().for_each(|(_, rushed)| *rushed += usize::from(is_new));
            }
        }
    }

    /// Finds a process that is stubborn by itself and has one uneventful step, which it leaves in `self.next`.
    #[inline]
    fn lone_step(&mut self, settled: &mut Pids) -> Option<usize> {
        for pid in ones(loners(&self.survey.outlooks) & !*settled) {
            self.next.clear();
            self.memo.expand_each(&self.rushed, pid..pid + 1, &mut self.next, |_| {});
            self.audit();
            if self.next.len() == 1 && self.next.findings.is_empty() && !self.next.endless {
                return Some(pid);
            }
            self.tally.discarded += self.next.len();
            *settled |= 1 << pid;
        }
        None
    }

    /// Compares what Rust code has touched with what was assumed of it.
    #[inline]
    fn audit(&mut self) {
        let Independence::Learnt(learnt, _) = self.independence else { return };
        for (pid, footprint) in self.memo.frame().touched.drain_audit() {
            // Only a step that is already taken to touch everything gets as far as moving a process that it has started.
            match self.survey.places.get(pid) {
                Some(&place) if !learnt.covers(place, footprint) => learnt.note(place, footprint),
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
fn conflicting(footprint: Footprint, outlooks: &[Outlook]) -> Pids {
    outlooks.iter().rev().fold(0, |pids, outlook| pids << 1 | Pids::from(outlook.future.conflicts(footprint)))
}

/// The processes that are stubborn by themselves, and invisible.
#[inline]
fn loners(outlooks: &[Outlook]) -> Pids {
    if outlooks.len() > Pids::BITS as usize {
        return 0;
    }
    let (mut once, mut twice) = (Footprint::default(), Footprint::default());
    for outlook in outlooks {
        twice |= once.within(outlook.future);
        once |= outlook.future;
    }
    outlooks.iter().enumerate().fold(0, |pids, (pid, it)| {
        // Only the youngest can end.
        let may_move = !it.is_done || pid + 1 == outlooks.len();
        pids | Pids::from(may_move && !it.is_visible && !it.now.conflicts(twice | once.without(it.future))) << pid
    })
}
