//! The operators of past-time temporal logic. Each needs one bit of memory.

use super::boxed;
use crate::Observer;

/// `p` held one step ago. This is false in state 0.
pub fn previous<I: 'static>(p: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::previous(p.into()))
}

/// `p` holds now, or did in some earlier state.
pub fn once<I: 'static>(p: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::once(p.into()))
}

/// `p` holds now, and did in every earlier state.
pub fn historically<I: 'static>(p: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::historically(p.into()))
}

/// `q` holds now or did in some earlier state, and `p` has held in every state after that one.
pub fn since<I: 'static>(p: impl Into<Observer<I>>, q: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::since(p.into(), q.into()))
}

/// `p` holds now, and did not one step ago. In state 0 this is `p`.
pub fn rose<I: 'static>(p: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::rose(p.into()))
}

/// `p` held one step ago, and does not now. This is false in state 0.
pub fn fell<I: 'static>(p: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::fell(p.into()))
}

/// If `p` holds now, so does `q`.
pub fn implies<I: 'static>(p: impl Into<Observer<I>>, q: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::implies(p.into(), q.into()))
}
