//! Formulas of temporal logic.
//!
//! Whether `(` opens a formula or an expression is known only at its end, so both are read by one grammar, and a part
//! stays an expression for as long as it can. The levels are SPIN's, except that `[]`, `<>` and `X` take a whole
//! comparison as their operand.

use super::expr::{BIT_OR_LEVEL, binary_operator, is_associative};
use super::{Parsed, Parser};
use crate::ast::Expr;
use crate::ltl::{Formula, Infix, Prefix};
use crate::token::{Kind, Token};
use crate::{BinaryOp, Span, UnaryOp};

const IMPLIES_LEVEL: u8 = 0;
const UNTIL_LEVEL: u8 = BIT_OR_LEVEL;
/// C's operators from `|` up are one level higher than in an expression, to make room for `U`.
const PROPOSITION_LEVEL: u8 = UNTIL_LEVEL + 1;

/// A formula that is a bare [`Formula::Proposition`] can still be the operand of any operator.
type Term = Formula<Expr>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Connective(Infix),
    Arithmetic(BinaryOp),
}

impl Parser<'_> {
    pub(super) fn lone_formula(mut self) -> Parsed<Term> {
        let formula = self.formula()?;
        if self.kind() == Kind::End { Ok(formula) } else { Err(self.expected("an operator")) }
    }

    pub(super) fn formula(&mut self) -> Parsed<Term> {
        let formula = self.term(IMPLIES_LEVEL)?;
        while self.eat(Kind::Semicolon) {}
        Ok(formula)
    }

    fn term(&mut self, loosest: u8) -> Parsed<Term> {
        self.nested(|this| this.chain(|this| this.prefixed().and_then(|first| this.infixes(first, loosest))))
    }

    fn infixes(&mut self, mut left: Term, loosest: u8) -> Parsed<Term> {
        let mut previous = None;
        while let Some((operator, level, length)) = self.infix_operator()
            && level >= loosest
        {
            let token = self.peek();
            self.at += length;
            if matches!(level, IMPLIES_LEVEL | UNTIL_LEVEL) && previous == Some(level) {
                self.warn_of_chain(self.span_from(token.span));
            }
            previous = Some(level);
            let right = self.term(level + 1)?;
            left = match operator {
                Operator::Connective(connective @ (Infix::And | Infix::Or)) => {
                    let mut operands = vec![left, right];
                    while self.eat(token.kind) {
                        operands.push(self.term(level + 1)?);
                    }
                    self.junction(connective, operands)?
                }
                Operator::Arithmetic(arithmetic) => {
                    let mut operands = vec![self.value(left, token)?, self.value(right, token)?];
                    while is_associative(arithmetic) && self.eat(token.kind) {
                        operands.push(self.term(level + 1).and_then(|term| self.value(term, token))?);
                    }
                    Term::Proposition(self.balance(operands, |left, right| Expr::binary(arithmetic, left, right))?)
                }
                Operator::Connective(connective) => {
                    self.sink(1)?;
                    Term::Infix(connective, left.into(), right.into())
                }
            };
        }
        Ok(left)
    }

    fn warn_of_chain(&mut self, operator: Span) {
        self.diagnostics
            .warning(operator, "this chain groups to the left, as in SPIN, though most texts group it to the right")
            .help("add parentheses to say which you mean");
    }

    /// The operator at the cursor, its level, and how many tokens spell it.
    fn infix_operator(&self) -> Option<(Operator, u8, usize)> {
        let token = self.peek();
        let (connective, level, length) = match self.lexicon.text(token) {
            "->" | "implies" => (Infix::Implies, IMPLIES_LEVEL, 1),
            "<" if self.nth(1).kind == Kind::Arrow => (Infix::Iff, IMPLIES_LEVEL, 2),
            "equivalent" => (Infix::Iff, IMPLIES_LEVEL, 1),
            "U" | "until" | "stronguntil" => (Infix::Until, UNTIL_LEVEL, 1),
            "W" | "weakuntil" => (Infix::WeakUntil, UNTIL_LEVEL, 1),
            "V" | "release" => (Infix::Release, UNTIL_LEVEL, 1),
            _ => match binary_operator(token.kind)? {
                (BinaryOp::Or, level) => (Infix::Or, level, 1),
                (BinaryOp::And, level) => (Infix::And, level, 1),
                (operator, level) => return Some((Operator::Arithmetic(operator), level + 1, 1)),
            },
        };
        Some((Operator::Connective(connective), level, length))
    }

    /// A chain of `&&` or `||`. Neighbouring propositions become one, so that `i < n && a[i]` stays lazy.
    fn junction(&mut self, connective: Infix, operands: Vec<Term>) -> Parsed<Term> {
        let operator = if connective == Infix::And { BinaryOp::And } else { BinaryOp::Or };
        let join = |left, right| match (left, right) {
            (Term::Proposition(left), Term::Proposition(right)) => {
                Term::Proposition(Expr::binary(operator, left, right))
            }
            (left, right) => Term::Infix(connective, Box::new(left), Box::new(right)),
        };
        let is_proposition = |term: &Term| matches!(term, Term::Proposition(_));
        let (operands_depth, mut merged) = (self.deepest, Vec::new());
        let mut operands = operands.into_iter().peekable();
        while let Some(first) = operands.next() {
            let mut run = vec![first];
            while let Some(next) = operands.next_if(|next| is_proposition(&run[0]) && is_proposition(next)) {
                run.push(next);
            }
            merged.push(self.chain(|this| this.reach(operands_depth).and_then(|()| this.balance(run, join)))?);
        }
        self.balance(merged, join)
    }

    /// `term` as an operand of the arithmetic `operator`.
    fn value(&mut self, term: Term, operator: Token) -> Parsed<Expr> {
        let Term::Proposition(value) = term else {
            let message = format!("{} needs values, but is applied to a formula", self.lexicon.describe(operator));
            return Err(self.error_with_help(
                operator.span,
                message,
                "formulas are joined by `&&`, `||`, `->` and `<->`",
            ));
        };
        Ok(value)
    }

    fn prefixed(&mut self) -> Parsed<Term> {
        let token = self.peek();
        if let Some((connective, length)) = self.temporal_prefix() {
            self.at += length;
            return self.term(PROPOSITION_LEVEL).map(|operand| Term::Prefix(connective, Box::new(operand)));
        }
        match token.kind {
            Kind::Bang => self.negated().map(|operand| negate(token.span, operand)),
            Kind::BangBang => self.nested(Self::negated).map(|operand| negate(token.span, negate(token.span, operand))),
            Kind::OpenParen => Ok(match self.parenthesised(|this| this.term(IMPLIES_LEVEL))? {
                Term::Proposition(inside) => Term::Proposition(inside.parenthesised(self.span_from(token.span))),
                formula => formula,
            }),
            _ => self.nested(Self::unary).map(Term::Proposition),
        }
    }

    fn negated(&mut self) -> Parsed<Term> {
        self.bump();
        self.nested(Self::prefixed)
    }

    /// The connective at the cursor and how many tokens spell it. A word is one only if an operand follows it, so that
    /// `[] (next < 3)` can speak of a variable.
    fn temporal_prefix(&self) -> Option<(Prefix, usize)> {
        let (second, third) = (self.nth(1).kind, self.nth(2).kind);
        let connective = match self.lexicon.text(self.peek()) {
            "[" if second == Kind::CloseBracket => return Some((Prefix::Always, 2)),
            "<" if second == Kind::Gt => return Some((Prefix::Eventually, 2)),
            "always" => Prefix::Always,
            "eventually" => Prefix::Eventually,
            "X" | "next" => Prefix::Next,
            _ => return None,
        };
        let operand_follows = match second {
            Kind::OpenBracket => third == Kind::CloseBracket,
            Kind::Lt => third == Kind::Gt,
            Kind::OpenParen | Kind::Bang | Kind::BangBang | Kind::Minus | Kind::Tilde => true,
            Kind::Number | Kind::Character | Kind::Rust => true,
            kind => kind.is_word(),
        };
        operand_follows.then_some((connective, 1))
    }
}

fn negate(at: Span, operand: Term) -> Term {
    match operand {
        Term::Proposition(operand) => Term::Proposition(Expr::unary(UnaryOp::Not, at, operand)),
        formula => Term::Prefix(Prefix::Not, Box::new(formula)),
    }
}
