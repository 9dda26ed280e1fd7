//! Floats that are compared by their bits.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops;

macro_rules! float {
    ($($name:ident($float:ty)),*) => {$(
        #[doc = concat!("An `", stringify!($float), "` that can be part of a model's state.")]
        ///
        /// Two are equal if their bits are, so `0.0` differs from `-0.0` and a NaN equals itself, and their order is
        /// `total_cmp`. Compared with a plain float it behaves as one.
        #[derive(Clone, Copy, Default)]
        pub struct $name(pub $float);

        impl Eq for $name {}

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.0.to_bits() == other.0.to_bits()
            }
        }

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                self.0.total_cmp(&other.0)
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq<$float> for $name {
            fn eq(&self, other: &$float) -> bool {
                self.0 == *other
            }
        }

        impl PartialOrd<$float> for $name {
            fn partial_cmp(&self, other: &$float) -> Option<Ordering> {
                self.0.partial_cmp(other)
            }
        }

        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.0.to_bits().hash(state);
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.0, f)
            }
        }

        impl From<$float> for $name {
            fn from(value: $float) -> Self {
                Self(value)
            }
        }

        impl From<$name> for $float {
            fn from(value: $name) -> Self {
                value.0
            }
        }

        impl ops::Deref for $name {
            type Target = $float;

            fn deref(&self) -> &$float {
                &self.0
            }
        }

        impl ops::DerefMut for $name {
            fn deref_mut(&mut self) -> &mut $float {
                &mut self.0
            }
        }

        impl ops::Neg for $name {
            type Output = Self;

            fn neg(self) -> Self {
                Self(-self.0)
            }
        }

        arithmetic!($name: Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign,
            Div div DivAssign div_assign, Rem rem RemAssign rem_assign);
    )*};
}

macro_rules! arithmetic {
    ($name:ident: $($op:ident $method:ident $assign:ident $assign_method:ident),*) => {$(
        impl<R: Into<$name>> ops::$op<R> for $name {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                Self(ops::$op::$method(self.0, right.into().0))
            }
        }

        impl<R: Into<$name>> ops::$assign<R> for $name {
            fn $assign_method(&mut self, right: R) {
                ops::$assign::$assign_method(&mut self.0, right.into().0);
            }
        }
    )*};
}

float!(F32(f32), F64(f64));
