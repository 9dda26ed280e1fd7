//! One check on several machines. `docs/cluster.md` is the manual, and `search::distributed` the engine.
//!
//! Every rank runs the whole check, and so starts the same searches in the same order. That holds because each search
//! ends with all ranks knowing the same: its result, and the [facts](crate::facts) that any of them has noted. Whatever
//! is decided between searches is decided from those. Should ranks part ways all the same, the [`Link`] notices.

mod hosts;
mod identity;
mod link;
mod mesh;
mod pump;
mod refusal;
mod wire;

use std::sync::atomic::Ordering::Relaxed;

pub use self::hosts::{BadHosts, Cluster};
use self::identity::Identity;
pub(crate) use self::identity::digest;
pub(crate) use self::link::{Link, Lost, Parcel};
use self::mesh::Failure;
use crate::search::Limits;
use crate::{Misuse, Options, Problem, Reason, Report, Verdict};

/// Joins the other ranks of `cluster`, and runs `check` together with them.
pub(crate) fn join(
    cluster: &Cluster,
    problem: &Problem,
    options: &Options,
    check: fn(&Problem, Limits<'_>) -> Result<Report, Misuse>,
) -> Result<Report, Misuse> {
    refusal::examine(problem, options)?;
    let identity = Identity::of(cluster, problem, options)?;
    let is_interrupted = || options.interrupt.as_ref().is_some_and(|flag| flag.load(Relaxed));
    let machine = problem.machine.clone();
    let unsendable = Box::new(move || machine.interned_since().map(refusal::of_interned));
    let link = match mesh::connect(cluster, &identity, &is_interrupted) {
        Ok(sockets) => Link::open(cluster, sockets, unsendable),
        Err(Failure::Refused(message)) => return Err(Misuse::Cluster(message)),
        Err(Failure::Absent(message)) => Link::broken(cluster, Reason::Cluster(message)),
        Err(Failure::Interrupted) => Link::broken(cluster, Reason::Interrupted),
    };

    let mut report = check(problem, Limits::start(options, problem.interned.clone()).linked(&link))?;
    // A rank that is lost after the last proof takes nothing from it, but nobody should have to reason that out.
    if let Err(Lost(reason)) = link.close()
        && report.verdict() == Verdict::Holds
    {
        report.gap = Some(reason);
    }
    Ok(report)
}
