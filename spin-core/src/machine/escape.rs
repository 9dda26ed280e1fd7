//! Makes what a model says safe to print.

/// `text` on one line, with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

/// `text` with nothing in it that a terminal would obey, apart from tabs and line breaks.
///
/// Reports do this to what they quote. It is for programs that print a model's output or statements themselves. A
/// control character is written as in JSON, so JSON keeps its meaning.
pub fn escape_control(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c.is_control() && !matches!(c, '\n' | '\t') {
            true => escaped += &format!("\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    escaped
}
