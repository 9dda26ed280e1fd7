//! The states inside unfinished `atomic` runs, which are never stored, and the guards against runs that never finish.

use indexmap::IndexSet;
use spin_engine::watchdog;

/// Nearly every run is shorter than this, and pays nothing for the guards.
pub(crate) const PATIENCE: usize = 1 << 10;

/// The most statements in a run that never branches.
const MAX_FORCED: usize = 1 << 27;

/// The most memory for the states of runs that branch.
const MAX_BYTES: usize = 8 << 20;

/// A state in which a process holds the turn, and may have several moves.
pub(super) struct Held<M> {
    pub(super) pid: usize,
    pub(super) mark: M,
    start: usize,
    node: Option<usize>,
}

/// Why a run has no end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Runaway {
    /// It returns to a state that it has been in.
    Cycle,
    /// It is too long to tell, or the check has reached a limit meanwhile.
    TooLong,
}

/// The held states that one expansion has still to look at.
#[derive(Default)]
pub(super) struct Turns<M> {
    bytes: Vec<u8>,
    stack: Vec<Held<M>>,
    pushed: usize,
    /// Once patience has run out, the graph of held states. An endless run still has one of them on the stack, so its
    /// cycle is found although the start of the run is missing.
    nodes: IndexSet<(usize, Box<[u8]>)>,
    edges: Vec<(usize, usize, M)>,
    current: Option<usize>,
}

impl<M: Copy> Turns<M> {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.stack.is_empty()
    }

    pub(super) fn push(&mut self, state: &[u8], pid: usize, mark: M) -> Result<(), Runaway> {
        self.pushed += 1;
        let mut node = None;
        if self.pushed > PATIENCE {
            if self.nodes.len() * (state.len() + 64) + self.edges.len() * 16 > MAX_BYTES || watchdog::is_stopped() {
                return Err(Runaway::TooLong);
            }
            let (index, is_new) = self.nodes.insert_full((pid, state.into()));
            self.edges.extend(self.current.map(|from| (from, index, mark)));
            if !is_new {
                return Ok(());
            }
            node = Some(index);
        }
        self.stack.push(Held { pid, mark, start: self.bytes.len(), node });
        self.bytes.extend_from_slice(state);
        Ok(())
    }

    /// Moves the latest state into `state`.
    pub(super) fn pop(&mut self, state: &mut Vec<u8>) -> Option<Held<M>> {
        let held = self.stack.pop()?;
        state.clear();
        state.extend_from_slice(&self.bytes[held.start..]);
        self.bytes.truncate(held.start);
        self.current = held.node;
        Some(held)
    }

    /// Ends an expansion. If some run can go on for ever, gives a mark on it.
    pub(super) fn finish(&mut self) -> Option<M> {
        let endless = if self.pushed > PATIENCE { self.find_cycle() } else { None };
        (self.pushed, self.current) = (0, None);
        endless
    }

    /// Removes states that lead nowhere until only those that reach a cycle are left (Kahn, 1962).
    #[cold]
    fn find_cycle(&mut self) -> Option<M> {
        let mut exits = vec![0usize; std::mem::take(&mut self.nodes).len()];
        let mut edges = std::mem::take(&mut self.edges);
        edges.sort_by_key(|&(_, to, _)| to);
        edges.iter().for_each(|&(from, ..)| exits[from] += 1);
        let mut dead: Vec<_> = (0..exits.len()).filter(|&node| exits[node] == 0).collect();
        while let Some(node) = dead.pop() {
            let first = edges.partition_point(|&(_, to, _)| to < node);
            for &(from, ..) in edges[first..].iter().take_while(|&&(_, to, _)| to == node) {
                exits[from] -= 1;
                dead.extend((exits[from] == 0).then_some(from));
            }
        }
        edges.iter().find(|&&(_, to, _)| exits[to] > 0).map(|&(.., mark)| mark)
    }
}

/// Watches a run that never branches, in constant memory (Brent, 1980).
#[derive(Default)]
pub(super) struct CycleDetector {
    steps: usize,
    saved: Vec<u8>,
    /// Where the latest state to be compared in full differed from the saved one.
    difference: usize,
}

impl CycleDetector {
    #[inline(always)]
    pub(super) fn visit(&mut self, state: &[u8]) -> Result<(), Runaway> {
        self.steps += 1;
        if self.steps < PATIENCE { Ok(()) } else { self.compare(state) }
    }

    #[cold]
    fn compare(&mut self, state: &[u8]) -> Result<(), Runaway> {
        // PERF: a loop that fills a large array would otherwise take quadratic time.
        if self.saved.get(self.difference) == state.get(self.difference) {
            if self.saved == state {
                return Err(Runaway::Cycle);
            }
            self.difference = self.saved.iter().zip(state).take_while(|(saved, byte)| saved == byte).count();
        }
        if self.steps.is_power_of_two() {
            self.saved = state.to_vec();
        }
        if self.steps < MAX_FORCED && !watchdog::is_stopped() { Ok(()) } else { Err(Runaway::TooLong) }
    }
}
