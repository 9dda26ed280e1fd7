//! Tells quickly that two equal values are the same in all that they show, which a hand-written `Eq` need not ensure.
//!
//! Comparing their `Debug` texts takes as long as fifty cycles. But a value that owns nothing has all that it shows in its
//! *image*, the bytes that it lies in. So the text is compared only for an image that is new.
//!
//! PERF: with a text for every cycle, the pump of the benchmark takes over 20 times as long.

/// How many bytes of images are remembered.
const CAPACITY: usize = 256 << 10;

/// For some values of one type, by their codes, an image that has been seen to show alike.
#[derive(Default)]
pub(super) struct Images {
    codes: Vec<Option<i32>>,
    /// For each of those the image, and then its mask. Bytes in which two images of one value differ are padding, or do
    /// not show, and are 0 there.
    bytes: Vec<u8>,
}

/// The image of one value.
#[derive(Clone, Copy)]
pub(super) struct Image<'a>(&'a [u8]);

impl Images {
    /// The image for `code`, which takes in that of `value`. If that is news, `confirm` must compare their texts.
    pub(super) fn admit<T>(&mut self, code: i32, value: &mut T, confirm: impl FnOnce(&T)) -> Image<'_> {
        let size = 2 * size_of::<T>();
        let slot = code as u32 as usize % (CAPACITY / size.max(1)).max(1);
        if slot >= self.codes.len() {
            self.codes.resize(slot + 1, None);
            self.bytes.resize((slot + 1) * size, 0);
        }
        let (known, is_known) = (&mut self.bytes[slot * size..][..size], self.codes[slot] == Some(code));
        if !(is_known && Image(known).fits(value)) {
            confirm(value);
            let (image, mask) = known.split_at_mut(size / 2);
            for ((old, mask), &new) in image.iter_mut().zip(mask).zip(freeze::bytes(value).unwrap_or_default()) {
                *mask = if !is_known || *old == new && *mask != 0 { u8::MAX } else { 0 };
                *old = new;
            }
            self.codes[slot] = Some(code);
        }
        Image(known)
    }
}

impl Image<'_> {
    /// Whether `value`, which is equal to the one that this is of, surely shows like it too.
    #[inline(always)]
    pub(super) fn fits<T>(self, value: &mut T) -> bool {
        let (image, mask) = self.0[..2 * size_of::<T>()].split_at(size_of::<T>());
        let differences = |bytes: &[u8]| {
            let word = |bytes: &[u8]| {
                let mut word = [0; 8];
                word[..bytes.len()].copy_from_slice(bytes);
                u64::from_ne_bytes(word)
            };
            let words = bytes.chunks(8).zip(image.chunks(8)).zip(mask.chunks(8));
            words.fold(0, |all, ((new, old), mask)| all | (word(new) ^ word(old)) & word(mask))
        };
        !std::mem::needs_drop::<T>() && freeze::bytes(value).is_some_and(|bytes| differences(bytes) == 0)
    }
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
