//! Chooses the bytes of a state that decide its owner, so that most steps stay on their rank.
//!
//! They should tell nearly all states of a level apart, which keeps the shares even, and few steps should change them.
//! On a sample that is a weighted set cover, which is solved greedily. The choice has no bearing on any result.

use serde::{Deserialize, Serialize};

use crate::bits::LANES;
use crate::hash::{scale, scramble};
use crate::system::WORD;

/// For two ranks a key should have this many equally likely values. A share of a level then deviates by about a tenth.
const VALUES: usize = 100;

/// So many pairs of states are compared that a key which is just good enough leaves this many alike.
const ALIKE: usize = 16;

/// Only the first so many bytes of a state are considered.
const BYTES: usize = 512;

/// A key is worth having if one step in this many leaves it unchanged.
const RATIO: usize = 4;

/// The indices of some words of a state, each with a mask of the bytes that count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Key(pub(super) Vec<(usize, u64)>);

impl Key {
    /// A key for so many `ranks`, from some distinct `states` of one level and some `steps`, if there is a good one.
    pub(super) fn choose(states: &[Vec<u8>], mut steps: Differences, ranks: usize) -> Option<Self> {
        let (mut alike, all_steps) = (Differences::default(), steps.len);
        let others = states.len().checked_sub(1).filter(|&others| others > 0)?;
        // More ranks have smaller shares, which deviate more, and more chances of a large one.
        let values = VALUES * (ranks - 1) * ranks.ilog2() as usize;
        for pair in 0..(ALIKE * values) as u64 {
            let first = scale(scramble(pair, 0), states.len());
            alike.add(&states[first], &states[(first + 1 + scale(scramble(pair, 1), others)) % states.len()]);
        }

        let mut masks = [0; BYTES / WORD];
        while alike.len > ALIKE {
            // The information that a byte adds, as far as any is wanted, over the steps that it makes cross.
            let worth = |byte| {
                let left = (alike.len - alike.count(byte)).max(ALIKE);
                (alike.len as f64 / left as f64).ln() / (steps.count(byte) + 1) as f64
            };
            let telling = (0..alike.bytes.len()).filter(|&byte| alike.count(byte) > 0);
            let (_, byte) = telling.map(|byte| (worth(byte), byte)).max_by(|a, b| a.0.total_cmp(&b.0))?;
            alike.remove(byte);
            steps.remove(byte);
            masks[byte / WORD] |= 0xff << (byte % WORD * 8);
        }
        let words = masks.into_iter().enumerate().filter(|&(_, mask)| mask != 0);
        (steps.len * RATIO > all_steps).then(|| Self(words.collect()))
    }
}

/// Some pairs of states, and for each byte the set of those that differ there.
#[derive(Default)]
pub(super) struct Differences {
    len: usize,
    bytes: Vec<Vec<u64>>,
}

impl Differences {
    /// Adds a pair. None may have been removed.
    pub(super) fn add(&mut self, a: &[u8], b: &[u8]) {
        let (word, bit) = (self.len / LANES, self.len % LANES);
        self.bytes.resize(a.len().min(b.len()).clamp(self.bytes.len(), BYTES), Vec::new());
        for (pairs, (a, b)) in self.bytes.iter_mut().zip(a.iter().zip(b)) {
            pairs.resize(word + 1, 0);
            pairs[word] |= u64::from(a != b) << bit;
        }
        self.len += 1;
    }

    fn count(&self, byte: usize) -> usize {
        self.bytes.get(byte).into_iter().flatten().map(|pairs| pairs.count_ones() as usize).sum()
    }

    /// Removes the pairs that differ in `byte`.
    fn remove(&mut self, byte: usize) {
        self.len -= self.count(byte);
        let removed = self.bytes.get(byte).cloned().unwrap_or_default();
        for pairs in &mut self.bytes {
            pairs.iter_mut().zip(&removed).for_each(|(pairs, removed)| *pairs &= !removed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The key for random states that vary in the `varied` bytes, where each step changes one of the `busy` ones.
    fn key(varied: &[usize], busy: &[usize], ranks: usize) -> Option<Key> {
        let (mut random, mut steps) = (fastrand::Rng::with_seed(11), Differences::default());
        let states = (0..500).map(|_| Vec::from_iter((0..24).map(|at| random.u8(..) * u8::from(varied.contains(&at)))));
        let states = Vec::from_iter(states);
        for (state, &byte) in states.iter().zip(busy.iter().cycle()) {
            let mut successor = state.clone();
            successor[byte] ^= 1;
            steps.add(state, &successor);
        }
        Key::choose(&states, steps, ranks)
    }

    #[test]
    fn it_takes_bytes_that_vary_and_that_steps_leave_alone() {
        // One byte has 256 values, and 16 ranks want 6000.
        assert_eq!(key(&[0, 1, 2, 9, 23], &[0, 1, 2], 16), Some(Key(vec![(1, 0xff << 8), (2, 0xff << 56)])));
    }

    #[test]
    fn it_takes_a_busy_byte_only_where_the_others_are_too_few() {
        assert_eq!(key(&[0, 1, 9], &[0, 0, 1], 16), Some(Key(vec![(0, 0xff << 8), (1, 0xff << 8)])));
    }

    #[test]
    fn there_is_none_if_every_step_would_change_it() {
        assert_eq!(key(&[3, 4], &[3, 4], 16), None);
    }

    #[test]
    fn there_is_none_for_states_that_cannot_be_told_apart() {
        let long = |last| [vec![0; BYTES], vec![last; WORD]].concat();
        for states in [vec![], vec![long(0)], vec![long(0), long(1)]] {
            assert_eq!(Key::choose(&states, Differences::default(), 2), None);
        }
    }
}
