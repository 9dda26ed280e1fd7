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
pub fn nonzero_bytes(bytes: &[u8; LANES]) -> u64 {
    const LOW: u64 = u64::from_ne_bytes([0x7f; 8]);
    // Adding carries into the top bit of each such byte, and multiplying brings those eight bits together.
    let of_word = |word: u64| (((((word & LOW) + LOW) | word) & !LOW).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8;
    u64::from_le_bytes(std::array::from_fn(|index| of_word(u64::from_le_bytes(bytes.as_chunks().0[index]))))
}
