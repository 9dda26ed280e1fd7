//! Squeezes a state into the bits that have ever varied. Most of its bits never do: a byte holds a flag, say.
//!
//! The bits go into *leaves* of 64, by moves that each mask and rotate one word. A leaf holds how they differ from the
//! first state. The position of a bit in a leaf is its *place*. A bit that varies late can take any spare place, and the
//! leaves of earlier states stay as they were.

use super::grouping::History;
use crate::system::WORD;

type Word = [u8; WORD];

#[derive(Clone, Default)]
pub(crate) struct Packing {
    /// Packings of one edition give a state the same leaves, if it fits both.
    pub(crate) edition: u32,
    /// One for each word of the longest state.
    columns: Vec<Column>,
    /// For each of their bytes, the leaf that has those which are likely to change with it.
    homes: Vec<usize>,
    /// In the order of their words.
    moves: Vec<Move>,
    /// Their number is a power of two, and at least two.
    leaves: Vec<Leaf>,
}

#[derive(Clone, Copy)]
struct Column {
    first: u64,
    /// The bits that have a place.
    placed: u64,
}

#[derive(Clone, Copy)]
struct Move {
    word: usize,
    leaf: usize,
    mask: u64,
    rotation: u32,
}

#[derive(Clone, Copy)]
struct Leaf {
    spare: u64,
    /// The bits of the first state, in their places.
    first: u64,
}

impl Packing {
    /// The length in words of the states that it takes and gives.
    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    pub(crate) fn leaves(&self) -> usize {
        self.leaves.len()
    }

    /// Whether every bit that varies in `states` has a place.
    pub(super) fn fits(&self, states: &[Word]) -> bool {
        let fits = |(word, column): (usize, &Column)| {
            let varying = |bits, state: &[Word]| bits | (u64::from_le_bytes(state[word]) ^ column.first);
            states.chunks_exact(self.width()).fold(0, varying) & !column.placed == 0
        };
        self.columns.iter().enumerate().all(fits)
    }

    /// Replaces `out` with the leaves of each of `states`.
    pub(super) fn pack(&self, states: &[Word], out: &mut Vec<u64>) {
        let count = states.len() / self.width();
        out.clear();
        (0..count).for_each(|_| out.extend(self.leaves.iter().map(|leaf| leaf.first)));
        for &Move { word, leaf, mask, rotation } in &self.moves {
            for (leaves, state) in out.chunks_exact_mut(self.leaves()).zip(states.chunks_exact(self.width())) {
                leaves[leaf] ^= (u64::from_le_bytes(state[word]) & mask).rotate_left(rotation);
            }
        }
    }

    /// The inverse of [`Self::pack`].
    pub(crate) fn unpack(&self, leaves: &[u64], out: &mut Vec<Word>) {
        let count = leaves.len() / self.leaves();
        out.clear();
        (0..count).for_each(|_| out.extend(self.columns.iter().map(|column| column.first.to_le_bytes())));
        for &Move { word, leaf, mask, rotation } in &self.moves {
            for (leaves, state) in leaves.chunks_exact(self.leaves()).zip(out.chunks_exact_mut(self.width())) {
                let bits = leaves[leaf].rotate_right(rotation) & mask;
                state[word] = (u64::from_le_bytes(state[word]) ^ bits).to_le_bytes();
            }
        }
    }

    /// Adds to `leaves` the places of those of some `bits` of `word` that have one.
    #[inline]
    pub(crate) fn add_places(&self, word: usize, bits: u64, leaves: &mut [u64]) {
        let moves = self.moves[self.moves.partition_point(|it| it.word < word)..].iter();
        for it in moves.take_while(|it| it.word == word) {
            leaves[it.leaf] |= (bits & it.mask).rotate_left(it.rotation);
        }
    }

    /// Adds to `leaves` the places that are set once some `bits` of `word` are as in `value`. Fails if one has no place.
    #[inline]
    pub(crate) fn add_value(&self, word: usize, bits: u64, value: u64, leaves: &mut [u64]) -> Option<()> {
        let Column { first, placed } = self.columns.get(word).copied().unwrap_or(Column { first: 0, placed: 0 });
        let differences = (value ^ first) & bits;
        (differences & !placed == 0).then(|| self.add_places(word, differences, leaves))
    }

