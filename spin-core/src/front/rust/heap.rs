//! Where the objects live that processes create.
//!
//! An object takes the lowest free number, so a loop that creates objects is finite. If the model seems to create any,
//! the first few numbers have a cell each, so that steps which use two objects do not conflict. Higher ones share those.

use spin_lang::ir::Scope;

use super::memory::{Key, Kind, happens_before};
use super::resource::IN_ARC;
use super::world::{Cell, World};
use crate::machine::TypeIndex;
use crate::machine::frame::Frame;

/// How many objects have a cell each: as many as there are bits in [`Heap::taken`].
const CELLS: usize = 8;

/// The number that is kept for the parking tokens, which belong to no handle.
pub(super) const TOKENS: u8 = u8::MAX;

/// The objects in one cell. It never ends in a free place, and the empty one has the code 0.
pub(super) type Bucket = Vec<Option<Allocation>>;

/// One object, and how many handles to it there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Allocation {
    pub(super) handles: u32,
    pub(super) ty: TypeIndex,
    pub(super) code: i32,
}

#[derive(Default)]
pub(super) struct Heap {
    pub(super) buckets: Vec<Cell>,
    /// Which of the first numbers are taken. With it, creating an object reads no other.
    taken: Option<Cell>,
}

impl Heap {
    pub(super) fn new(world: &World, globals: &mut Vec<u8>, expects_objects: bool) -> Self {
        world.values_of().encode(Bucket::new());
        let buckets =
            (0..if expects_objects { CELLS } else { 1 }).map(|_| world.allocate::<Bucket>(Scope::Global, globals));
        Self {
            buckets: buckets.collect(),
            taken: expects_objects.then(|| world.allocate::<u8>(Scope::Global, globals)),
        }
    }

    fn locate(&self, number: u8) -> (Cell, usize) {
        (self.buckets[usize::from(number) % self.buckets.len()], usize::from(number) / self.buckets.len())
    }

    pub(super) fn entry(&self, world: &World, number: u8, read: impl Fn(Cell) -> i32) -> Option<Allocation> {
        let (cell, index) = self.locate(number);
        world.values::<Bucket>(cell.ty).reference(read(cell)).get(index).copied().flatten()
    }

    /// The object with this `number`, in the state whose cells `read` gives.
    pub(super) fn get(&self, world: &World, number: u8, read: impl Fn(Cell) -> i32) -> Allocation {
        self.entry(world, number, read).expect(IN_ARC)
    }

    pub(super) fn insert(&self, world: &World, frame: &mut Frame, entry: Allocation) -> u8 {
        let first = self.taken.map_or(0, |taken| (taken.read(frame) as u8).trailing_ones() as u8);
        let is_free = |&number: &u8| self.entry(world, number, |cell| cell.read(frame)).is_none();
        let number = (first..TOKENS).find(is_free).unwrap_or_else(|| {
            let message = "processes keep over 255 locks and channels alive: some are never dropped, as a `Mutex` is not \
                unless it is put in a `sync::Arc`";
            super::operation::refuse(None, message)
        });
        self.mark(frame, number, true);
        self.set(world, frame, number, Some(entry));
        number
    }

    pub(super) fn remove(&self, world: &World, frame: &mut Frame, number: u8) {
        happens_before::forget(world, frame, Key::new(Kind::Heap, number.into()));
        self.mark(frame, number, false);
        self.set(world, frame, number, None);
    }

    fn mark(&self, frame: &mut Frame, number: u8, is_taken: bool) {
        if let Some(taken) = self.taken.filter(|_| usize::from(number) < CELLS) {
            taken.write(frame, taken.read(frame) & !(1 << number) | i32::from(is_taken) << number);
        }
    }

    pub(super) fn set(&self, world: &World, frame: &mut Frame, number: u8, entry: Option<Allocation>) {
        let (cell, index) = self.locate(number);
        let values = world.values::<Bucket>(cell.ty);
        let mut bucket = values.reference(cell.read(frame)).clone();
        bucket.resize(bucket.len().max(index + 1), None);
        bucket[index] = entry;
        while bucket.pop_if(|entry| entry.is_none()).is_some() {}
        cell.write(frame, values.encode(bucket));
    }
}
