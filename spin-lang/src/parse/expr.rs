//! Expressions, by precedence climbing over C's levels.

use super::recover::embeds_c;
use super::{Context, Parsed, Parser};
use crate::ast::{ChannelQuery, Expr, ExprKind, Name, Path, Segment};
use crate::lexer::character_value;
use crate::token::Kind;
use crate::{BinaryOp, Span, UnaryOp};

/// The level of `|`, the loosest operator that binds tighter than `&&`.
pub(super) const BIT_OR_LEVEL: u8 = 3;

/// The operator that a token spells, and its level of precedence. A higher level binds tighter.
pub(crate) fn binary_operator(kind: Kind) -> Option<(BinaryOp, u8)> {
    Some(match kind {
        Kind::OrOr => (BinaryOp::Or, 1),
        Kind::AndAnd => (BinaryOp::And, 2),
        Kind::Or => (BinaryOp::BitOr, BIT_OR_LEVEL),
        Kind::Caret => (BinaryOp::BitXor, 4),
        Kind::And => (BinaryOp::BitAnd, 5),
        Kind::Eq => (BinaryOp::Eq, 6),
        Kind::Ne => (BinaryOp::Ne, 6),
        Kind::Lt => (BinaryOp::Lt, 7),
        Kind::Le => (BinaryOp::Le, 7),
        Kind::Gt => (BinaryOp::Gt, 7),
        Kind::Ge => (BinaryOp::Ge, 7),
        Kind::Shl => (BinaryOp::Shl, 8),
        Kind::Shr => (BinaryOp::Shr, 8),
        Kind::Plus => (BinaryOp::Add, 9),
        Kind::Minus => (BinaryOp::Sub, 9),
        Kind::Star => (BinaryOp::Mul, 10),
        Kind::Slash => (BinaryOp::Div, 10),
        Kind::Percent => (BinaryOp::Rem, 10),
        _ => return None,
    })
}

/// Since arithmetic wraps, a chain of one of these has the same value however it is grouped.
pub(super) fn is_associative(operator: BinaryOp) -> bool {
    use BinaryOp::{Add, And, BitAnd, BitOr, BitXor, Mul, Or};
    matches!(operator, Add | Mul | BitAnd | BitOr | BitXor | And | Or)
}

impl Expr {
    pub(super) fn new(kind: ExprKind, span: Span) -> Self {
        Self { kind: Box::new(kind), span }
    }

    pub(super) fn unary(operator: UnaryOp, at: Span, operand: Self) -> Self {
        let span = at.to(operand.span);
        Self::new(ExprKind::Unary(operator, operand), span)
    }

    pub(super) fn binary(operator: BinaryOp, left: Self, right: Self) -> Self {
        let span = left.span.to(right.span);
        Self::new(ExprKind::Binary(operator, left, right), span)
    }

    /// Widens the span to the parentheses, except that of a `rust` block, by which its code is found.
    pub(super) fn parenthesised(self, span: Span) -> Self {
        if matches!(*self.kind, ExprKind::Rust(_)) { self } else { Self { span, ..self } }
    }
}

