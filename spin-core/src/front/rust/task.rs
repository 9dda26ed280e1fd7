//! Joining and aborting a process that `spawn!` has started.
//!
//! Each such process has a byte of flags among its locals, and then a count of the `.await`s that it has passed since
//! an abort, and then its result. While its handle lives its pid is not reused, so a handle always means the process
//! that it was made for.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::blocking::Budget;
use super::context::with;
use super::operation::{self, Phase, operation};
use super::provenance;
use super::resource::Cloning;
use super::value::Values;
use super::{Blocking, Body, Passive, Pid, Step, Value, World, context, resource};
use crate::machine::dependencies::{ABORTS, Footprint, TASKS};
use crate::machine::effect::Effect;
use crate::machine::frame::Frame;

/// The offset of the flags, which follow the cell for what is parked.
pub(super) const FLAGS: usize = 2;

/// The offset of the count of `.await`s that have been passed since an abort.
const SPENT: usize = FLAGS + 1;

/// The offset of the result.
const RESULT: usize = FLAGS + 2;

const HAS_HANDLE: u8 = 1;
const UNSTARTED: u8 = 2;
const MUST_ABORT: u8 = 4;
const WAS_ABORTED: u8 = 8;

/// How many operations tokio lets a task complete before it must yield, and so notice an abort.
pub(super) const BUDGET: u8 = 128;

/// What `spawn!` gives. Awaiting it waits until the process has ended and gives its result. Dropping it leaves
/// the process running.
#[derive(PartialEq, Eq)]
pub struct JoinHandle<T: Value = ()>(Option<Pid>, PhantomData<fn() -> T>);

/// The result of a process that has not been joined. The empty one is interned first, and so is 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Unjoined<T>(Option<T>);

/// What awaiting a [`JoinHandle`] gives if the process was aborted before it could finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
#[error("the process was aborted")]
pub struct Aborted;

impl Aborted {
    /// Always true. It is tokio's name for this.
    pub fn is_cancelled(&self) -> bool {
        true
    }

    /// Always false, since a panic in any process is a violation.
    pub fn is_panic(&self) -> bool {
        false
    }
}

impl<T: Value> JoinHandle<T> {
    pub(super) fn new(frame: &mut Frame, pid: Pid) -> Self {
        *flags(frame, pid) = HAS_HANDLE | UNSTARTED;
        Self(Some(pid), PhantomData)
    }

    /// The pid of the process. Once it has ended and this handle is gone, another may take that over.
    ///
    /// # Panics
    /// If it has been joined through a reference.
    #[track_caller]
    pub fn pid(&self) -> Pid {
        self.0.expect("the process has been joined, and so has no pid")
    }

    /// Makes the process end at an `.await` or `select!` on an operation, and drop all that it holds. It may first run
    /// past up to 128 that are ready, and any number that take no part in tokio's budget, as those of `Notify`.
    ///
    /// As in tokio, this does not wait, a process that has not begun may never begin, and one with no `.await` ahead
    /// of it finishes. Calling a helper and `wait!` are not places where it ends.
    #[track_caller]
    pub fn abort(&self) {
        operation(|| {
            if self.is_finished() {
                return;
            }
            context::frame(|frame| {
                frame.log.add_resources(Footprint::writing(ABORTS));
                if *flags(frame, self.pid()) & (UNSTARTED | MUST_ABORT) == UNSTARTED && frame.choosing().choose(2) == 0
                {
                    *flags(frame, self.pid()) &= !UNSTARTED;
                }
                *flags(frame, self.pid()) |= MUST_ABORT;
            });
        });
    }

    /// Whether the process has ended.
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        operation(|| {
            context::frame(|frame| {
                frame.log.add_resources(Footprint::writing(TASKS));
                provenance::lose();
                self.0
                    .is_none_or(|pid| frame.process(pid.index() as i32).is_some_and(|it| it.location.edges.is_empty()))
            })
        })
    }

    /// Within an operation, the result if the process has ended. The caller must then drop the handle quietly.
    #[doc(hidden)]
    pub fn try_join(&self) -> Option<Result<T, Aborted>> {
        self.is_finished().then(|| {
            super::memory::happens_before::join(self.pid().index());
            let was_aborted = context::frame(|frame| *flags(frame, self.pid()) & WAS_ABORTED != 0);
            let result = self.take_result().filter(|_| !was_aborted).ok_or(Aborted);
            // Dropping a copy gives up the handle within this operation.
            drop(Self(self.0, PhantomData));
            result
        })
    }

    /// Takes the result out of the process, if it has left one.
    fn take_result(&self) -> Option<T> {
        let take = |frame: &mut Frame, world: &World| {
            let (width, at) = (Values::<Unjoined<T>>::WIDTH, locals(frame, self.pid()) + RESULT);
            let bytes = frame.modify(at..at + width as usize);
            let code = width.load(bytes, 0);
            bytes.fill(0);
            world.values_of::<Unjoined<T>>().get(code).into_owned().0
        };
        operation::unit().or_else(|| context::try_world(|world| context::frame(|frame| take(frame, world))))
    }
}

impl<T: Value> Future for JoinHandle<T> {
    type Output = Result<T, Aborted>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        assert!(self.0.is_some(), "a `JoinHandle` is polled after its process has been joined");
        Pin::new(&mut Join(&mut self).perform().at(None)).poll(context)
    }
}

impl<T: Value> Passive for JoinHandle<T> {}

/// Takes the result of a process, and gives up its handle.
struct Join<'h, T: Value>(&'h mut JoinHandle<T>);

impl<T: Value> Blocking for Join<'_, T> {
    type Output = Result<T, Aborted>;

    fn attempt(self) -> Option<Self::Output> {
        operation(|| self.0.try_join()).inspect(|_| self.0.0 = None)
    }

    fn waits_for(&self) -> Option<String> {
        Some(format!("{:?} to end", self.0.pid()))
    }
}

