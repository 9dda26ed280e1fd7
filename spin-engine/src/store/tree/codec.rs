//! Turns a packed state into one word, its *root*, and back.
//!
//! Each leaf is interned, and stands for itself as an id. Two ids make a node, which is interned in turn, until one word is
//! left. A step changes few leaves, so states share nearly all their nodes, and the two ids in a root are short. Many states
//! climb the tree together, one layer at a time, so that the lookups overlap.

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
    pub(super) fn encode(&self, layer: &mut Vec<u64>, scratch: &mut Vec<u32>) -> Result<(), OutOfMemory> {
        for _ in 1..self.packing.leaves().ilog2() {
            self.below.intern::<1>(layer, 0, scratch)?;
            join(layer);
        }
        for (side, nodes) in self.halves.iter().enumerate() {
            nodes.intern::<2>(layer, side, scratch)?;
        }
        join(layer);
        Ok(())
    }

    /// The inverse of [`Self::encode`].
    pub(super) fn decode(&self, layer: &mut Vec<u64>) {
        split(layer);
        for (side, nodes) in self.halves.iter().enumerate() {
            nodes.read(layer.get_mut(side..).unwrap_or_default(), 2);
        }
        for _ in 1..self.packing.leaves().ilog2() {
            split(layer);
            self.below.read(layer, 1);
        }
    }
}

/// Makes a node of each two ids.
fn join(layer: &mut Vec<u64>) {
    let half = layer.len() / 2;
    (0..half).for_each(|index| layer[index] = layer[2 * index] << 32 | layer[2 * index + 1]);
    layer.truncate(half);
}

/// The inverse of [`join`].
fn split(layer: &mut Vec<u64>) {
    let half = layer.len();
    layer.resize(2 * half, 0);
    for index in (0..half).rev() {
        (layer[2 * index], layer[2 * index + 1]) = (layer[index] >> 32, layer[index] & u64::from(u32::MAX));
    }
}
