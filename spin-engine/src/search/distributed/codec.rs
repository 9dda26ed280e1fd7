//! States as they cross the network: each as the bytes in which it differs from the one before.
//!
//! States that are sent together have the same source or similar ones, so after an exclusive or nearly all their bytes
//! are zero. A *block* is one batch: its number of runs, a word for the count and the width of each, and those
//! differences. The last two are *squeezed*: for every 64 bytes, a mask of those that are not zero, and then they.
//!
//! PERF: the loops run over a whole block, not over one state, so they do not mind the width and seldom mispredict.

use crate::bits::{LANES, nonzero_bytes};
use crate::store::CHUNK;
use crate::system::{Batch, WORD, xor};

type Word = [u8; WORD];

/// Room to work in.
#[derive(Default)]
pub(super) struct Codec {
    runs: Vec<Word>,
    differences: Vec<Word>,
}

impl Codec {
    /// Appends the block of `batch`.
    pub(super) fn write(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        let Self { runs, differences } = self;
        runs.clear();
        differences.clear();
        let mut last: &[Word] = &[];
        for (states, count, width) in batch.runs(CHUNK) {
            runs.push(((count as u64) << 32 | width as u64).to_le_bytes());
            differences.extend((0..width).map(|at| xor(states[at], last.get(at).copied().unwrap_or_default())));
            differences.extend(states[width..].iter().zip(states).map(|(&word, &before)| xor(word, before)));
            last = &states[states.len() - width..];
        }
        out.extend((runs.len() as u32).to_le_bytes());
        squeeze(runs, out);
        squeeze(differences, out);
    }

    /// Takes a block from the front of `bytes` and appends its states, unless it is none.
    pub(super) fn read(&mut self, bytes: &mut &[u8], out: &mut Batch) -> Option<()> {
        let Self { runs, differences } = self;
        let count = u32::from_le_bytes(next(bytes)?);
        unsqueeze(bytes, count as usize, runs)?;
        let runs =
            runs.iter().map(|&run| u64::from_le_bytes(run)).map(|run| ((run >> 32) as usize, run as u32 as usize));
        let size = |(count, width): (usize, usize)| count.checked_mul(width).filter(|_| count <= CHUNK && count > 0);
        let words = runs.clone().try_fold(0usize, |words, run| words.checked_add(size(run)?))?;
        unsqueeze(bytes, words, differences)?;
        let (mut start, mut last) = (0, 0);
        for (count, width) in runs {
            let end = start + count * width;
            for at in start..end.min(start + width.min(last)) {
                differences[at] = xor(differences[at], differences[at - last]);
            }
            let states = &mut differences[start..end];
            for at in width..states.len() {
                states[at] = xor(states[at], states[at - width]);
            }
            out.grow(count, width).copy_from_slice(states);
            (start, last) = (end, width);
        }
        Some(())
    }
}

#[inline(never)]
fn squeeze(words: &mut Vec<Word>, out: &mut Vec<u8>) {
    words.resize(words.len().next_multiple_of(LANES / WORD), [0; WORD]);
    for line in words.as_flattened().as_chunks::<LANES>().0 {
        let mut mask = nonzero_bytes(line);
        out.extend(mask.to_le_bytes());
        out.extend((0..mask.count_ones()).map(|_| {
            let byte = line[mask.trailing_zeros() as usize % LANES];
            mask &= mask - 1;
            byte
        }));
    }
}

#[inline(never)]
fn unsqueeze(bytes: &mut &[u8], count: usize, words: &mut Vec<Word>) -> Option<()> {
    if count > bytes.len() {
        return None;
    }
    words.clear();
    words.resize(count.next_multiple_of(LANES / WORD), [0; WORD]);
    for line in words.as_flattened_mut().as_chunks_mut::<LANES>().0 {
        let mut mask = u64::from_le_bytes(next(bytes)?);
        for &byte in bytes.split_off(..mask.count_ones() as usize)? {
            line[mask.trailing_zeros() as usize % LANES] = byte;
            mask &= mask - 1;
        }
    }
    words.truncate(count);
    Some(())
}

#[inline]
fn next<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(states: &[Vec<u8>], out: &mut Vec<u8>) {
        let mut batch = Batch::default();
        states.iter().for_each(|state| batch.push(state));
        Codec::default().write(&batch, out);
    }

    fn decode(mut bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
        let (mut codec, mut batch) = <(Codec, Batch)>::default();
        while !bytes.is_empty() {
            codec.read(&mut bytes, &mut batch)?;
        }
        Some(batch.states().map(<[u8]>::to_vec).collect())
    }

    #[test]
    fn states_of_any_length_come_back_as_they_were() {
        let (mut random, mut all, mut bytes) = (fastrand::Rng::with_seed(11), Vec::new(), Vec::new());
        for _ in 0..50 {
            let mut states = Vec::new();
            for _ in 0..random.usize(..12) {
                let (length, rarity) = (WORD * [0, 1, 2, 7, 8, 9, 70][random.usize(..7)], random.u8(1..20));
                let count = random.usize(1..5);
                let mut byte = || random.u8(..) * u8::from(random.u8(..rarity) == 0);
                states.extend((0..count).map(|_| Vec::from_iter((0..length).map(|_| byte()))));
            }
            encode(&states, &mut bytes);
            all.extend(states);
        }
        assert_eq!(decode(&bytes), Some(all));
    }

    #[test]
    fn only_the_bytes_that_differ_are_sent() {
        let (first, mut second, mut one, mut two) = (vec![7; 64], vec![7; 64], Vec::new(), Vec::new());
        second[40] = 8;
        encode(std::slice::from_ref(&first), &mut one);
        encode(&[first, second], &mut two);
        assert_eq!(two.len() - one.len(), size_of::<u64>() + 1);
    }

    #[test]
    fn a_block_that_is_cut_short_is_refused() {
        let mut bytes = Vec::new();
        encode(&[vec![1; 8], vec![2; 80]], &mut bytes);
        (1..bytes.len()).for_each(|length| assert_eq!(decode(&bytes[..length]), None, "{length}"));
    }

    #[test]
    fn a_run_of_absurd_size_is_refused() {
        for (count, width) in [(u32::MAX, 0), (1, u32::MAX), (u32::MAX, u32::MAX)] {
            let mut bytes = 1u32.to_le_bytes().to_vec();
            squeeze(&mut vec![(u64::from(count) << 32 | u64::from(width)).to_le_bytes()], &mut bytes);
            assert_eq!(decode(&bytes), None);
        }
    }
}
