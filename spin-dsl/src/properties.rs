//! The properties that Rust code adds to a model.

use std::sync::Arc;

use spin_core::{Problem, Requirement};

use crate::ltl::Ltl;
use crate::{Diagnostics, Error, Model, State};

/// What has been added to a model, in order. Names are checked when a check starts.
#[derive(Clone, Default)]
pub(crate) struct Properties {
    pub(crate) list: Vec<(String, Requirement)>,
    /// What is wrong with the model's modules, or else with the first formula that does not fit it.
    pub(crate) mistakes: Option<Diagnostics>,
}

impl Properties {
    pub(crate) fn add_to(&self, problem: &mut Problem) -> Result<(), Error> {
        if let Some(mistakes) = &self.mistakes {
            return Err(Error::Model(mistakes.clone()));
        }
        let added = self.list.iter().try_for_each(|(name, requirement)| problem.add(name, requirement.clone()));
        added.map_err(Error::usage)
    }
}

/// Properties. A closure must depend on the state alone, and need not be called for two states that agree in all that it
/// reads. If it panics, its property is violated.
impl Model {
    /// Requires `condition` in every reachable state.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let mut model = promela! { byte n; active [3] proctype add() { n++ } };
    /// model.invariant("at most two", |s| s.int("n") <= 2);
    /// assert_eq!(model.check().assert_violated("at most two").len(), 3);
    /// ```
    pub fn invariant(&mut self, name: impl Into<String>, condition: impl Fn(&State) -> bool + Send + Sync + 'static) {
        self.require(name, Requirement::Invariant(Arc::new(condition)));
    }

    /// Requires `condition` in some reachable state. [`Report::witness`](crate::Report::witness) has the way there.
    pub fn reachable(&mut self, name: impl Into<String>, condition: impl Fn(&State) -> bool + Send + Sync + 'static) {
        self.require(name, Requirement::Reachable(Arc::new(condition)));
    }

    /// Requires `condition` wherever nothing can move. If the system never stops it holds vacuously, and
    /// [`Report::assert_holds`](crate::Report::assert_holds) fails.
    pub fn at_end(&mut self, name: impl Into<String>, condition: impl Fn(&State) -> bool + Send + Sync + 'static) {
        self.require(name, Requirement::AtEnd(Arc::new(condition)));
    }

    /// Explores only the states that satisfy `condition`, and so **misses any violation beyond them**. Where that
    /// leaves something out, the report says that a property "holds within" this bound.
    ///
    /// A state past the bound is not checked, is no deadlock and no end, and no infinite run passes through it.
    pub fn bound(&mut self, name: impl Into<String>, condition: impl Fn(&State) -> bool + Send + Sync + 'static) {
        self.require(name, Requirement::Bound(Arc::new(condition)));
    }

    /// Requires `formula` of every run, or of every fair one: see [`Checker::fairness`](crate::Checker::fairness).
    /// [`ltl!`](crate::ltl!) has examples.
    pub fn ltl(&mut self, name: impl Into<String>, formula: Ltl) {
        match formula.bind(|text| self.compile_formula(text)) {
            Ok(formula) => self.require(name, Requirement::Ltl(formula)),
            Err(mistakes) => _ = self.properties.mistakes.get_or_insert(mistakes),
        }
    }

    fn require(&mut self, name: impl Into<String>, requirement: Requirement) {
        self.properties.list.push((name.into(), requirement));
    }
}
