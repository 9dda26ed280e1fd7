//! What each Rust process can do. Its code is opaque, so its footprints are assumed, and the search checks them.
//!
//! A search takes the footprints that earlier ones have seen, and notes what every step really touches. If no step goes
//! beyond them, they hold in the whole state space. For suppose that some run had such a step. All before the first one
//! commute as assumed, and so does that step up to the access that is not listed. It is then just like a failing
//! assertion, which the reduced search would have met. So a result counts only if nothing new was seen.
//!
//! What the closures of a property read is learnt in the same way. Reading more is then like breaking an invariant over
//! what they were assumed to read.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use spin_lang::ir::Marks;

use super::footprint::{Footprint, Outlook, Resources};
use crate::Machine;
use crate::facts::Facts;
use crate::semantics::machine::Place;

/// Every step reads it, so that whatever writes it depends on them all.
const ANYTHING: Resources = 1 << 127;

/// Which spawned processes there are, have ended and can be joined. Ending reads it, and all else writes it.
pub(in crate::semantics) const TASKS: Resources = 1 << 126;

/// Which have been aborted. Each of their steps reads it.
pub(in crate::semantics) const ABORTS: Resources = 1 << 125;

/// Which labels the processes are at. A step that changes that reads it, and a closure that asks writes it.
pub(in crate::semantics) const LABELS: Resources = 1 << 124;

/// The resource of the global at `offset`. The modulus is a prime, because most offsets are multiples of four.
#[inline]
pub(in crate::semantics) fn cell(offset: usize) -> Resources {
    1 << (offset % 101)
}

#[inline]
pub(in crate::semantics) fn channel(number: i32) -> Resources {
    1 << (101 + number.cast_unsigned() % 23)
}

/// What closures have looked at, in the states of one model.
#[derive(Default)]
pub(in crate::semantics) struct Looks([AtomicU64; 4]);

impl Looks {
    #[inline]
    pub(in crate::semantics) fn add(&self, Footprint { touches, writes }: Footprint) {
        for (word, bits) in self.0.iter().zip([touches, touches >> 64, writes, writes >> 64]) {
            if bits as u64 & !word.load(Relaxed) != 0 {
                word.fetch_or(bits as u64, Relaxed);
            }
        }
    }

    pub(super) fn set(&self, footprint: Footprint) {
        self.0.iter().for_each(|word| word.store(0, Relaxed));
        self.add(footprint);
    }

    pub(super) fn get(&self) -> Footprint {
        let [a, b, c, d] = self.0.each_ref().map(|word| Resources::from(word.load(Relaxed)));
        Footprint { touches: a | b << 64, writes: c | d << 64 }
    }
}

/// The footprints that one search assumes, and those that it sees. Both are by place.
pub(super) struct Learnt {
    assumed: Vec<Footprint>,
    seen: Mutex<Vec<Footprint>>,
    /// Whether a step in this process has gone beyond what is assumed.
    has_news: AtomicBool,
    /// The places that the property tells from the others.
    marks: Option<fn(Marks) -> bool>,
    /// What its closures are assumed to look at, if it has any that see every state.
    pub(super) looks: Option<Footprint>,
    seen_looks: Arc<Looks>,
}

impl Learnt {
    /// The least that can be assumed of `machine`.
    pub(super) fn new(machine: &Machine, marks: Option<fn(Marks) -> bool>, has_closures: bool) -> Self {
        let seen_looks = machine.world().looks.clone();
        seen_looks.set(Footprint::default());
        // An arm that gives way to an earlier one is not tried, and yet may accept a rendezvous.
        let hides_arms =
            |place: &Place| place.edges.iter().skip(1).any(|edge| edge.listens != 0 && edge.yields_from == 0);
        let least = |place| if hides_arms(place) { Footprint::EVERYTHING } else { Footprint::reading(ANYTHING) };
        let assumed: Vec<_> = machine.places.iter().map(least).collect();
        Self {
            seen: Mutex::new(assumed.clone()),
            assumed,
            has_news: AtomicBool::new(false),
            marks,
            looks: has_closures.then(Footprint::default),
            seen_looks,
        }
    }

    /// What to assume instead, if some step or closure has gone beyond these assumptions.
    pub(super) fn revised(&self) -> Option<Self> {
        let seen = self.seen.lock().expect("no thread panics with the footprints").clone();
        let looks = self.looks.map(|_| self.seen_looks.get());
        let is_new = seen != self.assumed || looks != self.looks;
        is_new.then(|| Self {
            assumed: seen.clone(),
            seen: Mutex::new(seen),
            has_news: AtomicBool::new(false),
            marks: self.marks,
            looks,
            seen_looks: self.seen_looks.clone(),
        })
    }

    #[inline]
    pub(super) fn covers(&self, place: usize, footprint: Footprint) -> bool {
        self.assumed[place] | footprint == self.assumed[place]
    }

    pub(super) fn is_stale(&self) -> bool {
        self.has_news.load(Relaxed) || self.looks.is_some_and(|looks| looks != self.seen_looks.get())
    }

    pub(super) fn note(&self, place: usize, footprint: Footprint) {
        self.has_news.store(true, Relaxed);
        self.seen.lock().expect("no thread panics with the footprints")[place] |= footprint;
    }

    pub(super) fn facts(&self, facts: &mut Facts<'_>) {
        for Footprint { touches, writes } in &mut *self.seen.lock().expect("no thread panics with the footprints") {
            facts.set(touches);
            facts.set(writes);
        }
        let mut looks = self.seen_looks.get();
        facts.set(&mut looks.touches);
        facts.set(&mut looks.writes);
        self.seen_looks.add(looks);
    }

    /// By place. Where a step leads is known only once it has run, so a process may always get to any of its places.
    pub(super) fn outlooks(&self, machine: &Machine) -> Vec<Outlook> {
        let mut lives = vec![Footprint::default(); machine.proctypes.len()];
        let mut is_marked = vec![false; machine.proctypes.len()];
        for (place, &footprint) in machine.places.iter().zip(&self.assumed).skip(1) {
            lives[place.proctype] |= footprint;
            is_marked[place.proctype] |= self.marks.is_some_and(|is_seen| is_seen(place.marks));
        }
        let spawned = || (0..lives.len()).filter(|&proctype| machine.proctypes[proctype].active == 0);
        let offspring: Footprint = spawned().map(|proctype| lives[proctype]).sum();
        let starts_marked = spawned().any(|proctype| is_marked[proctype]);

        let count = machine.places.len() as u32;
        let outlooks = machine.places.iter().zip(&self.assumed).zip(0..).map(|((place, &now), number)| {
            let (life, is_done) = (lives[place.proctype], place.edges.is_empty());
            let future = if life.writes & TASKS != 0 { life | offspring } else { life };
            Outlook {
                now,
                wake: now,
                future: if is_done { Footprint::default() } else { future },
                is_visible: self.looks.is_some_and(|looks| looks.conflicts(now))
                    || is_marked[place.proctype]
                    || starts_marked && now.writes & TASKS != 0,
                listens: place.listens != 0,
                is_done,
                // Places are numbered in the order of the text.
                remaining: if is_done { 0 } else { count - number },
            }
        });
        outlooks.collect()
    }
}
