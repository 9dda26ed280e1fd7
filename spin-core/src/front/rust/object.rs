//! Synchronisation objects, which a model or a running process can create, and the counted handles to them.
//!
//! An object of the model is a variable. One that a process creates lives in the heap until its last handle is dropped.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::sync::{Arc, PoisonError};

use super::context::in_step;
use super::context::record;
use super::heap::{Allocation, TOKENS};
use super::memory::happens_before::{self, Edges};
use super::memory::{self, Key, Outlet, Synchronisation};
use super::operation::{self, Kind, operation};
use super::resource::{Cloning, IN_ARC};
use super::world::{Cell, World};
use super::{Owners, Shared, Value, context, resource};
use crate::machine::effect::{Effect, Transfer};
use crate::machine::frame::Frame;
use crate::machine::state::State;

/// The state of a lock, a channel or the like. Its methods run quietly.
pub trait Object: Value {
    /// What a handle can hold of it, such as a permit or an end.
    type Claim: Value;
    /// What may have to be dropped along with a claim.
    type Remains: Value;
    /// What traces call one that a process has created.
    const KIND: &'static str;
    /// Which uses of it order the accesses to atomics and cells.
    const SYNCHRONISATION: Synchronisation = Synchronisation::Always;
    /// Whether a process may clone a handle to one that it has created. If not, it shares that in an `Arc`.
    const IS_SHAREABLE: bool = true;

    /// Counts a clone of `claim`, unless there must be only one. Returns whether it did.
    fn duplicate(&mut self, _claim: &Self::Claim) -> bool {
        false
    }

    /// Where giving up `claim` releases to, besides what [`Self::SYNCHRONISATION`] says.
    fn outlet(_claim: &Self::Claim) -> Option<Outlet> {
        None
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
    /// Set in a handle that the code which builds the model has and the checker has not adopted. It counts its clones.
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
        let create = |frame: &mut Frame, world: &World| {
            let ty = world.type_index::<O>();
            world.heap.insert(world, frame, Allocation { handles: 1, ty, code: world.values(ty).encode(object) })
        };
        Self::from_number(operation::perform(Kind::Silent, None, || in_step(create)))
    }

    /// The number of an object that a process has created. It stays alive until [`Self::from_number`] is dropped.
    pub fn into_number(self) -> u8 {
        let Address::Heap(number) = ManuallyDrop::new(self).address else { unreachable!("it is a variable") };
        number
    }

    /// See [`Self::into_number`].
    pub fn from_number(number: u8) -> Self {
        Self::at(Address::Heap(number), None)
    }

    /// Another handle, which holds a claim that the caller has entered in the object.
    pub fn claiming(&self, claim: O::Claim) -> Self {
        operation::perform(Kind::Silent, None, || drop(self.count(1)));
        Self::at(self.address, Some(claim))
    }

    /// Looks at the object, as an operation. `look` runs quietly.
    #[track_caller]
    pub fn read<R: Value>(&self, look: impl FnOnce(&O) -> R) -> R {
        self.assert_counted();
        operation(|| {
            in_step(|frame, world| {
                happens_before::order(world, frame, self.memory_key(), O::SYNCHRONISATION.of_look());
                look(self.find(world, |cell| cell.read(frame)))
            })
        })
    }

    /// Changes the object, as an operation. `change` runs quietly, so it must return whatever is to be dropped.
    #[track_caller]
    pub fn update<R: Value>(&self, change: impl FnOnce(&mut O) -> R) -> R {
        operation(|| self.change(change))
    }

    /// Changes the object within the current operation, as a guard does to publish its value.
    pub fn publish<R>(&self, change: impl FnOnce(&mut O) -> R) -> R {
        self.change(change)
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
        self.find(state.machine().world(), |cell| cell.look(state))
    }

