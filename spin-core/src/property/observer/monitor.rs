//! Observers at run time, with no checker involved.

use std::fmt;

/// One run of an observer, which ordinary code feeds with live values.
///
/// The first value that it is given is state 0. Once it has failed it is no longer stepped, and keeps giving that first
/// failure.
#[must_use = "a monitor watches nothing until `step` is called"]
pub struct Monitor<I> {
    /// Is given the previous value, if there is one that it reads, and the new.
    answer: Box<Answer<I>>,
    reads_before: bool,
    latest: Option<I>,
    seen: u64,
    failure: Option<Failure>,
}

type Answer<I> = dyn FnMut(Option<&I>, &I) -> Result<bool, String> + Send;

/// Where a [`Monitor`] first failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[error("after {} the observer {}", spin_lang::count(*step as usize, "step"), match cause {
    Some(cause) => format!("fails to evaluate: {cause}"),
    None => "objects".to_owned(),
})]
pub struct Failure {
    /// The number of steps before it, which is 0 if the first value was at fault.
    pub step: u64,
    /// Why the observer could give no answer, unless it simply said no.
    pub cause: Option<String>,
}

impl<I> Monitor<I> {
    pub(super) fn new(
        reads_before: bool,
        answer: impl FnMut(Option<&I>, &I) -> Result<bool, String> + Send + 'static,
    ) -> Self {
        Self { answer: Box::new(answer), reads_before, latest: None, seen: 0, failure: None }
    }

    /// Shows it the next value.
    ///
    /// # Errors
    /// If the observer says no to this value, or did to an earlier one.
    pub fn step(&mut self, value: &I) -> Result<(), Failure>
    where
        I: Clone,
    {
        if self.failure.is_none() {
            match (self.answer)(self.latest.as_ref(), value) {
                Ok(true) => self.seen += 1,
                answer => self.failure = Some(Failure { step: self.seen, cause: answer.err() }),
            }
            match &mut self.latest {
                Some(latest) => latest.clone_from(value),
                None => self.latest = self.reads_before.then(|| value.clone()),
            }
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Its first failure, if it has had one.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }
}

impl<I> fmt::Debug for Monitor<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").field("seen", &self.seen).field("failure", &self.failure).finish_non_exhaustive()
    }
}
