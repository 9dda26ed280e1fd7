//! Values, as literals and traces hold them.

use std::fmt;
use std::sync::Arc;

/// The value of a variable or of a literal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A `bool`.
    Bool(bool),
    /// A value of a range, `int` or `nat`.
    Int(i128),
    /// A `real`.
    Real(Rational),
    /// A variant of an enumeration.
    Variant(Arc<str>),
    /// The elements of an array, in the order of their indices.
    Array(Vec<Value>),
    /// What has only a name: a value of an uninterpreted sort, or a number that the other variants cannot hold.
    Opaque(Arc<str>),
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

/// The variant of that name.
impl From<&str> for Value {
    fn from(name: &str) -> Self {
        Self::Variant(name.into())
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(elements: [T; N]) -> Self {
        Self::Array(elements.map(T::into).into())
    }
}

macro_rules! from_integers {
    ($($ty:ty)*) => {$(
        impl From<$ty> for Value {
            fn from(value: $ty) -> Self {
                Self::Int(value as i128)
            }
        }
    )*};
}
from_integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 i128 isize);

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Real(value) => write!(f, "{value}"),
            Self::Variant(name) | Self::Opaque(name) => f.write_str(name),
            Self::Array(elements) => {
                write!(f, "[{}]", elements.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// An exact fraction, in its lowest terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rational {
    numerator: i128,
    denominator: i128,
}

impl Rational {
    /// `numerator / denominator`, unless that divides by zero or does not fit.
    pub fn new(numerator: i128, denominator: i128) -> Option<Self> {
        let (mut divisor, mut rest) = (numerator.checked_abs()?, denominator.checked_abs()?);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let divisor = divisor * denominator.signum();
        Some(Self { numerator: numerator.checked_div(divisor)?, denominator: denominator / divisor })
    }

    /// The number above the line, which carries the sign.
    pub fn numerator(self) -> i128 {
        self.numerator
    }

    /// The number below the line, which is positive.
    pub fn denominator(self) -> i128 {
        self.denominator
    }
}

impl fmt::Display for Rational {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.denominator {
            1 => write!(f, "{}", self.numerator),
            denominator => write!(f, "{}/{denominator}", self.numerator),
        }
    }
}
