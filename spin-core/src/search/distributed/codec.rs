//! States as they cross the network: each as the 4-byte pieces in which it differs from the one before.
//!
//! A state is its length in words, and then for every eight pieces a mask of those that differ, followed by them. States
//! that are sent together have the same source or similar ones, so most pieces are left out.

use crate::system::{Batch, WORD};

const PIECE: usize = 4;
const GROUP: usize = u8::BITS as usize;

/// In place of a length, this says that four bytes of length follow.
const LONG: u8 = u8::MAX;

type Piece = [u8; PIECE];

#[derive(Default)]
pub(super) struct Encoder {
    /// Longer than what is `used`, so that a piece can be written before it is known to be needed.
    bytes: Vec<u8>,
    used: usize,
    last: Vec<Piece>,
}

impl Encoder {
    pub(super) fn len(&self) -> usize {
        self.used
    }

    #[inline]
    pub(super) fn push(&mut self, state: &[u8]) {
        let (pieces, room) = (state.as_chunks::<PIECE>().0, 2 * (state.len() + WORD));
        if self.last.len() < pieces.len() {
            self.last.resize(pieces.len(), [0; PIECE]);
        }
        if self.bytes.len() < self.used + room {
            self.bytes.resize(self.used + room, 0);
        }
        let (out, words, mut at) = (&mut self.bytes[self.used..], state.len() / WORD, 1);
        out[0] = u8::try_from(words).unwrap_or(LONG);
        if out[0] == LONG {
            out[at..][..PIECE].copy_from_slice(&(words as u32).to_le_bytes());
            at += PIECE;
        }
        for (group, last) in pieces.chunks(GROUP).zip(self.last.chunks_mut(GROUP)) {
            let (start, mut mask) = (at, 0);
            at += 1;
            // Which pieces differ cannot be predicted, so there is no branch on it.
            for (index, (new, old)) in group.iter().zip(last).enumerate() {
                let differs = *new != std::mem::replace(old, *new);
                out[at..at + PIECE].copy_from_slice(new);
                at += PIECE * usize::from(differs);
                mask |= u8::from(differs) << index;
            }
            out[start] = mask;
        }
        self.used += at;
    }

    /// The states so far. Those that follow do not depend on them.
    pub(super) fn take(&mut self) -> Vec<u8> {
        self.last.clear();
        self.bytes[..std::mem::take(&mut self.used)].to_vec()
    }
}

pub(super) struct Decoder<'a> {
    bytes: &'a [u8],
    last: Vec<Piece>,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, last: Vec::new() }
    }

    pub(super) fn is_done(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Appends the next state, unless the bytes are not an [`Encoder`]'s.
    #[inline]
    pub(super) fn read(&mut self, out: &mut Batch) -> Option<()> {
        let words = match next(&mut self.bytes)? {
            [LONG] => u32::from_le_bytes(next(&mut self.bytes)?) as usize,
            [words] => words.into(),
        };
        let count = words.checked_mul(WORD / PIECE).filter(|count| count / GROUP <= self.bytes.len())?;
        if self.last.len() < count {
            self.last.resize(count, [0; PIECE]);
        }
        for group in self.last[..count].chunks_mut(GROUP) {
            let [mut mask] = next(&mut self.bytes)?;
            while mask != 0 {
                *group.get_mut(mask.trailing_zeros() as usize)? = next(&mut self.bytes)?;
                mask &= mask - 1;
            }
        }
        out.push(self.last[..count].as_flattened());
        Some(())
    }
}

#[inline]
fn next<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
        let (mut decoder, mut batch) = (Decoder::new(bytes), Batch::default());
        while !decoder.is_done() {
            decoder.read(&mut batch)?;
        }
        Some(batch.states().map(<[u8]>::to_vec).collect())
    }

    #[test]
    fn states_of_any_length_come_back_as_they_were() {
        let (mut random, mut encoder) = (fastrand::Rng::with_seed(11), Encoder::default());
        for _ in 0..20 {
            let state = |_| {
                let words = [0, 1, 3, 4, 5, 254, 255, 256, 700][random.usize(..9)];
                Vec::from_iter((0..words * WORD).map(|_| u8::from(random.u8(..8) == 0)))
            };
            let states: Vec<_> = (0..30).map(state).collect();
            states.iter().for_each(|state| encoder.push(state));
            assert_eq!(decode(&encoder.take()), Some(states));
        }
    }

    #[test]
    fn only_the_pieces_that_differ_are_sent() {
        let (mut encoder, mut state) = (Encoder::default(), [7; 64]);
        encoder.push(&state);
        let first = encoder.len();
        state[40] = 8;
        encoder.push(&state);
        assert_eq!((first, encoder.len() - first), (1 + 2 + 64, 1 + 2 + PIECE));
    }

    #[test]
    fn malformed_bytes_are_refused() {
        for bytes in [&[1][..], &[1, 0b1, 9], &[1, 0b100, 9, 9, 9, 9], &[LONG, 255, 255, 255, 255, 0]] {
            assert_eq!(decode(bytes), None, "{bytes:?}");
        }
    }
}
