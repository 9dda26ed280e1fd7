//! Where the ranks of a cluster are, and which of them this process is.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

/// The most ranks. Each has a socket and two threads for every other, and the talk that ends a round grows faster still.
const MAX_RANKS: usize = 64;

/// The processes that share a check, and which of them this one is. Each is a *rank*, counted from 0.
///
/// The links between them are **neither authenticated nor encrypted**, so use a private network.
#[derive(Clone, Debug)]
#[must_use = "a cluster does nothing until it is given to a checker"]
pub struct Cluster {
    pub(super) hosts: Vec<String>,
    pub(super) rank: usize,
    pub(super) timeout: Duration,
    pub(super) compares_executables: bool,
}

/// Why some addresses and a rank make no [`Cluster`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is described by its message")]
pub enum BadHosts {
    #[error("cannot read the hosts in `{path}`: {cause}")]
    Unreadable { path: String, cause: String },
    #[error("a cluster has 1 to {MAX_RANKS} ranks, but {0} hosts are listed")]
    Count(usize),
    #[error("`{0}` is no address for a rank: write a host and a port other than 0, such as `10.0.0.1:7400`")]
    Address(String),
    #[error("`{0}` is listed twice: ranks on one machine need different ports")]
    Duplicate(String),
    #[error("there is no rank {rank}: the hosts are ranks 0 to {last}")]
    Rank { rank: usize, last: usize },
}

impl Cluster {
    /// Rank `rank` among `hosts`, each of which is a `host:port`. All ranks need the same list.
    ///
    /// # Errors
    /// If an address is malformed or repeated, or there is no such rank.
    pub fn new(hosts: impl IntoIterator<Item = impl ToString>, rank: usize) -> Result<Self, BadHosts> {
        let hosts: Vec<_> = hosts.into_iter().map(|host| host.to_string()).collect();
        if !(1..=MAX_RANKS).contains(&hosts.len()) {
            return Err(BadHosts::Count(hosts.len()));
        }
        for (index, host) in hosts.iter().enumerate() {
            if !is_address(host) {
                return Err(BadHosts::Address(host.escape_debug().take(80).collect()));
            }
            if hosts[..index].contains(host) {
                return Err(BadHosts::Duplicate(host.clone()));
            }
        }
        if rank >= hosts.len() {
            return Err(BadHosts::Rank { rank, last: hosts.len() - 1 });
        }
        Ok(Self { hosts, rank, timeout: Duration::from_secs(60), compares_executables: true })
    }

    /// Like [`Self::new`], from a file with an address on each line. Blank lines and `#` comments do not count.
    ///
    /// # Errors
    /// As for [`Self::new`], or if the file cannot be read.
    pub fn from_file(path: impl AsRef<Path>, rank: usize) -> Result<Self, BadHosts> {
        let text = std::fs::read_to_string(&path).map_err(|cause| BadHosts::Unreadable {
            path: path.as_ref().display().to_string(),
            cause: cause.to_string(),
        })?;
        let lines = text.lines().map(|line| line.split_once('#').map_or(line, |(host, _)| host).trim());
        Self::new(lines.filter(|line| !line.is_empty()), rank)
    }

    /// How long to wait for a rank to show up, or for a sign of life from it later. The default is a minute, and the
    /// least is a second. A rank that is merely busy gives such signs.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.clamp(Duration::from_secs(1), Duration::from_secs(u32::MAX.into())), ..self }
    }

    /// Whether all ranks must run the very same executable, as by default they must. Nothing else can tell that their
    /// Rust code is the same, so turn this off only for a model and properties that are all text.
    pub fn compare_executables(self, compare: bool) -> Self {
        Self { compares_executables: compare, ..self }
    }

    /// Which rank this process is.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks there are.
    pub fn ranks(&self) -> usize {
        self.hosts.len()
    }

    /// How messages speak of `rank`.
    pub(super) fn cite(&self, rank: usize) -> String {
        format!("rank {rank} ({})", self.hosts[rank])
    }
}

/// Whether a socket at `address` would listen on every network, as one at `::ffff:0.0.0.0` does too.
pub(super) fn is_wildcard(address: &SocketAddr) -> bool {
    address.ip().to_canonical().is_unspecified()
}

/// Whether others could reach `text`.
fn is_address(text: &str) -> bool {
    if let Ok(address) = text.parse::<SocketAddr>() {
        return address.port() != 0 && !is_wildcard(&address);
    }
    text.split_once(':').is_some_and(|(host, port)| {
        let is_name = host.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
        let is_number = host.chars().all(|it| it.is_ascii_digit() || it == '.');
        is_name && !is_number && port.parse::<u16>().is_ok_and(|port| port != 0)
    })
}
