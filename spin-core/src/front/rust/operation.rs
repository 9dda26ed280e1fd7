//! Operations on handles, and how a step ends between two of them.
//!
//! The code of an edge may perform any number of operations, and a step performs one. Before each there is a *point*.
//! At the point before a second operation the process rests: it stays at its location, with a [`Log`] of the results so
//! far. Its next step runs the edge again, answers operations from the log with no effect, and goes live at that point.
//!
//! Once a step has been left, the user's code still has to get out of the way. An `.await` gives `Pending`. Any other
//! operation *runs ahead* on a copy of the state that is then thrown away, which is a run that the model could have
//! had, and so one that its `Drop`s can cope with. Unwinding is slower, and is the last resort.

use std::any::Any;
use std::panic::Location;

use spin_engine::watchdog;

use super::context::{self, Context, Rendezvous, with};
use super::log::{Deferred, Entry, Origin};
use super::{Value, World};
use crate::machine::effect::Effect;

/// How many operations may run ahead before the step unwinds.
const MAX_AHEAD: u32 = 16;

const DIFFERS: &str = "a step is not deterministic: its operations differed when it was run again";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// Operations are answered from the log.
    Replaying,
    #[default]
    Live,
    /// The outcome of the step is settled.
    Left(Outcome),
}

/// Why a step has been left before the end of its edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Blocked,
    Rests {
        keeps_turn: bool,
        origin: Origin,
    },
    /// The helper of this call runs next.
    Calls(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// An operation that cannot block.
    Access,
    /// A use of a `Shared` parameter. Those of one statement are one operation, unless another comes between them.
    Direct,
    /// A write through a guard, or a place where code that holds a `&mut` from one may write.
    Write,
    /// The same just after an `.await`, which can still give `Pending`.
    WriteOnWaking,
    /// The drop of a guard or a channel end.
    Release,
    /// A change that no other process can tell the time of, such as counting the clone of a sender.
    Silent,
    /// A [left mover](super::transaction), such as a send on a network.
    Post,
    /// An `.await` of an operation.
    Await,
    /// The choice of the arm that a [combinator](super::combinator) polls next.
    Pick,
    /// A `wait!`.
    Wait,
    /// A `choose!` that may find no item.
    Choice,
    /// The start of an `atomic!`.
    Fence,
    /// An `.await` of a helper.
    Call,
}

impl Kind {
    fn is_write(self) -> bool {
        matches!(self, Self::Write | Self::WriteOnWaking)
    }

    fn can_yield(self) -> bool {
        matches!(self, Self::Await | Self::Pick | Self::Call | Self::WriteOnWaking)
    }
}

