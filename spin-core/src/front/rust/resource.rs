//! What a guard or a channel end needs in order to act when it is cloned or dropped.
//!
//! Such a *resource* is copied in and out of the state by the checker, which must go unnoticed, and is cloned and
//! dropped by the user's code, which must not. A resource in a local that will never be read again leaves the state
//! early, but Rust would drop it only at the end of its scope. Until then it is *parked* with its process.

use std::cell::RefCell;
use std::ops::RangeBounds;

use super::assembly::Assembly;
use super::context::{PARKING, with};
use super::memory::happens_before::{self, Edges};
use super::memory::{self, Key};
use super::operation::{self, Kind, Phase};
use super::world::{Cell, World};
use super::{Shared, Value, context};
use crate::machine::TypeIndex;
use crate::machine::fault::Fault;
use crate::machine::frame::{Frame, Outcome};

/// Why a resource is being cloned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cloning {
    /// The checker is copying it, and the copy takes its place.
    Quietly,
    /// It is about to be stored, and should first make known what was written through it. See [`Dirt`](super::Dirt).
    ToPublish,
    /// The user's code wants a second one.
    ByUser,
}

/// Why the `clone` that calls this is running.
pub fn cloning() -> Cloning {
    match context::is_active().then(|| with(|it| it.is_publishing)) {
        None => Cloning::Quietly,
        Some(true) => Cloning::ToPublish,
        Some(false) => Cloning::ByUser,
    }
}

/// Runs `code` as part of the current step, since no other process could tell when it happens.
pub fn unobserved<R: Value>(code: impl FnOnce() -> R) -> R {
    operation::perform(Kind::Silent, None, code)
}

/// Whether a process is running, as opposed to the checker or the code that builds the model.
pub fn is_in_step() -> bool {
    context::is_active()
}

pub(super) const UNOWNED_LOCK: &str = "a `Mutex` that a process creates is dropped only with a `sync::Arc`, and this one \
    holds a channel end or a guard: write `Arc::new(Mutex::new(..))` in one statement";

/// Counts the locks with resources in them that no `Arc` owns. None may be left at the end of a statement.
pub fn count_unowned_locks(change: i32) {
    with(|it| it.unowned_locks += change);
}

/// Runs `code` so that the resources it clones or drops do nothing.
pub fn quietly<R>(code: impl FnOnce() -> R) -> R {
    context::quietly(code)
}

/// Goes in the `Drop` of `resource`, and runs `release` as an operation if it is to be released now. What that gives is
/// dropped afterwards. If it is parked instead, a copy of it is dropped when its scope ends.
pub fn release<R: Value, Remains: Value>(resource: &R, release: impl FnOnce() -> Remains) {
    if !context::is_active() {
        return;
    }
    if with(|it| it.is_failing()) {
        return with(|it| it.has_skipped |= it.phase == Phase::Live);
    }
    let Some(tag) = PARKING.get() else { return drop(operation::perform(Kind::Release, None, release)) };
    context::try_world(|world| {
        with(|it| !matches!(it.phase, Phase::Left(_))).then(|| {
            let ty = world.type_index::<R>();
            context::frame(|frame| {
                let code = world.values(ty).encode_ref(resource);
                change_parked(frame, world, |parked| parked.push(Parked { tag, ty, code }));
            });
        })
    });
}

pub(super) const IN_ARC: &str = "a channel end, guard or handle is in an `Arc` of std's, where its clones and drops \
    cannot be counted: use `spin_dsl::sync::Arc`";

thread_local! {
    /// The addresses of the resources that have been met, while they are looked for.
    static SIGHTINGS: RefCell<Option<Vec<usize>>> = const { RefCell::new(None) };
}

/// Goes in the `Hash`, the `Debug` and the `Clone` of a resource, so that the checker can find it in a user's value.
/// `Clone` does not reach one that is in an `Arc` of std's, which is how those are told apart.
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
    let held = sightings(look);
    !held.is_empty() && {
        let cloned = sightings(&|| drop(value.clone()));
        held.iter().any(|address| !cloned.contains(address))
    }
}

/// Whether there is a guard, a channel end or a counted handle in `value`.
pub fn holds_any<T: Clone>(value: &T) -> bool {
    std::mem::needs_drop::<T>() && !sightings(&|| drop(value.clone())).is_empty()
}

fn sightings(visit: &dyn Fn()) -> Vec<usize> {
    SIGHTINGS.set(Some(Vec::new()));
    quietly(visit);
    SIGHTINGS.take().unwrap_or_default()
}

/// A copy of the value of `variable` that takes over what the value holds. Call [`give_back`] before anybody
/// else takes the variable.
pub fn lend<T: Value>(variable: Shared<T>) -> T {
    variable.operate(|cell, values| context::frame(|frame| values.get(cell.read(frame)).into_owned()))
}

/// Sets a variable whose value was taken by [`lend`] to a copy of `value`. Returns whether that changes it,
/// in which case it orders memory as a lock does.
pub fn give_back<T: Value>(variable: Shared<T>, value: &T) -> bool {
    let give_back = |world: &World| {
        let cell = variable.cell(world);
        context::frame(|frame| {
            let (old, new) = (cell.read(frame), world.values(cell.ty).encode_ref(value));
            cell.write(frame, new);
            if new != old {
                happens_before::order(world, frame, Key::new(memory::Kind::Variable, variable.index), Edges::Both);
            }
            Some(new != old)
        })
    };
    context::try_world(give_back) == Some(true)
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
                let copy = operation::unlogged(|| copy(world));
                quietly(|| drop(copy));
            };
            with(|it| it.reset());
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
fn parked<'w>(frame: &Frame, world: &'w World) -> &'w [Parked] {
    let cell = parked_cell();
    match cell.read(frame) {
        0 => &[],
        code => world.values::<Vec<Parked>>(cell.ty).reference(code),
    }
}

#[inline]
fn parked_cell() -> Cell {
    with(|it| it.parked).expect("a step sets this before it runs")
}

fn change_parked(frame: &mut Frame, world: &World, change: impl FnOnce(&mut Vec<Parked>)) {
    let (cell, mut list) = (parked_cell(), parked(frame, world).to_vec());
    change(&mut list);
    // The order in which locals died must not make two states of one.
    list.sort_by_key(|parked| parked.tag);
    match i16::try_from(world.values(cell.ty).encode(list)) {
        Ok(code) => cell.write(frame, code.into()),
        Err(_) => frame.fail(Fault::Panic(format!(
            "guards and channel ends wait for the end of their scope in more than {} combinations: `drop` them where \
             they are last used",
            i16::MAX
        ))),
    }
}

/// Of all that is parked under `tags`, the index of what Rust would drop first.
#[inline]
pub(super) fn next_due(world: &World, tags: impl RangeBounds<u32>) -> Option<usize> {
    let parked = context::frame(|frame| parked(frame, world));
    let latest = parked.iter().rfind(|it| tags.contains(&it.tag))?;
    parked.iter().position(|it| it.tag == latest.tag)
}

/// Releases what is [due next](next_due) under `tags`, if anything is.
#[inline]
pub(super) fn release_next(world: &World, tags: impl RangeBounds<u32>) -> Option<()> {
    let (index, mut due) = (next_due(world, tags)?, None);
    context::frame(|frame| change_parked(frame, world, |parked| due = Some(parked.remove(index))));
    due.map(|Parked { ty, code, .. }| world.any_values(ty).release(code))
}
