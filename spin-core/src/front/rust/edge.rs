//! Running the code of an edge as one step: from where its process rests, up to the next place for it to rest.

use std::mem;
use std::sync::Arc;

use spin_engine::cutoff::Cutoff;
use spin_engine::watchdog;

use super::blocking::Budget;
use super::context::{self, PARKING, Rendezvous, with};
use super::log::{Entry, Log};
use super::operation::{self, Outcome as Left, Phase};
use super::route::{self, Arrival, Route};
use super::world::Cell;
use super::{Arm, Flow, Step, World, fiber, invocation, provenance, task, transaction};
use crate::machine::dependencies::{Footprint, LABELS, TASKS};
use crate::machine::fault::Fault;
use crate::machine::frame::{Event, Frame, Outcome};

pub(super) type StepCode = dyn Fn(&Step<'_>) -> Flow + Send + Sync;

pub(super) struct Edge {
    pub(super) code: Arc<StepCode>,
    pub(super) arm: Arm,
    pub(super) instance: Instance,
    pub(super) location: u32,
    pub(super) position: (&'static str, u32),
    pub(super) is_atomic: bool,
    /// Which arm of a `select!` it is for.
    pub(super) branch: usize,
    /// Whether it is a wait of its own, after which an `end!()` covers no more.
    pub(super) is_wait: bool,
    /// Whether it is in or after a loop, and so any number of operations may have come just before it.
    pub(super) is_after_loop: bool,
    /// The slots that its code takes out of the state.
    pub(super) loaded: Box<[u32]>,
}

/// One copy of a function's body in a process. A helper has one for each place that calls it.
#[derive(Clone, Copy)]
pub(super) struct Instance {
    /// Its index among the world's functions.
    pub(super) index: u32,
    /// What the numbers of its nodes and the tags of its locals count from.
    pub(super) nodes: u32,
    pub(super) tags: u32,
    /// The cells for what the process has parked, and for the log of this function.
    pub(super) parked: Cell,
    pub(super) log: Cell,
    pub(super) is_spawned: bool,
    pub(super) can_crash: bool,
}

/// What a step is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Move,
    Crash,
    /// It runs code that is on no location's edge, and so has no log.
    Start,
    /// A helper has returned, and its caller goes on up to its next operation.
    Resume,
    /// The step of an earlier statement goes on, if this one is a [left mover](super::transaction).
    Continue,
    /// The same if this statement is private or part of a request, as at the start of a process.
    Prepare,
    /// A helper has borrowed from a guard of this edge's, which publishes what it has done so far.
    Publish,
}

/// Takes one step along `edge`. The state may be changed even if the step blocks.
pub(super) fn run(world: &World, frame: &mut Frame, edge: &Edge, purpose: Purpose) -> Outcome {
    (frame.signals.met_due_timer, frame.signals.aborts, frame.signals.gives_way) = (false, false, false);
    frame.signals.may_be_early = false;
    let events = frame.events.as_ref().map(Vec::len);
    provenance::start(std::ptr::from_ref(edge).addr() as u64);
    provenance::add(((frame.location() << 16 | frame.pid << 8 | purpose as usize) as u64) << 16 ^ frame.offer.0 as u64);
    frame.choices.replayed().for_each(|index| provenance::add(index as u64));
    // If this edge is blocked, something else happens in its place: another arm is taken, or the turn lapses.
    let is_ranked = |edge: &crate::machine::Edge| edge.precedence.yields_from.is_some();
    let minds_blocking =
        frame.signals.holds_turn || frame.machine.locations[frame.location()].edges.iter().any(is_ranked);
    with(|it| it.host = None);
    let source = frame.location() as u32;
    let begins_call =
        world.histories.may_postpone() && context::enter(frame, world, || invocation::begin_before_step(world));
    let result = context::enter(frame, world, || take(world, edge, purpose, source));
    provenance::lose();
    if minds_blocking {
        frame.log.mind_sends();
        if let Some(clock) = frame.machine.clock().filter(|_| frame.signals.met_due_timer) {
            clock.note_race();
        }
    }
    // While a rendezvous is on offer, the only step that counts is one that accepts it.
    let rendezvous = with(|it| it.rendezvous);
    let (location, keeps_turn) = match result {
        Ok(Some(arrival)) if frame.offer.0 == 0 || rendezvous == Rendezvous::Accepted => arrival,
        Ok(_) => {
            if let Some((events, len)) = frame.events.as_mut().zip(events) {
                events.truncate(len);
            }
            return Outcome::Blocked;
        }
        Err(fault) => {
            frame.fail(fault);
            return Outcome::Blocked;
        }
    };
    let [source, target] = [frame.location(), location as usize].map(|location| &frame.machine.locations[location]);
    let is_labelled = !(source.labels.is_empty() && target.labels.is_empty());
    let seen = if target.edges.is_empty() || source.crashed { TASKS } else { 0 } | if is_labelled { LABELS } else { 0 };
    frame.log.add_resources(Footprint::reading(seen));
    if target.is_finished() && purpose != Purpose::Start {
        super::memory::happens_before::finish(world, frame, edge.instance.is_spawned);
    }
    let is_private = || purpose == Purpose::Move && !begins_call && with(|it| it.is_private);
    if let Some(events) = frame.events.as_mut().filter(|_| is_private()) {
        events.push(Event::Private);
    }
    frame.log.add_target(frame.pid, location);
    frame.go_to(location);
    frame.signals.keeps_turn = keeps_turn;
    frame.signals.is_urgent |= frame.signals.met_due_timer;
    if rendezvous == Rendezvous::Offered { Outcome::Offered } else { Outcome::Done }
}

/// The location at which the step from `source` ends and whether it keeps the turn, or `None` if it is blocked.
pub(super) fn take(world: &World, edge: &Edge, purpose: Purpose, source: u32) -> Result<Option<(u32, bool)>, Fault> {
    let events = context::frame(|frame| frame.events.as_ref().map_or(0, Vec::len));
    let is_start = purpose == Purpose::Start && !world.networks.is_empty() && !edge.instance.is_spawned;
    Ok(match take_statement(world, edge, purpose, source)? {
        Some((location, false)) if with(|it| it.transaction.is_open || is_start && it.host.is_none()) => {
            Some((transaction::complete(world, edge, location, events), false))
        }
        arrival => arrival,
    })
}

/// The same for one statement, from `location`.
pub(super) fn take_statement<'w>(
    world: &'w World,
    mut edge: &'w Edge,
    mut purpose: Purpose,
    location: u32,
) -> Result<Option<(u32, bool)>, Fault> {
    let mut is_covered = matches!(purpose, Purpose::Move | Purpose::Continue | Purpose::Prepare)
        && context::frame(|frame| frame.machine.locations[location as usize].marks.end);
    loop {
        let step = Step::new(world, edge);
        let ran = spin_engine::panic::catch(|| step.run(purpose, &[]));
        PARKING.set(None);
        context::come_back();
        let arrival = spin_engine::panic::catch(|| step.conclude(ran, is_covered));
        PARKING.set(None);
        match arrival.map_err(Fault::Panic)?? {
            None => return Ok(None),
            Some(Arrival::At(location, keeps_turn)) => {
                publish_loans(world, edge);
                if !with(|it| it.is_idle() && matches!(it.phase, Phase::Left(Left::Rests { .. }))) {
                    return Ok(Some((location, keeps_turn)));
                }
                purpose = Purpose::Move;
            }
            Some(Arrival::Caller(caller, stays_covered)) => {
                (edge, purpose, is_covered) = (&world.edges[caller as usize], Purpose::Resume, stays_covered);
            }
        }
    }
}

