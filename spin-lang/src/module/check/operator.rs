//! Operators, and the bounds of the integers that they give.

use super::expr::literal;
use super::{Checked, Checker};
use crate::Span;
use crate::module::{Binary, Expr, ExprKind, Type, Unary, Value, syntax};

impl Checker<'_> {
    pub(super) fn unary(&mut self, operator: Unary, operand: &syntax::Expr, span: Span) -> Checked<Expr> {
        let operand = match operator {
            Unary::Not => {
                let (written, operand) = (operand.span, self.expr(operand, Some(&Type::Bool))?);
                if let Some(width) = self.width(&operand, written) {
                    return self.complement(operand, width, span);
                }
                if operand.ty.is_integer() && self.call_widths.contains_key(&operand.span) {
                    self.require_width(&operand, written)?;
                }
                self.union(&Type::Bool, &operand.ty, operand.span).map(|_| operand)?
            }
            _ => self.expr(operand, None).and_then(|operand| self.require_number(&operand).map(|()| operand))?,
        };
        let ty = match (operator, &operand.kind, &operand.ty) {
            (Unary::Negate, ExprKind::Constant(Value::Int(value)), _) => return Ok(integer(-value, span)),
            (Unary::Not, &ExprKind::Constant(Value::Bool(it)), _) => return Ok(literal(Value::Bool(!it), span)),
            (Unary::ToReal, _, Type::Real) => return Ok(operand),
            (Unary::ToReal, ..) => Type::Real,
            (Unary::Negate, _, &Type::Range { min, max }) => spanning(&[min, max].map(|end| -i128::from(end))),
            (Unary::Abs, _, &Type::Range { min, max }) => {
                spanning(&[min, max, 0.clamp(min, max)].map(|value| i128::from(value).abs()))
            }
            (Unary::Abs, _, Type::Int) => Type::Nat,
            (Unary::Negate, _, Type::Nat) => Type::Int,
            (_, _, ty) => ty.clone(),
        };
        Ok(Expr { kind: ExprKind::Unary(operator, Box::new(operand)), ty, span })
    }

    pub(super) fn binary(&mut self, operator: Binary, operands: [&syntax::Expr; 2], span: Span) -> Checked<Expr> {
        let [left, right] = match operator {
            Binary::And | Binary::Or | Binary::Implies => operands.map(|operand| self.typed(operand, &Type::Bool)),
            Binary::Equal | Binary::NotEqual => {
                <[Expr; 2]>::try_from(self.alike(&operands, None)?.0).expect("there are two operands").map(Ok)
            }
            _ => operands.map(|operand| self.expr(operand, None)),
        };
        self.combine(operator, left?, right?, span)
    }

    /// `left` and `right`, which fit `operator` if it is a connective or an equality, joined by it.
    pub(super) fn combine(&mut self, operator: Binary, left: Expr, right: Expr, span: Span) -> Checked<Expr> {
        let (operands, ty) = match operator {
            Binary::And | Binary::Or | Binary::Implies | Binary::Equal | Binary::NotEqual => {
                (vec![left, right], Type::Bool)
            }
            Binary::BitAnd | Binary::BitOr | Binary::BitXor => {
                return self.bitwise(operator, left, right, span).map(folded);
            }
            _ => self.numeric(operator, vec![left, right], span)?,
        };
        let [left, right] = <[Expr; 2]>::try_from(operands).expect("there are two operands").map(Box::new);
        Ok(folded(Expr { kind: ExprKind::Binary(operator, left, right), ty, span }))
    }

    /// `operands` joined by `&&`, `||` or `+`, in a shallow tree so that they may be any number.
    pub(super) fn chain(&mut self, operator: Binary, mut operands: Vec<Expr>, span: Span) -> Checked<Expr> {
        if operands.len() <= 1 {
            return Ok(operands.pop().unwrap_or_else(|| literal(Value::Bool(operator == Binary::And), span)));
        }
        let right = operands.split_off(operands.len().div_ceil(2));
        let (left, right) = (self.chain(operator, operands, span)?, self.chain(operator, right, span)?);
        self.combine(operator, left, right, span)
    }

    fn numeric(&mut self, operator: Binary, mut operands: Vec<Expr>, span: Span) -> Checked<(Vec<Expr>, Type)> {
        operands.iter().try_for_each(|operand| self.require_number(operand))?;
        let ty = match (operator, self.unify(&mut operands)?) {
            (Binary::Less | Binary::LessOrEqual | Binary::Greater | Binary::GreaterOrEqual, _) => Type::Bool,
            (Binary::Remainder, Type::Real) => return Err(self.diagnostics.error(span, "`%` needs integers").into()),
            (_, Type::Real) => Type::Real,
            _ => arithmetic(operator, &operands[0].ty, &operands[1].ty),
        };
        Ok((operands, ty))
    }

    fn require_number(&mut self, expr: &Expr) -> Checked<()> {
        if expr.ty == Type::Real { Ok(()) } else { self.union(&Type::Int, &expr.ty, expr.span).map(drop) }
    }
}

