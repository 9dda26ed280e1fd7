//! The statements that contain no others.

use super::{Parsed, Parser};
use crate::BinaryOp;
use crate::ast::{ChannelEnd, Expr, ExprKind, Name, Path, Statement, StatementKind};
use crate::limits::Budget;
use crate::token::Kind;

impl Parser<'_> {
    /// Also reads `v = f()`, which turns out to contain others only after its start.
    pub(super) fn simple_statement(&mut self, labels: Vec<Name>) -> Parsed<Statement> {
        let (start, first) = (self.at, self.peek());
        self.statement_start = start;
        let kind = match first.kind {
            Kind::Return => return self.return_statement(labels),
            _ if self.at_declaration() => self.declaration().map(StatementKind::Declare),
            _ => self.keyword_statement().unwrap_or_else(|| self.expression_statement()),
        }?;
        if let StatementKind::Inline(_) = kind {
            return Ok(Statement { labels, ..self.compound(first, kind) });
        }
        Ok(Statement { labels, kind, span: self.span_from(first.span), text: self.text_from(start)?.into() })
    }

    fn keyword_statement(&mut self) -> Option<Parsed<StatementKind>> {
        let rest: fn(&mut Self) -> Parsed<StatementKind> = match self.kind() {
            Kind::Else => |_| Ok(StatementKind::Else),
            Kind::Break => |_| Ok(StatementKind::Break),
            Kind::Goto => |this| this.name().map(StatementKind::Goto),
            Kind::Assert => |this| this.expr().map(StatementKind::Assert),
            Kind::Xr => |this| this.list(Self::path).map(|it| StatementKind::Exclusive(ChannelEnd::Receive, it)),
            Kind::Xs => |this| this.list(Self::path).map(|it| StatementKind::Exclusive(ChannelEnd::Send, it)),
            Kind::Printf => |this| this.parenthesised(Self::printf),
            Kind::Printm => |this| this.parenthesised(Self::printm),
            Kind::SetPriority => |this| this.parenthesised(Self::set_priority),
            Kind::Select => |this| this.parenthesised(Self::select),
            _ => return None,
        };
        self.bump();
        Some(rest(self))
    }

    /// A condition, or a statement that starts with a variable.
    fn expression_statement(&mut self) -> Parsed<StatementKind> {
        let start = self.at;
        let Expr { kind, span } = self.expr()?;
        let Some(operator) = self.continuation() else { return Ok(StatementKind::Condition(Expr { kind, span })) };
        match (*kind, operator) {
            (ExprKind::Path(target), Kind::Assign) => self.assignment(target, start),
            (ExprKind::Path(target), Kind::PlusPlus) => self.increment(target, BinaryOp::Add),
            (ExprKind::Path(target), Kind::MinusMinus) => self.increment(target, BinaryOp::Sub),
            (ExprKind::Path(channel), Kind::Bang | Kind::BangBang) => self.send(channel),
            (ExprKind::Path(channel), Kind::Question | Kind::QuestionQuestion) => self.receive(channel),
            (_, Kind::Assign) => {
                Err(self.error_with_help(span, "only a variable can be assigned", "to compare, write `==`"))
            }
            (kind, _) => Ok(StatementKind::Condition(Expr::new(kind, span))),
        }
    }

    fn assignment(&mut self, target: Path, start: usize) -> Parsed<StatementKind> {
        let written = start..self.at;
        self.bump();
        if self.at_inline_call() {
            let result = self.tokens[written].to_vec();
            return self.nested(|this| this.inline_call(Some(result)));
        }
        Ok(StatementKind::Assign(target, self.expr()?))
    }

    fn increment(&mut self, target: Path, operator: BinaryOp) -> Parsed<StatementKind> {
        self.sink(1)?;
        let one = Expr::new(ExprKind::Constant(1), self.bump().span);
        let old = Expr::new(ExprKind::Path(target.clone()), target.span);
        let new = Expr::new(ExprKind::Binary(operator, old, one), self.span_from(target.span));
        Ok(StatementKind::Assign(target, new))
    }

    fn printf(&mut self) -> Parsed<StatementKind> {
        if self.kind() != Kind::String {
            return Err(self.expected("a format string"));
        }
        let mut format = String::new();
        while self.kind() == Kind::String {
            let token = self.bump();
            let literal = self.lexicon.text(token);
            self.spend(Budget::cost_of_text(literal.len()), token.span)?;
            unescape(&literal[1..literal.len() - 1], &mut format);
        }
        let arguments = if self.eat(Kind::Comma) { self.list(Self::expr)? } else { Vec::new() };
        Ok(StatementKind::Print { format, arguments })
    }

    fn printm(&mut self) -> Parsed<StatementKind> {
        Ok(StatementKind::Print { format: "%e".to_owned(), arguments: vec![self.expr()?] })
    }

    fn set_priority(&mut self) -> Parsed<StatementKind> {
        let pid = self.expr()?;
        self.expect(Kind::Comma)?;
        Ok(StatementKind::SetPriority { pid, priority: self.expr()? })
    }

    fn select(&mut self) -> Parsed<StatementKind> {
        let variable = self.path()?;
        let (low, high) = self.range()?;
        Ok(StatementKind::Select { variable, low, high })
    }

    /// `: low .. high`
    pub(super) fn range(&mut self) -> Parsed<(Expr, Expr)> {
        self.expect(Kind::Colon)?;
        let low = self.expr()?;
        self.expect(Kind::DotDot)?;
        Ok((low, self.expr()?))
    }
}

fn unescape(text: &str, output: &mut String) {
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        output.push(match character {
            '\\' => match characters.next().unwrap_or('\\') {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'f' => '\x0c',
                other => other,
            },
            _ => character,
        });
    }
}
