//! Sleeps and time-outs, named after tokio's.
//!
//! A task can be held up for any time, so a design must be right whenever each of these ends. The checker tries every
//! moment, and the durations only say what you mean. For deadlines that can be relied on, use a [`Timer`](crate::Timer).
//!
//! ```
//! # use spin_dsl::{prelude::*, sync::oneshot, time::{Duration, timeout}};
//! #[proctype]
//! async fn ask() {
//!     let (reply, answer) = oneshot::channel();
//!     spawn!(async move { reply.send(42).unwrap() }); // Panics once the asker has given up.
//!     let _ = timeout(Duration::from_secs(5), answer).await;
//! }
//!
//! let mut model = Model::new();
//! model.spawn(ask());
//! model.check().assert_violated("assertions");
//! ```

use std::ops::{Add, AddAssign};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
pub use std::time::Duration;

use spin_core::rust::{may_suspend, operation};

use self::error::Elapsed;
use crate::sync::choose;
use crate::{Blocking, Passive};

/// Waits for some time.
pub fn sleep(_duration: Duration) -> Sleep {
    Sleep { is_elapsed: false }
}

/// Waits until some time.
pub fn sleep_until(_deadline: Instant) -> Sleep {
    Sleep { is_elapsed: false }
}

/// Runs `future`, and drops it half way if the time is up while it waits.
#[track_caller]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> impl Future<Output = Result<F::Output, Elapsed>> {
    let race = crate::join::first_of(future.into_future(), sleep(duration));
    async { race.await.ok_or(Elapsed) }
}

/// [`timeout`], with a deadline.
#[track_caller]
pub fn timeout_at<F: IntoFuture>(_deadline: Instant, future: F) -> impl Future<Output = Result<F::Output, Elapsed>> {
    timeout(Duration::ZERO, future)
}

/// Ticks again and again.
///
/// # Panics
/// If `period` is zero, as tokio does.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    assert!(!period.is_zero(), "`period` must be non-zero.");
    Interval(())
}

/// The future of [`sleep`]. It can be kept across steps, and stays ready once it has ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use = "nothing happens until this is awaited"]
pub struct Sleep {
    is_elapsed: bool,
}

impl Sleep {
    /// Starts it over.
    pub fn reset(mut self: Pin<&mut Self>, _deadline: Instant) {
        self.is_elapsed = false;
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        ready!(Pin::new(&mut Expiry { is_due: self.is_elapsed, output: () }.perform().at(None)).poll(context));
        self.is_elapsed = true;
        Poll::Ready(())
    }
}

impl Passive for Sleep {}

/// The end of a sleep. It comes eventually, but unless it `is_due`, a poll that may suspend its arm can be too early.
struct Expiry<T> {
    is_due: bool,
    output: T,
}

impl<T> Blocking for Expiry<T> {
    type Output = T;

    fn attempt(self) -> Option<T> {
        operation(|| self.is_due || !may_suspend() || choose([true, false])).then_some(self.output)
    }
}

/// What [`interval`] gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Interval(());

impl Interval {
    /// Waits for the next tick.
    #[track_caller]
    pub fn tick(&mut self) -> impl Passive<Output = Instant> + Unpin {
        Expiry { is_due: false, output: Instant::now() }.perform()
    }

    /// Puts off the next tick.
    pub fn reset(&mut self) {}
}

/// A deadline. There is no clock, so it cannot be read or ordered, and all are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instant(());

impl Instant {
    /// The present.
    pub fn now() -> Self {
        Self(())
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, _: Duration) -> Self {
        self
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, _: Duration) {}
}

/// Why a wait has failed.
pub mod error {
    /// The time of a [`timeout`](super::timeout) is up.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
    #[error("deadline has elapsed")]
    pub struct Elapsed;
}
