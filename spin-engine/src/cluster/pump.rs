//! The thread that is this rank's timely worker. Its dataflow is one exchange, from every rank to every rank.
//!
//! A timestamp is a round, and then the bytes that a rank has sent in it. So timely's frontier does two jobs. A round
//! is over when the frontier has left it. And a rank sends only while it is within a [`WINDOW`] of the frontier, which a
//! parcel holds back until its receiver has room for it. That bounds every buffer on the way.
//!
//! It is apart from the threads that search, so it gives signs of life whatever they are busy with.

use std::cell::RefCell;
use std::io;
use std::net::{Shutdown, TcpStream};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TryRecvError};
use serde::{Deserialize, Serialize};
use timely::Bincode;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::{CommsGuard, initialize_networking_from_sockets};
use timely::communication::{Allocator, Hooks};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::InputHandle;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Input;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::worker::{Config, Worker};

use super::Parcel;
use super::wire::{Health, Wire};

/// How many bytes a rank may be ahead of the slowest sender or receiver.
const WINDOW: Time = 4 << 20;

/// How many parcels may wait for the search before no more are taken from timely.
const INBOX: usize = 64;

/// How often a rank gives a sign of life. It is a fraction of the shortest time-out.
const HEARTBEAT: Duration = Duration::from_millis(200);

/// How long a rank that has lost another stays on the line.
const LINGER: Duration = Duration::from_millis(500);

/// How soon to look again at a full inbox, or for the end of the dataflow.
const RECHECK: Duration = Duration::from_millis(1);

type Time = u128;

/// The times in one round.
const ROUND: Time = 1 << 64;

pub(super) enum Outgoing {
    To(usize, Parcel),
    /// This rank has no more to send in this round.
    Done,
}

pub(super) enum Incoming {
    Parcel(Parcel),
    /// Every parcel of the round has arrived, on every rank.
    Over,
}

#[derive(Clone, Serialize, Deserialize)]
struct Envelope {
    to: usize,
    round: u64,
    parcel: Parcel,
}

/// What the end of the dataflow has seen.
#[derive(Default)]
struct Arrivals {
    envelopes: Vec<Envelope>,
    frontier: Time,
    is_paused: bool,
}

/// Carries parcels until `outgoing` is closed on every rank, or something is lost. It never panics or prints.
pub(super) fn run(
    sockets: &[Option<TcpStream>],
    health: &Arc<Health>,
    outgoing: Receiver<Outgoing>,
    incoming: Sender<Incoming>,
) {
    let mut threads = None;
    let result = crate::panic::catch(|| {
        let (worker, guard) = start(sockets, health)?;
        threads = Some(guard);
        Ok::<_, io::Error>(Pump::new(worker, health, &outgoing, &incoming).run())
    });
    let result = result.and_then(|result| result.map_err(|error| error.to_string()));
    if let Err(cause) = &result {
        health.lose(format!("the exchange between the ranks failed: {cause}"));
    }
    drop((outgoing, incoming));
    if result != Ok(true) {
        sockets.iter().flatten().for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }
    // This joins timely's threads, and panics if one of them has.
    _ = crate::panic::catch(|| drop(threads));
}

fn start(sockets: &[Option<TcpStream>], health: &Arc<Health>) -> io::Result<(Worker, CommsGuard)> {
    let wire = |(rank, socket): (_, &Option<_>)| socket.as_ref().map(|it| Wire::new(it, rank, health)).transpose();
    let wires = sockets.iter().enumerate().map(wire).collect::<io::Result<_>>()?;
    // Each of timely's threads asks for its logger first, which is the one chance to keep its panics quiet.
    let log_fn = Arc::new(|_| {
        crate::panic::silence_thread();
        None
    });
    let hooks = Hooks { log_fn, ..Hooks::default() };
    let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
    let (mut builders, guard) = initialize_networking_from_sockets(local, wires, health.cluster.rank, 1, hooks)?;
    let allocator = Allocator::Tcp(builders.pop().expect("one worker was asked for").build());
    // The cores are for the search. A worker with no clock never parks.
    Ok((Worker::new(Config::default().idle_spin(Duration::ZERO), allocator, Some(Instant::now())), guard))
}

struct Pump<'a> {
    /// `None` once the search has no more to say.
    input: Option<InputHandle<Time, CapacityContainerBuilder<Vec<Envelope>>>>,
    worker: Worker,
    /// The address of the operator at the end of the dataflow.
    address: Rc<[usize]>,
    arrivals: Rc<RefCell<Arrivals>>,
    /// The round whose parcels the search is getting. Some of the next may have arrived.
    round: u64,
    health: &'a Health,
    outgoing: &'a Receiver<Outgoing>,
    incoming: &'a Sender<Incoming>,
}

