//! The roots of a tree store by position: its frontier, and what traces and its table are rebuilt from.
//!
//! Neighbours are mostly siblings or cousins, whose ids are equal or near. So a page holds only the differences between
//! them, each in as few bytes as it needs.

use std::sync::RwLock;

use crate::memory::{Account, Holding, OutOfMemory};
use crate::store::{CHUNK, NO_PANIC};

/// What a page costs besides its bytes: its entry here, and the allocator's header.
const PAGE_OVERHEAD: usize = 48;

/// The bytes in a difference, by the two bits that stand for its length.
const LENGTHS: [usize; 4] = [0, 1, 2, 4];

pub(super) struct Log<'a> {
    /// Each has [`CHUNK`] positions. It holds the number of its roots less one, four bits for the two lengths in each, and
    /// the differences. Four more bytes let any of them be read at full length.
    pages: boxcar::Vec<RwLock<Box<[u8]>>>,
    memory: Holding<'a>,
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
        let Some(last) = roots.len().checked_sub(1) else { return Ok(()) };
        let mut bytes = [0; 1 + CHUNK / 2 + 8 * CHUNK + 4];
        bytes[0] = last as u8;
        let (mut end, mut previous) = (1 + roots.len().div_ceil(2), [0; 2]);
        for (index, &root) in roots.iter().enumerate() {
            let mut codes = 0;
            for (side, id) in halves(root).into_iter().enumerate() {
                let difference = id.wrapping_sub(std::mem::replace(&mut previous[side], id)) as i32;
                let zigzag = (difference << 1 ^ difference >> 31) as u32;
                let code = usize::from(zigzag > 0) + usize::from(zigzag > 0xff) + usize::from(zigzag > 0xffff);
                bytes[end..end + 4].copy_from_slice(&zigzag.to_le_bytes());
                (end, codes) = (end + LENGTHS[code], codes | (code as u8) << (2 * side));
            }
            bytes[1 + index / 2] |= codes << (index % 2 * 4);
        }
        let page = &mut *self.pages[page].write().expect(NO_PANIC);
        self.memory.charge(end + 4 - page.len())?;
        *page = bytes[..end + 4].into();
        Ok(())
    }

    /// Appends the roots of `page`.
    pub(super) fn read(&self, page: usize, out: &mut Vec<u64>) {
        let bytes = &**self.pages[page].read().expect(NO_PANIC);
        let count = bytes.first().map_or(0, |&last| usize::from(last) + 1);
        let (mut start, mut ids) = (1 + count.div_ceil(2), [0u32; 2]);
        out.extend((0..count).map(|index| {
            let codes = bytes[1 + index / 2] >> (index % 2 * 4);
            for (side, id) in ids.iter_mut().enumerate() {
                let length = LENGTHS[usize::from(codes >> (2 * side) & 3)];
                let whole = u32::from_le_bytes(*bytes[start..].first_chunk().expect("a page is padded"));
                let zigzag = whole & ((1u64 << (8 * length)) - 1) as u32;
                *id = id.wrapping_add(zigzag >> 1 ^ (zigzag & 1).wrapping_neg());
                start += length;
            }
            u64::from(ids[0]) << 32 | u64::from(ids[1])
        }));
    }
}

#[inline(always)]
fn halves(root: u64) -> [u32; 2] {
    [(root >> 32) as u32, root as u32]
}
