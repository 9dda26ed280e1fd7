//! Turns a state into one 64-bit key, and back.
//!
//! Each leaf of the packed state is interned, and stands for itself as a 32-bit id. Two ids make a node, which is
//! interned in turn, until one word is left: the root. A step changes few leaves, so states share nearly all their
//! nodes. A chunk of states climbs the tree together, one storey at a time, so that the lookups overlap.

use super::nodes::Nodes;
use super::packing::Packing;
use crate::memory::{Account, OutOfMemory};
use crate::store::StateId;
use crate::system::WORD;

pub(super) struct Codec<'a> {
    pub(super) packing: Packing,
    pub(super) nodes: Nodes<'a>,
}

impl<'a> Codec<'a> {
    pub(super) fn new(packing: Packing, account: &'a Account) -> Result<Self, OutOfMemory> {
        Ok(Self { packing, nodes: Nodes::new(account)? })
    }

    /// Replaces `keys` with those of `states`, which must fit the packing. A key is a root inverted, and so is never 0.
    pub(super) fn encode(&self, states: &[[u8; WORD]], lane: usize, keys: &mut Vec<u64>) -> Result<(), OutOfMemory> {
        // A storey is its first node in each state, then its second in each, and so on.
        let (count, storey) = (states.len() / self.packing.width(), keys);
        self.packing.pack(states, storey);
        while storey.len() > count {
            self.nodes.intern(lane, storey)?;
            let half = storey.len() / 2;
            for start in (0..half).step_by(count) {
                let (left, right) = storey[2 * start..][..2 * count].split_at_mut(count);
                left.iter_mut().zip(right).for_each(|(left, right)| *left = *left << 32 | *right);
                storey.copy_within(2 * start..2 * start + count, start);
            }
            storey.truncate(half);
        }
        storey.iter_mut().for_each(|root| *root = !*root);
        Ok(())
    }

    /// Replaces `out` with the states of `keys`.
    pub(super) fn decode(&self, keys: &[u64], out: &mut Vec<[u8; WORD]>) {
        let (mut storey, mut ids): (Vec<_>, _) = (keys.iter().map(|key| !key).collect(), Vec::new());
        while storey.len() < keys.len() * self.packing.leaves() {
            ids.clear();
            for nodes in storey.chunks_exact(keys.len()) {
                ids.extend(nodes.iter().map(|node| (node >> 32) as StateId));
                ids.extend(nodes.iter().map(|&node| node as StateId));
            }
            self.nodes.read(&ids, &mut storey);
        }
        self.packing.unpack(&storey, out);
    }
}
