//! Rebuilds the text that a macro's tokens were written as, so that macros and files share one parser.
//!
//! Promela cares where lines end and whether `!!` has a space in it, and both can be read off the tokens' positions.

use std::ops::Range;

use proc_macro2::{Delimiter, LineColumn, Span, TokenStream, TokenTree};
use spin_lang::{Diagnostic, FileId};

pub(crate) struct Rebuilt {
    pub(crate) text: String,
    pub(crate) file: String,
    pub(crate) first_line: u32,
    /// Whether the tokens had positions. In some editors they have none, and the text is then one long line.
    pub(crate) is_faithful: bool,
    /// Each token, and its bytes in the text. A group stands here as its two delimiters.
    tokens: Vec<(Range<usize>, Span, TokenTree)>,
    /// The end of the latest token that was written in place, and the end of the last of all.
    cursor: LineColumn,
    end: LineColumn,
}

impl Rebuilt {
    pub(crate) fn new(tokens: TokenStream) -> Self {
        let spans: Vec<_> = tokens.clone().into_iter().map(|token| token.span()).collect();
        let [first, last] = [spans.first(), spans.last()].map(|span| span.copied().unwrap_or_else(Span::call_site));
        let mut rebuilt = Self {
            text: String::new(),
            file: first.file(),
            first_line: first.start().line as u32,
            is_faithful: spans.len() < 2 || first.start() != last.start(),
            tokens: Vec::new(),
            cursor: first.start(),
            end: last.end(),
        };
        rebuilt.stream(tokens);
        rebuilt
    }

    fn stream(&mut self, tokens: TokenStream) {
        let mut tokens = tokens.into_iter();
        while let Some(token) = tokens.next() {
            match &token {
                TokenTree::Group(group) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Parenthesis => ("(", ")"),
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        // Another macro's `$e:expr` is one operand, as it is in Rust.
                        Delimiter::None if matches!(syn::parse2(group.stream()), Ok(syn::Expr::Binary(_))) => {
                            ("(", ")")
                        }
                        Delimiter::None => ("", ""),
                    };
                    // A group that syn has parsed and printed gives the span of all of it for each delimiter.
                    let (start, end) = (group.span().start(), group.span().end());
                    let opened = start..LineColumn { column: start.column + 1, ..start };
                    let closed = LineColumn { column: end.column.saturating_sub(1), ..end }..end;
                    self.write(open, opened, group.span_open(), &token);
                    self.stream(group.stream());
                    self.write(close, closed, group.span_close(), &token);
                }
                // Rust hands on a comment that starts with `///` or `/**` as `#[doc = ".."]`.
                TokenTree::Punct(hash) if hash.as_char() == '#' && is_comment(hash.span()) => {
                    tokens.find(|token| matches!(token, TokenTree::Group(_)));
                }
                _ => self.write(&token.to_string(), token.span().start()..token.span().end(), token.span(), &token),
            }
        }
    }

    fn write(&mut self, text: &str, Range { start, end }: Range<LineColumn>, span: Span, token: &TokenTree) {
        if text.is_empty() {
            return;
        }
        let is_joint = matches!(self.tokens.last(), Some((_, _, TokenTree::Punct(it))) if it.spacing() == proc_macro2::Spacing::Joint);
        if self.is_faithful && self.cursor <= start && end <= self.end {
            let from = if start.line == self.cursor.line { self.cursor.column } else { 0 };
            self.text.extend(std::iter::repeat_n('\n', start.line - self.cursor.line));
            self.text.extend(std::iter::repeat_n(' ', start.column - from));
            self.cursor = end;
        } else if !is_joint {
            // The token was written elsewhere, and another macro has put it here.
            self.text.push(' ');
        }
        self.tokens.push((self.text.len()..self.text.len() + text.len(), span, token.clone()));
        self.text.push_str(text);
    }

    fn within(&self, span: spin_lang::Span) -> &[(Range<usize>, Span, TokenTree)] {
        let first = self.tokens.partition_point(|(bytes, ..)| bytes.end <= span.start as usize);
        let end = self.tokens.partition_point(|(bytes, ..)| bytes.start < span.end as usize);
        if span.file == FileId::default() { &self.tokens[first..end.max(first)] } else { &[] }
    }

    /// The braces of the `rust { .. }` at `span`, as the user's own tokens.
    pub(crate) fn rust_block(&self, span: spin_lang::Span) -> Option<TokenTree> {
        self.within(span).last().map(|(.., group)| group.clone())
    }

    /// `diagnostic` as a compile error on the user's tokens, unless it lies in another file.
    pub(crate) fn error(&self, diagnostic: &Diagnostic) -> Option<syn::Error> {
        let (first, last) = match self.within(diagnostic.span) {
            [] if diagnostic.span.file != FileId::default() => return None,
            [] => self.tokens.last().map_or((Span::call_site(), Span::call_site()), |last| (last.1, last.1)),
            tokens => (tokens[0].1, tokens[tokens.len() - 1].1),
        };
        let help = diagnostic.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
        let ends = [first, last].map(|span| TokenTree::from(proc_macro2::Ident::new("_", span)));
        Some(syn::Error::new_spanned(TokenStream::from_iter(ends), format!("{}{help}", diagnostic.message)))
    }
}

fn is_comment(span: Span) -> bool {
    span.source_text().is_some_and(|text| text.starts_with('/'))
}
