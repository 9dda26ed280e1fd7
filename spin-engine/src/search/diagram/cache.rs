//! The results of recent operations on diagrams. A new one replaces whichever has its place.

use crate::forest::{EMPTY, Live, Node};
use crate::hash::MIX;
use crate::memory::{Account, Holding, OutOfMemory};
use crate::store::words::Rows;

/// Two nodes, and a third or else an [`Operation`].
pub(super) type Key = [u32; 3];

/// Saturation adds the number of its layout to its own.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(super) enum Operation {
    Union = 1 << 31,
    Intersection,
    Difference,
    Disjoint,
    Merge,
    Image,
    Saturate,
}

pub(super) struct OperationCache<'a> {
    /// A key and its result. No key starts with [`EMPTY`].
    entries: Rows<4>,
    /// How many have been inserted since it last grew.
    inserted: usize,
    memory: Holding<'a>,
    paid: usize,
}

impl<'a> OperationCache<'a> {
    pub(super) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        Ok(Self { entries: Rows::zeroed(1 << 10)?, inserted: 0, memory: account.holding(), paid: 0 })
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    fn place(&self, [a, b, c]: Key) -> usize {
        let hash = ((u64::from(a) << 32 | u64::from(b)) ^ u64::from(c).wrapping_mul(MIX)).wrapping_mul(MIX);
        ((hash ^ hash >> 29).wrapping_mul(MIX) >> (u64::BITS - self.entries.len().trailing_zeros())) as usize
    }

    #[inline(always)]
    pub(super) fn get(&self, key: Key) -> Option<Node> {
        let [a, b, c, result] = self.entries[self.place(key)];
        ([a, b, c] == key).then_some(result)
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, key @ [a, b, c]: Key, result: Node) -> Node {
        let place = self.place(key);
        self.inserted += 1;
        self.entries[place] = [a, b, c, result];
        result
    }

    /// Whether it loses too much for a forest of so many `nodes`. PERF: at 4 entries a node it costs as little time as at
    /// 16, and at 2 it costs up to twice the work.
    pub(super) fn is_too_small(&self, nodes: usize) -> bool {
        self.inserted > if self.len() < 4 * nodes { self.len() } else { 8 * self.len() }
    }

    /// Doubles it.
    pub(super) fn grow(&mut self) -> Result<(), OutOfMemory> {
        self.memory.cover(&mut self.paid, 2 * size_of_val(&self.entries[..]))?;
        let len = self.len();
        self.entries.grow(2 * len, self.memory.account())?;
        self.inserted = 0;
        // An entry moves to twice its place, or just after that.
        for place in (0..len).rev() {
            if let [a @ (1..), b, c, result] = std::mem::take(&mut self.entries[place]) {
                self.insert([a, b, c], result);
            }
        }
        Ok(())
    }

    /// Forgets all that is about a node which is not `live`.
    pub(super) fn retain(&mut self, live: &Live) {
        let is_gone = |&node: &Node| node < Operation::Union as u32 && !live.contains(node);
        self.entries.iter_mut().filter(|entry| entry.iter().any(is_gone)).for_each(|entry| *entry = [EMPTY; 4]);
    }
}
