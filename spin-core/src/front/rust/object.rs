//! Synchronisation objects, which a model or a running process can create, and the counted handles to them.
//!
//! An object of the model is a variable. One that a process creates lives in the *heap*, a single cell of the globals,
//! until its last handle is dropped. It takes the lowest free place there, so a loop that creates objects is finite.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, PoisonError};

use super::context::record;
use super::resource::{Cloning, IN_ARC};
use super::world::{Cell, World};
use super::{Shared, Value, context, resource};
use crate::machine::TypeIndex;
use crate::machine::effect::{Effect, Transfer};
use crate::machine::frame::Frame;
use crate::machine::state::State;

/// The state of a lock, a channel or the like. Its methods run quietly.
pub trait Object: Value {
    /// What a handle can hold of it, such as a permit or an end.
    type Claim: Value;
    /// What may have to be dropped along with a claim.
    type Remains;
    /// What traces call one that a process has created.
    const KIND: &'static str;

    /// Counts a clone of `claim`, unless there must be only one. Returns whether it did.
    fn duplicate(&mut self, _claim: &Self::Claim) -> bool {
        false
    }

    /// Gives up `claim`.
    fn release(&mut self, claim: &Self::Claim) -> Self::Remains;
}

/// A reference to an [`Object`] that keeps it alive, as an `Arc` would, and perhaps a claim on it.
///
/// The type has no bounds, since with them no message could hold a sender of its own kind. That is why `Clone` and
/// `Drop` go through pointers.
pub struct Handle<O, Claim = <O as Object>::Claim> {
    address: Address<O>,
    /// What is released when the handle is dropped.
    pub claim: Option<Claim>,
    /// If the builder of the model has it, and the checker has not copied it, what counts all such clones of it.
    unadopted: Option<Arc<()>>,
    on_clone: fn(&Self),
    on_drop: fn(&Self),
}

enum Address<O> {
    Variable(Shared<O>),
    Heap(u8),
}

impl<O> Copy for Address<O> {}

impl<O> Clone for Address<O> {
    fn clone(&self) -> Self {
        *self
    }
}

/// The objects that processes have created. It never ends in a free place, and the empty one has the code 0.
pub(super) type Heap = Vec<Option<Entry>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    handles: u32,
    pub(super) ty: TypeIndex,
    pub(super) code: i32,
}

impl<O: Object> Handle<O> {
    /// A handle to an object of the model, with no claim.
    pub fn to(variable: Shared<O>) -> Self {
        Self::at(Address::Variable(variable), None)
    }

    pub(super) fn of_builder(variable: Shared<O>, claim: O::Claim, clones: Arc<()>) -> Self {
        let mut handle = Self::at(Address::Variable(variable), Some(claim));
        handle.unadopted = Some(clones);
        handle
    }

    /// Creates an object in the running step.
    #[track_caller]
    pub fn new(object: O) -> Self {
        context::check_operation();
        let location = in_step(|frame, world| {
            let ty = world.type_index::<O>();
            let entry = Entry { handles: 1, ty, code: world.values(ty).encode(object) };
            change_heap(frame, world, |heap| {
                heap.push(None);
                let location = heap.iter().take_while(|entry| entry.is_some()).count();
                heap[location] = Some(entry);
                u8::try_from(location)
                    .expect("processes keep over 256 locks and channels alive: some are never dropped")
            })
        });
        Self::at(Address::Heap(location), None)
    }

    /// Another handle, which holds a claim that the caller has entered in the object.
    pub fn claiming(&self, claim: O::Claim) -> Self {
        self.count(1);
        Self::at(self.address, Some(claim))
    }

    /// Looks at the object. `look` runs quietly.
    #[track_caller]
    pub fn read<R>(&self, look: impl FnOnce(&O) -> R) -> R {
        context::check_operation();
        self.assert_counted();
        in_step(|frame, world| look(self.find(world, |cell| cell.read(frame))))
    }

    /// Changes the object. `change` runs quietly, so it must return whatever is to be dropped.
    #[track_caller]
    pub fn update<R>(&self, change: impl FnOnce(&mut O) -> R) -> R {
        context::check_operation();
        self.change(change)
    }

    /// [`update`](Self::update) for a `Clone` or a `Drop`. It does nothing unless a step is running.
    pub fn publish(&self, change: impl FnOnce(&mut O)) {
        if context::is_active() && !std::thread::panicking() {
            self.change(change);
        }
    }

    /// Tells the trace, if one is being made, that `message` enters or leaves this object, which is a channel
    /// that then has this many `queued`.
    pub fn tell(&self, effect: fn(Transfer) -> Effect, message: &dyn fmt::Debug, queued: usize) {
        record(|| {
            effect(Transfer {
                channel: format!("{self:?}"),
                number: None,
                fields: vec![format!("{message:?}")],
                is_rendezvous: false,
                queued,
                is_kept: false,
            })
        });
    }

