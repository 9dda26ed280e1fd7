//! The conditions on which a formula depends for its meaning.

use spin_lang::ltl::{Formula, Infix, Prefix};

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
