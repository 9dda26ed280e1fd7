//! Gives the formula of `-f` or `-F` the grouping that it has for `spin -f`, which is not that of an `ltl` block.
//!
//! For `spin -f`, `&&`, `||`, `->` and `<->` share one level and group from the left. But brackets with no temporal
//! operator and no arrow inside hold one proposition, which has C's precedence. `U` and `V` bind as in an `ltl` block.
//!
//! Outside a proposition, `spin -f` also reads `/\`, `\/` and `not`, and puts each name in parentheses, so that a macro
//! stays one operand.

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
    let formula = &formula.replace("/\\", "&&").replace("\\/", "||");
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
        let (read, after) = formula.split_at(at + character.len_utf8());
        if is_in_word(character) && !after.starts_with(is_in_word) {
            let (before, word) = read.split_at(read.trim_end_matches(is_in_word).len());
            let start = group.text.len() - word.len();
            if word == "not" {
                group.text.replace_range(start.., "!");
            } else if is_whole_operand(before.trim_end(), after.trim_start()) {
                group.text.replace_range(start.., &format!("({word})"));
            }
        }
        if "([{".contains(character) {
            enclosing.push(std::mem::replace(&mut group, Group { start: at + 1, ..Group::default() }));
        }
    }
    // Brackets that are still open are for the parser to report.
    enclosing.into_iter().chain([group]).map(|it| it.text).collect()
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether the word between these texts is an operand of the formula, and not a part of an expression such as `a.b > c`.
fn is_whole_operand(before: &str, after: &str) -> bool {
    let follows_operator = ["(", "!", "&&", "||", "->", "[]", "<>"].iter().any(|it| before.ends_with(it));
    let precedes_operator = [")", "&&", "||", "->", "<->"].iter().any(|it| after.starts_with(it));
    let next_word = &after[..after.len() - after.trim_start_matches(is_in_word).len()];
    (before.is_empty() || follows_operator || before.ends_with(is_in_word))
        && (after.is_empty() || precedes_operator || ["U", "V", "until"].contains(&next_word))
}

fn is_proposition(text: &str) -> bool {
    let mut words = text.split(|it| !is_in_word(it));
    !["[]", "<>", "->"].iter().any(|operator| text.contains(operator))
        && !words.any(|word| ["U", "V", "X", "always", "eventually", "next", "until"].contains(&word))
}
