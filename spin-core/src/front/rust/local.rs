//! The local variables of a proctype, between steps.
//!
//! Generated code declares a [`Local`] for each with no type, and the closures that load and store it tell the compiler
//! what the type is. A local that is dead is 0, so what it last held does not tell states apart.

use std::any::Any;
use std::marker::PhantomData;

use super::world::{Cell, World};
use super::{Step, Value, context};

/// A local as the tables know it.
pub(super) struct Slot {
    /// `None` for a temporary.
    pub(super) name: Option<&'static str>,
    pub(super) storage: Storage,
    /// What its value is parked under. A `&mut` parameter has none, and stays until its helper has ended.
    pub(super) tag: Option<u32>,
}

pub(super) enum Storage {
    /// In the state. Unless it is `owned`, it is a copy of something that the local borrows.
    Cell { cell: Cell, owned: bool },
    /// Outside the state, since it never changes: `()`, or an argument of a process that starts with the system.
    Constant { value: Box<dyn Any + Send + Sync>, release: fn(&dyn Any) },
}

impl Storage {
    pub(super) fn constant<T: Clone + Send + Sync + 'static>(value: T) -> Self {
        let release = |value: &dyn Any| {
            if std::mem::needs_drop::<T>() {
                drop(context::quietly(|| value.downcast_ref::<T>().cloned()));
            }
        };
        Self::Constant { value: Box::new(value), release }
    }
}

impl Slot {
    #[inline]
    pub(super) fn cell(&self) -> Option<Cell> {
        match self.storage {
            Storage::Cell { cell, .. } => Some(cell),
            Storage::Constant { .. } => None,
        }
    }

    /// Parks what the value holds, and clears the cell.
    pub(super) fn park(&self, world: &World) {
        let Some(tag) = self.tag else { return };
        super::route::parking(tag, || match &self.storage {
            Storage::Constant { value, release } => release(&**value),
            &Storage::Cell { cell, owned } => {
                let code = context::frame(|frame| {
                    let code = cell.read(frame);
                    cell.write(frame, 0);
                    code
                });
                if owned {
                    world.any_values(cell.ty).release(code);
                }
            }
        });
    }
}

/// A local that holds a `T`, or if `M` is [`Borrowed`], a `&T`.
pub struct Local<T, M = Owned> {
    pub(super) slot: u32,
    ty: PhantomData<fn() -> (T, M)>,
}

impl<T, M> Copy for Local<T, M> {}

impl<T, M> Clone for Local<T, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, M> Local<T, M> {
    pub(super) fn new(slot: u32) -> Self {
        Self { slot, ty: PhantomData }
    }

    /// Its number, which has no type.
    pub fn id(self) -> u32 {
        self.slot
    }

    /// Tells the compiler what `M` is.
    pub fn is(self, _: M) {}

    /// Tells the compiler what `T` is.
    pub fn holds(self, _: T) {}

    /// Tells the compiler that an expression has the type `T`.
    pub fn any(self) -> T {
        unreachable!("this is only ever type-checked")
    }
}

/// How the type of a local relates to what the state keeps for it.
#[diagnostic::on_unimplemented(
    message = "`{T}` cannot be kept from one step to the next",
    label = "a later step uses this",
    note = "keep an owned value that derives `Clone, Debug, PartialEq, Eq, Hash`, or an index in place of a borrow",
    note = "or move the statements that need it into a function with no `#[proctype]`, where all of Rust works"
)]
pub trait Mode<T: 'static> {
    /// The type of the local.
    type Loaded<'w>;
    const OWNED: bool;

    fn load<'w>(step: &Step<'w>, slot: u32) -> Self::Loaded<'w>;

    /// What the state keeps for `value`. This runs quietly.
    fn stored(value: Self::Loaded<'_>) -> T;

    /// Lets the resources in `value` make known what was written through them.
    fn publish(value: &Self::Loaded<'_>);
}

/// The local holds the value itself.
pub struct Owned;

#[diagnostic::do_not_recommend]
impl<T: Clone + 'static> Mode<T> for Owned {
    type Loaded<'w> = T;
    const OWNED: bool = true;

    #[inline]
    fn load(step: &Step<'_>, slot: u32) -> T {
        context::frame(|frame| match &step.world.slots[slot as usize].storage {
            Storage::Cell { cell, .. } => step.world.values::<T>(cell.ty).get(cell.read(frame)).into_owned(),
            Storage::Constant { value, .. } => value.downcast_ref::<T>().expect("a slot has one type").clone(),
        })
    }

    #[inline]
    fn stored(value: T) -> T {
        value
    }

    #[inline]
    fn publish(value: &T) {
        super::guard::publish_guards(value);
    }
}

/// The local is a shared reference. What that refers to cannot change while it lives, so the state keeps a copy.
pub struct Borrowed;

#[diagnostic::do_not_recommend]
impl<T: Clone + 'static> Mode<T> for Borrowed {
    type Loaded<'w> = &'w T;
    const OWNED: bool = false;

    fn load<'w>(step: &Step<'w>, slot: u32) -> &'w T {
        let cell = step.world.slots[slot as usize].cell().expect("a borrowed local has a cell");
        context::frame(|frame| step.world.values(cell.ty).reference(cell.read(frame)))
    }

    fn stored(value: &T) -> T {
        value.clone()
    }

    fn publish(_: &&T) {}
}

/// Finds the mode of a binding: `(&Probe::of(&x)).mode()` prefers [`ProbeBorrowed`], since that needs no autoref.
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    /// A probe for the type of a binding.
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

/// See [`Probe`].
pub trait ProbeBorrowed {
    /// The binding is a reference to a value.
    fn mode(&self) -> Borrowed {
        Borrowed
    }
}

impl<T: Value> ProbeBorrowed for Probe<&T> {}

/// See [`Probe`].
pub trait ProbeOwned {
    /// The binding is anything else.
    fn mode(&self) -> Owned {
        Owned
    }
}

impl<T> ProbeOwned for &Probe<T> {}
