//! Conditions in forms that are cheap to test.

use spin_lang::ir::Expr;
use spin_lang::{BinaryOp, UnaryOp};

/// The values from `start` to `start + width`, wrapping round. Every comparison with a constant is a test for one.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    start: i32,
    width: u32,
}

impl Interval {
    fn between(start: i32, end: i32) -> Self {
        Self { start, width: end.wrapping_sub(start) as u32 }
    }

    fn all_but(value: i32) -> Self {
        Self::between(value.wrapping_add(1), value.wrapping_sub(1))
    }

    /// The values `x` for which `x op bound` holds, if `op` compares and there are any.
    fn of(op: BinaryOp, bound: i32) -> Option<Self> {
        Some(match op {
            BinaryOp::Eq => Self::between(bound, bound),
            BinaryOp::Ne => Self::all_but(bound),
            BinaryOp::Lt => Self::between(i32::MIN, bound.checked_sub(1)?),
            BinaryOp::Le => Self::between(i32::MIN, bound),
            BinaryOp::Gt => Self::between(bound.checked_add(1)?, i32::MAX),
            BinaryOp::Ge => Self::between(bound, i32::MAX),
            _ => return None,
        })
    }

    #[inline(always)]
    pub(super) fn contains(self, value: i32) -> bool {
        value.wrapping_sub(self.start) as u32 <= self.width
    }
}

/// An operand, and the values of it for which `condition` holds.
pub(super) fn as_range(condition: &Expr) -> (&Expr, Interval) {
    let comparison = || match condition {
        Expr::Unary(UnaryOp::Not, operand) => Some((&**operand, Interval::between(0, 0))),
        Expr::Binary(op, operands) => Some((&operands[0], Interval::of(*op, operands[1].constant()?)?)),
        _ => None,
    };
    comparison().unwrap_or((condition, Interval::all_but(0)))
}

/// The operands of a chain of `op`, in order.
pub(super) fn terms(expr: &Expr, op: BinaryOp) -> Vec<&Expr> {
    let (mut terms, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match expr {
            Expr::Binary(found, operands) if *found == op => pending.extend(operands.iter().rev()),
            _ => terms.push(expr),
        }
    }
    terms
}
