//! Runs one search with the reductions that are sound for it, and makes up for what they do to its traces.
//!
//! Five reductions rest on an assumption that the search itself checks: learnt footprints and idle observers, symmetry
//! under closures, slicing under a cycle search, folded inputs, and leaps in time. [`refine`] is the one loop that searches
//! again when one fails.

use spin_engine::search::Limits;

use super::{Context, rests_on_exhaustion};
use crate::machine::clock::TimeVisibility;
use crate::machine::scheduler::Scheduler;
use crate::machine::techniques::{Obstacle, Technique};
use crate::machine::visibility::Visibility;
use crate::options::Options;
use crate::options::engine::Engine;
use crate::property::Assumptions;
use crate::reduce::{Reduced, Reduction};
use crate::report::{Reason, Report, Verdict};

/// How many states of the plain graph are searched for a shorter trace than the reduced one has given.
const SHORTENING: usize = 50_000;

/// How often a large search is repeated because Rust code has touched something new, before it is left unreduced.
const MAX_REVISIONS: usize = 2;

/// A search of fewer states is cheap enough to repeat as often as it takes.
const CHEAP: usize = 10_000;

/// A search that is known to be in vain goes on to this many states, since it may learn more.
const PATIENCE: usize = 500;

impl Context<'_> {
    /// What a search sees whose properties see so much.
    pub(super) fn visibility(&self, own: Visibility) -> Visibility {
        let assumed = Visibility { cuts_runs: true, ..Visibility::of_observer(&self.scheduler.machine) };
        let assumed = (!self.assumptions.is_empty()).then_some(assumed);
        let bounded = (!self.bounds.is_empty()).then(|| Visibility::unlimited(Obstacle::Bound));
        assumed.into_iter().chain(bounded).fold(own, Visibility::and)
    }
}

/// What `search` makes of the model, given that it looks at no more than `visibility`.
pub(super) fn search(
    options: &Options,
    plain: &Scheduler,
    assumptions: &Assumptions<'_>,
    visibility: Visibility,
    limits: &Limits<'_>,
    search: &mut dyn FnMut(&Reduced, &Limits<'_>) -> Report,
) -> Report {
    let unreduced = |stride| Reduced::new(&plain.clone().leaping(stride), Reduction::default().audited(options.audit));
    if options.unreduced {
        return search(&unreduced(plain.stride), limits);
    }
    let sees_order = limits.settings.max_depth.and(Some(Obstacle::DepthLimit));
    let time = if sees_order.is_some() { TimeVisibility::Ticks } else { TimeVisibility::Order };
    let visibility = visibility.and(Visibility { sees_order, time, ..Visibility::default() });
    let mut report = refine(options, plain, assumptions, visibility, limits, search);
    let stride = report.properties.iter().find_map(|it| Some(it.trace.as_ref()?.stride()));
    if let Some(stride) = stride.filter(|_| report.reductions.used(Technique::PartialOrder)) {
        let shortest = search(&unreduced(stride), &limits.with_allowance(Some(SHORTENING))).properties;
        let is_right = stride == 1
            || plain.machine.clock().and_then(|clock| clock.stride(TimeVisibility::Order)) == Some(Ok(stride));
        for property in report.properties.iter_mut().filter(|it| it.trace.is_some()) {
            match shortest.iter().find(|it| it.name == property.name && it.trace.is_some() && is_right) {
                Some(plain) => property.trace.clone_from(&plain.trace),
                None => report.remarks.reordered = true,
            }
        }
    }
    report.properties.iter_mut().for_each(|property| property.reductions = report.reductions.clone());
    report
}

/// Searches until no assumption of the reduction has failed.
fn refine(
    options: &Options,
    plain: &Scheduler,
    assumptions: &Assumptions<'_>,
    mut visibility: Visibility,
    limits: &Limits<'_>,
    search: &mut dyn FnMut(&Reduced, &Limits<'_>) -> Report,
) -> Report {
    let (machine, mut slice) = (plain.machine(), true);
    let mut reduction = Reduction::new(machine, &visibility, slice);
    let (mut earlier, mut revisions) = (Report::default(), 0);
    machine.take_broken_symmetry();
    loop {
        let leaping = plain.clone().leaping(reduction.stride());
        assumptions.as_filter(&leaping, |filter| reduction.tune(&leaping, filter, &|| limits.check().is_err()));
        let mut reduced = Reduced::new(&leaping.folding(), reduction.clone().audited(options.audit));
        // What one rank of a cluster has seen, the others hear only at the end.
        let is_in_vain = |it: &Reduced, states| {
            (it.hides_too_much() || states > PATIENCE && it.reduction.is_stale()) && !limits.settings.has_cluster()
        };
        // Diagrams must not stop for a reduction that they do not use, since they would not be run again.
        let twin = reduced.for_diagrams();
        let searched = if options.engine == Some(Engine::Diagram) { &twin } else { &reduced };
        let gives_way = |states| is_in_vain(searched, states) || limits.gives_way(states);
        let mut report = search(&reduced, &limits.giving_way(&gives_way));
        let must_confirm =
            reduction.assumes_reads() || claims_to_have_seen_all(&report) || is_in_vain(&reduced, report.states());
        if report.engine() == Engine::Diagram {
            (reduction, reduced) = (twin.reduction.clone(), twin);
        }

        if reduced.hides_too_much() {
            if reduction.sorts() && machine.take_broken_symmetry() {
                visibility.sees_processes = Some(Obstacle::Identity);
            }
            if reduction.has_counted_steps() {
                visibility.sees_order = Some(Obstacle::Observer);
            }
            (reduction, earlier) = (Reduction::new(machine, &visibility, slice), Report::default());
        } else if must_confirm && reduction.revise(machine) {
            revisions += usize::from(report.states() > CHEAP);
            if reduction.assumes_reads() {
                report.properties.clear();
            }
            earlier = report.or_earlier(earlier);
            if revisions > MAX_REVISIONS {
                reduction.keep_order(Obstacle::Cost);
            }
        } else if reduction.techniques.used(Technique::Slicing) && report.reason() == Some(&Reason::NotDeterministic) {
            slice = false;
            reduction = Reduction::new(machine, &visibility, slice);
        } else {
            return Report { reductions: reduction.techniques, folded: reduced.folded(), ..report.or_earlier(earlier) };
        }
    }
}

/// A trace is real whatever was assumed to find it, and a search that was cut short claims nothing.
fn claims_to_have_seen_all(report: &Report) -> bool {
    report.verdict() == Verdict::Holds
        || report.unreached.is_some()
        || report.properties.iter().any(rests_on_exhaustion)
        || matches!(report.reason(), Some(Reason::RunTimeError | Reason::StepTooLong))
}