impl<'a> Pump<'a> {
    fn new(
        mut worker: Worker,
        health: &'a Health,
        outgoing: &'a Receiver<Outgoing>,
        incoming: &'a Sender<Incoming>,
    ) -> Self {
        let arrivals = Rc::<RefCell<Arrivals>>::default();
        let (input, address) = worker.dataflow(|scope| {
            let (input, stream) = scope.new_input::<Vec<Envelope>>();
            let (mut sink, arrivals) = (OperatorBuilder::new("inbox".to_owned(), scope), arrivals.clone());
            let mut envelopes = sink.new_input(stream, Exchange::new(|envelope: &Envelope| envelope.to as u64));
            let address = sink.operator_info().address;
            sink.build(|_| {
                move |frontiers| {
                    let arrivals = &mut *arrivals.borrow_mut();
                    arrivals.frontier = frontiers[0].frontier().first().copied().unwrap_or(Time::MAX);
                    if !arrivals.is_paused {
                        envelopes.for_each(|_, envelopes| arrivals.envelopes.append(envelopes));
                    }
                }
            });
            (input, address)
        });
        Self { input: Some(input), worker, address, arrivals, round: 0, health, outgoing, incoming }
    }

    /// Returns whether all ranks have come to the end together.
    fn run(mut self) -> bool {
        // Signs of life bypass the dataflow, in which all ranks would be told of each one's arrival.
        let (mut beat, mut beats) =
            self.worker.broadcast::<Bincode<u8>>(self.worker.new_identifier(), self.address.clone());
        let mut next_beat = Instant::now() + HEARTBEAT;
        while self.health.loss.get().is_none() && self.worker.has_dataflows() {
            if Instant::now() >= next_beat {
                next_beat = Instant::now() + HEARTBEAT;
                beat.send(0.into());
                while beats.recv().is_some() {}
            }
            self.send();
            let is_full = self.incoming.len() >= INBOX;
            if std::mem::replace(&mut self.arrivals.borrow_mut().is_paused, is_full) && !is_full {
                self.worker.activator_for(self.address.clone()).activate();
            }
            self.worker.step_or_park(Some(if is_full { RECHECK } else { HEARTBEAT }));
            self.deliver();
        }
        // A rank hangs up once all have closed their links, which looks like a loss until its last word has been read.
        let deadline = Instant::now() + HEARTBEAT;
        while self.input.is_none() && self.worker.has_dataflows() && Instant::now() < deadline {
            self.worker.step_or_park(Some(RECHECK));
        }
        !self.worker.has_dataflows()
    }

    /// PERF: all ranks are told of every time that is used, so the parcels that wait together share one.
    fn send(&mut self) {
        let Some(input) = &mut self.input else { return };
        let limit = self.arrivals.borrow().frontier.saturating_add(WINDOW);
        let mut next = *input.time();
        while next < limit {
            match self.outgoing.try_recv() {
                Ok(Outgoing::To(to, parcel)) => {
                    next += parcel.bytes.len().max(1) as Time;
                    input.send(Envelope { to, round: (input.time() / ROUND) as u64, parcel });
                }
                Ok(Outgoing::Done) => {
                    next = (next / ROUND + 1) * ROUND;
                    input.advance_to(next);
                }
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => {
                    self.input = None;
                    return;
                }
            }
        }
        // Timely holds an envelope back until the time advances.
        input.advance_to(next);
    }

    fn deliver(&mut self) {
        let Arrivals { envelopes, frontier, .. } = &mut *self.arrivals.borrow_mut();
        while self.input.is_some() {
            let due = envelopes.extract_if(.., |envelope| envelope.round <= self.round).map(|envelope| envelope.parcel);
            due.for_each(|parcel| _ = self.incoming.send(Incoming::Parcel(parcel)));
            if *frontier / ROUND <= self.round.into() {
                return;
            }
            _ = self.incoming.send(Incoming::Over);
            self.round += 1;
        }
    }
}

impl Drop for Pump<'_> {
    /// Timely hangs up when its worker is dropped. The others should first hear of a lost rank from that rank's socket, or
    /// they would blame this one.
    fn drop(&mut self) {
        if self.worker.has_dataflows() {
            std::thread::sleep(LINGER);
        }
    }
}
