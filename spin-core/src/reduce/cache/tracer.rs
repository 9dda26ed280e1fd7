//! Finds out which bytes the steps of a group read, and which each of them writes.

use std::ops::Range;

use spin_engine::label::LabelId;
use spin_engine::rules::{Bits, add_bits};
use spin_engine::system::{Batch, WORD};

use crate::machine::frame::Frame;
use crate::machine::scheduler::groups::{Action, Firing};
use crate::machine::scheduler::turns::PATIENCE;
use crate::machine::scheduler::{Recorder, Stepper};

/// Steps with more moves than this are not cached. The scheduler starts to compare whole states at about this many,
/// so they could depend on bytes that no command reads.
const MAX_MOVES: usize = 1_000;

const _: () = assert!(MAX_MOVES < PATIENCE);

/// Some bytes of a state, as the words that they lie in and their bits in each, in order.
#[derive(Clone, Default)]
pub(crate) struct Bytes(pub(crate) Bits);

/// What one group has touched in one state.
pub(crate) struct Entry {
    pub(crate) reads: Bytes,
    /// One for each successor.
    pub(crate) writes: Vec<Bytes>,
}

/// Keeps the writes of each move apart while the frame is being traced, and tells an `inner` recorder of every move.
pub(crate) struct Tracer<R> {
    pub(super) inner: R,
    /// Each move, with the one before it in its step and the bytes that it wrote.
    moves: Vec<(Option<u32>, Bytes)>,
    arrivals: Vec<Option<u32>>,
    is_on: bool,
}

impl<R: Recorder> Recorder for Tracer<R> {
    type Mark = (Option<u32>, R::Mark);

    const HAS_LABELS: bool = R::HAS_LABELS;

    fn label((_, inner): Self::Mark) -> LabelId {
        R::label(inner)
    }

    fn wants_moves(&self) -> bool {
        self.is_on || self.inner.wants_moves()
    }

    #[inline(always)]
    fn moved(&mut self, (before, inner): Self::Mark, command: usize, frame: &mut Frame) -> Self::Mark {
        (self.is_on.then(|| self.add_move(before, frame)), self.inner.moved(inner, command, frame))
    }

    fn befell(&mut self, command: usize, frame: &mut Frame) -> Self::Mark {
        (self.is_on.then(|| self.add_move(None, frame)), self.inner.befell(command, frame))
    }

    fn clock_idles(&mut self) {
        self.inner.clock_idles();
    }

    #[inline(always)]
    fn arrived(&mut self, (last, _): Self::Mark) {
        if self.is_on {
            self.arrivals.push(last);
        }
    }
}

impl<R> Tracer<R> {
    pub(crate) fn new(inner: R) -> Self {
        Self { inner, moves: Vec::new(), arrivals: Vec::new(), is_on: false }
    }

    #[inline(never)]
    fn add_move(&mut self, before: Option<u32>, frame: &mut Frame) -> u32 {
        self.moves.push((before, frame.log.drain_writes().collect()));
        if self.moves.len() > MAX_MOVES {
            self.is_on = false;
            frame.log.finish();
        }
        self.moves.len() as u32 - 1
    }

    /// Adds to `all` what the step that ends with this move has written.
    fn writes(&self, last: Option<u32>, mut all: Bytes) -> Bytes {
        for index in std::iter::successors(last, |&index| self.moves[index as usize].0) {
            all.include(&self.moves[index as usize].1);
        }
        all
    }
}

