//! Variables that processes share.

use std::borrow::Cow;
use std::cell::{self, OnceCell};
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index};
use std::panic::Location;

use super::context::with;
use super::log::Entry;
use super::operation::{self, Kind, Nested, Phase, operation};
use super::value::Values;
use super::world::{Cell, World};
use super::{Value, context};
use crate::machine::state::State;

/// Implements the traits that make a handle a plain number, whatever it is a handle to.
macro_rules! handle {
    ($handle:ident) => {
        impl<T> Copy for $handle<T> {}

        impl<T> Clone for $handle<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Eq for $handle<T> {}

        impl<T> PartialEq for $handle<T> {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl<T> Ord for $handle<T> {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                (self.design, self.index).cmp(&(other.design, other.index))
            }
        }

        impl<T> PartialOrd for $handle<T> {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl<T> std::hash::Hash for $handle<T> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.index.hash(state);
            }
        }
    };
}
pub(super) use handle;

/// A handle to a variable that processes share. It comes from `Model::shared`.
///
/// A proctype's parameter of this type is used like a `&mut T`: `*n += 1`, `door.on(event)`. A handle that is reached
/// any other way, such as an element of a `Vec`, has [`get`](Self::get), [`set`](Self::set) and
/// [`update`](Self::update). A property reads `state[handle]`.
///
/// Shared variables are sequentially consistent: every process sees every write at once. They give no
/// happens-before, so one that only observes a model hides no data race. `sync::atomic` has weak memory.
pub struct Shared<T> {
    pub(super) design: u32,
    pub(super) index: u32,
    pub(super) ty: PhantomData<fn() -> T>,
}

handle!(Shared);

impl<T: Value> Shared<T> {
    /// A clone of the value.
    #[track_caller]
    pub fn get(self) -> T {
        let origin = Location::caller();
        let value = context::operate(self.design, |world| {
            world.values::<T>(self.cell(world).ty).get(self.read(world, Kind::Access, origin)).into_owned()
        });
        operation::may_write();
        value
    }

    /// Replaces the value.
    #[track_caller]
    pub fn set(self, value: T) {
        operation(|| self.update(|current| *current = value));
    }

    /// Changes the value in place. That is one operation, with all that `change` does.
    #[track_caller]
    pub fn update<R>(self, change: impl FnOnce(&mut T) -> R) -> R {
        let origin = Location::caller();
        let result = context::operate(self.design, |world| {
            let mut view = SharedParameter::new(world, self);
            let value = view.open(Kind::Access, origin);
            let _joined = Nested::joined();
            change(value)
        });
        operation::may_write();
        result
    }

    /// The code of the value, as an operation of this `kind`.
    #[inline]
    fn read(self, world: &World, kind: Kind, origin: &'static Location<'static>) -> i32 {
        operation::begin(kind, Some(origin));
        // Rust's rule for references: a writer must be alone.
        let is_borrowed = with(|it| it.views.contains(&self.index));
        assert!(!is_borrowed, "one step uses `{self:?}` through two handles, and changes it through one of them");
        let cell = self.cell(world);
        match operation::logged(Some(origin), || Some(Entry::Value(cell.ty, context::frame(|frame| cell.read(frame)))))
        {
            Some(Entry::Value(ty, code)) if ty == cell.ty => code,
            _ => operation::differs(),
        }
    }

    #[track_caller]
    pub(super) fn operate<R>(self, code: impl FnOnce(Cell, &Values<T>) -> R) -> R {
        context::operate(self.design, |world| {
            let cell = self.cell(world);
            code(cell, world.values(cell.ty))
        })
    }

    #[inline]
    pub(super) fn cell(self, world: &World) -> Cell {
        world.check_owner(self.design);
        world.variables[self.index as usize].cell
    }
}

impl<T> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = context::try_world(|world| Some(world.variables.get(self.index as usize)?.name.clone()));
        f.write_str(&name.unwrap_or_else(|| format!("Shared({})", self.index)))
    }
}

impl State {
    /// Gives a variable another value, so that a [`Monitor`](crate::Monitor) can be shown it.
    pub fn set<T: Value>(&mut self, variable: Shared<T>, value: T) {
        let world = self.machine().world();
        let cell = variable.cell(world);
        let code = world.values(cell.ty).encode(value);
        cell.width.store(self.bytes_mut(), cell.offset as usize, code);
    }
}

