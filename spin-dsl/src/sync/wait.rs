//! The two kinds of future that the primitives are made of: one that only waits, and one that takes a place in a line.

use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use spin_core::rust::resource::quietly;
use spin_core::rust::{Budget, Owner, digest, keep_waiting, operation};

use crate::{Blocking, Performing, Value};

/// An operation on `subject`. It is possible when `attempt` gives `Some`, and otherwise `waits_for` something.
#[track_caller]
pub(crate) fn waiting<S, T: Value>(
    subject: S,
    attempt: fn(&S) -> Option<T>,
    waits_for: fn(&S) -> String,
) -> Performing<impl Blocking<Output = T>> {
    settling(subject, attempt, waits_for, |_, output| output)
}

/// [`waiting`], and then what changes the subject itself. Unlike the operation, `settle` runs again in each replay.
#[track_caller]
pub(crate) fn settling<S, T: Value, U>(
    subject: S,
    attempt: fn(&S) -> Option<T>,
    waits_for: fn(&S) -> String,
    settle: fn(S, T) -> U,
) -> Performing<impl Blocking<Output = U>> {
    Waiting { subject, attempt, waits_for, settle }.perform()
}

struct Waiting<S, T, U> {
    subject: S,
    attempt: fn(&S) -> Option<T>,
    waits_for: fn(&S) -> String,
    settle: fn(S, T) -> U,
}

impl<S, T: Value, U> Blocking for Waiting<S, T, U> {
    type Output = U;

    fn attempt(self) -> Option<U> {
        operation(|| (self.attempt)(&self.subject)).map(|output| (self.settle)(self.subject, output))
    }

    fn waits_for(&self) -> Option<String> {
        Some((self.waits_for)(&self.subject))
    }
}

/// What a [`Wait`] is for. Its methods run within one operation.
pub(crate) trait Waiter: Clone {
    type Output: Value;
    /// Dropping it leaves the line.
    type Place: Value;
    /// The part that it takes in tokio's budget before it has a place, and after.
    const BUDGETS: [Budget; 2] = [Budget::Spent; 2];

    /// Goes ahead, if it can from that `place` or from the end of the line.
    fn take(&self, place: Option<&Self::Place>) -> Option<Self::Output>;

    /// Takes a place in the line, unless it waits without one.
    fn join(&self) -> Option<Self::Place>;

    fn waits_for(&self, place: Option<&Self::Place>) -> String;
}

/// The future of a [`Waiter`]. It can be stored if that can.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Wait<W: Waiter> {
    state: Option<(W, Option<W::Place>)>,
    caller: &'static Location<'static>,
}

impl<W: Waiter> Wait<W> {
    #[track_caller]
    pub(crate) fn new(waiter: W) -> Self {
        Self::at(Location::caller(), waiter)
    }

    pub(super) fn at(caller: &'static Location<'static>, waiter: W) -> Self {
        Self { state: Some((waiter, None)), caller }
    }

    /// Its waiter, unless it has ended.
    pub(super) fn waiter(&self) -> Option<&W> {
        self.state.as_ref().map(|(waiter, _)| waiter)
    }

    fn state(&self) -> &(W, Option<W::Place>) {
        self.state.as_ref().expect("a future is polled after it has ended")
    }

    /// The output, in the operation that also gives up all that the future holds, or else a new place.
    fn attempt(&self) -> Option<Result<W::Output, W::Place>> {
        let (waiter, place) = self.state();
        match waiter.take(place.as_ref()) {
            Some(output) => {
                // Dropping a quiet clone gives up the place within this operation. `settle` then forgets the original.
                drop(quietly(|| self.state.clone()));
                Some(Ok(output))
            }
            None if place.is_none() => waiter.join().map(Err),
            None => None,
        }
    }

    fn settle(&mut self, outcome: Result<W::Output, W::Place>) -> Option<W::Output> {
        quietly(|| match (self.state.take(), outcome) {
            (_, Ok(output)) => Some(output),
            (state, Err(place)) => {
                self.state = state.map(|(waiter, _)| (waiter, Some(place)));
                None
            }
        })
    }
}

impl<W: Waiter> Unpin for Wait<W> {}

impl<W: Waiter> Future for Wait<W> {
    type Output = W::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<W::Output> {
        loop {
            let (caller, budget) = (self.caller, W::BUDGETS[usize::from(self.state().1.is_some())]);
            let waits_for = |it: &&mut Self| it.state().0.waits_for(it.state().1.as_ref());
            let operation = settling(&mut *self, |it| it.attempt(), waits_for, Self::settle);
            if let Some(output) = ready!(Pin::new(&mut operation.at(Some(caller)).with_budget(budget)).poll(context)) {
                return Poll::Ready(output);
            }
            ready!(keep_waiting());
        }
    }
}

