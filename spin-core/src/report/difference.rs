//! Which parts of a large value have changed, found from its `Debug` text.

/// A value of up to this many characters is shown whole.
const SMALL: usize = 32;

/// What has changed in the variable `name`, as `node.term: 1 → 2`, unless it is clearer to show the `new` value.
pub(super) fn describe(name: &str, old: &str, new: &str) -> Option<Vec<String>> {
    let mut changes = Vec::new();
    (new.chars().count() > SMALL && compare(name, old, new, &mut changes) && !changes.is_empty()).then_some(changes)
}

/// Adds the changes within two values of one shape. Returns whether they have that.
fn compare(path: &str, old: &str, new: &str, changes: &mut Vec<String>) -> bool {
    let (Some(old), Some(new)) = (Compound::parse(old), Compound::parse(new)) else { return false };
    if (old.head, old.opener) != (new.head, new.opener) {
        return false;
    }
    let is_list = new.opener == '[' || new.opener == '{' && new.head.is_empty();
    if is_list && (old.parts.len() != new.parts.len() || new.opener == '{' && !old.keys().eq(new.keys())) {
        changes.push(format!("{path}: {}", splice(&old.parts, &new.parts)));
        return true;
    }
    if old.parts.len() != new.parts.len() {
        return false;
    }
    for (index, (before, after)) in old.parts.iter().zip(&new.parts).enumerate().filter(|(_, (a, b))| a != b) {
        let ((_, before), (key, after)) = (entry(before), entry(after));
        let path = match (key, new.opener) {
            (Some(key), _) if is_list => format!("{path}[{key}]"),
            (Some(field), _) => format!("{path}.{field}"),
            (None, '[') => format!("{path}[{index}]"),
            (None, _) => format!("{path}.{index}"),
        };
        if after.chars().count() <= SMALL || !compare(&path, before, after, changes) {
            changes.push(format!("{path}: {before} → {after}"));
        }
    }
    true
}

/// What a list has lost and gained, apart from the items that stay at its ends.
fn splice(old: &[&str], new: &[&str]) -> String {
    let front = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[front..], &new[front..]);
    let back = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let parts = [("loses", &old[..old.len() - back]), ("gains", &new[..new.len() - back])];
    let parts = parts.iter().filter(|(_, items)| !items.is_empty());
    parts.map(|(verb, items)| format!("{verb} {}", items.join(", "))).collect::<Vec<_>>().join(" and ")
}

/// The name or key of a part, if it has one, and its value.
fn entry(part: &str) -> (Option<&str>, &str) {
    match split(part, ": ")[..] {
        [key, _, ..] => (Some(key), &part[key.len() + 2..]),
        _ => (None, part),
    }
}

/// `Head { a, b }`, `Head(a, b)` or `[a, b]`.
struct Compound<'t> {
    head: &'t str,
    opener: char,
    parts: Vec<&'t str>,
}

impl<'t> Compound<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let start = text.find(|it: char| !it.is_alphanumeric() && !"_ ".contains(it))?;
        let (opener, closer) =
            [('(', ')'), ('[', ']'), ('{', '}')].into_iter().find(|it| text[start..].starts_with(it.0))?;
        let inside = text[start + 1..].strip_suffix(closer)?.trim();
        Some(Self {
            head: text[..start].trim(),
            opener,
            parts: if inside.is_empty() { Vec::new() } else { split(inside, ", ") },
        })
    }

    fn keys(&self) -> impl Iterator<Item = &'t str> {
        self.parts.iter().map(|part| entry(part).0.unwrap_or(part))
    }
}

/// `text`, cut at each `separator` that is outside brackets and strings.
fn split<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut start, mut depth, mut quote, mut is_escaped) = (Vec::new(), 0, 0, None, false);
    for (at, mark) in text.char_indices() {
        match (quote, mark) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|&open| open != mark),
            (None, '"' | '\'') => quote = Some(mark),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            (None, _) if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}