/// Has the callers of `edge` publish what it has done to values that they have lent it from guards.
fn publish_loans<'w>(world: &'w World, mut edge: &'w Edge) {
    if with(|it| it.loans.is_empty()) {
        return;
    }
    let mut helpers = with(mem::take);
    let mut loans = mem::take(&mut helpers.loans);
    while let Some(call) = world.calls.iter().find(|it| it.callee == edge.instance.index && !loans.is_empty()) {
        edge = &world.edges[call.caller as usize];
        let entries = call.loans(world, &loans);
        // The same code has run up to the call before, and what may fail in its drops belongs to no real run.
        _ = spin_engine::panic::catch(|| Step::new(world, edge).run(Purpose::Publish, &entries));
        PARKING.set(None);
        context::come_back();
        with(|it| (helpers.has_changed, loans) = (helpers.has_changed || it.has_changed, mem::take(&mut it.loans)));
    }
    helpers.is_private &= !helpers.has_changed;
    with(|it| *it = helpers);
}

impl Step<'_> {
    /// Runs the code of the edge, with these `results` after those in its log.
    fn run(&self, purpose: Purpose, results: &[Entry]) -> Flow {
        let Edge { instance, arm, .. } = *self.edge;
        let has_timers = context::frame(|frame| frame.machine.has_timers());
        let (code, is_recording) = context::frame(|frame| {
            (if purpose == Purpose::Start { 0 } else { instance.log.committed(frame) }, frame.is_recording())
        });
        with(|it| {
            let (rendezvous, is_private) = (it.rendezvous, it.is_private || purpose != Purpose::Resume);
            let transaction = it.transaction;
            it.reset();
            if matches!(purpose, Purpose::Resume | Purpose::Continue | Purpose::Prepare) {
                it.transaction = transaction;
            }
            it.can_be_cut_short = instance.can_crash || has_timers;
            it.is_after_loop = self.edge.is_after_loop;
            it.tentative = matches!(purpose, Purpose::Continue | Purpose::Prepare).then_some(purpose);
            it.position = self.edge.position;
            it.is_recording = is_recording;
            it.parked = Some(instance.parked);
            it.is_spawned = instance.is_spawned;
            it.atomic = self.edge.is_atomic.into();
            it.is_private = is_private && matches!(arm, Arm::Statement | Arm::Await);
            (it.must_crash, it.must_publish) = (purpose == Purpose::Crash, purpose == Purpose::Publish);
            if purpose == Purpose::Resume {
                (it.has_acted, it.rendezvous) = (true, rendezvous);
            }
            if code != 0 {
                let log = self.world.values::<Log>(instance.log.ty).reference(code);
                it.log.entries.extend(log.entries.iter().chain(results));
                (it.log.rests_at, it.log.cancelled_at, it.phase) = (log.rests_at, log.cancelled_at, Phase::Replaying);
                it.log.is_covered = log.is_covered;
            }
        });
        let is_ending = with(|it| it.log.cancelled_at.is_some()) || self.is_last_release();
        match purpose {
            Purpose::Crash if is_ending => return None,
            // A fiber that is dropped has been suspended within its statement, which runs up to there.
            Purpose::Crash if code == 0 && with(|it| it.host.is_none()) => return Some(self.abandon(&[])),
            Purpose::Move if instance.is_spawned && task::ends_before(Budget::Unused) => {
                return Some(self.abandon(&[]));
            }
            _ => {}
        }
        (self.edge.code)(self)
    }

    /// Makes the state show how the code of the edge `ran`.
    fn conclude(&self, ran: Result<Flow, String>, is_covered: bool) -> Result<Option<Arrival>, Fault> {
        let (phase, is_ending, has_unwound, has_waited) =
            with(|it| (it.phase, it.is_ending, it.has_unwound, it.has_waited));
        // A `choose!` is a wait unless it is an operand of another.
        let has_waited = has_waited || self.edge.is_wait && self.edge.arm == Arm::Statement && phase == Phase::Live;
        if with(|it| it.dirty_guards > 0) {
            operation::refuse(None, super::guard::FORGOTTEN);
        }
        let log = self.edge.instance.log;
        let is_covered = is_covered || with(|it| mem::take(&mut it.log.is_covered));
        let mut route = Route { holds_turn: self.edge.is_atomic, is_covered: is_covered && !has_waited };
        // A panic counts on any edge, since it may have kept the run from its pick.
        let is_void = with(|it| it.intents > 0 || it.is_astray() && (ran.is_ok() || has_unwound));
        let phase = if is_void { Phase::Left(Left::Blocked) } else { phase };
        if !matches!(phase, Phase::Left(Left::Rests { .. } | Left::Calls(_))) {
            super::log::forget_results(0);
        }
        let node = match (phase, ran) {
            (Phase::Left(Left::Blocked), _) => return Ok(None),
            (Phase::Left(Left::Rests { keeps_turn, origin }), _) => {
                let is_exposed = route.is_covered && fiber::is_any_uncovered(self.world);
                with(|it| it.log.is_covered = is_exposed);
                self.store_log(origin)?;
                let location = self.world.end_locations.rest(self.edge.location, route.is_covered && !is_exposed);
                return Ok(Some(Arrival::At(location, keeps_turn)));
            }
            (Phase::Left(Left::Calls(call)), _) => {
                self.store_log(None)?;
                let call = &self.world.calls[call as usize];
                route.holds_turn = call.is_atomic;
                call.enter(self, with(|it| mem::take(&mut it.arguments)))
            }
            (_, Err(message)) if !has_unwound => return Err(Fault::Panic(message)),
            (Phase::Replaying, Ok(None)) if with(|it| it.points == 0 && it.must_crash) => return Ok(None),
            (Phase::Replaying, _) => operation::differs(),
            (Phase::Live, ran) => {
                let node = match ran {
                    _ if is_ending => self.abandon(&self.edge.loaded),
                    Ok(Some(node)) => node,
                    _ => return Ok(None),
                };
                self.check_completion();
                if with(|it| it.log.rests_at != 0) {
                    context::frame(|frame| log.write(frame, 0));
                }
                node
            }
        };
        let arrival = route::follow(self, node, route);
        context::frame(|frame| with(|it| it.writes.drain(..).for_each(|(cell, code)| cell.commit(frame, code))));
        Ok(Some(arrival))
    }

    fn check_completion(&self) {
        if with(|it| it.has_skipped) {
            let message =
                "this catches a panic that drops a guard or uses a handle, which cannot be checked: return an error";
            operation::refuse(None, message);
        }
        if with(|it| it.unowned_locks > 0) {
            operation::refuse(None, super::resource::UNOWNED_LOCK);
        }
    }

    /// Puts the log in the state, in place of what the edge has done to the locals.
    fn store_log(&self, origin: super::log::Origin) -> Result<(), Fault> {
        if with(|it| it.has_skipped) {
            self.check_completion();
        }
        // The log has the order as positions in the table, which renaming its peers would change.
        if with(|it| it.has_shuffled) && self.world.has_peers() {
            let message = "with symmetric nodes, a statement that iterates over a `Map` or a `Set` must be one step: \
                 collect the entries with `let` first, or use a `for` loop of the proctype";
            operation::refuse(None, message);
        }
        with(|it| it.writes.clear());
        let (mut log, deferred) = with(|it| (it.log.clone(), mem::take(&mut it.deferred)));
        context::quietly(|| deferred.into_iter().for_each(|result| result.enter(self.world, &mut log)));
        if with(|it| log.is_over_budget(&it.origins, it.write_points)) {
            let (file, line) = origin.map_or(self.edge.position, |it| (it.file(), it.line()));
            watchdog::stop(Cutoff::EndlessLoop(format!("{file}:{line}")));
            return Err(Fault::TooManyOperations);
        }
        let cell = self.edge.instance.log;
        context::frame(|frame| cell.commit(frame, self.world.values(cell.ty).encode(log)));
        Ok(())
    }
}
