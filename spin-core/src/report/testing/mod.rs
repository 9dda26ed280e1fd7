//! Tests from models (Hamon, de Moura and Rushby, 2004).
//!
//! A test is grown by a shortest run to any goal that is still wanted, again and again, until none can be reached from
//! its end. The next starts afresh. That gives a few long tests where one for each goal would give many short ones. An
//! engine need only be an [`Extender`].

mod goals;
#[cfg(feature = "serde")]
pub(crate) mod json;
mod test;

use std::fmt::{self, Display, Formatter};

use spin_lang::count;

pub use self::goals::TestGoal;
pub use self::test::{Test, Vector};
use super::Reason;
use crate::trace::Trace;

/// How the trace of a test ends, whichever engine has made it.
pub(crate) const GOALS_REACHED: &str = "the test has reached its goals";

/// Tests that together reach some goals, and the goals that they do not. It prints as a summary.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use = "tests find nothing until they are run"]
pub struct TestSuite {
    /// The tests, in the order in which they were made.
    pub tests: Vec<Test>,
    /// The goals that no run reaches: none that keeps the assumptions and the bounds, and goes on to meet the purpose.
    pub unreachable: Vec<String>,
    /// The goals for which no test was found, though there may be one, and why the search ended.
    pub undecided: Vec<(String, Reason)>,
}

/// An engine's means of growing one test at a time.
pub(crate) trait Extender {
    /// Adds to the test a shortest run that passes through one of the `wanted` goals and ends where the purpose says
    /// yes. Gives the wanted goals that it passes through, which are none if there is no such run.
    fn extend(&mut self, wanted: &[usize]) -> Result<Vec<usize>, Reason>;

    /// Hands over the test, which has been extended at least once. The next starts in an initial state.
    fn finish(&mut self) -> Result<Trace, Reason>;
}

impl TestSuite {
    /// Grows tests with `engine` until each of the `goals` is reached, or is found to have no test.
    pub(crate) fn cover(goals: &[TestGoal], engine: &mut dyn Extender) -> Self {
        let names = |indices: &[usize]| indices.iter().map(|&index| goals[index].name.clone()).collect::<Vec<_>>();
        let (mut suite, mut wanted) = (Self::default(), Vec::from_iter(0..goals.len()));
        while !wanted.is_empty() {
            let mut reached = Vec::new();
            let mut doubt = loop {
                match engine.extend(&wanted) {
                    Ok(new) if !new.is_empty() => {
                        wanted.retain(|goal| !new.contains(goal));
                        reached.extend(new);
                    }
                    end => break end.err(),
                }
                if wanted.is_empty() {
                    break None;
                }
            };
            match (!reached.is_empty()).then(|| engine.finish()) {
                Some(Ok(trace)) => {
                    suite.tests.push(Test::new(trace, names(&reached)));
                    continue;
                }
                Some(Err(reason)) => doubt = Some(reason),
                None => {}
            }
            // Only a search from the initial states can show that a goal is out of reach.
            let missed = names(&[reached, std::mem::take(&mut wanted)].concat());
            match doubt {
                Some(reason) => suite.undecided = missed.into_iter().map(|name| (name, reason.clone())).collect(),
                None => suite.unreachable = missed,
            }
        }
        suite
    }

    /// Passes only if the tests reach every goal.
    ///
    /// # Panics
    /// With the summary, if they do not.
    #[track_caller]
    pub fn assert_complete(&self) {
        assert!(self.unreachable.is_empty() && self.undecided.is_empty(), "some goals have no test\n\n{self}");
    }
}

impl<'a> IntoIterator for &'a TestSuite {
    type Item = &'a Test;
    type IntoIter = std::slice::Iter<'a, Test>;

    fn into_iter(self) -> Self::IntoIter {
        self.tests.iter()
    }
}

impl Display for TestSuite {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let reached: usize = self.tests.iter().map(|test| test.goals().len()).sum();
        let (goals, steps) =
            (reached + self.unreachable.len() + self.undecided.len(), self.tests.iter().map(Test::len));
        let (tests, steps) = (count(self.tests.len(), "test"), count(steps.sum(), "step"));
        write!(f, "{reached} of {} reached by {tests}, of {steps} in all", count(goals, "goal"))?;
        self.unreachable.iter().try_for_each(|goal| write!(f, "\n  unreachable: {goal}"))?;
        self.undecided.iter().try_for_each(|(goal, reason)| write!(f, "\n  undecided: {goal}, because {reason}"))
    }
}
