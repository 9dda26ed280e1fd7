//! What `.await` does. An operation goes ahead or its step is blocked, unless it may suspend an arm of a
//! [combinator](super::combinator).

use std::panic::Location;
use std::pin::{Pin, pin};
use std::task::{self, Poll, Waker};

use super::call::{Call, Site};
use super::context::{self, Rendezvous, with};
use super::loan::Lenders;
use super::log::{Entry, Length, Origin};
use super::operation::{self, Kind, Nested, Phase};
use super::{Body, Definition, Flow, Local, Passive, Process, Step, Stored, Value, combinator, fiber};
use crate::machine::effect::Effect;

pub(super) const FOREIGN_FUTURE: &str =
    "this awaits a future that is not the model's, which cannot be checked: model what it waits for";

/// An operation that may have to wait. Awaiting it is one step, which is possible when [`attempt`](Self::attempt) gives
/// `Some`. As an arm of `select!` it is a guarded command.
///
/// Your own primitives can be built on this. `spin_dsl::sync` has an example.
pub trait Blocking {
    /// What the operation gives.
    type Output;

    /// Performs the operation if it can go ahead, by way of handles. If it gives `None`, whatever it changed is undone.
    fn attempt(self) -> Option<Self::Output>;

    /// [`attempt`](Self::attempt), for a step that is blocked if it gives `None`.
    #[doc(hidden)]
    fn attempt_or_wait(self) -> Option<Self::Output>
    where
        Self: Sized,
    {
        self.attempt()
    }

    /// What a deadlock report says that the process waits for. By default it quotes the statement.
    fn waits_for(&self) -> Option<String> {
        None
    }

    /// The operation as a future, for a function with no `#[proctype]`. Those of this crate can be awaited as they are.
    #[track_caller]
    fn perform(self) -> Performing<Self>
    where
        Self: Sized,
    {
        Performing { operation: Some(self), origin: Some(Location::caller()), budget: Budget::Spent }
    }
}

/// Lets any function await the [`Blocking`] type. That trait and [`Performing`] must be in scope.
macro_rules! awaitable {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        impl<$($generics)*> IntoFuture for $ty {
            type Output = <Self as Blocking>::Output;
            type IntoFuture = Performing<Self>;

            #[track_caller]
            fn into_future(self) -> Self::IntoFuture {
                self.perform()
            }
        }
    )*};
}

pub(super) use awaitable;

/// The part that an operation takes in tokio's budget, which decides whether an aborted process can end before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Budget {
    /// It yields once the budget is gone.
    Spent,
    /// It yields only because it has to wait.
    Spared,
    /// It never yields.
    Unused,
}

/// The future of a [`Blocking`] operation.
#[must_use = "nothing happens until this is awaited"]
pub struct Performing<B> {
    operation: Option<B>,
    origin: Origin,
    budget: Budget,
}

impl<B> Performing<B> {
    /// Attributes the operation to the user's code at `caller`, which the `poll` of a future cannot find out.
    #[doc(hidden)]
    pub fn at(self, caller: Option<&'static Location<'static>>) -> Self {
        Self { origin: caller, ..self }
    }

    /// Sets the part that the operation takes in tokio's budget.
    #[doc(hidden)]
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }
}

impl<B> Unpin for Performing<B> {}

impl<B: Blocking> Passive for Performing<B> {}

impl<B: Blocking> Future for Performing<B> {
    type Output = B::Output;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<B::Output> {
        context::check_operation();
        if !operation::begin(Kind::Await, self.origin) || super::task::is_cancelled(self.budget) {
            return leave();
        }
        let (joined, is_in_passing) = (Nested::joined(), is_in_passing());
        let output = if is_in_passing { self.attempt_in_passing() } else { self.attempt() };
        drop(joined);
        with(|it| it.spent += u32::from(output.is_some() && self.budget == Budget::Spent));
        match output {
            Some(output) => wake(output),
            None if is_in_passing => suspend(),
            None => block(),
        }
    }
}

impl<B: Blocking> Performing<B> {
    fn take(&mut self) -> B {
        self.operation.take().expect("a future is polled after it has ended")
    }

