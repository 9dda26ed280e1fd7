//! Rebuilds the text that a macro's tokens were written as, so that macros and files share one parser.
//!
//! Promela cares where lines end and whether `!!` has a space in it, and both can be read off the tokens' positions.

mod layout;
mod source;

use std::ops::Range;

use proc_macro2::{Delimiter, Group, LineColumn, Span, TokenStream, TokenTree};
use spin_lang::{Diagnostic, FileId};

use self::layout::{Piece, Role};
use self::source::{Gap, Source};

/// The text in front of the braces that the token at `span` is within, back to the item before, if its file can be read.
pub(crate) fn enclosing_header(span: Span) -> Option<String> {
    let text = std::fs::read_to_string(Some(span).filter(|it| it.start().column > 0)?.local_file()?).ok()?;
    let Range { start, end } = Source::of_text(&text).enclosing_header(&(span.start()..span.end()))?;
    let lines = text.lines().zip(1..).filter(|(_, number)| (start.line..=end.line).contains(number));
    let part = |(line, number): (&str, usize)| {
        let from = if number == start.line { start.column } else { 0 };
        let to = if number == end.line { end.column } else { usize::MAX };
        line.chars().take(to).skip(from).chain(['\n']).collect::<String>()
    };
    Some(lines.map(part).collect())
}

pub(crate) struct Rebuilt {
    pub(crate) text: String,
    pub(crate) file: String,
    pub(crate) first_line: u32,
    /// Whether the tokens had positions. In some editors they have none, and the text is then one long line.
    pub(crate) is_faithful: bool,
    /// Each token, and its bytes in the text. A group stands here as its two delimiters.
    tokens: Vec<(Range<usize>, Span, TokenTree)>,
}

impl Rebuilt {
    pub(crate) fn new(tokens: TokenStream) -> Self {
        let mut pieces = Vec::new();
        flatten(tokens, &mut pieces);
        let first = pieces.first().map_or_else(Span::call_site, |piece| piece.span);
        // An include is sought beside the file that names it.
        let include = pieces.windows(2).find(|pair| pair[0].text == "#" && pair[1].text == "include");
        let mut rebuilt = Self {
            text: String::new(),
            file: include.map_or(first, |pair| pair[0].span).file(),
            first_line: first.start().line as u32,
            is_faithful: pieces.len() < 2 || pieces.iter().any(|piece| piece.span.start() != first.start()),
            tokens: Vec::new(),
        };
        rebuilt.write(&pieces);
        rebuilt
    }

    fn write(&mut self, pieces: &[Piece]) {
        // For each group that is open, whether it lies in another macro's `$e:expr`, where a line end means nothing.
        let (mut groups, mut gap, mut latest) = (Vec::new(), Gap::default(), None::<&Piece>);
        for (index, (piece, own)) in pieces.iter().zip(layout::gaps(pieces)).enumerate() {
            let is_inline = groups.last() == Some(&true);
            // The space around a fragment is no part of it.
            if !piece.bounds_fragment(Role::Close) && index > 0 && !pieces[index - 1].bounds_fragment(Role::Open) {
                gap = gap.then(if is_inline && own.lines > 0 { Gap::SPACE } else { own });
            }
            match (piece.role, &piece.token) {
                (Role::Open, TokenTree::Group(group)) => groups.push(is_inline || expression(group).is_some()),
                (Role::Close, _) => _ = groups.pop(),
                _ => {}
            }
            if piece.text.is_empty() {
                continue;
            }
            let Gap { lines, spaces } = match latest.replace(piece) {
                None => Gap::default(),
                Some(latest) if gap == Gap::default() && would_merge(latest, piece) => Gap::SPACE,
                Some(_) => gap,
            };
            gap = Gap::default();
            self.text.extend(std::iter::repeat_n('\n', lines).chain(std::iter::repeat_n(' ', spaces)));
            self.tokens.push((self.text.len()..self.text.len() + piece.text.len(), piece.span, piece.token.clone()));
            self.text.push_str(&piece.text);
        }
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

/// Appends the pieces of `tokens`.
fn flatten(tokens: TokenStream, pieces: &mut Vec<Piece>) {
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        let piece =
            |text: &str, role, range, span| Piece { text: text.to_owned(), role, range, span, token: token.clone() };
        let (start, end) = (token.span().start(), token.span().end());
        match &token {
            TokenTree::Group(group) => {
                let is_spliced = pieces.last().is_some_and(|it| it.text == "#");
                let (open, close) = match group.delimiter() {
                    Delimiter::Parenthesis => ("(", ")"),
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Bracket => ("[", "]"),
                    // Another macro's `$e:expr` is one operand, as it is in Rust.
                    Delimiter::None if is_spliced || matches!(expression(group), Some(syn::Expr::Binary(_))) => {
                        ("(", ")")
                    }
                    Delimiter::None => ("", ""),
                };
                // A group that syn has parsed and printed gives the span of all of it for each delimiter.
                let opened = start..LineColumn { column: start.column + 1, ..start };
                let closed = LineColumn { column: end.column.saturating_sub(1), ..end }..end;
                pieces.push(piece(open, Role::Open, opened, group.span_open()));
                flatten(group.stream(), pieces);
                pieces.push(piece(close, Role::Close, closed, group.span_close()));
            }
            // Rust hands on a comment that starts with `///` or `/**` as `#[doc = ".."]`.
            TokenTree::Punct(hash) if hash.as_char() == '#' && is_comment(hash.span()) => {
                tokens.find(|token| matches!(token, TokenTree::Group(_)));
            }
            _ => pieces.push(piece(&token.to_string(), Role::Leaf, start..end, token.span())),
        }
    }
}

/// The expression that another macro has passed on as `group`, unless it is a block, whose lines are statements.
fn expression(group: &Group) -> Option<syn::Expr> {
    let parsed = (group.delimiter() == Delimiter::None).then(|| syn::parse2(group.stream()).ok())?;
    parsed.filter(|mut expr: &syn::Expr| {
        while let syn::Expr::Group(inner) = expr {
            expr = &inner.expr;
        }
        !matches!(expr, syn::Expr::Block(_))
    })
}

/// Whether two tokens from different places could be read as one if nothing stood between them, as in `x-$e`.
fn would_merge(left: &Piece, right: &Piece) -> bool {
    let are_neighbours = left.range.end == right.range.start || left.is_joint() && left.range == right.range;
    let is_mark = |piece: &Piece| matches!(piece.token, TokenTree::Punct(_));
    !are_neighbours && (left.role, right.role) == (Role::Leaf, Role::Leaf) && is_mark(left) == is_mark(right)
}

fn is_comment(span: Span) -> bool {
    span.source_text().is_some_and(|text| text.starts_with('/'))
}
