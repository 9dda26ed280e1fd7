//! Values as Rust source.

use std::fmt::Debug;
use std::time::Duration;

/// A type whose values can be written into a test by [`Controller::as_test`](super::Controller::as_test).
///
/// [`#[derive(Domain)]`](super::Domain) implements it.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be written into a test",
    note = "derive `spin_dsl::Domain` for it, or implement `spin_dsl::controller::Literal`"
)]
pub trait Literal {
    /// An expression for the value, in which types go by their bare names.
    fn literal(&self) -> String;
}

macro_rules! as_debug {
    ($($ty:ty)*) => {$(
        impl Literal for $ty {
            fn literal(&self) -> String {
                format!("{self:?}")
            }
        }
    )*};
}
as_debug!(() bool char &str u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! floats {
    ($($ty:ident)*) => {$(
        impl Literal for $ty {
            fn literal(&self) -> String {
                match self.is_finite() {
                    true => format!("{self:?}"),
                    false => format!("{}::from_bits({:#x})", stringify!($ty), self.to_bits()),
                }
            }
        }
    )*};
}
floats!(f32 f64);

impl Literal for Duration {
    fn literal(&self) -> String {
        format!("std::time::Duration::new({}, {})", self.as_secs(), self.subsec_nanos())
    }
}

impl<T: Literal> Literal for Option<T> {
    fn literal(&self) -> String {
        self.as_ref().map_or_else(|| "None".to_owned(), |value| format!("Some({})", value.literal()))
    }
}

impl<T: Literal, const N: usize> Literal for [T; N] {
    fn literal(&self) -> String {
        format!("[{}]", self.each_ref().map(T::literal).join(", "))
    }
}

macro_rules! tuples {
    ($($index:tt $T:ident),*) => {
        impl<$($T: Literal),*> Literal for ($($T),*) {
            fn literal(&self) -> String {
                format!("({})", [$(self.$index.literal()),*].join(", "))
            }
        }
    };
}
tuples!(0 A, 1 B);
tuples!(0 A, 1 B, 2 C);
tuples!(0 A, 1 B, 2 C, 3 D);

/// A field of a type that derives `Domain`. On a `&Spelled`, `spell` is its [`Literal`] if it has one, and else its `Debug`.
pub struct Spelled<'a, T>(pub &'a T);

/// See [`Spelled`].
pub trait OwnLiteral {
    /// Its `Literal`.
    fn spell(&self) -> String;
}

impl<T: Literal> OwnLiteral for Spelled<'_, T> {
    fn spell(&self) -> String {
        self.0.literal()
    }
}

/// See [`Spelled`].
pub trait DebugLiteral {
    /// Its `Debug` text.
    fn spell(&self) -> String;
}

impl<T: Debug> DebugLiteral for &Spelled<'_, T> {
    fn spell(&self) -> String {
        // `Debug` shows a variant without its enum.
        let (text, path) = (format!("{:?}", self.0), std::any::type_name::<T>());
        let ty = path.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or(path);
        let head = text.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or(ty);
        if head.starts_with(char::is_uppercase) && head != ty { format!("{ty}::{text}") } else { text }
    }
}
