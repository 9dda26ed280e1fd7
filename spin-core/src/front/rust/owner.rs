//! How a lock or a queue remembers a process.
//!
//! Symmetry exchanges processes, and must then rename them wherever a state mentions them, which may be in a guard deep
//! in a value of the user's. The one operation that visits every part of any value is `Clone`. So an [`Owner`] is not
//! `Copy`, and its clone is renamed while a [`Renaming`] is in force. It has no order, since that would tell processes
//! apart.

use std::cell::Cell;
use std::fmt;

use scoped_tls_hkt::scoped_thread_local;

use super::{Pid, context};

scoped_thread_local!(static RENAMING: Renaming);

/// A process, as the state knows it.
#[derive(PartialEq, Eq, Hash)]
pub struct Owner(u8);

impl Owner {
    /// The process whose step is running.
    #[track_caller]
    pub fn current() -> Self {
        context::check_operation();
        Self(context::frame(|frame| frame.pid as u8))
    }

    /// [`Self::current`], for the user's code to keep. A search then goes without any symmetry of that process.
    #[track_caller]
    pub fn revealed() -> Self {
        let owner = Self::current();
        context::frame(|frame| frame.machine.reveal(frame.machine.locations[frame.location()].proctype));
        owner
    }

    /// The process with this `pid`.
    pub fn of(pid: Pid) -> Self {
        Self(pid.index() as u8)
    }

    pub(super) fn pid(&self) -> u8 {
        self.0
    }
}

impl Clone for Owner {
    fn clone(&self) -> Self {
        if !RENAMING.is_set() {
            return Self(self.0);
        }
        RENAMING.with(|renaming| {
            renaming.was_used.set(true);
            Self(renaming.pids[usize::from(self.0)])
        })
    }
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Pid::new(0, self.0.into()).fmt(f)
    }
}

/// Some processes, in no order that matters.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Owners(Vec<Owner>);

impl Owners {
    /// Adds `owner`, unless it is there.
    pub fn insert(&mut self, owner: &Owner) {
        if !self.contains(owner) {
            self.insert_again(owner);
        }
    }

    /// Adds `owner`, however often it is there.
    pub fn insert_again(&mut self, owner: &Owner) {
        self.0.insert(self.0.partition_point(|it| it.0 < owner.0), owner.clone());
    }

    /// Takes `owner` out once, if it is there.
    pub fn remove(&mut self, owner: &Owner) {
        if let Some(index) = self.0.iter().position(|it| it == owner) {
            self.0.remove(index);
        }
    }
}

impl std::ops::Deref for Owners {
    type Target = [Owner];

    fn deref(&self) -> &[Owner] {
        &self.0
    }
}

impl Clone for Owners {
    fn clone(&self) -> Self {
        let mut owners = self.0.clone();
        owners.sort_unstable_by_key(|owner| owner.0);
        Self(owners)
    }
}

impl fmt::Debug for Owners {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(&self.0).finish()
    }
}

/// What `pid` is in a clone.
pub(super) fn renamed(pid: u8) -> u8 {
    Owner(pid).clone().0
}

/// Whether clones are being renamed.
pub fn is_renaming() -> bool {
    RENAMING.is_set()
}

/// A new pid for each pid.
#[derive(Clone)]
pub(super) struct Renaming {
    pub(super) pids: [u8; 256],
    was_used: Cell<bool>,
}

impl Renaming {
    pub(super) fn identity() -> Self {
        Self { pids: std::array::from_fn(|pid| pid as u8), was_used: Cell::new(false) }
    }

    /// Runs `code` so that the owners which it clones are renamed. Also gives whether there were any.
    pub(super) fn apply<R>(&self, code: impl FnOnce() -> R) -> (R, bool) {
        (RENAMING.set(self, code), self.was_used.take())
    }
}
