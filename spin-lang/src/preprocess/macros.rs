//! The macro table, and how a `#define` becomes an entry in it.

use std::collections::HashMap;
use std::sync::Arc;

use crate::diagnostic::Reported;
use crate::token::{Gap, Kind, Lexicon, Symbol, Token};
use crate::{Diagnostics, Span};

/// The macros defined at the end of a model, which a formula given apart from it may use.
#[derive(Clone, Debug, Default)]
pub struct Macros {
    pub(crate) lexicon: Lexicon,
    /// Indexed by the symbol of the name.
    table: Vec<Option<Arc<Macro>>>,
}

#[derive(Debug)]
pub(super) struct Macro {
    pub(super) name: Span,
    /// `None` if it is used without parentheses.
    pub(super) parameters: Option<Parameters>,
    pub(super) body: Vec<Piece>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Parameters {
    pub(super) count: usize,
    /// Whether the last one takes all remaining arguments.
    pub(super) variadic: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub(super) content: Content,
    pub(super) gap: Gap,
    /// Whether `##` joins it to the piece before.
    pub(super) glued: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Content {
    Token(Token),
    Argument(usize),
    /// `#parameter`
    Quoted(usize),
}

impl Macros {
    pub(super) fn get(&self, token: Token) -> Option<&Arc<Macro>> {
        if token.kind.is_word() { self.table.get(token.symbol.index())?.as_ref() } else { None }
    }

    pub(super) fn is_defined(&self, word: Token) -> bool {
        self.get(word).is_some()
    }

    /// Defines `name` by the rest of its line. A later definition replaces an earlier one.
    pub(super) fn define(&mut self, name: Token, rest: &[Token], diagnostics: &mut Diagnostics) {
        if let Ok(definition) = self.definition(name, rest, diagnostics) {
            *self.entry(name) = Some(Arc::new(definition));
        }
    }

    pub(super) fn undefine(&mut self, name: Token) {
        *self.entry(name) = None;
    }

    fn entry(&mut self, name: Token) -> &mut Option<Arc<Macro>> {
        let index = name.symbol.index();
        self.table.resize(self.table.len().max(index + 1), None);
        &mut self.table[index]
    }

    fn definition(&mut self, name: Token, rest: &[Token], diagnostics: &mut Diagnostics) -> Result<Macro, Reported> {
        let [open @ Token { kind: Kind::OpenParen, gap: Gap::None, .. }, rest @ ..] = rest else {
            return Ok(Macro { name: name.span, parameters: None, body: pieces(rest, &HashMap::new(), diagnostics)? });
        };
        let Some(close) = rest.iter().position(|token| token.kind == Kind::CloseParen) else {
            return Err(diagnostics.error(open.span, "this macro's parameter list is never closed").into());
        };
        let mut positions = HashMap::new();
        let mut variadic = false;
        for parameter in rest[..close].split(|token| token.kind == Kind::Comma).filter(|_| close > 0) {
            let symbol = match parameter {
                _ if variadic => None,
                [Token { kind: Kind::Ellipsis, .. }] => Some(self.lexicon.intern("__VA_ARGS__")),
                [word] | [word, Token { kind: Kind::Ellipsis, .. }] if word.kind.is_word() => Some(word.symbol),
                _ => None,
            };
            let Some(symbol) = symbol.filter(|symbol| !positions.contains_key(symbol)) else {
                return Err(diagnostics
                    .error(open.span.to(rest[close].span), "a macro's parameters must be different names")
                    .help("if this is the macro's value, put a space before the `(`")
                    .into());
            };
            positions.insert(symbol, positions.len());
            variadic = parameter.last().is_some_and(|last| last.kind == Kind::Ellipsis);
        }
        let parameters = Some(Parameters { count: positions.len(), variadic });
        Ok(Macro { name: name.span, parameters, body: pieces(&rest[close + 1..], &positions, diagnostics)? })
    }
}

fn pieces(
    body: &[Token],
    parameters: &HashMap<Symbol, usize>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Piece>, Reported> {
    if let Some(glue) = body.first().into_iter().chain(body.last()).find(|token| token.kind == Kind::HashHash) {
        return Err(diagnostics.error(glue.span, "`##` needs a token on each side").into());
    }
    let position = |token: &Token| parameters.get(&token.symbol).copied().filter(|_| token.kind.is_word());
    let mut pieces = Vec::with_capacity(body.len());
    let mut glued = false;
    let mut tokens = body.iter();
    while let Some(token) = tokens.next() {
        let content = match token.kind {
            Kind::HashHash => {
                glued = true;
                continue;
            }
            Kind::Hash if !parameters.is_empty() => match tokens.next().and_then(position) {
                Some(position) => Content::Quoted(position),
                None => return Err(diagnostics.error(token.span, "expected a parameter after `#`").into()),
            },
            _ => position(token).map_or(Content::Token(*token), Content::Argument),
        };
        pieces.push(Piece { content, gap: token.gap.min(Gap::Space), glued: std::mem::take(&mut glued) });
    }
    Ok(pieces)
}
