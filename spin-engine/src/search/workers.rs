//! Spreads the states of one level over threads.
//!
//! Threads last for one level and are started only for one with much work, so a small search never leaves the calling thread.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;

use super::Stop;
use super::packed::{PackedExpander, Successors};
use crate::label::{Labeller, Labels};
use crate::memory::Account;
use crate::store::{Archive, CHUNK, Packed, Packing, Position, Recent, Writer};
use crate::system::{Batch, Expander, Finding, TransitionSystem, WORD};
use crate::threads::Lease;
use crate::{store, threads, watchdog};

/// A level is worth one thread for this many states of the ordinary [cost](TransitionSystem::cost).
const STATES_PER_THREAD: usize = 2 * CHUNK;

/// A batch of long states is handed on at this size, so that it stays in the cache.
const BATCH_BYTES: usize = 24 << 10;

const HAS_RULES: &str = "only a system with rules is expanded packed";

pub(super) struct Workers<'a> {
    pub(super) system: &'a dyn TransitionSystem,
    threads: Option<NonZeroUsize>,
    /// If workers may expand packed states: the account that pays for their rules, and the labels of a cycle search.
    packing: Option<(&'a Account, Option<&'a Labels>)>,
    /// Never empty. The first is the calling thread's.
    pub(super) workers: Vec<CachePadded<Worker<'a>>>,
}

/// What one thread works with.
pub(super) struct Worker<'a> {
    pub(super) expander: Box<dyn Expander + 'a>,
    pub(super) batch: Batch,
    pub(super) writer: Writer,
    pub(super) recent: Recent,
    /// The states that `batch` has the successors of, each with the index after its last.
    pub(super) sources: Vec<(Position, usize)>,
    pub(super) findings: Vec<Finding>,
    words: Vec<[u8; WORD]>,
    ends: Vec<usize>,
    packed: Option<PackedExpander<'a>>,
    /// The packed states of a share, and their successors.
    leaves: Vec<u64>,
    pub(super) successors: Successors,
    pub(super) recent_leaves: Recent<u64>,
}

/// What to do with the states of a level.
pub(super) trait Task: Sync {
    /// Is told that the state at some position gives these findings.
    fn found(&self, _position: Position, _findings: &[Finding]) {}

    /// Deals with the successors in the worker's batch.
    fn flush(&self, worker: &mut Worker<'_>) -> Result<(), Stop>;

    /// Whether it can [deal with packed ones](Self::flush_packed).
    fn takes_packed(&self) -> bool {
        false
    }

    /// Deals with the worker's packed successors, of the states from the position `first` on.
    fn flush_packed(&self, _worker: &mut Worker<'_>, _first: Position, _packing: &Packing) -> Result<(), Stop> {
        unreachable!("it takes none")
    }
}

impl<'a> Workers<'a> {
    pub(super) fn new(system: &'a dyn TransitionSystem, threads: Option<NonZeroUsize>) -> Self {
        Self { system, threads, packing: None, workers: vec![Worker::new(system, 0).into()] }
    }

    /// Lets them work on packed states, if the system has the rules for that.
    pub(super) fn packing(mut self, account: &'a Account, labels: Option<&'a Labels>) -> Self {
        self.packing = self.workers[0].expander.rules().map(|_| (account, labels));
        self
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
            self.workers[0].writer.is_alone = true;
            let worked = self.workers[0].work(shares, store, task, self.packing);
            self.workers[0].writer.is_alone = false;
            return worked;
        }

