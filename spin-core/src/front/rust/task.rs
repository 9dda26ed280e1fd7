//! Joining and aborting a process that `spawn!` has started.
//!
//! Each such process has a byte of flags among its locals, and then a count of the `.await`s that it has passed since
//! an abort. While its handle lives its pid is not reused, so a handle always means the process that it was made for.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::resource::Cloning;
use super::step::StepCode;
use super::{Blocking, Flow, Pid, Step, context, resource};
use crate::machine::dependencies::{ABORTS, Footprint, TASKS};
use crate::machine::effect::Effect;
use crate::machine::frame::Frame;

/// The offset of the flags, which follow the cell for what is parked.
pub(super) const FLAGS: usize = 2;

const HAS_HANDLE: u8 = 1;
const UNSTARTED: u8 = 2;
const MUST_ABORT: u8 = 4;
const WAS_ABORTED: u8 = 8;

/// How many operations tokio lets a task complete before it must yield, and so notice an abort.
const BUDGET: u8 = 128;

/// What `spawn!` gives. Awaiting it waits until the process has ended, and dropping it leaves the process running.
#[derive(PartialEq, Eq)]
pub struct JoinHandle(Pid);

/// What awaiting a [`JoinHandle`] gives if the process was aborted before it could finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
#[error("the process was aborted")]
pub struct Aborted;

impl JoinHandle {
    pub(super) fn new(frame: &mut Frame, pid: Pid) -> Self {
        *flags(frame, pid) = HAS_HANDLE | UNSTARTED;
        Self(pid)
    }

    /// The pid of the process. Once it has ended and this handle is gone, another may take that over.
    pub fn pid(&self) -> Pid {
        self.0
    }

    /// Makes the process end at an `.await` or `select!` on an operation, and drop all that it holds. It may first run
    /// past up to 128 that are ready.
    ///
    /// As in tokio, this does not wait, a process that has not begun may never begin, and one with no `.await` ahead
    /// of it finishes. Calling a helper and `wait!` are not places where it ends.
    #[track_caller]
    pub fn abort(&self) {
        if !self.is_finished() {
            context::frame(|frame| {
                frame.log.add_resources(Footprint::writing(ABORTS));
                if *flags(frame, self.0) & (UNSTARTED | MUST_ABORT) == UNSTARTED && frame.choices.choose(2) == 0 {
                    *flags(frame, self.0) &= !UNSTARTED;
                }
                *flags(frame, self.0) |= MUST_ABORT;
            });
        }
    }

    /// Whether the process has ended.
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        context::check_operation();
        context::frame(|frame| {
            frame.log.add_resources(Footprint::writing(TASKS));
            frame.process(self.0.index() as i32).is_some_and(|it| it.location.edges.is_empty())
        })
    }
}

impl Blocking for JoinHandle {
    type Output = Result<(), Aborted>;

    fn attempt(self) -> Option<Self::Output> {
        let was_aborted = || context::frame(|frame| *flags(frame, self.0) & WAS_ABORTED != 0);
        self.is_finished().then(|| if was_aborted() { Err(Aborted) } else { Ok(()) })
    }

    fn waits_for(&self) -> Option<String> {
        Some(format!("{:?} to end", self.0))
    }
}

impl Clone for JoinHandle {
    fn clone(&self) -> Self {
        assert!(resource::cloning() != Cloning::ByUser, "a `JoinHandle` cannot be cloned");
        resource::sighted(self);
        Self(self.0)
    }
}

impl Hash for JoinHandle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        resource::sighted(self);
        self.0.hash(state);
    }
}

impl Drop for JoinHandle {
    fn drop(&mut self) {
        if resource::must_release(self) {
            context::frame(|frame| {
                let flags = flags(frame, self.0);
                *flags = if *flags & MUST_ABORT == 0 { 0 } else { *flags & !HAS_HANDLE };
            });
        }
    }
}

impl fmt::Debug for JoinHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "handle of {:?}", self.0)
    }
}

fn flags(frame: &mut Frame, pid: Pid) -> &mut u8 {
    frame.log.add_resources(Footprint::writing(TASKS));
    let locals = frame.process(pid.index() as i32).expect("a Rust process is never removed").locals;
    &mut frame.modify(locals + FLAGS..locals + FLAGS + 1)[0]
}

fn own_flags(frame: &mut Frame) -> &mut u8 {
    frame.log.add_resources(Footprint::reading(ABORTS));
    own_byte(frame, FLAGS)
}

fn own_byte(frame: &mut Frame, offset: usize) -> &mut u8 {
    let at = frame.locals() + offset;
    &mut frame.modify(at..at + 1)[0]
}

/// Whether the spawned process with these `locals` can still be joined.
pub(crate) fn has_handle(locals: &[u8]) -> bool {
    locals[FLAGS] & HAS_HANDLE != 0
}

/// Whether an aborted process tries the operation that it is at, as a task does that was running when it was aborted.
fn runs_on(frame: &mut Frame) -> bool {
    let runs_on = *own_byte(frame, FLAGS + 1) < BUDGET && frame.choices.choose(2) == 1;
    *own_byte(frame, FLAGS + 1) += u8::from(runs_on);
    runs_on
}

/// Runs the `code` of an edge, unless the process must end here, which takes it to the node `exit`.
pub(super) fn unless_aborted(step: &Step<'_>, exit: u32, code: &StepCode) -> Flow {
    let must_end = context::frame(|frame| {
        let flags = *own_flags(frame);
        *own_flags(frame) &= !UNSTARTED;
        flags & MUST_ABORT != 0
            && (flags & UNSTARTED != 0 || frame.machine.locations[frame.location()].awaits && !runs_on(frame))
    });
    if !must_end {
        return code(step);
    }
    let has_handle = context::frame(|frame| *own_flags(frame) & HAS_HANDLE != 0);
    step.drop_locals();
    context::frame(|frame| {
        *own_flags(frame) = if has_handle { HAS_HANDLE | WAS_ABORTED } else { 0 };
        frame.signals.aborts = true;
        frame.record(Effect::Noted("is aborted before this".to_owned()));
    });
    Some(exit)
}
