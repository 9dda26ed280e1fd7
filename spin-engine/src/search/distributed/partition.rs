//! Which rank stores and expands a state.

use super::key::Key;
use crate::bits::{LANES, nonzero_bytes};
use crate::hash::{MIX, fold, scale};
use crate::system::{Batch, WORD, unrolled};

/// No store hashes with this, so the states of one rank are as spread out in it as any. The fractional digits of √2.
const FACTOR: u64 = 0x6a09_e667_f3bc_c909;

/// What is hashed to find the owner of a state. A search starts again to change it, and goes through these in order.
pub(super) enum PartitionFunction {
    /// The whole state, until a level is wide enough to choose a key from.
    Provisional,
    /// Some bytes that most steps leave alone, for as long as the shares are even.
    By(Key),
    /// The whole state. That makes the shares even in any wide level, and nearly every step crosses.
    Whole,
}

impl PartitionFunction {
    /// Adds each state of `batch` to the share of its owner, and shows `grown` a share after at most [`LANES`] more.
    /// They must be as an expander gave them: a padded state would have another owner.
    ///
    /// PERF: who owns a state cannot be predicted, so the states of each rank are picked out with no branch on it.
    pub(super) fn deal(&self, batch: &Batch, shares: &mut [Batch], mut grown: impl FnMut(usize, &mut Batch)) {
        for (states, count, width) in batch.runs(LANES) {
            let owners = self.hashes(states, width).map(|hash| scale(hash.wrapping_mul(MIX), shares.len()) as u8);
            let mut left = u64::MAX >> (LANES - count);
            while left != 0 {
                let rank = owners[left.trailing_zeros() as usize];
                let mut lanes = left & !nonzero_bytes(&owners.map(|owner| owner ^ rank));
                left &= !lanes;
                let (share, count) = (&mut shares[usize::from(rank)], lanes.count_ones() as usize);
                let room = share.grow(count, width);
                unrolled!(width => for index in 0..count {
                    let lane = lanes.trailing_zeros() as usize;
                    room[index * width..][..width].copy_from_slice(&states[lane * width..][..width]);
                    lanes &= lanes - 1;
                });
                grown(rank.into(), share);
            }
        }
    }

    #[inline]
    fn hashes(&self, states: &[[u8; WORD]], width: usize) -> [u64; LANES] {
        let mut hashes = [0; LANES];
        let mix = |(index, mask): (usize, u64)| {
            for (hash, state) in hashes.iter_mut().zip(states.chunks_exact(width)) {
                *hash = fold(*hash ^ (u64::from_le_bytes(state[index]) & mask), FACTOR);
            }
        };
        match self {
            Self::By(Key(words)) => words.iter().copied().filter(|&(index, _)| index < width).for_each(mix),
            Self::Provisional | Self::Whole => (0..width).map(|index| (index, u64::MAX)).for_each(mix),
        }
        hashes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deal<'s>(partition: &PartitionFunction, states: impl IntoIterator<Item = &'s Vec<u8>>) -> [Vec<Vec<u8>>; 3] {
        let (mut batch, mut shares) = <(Batch, [Batch; 3])>::default();
        states.into_iter().for_each(|state| batch.push(state));
        partition.deal(&batch, &mut shares, |_, _| {});
        shares.map(|share| share.states().map(<[u8]>::to_vec).collect())
    }

    #[test]
    fn every_state_goes_to_one_rank_whatever_it_comes_with() {
        let (mut random, mut states) = (fastrand::Rng::with_seed(11), Vec::new());
        for _ in 0..40 {
            let length = WORD * [0, 1, 2, 3, 12, 13, 40][random.usize(..7)];
            states.extend((0..random.usize(1..200)).map(|_| Vec::from_iter((0..length).map(|_| random.u8(..)))));
        }
        for partition in [PartitionFunction::Whole, PartitionFunction::By(Key(vec![(0, 0xff00), (2, 0xff)]))] {
            let mut singly = <[Vec<_>; 3]>::default();
            for state in &states {
                let shares = deal(&partition, [state]);
                assert_eq!(shares.concat(), std::slice::from_ref(state));
                singly.iter_mut().zip(shares).for_each(|(all, share)| all.extend(share));
            }
            assert_eq!(deal(&partition, &states), singly);
        }
    }

    #[test]
    fn only_the_key_counts_and_its_values_are_spread_evenly() {
        let state = |key: u64, rest: u64| [rest, key << 8 | rest].map(u64::to_le_bytes).concat();
        let partition = PartitionFunction::By(Key(vec![(1, 0xff_ff00)]));
        let sizes = |states: Vec<_>| deal(&partition, &states).map(|share| share.len());
        assert!(sizes((0..256).map(|rest| state(7, rest)).collect()).contains(&256));
        // Chance gives a deviation of 26.
        assert!(sizes((0..3000).map(|key| state(key, 0)).collect()).iter().all(|size| (900..1100).contains(size)));
    }
}
