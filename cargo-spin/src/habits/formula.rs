//! Gives the formula of `-f` or `-F` the grouping that it has for `spin -f`, which is not that of an `ltl` block.
//!
//! For `spin -f`, `&&`, `||`, `->` and `<->` share one level and group from the left. But brackets with no temporal
//! operator and no arrow inside hold one proposition, which has C's precedence. `U` and `V` bind as in an `ltl` block.

/// How loosely each connective binds in an `ltl` block. `<->` is found by its `->`.
const CONNECTIVES: [(&str, u8); 3] = [("&&", 1), ("||", 2), ("->", 3)];

/// The formula, or a part of it in brackets, as far as it has been read.
#[derive(Default)]
struct Group {
    /// Where its contents start in the user's text.
    start: usize,
    /// Its contents, with the parentheses added.
    text: String,
    /// How loosely its latest connective binds.
    looseness: u8,
}

/// `formula` with the parentheses that make our parser read it as `spin -f` does.
pub(super) fn with_spin_grouping(formula: &str) -> String {
    let (mut enclosing, mut group) = (Vec::<Group>::new(), Group::default());
    for (at, character) in formula.char_indices() {
        if let Some(&(_, looseness)) = CONNECTIVES.iter().find(|(it, _)| formula[at..].starts_with(it)) {
            if looseness < group.looseness {
                group.text = format!("({}) ", group.text.trim());
            }
            group.looseness = looseness;
        } else if ")]}".contains(character)
            && let Some(outer) = enclosing.pop()
        {
            let inner = std::mem::replace(&mut group, outer);
            let written = &formula[inner.start..at];
            group.text += if inner.text == written || is_proposition(written) { written } else { &inner.text };
        }
        group.text.push(character);
        if "([{".contains(character) {
            enclosing.push(std::mem::replace(&mut group, Group { start: at + 1, ..Group::default() }));
        }
    }
    // Brackets that are still open are for the parser to report.
    enclosing.into_iter().chain([group]).map(|it| it.text).collect()
}

fn is_proposition(text: &str) -> bool {
    let mut words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    !["[]", "<>", "->"].iter().any(|operator| text.contains(operator))
        && !words.any(|word| ["U", "V", "X", "always", "eventually", "next", "until"].contains(&word))
}
