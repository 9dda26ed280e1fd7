//! Synchronous modules, after SAL: one typed IR for systems and observers, and for both kinds of engine.
//!
//! # What a module means
//!
//! - A *state* gives every variable a value. An input that no module writes is free in every state, state 0 included.
//!   A definition is a variable whose value follows from the others in the same state.
//! - In a *step*, every module fires one command whose guard holds, or its `else` if no guard does. What the command
//!   does not assign keeps its value. A command that must choose from an empty set cannot fire, and does not make way
//!   for `else`. A module with no `transition` block always steps, and changes nothing.
//! - A state from which no step leads, for any next inputs, is a *deadlock*. An observer never causes one: where it
//!   cannot fire, it keeps its values.
//!
//! # Arithmetic and faults
//!
//! Integers and reals are the mathematical ones: nothing wraps or rounds unasked. Between integers, `/` rounds toward zero and
//! `%` has the sign of its left operand, as in Rust.
//!
//! Three things are *faults*: dividing by zero (with `/` or `%`, reals included), an index outside its array, and
//! giving a variable a value outside its type. A fault violates `assertions` and ends its run. It counts only where it
//! is evaluated: `&&`, `||`, `=>`, `if` and the finite quantifiers go from left to right and stop once they know their
//! result. Every definition is evaluated in every state, every guard in every step, and the assignments of the commands
//! that fire.

mod check;
mod compose;
mod element;
mod expr;
mod formula;
mod interleave;
mod order;
mod parse;
mod syntax;
mod system;
mod types;
mod value;

use std::sync::Arc;

pub use element::Element;
pub use expr::{Binary, Binder, Expr, ExprKind, Quantifier, Time, Unary};
pub use system::{Component, ComponentId, Flag, Stage, System};
use types::Field;
pub use types::{Enumeration, Record, Type};
pub use value::{Rational, Value};

use crate::diagnostic::Reported;
use crate::{Diagnostics, Sources, Span, Text, limits};

/// One module, checked. Its ids refer to its own tables.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// What messages and traces call it, if it was given a name.
    pub name: Option<Arc<str>>,
    /// Its inputs, outputs, locals, definitions and parameters, in the order written.
    pub variables: Vec<Variable>,
    /// Its uninterpreted functions.
    pub functions: Vec<Function>,
    /// What it takes for granted about functions and parameters. An axiom mentions no other variable.
    pub axioms: Vec<Expr>,
    /// Its `transition` block, if it has one.
    pub transition: Option<Transition>,
    /// What keeps its `pre` and `->` up to date. Each of its commands has these among its assignments.
    pub delays: Vec<Assignment>,
    /// Whether it takes turns with the others that are so marked, and does not step with them.
    pub is_interleaved: bool,
    /// The text that its spans point into.
    pub sources: Sources,
    /// What is wrong with it. If anything is, the rest means nothing, and a [`System`] refuses it with these.
    pub mistakes: Diagnostics,
}

/// What [`compile`] makes of a text.
pub struct Compiled {
    /// The module, with any mistakes.
    pub module: Module,
    /// Each `#NAME` and `#(expression)`, in order.
    pub splices: Vec<Span>,
}

/// Checks a module. `values` has a `bool` or an integer for each splice. With `None` they are guessed, which finds
/// the mistakes that do not depend on them, and gives a module that must not be run.
pub fn compile(Text { file, first_line, text }: Text<'_>, values: Option<&[Value]>) -> Compiled {
    let (mut module, mut diagnostics) = (Module::default(), Diagnostics::default());
    let file = module.sources.add(file, text, first_line);
    if text.len() > limits::FILE_SIZE {
        diagnostics.error(Span::default(), format!("a module can have at most {} bytes", limits::FILE_SIZE));
        return Compiled { module: Module { mistakes: diagnostics, ..module }, splices: Vec::new() };
    }
    let (items, splices) = parse::module(text, file, &mut diagnostics);
    if let Some(&span) = values.and_then(|values| splices.get(values.len())) {
        diagnostics.error(span, "a Rust value can be spliced only into `module!`").help("declare a `const` instead");
    }
    if !diagnostics.has_errors() {
        check::module(&items, if splices.is_empty() { Some(&[]) } else { values }, &mut module, &mut diagnostics);
    }
    if !diagnostics.has_errors() {
        // This finds the cycles that lie within the one module.
        diagnostics = System::compose(std::slice::from_ref(&module)).1;
    }
    Compiled { module: Module { mistakes: diagnostics, ..module }, splices }
}

