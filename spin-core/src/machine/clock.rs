//! How many ticks can pass in one step, so that timers cost the same in any unit.
//!
//! Let every timer be set to a multiple of some *stride*. Then rounding all the times of a run to such multiples, up or
//! down by one threshold, gives another run with the same steps in the same order (Henzinger, Manna and Pnueli, 1992). What
//! rounding can lose is that a timer is *not yet* due. So time leaps by the stride only as long as nothing depends on that.
//!
//! Fairness could, since it asks whether a process is enabled. But it asks that only of one that moves no more, and if no
//! other sets the timers of that one, they end up the same in both runs.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use spin_engine::facts::raise;

use super::Machine;
use super::techniques::Obstacle;
use super::values::with_commas;

/// What the steps and the properties of a check have so far done with timers.
#[derive(Default)]
pub(crate) struct Clock {
    /// The greatest common divisor of all settings, or 0.
    divisor: AtomicU32,
    has_race: AtomicBool,
    is_read: AtomicBool,
    /// For each timer, one more than the pid that has set it or waited on it, or 0.
    users: Vec<AtomicUsize>,
    is_shared: AtomicBool,
}

/// What a search can tell of time.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TimeVisibility {
    #[default]
    Order,
    /// It is fair to processes.
    Fairness,
    Ticks,
}

impl Clock {
    pub(crate) fn new(timers: usize) -> Self {
        Self { users: (0..timers).map(|_| AtomicUsize::new(0)).collect(), ..Self::default() }
    }

    /// Notes that `pid` sets or waits on the timer with this `index`.
    pub(crate) fn note_use(&self, index: usize, pid: usize) {
        let user = self.users[index].fetch_update(Relaxed, Relaxed, |user| (user == 0).then_some(pid + 1));
        if user.is_err_and(|user| user != pid + 1) {
            raise(&self.is_shared);
        }
    }

    pub(crate) fn note_setting(&self, ticks: u32) {
        fn gcd(a: u32, b: u32) -> u32 {
            if b == 0 { a } else { gcd(b, a % b) }
        }
        _ = self.divisor.fetch_update(Relaxed, Relaxed, |old| Some(gcd(old, ticks)).filter(|&new| new != old));
        // A time-lock may depend on a second timer that is not yet due.
        if ticks == 0 {
            self.note_race();
        }
    }

    /// Notes that something else could have happened, had a timer that is due not been due yet.
    pub(crate) fn note_race(&self) {
        // With one timer, there is nothing to tell its time by.
        if self.users.len() > 1 {
            raise(&self.has_race);
        }
    }

    /// Notes that a property has read the ticks that a timer has left.
    pub(crate) fn note_read(&self) {
        raise(&self.is_read);
    }

    /// The stride for a search that `sees` so much, or why it must be 1. It is `None` if that loses nothing.
    pub(crate) fn stride(&self, sees: TimeVisibility) -> Option<Result<u32, Obstacle>> {
        Some(match self.divisor.load(Relaxed) {
            0 | 1 => return None,
            _ if sees == TimeVisibility::Ticks => Err(Obstacle::Ticks),
            _ if sees == TimeVisibility::Fairness && self.is_shared.load(Relaxed) => Err(Obstacle::SharedTimer),
            _ if self.is_read.load(Relaxed) => Err(Obstacle::TimerRead),
            _ if self.has_race.load(Relaxed) => Err(Obstacle::TimerRace),
            divisor => Ok(divisor),
        })
    }
}

impl Machine {
    pub(crate) fn clock(&self) -> Option<&Clock> {
        self.environment.as_ref().map(|environment| &environment.clock)
    }
}

/// What a trace says of so many `ticks`.
pub(crate) fn passing(ticks: u64) -> String {
    if ticks == 1 { "(a tick passes)".to_owned() } else { format!("({} ticks pass)", with_commas(ticks)) }
}
