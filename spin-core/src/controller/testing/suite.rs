//! A controller's tests as users see them, and running them against an implementation.

use std::fmt::{self, Debug, Display, Formatter};

use spin_lang::count;
use spin_lang::module::Value;

/// Sequences of inputs, with the outputs that a controller gives for them. It prints as a summary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "tests find nothing until they are run"]
pub struct TestSuite<I, O> {
    /// The tests. Each starts in the initial state.
    pub tests: Vec<Test<I, O>>,
    /// The thresholds that they try from both sides, by field and in order.
    pub thresholds: Vec<Threshold>,
}

/// One run of a controller.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Test<I, O> {
    /// The input and the expected output of each cycle.
    pub cycles: Vec<(I, O)>,
    /// What it sets out to do, each with the number of the cycle in which that begins. Cycles count from 1.
    pub goals: Vec<(usize, String)>,
}

/// Two neighbouring values of an input, to which some state responds differently.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Threshold {
    /// The field, such as `input.pressure`.
    pub field: String,
    /// The lesser value.
    pub below: Value,
    /// The greater.
    pub above: Value,
}

/// The first cycle in which an implementation does not give the expected output.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Mismatch<I, O> {
    /// The number of the test, from 1.
    pub test: usize,
    /// The number of the cycle in that test, from 1.
    pub cycle: usize,
    /// The latest goal that the test had begun.
    pub goal: Option<String>,
    /// The input of the cycle.
    pub input: I,
    /// What the controller returns.
    pub expected: O,
    /// What the implementation has returned.
    pub actual: O,
}

impl<I: Clone, O: Clone + PartialEq> TestSuite<I, O> {
    /// The number of cycles in all its tests.
    pub fn cycles(&self) -> usize {
        self.tests.iter().map(|test| test.cycles.len()).sum()
    }

    /// Runs each test on an implementation that `start` makes afresh, and whose cycle is `step`.
    ///
    /// # Errors
    /// At the first output that is not as expected.
    pub fn run<T>(
        &self,
        mut start: impl FnMut() -> T,
        mut step: impl FnMut(&mut T, I) -> O,
    ) -> Result<(), Box<Mismatch<I, O>>>
    where
        O: std::fmt::Debug,
    {
        for (test, Test { cycles, goals }) in (1..).zip(&self.tests) {
            let mut implementation = start();
            for (cycle, (input, expected)) in (1..).zip(cycles) {
                let actual = step(&mut implementation, input.clone());
                // A NaN equals nothing.
                if actual != *expected && format!("{actual:?}") != format!("{expected:?}") {
                    let goal = goals.iter().rfind(|&&(first, _)| first <= cycle).map(|(_, goal)| goal.clone());
                    let (input, expected) = (input.clone(), expected.clone());
                    return Err(Box::new(Mismatch { test, cycle, goal, input, expected, actual }));
                }
            }
        }
        Ok(())
    }
}

impl<I: Clone, O: Clone + PartialEq> Display for TestSuite<I, O> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}, of {} in all", count(self.tests.len(), "test"), count(self.cycles(), "cycle"))?;
        for thresholds in self.thresholds.chunk_by(|a, b| a.field == b.field) {
            let sides = Vec::from_iter(thresholds.iter().map(|it| format!("{} | {}", it.below, it.above)));
            write!(f, "\n  thresholds of {}: {}", thresholds[0].field, sides.join(", "))?;
        }
        Ok(())
    }
}

impl<I: Debug, O: Debug> Display for Mismatch<I, O> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { test, cycle, goal, input, expected, actual } = self;
        write!(
            f,
            "test {test} fails in cycle {cycle}\n  input:    {input:?}\n  expected: {expected:?}\n  actual:   {actual:?}"
        )?;
        goal.iter().try_for_each(|goal| write!(f, "\n  goal:     {goal}"))
    }
}

/// `unwrap` shows this, so it is the message that people should read.
impl<I: Debug, O: Debug> Debug for Mismatch<I, O> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl<I: Debug, O: Debug> std::error::Error for Mismatch<I, O> {}
