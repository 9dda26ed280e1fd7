//! One round of the exchange: the successors of a level go to the ranks that own them, and those that come are stored.
//!
//! The threads that expand states also store what arrives, between their batches and whenever they wait to send.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::audit::RankAudit;
use super::codec::Codec;
use super::partition::PartitionFunction;
use super::rank_stop::RankStop;
use crate::bits::LANES;
use crate::cluster::{Lost, Parcel, Transport};
use crate::cutoff::Cutoff;
use crate::search::workers::{Task, Worker};
use crate::search::{Limits, Stop};
use crate::statistics::Statistics;
use crate::store::{CHUNK, Visited, Writer};
use crate::system::Batch;

/// The bytes that one thread collects for all other ranks before it sends some, and the range for one parcel.
const COLLECTED: usize = 256 << 10;
const MIN_PARCEL: usize = 8 << 10;
const MAX_PARCEL: usize = 64 << 10;

/// A batch is stored at this many bytes, so that it stays in the cache.
const BATCH_BYTES: usize = 32 << 10;

/// The topics of parcels.
const STATES: u64 = 0;
const HALT: u64 = 1;
const AUDIT: u64 = 2;

/// The states that a thread has yet to store or send. Any thread may take them over.
#[derive(Default)]
pub(super) struct Buffers {
    /// For each rank, those that are too few yet to store or to encode.
    shares: Vec<Batch>,
    /// For each other rank, the blocks that are too few yet to send.
    blocks: Vec<Vec<u8>>,
    scratch: Scratch,
}

/// Scratch space for encoding and decoding blocks.
#[derive(Default)]
struct Scratch {
    codec: Codec,
    arrived: Batch,
}

/// Sends successors to their owners, and stores those that this rank owns, for one round.
pub(super) struct Router<'a> {
    store: &'a dyn Visited,
    partition: &'a PartitionFunction,
    link: &'a Transport,
    limits: &'a Limits<'a>,
    /// The statistics of the cluster when the round began, and the states that this rank had then.
    before: (Statistics, usize),
    buffers: &'a Mutex<Vec<Buffers>>,
    transitions: AtomicU64,
    audit: OnceLock<RankAudit>,
    /// Once this is set, the states that are left are dropped.
    halt: OnceLock<RankStop>,
}

/// How a round went on one rank.
pub(super) struct Routed {
    pub(super) transitions: u64,
    pub(super) audit: Option<RankAudit>,
    pub(super) halt: Option<RankStop>,
}

impl<'a> Router<'a> {
    pub(super) fn new(
        store: &'a dyn Visited,
        partition: &'a PartitionFunction,
        link: &'a Transport,
        limits: &'a Limits<'a>,
        statistics: Statistics,
        buffers: &'a Mutex<Vec<Buffers>>,
    ) -> Self {
        let (transitions, audit, halt) = Default::default();
        Self { store, partition, link, limits, before: (statistics, store.len()), buffers, transitions, audit, halt }
    }

    /// Gives the next rank an `audit` to repeat.
    pub(super) fn submit(&self, audit: &RankAudit, writer: &mut Writer) -> Result<(), Lost> {
        let next = (self.link.rank() + 1) % self.link.ranks();
        self.with_buffers(|Buffers { scratch, .. }| {
            self.link.send(next, Parcel::of(AUDIT, audit), &mut |it| self.take(it, scratch, writer))
        })
    }

    /// Sends what is left, or else word of a halt, and stores all that is still to come.
    pub(super) fn finish(self, writer: &mut Writer) -> Result<Routed, Lost> {
        let mut buffers = std::mem::take(&mut *self.buffers());
        for Buffers { shares, blocks, scratch } in &mut buffers {
            for (rank, share) in shares.iter_mut().enumerate().filter(|(_, share)| share.len() > 0) {
                self.hand_on(rank, share, &mut blocks[rank], scratch, writer);
            }
            self.send(blocks, 1, &mut |parcel| self.take(parcel, scratch, writer))?;
        }
        *self.buffers() = buffers;
        self.with_buffers(|Buffers { scratch, .. }| {
            let take = &mut |parcel| self.take(parcel, scratch, writer);
            if let Some(halt) = self.halt.get().filter(|halt| halt.rank == self.link.rank()) {
                self.link.broadcast(&Parcel::of(HALT, halt), take)?;
            }
            self.link.end_round(take)?;
            self.link.check()
        })?;
        let (audit, halt) = (self.audit.into_inner(), self.halt.into_inner());
        Ok(Routed { transitions: self.transitions.into_inner(), audit, halt })
    }

