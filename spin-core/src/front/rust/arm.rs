//! What an arm of `select!` holds, and how the compiler tells which kind of arm it is.

use std::marker::PhantomData;
use std::ops::DerefMut;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::combinator::Pollable;
use super::{Blocking, Performing, context};

/// A future to which a poll does nothing, unless it ends it. As an arm of `select!` it costs no states while it waits.
///
/// Receiving is passive. Locking is not, since it joins a queue.
pub trait Passive: Future {}

impl<F: Passive + Unpin + ?Sized> Passive for &mut F {}

impl<P: DerefMut<Target: Passive>> Passive for Pin<P> {}

/// Holds the future of an arm until that ends, and then its output.
pub struct Slot<F: Future> {
    future: Option<Pin<Box<F>>>,
    output: Option<F::Output>,
}

impl<F: Future> Slot<F> {
    /// An arm, which is never polled if it has no `future`.
    pub fn new(future: Option<F>) -> Self {
        Self { future: future.map(Box::pin), output: None }
    }

    /// Its output, if it has ended.
    pub fn peek(&self) -> Option<&F::Output> {
        self.output.as_ref()
    }

    /// Takes its output.
    pub fn output(&mut self) -> F::Output {
        self.output.take().expect("the arm has ended")
    }
}

impl<F: Future> Pollable for Slot<F> {
    fn poll_arm(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.output = Some(ready!(self.future.as_mut().expect("the arm is live").as_mut().poll(context)));
        self.future = None;
        Poll::Ready(())
    }
}

/// What an arm of `select!` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArmKind {
    /// A bare `if`. `Condition`, `Stuck` and `Operation` are the guarded commands.
    Condition,
    /// `stuck`
    Stuck,
    /// A [`Blocking`] operation.
    Operation,
    /// A [`Passive`] future.
    Passive,
    /// Any other future.
    Active,
    /// `else`
    Else,
}

impl ArmKind {
    pub(super) fn is_future(self) -> bool {
        matches!(self, Self::Passive | Self::Active)
    }

    pub(super) fn is_guarded(self) -> bool {
        matches!(self, Self::Condition | Self::Stuck | Self::Operation)
    }
}

/// The kind of an arm as a type, which the compiler infers from its operand.
pub struct ArmSite<K>(PhantomData<K>);

/// See [`ArmSite`].
pub trait SiteKind {
    /// The kind as a value.
    const KIND: ArmKind;
}

/// The [`SiteKind`] of a guarded command.
pub struct OperationSite;

/// The [`SiteKind`] of a future.
pub struct FutureSite<const IS_PASSIVE: bool>;

impl SiteKind for OperationSite {
    const KIND: ArmKind = ArmKind::Operation;
}

impl<const IS_PASSIVE: bool> SiteKind for FutureSite<IS_PASSIVE> {
    const KIND: ArmKind = if IS_PASSIVE { ArmKind::Passive } else { ArmKind::Active };
}

/// A kind of arm whose condition may use its bindings.
#[diagnostic::on_unimplemented(
    message = "the condition of this arm cannot use what its pattern binds",
    note = "as in tokio, it is tested before the future is polled: test the binding in the arm's body"
)]
pub trait TestsOutput {}

impl TestsOutput for OperationSite {}

/// A kind of arm that may be given a `T` which the other arms still need.
#[diagnostic::on_unimplemented(
    message = "this `{T}` is moved into an arm of `select!`, and is still needed if another arm is taken",
    note = "as in tokio, a future that loses is dropped with all that it owns: pass `&mut` to it, or clone it"
)]
pub trait Shares<T> {}

impl<T> Shares<T> for OperationSite {}

impl<T: Copy, const IS_PASSIVE: bool> Shares<T> for FutureSite<IS_PASSIVE> {}

#[expect(missing_docs, reason = "only generated code calls these")]
impl<K: SiteKind> ArmSite<K> {
    pub const NEW: Self = Self(PhantomData);

    pub fn kind(&self) -> ArmKind {
        K::KIND
    }

    pub fn tests_output(&self)
    where
        K: TestsOutput,
    {
    }

    /// A copy that takes the place of `local` if the arm is taken. A guarded command is built in no other run.
    pub fn share<T: Clone>(&self, local: &T) -> T
    where
        K: Shares<T>,
    {
        context::quietly(|| local.clone())
    }
}

/// The operand of an arm, if that has been evaluated. The compiler prefers the method here to that of [`PassiveOperand`],
/// and that to the one of [`ActiveOperand`].
pub struct Operand<T>(pub Option<T>);

impl<B: Blocking> Operand<B> {
    /// The arm.
    #[track_caller]
    pub fn into_arm(self, _: &ArmSite<OperationSite>) -> Slot<Performing<B>> {
        let caller = Location::caller();
        Slot::new(self.0.map(|operation| operation.perform().at(Some(caller))))
    }
}

/// See [`Operand`].
pub trait PassiveOperand<F: Future> {
    /// The arm.
    fn into_arm(self, _: &ArmSite<FutureSite<true>>) -> Slot<F>;
}

impl<F: Passive> PassiveOperand<F> for Operand<F> {
    fn into_arm(self, _: &ArmSite<FutureSite<true>>) -> Slot<F> {
        Slot::new(self.0)
    }
}

/// See [`Operand`].
pub trait ActiveOperand<T> {
    /// The arm.
    fn into_arm(self, _: &ArmSite<FutureSite<false>>) -> Slot<T::IntoFuture>
    where
        T: IntoFuture;
}

impl<T> ActiveOperand<T> for &mut Operand<T> {
    #[track_caller]
    fn into_arm(self, _: &ArmSite<FutureSite<false>>) -> Slot<T::IntoFuture>
    where
        T: IntoFuture,
    {
        let Some(operand) = self.0.take() else { return Slot::new(None) };
        Slot::new(Some(operand.into_future()))
    }
}
