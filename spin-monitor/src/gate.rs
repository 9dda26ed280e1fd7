//! Observers of other observers, and the Boolean connectives.

use crate::{Memory, Observe};

/// An observer whose answer follows from the latest answers of its operands, and from a memory of its own. It always
/// steps all its operands. Every ready-made observer with operands is one.
#[derive(Clone, Copy)]
#[must_use = "an observer watches nothing until it is given to a controller or a `Monitor`"]
pub struct Gate<Operands, M, F> {
    /// A tuple of one to three observers.
    pub operands: Operands,
    /// Its own memory before the first value.
    pub initial: M,
    /// Its [`Logic`].
    pub logic: F,
}

/// What a [`Gate`] makes of its memory and the answers of its `N` operands.
pub trait Logic<M, const N: usize>: Fn(&mut M, [bool; N]) -> bool + Copy + Send + Sync + 'static {}

impl<M, const N: usize, F: Fn(&mut M, [bool; N]) -> bool + Copy + Send + Sync + 'static> Logic<M, N> for F {}

pub(crate) const fn gate<Operands, M, const N: usize, F: Logic<M, N>>(
    operands: Operands,
    initial: M,
    logic: F,
) -> Gate<Operands, M, F> {
    Gate { operands, initial, logic }
}

macro_rules! observe {
    ($count:literal: $($index:tt $Operand:ident),*) => {
        impl<T, M: Memory, F: Logic<M, $count>, $($Operand: Observe<T>),*> Observe<T> for Gate<($($Operand,)*), M, F> {
            type Memory = (M, ($($Operand::Memory,)*));

            fn initial(&self) -> Self::Memory {
                (self.initial.clone(), ($(self.operands.$index.initial(),)*))
            }

            #[inline]
            fn step(&self, (own, operands): &mut Self::Memory, value: &T) -> bool {
                (self.logic)(own, [$(self.operands.$index.step(&mut operands.$index, value)),*])
            }
        }
    };
}
observe!(1: 0 P);
observe!(2: 0 P, 1 Q);
observe!(3: 0 P, 1 Q, 2 R);

/// `p` does not hold now.
pub const fn not<P>(p: P) -> Gate<(P,), (), impl Logic<(), 1>> {
    gate((p,), (), |(), [p]| !p)
}

/// `p` and `q` both hold now.
pub const fn and<P, Q>(p: P, q: Q) -> Gate<(P, Q), (), impl Logic<(), 2>> {
    gate((p, q), (), |(), [p, q]| p && q)
}

/// `p` or `q` holds now.
pub const fn or<P, Q>(p: P, q: Q) -> Gate<(P, Q), (), impl Logic<(), 2>> {
    gate((p, q), (), |(), [p, q]| p || q)
}

/// If `p` holds now, so does `q`.
pub const fn implies<P, Q>(p: P, q: Q) -> Gate<(P, Q), (), impl Logic<(), 2>> {
    gate((p, q), (), |(), [p, q]| !p || q)
}
