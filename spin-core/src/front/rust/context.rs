//! How a handle finds the state. A handle is only a number, and may sit deep in a user's collection, so the step that
//! is running is kept in thread-local storage.
//!
//! While the checker itself has the frame in hand it is absent from that storage. The clones and drops that the checker
//! makes are therefore *quiet*: a guard or a channel end sees no step, and does nothing.

use std::cell::{Cell, RefCell};
use std::mem;
use std::sync::LazyLock;

use scoped_tls_hkt::scoped_thread_local;

use super::edge::Purpose;
use super::fiber::Host;
use super::log::{Deferred, Log, Origin, Retry};
use super::operation::Phase;
use super::transaction::Transaction;
use super::{World, world};
use crate::machine::effect::Effect;
use crate::machine::frame::Frame;

scoped_thread_local!(static mut FRAME: Frame);
scoped_thread_local!(static WORLD: World);

thread_local! {
    /// While a local is going out of its edge but not out of its scope, the tag of that local.
    pub(super) static PARKING: Cell<Option<u32>> = const { Cell::new(None) };
    static CONTEXT: RefCell<Context> = RefCell::default();
}

pub(super) const UNSEEN: &str = "this macro changes a `Shared` parameter and then goes on using handles, and \
    `#[proctype]` cannot see its statements: make it a function, or put it in `atomic!`";

/// What is known about the edge that is running.
#[derive(Default)]
pub(super) struct Context {
    /// The file and the line of its statement.
    pub(super) position: (&'static str, u32),
    pub(super) is_recording: bool,
    pub(super) is_spawned: bool,
    /// Whether a crash or the passing of time can come between the operations of a statement, whatever those are.
    pub(super) can_be_cut_short: bool,
    pub(super) phase: Phase,
    pub(super) log: Log,
    pub(super) deferred: Vec<Deferred>,
    /// Where each entry of the log comes from, as far as this run has got.
    pub(super) origins: Vec<Origin>,
    /// How many points it has reached, how many of them were before writes, and how many operations have run ahead.
    pub(super) points: u32,
    pub(super) write_points: u32,
    pub(super) ahead: u32,
    /// Whether the step has performed an operation, made a choice, and passed a wait.
    pub(super) has_acted: bool,
    pub(super) has_chosen: bool,
    /// Whether the statement has put the entries of a hash table in an order.
    pub(super) has_shuffled: bool,
    pub(super) has_waited: bool,
    /// Whether it may have written through a guard, whether that changed a value, and whether it drops such a guard.
    pub(super) has_written: bool,
    pub(super) has_changed: bool,
    pub(super) is_unlocking: bool,
    pub(super) rendezvous: Rendezvous,
    /// Whether it has done nothing that concerns another process.
    pub(super) is_private: bool,
    /// How deep it is in `atomic!`, in operations that are made of logged ones, and in those that are logged whole.
    pub(super) atomic: u32,
    pub(super) joined: u32,
    pub(super) unlogged: u32,
    /// Whether the latest operation is the direct uses of the current statement, and whether one was a write.
    pub(super) is_direct: bool,
    pub(super) has_changed_view: bool,
    /// Changes whenever a view may have become stale.
    pub(super) accesses: u32,
    /// The variables that are being changed through a view.
    pub(super) views: Vec<u32>,
    /// Whether the statement is a macro that may stand for several.
    pub(super) has_unseen_statements: bool,
    /// Whether a `for` loop is taking its items, and whether the operation of an arm is being built.
    pub(super) is_collecting: bool,
    pub(super) is_in_operands: bool,
    /// Whether an `.await` has given `Pending`, and that has not yet reached the edge.
    pub(super) is_pending: bool,
    /// How deep it is in arms of [combinators](super::combinator), and whether the innermost has been suspended.
    pub(super) combinators: u32,
    pub(super) is_suspended: bool,
    /// Whether that arm blocks the step unless its next operation goes ahead, and how many operations have.
    pub(super) must_advance: bool,
    pub(super) advances: u32,
    /// How much of tokio's budget it has spent since the latest pick that is in no arm, and whether the rest may be gone.
    pub(super) spent: u32,
    pub(super) is_after_loop: bool,
    /// The place in the log of the latest pick that is in no arm.
    pub(super) last_pick: Option<Retry>,
    /// If the edge is that of a [fiber](super::fiber), what polls it.
    pub(super) host: Option<Host>,
    pub(super) transaction: Transaction,
    /// If the statement is tried as a [left mover](super::transaction), what for.
    pub(super) tentative: Option<Purpose>,
    /// Whether it has turned to the next item of a `for` loop.
    pub(super) is_loop_header: bool,
    /// If the edge is that of an arm of `select!`, which arm it is and which the run has taken.
    pub(super) branches: Option<Branches>,
    /// How many guarded arms have been evaluated and not picked. See [`super::select`].
    pub(super) intents: u32,
    /// Whether the process crashes where it rests, and whether it has been cancelled and is dropping what it holds.
    pub(super) must_crash: bool,
    pub(super) is_ending: bool,
    /// Whether the edge runs only to publish what its helper has done so far. See [`super::loan`].
    pub(super) must_publish: bool,
    /// The slots and the latest codes of the `&mut` parameters that may be borrowed from a guard.
    pub(super) loans: Vec<(u32, i32)>,
    /// Whether the checker has made the code unwind.
    pub(super) has_unwound: bool,
    /// Whether an operation was mistreated because the user's code was panicking.
    pub(super) has_skipped: bool,
    /// Whether the frame is a copy to run ahead on.
    is_ahead: bool,
    /// The locals change only when the edge has run to its end. Until then they are here.
    pub(super) writes: Vec<(world::Cell, i32)>,
    pub(super) has_stored: bool,
    /// The arguments of the helper that is called.
    pub(super) arguments: Vec<i32>,
    /// How many guards have been written through and not dropped, and whether that is being published.
    pub(super) dirty_guards: u32,
    pub(super) is_publishing: bool,
    /// How many locks with resources in them have been created and not put in an `Arc`.
    pub(super) unowned_locks: i32,
    /// The cell that lists what the process has parked.
    pub(super) parked: Option<world::Cell>,
}

impl Context {
    /// Forgets all, and keeps the buffers.
    #[inline]
    pub(super) fn reset(&mut self) {
        let (mut entries, mut origins) = (mem::take(&mut self.log.entries), mem::take(&mut self.origins));
        let (mut writes, mut views) = (mem::take(&mut self.writes), mem::take(&mut self.views));
        entries.clear();
        origins.clear();
        writes.clear();
        views.clear();
        let (log, deferred) = (Log { entries, ..Log::default() }, mem::take(&mut self.deferred));
        *self = Self { log, deferred, origins, writes, views, host: self.host.take(), ..Self::default() };
    }
}

#[derive(Clone, Copy)]
pub(super) struct Branches {
    pub(super) own: usize,
    pub(super) taken: usize,
}

/// The part that a step has taken in a rendezvous.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Rendezvous {
    #[default]
    None,
    Offered,
    Accepted,
}

