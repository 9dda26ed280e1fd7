//! Expressions. Their operators bind as Rust's do, and then come `=>` and `->`.

use super::lexer::{Kind, Token};
use super::{Parsed, Parser, RESERVED};
use crate::module::syntax::{Expr, ExprKind, Shift, Type, TypeKind};
use crate::module::{Binary, Quantifier, Rational, Unary, Value};

const OR: u8 = 0;
const AND: u8 = 1;
const COMPARISON: u8 = 2;
const BIT_OR: u8 = 3;
const BIT_XOR: u8 = 4;
const BIT_AND: u8 = 5;
const SHIFT: u8 = 6;
const SUM: u8 = 7;
const PRODUCT: u8 = 8;
const CAST: u8 = 9;

/// What stands between two operands.
#[derive(Clone, Copy)]
enum Infix {
    Binary(Binary),
    Shift(Shift),
    In,
    As,
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Parsed<Expr> {
        let first = self.implication()?;
        if self.eat("->") {
            let (start, later) = (first.span, self.nested(Self::expr)?);
            return Ok(Expr::new(ExprKind::Arrow(first, later), self.span_from(start)));
        }
        Ok(first)
    }

    fn implication(&mut self) -> Parsed<Expr> {
        let left = self.disjunction()?;
        // A `=>` before a brace belongs to a command.
        if self.nth(1).text != "{" && self.eat("=>") {
            return Ok(Expr::binary(Binary::Implies, left, self.nested(Self::implication)?));
        }
        Ok(left)
    }

    /// An expression with no comparison or connective at its top.
    pub(super) fn bitwise(&mut self) -> Parsed<Expr> {
        self.operators(BIT_OR)
    }

    pub(super) fn disjunction(&mut self) -> Parsed<Expr> {
        self.operators(OR)
    }

    /// An expression that ends at a `|`, as a pattern does.
    pub(super) fn arithmetic(&mut self) -> Parsed<Expr> {
        self.operators(SHIFT)
    }

    /// An operator other than a connective, whose left operand has been read.
    fn rest(&mut self, left: Expr, operator: Infix, level: u8) -> Parsed<Expr> {
        let start = left.span;
        let kind = match operator {
            Infix::In => ExprKind::Member(left, self.set()?),
            Infix::As => {
                let name = self.name()?;
                let (span, name) = (name.span, Expr::new(ExprKind::Name(name.clone()), name.span));
                ExprKind::Cast(left, Type { kind: Box::new(TypeKind::Expr(name)), span })
            }
            Infix::Shift(direction) => ExprKind::Shift(direction, left, self.operators(level + 1)?),
            Infix::Binary(operator) => ExprKind::Binary(operator, left, self.operators(level + 1)?),
        };
        Ok(Expr::new(kind, self.span_from(start)))
    }

    fn operators(&mut self, loosest: u8) -> Parsed<Expr> {
        self.nested(|this| {
            let (mut left, mut has_compared) = (this.prefixed()?, false);
            while let Some((operator, level)) = infix(this.peek().text).filter(|&(_, level)| level >= loosest) {
                let token = this.bump();
                this.descend()?;
                if level == COMPARISON && std::mem::replace(&mut has_compared, true) {
                    let error = this.diagnostics.error(token.span, "comparisons cannot be chained");
                    return Err(error.help("join them with `&&`, or add parentheses").into());
                }
                left = match operator {
                    Infix::Binary(operator @ (Binary::And | Binary::Or)) => {
                        let mut operands = vec![left, this.operators(level + 1)?];
                        while this.eat(token.text) {
                            operands.push(this.operators(level + 1)?);
                        }
                        balanced(operator, operands)
                    }
                    _ => this.rest(left, operator, level)?,
                };
            }
            Ok(left)
        })
    }

    fn prefixed(&mut self) -> Parsed<Expr> {
        let operator = match self.peek().text {
            "!" => Unary::Not,
            "-" => Unary::Negate,
            _ => return self.postfixed(),
        };
        let (start, operand) = (self.bump().span, self.nested(Self::prefixed)?);
        Ok(Expr::new(ExprKind::Unary(operator, operand), self.span_from(start)))
    }

    pub(super) fn postfixed(&mut self) -> Parsed<Expr> {
        self.primary().and_then(|primary| self.indices(primary))
    }

