//! The requirements that come up again and again.

use super::{anything, gate, implies, once};
use crate::Observer;

/// Bounded response: whenever `trigger` holds, `response` does in that state or in one of the next `steps`.
///
/// The steps of all processes count, as do the repeats of a system that has stopped.
pub fn within<I: 'static>(
    steps: u32,
    trigger: impl Into<Observer<I>>,
    response: impl Into<Observer<I>>,
) -> Observer<I> {
    within_ticks(steps, anything(), trigger, response)
}

/// Like [`within`], counting only the steps to a state in which `tick` holds. The state of the last tick is in time.
pub fn within_ticks<I: 'static>(
    ticks: u32,
    tick: impl Into<Observer<I>>,
    trigger: impl Into<Observer<I>>,
    response: impl Into<Observer<I>>,
) -> Observer<I> {
    // Only the oldest trigger matters, since a response answers them all.
    // The memory is 0, or one more than the ticks that are left: a plain number is not interned.
    gate([tick.into(), trigger.into(), response.into()], 0, move |memory: &mut u32, [tick, trigger, response]| {
        let pending = memory.checked_sub(1).map(|left| left.saturating_sub(tick.into())).or(trigger.then_some(ticks));
        let left = pending.filter(|_| !response);
        *memory = left.map_or(0, |left| left.saturating_add(1));
        left != Some(0)
    })
}

/// Bounded invariance: whenever `trigger` holds, `condition` does in that state and in each of the next `steps`.
pub fn lasts<I: 'static>(
    steps: u32,
    trigger: impl Into<Observer<I>>,
    condition: impl Into<Observer<I>>,
) -> Observer<I> {
    lasts_ticks(steps, anything(), trigger, condition)
}

/// Like [`lasts`], counting only the steps to a state in which `tick` holds. The state of the last tick is included.
pub fn lasts_ticks<I: 'static>(
    ticks: u32,
    tick: impl Into<Observer<I>>,
    trigger: impl Into<Observer<I>>,
    condition: impl Into<Observer<I>>,
) -> Observer<I> {
    gate([tick.into(), trigger.into(), condition.into()], 0, move |left: &mut u32, [tick, trigger, condition]| {
        let is_due = trigger || *left > 0;
        *left = if trigger { ticks } else { left.saturating_sub(tick.into()) };
        condition || !is_due
    })
}

/// Precedence: `effect` holds only if `cause` does in that state, or did in an earlier one.
pub fn precedes<I: 'static>(cause: impl Into<Observer<I>>, effect: impl Into<Observer<I>>) -> Observer<I> {
    implies(effect, once(cause))
}

/// Stability: once `p` holds, it goes on holding.
pub fn stable<I: 'static>(p: impl Into<Observer<I>>) -> Observer<I> {
    stable_until(p, !anything())
}

/// Once `p` holds, it goes on holding up to a state in which `release` does. It may end in that state or in the next.
pub fn stable_until<I: 'static>(p: impl Into<Observer<I>>, release: impl Into<Observer<I>>) -> Observer<I> {
    gate([p.into(), release.into()], false, |is_due, [p, release]| {
        !std::mem::replace(is_due, p && !release) || p || release
    })
}

/// The latest step has left `value` as it was. This is true in state 0.
pub fn unchanged<I: 'static, T: PartialEq>(value: impl Fn(&I) -> T + Send + Sync + 'static) -> Observer<I> {
    Observer::over((), move |(), before, after| value(before) == value(after))
}