/// What to do at a point.
enum Turn {
    Proceed,
    RunAhead,
    Unwind,
    /// An `.await` gives `Pending`.
    Yield,
    Refuse(&'static str),
}

/// Runs `code` as one operation, with all the operations in it. It must change nothing but the model's state, since it
/// is skipped when its result is known from an earlier step.
#[inline]
#[track_caller]
pub fn operation<R: Value>(code: impl FnOnce() -> R) -> R {
    operation_at(Location::caller(), code)
}

/// [`operation`], on behalf of the user's code at `caller`.
#[inline]
#[track_caller]
pub fn operation_at<R: Value>(caller: &'static Location<'static>, code: impl FnOnce() -> R) -> R {
    context::check_operation();
    perform(Kind::Access, Some(caller), code)
}

#[inline]
pub(super) fn perform<R: Value>(kind: Kind, origin: Origin, code: impl FnOnce() -> R) -> R {
    begin(kind, origin);
    let result = match with(|it| (it.unlogged > 0, it.phase)) {
        (true, _) => code(),
        (_, Phase::Left(_)) => unlogged(code),
        (_, Phase::Replaying) => {
            context::quietly(|| drop(code));
            recall(origin)
        }
        (_, Phase::Live) => {
            let result = unlogged(code);
            if unit::<R>().is_none() {
                let copy = context::quietly(|| result.clone());
                with(|it| {
                    it.deferred.push(Deferred::new(&mut it.log, copy));
                    it.origins.push(origin);
                });
            }
            result
        }
    };
    if kind != Kind::Silent {
        may_write();
    }
    result
}

/// Goes after an operation and between statements. Once a guard has handed out a `&mut`, code can write through that
/// unseen, and such a write must not share a step with what came before.
#[inline]
pub fn may_write() {
    passes_write(Kind::Write);
}

/// [`may_write`], as a point of this `kind`. Gives what [`begin`] does.
#[inline]
pub(super) fn passes_write(kind: Kind) -> bool {
    let has_point = with(|it| it.dirty_guards > 0 && !matches!(it.phase, Phase::Left(_))) && context::is_active();
    !has_point || begin(kind, None)
}

/// The `entry` that is known from an earlier step, or else from now on.
#[inline]
pub(super) fn logged(origin: Origin, entry: impl FnOnce() -> Option<Entry>) -> Option<Entry> {
    match with(|it| (it.unlogged > 0, it.phase)) {
        (true, _) | (_, Phase::Left(_)) => entry(),
        (_, Phase::Replaying) => Some(next_entry(origin)),
        (_, Phase::Live) => entry().inspect(|&entry| {
            with(|it| {
                it.log.entries.push(entry);
                it.origins.push(origin);
            });
        }),
    }
}

pub(super) fn next_entry(origin: Origin) -> Entry {
    with(|it| it.origins.push(origin));
    let entry = with(|it| it.log.entries.get(it.origins.len() - 1).copied());
    entry.unwrap_or_else(|| differs())
}

/// The next result in the log.
pub(super) fn recall<R: Value>(origin: Origin) -> R {
    unit().unwrap_or_else(|| {
        let Entry::Value(ty, code) = next_entry(origin) else { differs() };
        let recall = |world: &World| Some(world.try_values::<R>(ty)?.get(code).into_owned());
        context::quietly(|| context::try_world(recall)).unwrap_or_else(|| differs())
    })
}

#[cold]
pub(super) fn differs() -> ! {
    watchdog::refuse(DIFFERS.to_owned())
}

/// `()`, if that is what `R` is.
#[inline]
pub(super) fn unit<R: Value>() -> Option<R> {
    (&() as &dyn Any).downcast_ref().cloned()
}

/// Counts down a depth of nesting as it is dropped.
pub(super) struct Nested(fn(&mut Context) -> &mut u32);

impl Nested {
    #[inline]
    pub(super) fn new(depth: fn(&mut Context) -> &mut u32) -> Self {
        with(|it| *depth(it) += 1);
        Self(depth)
    }

