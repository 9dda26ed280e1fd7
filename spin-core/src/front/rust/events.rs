//! What a model lets the outside see, so that a log of the real system can be held against it.
//!
//! In an ordinary check an event touches no state and no property sees it, so no cache or reduction has to know of it.
//! For conformance the model is assembled with one more cell, which lists what the running step has emitted. Being in
//! the state, that list is undone with a step that blocks, and keeps apart the runs of an `atomic!` that differ only in
//! their events.

use std::fmt;
use std::marker::PhantomData;

use super::assembly::Assembly;
use super::shared::handle;
use super::value::Values;
use super::world::{Cell, World};
use super::{Value, context, operation};
use crate::machine::Machine;
use crate::machine::effect::Effect;
use crate::machine::fault::Fault;

/// A step that emits more events than this is not followed.
const MAX_EVENTS_IN_STEP: u32 = 1_000;

/// A handle to a stream of events, as the real system would log them. It comes from `Model::events`.
pub struct Events<T> {
    pub(super) design: u32,
    pub(super) index: u32,
    pub(super) ty: PhantomData<fn() -> T>,
}

handle!(Events);

/// The streams of a model.
#[derive(Clone, Default)]
pub(super) struct Streams {
    pub(super) names: Vec<String>,
    /// The index of the one that is recorded, if any is, and the cell for that.
    recorded: Option<(u32, Cell)>,
}

/// The events of a step so far.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Emitted<T> {
    count: u32,
    /// The code of the list without its last event, and that event.
    last: Option<(i32, T)>,
}

impl<T: Value> Events<T> {
    /// Emits `event`. That is one operation, which never blocks and changes no state. A trace shows it.
    #[track_caller]
    pub fn emit(self, event: T) {
        operation(move || {
            context::operate(self.design, |world| {
                context::record(|| Effect::Emitted { stream: format!("{self:?}"), event: format!("{event:?}") });
                match world.streams.recorded {
                    Some((index, cell)) if index == self.index => append(world, cell, event),
                    _ => context::quietly(|| drop(event)),
                }
            });
        });
    }
}

fn append<T: Value>(world: &World, cell: Cell, event: T) {
    context::frame(|frame| {
        let (lists, earlier) = (world.values::<Emitted<T>>(cell.ty), cell.read(frame));
        match lists.reference(earlier).count {
            MAX_EVENTS_IN_STEP => frame.fail(Fault::TooManyOperations),
            count => cell.write(frame, lists.encode(Emitted { count: count + 1, last: Some((earlier, event)) })),
        }
    });
}

impl<T> fmt::Debug for Events<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = context::try_world(|world| world.streams.names.get(self.index as usize).cloned());
        f.write_str(&name.unwrap_or_else(|| format!("Events({})", self.index)))
    }
}

impl Assembly {
    /// Adds the cell in which steps list what they emit to the stream with this `index`.
    pub(super) fn record_stream<T: Value>(&mut self, index: u32) {
        let cell = self.world.allocate::<Emitted<T>>(spin_lang::ir::Scope::Global, &mut self.globals.image);
        let empty = self.world.values(cell.ty).encode(Emitted::<T> { count: 0, last: None });
        assert_eq!(empty, 0, "the empty list is the first value of its type");
        self.world.streams.recorded = Some((index, cell));
    }
}

/// Reads the events of the steps of a machine that [records](super::Design::recording) a stream.
pub(crate) struct Recording<'m, T: 'static> {
    pub(crate) stream: &'m str,
    cell: Cell,
    lists: &'m Values<Emitted<T>>,
}

impl<'m, T: Value> Recording<'m, T> {
    pub(crate) fn of(machine: &'m Machine) -> Self {
        let world = machine.world();
        let (index, cell) = world.streams.recorded.expect("the machine records a stream");
        Self { stream: &world.streams.names[index as usize], cell, lists: world.values(cell.ty) }
    }

    /// Takes out of `state` what the step to it has emitted, and gives that from the last event to the first.
    pub(crate) fn take(&self, state: &mut [u8]) -> impl Iterator<Item = &'m T> + use<'m, T> {
        let (Cell { width, offset, .. }, lists) = (self.cell, self.lists);
        let mut code = width.load(state, offset as usize);
        width.store(state, offset as usize, 0);
        std::iter::from_fn(move || {
            let (earlier, event) = lists.reference(code).last.as_ref()?;
            code = *earlier;
            Some(event)
        })
    }
}
