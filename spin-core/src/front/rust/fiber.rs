//! A call of a `#[proctype]` that is polled as a future: as an arm, or in an `async` block.
//!
//! Its process stays at the caller's location, so the call is a *fiber*, with a location, logs and parked resources of its
//! own. To the caller all its steps happen at one point, at which the caller rests after each. So a fiber can loop for
//! ever in finitely many states. It is suspended by a *probe* which finds that all its edges are blocked.

use std::mem;
use std::pin::Pin;
use std::task::{self, Poll};

use super::blocking::{self, AwaitKind};
use super::call::{CallSite, Site};
use super::context::with_world;
use super::context::{self, PARKING, Rendezvous, with};
use super::edge::{self, Purpose};
use super::loan::Lenders;
use super::log::Entry;
use super::operation::{self, Kind, Phase};
use super::world::Cell;
use super::{Body, Call, Definition, Process, Stored, Value, World, guard};
use crate::machine::Command;
use crate::machine::effect::Effect;

const SUSPENDED: Entry = Entry::Choice(0);
const RETURNED: Entry = Entry::Choice(1);
const CANCELLED: Entry = Entry::Choice(2);

/// A copy of a helper that is polled.
pub(super) struct Fiber {
    pub(super) proctype: usize,
    pub(super) call: CallSite,
    /// The edge that gives it its arguments.
    pub(super) start: u32,
    /// Its locations. It ends at the first if it returns, and at the second if it is cancelled.
    pub(super) locations: Vec<u32>,
    /// Which of them it is at, counting from 1, or 0 if it is not running. That is the same for symmetric processes.
    pub(super) position: Cell,
    pub(super) parked: Cell,
    /// Whether it has spent any of tokio's budget since it was last suspended, in or after a loop.
    pub(super) has_spent: Cell,
}

/// What the edges of a fiber are told of the run that they are part of.
#[derive(Default)]
pub(super) struct Host {
    pub(super) arguments: Vec<i32>,
    /// Whether the run only finds out if the edge is blocked.
    is_probing: bool,
    /// Whether the fiber has taken a step since it was last picked, while other arms wait for their turn.
    has_run: bool,
    /// Whether such a step has spent some of tokio's budget.
    pub(super) has_spent: bool,
}

/// Whether the running edge is only tried, to find out if its fiber may be suspended.
#[inline]
pub fn is_probing() -> bool {
    with(|it| it.host.as_ref().is_some_and(|host| host.is_probing))
}

/// Whether the running edge is that of a fiber which has not let the other arms run since its last step.
pub fn must_yield() -> bool {
    with(|it| it.host.as_ref().is_some_and(|host| host.has_run))
}

/// Whether the moving process has a fiber that stands where no `end!()` covers it.
#[inline]
pub(super) fn is_any_uncovered(world: &World) -> bool {
    !world.fibers.is_empty() && with(|it| it.host.is_none()) && {
        let proctype = context::frame(|frame| frame.machine.locations[frame.location()].proctype);
        let mut locations = world.fibers.iter().filter(|it| it.proctype == proctype).filter_map(Fiber::location);
        locations.any(|location| context::frame(|frame| !frame.machine.locations[location as usize].marks.end))
    }
}

/// A step of a fiber that is not blocked.
#[derive(Clone, Copy, Default)]
struct Moved {
    keeps_turn: bool,
}

impl Fiber {
    /// Where it stands, if it is running.
    fn location(&self) -> Option<u32> {
        let index = (context::frame(|frame| self.position.committed(frame)) as usize).checked_sub(1)?;
        Some(self.locations[index])
    }

    /// How it has ended, if it has.
    fn end(&self) -> Option<Entry> {
        let location = self.location()?;
        self.locations.iter().zip([RETURNED, CANCELLED]).find(|it| *it.0 == location).map(|(_, end)| end)
    }

    /// Its edges where it stands, each with its command.
    fn edges(&self, world: &World) -> Vec<(usize, u32)> {
        let location = self.location().expect("it is running") as usize;
        let edge = |edge: &crate::machine::Edge| (edge.command, world.commands[&edge.command]);
        context::frame(|frame| frame.machine.locations[location].edges.iter().map(edge).collect())
    }

    /// Takes one step along `edge`, unless that is blocked.
    fn take(&self, world: &World, edge: u32, purpose: Purpose, host: Host) -> Option<Moved> {
        let Host { is_probing, has_spent, .. } = host;
        let source = self.location().unwrap_or(0);
        // The edge runs in a context of its own. `other` is the caller's until the swap, and then the edge's.
        let mut other = with(mem::take);
        with(|it| it.host = Some(host));
        let arrival = edge::take(world, &world.edges[edge as usize], purpose, source);
        with(|it| mem::swap(it, &mut other));
        let (rendezvous, has_spent) = (other.rendezvous, has_spent || other.spent > 0 && other.is_after_loop);
        context::quietly(|| drop(other));
        let (location, keeps_turn) = match arrival {
            // An offer may find no partner.
            Ok(_) if is_probing && rendezvous == Rendezvous::Offered => return None,
            Ok(arrival) => arrival?,
            Err(_) if is_probing => return Some(Moved::default()),
            Err(fault) => {
                context::frame(|frame| frame.fail(fault));
                return None;
            }
        };
        if rendezvous != Rendezvous::None {
            with(|it| it.rendezvous = rendezvous);
        }
        let index = self.locations.iter().position(|&it| it == location).expect("a fiber stays within its function");
        context::frame(|frame| {
            frame.machine.locations[location as usize].reach();
            self.position.commit(frame, index as i32 + 1);
            self.has_spent.commit(frame, has_spent.into());
        });
        Some(Moved { keeps_turn })
    }

