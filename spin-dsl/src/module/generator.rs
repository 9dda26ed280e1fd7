//! Generating tests from a model of modules.

use std::sync::Arc;

use spin_core::{Predicate, TestGoal, TestSuite};

use crate::error::or_panic;
use crate::{Checker, Error, Model, State};

/// Makes a few long tests that together reach some goals. It comes from [`Model::tests`] or [`Checker::tests`].
///
/// With no goals given, they are all the [commands](Self::commands) and [locations](Self::locations). Every test keeps
/// the model's assumptions and bounds. Its properties are not checked.
///
/// ```
/// # use spin_dsl::prelude::*;
/// let model = Model::from_modules([module! {
///     input push: bool;
///     output lamp: {Off, On, Broken} = Off;
///     transition {
///         push => { next(lamp) = if lamp == Off { On } else { Off } }
///         else => {}
///     }
/// }]);
/// let suite = model.tests().generate();
/// assert_eq!(suite.unreachable, ["lamp == Broken"]);
///
/// for test in &suite {
///     let mut is_on = false;
///     for vector in test.vectors() {
///         assert_eq!(is_on, vector.variant("lamp") == "On");
///         is_on ^= vector.bool("push");
///     }
/// }
/// ```
#[derive(Clone)]
#[must_use = "no tests are made until `generate` is called"]
pub struct TestGenerator<'m> {
    checker: Checker<'m>,
    predicates: Vec<(String, Predicate)>,
    variables: Vec<String>,
    commands: bool,
    locations: bool,
    purpose: Option<String>,
}

impl Model {
    /// Makes tests from a model of modules, with the default options.
    pub fn tests(&self) -> TestGenerator<'_> {
        self.checker().tests()
    }
}

impl<'m> Checker<'m> {
    /// Makes tests from a model of modules. A limit on states or depth applies to each stretch from one goal to the
    /// next, and a goal that it hides is [undecided](TestSuite::undecided).
    pub fn tests(self) -> TestGenerator<'m> {
        TestGenerator {
            checker: self,
            predicates: Vec::new(),
            variables: Vec::new(),
            commands: false,
            locations: false,
            purpose: None,
        }
    }
}

impl TestGenerator<'_> {
    /// Asks for a state in which `condition` holds.
    pub fn goal(mut self, name: impl Into<String>, condition: impl Fn(&State) -> bool + Send + Sync + 'static) -> Self {
        self.predicates.push((name.into(), Arc::new(condition)));
        self
    }

    /// Asks for each of these `bool`s of the modules, which are usually definitions, to be true in some state.
    pub fn goals(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.variables.extend(names.into_iter().map(Into::into));
        self
    }

    /// Asks for every command to fire. One with a label is called `module.label`.
    pub fn commands(self) -> Self {
        Self { commands: true, ..self }
    }

    /// Asks for every output and local that is an enumeration to take each of its values.
    pub fn locations(self) -> Self {
        Self { locations: true, ..self }
    }

    /// Makes every test end in a state where the model's [purpose](Model::purpose) of this name says yes. A goal that no
    /// such run passes through is unreachable.
    pub fn within(self, purpose: impl Into<String>) -> Self {
        Self { purpose: Some(purpose.into()), ..self }
    }

    /// Makes the tests.
    ///
    /// # Panics
    /// Where [`Self::try_generate`] gives an error.
    #[track_caller]
    pub fn generate(self) -> TestSuite {
        or_panic(self.try_generate())
    }

    /// Makes the tests.
    ///
    /// # Errors
    /// If the model is not made of modules or was put together wrongly, if a name is unknown, or if a goal or the
    /// purpose cannot be evaluated.
    #[track_caller]
    pub fn try_generate(mut self) -> Result<TestSuite, Error> {
        self.checker = self.checker.with_progress();
        let mut system = (**self.checker.model.system()?).clone();
        let mut goals: Vec<_> =
            self.predicates.iter().map(|(name, it)| TestGoal::of_predicate(name, it.clone())).collect();
        for name in &self.variables {
            goals.push(TestGoal::of_variable(&system, name).map_err(Error::usage)?);
        }
        let by_default = goals.is_empty() && !self.commands && !self.locations;
        if self.locations || by_default {
            goals.extend(TestGoal::of_locations(&system));
        }
        if self.commands || by_default {
            goals.extend(TestGoal::of_commands(&mut system));
        }
        let mut model = self.checker.model.clone();
        model.system = Some(Arc::new(system));
        if self.checker.uses_solver() {
            return crate::symbolic::generate_tests(&model, &goals, self.purpose.as_deref(), &self.checker.options);
        }
        spin_core::generate_tests(&model.problem()?, &goals, self.purpose.as_deref(), &self.checker.options)
            .map_err(Error::usage)
    }
}
