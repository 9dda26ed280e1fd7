//! What ranks compare before they trust each other's states.

use std::fs::File;
use std::io::{self, Read};
use std::sync::LazyLock;

use super::Cluster;
use crate::hash;
use crate::hash::digest;

/// What each fingerprint of an [`Identity`] is of. A difference in one may cause those after it.
const PARTS: [&str; 5] =
    ["version of spin-dsl, or byte order", "number of hosts", "executable", "model or properties", "options"];

static EXECUTABLE: LazyLock<io::Result<u64>> = LazyLock::new(|| {
    let (mut file, mut block, mut sum) = (File::open(std::env::current_exe()?)?, Vec::new(), 0);
    while file.by_ref().take(1 << 20).read_to_end(&mut block)? > 0 {
        block.resize(block.len().next_multiple_of(size_of::<u64>()), 0);
        sum = hash::fingerprint(&block, sum);
        block.clear();
    }
    Ok(sum)
});

/// A fingerprint of each of the [`PARTS`] of a check.
#[derive(Clone, Copy)]
pub(super) struct Identity(pub(super) [u64; PARTS.len()]);

impl Identity {
    pub(super) fn of(cluster: &Cluster, model: u64, options: u64) -> Result<Self, String> {
        let executable = match cluster.compares_executables.then(|| &*EXECUTABLE) {
            None => 0,
            Some(&Ok(fingerprint)) => fingerprint,
            Some(Err(cause)) => {
                return Err(format!("cannot read this executable, to compare it with others: {cause}"));
            }
        };
        let version = digest(&(env!("CARGO_PKG_VERSION"), 1_u16.to_ne_bytes()));
        Ok(Self([version, cluster.ranks() as u64, executable, model, options]))
    }

    /// What `other` has that is different, if anything is.
    pub(super) fn difference(&self, other: &Self) -> Option<&'static str> {
        (0..PARTS.len()).find(|&part| self.0[part] != other.0[part]).map(|part| PARTS[part])
    }
}
