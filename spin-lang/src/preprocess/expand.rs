//! Replaces macros by their bodies, as section 6.10.3 of the C standard says.
//!
//! A replacement is pushed back onto the input, above a marker that switches its macro on again. So only the expansion
//! of arguments recurses. An expansion lies on one line, and all its tokens take the span of the invocation.

use std::vec;

use super::macros::{Content, Macro, Macros, Parameters};
use crate::diagnostic::Reported;
use crate::lexer::Lexer;
use crate::limits::{self, Budget};
use crate::token::{Gap, Kind, Origin, Symbol, Token};
use crate::{Diagnostics, Sources, Span};

pub(super) struct Expander<'a> {
    sources: &'a Sources,
    macros: &'a mut Macros,
    expanding: &'a mut Vec<bool>,
    budget: &'a mut Budget,
    diagnostics: &'a mut Diagnostics,
    in_condition: bool,
    depth: usize,
}

struct Input {
    /// Read before `rest`, from the last to the first.
    pushed: Vec<Pushed>,
    rest: vec::IntoIter<Token>,
    /// An invocation took up several lines. GCC then starts a new one after it, which to SPIN can end a statement.
    wrapped: bool,
}

enum Pushed {
    Token(Token),
    EndOf(Symbol),
}

impl<'a> Expander<'a> {
    pub(super) fn new(
        sources: &'a Sources,
        macros: &'a mut Macros,
        expanding: &'a mut Vec<bool>,
        budget: &'a mut Budget,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        Self { sources, macros, expanding, budget, diagnostics, in_condition: false, depth: 0 }
    }

    /// Expands the operands of an `#if`, leaving alone the name after each `defined`.
    pub(super) fn expand_condition(mut self, tokens: &[Token]) -> Result<Vec<Token>, Reported> {
        self.in_condition = true;
        self.expand(tokens.to_vec())
    }

