//! The dependencies of every process in a state.

use super::Independence;
use crate::machine::Machine;
use crate::machine::dependencies::{Dependencies, Lookup};

/// One thread's means of looking ahead.
pub(crate) struct DependencyLookup<'m> {
    lookup: Box<dyn Lookup + 'm>,
    /// By pid, for the latest state.
    pub(crate) table: Vec<Dependencies>,
}

impl<'m> DependencyLookup<'m> {
    pub(crate) fn new(machine: &'m Machine, independence: &'m Independence) -> Self {
        let lookup = match independence {
            Independence::Analysed(analysis) => analysis.lookup(machine),
            Independence::Learnt(_, table) => Box::new(ByLocation(machine, table)),
        };
        Self { lookup, table: Vec::new() }
    }

    #[inline]
    pub(crate) fn load(&mut self, state: &[u8]) {
        self.table.clear();
        self.lookup.look_up(state, &mut self.table);
    }

    /// A number that some step of every cycle fails to lower, as it would any function of the state.
    pub(super) fn remaining(&self) -> u64 {
        self.table.iter().map(|dependencies| u64::from(dependencies.remaining)).sum()
    }
}

struct ByLocation<'m>(&'m Machine, &'m [Dependencies]);

impl Lookup for ByLocation<'_> {
    fn look_up(&mut self, state: &[u8], out: &mut Vec<Dependencies>) {
        let Self(machine, table) = self;
        out.extend(machine.processes(state).map(|process| table[machine.location_number(state, process)]));
    }
}
