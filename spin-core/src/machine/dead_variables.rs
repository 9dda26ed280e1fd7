//! The values that no longer matter, which a scheduler resets so that they do not tell states apart.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::Machine;

/// For each location, the bytes of the locals to clear on arriving there. It is empty if there are none anywhere.
pub(crate) type DeadLocals = Arc<[Box<[u32]>]>;

type Reset = dyn Fn(&Machine, &mut [u8]) + Send + Sync;

/// What a scheduler clears.
pub(crate) struct DeadVariables {
    /// Resets all that is dead in a state, which may come from a scheduler that resets nothing.
    pub(crate) reset: Box<Reset>,
    pub(crate) dead_locals: DeadLocals,
    /// The bytes of the globals to clear after each step, the machine's own scratch among them.
    pub(crate) scratch: Vec<Range<usize>>,
    /// The commands that compute with values that are reset. If they overflow, that means nothing.
    pub(crate) garbled: BTreeSet<usize>,
}
