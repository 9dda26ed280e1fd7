//! Rebuilds the path that one machine would, as [`recover`](crate::search::recover) does, from levels that are spread out.
//!
//! Going up, the ranks tell each other the fingerprints of their marked states. Going down, all expand the same state,
//! and each says which is the first successor that it has marked. So every rank ends with the whole path.

use hashbrown::{HashMap, HashSet};

use super::Distributed;
use crate::cluster::Lost;
use crate::search::NotRepeatable;
use crate::search::recover::{Fingerprint, Mark, Marks, fingerprint};
use crate::search::workers::Worker;
use crate::state_list::StateList;
use crate::system::Finding;

/// The most fingerprints that a rank holds for all ranks together. With more, it expands the level above again.
const TARGETS: usize = 1 << 21;

impl Distributed<'_> {
    /// The states on the way to one at `depth` that gives `finding`.
    pub(super) fn path(&mut self, depth: usize, finding: Finding) -> Result<Result<StateList, NotRepeatable>, Lost> {
        let Self { levels, own_levels, workers, link, .. } = self;
        let marks = Marks::new(levels);
        let mut sweep = |depth: usize, finding, targets| {
            let level = own_levels[depth].map_or(&[][..], |level| levels.get(level));
            let task = Mark { marks: &marks, finding, targets };
            // If a limit ends the marking, no path is found.
            _ = workers.sweep(levels.store(), level, &task);
        };
        let marked = |depth: usize, visit: &mut dyn FnMut(Fingerprint)| {
            own_levels[depth].inspect(|&level| marks.for_each(level, |_, state| visit(fingerprint(state))));
        };

        sweep(depth, Some(finding), HashSet::new());
        for below in (1..=depth).rev() {
            let mut own = Vec::new();
            marked(below, &mut |target| own.push(target));
            let mut parts = own.chunks(TARGETS / link.ranks());
            loop {
                let part = parts.next().unwrap_or_default().to_vec();
                let answers = link.gather("marked", &(part, parts.len() > 0))?;
                let has_more = answers.iter().any(|&(_, has_more)| has_more);
                sweep(below - 1, None, answers.into_iter().flat_map(|(part, _)| part).collect());
                if !has_more {
                    break;
                }
            }
        }

        let Worker { expander, batch, .. } = &mut *workers.workers[0];
        let mut states = StateList::default();
        for level in 0..=depth {
            batch.clear();
            match states.last() {
                None => expander.initial(batch),
                Some(state) => expander.expand(state, batch),
            }
            // Of equal successors the first is kept, since it is inserted last.
            let indices: HashMap<_, _> = (0..batch.len()).rev().map(|it| (fingerprint(batch.state(it)), it)).collect();
            let mut first = None;
            marked(level, &mut |target| first = first.into_iter().chain(indices.get(&target).copied()).min());
            let own = first.map(|index| (index, batch.state(index).to_vec()));
            batch.clear();
            match link.gather("next", &own)?.into_iter().flatten().min() {
                Some((_, state)) => states.push(&state),
                None => return Ok(Err(NotRepeatable)),
            }
        }
        Ok(Ok(states))
    }
}
