//! What a check is asked to do, and within which limits.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::{Engine, Reason, Solver, Statistics};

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
    /// Whole states at first, and the tree once they are many and long, or memory is getting short.
    #[default]
    Auto,
    /// Whole states. A search for cycles always uses this one.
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

/// Which infinite runs count, by how long they may keep a process or an option waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fairness {
    /// All of them.
    #[default]
    None,
    /// What stays enabled is taken in the end.
    Weak,
    /// What is enabled again and again is taken in the end.
    Strong,
}

/// Is told now and then how a long search is getting on.
pub type Progress = Arc<dyn Fn(&Statistics) + Send + Sync>;

/// The settings of a check. `spin_dsl::Checker` describes each.
#[derive(Clone, Default)]
#[expect(missing_docs)]
pub struct Options {
    /// The names of the properties to check, or `None` for all.
    pub only: Option<Vec<String>>,
    pub engine: Option<Engine>,
    pub solver: Solver,
    pub query_log: Option<PathBuf>,
    pub search: Search,
    pub store: Store,
    pub swarm: usize,
    pub seed: u64,
    pub fairness: Fairness,
    pub process_fairness: Vec<(String, Fairness)>,
    pub option_fairness: Vec<(String, Fairness)>,
    pub threads: Option<NonZeroUsize>,
    pub keep_going: bool,
    pub shorten: bool,
    pub unreduced: bool,
    pub max_states: Option<usize>,
    pub max_depth: Option<usize>,
    pub max_memory: Option<usize>,
    pub max_time: Option<Duration>,
    pub interrupt: Option<Arc<AtomicBool>>,
    pub progress: Option<Progress>,
    #[cfg(feature = "cluster")]
    pub cluster: Option<crate::Cluster>,
}

impl Options {
    /// Why a check must stop that has run for so long, if the user or the clock says that it must.
    pub(crate) fn limit_reached(&self, elapsed: Duration) -> Option<Reason> {
        let interrupt = self.interrupt.as_ref().filter(|flag| flag.load(Relaxed)).map(|_| Reason::Interrupted);
        interrupt.or(self.max_time.filter(|&limit| elapsed > limit).map(Reason::TimeLimit))
    }

    pub(crate) fn has_cluster(&self) -> bool {
        #[cfg(feature = "cluster")]
        return self.cluster.is_some();
        #[cfg(not(feature = "cluster"))]
        false
    }

    /// Each setting of fairness that rules out runs.
    pub(crate) fn fairness_in_words(&self) -> Vec<String> {
        let processes = self.process_fairness.iter().map(|(name, how)| (format!("`{name}`"), *how));
        let options = self.option_fairness.iter().map(|(label, how)| (format!("the option `{label}`"), *how));
        let all = if self.process_fairness.is_empty() { "every process" } else { "every other process" };
        let clauses = processes.chain([(all.to_owned(), self.fairness)]).chain(options);
        let clause = |(whom, how)| match how {
            Fairness::None => None,
            Fairness::Weak => Some(format!("weakly fair to {whom}")),
            Fairness::Strong => Some(format!("strongly fair to {whom}")),
        };
        clauses.filter_map(clause).collect()
    }
}
