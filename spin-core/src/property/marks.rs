//! The properties of runs that labels and `progress!()` state, and those that ask only how long a run lasts.

use super::reader::Reader;
use super::{Move, NoMove, PropertyAutomaton};
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;

/// Which runs it accepts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BuiltIn {
    /// Those on which some process is at an `accept` label infinitely often, even by staying there.
    AcceptLabels,
    /// Those that go on for ever with no process at a `progress` label.
    ProgressLabels,
    /// Those that go on for ever and pass no `progress!()`. A process that stays at one makes no progress.
    ProgressSteps,
    /// Every infinite one, which tells whether assumptions leave a model any.
    AnyRun,
    /// None, but it counts steps, so that the depth of the search is the length of the longest run.
    StepCounter,
}

impl PropertyAutomaton for BuiltIn {
    fn visibility(&self) -> Visibility {
        match self {
            Self::AcceptLabels => Visibility { marks: Some(|marks| marks.accept), ..Visibility::default() },
            Self::ProgressLabels => Visibility { marks: Some(|marks| marks.progress), ..Visibility::default() },
            Self::ProgressSteps => Visibility { sees_order: Some(Obstacle::Progress), ..Visibility::default() },
            Self::AnyRun | Self::StepCounter => Visibility::unlimited(Obstacle::Observer),
        }
    }

    fn marks(&self) -> u64 {
        (*self != Self::StepCounter).into()
    }

    fn excludes_progress(&self) -> bool {
        *self == Self::ProgressSteps
    }

    fn read(&self, steps: u32, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), NoMove> {
        moves.push(match self {
            Self::AcceptLabels => Move::new(0, Some(reader.is_at(|marks| marks.accept).into())),
            Self::ProgressLabels => Move::new(0, reader.non_progress().then_some(1)),
            Self::ProgressSteps | Self::AnyRun => Move::new(0, Some(1)),
            Self::StepCounter => Move::new(steps + 1, None),
        });
        Ok(())
    }
}
