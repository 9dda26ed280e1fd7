//! What happens between the end of a step's code and the next location: jumps, the deaths of locals, the ends of scopes.
//! None of it is a step, except that a scope which has something to release stops the process so that it can.

use super::context::PARKING;
use super::{Each, World, context, resource};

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
    /// These slots are not read again. What they hold is parked under these tags.
    Retire(Box<[(u32, u32)]>),
    /// The loop with these bindings is left. What its remaining items hold is parked under the tag.
    LeaveLoop(Each, Box<[u32]>, u32),
    /// The scope of these tags ends. While anything is parked under them, the process stops at the location.
    EndScope(Box<[u32]>, u32),
    /// The process takes the turn, or gives it up.
    Turn(bool),
    /// It enters a statement that `end!()` marks, or leaves one.
    End(bool),
}

/// The location that `node` leads to, and whether the process holds the turn there.
pub(super) fn follow(world: &World, mut node: u32, mut holds_turn: bool) -> (u32, bool) {
    let mut in_end = None;
    loop {
        let (passage, next) = match &world.nodes[node as usize] {
            Node::Stop(location) => return (world.end_locations.arrive(*location, in_end), holds_turn),
            Node::Pass(passage, next) => (passage, *next),
        };
        match passage {
            Passage::Nothing => {}
            Passage::Retire(slots) => {
                slots.iter().for_each(|&(slot, tag)| parking(tag, || world.slots[slot as usize].release(world)));
            }
            Passage::LeaveLoop(each, slots, tag) => parking(*tag, || each.release(world, slots)),
            Passage::EndScope(tags, location) => {
                if due(world, tags).is_some() {
                    return (world.end_locations.arrive(*location, in_end), holds_turn);
                }
            }
            Passage::Turn(held) => holds_turn = *held,
            Passage::End(enters) => in_end = Some(*enters),
        }
        node = next;
    }
}

/// The first of `tags` that has something parked under it.
pub(super) fn due(world: &World, tags: &[u32]) -> Option<u32> {
    let parked = context::frame(|frame| resource::parked(frame, world));
    if parked.is_empty() { None } else { tags.iter().copied().find(|&tag| parked.iter().any(|it| it.tag == tag)) }
}

fn parking(tag: u32, release: impl FnOnce()) {
    PARKING.set(Some(tag));
    release();
    PARKING.set(None);
}
