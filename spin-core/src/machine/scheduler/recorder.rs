//! How the scheduler tells what it does.

use spin_engine::label::{BLANK, LabelId};

use crate::machine::fault::Fault;
use crate::machine::frame::Frame;

/// Is told how each successor comes about. Whoever needs none of this pays nothing for it.
pub(crate) trait Recorder: Send {
    /// Stands for the moves so far in a step. The default is none.
    type Mark: Copy + Default + Send;

    /// Whether each successor gets a [label](Self::label) in its batch.
    const HAS_LABELS: bool = false;

    /// The label of a step. It may depend only on the moves, and on which processes there are.
    fn label(_moves: Self::Mark) -> LabelId {
        BLANK
    }

    /// False if it ignores every move.
    fn wants_moves(&self) -> bool {
        true
    }

    /// The frame's process has run `command`.
    fn moved(&mut self, before: Self::Mark, command: usize, frame: &mut Frame) -> Self::Mark;

    /// By `command`, a fault transition has struck the frame's process, or if its pid is the clock's, a tick has passed.
    fn befell(&mut self, _command: usize, _frame: &mut Frame) -> Self::Mark {
        Self::Mark::default()
    }

    /// Time can pass in the source, but no timer is running, so that changes nothing.
    fn clock_idles(&mut self) {}

    /// The next successor in the batch is reached by these moves.
    fn arrived(&mut self, _moves: Self::Mark) {}

    /// The next successor, which is the last, stands for an `atomic` run that never ends.
    fn never_ends(&mut self) {}

    /// The last of these moves fails.
    fn failed(&mut self, _moves: Self::Mark, _fault: Fault) {}
}

impl Recorder for () {
    type Mark = ();

    fn wants_moves(&self) -> bool {
        false
    }

    #[inline(always)]
    fn moved(&mut self, (): (), _: usize, _: &mut Frame) {}
}
