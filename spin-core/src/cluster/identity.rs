//! What ranks compare before they trust each other's states.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::sync::LazyLock;

use super::Cluster;
use crate::problem::Kind;
use crate::{Misuse, Options, Problem, hash};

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
    pub(super) fn of(cluster: &Cluster, problem: &Problem, options: &Options) -> Result<Self, Misuse> {
        let executable = match cluster.compares_executables.then(|| &*EXECUTABLE) {
            None => 0,
            Some(&Ok(fingerprint)) => fingerprint,
            Some(Err(cause)) => {
                return Err(Misuse::Cluster(format!(
                    "cannot read this executable, to compare it with others: {cause}"
                )));
            }
        };
        let version = digest(&(env!("CARGO_PKG_VERSION"), 1_u16.to_ne_bytes()));
        Ok(Self([version, cluster.ranks() as u64, executable, model(problem), shared(options)]))
    }

    /// What `other` has that is different, if anything is.
    pub(super) fn difference(&self, other: &Self) -> Option<&'static str> {
        (0..PARTS.len()).find(|&part| self.0[part] != other.0[part]).map(|part| PARTS[part])
    }
}

/// The same on every machine that runs one build. Should two compilers differ in it, ranks refuse each other.
pub(crate) fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The names of files are left out, since each machine may keep them elsewhere. Definitions count as texts.
fn model(problem: &Problem) -> u64 {
    let texts: Vec<_> = problem.sources.texts().map(|it| it.text).collect();
    let properties = problem.properties.iter().map(|property| {
        let detail = match &property.kind {
            Kind::Ltl(formula) => formula.to_string(),
            Kind::Observer(seat) => format!("{:?} {}", seat.role, seat.observer.size()),
            _ => String::new(),
        };
        (&property.name, std::mem::discriminant(&property.kind), detail)
    });
    let bounds: Vec<_> = problem.bounds.iter().map(|it| &it.name).collect();
    let assumptions: Vec<_> = problem.assumptions.iter().map(|it| (&it.name, it.observer.size())).collect();
    digest(&(texts, problem.machine.digest(), Vec::from_iter(properties), bounds, assumptions))
}

/// The options that all ranks must have. Each may have threads, memory and time to suit its machine.
fn shared(options: &Options) -> u64 {
    let Options {
        only,
        search,
        store,
        fairness,
        process_fairness,
        option_fairness,
        keep_going,
        shorten,
        unreduced,
        max_states,
        max_depth,
        threads: _,
        max_memory: _,
        max_time: _,
        interrupt: _,
        progress: _,
        cluster: _,
        swarm: _,
        seed: _,
        // Only the explicit engine is distributed.
        engine: _,
        solver: _,
        query_log: _,
    } = options;
    let choices = format!("{:?}", (search, store, fairness, process_fairness, option_fairness));
    digest(&(only, choices, keep_going, shorten, unreduced, max_states, max_depth))
}
