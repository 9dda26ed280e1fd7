//! Guesses whether the `Eq` of a type ignores a field, as its `Hash` then must too.

use std::fmt::Debug;
use std::hash::{Hash, Hasher};

use crate::front::rust::context::anonymously;
use crate::report::compound::{Compound, entry};

/// Whether `Hash` is given fewer parts of `value` than `Debug` shows. With both derived, it is seldom given fewer.
pub(super) fn hashes_less_than_it_shows(value: &(impl Hash + Debug)) -> bool {
    let mut parts = Parts(0);
    value.hash(&mut parts);
    parts.0 < leaves(&anonymously(|| format!("{value:?}")))
}

fn leaves(text: &str) -> usize {
    match Compound::parse(text) {
        Some(compound) => compound.parts.iter().map(|part| leaves(entry(part).1)).sum(),
        // What is `Abstract` shows as no word.
        None => text.contains(char::is_alphanumeric).into(),
    }
}

/// Counts the numbers that it is given.
struct Parts(usize);

macro_rules! numbers {
    ($($method:ident $ty:ty),*) => {$(
        fn $method(&mut self, _: $ty) {
            self.0 += 1;
        }
    )*};
}

impl Hasher for Parts {
    numbers!(write_u16 u16, write_u32 u32, write_u64 u64, write_u128 u128, write_usize usize);

    /// An array of numbers comes in one piece.
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn finish(&self) -> u64 {
        0
    }
}