    /// Tries the operation. A trace is told what the process waits for if it blocks.
    #[inline]
    fn attempt(&mut self) -> Option<B::Output> {
        let operation = self.take();
        if with(|it| it.is_recording && it.phase == Phase::Live)
            && context::frame(|frame| frame.offer.0 == 0)
            && let Some(wait) =
                operation::unlogged(|| super::memory::happens_before::unordered(|| operation.waits_for()))
        {
            let wait = match operation::describe(self.origin) {
                Some(origin) => format!("{wait} ({origin})"),
                None => wait,
            };
            context::frame(|frame| frame.signals.waits.push((frame.pid, wait)));
        }
        let may_be_exhausted =
            || with(|it| it.phase == Phase::Live && it.host.as_ref().is_some_and(|host| host.has_spent));
        match fiber::is_probing() {
            true if self.budget == Budget::Spent && may_be_exhausted() => None,
            true => operation.attempt(),
            false => operation.attempt_or_wait(),
        }
    }

    /// Tries the operation in a step that goes on either way, and logs whether it went ahead. A failure uses it up. But
    /// the step then ends at the next pick, and later runs know from the log not to try.
    fn attempt_in_passing(&mut self) -> Option<B::Output> {
        const PENDING: Entry = Entry::Choice(0);
        const READY: Entry = Entry::Choice(1);
        if with(|it| it.phase != Phase::Live) {
            return (operation::logged(None, || None) == Some(READY)).then(|| self.take().attempt())?;
        }
        let may_be_exhausted =
            with(|it| it.spent > 0 && it.is_after_loop || it.spent + 1 >= super::task::BUDGET.into());
        if self.budget == Budget::Spent && may_be_exhausted && context::choose(2) == 1 {
            context::record(|| Effect::Noted("is suspended by tokio's budget".to_owned()));
            operation::logged(None, || Some(PENDING));
            return None;
        }
        let checkpoint = context::frame(|frame| frame.checkpoint());
        let (length, rendezvous) = (Length::now(), with(|it| it.rendezvous));
        operation::logged(None, || Some(READY));
        // An offer may find no partner.
        let is_declined = || with(|it| it.rendezvous == Rendezvous::Offered) && context::choose(2) == 1;
        let output = self.take().attempt().filter(|_| !is_declined());
        if output.is_none() {
            context::frame(|frame| frame.roll_back(&checkpoint));
            length.restore();
            with(|it| it.rendezvous = rendezvous);
            operation::logged(None, || Some(PENDING));
        }
        output
    }
}

/// Whether the running operation is in an arm that is merely suspended if the operation cannot go ahead.
#[inline]
fn is_in_passing() -> bool {
    with(|it| it.combinators > 0 && !it.must_advance)
}

/// Whether the process goes on with something else if the operation being tried cannot go ahead.
pub fn may_suspend() -> bool {
    is_in_passing() || fiber::is_probing()
}

/// Whether the future being polled might be dropped while it waits: it is in an arm, or its process may be aborted.
pub fn may_be_dropped() -> bool {
    let expects_aborts = || context::try_world(|world| world.expects_aborts.then_some(())).is_some();
    with(|it| it.combinators > 0 || it.host.is_some() || it.is_spawned && expects_aborts()) || super::task::is_aborted()
}

/// Goes after an operation that has only joined a queue. In an arm it gives `Pending`, once.
pub fn keep_waiting() -> Poll<()> {
    with(|it| it.has_waited = false);
    if with(|it| it.combinators > 0) { suspend() } else { Poll::Ready(()) }
}

/// Ends a wait that has had this `output`.
#[inline]
pub(super) fn wake<T>(output: T) -> Poll<T> {
    with(|it| {
        it.advance();
        it.has_waited |= it.phase == Phase::Live;
    });
    if operation::passes_write(Kind::WriteOnWaking) { Poll::Ready(output) } else { leave() }
}

/// `Pending`, for a step that is blocked.
#[inline]
pub(super) fn block<T>() -> Poll<T> {
    with(|it| it.block());
    leave()
}

/// `Pending`, for a wait that can never end, whose point has been passed. An abort still strikes there.
pub(super) fn hang<T>() -> Poll<T> {
    if super::task::is_cancelled(Budget::Spared) { leave() } else { block() }
}

/// `Pending`, for an arm that waits.
pub(super) fn suspend<T>() -> Poll<T> {
    with(|it| it.is_suspended = true);
    Poll::Pending
}

/// `Pending`, for a step that has been left or a process that has been cancelled.
#[inline]
pub(super) fn leave<T>() -> Poll<T> {
    with(|it| it.is_pending = true);
    Poll::Pending
}

