//! The properties that `accept` and `progress` labels and `progress!()` state. None needs any memory.

use super::reader::Reader;
use super::{Move, NoMove, PropertyAutomaton};
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;

/// Accepts the runs on which some process is at an `accept` label infinitely often, even by staying there.
pub(crate) struct AcceptLabels;

impl PropertyAutomaton for AcceptLabels {
    fn visibility(&self) -> Visibility {
        Visibility { marks: Some(|marks| marks.accept), ..Visibility::default() }
    }

    fn marks(&self) -> u64 {
        1
    }

    fn read(&self, _: u32, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), NoMove> {
        moves.push(Move::new(0, Some(reader.is_at(|marks| marks.accept).into())));
        Ok(())
    }
}

/// Accepts the runs that go on for ever with no process at a `progress` label.
pub(crate) struct ProgressLabels;

impl PropertyAutomaton for ProgressLabels {
    fn visibility(&self) -> Visibility {
        Visibility { marks: Some(|marks| marks.progress), ..Visibility::default() }
    }

    fn marks(&self) -> u64 {
        1
    }

    fn read(&self, _: u32, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), NoMove> {
        moves.push(Move::new(0, reader.non_progress().then_some(1)));
        Ok(())
    }
}

/// Accepts the runs that go on for ever and pass no `progress!()`. A process that stays at one makes no progress.
pub(crate) struct ProgressSteps;

impl PropertyAutomaton for ProgressSteps {
    fn visibility(&self) -> Visibility {
        Visibility { sees_order: Some(Obstacle::Progress), ..Visibility::default() }
    }

    fn marks(&self) -> u64 {
        1
    }

    fn excludes_progress(&self) -> bool {
        true
    }

    fn read(&self, _: u32, _: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), NoMove> {
        moves.push(Move::new(0, Some(1)));
        Ok(())
    }
}