    /// Any indices, fields and calls of methods that follow `whole`.
    fn indices(&mut self, mut whole: Expr) -> Parsed<Expr> {
        while ["[", "."].contains(&self.peek().text) {
            self.descend()?;
            let start = whole.span;
            let kind = if self.peek().text == "[" {
                ExprKind::Index(whole, self.enclosed("[", "]")?)
            } else {
                let name = self.after(".", Self::name)?;
                if self.eat("(") {
                    ExprKind::Method(whole, name, self.list(")", Self::expr)?)
                } else {
                    ExprKind::Field(whole, name)
                }
            };
            whole = Expr::new(kind, self.span_from(start));
        }
        Ok(whole)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let Token { kind, text, span } = self.peek();
        let kind = match kind {
            Kind::Number => ExprKind::Literal(self.number()?),
            Kind::Splice => {
                let span = self.bump().span;
                self.splices.push(span);
                ExprKind::Splice(self.splices.len() - 1)
            }
            Kind::Word if !RESERVED.contains(&text) => self.worded()?,
            _ if self.eat("true") || self.eat("false") => ExprKind::Literal(Value::Bool(text == "true")),
            _ if self.eat("next") => self.next()?,
            _ if self.eat("if") => self.conditional()?,
            _ if self.eat("forall") => self.quantified(Quantifier::Forall)?,
            _ if self.eat("exists") => self.quantified(Quantifier::Exists)?,
            _ if self.eat("[") => self.array()?,
            _ if text == "(" && self.is_tuple() => return Err(self.refuse_tuple()),
            _ if text == "{" && self.nth(1).text == "let" => *self.braced()?.kind,
            _ if text == "(" => *self.enclosed("(", ")")?.kind,
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expr::new(kind, self.span_from(span)))
    }

    /// What starts with a word that is not reserved.
    fn worded(&mut self) -> Parsed<ExprKind> {
        if self.eat_keyword("match") {
            let body = |this: &mut Self| if this.peek().text == "{" { this.braced() } else { this.expr() };
            return Ok(ExprKind::Match(self.expr()?, self.arms(body)?));
        } else if self.eat_keyword("sum") {
            let (name, ty) = self.binder()?;
            return Ok(ExprKind::Sum(name, ty, self.after("=>", Self::expr)?));
        }
        let name = self.name()?;
        Ok(if self.eat("(") {
            ExprKind::Call(name, self.list(")", Self::expr)?)
        } else if self.eat("::") {
            ExprKind::Variant(name, self.name()?, if self.eat("(") { self.list(")", Self::expr)? } else { Vec::new() })
        } else if self.nth(2).text == ":" && self.eat("{") {
            ExprKind::Record(name, self.list("}", |this| Ok((this.name()?, this.after(":", Self::expr)?)))?)
        } else if &*name.text == "pre" && self.peek().kind == Kind::Word && !["in", "as"].contains(&self.peek().text) {
            ExprKind::Call(name, vec![self.nested(Self::prefixed)?])
        } else {
            ExprKind::Name(name)
        })
    }

    /// `next(a[i])` is `next(a)[i]`, on both sides of an assignment.
    fn next(&mut self) -> Parsed<ExprKind> {
        let name = self.after("(", Self::name)?;
        let span = name.span;
        let place = self.indices(Expr::new(ExprKind::Next(name), span))?;
        if !self.eat(")") {
            let error = self.diagnostics.error(self.tokens[self.at].span, "`next` takes a variable or an element");
            return Err(error.help("apply it to each variable, or `define` a name for the expression").into());
        }
        Ok(*place.kind)
    }

    fn conditional(&mut self) -> Parsed<ExprKind> {
        let (condition, then) = (self.expr()?, self.braced()?);
        self.expect("else")?;
        let otherwise = if self.peek().text == "if" { self.nested(Self::primary) } else { self.braced() }?;
        Ok(ExprKind::If(condition, then, otherwise))
    }

    /// `i: T, j: U => body`
    fn quantified(&mut self, quantifier: Quantifier) -> Parsed<ExprKind> {
        let (name, ty) = self.binder()?;
        let body = if self.eat(",") {
            let start = self.peek().span;
            Expr::new(self.nested(|this| this.quantified(quantifier))?, self.span_from(start))
        } else {
            self.after("=>", Self::expr)?
        };
        Ok(ExprKind::Quantified(quantifier, name, ty, body))
    }

