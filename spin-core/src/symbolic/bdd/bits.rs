//! Integers as vectors of decision diagrams. A result is as wide as it needs to be, so nothing wraps.

use oxidd::BooleanFunction;
use oxidd::bcdd::BCDDFunction;
use oxidd::util::AllocResult;

pub(super) type Bdd = BCDDFunction;

/// An integer in two's complement, lowest bit first. The last bit stands for all that are higher.
#[derive(Clone)]
pub(super) struct Word(Vec<Bdd>);

impl Word {
    fn new(mut bits: Vec<Bdd>) -> Self {
        while matches!(&bits[..], [.., a, b] if a == b) {
            bits.pop();
        }
        Self(bits)
    }

    /// `zero` is the diagram that is always false.
    pub(super) fn constant(value: i128, zero: &Bdd) -> AllocResult<Self> {
        let one = zero.not()?;
        let width = i128::BITS + 1 - value.leading_zeros().max(value.leading_ones());
        Ok(Self::new((0..width).map(|at| if value >> at & 1 == 1 { one.clone() } else { zero.clone() }).collect()))
    }

    pub(super) fn unsigned(mut bits: Vec<Bdd>, zero: &Bdd) -> Self {
        bits.push(zero.clone());
        Self::new(bits)
    }

    fn bit(&self, at: usize) -> &Bdd {
        &self.0[at.min(self.0.len() - 1)]
    }

    pub(super) fn sign(&self) -> &Bdd {
        self.bit(usize::MAX)
    }

    fn zero(&self) -> AllocResult<Bdd> {
        self.sign().xor(self.sign())
    }

    /// `operation` on each pair of bits.
    pub(super) fn zip(&self, other: &Self, operation: impl Fn(&Bdd, &Bdd) -> AllocResult<Bdd>) -> AllocResult<Self> {
        let bits = (0..self.0.len().max(other.0.len())).map(|at| operation(self.bit(at), other.bit(at)));
        bits.collect::<Result<_, _>>().map(Self::new)
    }

    pub(super) fn choose(condition: &Bdd, then: &Self, otherwise: &Self) -> AllocResult<Self> {
        then.zip(otherwise, |a, b| condition.ite(a, b))
    }

    /// `self - other` where `subtracts` is true, and `self + other` elsewhere.
    fn add_or_subtract(&self, other: &Self, subtracts: &Bdd) -> AllocResult<Self> {
        let (mut carry, mut bits) = (subtracts.clone(), Vec::new());
        for at in 0..=self.0.len().max(other.0.len()) {
            let differ = self.bit(at).xor(&other.bit(at).xor(subtracts)?)?;
            bits.push(differ.xor(&carry)?);
            carry = differ.ite(&carry, self.bit(at))?;
        }
        Ok(Self::new(bits))
    }

    pub(super) fn plus(&self, other: &Self) -> AllocResult<Self> {
        self.add_or_subtract(other, &self.zero()?)
    }

    pub(super) fn minus(&self, other: &Self) -> AllocResult<Self> {
        self.add_or_subtract(other, &self.zero()?.not()?)
    }

    pub(super) fn negated_where(&self, condition: &Bdd) -> AllocResult<Self> {
        Self(vec![self.zero()?]).add_or_subtract(self, condition)
    }

    pub(super) fn magnitude(&self) -> AllocResult<Self> {
        self.negated_where(self.sign())
    }

    pub(super) fn times(&self, other: &Self) -> AllocResult<Self> {
        let zero = self.zero()?;
        let (mut product, mut shifted) = (Self(vec![zero.clone()]), self.clone());
        for (at, bit) in other.0.iter().enumerate() {
            let addend = shifted.zip(&shifted, |it, _| it.and(bit))?;
            // The last bit has a negative weight.
            product = if at + 1 == other.0.len() { product.minus(&addend)? } else { product.plus(&addend)? };
            shifted.0.insert(0, zero.clone());
        }
        Ok(product)
    }

    /// The quotient, rounded toward zero, and the remainder. They mean nothing where `divisor` is zero.
    pub(super) fn divided(&self, divisor: &Self) -> AllocResult<(Self, Self)> {
        let (zero, top, bottom) = (self.zero()?, self.magnitude()?, divisor.magnitude()?);
        let (mut rest, mut quotient) = (Self(vec![zero.clone()]), Vec::new());
        for bit in top.0.iter().rev() {
            rest.0.insert(0, bit.clone());
            let less = rest.minus(&bottom)?;
            quotient.insert(0, less.sign().not()?);
            rest = Self::choose(less.sign(), &rest, &less)?;
        }
        let quotient = Self::unsigned(quotient, &zero).negated_where(&self.sign().xor(divisor.sign())?)?;
        Ok((quotient, rest.negated_where(self.sign())?))
    }

    /// The bits below the one bit of the constant `power`.
    pub(super) fn modulo_power(&self, power: &Self, zero: &Bdd) -> Self {
        Self::unsigned((0..power.0.len() - 2).map(|at| self.bit(at).clone()).collect(), zero)
    }

    pub(super) fn equals(&self, other: &Self) -> AllocResult<Bdd> {
        let same = self.zip(other, Bdd::equiv)?;
        same.0.iter().try_fold(same.sign().clone(), |all, bit| all.and(bit))
    }

    pub(super) fn is_less(&self, other: &Self) -> AllocResult<Bdd> {
        let last = self.0.len().max(other.0.len()) - 1;
        // The highest bit that differs decides. Of the signs, it is the lesser that has a one.
        (0..=last).try_fold(self.zero()?, |lower, at| {
            let (a, b) = (self.bit(at), other.bit(at));
            a.xor(b)?.ite(if at == last { a } else { b }, &lower)
        })
    }
}
