//! The values that no longer matter, which a scheduler resets so that they do not tell states apart.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::Machine;

/// For each location, the bytes of the locals to clear on arriving there. It is empty if there are none anywhere.
pub(crate) type DeadLocals = Arc<[Box<[u32]>]>;

/// What a scheduler clears.
pub(crate) struct DeadVariables {
    /// Whether the byte at an offset in the locals is dead at a location, however it got its value.
    pub(crate) is_dead: Box<dyn Fn(usize, u32) -> bool + Send + Sync>,
    pub(crate) dead_locals: DeadLocals,
    /// The bytes of the globals to clear after each step, the machine's own scratch among them.
    pub(crate) scratch: Vec<Range<usize>>,
    /// The commands that compute with forgotten values. If they overflow, that means nothing.
    pub(crate) garbled: BTreeSet<usize>,
}

impl DeadVariables {
    /// Resets all that is dead in `state`, which may come from a scheduler that resets nothing.
    pub(crate) fn reset(&self, machine: &Machine, state: &mut [u8]) {
        self.scratch.iter().for_each(|bytes| state[bytes.clone()].fill(0));
        for process in machine.processes(state).collect::<Vec<_>>() {
            let (location, size) =
                (machine.location_number(state, process), machine.proctype(process).locals.image.len());
            let dead = (0..size).filter(|&offset| (self.is_dead)(location, offset as u32));
            dead.for_each(|offset| state[process.locals + offset] = 0);
        }
    }
}