fn within_nesting(depth: usize, span: Span, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    if depth <= limits::NESTING {
        return Ok(());
    }
    let error = diagnostics.error(span, format!("this is nested more than {} levels deep", limits::NESTING));
    Err(error.help("`define` names for its parts").into())
}

impl Module {
    /// Gives the variable or function `old` the name `new`, and likewise `old.field`. It is a mistake if there is none, or
    /// if `new` is taken.
    pub fn rename(&mut self, old: &str, new: &str) {
        let variables = self.variables.iter_mut().map(|it| (&mut it.name, it.span));
        let names = variables.chain(self.functions.iter_mut().map(|it| (&mut it.name, it.span)));
        let rest =
            |name: &str| name.strip_prefix(old).filter(|it| it.is_empty() || it.starts_with('.')).map(str::to_owned);
        let (renamed, others): (Vec<_>, Vec<_>) = names.partition(|(name, _)| rest(name).is_some());
        if renamed.is_empty() {
            let error = self.mistakes.error(Span::default(), format!("this module has no `{old}` to rename"));
            if let Some(nearest) = crate::nearest(old, others.iter().map(|(name, _)| &***name)) {
                error.help(format!("did you mean `{nearest}`?"));
            }
        }
        for (name, _) in renamed {
            // An array of records is an array for each field, so the field of `ps[2]` is `ps.x[2]`.
            let (whole, indices) = Element::split(new).filter(|_| new.ends_with(']')).unwrap_or((new, ""));
            let fresh = match rest(name).unwrap_or_default() {
                field if field.is_empty() => new.to_owned(),
                field => format!("{whole}{field}{indices}"),
            };
            match others.iter().find(|(other, _)| ***other == *fresh) {
                Some((_, span)) => {
                    self.mistakes.error(*span, format!("`{old}` cannot be renamed, since `{fresh}` is taken"));
                }
                None => *name = fresh.into(),
            }
        }
    }

    /// Names it `prefix`, and puts that and a dot before each of its outputs, locals and definitions.
    pub fn instantiate(&mut self, prefix: &str) {
        let own = self.variables.iter_mut().filter(|it| !matches!(it.role, Role::Input | Role::Parameter));
        own.for_each(|it| it.name = format!("{prefix}.{}", it.name).into());
        self.name = Some(prefix.into());
    }

    /// Gives it a last command that only keeps its `pre` and `->` up to date, if it has those and no `else`.
    fn keep_delays_running(&mut self) {
        let Some(span) = self.delays.first().map(|it| it.span) else { return };
        let commands = &mut self.transition.get_or_insert(Transition { commands: Vec::new(), span }).commands;
        if commands.iter().all(|it| it.guard.is_some()) {
            commands.push(Command { label: None, process: None, guard: None, assignments: self.delays.clone(), span });
        }
    }

    /// The variable called `name`.
    pub fn find(&self, name: &str) -> Option<VarId> {
        self.variables.iter().position(|variable| &*variable.name == name).map(VarId)
    }
}

/// An index into the `variables` of a [`Module`] or a [`System`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(pub usize);

/// An index into the `functions` of a [`Module`] or a [`System`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub usize);

/// Something with a value in every state.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name. In a [`System`] no two are the same.
    pub name: Arc<str>,
    /// The values that it may take.
    pub ty: Type,
    /// Where its value comes from.
    pub role: Role,
    /// For an output or a local, its value in state 0; with none, it starts anywhere in its type. For a definition, its
    /// value in every state, always [`Choice::Exactly`]. It reads only [`Time::Current`].
    pub value: Option<Choice>,
    /// In a [`System`], the component that writes it. Free inputs and parameters have none, nor has anything in a
    /// [`Module`].
    pub owner: Option<ComponentId>,
    /// Its name, where it is declared.
    pub span: Span,
}

