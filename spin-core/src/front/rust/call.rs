//! Awaiting a helper. To its caller that is one operation, whose result arrives when the helper has run.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::task::Poll;

use super::context::{self, with};
use super::loan::Lenders;
use super::log::{Entry, Log};
use super::operation::{self, Kind, Outcome, Phase};
use super::world::Cell;
use super::{Definition, Process, Step, Stored, Value, World, guard};

/// A call of a `#[proctype]` that borrows some of its arguments mutably. It runs when it is awaited.
#[must_use = "a call does nothing until it is awaited"]
pub struct Call<D: Definition, L> {
    pub(super) process: Process<D>,
    pub(super) lenders: L,
}

impl<D: Definition, L> Call<D, L> {
    #[doc(hidden)]
    pub fn new(process: Process<D>, lenders: L) -> Self {
        Self { process, lenders }
    }
}

/// One `.await` in the text, of the kind `K`.
pub struct Site<K> {
    /// Its index among the world's calls, if it is one.
    pub(super) call: u32,
    pub(super) kind: PhantomData<fn() -> K>,
}

impl<K> Copy for Site<K> {}

impl<K> Clone for Site<K> {
    fn clone(&self) -> Self {
        *self
    }
}

/// A copy of a helper, and how it is joined to its caller.
pub(super) struct CallSite {
    /// The [index](super::edge::Instance::index) of that copy.
    pub(super) callee: u32,
    /// The edge that awaits it.
    pub(super) caller: u32,
    pub(super) is_atomic: bool,
    /// The nodes at which it starts and returns.
    pub(super) entry: u32,
    pub(super) exit: u32,
    pub(super) parameters: Vec<u32>,
    /// The slots of the `&mut` parameters.
    pub(super) lent: Vec<u32>,
    /// The slot of the result.
    pub(super) result: u32,
}

impl CallSite {
    /// Gives the parameters their values. Returns the node to go on at.
    pub(super) fn enter(&self, step: &Step<'_>, arguments: Vec<i32>) -> u32 {
        with(|it| it.phase = Phase::Live);
        let parameters = self.parameters.iter().zip(arguments);
        context::frame(|frame| parameters.for_each(|(&slot, code)| step.put(frame, slot, code, true)));
        self.entry
    }

    /// The entries that the `&mut` parameters would add to the caller's log, given the codes that some have by now.
    pub(super) fn loans(&self, world: &World, latest: &[(u32, i32)]) -> Vec<Entry> {
        let entry = |&slot: &u32| {
            let (cell, code) = (world.slots[slot as usize].cell()?, latest.iter().find(|it| it.0 == slot));
            Some(Entry::Value(cell.ty, code.map_or_else(|| context::frame(|frame| cell.committed(frame)), |it| it.1)))
        };
        self.lent.iter().filter_map(entry).collect()
    }

    /// The cells of what the helper leaves behind.
    pub(super) fn results(&self, world: &World, is_cancelled: bool) -> impl Iterator<Item = Cell> {
        let slots = self.lent.iter().chain((!is_cancelled).then_some(&self.result));
        slots.filter_map(|&slot| world.slots[slot as usize].cell())
    }

    /// Moves what the helper leaves behind into the log of its caller.
    pub(super) fn leave(&self, step: &Step<'_>, is_cancelled: bool) {
        let (world, cell) = (step.world, step.world.edges[self.caller as usize].instance.log);
        context::frame(|frame| {
            let mut log = world.values::<Log>(cell.ty).reference(cell.read(frame)).clone();
            for cell in self.results(world, is_cancelled) {
                log.entries.push(Entry::Value(cell.ty, cell.read(frame)));
                cell.write(frame, 0);
            }
            log.cancelled_at = is_cancelled.then_some(log.rests_at);
            cell.write(frame, world.values(cell.ty).encode(log));
        });
    }
}

impl<D: Definition<Arguments: Stored, Output: Value>, L: Lenders> Call<D, L> {
    #[track_caller]
    pub(super) fn start(self, call: u32) -> impl Future<Output = D::Output> + use<D, L> {
        let (mut arguments, mut lenders) = (Some(self.process.into_arguments()), self.lenders);
        std::future::poll_fn(move |_| {
            let has_run = with(|it| it.phase == Phase::Replaying);
            let goes_on = operation::begin(Kind::Call, None);
            if has_run {
                context::quietly(|| arguments = None);
                lenders.take_back();
                with(|it| {
                    it.is_direct = false;
                    it.accesses += 1;
                });
                if goes_on {
                    let output = operation::recall(None);
                    if operation::passes_write(Kind::WriteOnWaking) {
                        return Poll::Ready(output);
                    }
                }
            } else if let Some(arguments) = arguments.take_if(|_| goes_on) {
                guard::publish_guards(&arguments);
                let mut codes = Vec::new();
                context::quietly(|| {
                    context::try_world(|world| {
                        arguments.encode(world, &mut |it| codes.push(it));
                        Some(())
                    })
                });
                with(|it| {
                    it.arguments = codes;
                    it.log.rests_at = it.points;
                    it.phase = Phase::Left(Outcome::Calls(call));
                });
            }
            with(|it| it.is_pending = true);
            Poll::Pending
        })
    }
}

/// A helper needs locations of its own, which it can be given only where a proctype awaits it.
#[cold]
#[track_caller]
pub(super) fn refuse_in_plain_code<T>(name: &str) -> std::future::Pending<T> {
    let message = format!(
        "`{name}` is a `#[proctype]`, and can be awaited or polled only in another: give this function the attribute \
         too, or take it off `{name}`"
    );
    operation::refuse(Some(std::panic::Location::caller()), &message)
}

impl<D: Definition> IntoFuture for Process<D> {
    type Output = D::Output;
    type IntoFuture = std::future::Pending<D::Output>;

    #[track_caller]
    fn into_future(self) -> Self::IntoFuture {
        refuse_in_plain_code(D::NAME)
    }
}

impl<D: Definition, L> IntoFuture for Call<D, L> {
    type Output = D::Output;
    type IntoFuture = std::future::Pending<D::Output>;

    #[track_caller]
    fn into_future(self) -> Self::IntoFuture {
        self.process.into_future()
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
