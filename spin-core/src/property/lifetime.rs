//! Property automata that ask only how long a run lasts. They tell whether assumptions leave a model any run.

use super::reader::Reader;
use super::{Move, NoMove, PropertyAutomaton};

/// Accepts every infinite run.
pub(crate) struct AnyRun;

impl PropertyAutomaton for AnyRun {
    fn marks(&self) -> u64 {
        1
    }

    fn read(&self, _: u32, _: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), NoMove> {
        moves.push(Move::new(0, Some(1)));
        Ok(())
    }
}

/// Accepts no run, but counts its steps, so that the depth of the search is the length of the longest.
pub(crate) struct StepCounter;

impl PropertyAutomaton for StepCounter {
    fn marks(&self) -> u64 {
        0
    }

    fn read(&self, steps: u32, _: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), NoMove> {
        moves.push(Move::new(steps + 1, None));
        Ok(())
    }
}
