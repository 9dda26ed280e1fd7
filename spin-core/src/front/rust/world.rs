//! The tables that the steps of a Rust model consult. They are complete before the first step runs, except that values
//! are interned as they turn up.

use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexSet;
use spin_lang::ir::{Scope, Width};

use super::context;
use super::heap::Heap;
use super::local::Slot;
use super::provenance;
use super::route::Node;
use super::value::{AnyValues, Value, Values};
use crate::machine::TypeIndex;
use crate::machine::dependencies::{self, Footprint, Resources, TIMERS};
use crate::machine::frame::Frame;
use crate::machine::state::State;

#[derive(Default)]
pub(crate) struct World {
    /// The [ids](super::lineage::Lineage) that its handles carry.
    pub(super) designs: Vec<u32>,
    pub(super) variables: Vec<Variable>,
    /// The name of each channel, and the type of its messages.
    pub(super) channels: Vec<(String, TypeIndex)>,
    /// The names of the processes that start with the system.
    pub(super) processes: Vec<&'static str>,
    pub(super) labels: IndexSet<&'static str>,
    pub(super) slots: Vec<Slot>,
    pub(super) nodes: Vec<Node>,
    pub(super) end_locations: super::end::EndLocations,
    pub(super) conduits: Vec<super::faults::Conduit>,
    /// The cell that says whether each channel is closed.
    pub(super) closed: Vec<Cell>,
    pub(super) networks: Vec<super::network::Wiring>,
    /// By network and node, the process that sends as it, unless it is shared.
    pub(super) senders: Mutex<HashMap<(usize, usize), Option<usize>>>,
    pub(super) histories: super::invocation::Histories,
    pub(super) edges: Vec<super::edge::Edge>,
    /// The index in `edges` of each command.
    pub(super) commands: HashMap<usize, u32>,
    /// How many of some processes may crash, and the cells that say which have.
    pub(super) crash_limits: Vec<(usize, Vec<Cell>)>,
    pub(super) functions: Vec<super::crash::Function>,
    pub(super) calls: Vec<super::call::CallSite>,
    pub(super) fibers: Vec<super::fiber::Fiber>,
    /// The proctype that each `spawn!` of an `async` block starts.
    pub(super) blocks: Vec<spin_lang::ir::ProctypeId>,
    /// The cells of the locals that no slot stands for, each with its proctype: the logs, and the results to be joined.
    pub(super) logs: Vec<(usize, Cell)>,
    pub(super) results: Vec<(usize, Cell)>,
    /// Each `for` loop that is cut.
    pub(super) loops: Vec<super::each::Loop>,
    /// Which of the globals that traces show have a choice of initial values.
    pub(crate) chosen: Vec<usize>,
    /// Whether some function seems to abort processes.
    pub(super) expects_aborts: bool,
    /// Whether some function was compiled without overflow checks.
    pub(crate) wraps: bool,
    pub(super) outline: super::outline::Outline,
    pub(super) watched: Vec<super::outside::Watched>,
    /// The names of the types that an argument or a static has shown to hold a hash table.
    pub(super) holders_of_tables: Vec<String>,
    /// The links that may fail by themselves, and those that some process has partitioned.
    pub(super) failing: Vec<super::Link>,
    pub(super) partitioned: Mutex<std::collections::BTreeSet<super::Link>>,
    /// A proctype, and an argument of it that cannot be looked into.
    pub(super) opaque: Option<(&'static str, &'static str)>,
    /// For each channel end that the builder has made, by the address of its count, how many of its clones were adopted.
    pub(super) adopted: Mutex<HashMap<usize, usize>>,
    pub(super) heap: Heap,
    pub(super) weak_memory: super::memory::Memory,
    pub(super) streams: super::events::Streams,
    types: boxcar::Vec<Box<dyn AnyValues>>,
    adding_type: Mutex<()>,
    /// Becomes [`Machine::memory`](crate::machine::Machine::memory).
    pub(crate) memory: Arc<AtomicUsize>,
}

/// A `Shared`.
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) cell: Cell,
}

/// Where a value stands in a state.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) scope: Scope,
    pub(super) offset: u32,
    pub(super) width: Width,
    pub(super) ty: TypeIndex,
    pub(super) is_timer: bool,
}

impl Cell {
    #[inline]
    pub(super) fn read(self, frame: &Frame) -> i32 {
        let is_own = |(cell, _): &&(Self, i32)| cell.offset == self.offset;
        let written = || context::with(|it| it.writes.iter().rfind(is_own).map(|&(_, code)| code));
        (self.scope == Scope::Local).then(written).flatten().unwrap_or_else(|| self.committed(frame))
    }

    /// A local is changed only once the step has got to the end of its edge.
    #[inline]
    pub(super) fn write(self, frame: &mut Frame, code: i32) {
        match self.scope {
            Scope::Local => context::with(|it| it.writes.push((self, code))),
            Scope::Global => self.commit(frame, code),
        }
    }

