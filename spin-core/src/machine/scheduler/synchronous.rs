//! The steps of a machine whose parts all move at once. Its front end takes them, and tells a [`Sink`].

use std::ops::Range;

use spin_engine::system::Finding;

use super::{Recorder, Scheduler, Stepper};
use crate::machine::fault::Fault;
use crate::machine::frame::padded;

/// A way to take such steps. It may *fold* inputs: take values that make no difference for one.
pub(crate) trait Synchronous: Send + Sync {
    fn stepper(&self) -> SynchronousStepper<'_>;

    /// The names of the inputs that it folds.
    fn folded(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether a property has looked at one of them.
    fn is_stale(&self) -> bool {
        false
    }
}

/// One thread's means of taking every step from a source, or with none, of making every initial state.
pub(crate) type SynchronousStepper<'m> = Box<dyn FnMut(Option<&[u8]>, &mut dyn Sink) + Send + 'm>;

/// Takes in one step after another.
pub(crate) trait Sink {
    /// Whether it wants to hear of each mover, and whether also to see what each has changed.
    fn interest(&self) -> (bool, bool);

    /// Starts a step, and gives a copy of the source to be changed.
    fn begin(&mut self) -> &mut [u8];

    fn state(&mut self) -> &mut [u8];

    fn moved(&mut self, pid: usize, command: usize);

    /// Ends the step with a successor.
    fn arrive(&mut self);

    /// A step has failed, in the pid and command of this `site` unless it was making an initial state.
    fn fail(&mut self, site: Option<(usize, usize)>, fault: Fault);

    fn note(&mut self, finding: Finding);
}

impl Scheduler {
    /// The same scheduler, but folding the inputs that no property has looked at so far.
    pub(crate) fn folding(&self) -> Self {
        Self { synchronous: self.machine.front.clone().synchronous(true), ..self.clone() }
    }

    pub(crate) fn folded(&self) -> Vec<String> {
        self.synchronous.as_ref().map(|it| it.folded()).unwrap_or_default()
    }

    pub(crate) fn has_stale_fold(&self) -> bool {
        self.synchronous.as_ref().is_some_and(|it| it.is_stale())
    }
}

impl<R: Recorder> Stepper<'_, R> {
    #[inline(never)]
    pub(super) fn synchronous_steps(&mut self, source: Option<&[u8]>) {
        let Some(mut synchronous) = self.synchronous.take() else { return };
        let globals = 0..self.machine.globals.image.len();
        synchronous(source, &mut StepperSink { stepper: self, source, globals, mark: R::Mark::default() });
        self.synchronous = Some(synchronous);
    }
}

struct StepperSink<'s, 'm, R: Recorder> {
    stepper: &'s mut Stepper<'m, R>,
    source: Option<&'s [u8]>,
    globals: Range<usize>,
    mark: R::Mark,
}

impl<R: Recorder> Sink for StepperSink<'_, '_, R> {
    fn interest(&self) -> (bool, bool) {
        (self.stepper.recorder.wants_moves(), self.stepper.frame.is_recording())
    }

    fn begin(&mut self) -> &mut [u8] {
        let (frame, len) = (&mut self.stepper.frame, self.globals.end);
        match self.source {
            Some(source) => frame.load_state(&source[..padded(len)], len),
            None => frame.load_state(&vec![0; padded(len)], len),
        }
        self.mark = R::Mark::default();
        self.state()
    }

    fn state(&mut self) -> &mut [u8] {
        self.stepper.frame.modify(self.globals.clone())
    }

    fn moved(&mut self, pid: usize, command: usize) {
        self.stepper.frame.pid = pid;
        self.mark = self.stepper.recorder.moved(self.mark, command, &mut self.stepper.frame);
    }

    fn arrive(&mut self) {
        self.stepper.emit(self.mark);
    }

    fn fail(&mut self, site: Option<(usize, usize)>, fault: Fault) {
        let Some((pid, command)) = site else { return self.stepper.fail(R::Mark::default(), fault) };
        self.begin();
        self.stepper.frame.pid = pid;
        self.stepper.fail_at(command, R::Mark::default(), fault);
    }

    fn note(&mut self, finding: Finding) {
        self.stepper.out.note(finding);
    }
}
