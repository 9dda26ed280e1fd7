//! Caches single runs of free edges, which are Rust code, in a decision tree over what they read.
//!
//! The transition cache keys all the steps of a process on all that any of them reads. A server that may answer any of its
//! peers then reads most of the state, and its key never comes again. One run, with its choices made, reads only what it
//! needs. So it is looked up by one read after another, each of which depends on the values before it.
//!
//! An [update](Update), such as adding a message to a queue, is no branch of that tree. Its results are in a table of their
//! own, which all runs share, so a run is kept once whatever the queues hold that it sends to.
//!
//! PERF: this is for models like `paxos_by_hand`, where a run takes twenty times as long as looking it up.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;

use crate::machine::dependencies::Footprint;
use crate::machine::frame::access_log::Update;
use crate::machine::frame::choices::Opened;
use crate::machine::frame::{Frame, Outcome};
use crate::machine::{Edge, Machine, Process};

/// How many runs are taken before any is cached, so that a small search pays nothing.
const WARM_UP: usize = 2_000;

/// The bytes at which it stops learning: at first, and at most. Each run that it spares adds so many.
const FIRST_CAPACITY: usize = 1 << 20;
const CAPACITY: usize = 64 << 20;
const BYTES_PER_HIT: usize = 64;

const ROOT: u32 = u32::MAX;

/// A run that touches more words than this is not cached.
const MAX_ACCESSES: usize = 64;

/// One thread's cache of runs.
pub(crate) struct RunCache {
    /// The proctypes of the live processes, and the number of the latest such list.
    layouts: IndexSet<Vec<usize>, DefaultHashBuilder>,
    layout: usize,
    /// The way to each run is written out from where it leaves those before it, so a node's first child is the next node.
    nodes: Vec<Node>,
    /// The other children, by their values. Those of [`ROOT`] go by their [`Self::context`].
    children: HashMap<Branch, u32>,
    /// What runs do to the bytes that they update: their operands, in order.
    functions: IndexSet<(Span, Vec<i32>), DefaultHashBuilder>,
    /// What each of those makes of an old value.
    results: HashMap<Branch, u64>,
    /// The results of the run that is being repeated.
    updated: Vec<(Span, u64)>,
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
    /// The next node is for the runs that read this `value` there.
    Read(Span, u64),
    /// The next node is for the run whose choices have this `code`. Every way has one of these, where its run first chose.
    Choices {
        code: u64,
        /// The one of its siblings that was needed after it last time.
        next: u32,
    },
    /// The index of a function. These come just before the writes.
    Update(Span, u32),
    Write(Span, u64),
    /// The end of a run, with the index of its [`Rest`].
    End(u32),
}

/// Where the runs of one edge from one state part ways: the first of those [`Node::Choices`], and the latest to be taken.
///
/// PERF: the runs then share the lookups before that, and lie side by side in memory after it.
#[derive(Clone, Copy, Default)]
pub(super) struct Fork(Option<(u32, u32)>);

/// A node or a function, and a value for it. PERF: without padding, four entries fit a cache line.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
struct Branch(u32, u64);

/// Up to a word of the state.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(Rust, packed)]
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
    set: [bool; 5],
    raised: [bool; 3],
}

impl RunCache {
    /// An `eager` one learns from the start.
    pub(crate) fn new(machine: &Machine, eager: bool) -> Self {
        Self {
            layouts: IndexSet::default(),
            layout: 0,
            nodes: Vec::new(),
            children: HashMap::new(),
            functions: IndexSet::default(),
            results: HashMap::new(),
            updated: Vec::new(),
            rests: IndexSet::default(),
            wait: if eager { 0 } else { WARM_UP },
            hits: 0,
            bytes: 0,
            memory: machine.memory.clone(),
        }
    }

