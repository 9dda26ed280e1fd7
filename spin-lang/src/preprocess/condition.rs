//! Evaluates the condition of an `#if`: C's integer expressions, where a name that is no macro counts as 0.

use super::Macros;
use crate::diagnostic::Reported;
use crate::lexer::character_value;
use crate::parse::binary_operator;
use crate::token::{Kind, Token};
use crate::{BinaryOp, Diagnostics, Span, limits};

/// Whether the expanded operands of the directive at `directive` come to something other than 0.
pub(super) fn holds(
    tokens: &[Token],
    directive: Span,
    macros: &Macros,
    diagnostics: &mut Diagnostics,
) -> Result<bool, Reported> {
    let mut evaluator = Evaluator { tokens, directive, macros, diagnostics, depth: 0 };
    let value = evaluator.conditional()?;
    if !evaluator.tokens.is_empty() {
        return Err(evaluator.expected("an operator"));
    }
    match value {
        Some(value) => Ok(value != 0),
        None => Err(diagnostics.error(directive, "this condition divides by zero").into()),
    }
}

/// `None` after a division by zero, which is no error in an operand that `&&`, `||` or `?:` leaves out.
type Value = Option<Integer>;

/// Wide enough for C's signed and unsigned 64-bit literals alike.
type Integer = i128;

struct Evaluator<'a> {
    tokens: &'a [Token],
    directive: Span,
    macros: &'a Macros,
    diagnostics: &'a mut Diagnostics,
    depth: usize,
}

impl Evaluator<'_> {
    fn conditional(&mut self) -> Result<Value, Reported> {
        let condition = self.binary(0)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let then = self.nested(Self::conditional)?;
        self.expect(Kind::Colon, "`:`")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(condition.and_then(|condition| if condition != 0 { then } else { otherwise }))
    }

    fn binary(&mut self, loosest: u8) -> Result<Value, Reported> {
        let mut left = self.unary()?;
        while let Some((operator, level)) = binary_operator(self.peek().kind).filter(|&(_, level)| level >= loosest) {
            self.bump();
            let right = self.nested(|this| this.binary(level + 1))?;
            left = left.and_then(|left| apply(operator, left, right));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Value, Reported> {
        let operator: fn(Integer) -> Integer = match self.peek().kind {
            Kind::Plus | Kind::PlusPlus | Kind::MinusMinus => |a| a,
            Kind::Minus => Integer::wrapping_neg,
            Kind::Tilde => |a| !a,
            Kind::Bang => |a| (a == 0).into(),
            Kind::BangBang => |a| (a != 0).into(),
            _ => return self.primary(),
        };
        self.bump();
        Ok(self.nested(Self::unary)?.map(operator))
    }

    fn primary(&mut self) -> Result<Value, Reported> {
        if self.eat(Kind::OpenParen) {
            let value = self.nested(Self::conditional)?;
            self.expect(Kind::CloseParen, "`)`")?;
            return Ok(value);
        }
        let token = self.peek();
        let text = self.macros.lexicon.text(token);
        let value = match token.kind {
            Kind::Name if text == "defined" => return self.defined(),
            Kind::Number => integer(text).ok_or_else(|| self.expected("an integer"))?,
            Kind::Character if text == r"'\0'" => 0,
            Kind::Character => character_value(text).into(),
            kind if kind.is_word() => 0,
            _ => return Err(self.expected("a value")),
        };
        self.bump();
        Ok(Some(value))
    }

    fn defined(&mut self) -> Result<Value, Reported> {
        self.bump();
        let parenthesised = self.eat(Kind::OpenParen);
        let name = self.peek();
        if !name.kind.is_word() {
            return Err(self.expected("a macro's name"));
        }
        self.bump();
        if parenthesised {
            self.expect(Kind::CloseParen, "`)`")?;
        }
        Ok(Some(self.macros.is_defined(name).into()))
    }

    fn nested(&mut self, evaluate: impl FnOnce(&mut Self) -> Result<Value, Reported>) -> Result<Value, Reported> {
        if self.depth == limits::NESTING {
            let message = format!("this condition is nested more than {} deep", limits::NESTING);
            return Err(self.diagnostics.error(self.directive, message).into());
        }
        self.depth += 1;
        let value = evaluate(self);
        self.depth -= 1;
        value
    }

    fn peek(&self) -> Token {
        self.tokens.first().copied().unwrap_or(Token::end(self.directive))
    }

    fn bump(&mut self) {
        self.tokens = &self.tokens[1..];
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek().kind == kind;
        if found {
            self.bump();
        }
        found
    }

    fn expect(&mut self, kind: Kind, what: &str) -> Result<(), Reported> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(what)) }
    }

    fn expected(&mut self, what: &str) -> Reported {
        let token = self.peek();
        let found = match token.kind {
            Kind::End => "the end of the line".to_owned(),
            _ => self.macros.lexicon.describe(token),
        };
        self.diagnostics.error(token.span, format!("expected {what} in this condition, found {found}")).into()
    }
}

fn apply(operator: BinaryOp, a: Integer, b: Value) -> Value {
    let shift = |by: Integer| by.clamp(0, 64) as u32;
    Some(match operator {
        BinaryOp::And => (a != 0 && b? != 0).into(),
        BinaryOp::Or => (a != 0 || b? != 0).into(),
        BinaryOp::Add => a.wrapping_add(b?),
        BinaryOp::Sub => a.wrapping_sub(b?),
        BinaryOp::Mul => a.wrapping_mul(b?),
        BinaryOp::Div => a.checked_div(b?)?,
        BinaryOp::Rem => a.checked_rem(b?)?,
        BinaryOp::Shl => a << shift(b?),
        BinaryOp::Shr => a >> shift(b?),
        BinaryOp::BitAnd => a & b?,
        BinaryOp::BitOr => a | b?,
        BinaryOp::BitXor => a ^ b?,
        BinaryOp::Eq => (a == b?).into(),
        BinaryOp::Ne => (a != b?).into(),
        BinaryOp::Lt => (a < b?).into(),
        BinaryOp::Le => (a <= b?).into(),
        BinaryOp::Gt => (a > b?).into(),
        BinaryOp::Ge => (a >= b?).into(),
    })
}

/// A literal as C reads it, which unlike Promela has octal, hexadecimal and suffixes.
fn integer(literal: &str) -> Option<Integer> {
    let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(Integer::from)
}
