//! Decides fairness on strongly connected components (Emerson and Lei, 1987).
//!
//! A run can pass every state and edge of a component for ever. If even that misses a mark or neglects a weak fairness
//! constraint, so does every cycle in it. If it neglects only strong fairness constraints, a fair cycle must avoid the
//! states that enable them, and what is left is split again. That happens at most once for each fairness constraint.
//!
//! Each thread runs Tarjan's algorithm from other roots, and leaves out the components that any has finished (Renault and
//! others, 2015). So threads share out many components, but all go through one that is most of the graph.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::fairness::FairnessSummary;
use super::graph::Graph;
use crate::cutoff::Cutoff;
use crate::memory::Account;
use crate::store::StateId;
use crate::tarjan::Tarjan;
use crate::threads::{self, Lease};

const STATES_PER_POLL: u32 = 1 << 14;

/// How many roots a thread takes at a time, and how many states are worth a thread.
const ROOTS: usize = 1 << 11;
const STATES_PER_THREAD: usize = 1 << 14;

/// What each thread but the first needs for a state: its rank, and its places on two stacks.
const BYTES_PER_STATE: usize = 32;

pub(super) type Poll<'a> = &'a (dyn Fn() -> Result<(), Cutoff> + Sync);

/// Disjoint sets of states, each strongly connected, accepting and fair. Every violating cycle lies within one.
pub(super) struct Components {
    /// By state, from 1.
    numbers: Vec<u32>,
    count: u32,
}

impl Components {
    pub(super) fn of(&self, state: StateId) -> Option<u32> {
        self.numbers.get(state as usize).copied().filter(|&number| number != 0)
    }
}

/// The components of `graph` that have a violating cycle, if there are any.
pub(super) fn violating(
    graph: &Graph,
    threads: Option<NonZeroUsize>,
    account: &Account,
    poll: Poll<'_>,
) -> Result<Option<Components>, Cutoff> {
    let mut found = Components { numbers: vec![0; graph.id_limit()], count: 0 };
    // The states of different components can be split together, since no cycle joins them.
    let mut states: Vec<_> = graph.sources().collect();
    while !states.is_empty() {
        let memory = account.holding();
        let lease = Lease::new(threads, states.len().div_ceil(STATES_PER_THREAD));
        let helpers =
            (1..lease.threads()).take_while(|_| memory.charge(graph.id_limit() * BYTES_PER_STATE).is_ok()).count();
        let round = Round {
            graph,
            roots: Mutex::new(states.rchunks(ROOTS)),
            taken: std::iter::repeat_with(AtomicBool::default).take(graph.id_limit()).collect(),
            results: Mutex::new((found, Vec::new())),
            poll,
        };
        let cutoff = Mutex::new(Ok(()));
        threads::together(0..=helpers, |_| {
            if let Err(reason) = round.work(&states) {
                *cutoff.lock().expect(NO_PANIC) = Err(reason);
            }
        });
        cutoff.into_inner().expect(NO_PANIC)?;
        (found, states) = round.results.into_inner().expect(NO_PANIC);
    }
    Ok(Some(found).filter(|found| found.count > 0))
}

const NO_PANIC: &str = "no thread panics with the components";

/// The splitting of one set of states.
struct Round<'a> {
    graph: &'a Graph,
    roots: Mutex<std::slice::RChunks<'a, StateId>>,
    /// Whether a thread has finished the component of each state.
    taken: Vec<AtomicBool>,
    /// The violating components, and the states that are to be split again.
    results: Mutex<(Components, Vec<StateId>)>,
    poll: Poll<'a>,
}

impl Round<'_> {
    fn work(&self, states: &[StateId]) -> Result<(), Cutoff> {
        let graph = self.graph;
        let (mut tarjan, mut summary, mut entered) = (Tarjan::new(graph.id_limit()), FairnessSummary::new(graph), 0u32);
        let mut targets = |state| {
            entered = entered.wrapping_add(1);
            if entered.is_multiple_of(STATES_PER_POLL) {
                (self.poll)()?;
            }
            Ok::<_, Cutoff>(graph.edges(state).iter().map(|edge| edge.target))
        };
        tarjan.admit(states);
        for roots in std::iter::from_fn(|| self.roots.lock().expect(NO_PANIC).next()) {
            let is_taken = |state: StateId| self.taken[state as usize].load(Relaxed);
            tarjan.search(roots, is_taken, &mut targets, |states, tarjan| self.judge(states, tarjan, &mut summary))?;
        }
        Ok(())
    }

    /// Deals with what `tarjan` takes for a component. It may be a part of one that another thread has finished meanwhile.
    fn judge(&self, states: &[StateId], tarjan: &Tarjan, summary: &mut FairnessSummary<'_>) {
        let (graph, take) = (self.graph, |&state: &StateId| self.taken[state as usize].store(true, Relaxed));
        if matches!(*states, [only] if graph.edges(only).iter().all(|edge| edge.target != only)) {
            return take(&states[0]);
        }
        {
            // Whoever has left out a state of this component gets the lock only once all of it is taken.
            let _lock = self.results.lock().expect(NO_PANIC);
            if self.taken[states[0] as usize].load(Relaxed) {
                return;
            }
            states.iter().for_each(take);
        }
        summary.clear();
        for &state in states {
            summary.add_state(state);
            graph.edges(state).iter().filter(|edge| tarjan.stays(edge.target)).for_each(|edge| summary.add_edge(edge));
        }
        if summary.missing_marks() != 0 {
            return;
        }
        let neglected = summary.neglected();
        if neglected.iter().all(|constraint| constraint.is_strong()) {
            let (found, pending) = &mut *self.results.lock().expect(NO_PANIC);
            if neglected.is_empty() {
                found.count += 1;
                states.iter().for_each(|&state| found.numbers[state as usize] = found.count);
            } else {
                pending.extend(states.iter().filter(|&&state| !neglected.iter().any(|&it| graph.enables(state, it))));
            }
        }
    }
}
