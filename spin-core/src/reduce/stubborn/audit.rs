//! Compares what is taken to commute with what does. For tests.

use hashbrown::HashSet;
use spin_engine::bits::ones;
use spin_engine::system::{Batch, Expander};

use super::{Pids, Reducer};

impl Reducer<'_> {
    /// Checks that no other step disables the stubborn `set`, and that a step of the set which follows one
    /// could as well have come before it.
    #[cold]
    pub(super) fn audit(&mut self, state: &[u8], set: Pids) {
        let before: HashSet<_> = self.steps_of(state, set).iter().flat_map(|it| self.steps_beside(it, set)).collect();
        let (loose, count) = (self.loose(state), self.lookup.table.len());
        let commutes = self.steps_beside(state, set).iter().all(|middle| {
            let after = self.steps_of(middle, set);
            !after.is_empty() && after.iter().all(|it| before.contains(it))
                || self.loose(middle) & !loose != 0
                || loose >> (count - 1) == 1 && self.lookup.table.len() != count
        });
        self.lookup.load(state);
        assert!(commutes || self.reduction.is_stale(), "audit: the processes {set:#b} are not stubborn in {state:?}");
    }

    /// Checks that any step which follows that of `pid` from `source` to `target` could as well have come before it.
    #[cold]
    pub(super) fn audit_right_mover(&mut self, source: &[u8], target: &[u8], pid: usize) {
        let set = 1 << pid;
        let later: HashSet<_> = self.steps_beside(source, set).iter().flat_map(|it| self.steps_of(it, set)).collect();
        let commutes = self.steps_beside(target, set).iter().all(|it| it == target || later.contains(it));
        assert!(commutes || self.reduction.is_stale(), "audit: process {pid} is no right mover in {source:?}");
    }

    fn loose(&mut self, state: &[u8]) -> Pids {
        self.lookup.load(state);
        self.lookup.table.iter().rev().fold(0, |pids, it| pids << 1 | Pids::from(it.is_loose))
    }

    fn steps_of(&mut self, state: &[u8], pids: Pids) -> Vec<Vec<u8>> {
        let (mut steps, live) = (Batch::default(), self.machine.processes(state).count());
        for pid in ones(pids).filter(|&pid| pid < live) {
            self.cache.expand_each(state, pid..pid + 1, &mut steps, |_| {});
            self.take_faults(state, pid, live, &mut steps);
        }
        self.learn(state);
        steps.states().map(<[u8]>::to_vec).collect()
    }

    /// The successors by the processes that are not among `pids`, by the clock and by the network.
    fn steps_beside(&mut self, state: &[u8], pids: Pids) -> Vec<Vec<u8>> {
        let (mut others, mut all) = (self.steps_of(state, !pids), Batch::default());
        if self.machine.environment.is_some() {
            let own = self.steps_of(state, pids);
            self.cache.expand(state, &mut all);
            self.learn(state);
            others.extend(all.states().map(<[u8]>::to_vec).filter(|it| !own.contains(it)));
        }
        others
    }
}
