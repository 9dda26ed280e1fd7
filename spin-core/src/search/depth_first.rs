//! Depth-first search. The stack is on the heap, since a path can be millions of steps long.
//!
//! The successors of a state are stored together, as in a breadth-first search, and the new ones are then entered in
//! order. So the stack needs only their ids.

use std::ops::Range;

use super::goals::Tally;
use super::{Exploration, Goal, Limits, Path};
use crate::memory::{Account, OutOfMemory};
use crate::store::{StateId, Store, Writer};
use crate::system::{Batch, Expander, TransitionSystem};
use crate::{Reason, Statistics};

pub(super) fn explore(
    system: &dyn TransitionSystem,
    goals: &[Goal],
    limits: &Limits<'_>,
    account: &Account,
) -> Result<Exploration, OutOfMemory> {
    let store = Store::new(account)?;
    let (writer, stack, path, statistics) = Default::default();
    let tally = Tally::new(goals);
    let mut search = DepthFirst { store: &store, account, limits, tally, writer, stack, path, statistics };
    let end = search.run(&mut *system.expander());
    let (gap, statistics) = (search.tally.gap(end), search.statistics());
    Ok(Exploration {
        sample: super::sample(&store, gap.as_ref()),
        paths: search.tally.reached.into_iter().map(|path| path.map(Ok)).collect(),
        lasso: None,
        dived: false,
        gap,
        statistics,
    })
}

struct DepthFirst<'a> {
    store: &'a Store<'a>,
    account: &'a Account,
    limits: &'a Limits<'a>,
    tally: Tally<'a, Path>,
    writer: Writer,
    /// The states that are still to be entered, and their depth.
    stack: Vec<(Range<StateId>, u32)>,
    /// The states from an initial one to the one being expanded.
    path: Vec<StateId>,
    statistics: Statistics,
}

impl DepthFirst<'_> {
    fn run(&mut self, expander: &mut dyn Expander) -> Result<(), Reason> {
        let (mut batch, mut words, mut paid) = (Batch::default(), Vec::new(), 0);
        expander.initial(&mut batch);
        self.absorb(&mut batch)?;
        self.statistics.transitions = 0;

        while let Some(id) = self.enter_next() {
            self.tally.check(self.store.len(), self.limits)?;
            self.limits.poll(|| self.statistics())?;
            self.account.cover(&mut paid, 2 * size_of_val(&self.stack[..]) + size_of_val(&self.path[..]))?;
            self.store.read(id..id + 1, &mut words);
            expander.expand(words.as_flattened(), &mut batch);
            self.absorb(&mut batch)?;
        }
        Ok(())
    }

    fn enter_next(&mut self) -> Option<StateId> {
        let (ids, depth) = self.stack.last_mut()?;
        let (id, depth) = (ids.next().expect("spent ranges are popped"), *depth as usize);
        if Range::is_empty(ids) {
            self.stack.pop();
        }
        self.path.truncate(depth);
        self.path.push(id);
        self.statistics.depth = self.statistics.depth.max(depth);
        Some(id)
    }

    /// Deals with what was generated from the end of the path.
    fn absorb(&mut self, batch: &mut Batch) -> Result<(), Reason> {
        let Self { store, path, .. } = self;
        if let Some(limit) = self.limits.options.max_depth.filter(|&limit| path.len() > limit) {
            store.find(&mut self.writer, batch);
            if self.writer.ids.contains(&crate::store::ABSENT) || batch.findings.iter().any(|it| it.is_in_step()) {
                self.tally.leave_gap(Reason::DepthLimit(limit));
            }
            batch.truncate(0);
            batch.findings.retain(|finding| !finding.is_in_step());
        }
        if !batch.findings.is_empty() {
            let states = || path.iter().map(|&id| store.state(id)).collect();
            self.tally.record(&batch.findings, store.len(), |finding| Path { states: states(), finding });
        }
        store.insert(&mut self.writer, batch)?;
        self.stack.extend(self.writer.added.drain(..).rev().map(|ids| (ids, path.len() as u32)));
        self.statistics.transitions += batch.len() as u64;
        batch.clear();
        Ok(())
    }

    fn statistics(&self) -> Statistics {
        let (states, memory) = (self.store.len(), self.account.used());
        Statistics { states, memory, state_size: self.writer.state_size(), ..self.statistics }
    }
}
