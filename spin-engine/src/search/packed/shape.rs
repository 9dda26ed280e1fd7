//! Tells the packed states of one shape from all others.

use super::group::{Group, places};
use crate::bits::sift;
use crate::rules::{Bits, Shape};
use crate::store::Packing;

pub(super) struct PackedShape {
    pub(super) shape: Shape,
    pub(super) groups: Vec<Group>,
    set: Zeros,
    clear: Zeros,
}

/// Tests whether some bits are all clear.
struct Zeros {
    places: Vec<u64>,
    /// What those places have then, if it can be so.
    pattern: Option<Vec<u64>>,
}

impl PackedShape {
    pub(super) fn new(shape: Shape, packing: &Packing) -> Self {
        let groups = (0..shape.groups).map(|_| Group::default()).collect();
        Self { set: Zeros::of(&shape.set, packing), clear: Zeros::of(&shape.clear, packing), shape, groups }
    }

    /// Forgets what is not true under `packing`, which is of the same edition.
    pub(super) fn follow(&mut self, packing: &Packing) {
        (self.set, self.clear) = (Zeros::of(&self.shape.set, packing), Zeros::of(&self.shape.clear, packing));
        self.groups.iter_mut().for_each(|group| group.follow(packing));
    }

    /// Which of at most 64 `states` may have this shape.
    #[inline(always)]
    pub(super) fn fitting<const W: usize>(&self, states: &[[u64; W]]) -> u64 {
        self.clear.test(states) & !self.set.test(states)
    }
}

impl Zeros {
    fn of(bits: &Bits, packing: &Packing) -> Self {
        let mut pattern = vec![0; packing.leaves()];
        let can_be = bits.iter().all(|&(word, bits)| packing.add_value(word as usize, bits, 0, &mut pattern).is_some());
        Self { places: places(bits, packing), pattern: can_be.then_some(pattern) }
    }

    #[inline(always)]
    fn test<const W: usize>(&self, states: &[[u64; W]]) -> u64 {
        let Some(pattern) = &self.pattern else { return 0 };
        let (places, pattern) = (self.places.as_chunks::<W>().0[0], pattern.as_chunks::<W>().0[0]);
        if places == [0; W] {
            return u64::MAX;
        }
        sift(states.iter(), |state| (0..W).fold(0, |all, leaf| all | state[leaf] & places[leaf] ^ pattern[leaf]) == 0)
    }
}