impl<T: Value> Clone for JoinHandle<T> {
    fn clone(&self) -> Self {
        assert!(resource::cloning() != Cloning::ByUser, "a `JoinHandle` cannot be cloned");
        resource::sighted(self);
        Self(self.0, PhantomData)
    }
}

impl<T: Value> Hash for JoinHandle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        resource::sighted(self);
        self.0.hash(state);
    }
}

impl<T: Value> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        if self.0.is_none() {
            return;
        }
        resource::release(self, || {
            context::frame(|frame| {
                super::memory::happens_before::detach(frame, self.pid().index());
                let flags = flags(frame, self.pid());
                *flags = if *flags & MUST_ABORT == 0 { 0 } else { *flags & !HAS_HANDLE };
            });
            self.take_result()
        });
    }
}

impl<T: Value> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(pid) => write!(f, "handle of {pid:?}"),
            None => f.write_str("joined handle"),
        }
    }
}

fn locals(frame: &Frame, pid: Pid) -> usize {
    frame.log.add_resources(Footprint::writing(TASKS));
    provenance::lose();
    frame.process(pid.index() as i32).expect("a Rust process is never removed").locals
}

fn flags(frame: &mut Frame, pid: Pid) -> &mut u8 {
    let at = locals(frame, pid) + FLAGS;
    &mut frame.modify(at..at + 1)[0]
}

fn own_flags(frame: &mut Frame) -> &mut u8 {
    frame.log.add_resources(Footprint::reading(ABORTS));
    own_byte(frame, FLAGS)
}

fn own_byte(frame: &mut Frame, offset: usize) -> &mut u8 {
    let at = frame.locals() + offset;
    let byte = &mut frame.modify(at..at + 1)[0];
    provenance::add((*byte).into());
    byte
}

/// Whether the spawned process with these `locals` can still be joined.
pub(super) fn has_handle(locals: &[u8]) -> bool {
    locals[FLAGS] & HAS_HANDLE != 0
}

/// Whether an aborted process tries the operation that it is at, as a task does that was running when it was aborted.
fn runs_on(frame: &mut Frame, budget: Budget) -> bool {
    match budget {
        Budget::Unused => true,
        Budget::Spared => frame.choosing().choose(2) == 1,
        Budget::Spent => {
            let runs_on = *own_byte(frame, SPENT) < BUDGET && frame.choosing().choose(2) == 1;
            *own_byte(frame, SPENT) += u8::from(runs_on);
            runs_on
        }
    }
}

/// Whether the moving process has been aborted.
pub(super) fn is_aborted() -> bool {
    with(|it| it.is_spawned) && context::frame(|frame| *own_flags(frame) & MUST_ABORT != 0)
}

/// Whether the moving process has been aborted, and ends before it begins or before an operation with this `budget`.
pub(super) fn ends_before(budget: Budget) -> bool {
    context::frame(|frame| {
        let flags = *own_flags(frame);
        *own_flags(frame) &= !UNSTARTED;
        let ends = flags & MUST_ABORT != 0 && (flags & UNSTARTED != 0 || !runs_on(frame, budget));
        if ends {
            frame.signals.aborts = true;
            frame.record(Effect::Noted("is aborted before this".to_owned()));
        }
        ends
    })
}

/// Whether the moving process is cancelled at the `.await` whose point it has just passed.
#[inline]
pub(super) fn is_cancelled(budget: Budget) -> bool {
    let is_at_point = with(|it| it.is_spawned && it.phase == Phase::Live && it.joined == 0 && it.unlogged == 0);
    let is_cancelled = is_at_point && ends_before(budget);
    if is_cancelled {
        with(|it| (it.log.cancelled_at, it.is_ending) = (Some(it.points), true));
    }
    is_cancelled
}

/// The end of an aborted process.
pub(super) fn finish_aborted(_: &Step<'_>, _: u32) {
    context::frame(|frame| {
        frame.log.add_resources(Footprint::reading(TASKS));
        *own_flags(frame) = if *own_flags(frame) & HAS_HANDLE != 0 { HAS_HANDLE | WAS_ABORTED } else { 0 };
        *own_byte(frame, SPENT) = 0;
    });
}

/// Adds the cell in which a process leaves its result for its handle. It must be the first.
pub(super) fn declare_result<T: Value>(body: &mut Body<'_>) {
    if operation::unit::<T>().is_none() {
        body.assembly.world.values_of().encode(Unjoined::<T>(None));
        let cell = body.allocate::<Unjoined<T>>();
        assert_eq!(cell.offset as usize, RESULT, "the result of a spawned process follows its flags");
        body.assembly.world.results.push((body.proctype, cell));
    }
}

/// Leaves the result in `slot` for the handle of the moving process, or parks it if that is gone.
pub(super) fn deliver<T: Value>(step: &Step<'_>, slot: u32) {
    let (world, slot) = (step.world, &step.world.slots[slot as usize]);
    let Some(cell) = slot.cell() else { return };
    let has_handle = context::frame(|frame| {
        frame.log.add_resources(Footprint::reading(TASKS));
        *own_flags(frame) & HAS_HANDLE != 0
    });
    if !has_handle {
        return slot.park(world);
    }
    context::frame(|frame| {
        let result = Unjoined(Some(world.values::<T>(cell.ty).get(cell.read(frame)).into_owned()));
        let (width, at) = (Values::<Unjoined<T>>::WIDTH, frame.locals() + RESULT);
        width.store(frame.overwrite(at..at + width as usize), 0, world.values_of().encode(result));
        cell.write(frame, 0);
    });
}
