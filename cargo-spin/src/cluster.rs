//! The options that make `cargo spin verify` one rank of a cluster.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint};
use spin_dsl::{Checker, Cluster, Error, Report};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct Membership {
    /// Share the search among the ranks in this file, one HOST:PORT on each line. The links are not authenticated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "rank")]
    hosts: Option<PathBuf>,
    /// Which of those hosts this process is, counted from 0. Rank 0 prints the report
    #[arg(long, value_name = "N", requires = "hosts")]
    rank: Option<usize>,
    /// Give up on a rank that is absent or silent for this long [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, requires = "hosts")]
    rank_timeout: Option<Duration>,
}

impl Membership {
    pub(crate) fn configure<'m>(&self, checker: Checker<'m>) -> Result<Checker<'m>, Error> {
        let Some((hosts, rank)) = self.hosts.as_ref().zip(self.rank) else { return Ok(checker) };
        let cluster = Cluster::from_file(hosts, rank).map_err(|error| Error::Usage(error.to_string()))?;
        // A loaded model is all text, so each machine may have built its own `cargo-spin`.
        let cluster = cluster.compare_executables(false);
        Ok(checker.cluster(match self.rank_timeout {
            Some(timeout) => cluster.timeout(timeout),
            None => cluster,
        }))
    }

    /// The one line that this rank says in place of `report`, unless it is the one that reports.
    pub(crate) fn aside(&self, report: &Report) -> Option<String> {
        let rank = self.rank.filter(|&rank| rank > 0)?;
        let reason = report.reason().map(|reason| format!(": {reason}")).unwrap_or_default();
        Some(format!("rank {rank}: {}{reason}", report.verdict()))
    }
}
