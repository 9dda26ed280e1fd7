//! Several futures in one process: what `select!`, `join!` and `timeout` have in common.
//!
//! A real task polls its arms in rounds, and most polls find that nothing has changed. Those are left out here, so
//! that the log stays finite and a process whose arms all wait is blocked. Each poll follows a *pick*, which is a point.
//! An arm is polled in one of two ways:
//!
//! - If it is *stale*, it is polled as a runtime would: an operation that cannot go ahead *suspends* it.
//! - Otherwise it *must advance*: the step is blocked unless the operation that it waits at goes ahead.
//!
//! A combinator within an arm is polled in the same two ways. If that arm is stale it runs one real *round*, and
//! otherwise it makes one pick.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker, ready};

use super::blocking::{self, FOREIGN_FUTURE};
use super::context::{self, with};
use super::log::{Entry, Origin, Retry};
use super::operation::{self, Kind, Nested, Phase};

/// The most arms that a combinator may have.
const MAX_ARMS: usize = Arms::BITS as usize;

/// A set of arms, by their indices.
pub(super) type Arms = u64;

/// In which order a runtime polls the arms.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Each round starts anywhere.
    Any,
    /// Each round starts with the first arm.
    Biased,
    /// The first round does, and later ones start anywhere.
    Join,
}

/// An arm, which keeps its output.
pub trait Pollable {
    /// Polls its future.
    fn poll_arm(&mut self, context: &mut Context<'_>) -> Poll<()>;
}

/// An arm with nothing to wait for.
impl Pollable for () {
    fn poll_arm(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }
}

/// Decides which arm is polled next.
pub struct Combinator {
    order: Order,
    origin: Origin,
    /// The futures that have not ended, and those of them that never will.
    live: Arms,
    dormant: Arms,
    /// The futures that may do something when they are polled, even if nothing that they wait for has happened.
    stale: Arms,
    /// The futures to which a poll does nothing, unless it ends them.
    passive: Arms,
    /// The arms that are only picked here, and tried by the caller. The `fallback` is picked once no future is live.
    pub(super) guarded: Arms,
    pub(super) fallback: Arms,
    /// The arm that the next pick must be, if that is settled. No other pick is of a guarded arm.
    pub(super) intent: Option<usize>,
    /// Whether the `select!` has a location of its own, with an edge for each arm.
    pub(super) is_cut: bool,
    /// The arm after the one that was polled last.
    cursor: u32,
    /// The arms that are still to be polled before it suspends, while it is polled as part of an arm.
    round: Option<Arms>,
}

impl Combinator {
    /// A combinator of this many futures, on behalf of the user's code at `caller`.
    #[track_caller]
    pub fn new(order: Order, futures: usize) -> Self {
        context::check_operation();
        assert!(futures <= MAX_ARMS, "there can be at most {MAX_ARMS} arms");
        let mut combinator = Self {
            order,
            origin: Some(std::panic::Location::caller()),
            live: 0,
            dormant: 0,
            stale: 0,
            passive: 0,
            guarded: 0,
            fallback: 0,
            intent: None,
            is_cut: false,
            cursor: 0,
            round: None,
        };
        (0..futures).for_each(|arm| combinator.add(arm, false));
        combinator
    }

    pub(super) fn add(&mut self, arm: usize, is_passive: bool) {
        self.live |= 1 << arm;
        self.passive |= Arms::from(is_passive) << arm;
        self.stale |= Arms::from(!is_passive || self.order != Order::Any) << arm;
    }

    /// The next of `arms` to end, or `None` once all have.
    pub fn poll_next(&mut self, arms: &mut [&mut dyn Pollable]) -> Poll<Option<usize>> {
        loop {
            if self.live | self.guarded | self.fallback == 0 {
                return Poll::Ready(None);
            }
            let is_nested = with(|it| it.combinators > 0);
            let opens_round = is_nested && self.round.is_none() && !with(|it| it.must_advance);
            if opens_round {
                (self.round, self.cursor) = (Some(self.live & !self.dormant), 0);
            }
            let candidates = self.candidates(opens_round);
            if candidates == 0 && self.round.take().is_some() {
                return blocking::suspend();
            }
            let arm = ready!(self.pick(candidates));
            if self.live >> arm & 1 == 0 {
                return Poll::Ready(Some(arm));
            }
            let must_advance = self.round.is_none() && self.stale >> arm & 1 == 0;
            if is_nested {
                let later = if self.order == Order::Biased { self.live & !self.dormant & Arms::MAX << arm } else { 0 };
                self.round = Some(self.round.unwrap_or(later) & !(1 << arm));
            }
            if ready!(self.poll_arm(arm, arms[arm], must_advance)) {
                return Poll::Ready(Some(arm));
            }
        }
    }

    /// Goes where the wait is over.
    pub fn finish(&self) {
        with(|it| it.has_waited |= it.combinators == 0 && it.phase == Phase::Live);
    }

