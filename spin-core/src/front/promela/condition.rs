//! Conditions in forms that are cheap to test.

use spin_lang::ir::{Cell, Expr, Scope, Width};
use spin_lang::{BinaryOp, UnaryOp};

use crate::machine::screen::{Interval, Screen};

/// An operand, and the values of it for which `condition` holds.
pub(crate) fn as_range(condition: &Expr) -> (&Expr, Interval) {
    let comparison = || match condition {
        Expr::Unary(UnaryOp::Not, operand) => Some((&**operand, Interval::between(0, 0))),
        Expr::Binary(op, operands) => Some((&operands[0], Interval::of(*op, operands[1].constant()?)?)),
        _ => None,
    };
    comparison().unwrap_or((condition, Interval::all_but(0)))
}

/// The operands of a chain of `op`, in order.
pub(crate) fn terms(expr: &Expr, op: BinaryOp) -> Vec<&Expr> {
    let (mut terms, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match expr {
            Expr::Binary(found, operands) if *found == op => pending.extend(operands.iter().rev()),
            _ => terms.push(expr),
        }
    }
    terms
}

/// A test that every state passes in which `guard` holds or faults.
pub(crate) fn screen(guard: &Expr) -> Screen {
    let conjuncts = terms(guard, BinaryOp::And).into_iter().take_while(|conjunct| conjunct.is_harmless());
    let mut screens = conjuncts.map(as_range).filter_map(|(operand, values)| {
        let &Expr::Load(Cell { scope, offset, scalar, .. }) = operand else { return None };
        let values = match scalar.width {
            Width::Byte => values,
            // Equal numbers have equal low bytes.
            _ if values.width == 0 => Interval::between(values.start & 0xff, values.start & 0xff),
            _ => return None,
        };
        Some(Screen { offset, local: if scope == Scope::Local { u32::MAX } else { 0 }, values })
    });
    screens.next().unwrap_or(Screen::OPEN)
}