    fn array(&mut self) -> Parsed<ExprKind> {
        if self.eat_keyword("for") {
            let ((name, ty), element) = (self.binder()?, self.after("=>", Self::expr)?);
            return self.expect("]").map(|()| ExprKind::Comprehension(name, ty, element));
        }
        let first = self.expr()?;
        if self.peek().text == "for" {
            let error = self.diagnostics.error(self.tokens[self.at].span, "in a comprehension, `for` comes first");
            return Err(error.help("write `[for i: 0..N => element]`").into());
        } else if self.eat(";") {
            let index = self.ty()?;
            return self.expect("]").map(|()| ExprKind::Repeat(first, index));
        }
        let mut elements = vec![first];
        if !self.eat("]") {
            elements.extend(self.after(",", |this| this.list("]", Self::expr))?);
        }
        Ok(ExprKind::Array(elements))
    }

    /// `{ let x = e; .. value }`
    fn braced(&mut self) -> Parsed<Expr> {
        let inside = self.after("{", Self::after_lets)?;
        self.expect("}").map(|()| inside)
    }

    fn after_lets(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        if !self.eat_keyword("let") {
            return self.expr();
        }
        let ((name, value), body) = (self.binding()?, self.after(";", |this| this.nested(Self::after_lets))?);
        Ok(Expr::new(ExprKind::Let(name, value, body), self.span_from(start)))
    }

    fn enclosed(&mut self, opener: &str, closer: &str) -> Parsed<Expr> {
        let inside = self.after(opener, Self::expr)?;
        self.expect(closer).map(|()| inside)
    }

    fn number(&mut self) -> Parsed<Value> {
        let Token { text, span, .. } = self.bump();
        number(&text.replace('_', "")).ok_or_else(|| {
            let error = self.diagnostics.error(span, format!("`{text}` is not a number that a module can hold"));
            error.help("write an integer of up to 64 bits, or a decimal such as `1.5`, with no suffix").into()
        })
    }
}

fn number(digits: &str) -> Option<Value> {
    if let Some((whole, fraction)) = digits.split_once('.') {
        let scale = 10_i128.checked_pow(fraction.len().try_into().ok()?)?;
        return Rational::new(format!("{whole}{fraction}").parse().ok()?, scale).map(Value::Real);
    }
    let prefixed = [("0x", 16), ("0b", 2)].into_iter().find_map(|(it, radix)| Some((digits.strip_prefix(it)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((digits, 10));
    i64::from_str_radix(digits, radix).ok().map(|value| Value::Int(value.into()))
}

/// The operator that `text` spells, and how tightly it binds.
fn infix(text: &str) -> Option<(Infix, u8)> {
    let (operator, level) = match text {
        "in" => return Some((Infix::In, COMPARISON)),
        "as" => return Some((Infix::As, CAST)),
        "<<" => return Some((Infix::Shift(Shift::Left), SHIFT)),
        ">>" => return Some((Infix::Shift(Shift::Right), SHIFT)),
        "|" => (Binary::BitOr, BIT_OR),
        "^" => (Binary::BitXor, BIT_XOR),
        "&" => (Binary::BitAnd, BIT_AND),
        "||" => (Binary::Or, OR),
        "&&" => (Binary::And, AND),
        "==" => (Binary::Equal, COMPARISON),
        "!=" => (Binary::NotEqual, COMPARISON),
        "<" => (Binary::Less, COMPARISON),
        "<=" => (Binary::LessOrEqual, COMPARISON),
        ">" => (Binary::Greater, COMPARISON),
        ">=" => (Binary::GreaterOrEqual, COMPARISON),
        "+" => (Binary::Add, SUM),
        "-" => (Binary::Subtract, SUM),
        "*" => (Binary::Multiply, PRODUCT),
        "/" => (Binary::Divide, PRODUCT),
        "%" => (Binary::Remainder, PRODUCT),
        _ => return None,
    };
    Some((Infix::Binary(operator), level))
}

/// One or more `operands` joined by an associative operator, in a shallow tree so that they may be any number.
pub(in crate::module) fn balanced(operator: Binary, mut operands: Vec<Expr>) -> Expr {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    let right = operands.split_off(operands.len().div_ceil(2));
    Expr::binary(operator, balanced(operator, operands), balanced(operator, right))
}
