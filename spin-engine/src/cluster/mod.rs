//! One check on several machines. `docs/cluster.md` is the manual, and `search::distributed` the engine.
//!
//! Every rank runs the whole check, and so starts the same searches in the same order. That holds because each search
//! ends with all ranks knowing the same: its result, and the [facts](crate::facts) that any of them has noted. Whatever
//! is decided between searches is decided from those. Should ranks part ways all the same, the [`Transport`] notices.

mod hosts;
mod identity;
mod mesh;
mod pump;
mod transport;
mod wire;

pub use self::hosts::{BadHosts, Cluster};
use self::identity::Identity;
use self::mesh::Failure;
pub(crate) use self::transport::Parcel;
use self::transport::Unsendable;
pub use self::transport::{Lost, Transport};
use crate::cutoff::Cutoff;

/// Joins the other ranks of `cluster`, which must have the same digests of their `model` and `options`. `unsendable` says
/// why states can no longer be sent, if they cannot.
///
/// # Errors
/// If the ranks do not fit together. One that is only absent gives a link that is lost already.
pub fn connect(
    cluster: &Cluster,
    (model, options): (u64, u64),
    is_interrupted: &(dyn Fn() -> bool + Sync),
    unsendable: Unsendable,
) -> Result<Transport, String> {
    match mesh::connect(cluster, &Identity::of(cluster, model, options)?, is_interrupted) {
        Ok(sockets) => Ok(Transport::open(cluster, sockets, unsendable)),
        Err(Failure::Refused(message)) => Err(message),
        Err(Failure::Absent(message)) => Ok(Transport::broken(cluster, Cutoff::Cluster(message))),
        Err(Failure::Interrupted) => Ok(Transport::broken(cluster, Cutoff::Interrupted)),
    }
}
