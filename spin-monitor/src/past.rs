//! The operators of past-time temporal logic. Each needs one bit of memory.

use core::mem;

use crate::gate::{Gate, Logic, gate};

/// `p` held one step ago. This is false of the first value.
pub const fn previous<P>(p: P) -> Gate<(P,), bool, impl Logic<bool, 1>> {
    gate((p,), false, |held, [p]| mem::replace(held, p))
}

/// `p` holds now, or did at some earlier step.
pub const fn once<P>(p: P) -> Gate<(P,), bool, impl Logic<bool, 1>> {
    gate((p,), false, |seen: &mut bool, [p]| {
        *seen |= p;
        *seen
    })
}

/// `p` holds now, and did at every earlier step.
pub const fn historically<P>(p: P) -> Gate<(P,), bool, impl Logic<bool, 1>> {
    gate((p,), true, |holds: &mut bool, [p]| {
        *holds &= p;
        *holds
    })
}

/// `q` holds now or did at some earlier step, and `p` has held at every step after that one.
pub const fn since<P, Q>(p: P, q: Q) -> Gate<(P, Q), bool, impl Logic<bool, 2>> {
    gate((p, q), false, |holds: &mut bool, [p, q]| {
        *holds = q || p && *holds;
        *holds
    })
}

/// `p` holds now, and did not one step ago. Of the first value this is `p`.
pub const fn rose<P>(p: P) -> Gate<(P,), bool, impl Logic<bool, 1>> {
    gate((p,), false, |held: &mut bool, [p]| !mem::replace(held, p) && p)
}

/// `p` held one step ago, and does not now. This is false of the first value.
pub const fn fell<P>(p: P) -> Gate<(P,), bool, impl Logic<bool, 1>> {
    gate((p,), false, |held: &mut bool, [p]| mem::replace(held, p) && !p)
}
