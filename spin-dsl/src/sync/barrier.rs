//! A meeting point for a fixed number of processes.

use spin_core::rust::memory::{Outlet, Synchronisation};
use spin_core::rust::{Budget, Handle, Object, Owner};

use super::wait::{Sleepers, Ticket, Wait, Waiter};
use super::{notice, shown_as, signal};
use crate::Model;

/// A handle to a barrier, like std's. It can be used again and again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Barrier(Handle<Meeting>);

shown_as!("", Barrier, 0);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Meeting {
    size: usize,
    /// This still counts a process that was stopped while it waited.
    arrived: usize,
    waiting: Sleepers,
}

impl Meeting {
    fn of(size: usize) -> Self {
        Self { size, arrived: 0, waiting: Sleepers::default() }
    }
}

impl Object for Meeting {
    type Claim = Ticket;
    type Remains = ();
    const KIND: &'static str = "barrier";
    const SYNCHRONISATION: Synchronisation = Synchronisation::Never;

    fn release(&mut self, waiter: &Ticket) {
        self.waiting.remove(waiter);
    }
}

impl Model {
    /// Adds a barrier for `size` processes.
    pub fn barrier(&mut self, name: impl Into<String>, size: usize) -> Barrier {
        Barrier(self.object(name, Meeting::of(size)))
    }
}

impl Barrier {
    /// Creates a barrier for `size` processes, in a process.
    #[track_caller]
    pub fn new(size: usize) -> Self {
        Self(Handle::new(Meeting::of(size)))
    }

    /// Waits until enough processes have arrived. The last of them is the leader.
    #[track_caller]
    pub fn wait(&self) -> impl Future<Output = BarrierWaitResult> {
        Wait::new(self)
    }
}

impl Waiter for &Barrier {
    type Output = BarrierWaitResult;
    type Place = Handle<Meeting>;
    const BUDGETS: [Budget; 2] = [Budget::Unused, Budget::Spent];

    fn take(&self, place: Option<&Self::Place>) -> Option<BarrierWaitResult> {
        match place.and_then(|it| it.claim.as_ref()) {
            ticket @ Some(_) => {
                notice(&self.0, Outlet::Main, |it| it.waiting.is_woken(ticket)).then_some(BarrierWaitResult(false))
            }
            None => notice(&self.0, Outlet::Main, |it| it.arrived + 1 >= it.size).then(|| {
                signal(&self.0, |it| {
                    it.arrived = 0;
                    it.waiting.wake(None);
                });
                BarrierWaitResult(true)
            }),
        }
    }

    fn join(&self) -> Option<Self::Place> {
        let process = Owner::current();
        signal(&self.0, |it| it.arrived += 1);
        Some(self.0.claiming(self.0.update(|it| it.waiting.add(&process, false))))
    }

    fn waits_for(&self, _: Option<&Self::Place>) -> String {
        format!(
            "{} more at the barrier `{self:?}`",
            self.0.read(|meeting| meeting.size.saturating_sub(meeting.arrived))
        )
    }
}

/// What [`Barrier::wait`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BarrierWaitResult(bool);

impl BarrierWaitResult {
    /// Whether this is the one process of its meeting that leads.
    pub fn is_leader(&self) -> bool {
        self.0
    }
}
