//! A meeting point for a fixed number of processes.

use spin_core::rust::{Handle, Object, Owner, Owners};

use super::{Steps, shown_as, two_steps, waiting};
use crate::{Model, Operation};

/// A handle to a barrier, like std's. It can be used again and again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Barrier(Handle<Meeting>);

shown_as!("", Barrier, 0);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Meeting {
    size: usize,
    /// This still counts a process that was stopped while it waited.
    arrived: usize,
    waiting: Owners,
}

impl Meeting {
    fn of(size: usize) -> Self {
        Self { size, arrived: 0, waiting: Owners::default() }
    }
}

impl Object for Meeting {
    type Claim = Owner;
    type Remains = ();
    const KIND: &'static str = "barrier";

    fn release(&mut self, waiter: &Owner) {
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
    pub fn wait(&self) -> Steps<impl Future<Output = BarrierWaitResult> + use<>> {
        let barrier = self.clone();
        two_steps(|| barrier.arrive(), |(barrier, is_leader)| barrier.leave(is_leader))
    }

    /// Gives a handle to wait with, and whether the meeting is now complete.
    fn arrive(self) -> (Self, bool) {
        let process = Owner::current();
        let is_complete = self.0.update(|meeting| {
            meeting.arrived += 1;
            meeting.waiting.insert(&process);
            if meeting.arrived >= meeting.size {
                *meeting = Meeting::of(meeting.size);
            }
            meeting.arrived == 0
        });
        (Self(self.0.claiming(process)), is_complete)
    }

    fn leave(self, is_leader: bool) -> impl Operation<BarrierWaitResult> {
        waiting(
            (self, is_leader),
            |(barrier, is_leader)| {
                let process = Owner::current();
                barrier.0.read(|meeting| !meeting.waiting.contains(&process)).then_some(BarrierWaitResult(is_leader))
            },
            |(barrier, _)| {
                let missing = barrier.0.read(|meeting| meeting.size - meeting.arrived);
                format!("{missing} more at the barrier `{barrier:?}`")
            },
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
