//! The engines. They see a model only as a [`TransitionSystem`].

mod breadth_first;
mod confine;
mod cycles;
mod depth_first;
mod diagram;
#[cfg(feature = "cluster")]
mod distributed;
mod goals;
mod levels;
mod limits;
mod packed;
mod portfolio;
mod probe;
mod recover;
mod shorten;
mod stack;
mod stop;
mod swarm;
mod workers;

pub use num_bigint::BigUint;

pub use self::confine::{Guide, Repeats};
use self::confine::{Route, confine};
pub use self::cycles::{Acceptance, Lasso};
pub use self::goals::{GRACE, Goal};
pub use self::limits::Limits;
pub use self::portfolio::{Rival, race};
use self::stop::Stop;
#[cfg(not(feature = "cluster"))]
use crate::cluster as distributed;
use crate::cutoff::Cutoff;
use crate::memory::Account;
use crate::partition::Unfit;
use crate::remarks::Remarks;
use crate::settings::{Search, Store};
use crate::state_list::StateList;
use crate::statistics::Statistics;
use crate::store::Visited;
use crate::system::{Finding, TransitionSystem};
use crate::{threads, watchdog};

/// The most states in a sample, and the most bytes.
const SAMPLE_STATES: usize = 2_000;
const SAMPLE_BYTES: usize = 512_000;

/// How many states a breadth-first search gets, to better the paths of a lossy one.
const NEAR: usize = 500_000;

/// The states from an initial one to one that gives a finding. It is empty if the finding precedes any state.
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub struct Path {
    pub states: StateList,
    pub finding: Finding,
}

/// Expanding a state a second time gave something else, or a limit has left no time or memory to do so.
#[derive(Clone, Copy, Debug)]
pub struct NotRepeatable;

/// Fails if time or memory has run out for a path that has filled so many `bytes`. Every loop over a path must call it.
#[inline]
pub fn pace(bytes: usize) -> Result<(), NotRepeatable> {
    (!watchdog::is_overdue() && watchdog::has_room_for(bytes)).then_some(()).ok_or(NotRepeatable)
}

/// What a search has learnt.
#[derive(Default)]
pub struct Exploration {
    /// For each goal, a path to it if one was found.
    pub paths: Vec<Option<Result<Path, NotRepeatable>>>,
    pub remarks: Remarks,
    /// A violating cycle, if one was sought and found.
    pub lasso: Option<Result<Lasso, NotRepeatable>>,
    /// Why a goal with no path may still be reachable. `None` means that it is not.
    pub gap: Option<Cutoff>,
    pub statistics: Statistics,
    /// The number of states, however large, if decision diagrams have found them.
    pub count: Option<BigUint>,
    /// Some of the stored states, if a limit ended the search.
    pub sample: Vec<Vec<u8>>,
}

/// Looks for a path to each of `goals`. With an `acceptance` it looks for a violating cycle as well, and stops at one.
pub fn explore(
    system: &dyn TransitionSystem,
    acceptance: Option<Acceptance<'_>>,
    goals: &[Goal],
    limits: &Limits<'_>,
) -> Exploration {
    let mut exploration =
        confine(limits.guide.map(Route::Along), system, |system| search(system, acceptance, goals, limits));
    if limits.settings.shorten && acceptance.is_none() {
        let paths = exploration.paths.iter_mut().flatten().flatten();
        paths.for_each(|path| shorten::shorten(system, path, limits, exploration.statistics));
    }
    exploration
}

/// Looks for a shortest path to each of `goals` with decision diagrams.
pub fn saturate(system: &dyn TransitionSystem, goals: &[Goal], limits: &Limits<'_>) -> Result<Exploration, Unfit> {
    std::thread::scope(|scope| match threads::spawn_deep(scope, || diagram::explore(system, goals, limits)) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => Ok(Exploration::not_started(goals)),
    })
}

fn search(
    system: &dyn TransitionSystem,
    acceptance: Option<Acceptance<'_>>,
    goals: &[Goal],
    limits: &Limits<'_>,
) -> Exploration {
    let settings = limits.settings;
    let kind = if settings.swarm > 0 { Store::Bitstate } else { settings.store };
    let mut exploration = match (acceptance, limits.link) {
        (None, Some(link)) => return distributed::explore(link, system, goals, limits),
        (Some(_), link) => {
            let refused = Some(kind).filter(|kind| !matches!(kind, Store::Auto | Store::Exact | Store::Tree));
            let mut own =
                breadth_first::explore(system, acceptance, goals, limits, refused.map_or(kind, |_| Store::Exact));
            own.remarks.refused = refused;
            // No property that needs cycles gets to a cluster, but the question whether assumptions leave any run does.
            return if let Some(link) = link { distributed::replicate(link, system, goals, own) } else { own };
        }
        _ if settings.swarm > 0 => swarm::explore(system, goals, limits),
        _ if settings.search == Search::DepthFirst || kind.is_lossy() => {
            depth_first::explore(system, goals, limits, kind)
        }
        _ => breadth_first::explore(system, None, goals, limits, kind),
    };
    if kind.is_lossy() && settings.search == Search::BreadthFirst {
        prefer_shortest(&mut exploration, system, goals, limits);
    }
    exploration
}

/// Replaces the paths of a lossy search, which wander, with those of a breadth-first one where they are near.
fn prefer_shortest(lossy: &mut Exploration, system: &dyn TransitionSystem, goals: &[Goal], limits: &Limits<'_>) {
    let (paths, goals): (Vec<_>, Vec<_>) = (lossy.paths.iter_mut().zip(goals))
        .filter_map(|(path, goal)| Some((path.as_mut()?, Goal { required: true, ..goal.clone() })))
        .unzip();
    if paths.is_empty() {
        return;
    }
    let near = breadth_first::explore(system, None, &goals, &limits.with_allowance(Some(NEAR)), Store::Auto);
    lossy.remarks.wandered = near.remarks.probed || near.paths.iter().any(Option::is_none);
    for (path, shortest) in paths.into_iter().zip(near.paths) {
        if let Some(shortest) = shortest {
            *path = shortest;
        }
    }
}

/// Those statistics that a store and its account can tell.
fn statistics(store: &dyn Visited, account: &Account) -> Statistics {
    let (states, state_size, memory) = (store.len(), store.state_size(), account.peak());
    Statistics { states, state_size, store: store.kind(), memory, ..Statistics::default() }
}

/// Some of the stored states, if the `gap` is a limit that has ended the search.
fn sample(store: &dyn Visited, gap: Option<&Cutoff>) -> Vec<Vec<u8>> {
    use Cutoff::{DepthLimit, Interrupted, MemoryLimit, StateLimit, TimeLimit};
    match gap {
        Some(StateLimit(_) | DepthLimit(_) | MemoryLimit | TimeLimit(_) | Interrupted) => {
            store.sample(SAMPLE_STATES.min(SAMPLE_BYTES / store.state_size().max(1)))
        }
        _ => Vec::new(),
    }
}

impl Exploration {
    fn not_started(goals: &[Goal]) -> Self {
        Self { paths: goals.iter().map(|_| None).collect(), gap: Some(Cutoff::MemoryLimit), ..Self::default() }
    }
}
