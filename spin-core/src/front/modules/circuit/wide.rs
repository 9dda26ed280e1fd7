//! Arithmetic on 128 bits, for the expressions whose bounds do not show that 64 are enough.
//!
//! The product of any two cells fits, so `a * b % m` and `min(t + 1, TOP)` are exact for variables of any range.

use spin_lang::module::{Binary, Expr, ExprKind, Type, Unary, Value};

use super::Registers;
use super::code::{Code, Compiler};
use crate::machine::fault::Fault;

type WideCode = Box<dyn Fn(&mut Registers) -> i128 + Send + Sync>;

/// Whether the outermost operation of `expr` may take or give a value that does not fit a cell.
pub(super) fn is_needed(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Unary(Unary::ToReal, _) => false,
        ExprKind::Unary(..) | ExprKind::Binary(..) if expr.operands().into_iter().any(may_outgrow_cell) => true,
        _ => may_outgrow_cell(expr),
    }
}

fn may_outgrow_cell(expr: &Expr) -> bool {
    let is_stored = matches!(expr.kind, ExprKind::Variable(..) | ExprKind::Bound(_) | ExprKind::Index(..));
    matches!(expr.ty, Type::Int | Type::Nat) && !is_stored
}

impl Compiler<'_> {
    /// Code for `expr`, which gives the fault of `too_large` for a value that does not fit a cell.
    pub(super) fn narrowed(
        &mut self,
        expr: &Expr,
        too_large: impl Fn(i128) -> Fault + Send + Sync + 'static,
    ) -> Result<Code, String> {
        if !is_needed(expr) {
            return self.expr(expr);
        }
        let code = self.wide(expr)?;
        Ok(Box::new(move |r| {
            let value = code(r);
            i64::try_from(value).unwrap_or_else(|_| r.fail(too_large(value)))
        }))
    }

    fn wide(&mut self, expr: &Expr) -> Result<WideCode, String> {
        if !is_needed(expr) {
            let code = self.expr(expr)?;
            return Ok(Box::new(move |r| code(r).into()));
        }
        Ok(match &expr.kind {
            &ExprKind::Constant(Value::Int(value)) => Box::new(move |_| value),
            ExprKind::Unary(Unary::Wrap, operand) => {
                let (operand, ty) = (self.wide(operand)?, expr.ty.clone());
                Box::new(move |r| ty.wrap(operand(r)))
            }
            ExprKind::Unary(operator, operand) => {
                let apply = if *operator == Unary::Abs { i128::checked_abs } else { i128::checked_neg };
                let operand = self.wide(operand)?;
                Box::new(move |r| apply(operand(r)).unwrap_or_else(|| r.fail(Fault::Overflow).into()))
            }
            &ExprKind::Binary(operator, ref left, ref right) => {
                let (left, right) = (self.wide(left)?, self.wide(right)?);
                Box::new(move |r| apply(operator, left(r), right(r)).unwrap_or_else(|fault| r.fail(fault).into()))
            }
            ExprKind::If(condition, then, otherwise) => {
                let (condition, then, otherwise) = (self.expr(condition)?, self.wide(then)?, self.wide(otherwise)?);
                Box::new(move |r| if condition(r) != 0 { then(r) } else { otherwise(r) })
            }
            _ => unreachable!("only a function gives any other integer, and a circuit has none"),
        })
    }
}

fn apply(operator: Binary, x: i128, y: i128) -> Result<i128, Fault> {
    let value = match operator {
        Binary::Divide | Binary::Remainder if y == 0 => return Err(Fault::DivisionByZero),
        Binary::Add => x.checked_add(y),
        Binary::Subtract => x.checked_sub(y),
        Binary::Multiply => x.checked_mul(y),
        Binary::Divide => x.checked_div(y),
        Binary::Remainder => Some(x.wrapping_rem(y)),
        Binary::Min => Some(x.min(y)),
        Binary::Max => Some(x.max(y)),
        Binary::BitAnd | Binary::BitOr | Binary::BitXor => operator.on_bits(x, y),
        Binary::Equal => Some((x == y).into()),
        Binary::NotEqual => Some((x != y).into()),
        Binary::Less => Some((x < y).into()),
        Binary::LessOrEqual => Some((x <= y).into()),
        Binary::Greater => Some((x > y).into()),
        Binary::GreaterOrEqual => Some((x >= y).into()),
        Binary::And | Binary::Or | Binary::Implies => unreachable!("these take no integers"),
    };
    value.ok_or(Fault::Overflow)
}
