//! Chooses the order in which decision diagrams test propositions.
//!
//! `(a1 && b1) || ... || (an && bn)` has a linear diagram if each `a` is next to its `b`, and an exponential one
//! if all the `a` come first. So propositions that share a small subformula are clustered before any others.

use spin_lang::ltl::{Formula, Infix, Layer, Prefix};

use super::limits::{MAX_PROPOSITIONS, Result, TooLarge};

/// What a subformula mentions.
#[derive(Clone, Copy)]
struct Group {
    propositions: u64,
    temporal: bool,
}

/// Every proposition index, in the order that suits `formula`.
pub(super) fn variable_order(formula: &Formula<usize>) -> Result<Vec<usize>> {
    let mut groups = Vec::new();
    formula.try_fold(|layer: Layer<'_, usize, Group>| {
        let group = match layer {
            Layer::Constant(_) => Group { propositions: 0, temporal: false },
            Layer::Proposition(&index) if index >= MAX_PROPOSITIONS => return Err(TooLarge::Propositions),
            Layer::Proposition(&index) => Group { propositions: 1 << index, temporal: false },
            Layer::Prefix(Prefix::Not, operand) => operand,
            Layer::Prefix(_, operand) => Group { temporal: true, ..operand },
            Layer::Infix(connective, left, right) => Group {
                propositions: left.propositions | right.propositions,
                temporal: left.temporal
                    || right.temporal
                    || matches!(connective, Infix::Until | Infix::WeakUntil | Infix::Release),
            },
        };
        groups.push(group);
        Ok(group)
    })?;
    groups.sort_by_key(|group| (group.temporal, group.propositions.count_ones()));

    let mut clusters: Vec<Vec<usize>> = (0..MAX_PROPOSITIONS).map(|index| vec![index]).collect();
    for group in groups {
        let touched = |cluster: &mut Vec<usize>| cluster.iter().any(|index| group.propositions >> index & 1 == 1);
        let merged: Vec<usize> = clusters.extract_if(.., touched).flatten().collect();
        if !merged.is_empty() {
            clusters.push(merged);
        }
    }
    Ok(clusters.concat())
}
