//! Wrapping and the operators on bits, in the arithmetic of the integers, so that they mix with all other terms.

use easy_smt::SExpr;
use spin_lang::module::{Binary, Type};

use super::exact::number;
use super::terms::Terms;

impl Terms {
    fn wide(&self, value: i128) -> SExpr {
        self.constant(&Type::Int, &number(value))
    }

    /// `value`, which is of type `from`, wrapped into the range `to`.
    pub(super) fn wrap(&self, value: SExpr, from: &Type, to: &Type) -> SExpr {
        let (min, max) =
            to.bounds().map(|(min, max)| (i128::from(min), i128::from(max))).expect("it wraps into a range");
        let size = max - min + 1;
        let is_near =
            from.bounds().is_some_and(|(low, high)| min - size <= low.into() && i128::from(high) <= max + size);
        if to.includes(from) {
            value
        } else if is_near && !self.is_shared {
            // A sum wraps once at most, and solvers do far better with cases than with `mod`.
            let cases = |value| {
                let inside = self.ite(self.lt(value, self.wide(min)), self.plus(value, self.wide(size)), value);
                vec![self.ite(self.gt(value, self.wide(max)), self.sub(value, self.wide(size)), inside)]
            };
            self.naming("|wrapped|", value, cases)[0]
        } else {
            self.plus(self.call("mod", [self.sub(value, self.wide(min)), self.wide(size)]), self.wide(min))
        }
    }

    /// `&`, `|` or `^` of two integers, each with its finite type.
    pub(super) fn bitwise(&self, operator: Binary, (a, left): (SExpr, &Type), (b, right): (SExpr, &Type)) -> SExpr {
        let connective = match operator {
            Binary::BitAnd => "and",
            Binary::BitOr => "or",
            _ => "xor",
        };
        if self.is_shared {
            return self.call(&format!("bit-{connective}"), [a, b]);
        }
        let ends = [left, right].into_iter().filter_map(Type::bounds).flat_map(|(min, max)| [min, max]);
        let width = ends.map(|it| i64::BITS - it.leading_zeros().max(it.leading_ones())).max().unwrap_or(0);
        // From `width` on, every bit is the sign.
        let bit = |value: SExpr, ty: &Type, at: u32| match self.get_i64(value) {
            Some(known) => self.truth(known >> at & 1 == 1),
            None if ty.bounds().is_some_and(|(min, max)| min >= 0 && max >> at == 0) => self.truth(false),
            None if at == width => self.lt(value, self.wide(0)),
            None => {
                self.eq(self.call("mod", [self.call("div", [value, self.wide(1 << at)]), self.wide(2)]), self.wide(1))
            }
        };
        let sum = |a, b| {
            let addends = (0..=width).map(|at| {
                let (x, y) = (bit(a, left, at), bit(b, right, at));
                let is_set = match operator {
                    Binary::BitAnd => self.all([x, y]),
                    Binary::BitOr => self.any([x, y]),
                    _ => self.ite(x, self.not(y), y),
                };
                self.ite(is_set, self.wide(if at == width { -1 << at } else { 1 << at }), self.wide(0))
            });
            vec![addends.filter(|&it| it != self.wide(0)).reduce(|sum, it| self.plus(sum, it)).unwrap_or(self.wide(0))]
        };
        self.naming("|left|", a, |a| self.naming("|right|", b, |b| sum(a, b)))[0]
    }
}