        let lease = Lease::new(self.threads, worth);
        while self.workers.len() < lease.threads() {
            self.workers.push(Worker::new(self.system, self.workers.len()).into());
        }
        let most = CHUNK.div_ceil(cost);
        let shares = shares.flat_map(|share| store::pieces(share, most));
        let (shares, next, halt) = (shares.collect::<Vec<_>>(), AtomicUsize::new(0), OnceLock::new());
        let packing = self.packing;
        let work = |worker: &mut Worker<'a>| {
            let claimed = std::iter::from_fn(|| shares.get(next.fetch_add(1, Relaxed)).cloned());
            if let Err(stop) = worker.work(claimed, store, task, packing) {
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
        Self {
            expander: system.expander(),
            batch: Batch::default(),
            writer: Writer::new(lane),
            sources: Vec::new(),
            findings: Vec::new(),
            words: Vec::new(),
            ends: Vec::new(),
            recent: Recent::default(),
            packed: None,
            leaves: Vec::new(),
            successors: Successors::default(),
            recent_leaves: Recent::default(),
        }
    }

    fn work(
        &mut self,
        shares: impl Iterator<Item = Range<Position>>,
        store: &dyn Archive,
        task: &dyn Task,
        packing: Option<(&'a Account, Option<&'a Labels>)>,
    ) -> Result<(), Stop> {
        let packed = store.packed().zip(packing).filter(|_| task.takes_packed());
        for share in shares {
            if let Some((store, (account, labels))) = packed {
                self.packed.get_or_insert_with(|| PackedExpander::new(labels.map(Labeller::new), account));
                self.expand_packed(share, store, task)?;
            } else {
                store.read(share.clone(), &mut self.words);
                self.expand(share, CHUNK, task)?;
            }
        }
        self.flush(task)
    }

    /// Expands the states in `self.words`, which have these `positions`, at `most` so many at once.
    fn expand(
        &mut self,
        mut positions: impl ExactSizeIterator<Item = Position>,
        most: usize,
        task: &dyn Task,
    ) -> Result<(), Stop> {
        let (stride, mut next) = (self.words.len() / positions.len(), 0);
        while next < self.words.len() {
            self.expander.expand_many(
                &self.words[next..self.words.len().min(next + most * stride)],
                stride,
                &mut self.batch,
                &mut self.ends,
            );
            next += stride * self.ends.len();
            self.sources.extend(self.ends.drain(..).zip(&mut positions).map(|(end, position)| (position, end)));
            if !self.batch.findings.is_empty()
                && let Some(&(latest, _)) = self.sources.last()
            {
                self.collect_findings(latest, task);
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
        Ok(())
    }

    /// Expands the states of `share` by rules, and those that have none in the ordinary way.
    fn expand_packed(&mut self, share: Range<Position>, store: &dyn Packed, task: &dyn Task) -> Result<(), Stop> {
        let packing = store.read_packed(share.clone(), &mut self.leaves);
        let (packed, rules) = self.packed.as_mut().zip(self.expander.rules()).expect(HAS_RULES);
        packed.expand(&self.leaves, &packing, rules, &mut self.successors);
        let steps = (self.successors.leaves.len() + self.successors.cyclic.len()) / packing.leaves();
        store.watch(&self.writer, steps, &|count| packed.changes(&self.leaves, count), &packing);
        task.flush_packed(self, share.start, &packing)?;
        let left = std::mem::take(&mut self.successors.left);
        if !left.is_empty() {
            let of_state = |&index: &u32| &self.leaves[index as usize * packing.leaves()..][..packing.leaves()];
            let leaves = Vec::from_iter(left.iter().flat_map(of_state).copied());
            packing.unpack(&leaves, &mut self.words);
            // The work on the states after one that is eventful is lost, and one that has stopped mostly is.
            let most = if left.len() > 2 * self.successors.unknown { 1 } else { CHUNK };
            self.expand(left.iter().map(|&index| share.start + index as usize), most, task)?;
            let (packed, rules) = self.packed.as_mut().zip(self.expander.rules()).expect(HAS_RULES);
            for (state, leaves) in
                self.words.chunks(packing.width()).zip(leaves.chunks(packing.leaves())).take(self.successors.unknown)
            {
                packed.learn(state.as_flattened(), leaves, rules);
            }
        }
        self.successors.left = left;
        Ok(())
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