    fn find<'w>(&self, world: &'w World, read: impl Fn(Cell) -> i32) -> &'w O {
        let (ty, code) = match self.address {
            Address::Variable(variable) => (variable.cell(world).ty, read(variable.cell(world))),
            Address::Heap(number) => {
                let entry = world.heap.get(world, number, read);
                (entry.ty, entry.code)
            }
        };
        world.values(ty).reference(code)
    }

    pub(super) fn memory_key(&self) -> Key {
        match self.address {
            Address::Variable(variable) => Key::new(memory::Kind::Variable, variable.index),
            Address::Heap(number) => Key::new(memory::Kind::Heap, number.into()),
        }
    }

    fn change<R>(&self, change: impl FnOnce(&mut O) -> R) -> R {
        self.change_with(O::SYNCHRONISATION.of_change(), change)
    }

    pub(super) fn change_with<R>(&self, edges: Edges, change: impl FnOnce(&mut O) -> R) -> R {
        self.assert_counted();
        in_step(|frame, world| {
            let mut object = self.find(world, |cell| cell.read(frame)).clone();
            let result = change(&mut object);
            happens_before::order(world, frame, self.memory_key(), edges);
            match self.address {
                Address::Variable(variable) => {
                    let cell = variable.cell(world);
                    cell.write(frame, world.values(cell.ty).encode(object));
                }
                Address::Heap(number) => {
                    if frame.is_recording() {
                        frame.record(Effect::Changed {
                            pid: None,
                            name: format!("{self:?}"),
                            value: format!("{object:?}"),
                        });
                    }
                    let entry = world.heap.get(world, number, |cell| cell.read(frame));
                    let code = world.values(entry.ty).encode(object);
                    world.heap.set(world, frame, number, Some(Allocation { code, ..entry }));
                }
            }
            result
        })
    }

    /// Changes the number of handles. If none is left it frees the object, and gives that to be dropped.
    fn count(&self, change: i32) -> Option<O> {
        let Address::Heap(number) = self.address else { return None };
        in_step(|frame, world| {
            let mut entry = world.heap.get(world, number, |cell| cell.read(frame));
            entry.handles = entry.handles.saturating_add_signed(change);
            if change < 0 {
                happens_before::order(world, frame, self.memory_key(), O::SYNCHRONISATION.of_drop(entry.handles == 0));
            }
            match entry.handles {
                0 => world.heap.remove(world, frame, number),
                _ => world.heap.set(world, frame, number, Some(entry)),
            }
            (entry.handles == 0).then(|| world.values::<O>(entry.ty).get(entry.code).into_owned())
        })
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
            assert!(O::IS_SHAREABLE, "`{self:?}` cannot be cloned: put it in a `sync::Arc`, and clone that");
            operation::perform(Kind::Silent, None, || {
                if let Some(claim) = &self.claim {
                    let is_counted = self.change_with(Edges::Neither, |object| object.duplicate(claim));
                    assert!(is_counted, "the {claim:?} of `{self:?}` cannot be cloned");
                }
                self.count(1);
            });
        }
    }

    fn release(&self) {
        if !self.is_inert() {
            let give_up = |claim| {
                if let Some(outlet) = O::outlet(claim) {
                    self.order_release(outlet);
                }
                self.change_with(O::SYNCHRONISATION.of_giving_up(), |object| object.release(claim))
            };
            resource::release(self, || (self.claim.as_ref().map(give_up), self.count(-1)));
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
            Address::Heap(number) => (Err(number), &self.claim),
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
            Address::Heap(number) => write!(f, "{}#{number}", O::KIND),
        }
    }
}

/// Runs `change` on the processes that have a token for `park`, as an operation. They take up no room while there is none.
#[track_caller]
pub fn change_tokens<R: Value>(change: impl FnOnce(&mut Owners) -> R) -> R {
    operation(|| {
        in_step(|frame, world| {
            let (ty, entry) = (world.type_index::<Owners>(), world.heap.entry(world, TOKENS, |cell| cell.read(frame)));
            let mut tokens =
                entry.map_or_else(Owners::default, |it| world.values::<Owners>(ty).get(it.code).into_owned());
            let result = change(&mut tokens);
            let entry =
                (!tokens.is_empty()).then(|| Allocation { handles: 1, ty, code: world.values(ty).encode(tokens) });
            world.heap.set(world, frame, TOKENS, entry);
            result
        })
    })
}
