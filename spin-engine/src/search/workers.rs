//! Spreads the states of one level over threads.
//!
//! Threads last for one level and are started only for one with much work, so a small search never leaves the calling thread.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;

use super::Stop;
use crate::store::{Archive, CHUNK, Position, Writer};
use crate::system::{Batch, Expander, Finding, TransitionSystem, WORD};
use crate::threads::Lease;
use crate::{store, threads, watchdog};

/// A level is worth one thread for this many states of the ordinary [cost](TransitionSystem::cost).
const STATES_PER_THREAD: usize = 2 * CHUNK;

/// A batch of long states is handed on at this size, so that it stays in the cache.
const BATCH_BYTES: usize = 24 << 10;

pub(super) struct Workers<'a> {
    pub(super) system: &'a dyn TransitionSystem,
    threads: Option<NonZeroUsize>,
    /// Never empty. The first is the calling thread's.
    pub(super) workers: Vec<CachePadded<Worker<'a>>>,
}

/// What one thread works with.
pub(super) struct Worker<'a> {
    pub(super) expander: Box<dyn Expander + 'a>,
    pub(super) batch: Batch,
    pub(super) writer: Writer,
    pub(super) recent: store::Recent,
    /// The states that `batch` has the successors of, each with the index after its last.
    pub(super) sources: Vec<(Position, usize)>,
    pub(super) findings: Vec<Finding>,
    words: Vec<[u8; WORD]>,
    ends: Vec<usize>,
}

/// What to do with the states of a level.
pub(super) trait Task: Sync {
    /// Is told that the state at some position gives these findings.
    fn found(&self, _position: Position, _findings: &[Finding]) {}

    /// Deals with the successors in the worker's batch.
    fn flush(&self, worker: &mut Worker<'_>) -> Result<(), Stop>;
}

impl<'a> Workers<'a> {
    pub(super) fn new(system: &'a dyn TransitionSystem, threads: Option<NonZeroUsize>) -> Self {
        Self { system, threads, workers: vec![Worker::new(system, 0).into()] }
    }

    /// Expands every state of `level`, unless `task` calls a halt.
    pub(super) fn sweep(
        &mut self,
        store: &dyn Archive,
        level: &[Range<Position>],
        task: &dyn Task,
    ) -> Result<(), Stop> {
        let (shares, cost) = (store::shares(level), self.system.cost());
        let width = level.iter().map(Range::len).sum::<usize>();
        let worth = width.min(width * cost / STATES_PER_THREAD);
        if worth < 2 || store.len() * cost < store::SMALL || self.threads == Some(NonZeroUsize::MIN) {
            return self.workers[0].work(shares, store, task);
        }

        let lease = Lease::new(self.threads, worth);
        while self.workers.len() < lease.threads() {
            self.workers.push(Worker::new(self.system, self.workers.len()).into());
        }
        let most = CHUNK.div_ceil(cost);
        let shares = shares.flat_map(|share| share.clone().step_by(most).map(move |at| at..share.end.min(at + most)));
        let (shares, next, halt) = (shares.collect::<Vec<_>>(), AtomicUsize::new(0), OnceLock::new());
        let work = |worker: &mut Worker<'_>| {
            let claimed = std::iter::from_fn(|| shares.get(next.fetch_add(1, Relaxed)).cloned());
            if let Err(stop) = worker.work(claimed, store, task) {
                next.store(shares.len(), Relaxed);
                halt.get_or_init(|| stop);
            }
        };
        threads::together(&mut self.workers[..lease.threads()], |worker| work(worker));
        halt.into_inner().map_or(Ok(()), Err)
    }

    /// What the sweeps have found since this was last asked.
    pub(super) fn take_findings(&mut self) -> Vec<Finding> {
        self.workers.iter_mut().flat_map(|worker| worker.findings.drain(..)).collect()
    }
}

impl<'a> Worker<'a> {
    fn new(system: &'a dyn TransitionSystem, lane: usize) -> Self {
        let (writer, (batch, sources, findings, words, ends, recent)) = (Writer::new(lane), Default::default());
        Self { expander: system.expander(), batch, writer, sources, findings, words, ends, recent }
    }

    fn work(
        &mut self,
        shares: impl Iterator<Item = Range<Position>>,
        store: &dyn Archive,
        task: &dyn Task,
    ) -> Result<(), Stop> {
        let mut words = std::mem::take(&mut self.words);
        for share in shares {
            store.read(share.clone(), &mut words);
            let (stride, mut next) = (words.len() / share.len(), share.start);
            while next < share.end {
                let states = &words[(next - share.start) * stride..];
                self.expander.expand_many(states, stride, &mut self.batch, &mut self.ends);
                let positions = next..next + self.ends.len();
                next = positions.end;
                self.sources.extend(positions.zip(self.ends.drain(..)));
                if !self.batch.findings.is_empty() {
                    self.collect_findings(next - 1, task);
                }
                // Stopping a little short means that the store seldom has to split the batch.
                if self.batch.len() >= CHUNK - 16
                    || self.batch.bytes.len() >= BATCH_BYTES
                    || self.sources.len() >= CHUNK
                    || watchdog::is_stopped()
                {
                    self.flush(task)?;
                }
            }
        }
        self.words = words;
        self.flush(task)
    }

    fn collect_findings(&mut self, position: Position, task: &dyn Task) {
        task.found(position, &self.batch.findings);
        for finding in self.batch.findings.drain(..) {
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }

    pub(super) fn flush(&mut self, task: &dyn Task) -> Result<(), Stop> {
        let result = task.flush(self);
        self.batch.clear();
        self.sources.clear();
        result
    }
}
