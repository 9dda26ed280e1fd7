//! How a search runs, and within which limits.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::cutoff::Cutoff;
use crate::statistics::Statistics;

/// The settings of the searches of a check. `spin_dsl::Checker` describes each.
#[derive(Clone, Default)]
pub struct Settings {
    pub search: Search,
    pub store: Store,
    pub swarm: usize,
    pub seed: u64,
    pub threads: Option<NonZeroUsize>,
    pub keep_going: bool,
    pub shorten: bool,
    pub max_states: Option<usize>,
    pub max_depth: Option<usize>,
    pub max_memory: Option<usize>,
    pub max_time: Option<Duration>,
    pub interrupt: Option<Arc<AtomicBool>>,
    pub progress: Option<Progress>,
    pub cluster: Option<crate::cluster::Cluster>,
}

impl Settings {
    /// Why a check must stop that has run for so long, if the user or the clock says that it must.
    pub(crate) fn limit_reached(&self, elapsed: Duration) -> Option<Cutoff> {
        let interrupt = self.interrupt.as_ref().filter(|flag| flag.load(Relaxed)).map(|_| Cutoff::Interrupted);
        interrupt.or(self.max_time.filter(|&limit| elapsed > limit).map(Cutoff::TimeLimit))
    }

    pub fn has_cluster(&self) -> bool {
        self.cluster.is_some()
    }
}

/// The order in which a safety search visits states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Search {
    /// Level by level, on all cores. Counterexamples are shortest, unless the report notes otherwise.
    #[default]
    BreadthFirst,
    /// Along one path at a time, on one core. It can reach a deep violation sooner, by a longer trace.
    DepthFirst,
}

/// How a search keeps the states that it has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Store {
    /// Whole states at first, and the tree once they are many. A depth-first search uses the tree from the start.
    #[default]
    Auto,
    /// Whole states.
    Exact,
    /// States packed into the bits that vary, and folded into trees that share their parts.
    Tree,
    /// A minimised automaton. It is much slower, and far smaller if the states have a regular structure.
    Automaton,
    /// Three bits for each state. It can miss violations, and never gives a proof.
    Bitstate,
    /// A 64-bit hash of each state. It is unlikely to miss a violation, but never gives a proof.
    HashCompact,
}

impl Store {
    /// Every store.
    pub const ALL: [Self; 6] =
        [Self::Auto, Self::Exact, Self::Tree, Self::Automaton, Self::Bitstate, Self::HashCompact];

    /// Whether it may take a new state for one that it has seen.
    pub fn is_lossy(self) -> bool {
        matches!(self, Self::Bitstate | Self::HashCompact)
    }

    /// Its name on the command line and in a report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Exact => "exact",
            Self::Tree => "tree",
            Self::Automaton => "automaton",
            Self::Bitstate => "bitstate",
            Self::HashCompact => "hash-compact",
        }
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Is told now and then how a long search is getting on.
pub type Progress = Arc<dyn Fn(&Statistics) + Send + Sync>;
