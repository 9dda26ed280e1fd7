//! The requirements that come up again and again.

use super::boxed;
use crate::Observer;

/// Bounded response: whenever `trigger` holds, `response` does in that state or in one of the next `steps`.
///
/// The steps of all processes count, as do the repeats of a system that has stopped.
pub fn within<I: 'static>(
    steps: u32,
    trigger: impl Into<Observer<I>>,
    response: impl Into<Observer<I>>,
) -> Observer<I> {
    boxed(spin_monitor::within(steps, trigger.into(), response.into()))
}

/// Like [`within`], counting only the steps to a state in which `tick` holds. The state of the last tick is in time.
pub fn within_ticks<I: 'static>(
    ticks: u32,
    tick: impl Into<Observer<I>>,
    trigger: impl Into<Observer<I>>,
    response: impl Into<Observer<I>>,
) -> Observer<I> {
    boxed(spin_monitor::within_ticks(ticks, tick.into(), trigger.into(), response.into()))
}

/// Bounded invariance: whenever `trigger` holds, `condition` does in that state and in each of the next `steps`.
pub fn lasts<I: 'static>(
    steps: u32,
    trigger: impl Into<Observer<I>>,
    condition: impl Into<Observer<I>>,
) -> Observer<I> {
    boxed(spin_monitor::lasts(steps, trigger.into(), condition.into()))
}

/// Like [`lasts`], counting only the steps to a state in which `tick` holds. The state of the last tick is included.
pub fn lasts_ticks<I: 'static>(
    ticks: u32,
    tick: impl Into<Observer<I>>,
    trigger: impl Into<Observer<I>>,
    condition: impl Into<Observer<I>>,
) -> Observer<I> {
    boxed(spin_monitor::lasts_ticks(ticks, tick.into(), trigger.into(), condition.into()))
}

/// Precedence: `effect` holds only if `cause` does in that state, or did in an earlier one.
pub fn precedes<I: 'static>(cause: impl Into<Observer<I>>, effect: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::precedes(cause.into(), effect.into()))
}

/// Stability: once `p` holds, it goes on holding.
pub fn stable<I: 'static>(p: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::stable(p.into()))
}

/// Once `p` holds, it goes on holding up to a state in which `release` does. It may end in that state or in the next.
pub fn stable_until<I: 'static>(p: impl Into<Observer<I>>, release: impl Into<Observer<I>>) -> Observer<I> {
    boxed(spin_monitor::stable_until(p.into(), release.into()))
}

/// The latest step has left `value` as it was. This is true in state 0.
pub fn unchanged<I: 'static, T: PartialEq>(value: impl Fn(&I) -> T + Send + Sync + 'static) -> Observer<I> {
    Observer::over((), move |(), before, after| value(before) == value(after))
}
