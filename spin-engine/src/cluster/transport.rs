//! One rank's end of the exchange, as a search sees it.
//!
//! Talk goes in *rounds*. In each, any thread may send parcels, and one then ends the round, which waits until every
//! rank has done so and all parcels have arrived. Whoever waits must take what arrives meanwhile, or two ranks with full
//! buffers would wait for each other.

use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, select};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::pump::{Incoming, Outgoing};
use super::wire::Health;
use super::{Cluster, pump};
use crate::cutoff::Cutoff;
use crate::hash::digest;

/// How many parcels may wait to be sent.
const OUTBOX: usize = 16;

/// How long to stay awake for the end of a round. PERF: it passes through five threads, and an idle core wakes slowly for
/// each. That is a tenth of a search which takes a second.
const BUSY_WAIT: Duration = Duration::from_millis(1);

/// Why the states of this rank may mean something else on another, once they may.
pub(super) type Unsendable = Box<dyn Fn() -> Option<String> + Send + Sync>;

/// The links from this rank to all the others.
pub struct Transport {
    health: Arc<Health>,
    /// `None` if there never was a link, or once it is closed.
    pump: Option<PumpHandle>,
    unsendable: Unsendable,
}

/// The channels to and from the [`pump`] thread.
struct PumpHandle {
    outgoing: Sender<Outgoing>,
    incoming: Receiver<Incoming>,
    thread: JoinHandle<()>,
}

/// The ranks cannot talk any more. Whatever is asked of the link from then on fails at once.
#[derive(Clone, Debug)]
pub struct Lost(pub Cutoff);

/// Bytes for one rank.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Parcel {
    /// What they are. A rank that gets a topic that it does not expect is out of step with the sender.
    pub(crate) topic: u64,
    #[serde(with = "serde_bytes")]
    pub(crate) bytes: Vec<u8>,
}

impl Parcel {
    pub(crate) fn of(topic: u64, value: &impl Serialize) -> Self {
        Self { topic, bytes: bincode::serialize(value).expect("plain data can be written") }
    }

    pub(crate) fn read<T: DeserializeOwned>(&self) -> Option<T> {
        bincode::deserialize(&self.bytes).ok()
    }
}

impl Transport {
    pub(super) fn open(cluster: &Cluster, sockets: Vec<Option<TcpStream>>, unsendable: Unsendable) -> Self {
        let (outgoing, to_send) = crossbeam_channel::bounded(OUTBOX);
        let (arrived, incoming) = crossbeam_channel::unbounded();
        let health = Arc::new(Health { cluster: cluster.clone(), loss: Default::default(), sent: 0.into() });
        let (shared, builder) = (health.clone(), std::thread::Builder::new().name("exchange".to_owned()));
        match builder.spawn(move || pump::run(&sockets, &shared, to_send, arrived)) {
            Ok(thread) => Self { health, pump: Some(PumpHandle { outgoing, incoming, thread }), unsendable },
            Err(cause) => Self::broken(cluster, Cutoff::Cluster(format!("no thread could be started: {cause}"))),
        }
    }

    /// A link that was never made.
    pub(super) fn broken(cluster: &Cluster, reason: Cutoff) -> Self {
        let health = Arc::new(Health { cluster: cluster.clone(), loss: reason.into(), sent: 0.into() });
        Self { health, pump: None, unsendable: Box::new(|| None) }
    }

    pub(crate) fn rank(&self) -> usize {
        self.health.cluster.rank
    }

    pub fn ranks(&self) -> usize {
        self.health.cluster.ranks()
    }

    /// The bytes that this rank has written to its sockets.
    pub(crate) fn sent(&self) -> u64 {
        self.health.sent.load(Relaxed)
    }

    /// Why the states that this rank has made so far may mean something else on another, if they may.
    pub(crate) fn unsendable(&self) -> Option<String> {
        (self.unsendable)()
    }

    /// Whether the ranks can still talk.
    pub fn check(&self) -> Result<(), Lost> {
        self.health.loss.get().map_or(Ok(()), |reason| Err(Lost(reason.clone())))
    }

