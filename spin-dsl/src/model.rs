//! A design, and what must hold of it.

use std::path::Path;
use std::sync::Arc;

use spin_core::controller::AnyHarness;
use spin_core::rust::Design;
use spin_core::{Attachment, Names, Native, Problem, Proposition};
use spin_lang::ir::Program;
use spin_lang::ltl::Formula;
use spin_lang::module::System;
use spin_lang::{Files, Preprocessor, Text};

use crate::properties::Properties;
use crate::{Checker, Diagnostics, Error, Loader, Report};

/// A concurrent design and the properties that it should have.
#[derive(Clone, Default)]
#[must_use = "a model proves nothing until it is checked: call `check`"]
pub struct Model {
    pub(crate) program: Program,
    /// The commands that a macro has compiled. The evaluator runs the others.
    natives: Vec<Native>,
    warnings: spin_lang::Diagnostics,
    /// The variables, channels and processes that were added in Rust.
    pub(crate) design: Design,
    /// The composed modules, for a model of modules. If `properties` has mistakes, only its sources may be used.
    pub(crate) system: Option<Arc<System>>,
    /// The harness, for the model of a controller. That holds its own properties.
    pub(crate) controller: Option<Arc<dyn AnyHarness>>,
    pub(crate) properties: Properties,
    /// The proctypes that are declared symmetric.
    pub(crate) symmetric: Vec<String>,
    pub(crate) observers: Vec<Attachment>,
    /// The names that Rust code has given to parts of a state.
    pub(crate) exposed: Names,
}

impl Model {
    /// The model that `text` spells out in Promela.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let model = Model::from_promela("byte n; active proctype up() { n++; assert(n == 1) }")?;
    /// model.check().assert_holds();
    /// # Ok::<(), spin_dsl::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the model has mistakes.
    pub fn from_promela(text: &str) -> Result<Self, Error> {
        Self::loader().parse(text)
    }

    /// The model in a Promela file.
    ///
    /// # Errors
    /// If the file cannot be read, or the model has mistakes.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::loader().load(path)
    }

    /// Reads Promela with definitions or include directories.
    pub fn loader() -> Loader {
        Loader::default()
    }

    /// The doubts about the model's text, if there are any.
    pub fn warnings(&self) -> Option<Diagnostics> {
        self.warnings.iter().next()?;
        Some(Diagnostics { list: Box::new(self.warnings.clone()), sources: self.program.sources.clone() })
    }

    /// Checks everything that the model states, with the default options.
    ///
    /// # Panics
    /// If the model was put together wrongly.
    #[track_caller]
    pub fn check(&self) -> Report {
        self.checker().run()
    }

    /// The names of the properties that [`Self::check`] checks: the built-in ones, and then the others in order.
    ///
    /// # Errors
    /// If the model was put together wrongly.
    pub fn property_names(&self) -> Result<Vec<String>, Error> {
        Ok(self.problem()?.names())
    }

    /// The names of its `never` blocks, which the command line needs to pick the claim that SPIN would.
    #[doc(hidden)]
    pub fn never_claims(&self) -> impl Iterator<Item = &str> {
        let claims = self.program.claims.iter();
        claims.filter(|it| matches!(it.kind, spin_lang::ir::ClaimKind::Never(_))).map(|it| &*it.name)
    }

    /// A check with options.
    pub fn checker(&self) -> Checker<'_> {
        Checker::new(self)
    }

    pub(crate) fn compile(
        text: Text<'_>,
        preprocessor: &Preprocessor,
        files: &mut dyn Files,
        natives: Option<&[Native]>,
    ) -> Result<Self, Error> {
        let (program, mut diagnostics) = spin_lang::compile(text, preprocessor, files);
        for &span in program.rust_blocks.iter().filter(|_| natives.is_none()) {
            diagnostics
                .error(span, "`rust { .. }` cannot be loaded at run time")
                .help("compile the model with `promela!` or `include_promela!`");
        }
        if diagnostics.has_errors() {
            return Err(Error::Model(Diagnostics { list: Box::new(diagnostics), sources: program.sources }));
        }
        Ok(Self { program, natives: natives.unwrap_or_default().to_vec(), warnings: diagnostics, ..Self::default() })
    }

    /// Compiles a formula over the model's names.
    pub(crate) fn compile_formula(&mut self, text: Text<'_>) -> Result<Formula<Proposition>, Diagnostics> {
        let mut words = text.text.split(|it: char| !it.is_alphanumeric() && it != '_');
        if self.system.is_none() && self.program.proctypes.is_empty() || words.any(|word| self.exposed.has(word)) {
            return self.names().formula(text).map_err(|(list, sources)| Diagnostics { list, sources });
        }
        if let Some(system) = self.system.as_mut().map(Arc::make_mut) {
            let mut list = Box::default();
            return match system.formula(text, &mut list) {
                Some(formula) => Ok(formula.map(|condition| Proposition::from_modules(system, condition.clone()))),
                None => Err(Diagnostics { list, sources: system.sources.clone() }),
            };
        }
        let (mut program, mut diagnostics) = (self.program.clone(), self.warnings.clone());
        let formula = spin_lang::compile_formula(text, &mut program, &mut diagnostics);
        for &span in &program.rust_blocks[self.program.rust_blocks.len()..] {
            diagnostics.error(span, "`rust { .. }` cannot be used in this formula").help("write it as `ltl!(|s| ..)`");
        }
        let Some(formula) = formula.filter(|_| !diagnostics.has_errors()) else {
            return Err(Diagnostics { list: Box::new(diagnostics), sources: program.sources });
        };
        (self.program, self.warnings) = (program, diagnostics);
        Ok(formula.map(|&command| Proposition::from_promela(&self.program, command)))
    }

    /// A problem for running the model, whose properties need only be known by name.
    pub(crate) fn problem(&self) -> Result<Problem, Error> {
        self.problem_of(Some(&[]))
    }

    /// A problem in which the properties that `only` names can be checked, or all.
    pub(crate) fn problem_of(&self, only: Option<&[String]>) -> Result<Problem, Error> {
        if let Some(controller) = &self.controller {
            let has_properties = !self.properties.list.is_empty() || self.properties.mistakes.is_some();
            if has_properties || !self.observers.is_empty() || !self.design.is_empty() {
                return Err(Error::usage(
                    "the model of a controller cannot be added to: use the methods of `Controller`",
                ));
            }
            return controller.problem(only).map_err(Error::usage);
        }
        let mut problem = match (self.program.proctypes.is_empty(), self.design.is_empty()) {
            _ if self.system.is_some() => Problem::new(self.machine_of_modules()?),
            (true, _) => Problem::new(self.design.machine().map_err(Error::usage)?),
            (false, true) => Problem::from_promela(&self.program, &self.natives),
            (false, false) => {
                return Err(Error::usage("a Promela model cannot be given Rust variables or processes"));
            }
        };
        self.properties.add_to(&mut problem)?;
        self.add_symmetry_to(&mut problem)?;
        if !self.observers.is_empty() {
            problem.attach(&self.observers, &self.names()).map_err(Error::usage)?;
        }
        Ok(problem)
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model").finish_non_exhaustive()
    }
}
