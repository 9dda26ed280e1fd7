//! Turns a packed state into one word, its *root*, and back.
//!
//! Each leaf is interned, and stands for itself as an id. Two ids make a node, which is interned in turn, until one word is
//! left. A step changes few leaves, so states share nearly all their nodes, and the two ids in a root are short. Many states
//! climb the tree together, one storey at a time, so that the lookups overlap.

use std::sync::Arc;

use super::nodes::Nodes;
use super::packing::Packing;
use crate::memory::{Account, OutOfMemory};

pub(super) struct Codec<'a> {
    pub(super) packing: Arc<Packing>,
    /// The left and the right children of roots, which are numbered apart so that their ids are short, and all below.
    halves: [Nodes<'a>; 2],
    below: Nodes<'a>,
}

impl<'a> Codec<'a> {
    pub(super) fn new(packing: Packing, account: &'a Account) -> Self {
        Self { packing: packing.into(), halves: [(); 2].map(|()| Nodes::new(account)), below: Nodes::new(account) }
    }

    /// The nodes in each of its tables.
    pub(super) fn sizes(&self) -> [usize; 3] {
        [&self.halves[0], &self.halves[1], &self.below].map(Nodes::len)
    }

    /// The highest ids in the left and the right half of a root.
    pub(super) fn highest_ids(&self) -> [usize; 2] {
        self.halves.each_ref().map(Nodes::len)
    }

    /// Replaces the leaves of some states with their roots.
    pub(super) fn encode(&self, storey: &mut Vec<u64>, scratch: &mut Vec<u32>) -> Result<(), OutOfMemory> {
        for _ in 1..self.packing.leaves().ilog2() {
            self.below.intern::<1>(storey, 0, scratch)?;
            join(storey);
        }
        for (side, nodes) in self.halves.iter().enumerate() {
            nodes.intern::<2>(storey, side, scratch)?;
        }
        join(storey);
        Ok(())
    }

    /// The inverse of [`Self::encode`].
    pub(super) fn decode(&self, storey: &mut Vec<u64>) {
        part(storey);
        for (side, nodes) in self.halves.iter().enumerate() {
            nodes.read(storey.get_mut(side..).unwrap_or_default(), 2);
        }
        for _ in 1..self.packing.leaves().ilog2() {
            part(storey);
            self.below.read(storey, 1);
        }
    }
}

/// Makes a node of each two ids.
fn join(storey: &mut Vec<u64>) {
    let half = storey.len() / 2;
    (0..half).for_each(|index| storey[index] = storey[2 * index] << 32 | storey[2 * index + 1]);
    storey.truncate(half);
}

fn part(storey: &mut Vec<u64>) {
    let half = storey.len();
    storey.resize(2 * half, 0);
    for index in (0..half).rev() {
        (storey[2 * index], storey[2 * index + 1]) = (storey[index] >> 32, storey[index] & u64::from(u32::MAX));
    }
}