    fn candidates(&self, opens_round: bool) -> Arms {
        let (futures, fallback) = (self.live & !self.dormant, if self.live == 0 { self.fallback } else { 0 });
        let from_cursor = |arms: Arms| arms.rotate_right(self.cursor);
        let up_to_first = |arms: Arms| (arms ^ arms.wrapping_sub(1)).rotate_left(self.cursor);
        fallback
            | match (self.round, self.order) {
                (Some(round), Order::Any) if opens_round => round,
                (Some(round), _) => round & up_to_first(from_cursor(round)),
                (None, _) if self.stale == 0 => futures | self.guarded,
                // No second round starts before the first is over.
                (None, Order::Any) => self.stale | futures & self.passive | self.guarded,
                (None, Order::Join) => self.stale & up_to_first(from_cursor(self.stale)),
                // An arm that is not stale was pending when it was last polled, and that poll can stand for one now.
                (None, Order::Biased) => (futures | self.guarded) & up_to_first(from_cursor(self.stale)),
            }
    }

    fn pick(&mut self, candidates: Arms) -> Poll<usize> {
        let here = Retry::here();
        if with(|it| it.combinators == 0) {
            with(|it| (it.last_pick, it.spent) = (Some(here), 0));
        }
        if !operation::begin(Kind::Pick, self.origin) {
            return blocking::leave();
        }
        let allowed = match self.intent.filter(|_| self.round.is_none() && with(|it| it.phase == Phase::Live)) {
            Some(arm) => candidates & 1 << arm,
            None => candidates & !self.guarded,
        };
        let choose = || {
            let mut arms = (0..Arms::BITS).filter(|arm| allowed >> arm & 1 != 0);
            let count = allowed.count_ones() as usize;
            arms.nth(context::choose(count)).map(Entry::Choice)
        };
        match operation::logged(None, choose) {
            Some(Entry::Choice(arm)) if candidates >> arm & 1 != 0 => {
                with(|it| {
                    if self.is_cut
                        && let Some(branches) = &mut it.branches
                    {
                        branches.taken = arm as usize;
                    }
                });
                Poll::Ready(arm as usize)
            }
            Some(_) => operation::differs(),
            None if candidates == 0 => blocking::hang(),
            None => blocking::block(),
        }
    }

    /// Gives whether the `arm` with this `index` has ended, unless the step has been left.
    fn poll_arm(&mut self, index: usize, arm: &mut dyn Pollable, must_advance: bool) -> Poll<bool> {
        let advances = with(|it| it.advances);
        let polled = poll_within(arm, must_advance, Waker::noop());
        let (is_suspended, is_pending, is_left, has_advanced) = with(|it| {
            // The next pick is a step of its own.
            it.has_chosen |= it.phase == Phase::Live;
            let is_left = matches!(it.phase, Phase::Left(_));
            (std::mem::take(&mut it.is_suspended), it.is_pending, is_left, it.advances != advances)
        });
        match polled {
            Poll::Ready(()) if is_suspended || is_pending => operation::refuse(self.origin, operation::SEVERAL_FUTURES),
            Poll::Ready(()) => self.live &= !(1 << index),
            Poll::Pending if is_pending || is_left => return blocking::leave(),
            Poll::Pending if is_suspended => {}
            Poll::Pending if is_dormant(|waker| poll_within(arm, false, waker).is_pending()) => {
                self.dormant |= 1 << index
            }
            Poll::Pending => operation::refuse(self.origin, FOREIGN_FUTURE),
        }
        if has_advanced && self.order == Order::Biased {
            self.stale = self.live & !self.dormant;
        }
        self.stale &= !(1 << index);
        self.cursor = (index as u32 + 1) % Arms::BITS;
        Poll::Ready(polled.is_ready())
    }
}

/// Polls `arm` as a part of a combinator.
pub(super) fn poll_within(arm: &mut dyn Pollable, must_advance: bool, waker: &Waker) -> Poll<()> {
    let _nested = Nested::new(|it| &mut it.combinators);
    with(|it| it.must_advance = must_advance);
    let polled = arm.poll_arm(&mut Context::from_waker(waker));
    with(|it| it.must_advance = false);
    polled
}

/// Whether a future that waits for nothing of the model's waits for nothing at all, as `std::future::pending` does. That
/// shows if it is polled again, by `is_pending`.
pub(super) fn is_dormant(is_pending: impl FnOnce(&Waker) -> bool) -> bool {
    #[derive(Default)]
    struct Alarm(AtomicBool);

    impl Wake for Alarm {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    let (alarm, points) = (Arc::<Alarm>::default(), with(|it| it.points));
    let is_pending = is_pending(&alarm.clone().into());
    is_pending && with(|it| it.points == points) && Arc::into_inner(alarm).is_some_and(|it| !it.0.into_inner())
}
