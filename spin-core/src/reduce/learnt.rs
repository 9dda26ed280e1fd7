//! What each Rust process can do. Its code is opaque, so its footprints and where its steps lead are assumed, and the
//! search checks them.
//!
//! A search takes the footprints that earlier ones have seen, and notes what every step really touches. If no step goes
//! beyond them, they hold in the whole state space. For suppose that some run had such a step. All before the first one
//! commute as assumed, and so does that step up to the access that is not listed. It is then just like a failing
//! assertion, which the reduced search would have met. So a result counts only if nothing new was seen.
//!
//! What the closures of a property read is learnt in the same way. Reading more is then like breaking an invariant over
//! what they were assumed to read. An observer is also assumed to be *idle* in a step that changes none of that, and each
//! state that is expanded is tested for it.
//!
//! Under symmetry, sorting may keep one copy from a location that another gets to. So what any copy has been seen to do is
//! assumed of all. They differ only in their counts of restarts, which no other process touches.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use spin_engine::facts::Facts;

use crate::machine::dependencies::{ANYTHING, Dependencies, Footprint, ReadSet, SPAWNING, TIMER_WAIT, TIMERS};
use crate::machine::symmetry::Twins;
use crate::machine::{ControlLocation, Machine};

/// What one search assumes of Rust code, and what it sees.
pub(crate) struct Learnt {
    assumed: Behaviour,
    /// The dependencies that follow from what is assumed, by location.
    pub(super) table: Vec<Dependencies>,
    pub(super) timer_waits: Vec<TimerWait>,
    /// By location, whether the steps are invisible, and could as well come after any step of another process. With a
    /// [`TimerWait`] that holds only while it uses no timer.
    pub(super) right_movers: Vec<bool>,
    seen: Mutex<Behaviour>,
    /// Whether a step in this process has gone beyond what is assumed.
    has_news: AtomicBool,
    /// What the closures of the search are assumed to read, if it has any that see every state.
    pub(super) read_set: Option<Footprint>,
    seen_reads: Arc<ReadSet>,
    /// Whether an observer has not been idle, and so counts steps.
    pub(super) counts_steps: AtomicBool,
}

/// Whether a process at some location waits on a timer. One that gets to a timer which is due keeps time from passing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TimerWait {
    Never,
    /// Only the process itself can change whether it does.
    OwnChoice,
    Maybe,
}

/// What the steps from each location touch, and where they lead.
#[derive(Clone)]
struct Behaviour {
    footprints: Vec<Footprint>,
    /// Each has a bit for every location.
    targets: Vec<Vec<u128>>,
    twins: Vec<Twins>,
}

impl Learnt {
    /// The least that can be assumed of `machine`.
    pub(super) fn new(machine: &Machine, has_closures: bool, twins: Vec<Twins>) -> Self {
        machine.read_set.set(Footprint::default());
        // An arm that gives way to an earlier one is not tried, and yet may accept a rendezvous.
        let hides_arms = |location: &ControlLocation| {
            location.edges.iter().skip(1).any(|edge| edge.listens != 0 && edge.precedence.yields_from == Some(0))
        };
        let least = |location: &ControlLocation| match () {
            () if hides_arms(location) => Footprint::EVERYTHING,
            () if location.edges.is_empty() && !location.crashed => Footprint::default(),
            () => Footprint::reading(ANYTHING),
        };
        let (footprints, count) = (machine.locations.iter().map(least).collect(), machine.locations.len());
        let mut assumed = Behaviour { footprints, targets: vec![vec![0; count.div_ceil(BITS)]; count], twins };
        machine.front.flow(machine).into_iter().for_each(|(source, target)| assumed.add_target(source, target));
        Self::assuming(machine, assumed, has_closures.then(Footprint::default))
    }

    fn assuming(machine: &Machine, assumed: Behaviour, read_set: Option<Footprint>) -> Self {
        let mut learnt = Self {
            seen: Mutex::new(assumed.clone()),
            assumed,
            table: Vec::new(),
            timer_waits: Vec::new(),
            right_movers: Vec::new(),
            has_news: AtomicBool::new(false),
            read_set,
            seen_reads: machine.read_set.clone(),
            counts_steps: AtomicBool::new(false),
        };
        learnt.table = learnt.tabulate(machine);
        (learnt.timer_waits, learnt.right_movers) = learnt.classify(machine).unzip();
        learnt
    }

