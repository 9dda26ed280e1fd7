//! What each Rust process can do. Its code is opaque, so its footprints are assumed, and the search checks them.
//!
//! A search takes the footprints that earlier ones have seen, and notes what every step really touches. If no step goes
//! beyond them, they hold in the whole state space. For suppose that some run had such a step. All before the first one
//! commute as assumed, and so does that step up to the access that is not listed. It is then just like a failing
//! assertion, which the reduced search would have met. So a result counts only if nothing new was seen.
//!
//! What the closures of a property read is learnt in the same way. Reading more is then like breaking an invariant over
//! what they were assumed to read.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use spin_engine::facts::Facts;
use spin_lang::ir::Marks;

use crate::machine::dependencies::{ANYTHING, Dependencies, Footprint, ReadSet, TASKS};
use crate::machine::{ControlLocation, Machine};

/// The footprints that one search assumes, and those that it sees. Both are by location.
pub(crate) struct Learnt {
    assumed: Vec<Footprint>,
    /// What follows from those.
    pub(super) table: Vec<Dependencies>,
    seen: Mutex<Vec<Footprint>>,
    /// Whether a step in this process has gone beyond what is assumed.
    has_news: AtomicBool,
    /// The locations that the property tells from the others.
    marks: Option<fn(Marks) -> bool>,
    /// What its closures are assumed to look at, if it has any that see every state.
    pub(super) read_set: Option<Footprint>,
    seen_reads: Arc<ReadSet>,
}

impl Learnt {
    /// The least that can be assumed of `machine`.
    pub(super) fn new(machine: &Machine, marks: Option<fn(Marks) -> bool>, has_closures: bool) -> Self {
        machine.read_set.set(Footprint::default());
        // An arm that gives way to an earlier one is not tried, and yet may accept a rendezvous.
        let hides_arms = |location: &ControlLocation| {
            location.edges.iter().skip(1).any(|edge| edge.listens != 0 && edge.precedence.yields_from == Some(0))
        };
        let least = |location| if hides_arms(location) { Footprint::EVERYTHING } else { Footprint::reading(ANYTHING) };
        Self::assuming(
            machine,
            machine.locations.iter().map(least).collect(),
            marks,
            has_closures.then(Footprint::default),
        )
    }

    fn assuming(
        machine: &Machine,
        assumed: Vec<Footprint>,
        marks: Option<fn(Marks) -> bool>,
        read_set: Option<Footprint>,
    ) -> Self {
        let (seen, seen_reads, (table, has_news)) =
            (Mutex::new(assumed.clone()), machine.read_set.clone(), Default::default());
        let learnt = Self { assumed, table, seen, has_news, marks, read_set, seen_reads };
        Self { table: learnt.tabulate(machine), ..learnt }
    }

    /// What to assume instead, if some step or closure has gone beyond these assumptions.
    pub(super) fn revised(&self, machine: &Machine) -> Option<Self> {
        let seen = self.seen.lock().expect("no thread panics with the footprints").clone();
        let read_set = self.read_set.map(|_| self.seen_reads.get());
        let is_new = seen != self.assumed || read_set != self.read_set;
        is_new.then(|| Self::assuming(machine, seen, self.marks, read_set))
    }

    #[inline]
    pub(super) fn covers(&self, location: usize, footprint: Footprint) -> bool {
        self.assumed[location] | footprint == self.assumed[location]
    }

    pub(super) fn is_stale(&self) -> bool {
        self.has_news.load(Relaxed) || self.read_set.is_some_and(|read_set| read_set != self.seen_reads.get())
    }

    pub(super) fn note(&self, location: usize, footprint: Footprint) {
        self.has_news.store(true, Relaxed);
        self.seen.lock().expect("no thread panics with the footprints")[location] |= footprint;
    }

    pub(super) fn facts(&self, facts: &mut Facts<'_>) {
        for Footprint { touches, writes } in &mut *self.seen.lock().expect("no thread panics with the footprints") {
            facts.set(touches);
            facts.set(writes);
        }
        let mut read_set = self.seen_reads.get();
        facts.set(&mut read_set.touches);
        facts.set(&mut read_set.writes);
        self.seen_reads.add(read_set);
    }

    /// By location. Where a step leads is known only once it has run, so a process may always get to any of its locations.
    fn tabulate(&self, machine: &Machine) -> Vec<Dependencies> {
        let mut lives = vec![Footprint::default(); machine.proctypes.len()];
        let mut is_marked = vec![false; machine.proctypes.len()];
        for (location, &footprint) in machine.locations.iter().zip(&self.assumed).skip(1) {
            lives[location.proctype] |= footprint;
            is_marked[location.proctype] |= self.marks.is_some_and(|is_seen| is_seen(location.marks));
        }
        let spawned = || (0..lives.len()).filter(|&proctype| machine.proctypes[proctype].active == 0);
        let offspring: Footprint = spawned().map(|proctype| lives[proctype]).sum();
        let starts_marked = spawned().any(|proctype| is_marked[proctype]);

        let count = machine.locations.len() as u32;
        let table = machine.locations.iter().zip(&self.assumed).zip(0..).map(|((location, &now), number)| {
            let (life, is_done) = (lives[location.proctype], location.edges.is_empty());
            let future = if life.writes & TASKS != 0 { life | offspring } else { life };
            Dependencies {
                now,
                wake: now,
                future: if is_done { Footprint::default() } else { future },
                is_visible: self.read_set.is_some_and(|read_set| read_set.conflicts(now))
                    || is_marked[location.proctype]
                    || starts_marked && now.writes & TASKS != 0,
                listens: location.listens != 0,
                is_done,
                // Locations are numbered in the order of the text.
                remaining: if is_done { 0 } else { count - number },
            }
        });
        table.collect()
    }
}
