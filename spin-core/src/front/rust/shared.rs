//! Variables that processes share.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index};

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
/// Shared variables are sequentially consistent: every process sees every write at once. Weak memory is not modelled.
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
        self.operate(|cell, values| {
            let code = context::frame(|frame| {
                self.assert_unborrowed(&frame.rust().views, false);
                cell.read(frame)
            });
            values.get(code).into_owned()
        })
    }

    /// Replaces the value.
    #[track_caller]
    pub fn set(self, value: T) {
        self.update(|current| *current = value);
    }

    /// Changes the value in place, within the current step.
    #[track_caller]
    pub fn update<R>(self, change: impl FnOnce(&mut T) -> R) -> R {
        context::operate(self.design, |world| change(&mut View::new(world, self)))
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

    /// Rust's rule for references: a writer must be alone.
    #[inline]
    fn assert_unborrowed(self, views: &[(u32, bool)], exclusive: bool) {
        let conflict = views.iter().any(|&(index, written)| index == self.index && (written || exclusive));
        assert!(!conflict, "one step uses `{self:?}` through two handles, and changes it through one of them");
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
        let world = self.machine.world();
        let cell = variable.cell(world);
        cell.width.store(&mut self.bytes, cell.offset as usize, world.values(cell.ty).encode(value));
    }
}

impl<T: Value> Index<Shared<T>> for State {
    type Output = T;

    #[inline]
    fn index(&self, variable: Shared<T>) -> &T {
        let world = self.machine.world();
        let cell = variable.cell(world);
        world.values(cell.ty).reference(cell.look(self))
    }
}

/// What a `Shared` parameter is within one step. It reads the variable when first used, clones it when first written,
/// and stores it when dropped. So the macro need not know which methods mutate.
pub struct View<'w, T: Value> {
    world: &'w World,
    handle: Shared<T>,
    value: OnceCell<Cow<'w, T>>,
    written: bool,
}

impl<'w, T: Value> View<'w, T> {
    #[inline]
    pub(super) fn new(world: &'w World, handle: Shared<T>) -> Self {
        Self { world, handle, value: OnceCell::new(), written: false }
    }

    /// The handle. This is not a method, so that it hides none of `T`'s.
    pub fn handle(this: &Self) -> Shared<T> {
        this.handle
    }

    fn close(&self, views: &mut Vec<(u32, bool)>) {
        let own = views.iter().rposition(|&view| view == (self.handle.index, self.written));
        views.swap_remove(own.expect("an open view is listed"));
    }
}

impl<T: Value> Deref for View<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(|| {
            let cell = self.handle.cell(self.world);
            context::frame(|frame| {
                self.handle.assert_unborrowed(&frame.rust().views, false);
                frame.rust().views.push((self.handle.index, false));
                self.world.values(cell.ty).get(cell.read(frame))
            })
        })
    }
}

impl<T: Value> DerefMut for View<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        if !self.written {
            let _ = &**self;
            context::frame(|frame| {
                self.close(&mut frame.rust().views);
                self.handle.assert_unborrowed(&frame.rust().views, true);
                frame.rust().views.push((self.handle.index, true));
                self.written = true;
                self.value.get_mut().map(Cow::to_mut);
            });
        }
        self.value.get_mut().expect("the view is open").to_mut()
    }
}

impl<T: Value> Drop for View<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let Some(value) = self.value.take() else { return };
        context::frame(|frame| {
            if std::thread::panicking() {
                return drop(value);
            }
            self.close(&mut frame.rust().views);
            if self.written {
                let cell = self.handle.cell(self.world);
                cell.write(frame, self.world.values(cell.ty).encode(value.into_owned()));
            }
        });
    }
}

impl<T: Value> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: Value + fmt::Display> fmt::Display for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        <T as fmt::Display>::fmt(self, f)
    }
}