    /// What to assume instead, if some step or closure has gone beyond these assumptions.
    pub(super) fn revised(&self, machine: &Machine) -> Option<Self> {
        let (seen, read_set) = (self.seen().clone().pooled(), self.read_set.map(|_| self.seen_reads.get()));
        let covers = |source: usize, target: usize| self.table[source].future.includes(self.table[target].future);
        let leads_further = (0..self.table.len()).any(|source| seen.targets_of(source).any(|it| !covers(source, it)));
        let is_new = seen.footprints != self.assumed.footprints || leads_further || read_set != self.read_set;
        is_new.then(|| Self::assuming(machine, seen, read_set))
    }

    pub(super) fn is_stale(&self) -> bool {
        self.has_news.load(Relaxed) || self.read_set.is_some_and(|read_set| read_set != self.seen_reads.get())
    }

    /// Is told what a step from `location` has touched.
    #[inline]
    pub(super) fn note_footprint(&self, location: usize, footprint: Footprint) {
        if !self.assumed.footprints[location].includes(footprint) {
            self.has_news.store(true, Relaxed);
            self.seen().footprints[location] |= footprint;
        }
    }

    /// Is told where a step from `location` has led. That is kept even if it is no news yet, since the step may be cached
    /// by the time that it would be.
    #[inline]
    pub(super) fn note_target(&self, location: usize, target: usize) {
        if location != target && !self.assumed.has_target(location, target) {
            self.seen().add_target(location, target);
            if !self.table[location].future.includes(self.table[target].future) {
                self.has_news.store(true, Relaxed);
            }
        }
    }

    fn seen(&self) -> MutexGuard<'_, Behaviour> {
        self.seen.lock().expect("no thread panics with the footprints")
    }

    pub(super) fn facts(&self, facts: &mut Facts<'_>) {
        let Behaviour { footprints, targets, .. } = &mut *self.seen();
        let mut read_set = self.seen_reads.get();
        for Footprint { touches, writes } in footprints.iter_mut().chain([&mut read_set]) {
            facts.set(touches);
            facts.set(writes);
        }
        targets.iter_mut().flatten().for_each(|bits| facts.set(bits));
        self.seen_reads.add(read_set);
        facts.flags([&self.counts_steps]);
    }

    fn tabulate(&self, machine: &Machine) -> Vec<Dependencies> {
        let Behaviour { footprints, .. } = &self.assumed;
        let is_spawned = |location: &ControlLocation| machine.proctypes[location.proctype].active == 0;
        let spawned = machine.locations.iter().zip(footprints).skip(1).filter(|(it, _)| is_spawned(it));
        let futures = self.assumed.futures(spawned.map(|(_, &footprint)| footprint).sum());
        let environment =
            machine.environment.as_ref().map(|it| it.outages | Footprint::writing(TIMERS)).unwrap_or_default();

        // Locations are numbered in the order of the text. Counting within a proctype gives twins the same ranks.
        let (mut counts, mut ranks) = (vec![0; machine.proctypes.len()], vec![0; machine.locations.len()]);
        for (location, rank) in machine.locations.iter().zip(&mut ranks).skip(1).rev() {
            counts[location.proctype] += 1;
            *rank = counts[location.proctype];
        }

        let table = machine.locations.iter().zip(footprints).enumerate().map(|(number, (location, &footprint))| {
            let is_done = location.edges.is_empty();
            Dependencies {
                now: footprint.minding_sends(),
                wake: footprint.minding_sends(),
                future: futures[number],
                is_visible: self.read_set.is_some_and(|read_set| read_set.conflicts(footprint)),
                is_exposed: footprint.conflicts(environment),
                is_loose: false,
                listens: location.listens != 0,
                is_done,
                remaining: if is_done { 0 } else { ranks[number] },
                only_loops: false,
            }
        });
        table.collect()
    }

    /// For each location, whether it waits on a timer, and whether its steps are right movers.
    fn classify(&self, machine: &Machine) -> impl Iterator<Item = (TimerWait, bool)> {
        let (timers, outages) = (Footprint::writing(TIMERS), machine.environment.as_ref().map(|it| it.outages));
        let outages = outages.unwrap_or_default();
        let locations = machine.locations.iter().zip(&self.assumed.footprints);
        let mut lives = vec![Footprint::default(); machine.proctypes.len()];
        locations.clone().skip(1).for_each(|(location, &footprint)| lives[location.proctype] |= footprint);
        // A proctype that is spawned may have several processes.
        let others = Vec::from_iter(machine.proctypes.iter().enumerate().map(|(own, proctype)| {
            let is_other = |&index: &usize| index != own || proctype.active == 0;
            (0..lives.len()).filter(is_other).map(|index| lives[index]).sum::<Footprint>() | outages
        }));
        locations.zip(&self.table).map(move |((location, &footprint), dependencies)| {
            let is_alone = |footprint: Footprint| !footprint.without(timers).conflicts(others[location.proctype]);
            let timer_wait = match footprint.touches & TIMER_WAIT {
                0 => TimerWait::Never,
                _ if is_alone(footprint.without_receives()) => TimerWait::OwnChoice,
                _ => TimerWait::Maybe,
            };
            let enables_others = footprint.sends() || footprint.touches & SPAWNING != 0 || dependencies.listens;
            let is_timeless = timer_wait == TimerWait::OwnChoice || !footprint.conflicts(timers);
            let is_movable = is_alone(footprint) && is_timeless && !enables_others;
            // The one step of a process that has crashed is to start over.
            let has_steps = !dependencies.is_done || location.crashed;
            (timer_wait, is_movable && !dependencies.is_visible && has_steps)
        })
    }
}

