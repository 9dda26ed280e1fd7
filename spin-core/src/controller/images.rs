//! Tells quickly that two equal values are the same in all that they show, which a hand-written `Eq` need not ensure.
//!
//! Comparing their `Debug` texts takes as long as fifty cycles. But a value that owns nothing has all that it shows in its
//! *image*, the bytes that it lies in. So the text is compared only for an image that is new.
//!
//! PERF: with a text for every cycle, the pump of the benchmark takes over 20 times as long.

use spin_engine::hash;

/// How many bytes of images are remembered, and the most images.
const CAPACITY: usize = 256 << 10;
const MAX_SLOTS: usize = 1 << 12;

/// Images of one type that have been seen to show like the equal value in its table. Padding may give a value several.
#[derive(Default)]
pub(super) struct Images {
    /// The images, each in the slot that its hash picks.
    bytes: Vec<u8>,
    is_filled: Vec<bool>,
}

#[derive(Clone, Copy)]
pub(super) struct Image<'a>(&'a [u8]);

impl Images {
    /// The image of `value`. If that is new, or says too little, `confirm` must compare its text.
    pub(super) fn admit<T>(&mut self, value: &mut T, confirm: impl FnOnce(&T)) -> Image<'_> {
        let size = size_of::<T>();
        let slots = (CAPACITY / size.max(1)).clamp(1, MAX_SLOTS);
        self.bytes.resize(slots * size, 0);
        self.is_filled.resize(slots, false);
        let slot = hash::scale(hash::quick(words(freeze::bytes(value).unwrap_or_default())), slots);
        let image = &mut self.bytes[slot * size..][..size];
        if !(self.is_filled[slot] && Image(image).fits(value)) {
            confirm(value);
            if let Some(bytes) = freeze::bytes(value) {
                image.copy_from_slice(bytes);
            }
            self.is_filled[slot] = true;
        }
        Image(image)
    }
}

impl Image<'_> {
    /// Whether `value` surely has the same `Debug` text as the value that this image was taken from.
    #[inline(always)]
    pub(super) fn fits<T>(self, value: &mut T) -> bool {
        let old = words(&self.0[..size_of::<T>()]);
        let is_same = |bytes| words(bytes).zip(old).fold(0, |all, (new, old)| all | new ^ old) == 0;
        !std::mem::needs_drop::<T>() && freeze::bytes(value).is_some_and(is_same)
    }
}

#[inline(always)]
fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks(8).map(|bytes| {
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        u64::from_le_bytes(word)
    })
}

#[expect(unsafe_code)]
mod freeze {
    /// The bytes of `value`, with anything in its padding, on the processors for which that can be had.
    #[inline(always)]
    pub(super) fn bytes<T>(value: &mut T) -> Option<&[u8]> {
        // SAFETY: The compiler must assume that the assembly has written all that the pointer reaches, so every byte is
        // initialised afterwards. It has no instructions, so the value is as it was. Nothing else can write to it while
        // the exclusive borrow lasts, and the slice cannot.
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        return Some(unsafe {
            let start = std::ptr::from_mut(value).cast::<u8>();
            std::arch::asm!("/* {} */", in(reg) start, options(nostack, preserves_flags));
            std::slice::from_raw_parts(start, size_of::<T>())
        });
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        None
    }
}