    /// While it lives, operations belong to the one that has begun. Each is still logged.
    #[inline]
    pub(super) fn joined() -> Self {
        Self::new(|it| &mut it.joined)
    }
}

impl Drop for Nested {
    #[inline]
    fn drop(&mut self) {
        with(|it| *self.0(it) -= 1);
    }
}

/// Runs `code`, whose operations have no points and are not logged.
#[inline]
pub(super) fn unlogged<R>(code: impl FnOnce() -> R) -> R {
    let _nested = Nested::new(|it| &mut it.unlogged);
    code()
}

/// Passes the point before an operation. Gives `false` if that is an `.await` which must now give `Pending`.
#[inline]
pub(super) fn begin(kind: Kind, origin: Origin) -> bool {
    let (turn, is_told) = with(|it| {
        let points = it.points;
        (
            it.arrive(kind, origin),
            it.is_recording && it.phase == Phase::Live && it.points > points && kind != Kind::Pick,
        )
    });
    if is_told
        && matches!(turn, Turn::Proceed)
        && let Some(position) = describe(origin)
    {
        context::record(|| Effect::Noted(position));
    }
    turn.take(origin)
}

/// Has the process rest at the point that it has just passed, which is of this `kind`.
pub(super) fn rest(kind: Kind, keeps_turn: bool) {
    with(|it| it.rest(kind, keeps_turn, None)).take(None);
}

impl Turn {
    #[inline]
    fn take(self, origin: Origin) -> bool {
        match self {
            Self::Proceed => {}
            Self::RunAhead => context::run_ahead(),
            Self::Unwind => unwind(),
            Self::Yield => return false,
            Self::Refuse(message) => refuse(origin, message),
        }
        true
    }
}

/// Where an operation is, unless that is in a proctype, whose statements traces cite anyway.
pub(super) fn describe(origin: Origin) -> Option<String> {
    let origin = origin.filter(|it| context::try_world(|world| Some(!world.outline.has_text_at(it))) == Some(true))?;
    Some(format!("at {}:{}", origin.file(), origin.line()))
}

#[cold]
pub(super) fn refuse(origin: Origin, message: &str) -> ! {
    let (file, line) = origin.map_or_else(|| with(|it| it.position), |it| (it.file(), it.line()));
    watchdog::refuse(format!("{file}:{line}: {message}"))
}

/// Refuses the model, citing the caller.
#[track_caller]
pub fn refuse_here(message: &str) -> ! {
    refuse(Some(Location::caller()), message)
}

#[cold]
pub(super) fn unwind() -> ! {
    with(|it| it.has_unwound = true);
    spin_engine::panic::unwind()
}

pub(super) const SEVERAL_FUTURES: &str = "this goes on while another future waits, as in a `join!` or a time-out of \
    another crate's, which cannot be checked: use this crate's `select!`, `join!` or `timeout`";

impl Context {
    #[inline]
    fn arrive(&mut self, kind: Kind, origin: Origin) -> Turn {
        let awaits = matches!(kind, Kind::Await | Kind::Pick | Kind::Call);
        if (self.is_pending || self.is_suspended)
            && (awaits || matches!(kind, Kind::Access | Kind::Post) && self.unlogged == 0)
        {
            return Turn::Refuse(SEVERAL_FUTURES);
        }
        if let Phase::Left(_) = self.phase {
            return self.depart(kind);
        }
        if let Some(message) = self.refusal(kind) {
            return Turn::Refuse(message);
        }
        if self.unlogged == 0 && self.is_beyond_transaction(kind) {
            return self.leave(Outcome::Blocked, kind);
        }
        let is_part = self.unlogged > 0 || self.joined > 0 || !self.views.is_empty();
        let continues =
            kind == Kind::Silent || kind == Kind::Direct && self.is_direct || kind.is_write() && self.atomic > 0;
        if !is_part && !continues {
            if self.is_failing() {
                self.has_skipped = true;
            } else if let Some(turn) = self.pass_point(kind, origin) {
                return turn;
            }
        }
        if kind.is_write() {
            self.has_written |= self.phase == Phase::Live;
            return Turn::Proceed;
        }
        if kind == Kind::Pick {
            (self.has_written, self.is_direct) = (false, false);
        } else if !is_part && !matches!(kind, Kind::Silent | Kind::Await) {
            self.advance();
        }
        if !matches!(kind, Kind::Silent | Kind::Choice | Kind::Fence | Kind::Call | Kind::Pick) {
            self.is_direct = kind == Kind::Direct && !self.has_unseen_statements;
            self.accesses += u32::from(!self.is_direct);
            self.has_acted |= self.phase == Phase::Live;
        }
        self.has_waited |=
            matches!(kind, Kind::Await | Kind::Wait) && self.phase == Phase::Live && self.combinators == 0;
        self.is_private &= self.phase != Phase::Live || kind == Kind::Call;
        Turn::Proceed
    }

    /// Why an operation of this `kind` cannot be checked here.
    #[inline]
    fn refusal(&self, kind: Kind) -> Option<&'static str> {
        Some(match kind {
            Kind::Await | Kind::Pick | Kind::Call | Kind::Wait if !self.views.is_empty() && self.unlogged == 0 => {
                "a `Shared` parameter stays borrowed mutably while this waits: end the borrow first, or use a `Mutex`"
            }
            Kind::Access | Kind::Post | Kind::Release if self.is_collecting && self.unlogged == 0 => {
                "this `for` loop takes all its items on entry, so its iterator would use or drop a handle too early: \
                 use `while let`, or add `.collect::<Vec<_>>()` if you mean a snapshot"
            }
            Kind::Access | Kind::Post if self.is_in_operands => {
                "this uses a handle while an arm of `select!` is being built: bind its result with `let` first"
            }
            Kind::Access | Kind::Direct if self.has_unseen_statements && !self.views.is_empty() && self.joined == 0 => {
                context::UNSEEN
            }
            _ => return None,
        })
    }

