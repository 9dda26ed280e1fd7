//! Tests for a controller, made from its behaviour alone.
//!
//! An ordinary check first sweeps every state. `graph` sorts the states and transitions into kinds, `goals` finds the
//! thresholds and time-outs among those, and `tour` strings the goals together into tests.

#[cfg(any(feature = "csv", feature = "serde"))]
mod export;
mod goals;
mod graph;
mod inputs;
mod suite;
mod thresholds;
mod tour;

use std::sync::Arc;

use self::graph::Graph;
pub use self::suite::{Mismatch, Test, TestSuite, Threshold};
use super::cache::Cache;
use super::column::Role;
use super::plan::{Plan, Recipe};
use super::{Harness, Port};
use crate::front::rust::value::Value;
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::report::Verdict;

/// Of many things that differ only in a number, this many are tested.
const SPREAD: usize = 16;

impl<S: Value, I: Port, O: Port + PartialEq> Harness<S, I, O> {
    /// Makes its tests, within the limits of `options`. Each ends with the goal that gives it `enough` cycles.
    ///
    /// # Errors
    /// If it was put together wrongly, a cycle fails, or a limit keeps the search from seeing every state.
    pub fn tests(&self, options: &Options, enough: usize) -> Result<TestSuite<I, O>, ConfigError> {
        if self.script.is_some() {
            return Err(ConfigError::Design("tests are made of all runs, and `along` leaves one".to_owned()));
        }
        let (mut harness, recipe) = (self.clone(), Recipe::of_outputs());
        harness.allow_wrapping();
        let plans = [&self.assumptions[..], &[Plan { label: self.label.clone(), role: Role::Output, recipe }]].concat();
        let front = harness.front(&plans, &Arc::default(), Cache::unbounded())?;
        let report = crate::check::check(front.problem(), &Options { only: None, ..options.clone() })?;
        if report.verdict() != Verdict::Holds {
            return Err(ConfigError::Design(format!("tests need every cycle of the controller, but\n\n{report}")));
        }
        let mut graph = Graph::new(&front);
        let (goals, thresholds) = goals::find(&mut graph);
        let code = front.typed::<S, I, O>().expect("it was made with these types");
        let tests = tour::paths(&mut graph, goals, enough).into_iter().map(|path| {
            let cycles = path.cycles.iter().map(|&(state, input)| code.cycle(graph.states[state].cells[0], input));
            Test { cycles: cycles.map(|cycle| (cycle.input, cycle.output)).collect(), goals: path.goals }
        });
        Ok(TestSuite { tests: tests.collect(), thresholds })
    }
}

/// At most [`SPREAD`] of `items`, evenly spaced from the first to the last.
fn spread<T: Clone>(items: &[T]) -> Vec<T> {
    let count = items.len().min(SPREAD);
    (0..count).map(|index| items[index * (items.len() - 1) / (count - 1).max(1)].clone()).collect()
}
