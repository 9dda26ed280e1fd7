//! When a step is worth tracing.
//!
//! An entry comes from tracing one group. That costs several times more than just taking its steps, and the entry
//! takes memory. Both are paid for by the states that have been expanded, so a small search of Promela traces nothing,
//! and one whose steps never repeat loses little. For Rust only the memory counts.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::machine::Machine;

/// The bytes at which one thread's transition cache stops learning: at first, and at most. The last entry may take it
/// beyond them.
const FIRST_CAPACITY: usize = 2 << 20;
const CAPACITY: usize = 8 << 20;

/// What the capacity gains for each state. PERF: with half of this and of the first, `two_phase` takes twice as long.
const BYTES_PER_STATE: usize = 8;

/// How many states of a Promela model are expanded before the first entry, and for each after it.
const WARM_UP: usize = 2_000;
const PRICE: usize = 8;

#[derive(Default)]
pub(super) struct Budget {
    states: usize,
    /// How many of those are spent, and how many an entry costs.
    spent: usize,
    price: usize,
    bytes: usize,
    /// [`Machine::memory`], where a search sees those bytes.
    memory: Arc<AtomicUsize>,
}

impl Budget {
    /// The budget for the steps of `machine`. An `eager` one pays for every entry from the start.
    pub(super) fn of(machine: &Machine, eager: bool) -> Self {
        // A step in Rust is so much slower that it is always worth tracing.
        let mut budget = Self::new(machine, if eager || machine.front.has_opaque_commands() { 0 } else { PRICE });
        // PERF: without optimisation, looking up a step of Promela takes longer than running it.
        if budget.price > 0 && !spin_engine::IS_OPTIMISED {
            budget.spent = usize::MAX;
        }
        budget
    }

    /// A budget for entries that cost so many states each.
    pub(super) fn new(machine: &Machine, price: usize) -> Self {
        Self { states: 0, spent: if price == 0 { 0 } else { WARM_UP }, price, bytes: 0, memory: machine.memory.clone() }
    }

    #[inline(always)]
    pub(super) fn earn(&mut self, states: usize) {
        self.states += states;
    }

    pub(super) fn states(&self) -> usize {
        self.states
    }

    /// Whether the states so far would pay for an entry.
    pub(super) fn is_open(&self) -> bool {
        self.states >= self.spent
    }

    /// Pays for an entry, if it can.
    pub(super) fn spend(&mut self) -> bool {
        let affords = self.is_open() && self.bytes < CAPACITY.min(FIRST_CAPACITY + BYTES_PER_STATE * self.states);
        self.spent += if affords { self.price } else { 0 };
        affords
    }

    /// Notes that some part of the transition cache has gone from one size to another.
    pub(super) fn resize(&mut self, before: usize, after: usize) {
        self.bytes = self.bytes + after - before;
        self.memory.fetch_add(after.wrapping_sub(before), Relaxed);
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        self.memory.fetch_sub(self.bytes, Relaxed);
    }
}
