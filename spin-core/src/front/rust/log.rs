//! The log of an edge that a process has only partly run: what its operations have given so far.

use std::any::Any;
use std::collections::HashMap;
use std::panic::Location;

use super::context::{self, with};
use super::operation::Phase;
use super::{Value, World};
use crate::machine::TypeIndex;

/// Where in the user's code an operation is, unless it is a drop.
pub(super) type Origin = Option<&'static Location<'static>>;

/// How much a log may cost. Each point costs 1.
const BUDGET: u32 = 512;

/// This many points before writes cost 1. They have no results, so they lengthen a run but do not multiply its logs.
const WRITES_PER_POINT: u32 = 8;

/// What it costs to get the same result at the same place again, as polling does, and to get an older one. The logs of
/// a loop that watches a value come and go multiply with each round.
const REPEAT_COST: u32 = 7;
const RETURN_COST: u32 = 47;

/// The empty log is interned first, and so is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Log {
    pub(super) entries: Vec<Entry>,
    /// The number of the point at which the process rests. Points count from 1.
    pub(super) rests_at: u32,
    /// The point at which it was aborted or crashed, after which it only drops what it holds.
    pub(super) cancelled_at: Option<u32>,
    /// Whether an `end!()` would cover the process, but for a fiber that stands where none does.
    pub(super) is_covered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Entry {
    /// The index of a chosen item.
    Choice(u32),
    Value(TypeIndex, i32),
}

/// A result that is interned only if the process has to rest, which most steps do not.
pub(super) struct Deferred {
    index: usize,
    value: Box<dyn Any>,
    intern: fn(&World, Box<dyn Any>) -> Entry,
}

impl Deferred {
    /// Makes room for `value` at the end of `log`.
    pub(super) fn new<T: Value>(log: &mut Log, value: T) -> Self {
        log.entries.push(Entry::Choice(0));
        let intern = |world: &World, value: Box<dyn Any>| {
            let ty = world.type_index::<T>();
            Entry::Value(ty, world.values::<T>(ty).encode(*value.downcast().expect("it was boxed as a `T`")))
        };
        Self { index: log.entries.len() - 1, value: Box::new(value), intern }
    }

    pub(super) fn get<T: Value>(&self) -> Option<&T> {
        self.value.downcast_ref()
    }

    pub(super) fn enter(self, world: &World, log: &mut Log) {
        log.entries[self.index] = (self.intern)(world, self.value);
    }
}

/// The head of a loop whose rounds leave no trace in the locals. Forgetting them keeps the log finite.
pub struct Retry {
    length: Length,
    points: (u32, u32),
}

impl Retry {
    /// Goes before the loop.
    pub fn here() -> Self {
        Self { length: Length::now(), points: with(|it| (it.points, it.write_points)) }
    }

    /// Goes at the end of a round. In an arm it does nothing, since the log has the other arms' results too.
    pub fn forget(&self) {
        if with(|it| it.phase == Phase::Live && it.combinators == 0) {
            self.rewind();
        }
    }

    pub(super) fn rewind(&self) {
        self.length.restore();
        with(|it| (it.points, it.write_points) = self.points);
    }
}

/// How much the running edge has logged.
pub(super) struct Length {
    entries: usize,
    results: usize,
}

impl Length {
    pub(super) fn now() -> Self {
        with(|it| Self { entries: it.origins.len(), results: it.deferred.len() })
    }

    /// Forgets all that it has logged since.
    pub(super) fn restore(&self) {
        forget_results(self.results);
        with(|it| {
            it.log.entries.truncate(self.entries);
            it.origins.truncate(self.entries);
        });
    }
}

/// Drops the deferred results of the running edge, apart from the first `count`.
#[inline]
pub(super) fn forget_results(count: usize) {
    if with(|it| it.deferred.len() > count) {
        let mut deferred = with(|it| std::mem::take(&mut it.deferred));
        context::quietly(|| deferred.truncate(count));
        with(|it| it.deferred = deferred);
    }
}

impl Log {
    /// Whether it is so long or so repetitive that it seems to come from a loop with no end. `origins` are by entry.
    pub(super) fn is_over_budget(&self, origins: &[Origin], write_points: u32) -> bool {
        let mut cost = self.rests_at - write_points + write_points / WRITES_PER_POINT;
        if cost + self.entries.len() as u32 * RETURN_COST <= BUDGET {
            return false;
        }
        let mut results = HashMap::<_, Vec<Entry>>::new();
        for (origin, entry) in origins.iter().zip(&self.entries).filter(|(origin, _)| origin.is_some()) {
            let earlier = results.entry(origin).or_default();
            cost += match earlier.last() {
                Some(last) if last == entry => REPEAT_COST,
                _ if earlier.contains(entry) => RETURN_COST,
                _ => 0,
            };
            earlier.push(*entry);
        }
        cost > BUDGET
    }
}
