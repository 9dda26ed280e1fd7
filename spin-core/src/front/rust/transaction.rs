//! Joins a delivery with the work on it and the sends that follow, so that they cost one state.
//!
//! A *left mover* is a statement that no other process can tell from one that ran earlier (Lipton, 1975). A private
//! statement is one. So is a send on a network, whose message can arrive at any later time, and the response to an operation
//! of a history, where earlier is only stricter. After a step that has used a network or a history, its process therefore
//! runs on through such statements. Each is *tentative*: it is undone if it turns out to be anything else. A
//! [postponed](super::invocation) invocation counts as one too. In a model with a network, a process also starts past its
//! first private statements, and past its first invocation with one send.
//!
//! This is part of what a step is, and no reduction: every engine and every trace sees the same steps.

use super::context::{self, Context, Rendezvous, with};
use super::edge::{self, Edge, Purpose};
use super::operation::{Kind, Phase};
use super::{Arm, World};
use crate::machine::effect::Effect;
use crate::machine::frame::Event;

/// What the statements of the running step have done so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Transaction {
    /// Whether the step goes on through the left movers after its statement.
    pub(super) is_open: bool,
    /// Whether it has taken a message and sent none, so that no other process can tell that it has run.
    pub(super) is_unnoticed: bool,
    pub(super) has_postponed: bool,
    /// Whether it is the start of its process, which no trace shows.
    pub(super) is_start: bool,
}

impl Context {
    /// Whether an operation of this `kind` undoes the running statement.
    #[inline]
    pub(super) fn is_beyond_transaction(&self, kind: Kind) -> bool {
        match self.tentative {
            None => false,
            Some(Purpose::Prepare) => !(kind == Kind::Post && self.transaction.has_postponed),
            Some(_) => !matches!(kind, Kind::Post | Kind::Silent | Kind::Choice | Kind::Call),
        }
    }
}

/// Lets the running step go on through the left movers after its statement.
#[inline]
pub(super) fn open() {
    with(|it| it.transaction.is_open |= it.phase == Phase::Live);
}

/// Where the step along `first`, which has just got to `location`, ends. It began with so many `events`.
///
/// A statement that fails is undone too, so that it fails in a step of its own, and the trace shows all that led to it.
pub(super) fn complete(world: &World, first: &Edge, mut location: u32, events: usize) -> u32 {
    // A crash may come between any two sends.
    if first.instance.can_crash || with(|it| it.rendezvous != Rendezvous::None || it.phase != Phase::Live) {
        return location;
    }
    let (mut latest, is_start, mut has_lapped) = (first.location, first.location == 0, false);
    with(|it| it.transaction.is_start = is_start);
    while let Some(edge) = sole_statement(world, location) {
        let checkpoint = context::frame(|frame| frame.checkpoint());
        let purpose = if is_start || has_lapped { Purpose::Prepare } else { Purpose::Continue };
        let arrival = edge::take_statement(world, edge, purpose, location);
        // Only a `for` loop is sure to end. Another is gone round once, and then only through private statements
        // and one request.
        let laps = edge.location <= latest && !with(|it| it.is_loop_header);
        let is_finite = !laps || !has_lapped && with(|it| it.is_private || it.transaction.has_postponed);
        has_lapped |= laps;
        let is_silent = !(is_start || has_lapped) || with(|it| !it.has_chosen);
        location = match arrival {
            Ok(Some((next, false))) if is_silent && is_finite && is_hidden(world, next) => {
                context::frame(|frame| frame.machine.locations[location as usize].reach());
                next
            }
            _ => {
                context::frame(|frame| frame.roll_back(&checkpoint));
                break;
            }
        };
        latest = edge.location;
        if with(|it| it.phase != Phase::Live) {
            break;
        }
    }
    with(|it| (it.is_private, it.rendezvous) = (false, Rendezvous::None));
    if latest != first.location || has_lapped {
        forget_dead_locals(world, location, events);
    }
    location
}

/// Keeps the locals that are dead at `location` out of the trace, after its first `kept` events.
fn forget_dead_locals(world: &World, location: u32, kept: usize) {
    context::frame(|frame| {
        let (Some(events), live) = (&mut frame.events, &frame.machine.locations[location as usize].slots) else {
            return;
        };
        let is_live = |name: &str| live.iter().any(|&slot| world.slots[slot as usize].name == Some(name));
        let is_dead =
            |it: &mut Event| matches!(it, Event::Told(Effect::Changed { pid: Some(_), name, .. }) if !is_live(name));
        events.extract_if(kept.., is_dead).for_each(drop);
    });
}

/// The edge of `location`, if that is a plain statement which no property can see a process at.
fn sole_statement(world: &World, location: u32) -> Option<&Edge> {
    let command = context::frame(|frame| {
        let location = &frame.machine.locations[location as usize];
        let [edge] = &location.edges[..] else { return None };
        (location.labels.is_empty() && !location.marks.progress).then_some(edge.command)
    })?;
    let edge = &world.edges[world.commands[&command] as usize];
    (!edge.is_atomic && (edge.arm == Arm::Statement || edge.arm == Arm::Await && !edge.is_wait)).then_some(edge)
}

/// Whether nobody can tell when a process gets to `location`. Time can, if it may wait there for a timer. That it finishes
/// there can be told too, by one who has seen an effect of this step, or who could abort it first.
fn is_hidden(world: &World, location: u32) -> bool {
    let may_finish = with(|it| it.transaction.is_unnoticed && !it.is_spawned && it.host.is_none());
    context::frame(|frame| {
        let location = &frame.machine.locations[location as usize];
        let waits = |edge: &crate::machine::Edge| world.edges[world.commands[&edge.command] as usize].is_wait;
        let is_timed = frame.machine.has_timers() && location.edges.iter().any(waits);
        location.labels.is_empty()
            && !location.marks.progress
            && !is_timed
            && (may_finish || !location.edges.is_empty())
    })
}