impl<R: Recorder> Stepper<'_, Tracer<R>> {
    /// Fires a `group`, and gives what was touched unless there was more to the steps than that.
    pub(super) fn trace_group(&mut self, state: &[u8], group: usize, out: &mut Batch) -> (Firing, Option<Entry>) {
        let (findings, was_endless) = (std::mem::take(&mut out.findings), std::mem::take(&mut out.endless));
        let (firing, entry) = self.trace(state, |this| this.act_on(state, Action::Fire(group), out));
        let entry = entry.filter(|_| out.findings.is_empty() && !out.endless);
        findings.into_iter().for_each(|finding| out.note(finding));
        out.endless |= was_endless;
        (firing, entry)
    }

    /// Lets `fire` take steps from `state` into an empty `out`, and gives at least what they have touched.
    pub(crate) fn trace_fully(
        &mut self,
        state: &[u8],
        out: &mut Batch,
        fire: impl FnOnce(&mut Self, &mut Batch) -> Firing,
    ) -> (Firing, Entry) {
        let (firing, entry) = self.trace(state, |this| fire(this, out));
        let whole = |state: &[u8]| Bytes::from_iter(Some(0..state.len()));
        let mut entry =
            entry.unwrap_or_else(|| Entry { reads: whole(state), writes: out.states().map(whole).collect() });
        // A failing assertion is recorded as a move of its own, which takes some writes out of its step.
        for (_, written) in self.recorder.moves.iter().filter(|_| !out.findings.is_empty()) {
            entry.writes.iter_mut().chain([&mut entry.reads]).for_each(|bytes| _ = bytes.include(written));
        }
        (firing, entry)
    }

    fn trace(&mut self, state: &[u8], fire: impl FnOnce(&mut Self) -> Firing) -> (Firing, Option<Entry>) {
        self.recorder.is_on = true;
        self.recorder.moves.clear();
        self.recorder.arrivals.clear();
        self.frame.log.start();
        let firing = fire(self);
        self.recorder.is_on = false;
        let entry = self.frame.log.finish().map(|reads| {
            // Every step clears these too, which matters if a claim has assigned one.
            let scratch: Bytes = self.frame.machine.scratch.iter().cloned().collect();
            let writes = self.recorder.arrivals.iter().map(|&last| self.recorder.writes(last, scratch.clone()));
            // What lies beyond the source is the step's own doing: it has started a process there.
            Entry {
                reads: reads.into_iter().map(|it| it.start..it.end.min(state.len())).collect(),
                writes: writes.collect(),
            }
        });
        (firing, entry)
    }
}

impl Bytes {
    /// Adds the bytes of `other`. Returns whether any was new.
    pub(crate) fn include(&mut self, other: &Self) -> bool {
        other.0.iter().fold(false, |grown, &(word, bits)| add_bits(&mut self.0, word, bits) | grown)
    }

    pub(crate) fn without(mut self, other: &Self) -> Self {
        for (word, bits) in &mut self.0 {
            *bits &= other.0.binary_search_by_key(word, |it| it.0).map_or(u64::MAX, |index| !other.0[index].1);
        }
        self
    }

    /// All of a `header` of so many bytes, and these in the state that follows it.
    pub(crate) fn behind(&self, header: usize) -> Bits {
        let words = (header / WORD) as u32;
        (0..words).map(|word| (word, u64::MAX)).chain(self.0.iter().map(|&(word, bits)| (words + word, bits))).collect()
    }

    /// Each of its words with its bits, and those of them that are set in `state`, which may end before it.
    pub(super) fn values(&self, state: &[u8]) -> impl Iterator<Item = (u32, u64, u64)> {
        self.0.iter().map(|&(word, bits)| {
            (word, bits, state.as_chunks().0.get(word as usize).map_or(0, |&it| u64::from_le_bytes(it)) & bits)
        })
    }

    pub(super) fn remove(&mut self, byte: usize) {
        self.0.retain_mut(|(word, bits)| {
            *bits &= !if *word as usize == byte / WORD { 0xff << (byte % WORD * 8) } else { 0 };
            *bits != 0
        });
    }
}

impl FromIterator<Range<usize>> for Bytes {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut bytes = Self::default();
        for Range { mut start, end } in ranges {
            while start < end {
                let (offset, len) = (start % WORD, (end - start).min(WORD - start % WORD));
                add_bits(&mut bytes.0, (start / WORD) as u32, u64::MAX >> (8 * (WORD - len)) << (8 * offset));
                start += len;
            }
        }
        bytes
    }
}