    fn route(&self, batch: &Batch, writer: &mut Writer) -> Result<(), Lost> {
        let enough = (COLLECTED / self.link.ranks()).clamp(MIN_PARCEL, MAX_PARCEL);
        self.with_buffers(|Buffers { shares, blocks, scratch }| {
            self.partition.deal(batch, shares, |rank, share| {
                if share.len() > CHUNK - LANES || share.bytes.len() >= enough.min(BATCH_BYTES) {
                    self.hand_on(rank, share, &mut blocks[rank], scratch, writer);
                }
            });
            let take = &mut |parcel| self.take(parcel, scratch, writer);
            self.send(blocks, enough, take)?;
            self.link.collect(take)
        })
    }

    /// Empties the `share` of `rank` into the store, or into its `blocks`.
    fn hand_on(
        &self,
        rank: usize,
        share: &mut Batch,
        blocks: &mut Vec<u8>,
        scratch: &mut Scratch,
        writer: &mut Writer,
    ) {
        if rank == self.link.rank() {
            self.store(share, writer);
        } else {
            scratch.codec.write(share, blocks);
            share.clear();
        }
    }

    /// Sends to each rank for which there are `enough` bytes.
    fn send(&self, blocks: &mut [Vec<u8>], enough: usize, take: &mut dyn FnMut(Parcel)) -> Result<(), Lost> {
        for (rank, blocks) in blocks.iter_mut().enumerate().filter(|(_, blocks)| blocks.len() >= enough) {
            self.link.send(rank, Parcel { topic: STATES, bytes: blocks.clone() }, take)?;
            blocks.clear();
        }
        Ok(())
    }

    fn take(&self, parcel: Parcel, scratch: &mut Scratch, writer: &mut Writer) {
        let understood = match parcel.topic {
            STATES => self.store_blocks(&parcel.bytes, scratch, writer),
            HALT => parcel.read().map(|halt| _ = self.halt.set(halt)),
            AUDIT => parcel.read().and_then(|audit| self.audit.set(audit).ok()),
            _ => None,
        };
        if understood.is_none() {
            self.link.out_of_step();
        }
    }

    fn store_blocks(
        &self,
        mut blocks: &[u8],
        Scratch { codec, arrived }: &mut Scratch,
        writer: &mut Writer,
    ) -> Option<()> {
        while !blocks.is_empty() {
            codec.read(&mut blocks, arrived)?;
            self.store(arrived, writer);
        }
        Some(())
    }

    fn store(&self, own: &mut Batch, writer: &mut Writer) {
        if self.halt.get().is_none()
            && let Err(error) = self.store.insert(writer, own)
        {
            self.call_halt(error.into());
        }
        own.clear();
    }

    fn call_halt(&self, reason: Cutoff) {
        self.halt.get_or_init(|| RankStop::new(self.link.rank(), reason));
    }

    fn with_buffers<T>(&self, work: impl FnOnce(&mut Buffers) -> T) -> T {
        let mut own = self.buffers().pop().unwrap_or_default();
        own.shares.resize_with(self.link.ranks(), Batch::default);
        own.blocks.resize_with(self.link.ranks(), Vec::new);
        let result = work(&mut own);
        self.buffers().push(own);
        result
    }

    fn buffers(&self) -> MutexGuard<'_, Vec<Buffers>> {
        self.buffers.lock().expect("no thread panics with the buffers")
    }
}

impl Task for Router<'_> {
    fn flush(&self, worker: &mut Worker<'_>) -> Result<(), Stop> {
        self.transitions.fetch_add(worker.batch.len() as u64, Relaxed);
        // Unlike on one machine this is done from the start, since a state that is dropped need not be sent.
        worker.recent.filter(&mut worker.batch);
        self.route(&worker.batch, &mut worker.writer).map_err(|Lost(reason)| reason)?;
        // The others grow as this rank does, which is near enough for a line of progress.
        let (statistics, states) = self.before;
        let grown = || self.store.len().saturating_sub(states) * self.link.ranks();
        if let Err(reason) = self.limits.poll(|| Statistics { states: statistics.states + grown(), ..statistics }) {
            self.call_halt(reason);
        }
        self.halt.get().map_or(Ok(()), |halt| Err(halt.cause.clone().into()))
    }
}