    fn host(&self, has_run: bool) -> Host {
        let has_spent = has_run && context::frame(|frame| self.has_spent.committed(frame)) != 0;
        Host { has_run, has_spent, ..Host::default() }
    }

    /// Takes any of its edges.
    fn advance(&self, world: &World, has_run: bool) -> Option<Moved> {
        let edges = self.edges(world);
        let (command, edge) = edges[context::choose(edges.len())];
        context::record(|| {
            let cite = |Command { position, text, .. }: &Command| format!("at {position}: {text}");
            Effect::Noted(context::frame(|frame| cite(&frame.machine.commands[command])))
        });
        self.take(world, edge, Purpose::Move, self.host(has_run))
    }

    fn is_blocked(&self, world: &World, has_run: bool) -> bool {
        let probe = |edge| self.take(world, edge, Purpose::Move, Host { is_probing: true, ..self.host(has_run) });
        self.edges(world).into_iter().all(|(_, edge)| attempt(|| probe(edge)).is_none())
    }

    /// Takes the next step towards its end, unless it is there. It is cancelled as a crash would cancel it.
    fn wind_up(&self, world: &World) -> Option<Moved> {
        let Some(&(_, first)) = self.edges(world).first() else { return Some(Moved::default()) };
        attempt(|| self.take(world, first, Purpose::Crash, Host::default())).or_else(|| self.advance(world, false))
    }

    /// Moves how it has ended, and all that it leaves behind, into the log of its caller.
    fn hand_over(&self, world: &World, end: Entry) {
        with(|it| it.log.entries.push(end));
        context::frame(|frame| {
            self.position.commit(frame, 0);
            self.has_spent.commit(frame, 0);
            for cell in self.call.results(world, end == CANCELLED) {
                let entry = Entry::Value(cell.ty, cell.committed(frame));
                with(|it| it.log.entries.push(entry));
                cell.commit(frame, 0);
            }
        });
    }
}

/// Runs `step`, and undoes it if it is blocked.
fn attempt<T>(step: impl FnOnce() -> Option<T>) -> Option<T> {
    let checkpoint = context::frame(|frame| frame.checkpoint());
    let moved = step();
    if moved.is_none() {
        context::frame(|frame| frame.roll_back(&checkpoint));
    }
    moved
}

/// The future of a fiber.
pub struct Polled<D: Definition<Output: Value>, L: Lenders> {
    fiber: u32,
    /// Its arguments, until it starts.
    arguments: Option<D::Arguments>,
    lenders: L,
    is_running: bool,
}

impl<D: Definition<Output: Value>, L: Lenders> Unpin for Polled<D, L> {}

impl<D: Definition<Arguments: Stored, Output: Value>, L: Lenders> Future for Polled<D, L> {
    type Output = D::Output;

    fn poll(mut self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<D::Output> {
        if self.arguments.is_some() && !self.start() {
            return blocking::leave();
        }
        assert!(self.is_running, "a future is polled after it has ended");
        if !operation::begin(Kind::Await, None) || with(|it| it.phase == Phase::Live) && !self.in_world(step) {
            return blocking::leave();
        }
        self.collect().map_or_else(blocking::suspend, blocking::wake)
    }
}

/// What `fiber` does in a live poll. Gives whether the caller goes on, with an entry that says how.
fn step(fiber: &Fiber, world: &World) -> bool {
    // Whether it has passed a wait shows in its own location.
    with(|it| it.has_waited = false);
    let (is_arm, must_advance) = with(|it| (it.combinators > 0, it.must_advance));
    let has_run = is_arm && with(|it| it.log.rests_at == it.points);
    if is_arm && (has_run || !must_advance) && context::choose(2) == 1 {
        let is_blocked = fiber.is_blocked(world, has_run);
        context::frame(|frame| fiber.has_spent.commit(frame, 0));
        match (is_blocked, must_advance) {
            (false, _) => with(|it| it.block()),
            (true, false) => with(|it| it.log.entries.push(SUSPENDED)),
            // Nothing has happened in the caller since its pick, so it goes back there, and its log does not grow.
            (true, true) => {
                with(|it| it.last_pick.take()).expect("an arm has been picked").rewind();
                with(|it| it.points += 1);
                operation::rest(Kind::Pick, false);
            }
        }
        return with(|it| it.phase == Phase::Live);
    }
    match (fiber.advance(world, has_run), fiber.end()) {
        (None, _) => with(|it| it.block()),
        (Some(_), Some(RETURNED)) => fiber.hand_over(world, RETURNED),
        // The process has been aborted.
        (Some(_), Some(_)) => with(|it| (it.log.cancelled_at, it.is_ending) = (Some(it.points), true)),
        (Some(Moved { keeps_turn }), None) => operation::rest(Kind::Await, keeps_turn),
    }
    with(|it| it.phase == Phase::Live && !it.is_ending)
}

impl<D: Definition<Output: Value>, L: Lenders> Polled<D, L> {
    fn in_world<R>(&self, code: impl FnOnce(&Fiber, &World) -> R) -> R {
        with_world(|world| code(&world.fibers[self.fiber as usize], world))
    }

