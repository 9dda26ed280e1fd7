//! Integers of a fixed width, and the operators on bits. As in Rust, only `as` and the `wrapping_` methods wrap.

use super::operator::{integer, spanning};
use super::{Checked, Checker};
use crate::Span;
use crate::module::syntax::{self, Name, Shift};
use crate::module::{Binary, Choice, Expr, ExprKind, Role, Type, Unary, Value};

/// The most places that a value can be shifted by.
const MAX_SHIFT: i64 = 63;

/// The range that a name such as `u8` or `i12` stands for.
pub(super) fn fixed_width(name: &str) -> Option<Type> {
    let (sign, digits) = name.split_at_checked(1).filter(|(_, digits)| !digits.starts_with(['0', '+']))?;
    match (sign, digits.parse::<u32>().ok()?) {
        ("u", bits @ 1..=63) => Some(Type::Range { min: 0, max: i64::MAX >> (63 - bits) }),
        ("i", bits @ 1..=64) => Some(Type::Range { min: i64::MIN >> (64 - bits), max: i64::MAX >> (64 - bits) }),
        _ => None,
    }
}

fn is_fixed_width(ty: &Type) -> bool {
    matches!(*ty, Type::Range { min, max } if max >= 0 && (max as u64 + 1).is_power_of_two() && (min == 0 && max > 0 || min == !max))
}

/// The narrowest type of a fixed width that holds both ranges.
fn covering((a, b): (i64, i64), (c, d): (i64, i64)) -> Type {
    let magnitude = [a, b, c, d].into_iter().map(|it| if it < 0 { !it } else { it }).max().unwrap_or(0);
    let max = i64::MAX.checked_shr(magnitude.leading_zeros() - 1).unwrap_or(0);
    Type::Range { min: if a.min(c) < 0 { !max } else { 0 }, max }
}

fn wrap(operand: Expr, ty: Type, span: Span) -> Expr {
    Expr { kind: ExprKind::Unary(Unary::Wrap, Box::new(operand)), ty, span }
}

