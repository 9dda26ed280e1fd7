//! The rules of RC11 (Lahav, Vafeiadis, Kang, Hur and Dreyer, 2017), applied to one new event at a time.
//!
//! RC11 has no cycle of program order and reads-from, so each of its executions can be built in some order in which a
//! load reads a store that is already there. A store may go anywhere in the modification order that coherence allows.
//! Release sequences are C++20's, as Rust's are: only read-modify-writes continue one.
//!
//! `SeqCst` asks that the relation *psc* has no cycle. A new event gets edges from old ones, which are collected as
//! [`Events`]. It has edges to old ones only if it uses a store that is not the newest, and then so have the fences that
//! happen before it. So a cycle is avoided by keeping it from the stores that are too old.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

use super::Key;
use super::history::{Access, History, OutOfMarks, Store, Thread};
use super::marks::Marks;
use super::view::{Events, View};

/// An access to an atomic.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) ordering: Ordering,
    /// The index of the store that it reads, or that it follows.
    pub(super) at: usize,
    pub(super) reads: bool,
    pub(super) writes: Option<u64>,
}

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Acquire | AcqRel | SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Release | AcqRel | SeqCst)
}

impl Thread {
    /// Goes before each event, with its location if it has one.
    ///
    /// Happens-before orders two `SeqCst` accesses to different locations only by way of other events: one after the
    /// first, and one before the second, each at another location than its neighbour.
    pub(super) fn go_to(&mut self, location: Option<Key>) {
        if location.is_none() || location != self.last {
            self.preceding |= self.view.seq_cst().left;
            if self.preceding != Events::NONE {
                self.view.seq_cst_mut().left = self.preceding;
            }
        }
        self.last = location;
    }

    /// What precedes its next event, if that is a `SeqCst` access to `location`.
    fn before_access(&self, location: Key) -> Events {
        let past = self.view.seq_cst();
        self.preceding | past.fences | past.accesses_to(location)
    }
}

impl History {
    /// The index of the oldest store of an atomic that a thread may use with this `ordering`.
    pub(super) fn oldest_visible(&self, thread: usize, atomic: usize, ordering: Ordering) -> usize {
        let thread = &self.threads[thread];
        let mut passed = thread.view.seen | thread.view.seq_cst().fences.by_fence;
        if ordering == SeqCst {
            passed |= thread.before_access(self.atomics[atomic].0).by_access;
        }
        passed.count_in(self.marks_of_atomic(atomic))
    }

    /// Adds an `event` that is no older than [`Self::oldest_visible`].
    pub(super) fn add(&mut self, thread: usize, atomic: usize, event: Event) -> Result<(), OutOfMarks> {
        let Event { ordering, at, reads, writes } = event;
        let first = self.marks_of_atomic(atomic).start;
        let is_newest = at + 1 == self.atomics[atomic].1.len();
        if writes.is_some() {
            self.insert_mark(first + at, !is_newest)?;
            self.atomics[atomic].1.insert(at + 1, Store { value: writes, is_update: reads, ..Store::default() });
        }
        let (own, (key, stores)) = (at + usize::from(writes.is_some()), &mut self.atomics[atomic]);
        let (thread, reached) = (&mut self.threads[thread], Marks::range(first..first + own));

        thread.view.seen |= reached;
        if writes.is_some() {
            thread.view.done |= reached;
        }
        if reads {
            let view = if acquires(ordering) { &mut thread.view } else { &mut thread.acquirable };
            view.join(&stores[at].released);
        }

        let (fences, mut itself) = (thread.view.seq_cst().fences, Events::NONE);
        *if writes.is_some() { &mut stores[own].before_write } else { &mut stores[own].before_reads } |= fences;
        if ordering == SeqCst {
            itself = thread.before_access(*key);
            if writes.is_some() {
                itself |= Events { by_access: reached, by_fence: reached };
                stores[..own].iter().for_each(|it| itself |= it.accesses | it.before_write | it.before_reads);
            }
            stores[own].accesses |= itself;
            thread.preceding |= itself;
            let past = thread.view.seq_cst_mut();
            past.all |= itself;
            past.add_access(*key, itself);
        }

        if writes.is_some() {
            let mut released = if releases(ordering) { &thread.view } else { &thread.fenced }.clone();
            if reads {
                released.join(&stores[at].released);
            }
            stores[own].released = released;
        }
        if !is_newest && (fences | itself) != Events::NONE {
            let next = first + own;
            self.events(|later| {
                *later |= if later.by_fence.has(next) { fences } else { Events::NONE };
                *later |= if later.by_access.has(next) { itself } else { Events::NONE };
            });
        }
        Ok(())
    }

    /// Adds a fence. Gives whether that is ordered after more than it need be, because some stores are forgotten.
    pub(super) fn fence(&mut self, thread: usize, ordering: Ordering) -> bool {
        let mut is_overordered = false;
        let own = &mut self.threads[thread];
        own.go_to(None);
        if acquires(ordering) {
            own.view.join(&own.acquirable);
        }
        if ordering == SeqCst {
            let &View { seen, done, .. } = &own.view;
            let mut itself = own.view.seq_cst().all | Events { by_access: done, by_fence: seen };
            let mut unsure = Events::NONE;
            for (atomic, (_, stores)) in self.atomics.iter().enumerate() {
                let [seen, done] = [seen, done].map(|marks| marks.count_in(self.marks_of_atomic(atomic)));
                stores[..seen].iter().for_each(|it| itself |= it.before_write | it.before_reads);
                stores[..done].iter().for_each(|it| itself |= it.accesses);
                *if stores[seen].value.is_some() { &mut itself } else { &mut unsure } |= stores[seen].before_write;
            }
            is_overordered = itself | unsure != itself;
            itself |= unsure;
            let own = &mut self.threads[thread];
            own.preceding |= itself;
            let past = own.view.seq_cst_mut();
            (past.all, past.fences) = (itself, itself);
        }
        if releases(ordering) {
            self.threads[thread].fenced = self.threads[thread].view.clone();
        }
        is_overordered
    }

    /// An earlier access to a cell that a new one by a thread would race with.
    pub(super) fn racing(&self, thread: usize, cell: usize, is_write: bool) -> Option<Access> {
        let (done, marks) = (self.threads[thread].view.done, self.first_mark_of_cell(cell)..);
        let races = |(mark, earlier): &(usize, &Access)| (is_write || earlier.is_write) && !done.has(*mark);
        marks.zip(&self.cells[cell].1).find(races).map(|(_, &earlier)| earlier)
    }

    /// Adds an `access` that is in no race.
    ///
    /// It takes the place of the earlier ones that it knows of, since what would race with those races with it. A read
    /// cannot stand for a write.
    pub(super) fn add_plain(&mut self, thread: usize, cell: usize, access: Access) -> Result<(), OutOfMarks> {
        let first = self.first_mark_of_cell(cell);
        self.threads[thread].go_to(None);
        for index in (0..self.cells[cell].1.len()).rev() {
            let is_replaced = access.is_write || !self.cells[cell].1[index].is_write;
            if is_replaced && self.threads[thread].view.done.has(first + index) {
                self.remove_access(cell, index);
            }
        }
        let index = self.cells[cell].1.partition_point(|it| it.is_write || it.pid < access.pid);
        self.insert_mark(first + index, false)?;
        self.cells[cell].1.insert(index, access);
        self.threads[thread].view.done |= Marks::range(first + index..first + index + 1);
        Ok(())
    }
}