    /// What the point before an operation does to the step, unless it lets the operation go ahead.
    #[inline]
    fn pass_point(&mut self, kind: Kind, origin: Origin) -> Option<Turn> {
        self.points += 1;
        self.write_points += u32::from(kind.is_write());
        self.is_direct &= !kind.is_write();
        if self.phase == Phase::Replaying && self.points == self.log.rests_at {
            (self.phase, self.has_written) = (Phase::Live, self.dirty_guards > 0);
            if self.must_publish {
                return Some(self.leave(Outcome::Rests { keeps_turn: false, origin }, kind));
            }
            if self.is_astray() && (kind != Kind::Pick || self.combinators > 0) {
                return Some(self.leave(Outcome::Blocked, kind));
            }
        } else if self.phase == Phase::Live && self.must_rest(kind) {
            return Some(self.rest(kind, false, origin));
        }
        if self.phase == Phase::Live && self.must_crash && self.log.cancelled_at.is_none() && kind != Kind::Call {
            // A crash just before a drop is as good as one just after it.
            if kind == Kind::Release || self.has_stored {
                return Some(self.leave(Outcome::Blocked, kind));
            }
            self.log.cancelled_at = Some(self.points);
        }
        self.is_ending |= self.log.cancelled_at == Some(self.points);
        (self.log.cancelled_at == Some(self.points)).then_some(if kind.can_yield() {
            Turn::Yield
        } else {
            Turn::Unwind
        })
    }

    fn must_rest(&self, kind: Kind) -> bool {
        // Nothing can tell a last write through a guard from the release that follows it.
        let has_acted = self.has_acted || self.has_written && !(kind == Kind::Release && self.is_unlocking);
        match kind {
            // What has been done or chosen stands even if these block.
            Kind::Await | Kind::Pick | Kind::Wait => has_acted || self.has_chosen,
            Kind::Choice => has_acted && !self.is_direct,
            Kind::Call => false,
            Kind::Post if !self.can_be_cut_short => self.rendezvous == Rendezvous::Offered,
            _ => has_acted && (self.atomic == 0 || self.rendezvous == Rendezvous::Offered),
        }
    }

    fn rest(&mut self, kind: Kind, keeps_turn: bool, origin: Origin) -> Turn {
        self.log.rests_at = self.points;
        self.leave(Outcome::Rests { keeps_turn: keeps_turn || self.atomic > 0, origin }, kind)
    }

    fn leave(&mut self, outcome: Outcome, kind: Kind) -> Turn {
        self.phase = Phase::Left(outcome);
        // What has been written through a guard is published as that is dropped, and must not have changed by then.
        match self.depart(kind) {
            Turn::RunAhead if self.dirty_guards > 0 && !std::thread::panicking() => Turn::Unwind,
            turn => turn,
        }
    }

    /// What an operation does once the step has been left.
    fn depart(&mut self, kind: Kind) -> Turn {
        self.accesses += 1;
        self.ahead += u32::from(!matches!(kind, Kind::Release | Kind::Silent) && self.unlogged == 0);
        match kind.can_yield() {
            true => Turn::Yield,
            _ if self.ahead > MAX_AHEAD && !std::thread::panicking() => Turn::Unwind,
            _ => Turn::RunAhead,
        }
    }

    /// Notes that the arm being polled has done something.
    #[inline]
    pub(super) fn advance(&mut self) {
        (self.must_advance, self.advances) = (false, self.advances + 1);
    }

    /// Whether the run is that of another arm's edge.
    #[inline]
    pub(super) fn is_astray(&self) -> bool {
        self.branches.is_some_and(|it| it.own != it.taken)
    }

    /// Whether the user's code is unwinding from a panic of its own.
    #[inline]
    pub(super) fn is_failing(&self) -> bool {
        std::thread::panicking() && !self.has_unwound
    }

    /// Whether all that the step did was to pass places at which it might have written.
    pub(super) fn is_idle(&self) -> bool {
        self.has_written && !(self.has_changed || self.has_acted || self.has_chosen)
    }

    /// Leaves the step as blocked, unless it has been left.
    #[inline]
    pub(super) fn block(&mut self) {
        if self.phase == Phase::Live {
            self.phase = Phase::Left(Outcome::Blocked);
        }
    }
}