/// Where a variable's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// From outside. In a [`System`], it is free in every state.
    Input,
    /// From its module's commands. Other modules can read it.
    Output,
    /// From its module's commands. Only observers and formulas can read it too.
    Local,
    /// From the other variables in the same state.
    Define,
    /// It is any one value of its type for a whole run. Modules share it by name.
    Parameter,
}

/// An uninterpreted function: the same one for a whole run, and for all modules that declare its name.
///
/// Its results lie in `result`. It is total: an integer outside a parameter's range is no fault.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name.
    pub name: Arc<str>,
    /// The types of its arguments.
    pub parameters: Vec<Type>,
    /// The type of its result.
    pub result: Type,
    /// Its name, where it is declared.
    pub span: Span,
}

/// The ways in which a module can step.
#[derive(Clone, Debug, Default)]
pub struct Transition {
    /// The commands, in the order written. Only the last can be an `else`.
    pub commands: Vec<Command>,
    /// The keyword `transition`.
    pub span: Span,
}

/// `label: guard => { assignments }`
#[derive(Clone, Debug)]
pub struct Command {
    /// What coverage goals call it, if it has a label.
    pub label: Option<Arc<str>>,
    /// The module that it is from, if that module is interleaved with others.
    pub process: Option<Arc<str>>,
    /// When it can fire, or `None` for `else`.
    pub guard: Option<Expr>,
    /// At most one for each variable: updates of elements are merged into one of their array.
    pub assignments: Vec<Assignment>,
    /// Its guard, or the keyword `else`.
    pub span: Span,
}

impl Command {
    /// The names by which fairness can be asked for it.
    pub fn labels(&self) -> impl Iterator<Item = &Arc<str>> {
        self.label.iter().chain(&self.process)
    }

    /// What it does to `variable`, unless it leaves it as it is.
    pub fn assignment(&self, variable: VarId) -> Option<&Assignment> {
        self.assignments.iter().find(|assignment| assignment.target == variable)
    }
}

/// `next(x) = e` or `next(x) in set`
#[derive(Clone, Debug)]
pub struct Assignment {
    /// An output or a local.
    pub target: VarId,
    /// Its next value.
    pub value: Choice,
    /// All of it.
    pub span: Span,
}

/// The values that a variable can be given. It is a fault if one of them lies outside the variable's type.
#[derive(Clone, Debug)]
pub enum Choice {
    /// `= e`
    Exactly(Expr),
    /// `in {a, b, c}`
    OneOf(Vec<Expr>),
    /// `in a..=b`, between integers or between reals, with both ends included. It may be empty.
    Between(Expr, Expr),
    /// `in { v | predicate }`: those values of the variable's type for which the predicate holds. There may be none.
    ///
    /// The predicate reads the candidate as the variable itself: at [`Time::Next`] in an assignment, and at
    /// [`Time::Current`] in an initial value.
    Such(Expr),
}

impl Choice {
    /// The expressions in it.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Exactly(expr) | Self::Such(expr) => vec![expr],
            Self::OneOf(values) => values.iter().collect(),
            Self::Between(low, high) => vec![low, high],
        }
    }

    /// Whether its form leaves room for it to have no value.
    pub fn may_be_empty(&self) -> bool {
        match self {
            Self::Exactly(_) => false,
            Self::OneOf(values) => values.is_empty(),
            Self::Between(low, high) => low.ty.bounds().zip(high.ty.bounds()).is_none_or(|(low, high)| low.1 > high.0),
            Self::Such(predicate) => !matches!(predicate.kind, ExprKind::Constant(Value::Bool(true))),
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        let (own, others) = (self.operands(), other.operands());
        let is_alike = std::mem::discriminant(self) == std::mem::discriminant(other) && own.len() == others.len();
        is_alike && own.iter().zip(others).all(|(a, b)| a.is_same(b))
    }

    fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Exactly(expr) | Self::Such(expr) => vec![expr],
            Self::OneOf(values) => values.iter_mut().collect(),
            Self::Between(low, high) => vec![low, high],
        }
    }
}