    #[inline]
    pub(super) fn committed(self, frame: &Frame) -> i32 {
        self.touch(frame, Footprint::reading);
        provenance::read(frame.load(self.scope, self.offset as usize, self.width))
    }

    #[inline]
    pub(super) fn commit(self, frame: &mut Frame, code: i32) {
        self.touch(frame, Footprint::writing);
        frame.store_exact(self.scope, self.offset as usize, self.width, code);
    }

    /// The code of a global, for an [update](crate::machine::frame::access_log::Update) with that `operand`.
    pub(super) fn read_to_update(self, frame: &mut Frame, operand: impl FnOnce() -> i32) -> i32 {
        self.touch(frame, Footprint::reading);
        let bytes = self.offset as usize..self.offset as usize + self.width as usize;
        provenance::read(self.width.load(frame.read_to_update(bytes, operand), 0))
    }

    /// Of so many global `bool`s, of which this is the first, the indices of those that are set. That is one read.
    pub(super) fn read_flags(self, frame: &Frame, count: usize) -> Vec<usize> {
        let bytes = self.offset as usize..self.offset as usize + count;
        bytes.clone().for_each(|offset| frame.log.add_resources(Footprint::reading(dependencies::cell(offset))));
        let flags = frame.read(bytes);
        (0..count).filter(|&index| provenance::read(flags[index].into()) != 0).collect()
    }

    /// Its code in `state`, for a property.
    #[inline]
    pub(super) fn look(self, state: &State) -> i32 {
        state.note_look(Footprint::reading(self.resource()));
        state.load(self.offset as usize, self.width)
    }

    #[inline]
    fn resource(self) -> Resources {
        if self.is_timer { TIMERS } else { dependencies::cell(self.offset as usize) }
    }

    /// What writing it conflicts with.
    pub(super) fn footprint(self) -> Footprint {
        Footprint::writing(self.resource())
    }

    #[inline]
    fn touch(self, frame: &Frame, access: impl FnOnce(Resources) -> Footprint) {
        if self.scope == Scope::Global {
            frame.log.add_resources(access(self.resource()));
        }
    }
}

impl World {
    /// The slot that is always `()`.
    pub(super) const UNIT: u32 = 0;

    pub(super) fn new(designs: Vec<u32>) -> Self {
        let unit = Slot { name: None, storage: super::local::Storage::constant(()), tag: None };
        Self { designs, slots: vec![unit], ..Self::default() }
    }

    /// The table for `T`, which is added if there is none.
    pub(super) fn type_index<T: Value>(&self) -> TypeIndex {
        let find = || self.types.iter().find(|(_, values)| (&***values as &dyn Any).is::<Values<T>>()).map(|it| it.0);
        let index = find().unwrap_or_else(|| {
            let _alone = self.adding_type.lock().unwrap_or_else(PoisonError::into_inner);
            find().unwrap_or_else(|| self.types.push(Box::new(Values::<T>::new(self.memory.clone()))))
        });
        TypeIndex(index as u32)
    }

    #[inline]
    pub(super) fn values<T: 'static>(&self, ty: TypeIndex) -> &Values<T> {
        self.try_values(ty).expect("a handle is used with the model that made it, and while its object lives")
    }

    #[inline]
    pub(super) fn try_values<T: 'static>(&self, ty: TypeIndex) -> Option<&Values<T>> {
        (self.any_values(ty) as &dyn Any).downcast_ref()
    }

    #[inline]
    pub(super) fn any_values(&self, ty: TypeIndex) -> &dyn AnyValues {
        &*self.types[ty.0 as usize]
    }

    pub(super) fn all_values(&self) -> impl Iterator<Item = &dyn AnyValues> {
        self.types.iter().map(|(_, values)| &**values)
    }

    pub(super) fn values_of<T: Value>(&self) -> &Values<T> {
        self.values(self.type_index::<T>())
    }

    /// A new cell for a `T` at the end of `image`.
    pub(super) fn allocate<T: Value>(&self, scope: Scope, image: &mut Vec<u8>) -> Cell {
        let (offset, width) = (image.len(), Values::<T>::WIDTH);
        image.resize(offset + width as usize, 0);
        Cell { scope, offset: offset as u32, width, ty: self.type_index::<T>(), is_timer: false }
    }

    /// A value as `Debug` shows it, with handles in it shown by name.
    pub(crate) fn show(&self, ty: TypeIndex, code: i32) -> String {
        context::in_world(self, || self.any_values(ty).show(code))
    }

    #[inline]
    pub(super) fn check_owner(&self, design: u32) {
        if !self.designs.contains(&design) {
            refuse_foreign_handle();
        }
    }
}

#[cold]
pub(super) fn refuse_foreign_handle() -> ! {
    spin_engine::watchdog::refuse("a handle or `Pid` that the model uses belongs to another model".to_owned())
}
