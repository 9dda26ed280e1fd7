//! Finds out which bytes the steps of a process read, and which each of them writes.

use std::ops::Range;

use spin_engine::system::{Batch, WORD};

use crate::machine::frame::Frame;
use crate::machine::scheduler::turns::PATIENCE;
use crate::machine::scheduler::{Recorder, Stepper};

/// Steps with more moves than this are not remembered. The scheduler starts to compare whole states at about this many,
/// so they could depend on bytes that no command reads.
const MAX_MOVES: usize = 1_000;

const _: () = assert!(MAX_MOVES < PATIENCE);

/// Some bytes of a state, as the words that they lie in and their bits in each, in order.
#[derive(Clone, Default)]
pub(super) struct Bytes(pub(super) Vec<(u32, u64)>);

/// What the steps of one process in one state have touched.
pub(super) struct Entry {
    pub(super) reads: Bytes,
    /// One for each successor.
    pub(super) writes: Vec<Bytes>,
}

/// Keeps the writes of each move apart, while the frame is being traced.
#[derive(Default)]
pub(super) struct Tracer {
    /// Each move, with the one before it in its step and the bytes that it wrote.
    moves: Vec<(Option<u32>, Bytes)>,
    arrivals: Vec<Option<u32>>,
    is_on: bool,
}

impl Recorder for Tracer {
    type Mark = Option<u32>;

    fn wants_moves(&self) -> bool {
        self.is_on
    }

    #[inline(always)]
    fn moved(&mut self, before: Option<u32>, _: usize, frame: &mut Frame) -> Option<u32> {
        self.is_on.then(|| self.add_move(before, frame))
    }

    #[inline(always)]
    fn arrived(&mut self, moves: Option<u32>) {
        if self.is_on {
            self.arrivals.push(moves);
        }
    }
}

impl Tracer {
    #[inline(never)]
    fn add_move(&mut self, before: Option<u32>, frame: &mut Frame) -> u32 {
        self.moves.push((before, frame.touched.drain_writes().collect()));
        if self.moves.len() > MAX_MOVES {
            self.is_on = false;
            frame.touched.finish();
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

impl Stepper<'_, Tracer> {
    /// Like [`Self::expand_process`], and gives what was touched unless there was more to the steps than that.
    pub(super) fn trace_process(&mut self, state: &[u8], pid: usize, out: &mut Batch) -> Option<Entry> {
        let (findings, was_endless) = (std::mem::take(&mut out.findings), std::mem::take(&mut out.endless));
        self.recorder.is_on = true;
        self.frame.touched.start();
        self.expand_process(state, pid, out);
        let (reads, tracer) = (self.frame.touched.finish(), std::mem::take(&mut self.recorder));
        let is_uneventful = out.findings.is_empty() && !out.endless;
        findings.into_iter().for_each(|finding| out.note(finding));
        out.endless |= was_endless;
        let reads = reads.filter(|_| is_uneventful)?.into_iter().collect();
        // Every step clears these too, which matters if a claim has assigned one.
        let scratch: Bytes = self.frame.machine.scratch.iter().cloned().collect();
        Some(Entry {
            reads,
            writes: tracer.arrivals.iter().map(|&last| tracer.writes(last, scratch.clone())).collect(),
        })
    }
}

impl Bytes {
    /// Adds the bytes of `other`. Returns whether any was new.
    pub(super) fn include(&mut self, other: &Self) -> bool {
        other.0.iter().fold(false, |grown, &(word, bits)| self.add(word, bits) | grown)
    }

    pub(super) fn remove(&mut self, byte: usize) {
        self.0.retain_mut(|(word, bits)| {
            *bits &= !if *word as usize == byte / WORD { 0xff << (byte % WORD * 8) } else { 0 };
            *bits != 0
        });
    }

    fn add(&mut self, word: u32, bits: u64) -> bool {
        let index = self.0.binary_search_by_key(&word, |it| it.0).unwrap_or_else(|index| {
            self.0.insert(index, (word, 0));
            index
        });
        let known = &mut self.0[index].1;
        std::mem::replace(known, *known | bits) & bits != bits
    }
}

impl FromIterator<Range<usize>> for Bytes {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut bytes = Self::default();
        ranges.into_iter().flatten().for_each(|byte| _ = bytes.add((byte / WORD) as u32, 0xff << (byte % WORD * 8)));
        bytes
    }
}
