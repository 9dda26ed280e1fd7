//! Where `spin -f` reads a formula otherwise than an `ltl` block does, and so than we do.

use crate::console;

/// The binary operators of propositional logic, with how loosely each binds.
const CONNECTIVES: [(&str, u8); 5] = [("&&", 1), ("/\\", 1), ("||", 2), ("\\/", 2), ("->", 3)];

pub(super) fn warn_of_grouping(formula: &str) {
    if may_group_otherwise(formula) {
        console::warn(
            "`spin -f` groups `&&`, `||`, `->` and `<->` from the left, where here `&&` binds tightest; \
             add parentheses, so that the formula means the same to both",
        );
    }
}

fn may_group_otherwise(formula: &str) -> bool {
    // For each open parenthesis, the loosest connective that came before it at its own level.
    let (mut outer, mut loosest) = (Vec::new(), 0);
    for (at, character) in formula.char_indices() {
        match (character, CONNECTIVES.iter().find(|(it, _)| formula[at..].starts_with(it))) {
            ('(', _) => outer.push(std::mem::take(&mut loosest)),
            (')', _) => loosest = outer.pop().unwrap_or(0),
            (_, Some(&(_, looseness))) if looseness < loosest || loosest == 3 => return true,
            (_, Some(&(_, looseness))) => loosest = looseness,
            _ => {}
        }
    }
    false
}
