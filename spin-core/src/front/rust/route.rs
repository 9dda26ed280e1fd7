//! What happens between the end of an edge's code and the next location: jumps, the deaths of locals, the ends of scopes.
//! None of it is a step, except that a scope which has something to release stops the process so that it can.

use super::context::PARKING;
use super::{Each, Step, resource};

#[derive(Clone)]
pub(super) enum Node {
    /// The process stops at this location.
    Stop(u32),
    /// It does something on its way to the next node.
    Pass(Passage, u32),
}

#[derive(Clone)]
pub(super) enum Passage {
    Nothing,
    /// These slots are not read again. What they hold is parked.
    Retire(Box<[u32]>),
    /// The loop is left. What its remaining items hold is parked.
    LeaveLoop(Each),
    /// The scope of the tags from this one up ends. While anything is parked there, the process stops at the location.
    EndScope(u32, u32),
    /// The process gives up the turn.
    LeaveAtomic,
    /// It enters a statement that `end!()` marks, or leaves one.
    End(bool),
    /// The helper of a call has returned or been cancelled. The next node only tells pictures what usually follows.
    Return {
        call: u32,
        is_cancelled: bool,
    },
    /// The process ends, and this is done with the slot of its result.
    Finish(fn(&Step<'_>, u32), u32),
}

/// What a process carries along its way.
pub(super) struct Route {
    pub(super) holds_turn: bool,
    /// Whether an `end!()` covers it.
    pub(super) is_covered: bool,
}

pub(super) enum Arrival {
    /// A location, and whether the process holds the turn there.
    At(u32, bool),
    /// The edge that has called a helper, and whether the process is still covered.
    Caller(u32, bool),
}

/// Where `node` leads.
pub(super) fn follow(step: &Step<'_>, mut node: u32, Route { mut holds_turn, mut is_covered }: Route) -> Arrival {
    let world = step.world;
    loop {
        let (passage, next) = match &world.nodes[node as usize] {
            Node::Stop(location) => return Arrival::At(world.end_locations.arrive(*location, is_covered), holds_turn),
            Node::Pass(passage, next) => (passage, *next),
        };
        match *passage {
            Passage::Nothing => {}
            Passage::Retire(ref slots) => slots.iter().for_each(|&slot| world.slots[slot as usize].park(world)),
            Passage::LeaveLoop(each) => each.park(world),
            Passage::EndScope(floor, location) => {
                if resource::next_due(world, floor..).is_some() {
                    return Arrival::At(world.end_locations.arrive(location, is_covered), holds_turn);
                }
            }
            Passage::LeaveAtomic => holds_turn = false,
            Passage::End(enters) => is_covered = enters,
            Passage::Return { call, is_cancelled } => {
                let call = &world.calls[call as usize];
                call.leave(step, is_cancelled);
                return Arrival::Caller(call.caller, is_covered);
            }
            Passage::Finish(finish, slot) => finish(step, slot),
        }
        node = next;
    }
}

/// Parks what `release` drops under `tag`.
pub(super) fn parking(tag: u32, release: impl FnOnce()) {
    PARKING.set(Some(tag));
    release();
    PARKING.set(None);
}
