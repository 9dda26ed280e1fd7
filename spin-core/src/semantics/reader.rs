//! Asks questions of stored states, on behalf of properties.

use std::sync::Arc;

use super::{Fault, Machine, State};

/// A condition on one state, written in Rust.
pub type Predicate = Arc<dyn Fn(&State) -> bool + Send + Sync>;

/// One thread's means of looking at states. It keeps its buffers, so a question allocates nothing.
pub(crate) struct Reader {
    state: State,
}

impl Reader {
    pub(crate) fn new(scheduler: &super::Scheduler) -> Self {
        let machine: Arc<Machine> = scheduler.machine.clone();
        Self { state: State { machine, bytes: Vec::new() } }
    }

    /// Makes `state` the one that questions are about.
    #[inline]
    pub(crate) fn load(&mut self, state: &[u8]) {
        self.state.bytes.clear();
        self.state.bytes.extend_from_slice(state);
    }

    #[inline]
    pub(crate) fn ask(&self, predicate: &Predicate) -> Result<bool, Fault> {
        crate::panic::catch(|| predicate(&self.state)).map_err(Fault::Panic)
    }
}

impl Machine {
    /// Whether some place has these marks.
    pub(crate) fn has_place(&self, marked: impl Fn(spin_lang::ir::Marks) -> bool) -> bool {
        self.places.iter().any(|place| marked(place.marks))
    }
}
