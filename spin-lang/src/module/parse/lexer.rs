//! Cuts a module's text into tokens. They are Rust's, so Promela's lexer and its keywords do not fit.

use crate::{FileId, Span};

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Number,
    /// `#NAME` or `#(expression)`
    Splice,
    /// Punctuation, or a character that means nothing.
    Mark,
    End,
}

const LONG_MARKS: [&str; 13] = ["..=", "..", "::", "=>", "->", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>"];

/// The tokens of `text`, of which the last is the end.
pub(super) fn tokens(text: &str, file: FileId) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start();
        if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
            continue;
        }
        let (kind, length) = first_token(rest);
        let start = (text.len() - rest.len()) as u32;
        tokens.push(Token { kind, text: &rest[..length], span: Span { file, start, end: start + length as u32 } });
        if kind == Kind::End {
            return tokens;
        }
        rest = &rest[length..];
    }
}

fn first_token(text: &str) -> (Kind, usize) {
    let Some(first) = text.chars().next() else { return (Kind::End, 0) };
    let length = word(text);
    if first.is_ascii_digit() {
        let fraction = text[length..].strip_prefix('.').filter(|rest| rest.starts_with(|it: char| it.is_ascii_digit()));
        return (Kind::Number, length + fraction.map_or(0, |digits| 1 + word(digits)));
    }
    if length > 0 {
        return (Kind::Word, length);
    }
    if let Some(operand) = text.strip_prefix('#').map(str::trim_start)
        && let length @ 1.. = word(operand).max(parenthesised(operand))
    {
        return (Kind::Splice, text.len() - operand.len() + length);
    }
    (Kind::Mark, LONG_MARKS.iter().find(|&mark| text.starts_with(mark)).map_or(first.len_utf8(), |mark| mark.len()))
}

// Each of these gives the length of the thing that `text` starts with, or 0.

fn word(text: &str) -> usize {
    text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len())
}

fn parenthesised(text: &str) -> usize {
    let mut depth = 0;
    let end = text.find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth <= 0
    });
    end.filter(|_| text.starts_with('(')).map_or(text.len() * usize::from(depth > 0), |at| at + 1)
}
