//! Inlines. A definition is kept as tokens, and each call parses them anew with the arguments pasted in.
//! As in SPIN, an argument is pasted without parentheses, and a body that is never called is never parsed.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Parsed, Parser};
use crate::Span;
use crate::ast::{Name, Statement, StatementKind};
use crate::diagnostic::Reported;
use crate::token::{Gap, Kind, Origin, Symbol, Token};

pub(super) struct Inline {
    name: Span,
    /// The position of each.
    parameters: HashMap<Symbol, usize>,
    /// With its braces.
    body: Vec<Token>,
}

/// A call whose body is being read.
pub(super) struct Call {
    callee: Symbol,
    /// The tokens of `v` in `v = f()`.
    result: Option<Vec<Token>>,
}

impl Parser<'_> {
    pub(super) fn inline_definition(&mut self) -> Parsed<()> {
        self.bump();
        let symbol = self.peek().symbol;
        let name = self.name()?;
        let definition = self.parameters_and_body(name.span);
        if let Some(Some(earlier)) = self.inlines.insert(symbol, definition.clone().ok())
            && let Some(error) = self.report(name.span, format!("inline `{}` is defined twice", name.text))
        {
            error.related(earlier.name, "first defined here");
        }
        definition.map(drop)
    }

    fn parameters_and_body(&mut self, name: Span) -> Parsed<Rc<Inline>> {
        let mut parameters = HashMap::new();
        self.arguments(|this| {
            let token = this.peek();
            if this.at_declaration() {
                return Err(this.error_with_help(
                    token.span,
                    "an inline's parameters have no types",
                    "give only the name",
                ));
            }
            let parameter = this.name()?;
            match parameters.insert(token.symbol, parameters.len()) {
                Some(_) => Err(this.error(token.span, format!("there are two parameters called `{}`", parameter.text))),
                None => Ok(()),
            }
        })?;
        let start = self.at;
        self.skip_block()?;
        Ok(Rc::new(Inline { name, parameters, body: self.tokens[start..self.at].to_vec() }))
    }

    pub(super) fn at_inline_call(&self) -> bool {
        self.kind() == Kind::Name
            && self.nth(1).kind == Kind::OpenParen
            && self.inlines.contains_key(&self.peek().symbol)
    }

    /// Explains a name followed by `(` where no call can be. In `c!a(b)` that is no call, and so is let through.
    pub(super) fn refuse_call(&mut self) -> Parsed<()> {
        let (name, next) = (self.peek(), self.nth(1));
        if next.kind != Kind::OpenParen || next.gap >= Gap::Wrap || self.in_send {
            return Ok(());
        }
        let callee = self.lexicon.describe(name);
        let (message, help) = if self.inlines.contains_key(&name.symbol) {
            (
                format!("inline {callee} cannot be called inside an expression"),
                "call it first, as `v = f()`, or use a macro",
            )
        } else if self.proctypes.contains(&name.symbol) {
            (format!("{callee} is a proctype, and cannot be called"), "put `run` before it to start a process")
        } else {
            (
                format!("there is no inline or macro called {callee}"),
                "it must be defined before the process that uses it",
            )
        };
        Err(self.error_with_help(name.span, message, help))
    }

    pub(super) fn inline_call(&mut self, result: Option<Vec<Token>>) -> Parsed<StatementKind> {
        let callee = self.peek();
        let body = self.pasted_body()?;
        self.calls.push(Call { callee: callee.symbol, result });
        let closers = std::mem::take(&mut self.closers);
        let block = self.reading(body, Self::block);
        self.closers = closers;
        self.calls.pop();
        block.map(StatementKind::Inline)
    }

    /// Reads a call and returns the tokens that it stands for.
    fn pasted_body(&mut self) -> Parsed<Vec<Token>> {
        let callee = self.bump();
        let inline = self.inlines[&callee.symbol].clone().ok_or(Reported)?;
        let arguments = self.arguments(Self::inline_argument)?;
        let call = self.span_from(callee.span);
        if self.calls.iter().any(|call| call.callee == callee.symbol) {
            let message = format!("inline {} calls itself", self.lexicon.describe(callee));
            return Err(self.error_with_help(
                call,
                message,
                "an inline is pasted in, so it cannot recurse; use a loop",
            ));
        }
        if arguments.len() != inline.parameters.len() {
            let name = format!("inline {}", self.lexicon.describe(callee));
            let error = self.diagnostics.wrong_argument_count(call, &name, inline.parameters.len(), arguments.len());
            return Err(error.related(inline.name, "defined here").into());
        }
        self.spend(inline.body.len(), call)?;
        let mut body = Vec::with_capacity(inline.body.len() + 1);
        for &token in &inline.body {
            match (token.kind == Kind::Name).then(|| inline.parameters.get(&token.symbol)).flatten() {
                Some(&position) => {
                    self.spend(arguments[position].len(), call)?;
                    body.extend(paste(&arguments[position], token));
                }
                None => body.push(token),
            }
        }
        Ok(body)
    }

    fn inline_argument(&mut self) -> Parsed<Vec<Token>> {
        let start = self.at;
        let mut depth = 0_usize;
        loop {
            match self.kind() {
                Kind::Comma | Kind::CloseParen | Kind::CloseBracket if depth == 0 => break,
                Kind::OpenParen | Kind::OpenBracket => depth += 1,
                Kind::CloseParen | Kind::CloseBracket => depth -= 1,
                Kind::Semicolon | Kind::ColonColon | Kind::OpenBrace | Kind::CloseBrace | Kind::End => {
                    return Err(self.expected("`)`"));
                }
                _ => {}
            }
            self.bump();
        }
        if self.at == start { Err(self.expected("an argument")) } else { Ok(self.tokens[start..self.at].to_vec()) }
    }

    /// `return e` is `v = e`, where the innermost call with a result is `v = f()`.
    pub(super) fn return_statement(&mut self, labels: Vec<Name>) -> Parsed<Statement> {
        let keyword = self.bump();
        let Some(result) = self.calls.iter().rev().find_map(|call| call.result.clone()) else {
            let help = "`return` can stand only in an inline that is called as `v = f()`";
            return Err(self.error_with_help(keyword.span, "there is no variable to return this value to", help));
        };
        self.spend(result.len(), keyword.span)?;
        let (target, target_text) = self.reading(result, |this| Ok((this.path()?, this.text_from(0)?)))?;
        let start = self.at;
        let kind = StatementKind::Assign(target, self.expr()?);
        let text = format!("{target_text} = {}", self.text_from(start)?).into();
        Ok(Statement { labels, kind, span: self.span_from(keyword.span), text })
    }

    /// Applies `rule` to other tokens, of which there is at least one, then comes back.
    fn reading<T>(&mut self, mut tokens: Vec<Token>, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let last = tokens[tokens.len() - 1].span;
        tokens.push(Token::end(last));
        let outer = (std::mem::replace(&mut self.tokens, tokens), std::mem::take(&mut self.at));
        let result = rule(self);
        (self.tokens, self.at) = outer;
        result
    }
}

/// The argument as it stands in place of `parameter`: on that line, whatever lines it took up in the call.
fn paste(argument: &[Token], parameter: Token) -> impl Iterator<Item = Token> {
    argument.iter().enumerate().map(move |(index, &token)| Token {
        span: parameter.span,
        gap: if index == 0 { parameter.gap } else { token.gap.min(Gap::Space) },
        origin: Origin::InlineArgument,
        ..token
    })
}