impl<W: Waiter + fmt::Debug> fmt::Debug for Wait<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.state {
            Some((waiter, None)) => write!(f, "wait for {waiter:?}"),
            Some((waiter, Some(_))) => write!(f, "wait in line for {waiter:?}"),
            None => f.write_str("ended wait"),
        }
    }
}

/// Makes a type around a [`Wait`] the future of it.
macro_rules! future {
    ($ty:ident $(<$parameter:ident>)? => $output:ty) => {
        impl$(<$parameter: crate::Value>)? Future for $ty$(<$parameter>)? {
            type Output = $output;

            fn poll(mut self: std::pin::Pin<&mut Self>, context: &mut std::task::Context<'_>) -> std::task::Poll<$output> {
                std::pin::Pin::new(&mut self.0).poll(context)
            }
        }

        crate::sync::shown_as!("", $ty$(<$parameter>)?, 0);
    };
}
pub(super) use future;

/// Names a place in a [`Line`]. A process may have several.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Ticket(Owner, u8);

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Ticket {
    fn new(owner: &Owner, is_taken: impl Fn(&Self) -> bool) -> Self {
        let ticket = (0..=u8::MAX).map(|number| Self(owner.clone(), number)).find(|ticket| !is_taken(ticket));
        ticket.expect("a process waits over 256 times for one thing: some futures are never dropped")
    }
}

/// Those who wait to be woken, in no order that matters, each with whether it has been.
#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Sleepers(Vec<(Ticket, bool)>);

impl Sleepers {
    pub(super) fn add(&mut self, owner: &Owner, is_woken: bool) -> Ticket {
        let ticket = Ticket::new(owner, |ticket| self.0.iter().any(|(taken, _)| taken == ticket));
        self.0.push((ticket.clone(), is_woken));
        self.sort();
        ticket
    }

    fn sort(&mut self) {
        self.0.sort_by_key(|(ticket, _)| digest(ticket));
    }

    pub(super) fn remove(&mut self, ticket: &Ticket) {
        self.0.retain(|(it, _)| it != ticket);
    }

    pub(super) fn asleep(&self) -> Vec<Ticket> {
        self.0.iter().filter(|(_, is_woken)| !is_woken).map(|(ticket, _)| ticket.clone()).collect()
    }

    pub(super) fn is_woken(&self, ticket: Option<&Ticket>) -> bool {
        self.0.iter().any(|(it, is_woken)| *is_woken && Some(it) == ticket)
    }

    /// Wakes the one with this `ticket`, or else all.
    pub(super) fn wake(&mut self, ticket: Option<&Ticket>) {
        self.0.iter_mut().for_each(|(it, is_woken)| *is_woken |= ticket.is_none_or(|ticket| ticket == it));
    }
}

/// Symmetry renames processes in a clone, which must then be sorted again.
impl Clone for Sleepers {
    fn clone(&self) -> Self {
        let mut clone = Self(self.0.clone());
        clone.sort();
        clone
    }
}

impl fmt::Debug for Sleepers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.asleep()).finish()
    }
}

/// Those who wait for permits, first come first served, each with the number that it wants.
///
/// Tokio hands permits to its waiters as they come free. Here they stay where they are, and count as taken for all who
/// stand further back. So a waiter that leaves the line passes them on.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Line(Vec<(Ticket, usize)>);

impl fmt::Debug for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(ticket, _)| ticket)).finish()
    }
}

impl Line {
    pub(super) fn join(&mut self, owner: &Owner, count: usize) -> Ticket {
        let ticket = Ticket::new(owner, |ticket| self.0.iter().any(|(taken, _)| taken == ticket));
        self.0.push((ticket.clone(), count));
        ticket
    }

    pub(super) fn leave(&mut self, ticket: &Ticket) {
        self.0.retain(|(it, _)| it != ticket);
    }

    pub(super) fn truncate(&mut self, places: usize) {
        self.0.truncate(places);
    }

    /// The places before `ticket`, or all of them.
    pub(super) fn before(&self, ticket: Option<&Ticket>) -> impl Iterator<Item = &(Ticket, usize)> {
        self.0.iter().take_while(move |(it, _)| Some(it) != ticket)
    }

    /// How many of the `free` permits they leave.
    pub(super) fn left_for(&self, ticket: Option<&Ticket>, free: usize) -> usize {
        self.before(ticket).fold(free, |left, (_, count)| left.saturating_sub(*count))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
