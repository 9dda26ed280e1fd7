//! Opens a socket between every two ranks within a deadline, and compares their identities.
//!
//! A rank calls those before it and then answers those after it, so no two wait for each other. It meets them all even
//! after a mismatch, so that each learns of it at once.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use super::hosts::is_wildcard;
use super::{Cluster, Identity};

/// What a rank says first. No version may change the form of a greeting, or versions could not be compared.
const GREETING: [u8; 8] = *b"spin-dsl";

/// The pause before trying again.
const RETRY: Duration = Duration::from_millis(5);

/// The longest wait for one call to go through, or for a caller's greeting.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) enum Failure {
    /// The cluster is set up wrongly.
    Refused(String),
    Absent(String),
    Interrupted,
}

/// A socket to each rank but this one.
pub(super) fn connect(
    cluster: &Cluster,
    identity: &Identity,
    is_interrupted: &dyn Fn() -> bool,
) -> Result<Vec<Option<TcpStream>>, Failure> {
    let listener = listen(&cluster.hosts[cluster.rank])
        .map_err(|cause| Failure::Refused(format!("{} cannot listen: {cause}", cluster.cite(cluster.rank))))?;
    let (sockets, deadline) = (cluster.hosts.iter().map(|_| None).collect(), Instant::now() + cluster.timeout);
    let mut mesh = Mesh { cluster, identity, is_interrupted, deadline, sockets, mismatch: None };
    let met = (0..cluster.rank).try_for_each(|rank| mesh.call(rank)).and_then(|()| mesh.answer(&listener));
    match mesh.mismatch {
        Some(message) => Err(Failure::Refused(message)),
        None => met.map(|()| mesh.sockets),
    }
}

fn listen(address: &str) -> io::Result<TcpListener> {
    let resolved: Vec<_> = address.to_socket_addrs()?.filter(|it| !is_wildcard(it)).collect();
    let listener = TcpListener::bind(&resolved[..])?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

struct Mesh<'a> {
    cluster: &'a Cluster,
    identity: &'a Identity,
    is_interrupted: &'a dyn Fn() -> bool,
    deadline: Instant,
    sockets: Vec<Option<TcpStream>>,
    mismatch: Option<String>,
}

impl Mesh<'_> {
    fn call(&mut self, rank: usize) -> Result<(), Failure> {
        loop {
            let (addresses, mut cause) = match self.cluster.hosts[rank].to_socket_addrs() {
                Ok(addresses) => (Vec::from_iter(addresses), io::Error::from(ErrorKind::NotFound)),
                Err(error) => (Vec::new(), error),
            };
            for address in addresses {
                let socket = TcpStream::connect_timeout(&address, PATIENCE);
                match socket.and_then(|socket| Ok((self.greet(&socket, self.deadline)?, socket))) {
                    Ok(((other, identity), socket)) if other == rank => return self.admit(rank, &identity, socket),
                    Ok(((other, _), _)) => cause = io::Error::other(format!("rank {other} answers there")),
                    Err(error) => cause = error,
                }
            }
            self.pause(|| format!("{} did not show up", self.cluster.cite(rank)), Some(cause))?;
        }
    }

    /// Accepts the calls of the later ranks. A caller that is no rank is hung up on.
    fn answer(&mut self, listener: &TcpListener) -> Result<(), Failure> {
        let later = self.cluster.rank + 1..self.cluster.ranks();
        while later.clone().any(|rank| self.sockets[rank].is_none()) {
            if let Ok((socket, _)) = listener.accept()
                && let Ok((rank, identity)) = self.greet(&socket, self.deadline.min(Instant::now() + PATIENCE))
            {
                self.admit(rank, &identity, socket)?;
                continue;
            }
            let absent = later.clone().filter(|&rank| self.sockets[rank].is_none());
            let names = || Vec::from_iter(absent.map(|rank| self.cluster.cite(rank))).join(" and ");
            self.pause(|| format!("{} did not show up", names()), None)?;
        }
        Ok(())
    }

    /// Says who this rank is, and hears who the other is.
    fn greet(&self, mut socket: &TcpStream, deadline: Instant) -> io::Result<(usize, Identity)> {
        socket.set_nonblocking(false)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(10 * RETRY))?;
        let numbers = [self.cluster.rank as u64].into_iter().chain(self.identity.0);
        let mut words: Vec<_> = [GREETING].into_iter().chain(numbers.map(u64::to_le_bytes)).collect();
        socket.write_all(words.as_flattened())?;

        let mut unheard = words.as_flattened_mut();
        while !unheard.is_empty() {
            match socket.read(unheard) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count) => unheard = &mut unheard[count..],
                Err(error) if !super::wire::is_silence(&error) && error.kind() != ErrorKind::Interrupted => {
                    return Err(error);
                }
                Err(_) if Instant::now() > deadline || (self.is_interrupted)() => {
                    return Err(ErrorKind::TimedOut.into());
                }
                Err(_) => {}
            }
        }
        if words[0] != GREETING {
            return Err(io::Error::other("something else answers there"));
        }
        let number = |index: usize| u64::from_le_bytes(words[index]);
        Ok((usize::try_from(number(1)).unwrap_or(usize::MAX), Identity(std::array::from_fn(|part| number(2 + part)))))
    }

    fn admit(&mut self, rank: usize, identity: &Identity, socket: TcpStream) -> Result<(), Failure> {
        let own = self.cluster.rank;
        if let Some(part) = self.identity.difference(identity) {
            self.mismatch.get_or_insert(format!("rank {rank} and rank {own} differ in their {part}"));
        }
        match self.sockets.get_mut(rank) {
            Some(place @ None) if rank != own => *place = Some(socket),
            Some(_) => return Err(Failure::Refused(format!("two processes were started as rank {rank}"))),
            None => return Err(Failure::Refused(format!("rank {rank} has called, and is not among the hosts"))),
        }
        Ok(())
    }

    /// Waits a moment, unless it is time to give up.
    fn pause(&self, absence: impl FnOnce() -> String, cause: Option<io::Error>) -> Result<(), Failure> {
        if (self.is_interrupted)() {
            return Err(Failure::Interrupted);
        }
        if Instant::now() > self.deadline {
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            return Err(Failure::Absent(format!("{} within {:?}{cause}", absence(), self.cluster.timeout)));
        }
        // Names are looked up on every try, so a long wait makes fewer.
        std::thread::sleep(
            (self.cluster.timeout.saturating_sub(self.deadline - Instant::now()) / 16).clamp(RETRY, 50 * RETRY),
        );
        Ok(())
    }
}
