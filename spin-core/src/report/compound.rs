//! The parts of a value, found from its `Debug` text.

/// The name or key of a part, if it has one, and its value.
pub(crate) fn entry(part: &str) -> (Option<&str>, &str) {
    match split(part, ": ")[..] {
        [key, _, ..] => (Some(key), &part[key.len() + 2..]),
        _ => (None, part),
    }
}

/// `Head { a, b }`, `Head(a, b)` or `[a, b]`.
pub(crate) struct Compound<'t> {
    pub(crate) head: &'t str,
    pub(crate) opener: char,
    pub(crate) parts: Vec<&'t str>,
}

impl<'t> Compound<'t> {
    pub(crate) fn parse(text: &'t str) -> Option<Self> {
        let start = text.find(|it: char| !it.is_alphanumeric() && !"_ ".contains(it))?;
        let (opener, closer) =
            [('(', ')'), ('[', ']'), ('{', '}')].into_iter().find(|it| text[start..].starts_with(it.0))?;
        let inside = text[start + 1..].strip_suffix(closer)?.trim().trim_end_matches(',');
        Some(Self {
            head: text[..start].trim(),
            opener,
            parts: if inside.is_empty() { Vec::new() } else { split(inside, ", ") },
        })
    }

    /// Whether it is an array, a set or a map.
    pub(super) fn is_list(&self) -> bool {
        self.opener == '[' || self.opener == '{' && self.head.is_empty()
    }

    /// What to call the part with this `index` and `key`, if the whole is called `name`.
    pub(crate) fn path(&self, name: &str, index: usize, key: Option<&str>) -> String {
        match (key, self.opener) {
            (Some(key), _) if self.is_list() => format!("{name}[{key}]"),
            (Some(field), _) => format!("{name}.{field}"),
            (None, '[') => format!("{name}[{index}]"),
            (None, _) => format!("{name}.{index}"),
        }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &'t str> {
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
