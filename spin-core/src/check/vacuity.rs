//! Whether a formula that holds does so because an antecedent is never true.
//!
//! That claim is itself a formula, and is checked as one. It nearly always fails within a few steps.

use spin_lang::ltl::{Formula, Infix, Prefix};

use super::{Context, runs};
use crate::search::Limits;
use crate::watch::Negation;
use crate::{Proposition, Verdict};

/// The empty reason for which `formula` holds, if there is one. `searched` is the watcher that proved it.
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

/// The left sides of the implications that `formula` asks to be true, and whether each is under a temporal operator.
pub(crate) fn antecedents<P>(formula: &Formula<P>) -> Vec<(&Formula<P>, bool)> {
    let (mut found, mut pending) = (Vec::new(), vec![(formula, true, false)]);
    while let Some((formula, positive, nested)) = pending.pop() {
        match formula {
            Formula::Constant(_) | Formula::Proposition(_) | Formula::Infix(Infix::Iff, ..) => {}
            Formula::Prefix(Prefix::Not, operand) => pending.push((operand, !positive, nested)),
            Formula::Prefix(_, operand) => pending.push((operand, positive, true)),
            Formula::Infix(Infix::Implies, left, right) => {
                found.extend(positive.then_some((&**left, nested)));
                pending.extend([(&**right, positive, nested), (&**left, !positive, nested)]);
            }
            Formula::Infix(connective, left, right) => {
                let nested = nested || !matches!(connective, Infix::And | Infix::Or);
                pending.extend([(&**right, positive, nested), (&**left, positive, nested)]);
            }
        }
    }
    found
}
