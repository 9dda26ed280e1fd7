//! What the generated code of an edge calls to reach its locals.

use std::cell::Cell;

use super::context::{PARKING, with};
use super::edge::Edge;
use super::local::Mode;
use super::operation::Phase;
use super::world::World;
use super::{Local, Shared, SharedParameter, Value, context, resource};
use crate::machine::effect::Effect;
use crate::machine::frame::Frame;

/// The most values that `choose!` or a `for` loop may range over.
pub(super) const MAX_ITEMS: usize = 1 << 16;

/// The most times that the plain `loop`s and `while`s of one step may go round.
const MAX_ROUNDS: u32 = 1 << 24;

/// Where a step leads: a node of the route to the next location, or `None` if it is blocked.
pub type Flow = Option<u32>;

/// The edge that is running.
pub struct Step<'w> {
    pub(super) world: &'w World,
    pub(super) edge: &'w Edge,
    /// How many times its plain loops have gone round.
    rounds: Cell<u32>,
    /// Where it leads, if it runs as a future and has come to its end.
    pub(super) flow: Cell<Option<Flow>>,
}

impl<'w> Step<'w> {
    pub(super) fn new(world: &'w World, edge: &'w Edge) -> Self {
        Self { world, edge, rounds: Cell::new(0), flow: Cell::new(None) }
    }

    /// The result of a function that has none.
    pub fn unit(&self) -> Local<()> {
        Local::new(World::UNIT)
    }

    /// The value of a local. The cell keeps a copy, which the step must `store`, `keep` or `clear`.
    #[inline]
    pub fn load<T: 'static, M: Mode<T>>(&self, local: Local<T, M>) -> M::Loaded<'w> {
        M::load(self, local.slot)
    }

    /// Writes back a local that may have changed.
    #[inline]
    pub fn store<T: 'static, M: Mode<T>>(&self, local: Local<T, M>, value: M::Loaded<'_>) {
        self.write(local, value, false);
    }

    /// Gives a local its first value. The borrow checker takes no custom message, but it quotes the line of the bound.
    #[inline]
    pub fn define<T, M>(&self, local: Local<T, M>, value: M::Loaded<'_>)
    where
        T: 'static, // A later step uses this local, so it must own its data: add `.cloned()`, or use a plain function.
        M: Mode<T>,
    {
        self.write(local, value, true);
    }

    #[inline]
    fn write<T: 'static, M: Mode<T>>(&self, local: Local<T, M>, value: M::Loaded<'_>, is_new: bool) {
        if with(|it| matches!(it.phase, Phase::Left(_))) {
            return context::quietly(|| drop(value));
        }
        M::publish(&value);
        context::frame(|frame| match self.world.slots[local.slot as usize].cell() {
            Some(cell) => self.put(frame, local.slot, self.world.values(cell.ty).encode(M::stored(value)), is_new),
            None => drop(value),
        });
    }

    /// Sets the cell of a slot, and tells the trace.
    pub(super) fn put(&self, frame: &mut Frame, slot: u32, code: i32, is_new: bool) {
        let slot = &self.world.slots[slot as usize];
        let Some(cell) = slot.cell() else { return };
        let is_traced = with(|it| {
            it.has_stored = true;
            it.is_recording && it.phase == Phase::Live
        });
        if is_traced && let Some(name) = slot.name.filter(|_| is_new || code != cell.read(frame)) {
            // A handle is shown as its name, which is often that of the local too.
            let value = self.world.show(cell.ty, code);
            if value != name {
                frame.record(Effect::Changed { pid: Some(frame.pid), name: name.to_owned(), value });
            }
        }
        cell.write(frame, code);
    }

    /// Is done with the copy of a local that cannot have changed.
    #[inline]
    pub fn keep<T>(&self, value: T) {
        if std::mem::needs_drop::<T>() {
            context::quietly(|| drop(value));
        }
    }

    /// Takes a loaded local out of the state. What has not been moved out of the copy is parked as that is dropped.
    #[inline]
    pub fn clear(&self, slot: u32) {
        if let Some(cell) = self.world.slots[slot as usize].cell() {
            context::frame(|frame| cell.write(frame, 0));
        }
    }

    /// Goes just after the declaration of the local `tag`, so that it is dropped just before.
    #[inline]
    pub fn parks(&self, tag: u32) -> impl Sized + use<> {
        struct Parks(u32);
        impl Drop for Parks {
            #[inline]
            fn drop(&mut self) {
                PARKING.set(Some(self.0));
            }
        }
        Parks(self.edge.instance.tags + tag)
    }

    /// [`Self::parks`] for the temporaries that outlive the result. As the first operand of a tuple, that is dropped after
    /// all else that an early exit from the second drops.
    #[inline]
    pub fn keeps(&self, tag: Option<u32>) -> impl Sized + use<> {
        tag.map(|tag| self.parks(tag))
    }

    /// Drops the old value of a dead local that has just been assigned.
    #[inline]
    pub fn overwrite(&self, (): (), tag: u32) {
        let tag = self.edge.instance.tags + tag;
        while resource::release_next(self.world, tag..=tag).is_some() {}
    }

    /// What a `Shared` parameter is within the step.
    #[inline]
    pub fn view<T: Value>(&self, parameter: Local<Shared<T>>) -> SharedParameter<'w, T> {
        SharedParameter::new(self.world, self.load(parameter))
    }

    /// Goes at the top of each plain loop, so that one which never ends is reported and does not hang the search.
    #[inline]
    #[track_caller]
    pub fn count_round(&self) {
        let rounds = self.rounds.replace(self.rounds.get() + 1);
        assert!(rounds < MAX_ROUNDS, "a loop has gone round {MAX_ROUNDS} times within one step, and may never end");
    }

    /// Ends the step at a node of the function's own.
    #[inline]
    pub fn to(&self, node: u32) -> Flow {
        Some(self.edge.instance.nodes + node)
    }
}