    /// Does what the code of `edge` would. The frame has a fresh copy of `source`, which has these `processes`.
    #[inline]
    pub(super) fn run(
        &mut self,
        edge: &Edge,
        frame: &mut Frame,
        (source, processes): (&[u8], &[Process<'_>]),
        fork: &mut Fork,
    ) -> Outcome {
        self.wait = self.wait.saturating_sub(1);
        let Some(choices) = frame.choices.code().filter(|_| self.wait == 0 && frame.offer.0 == 0) else {
            return edge.code.run(frame);
        };
        let log = |span: Span| frame.log.read(span.at as usize, span.len.into());
        let found = fork.0.and_then(|(first, _)| self.walk(first, choices, source, fork, log).ok());
        if let Some(run) = found {
            return self.repeat(run, edge, frame, source);
        }
        let Some(context) = self.context(edge, frame, processes) else { return edge.code.run(frame) };
        match self.walk_from_root(context, choices, source, fork, log) {
            Ok(run) => self.repeat(run, edge, frame, source),
            Err(_) if self.is_full() => edge.code.run(frame),
            Err(_) => self.learn((context, choices), edge, frame, source),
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

    #[inline]
    fn walk_from_root(
        &mut self,
        context: u64,
        choices: u64,
        source: &[u8],
        fork: &mut Fork,
        visit: impl FnMut(Span),
    ) -> Result<u32, Branch> {
        self.walk(self.child(ROOT, context)?, choices, source, fork, visit)
    }

    /// The first change of the run below the node `at` that is known for these `choices` and this `source`. It tells `visit`
    /// what it reads.
    #[inline]
    fn walk(
        &mut self,
        mut at: u32,
        choices: u64,
        source: &[u8],
        fork: &mut Fork,
        mut visit: impl FnMut(Span),
    ) -> Result<u32, Branch> {
        loop {
            at = match self.nodes[at as usize] {
                Node::Read(span, value) => {
                    visit(span);
                    let own = span.read(source);
                    if own == value { at + 1 } else { self.child(at, own)? }
                }
                Node::Choices { .. } => self.choose(at, choices, fork)? + 1,
                Node::Update(..) | Node::Write(..) | Node::End(_) => return Ok(at),
            };
        }
    }

    /// That one of `first` and its siblings which is for these `choices`.
    #[inline]
    fn choose(&mut self, first: u32, choices: u64, fork: &mut Fork) -> Result<u32, Branch> {
        let latest = fork.0.map_or(first, |(_, latest)| latest);
        let Node::Choices { next, .. } = self.nodes[latest as usize] else { unreachable!("a fork is at choices") };
        let is_right = |&at: &u32| matches!(self.nodes[at as usize], Node::Choices { code, .. } if code == choices);
        let found = [next, first].into_iter().find(is_right).map_or_else(|| self.child(first, choices), Ok)?;
        if let (Some(_), Node::Choices { next, .. }) = (fork.0, &mut self.nodes[latest as usize]) {
            *next = found;
        }
        fork.0 = Some((first, found));
        Ok(found)
    }

    #[inline]
    fn child(&self, parent: u32, value: u64) -> Result<u32, Branch> {
        self.children.get(&Branch(parent, value)).copied().ok_or(Branch(parent, value))
    }

    #[inline]
    fn repeat(&mut self, first: u32, edge: &Edge, frame: &mut Frame, source: &[u8]) -> Outcome {
        let mut at = first;
        self.updated.clear();
        while let Node::Update(span, function) = self.nodes[at as usize] {
            let Some(&value) = self.results.get(&Branch(function, span.read(source))) else {
                let outcome = edge.code.run(frame);
                if outcome == Outcome::Done && !frame.has_news && !self.is_full() {
                    self.learn_results(first, frame, source);
                }
                return outcome;
            };
            self.updated.push((span, value));
            at += 1;
        }
        self.hits += 1;
        for &(span, value) in &self.updated {
            write(frame.modify(span.range()), value);
        }
        while let Node::Write(span, value) = self.nodes[at as usize] {
            write(frame.overwrite(span.range()), value);
            at += 1;
        }
        let Node::End(rest) = self.nodes[at as usize] else { unreachable!("the writes of a run come last") };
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
    fn learn(&mut self, (context, choices): (u64, u64), edge: &Edge, frame: &mut Frame, source: &[u8]) -> Outcome {
        let (mut tested, mut fork) = (Vec::new(), Fork::default());
        let walked = self.walk_from_root(context, choices, source, &mut fork, |span| tested.push(span));
        let (gap, depth, len) = (walked.expect_err("the run is not known"), frame.choices.depth(), frame.len);
        let earlier = signals(frame).1.map(std::mem::take);
        let watch = frame.log.watch_run();
        let outcome = edge.code.run(frame);
        let (seen, (set, signals)) = (frame.log.end_run(watch), signals(frame));
        let (set, raised) = (set.map(|it| *it), signals.each_ref().map(|it| **it));
        signals.into_iter().zip(earlier).for_each(|(signal, earlier)| *signal |= earlier);
        let Some(mut seen) = seen.filter(|_| outcome != Outcome::Offered && !frame.has_news && frame.len == len) else {
            return outcome;
        };
        let is_done = outcome == Outcome::Done;
        if !is_done {
            seen.reads.extend(seen.updates.drain(..).map(|it| it.bytes));
        }
        let reads = spans(&seen.reads);
        let mut writes = spans(if is_done { &seen.writes } else { &[] });
        if reads.len() + writes.len() > MAX_ACCESSES {
            return outcome;
        }
        // However the reads were ordered, the way to the run tests them all, and its choices.
        let is_at_choices = matches!(self.nodes.get(gap.0 as usize), Some(Node::Choices { .. }));
        let (early, late) = reads.split_at(if is_at_choices { 0 } else { spans(&seen.reads[..seen.chose_at]).len() });
        let test = |span: &Span| (!tested.contains(span)).then(|| Node::Read(*span, span.read(source)));
        self.children.insert(gap, self.nodes.len() as u32);
        self.nodes.extend(early.iter().filter_map(test));
        self.nodes.extend(fork.0.is_none().then_some(Node::Choices { code: choices, next: self.nodes.len() as u32 }));
        self.nodes.extend(late.iter().filter_map(test));
        let first_change = self.nodes.len() as u32;
        writes.retain(|span| reads.contains(span) || !self.add_update(*span, &seen.updates));
        let changes = |span: &Span| !reads.contains(span) || span.read(frame.state()) != span.read(source);
        self.nodes.extend(writes.into_iter().filter(changes).map(|span| Node::Write(span, span.read(frame.state()))));
        let opened = frame.choices.opened(depth);
        let rest = Rest { is_done, opened, resources: seen.resources, targets: seen.targets, set, raised };
        self.nodes.push(Node::End(self.rests.insert_full(rest).0 as u32));
        self.learn_results(first_change, frame, source);
        outcome
    }

    /// Appends a node for what some `updates` do to `span`. Returns whether any is of that.
    fn add_update(&mut self, span: Span, updates: &[Update]) -> bool {
        let operands = Vec::from_iter(updates.iter().filter(|it| it.bytes == span.range()).map(|it| it.operand));
        let is_updated = !operands.is_empty();
        if is_updated {
            self.nodes.push(Node::Update(span, self.functions.insert_full((span, operands)).0 as u32));
        }
        is_updated
    }

    /// Notes what the run whose changes begin at the node `first` has made of the bytes that it updates.
    #[inline(never)]
    fn learn_results(&mut self, first: u32, frame: &Frame, source: &[u8]) {
        for node in &self.nodes[first as usize..] {
            let &Node::Update(span, function) = node else { break };
            self.results.insert(Branch(function, span.read(source)), span.read(frame.state()));
        }
        let tables = 32 * (self.children.len() + self.results.len()) + 256 * (self.rests.len() + self.functions.len());
        let bytes = size_of_val(&self.nodes[..]) + tables;
        self.memory.fetch_add(bytes - std::mem::replace(&mut self.bytes, bytes), Relaxed);
    }

    fn is_full(&self) -> bool {
        self.bytes > CAPACITY.min(FIRST_CAPACITY + BYTES_PER_HIT * self.hits)
    }
}

impl Drop for RunCache {
    fn drop(&mut self) {
        self.memory.fetch_sub(self.bytes, Relaxed);
    }
}

/// The signals that a run sets or clears, and those that it only raises.
#[inline]
fn signals(frame: &mut Frame) -> ([&mut bool; 5], [&mut bool; 3]) {
    let it = &mut frame.signals;
    (
        [&mut it.met_due_timer, &mut it.aborts, &mut it.gives_way, &mut it.may_be_early, &mut it.keeps_turn],
        [&mut it.is_urgent, &mut it.uses_timer, &mut it.sets_due_timer],
    )
}

/// Cuts `ranges` into spans, each once.
fn spans(ranges: &[Range<usize>]) -> Vec<Span> {
    let cut = |range: Range<usize>| {
        range.clone().step_by(8).map(move |at| Span { at: at as u32, len: (range.end - at).min(8) as u8 })
    };
    let mut spans = Vec::new();
    for span in ranges.iter().cloned().flat_map(cut) {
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