    /// Hands the arguments to the fiber. Gives whether the step goes on.
    fn start(&mut self) -> bool
    where
        D::Arguments: Stored,
    {
        if !operation::begin(Kind::Await, None) {
            return false;
        }
        let arguments = self.arguments.take().expect("it has not started");
        self.is_running = true;
        with(|it| {
            it.advance();
            it.has_waited = false;
        });
        if with(|it| it.phase != Phase::Live) {
            context::quietly(|| drop(arguments));
            return true;
        }
        self.in_world(|fiber, world| {
            if fiber.location().is_some() {
                operation::refuse(
                    None,
                    &format!("this call of `{}` runs twice at once: write it twice, or spawn it", D::NAME),
                );
            }
            if !fiber.call.lent.is_empty() && with(|it| it.dirty_guards > 0) {
                let message = "is polled as a future with a `&mut` that may come from a guard: pass it the guard";
                operation::refuse(None, &format!("`{}` {message}", D::NAME));
            }
            guard::publish_guards(&arguments);
            let mut host = Host::default();
            context::quietly(|| arguments.encode(world, &mut |code| host.arguments.push(code)));
            if fiber.take(world, fiber.start, Purpose::Start, host).is_none() {
                with(|it| it.block());
            }
            with(|it| it.phase == Phase::Live)
        })
    }

    /// Takes what the log says of the fiber. Gives its output, if it has returned.
    fn collect(&mut self) -> Option<D::Output> {
        let end = Some(operation::next_entry(None)).filter(|&entry| entry != SUSPENDED)?;
        self.is_running = false;
        self.lenders.take_back();
        (end == RETURNED).then(|| operation::recall(None))
    }
}

impl<D: Definition<Output: Value>, L: Lenders> Drop for Polled<D, L> {
    fn drop(&mut self) {
        if !self.is_running || with(|it| matches!(it.phase, Phase::Left(_)) || it.is_failing()) {
            return;
        }
        let parking = PARKING.take();
        if parking.is_some() && !with(|it| it.is_ending) {
            let message = "has not ended, and is kept past its last use: end the block in which it is declared there";
            operation::refuse(None, &format!("this call of `{}` {message}", D::NAME));
        }
        operation::begin(Kind::Release, None);
        if with(|it| it.phase == Phase::Live) {
            self.in_world(|fiber, world| match (fiber.wind_up(world), fiber.end()) {
                (None, _) => with(|it| it.block()),
                (Some(_), Some(end)) => fiber.hand_over(world, end),
                (Some(Moved { keeps_turn }), None) => operation::rest(Kind::Release, keeps_turn),
            });
        }
        if with(|it| !matches!(it.phase, Phase::Left(_))) {
            drop(self.collect());
        }
        PARKING.set(parking);
    }
}

/// An expression that is about to be polled. The compiler prefers the methods here to that of [`PollsOther`].
pub struct Polls<T>(pub T);

/// The [`AwaitKind`] of a call that is polled.
pub struct PolledCall<D>(D);

impl<D: Definition<Arguments: Stored, Output: Value>> AwaitKind for PolledCall<D> {
    fn prepare(body: &mut Body<'_>, is_atomic: bool) -> u32 {
        body.add_fiber::<D>(is_atomic)
    }
}

/// The [`AwaitKind`] of anything polled that is no call.
pub struct NoCall;

impl AwaitKind for NoCall {
    fn prepare(_: &mut Body<'_>, _: bool) -> u32 {
        0
    }
}

#[expect(missing_docs, reason = "only generated code calls these")]
impl<D: Definition<Arguments: Stored, Output: Value>> Polls<Process<D>> {
    pub fn __polled(self, site: Site<PolledCall<D>>) -> Polled<D, ()> {
        Polls(Call::new(self.0, ())).__polled(site)
    }
}

#[expect(missing_docs, reason = "only generated code calls these")]
impl<D: Definition<Arguments: Stored, Output: Value>, L: Lenders> Polls<Call<D, L>> {
    pub fn __polled(self, site: Site<PolledCall<D>>) -> Polled<D, L> {
        let Call { process, lenders } = self.0;
        Polled { fiber: site.call, arguments: Some(process.into_arguments()), lenders, is_running: false }
    }
}

/// See [`Polls`].
pub trait PollsOther<T> {
    /// The expression as it is.
    fn __polled(self, _: Site<NoCall>) -> T;
}

impl<T> PollsOther<T> for Polls<T> {
    fn __polled(self, _: Site<NoCall>) -> T {
        self.0
    }
}
