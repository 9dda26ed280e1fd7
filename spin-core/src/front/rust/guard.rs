//! Writes through the guard of a lock.
//!
//! A guard has its own copy of the protected value, and *publishes* that to its lock when it is stored or dropped. A step
//! that ends within an edge drops it. So the state shows each write as long as a point comes between any two, which is
//! why there is one at each `&mut` that a guard hands out, and from then on wherever [`may_write`](operation::may_write)
//! is called. A step that passes such a point and changes nothing goes on.

use std::panic::Location;

use super::context::{self, Context, with};
use super::operation::{self, Kind, Outcome as Left, Phase};

/// Whether a guard has been written through.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Dirt {
    /// The lock has the guard's value.
    #[default]
    Clean,
    /// It has been written through in this step, or in the earlier ones of its edge.
    Written,
    /// That happened only after the step was left.
    WrittenAhead,
}

impl Dirt {
    /// Goes before each write. Here and below, `publish` copies the guard's value to its lock, and returns whether that
    /// changed.
    ///
    /// The guard has no other borrow now, so it publishes at once, and the step need not unwind to drop it.
    #[track_caller]
    pub fn mark(&mut self, publish: impl FnOnce() -> bool) {
        if !context::is_active() {
            return;
        }
        if *self == Self::Written {
            std::mem::take(self).retire(publish);
        }
        operation::begin(Kind::Write, Some(Location::caller()));
        let is_left = with(|it| matches!(it.phase, Phase::Left(_)));
        with(|it| it.dirty_guards += u32::from(!is_left));
        *self = if is_left { Self::WrittenAhead } else { Self::Written };
    }

    /// Runs `publish` if the guard has been written through, on the frame that the write belongs to.
    pub fn publish(self, publish: impl FnOnce() -> bool) {
        if self == Self::Clean || !context::is_active() || with(|it| it.is_failing()) {
            return;
        }
        let for_real = |has_changed: bool| {
            with(|it| {
                it.has_changed |= has_changed;
                it.is_private = false;
            })
        };
        match with(|it| it.phase) {
            Phase::Replaying | Phase::Left(Left::Blocked) => {}
            Phase::Left(_) if self == Self::WrittenAhead => {
                context::run_ahead();
                publish();
            }
            Phase::Left(_) => context::on_real_frame(|| for_real(publish())),
            Phase::Live => for_real(publish()),
        }
    }

    /// [`Self::publish`] for a guard that is being dropped.
    pub fn finish(self, publish: impl FnOnce() -> bool) {
        self.retire(publish);
        if self == Self::Written {
            with(|it| it.is_unlocking = it.phase == Phase::Live);
        }
    }

    /// A quiet drop counts too, or an edge would have other points when its operations are skipped on a replay.
    fn retire(self, publish: impl FnOnce() -> bool) {
        self.publish(publish);
        if self == Self::Written {
            with(|it| it.dirty_guards = it.dirty_guards.saturating_sub(1));
        }
    }
}

pub(super) const FORGOTTEN: &str = "a guard that has been written through is never dropped, so its lock cannot learn its \
    value: `forget` it in a statement of its own, in a `#[proctype]`";

/// Has the guards in `value` publish what was written through them.
#[inline]
pub(super) fn publish_guards<T: Clone>(value: &T) {
    let start_publishing = |it: &mut Context| {
        it.is_publishing = it.dirty_guards > 0;
        it.is_publishing
    };
    if std::mem::needs_drop::<T>() && with(start_publishing) {
        let copy = value.clone();
        with(|it| it.is_publishing = false);
        context::quietly(|| drop(copy));
    }
}
