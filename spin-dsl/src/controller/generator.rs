//! Generating tests from a [`Controller`].

use super::{Controller, Port, TestSuite};
use crate::error::or_panic;
use crate::{Checker, Error, Value};

/// Makes a suite of tests from the behaviour of a controller. It comes from [`Controller::tests`].
///
/// The tests take each kind of transition, both sides of each threshold in an input, the ends of each range, and each
/// time-out under each kind of held input. They keep the assumptions. The properties are not checked.
///
/// ```
/// # use spin_dsl::prelude::*;
/// let heat = |off_at| move |is_on: &mut bool, reading: u16| {
///     *is_on = reading < 400 || *is_on && reading < off_at;
///     *is_on
/// };
/// let suite = Controller::new(false, 0..=1023, heat(600)).tests().generate();
/// assert!(suite.run(|| false, heat(600)).is_ok());
/// assert_eq!(suite.run(|| false, heat(601)).unwrap_err().input, 600);
/// ```
#[derive(Clone)]
#[must_use = "no tests are made until `generate` is called"]
pub struct TestGenerator<'c, S, I, O> {
    controller: &'c Controller<S, I, O>,
    checker: Checker<'c>,
    split_after: usize,
}

impl<S: Value, I: Port, O: Port + PartialEq> Controller<S, I, O> {
    /// Makes tests that any implementation can be held to.
    pub fn tests(&self) -> TestGenerator<'_, S, I, O> {
        TestGenerator { controller: self, checker: self.checker(), split_after: usize::MAX }
    }
}

impl<'c, S: Value, I: Port, O: Port + PartialEq> TestGenerator<'c, S, I, O> {
    /// Sets the threads and the limits of the search that comes first, as in `.search(|it| it.max_states(100_000))`.
    pub fn search(self, options: impl FnOnce(Checker<'c>) -> Checker<'c>) -> Self {
        Self { checker: options(self.checker), ..self }
    }

    /// Starts another test once one has this many `cycles` and has done its current goal. The suite gets longer, and a
    /// failure is quicker to repeat.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let toggle = |is_on: &mut bool, is_pressed: bool| std::mem::replace(is_on, *is_on != is_pressed);
    /// let lamp = Controller::new(false, [false, true], toggle);
    /// assert_eq!(lamp.tests().generate().tests.len(), 1);
    /// let suite = lamp.tests().split_after(1).generate();
    /// assert!(suite.tests.len() > 1 && suite.run(|| false, toggle).is_ok());
    /// ```
    pub fn split_after(self, cycles: usize) -> Self {
        Self { split_after: cycles, ..self }
    }

    /// Makes the tests.
    ///
    /// # Panics
    /// Where [`Self::try_generate`] gives an error.
    #[track_caller]
    pub fn generate(self) -> TestSuite<I, O> {
        or_panic(self.try_generate())
    }

    /// Makes the tests.
    ///
    /// # Errors
    /// If the controller was put together wrongly, a cycle fails, or a limit keeps the search from seeing every state.
    #[track_caller]
    pub fn try_generate(self) -> Result<TestSuite<I, O>, Error> {
        self.controller.harness.tests(&self.checker.with_progress().options, self.split_after).map_err(Error::usage)
    }
}
