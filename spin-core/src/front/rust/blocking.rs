//! What `.await` does. No future or executor is involved: it marks a guarded command, or a call of another proctype.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::process::Stored;
use super::{Body, Definition, Flow, Local, Process, Step, Value, context};

/// An operation that may have to wait. Awaiting it in a proctype is one step, which is possible when
/// [`attempt`](Self::attempt) gives `Some`. It can also be an arm of `select!`.
///
/// Channels and locks are built on this, and so can your own primitives be. `spin_dsl::sync` has an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a blocking operation",
    note = "an arm of `select!` needs one such as `channel.recv()`, with no `.await`; it cannot call a proctype"
)]
pub trait Blocking {
    /// What the operation gives.
    type Output;

    /// Performs the operation if it can go ahead, by way of handles. If it gives `None`, whatever it changed is undone.
    fn attempt(self) -> Option<Self::Output>;

    /// What a deadlock report says that the process waits for. By default it quotes the statement.
    fn waits_for(&self) -> Option<String> {
        None
    }
}

/// A [`Blocking`] operation, or a call of a proctype.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be awaited in a proctype",
    note = "await a `Blocking` operation or a call of a `#[proctype]`, whose arguments must then be `Eq + Hash + Debug`",
    note = "a real future cannot be checked: model what it waits for"
)]
pub trait Awaitable {
    /// What the awaiting statement gets.
    type Output;
    /// All that must be known before there is an operation. Unlike the operation, it borrows nothing.
    type Kind: Kind;

    /// Starts it, and gives the node to go on at.
    fn start(self, step: &Step<'_>, site: Site<Self::Kind>, result: Local<Self::Output>) -> Flow;
}

pub trait Kind {
    /// Adds what a site needs to `body`, given the slot for the result and the node to go to once that is set.
    /// Returns the node to go to when the operation has started, and the slot of its first parameter.
    fn prepare(body: &mut Body<'_>, result: u32, done: u32) -> (u32, u32);
}

/// One `.await` in the text.
pub struct Site<K> {
    pub(super) started: u32,
    pub(super) parameters: u32,
    pub(super) kind: PhantomData<fn() -> K>,
}

impl<K> Copy for Site<K> {}

impl<K> Clone for Site<K> {
    fn clone(&self) -> Self {
        *self
    }
}

pub struct Operation;

impl Kind for Operation {
    fn prepare(body: &mut Body<'_>, _: u32, done: u32) -> (u32, u32) {
        (body.after_operation(done), 0)
    }
}

#[diagnostic::do_not_recommend]
impl<B: Blocking<Output: Clone + 'static>> Awaitable for B {
    type Output = B::Output;
    type Kind = Operation;

    #[inline]
    fn start(self, step: &Step<'_>, site: Site<Operation>, result: Local<B::Output>) -> Flow {
        step.define(result, step.attempt(self)?);
        Some(site.started)
    }
}

pub struct Call<D>(PhantomData<D>);

impl<D: Definition<Arguments: Stored>> Kind for Call<D> {
    fn prepare(body: &mut Body<'_>, result: u32, done: u32) -> (u32, u32) {
        body.inline::<D>(result, done)
    }
}

#[diagnostic::do_not_recommend]
impl<D: Definition<Arguments: Stored, Output: Value>> Awaitable for Process<D> {
    type Output = D::Output;
    type Kind = Call<D>;

    fn start(self, step: &Step<'_>, site: Site<Call<D>>, _: Local<D::Output>) -> Flow {
        let arguments = self.into_arguments();
        context::frame(|frame| {
            let mut slots = site.parameters..;
            arguments.encode(step.world, &mut |code| step.put(frame, slots.next().unwrap_or_default(), code, true));
        });
        Some(site.started)
    }
}

// A call is a value, so that like a future it can be kept in a local and awaited later.
impl<D: Definition<Arguments: Eq>> Eq for Process<D> {}

impl<D: Definition<Arguments: Eq>> PartialEq for Process<D> {
    fn eq(&self, Self { arguments, crashes }: &Self) -> bool {
        self.arguments == *arguments && self.crashes == *crashes
    }
}

impl<D: Definition<Arguments: Hash>> Hash for Process<D> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.arguments.hash(state);
    }
}

impl<D: Definition> fmt::Debug for Process<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}(..)", D::NAME)
    }
}

impl Step<'_> {
    /// `operation.await`
    #[inline]
    pub fn start<A: Awaitable>(&self, operation: A, site: Site<A::Kind>, result: Local<A::Output>) -> Flow {
        operation.start(self, site, result)
    }

    /// Tries an operation. A trace is told what the process waits for if it blocks.
    #[inline]
    pub fn attempt<B: Blocking>(&self, operation: B) -> Option<B::Output> {
        if context::frame(|frame| frame.is_recording() && frame.offer.0 == 0)
            && let Some(wait) = operation.waits_for()
        {
            context::frame(|frame| frame.signals.waits.push((frame.pid, wait)));
        }
        operation.attempt()
    }
}
