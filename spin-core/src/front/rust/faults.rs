//! Channels that lose, duplicate and reorder, and links that fail.
//!
//! A channel's fault is a choice within a send or a receive that can go ahead anyway. So it makes no process ready that
//! was not, hides no deadlock, and is nothing that fairness could force. A link fails and heals in the same way during a
//! send, and between steps as a fault transition of the environment.

use std::fmt;
use std::ops::Index;
use std::panic::Location;

use super::assembly::Assembly;
use super::{Shared, World, context};
use crate::machine::NETWORK;
use crate::machine::frame::Outcome;
use crate::machine::state::State;

/// What may go wrong on a channel from `Model::faulty_chan`, or in a `Model::network`. Nothing has to.
///
/// A check refuses a fault that could never strike, since it would seem to have been tried.
#[derive(Clone, Copy, Debug, Default)]
#[must_use = "give this to `Model::faulty_chan` or `Model::network`"]
pub struct Faults {
    pub(super) lose: bool,
    duplicate: bool,
    reorder: bool,
    pub(super) budget: Option<u8>,
    pub(super) link: Option<Link>,
}

impl Faults {
    /// No faults yet. A channel with none is reliable.
    pub fn new() -> Self {
        Self::default()
    }

    /// A message may be lost as it is sent. The sender cannot tell.
    pub fn lose(self) -> Self {
        Self { lose: true, ..self }
    }

    /// A message that is received may also stay in the channel.
    pub fn duplicate(self) -> Self {
        Self { duplicate: true, ..self }
    }

    /// A message may overtake any of those that are in the channel, which needs a capacity of 2 or more.
    pub fn reorder(self) -> Self {
        Self { reorder: true, ..self }
    }

    /// Allows only this many losses, duplications and overtakings in a run, and so **misses a bug that needs more**.
    ///
    /// It must be 1 or more, and needs one of those three.
    pub fn budget(self, faults: u8) -> Self {
        Self { budget: Some(faults), ..self }
    }

    /// Every message that is sent while `link` is partitioned is lost, at no cost to the budget.
    pub fn over(self, link: Link) -> Self {
        Self { link: Some(link), ..self }
    }

    /// Why one of these could never strike on a channel of this `capacity`, and what to write instead.
    fn impossibility(self, capacity: u32) -> Option<&'static str> {
        if self.budget == Some(0) {
            Some("`budget(0)` allows no fault: give a budget of 1 or more, or use `Model::chan`")
        } else if self.budget.is_some() && !(self.lose || self.duplicate || self.reorder) {
            Some("its `budget` has no fault to count: add `lose()`, `duplicate()` or `reorder()`, or drop the budget")
        } else if self.reorder && capacity < 2 {
            Some(
                "no message can overtake another in a buffer of 1: give it a capacity of 2 or more, or drop `reorder()`",
            )
        } else {
            None
        }
    }
}

/// The faults of a channel or a network.
#[derive(Clone, Copy)]
pub(super) struct Conduit {
    pub(super) faults: Faults,
    /// What is left of the budget.
    pub(super) budget: Option<Shared<u8>>,
}

impl Conduit {
    /// Whether messages can get into the same order whichever is sent first.
    pub(super) fn forgets_order(&self) -> bool {
        self.faults.reorder && self.budget.is_none()
    }

    /// Whether the message being sent is lost.
    pub(super) fn loses(&self) -> bool {
        self.faults.link.is_some_and(|link| !link.carries()) || self.strikes(usize::from(self.faults.lose)) > 0
    }

    /// How many of the messages `ahead` the one being sent overtakes.
    pub(super) fn overtakes(&self, ahead: usize) -> usize {
        self.strikes(if self.faults.reorder { ahead } else { 0 })
    }

    /// Where among the `others` a copy of the message being received stays, if one does.
    pub(super) fn duplicates(&self, others: usize) -> Option<usize> {
        let positions = if self.faults.reorder { others + 1 } else { 1 };
        self.strikes(if self.faults.duplicate { positions } else { 0 }).checked_sub(1)
    }

    /// One of this many faults, numbered from 1 and paid for, or 0 for none.
    fn strikes(&self, faults: usize) -> usize {
        if faults == 0 || self.budget.is_some_and(|left| left.get() == 0) {
            return 0;
        }
        let fault = context::frame(|frame| frame.choosing().choose_fault(faults));
        if let (Some(left), 1..) = (self.budget, fault) {
            left.update(|left| *left -= 1);
        }
        fault
    }
}

