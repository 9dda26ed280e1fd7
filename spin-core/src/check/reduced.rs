//! Runs one search with the reductions that are sound for it, and makes up for what they do to its traces.

use super::Context;
use crate::search::Limits;
use crate::semantics::{Reduction, Scheduler, Sight};
use crate::{Obstacle, PropertyReport, Reason, Report, Technique, Verdict};

/// How many states of the plain graph are searched for a shorter trace than the reduced one has given.
const SHORTENING: usize = 50_000;

/// How often a large search is repeated because Rust code has touched something new, before it is left unreduced.
const MAX_REVISIONS: usize = 2;

/// A search of fewer states is cheap enough to repeat as often as it takes.
const CHEAP: usize = 10_000;

/// A search that is known to be in vain goes on to this many states, since it may learn more.
const PATIENCE: usize = 500;

/// What `search` makes of the model, given that it looks at no more than `sight`.
pub(super) fn search(
    context: &Context<'_>,
    plain: &Scheduler,
    sight: Sight,
    limits: &Limits<'_>,
    search: &dyn Fn(&Scheduler, &Limits<'_>) -> Report,
) -> Report {
    if limits.options.unreduced {
        return search(plain, limits);
    }
    let mut sight = sight.and(match () {
        () if !context.assumptions.names().is_empty() => Sight::unlimited(Obstacle::Observer),
        () if !context.bounds.is_empty() => Sight::unlimited(Obstacle::Bound),
        () => Sight { sees_order: limits.options.max_depth.and(Some(Obstacle::DepthLimit)), ..Sight::default() },
    });
    plain.machine().take_broken_symmetry();
    let mut report = with_revisions(plain, Reduction::new(plain.machine(), &sight, true), limits, search);
    if report.reductions.used(Technique::Symmetry) && plain.machine().take_broken_symmetry() {
        sight.sees_processes = Some(Obstacle::Identity);
        report = with_revisions(plain, Reduction::new(plain.machine(), &sight, true), limits, search);
    }
    if report.reductions.used(Technique::Slicing) && report.reason() == Some(&Reason::NotDeterministic) {
        report = with_revisions(plain, Reduction::new(plain.machine(), &sight, false), limits, search);
    }
    if report.reductions.used(Technique::PartialOrder) && report.properties.iter().any(|it| it.trace.is_some()) {
        let shortest = search(plain, &limits.with_allowance(Some(SHORTENING))).properties;
        for property in report.properties.iter_mut().filter(|it| it.trace.is_some()) {
            match shortest.iter().find(|it| it.name == property.name && it.trace.is_some()) {
                Some(plain) => property.trace.clone_from(&plain.trace),
                None => report.remarks.reordered = true,
            }
        }
    }
    report.properties.iter_mut().for_each(|property| property.reductions = report.reductions.clone());
    report
}

fn with_revisions(
    plain: &Scheduler,
    mut reduction: Reduction,
    limits: &Limits<'_>,
    search: &dyn Fn(&Scheduler, &Limits<'_>) -> Report,
) -> Report {
    let (mut earlier, mut revisions) = (Report::default(), 0);
    loop {
        reduction.tune(plain, &|| limits.check().is_err());
        // What one rank of a cluster has seen, the others hear only at the end.
        let is_in_vain = |states| states > PATIENCE && reduction.is_stale() && !limits.options.has_cluster();
        let gives_way = |states| limits.gives_way(states) || is_in_vain(states);
        let mut report = search(&plain.reduced(reduction.clone()), &limits.giving_way(&gives_way));
        let must_confirm = reduction.assumes_looks() || claims_to_have_seen_all(&report) || is_in_vain(report.states());
        if !(must_confirm && reduction.revise(plain.machine())) {
            return Report { reductions: reduction.account, ..report.or_earlier(earlier) };
        }
        revisions += usize::from(report.states() > CHEAP);
        report.properties.retain(|_| !reduction.assumes_looks());
        earlier = report.or_earlier(earlier);
        if revisions > MAX_REVISIONS {
            reduction.keep_order(Obstacle::Cost);
        }
    }
}

/// A trace is real whatever was assumed to find it, and a search that was cut short claims nothing.
fn claims_to_have_seen_all(report: &Report) -> bool {
    let is_proof = |property: &PropertyReport| property.trace.is_none() && property.verdict != Verdict::Incomplete;
    let was_cut = |reason: &Reason| !matches!(reason, Reason::RunTimeError | Reason::StepTooLong);
    report.verdict() == Verdict::Holds
        || report.unreached.is_some()
        || report.properties.iter().any(is_proof)
        || report.reason().is_some_and(|reason| !was_cut(reason))
}
