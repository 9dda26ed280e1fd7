//! The properties that `accept` and `progress` labels and `progress!()` state. None needs any memory.

use super::{Halt, Move, Watcher};
use crate::Obstacle;
use crate::semantics::{Reader, Sight};

/// Accepts the runs on which some process is at an `accept` label infinitely often, even by staying there.
pub(crate) struct AcceptLabels;

impl Watcher for AcceptLabels {
    fn sight(&self) -> Sight {
        Sight { marks: Some(|marks| marks.accept), ..Sight::default() }
    }

    fn marks(&self) -> u64 {
        1
    }

    fn read(&self, _: u32, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), Halt> {
        moves.push(Move::new(0, Some(reader.is_at(|marks| marks.accept).into())));
        Ok(())
    }
}

/// Accepts the runs that go on for ever with no process at a `progress` label.
pub(crate) struct ProgressLabels;

impl Watcher for ProgressLabels {
    fn sight(&self) -> Sight {
        Sight { marks: Some(|marks| marks.progress), ..Sight::default() }
    }

    fn marks(&self) -> u64 {
        1
    }

    fn read(&self, _: u32, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), Halt> {
        moves.push(Move::new(0, reader.non_progress().then_some(1)));
        Ok(())
    }
}

/// Accepts the runs that go on for ever and pass no `progress!()`. A process that stays at one makes no progress.
pub(crate) struct ProgressSteps;

impl Watcher for ProgressSteps {
    fn sight(&self) -> Sight {
        Sight { sees_order: Some(Obstacle::Progress), ..Sight::default() }
    }

    fn marks(&self) -> u64 {
        1
    }

    fn excludes_progress(&self) -> bool {
        true
    }

    fn read(&self, _: u32, _: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), Halt> {
        moves.push(Move::new(0, Some(1)));
        Ok(())
    }
}
