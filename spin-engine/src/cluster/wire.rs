//! The sockets as timely gets them. Timely panics on any error and does not say where, so each socket notes that itself.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use timely::communication::allocator::zero_copy::stream::Stream;

use super::Cluster;
use crate::cutoff::Cutoff;

/// What all the threads of one rank know of its links.
pub(super) struct Health {
    pub(super) cluster: Cluster,
    /// The first thing that has gone wrong. After it nothing is sent or believed.
    pub(super) loss: OnceLock<Cutoff>,
    /// The bytes that have been written to sockets.
    pub(super) sent: AtomicU64,
}

impl Health {
    pub(super) fn lose(&self, message: impl Into<String>) -> &Cutoff {
        self.loss.get_or_init(|| Cutoff::Cluster(message.into()))
    }
}

/// The socket to one rank.
pub(super) struct Wire {
    socket: TcpStream,
    rank: usize,
    health: Arc<Health>,
}

/// Whether a socket has run into its time-out, which systems tell differently.
pub(super) fn is_silence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

impl Wire {
    pub(super) fn new(socket: &TcpStream, rank: usize, health: &Arc<Health>) -> io::Result<Self> {
        socket.set_read_timeout(Some(health.cluster.timeout))?;
        socket.set_write_timeout(Some(health.cluster.timeout))?;
        Ok(Self { socket: socket.try_clone()?, rank, health: health.clone() })
    }

    /// A socket that ends is lost. When that is the clean end, nobody looks any more.
    fn transfer(&self, mut attempt: impl FnMut(&TcpStream) -> io::Result<usize>) -> io::Result<usize> {
        let cluster = &self.health.cluster;
        loop {
            let result = attempt(&self.socket);
            let what = match &result {
                Ok(1..) => return result,
                Ok(0) => "its connection has closed".to_owned(),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if is_silence(error) => format!("it has been silent for {:?}", cluster.timeout),
                Err(error) => error.to_string(),
            };
            self.health.lose(format!("{} was lost: {what}", cluster.cite(self.rank)));
            return result;
        }
    }
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.transfer(|mut socket| socket.read(buffer))
    }
}

impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.transfer(|mut socket| socket.write(bytes))?;
        self.health.sent.fetch_add(written as u64, Relaxed);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

impl Stream for Wire {
    fn try_clone(&self) -> io::Result<Self> {
        Self::new(&self.socket, self.rank, &self.health)
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.socket.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.socket.shutdown(how)
    }
}
