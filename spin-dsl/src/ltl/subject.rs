//! How [`ltl!`](crate::ltl!) learns what its propositions take, before the compiler looks into them.
//!
//! That is the type of its parameter, or else what the formula is expected to be about, or else a [`State`].

use std::marker::PhantomData;

use super::Ltl;
use crate::State;

/// Stands for the type `T` that a formula is about.
pub struct Subject<T>(PhantomData<T>);

impl<T> Subject<T> {
    /// One whose type is left to inference.
    pub const UNKNOWN: Self = Self(PhantomData);

    /// The expected type of a call is passed on to its arguments, and closures are checked last. So if anything is
    /// expected of this formula, `subject` has fixed `T` by the time that `build` is.
    pub fn formula(subject: Self, build: impl FnOnce(Self) -> Ltl<T>) -> Ltl<T> {
        build(subject)
    }

    /// Fixes `T` if the closure's parameter has a type.
    pub fn taking(self, _: impl Fn(&T)) -> Self {
        self
    }

    /// See [`Ltl::proposition`].
    pub fn proposition(&self, text: &str, condition: impl Fn(&T) -> bool + Send + Sync + 'static) -> Ltl<T> {
        Ltl::of(text, condition)
    }
}

impl Subject<State> {
    /// An inherent method is tried first, and fits a type that is not known yet.
    pub fn or_state(self) -> Self {
        self
    }
}

/// A [`Subject`] that is known to be no [`State`].
pub trait KnownSubject: Sized {
    /// Leaves it as it is.
    fn or_state(self) -> Self {
        self
    }
}

impl<T> KnownSubject for Subject<T> {}
