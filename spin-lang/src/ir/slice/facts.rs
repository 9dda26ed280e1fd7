//! What is known of the variables at one point of a process, and what follows for expressions there.

use std::collections::BTreeMap;

use super::columns::Columns;
use super::interval::Interval;
use crate::ir::{Cell, ChannelQuery, Expr};
use crate::{BinaryOp, UnaryOp};

/// The values of some columns that are one scalar each. Any other may have whichever value it ever has.
pub(super) type Facts = BTreeMap<usize, Interval>;

/// The facts that hold if either `a` or `b` do. `None` stands for a point that is never reached.
pub(super) fn either(a: Option<Facts>, b: Option<Facts>) -> Option<Facts> {
    let (Some(a), Some(b)) = (&a, &b) else { return a.or(b) };
    Some(a.iter().filter_map(|(&column, own)| Some((column, own.join(*b.get(&column)?)))).collect())
}

/// How the code of one proctype, or of none, sees the variables.
pub(super) struct Viewpoint<'a> {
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

impl Viewpoint<'_> {
    pub(super) fn value(&self, facts: &Facts, expr: &Expr) -> Interval {
        if !self.afford(1) {
            return Interval::ANY;
        }
        match expr {
            &Expr::Constant(value) => Interval::only(value),
            Expr::Load(cell) => {
                let column = self.columns.find(self.proctype, cell);
                let known = column.map_or(Interval::ANY, |column| *facts.get(&column).unwrap_or(&self.ever[column]));
                known.wrap(Interval::of(cell.scalar))
            }
            Expr::RemoteLoad { proctype, cell, .. } => {
                let column = self.columns.at(Some(proctype.0 as usize), cell.offset);
                column.map_or(Interval::of(cell.scalar), |column| self.ever[column].join(Interval::only(0)))
            }
            Expr::Unary(op, operand) => self.value(facts, operand).unary(*op),
            Expr::Binary(op, operands) => self.value(facts, &operands[0]).binary(*op, self.value(facts, &operands[1])),
            Expr::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                let branch = |(truth, value)| Some(self.value(&self.assume(facts.clone(), condition, truth)?, value));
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

    /// `facts`, and what follows if `condition` has this `truth`, unless it cannot.
    pub(super) fn assume(&self, facts: Facts, condition: &Expr, truth: bool) -> Option<Facts> {
        if !self.afford(1 + facts.len()) {
            return Some(facts);
        }
        match condition {
            Expr::Unary(UnaryOp::Not, operand) => self.assume(facts, operand, !truth),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), operands) => {
                let [left, right] = &**operands;
                if truth == (*op == BinaryOp::And) {
                    self.assume(self.assume(facts, left, truth)?, right, truth)
                } else {
                    either(self.assume(facts.clone(), left, truth), self.assume(facts, right, truth))
                }
            }
            Expr::Binary(op, operands) if opposite(*op).is_some() => {
                let (op, [left, right]) = (if truth { *op } else { opposite(*op)? }, &**operands);
                let (a, b) = (self.value(&facts, left), self.value(&facts, right));
                self.confine(self.confine(facts, left, a.satisfying(op, b)?)?, right, b.satisfying(mirrored(op), a)?)
            }
            _ => {
                let op = if truth { BinaryOp::Ne } else { BinaryOp::Eq };
                let values = self.value(&facts, condition).satisfying(op, Interval::only(0))?;
                self.confine(facts, condition, values)
            }
        }
    }

    /// `facts`, and what follows if `expr` is among `values`.
    fn confine(&self, mut facts: Facts, expr: &Expr, values: Interval) -> Option<Facts> {
        match expr {
            Expr::Load(cell) => {
                let values = self.value(&facts, expr).within(values.low, values.high)?;
                facts.extend(self.scalar(cell).map(|column| (column, values)));
            }
            // A sum that may have overflowed says nothing of its terms.
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), terms) if self.value(&facts, expr) != Interval::ANY => {
                if let Some(term) = terms[1].constant().map(i64::from) {
                    let shift = if *op == BinaryOp::Add { -term } else { term };
                    return self.confine(
                        facts,
                        &terms[0],
                        Interval { low: values.low + shift, high: values.high + shift },
                    );
                }
            }
            _ => {}
        }
        Some(facts)
    }

    /// The column of `cell`, if it has no other.
    pub(super) fn scalar(&self, cell: &Cell) -> Option<usize> {
        self.columns.find(self.proctype, cell).filter(|&column| self.columns.list[column].offsets.len() == 1)
    }

    fn afford(&self, cost: usize) -> bool {
        self.budget.replace(self.budget.get().saturating_sub(cost)) > cost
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
