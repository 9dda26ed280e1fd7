//! What an observer is, and the two ways to write one as a closure.

use core::fmt::Debug;
use core::hash::Hash;

/// A state machine that watches a run of `T`s, and after each says yes or no.
///
/// Its memory lies outside it, so that a checker can store that and go back to it. It must depend on nothing but its
/// memory and the value. A condition, `|value: &T| ..`, is an observer with no memory.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no observer of `{T}`",
    note = "a condition is a closure that says what it takes: `|value: &{T}| ..`"
)]
pub trait Observe<T> {
    /// What it remembers from one value to the next.
    type Memory: Memory;

    /// What it remembers before the first value.
    fn initial(&self) -> Self::Memory;

    /// Shows it the next value. Returns whether it says yes.
    fn step(&self, memory: &mut Self::Memory, value: &T) -> bool;
}

/// A type that a checker can store. Every type with these standard traits is one.
pub trait Memory: Clone + Eq + Hash + Debug + Send + Sync + 'static {}

impl<M: Clone + Eq + Hash + Debug + Send + Sync + 'static> Memory for M {}

impl<T, F: Fn(&T) -> bool> Observe<T> for F {
    type Memory = ();

    fn initial(&self) {}

    #[inline]
    fn step(&self, (): &mut (), value: &T) -> bool {
        self(value)
    }
}

/// An observer that remembers a value, which starts as `initial`. `step` gets that value and the one to be judged.
///
/// ```
/// let rises = spin_monitor::watch(0, |highest: &mut u16, &reading: &u16| std::mem::replace(highest, reading) <= reading);
/// let mut monitor = spin_monitor::Monitor::new(rises);
/// assert!(monitor.step(&7).is_ok() && monitor.step(&6).is_err());
/// ```
pub const fn watch<T, M: Memory, F: Fn(&mut M, &T) -> bool>(initial: M, step: F) -> Watch<M, F> {
    Watch { initial, step }
}

/// The observer that [`watch`] makes.
#[derive(Clone, Copy)]
#[must_use = "an observer watches nothing until it is given to a controller or a `Monitor`"]
pub struct Watch<M, F> {
    initial: M,
    step: F,
}

impl<T, M: Memory, F: Fn(&mut M, &T) -> bool> Observe<T> for Watch<M, F> {
    type Memory = M;

    fn initial(&self) -> M {
        self.initial.clone()
    }

    #[inline]
    fn step(&self, memory: &mut M, value: &T) -> bool {
        (self.step)(memory, value)
    }
}
