//! Rebuilds a shortest path from the levels of a breadth-first search, which keeps no parents.
//!
//! Going up, a state is marked if it has a marked successor in the level below. Going down, the path always takes the
//! first marked successor. So it is the least shortest path in successor order, whatever ids the states were given.
//! This costs at most one more expansion of each state, and two bits for each.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::NotRepeatable;
use super::levels::Levels;
use super::team::{Task, Team, Worker};
use crate::Reason;
use crate::store::{ABSENT, StateId, Store};
use crate::system::Finding;

/// The states at which a path may end.
#[derive(Clone, Copy)]
pub(super) enum End<'a> {
    Giving(Finding),
    Among(&'a dyn Fn(StateId) -> bool),
}

/// The states on the way to an `end` at `depth`, and the id of the last.
pub(super) fn path(
    team: &mut Team<'_>,
    store: &Store<'_>,
    levels: &Levels,
    depth: usize,
    end: End<'_>,
) -> Result<(Vec<Vec<u8>>, StateId), NotRepeatable> {
    let (marked, fresh) = (Marks::new(store), Marks::new(store));
    let ids = |level| levels.get(level).iter().cloned().flatten();
    for level in (0..=depth).rev() {
        let finding = match end {
            _ if level < depth => None,
            End::Giving(finding) => Some(finding),
            End::Among(is_end) => {
                ids(level).filter(|&id| is_end(id)).for_each(|id| marked.insert(id));
                continue;
            }
        };
        let task = Mark { store, marked: &marked, fresh: &fresh, finding };
        team.sweep(levels.get(level), &task).expect("marking never calls a halt");
        // Until now these marks were kept apart, since an edge within the level is on no shortest path.
        ids(level).filter(|&id| fresh.contains(id)).for_each(|id| marked.insert(id));
    }

    let Worker { expander, batch, writer, .. } = &mut *team.workers[0];
    let (mut states, mut last) = (Vec::<Vec<u8>>::new(), ABSENT);
    for level in 0..=depth {
        match states.last() {
            None => expander.initial(batch),
            Some(state) => expander.expand(state, batch),
        }
        store.find(writer, batch);
        let on_path = |id: &StateId| marked.contains(*id) && levels.get(level).iter().any(|ids| ids.contains(id));
        let state = writer.ids.iter().position(on_path).map(|index| (batch.state(index).to_vec(), writer.ids[index]));
        batch.clear();
        let (state, id) = state.ok_or(NotRepeatable)?;
        states.push(state);
        last = id;
    }
    Ok((states, last))
}

/// Marks the states that give `finding`, or if there is none, those with a marked successor.
struct Mark<'a> {
    store: &'a Store<'a>,
    marked: &'a Marks,
    fresh: &'a Marks,
    finding: Option<Finding>,
}

impl Task for Mark<'_> {
    fn found(&self, id: StateId, findings: &[Finding]) {
        if self.finding.is_some_and(|finding| findings.contains(&finding)) {
            self.fresh.insert(id);
        }
    }

    fn flush(&self, worker: &mut Worker<'_>) -> Result<(), Reason> {
        if self.finding.is_none() {
            self.store.find(&mut worker.writer, &worker.batch);
            let mut start = 0;
            for &(id, end) in &worker.sources {
                if worker.writer.ids[start..end].iter().any(|&successor| self.marked.contains(successor)) {
                    self.fresh.insert(id);
                }
                start = end;
            }
        }
        Ok(())
    }
}

struct Marks(Vec<AtomicU64>);

impl Marks {
    fn new(store: &Store<'_>) -> Self {
        Self(std::iter::repeat_with(AtomicU64::default).take(store.id_limit().div_ceil(64)).collect())
    }

    fn insert(&self, id: StateId) {
        self.0[id as usize / 64].fetch_or(1 << (id % 64), Relaxed);
    }

    fn contains(&self, id: StateId) -> bool {
        id != ABSENT && self.0[id as usize / 64].load(Relaxed) >> (id % 64) & 1 != 0
    }
}
