//! Formulas over [`Names`]. They are checked and run as if each name were an input of a module.

use std::collections::HashMap;
use std::sync::Arc;

use spin_lang::ltl::Formula;
use spin_lang::module::{self, Expr, Module, System, VarId, Variable};
use spin_lang::{Diagnostics, Sources, Span, Text};

use super::names::{Names, Source};
use crate::front::modules::circuit::Circuit;
use crate::machine::fault::Fault;
use crate::property::reader::Proposition;

impl Names {
    /// Compiles a formula in Promela's syntax.
    ///
    /// # Errors
    /// Its mistakes, and the text that they point into.
    pub fn formula(&self, text: Text<'_>) -> Result<Formula<Proposition>, (Box<Diagnostics>, Sources)> {
        // A name that two things have is left out, as it could mean either.
        let sources: Vec<_> = self.0.iter().filter(|it| self.find(&it.name).is_ok()).collect();
        let mut module = Module { variables: sources.iter().map(|it| it.as_input()).collect(), ..Module::default() };
        module.sources.add("<names>", "", 1);
        let (mut system, mut diagnostics) = System::compose(&[module]);
        let formula = system.formula(text, &mut diagnostics);

        let (system, given) = (Arc::new(system), Vec::from_iter((0..sources.len()).map(VarId)));
        let circuit = Circuit::new(system.clone(), &given).map(Arc::new);
        let circuit =
            circuit.map_err(|cause| format!("a formula with an exposed name needs the explicit engine, but {cause}"));
        let mut known = HashMap::new();
        let mut compile = |expr: &Expr| {
            let text = system.quote(expr.span);
            let made =
                known.entry(text.clone()).or_insert_with(|| proposition(&text, expr, circuit.clone()?, &sources));
            made.clone().map_err(|cause| _ = diagnostics.error(expr.span, cause)).ok()
        };
        match formula.map(|formula| formula.map(&mut compile)) {
            Some(formula) if !diagnostics.has_errors() => Ok(formula.map(|it| it.clone().expect("none has a mistake"))),
            _ => Err((Box::new(diagnostics), system.sources.clone())),
        }
    }
}

fn proposition(text: &str, expr: &Expr, circuit: Arc<Circuit>, sources: &[&Source]) -> Result<Proposition, String> {
    let condition = circuit.condition(expr)?;
    let reads: Vec<_> = condition.reads.iter().map(|&id| (circuit.cells(id), sources[id.0].read.clone())).collect();
    Ok(Proposition::fallible(text, move |state| {
        let mut registers = circuit.registers();
        let fill = || reads.iter().for_each(|(cells, read)| read(state, &mut registers.current()[cells.clone()]));
        spin_engine::panic::catch(fill).map_err(Fault::Panic)?;
        condition.holds(&mut registers)
    }))
}

impl Source {
    fn as_input(&self) -> Variable {
        let (name, ty) = (self.name.clone(), self.ty.clone());
        Variable { name, ty, role: module::Role::Input, value: None, owner: None, span: Span::default() }
    }
}