impl<T: Value> Index<Shared<T>> for State {
    type Output = T;

    #[inline]
    fn index(&self, variable: Shared<T>) -> &T {
        let world = self.machine().world();
        let cell = variable.cell(world);
        world.values(cell.ty).reference(cell.look(self))
    }
}

/// The *view* that a `Shared` parameter is within one edge. It reads the variable when used, clones it when written, and
/// stores the clone when that is published. So the macro need not know which methods mutate. Compile errors name it.
pub struct SharedParameter<'w, T: Value> {
    world: &'w World,
    handle: Shared<T>,
    /// The code that was last read, and the count of accesses for which that stays right.
    latest: cell::Cell<Option<(i32, u32)>>,
    /// The first code that was read, and its value.
    first: OnceCell<(i32, Cow<'w, T>)>,
    written: Option<T>,
    /// Whether `written` has yet to be published.
    is_dirty: cell::Cell<bool>,
}

impl<'w, T: Value> SharedParameter<'w, T> {
    #[inline]
    pub(super) fn new(world: &'w World, handle: Shared<T>) -> Self {
        Self { world, handle, latest: None.into(), first: OnceCell::new(), written: None, is_dirty: false.into() }
    }

    /// The handle. This is not a method, so that it hides none of `T`'s.
    pub fn handle(this: &Self) -> Shared<T> {
        this.handle
    }

    /// Stores what has been written. It cannot be called while a `&mut` to that lives.
    #[inline]
    pub fn publish(this: &Self) {
        if let Some(value) = this.written.as_ref().filter(|_| this.is_dirty.get()) {
            this.store(value);
            operation::may_write();
        }
    }

    #[inline]
    fn values(&self) -> &'w Values<T> {
        self.world.values(self.handle.cell(self.world).ty)
    }

    #[inline]
    fn open(&mut self, kind: Kind, origin: &'static Location<'static>) -> &mut T {
        if self.is_dirty.get() {
            self.check_unseen();
        } else {
            let (values, code) = (self.values(), self.handle.read(self.world, kind, origin));
            context::quietly(|| self.written = Some(values.get(code).into_owned()));
            with(|it| {
                it.views.push(self.handle.index);
                it.accesses += 1;
                it.has_changed_view = true;
            });
            self.is_dirty.set(true);
        }
        self.written.as_mut().expect("the view is open")
    }

    #[inline]
    fn check_unseen(&self) {
        if with(|it| it.has_unseen_statements && it.atomic == 0) {
            operation::refuse(None, context::UNSEEN);
        }
    }

    #[inline]
    fn store(&self, value: &T) {
        self.is_dirty.set(false);
        let (phase, is_failing) = with(|it| {
            it.views.retain(|&index| index != self.handle.index);
            (it.phase, it.is_failing())
        });
        if phase != Phase::Replaying && !is_failing {
            if phase != Phase::Live {
                context::run_ahead();
            }
            context::frame(|frame| self.handle.cell(self.world).write(frame, self.values().encode_ref(value)));
        }
    }
}

impl<T: Value> Deref for SharedParameter<'_, T> {
    type Target = T;

    #[inline]
    #[track_caller]
    fn deref(&self) -> &T {
        if let Some(value) = self.written.as_ref().filter(|_| self.is_dirty.get()) {
            self.check_unseen();
            return value;
        }
        let code = match self.latest.get() {
            Some((code, accesses)) if with(|it| it.accesses == accesses && !it.has_unseen_statements) => code,
            _ => {
                let code = self.handle.read(self.world, Kind::Direct, Location::caller());
                self.latest.set(Some((code, with(|it| it.accesses))));
                code
            }
        };
        match self.first.get_or_init(|| (code, self.values().get(code))) {
            (first, value) if *first == code => value,
            _ => context::quietly(|| self.values().reference(code)),
        }
    }
}

impl<T: Value> DerefMut for SharedParameter<'_, T> {
    #[inline]
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        self.open(Kind::Direct, Location::caller())
    }
}

impl<T: Value> Drop for SharedParameter<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let value = self.written.take();
        if self.is_dirty.get() {
            self.store(value.as_ref().expect("the view is open"));
        }
        if value.is_some() {
            context::quietly(|| drop(value));
        }
    }
}

impl<T: Value> fmt::Debug for SharedParameter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: Value + fmt::Display> fmt::Display for SharedParameter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        <T as fmt::Display>::fmt(self, f)
    }
}
