//! Plain data that processes share, and on which they must not race.

use std::fmt;
use std::ops::Index;
use std::panic::Location;

use spin_core::rust::memory::{Synchronisation, access_plainly};
use spin_core::rust::{Handle, Object, operation};

use super::shown_as;
use crate::{Model, State, Value};

/// What real code keeps in an `UnsafeCell`, with the methods of a `Cell`. It comes from [`Model::race_cell`], or in a
/// process from [`RaceCell::new`].
///
/// Of any two accesses of which one writes, one must happen before the other: by way of [atomics](super::atomic), locks,
/// channels, `spawn!` or a join. Otherwise they are a data race, which violates `assertions`.
///
/// One that a process creates is shared in an [`Arc`](super::Arc). Its `Clone` is for the checker, and panics in a
/// process. A property reads `state[&cell]`, which is no access.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RaceCell<T>(Handle<Plain<T>, ()>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Plain<T>(T);

impl<T: Value> Object for Plain<T> {
    type Claim = ();
    type Remains = ();
    const KIND: &'static str = "race_cell";
    const SYNCHRONISATION: Synchronisation = Synchronisation::Never;
    const IS_SHAREABLE: bool = false;

    fn release(&mut self, (): &()) {}
}

impl Model {
    /// Adds a cell for plain data. Its clones are handles to it.
    pub fn race_cell<T: Value>(&mut self, name: impl Into<String>, value: T) -> RaceCell<T> {
        RaceCell(self.object(name, Plain(value)))
    }
}

impl<T: Value> RaceCell<T> {
    /// Creates a cell, in a process.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(Handle::new(Plain(value)))
    }

    /// Reads a clone of the value.
    #[track_caller]
    pub fn get(&self) -> T {
        let caller = Location::caller();
        operation(|| {
            access_plainly(&self.0, false, caller);
            // Only the second clone is the user's, which counts the channel ends in the value.
            let copy = super::lent::Lent::new(self.0.read(|it| it.0.clone()));
            T::clone(&copy)
        })
    }

    /// Writes `value`, and drops the one before.
    #[track_caller]
    pub fn set(&self, value: T) {
        drop(self.replace(value));
    }

    /// Writes `value`, and gives the one before.
    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        let caller = Location::caller();
        operation(|| {
            access_plainly(&self.0, true, caller);
            self.0.update(|it| std::mem::replace(&mut it.0, value))
        })
    }

    /// Writes the default value, and gives the one before.
    #[track_caller]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.replace(T::default())
    }

    /// Reads the value, and then writes what `change` makes of it.
    #[track_caller]
    pub fn update(&self, change: impl FnOnce(T) -> T) {
        self.set(change(self.get()));
    }
}

impl<T: Value + Default> Default for RaceCell<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Value> From<T> for RaceCell<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

shown_as!("", RaceCell<T>, 0);

impl<T: fmt::Debug> fmt::Debug for Plain<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Value> Index<&RaceCell<T>> for State {
    type Output = T;

    fn index(&self, cell: &RaceCell<T>) -> &T {
        &cell.0.in_state(self).0
    }
}
