//! The engines. They see a model only as a [`TransitionSystem`].

mod breadth_first;
mod depth_first;
mod goals;
mod levels;
mod limits;
mod recover;
mod team;

pub(crate) use self::goals::Goal;
pub(crate) use self::limits::Limits;
use crate::system::{Finding, TransitionSystem};
use crate::{Reason, Search, Statistics};

/// The states from an initial one to one that gives a finding. It is empty if the finding precedes any state.
pub(crate) struct Path {
    pub(crate) states: Vec<Vec<u8>>,
    pub(crate) finding: Finding,
}

/// Expanding a state a second time gave something else.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NotRepeatable;

/// What a safety search has learnt.
pub(crate) struct Exploration {
    /// For each goal, a path to it if one was found.
    pub(crate) paths: Vec<Option<Result<Path, NotRepeatable>>>,
    /// Why a goal with no path may still be reachable. `None` means that it is not.
    pub(crate) gap: Option<Reason>,
    pub(crate) statistics: Statistics,
}

/// Looks for a path to each of `goals`.
pub(crate) fn explore(system: &dyn TransitionSystem, goals: &[Goal], limits: &Limits<'_>) -> Exploration {
    let search = match limits.options.search {
        Search::BreadthFirst => breadth_first::explore,
        Search::DepthFirst => depth_first::explore,
    };
    search(system, goals, limits).unwrap_or_else(|crate::memory::OutOfMemory| Exploration {
        paths: goals.iter().map(|_| None).collect(),
        gap: Some(Reason::MemoryLimit),
        statistics: Statistics::default(),
    })
}
