//! The result of holding a log against a model.

use std::fmt::{self, Debug, Display, Formatter};
use std::time::Duration;

use spin_lang::count;

use super::failure::failure_text;
use super::{Reason, Verdict};
use crate::trace::Trace;

/// A mismatch prints at most this many of the events that were allowed.
const MAX_LISTED: usize = 20;

/// Whether some run of a model emits a log. It prints as the verdict, with any mismatch.
#[derive(Clone, Debug)]
#[must_use = "this proves nothing until it is looked at: call `assert_holds` or `verdict`"]
pub struct Conformance<E> {
    pub(crate) outcome: Result<Option<Mismatch<E>>, Reason>,
    /// The length of the logs.
    pub(crate) events: usize,
    pub(crate) states: usize,
    pub(crate) time: Duration,
}

/// Where a log leaves every run of the model. Logs of several nodes do so at the end of a longest order that matches.
#[derive(Clone, Debug)]
pub struct Mismatch<E> {
    pub(crate) positions: Vec<usize>,
    pub(crate) refused: Vec<E>,
    pub(crate) allowed: Vec<E>,
    pub(crate) trace: Trace,
}

impl<E: Debug> Conformance<E> {
    /// `Holds` if some run emits the log, `Violated` if none does, and else `Incomplete`.
    pub fn verdict(&self) -> Verdict {
        match self.outcome {
            Ok(None) => Verdict::Holds,
            Ok(Some(_)) => Verdict::Violated,
            Err(_) => Verdict::Incomplete,
        }
    }

    /// The mismatch, if the verdict is `Violated`.
    pub fn mismatch(&self) -> Option<&Mismatch<E>> {
        self.outcome.as_ref().ok()?.as_ref()
    }

    /// Why the verdict is `Incomplete`, if it is.
    pub fn reason(&self) -> Option<&Reason> {
        self.outcome.as_ref().err()
    }

    /// How many states of the model were met along the log.
    pub fn states(&self) -> usize {
        self.states
    }

    /// Asserts that some run emits the log.
    ///
    /// # Panics
    /// If none does, if the check is incomplete, or if the log is empty, so that nothing was judged.
    #[track_caller]
    pub fn assert_holds(&self) {
        let is_abridged = self.mismatch().is_some_and(|mismatch| mismatch.trace.is_abridged());
        assert!(self.verdict() == Verdict::Holds, "{}", failure_text(self, is_abridged));
        assert!(self.events > 0, "the log is empty, so nothing was held against the model");
    }

    /// Asserts that no run emits the log, and gives the mismatch.
    ///
    /// # Panics
    /// If one does, or the check is incomplete.
    #[track_caller]
    pub fn assert_mismatch(&self) -> &Mismatch<E> {
        let Some(mismatch) = self.mismatch() else { panic!("no mismatch was found\n\n{self}") };
        mismatch
    }
}

impl<E> Mismatch<E> {
    /// How many events match. In a single log that is the index, from 0, of the first that does not.
    pub fn index(&self) -> usize {
        self.positions.iter().sum()
    }

    /// How many events of each log match.
    pub fn positions(&self) -> &[usize] {
        &self.positions
    }

    /// The event that the log has there, or the next of each log that has not ended.
    pub fn refused(&self) -> &[E] {
        &self.refused
    }

    /// Every event that the model could have emitted there.
    pub fn allowed(&self) -> &[E] {
        &self.allowed
    }

    /// A run that emits the events that match. If the last of them is in an `atomic!`, it goes on to the end of that.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }
}

impl<E: Debug> Display for Conformance<E> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Ok(None) => writeln!(f, "conformance holds: some run of the model emits the log")?,
            Ok(Some(mismatch)) if f.alternate() => writeln!(f, "conformance is violated: {mismatch:#}")?,
            Ok(Some(mismatch)) => writeln!(f, "conformance is violated: {mismatch}")?,
            Err(reason) => writeln!(f, "conformance is incomplete: {reason}")?,
        }
        write!(f, "{}, {}, {:.2?}", count(self.events, "event"), count(self.states, "state"), self.time)
    }
}

impl<E: Debug> Display for Mismatch<E> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (refused, positions) = (list(&self.refused), &self.positions);
        match positions[..] {
            [index] => writeln!(f, "no run of the model emits the event at index {index} of the log, {refused}")?,
            _ => {
                writeln!(f, "no order of the logs matches beyond {}", count(self.index(), "event"))?;
                writeln!(f, "one that gets so far is at the indices {positions:?}, where the logs have {refused}")?;
            }
        }
        match &self.allowed[..] {
            [] => writeln!(f, "the model emits nothing more there\n")?,
            allowed => writeln!(f, "the model allows {} there\n", list(allowed))?,
        }
        Display::fmt(&self.trace, f)
    }
}

fn list<E: Debug>(events: &[E]) -> String {
    let mut items = Vec::from_iter(events.iter().take(MAX_LISTED).map(|event| format!("`{event:?}`")));
    items.extend((events.len() > MAX_LISTED).then(|| format!("and {} more", events.len() - MAX_LISTED)));
    items.join(", ")
}
