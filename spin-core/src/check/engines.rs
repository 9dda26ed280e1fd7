//! Gives a search to the explicit engine, to decision diagrams, or by default to both.

use spin_engine::partition::Unfit;
use spin_engine::search::{self, Exploration, Goal, Limits, Rival};

use crate::options::engine::Engine;
use crate::property::Product;

/// How many times as long as an ordinary state one takes that Rust code has made, or that a reduction has chosen.
const DEARER: usize = 3;

/// What `engine` finds in `product`. Diagrams search its `twin` instead, and then the result has a `count`.
pub(super) fn explore(
    engine: Option<Engine>,
    (product, twin): (&Product<'_>, &Product<'_>),
    goals: &[Goal],
    limits: &Limits<'_>,
) -> Exploration {
    let explicit = || search::explore(product, product.acceptance(), goals, limits);
    match engine {
        Some(Engine::Diagram) => {
            let found = if limits.is_confined() { Err(Unfit::Confined) } else { search::saturate(twin, goals, limits) };
            found.unwrap_or_else(|unfit| {
                let mut found = explicit();
                found.remarks.unfit = Some(unfit);
                found
            })
        }
        None if limits.leave_engine_open() && twin.unfitness().is_none() => {
            let (machine, reduction) = (product.model.machine(), &product.model.reduction);
            let (is_opaque, is_reduced) =
                (machine.front.has_opaque_commands(), reduction.reorders() || reduction.sorts());
            // The reductions of such a model rest on what its code is seen to do, which the two searches would mix up.
            let shares_notes = is_opaque && !reduction.techniques.0.is_empty() || machine.symmetry.is_some();
            let aside = |work: &mut dyn FnMut()| machine.beside_search(work);
            let cost = DEARER.pow(u32::from(is_opaque) + u32::from(is_reduced));
            let rival = Rival { system: twin, is_reduced, cost, aside: shares_notes.then_some(&aside) };
            search::race(product, &rival, goals, limits)
        }
        _ => explicit(),
    }
}