/// `code` must not run any of the user's.
#[inline]
pub(super) fn with<R>(code: impl FnOnce(&mut Context) -> R) -> R {
    CONTEXT.with_borrow_mut(code)
}

/// Makes the frame a copy of itself, unless it is one. The real one waits in its scratch space.
pub(super) fn run_ahead() {
    if !with(|it| it.is_ahead) {
        frame(|frame| {
            let mut copy = take_other(frame);
            frame.copy_to(&mut copy);
            exchange(frame, copy);
        });
    }
}

/// Undoes [`run_ahead`].
#[inline]
pub(super) fn come_back() {
    if with(|it| it.is_ahead) {
        frame(swap_frames);
    }
}

/// Runs `code` on the real frame, even while running ahead.
pub(super) fn on_real_frame(code: impl FnOnce()) {
    let (was_ahead, phase) = with(|it| (it.is_ahead, mem::replace(&mut it.phase, Phase::Live)));
    come_back();
    code();
    with(|it| it.phase = phase);
    if was_ahead {
        frame(swap_frames);
    }
}

fn swap_frames(frame: &mut Frame) {
    let other = take_other(frame);
    exchange(frame, other);
}

fn take_other(frame: &mut Frame) -> Box<Frame> {
    let other = frame.scratch.take().and_then(|scratch| scratch.downcast().ok());
    other.unwrap_or_else(|| Box::new(Frame::new(frame.machine.clone())))
}

fn exchange(frame: &mut Frame, mut other: Box<Frame>) {
    mem::swap(frame, &mut other);
    frame.scratch = Some(other);
    with(|it| it.is_ahead = !it.is_ahead);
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

/// The model of the running step.
pub(super) fn with_world<R>(code: impl FnOnce(&World) -> R) -> R {
    try_world(|world| Some(code(world))).expect("a step is running")
}

/// Its frame and its model. `code` is quiet.
pub(super) fn in_step<R>(code: impl FnOnce(&mut Frame, &World) -> R) -> R {
    with_world(|world| frame(|frame| code(frame, world)))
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

/// Any number below `count`, or else 0. It is not logged.
pub(super) fn choose(count: usize) -> usize {
    if count > 1 { frame(|frame| frame.choosing().choose(count)) } else { 0 }
}

/// Tells the trace of an `effect`, if one is being made.
#[inline]
pub fn record(effect: impl FnOnce() -> Effect) {
    if with(|it| it.is_recording && it.phase == Phase::Live) {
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

#[inline]
#[track_caller]
pub(super) fn check_operation() {
    assert!(
        is_active() && (PARKING.get().is_none() || with(|it| matches!(it.phase, Phase::Left(_)))),
        "a handle can be used only while a process runs: not in a property, which reads `state[handle]`, and not in a \
         `Drop` or `Clone` of a value in the model's state. Keep a guard of your own in a function with no `#[proctype]`"
    );
}
