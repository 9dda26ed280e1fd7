//! Finds the end of a `rust { .. }` block. It knows just enough Rust to tell which braces count.

use crate::ast::Name;
use crate::{FileId, Span};

/// Scans the first block at or after `from`. Returns the identifiers in it and the offset past its closing brace.
pub(super) fn scan_block(text: &str, file: FileId, from: usize) -> (Vec<Name>, Option<usize>) {
    let mut identifiers = Vec::new();
    let mut depth = 0_usize;
    let mut at = from;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        at += match first {
            '{' => {
                depth += 1;
                1
            }
            '}' if depth <= 1 => return (identifiers, Some(at + 1)),
            '}' => {
                depth -= 1;
                1
            }
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => block_comment(rest),
            '"' => quoted(rest, b'"'),
            '\'' => character_or_lifetime(rest),
            '0'..='9' => word(rest),
            _ if is_word_character(first) => raw_string(rest).unwrap_or_else(|| {
                let start = if rest.starts_with("r#") { at + 2 } else { at };
                let end = start + word(&text[start..]);
                if start < end && !text[end..].starts_with(['"', '\'']) {
                    let span = Span { file, start: start as u32, end: end as u32 };
                    identifiers.push(Name { text: text[start..end].into(), span });
                }
                end - at
            }),
            _ => first.len_utf8(),
        };
    }
    (identifiers, None)
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

// Each of these gives the length of the thing that `text` starts with, or of all of `text` if that is not closed.

fn word(text: &str) -> usize {
    text.find(|character| !is_word_character(character)).unwrap_or(text.len())
}

fn block_comment(text: &str) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2) {
            Some(b"/*") => (depth, at) = (depth + 1, at + 2),
            Some(b"*/") => (depth, at) = (depth - 1, at + 2),
            Some(_) => at += 1,
            None => return text.len(),
        }
    }
    at
}

fn quoted(text: &str, quote: u8) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.as_bytes().get(at) {
        if byte == quote {
            return at + 1;
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    text.len()
}

fn character_or_lifetime(text: &str) -> usize {
    let mut after = text[1..].chars();
    match (after.next(), after.next()) {
        (Some('\\'), _) | (_, Some('\'')) => quoted(text, b'\''),
        _ => 1 + word(&text[1..]),
    }
}

fn raw_string(text: &str) -> Option<usize> {
    let fenced = text.strip_prefix(['b', 'c']).unwrap_or(text).strip_prefix('r')?;
    let unfenced = fenced.trim_start_matches('#');
    let body = unfenced.strip_prefix('"')?;
    let closer = format!("\"{}", &fenced[..fenced.len() - unfenced.len()]);
    Some(text.len() - body.split_once(&closer).map_or(0, |(_, after)| after.len()))
}
