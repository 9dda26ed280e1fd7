//! What a process knows, and what a release passes on to an acquire.

use std::ops::{BitOr, BitOrAssign};

use super::Key;
use super::marks::Marks;

/// All that happens before some point, as far as it can still matter.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct View {
    /// The stores that have been made or read by then. Nothing older may be read.
    pub(super) seen: Marks,
    /// The stores that have been made by then, and the accesses to plain data.
    pub(super) done: Marks,
    pub(super) seq_cst: Option<Box<SeqCstPast>>,
}

/// The `SeqCst` events that happen before some point.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SeqCstPast {
    pub(super) all: Events,
    pub(super) fences: Events,
    /// Those whose process had gone on to another location.
    pub(super) left: Events,
    /// The accesses, sorted by location.
    pub(super) accesses: Vec<(Key, Events)>,
}

/// Some `SeqCst` events, with all that must precede them in the single total order.
///
/// It is known only by how a new event could come to precede one of them: by using a store that is older than one of
/// these. With a store, each has all the older ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Events {
    /// For a new access that is `SeqCst` itself.
    pub(super) by_access: Marks,
    /// For a fence that happens before a new access.
    pub(super) by_fence: Marks,
}

impl View {
    pub(super) fn join(&mut self, other: &Self) {
        self.seen |= other.seen;
        self.done |= other.done;
        if let Some(other) = &other.seq_cst {
            let own = self.seq_cst_mut();
            own.all |= other.all;
            own.fences |= other.fences;
            own.left |= other.left;
            other.accesses.iter().for_each(|&(key, events)| own.add_access(key, events));
        }
    }

    pub(super) fn seq_cst(&self) -> &SeqCstPast {
        static NONE: SeqCstPast =
            SeqCstPast { all: Events::NONE, fences: Events::NONE, left: Events::NONE, accesses: Vec::new() };
        self.seq_cst.as_deref().unwrap_or(&NONE)
    }

    pub(super) fn seq_cst_mut(&mut self) -> &mut SeqCstPast {
        self.seq_cst.get_or_insert_default()
    }

    pub(super) fn events(&mut self, visit: &mut impl FnMut(&mut Events)) {
        if let Some(SeqCstPast { all, fences, left, accesses }) = self.seq_cst.as_deref_mut() {
            [all, fences, left].into_iter().chain(accesses.iter_mut().map(|(_, events)| events)).for_each(visit);
        }
    }

    /// Drops what has become empty.
    pub(super) fn tidy(&mut self) {
        self.seq_cst.take_if(|past| {
            past.accesses.retain(|(_, events)| *events != Events::NONE);
            past.all == Events::NONE
        });
    }
}

impl SeqCstPast {
    pub(super) fn accesses_to(&self, location: Key) -> Events {
        self.accesses.iter().find(|(key, _)| *key == location).map_or(Events::NONE, |&(_, events)| events)
    }

    pub(super) fn add_access(&mut self, location: Key, events: Events) {
        *super::entry(&mut self.accesses, location, Events::default) |= events;
    }
}

impl Events {
    pub(super) const NONE: Self = Self { by_access: Marks(0), by_fence: Marks(0) };
}

impl BitOr for Events {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { by_access: self.by_access | other.by_access, by_fence: self.by_fence | other.by_fence }
    }
}

impl BitOrAssign for Events {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