/// A handle to a connection that channels run over: see [`Faults::over`]. It comes from `Model::link`.
///
/// A property reads `state[link]`, which is whether it is up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link(pub(super) Shared<LinkState>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LinkState {
    status: Status,
    /// How many more times it may fail by itself.
    outages: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Status {
    Up,
    /// It has failed by itself, and may heal by itself.
    Failed,
    /// A process has partitioned it.
    Cut,
}

impl LinkState {
    pub(super) fn new(outages: u8) -> Self {
        Self { status: Status::Up, outages }
    }

    /// The state that the link can change to by itself, if there is one.
    fn next(self) -> Option<Self> {
        match self {
            Self { status: Status::Up, outages: outages @ 1.. } => {
                Some(Self { status: Status::Failed, outages: outages - 1 })
            }
            Self { status: Status::Failed, outages } => Some(Self::new(outages)),
            _ => None,
        }
    }
}

impl Link {
    /// Takes the link down until [`Self::heal`]. Messages that are already in a channel still arrive.
    #[track_caller]
    pub fn partition(self) {
        self.0.update(|link| link.status = Status::Cut);
        context::try_world(|world| Some(world.partitioned.lock().ok()?.insert(self)));
    }

    /// Brings the link up.
    #[track_caller]
    pub fn heal(self) {
        self.0.update(|link| link.status = Status::Up);
    }

    /// Whether it is up for the message being sent. It may fail or heal just before, even between two sends of one step.
    pub(super) fn carries(self) -> bool {
        let link = self.0.get();
        let Some(changed) = link.next() else { return link.status == Status::Up };
        let link = [link, changed][context::frame(|frame| frame.choosing().choose_fault(1))];
        self.0.set(link);
        link.status == Status::Up
    }
}

impl Assembly {
    /// Lets `link` fail and heal between any two steps.
    pub(super) fn add_outages(&mut self, link: Link, caller: &Location<'_>) {
        let cell = link.0.cell(&self.world);
        self.world.failing.push(link);
        self.environment.get_or_insert_default().outages |= cell.footprint();
        for (from, text) in [(Status::Up, "(a link fails)"), (Status::Failed, "(a link heals)")] {
            let code = self.in_world(move |frame, world| {
                let values = world.values::<LinkState>(cell.ty);
                let link = *values.reference(cell.read(frame));
                let Some(next) = link.next().filter(|_| link.status == from) else { return Outcome::Blocked };
                cell.write(frame, values.encode(next));
                Outcome::Done
            });
            let command = self.cite(code, caller, text);
            self.environment.get_or_insert_default().fault_transitions.push((NETWORK, command));
        }
    }

    pub(super) fn refuse_impossible_faults(&mut self) {
        let refusal = self.globals.channels.iter().zip(&self.world.conduits).find_map(|(channel, conduit)| {
            let cause = conduit.faults.impossibility(channel.ty.capacity)?;
            Some(format!("the channel `{}` has a fault that can never strike, since {cause}", channel.name))
        });
        let refusal = refusal.or_else(|| {
            self.world.networks.iter().find_map(|network| {
                let cause = network.conduit.faults.impossibility(u32::MAX)?;
                Some(format!("the network `{}` has a fault that can never strike, since {cause}", network.name))
            })
        });
        if let Some(message) = refusal {
            self.refuse(message);
        }
    }
}

impl World {
    /// After a search of all states, why the link of some channel could never be down, if that is so.
    pub(super) fn idle_link(&self) -> Option<String> {
        let partitioned = self.partitioned.lock().ok()?;
        let of_channels =
            self.channels.iter().zip(&self.conduits).map(|((name, _), it)| ("channel", name, it.faults.link));
        let of_networks = self.networks.iter().flat_map(|it| {
            let links = it.bridges.iter().map(|bridge| Some(bridge.0)).chain([it.conduit.faults.link]);
            links.map(|link| ("network", &it.name, link))
        });
        of_channels.chain(of_networks).find_map(|(kind, name, link)| {
            let link = link.filter(|link| !partitioned.contains(link) && !self.failing.contains(link))?;
            Some(format!(
                "the {kind} `{name}` has a fault that can never strike, since its link `{}` has no outages and no process \
                 partitions it: give the link 1 or more, or drop `over(..)`",
                context::in_world(self, || format!("{link:?}"))
            ))
        })
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for LinkState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.status == Status::Up { "up" } else { "partitioned" })
    }
}

impl Index<Link> for State {
    type Output = bool;

    fn index(&self, link: Link) -> &bool {
        if self[link.0].status == Status::Up { &true } else { &false }
    }
}
