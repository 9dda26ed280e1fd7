//! Properties as wrappers of a [`TransitionSystem`](crate::system::TransitionSystem), so that no engine knows of them.
//!
//! A property of single states is a [`Probe`]. A property of runs is a [`Watcher`], searched in [`Product`] with the
//! model. Synchronous observers and assumptions go round either, as [`Observed`].

mod bounds;
mod formula;
mod lifetime;
mod marks;
mod never;
mod observed;
mod product;
mod quest;
mod states;
mod time_locks;

pub(crate) use self::bounds::{Bound, Bounds};
pub(crate) use self::formula::Negation;
pub(crate) use self::lifetime::{AnyRun, StepCounter};
pub(crate) use self::marks::{AcceptLabels, ProgressLabels, ProgressSteps};
pub(crate) use self::never::Never;
pub(crate) use self::observed::{Assumptions, Inner, Observed, Observers, Seat};
use self::product::Viewer;
pub(crate) use self::product::{OBJECTION, Product};
pub(crate) use self::quest::{ARRIVAL, Quest};
pub(crate) use self::states::{Probe, Probed, Scope};
pub(crate) use self::time_locks::Timed;
use crate::facts::Facts;
use crate::report::Ending;
use crate::semantics::{Reader, Run, Sight};

/// An automaton that reads the states of a run, and accepts the bad runs. It starts at place 0.
pub(crate) trait Watcher: Sync {
    /// The marks that an accepting cycle sees, or 0 if it objects only to finite runs.
    fn marks(&self) -> u64;

    /// Appends its moves from `place` on reading the reader's state. With none, the run is of no more interest.
    fn read(&self, place: u32, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), Halt>;

    /// What it looks at, which decides the reductions that its search may use.
    fn sight(&self) -> Sight {
        Sight::unlimited(crate::Obstacle::Observer)
    }

    /// Whether no cycle counts that passes a `progress!()`, or in which the model has stopped.
    fn excludes_progress(&self) -> bool {
        false
    }

    /// Shows what it notes on the side, if anything.
    fn facts(&self, _facts: &mut Facts<'_>) {}

    /// Whether `run` is bad by some account that owes nothing to the automaton, where there is one.
    fn confirms(&self, _run: &Run, _viewer: &mut Viewer<'_>) -> bool {
        true
    }
}

/// A step of a [`Watcher`].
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

/// Why a [`Watcher`] goes no further.
pub(crate) enum Halt {
    /// The run so far is a violation.
    Objection(Box<Ending>),
    /// Its own step is too long to follow.
    Abandoned,
}

impl From<Ending> for Halt {
    fn from(ending: Ending) -> Self {
        Self::Objection(Box::new(ending))
    }
}
