//! Rebuilds a shortest path from the levels of a breadth-first search, which keeps no parents.
//!
//! Going up, a state is marked if it has a marked successor in the level below. Going down, the path always takes the
//! first marked successor. So it is the least shortest path in successor order, wherever the states were put.
//!
//! The store is only read, never asked, so this works for every archive. It costs at most one more expansion of each
//! state, a bit for each, and fingerprints of the marked states of one level.
//!
//! The ranks of a cluster tell each other those fingerprints. Going down, all expand the same state, and each says which
//! is the first successor that it has marked. So every rank ends with the path that one machine would.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::{HashMap, HashSet};

use super::workers::{Task, Worker, Workers};
use super::{NotRepeatable, Stop, pace};
use crate::cluster::Transport;
use crate::state_list::StateList;
use crate::store::{Levels, Position};
use crate::system::Finding;
use crate::{hash, store};

/// The most fingerprints that a rank holds for all ranks together. With more, it expands the level above again.
const TARGETS: usize = 1 << 21;

/// The states at which a path may end.
#[derive(Clone, Copy)]
pub(super) enum End<'a> {
    Giving(Finding),
    Among(&'a dyn Fn(Position) -> bool),
}

/// The states on the way to an `end` at `depth`, and the position of the last. All ranks on `link` must call it.
pub(super) fn path(
    workers: &mut Workers<'_>,
    levels: &Levels<'_>,
    link: Option<&Transport>,
    depth: usize,
    end: End<'_>,
) -> Result<(StateList, Position), NotRepeatable> {
    // A rank that meets a limit must keep in step with the others. It marks no more, so no path is found.
    let alone = |result: Result<(), NotRepeatable>| if link.is_none() { result } else { Ok(()) };
    let marks = Marks::new(levels);
    let mut sweep = |level, finding, targets: HashSet<_>| {
        alone(pace(targets.len() * size_of::<Fingerprint>()))?;
        let task = Marking { marks: &marks, finding, targets };
        alone(workers.sweep(levels.store(), levels.get(level), &task).or(Err(NotRepeatable)))
    };
    match end {
        End::Giving(finding) => sweep(depth, Some(finding), HashSet::new())?,
        End::Among(is_end) => {
            levels.get(depth).iter().cloned().flatten().filter(|&it| is_end(it)).for_each(|it| marks.insert(it));
        }
    }
    for level in (0..depth).rev() {
        let (mut own, mut has_more) = (Vec::new(), true);
        marks.for_each(level + 1, |_, state| own.push(fingerprint(state)));
        while has_more {
            let part = own.split_off(link.map_or(0, |link| own.len().saturating_sub(TARGETS / link.ranks())));
            let told = (part, !own.is_empty());
            let all = match link {
                Some(link) => link.gather("marked", &told).or(Err(NotRepeatable))?,
                None => vec![told],
            };
            has_more = all.iter().any(|&(_, has_more)| has_more);
            sweep(level, None, all.into_iter().flat_map(|(part, _)| part).collect())?;
        }
    }
    let Worker { expander, batch, .. } = &mut *workers.workers[0];
    let (mut states, mut last) = (StateList::default(), 0);
    for level in 0..=depth {
        alone(pace(states.bytes()))?;
        match states.last() {
            None => expander.initial(batch),
            Some(state) => expander.expand(state, batch),
        }
        // Of equal successors the first is kept, since it is inserted last.
        let indices: HashMap<_, _> = (0..batch.len()).rev().map(|it| (fingerprint(batch.state(it)), it)).collect();
        let mut marked = Vec::new();
        marks.for_each(level, |position, state| {
            marked.extend(indices.get(&fingerprint(state)).map(|&it| (it, position)))
        });
        let mut next = marked.into_iter().min().map(|(index, position)| (index, position, batch.state(index).to_vec()));
        batch.clear();
        if let Some(link) = link {
            next = link.gather("next", &next).or(Err(NotRepeatable))?.into_iter().flatten().min();
        }
        let (_, position, state) = next.ok_or(NotRepeatable)?;
        states.push(&state);
        last = position;
    }
    Ok((states, last))
}

/// 128 bits. Even a collision could give no false trace, since every step of the path is a real one and is replayed.
type Fingerprint = [u64; 2];

fn fingerprint(state: &[u8]) -> Fingerprint {
    [hash::fingerprint(state, 0), hash::fingerprint(state, 1)]
}

/// Marks the states that give `finding`, or have a successor among `targets`.
struct Marking<'a> {
    marks: &'a Marks<'a>,
    finding: Option<Finding>,
    targets: HashSet<Fingerprint>,
}

impl Task for Marking<'_> {
    fn found(&self, position: Position, findings: &[Finding]) {
        if self.finding.is_some_and(|finding| findings.contains(&finding)) {
            self.marks.insert(position);
        }
    }

    fn flush(&self, worker: &mut Worker<'_>) -> Result<(), Stop> {
        let mut start = 0;
        for &(position, end) in &worker.sources {
            if (start..end).any(|index| self.targets.contains(&fingerprint(worker.batch.state(index)))) {
                self.marks.insert(position);
            }
            start = end;
        }
        pace(0).or(Err(Stop::Spent))
    }
}

/// A set of the states in some levels.
struct Marks<'a> {
    levels: &'a Levels<'a>,
    bits: Vec<AtomicU64>,
}

impl<'a> Marks<'a> {
    fn new(levels: &'a Levels<'a>) -> Self {
        let words = levels.position_limit().div_ceil(64);
        Self { levels, bits: std::iter::repeat_with(AtomicU64::default).take(words).collect() }
    }

    fn insert(&self, position: Position) {
        self.bits[position / 64].fetch_or(1 << (position % 64), Relaxed);
    }

    fn contains(&self, position: Position) -> bool {
        self.bits[position / 64].load(Relaxed) >> (position % 64) & 1 != 0
    }

    /// Visits the marked states at `depth`.
    fn for_each(&self, depth: usize, mut visit: impl FnMut(Position, &[u8])) {
        let (mut words, has_mark) = (Vec::new(), |share: &Range<_>| share.clone().any(|it| self.contains(it)));
        for share in store::shares(self.levels.get(depth)).filter(has_mark) {
            self.levels.store().read(share.clone(), &mut words);
            let marked = store::split(&words, share).filter(|&(position, _)| self.contains(position));
            marked.for_each(|(position, state)| visit(position, state));
        }
    }
}