    pub(super) fn expand(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>, Reported> {
        let mut output = Vec::with_capacity(tokens.len() + 1);
        let mut input = Input { pushed: Vec::new(), rest: tokens.into_iter(), wrapped: false };
        // The gap before an invocation passes to whatever comes next, even if the expansion is empty.
        let mut inherited = Gap::None;
        while let Some(mut token) = self.next(&mut input) {
            token.gap = token.gap.max(std::mem::replace(&mut inherited, Gap::None));
            if !token.inert && !self.follows_defined(&output) && self.invoke(token, &mut input)? {
                inherited = token.gap;
            } else {
                output.push(self.predefined(token));
            }
        }
        Ok(output)
    }

    fn next(&mut self, input: &mut Input) -> Option<Token> {
        loop {
            let mut token = match input.pushed.pop() {
                Some(Pushed::EndOf(name)) => {
                    self.expanding[name.index()] = false;
                    continue;
                }
                Some(Pushed::Token(token)) => token,
                None => {
                    let token = input.rest.next()?;
                    let least = if std::mem::take(&mut input.wrapped) { Gap::Wrap } else { Gap::None };
                    Token { gap: token.gap.max(least), ..token }
                }
            };
            token.inert |= token.kind.is_word() && self.expanding.get(token.symbol.index()) == Some(&true);
            return Some(token);
        }
    }

    fn follows_defined(&self, output: &[Token]) -> bool {
        match output {
            _ if !self.in_condition => false,
            [.., word, Token { kind: Kind::OpenParen, .. }] | [.., word] => {
                self.macros.lexicon.text(*word) == "defined"
            }
            [] => false,
        }
    }

    fn predefined(&mut self, token: Token) -> Token {
        let (kind, text) = match self.macros.lexicon.text(token) {
            "__LINE__" => (Kind::Number, self.sources.position(token.span).line.to_string()),
            "__FILE__" => (Kind::String, quote(self.sources.name(token.span.file))),
            _ => return token,
        };
        Token { kind, symbol: self.macros.lexicon.intern(&text), ..token }
    }

    /// If `name` starts an invocation, replaces it in the input.
    fn invoke(&mut self, name: Token, input: &mut Input) -> Result<bool, Reported> {
        let Some(definition) = self.macros.get(name).cloned() else { return Ok(false) };
        let (arguments, span) = match definition.parameters {
            None => (Vec::new(), name.span),
            Some(parameters) => match self.next(input) {
                Some(Token { kind: Kind::OpenParen, .. }) => {
                    self.arguments(name, definition.name, parameters, input)?
                }
                other => {
                    input.pushed.extend(other.map(Pushed::Token));
                    return Ok(false);
                }
            },
        };
        let replacement = self.substitute(&definition, &arguments, span)?;
        self.expanding.resize(self.expanding.len().max(name.symbol.index() + 1), false);
        self.expanding[name.symbol.index()] = true;
        input.pushed.push(Pushed::EndOf(name.symbol));
        let relocate = |token| Pushed::Token(Token { span, origin: Origin::Macro, ..token });
        input.pushed.extend(replacement.into_iter().rev().map(relocate));
        Ok(true)
    }

    /// Reads from after the `(` through the `)`. Returns one argument for each parameter, and the invocation's span.
    fn arguments(
        &mut self,
        name: Token,
        defined_at: Span,
        Parameters { count, variadic }: Parameters,
        input: &mut Input,
    ) -> Result<(Vec<Vec<Token>>, Span), Reported> {
        let mut arguments = Vec::with_capacity(count);
        let mut argument = Vec::new();
        let (mut depth, mut wrapped) = (0_usize, false);
        let span = loop {
            let Some(token) = self.next(input) else {
                let message = format!("the arguments of macro {} are never closed", self.macros.lexicon.describe(name));
                return Err(self.diagnostics.error(name.span, message).help("add the missing `)`").into());
            };
            self.budget.spend(1, name.span, self.diagnostics)?;
            wrapped |= token.gap >= Gap::Wrap;
            match token.kind {
                Kind::CloseParen if depth == 0 => break name.span.to(token.span),
                Kind::Comma if depth == 0 && !(variadic && arguments.len() + 1 == count) => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                _ => {}
            }
            argument.push(Token { gap: token.gap.min(Gap::Space), ..token });
        };
        input.wrapped |= wrapped;
        if count > 0 || !arguments.is_empty() || !argument.is_empty() {
            arguments.push(argument);
        }
        if variadic && arguments.len() + 1 == count {
            arguments.push(Vec::new());
        }
        if arguments.len() != count {
            let callee = format!("macro {}", self.macros.lexicon.describe(name));
            let error =
                self.diagnostics.wrong_argument_count(span, &callee, count - usize::from(variadic), arguments.len());
            return Err(error.related(defined_at, "defined here").into());
        }
        Ok((arguments, span))
    }

    fn substitute(&mut self, definition: &Macro, arguments: &[Vec<Token>], span: Span) -> Result<Vec<Token>, Reported> {
        let is_variadic = definition.parameters.is_some_and(|parameters| parameters.variadic);
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::with_capacity(definition.body.len());
        // Where the output of the current run of glued pieces starts, and the gap that its first token gets.
        let (mut run_start, mut gap) = (0, Gap::None);
        for (index, piece) in definition.body.iter().enumerate() {
            if !piece.glued {
                run_start = output.len();
                gap = if index == 0 { Gap::None } else { gap.max(piece.gap) };
            }
            let is_operand = piece.glued || definition.body.get(index + 1).is_some_and(|next| next.glued);
            let tokens: &[Token] = match piece.content {
                Content::Token(token) => &[token],
                Content::Quoted(position) => &[self.stringify(&arguments[position], span)?],
                Content::Argument(position) if is_operand => &arguments[position],
                Content::Argument(position) => match &mut expanded[position] {
                    Some(tokens) => tokens,
                    slot => slot.insert(self.expand_argument(&arguments[position], span)?),
                },
            };
            self.budget.spend(tokens.len().max(1), span, self.diagnostics)?;

            let left = output[run_start..].last().copied();
            // In GCC, `, ## __VA_ARGS__` glues nothing, and drops the comma if there are no arguments.
            let is_optional_comma = is_variadic
                && left.is_some_and(|left| left.kind == Kind::Comma)
                && matches!(piece.content, Content::Argument(position) if position + 1 == arguments.len());
            match (left, tokens) {
                (_, []) if is_optional_comma => _ = output.pop(),
                (_, []) => {}
                _ if is_optional_comma => output.extend(tokens),
                (Some(left), [right, rest @ ..]) => {
                    output.pop();
                    self.glue(left, *right, span, &mut output)?;
                    output.extend(rest);
                }
                (None, [first, rest @ ..]) => {
                    output.push(Token { gap: std::mem::replace(&mut gap, Gap::None), ..*first });
                    output.extend(rest);
                }
            }
        }
        Ok(output)
    }

    fn expand_argument(&mut self, argument: &[Token], span: Span) -> Result<Vec<Token>, Reported> {
        if self.depth == limits::NESTING {
            let message = format!("macro calls are nested more than {} deep", limits::NESTING);
            return Err(self.diagnostics.error(span, message).into());
        }
        self.depth += 1;
        let expanded = self.expand(argument.to_vec());
        self.depth -= 1;
        expanded
    }

    /// `#argument`
    fn stringify(&mut self, argument: &[Token], span: Span) -> Result<Token, Reported> {
        let text = quote(&self.text_of(argument, span)?);
        Ok(Token::new(Kind::String, self.macros.lexicon.intern(&text), span, Gap::None))
    }

    /// `left ## right`. If the text is not one token, as in `a ## .`, it stays two.
    fn glue(&mut self, left: Token, right: Token, span: Span, output: &mut Vec<Token>) -> Result<(), Reported> {
        let right = Token { gap: Gap::None, ..right };
        let text = self.text_of(&[left, right], span)?;
        let mut lexer = Lexer::new(&text, span.file);
        lexer.reads_rust = false;
        match lexer.next(&mut self.macros.lexicon) {
            Some(token) if token.span.end as usize == text.len() => output.push(Token { gap: left.gap, span, ..token }),
            _ => output.extend([left, right]),
        }
        Ok(())
    }

    fn text_of(&mut self, tokens: &[Token], span: Span) -> Result<String, Reported> {
        let cost = tokens.iter().map(|&token| 1 + Budget::cost_of_text(self.macros.lexicon.text(token).len())).sum();
        self.budget.spend(cost, span, self.diagnostics)?;
        Ok(self.macros.lexicon.join(tokens))
    }
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}
