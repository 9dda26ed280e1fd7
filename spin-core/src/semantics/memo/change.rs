//! What remembered steps do to a state.

use std::collections::HashMap;

use super::tracer::Bytes;
use crate::system::{Batch, WORD};

/// How many words a [`Change`] patches. Nearly every step writes no more.
const PATCHES: usize = 3;

/// How many steps of a process are queued without a branch.
const BURST: usize = 4;

/// Some adjacent [`Changes`], one for each step of a process.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    first: u32,
    count: u32,
}

impl Steps {
    /// This is never 0.
    pub(super) fn to_word(self) -> u64 {
        u64::from(self.first + 1) << 32 | u64::from(self.count)
    }

    #[inline(always)]
    pub(super) fn from_word(word: u64) -> Option<Self> {
        Some(Self { first: ((word >> 32) as u32).checked_sub(1)?, count: word as u32 })
    }
}

/// A word of the state, the bits of it that are kept, and those that are set.
type Patch = (u32, u64, u64);

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Change {
    words: [u32; PATCHES],
    /// The index of a change with more patches of the same step.
    more: Option<std::num::NonZeroU32>,
    kept: [u64; PATCHES],
    set: [u64; PATCHES],
}

/// Every distinct list of changes. Far fewer of them turn up than keys do, so they stay in the cache.
#[derive(Default)]
pub(super) struct Changes {
    all: Vec<Change>,
    known: HashMap<Vec<Vec<Patch>>, Steps, hashbrown::DefaultHashBuilder>,
}

/// The changes that are still to be applied to a state, each to a copy of its own.
#[derive(Default)]
pub(super) struct Queue(Vec<u32>);

impl Queue {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub(super) fn push(&mut self, Steps { first, count }: Steps) {
        let len = self.0.len() + count as usize;
        self.0.extend_from_slice(&std::array::from_fn::<_, BURST, _>(|index| first + index as u32));
        if count as usize > BURST {
            self.0.extend(first + BURST as u32..first + count);
        }
        self.0.truncate(len);
    }
}

impl Changes {
    /// Roughly the bytes that it takes.
    pub(super) fn size(&self) -> usize {
        3 * size_of_val(&self.all[..])
    }

    /// The steps that wrote those bytes of those successors.
    pub(super) fn add<'a>(&mut self, successors: impl Iterator<Item = (&'a Bytes, &'a [u8])>) -> Steps {
        let patches = successors.map(|(written, state)| {
            let (words, _) = state.as_chunks::<WORD>();
            written
                .0
                .iter()
                .map(|&(word, bits)| (word, !bits, u64::from_le_bytes(words[word as usize]) & bits))
                .collect()
        });
        *self.known.entry(patches.collect()).or_insert_with_key(|steps| {
            let first = self.all.len();
            self.all.extend(steps.iter().map(|patches| Change::of(patches)));
            for (mut last, patches) in (first..).zip(steps) {
                for rest in patches.chunks(PATCHES).skip(1) {
                    self.all[last].more = std::num::NonZeroU32::new(self.all.len() as u32);
                    last = self.all.len();
                    self.all.push(Change::of(rest));
                }
            }
            Steps { first: first as u32, count: steps.len() as u32 }
        })
    }

    /// Empties the `queue` into successors of `state`.
    #[inline(always)]
    pub(super) fn apply(&self, queue: &mut Queue, state: &[[u8; WORD]], out: &mut Batch) {
        macro_rules! unrolled {
            ($($length:literal)*) => {
                match state.len() {
                    $($length => self.apply_each(&queue.0, &state[..$length], out),)*
                    _ => self.apply_each(&queue.0, state, out),
                }
            };
        }
        unrolled!(1 2 3 4 5 6);
        queue.0.clear();
    }

    #[inline(always)]
    fn apply_each(&self, queue: &[u32], state: &[[u8; WORD]], out: &mut Batch) {
        for &index in queue {
            let start = out.bytes.len();
            out.push(state.as_flattened());
            let (successor, _) = out.bytes[start..][..size_of_val(state)].as_chunks_mut::<WORD>();
            let mut change = &self.all[index as usize];
            loop {
                for patch in 0..PATCHES {
                    let word = change.words[patch] as usize;
                    successor[word] =
                        (u64::from_le_bytes(state[word]) & change.kept[patch] | change.set[patch]).to_le_bytes();
                }
                let Some(more) = change.more else { break };
                change = &self.all[more.get() as usize];
            }
        }
    }
}

impl Change {
    /// The first few of `patches`. If there are too few, one is repeated, which does no harm.
    fn of(patches: &[Patch]) -> Self {
        let patch = |index| *patches.get(index).or(patches.first()).unwrap_or(&(0, u64::MAX, 0));
        let patches: [Patch; PATCHES] = std::array::from_fn(patch);
        Self { words: patches.map(|it| it.0), more: None, kept: patches.map(|it| it.1), set: patches.map(|it| it.2) }
    }
}
