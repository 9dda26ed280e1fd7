//! Zeroed memory in pages of its own. This is the crate's only unsafe code.
//!
//! PERF: a search waits mostly for cache and TLB misses, which prefetching overlaps and huge pages avoid. Neither is
//! within reach of safe code. A miss takes up to 400 ns on an AMD EPYC, where a lookup in a table of 32 MiB takes 13 ns
//! if it is prefetched 8 ahead, and 4 ns at 64.

#![expect(unsafe_code)]

use std::io;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::AtomicU64;

use memmap2::{MmapOptions, MmapRaw};

use crate::memory::{Account, OutOfMemory};
use crate::system::WORD;

/// The size of a huge page, in words.
pub(super) const HUGE_PAGE: usize = (2 << 20) / WORD;

/// The size of a cache line, in words.
pub(super) const LINE: usize = 8;

/// A page costs memory only once it is touched.
pub(super) struct Words {
    map: MmapRaw,
}

impl Words {
    /// `len` zeros. Those from `huge_from` on, a multiple of [`HUGE_PAGE`], lie in huge pages if the system has them.
    pub(super) fn zeroed(len: usize, huge_from: usize) -> io::Result<Self> {
        let map = MmapRaw::from(MmapOptions::new().len(len * WORD).no_reserve_swap().map_anon()?);
        if len >= huge_from + HUGE_PAGE {
            // This is only advice: the words work without it.
            #[cfg(target_os = "linux")]
            drop(map.advise_range(memmap2::Advice::HugePage, huge_from * WORD, (len - huge_from) * WORD));
        }
        Ok(Self { map })
    }

    /// Gives the pages of `range` back to the system, after which their words have no particular value.
    pub(super) fn release(&mut self, range: Range<usize>) {
        assert!(
            range.start.is_multiple_of(HUGE_PAGE) && range.end.is_multiple_of(HUGE_PAGE) && range.end <= self.len()
        );
        // SAFETY: The range is whole pages inside the map. `&mut self` shows that no reference into it exists, and
        // any bits are a valid `AtomicU64`.
        #[cfg(unix)]
        drop(unsafe {
            self.map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start * WORD, range.len() * WORD)
        });
    }
}

impl Deref for Words {
    type Target = [AtomicU64];

    #[inline]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: The map is private, writable, initialised and page-aligned, and lives as long as `self`. Nothing
        // reaches it except through this slice, whose elements allow shared mutation.
        unsafe { std::slice::from_raw_parts(self.map.as_mut_ptr().cast(), self.map.len() / WORD) }
    }
}

/// Rows of `N` numbers that one thread has to itself, in huge pages if they are many.
pub(crate) struct Rows<const N: usize> {
    /// They have room for at least `len` rows.
    words: Words,
    len: usize,
}

impl<const N: usize> Rows<N> {
    pub(crate) fn zeroed(len: usize) -> Result<Self, OutOfMemory> {
        Self::with_room(len, len)
    }

    fn with_room(len: usize, room: usize) -> Result<Self, OutOfMemory> {
        let words =
            Words::zeroed((len.max(room) * size_of::<[u32; N]>()).div_ceil(WORD), 0).map_err(|_| OutOfMemory)?;
        Ok(Self { words, len })
    }

    /// Appends zeros up to `len` rows. PERF: they seldom move, since fresh pages cost a quarter of a diagram's time.
    pub(crate) fn grow(&mut self, len: usize, memory: &Account) -> Result<(), OutOfMemory> {
        if len * size_of::<[u32; N]>() > self.words.len() * WORD {
            let (mut larger, copy) = (Self::with_room(self.len, 8 * len)?, memory.holding());
            copy.charge(size_of_val(&self[..]))?;
            larger.copy_from_slice(self);
            *self = larger;
        }
        self.len = len;
        Ok(())
    }
}

impl<const N: usize> Deref for Rows<N> {
    type Target = [[u32; N]];

    #[inline(always)]
    fn deref(&self) -> &[[u32; N]] {
        // SAFETY: The map is private, initialised, page-aligned and long enough, and any bits are valid numbers. The words
        // are never lent out as atomics, so `&self` keeps them from changing.
        unsafe { std::slice::from_raw_parts(self.words.map.as_ptr().cast(), self.len) }
    }
}

impl<const N: usize> DerefMut for Rows<N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [[u32; N]] {
        // SAFETY: As for `deref`. The map is writable, and `&mut self` shows that no other reference into it exists.
        unsafe { std::slice::from_raw_parts_mut(self.words.map.as_mut_ptr().cast(), self.len) }
    }
}

/// Asks for the cache line of `word`, without waiting for it.
#[inline(always)]
pub(super) fn prefetch(word: &AtomicU64) {
    // SAFETY: SSE is part of x86-64, and a prefetch changes nothing that the program can see.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch(word.as_ptr().cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(word.load(std::sync::atomic::Ordering::Relaxed));
}
