//! Remembers single runs of free edges, which are Rust code, in a decision tree over what they read.
//!
//! The transition cache keys all the steps of a process on all that any of them reads. A server that may answer any of its
//! peers then reads most of the state, and its key never comes again. One run, with its choices made, reads only what it
//! needs. So it is looked up by one read after another, each of which depends on the values before it.
//!
//! PERF: this is for models like `paxos_by_hand`, where a run takes twenty times as long as looking it up.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;

use crate::machine::dependencies::Footprint;
use crate::machine::frame::choices::Opened;
use crate::machine::frame::{Frame, Outcome};
use crate::machine::{Edge, Machine, Process};

/// How many runs are taken before any is remembered, so that a small search pays nothing.
const WARM_UP: usize = 2_000;

/// The bytes at which it stops learning: at first, and at most. Each run that it spares adds so many.
const FIRST_CAPACITY: usize = 1 << 20;
const CAPACITY: usize = 64 << 20;
const BYTES_PER_HIT: usize = 16;

/// A run that touches more words than this is not remembered.
const MAX_ACCESSES: usize = 64;

/// One thread's runs.
pub(crate) struct RunCache {
    /// The proctypes of the live processes, and the number of the latest such list.
    layouts: IndexSet<Vec<usize>, DefaultHashBuilder>,
    layout: usize,
    /// The first has a child for each [`Self::context`], and below those come the choices, and then the reads.
    nodes: Vec<Node>,
    /// The children of a node but its first, by their values.
    children: HashMap<(u32, u64), u32>,
    writes: Vec<(Span, u64)>,
    /// Far fewer of these turn up than runs do.
    rests: IndexSet<Rest, DefaultHashBuilder>,
    /// How many runs it has still to wait for, and how many it has spared.
    wait: usize,
    hits: usize,
    bytes: usize,
    /// [`Machine::memory`].
    memory: Arc<AtomicUsize>,
}

#[derive(Clone, Copy)]
enum Node {
    /// The children go by the value in `span`, if that is not empty. The first of them is kept here.
    Test {
        span: Span,
        value: u64,
        child: u32,
    },
    Run {
        first_write: u32,
        writes: u32,
        rest: u32,
    },
}

/// Up to a word of the state.
#[derive(Clone, Copy, Default, PartialEq)]
struct Span {
    at: u32,
    len: u8,
}

/// All that a run does besides writing.
#[derive(PartialEq, Eq, Hash)]
struct Rest {
    is_done: bool,
    opened: Opened,
    resources: Footprint,
    targets: Vec<(usize, u32)>,
    /// The signals that it sets or clears, and those that it only raises.
    set: [bool; 3],
    raised: [bool; 3],
}

impl RunCache {
    /// An `eager` one learns from the start.
    pub(crate) fn new(machine: &Machine, eager: bool) -> Self {
        let ((layouts, children, writes, rests), memory) = (Default::default(), machine.memory.clone());
        let (nodes, wait) = (Vec::new(), if eager { 0 } else { WARM_UP });
        Self { layouts, layout: 0, nodes, children, writes, rests, wait, hits: 0, bytes: 0, memory }
    }

