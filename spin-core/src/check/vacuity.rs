//! Whether a formula that holds does so because an antecedent is never true.
//!
//! That claim is itself a formula, and is checked as one. It nearly always fails within a few steps.

use spin_engine::search::{GRACE, Limits};
use spin_lang::ltl::{Formula, Prefix};

use super::{Context, Selected, runs};
use crate::property::Negation;
use crate::property::antecedents::antecedents;
use crate::property::problem::{Kind, Property};
use crate::property::reader::Proposition;
use crate::report::{Report, Verdict};

/// Adds to the `report` of a search why any of its formulas hold for an empty reason.
pub(super) fn with_vacuity(
    context: &Context<'_>,
    searched: &[Selected<'_>],
    mut report: Report,
    limits: &Limits<'_>,
) -> Report {
    // An antecedent can be far harder to settle than its formula, and is not worth much more.
    let limits = limits.with_allowance(Some(GRACE + 4 * report.statistics.effort()));
    for told in report.properties.iter_mut().filter(|it| it.verdict == Verdict::Holds && !it.is_vacuous()) {
        if let Some((Property { kind: Kind::Ltl(formula), .. }, Some(negation))) =
            searched.iter().find(|it| it.0.name == told.name)
        {
            told.vacuity = find(context, formula, negation, &limits);
        }
    }
    report
}

/// The empty reason for which `formula` holds, if there is one. `searched` is the property automaton that proved it.
fn find(
    context: &Context<'_>,
    formula: &Formula<Proposition>,
    searched: &Negation,
    limits: &Limits<'_>,
) -> Option<String> {
    let always_false =
        |claim| Negation::of(&claim).is_ok_and(|it| runs::check(context, "", &it, limits).verdict() == Verdict::Holds);
    antecedents(formula).into_iter().find_map(|(antecedent, nested)| match antecedent {
        _ if !nested => always_false(!antecedent.clone()).then(|| format!("no run satisfies `{antecedent}`")),
        Formula::Proposition(proposition) if searched.has_seen(proposition) => None,
        _ => always_false(Formula::prefix(Prefix::Always, !antecedent.clone()))
            .then(|| format!("`{antecedent}` is never true")),
    })
}