    /// Takes states as long as `state` from now on. The first ever is what the others are compared with.
    pub(super) fn widen(&mut self, state: &[Word]) {
        if self.leaves.is_empty() {
            self.columns = state.iter().map(|&it| Column { first: u64::from_le_bytes(it), placed: 0 }).collect();
            self.leaves = Leaf::empty(2);
        }
        let width = self.width().max(state.len()).max(1);
        self.columns.resize(width, Column { first: 0, placed: 0 });
        self.homes.resize(width * WORD, self.homes.last().copied().unwrap_or(0));
    }

    /// For each word, the bits that have a place or vary in `states`.
    pub(super) fn varying(&self, states: &[Word]) -> Vec<u64> {
        let mut varying: Vec<_> = self.columns.iter().map(|column| column.placed).collect();
        for state in states.chunks_exact(self.width()) {
            for ((bits, word), column) in varying.iter_mut().zip(state).zip(&self.columns) {
                *bits |= u64::from_le_bytes(*word) ^ column.first;
            }
        }
        varying
    }

    /// Finds spare places for the bits of `varying` that have none. Returns whether there were enough.
    pub(super) fn extend(&mut self, varying: &[u64]) -> bool {
        let late = count(varying) - self.columns.iter().map(|column| column.placed.count_ones()).sum::<u32>();
        if late > self.leaves.iter().map(|leaf| leaf.spare.count_ones()).sum() {
            return false;
        }
        for (word, &bits) in varying.iter().enumerate() {
            while let bits @ 1.. = bits & !self.columns[word].placed {
                let homes = &self.homes[word * WORD..][..WORD];
                let home = homes[bits.trailing_zeros() as usize / 8];
                let mates = u64::from_le_bytes(std::array::from_fn(|byte| if homes[byte] == home { 0xff } else { 0 }));
                // Flipping low bits first tries the leaves in the order of their nearness in the tree.
                let mut nearest = (0..self.leaves()).map(|distance| home ^ distance);
                let leaf = nearest.find(|&leaf| self.leaves[leaf].spare != 0).expect("the spare places were counted");
                self.place(word, bits & mates, leaf);
            }
        }
        true
    }

    /// Another packing of the `varying` bits, in which those that change together in `history` lie together.
    pub(super) fn laid_out(&self, varying: &[u64], history: &History, sample: &[Word]) -> Self {
        let bits = count(varying);
        let leaves = (bits + bits / 16).div_ceil(64).next_power_of_two().max(2) as usize;
        let columns = self.columns.iter().map(|&column| Column { placed: 0, ..column }).collect();
        let mut new = Self {
            columns,
            homes: history.group(varying, sample, leaves),
            leaves: Leaf::empty(leaves),
            ..Self::default()
        };
        assert!(new.extend(varying), "the leaves have room for every bit");
        Self { edition: self.edition + 1, ..new }
    }

    /// Places some of the `bits` of `word` in `leaf`: by a move that it has already, or else as many as one move can.
    fn place(&mut self, word: usize, bits: u64, leaf: usize) {
        let fitting = |rotation| bits & self.leaves[leaf].spare.rotate_right(rotation);
        let (first, end) =
            (self.moves.partition_point(|it| it.word < word), self.moves.partition_point(|it| it.word <= word));
        let known = (first..end).find(|&at| self.moves[at].leaf == leaf && fitting(self.moves[at].rotation) != 0);
        let at = known.unwrap_or_else(|| {
            let rotation = (0..64).rev().max_by_key(|&rotation| fitting(rotation).count_ones()).expect("there are 64");
            self.moves.insert(end, Move { word, leaf, mask: 0, rotation });
            end
        });
        let Move { mask, rotation, .. } = &mut self.moves[at];
        let (column, leaf) = (&mut self.columns[word], &mut self.leaves[leaf]);
        let bits = bits & leaf.spare.rotate_right(*rotation);
        *mask |= bits;
        column.placed |= bits;
        leaf.spare &= !bits.rotate_left(*rotation);
        leaf.first |= (column.first & bits).rotate_left(*rotation);
    }
}

impl Leaf {
    fn empty(count: usize) -> Vec<Self> {
        vec![Self { spare: u64::MAX, first: 0 }; count]
    }
}

fn count(masks: &[u64]) -> u32 {
    masks.iter().map(|mask| mask.count_ones()).sum()
}
