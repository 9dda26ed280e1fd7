//! Weak memory: atomics, the plain data that they guard, and the happens-before that all other primitives give.
//!
//! The newest value of an atomic, and the value of a cell, are in an [`Object`](super::Object). All else is one
//! `History`, which is interned and stands in one cell of the state. That cell is 0 until the first atomic or cell is
//! used, so other models pay one read for each operation. `docs/weak-memory.md` has the design.

mod atomic;
pub(super) mod happens_before;
mod history;
mod key;
mod marks;
mod packed;
mod race;
mod rc11;
mod view;

use std::sync::atomic::AtomicBool;

use spin_lang::ir::Scope;

pub use self::atomic::{AtomicLocation, Failure, Newest, Word, fence};
pub use self::happens_before::{Outlet, Synchronisation, order_unpark, order_waking};
use self::history::{History, Thread};
pub(super) use self::key::{Key, Kind};
use self::key::{entry, index_of};
use self::packed::Packed;
pub use self::race::access_plainly;
use super::context::{in_step, with_world};
use super::world::Cell;
use super::{World, owner};
use crate::machine::dependencies::{Footprint, TASKS};
use crate::machine::fault::Fault;
use crate::machine::frame::Frame;

/// What there can be no end of, unless the user bounds it.
#[derive(Clone, Copy)]
pub enum MemoryBound {
    /// The stores to one atomic that are not its newest, and that some process may still use.
    StaleStores,
    /// The spurious failures of `compare_exchange_weak` in one statement of a proctype.
    SpuriousFailures,
}

impl MemoryBound {
    const ALL: [Self; 2] = [Self::StaleStores, Self::SpuriousFailures];

    /// How many are followed if the user has not said, and how a step fails that has more.
    fn limit(self) -> (usize, Fault) {
        match self {
            Self::StaleStores => (16, Fault::TooManyStaleStores),
            Self::SpuriousFailures => (2, Fault::TooManySpuriousFailures),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::StaleStores => "stale store",
            Self::SpuriousFailures => "spurious failure",
        }
    }
}

/// The user's value for each [`MemoryBound`].
pub(super) type Bounds = [Option<usize>; 2];

/// The part of the [`World`] that is about memory.
#[derive(Default)]
pub(super) struct Memory {
    cell: Option<Cell>,
    bounds: Bounds,
    /// Whether each bound has left out a step.
    pub(super) met: [AtomicBool; 2],
}

impl Memory {
    /// Adds its cell to the `globals`.
    pub(super) fn new(world: &World, globals: &mut Vec<u8>, bounds: Bounds) -> Self {
        world.values_of().encode(Packed::default());
        let cell = world.allocate::<Packed>(Scope::Global, globals);
        Self { cell: Some(cell), bounds, ..Self::default() }
    }

    /// The names of the user's bounds that have left out a step.
    pub(super) fn bounds_met(&self) -> Vec<String> {
        let is_met = |&bound: &MemoryBound| self.met[bound as usize].load(std::sync::atomic::Ordering::Relaxed);
        MemoryBound::ALL.into_iter().filter(is_met).map(|it| spin_lang::count(self.most(it), it.noun())).collect()
    }

    fn most(&self, bound: MemoryBound) -> usize {
        self.bounds[bound as usize].unwrap_or(bound.limit().0)
    }

    /// Notes that the step could do more, but for `bound`. Unless that is the user's, the check is incomplete.
    fn meet(&self, frame: &mut Frame, bound: MemoryBound) {
        match self.bounds[bound as usize] {
            Some(_) => spin_engine::facts::raise(&self.met[bound as usize]),
            None => frame.fail(bound.limit().1),
        }
    }

    /// Whether an atomic or a cell has been used.
    #[inline]
    pub(super) fn has_started(&self, frame: &Frame) -> bool {
        self.cell().read(frame) != 0
    }

    /// Whether any step of the search has used an atomic or a cell.
    pub(super) fn has_ever_started(&self, world: &World) -> bool {
        world.values::<Packed>(self.cell().ty).count() > 1
    }

    pub(super) fn cell(&self) -> Cell {
        self.cell.expect("the world is complete")
    }
}

/// Has the moving process `change` the history, which starts now if there is none. It is given the index of its thread.
fn change<R>(world: &World, frame: &mut Frame, change: impl FnOnce(&mut History, usize, &mut Frame) -> R) -> R {
    let cell = world.weak_memory.cell();
    let (values, code) = (world.values::<Packed>(cell.ty), cell.read(frame));
    let mut history = if code == 0 { start(frame) } else { values.reference(code).unpack() };
    let thread = history.thread(frame.pid as u8);
    let result = change(&mut history, thread, frame);
    history.settle(world.weak_memory.most(MemoryBound::StaleStores));
    let packed = Packed::new(&history);
    if packed != *values.reference(code) {
        cell.write(frame, values.encode_ref(&packed));
    }
    result
}

/// A history in which nothing has happened yet to the processes that there are.
fn start(frame: &Frame) -> History {
    frame.log.add_resources(Footprint::writing(TASKS));
    super::provenance::lose();
    let processes = (0..=u8::MAX).map_while(|pid| Some((pid, frame.process(pid.into())?)));
    let running = processes.filter(|(_, process)| !process.location.is_finished());
    History { threads: running.map(|(pid, _)| Thread { pid, ..Thread::default() }).collect(), ..History::default() }
}
