//! What a guard or a channel end needs in order to act when it is cloned or dropped.
//!
//! Such a *resource* is copied in and out of the state by the checker, which must go unnoticed, and is cloned and
//! dropped by the user's code, which must not. A resource in a local that will never be read again leaves the state
//! early, but Rust would drop it only at the end of its scope. Until then it is *parked* with its process.

use std::cell::RefCell;

use super::assembly::Assembly;
use super::context::PARKING;
use super::world::{Cell, World};
use super::{Shared, Value, context};
use crate::machine::TypeIndex;
use crate::machine::fault::Fault;
use crate::machine::frame::{Frame, Outcome};

/// Why a resource is being cloned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cloning {
    /// The checker is copying it, and the copy takes its location.
    Quietly,
    /// It is about to be stored, and should first make known what was written through it. See [`mark_unpublished`].
    ToPublish,
    /// The user's code wants a second one.
    ByUser,
}

/// Why the `clone` that calls this is running.
pub fn cloning() -> Cloning {
    match context::is_active().then(|| context::frame(|frame| frame.rust().publishing)) {
        None => Cloning::Quietly,
        Some(true) => Cloning::ToPublish,
        Some(false) => Cloning::ByUser,
    }
}

/// Asks that every local which this step stores be cloned [`Cloning::ToPublish`] first.
pub fn mark_unpublished() {
    if context::is_active() {
        context::frame(|frame| frame.rust().unpublished = true);
    }
}

/// Runs `code` so that the resources it clones or drops do nothing.
pub fn quietly<R>(code: impl FnOnce() -> R) -> R {
    context::quietly(code)
}

/// Whether the `drop` that calls this should release `resource` now. If it is parked instead, a copy of it is dropped
/// when its scope ends.
pub fn must_release<R: Value>(resource: &R) -> bool {
    if !context::is_active() || std::thread::panicking() {
        return false;
    }
    let Some(tag) = PARKING.get() else { return true };
    context::try_world(|world| {
        let ty = world.type_index::<R>();
        context::frame(|frame| {
            let code = world.values(ty).encode(resource.clone());
            change_parked(frame, world, |parked| parked.push(Parked { tag, ty, code }));
        });
        Some(())
    });
    false
}

pub(super) const IN_ARC: &str =
    "a channel end, guard or handle is in an `Arc`, where its clones and drops cannot be counted: clone it instead";

thread_local! {
    /// The addresses of the resources that have been met, while they are looked for.
    static SIGHTINGS: RefCell<Option<Vec<usize>>> = const { RefCell::new(None) };
}

/// Goes in the `Hash`, the `Debug` and the `Clone` of a resource. The last does not reach one that is in an `Arc`.
pub fn sighted<R>(resource: &R) {
    let address = std::ptr::from_ref(resource).addr();
    _ = SIGHTINGS.try_with(|all| all.borrow_mut().as_mut().map(|all| all.push(address)));
}

/// Refuses a value that has a resource which a clone of the value would share.
pub(super) fn assert_unshared<T: Value>(value: &T) {
    assert!(!is_shared(value, &|| value.hash(&mut std::hash::DefaultHasher::new())), "{IN_ARC}");
}

/// Whether a `look` at `value` finds a resource that a clone of it does not.
pub(super) fn is_shared<T: Clone>(value: &T, look: &dyn Fn()) -> bool {
    let sightings = |visit: &dyn Fn()| {
        SIGHTINGS.set(Some(Vec::new()));
        quietly(visit);
        SIGHTINGS.take().unwrap_or_default()
    };
    let held = sightings(look);
    !held.is_empty() && {
        let cloned = sightings(&|| drop(value.clone()));
        held.iter().any(|address| !cloned.contains(address))
    }
}

/// A copy of the value of `variable` that takes over what the value holds. The variable must be [`give_back`] a value
/// before anybody else takes it.
pub fn lend<T: Value>(variable: Shared<T>) -> T {
    variable.operate(|cell, values| context::frame(|frame| values.get(cell.read(frame)).into_owned()))
}

/// Sets a variable whose value was taken by [`lend`] to a copy of `value`, if a step is running.
pub fn give_back<T: Value>(variable: Shared<T>, value: &T) {
    if context::is_active() && !std::thread::panicking() {
        context::try_world(|world| {
            let cell = variable.cell(world);
            context::frame(|frame| cell.write(frame, world.values(cell.ty).encode(value.clone())));
            Some(())
        });
    }
}

impl Assembly {
    /// The model's own copy of `value`. Steps may use the channel ends that this clones, and no others of the builder's.
    pub(super) fn adopt<T: Clone>(&self, value: &T) -> T {
        context::in_world(&self.world, || value.clone())
    }

    /// Makes the resources in a value of the initial state count, by making a `copy` of it as the user's code would.
    /// So it does not matter how often they were cloned and dropped while the model was built.
    pub(super) fn count_resources<T>(&mut self, copy: impl Fn(&World) -> T + Send + Sync + 'static) {
        self.add_initialiser(self.in_world(move |frame, world| {
            let count = || {
                let copy = copy(world);
                quietly(|| drop(copy));
            };
            frame.rust().publishing = false;
            let Err(message) = context::enter(frame, world, || spin_engine::panic::catch(count)) else {
                return Outcome::Done;
            };
            frame.fail(Fault::Panic(message));
            Outcome::Blocked
        }));
    }
}

/// A resource that waits for the end of the scope of the local `tag`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Parked {
    pub(super) tag: u32,
    pub(super) ty: TypeIndex,
    pub(super) code: i32,
}

/// What the frame's process has parked, oldest first. The empty list is interned first, and so is 0.
#[inline]
pub(super) fn parked<'w>(frame: &mut Frame, world: &'w World) -> &'w [Parked] {
    let cell = parked_cell(frame);
    match cell.read(frame) {
        0 => &[],
        code => world.values::<Vec<Parked>>(cell.ty).reference(code),
    }
}

#[inline]
fn parked_cell(frame: &mut Frame) -> Cell {
    frame.rust().parked.expect("a step sets this before it runs")
}

fn change_parked(frame: &mut Frame, world: &World, change: impl FnOnce(&mut Vec<Parked>)) {
    let (cell, mut list) = (parked_cell(frame), parked(frame, world).to_vec());
    change(&mut list);
    // The order in which locals died must not make two states of one.
    list.sort_by_key(|parked| parked.tag);
    match i16::try_from(world.values(cell.ty).encode(list)) {
        Ok(code) => cell.write(frame, code.into()),
        Err(_) => frame.fail(crate::machine::fault::Fault::Panic(format!(
            "guards and channel ends wait for the end of their scope in more than {} combinations: `drop` them where \
             they are last used",
            i16::MAX
        ))),
    }
}

/// Releases all that is parked under `tag`.
pub(super) fn release_parked(world: &World, tag: u32) {
    let mut due = Vec::new();
    context::frame(|frame| {
        if !parked(frame, world).is_empty() {
            change_parked(frame, world, |parked| due.extend(parked.extract_if(.., |it| it.tag == tag)));
        }
    });
    due.into_iter().for_each(|Parked { ty, code, .. }| world.any_values(ty).release(code));
}