/// What must be added to a process for one kind of `.await`.
pub trait AwaitKind {
    /// Returns the index of the call, if it is one.
    fn prepare(body: &mut Body<'_>, is_atomic: bool) -> u32;
}

/// An operation of the library's, or a [`Blocking`] one.
pub struct Primitive;

impl AwaitKind for Primitive {
    fn prepare(body: &mut Body<'_>, _: bool) -> u32 {
        body.add_wait();
        0
    }
}

/// A future of the user's.
pub struct Plain;

impl AwaitKind for Plain {
    fn prepare(body: &mut Body<'_>, is_atomic: bool) -> u32 {
        body.expect_objects();
        Primitive::prepare(body, is_atomic)
    }
}

impl<D: Definition<Arguments: Stored, Output: Value>> AwaitKind for Process<D> {
    fn prepare(body: &mut Body<'_>, is_atomic: bool) -> u32 {
        body.inline::<D>(is_atomic)
    }
}

/// What a proctype awaits. The compiler prefers the methods here to those of [`AwaitFuture`].
pub struct Await<T>(pub T);

#[expect(missing_docs, reason = "only generated code calls these")]
impl<B: Blocking> Await<B> {
    #[inline]
    #[track_caller]
    pub fn start(self, _: Site<Primitive>) -> Performing<B> {
        self.0.perform()
    }

    #[track_caller]
    pub fn plain(self) -> Performing<B> {
        self.0.perform()
    }
}

#[expect(missing_docs, reason = "only generated code calls these")]
impl<D: Definition> Await<Process<D>> {
    #[track_caller]
    pub fn start(self, site: Site<Process<D>>) -> impl Future<Output = D::Output> + use<D>
    where
        D: Definition<Arguments: Stored, Output: Value>,
    {
        Call::new(self.0, ()).start(site.call)
    }
}

#[expect(missing_docs, reason = "only generated code calls these")]
impl<D: Definition, L: Lenders> Await<Call<D, L>> {
    #[track_caller]
    pub fn start(self, site: Site<Process<D>>) -> impl Future<Output = D::Output> + use<D, L>
    where
        D: Definition<Arguments: Stored, Output: Value>,
    {
        self.0.start(site.call)
    }
}

/// See [`Await`].
#[expect(missing_docs, reason = "only generated code calls these")]
pub trait AwaitFuture<F>: Sized {
    fn plain(self) -> F;

    fn start(self, _: Site<Plain>) -> F {
        self.plain()
    }
}

impl<F> AwaitFuture<F> for Await<F> {
    fn plain(self) -> F {
        self.0
    }
}

impl Step<'_> {
    /// Runs the code of an edge that may await or return. If it returns, that is the function's `result`, and the step
    /// goes on at the node `returned`.
    #[inline]
    pub fn drive<T: Value>(&self, result: Local<T>, returned: Option<u32>, code: impl Future<Output = T>) -> Flow {
        let mut code = pin!(code);
        let polled = code.as_mut().poll(&mut task::Context::from_waker(Waker::noop()));
        let (was_pending, is_left) =
            with(|it| (std::mem::take(&mut it.is_pending), matches!(it.phase, Phase::Left(_))));
        match (polled, self.flow.take()) {
            (Poll::Pending, None) if was_pending || is_left => None,
            (Poll::Pending, None) => {
                let is_pending = |waker: &Waker| code.as_mut().poll(&mut task::Context::from_waker(waker)).is_pending();
                if !combinator::is_dormant(is_pending) || self.flow.take().is_some() {
                    operation::refuse(None, FOREIGN_FUTURE);
                }
                if operation::begin(Kind::Await, None) {
                    _ = hang::<()>();
                }
                with(|it| it.is_pending = false);
                None
            }
            _ if was_pending => operation::refuse(None, operation::SEVERAL_FUTURES),
            (Poll::Pending, Some(flow)) => flow,
            (Poll::Ready(value), _) => {
                self.define(result, value);
                self.edge.loaded.iter().for_each(|&slot| self.clear(slot));
                self.to(returned.expect("an edge that returns has a way out"))
            }
        }
    }

    /// Ends the code that [`Self::drive`] runs, with no result.
    #[inline]
    pub fn finish<T>(&self, flow: Flow) -> std::future::Pending<T> {
        self.flow.set(Some(flow));
        std::future::pending()
    }
}
