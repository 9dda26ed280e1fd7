//! Sets of numbers as their least and greatest, and what C's operators make of them.

use crate::ir::{Scalar, Width};
use crate::{BinaryOp, UnaryOp};

/// The numbers from `low` to `high`, of which there is at least one. All fit an `i32`, so no product overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub(super) low: i64,
    pub(super) high: i64,
}

impl Interval {
    pub(super) const ANY: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };
    pub(super) const TRUTH: Self = Self { low: 0, high: 1 };
    pub(super) const BYTE: Self = Self { low: 0, high: 255 };

    pub(super) fn only(value: impl Into<i64>) -> Self {
        let value = value.into();
        Self { low: value, high: value }
    }

    /// What `scalar` can hold.
    pub(super) fn of(scalar: Scalar) -> Self {
        match (scalar.mask, scalar.width) {
            (-1, Width::Short) => Self { low: i16::MIN.into(), high: i16::MAX.into() },
            (-1, _) => Self::ANY,
            (mask, _) => Self { low: 0, high: mask.into() },
        }
    }

    pub(super) fn includes(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Those of its numbers that lie from `low` to `high`.
    pub(super) fn within(self, low: i64, high: i64) -> Option<Self> {
        Some(Self { low: self.low.max(low), high: self.high.min(high) }).filter(|it| it.low <= it.high)
    }

    /// What is left of it in a location that holds `room`. A number that does not fit may wrap to any that does.
    pub(super) fn wrap(self, room: Self) -> Self {
        if room.includes(self) { self } else { room }
    }

    /// Those of its numbers that stand in the relation `op` to some number of `other`.
    pub(super) fn satisfying(self, op: BinaryOp, other: Self) -> Option<Self> {
        let Self { low, high } = self;
        match op {
            BinaryOp::Eq => self.within(other.low, other.high),
            BinaryOp::Ne if other == Self::only(low) => self.within(low + 1, high),
            BinaryOp::Ne if other == Self::only(high) => self.within(low, high - 1),
            BinaryOp::Lt => self.within(low, other.high - 1),
            BinaryOp::Le => self.within(low, other.high),
            BinaryOp::Gt => self.within(other.low + 1, high),
            BinaryOp::Ge => self.within(other.low, high),
            _ => Some(self),
        }
    }

    pub(super) fn unary(self, op: UnaryOp) -> Self {
        match op {
            UnaryOp::Not => Self::TRUTH,
            UnaryOp::Negate => Self { low: -self.high, high: -self.low }.wrap(Self::ANY),
            UnaryOp::Complement => Self { low: !self.high, high: !self.low },
        }
    }

    /// The values of `op`. Where it faults it has none, and if it always does, 0 stands in.
    pub(super) fn binary(self, op: BinaryOp, other: Self) -> Self {
        let corners = |other: Self, apply: fn(i64, i64) -> i64| {
            let at = |a| Self::only(apply(a, other.low)).join(Self::only(apply(a, other.high)));
            at(self.low).join(at(self.high))
        };
        let shift = |apply| other.within(0, 31).map_or(Self::only(0), |by| corners(by, apply));
        let naturals = || [self, other].into_iter().filter(|it| it.low >= 0).map(|it| it.high);
        let exact = match op {
            BinaryOp::Add => corners(other, |a, b| a + b),
            BinaryOp::Sub => corners(other, |a, b| a - b),
            BinaryOp::Mul => corners(other, |a, b| a * b),
            BinaryOp::Div => {
                let divisors = [other.within(i64::MIN, -1), other.within(1, i64::MAX)].into_iter().flatten();
                divisors.map(|by| corners(by, |a, b| a / b)).reduce(Self::join).unwrap_or(Self::only(0))
            }
            BinaryOp::Rem => {
                let most = (other.low.abs().max(other.high.abs()) - 1).max(0);
                Self { low: self.low.clamp(-most, 0), high: self.high.clamp(0, most) }
            }
            BinaryOp::Shl => shift(|a, b| a << b),
            BinaryOp::Shr => shift(|a, b| a >> b),
            BinaryOp::BitAnd => naturals().min().map_or(Self::ANY, |high| Self { low: 0, high }),
            BinaryOp::BitOr | BinaryOp::BitXor if naturals().count() < 2 => Self::ANY,
            BinaryOp::BitOr | BinaryOp::BitXor => {
                Self { low: 0, high: (self.high.max(other.high) as u64 + 1).next_power_of_two() as i64 - 1 }
            }
            _ => Self::TRUTH,
        };
        exact.wrap(Self::ANY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_result_of_every_operator_is_in_its_interval() {
        use BinaryOp::*;
        let points = [i32::MIN, -70_000, -33, -2, -1, 0, 1, 2, 5, 31, 32, 256, 70_000, i32::MAX];
        let runs: Vec<_> = (1..=points.len()).flat_map(|len| points.windows(len)).filter(|it| it.len() < 6).collect();
        let hull = |run: &[i32]| Interval::only(run[0]).join(Interval::only(run[run.len() - 1]));
        for (&left, &right) in runs.iter().flat_map(|left| runs.iter().map(move |right| (left, right))) {
            for (&a, &b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
                let (left, right) = (hull(left), hull(right));
                for op in [Add, Sub, Mul, Div, Rem, Shl, Shr, BitAnd, BitOr, BitXor, Eq, Ne, Lt, Le, Gt, Ge, And, Or] {
                    let Some(value) = op.apply(a, b) else { continue };
                    assert!(left.binary(op, right).includes(Interval::only(value)), "{a} {op:?} {b}");
                    let is_kept = left.satisfying(op, right).is_some_and(|it| it.includes(Interval::only(a)));
                    assert!(value == 0 || is_kept, "{a} {op:?} {b}");
                }
                for op in [UnaryOp::Not, UnaryOp::Negate, UnaryOp::Complement] {
                    assert!(left.unary(op).includes(Interval::only(op.apply(a))), "{op:?} {a}");
                }
            }
        }
    }
}