    /// The object as it is in `state`.
    pub fn in_state<'s>(&self, state: &'s State) -> &'s O {
        self.find(state.machine.world(), |cell| cell.look(state))
    }

    fn find<'w>(&self, world: &'w World, read: impl Fn(Cell) -> i32) -> &'w O {
        let (ty, code) = match self.address {
            Address::Variable(variable) => (variable.cell(world).ty, read(variable.cell(world))),
            Address::Heap(location) => {
                let heap: &Heap = world.values(world.heap().ty).reference(read(world.heap()));
                let entry = heap.get(usize::from(location)).copied().flatten().expect(IN_ARC);
                (entry.ty, entry.code)
            }
        };
        world.values(ty).reference(code)
    }

    fn change<R>(&self, change: impl FnOnce(&mut O) -> R) -> R {
        self.assert_counted();
        in_step(|frame, world| {
            let mut object = self.find(world, |cell| cell.read(frame)).clone();
            let result = change(&mut object);
            match self.address {
                Address::Variable(variable) => {
                    let cell = variable.cell(world);
                    cell.write(frame, world.values(cell.ty).encode(object));
                }
                Address::Heap(location) => {
                    if frame.is_recording() {
                        frame.record(Effect::Changed {
                            pid: None,
                            name: format!("{self:?}"),
                            value: format!("{object:?}"),
                        });
                    }
                    change_heap(frame, world, |heap| {
                        let entry = heap[usize::from(location)].as_mut().expect("the object was just found");
                        entry.code = world.values(entry.ty).encode(object);
                    });
                }
            }
            result
        })
    }

    /// Changes the number of handles, and frees the object if none is left.
    fn count(&self, change: i32) {
        let Address::Heap(location) = self.address else { return };
        let freed = in_step(|frame, world| {
            change_heap(frame, world, |heap| {
                let location = heap.get_mut(usize::from(location)).expect(IN_ARC);
                let entry = location.as_mut().expect(IN_ARC);
                entry.handles = entry.handles.saturating_add_signed(change);
                location.take_if(|entry| entry.handles == 0)
            })
        });
        if let Some(Entry { ty, code, .. }) = freed {
            with_world(|world| world.any_values(ty).release(code));
        }
    }

    fn at(address: Address<O>, claim: Option<O::Claim>) -> Self {
        Self { address, claim, unadopted: None, on_clone: Self::duplicate, on_drop: Self::release }
    }

    #[track_caller]
    fn assert_counted(&self) {
        assert!(self.unadopted.is_none(), "{IN_ARC}");
    }

    fn duplicate(&self) {
        if !self.is_inert() && resource::cloning() == Cloning::ByUser {
            if let Some(claim) = &self.claim {
                let is_counted = self.change(|object| object.duplicate(claim));
                assert!(is_counted, "the {claim:?} of `{self:?}` cannot be cloned");
            }
            self.count(1);
        }
    }

    fn release(&self) {
        if !self.is_inert() && resource::must_release(self) {
            if let Some(claim) = &self.claim {
                drop(self.change(|object| object.release(claim)));
            }
            self.count(-1);
        }
    }
}

impl<O, Claim> Handle<O, Claim> {
    /// Whether nothing happens when it is cloned or dropped.
    fn is_inert(&self) -> bool {
        self.claim.is_none() && matches!(self.address, Address::Variable(_))
    }

    fn sighted(&self) {
        if !self.is_inert() {
            resource::sighted(self);
        }
    }

    fn key(&self) -> (Result<Shared<O>, u8>, &Option<Claim>) {
        match self.address {
            Address::Variable(variable) => (Ok(variable), &self.claim),
            Address::Heap(location) => (Err(location), &self.claim),
        }
    }
}

impl<O, Claim: Eq> Eq for Handle<O, Claim> {}

impl<O, Claim: Eq> PartialEq for Handle<O, Claim> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl<O, Claim: Hash> Hash for Handle<O, Claim> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.sighted();
        self.key().hash(state);
    }
}

impl<O, Claim: Clone> Clone for Handle<O, Claim> {
    fn clone(&self) -> Self {
        (self.on_clone)(self);
        self.sighted();
        let adopt = |world: &World, clones: &Arc<()>| {
            let mut adopted = world.adopted.lock().unwrap_or_else(PoisonError::into_inner);
            *adopted.entry(Arc::as_ptr(clones).addr()).or_default() += 1;
            Some(())
        };
        let unadopted = self.unadopted.clone().filter(|clones| context::try_world(|it| adopt(it, clones)).is_none());
        Self { claim: self.claim.clone(), unadopted, ..*self }
    }
}

impl<O, Claim> Drop for Handle<O, Claim> {
    fn drop(&mut self) {
        (self.on_drop)(self);
    }
}

impl<O: Object> fmt::Debug for Handle<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sighted();
        match self.address {
            Address::Variable(variable) => variable.fmt(f),
            Address::Heap(location) => write!(f, "{}#{location}", O::KIND),
        }
    }
}

fn with_world<R>(code: impl FnOnce(&World) -> R) -> R {
    context::try_world(|world| Some(code(world))).expect("a step is running")
}

fn in_step<R>(code: impl FnOnce(&mut Frame, &World) -> R) -> R {
    with_world(|world| context::frame(|frame| code(frame, world)))
}

fn change_heap<R>(frame: &mut Frame, world: &World, change: impl FnOnce(&mut Heap) -> R) -> R {
    let (cell, values) = (world.heap(), world.values::<Heap>(world.heap().ty));
    let mut heap = values.reference(cell.read(frame)).clone();
    let result = change(&mut heap);
    while heap.pop_if(|entry| entry.is_none()).is_some() {}
    cell.write(frame, values.encode(heap));
    result
}
