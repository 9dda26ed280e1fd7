//! Properties, and the [`Product`] that puts them round a model so that no engine knows of them.
//!
//! A property of single states is a [`StateQuery`]. One of steps is an observer, which is shown the states before and
//! after each. One of whole runs is a [`PropertyAutomaton`].

pub(crate) mod antecedents;
pub mod automata;
mod bounds;
pub(crate) mod culprit;
pub(crate) mod ending;
mod formula;
mod marks;
mod never;
pub(crate) mod observer;
pub(crate) mod problem;
pub(crate) mod product;
mod query;
pub(crate) mod reader;
pub(crate) mod run;
mod test_purpose;
pub(crate) mod time_lock;
pub(crate) mod verdict;

use spin_engine::facts::Facts;

pub(crate) use self::bounds::{Bound, Bounds};
use self::ending::Ending;
pub(crate) use self::formula::Negation;
pub(crate) use self::marks::BuiltIn;
pub(crate) use self::never::Never;
use self::product::expander::ProductExpander;
pub(crate) use self::product::observers::{Assumptions, BoundObserver};
pub(crate) use self::product::{Product, VIOLATION};
pub(crate) use self::query::{Scope, StateQuery};
use self::reader::Reader;
use self::run::Run;
pub(crate) use self::test_purpose::TestPurpose;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;

/// An automaton that reads the states of a run, and accepts the bad runs. It starts at location 0.
pub(crate) trait PropertyAutomaton: Sync {
    /// The marks that an accepting cycle sees, or 0 if only finite runs can violate it.
    fn marks(&self) -> u64;

    /// Appends its moves from `location` on reading the reader's state. With none, the run is of no more interest.
    fn read(&self, location: u32, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), NoMove>;

    /// What it looks at, which decides the reductions that its search may use.
    fn visibility(&self) -> Visibility {
        Visibility::unlimited(Obstacle::Observer)
    }

    /// Whether no cycle counts that passes a `progress!()`, or in which the model has stopped.
    fn excludes_progress(&self) -> bool {
        false
    }

    /// Lists the facts that it notes during a search, if any, so that a cluster can pool them.
    fn facts(&self, _facts: &mut Facts<'_>) {}

    /// Checks a counterexample against the property itself, without the automaton. True if there is no way to do that.
    fn confirms(&self, _run: &Run, _viewer: &mut ProductExpander<'_>) -> bool {
        true
    }
}

/// A step of a [`PropertyAutomaton`].
pub(crate) struct Move {
    target: u32,
    /// `None` if it lies on no accepting cycle.
    marks: Option<u64>,
    /// The state that the model goes on from, if that is not the one that was read.
    edited: Option<Vec<u8>>,
}

impl Move {
    fn new(target: u32, marks: Option<u64>) -> Self {
        Self { target, marks, edited: None }
    }
}

/// Why a [`PropertyAutomaton`] goes no further.
pub(crate) enum NoMove {
    /// The run so far is a violation.
    Violation(Box<Ending>),
    /// Its own step is too long to follow.
    Abandoned,
}

impl From<Ending> for NoMove {
    fn from(ending: Ending) -> Self {
        Self::Violation(Box::new(ending))
    }
}
