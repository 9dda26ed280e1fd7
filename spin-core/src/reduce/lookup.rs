//! The dependencies of every process in a state.

use super::Independence;
use crate::machine::Machine;
use crate::machine::dependencies::{Dependencies, Lookup};

/// One thread's means of finding the dependencies of each process, whether those are analysed or learnt.
pub(crate) struct DependencyLookup<'m> {
    lookup: Lookup<'m>,
    /// By pid, for the latest state.
    pub(crate) table: Vec<Dependencies>,
}

impl<'m> DependencyLookup<'m> {
    pub(crate) fn new(machine: &'m Machine, independence: &'m Independence) -> Self {
        let lookup: Lookup<'m> = match independence {
            Independence::Analysed(analysis) => analysis.lookup(machine),
            Independence::Learnt(learnt) => Box::new(|state, out| {
                out.extend(machine.processes(state).map(|it| learnt.table[machine.location_number(state, it)]))
            }),
        };
        Self { lookup, table: Vec::new() }
    }

    #[inline]
    pub(crate) fn load(&mut self, state: &[u8]) {
        self.table.clear();
        (self.lookup)(state, &mut self.table);
    }

    /// A number that some step of every cycle fails to lower, as it would any function of the state.
    pub(super) fn remaining(&self) -> u64 {
        self.table.iter().map(|dependencies| u64::from(dependencies.remaining)).sum()
    }
}
