//! Sets of the stores and accesses that some process has yet to learn of.
//!
//! Each has a *mark*, which is its place in a list of them all: by location, and within one from old to new. So a mark
//! says nothing of when or by whom it was made, and two runs that leave the same behind have the same marks.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Marks(pub(super) u128);

impl Marks {
    /// How many there can be. One bit is spare, so that no shift overflows.
    pub(super) const CAPACITY: usize = 127;
    pub(super) const ALL: Self = Self(u128::MAX);

    pub(super) fn range(Range { start, end }: Range<usize>) -> Self {
        Self((1 << end) - (1 << start))
    }

    pub(super) fn has(self, mark: usize) -> bool {
        self.0 >> mark & 1 != 0
    }

    /// How many of `range` it has, given that with each it has those before.
    pub(super) fn count_in(self, range: Range<usize>) -> usize {
        ((self.0 >> range.start).trailing_ones() as usize).min(range.len())
    }

    /// Makes room for a new `mark`. If it `inherits`, it is in every set that the next one is in.
    pub(super) fn insert(&mut self, mark: usize, inherits: bool) {
        let later = self.0 >> mark;
        self.0 = self.0 ^ (later << mark) | (later << 1 | later & u128::from(inherits)) << mark;
    }

    pub(super) fn remove(&mut self, mark: usize) {
        let later = self.0 >> mark;
        self.0 = self.0 ^ (later << mark) | later >> 1 << mark;
    }

    /// Exchanges `mark` and the next.
    pub(super) fn swap(&mut self, mark: usize) {
        if self.has(mark) != self.has(mark + 1) {
            self.0 ^= 3 << mark;
        }
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Marks {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
