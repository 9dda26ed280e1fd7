//! Sends, receives and polls.

use super::expr::binary_operator;
use super::{Parsed, Parser};
use crate::ast::{ExprKind, Path, Pattern, Receive, StatementKind};
use crate::diagnostic::Reported;
use crate::token::Kind;

impl Parser<'_> {
    /// `!a, b` or `!a(b)`.
    pub(super) fn send(&mut self, channel: Path) -> Parsed<StatementKind> {
        let sorted = self.bump().kind == Kind::BangBang;
        self.in_send = true;
        let fields = self.list(Self::expr);
        self.in_send = false;
        let mut fields = fields?;
        if self.continuation() == Some(Kind::OpenParen) {
            fields.extend(self.arguments(Self::expr)?);
        }
        Ok(StatementKind::Send { channel, sorted, fields })
    }

    /// `?m`, `?<m>`, or either with `??`.
    pub(super) fn receive(&mut self, channel: Path) -> Parsed<StatementKind> {
        let random = self.bump().kind == Kind::QuestionQuestion;
        let keep = self.kind() == Kind::Lt;
        let fields = if keep { self.delimited(Kind::Lt, Kind::Gt, Self::patterns)? } else { self.patterns()? };
        if self.continuation().and_then(binary_operator).is_some() {
            return Err(self.receive_in_expression(&channel));
        }
        Ok(StatementKind::Receive { receive: Receive { channel, random, fields }, keep })
    }

    /// What follows a variable in an expression: the rest of a poll, or nothing. The variable starts at token `start`.
    pub(super) fn variable_or_poll(&mut self, path: Path, start: usize) -> Parsed<ExprKind> {
        match self.continuation() {
            Some(Kind::Question | Kind::QuestionQuestion) if self.nth(1).kind == Kind::OpenBracket => {
                let random = self.bump().kind == Kind::QuestionQuestion;
                let fields = self.delimited(Kind::OpenBracket, Kind::CloseBracket, Self::patterns)?;
                Ok(ExprKind::Poll(Receive { channel: path, random, fields }))
            }
            _ if start == self.statement_start => Ok(ExprKind::Path(path)),
            Some(Kind::Question) if self.nth(2).kind == Kind::Colon => Err(self.expected("an operator")),
            Some(Kind::Question | Kind::QuestionQuestion) => Err(self.receive_in_expression(&path)),
            Some(Kind::Bang | Kind::BangBang) => Err(self.error_with_help(
                path.span.to(self.peek().span),
                "a send cannot be part of an expression",
                "make it a statement of its own; `nfull(c)` tests whether it could go ahead",
            )),
            _ => Ok(ExprKind::Path(path)),
        }
    }

    fn receive_in_expression(&mut self, channel: &Path) -> Reported {
        self.error_with_help(
            channel.span.to(self.peek().span),
            "a receive cannot be part of an expression",
            "make it a statement of its own; the poll `c?[m]` tests whether it could go ahead",
        )
    }

    fn patterns(&mut self) -> Parsed<Vec<Pattern>> {
        let mut patterns = Vec::new();
        self.add_patterns(&mut patterns)?;
        Ok(patterns)
    }

    /// Parentheses only group: `a(b, c)`, `(a, b), c` and `a, b, c` are the same.
    fn add_patterns(&mut self, patterns: &mut Vec<Pattern>) -> Parsed<()> {
        loop {
            match self.kind() {
                Kind::OpenParen => self.nested(|this| this.parenthesised(|this| this.add_patterns(patterns)))?,
                Kind::Name => patterns.push(Pattern::Path(self.nested(Self::path)?)),
                Kind::Eval => {
                    self.bump();
                    patterns.extend(self.parenthesised(|this| this.list(Self::expr))?.into_iter().map(Pattern::Value));
                }
                Kind::Number | Kind::Character | Kind::True | Kind::False | Kind::Skip | Kind::Minus => {
                    patterns.push(Pattern::Value(self.nested(Self::unary)?));
                }
                _ => return Err(self.expected("a variable, a constant or `eval(..)`")),
            }
            if !self.eat(Kind::Comma) && self.continuation() != Some(Kind::OpenParen) {
                return Ok(());
            }
        }
    }
}