    /// Gives the link up, because a parcel makes no sense here.
    pub(crate) fn out_of_step(&self) -> Lost {
        Lost(self.health.lose("the ranks are out of step: their models differ, or are not deterministic").clone())
    }

    /// Sends `parcel` to `rank`, as soon as there is room.
    pub(crate) fn send(&self, rank: usize, parcel: Parcel, take: &mut dyn FnMut(Parcel)) -> Result<(), Lost> {
        self.put(Outgoing::To(rank, parcel), take)
    }

    /// Sends `parcel` to every rank, this one included.
    pub(crate) fn broadcast(&self, parcel: &Parcel, take: &mut dyn FnMut(Parcel)) -> Result<(), Lost> {
        (0..self.ranks()).try_for_each(|rank| self.send(rank, parcel.clone(), take))
    }

    /// Takes what has arrived, and waits for nothing.
    pub(crate) fn collect(&self, take: &mut dyn FnMut(Parcel)) -> Result<(), Lost> {
        self.pump()?.incoming.try_iter().try_for_each(|incoming| self.parcel(Some(incoming)).map(&mut *take))
    }

    /// Takes the rest of this round's parcels. No other thread may use the link meanwhile.
    pub(crate) fn end_round(&self, take: &mut dyn FnMut(Parcel)) -> Result<(), Lost> {
        self.put(Outgoing::Done, take)?;
        loop {
            let (incoming, since) = (&self.pump()?.incoming, Instant::now());
            while incoming.is_empty() && since.elapsed() < BUSY_WAIT {
                std::thread::yield_now();
            }
            match incoming.recv().ok() {
                Some(Incoming::Over) => return Ok(()),
                other => take(self.parcel(other)?),
            }
        }
    }

    /// A whole round, in which each rank tells all of its `own` value for one `question`. They are in order of rank.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, question: &str, own: &T) -> Result<Vec<T>, Lost> {
        let (topic, mut answers) = (digest(&question), Vec::new());
        let take = &mut |parcel: Parcel| answers.push((parcel.topic == topic).then(|| parcel.read()).flatten());
        self.broadcast(&Parcel::of(topic, &(self.rank(), own)), take)?;
        self.end_round(take)?;

        let mut answers: Vec<(usize, T)> =
            answers.into_iter().collect::<Option<_>>().ok_or_else(|| self.out_of_step())?;
        answers.sort_by_key(|&(rank, _)| rank);
        if !answers.iter().map(|&(rank, _)| rank).eq(0..self.ranks()) {
            return Err(self.out_of_step());
        }
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    /// Waits until all ranks have finished their checks.
    pub fn close(mut self) -> Result<(), Lost> {
        let result = self.gather("finished", &()).map(drop);
        self.stop();
        result
    }

    fn stop(&mut self) {
        if let Some(PumpHandle { outgoing, incoming, thread }) = self.pump.take() {
            drop((outgoing, incoming));
            thread.thread().unpark();
            _ = thread.join();
        }
    }

    fn put(&self, item: Outgoing, take: &mut dyn FnMut(Parcel)) -> Result<(), Lost> {
        let PumpHandle { outgoing, incoming, thread } = self.pump()?;
        loop {
            select! {
                send(outgoing, item) -> result => {
                    thread.thread().unpark();
                    return result.map_err(|_| self.out_of_step());
                }
                recv(incoming) -> arrived => take(self.parcel(arrived.ok())?),
            }
        }
    }

    /// The pump hangs up only after a loss, and the first reason for that is kept.
    fn parcel(&self, incoming: Option<Incoming>) -> Result<Parcel, Lost> {
        if let Some(Incoming::Parcel(parcel)) = incoming { Ok(parcel) } else { Err(self.out_of_step()) }
    }

    fn pump(&self) -> Result<&PumpHandle, Lost> {
        self.check()?;
        Ok(self.pump.as_ref().expect("a link with no pump is lost"))
    }
}

impl Drop for Transport {
    /// Unless it was closed, the others must not wait for this rank.
    fn drop(&mut self) {
        self.health.lose("this rank has given up");
        self.stop();
    }
}
