//! The engines. They see a model only as a [`TransitionSystem`].

mod breadth_first;
mod cycles;
mod depth_first;
mod goals;
mod guide;
mod limits;
mod recover;
mod shorten;
mod stack;
mod stop;
mod team;

pub(crate) use self::cycles::{Acceptance, Lasso};
pub(crate) use self::goals::{GRACE, Goal};
pub(crate) use self::guide::{Guide, Repeats};
pub(crate) use self::limits::Limits;
use self::stop::Stop;
use crate::memory::{Account, OutOfMemory};
use crate::report::Remarks;
use crate::store::{self, Visited};
use crate::system::{Finding, TransitionSystem};
use crate::{Reason, Search, Statistics};

/// The most states in a sample, and the most bytes.
const SAMPLE: (usize, usize) = (2_000, 512_000);

/// The states from an initial one to one that gives a finding. It is empty if the finding precedes any state.
pub(crate) struct Path {
    pub(crate) states: Vec<Vec<u8>>,
    pub(crate) finding: Finding,
}

/// Expanding a state a second time gave something else.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NotRepeatable;

/// What a search has learnt.
pub(crate) struct Exploration {
    /// For each goal, a path to it if one was found.
    pub(crate) paths: Vec<Option<Result<Path, NotRepeatable>>>,
    pub(crate) remarks: Remarks,
    /// A violating cycle, if one was sought and found.
    pub(crate) lasso: Option<Result<Lasso, NotRepeatable>>,
    /// Why a goal with no path may still be reachable. `None` means that it is not.
    pub(crate) gap: Option<Reason>,
    pub(crate) statistics: Statistics,
    /// Some of the stored states, if a limit ended the search.
    pub(crate) sample: Vec<Vec<u8>>,
}

/// Looks for a path to each of `goals`.
pub(crate) fn explore(system: &dyn TransitionSystem, goals: &[Goal], limits: &Limits<'_>) -> Exploration {
    let mut exploration = guide::confine(limits.guide, system, |system| search(system, goals, limits));
    if limits.options.shorten {
        let paths = exploration.paths.iter_mut().flatten().flatten();
        paths.for_each(|path| shorten::shorten(system, path, limits, exploration.statistics));
    }
    exploration
}

fn search(system: &dyn TransitionSystem, goals: &[Goal], limits: &Limits<'_>) -> Exploration {
    let result = match limits.options.search {
        Search::BreadthFirst => breadth_first::explore(system, None, goals, limits),
        Search::DepthFirst => {
            let account = limits.account();
            let store = store::visited(limits.options.store, &account);
            store.map(|store| depth_first::explore(system, goals, limits, &*store, &account))
        }
    };
    result.unwrap_or_else(|OutOfMemory| Exploration::not_started(goals))
}

/// Looks for a violating cycle as well, and stops at one.
pub(crate) fn explore_cycles(
    system: &dyn TransitionSystem,
    acceptance: Acceptance<'_>,
    goals: &[Goal],
    limits: &Limits<'_>,
) -> Exploration {
    guide::confine(limits.guide, system, |system| {
        let result = breadth_first::explore(system, Some(acceptance), goals, limits);
        result.unwrap_or_else(|OutOfMemory| Exploration::not_started(goals))
    })
}

/// As much as a store and its account can tell.
fn statistics(store: &dyn Visited, account: &Account) -> Statistics {
    let (states, state_size, memory) = (store.len(), store.state_size(), account.peak());
    Statistics { states, state_size, store: store.kind(), memory, ..Statistics::default() }
}

fn sample(store: &dyn Visited, gap: Option<&Reason>) -> Vec<Vec<u8>> {
    use Reason::{DepthLimit, Interrupted, MemoryLimit, StateLimit, TimeLimit};
    match gap {
        Some(StateLimit(_) | DepthLimit(_) | MemoryLimit | TimeLimit(_) | Interrupted) => {
            store.sample(SAMPLE.0.min(SAMPLE.1 / store.state_size().max(1)))
        }
        _ => Vec::new(),
    }
}

impl Exploration {
    fn not_started(goals: &[Goal]) -> Self {
        let paths = goals.iter().map(|_| None).collect();
        Self {
            paths,
            lasso: None,
            remarks: Remarks::default(),
            gap: Some(Reason::MemoryLimit),
            statistics: Statistics::default(),
            sample: Vec::new(),
        }
    }
}
