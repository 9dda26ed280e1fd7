//! The passes, in order: from text to a checked program.

use crate::ir::{CommandId, Dialect, Program};
use crate::ltl::Formula;
use crate::{Diagnostics, Files, Preprocessor, lower, parse, parse_formula};

/// A text and where it comes from.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    /// The name of its file. Includes are found relative to it.
    pub file: &'a str,
    /// The line of that file on which it starts.
    pub first_line: u32,
    /// The text.
    pub text: &'a str,
}

/// Compiles a Promela model. If the diagnostics have errors, the program is good only for its sources.
pub fn compile(model: Text<'_>, preprocessor: &Preprocessor, files: &mut dyn Files) -> (Program, Diagnostics) {
    let (mut program, mut diagnostics) = (Program::default(), Diagnostics::default());
    let root = program.sources.add(model.file, model.text, model.first_line);
    let (syntax, macros) = parse(&mut program.sources, root, preprocessor, files, &mut diagnostics);
    program.macros = macros;
    program.dialect = Dialect::of(preprocessor);
    if !diagnostics.has_errors() {
        lower::model(&syntax, &mut program, &mut diagnostics);
    }
    (program, diagnostics)
}

/// Compiles a formula over the names and macros of `program`, which gains a command for each proposition.
pub fn compile_formula(
    formula: Text<'_>,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Option<Formula<CommandId>> {
    let file = program.sources.add(formula.file, formula.text, formula.first_line);
    let syntax = parse_formula(&mut program.sources, file, &program.macros, diagnostics)?;
    let formula = lower::formula(&syntax, program, diagnostics);
    (!diagnostics.has_errors()).then_some(formula)
}
