//! What cached steps do to a state.

use std::num::NonZeroU32;

use hashbrown::HashMap;
use spin_engine::label::LabelId;
use spin_engine::rules::Step;
use spin_engine::system::{Batch, WORD, unrolled};

use super::tracer::Bytes;
use crate::machine::scheduler::groups::Firing;

/// How many words a [`Change`] patches. Nearly every step writes no more.
const PATCHES: usize = 3;

/// How many steps of a process are queued without a branch.
const BURST: usize = 4;

/// An entry of a [`Pending`] has the index of a change below this bit, and that of a state from it up.
const STATE_SHIFT: u32 = 24;

const _: () = assert!(spin_engine::bits::LANES <= 1 << (u32::BITS - STATE_SHIFT));

/// The steps of a group: where their list starts, above its growth, above its [`Firing`], above how long the list is.
///
/// No list starts at 0. So [`ChangeList::UNKNOWN`] queues nothing, and yet differs from knowing that there are no steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ChangeList(pub(super) u64);

impl ChangeList {
    pub(super) const UNKNOWN: Self = Self(0);

    /// The words that each of its steps adds to a state, by starting processes.
    #[inline(always)]
    pub(super) fn growth(self) -> usize {
        usize::from((self.0 >> 24) as u8)
    }

    #[inline(always)]
    pub(super) fn firing(self) -> Firing {
        (self.0 >> u16::BITS) as Firing
    }
}

/// A word of the state, the bits of it that are kept, and those that are set.
type Patch = (u32, u64, u64);

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Change {
    words: [u32; PATCHES],
    /// One more than the index of a change with more patches of the same step.
    more: Option<NonZeroU32>,
    kept: [u64; PATCHES],
    set: [u64; PATCHES],
}

/// Every distinct change, and list of them. Far fewer turn up than keys do, so they stay in the cache.
#[derive(Default)]
pub(super) struct Changes {
    all: Vec<Change>,
    /// The label of each.
    labels: Vec<LabelId>,
    /// Lists of indices into `all`, after one unused entry and with room for a whole burst after each start.
    lists: Vec<u32>,
    known: HashMap<(Box<[Patch]>, LabelId), u32>,
    known_lists: HashMap<Box<[u32]>, ChangeList>,
}

/// The changes that are still to be applied, each to a copy of one of some states.
#[derive(Default)]
pub(super) struct Pending {
    /// Those from `len` on mean nothing.
    entries: Vec<u32>,
    pub(super) len: usize,
}

impl Changes {
    /// Roughly the bytes that it takes.
    pub(super) fn size(&self) -> usize {
        4 * size_of_val(&self.all[..]) + 3 * size_of_val(&self.lists[..]) + 96 * self.known_lists.len()
    }