impl Parser<'_> {
    /// Reads an expression as a child of the current node.
    pub(super) fn expr(&mut self) -> Parsed<Expr> {
        self.operand(0)
    }

    /// The same, with no operator looser than `loosest` outside parentheses.
    fn operand(&mut self, loosest: u8) -> Parsed<Expr> {
        self.nested(|this| this.chain(|this| this.unary().and_then(|first| this.operators(first, loosest))))
    }

    fn operators(&mut self, mut left: Expr, loosest: u8) -> Parsed<Expr> {
        while let Some((operator, level)) = self.continuation().and_then(binary_operator)
            && level >= loosest
        {
            let kind = self.bump().kind;
            let mut operands = vec![left, self.operand(level + 1)?];
            while is_associative(operator) && self.continuation() == Some(kind) {
                self.bump();
                operands.push(self.operand(level + 1)?);
            }
            left = self.balance(operands, |left, right| Expr::binary(operator, left, right))?;
        }
        Ok(left)
    }

    /// Joins the operands of an associative operator, in order, into a tree of the least depth.
    pub(super) fn balance<T>(&mut self, mut operands: Vec<T>, join: impl Fn(T, T) -> T) -> Parsed<T> {
        while operands.len() > 1 {
            self.sink(1)?;
            let mut rest = operands.into_iter();
            operands = std::iter::from_fn(|| rest.by_ref().take(2).reduce(&join)).collect();
        }
        Ok(operands.pop().expect("a chain has an operand"))
    }

    pub(super) fn unary(&mut self) -> Parsed<Expr> {
        let token = self.peek();
        let operators: &[UnaryOp] = match token.kind {
            Kind::Bang => &[UnaryOp::Not],
            Kind::BangBang => &[UnaryOp::Not, UnaryOp::Not],
            Kind::Minus => &[UnaryOp::Negate],
            Kind::Tilde => &[UnaryOp::Complement],
            Kind::OpenParen => {
                let inside = self.parenthesised(Self::conditional)?;
                return Ok(inside.parenthesised(self.span_from(token.span)));
            }
            _ => return self.primary().map(|kind| self.located(kind, token.span)),
        };
        self.bump();
        self.chain(|this| {
            let operand = this.nested(Self::unary)?;
            this.sink(operators.len() - 1)?;
            Ok(operators.iter().fold(operand, |operand, &operator| Expr::unary(operator, token.span, operand)))
        })
    }

    /// A `rust` block keeps the span where it was written, since that is how its code is found.
    fn located(&self, kind: ExprKind, start: Span) -> Expr {
        let span = match kind {
            ExprKind::Rust(_) => self.lexicon.rust_block(self.previous()).span,
            _ => self.span_from(start),
        };
        Expr::new(kind, span)
    }

    /// What stands in parentheses: `e` or `c -> a : b`.
    fn conditional(&mut self) -> Parsed<Expr> {
        let condition = self.expr()?;
        if !self.eat(Kind::Arrow) {
            return Ok(condition);
        }
        let then = self.within(Context::Consequent, Self::expr)?;
        self.expect(Kind::Colon)?;
        let otherwise = self.expr()?;
        let span = condition.span.to(otherwise.span);
        Ok(Expr::new(ExprKind::Conditional(condition, then, otherwise), span))
    }

    fn primary(&mut self) -> Parsed<ExprKind> {
        let rest: fn(&mut Self) -> Parsed<ExprKind> = match self.kind() {
            Kind::Name => return self.reference(),
            Kind::Number => Self::number,
            Kind::Character => {
                |this| Ok(ExprKind::Constant(character_value(this.lexicon.text(this.previous())).into()))
            }
            Kind::True | Kind::Skip => |_| Ok(ExprKind::Constant(1)),
            Kind::False => |_| Ok(ExprKind::Constant(0)),
            Kind::Timeout => |_| Ok(ExprKind::Timeout),
            Kind::NonProgress => |_| Ok(ExprKind::NonProgress),
            Kind::Len => |this| this.channel_query(ChannelQuery::Len),
            Kind::Empty => |this| this.channel_query(ChannelQuery::Empty),
            Kind::Nempty => |this| this.channel_query(ChannelQuery::NotEmpty),
            Kind::Full => |this| this.channel_query(ChannelQuery::Full),
            Kind::Nfull => |this| this.channel_query(ChannelQuery::NotFull),
            Kind::Enabled => |this| this.parenthesised(Self::expr).map(ExprKind::Enabled),
            Kind::PcValue => |this| this.parenthesised(Self::expr).map(ExprKind::PcValue),
            Kind::GetPriority => |this| this.parenthesised(Self::expr).map(ExprKind::GetPriority),
            Kind::Run => Self::run,
            Kind::Rust => Self::rust,
            kind if embeds_c(kind) => return Err(self.embedded_c()),
            _ if self.at == self.statement_start => return Err(self.expected("a statement")),
            _ => return Err(self.expected("an expression")),
        };
        self.bump();
        rest(self)
    }

    /// Numbers from 2^31 to 2^32 wrap, which lets `-2147483648` and masks of 32 bits be written.
    fn number(&mut self) -> Parsed<ExprKind> {
        let token = self.previous();
        let digits = self.lexicon.text(token);
        digits.parse::<u32>().map(|value| ExprKind::Constant(value.cast_signed())).map_err(|_| {
            let number = self.lexicon.describe(token);
            if digits.bytes().all(|byte| byte.is_ascii_digit()) {
                self.error(token.span, format!("{number} does not fit in 32 bits"))
            } else {
                self.error_with_help(
                    token.span,
                    format!("{number} is not a number"),
                    "numbers are decimal, with no suffix",
                )
            }
        })
    }

    fn channel_query(&mut self, query: ChannelQuery) -> Parsed<ExprKind> {
        self.parenthesised(Self::path).map(|channel| ExprKind::Channel(query, channel))
    }

    fn run(&mut self) -> Parsed<ExprKind> {
        Ok(ExprKind::Run { proctype: self.name()?, arguments: self.arguments(Self::expr)?, priority: self.priority()? })
    }

    fn rust(&mut self) -> Parsed<ExprKind> {
        let token = self.previous();
        let identifiers = &self.lexicon.rust_block(token).identifiers;
        self.spend(identifiers.len(), token.span)?;
        Ok(ExprKind::Rust(identifiers.clone()))
    }

    /// What starts with a name: a variable, a poll or a remote reference.
    fn reference(&mut self) -> Parsed<ExprKind> {
        let (start, first) = (self.at, self.peek());
        self.refuse_call()?;
        let segment = self.segment()?;
        let may_be_remote = self.context != Context::Consequent || self.proctypes.contains(&first.symbol);
        match self.kind() {
            Kind::At => self.remote(segment.name, segment.index),
            Kind::Colon if may_be_remote && self.nth(1).kind == Kind::Name => self.remote(segment.name, segment.index),
            _ => self.path_from(segment).and_then(|path| self.variable_or_poll(path, start)),
        }
    }

    fn remote(&mut self, proctype: Name, pid: Option<Expr>) -> Parsed<ExprKind> {
        if self.bump().kind == Kind::At {
            self.name().map(|label| ExprKind::RemoteLabel { proctype, pid, label })
        } else {
            self.path().map(|variable| ExprKind::RemoteVariable { proctype, pid, variable })
        }
    }

    pub(super) fn path(&mut self) -> Parsed<Path> {
        self.segment().and_then(|first| self.path_from(first))
    }

    fn path_from(&mut self, first: Segment) -> Parsed<Path> {
        let start = first.name.span;
        let mut segments = vec![first];
        while self.eat(Kind::Dot) {
            segments.push(self.segment()?);
        }
        Ok(Path { segments, span: self.span_from(start) })
    }

    fn segment(&mut self) -> Parsed<Segment> {
        Ok(Segment { name: self.name()?, index: self.subscript()? })
    }
}
