//! Putting a model to the engines that ask an SMT solver or build binary decision diagrams.

use spin_core::symbolic::{self, Question};
use spin_core::{AnyObserver, Attachment, ConfigError, Options, Problem, Requirement, Role, TestGoal, TestSuite};
use spin_lang::module::{self, System, Variable};

use crate::error::or_panic;
use crate::{Checker, Diagnostics, Error, Model, Report, Synthesis, Trace, Trail};

pub(crate) fn check(model: &Model, options: &Options) -> Result<Report, Error> {
    let question = model.question()?;
    let is_open = options.engine.is_none() && options.leave_engine_open() && symbolic::can_check(&question, options);
    // The explicit engine takes unbounded integers too, if no input is one.
    match is_open.then(|| model.problem_of(options.only.as_deref())) {
        Some(Ok(problem)) => {
            spin_core::race(problem, &|| model.problem_of(options.only.as_deref()).ok(), question, options)
        }
        _ => symbolic::check(question, options),
    }
    .map_err(Error::usage)
}

/// Checks a finite system, for which `problem` is what the explicit engine takes, by the engines that `options` leave.
pub(crate) fn check_finite(model: &Model, problem: Result<Problem, Error>, options: &Options) -> Result<Report, Error> {
    let question = model.question().ok().filter(|question| symbolic::can_check(question, options));
    match (problem, question) {
        (Ok(problem), Some(question)) if options.engine.is_none() && options.leave_engine_open() => {
            spin_core::race(problem, &|| model.problem_of(options.only.as_deref()).ok(), question, options)
        }
        (Ok(problem), None) => spin_core::check(problem, options),
        (Ok(problem), _) if options.engine.is_none() => spin_core::check(problem, options),
        // A mistake in the properties is one for every engine. A system that is too large is not.
        (Err(error), Some(_)) if model.machine_of_modules().is_ok() => return Err(error),
        (Err(error), Some(question)) if options.engine.is_none() => {
            return symbolic::check(question, options).map_err(|cause| Error::usage(format!("{error}; and {cause}")));
        }
        (_, Some(question)) => symbolic::check(question, options),
        (Err(error), None) => return Err(error),
    }
    .map_err(Error::usage)
}

pub(crate) fn replay(model: &Model, trail: &Trail) -> Result<Trace, Error> {
    Ok(symbolic::replay(model.question()?, trail).map_err(Error::usage)??)
}

pub(crate) fn generate_tests(
    model: &Model,
    goals: &[TestGoal],
    purpose: Option<&str>,
    options: &Options,
) -> Result<TestSuite, Error> {
    symbolic::generate_tests(model.question()?, goals, purpose, options).map_err(Error::usage)
}

impl Checker<'_> {
    /// Looks for up to `solutions` values of the modules' `parameter`s for which every property can be proved, for all
    /// inputs and functions. Values that leave no initial state do not count. It always asks the solver.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let mut model = Model::from_modules([module! {
    ///     parameter threshold: int;
    ///     input drain: 0..=3;
    ///     output level: int = 5;
    ///     transition { true => { next(level) = level - drain + if level < threshold { 5 } else { 0 } } }
    /// }]);
    /// model.ltl("in the band", ltl!([] (level >= 2 && level <= 9)));
    /// let found = model.checker().synthesize(2);
    /// assert_eq!(found.assert_found().to_string(), "threshold = 5");
    /// assert!(found.is_exhaustive());
    /// ```
    ///
    /// # Panics
    /// Where [`Self::try_synthesize`] gives an error.
    #[track_caller]
    pub fn synthesize(self, solutions: usize) -> Synthesis {
        or_panic(self.try_synthesize(solutions))
    }

    /// Like [`Self::synthesize`].
    ///
    /// # Errors
    /// As for [`Self::try_run`], and if there is no parameter, or one of a sort.
    #[track_caller]
    pub fn try_synthesize(self, solutions: usize) -> Result<Synthesis, Error> {
        symbolic::synthesize(self.model.question()?, &self.with_progress().options, solutions).map_err(Error::usage)
    }
}

impl Model {
    fn question(&self) -> Result<Question, Error> {
        let process = self.program.proctypes.first().map(|it| it.name.to_string());
        if let Some(name) = process {
            return Err(Error::usage(ConfigError::Unsupported { name, cause: "it is a process, and not a module" }));
        }
        let system = System::clone(self.system()?);
        let mut question = Question { system, observers: Vec::new(), formulas: Vec::new(), closures: Vec::new() };
        let narrowing =
            |name: &String| Error::usage(ConfigError::Unsupported { name: name.clone(), cause: symbolic::CLOSURE });

        for (name, requirement) in &self.properties.list {
            let conditions = match requirement {
                Requirement::Bound(_) => return Err(narrowing(name)),
                Requirement::Ltl(formula) => formula.try_map(|it| it.condition().cloned().ok_or(())).ok(),
                _ => None,
            };
            match conditions {
                Some(formula) => question.formulas.push((name.clone(), formula)),
                None => question.closures.push(name.clone()),
            }
        }
        let reads_closure = |it: &Variable| it.role == module::Role::Input && self.exposed.has(&it.name);
        for Attachment { name, role, observer } in &self.observers {
            match observer {
                AnyObserver::Module(module) if !module.variables.iter().any(reads_closure) => {
                    let mut list = Box::default();
                    let flag = question.system.attach(name, module, &mut list);
                    let mistakes = || Error::Model(Diagnostics { list, sources: question.system.sources.clone() });
                    question.observers.push((*role, flag.ok_or_else(mistakes)?));
                }
                _ if *role == Role::Assumption => return Err(narrowing(name)),
                _ => question.closures.push(name.clone()),
            }
        }
        Ok(question)
    }
}
