//! The loop of every breadth-first search, on one machine or on a cluster.
//!
//! Which thread or rank finds a state first is a race, but the set of states in each level is not. Every decision here is
//! taken between levels, from those sets alone, so the result is the same for any number of either. Only time, memory and
//! an interrupt can end a search within a level.

use super::goals::GoalTally;
use super::probe::{Probe, Schedule};
use super::{Limits, NotRepeatable, Path, Stop};
use crate::cutoff::Cutoff;
use crate::remarks::Remarks;
use crate::state_list::StateList;
use crate::statistics::Statistics;
use crate::store::Position;
use crate::system::Finding;

/// Where the states of a breadth-first search are kept and expanded.
pub(super) trait Frontier {
    /// Stores the initial states, and gives what was found on the way to them.
    fn start(&mut self) -> (Vec<Finding>, Result<(), Stop>);

    /// Makes a level of the states stored since the last. Gives the statistics so far, unless there are no such states.
    fn next_level(&mut self) -> Result<Option<Statistics>, Stop>;

    /// The paths that `probe` finds, each with the index of its goal.
    fn probe(&mut self, probe: Probe) -> Result<Vec<(usize, Path)>, Stop>;

    /// Expands the latest level, and has `tally` [record](GoalTally::record_level) what it gives.
    fn expand(&mut self, depth: usize, tally: &mut GoalTally<'_, Reached>) -> Result<(), Stop>;
}

pub(super) fn search(
    frontier: &mut impl Frontier,
    tally: &mut GoalTally<'_, Reached>,
    limits: &Limits<'_>,
) -> Result<(), Stop> {
    let (findings, started) = frontier.start();
    let mut probes = Schedule::new();
    tally.record(&findings, 0, |finding| Reached::Path(Ok(Path { states: Default::default(), finding })));
    started?;
    while let Some(statistics @ Statistics { depth, states, .. }) = frontier.next_level()? {
        if let Some(limit) = limits.settings.max_depth.filter(|&limit| depth > limit) {
            return Err(Cutoff::DepthLimit(limit).into());
        }
        if let Some(probe) = probes.take_due(statistics, tally, limits) {
            for (goal, path) in frontier.probe(probe)? {
                tally.reach(goal, states, || Reached::Probe(path));
            }
        }
        tally.check(states, limits)?;
        frontier.expand(depth, tally)?;
    }
    Ok(())
}

/// Where a goal is reached.
pub(super) enum Reached {
    /// In the level at this depth, by a path that is still to be rebuilt.
    Level(usize, Finding),
    Path(Result<Path, NotRepeatable>),
    Probe(Path),
}

impl GoalTally<'_, Reached> {
    /// Records what the states at `depth` give. A finding in a step lies beyond a depth limit that they have reached.
    pub(super) fn record_level(&mut self, findings: Vec<Finding>, depth: usize, states: usize, limits: &Limits<'_>) {
        let (in_steps, in_states): (Vec<_>, Vec<_>) = findings.into_iter().partition(|finding| finding.is_in_step());
        let place = |finding| Reached::Level(depth, finding);
        self.record(&in_states, states, place);
        if limits.settings.max_depth == Some(depth) && !in_steps.is_empty() {
            self.leave_gap(Cutoff::DepthLimit(depth));
        } else {
            self.record(&in_steps, states, place);
        }
    }

    /// Has the paths to the goals that are reached in a level rebuilt. One for which `rebuild` gives none is undecided.
    pub(super) fn rebuild_paths(
        &mut self,
        mut rebuild: impl FnMut(usize, Finding) -> Option<Result<(StateList, Position), NotRepeatable>>,
    ) {
        for reached in self.reached.iter_mut().flatten() {
            if let &mut Reached::Level(depth, finding) = reached
                && let Some(states) = rebuild(depth, finding)
            {
                *reached = Reached::Path(states.map(|(states, _)| Path { states, finding }));
            }
        }
    }

    pub(super) fn into_paths(self) -> Vec<Option<Result<Path, NotRepeatable>>> {
        let path = |reached: Option<Reached>| match reached? {
            Reached::Level(..) => None,
            Reached::Path(path) => Some(path),
            Reached::Probe(path) => Some(Ok(path)),
        };
        self.reached.into_iter().map(path).collect()
    }

    /// What is to be said of a search that has come to this `end`.
    pub(super) fn remarks(&self, end: &Result<(), Stop>) -> Remarks {
        let probed = self.reached.iter().any(|it| matches!(it, Some(Reached::Probe(_))));
        Remarks { probed, gave_way: *end == Err(Stop::Spent), ..Remarks::default() }
    }
}