impl Checker<'_> {
    /// `operand as ty`
    pub(super) fn cast(&mut self, operand: &syntax::Expr, ty: &syntax::Type, span: Span) -> Checked<Expr> {
        let (target, mut operand) = (self.ty(ty)?, self.expr(operand, None)?);
        if !is_fixed_width(&target) {
            let error = self.diagnostics.error(ty.span, "`as` wraps to a fixed width, such as `u8` or `i12`");
            return Err(error
                .help("there are also `real(n)` and `int(b)`; for other ranges use `%`, `min` or `max`")
                .into());
        } else if operand.ty == Type::Bool {
            operand = self.choose(operand, integer(1, span), integer(0, span), span)?;
        }
        self.union(&Type::Int, &operand.ty, operand.span)?;
        Ok(wrap(operand, target, span))
    }

    /// The width that `expr` was declared with. Bounds that were only worked out do not count, or `(x & 3)` would have two bits.
    pub(super) fn declared_width(&self, expr: &Expr) -> Option<Type> {
        if let Some(width) = self.call_widths.get(&expr.span) {
            return width.clone().filter(|_| expr.ty.is_integer());
        }
        let own = || Some(expr.ty.clone()).filter(is_fixed_width);
        match &expr.kind {
            ExprKind::Variable(id, _) => match &self.variables[id.0] {
                _ if self.delays.iter().any(|it| it.target == *id) => {
                    let delayed = self.delays.iter().filter(|it| it.target == *id).flat_map(|it| it.value.operands());
                    delayed.into_iter().find_map(|value| self.declared_width(value))
                }
                it if it.role != Role::Define || self.annotated.contains(id) => own(),
                it => it.value.iter().flat_map(Choice::operands).find_map(|value| self.declared_width(value)),
            },
            ExprKind::Bound(_) | ExprKind::Apply(..) | ExprKind::Unary(Unary::Wrap, _) => own(),
            ExprKind::Index(..) => {
                let mut whole = expr;
                while let ExprKind::Index(inner, _) = &whole.kind {
                    whole = inner;
                    if self.call_widths.contains_key(&whole.span) {
                        return None;
                    }
                }
                let is_declared = |id: &crate::module::VarId| {
                    self.variables[id.0].role != Role::Define || self.annotated.contains(id)
                };
                own().filter(|_| match &whole.kind {
                    ExprKind::Variable(id, _) => is_declared(id),
                    kind => matches!(kind, ExprKind::Bound(_)),
                })
            }
            ExprKind::Binary(Binary::BitAnd | Binary::BitOr | Binary::BitXor, a, b) | ExprKind::If(_, a, b) => {
                let widths = [a, b].into_iter().filter_map(|it| self.declared_width(it));
                widths.filter(|width| width.includes(&expr.ty)).max_by_key(Type::count)
            }
            _ => None,
        }
    }

    /// The width of `expr`, which is written at `written`. A parameter has its own width, whatever its argument has.
    pub(super) fn width(&mut self, expr: &Expr, written: Span) -> Option<Type> {
        let width = self.operand_widths.get(&written).cloned().or_else(|| self.declared_width(expr))?;
        if self.moment.is_trial {
            self.operand_widths.insert(written, width.clone());
        }
        Some(width)
    }

    pub(super) fn require_width(&mut self, expr: &Expr, written: Span) -> Checked<Type> {
        self.union(&Type::Int, &expr.ty, expr.span)?;
        match self.width(expr, written) {
            Some(ty) => Ok(ty),
            None if self.splices.is_none() => Ok(Type::Range { min: 0, max: 1 }),
            None => {
                let error = self.diagnostics.error(expr.span, "this needs an integer of a fixed width");
                Err(error.help("say how many bits it has, as in `(x as u8)`").into())
            }
        }
    }

    /// `!operand`, of an integer.
    pub(super) fn complement(&mut self, operand: Expr, ty: Type, span: Span) -> Checked<Expr> {
        Ok(wrap(self.combine(Binary::Subtract, integer(-1, span), operand, span)?, ty, span))
    }

    pub(super) fn method(
        &mut self,
        receiver: &syntax::Expr,
        name: &Name,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Checked<Expr> {
        let operator = match &*name.text {
            "wrapping_add" => Binary::Add,
            "wrapping_sub" => Binary::Subtract,
            "wrapping_mul" => Binary::Multiply,
            _ => {
                let help = "there are `wrapping_add`, `wrapping_sub` and `wrapping_mul`; \
                    otherwise write `min(a + b, TOP)`, `abs(a)`, `(a << 1) as u8` or `sum i: 0..N => a[i]`";
                return Err(self
                    .diagnostics
                    .error(name.span, format!("there is no method `{}`", name.text))
                    .help(help)
                    .into());
            }
        };
        let (written, receiver) = (receiver.span, self.expr(receiver, None)?);
        let ty = self.require_width(&receiver, written)?;
        let argument = self.arguments(name, arguments, vec![&ty], span)?.remove(0);
        Ok(wrap(self.combine(operator, receiver, argument, span)?, ty, span))
    }

    fn require_bounds(&mut self, expr: &Expr) -> Checked<(i64, i64)> {
        self.union(&Type::Int, &expr.ty, expr.span)?;
        expr.ty.bounds().ok_or_else(|| {
            let error = self.diagnostics.error(expr.span, "an operator on bits needs an integer of at most 64 bits");
            error.help("narrow it first, as in `(x as u32)`").into()
        })
    }

    /// `&`, `|` or `^`.
    pub(super) fn bitwise(&mut self, operator: Binary, left: Expr, right: Expr, span: Span) -> Checked<Expr> {
        if left.ty == Type::Bool {
            let logical = match operator {
                Binary::BitAnd => Binary::And,
                Binary::BitOr => Binary::Or,
                _ => Binary::NotEqual,
            };
            self.union(&Type::Bool, &right.ty, right.span)?;
            return self.combine(logical, left, right, span);
        }
        let (a, b) = (self.require_bounds(&left)?, self.require_bounds(&right)?);
        let mask = [a, b].into_iter().filter(|it| operator == Binary::BitAnd && it.0 >= 0).map(|it| it.1).min();
        let ty = match operator.on_bits(a.0.into(), b.0.into()) {
            Some(value) if a.0 == a.1 && b.0 == b.1 => spanning(&[value]),
            _ => mask.map_or_else(|| covering(a, b), |max| Type::Range { min: 0, max }),
        };
        Ok(Expr { kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), ty, span })
    }

    /// No bit is lost to the left, and to the right it rounds down. A shift by less than 0 or more than 63 is a fault.
    pub(super) fn shift(&mut self, direction: Shift, operands: [&syntax::Expr; 2], span: Span) -> Checked<Expr> {
        let [value, places] = operands.map(|operand| self.typed(operand, &Type::Int));
        let (value, places) = (value?, places?);
        let (least, most) = places.ty.bounds().unwrap_or((0, MAX_SHIFT));
        let (min, max) = (least.clamp(0, MAX_SHIFT), most.clamp(0, MAX_SHIFT));
        let mut cases = Vec::new();
        for by in min..=max {
            let (value, power) = (self.copy(&value, span)?, integer(1 << by, span));
            cases.push(match (direction, &value.kind) {
                (Shift::Left, _) => self.combine(Binary::Multiply, value, power, span)?,
                // A quotient of constants would be exact where it meets a real.
                (Shift::Right, ExprKind::Constant(Value::Int(known))) => integer(known >> by, span),
                (Shift::Right, _) if Type::Nat.includes(&value.ty) => {
                    self.combine(Binary::Divide, value, power, span)?
                }
                (Shift::Right, _) => {
                    // Our quotient rounds toward zero, so the value is first lifted above that by a multiple of the power.
                    let (low, high) = self.require_bounds(&value)?;
                    let floor = i128::from(low >> by);
                    let lifted = self.combine(Binary::Subtract, value, integer(floor << by, span), span)?;
                    let quotient = self.combine(Binary::Divide, lifted, power, span)?;
                    let result = self.combine(Binary::Add, quotient, integer(floor, span), span)?;
                    Expr { ty: Type::Range { min: low >> by, max: high >> by }, ..result }
                }
            });
        }
        // The engines keep the elements of an array in 64 bits, and a case may need more. So only the test is an index.
        let mut result = cases.pop().expect("the range is not empty");
        for (by, case) in (min..max).rev().zip(cases.into_iter().rev()) {
            let places = self.copy(&places, span)?;
            let is_it = self.combine(Binary::Equal, places, integer(by.into(), span), span)?;
            result = self.choose(is_it, case, result, span)?;
        }
        if (least, most) == (min, max)
            && places.ty.is_finite()
            && (min < max || matches!(places.kind, ExprKind::Constant(_)))
        {
            return Ok(result);
        }
        let ty = Type::Array {
            index: Box::new(Type::Range { min: 0, max: MAX_SHIFT }),
            element: Box::new(Type::Range { min: 1, max: 1 }),
        };
        let ones = Expr { kind: ExprKind::Array(vec![integer(1, span); MAX_SHIFT as usize + 1]), ty, span };
        let one =
            Expr { kind: ExprKind::Index(Box::new(ones), Box::new(places)), ty: Type::Range { min: 1, max: 1 }, span };
        self.combine(Binary::Multiply, one, result, span)
    }
}