    /// The steps that wrote those bytes of those successors.
    pub(super) fn add<'a>(
        &mut self,
        successors: impl Iterator<Item = (&'a Bytes, &'a [u8], LabelId)>,
        firing: Firing,
        growth: u8,
    ) -> ChangeList {
        let list = successors.map(|(written, state, label)| {
            self.add_change(written.values(state).map(|(word, bits, set)| (word, !bits, set)).collect(), label)
        });
        let list = list.collect();
        let list = self.known_lists.entry(list).or_insert_with_key(|list| {
            self.lists.resize(self.lists.len().max(BURST + 1), 0);
            let start = self.lists.len() - BURST;
            self.lists.splice(start..start, list.iter().copied());
            ChangeList((start as u64) << 32 | list.len() as u64)
        });
        ChangeList(list.0 | u64::from(firing) << u16::BITS | u64::from(growth) << 24)
    }

    fn add_change(&mut self, patches: Box<[Patch]>, label: LabelId) -> u32 {
        *self.known.entry((patches, label)).or_insert_with_key(|(patches, _)| {
            // A change to the first few words has them in order, so that a short state needs no indices.
            let patch_of = |word| patches.iter().copied().find(|it| it.0 == word).unwrap_or((word, u64::MAX, 0));
            let dense: [_; PATCHES] = std::array::from_fn(|word| patch_of(word as u32));
            let patches = if patches.iter().all(|it| (it.0 as usize) < PATCHES) { &dense } else { &patches[..] };
            let last = patches.chunks(PATCHES).fold(None, |more, patches| {
                // If there are too few, one is repeated, which does no harm.
                let patches: [Patch; PATCHES] = std::array::from_fn(|index| patches[index % patches.len()]);
                let (kept, set) = (patches.map(|it| it.1), patches.map(|it| it.2));
                self.all.push(Change { words: patches.map(|it| it.0), more, kept, set });
                self.labels.push(label);
                NonZeroU32::new(self.all.len() as u32)
            });
            last.expect("even a change of nothing has its dense patches").get() - 1
        })
    }

    pub(super) fn steps(&self, ChangeList(list): ChangeList) -> impl Iterator<Item = Step> {
        self.lists[(list >> 32) as usize..][..usize::from(list as u16)].iter().map(|&first| {
            let changes = std::iter::successors(Some(&self.all[first as usize]), |it| {
                Some(&self.all[it.more?.get() as usize - 1])
            });
            let writes =
                changes.flat_map(|it| (0..PATCHES).map(|patch| (it.words[patch], !it.kept[patch], it.set[patch])));
            Step { writes: writes.filter(|it| it.1 != 0).collect(), label: self.labels[first as usize] }
        })
    }

    /// Queues each of `steps` for the state with that `index`.
    #[inline(always)]
    pub(super) fn enqueue(&self, steps: impl Iterator<Item = ChangeList>, index: usize, queue: &mut Pending) {
        let (tag, mut len) = ((index as u32) << STATE_SHIFT, queue.len);
        for ChangeList(steps) in steps {
            let (start, count) = ((steps >> 32) as usize, steps as u16 as usize);
            match (queue.entries.get_mut(len..len + BURST), self.lists.get(start..start + BURST)) {
                (Some(room), Some(burst)) if count <= BURST => {
                    room.copy_from_slice(&std::array::from_fn::<_, BURST, _>(|index| burst[index] | tag));
                }
                _ => queue.extend(len, &self.lists[start..start + count], tag),
            }
            len += count;
        }
        queue.len = len;
    }

    /// The labels of the changes in `queue`.
    pub(super) fn labels(&self, queue: &Pending) -> impl Iterator<Item = LabelId> {
        queue.entries[..queue.len].iter().map(|&entry| self.labels[entry as usize % (1 << STATE_SHIFT)])
    }

    /// Empties the `queue` into `out`. The `states` lie `stride` words apart, and their successors have `width` words.
    #[inline(never)]
    pub(super) fn apply(
        &self,
        queue: &mut Pending,
        states: &[[u8; WORD]],
        stride: usize,
        width: usize,
        out: &mut Batch,
    ) {
        let entries = &queue.entries[..std::mem::take(&mut queue.len)];
        let successors = out.grow(entries.len(), width);
        unrolled!(width => self.apply_each(entries, states, stride, width, successors));
    }

    #[inline(always)]
    fn apply_each(&self, entries: &[u32], states: &[[u8; WORD]], stride: usize, width: usize, out: &mut [[u8; WORD]]) {
        for (&entry, successor) in entries.iter().zip(out.chunks_exact_mut(width)) {
            let state = &states[(entry >> STATE_SHIFT) as usize * stride..][..width];
            let mut change = &self.all[entry as usize % (1 << STATE_SHIFT)];
            if width <= PATCHES {
                (0..width).for_each(|word| successor[word] = change.patched(word, state[word]));
                continue;
            }
            successor.copy_from_slice(state);
            loop {
                for (patch, word) in change.words.map(|word| word as usize).into_iter().enumerate() {
                    successor[word] = change.patched(patch, state[word]);
                }
                let Some(more) = change.more else { break };
                change = &self.all[more.get() as usize - 1];
            }
        }
    }
}

impl Change {
    #[inline(always)]
    fn patched(&self, patch: usize, word: [u8; WORD]) -> [u8; WORD] {
        (u64::from_le_bytes(word) & self.kept[patch] | self.set[patch]).to_le_bytes()
    }
}

impl Pending {
    #[inline(never)]
    fn extend(&mut self, len: usize, changes: &[u32], tag: u32) {
        self.entries.resize(self.entries.len().max(len + changes.len() + BURST), 0);
        self.entries[len..].iter_mut().zip(changes).for_each(|(entry, change)| *entry = change | tag);
    }
}
