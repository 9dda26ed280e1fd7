//! Makes a long path shorter, in a system that is too large for a breadth-first search to get as deep.
//!
//! Each round explores outwards from all the states of the path at once, for a fixed budget, and takes a shortest path
//! within what it has seen. A shorter path gets a wider neighbourhood for the same budget, so rounds go on while they
//! gain. If the budget covers the whole system, the result is a shortest path.

use std::collections::VecDeque;

use indexmap::IndexMap;

use super::{Limits, Path};
use crate::state_list::StateList;
use crate::statistics::Statistics;
use crate::system::{Batch, Expander, Finding, TransitionSystem, WORD};
use crate::watchdog;

/// About the bytes that one round may fill, beyond what the states next to the path take.
const BUDGET: usize = 32 << 20;

/// About the bytes that a state costs beyond its own.
const OVERHEAD: usize = 128;

const MAX_ROUNDS: usize = 32;

pub(super) fn shorten(system: &dyn TransitionSystem, path: &mut Path, limits: &Limits<'_>, statistics: Statistics) {
    let mut expander = system.expander();
    let budget = limits.settings.max_memory.map_or(BUDGET, |it| BUDGET.min(it / 2));
    for _ in 0..MAX_ROUNDS {
        // A round keeps the states of the path whole, and about as many beside it.
        let on_path = 2 * path.states.len() * (path.states.last().map_or(0, <[u8]>::len) + OVERHEAD);
        if limits.poll(|| statistics).is_err() || !limits.account().has_room(on_path) {
            return;
        }
        match Neighbourhood::of(path, &mut *expander, budget).shortest_path() {
            Some(states) if states.len() < path.states.len() => path.states = states,
            _ => return,
        }
    }
}

#[derive(Default)]
struct Neighbourhood {
    /// Each state without its last zero words, since an engine may have added some, and its length with them.
    states: IndexMap<Box<[u8]>, usize>,
    starts: Vec<usize>,
    /// For each state that was expanded, its successors, and whether it gives the finding.
    expansions: Vec<(Vec<usize>, bool)>,
    bytes: usize,
}

impl Neighbourhood {
    fn of(path: &Path, expander: &mut dyn Expander, budget: usize) -> Self {
        let (mut this, mut batch) = (Self::default(), Batch::default());
        expander.initial(&mut batch);
        this.starts = this.add_all(&batch);
        path.states.iter().for_each(|state| _ = this.add(&state));
        let on_path = this.states.len();
        this.expand_while(expander, path.finding, |this| this.expansions.len() < on_path);
        let limit = this.bytes + budget;
        this.expand_while(expander, path.finding, |this| this.bytes < limit);
        this
    }

    fn expand_while(&mut self, expander: &mut dyn Expander, finding: Finding, go_on: impl Fn(&Self) -> bool) {
        let mut batch = Batch::default();
        while self.expansions.len() < self.states.len() && go_on(self) && !watchdog::is_stopped() {
            batch.clear();
            expander.expand(&self.state(self.expansions.len()), &mut batch);
            let successors = self.add_all(&batch);
            self.expansions.push((successors, batch.findings.contains(&finding)));
        }
    }

    fn add_all(&mut self, batch: &Batch) -> Vec<usize> {
        self.bytes += batch.len() * size_of::<usize>();
        (0..batch.len()).map(|index| self.add(batch.state(index))).collect()
    }

    fn add(&mut self, state: &[u8]) -> usize {
        let key = &state[..state.iter().rposition(|&byte| byte != 0).map_or(0, |at| (at + 1).next_multiple_of(WORD))];
        self.states.get_index_of(key).unwrap_or_else(|| {
            self.bytes += key.len() + OVERHEAD;
            self.states.insert_full(key.into(), state.len()).0
        })
    }

    fn state(&self, index: usize) -> Vec<u8> {
        let (key, &len) = self.states.get_index(index).expect("states are never removed");
        key.iter().copied().chain(std::iter::repeat(0)).take(len).collect()
    }

    fn shortest_path(&self) -> Option<StateList> {
        // An initial state is its own parent.
        let mut parents = vec![None; self.states.len()];
        self.starts.iter().for_each(|&start| parents[start] = Some(start));
        let mut queue = VecDeque::from(self.starts.clone());
        while let Some(state) = queue.pop_front() {
            let Some((successors, is_end)) = self.expansions.get(state) else { continue };
            if *is_end {
                let backwards = std::iter::successors(Some(state), |&it| parents[it].filter(|&parent| parent != it));
                return Some(backwards.collect::<Vec<_>>().into_iter().rev().map(|it| self.state(it)).collect());
            }
            for &successor in successors {
                if parents[successor].is_none() {
                    parents[successor] = Some(state);
                    queue.push_back(successor);
                }
            }
        }
        None
    }
}
