//! Abstract environments, which bound the variables at one point of a process, and how expressions evaluate in them.

use std::collections::BTreeMap;

use super::columns::Columns;
use super::interval::Interval;
use crate::ir::{Cell, ChannelQuery, Expr};
use crate::{BinaryOp, UnaryOp};

/// The values of some columns that are one scalar each. Any other may have whichever value it ever has.
pub(super) type Environment = BTreeMap<usize, Interval>;

/// The least environment that includes `a` and `b`. `None` stands for a point that is never reached.
pub(super) fn join(a: Option<Environment>, b: Option<Environment>) -> Option<Environment> {
    let (Some(a), Some(b)) = (&a, &b) else { return a.or(b) };
    Some(a.iter().filter_map(|(&column, own)| Some((column, own.join(*b.get(&column)?)))).collect())
}

/// Evaluates the expressions of one proctype, or of none, on intervals.
pub(super) struct Evaluator<'a> {
    pub(super) columns: &'a Columns,
    /// By column, every value that it has had so far.
    pub(super) ever: &'a [Interval],
    pub(super) proctype: Option<usize>,
    pub(super) pids: Interval,
    /// The capacity of the largest channel.
    pub(super) capacity: u32,
    /// What may still be spent. Nested conditionals take exponential time, and once this is gone nothing is known.
    pub(super) budget: &'a std::cell::Cell<usize>,
}

impl Evaluator<'_> {
    pub(super) fn value(&self, env: &Environment, expr: &Expr) -> Interval {
        if !self.afford(1) {
            return Interval::ANY;
        }
        match expr {
            &Expr::Constant(value) => Interval::only(value),
            Expr::Load(cell) => {
                let column = self.columns.find(self.proctype, cell);
                let known = column.map_or(Interval::ANY, |column| *env.get(&column).unwrap_or(&self.ever[column]));
                known.wrap(Interval::of(cell.scalar))
            }
            Expr::RemoteLoad { proctype, cell, .. } => {
                let column = self.columns.at(Some(proctype.0 as usize), cell.offset);
                column.map_or(Interval::of(cell.scalar), |column| self.ever[column].join(Interval::only(0)))
            }
            Expr::Unary(op, operand) => self.value(env, operand).unary(*op),
            Expr::Binary(op, operands) => self.value(env, &operands[0]).binary(*op, self.value(env, &operands[1])),
            Expr::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                let branch = |(truth, value)| Some(self.value(&self.assume(env.clone(), condition, truth)?, value));
                let values = [(true, then), (false, otherwise)].into_iter().filter_map(branch);
                values.reduce(Interval::join).unwrap_or(Interval::only(0))
            }
            Expr::Channel(ChannelQuery::Len, _) => Interval { low: 0, high: self.capacity.into() },
            Expr::Channel(..) | Expr::Poll(_) | Expr::Timeout | Expr::NonProgress | Expr::RemoteLabel { .. } => {
                Interval::TRUTH
            }
            Expr::Pid => self.pids,
            Expr::OwnChannel(_) | Expr::Run { .. } | Expr::ProcessCount => Interval::BYTE,
            Expr::FirstPid(_) | Expr::Process(..) | Expr::Rust { .. } => Interval::ANY,
        }
    }

    /// `env`, narrowed to where `condition` has this `truth`, or `None` if that is nowhere.
    pub(super) fn assume(&self, env: Environment, condition: &Expr, truth: bool) -> Option<Environment> {
        if !self.afford(1 + env.len()) {
            return Some(env);
        }
        match condition {
            Expr::Unary(UnaryOp::Not, operand) => self.assume(env, operand, !truth),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), operands) => {
                let [left, right] = &**operands;
                if truth == (*op == BinaryOp::And) {
                    self.assume(self.assume(env, left, truth)?, right, truth)
                } else {
                    join(self.assume(env.clone(), left, truth), self.assume(env, right, truth))
                }
            }
            Expr::Binary(op, operands) if opposite(*op).is_some() => {
                let (op, [left, right]) = (if truth { *op } else { opposite(*op)? }, &**operands);
                let (a, b) = (self.value(&env, left), self.value(&env, right));
                self.confine(self.confine(env, left, a.satisfying(op, b)?)?, right, b.satisfying(mirrored(op), a)?)
            }
            _ => {
                let op = if truth { BinaryOp::Ne } else { BinaryOp::Eq };
                let values = self.value(&env, condition).satisfying(op, Interval::only(0))?;
                self.confine(env, condition, values)
            }
        }
    }

    /// `env`, narrowed to where `expr` is among `values`.
    fn confine(&self, mut env: Environment, expr: &Expr, values: Interval) -> Option<Environment> {
        match expr {
            Expr::Load(cell) => {
                let values = self.value(&env, expr).within(values.low, values.high)?;
                env.extend(self.scalar(cell).map(|column| (column, values)));
            }
            // A sum that may have overflowed says nothing of its terms.
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), terms) if self.value(&env, expr) != Interval::ANY => {
                if let Some(term) = terms[1].constant().map(i64::from) {
                    let shift = if *op == BinaryOp::Add { -term } else { term };
                    let shifted = Interval { low: values.low + shift, high: values.high + shift };
                    return self.confine(env, &terms[0], shifted);
                }
            }
            _ => {}
        }
        Some(env)
    }

    /// The column of `cell`, if that column has no other cell.
    pub(super) fn scalar(&self, cell: &Cell) -> Option<usize> {
        self.columns.find(self.proctype, cell).filter(|&column| self.columns.list[column].offsets.len() == 1)
    }

    fn afford(&self, cost: usize) -> bool {
        let left = self.budget.get();
        self.budget.set(left.saturating_sub(cost));
        left > cost
    }
}

/// The comparison that is true where `op` is false, if `op` is one.
fn opposite(op: BinaryOp) -> Option<BinaryOp> {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    [(Eq, Ne), (Ne, Eq), (Lt, Ge), (Ge, Lt), (Gt, Le), (Le, Gt)].into_iter().find(|it| it.0 == op).map(|it| it.1)
}

/// The comparison that says the same of the operands the other way round.
fn mirrored(op: BinaryOp) -> BinaryOp {
    use BinaryOp::{Ge, Gt, Le, Lt};
    [(Lt, Gt), (Gt, Lt), (Le, Ge), (Ge, Le)].into_iter().find(|it| it.0 == op).map_or(op, |it| it.1)
}
