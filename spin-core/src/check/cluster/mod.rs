//! One check on several machines: what its ranks must have in common, and what cannot be shared among them.

mod refusal;

use std::sync::atomic::Ordering::Relaxed;

use spin_engine::cluster;
use spin_engine::cluster::{Cluster, Lost};
use spin_engine::hash::digest;
use spin_engine::search::Limits;
use spin_engine::settings::Settings;

use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::property::problem::{Kind, Problem};
use crate::report::{Report, Verdict};

/// Joins the other ranks of `cluster`, and runs `check` together with them.
pub(super) fn join(
    cluster: &Cluster,
    problem: &Problem,
    options: &Options,
    check: impl FnOnce(Limits<'_>) -> Result<Report, ConfigError>,
) -> Result<Report, ConfigError> {
    refusal::examine(problem, options)?;
    let is_interrupted = || options.settings.interrupt.as_ref().is_some_and(|flag| flag.load(Relaxed));
    let machine = problem.machine.clone();
    let unsendable = Box::new(move || machine.interned_since().map(refusal::of_interned));
    let link = cluster::connect(cluster, (model(problem), shared(options)), &is_interrupted, unsendable);
    let link = link.map_err(ConfigError::Cluster)?;

    let mut report = check(Limits::start(&options.settings, problem.interned.clone()).linked(&link))?;
    // A rank that is lost after the last proof takes nothing from it, but nobody should have to reason that out.
    if let Err(Lost(reason)) = link.close()
        && report.verdict() == Verdict::Holds
    {
        report.gap = Some(reason.into());
    }
    Ok(report)
}

/// The names of files are left out, since each machine may keep them elsewhere. Definitions count as texts.
fn model(problem: &Problem) -> u64 {
    let texts: Vec<_> = problem.sources.texts().map(|it| it.text).collect();
    let properties = problem.properties.iter().map(|property| {
        let detail = match &property.kind {
            Kind::Ltl(formula) => formula.to_string(),
            Kind::Observer(attached) => format!("{:?} {}", attached.role, attached.observer.size()),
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
    // Only the explicit engine is distributed.
    let Options { only, fairness, unreduced, settings, audit: _, engine: _, solver: _, query_log: _ } = options;
    let Settings { search, store, keep_going, shorten, max_states, max_depth, .. } = settings;
    digest(&(only, format!("{:?}", (search, store, fairness)), keep_going, shorten, unreduced, max_states, max_depth))
}
