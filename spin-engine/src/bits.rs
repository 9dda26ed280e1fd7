//! Sets of small numbers, as the bits of a word.

/// The indices of the bits that are set, from the lowest.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        index
    })
}

/// How many numbers a set can have, and so how many states are worked on together.
pub const LANES: usize = u64::BITS as usize;

/// The set of the indices of those `bytes` that are not zero.
#[inline(always)]
pub(crate) fn nonzero_bytes(bytes: &[u8; LANES]) -> u64 {
    const LOW: u64 = u64::from_ne_bytes([0x7f; 8]);
    // Adding carries into the top bit of each such byte, and multiplying brings those eight bits together.
    let of_word = |word: u64| (((((word & LOW) + LOW) | word) & !LOW).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8;
    u64::from_le_bytes(std::array::from_fn(|index| of_word(u64::from_le_bytes(bytes.as_chunks().0[index]))))
}

/// The set of the indices of those `items` that pass `test`. There must be at most [`LANES`].
///
/// PERF: this and [`ones`] sift items with no branch that depends on them. Moving them to the front would too, but a load
/// may have to wait for the address of every earlier store, so that misses of the cache no longer overlap.
#[inline(always)]
pub(crate) fn sift<T>(items: impl Iterator<Item = T>, mut test: impl FnMut(T) -> bool) -> u64 {
    let mut passes = [0; LANES];
    for (passes, item) in passes.iter_mut().zip(items) {
        *passes = test(item).into();
    }
    nonzero_bytes(&passes)
}
