//! What the observers of a controller watch.

use core::ops::Deref;

/// One call of a controller's `step`.
///
/// It dereferences to the state in which it begins, so `cycle.mode` is `cycle.before.mode`. A condition written that
/// way sees every state of a run, the initial one included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cycle<S, I, O> {
    /// The state before the call.
    pub before: S,
    /// What `step` was given.
    pub input: I,
    /// What it returned.
    pub output: O,
    /// The state that it left.
    pub after: S,
}

impl<S: Clone, I: Clone, O> Cycle<S, I, O> {
    /// Runs `step` on `state`, and tells what happened.
    #[inline]
    pub fn run(state: &mut S, input: I, step: impl FnOnce(&mut S, I) -> O) -> Self {
        let before = state.clone();
        let output = step(state, input.clone());
        Self { before, input, output, after: state.clone() }
    }
}

impl<S, I, O> Deref for Cycle<S, I, O> {
    type Target = S;

    #[inline]
    fn deref(&self) -> &S {
        &self.before
    }
}
