//! How a handle finds the state. A handle is only a number, and may sit deep in a user's collection, so the step that
//! is running is kept in thread-local storage.
//!
//! While the checker itself has the frame in hand it is absent from that storage. The clones and drops that the checker
//! makes are therefore *quiet*: a guard or a channel end sees no step, and does nothing.

use std::cell::Cell;
use std::sync::LazyLock;

use scoped_tls_hkt::scoped_thread_local;

use super::World;
use crate::machine::effect::Effect;
use crate::machine::frame::Frame;

scoped_thread_local!(static mut FRAME: Frame);
scoped_thread_local!(static WORLD: World);

thread_local! {
    /// While a local is going out of its step but not out of its scope, the tag of that local.
    pub(super) static PARKING: Cell<Option<u32>> = const { Cell::new(None) };
}

/// What a frame knows about the Rust step that is running in it.
#[derive(Default)]
pub(crate) struct Context {
    /// The line of the statement, if it was taken to use no handles.
    pub(super) plain: Option<u32>,
    /// Whether a `for` loop is taking its items.
    pub(super) collecting: bool,
    pub(super) rendezvous: Rendezvous,
    /// The variables that have a view open, and whether it has been written through.
    pub(super) views: Vec<(u32, bool)>,
    /// Whether a guard has been written through, and whether that is being published.
    pub(super) unpublished: bool,
    pub(super) publishing: bool,
    /// The cell that lists what the process has parked.
    pub(super) parked: Option<super::world::Cell>,
}

impl Frame {
    #[inline]
    pub(super) fn rust(&mut self) -> &mut Context {
        let scratch = self.scratch.get_or_insert_with(|| Box::new(Context::default()));
        scratch.downcast_mut().expect("a frame runs the commands of one front end")
    }
}

/// The part that a step has taken in a rendezvous.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Rendezvous {
    #[default]
    None,
    Offered,
    Accepted,
}

/// Runs `code` as a step in `frame`.
#[inline]
pub(super) fn enter<R>(frame: &mut Frame, world: &World, code: impl FnOnce() -> R) -> R {
    WORLD.set(world, || FRAME.set(frame, code))
}

pub(super) fn in_world<R>(world: &World, code: impl FnOnce() -> R) -> R {
    WORLD.set(world, code)
}

/// The model whose values are being shown or changed, if there is one.
pub(super) fn try_world<R>(code: impl FnOnce(&World) -> Option<R>) -> Option<R> {
    if WORLD.is_set() { WORLD.with(code) } else { None }
}

/// Stands in for the model while a value is shown to the checker itself.
static NO_WORLD: LazyLock<World> = LazyLock::new(World::default);

/// Runs `code` so that a value shows alike wherever it is: with no handle by name, and nothing that is `Abstract`.
pub(super) fn anonymously<R>(code: impl FnOnce() -> R) -> R {
    quietly(|| in_world(&NO_WORLD, code))
}

pub(super) fn is_anonymous() -> bool {
    try_world(|world| std::ptr::eq(world, &*NO_WORLD).then_some(())).is_some()
}

pub(super) fn has_world() -> bool {
    WORLD.is_set()
}

#[inline]
pub(super) fn is_active() -> bool {
    FRAME.is_set()
}

/// The frame of the running step. `code` is quiet.
#[inline]
pub(super) fn frame<R>(code: impl FnOnce(&mut Frame) -> R) -> R {
    FRAME.with(code)
}

/// Tells the trace of an `effect`, if one is being made.
#[inline]
pub(super) fn record(effect: impl FnOnce() -> Effect) {
    if frame(|frame| frame.is_recording()) {
        let effect = effect();
        frame(|frame| frame.record(effect));
    }
}

#[inline]
pub(super) fn quietly<R>(code: impl FnOnce() -> R) -> R {
    if is_active() { FRAME.with(|_| code()) } else { code() }
}

/// The model, for an operation that the user's code performs on a handle from `design`.
#[inline]
#[track_caller]
pub(super) fn operate<R>(design: u32, code: impl FnOnce(&World) -> R) -> R {
    check_operation();
    WORLD.with(|world| {
        world.check_owner(design);
        code(world)
    })
}

#[track_caller]
pub(super) fn check_operation() {
    assert!(
        is_active() && PARKING.get().is_none(),
        "a handle can be used only by a statement of a proctype: not in a `Drop` or `Clone` of your own, and not in a \
         property, which reads `state[handle]`"
    );
    let (plain, collecting) = frame(|frame| (frame.rust().plain, frame.rust().collecting));
    assert!(
        !collecting,
        "a `for` loop takes all its items on entry, so its iterator would use this handle too early: use it in the \
         loop's body, or add `.collect::<Vec<_>>()` if you mean a snapshot"
    );
    if let Some(line) = plain {
        panic!(
            "the statement at line {line} seemed to use no handle, and so ran as one step, but it does use one. \
             Put it in `atomic! {{ .. }}` if it is meant to be one step, or else take the handle as a parameter and \
             loop without borrowing mutably"
        );
    }
}
