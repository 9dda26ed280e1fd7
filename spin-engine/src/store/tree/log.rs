//! The roots of a tree store by position: its frontier, and what traces and its table are rebuilt from.
//!
//! Ids are dealt out as the search goes, so those in one page are near each other. It holds how far each is above the least,
//! in as few bits as the farthest needs.

use std::sync::RwLock;

use crate::memory::{Account, Holding, OutOfMemory};
use crate::store::NO_PANIC;
use crate::system::WORD;

/// What a page costs besides its bytes: its entry here, and the allocator's header.
const PAGE_OVERHEAD: usize = 64;

pub(super) struct Log<'a> {
    pages: boxcar::Vec<RwLock<Page>>,
    memory: Holding<'a>,
}

/// Up to [`CHUNK`](crate::store::CHUNK) roots.
#[derive(Default)]
struct Page {
    /// The two ids of each, end to end, and then a word more, so that any can be read as one.
    bytes: Box<[u8]>,
    /// For each side of a root, the least id, and the bits that each takes.
    least: [u32; 2],
    bits: [u8; 2],
    len: u16,
}

impl<'a> Log<'a> {
    pub(super) fn new(account: &'a Account) -> Self {
        Self { pages: boxcar::Vec::new(), memory: account.holding() }
    }

    pub(super) fn pages(&self) -> usize {
        self.pages.count()
    }

    /// The number of a new, empty page.
    pub(super) fn add_page(&self) -> Result<usize, OutOfMemory> {
        self.memory.charge(PAGE_OVERHEAD)?;
        Ok(self.pages.push(RwLock::default()))
    }

    /// Makes `roots` those of `page`. Any that it had must be the first of them.
    pub(super) fn write(&self, page: usize, roots: &[u64]) -> Result<(), OutOfMemory> {
        let ids = |side: usize| roots.iter().map(move |&root| halves(root)[side]);
        let least = [0, 1].map(|side| ids(side).min().unwrap_or(0));
        let bits = [0, 1].map(|side| u32::BITS - ids(side).fold(0, |all, id| all | (id - least[side])).leading_zeros());
        let mut bytes = Vec::with_capacity((roots.len() * (bits[0] + bits[1]) as usize / 64 + 2) * WORD);
        let (mut pending, mut filled) = (0u128, 0);
        for [left, right] in roots.iter().map(|&root| halves(root)) {
            pending |= u128::from(u64::from(left - least[0]) | u64::from(right - least[1]) << bits[0]) << filled;
            filled += bits[0] + bits[1];
            if filled >= u64::BITS {
                bytes.extend((pending as u64).to_le_bytes());
                (pending, filled) = (pending >> u64::BITS, filled - u64::BITS);
            }
        }
        bytes.extend(pending.to_le_bytes());
        let page = &mut *self.pages[page].write().expect(NO_PANIC);
        self.memory.charge(bytes.len().saturating_sub(page.bytes.len()))?;
        *page = Page { bytes: bytes.into(), least, bits: bits.map(|it| it as u8), len: roots.len() as u16 };
        Ok(())
    }

    /// Appends the roots of `page`.
    pub(super) fn read(&self, page: usize, out: &mut Vec<u64>) {
        let Page { bytes, least, bits, len } = &*self.pages[page].read().expect(NO_PANIC);
        let (bits, masks) = (bits.map(usize::from), bits.map(|bits| (1 << bits) - 1));
        let id = |at: usize, side: usize| {
            let word = u64::from_le_bytes(*bytes[at / 8..].first_chunk().expect("a page is padded"));
            (word >> (at % 8) & masks[side]) + u64::from(least[side])
        };
        out.extend(
            (0..usize::from(*len))
                .map(|index| index * (bits[0] + bits[1]))
                .map(|at| id(at, 0) << 32 | id(at + bits[0], 1)),
        );
    }
}

#[inline(always)]
fn halves(root: u64) -> [u32; 2] {
    [(root >> 32) as u32, root as u32]
}
