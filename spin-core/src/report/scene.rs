//! A whole state as data, for the pictures that show more than the last state of a run.

use spin_lang::Position;

use crate::machine::state::State;

/// A live process.
pub(crate) struct ProcessView {
    pub(crate) name: String,
    /// The statement that it stands before, unless there is none.
    pub(crate) position: Option<Position>,
    pub(crate) locals: Vec<(String, String)>,
}

impl State {
    /// The name and value of each global that can change.
    pub(crate) fn global_values(&self) -> Vec<(String, String)> {
        self.values(&self.machine.globals, 0)
    }

    pub(crate) fn process_views(&self) -> impl Iterator<Item = ProcessView> {
        self.machine.processes(&self.bytes).enumerate().map(|(pid, process)| ProcessView {
            name: self.process_name(pid),
            position: process.location.edges.first().map(|edge| self.machine.commands[edge.command].position.clone()),
            locals: self.local_values(process),
        })
    }
}
