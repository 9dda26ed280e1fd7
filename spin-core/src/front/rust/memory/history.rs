//! What is remembered of the past: the stores that can still be read, the accesses that can still race, and who knows of
//! which. All else is dropped after every operation, which is what makes states merge and loops finite.

use std::ops::Range;
use std::panic::Location as Origin;

use super::marks::Marks;
use super::view::{Events, View};
use super::{Key, Kind, owner};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct History {
    /// The processes that may still act, by pid.
    pub(super) threads: Vec<Thread>,
    /// The atomics that have more to them than their newest value, each with its stores in modification order. All but
    /// the oldest have a mark.
    pub(super) atomics: Vec<(Key, Vec<Store>)>,
    /// The cells with accesses that not every process knows of: a write, and then the reads by pid. Each has a mark.
    pub(super) cells: Vec<(Key, Vec<Access>)>,
    /// What has been released to each lock, channel and so on.
    pub(super) objects: Vec<(Key, View)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Thread {
    pub(super) pid: u8,
    pub(super) view: View,
    /// What an acquire fence would make its view, and what that was at its last release fence.
    pub(super) acquirable: View,
    pub(super) fenced: View,
    /// The events that precede its next `SeqCst` one, wherever that is.
    pub(super) preceding: Events,
    /// The location of its last event, if it matters whether the next has the same.
    pub(super) last: Option<Key>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Store {
    /// `None` in the oldest, if that stands for all the stores that a bound has made it forget.
    pub(super) value: Option<u64>,
    /// Whether it is a read-modify-write, so that nothing can come between it and the store before.
    pub(super) is_update: bool,
    pub(super) released: View,
    /// The `SeqCst` accesses that have made or read it.
    pub(super) accesses: Events,
    /// The `SeqCst` fences that happen before it, and before a read of it.
    pub(super) before_write: Events,
    pub(super) before_reads: Events,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Access {
    pub(super) pid: u8,
    pub(super) is_write: bool,
    pub(super) origin: &'static Origin<'static>,
}

/// The history would need more than [`Marks::CAPACITY`] marks.
pub(super) struct OutOfMarks;

impl History {
    /// The index of the process `pid`, which is running.
    pub(super) fn thread(&self, pid: u8) -> usize {
        self.threads.iter().position(|it| it.pid == pid).expect("a process that runs has been started")
    }

    /// The marks of the atomic with this index. The first is that of its second store.
    pub(super) fn marks_of_atomic(&self, atomic: usize) -> Range<usize> {
        let start = count_stale(&self.atomics[..atomic]);
        start..start + self.atomics[atomic].1.len() - 1
    }

    /// The first mark of the cell with this index.
    pub(super) fn first_mark_of_cell(&self, cell: usize) -> usize {
        count_stale(&self.atomics) + self.cells[..cell].iter().map(|(_, accesses)| accesses.len()).sum::<usize>()
    }

    /// See [`Marks::insert`].
    pub(super) fn insert_mark(&mut self, mark: usize, inherits: bool) -> Result<(), OutOfMarks> {
        if self.first_mark_of_cell(self.cells.len()) == Marks::CAPACITY {
            return Err(OutOfMarks);
        }
        self.marks(|marks| marks.insert(mark, inherits));
        Ok(())
    }

    pub(super) fn remove_access(&mut self, cell: usize, index: usize) {
        let mark = self.first_mark_of_cell(cell) + index;
        self.marks(|marks| marks.remove(mark));
        self.cells[cell].1.remove(index);
    }

    /// Drops all that is about `key`, whose object is gone.
    pub(super) fn forget(&mut self, key: Key) {
        self.objects.retain(|(it, _)| it.whole() != key);
        if let Some(cell) = self.cells.iter().position(|(it, _)| *it == key) {
            (0..self.cells[cell].1.len()).for_each(|_| self.remove_access(cell, 0));
        }
        if let Some(atomic) = self.atomics.iter().position(|(it, _)| *it == key) {
            self.marks_of_atomic(atomic).for_each(|_| self.drop_oldest(atomic));
            self.atomics.remove(atomic);
        }
        self.views(|view| {
            if let Some(past) = &mut view.seq_cst {
                past.accesses.retain(|(it, _)| *it != key);
            }
        });
        self.threads.iter_mut().filter(|it| it.last == Some(key)).for_each(|it| it.go_to(None));
    }

    /// Brings the history into its canonical form, in which an atomic has at most `max_stale` stores besides its newest.
    pub(super) fn settle(&mut self, max_stale: usize) {
        let common = |(seen, done), it: &Thread| (seen & it.view.seen, done & it.view.done);
        let (seen, done) = self.threads.iter().fold((Marks::ALL, Marks::ALL), common);
        // From the last mark to the first, so that those two sets stay right.
        for cell in (0..self.cells.len()).rev() {
            let first = self.first_mark_of_cell(cell);
            for index in (0..self.cells[cell].1.len()).rev().filter(|index| done.has(first + index)) {
                self.remove_access(cell, index);
            }
        }
        for atomic in (0..self.atomics.len()).rev() {
            (0..seen.count_in(self.marks_of_atomic(atomic))).for_each(|_| self.drop_oldest(atomic));
            self.forget_stale(atomic, max_stale);
        }
        for thread in &mut self.threads {
            thread.acquirable.join(&thread.view);
            if thread.last.is_some() && thread.preceding == thread.view.seq_cst().left {
                thread.last = None;
            }
        }
        self.views(View::tidy);
        self.atomics.retain(|(_, stores)| *stores != [Store { value: stores[0].value, ..Store::default() }]);
        self.cells.retain(|(_, accesses)| !accesses.is_empty());
        self.objects.retain(|(_, view)| *view != View::default());
    }

    /// Has the oldest store of an atomic stand for all but the newest and `kept` others.
    fn forget_stale(&mut self, atomic: usize, kept: usize) {
        let Some(excess @ 1..) = self.atomics[atomic].1.len().checked_sub(kept.saturating_add(1)) else { return };
        let has_no_gap = self.atomics[atomic].1[1..=excess].iter().all(|it| it.is_update);
        (1..excess).for_each(|_| self.drop_oldest(atomic));
        let stores = &mut self.atomics[atomic].1;
        (stores[0].value, stores[0].released, stores[1].is_update) = (None, View::default(), has_no_gap);
    }

    /// The `SeqCst` events that have used the oldest store still precede whatever they did, so the next takes them over.
    fn drop_oldest(&mut self, atomic: usize) {
        let (mark, stores) = (self.marks_of_atomic(atomic).start, &mut self.atomics[atomic].1);
        let Store { accesses, before_write, before_reads, .. } = stores.remove(0);
        stores[0].is_update = false;
        stores[0].accesses |= accesses;
        stores[0].before_write |= before_write | before_reads;
        if accesses != Events::NONE {
            // A fence that the next store happens before would have found them by its mark.
            self.views(|view| {
                if view.done.has(mark) {
                    view.seq_cst_mut().all |= accesses;
                }
            });
        }
        self.marks(|marks| marks.remove(mark));
    }

    /// Gives each process the pid that symmetry has for it.
    pub(super) fn rename(&mut self) {
        self.threads.iter_mut().for_each(|it| it.pid = owner::renamed(it.pid));
        for cell in 0..self.cells.len() {
            self.cells[cell].1.iter_mut().for_each(|it| it.pid = owner::renamed(it.pid));
            let is_misplaced = |pair: &[Access]| !pair[0].is_write && pair[0].pid > pair[1].pid;
            while let Some(index) = self.cells[cell].1.windows(2).position(is_misplaced) {
                let mark = self.first_mark_of_cell(cell) + index;
                self.cells[cell].1.swap(index, index + 1);
                self.marks(|marks| marks.swap(mark));
            }
        }
        for (key, _) in self.objects.iter_mut().filter(|(key, _)| key.kind == Kind::Token as u8) {
            key.number = owner::renamed(key.number as u8).into();
        }
        self.threads.sort();
        self.objects.sort();
    }

    fn views(&mut self, mut visit: impl FnMut(&mut View)) {
        for Thread { view, acquirable, fenced, .. } in &mut self.threads {
            [view, acquirable, fenced].into_iter().for_each(&mut visit);
        }
        self.atomics.iter_mut().flat_map(|(_, stores)| stores).for_each(|store| visit(&mut store.released));
        self.objects.iter_mut().for_each(|(_, view)| visit(view));
    }

    pub(super) fn events(&mut self, mut visit: impl FnMut(&mut Events)) {
        self.views(|view| view.events(&mut visit));
        self.threads.iter_mut().for_each(|thread| visit(&mut thread.preceding));
        for Store { accesses, before_write, before_reads, .. } in self.atomics.iter_mut().flat_map(|(_, it)| it) {
            [accesses, before_write, before_reads].into_iter().for_each(&mut visit);
        }
    }

    fn marks(&mut self, change: impl Fn(&mut Marks)) {
        self.views(|view| {
            change(&mut view.seen);
            change(&mut view.done);
        });
        self.events(|events| {
            if *events != Events::NONE {
                change(&mut events.by_access);
                change(&mut events.by_fence);
            }
        });
    }
}

fn count_stale(atomics: &[(Key, Vec<Store>)]) -> usize {
    atomics.iter().map(|(_, stores)| stores.len() - 1).sum()
}