    /// Does what the code of `edge` would. The frame has a fresh copy of `source`, which has these `processes`.
    #[inline]
    pub(super) fn run(&mut self, edge: &Edge, frame: &mut Frame, source: &[u8], processes: &[Process<'_>]) -> Outcome {
        self.wait = self.wait.saturating_sub(1);
        let context = (self.wait == 0 && frame.offer.0 == 0).then(|| self.context(edge, frame, processes)).flatten();
        let Some(context) = context else { return edge.code.run(frame) };
        match self.walk(context, frame, source, |span| frame.log.read(span.at as usize, span.len.into())) {
            Ok(node) => self.repeat(node, frame),
            Err(_) if self.bytes > CAPACITY.min(FIRST_CAPACITY + BYTES_PER_HIT * self.hits) => edge.code.run(frame),
            Err(_) => self.learn(context, edge, frame, source),
        }
    }

    /// All that a run is given but its choices and what it reads, unless that does not fit a word.
    #[inline]
    fn context(&mut self, edge: &Edge, frame: &Frame, processes: &[Process<'_>]) -> Option<u64> {
        let proctypes = processes.iter().map(|it| it.location.proctype);
        if !self.layouts.get_index(self.layout).is_some_and(|it| it.iter().copied().eq(proctypes.clone())) {
            let layout = Vec::from_iter(proctypes);
            let has_room = self.layouts.len() <= usize::from(u8::MAX);
            self.layout =
                self.layouts.get_index_of(&layout).or_else(|| has_room.then(|| self.layouts.insert_full(layout).0))?;
        }
        let flags = usize::from(frame.timeout) << 1 | usize::from(frame.signals.holds_turn);
        let parts = [(edge.command, 23), (frame.location(), 23), (frame.pid, 8), (self.layout, 8), (flags, 2)];
        parts.iter().try_fold(0, |all, &(part, bits)| (part < 1 << bits).then_some(all << bits | part as u64))
    }

    /// The run that is known for `source`. If there is none, it gives where the tree ends, with how many of the values
    /// before the reads it has got past. It tells `visit` what it reads.
    #[inline]
    fn walk(&self, context: u64, frame: &Frame, source: &[u8], mut visit: impl FnMut(Span)) -> Result<u32, Gap> {
        let (mut given, mut at, mut depth) = (given(context, frame), 0, 0);
        loop {
            let Some(&Node::Test { span, value, child }) = self.nodes.get(at as usize) else {
                return if self.nodes.is_empty() { Err(Gap { parent: None, depth }) } else { Ok(at) };
            };
            let own = given.next().unwrap_or_else(|| {
                visit(span);
                span.read(source)
            });
            depth += 1;
            let next = if own == value { Some(&child) } else { self.children.get(&(at, own)) };
            at = *next.ok_or(Gap { parent: Some((at, own)), depth })?;
        }
    }

    #[inline]
    fn repeat(&mut self, node: u32, frame: &mut Frame) -> Outcome {
        let Node::Run { first_write, writes, rest } = self.nodes[node as usize] else {
            unreachable!("a walk ends at a run")
        };
        self.hits += 1;
        for &(span, value) in &self.writes[first_write as usize..][..writes as usize] {
            write(frame.overwrite(span.range()), value);
        }
        let rest = &self.rests[rest as usize];
        frame.choices.reopen(&rest.opened);
        frame.log.add_resources(rest.resources);
        rest.targets.iter().for_each(|&(pid, location)| frame.log.add_target(pid, location));
        let (set, raised) = signals(frame);
        set.into_iter().zip(rest.set).for_each(|(signal, value)| *signal = value);
        raised.into_iter().zip(rest.raised).for_each(|(signal, value)| *signal |= value);
        if rest.is_done { Outcome::Done } else { Outcome::Blocked }
    }

    #[inline(never)]
    fn learn(&mut self, context: u64, edge: &Edge, frame: &mut Frame, source: &[u8]) -> Outcome {
        let mut tested = Vec::new();
        let gap = self.walk(context, frame, source, |span| tested.push(span)).expect_err("the run is not known");
        let (given, depth, len) = (Vec::from_iter(given(context, frame)), frame.choices.depth(), frame.len);
        let earlier = signals(frame).1.map(std::mem::take);
        let watch = frame.log.watch_run();
        let outcome = edge.code.run(frame);
        let (seen, (set, signals)) = (frame.log.end_run(watch), signals(frame));
        let (set, raised) = (set.map(|it| *it), signals.each_ref().map(|it| **it));
        signals.into_iter().zip(earlier).for_each(|(signal, earlier)| *signal |= earlier);
        let Some(seen) = seen.filter(|_| outcome != Outcome::Offered && !frame.has_news && frame.len == len) else {
            return outcome;
        };
        let (is_done, mut reads) = (outcome == Outcome::Done, spans(seen.reads));
        let writes = spans(if is_done { seen.writes } else { Vec::new() });
        if reads.len() + writes.len() > MAX_ACCESSES {
            return outcome;
        }
        // However the reads were ordered, the way to the run tests them all.
        reads.retain(|span| !tested.contains(span));
        let tests = given.into_iter().skip(gap.depth).map(|value| (Span::default(), value));
        let first = self.nodes.len() as u32;
        for (span, value) in tests.chain(reads.into_iter().map(|span| (span, span.read(source)))) {
            self.nodes.push(Node::Test { span, value, child: self.nodes.len() as u32 + 1 });
        }
        let opened = frame.choices.opened(depth);
        let rest = Rest { is_done, opened, resources: seen.resources, targets: seen.targets, set, raised };
        let (first_write, rest) = (self.writes.len() as u32, self.rests.insert_full(rest).0 as u32);
        self.writes.extend(writes.iter().map(|&span| (span, span.read(frame.state()))));
        self.nodes.push(Node::Run { first_write, writes: writes.len() as u32, rest });
        self.children.extend(gap.parent.map(|parent| (parent, first)));
        let bytes = size_of_val(&self.nodes[..])
            + size_of_val(&self.writes[..])
            + 32 * self.children.len()
            + 256 * self.rests.len();
        self.memory.fetch_add(bytes - std::mem::replace(&mut self.bytes, bytes), Relaxed);
        outcome
    }
}

impl Drop for RunCache {
    fn drop(&mut self) {
        self.memory.fetch_sub(self.bytes, Relaxed);
    }
}

/// Where a walk has found no child.
#[derive(Debug)]
struct Gap {
    parent: Option<(u32, u64)>,
    /// How many nodes it has passed.
    depth: usize,
}

/// The values that come before the reads. One says how many more there are, so that no run's begin another's.
#[inline]
fn given(context: u64, frame: &Frame) -> impl Iterator<Item = u64> {
    let choices = frame.choices.replayed().map(|index| index as u64);
    [context, frame.choices.depth() as u64].into_iter().chain(choices)
}

/// The signals that a run sets or clears, and those that it only raises.
#[inline]
fn signals(frame: &mut Frame) -> ([&mut bool; 3], [&mut bool; 3]) {
    let it = &mut frame.signals;
    (
        [&mut it.met_due_timer, &mut it.aborts, &mut it.keeps_turn],
        [&mut it.is_urgent, &mut it.uses_timer, &mut it.sets_due_timer],
    )
}

/// Cuts `ranges` into spans, each once.
fn spans(ranges: Vec<Range<usize>>) -> Vec<Span> {
    let cut = |range: Range<usize>| {
        range.clone().step_by(8).map(move |at| Span { at: at as u32, len: (range.end - at).min(8) as u8 })
    };
    let mut spans = Vec::new();
    for span in ranges.into_iter().flat_map(cut) {
        if spans.len() <= MAX_ACCESSES && !spans.contains(&span) {
            spans.push(span);
        }
    }
    spans
}

impl Span {
    #[inline]
    fn range(self) -> Range<usize> {
        self.at as usize..self.at as usize + usize::from(self.len)
    }

    /// PERF: most are one cell, and a copy of unknown length is a call.
    #[inline]
    fn read(self, state: &[u8]) -> u64 {
        match state[self.range()] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)),
        }
    }
}

#[inline]
fn write(bytes: &mut [u8], value: u64) {
    match bytes.as_chunks_mut() {
        ([cell], []) => *cell = (value as u32).to_le_bytes(),
        _ => bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, value)| *byte = value),
    }
}
