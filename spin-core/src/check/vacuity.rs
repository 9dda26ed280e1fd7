//! Whether a formula that holds does so because an antecedent is never true.
//!
//! That claim is itself a formula, and is checked as one. It nearly always fails within a few steps.

use spin_engine::search::Limits;
use spin_lang::ltl::{Formula, Prefix};

use super::{Context, runs};
use crate::property::Negation;
use crate::property::antecedents::antecedents;
use crate::property::reader::Proposition;
use crate::report::Verdict;

/// The empty reason for which `formula` holds, if there is one. `searched` is the property automaton that proved it.
pub(super) fn find(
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
