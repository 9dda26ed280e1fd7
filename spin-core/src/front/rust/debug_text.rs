//! The structure of a `Debug` text, which is all that the checker can see of the fields of a user's type.

/// A pair of brackets, as in `Name { a: 1 }`, `Name(1)`, `[1]` or `{1}`.
pub(super) struct Bracketed<'a> {
    /// The word in front, if there is one.
    pub(super) name: &'a str,
    /// All of it, from the name on.
    pub(super) text: &'a str,
    pub(super) entries: Vec<&'a str>,
}

/// All the groups in `text`, which may be cut short.
pub(super) fn groups(text: &str) -> Vec<Bracketed<'_>> {
    // For each group that is open: where it starts, where its latest entry does, and the rest.
    let (mut open, mut groups) = (Vec::<(usize, usize, Bracketed<'_>)>::new(), Vec::new());
    let (mut in_string, mut is_escaped) = (false, false);
    for (at, mark) in text.char_indices() {
        let is_quoted = is_escaped || text[..at].ends_with('\'') && text[at + mark.len_utf8()..].starts_with('\'');
        is_escaped = mark == '\\' && !is_escaped;
        in_string ^= mark == '"' && !is_quoted;
        match (mark, open.last_mut()) {
            _ if in_string || is_quoted => {}
            ('(' | '[' | '{', _) => {
                let head = text[..at].trim_end();
                let start = head.trim_end_matches(|it: char| it.is_alphanumeric() || it == '_').len();
                let (name, start) = (&head[start..], if start < head.len() { start } else { at });
                open.push((start, at + 1, Bracketed { name, text: &text[start..], entries: Vec::new() }));
            }
            (',' | ')' | ']' | '}', Some((start, entry, group))) => {
                group.entries.push(text[std::mem::replace(entry, at + 1)..at].trim());
                if mark != ',' {
                    group.text = &text[*start..=at];
                    groups.extend(open.pop().map(|(.., group)| group));
                }
            }
            _ => {}
        }
    }
    groups.extend(open.into_iter().map(|(.., group)| group));
    groups
}

impl Bracketed<'_> {
    /// Whether it is a set or a map of numbers, strings or newtypes of those, and in an order that no B-tree has.
    pub(super) fn is_unsorted_table(&self) -> bool {
        fn key(entry: &str) -> Option<(i128, &str)> {
            let key = entry.trim_start_matches(char::is_alphabetic).trim_start_matches('(');
            match key.strip_prefix('"') {
                Some(string) => Some((0, string.split('"').next().filter(|it| !it.contains('\\'))?)),
                None => Some((key.split([':', ')']).next()?.parse().ok()?, "")),
            }
        }
        // The variants of an enum come in the order of their declaration.
        let wrapper = |entry: &str| entry.chars().take_while(|it| it.is_alphabetic()).collect::<String>();
        self.text.starts_with('{')
            && self.entries.windows(2).any(|pair| {
                let is_comparable = wrapper(pair[0]) == wrapper(pair[1]) && wrapper(pair[0]) != "Reverse";
                is_comparable && key(pair[0]).zip(key(pair[1])).is_some_and(|(first, second)| first > second)
            })
    }
}
