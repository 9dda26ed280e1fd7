//! Prints the automaton of a formula that belongs to no model.

use spin_core::automata::Automaton;
use spin_lang::ast::{Expr, ExprKind};
use spin_lang::ltl::{Formula, Infix, Layer};
use spin_lang::{BinaryOp, Macros, Sources, UnaryOp};

use crate::{Diagnostics, Error};

/// A way to write an automaton.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A Promela never claim.
    Never,
    /// The Hanoi Omega-Automata format.
    Hoa,
    /// Graphviz.
    Dot,
}

/// The Büchi automaton that accepts the runs which satisfy `formula`, given in Promela's syntax. A claim that finds
/// violations needs the negation.
///
/// # Errors
/// If the formula has mistakes, or is too large.
pub fn translate(formula: &str, format: Format) -> Result<String, Error> {
    let (mut sources, mut diagnostics) = <(Sources, spin_lang::Diagnostics)>::default();
    let file = sources.add("<formula>", formula, 1);
    let syntax = spin_lang::parse_formula(&mut sources, file, &Macros::default(), &mut diagnostics);
    let Some(syntax) = syntax.filter(|_| !diagnostics.has_errors()) else {
        return Err(Error::Model(Diagnostics { list: Box::new(diagnostics), sources }));
    };
    let mut atoms = Atoms { sources: &sources, names: Vec::new() };
    let formula = syntax.fold(|layer| match layer {
        Layer::Constant(value) => Formula::Constant(value),
        Layer::Proposition(proposition) => atoms.split(proposition),
        Layer::Prefix(connective, operand) => Formula::prefix(connective, operand),
        Layer::Infix(connective, left, right) => Formula::infix(connective, left, right),
    });
    let text = Automaton::new(&formula).and_then(|automaton| match format {
        Format::Never => automaton.never_claim(&atoms.names),
        Format::Hoa => Ok(automaton.hoa(&atoms.names)),
        Format::Dot => Ok(automaton.dot("formula", &atoms.names)),
    });
    text.map_err(Error::usage)
}

/// The parts of a formula that have no Boolean structure, by their text.
struct Atoms<'a> {
    sources: &'a Sources,
    names: Vec<String>,
}

impl Atoms<'_> {
    fn split(&mut self, expr: &Expr) -> Formula<usize> {
        match &*expr.kind {
            ExprKind::Constant(value) => Formula::Constant(*value != 0),
            ExprKind::Unary(UnaryOp::Not, operand) => !self.split(operand),
            ExprKind::Binary(BinaryOp::And, a, b) => Formula::infix(Infix::And, self.split(a), self.split(b)),
            ExprKind::Binary(BinaryOp::Or, a, b) => Formula::infix(Infix::Or, self.split(a), self.split(b)),
            _ => {
                let name = without_parentheses(self.sources.slice(expr.span));
                Formula::Proposition(self.names.iter().position(|known| known == name).unwrap_or_else(|| {
                    self.names.push(name.to_owned());
                    self.names.len() - 1
                }))
            }
        }
    }
}

fn without_parentheses(mut text: &str) -> &str {
    let is_balanced = |text: &&str| {
        let step = |depth: usize, next| (depth + usize::from(next == '(')).checked_sub(usize::from(next == ')'));
        text.chars().try_fold(0, step).is_some()
    };
    while let Some(inside) = text.strip_prefix('(').and_then(|it| it.strip_suffix(')')).filter(is_balanced) {
        text = inside.trim();
    }
    text
}
