//! The requirements that come up again and again.

use core::mem;

use crate::gate::{Gate, Logic, gate};
use crate::{Memory, Observe, watch};

/// Bounded response: whenever `trigger` holds, `response` does then or at one of the next `steps`.
pub const fn within<P, Q>(steps: u32, trigger: P, response: Q) -> Gate<(P, Q), u32, impl Logic<u32, 2>> {
    gate((trigger, response), 0, move |memory, [trigger, response]| responds(steps, memory, [true, trigger, response]))
}

/// Like [`within`], counting only the steps at which `tick` holds. The step of the last tick is in time.
pub const fn within_ticks<T, P, Q>(
    ticks: u32,
    tick: T,
    trigger: P,
    response: Q,
) -> Gate<(T, P, Q), u32, impl Logic<u32, 3>> {
    gate((tick, trigger, response), 0, move |memory, answers| responds(ticks, memory, answers))
}

/// Only the oldest trigger matters, since a response answers them all. The `memory` is 0, or one more than the ticks
/// that are left: a checker stores a plain number as it is.
#[inline]
fn responds(ticks: u32, memory: &mut u32, [tick, trigger, response]: [bool; 3]) -> bool {
    let pending = memory.checked_sub(1).map(|left| left.saturating_sub(tick.into())).or(trigger.then_some(ticks));
    let left = pending.filter(|_| !response);
    *memory = left.map_or(0, |left| left.saturating_add(1));
    left != Some(0)
}

/// Bounded invariance: whenever `trigger` holds, `condition` does then and at each of the next `steps`.
pub const fn lasts<P, Q>(steps: u32, trigger: P, condition: Q) -> Gate<(P, Q), u32, impl Logic<u32, 2>> {
    gate((trigger, condition), 0, move |left, [trigger, condition]| endures(steps, left, [true, trigger, condition]))
}

/// Like [`lasts`], counting only the steps at which `tick` holds. The step of the last tick is included.
pub const fn lasts_ticks<T, P, Q>(
    ticks: u32,
    tick: T,
    trigger: P,
    condition: Q,
) -> Gate<(T, P, Q), u32, impl Logic<u32, 3>> {
    gate((tick, trigger, condition), 0, move |left, answers| endures(ticks, left, answers))
}

#[inline]
fn endures(ticks: u32, left: &mut u32, [tick, trigger, condition]: [bool; 3]) -> bool {
    let is_due = trigger || *left > 0;
    *left = if trigger { ticks } else { left.saturating_sub(tick.into()) };
    condition || !is_due
}

/// Precedence: `effect` holds only if `cause` does then, or did earlier.
pub const fn precedes<P, Q>(cause: P, effect: Q) -> Gate<(P, Q), bool, impl Logic<bool, 2>> {
    gate((cause, effect), false, |is_caused: &mut bool, [cause, effect]| {
        *is_caused |= cause;
        *is_caused || !effect
    })
}

/// Stability: once `p` holds, it goes on holding.
pub const fn stable<P>(p: P) -> Gate<(P,), bool, impl Logic<bool, 1>> {
    gate((p,), false, |is_due, [p]| stays(is_due, [p, false]))
}

/// Once `p` holds, it goes on holding up to a step at which `release` does. It may end at that step or at the next.
pub const fn stable_until<P, Q>(p: P, release: Q) -> Gate<(P, Q), bool, impl Logic<bool, 2>> {
    gate((p, release), false, stays)
}

#[inline]
fn stays(is_due: &mut bool, [p, release]: [bool; 2]) -> bool {
    !mem::replace(is_due, p && !release) || p || release
}

/// `part` of the value is as it was one step ago. This is true of the first value.
pub const fn unchanged<T, M: Memory>(part: impl Fn(&T) -> M) -> impl Observe<T, Memory = Option<M>> {
    watch(None, move |latest: &mut Option<M>, value: &T| {
        let earlier = latest.replace(part(value));
        earlier.is_none() || earlier == *latest
    })
}