/// `expr` as a constant, if it is an operator on two. The variable of a loop makes many such.
fn folded(expr: Expr) -> Expr {
    let ExprKind::Binary(operator, left, right) = &expr.kind else { return expr };
    let (ExprKind::Constant(Value::Int(a)), ExprKind::Constant(Value::Int(b))) = (&left.kind, &right.kind) else {
        return expr;
    };
    let value = match (operator, &expr.ty) {
        (Binary::Equal, _) => Value::Bool(a == b),
        (Binary::NotEqual, _) => Value::Bool(a != b),
        (Binary::Less, _) => Value::Bool(a < b),
        (Binary::LessOrEqual, _) => Value::Bool(a <= b),
        (Binary::Greater, _) => Value::Bool(a > b),
        (Binary::GreaterOrEqual, _) => Value::Bool(a >= b),
        // It may yet meet a real, and then be exact.
        (Binary::Divide, _) if a.checked_rem(*b) != Some(0) => return expr,
        (_, &Type::Range { min, max }) if min == max => Value::Int(min.into()),
        _ => return expr,
    };
    literal(value, expr.span)
}

pub(super) fn integer(value: i128, span: Span) -> Expr {
    Expr { kind: ExprKind::Constant(Value::Int(value)), ty: spanning(&[value]), span }
}

/// A type for the result of an operator on integers. It has just one value if both operands have.
fn arithmetic(operator: Binary, left: &Type, right: &Type) -> Type {
    let wide = |ty: &Type| ty.bounds().map(|(min, max)| (i128::from(min), i128::from(max)));
    let (Some((a, b)), Some((c, d))) = (wide(left), wide(right)) else {
        let is_natural = Type::Nat.includes(left) && Type::Nat.includes(right) && operator != Binary::Subtract;
        return if is_natural { Type::Nat } else { Type::Int };
    };
    match operator {
        Binary::Add => spanning(&[a + c, b + d]),
        Binary::Subtract => spanning(&[a - d, b - c]),
        Binary::Multiply => spanning(&[a * c, a * d, b * c, b * d]),
        Binary::Min => spanning(&[a.min(c), b.min(d)]),
        Binary::Max => spanning(&[a.max(c), b.max(d)]),
        _ if (c, d) == (0, 0) => Type::Int,
        Binary::Divide => {
            let divisors = [c, d, -1, 1].into_iter().filter(|divisor| *divisor != 0 && (c..=d).contains(divisor));
            spanning(&divisors.flat_map(|divisor| [a / divisor, b / divisor]).collect::<Vec<_>>())
        }
        _ if a == b && c == d => spanning(&[a % c]),
        _ => {
            let largest = c.abs().max(d.abs()) - 1;
            spanning(&[a.clamp(-largest, 0), b.clamp(0, largest)])
        }
    }
}

/// The least range that holds `values`, or `int` if they pass 64 bits.
pub(super) fn spanning(values: &[i128]) -> Type {
    match [values.iter().min(), values.iter().max()].map(|end| end.and_then(|&end| i64::try_from(end).ok())) {
        [Some(min), Some(max)] => Type::Range { min, max },
        _ => Type::Int,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_hold_every_result() {
        type Apply = fn(i64, i64) -> Option<i64>;
        let operators: [(Binary, Apply); 7] = [
            (Binary::Add, i64::checked_add),
            (Binary::Subtract, i64::checked_sub),
            (Binary::Multiply, i64::checked_mul),
            (Binary::Divide, i64::checked_div),
            (Binary::Remainder, i64::checked_rem),
            (Binary::Min, |a, b| Some(a.min(b))),
            (Binary::Max, |a, b| Some(a.max(b))),
        ];
        let ranges = || (-4..=4).flat_map(|min| (min..=4).map(move |max| (min..=max, Type::Range { min, max })));
        for (operator, apply) in operators {
            for ((xs, left), (ys, right)) in ranges().flat_map(|left| ranges().map(move |right| (left.clone(), right)))
            {
                let ty = arithmetic(operator, &left, &right);
                for value in xs.flat_map(|x| ys.clone().filter_map(move |y| apply(x, y))) {
                    assert!(ty.includes(&Type::Range { min: value, max: value }), "{left} {operator:?} {right}: {ty}");
                }
            }
        }
    }
}
