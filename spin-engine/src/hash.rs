//! Hashing by folded multiplication. Only lossy stores trust a hash, and they never give a proof.

use crate::system::WORD;

// The fractional digits of pi and of the golden ratio.
const SEED: u64 = 0x243f_6a88_85a3_08d3;
pub const MIX: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline(always)]
pub fn fold(a: u64, b: u64) -> u64 {
    let product = a as u128 * b as u128;
    product as u64 ^ (product >> 64) as u64
}

/// The hash of a state, taken two words at a time.
#[inline(always)]
pub(crate) fn state(words: &[[u8; WORD]]) -> u32 {
    let (pairs, odd) = words.as_chunks::<2>();
    let mut hash = SEED;
    for [a, b] in pairs {
        hash = fold(hash ^ u64::from_le_bytes(*a), MIX ^ u64::from_le_bytes(*b));
    }
    if let [a] = odd {
        hash = fold(hash ^ u64::from_le_bytes(*a), MIX);
    }
    (hash.wrapping_mul(MIX) >> 32) as u32
}

/// A hash for a small table, of which only the top bits are good.
#[inline(always)]
pub fn quick(words: impl Iterator<Item = u64>) -> u64 {
    let factors = std::iter::successors(Some(MIX), |factor| Some(factor.wrapping_mul(MIX)));
    words.zip(factors).fold(0, |hash, (word, factor)| hash.wrapping_add(word.wrapping_mul(factor)))
}

/// 64 bits that stand for a state, however it is padded. Each `seed` gives another function.
#[inline]
pub fn fingerprint(state: &[u8], seed: u64) -> u64 {
    let mut words = state.as_chunks::<WORD>().0;
    while let [rest @ .., [0, 0, 0, 0, 0, 0, 0, 0]] = words {
        words = rest;
    }
    let key = fold(SEED ^ seed, MIX);
    let (pairs, odd) = words.as_chunks::<2>();
    let mut hash = SEED ^ key.rotate_left(32);
    for [a, b] in pairs {
        hash = fold(hash ^ u64::from_le_bytes(*a), key ^ u64::from_le_bytes(*b));
    }
    if let [a] = odd {
        hash = fold(hash ^ u64::from_le_bytes(*a), key);
    }
    fold(hash, MIX)
}

/// Random-looking bits for `value`, and others for each `seed`.
#[inline]
pub fn scramble(value: u64, seed: u64) -> u64 {
    fold(fold(value ^ SEED, MIX) ^ seed, MIX)
}

/// A number below `bound`, by the top bits of `hash`.
#[inline(always)]
pub fn scale(hash: u64, bound: usize) -> usize {
    ((u128::from(hash) * bound as u128) >> 64) as usize
}

/// A number that is the same on every run and machine of one build. It puts values that need not be `Ord` in a canonical
/// order. Should two compilers differ in it, ranks refuse each other.
pub fn digest(value: &impl std::hash::Hash) -> u64 {
    let mut hasher = std::hash::DefaultHasher::new();
    value.hash(&mut hasher);
    std::hash::Hasher::finish(&hasher)
}
