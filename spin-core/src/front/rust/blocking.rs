//! What `.await` does. An operation is a future that is polled once: it goes ahead, or its step is blocked.

use std::panic::Location;
use std::pin::{Pin, pin};
use std::task::{self, Poll, Waker};

use super::call::{Call, Site};
use super::context::{self, with};
use super::loan::Lenders;
use super::log::Origin;
use super::operation::{self, Kind, Nested, Phase};
use super::{Body, Definition, Flow, Local, Process, Step, Stored, Value};

/// An operation that may have to wait. Awaiting it is one step, which is possible when [`attempt`](Self::attempt) gives
/// `Some`. It can also be an arm of `select!`.
///
/// Channels and locks are built on this, and so can your own primitives be. `spin_dsl::sync` has an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a blocking operation",
    note = "an arm of `select!` needs one such as `channel.recv()`, with no `.await`; it cannot call a function"
)]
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
        Performing::at(Location::caller(), self)
    }
}

/// A [`Blocking`] operation that any function can await.
pub trait Operation<T>: Blocking<Output = T> + IntoFuture<Output = T> {}

impl<T, B: Blocking<Output = T> + IntoFuture<Output = T>> Operation<T> for B {}

/// Lets any function await the [`Blocking`] type. That trait and [`Performing`] must be in scope.
#[doc(hidden)]
#[macro_export]
macro_rules! awaitable {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        impl<$($generics)*> ::core::future::IntoFuture for $ty {
            type Output = <Self as Blocking>::Output;
            type IntoFuture = Performing<Self>;

            #[track_caller]
            fn into_future(self) -> Self::IntoFuture {
                Blocking::perform(self)
            }
        }
    )*};
}

pub(super) use awaitable;

/// The future of a [`Blocking`] operation.
#[must_use = "nothing happens until this is awaited"]
pub struct Performing<B> {
    operation: Option<B>,
    origin: Origin,
}

impl<B> Performing<B> {
    /// `operation`, on behalf of the user's code at `caller`.
    #[doc(hidden)]
    pub fn at(caller: &'static Location<'static>, operation: B) -> Self {
        Self { operation: Some(operation), origin: Some(caller) }
    }
}

impl<B> Unpin for Performing<B> {}

impl<B: Blocking> Future for Performing<B> {
    type Output = B::Output;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<B::Output> {
        context::check_operation();
        if operation::begin(Kind::Await, self.origin) && !super::task::is_cancelled() {
            let joined = Nested::joined();
            let output = attempt(self.operation.take().expect("a future is polled after it has ended"), self.origin);
            drop(joined);
            match output {
                Some(output) if operation::passes_write(Kind::WriteOnWaking) => return Poll::Ready(output),
                Some(_) => {}
                None => with(|it| it.block()),
            }
        }
        with(|it| it.is_pending = true);
        Poll::Pending
    }
}

/// Tries an operation. A trace is told what the process waits for if it blocks.
#[inline]
fn attempt<B: Blocking>(operation: B, origin: Origin) -> Option<B::Output> {
    if with(|it| it.is_recording && it.phase == Phase::Live)
        && context::frame(|frame| frame.offer.0 == 0)
        && let Some(wait) = operation::unlogged(|| operation.waits_for())
    {
        let wait = operation::describe(origin).into_iter().fold(wait, |wait, place| format!("{wait} ({place})"));
        context::frame(|frame| frame.signals.waits.push((frame.pid, wait)));
    }
    operation.attempt_or_wait()
}

/// A wait of the library's that takes several operations.
#[must_use = "nothing happens until this is awaited"]
pub struct Steps<F>(pub F);

impl<F: Future> IntoFuture for Steps<F> {
    type Output = F::Output;
    type IntoFuture = F;

    fn into_future(self) -> F {
        self.0
    }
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
impl<F: Future> Await<Steps<F>> {
    pub fn start(self, _: Site<Primitive>) -> F {
        self.0.0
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

/// The operands of an arm of `select!` are being evaluated.
pub struct Operands(());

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
            (Poll::Pending, None) => operation::refuse(
                None,
                "this awaits a future that is not the model's, which cannot be checked: model what it waits for",
            ),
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

    /// Goes before the operation of an arm of `select!`.
    #[inline]
    pub fn operands(&self) -> Operands {
        with(|it| it.is_in_operands = true);
        Operands(())
    }

    /// Tries the operation of an arm of `select!`.
    #[inline]
    pub fn attempt<B: Blocking>(&self, _: Operands, operation: B) -> Option<B::Output> {
        with(|it| it.is_in_operands = false);
        attempt(operation, None)
    }
}