const BITS: usize = u128::BITS as usize;

impl Behaviour {
    /// With what each of some twins does added to the others.
    fn pooled(mut self) -> Self {
        for twins in self.twins.clone() {
            let rank =
                |twin: &[usize], location| twin.binary_search(&location).expect("a process keeps to its locations");
            for source in 0..twins.first().map_or(0, Vec::len) {
                let footprint = twins.iter().map(|twin| self.footprints[twin[source]]).sum();
                let targets = twins.iter().flat_map(|twin| self.targets_of(twin[source]).map(|it| rank(twin, it)));
                for target in BTreeSet::from_iter(targets) {
                    twins.iter().for_each(|twin| self.add_target(twin[source], twin[target]));
                }
                twins.iter().for_each(|twin| self.footprints[twin[source]] = footprint);
            }
        }
        self
    }

    fn add_target(&mut self, source: usize, target: usize) {
        self.targets[source][target / BITS] |= 1 << (target % BITS);
    }

    #[inline]
    fn has_target(&self, source: usize, target: usize) -> bool {
        self.targets[source][target / BITS] >> (target % BITS) & 1 == 1
    }

    fn targets_of(&self, source: usize) -> impl Iterator<Item = usize> {
        let words = self.targets[source].iter().enumerate().filter(|(_, bits)| **bits != 0);
        words.flat_map(|(word, bits)| {
            (0..BITS).filter(move |bit| bits >> bit & 1 == 1).map(move |bit| word * BITS + bit)
        })
    }

    /// For each location, all that can be touched from there on. A step that starts a process may touch the `offspring`.
    fn futures(&self, offspring: Footprint) -> Vec<Footprint> {
        let own = |&it: &Footprint| if it.touches & SPAWNING != 0 { it | offspring } else { it };
        let mut futures = Vec::from_iter(self.footprints.iter().map(own));
        let steps = (0..futures.len()).rev().flat_map(|source| self.targets_of(source).map(move |it| (source, it)));
        let (steps, mut has_grown) = (Vec::from_iter(steps), true);
        while std::mem::take(&mut has_grown) {
            for &(source, target) in &steps {
                has_grown |= !futures[source].includes(futures[target]);
                futures[source] = futures[source] | futures[target];
            }
        }
        futures
    }
}
