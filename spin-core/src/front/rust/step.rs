//! Running one step of a proctype, and what its generated code calls while it runs.

use std::fmt;

use super::context::{PARKING, Rendezvous};
use super::local::Mode;
use super::world::{Cell, World};
use super::{Local, Shared, Value, View, context, resource};
use crate::machine::dependencies::{Footprint, LABELS, TASKS};
use crate::machine::effect::Effect;
use crate::machine::fault::Fault;
use crate::machine::frame::{Frame, Outcome};

/// The most values that `choose!` or a `for` loop may range over.
pub(super) const MAX_ITEMS: usize = 1 << 16;

/// The most times that the plain `loop`s and `while`s of one step may go round.
const MAX_ROUNDS: u32 = 1 << 24;

/// Where a step leads: a node of the route to the next location, or `None` if it is blocked.
pub type Flow = Option<u32>;

/// The code of one edge.
pub(super) type StepCode = dyn Fn(&Step<'_>) -> Flow + Send + Sync;

/// One copy of a function's body in a process. A helper has one for each location that calls it.
#[derive(Clone, Copy)]
pub(super) struct Instance {
    /// What the numbers of its nodes and the tags of its locals count from.
    pub(super) nodes: u32,
    pub(super) tags: u32,
    /// The cell that lists what the process has parked.
    pub(super) parked: Cell,
}

/// The step that is running.
pub struct Step<'w> {
    pub(super) world: &'w World,
    pub(super) instance: Instance,
    /// How many times its plain loops have gone round.
    pub(super) rounds: std::cell::Cell<u32>,
}

impl<'w> Step<'w> {
    /// Runs `code`, and moves the process to where that leads. The state may be changed even if the step blocks.
    pub(super) fn run(&self, frame: &mut Frame, atomic: bool, code: &StepCode) -> Outcome {
        (frame.signals.met_due_timer, frame.signals.aborts) = (false, false);
        let context = frame.rust();
        (context.plain, context.rendezvous, context.parked) = (None, Rendezvous::None, Some(self.instance.parked));
        (context.unpublished, context.publishing, context.collecting) = (false, false, false);
        context.views.clear();

        let events = frame.events.as_ref().map(Vec::len);
        let result = context::enter(frame, self.world, || {
            spin_engine::panic::catch(|| {
                let next = code(self);
                PARKING.set(None);
                next.map(|node| super::route::follow(self.world, node, atomic))
            })
        });
        PARKING.set(None);
        let arrival = match result {
            Ok(arrival) => arrival,
            Err(_) if frame.choices.is_empty_handed() => None,
            Err(message) => {
                frame.fail(Fault::Panic(message));
                return Outcome::Blocked;
            }
        };
        // While a rendezvous is on offer, the only step that counts is one that accepts it.
        let counts = frame.offer.0 == 0 || frame.rust().rendezvous == Rendezvous::Accepted;
        let Some((location, keeps_turn)) = arrival.filter(|_| counts) else {
            frame.events.iter_mut().zip(events).for_each(|(events, len)| events.truncate(len));
            return Outcome::Blocked;
        };
        let [source, target] = [frame.location(), location as usize].map(|location| &frame.machine.locations[location]);
        let is_labelled = !(source.labels.is_empty() && target.labels.is_empty());
        let seen = if target.edges.is_empty() { TASKS } else { 0 } | if is_labelled { LABELS } else { 0 };
        frame.log.add_resources(Footprint::reading(seen));
        frame.go_to(location);
        frame.signals.keeps_turn = keeps_turn;
        frame.signals.is_urgent |= frame.signals.met_due_timer;
        if frame.rust().rendezvous == Rendezvous::Offered { Outcome::Offered } else { Outcome::Done }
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
        T: 'static, // A later step uses this local, so it must own its data: add `.cloned()`, or use `atomic!`.
        M: Mode<T>,
    {
        self.write(local, value, true);
    }

    #[inline]
    fn write<T: 'static, M: Mode<T>>(&self, local: Local<T, M>, value: M::Loaded<'_>, is_new: bool) {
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
        if frame.is_recording()
            && let Some(name) = slot.name.filter(|_| is_new || code != cell.read(frame))
        {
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
        Parks(self.instance.tags + tag)
    }

    /// Parks the temporaries that are still alive under `tag`.
    pub fn park_temporaries(&self, tag: u32) {
        drop(self.parks(tag));
    }

    /// Drops the old value of a dead local that is being assigned.
    pub fn overwrite(&self, tag: u32) {
        resource::release_parked(self.world, self.instance.tags + tag);
    }

    /// What a `Shared` parameter is within the step.
    #[inline]
    pub fn view<T: Value>(&self, parameter: Local<Shared<T>>) -> View<'w, T> {
        View::new(self.world, self.load(parameter))
    }

    /// Declares that the statement at `line` is one step because it uses no handle.
    pub fn plain(&self, line: u32) {
        context::frame(|frame| frame.rust().plain = Some(line));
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
        Some(self.instance.nodes + node)
    }
}

/// `choose!`: one of `items`, and on later runs of the step each of the others. `None` if there are none.
#[track_caller]
pub fn choose<I: IntoIterator>(items: I) -> Option<I::Item> {
    context::check_operation();
    let mut items = items.into_iter();
    if let Some(index) = context::frame(|frame| frame.choices.replay()) {
        return Some(
            items.nth(index).expect("a step is not deterministic: `choose!` had more values when it first ran"),
        );
    }
    let first = items.next()?;
    let count = 1 + items.take(MAX_ITEMS).count();
    assert!(count <= MAX_ITEMS, "`choose!` can range over at most {MAX_ITEMS} values");
    context::frame(|frame| frame.choices.open(count));
    Some(first)
}

/// `choose!` in a closure, from which the step cannot simply return.
#[track_caller]
pub fn choose_or_unwind<I: IntoIterator>(items: I) -> I::Item {
    choose(items).unwrap_or_else(|| {
        context::frame(|frame| frame.choices.come_up_empty());
        std::panic::resume_unwind(Box::new(()))
    })
}

/// `print!`, or with a line break as its `end`, `println!`. They print only into traces.
pub fn print(text: fmt::Arguments<'_>, end: &str) {
    context::record(|| Effect::Printed(format!("{text}{end}")));
}
