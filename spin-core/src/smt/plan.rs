//! What the symbolic engines are asked, and the claims that it comes down to. Each is true in every state or not.

use spin_lang::Span;
use spin_lang::ltl::{Formula, Infix, Prefix};
use spin_lang::module::{self, Binary, Choice, Component, ComponentId, Expr, ExprKind, Flag, Stage, System};
use spin_lang::module::{Type, Unary, Value, VarId, Variable};

use super::rules;
use super::rules::Part;
use crate::machine::error::ConfigError;
use crate::property::observer::Role;

/// The index of the part that is the design.
pub(super) const DESIGN: usize = 0;

/// Why a closure is refused.
pub const CLOSURE: &str = "it runs Rust code. State it as a module, or as an `ltl!` invariant over names";

/// A system of modules and what must hold of it.
#[derive(Clone)]
pub struct Question {
    /// The design, with its observers attached.
    pub system: System,
    /// For each observer among its components, in order, what it is for and where it answers.
    pub observers: Vec<(Role, Flag)>,
    /// The formulas, with their names.
    pub formulas: Vec<(String, Formula<Expr>)>,
    /// The names of the properties that are Rust code. They are refused, unless `only` leaves them out.
    pub closures: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Claim {
    /// Neither the design nor an assumption faults.
    NoFault,
    NoDeadlock,
    /// The observer that is this part gives this answer, and does not fault.
    Says(usize, bool),
    /// There is no run at all, so that any run refutes it.
    NoRun,
}

impl Claim {
    /// Whether a run that refutes it is what is wanted.
    pub(super) fn is_purpose(self) -> bool {
        matches!(self, Self::Says(_, false))
    }
}

/// A claim, and why it is of interest.
pub(super) struct Goal {
    pub(super) name: String,
    pub(super) claim: Claim,
    pub(super) interest: Interest,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Interest {
    /// It is a property to report on.
    Property,
    /// It was not asked for, but other proofs rest on it or may.
    Support,
    /// It says that an antecedent, with this text, in the formula of that name is never true.
    Antecedent(String),
}

/// A search for a run of `depth` steps that ends in the first state to refute `claim`.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub(super) claim: Claim,
    /// The parts that are assumed.
    pub(super) assumptions: &'a [usize],
    /// More observers that go along, whatever they say.
    pub(super) followed: &'a [usize],
    pub(super) depth: usize,
    /// Whether it starts in an initial state, or may start anywhere.
    pub(super) from_start: bool,
}

impl<'a> Query<'a> {
    pub(super) fn from_start(claim: Claim, assumptions: &'a [usize], depth: usize) -> Self {
        Self { claim, assumptions, followed: &[], depth, from_start: true }
    }

    pub(super) fn from_anywhere(claim: Claim, assumptions: &'a [usize], depth: usize) -> Self {
        Self { from_start: false, ..Self::from_start(claim, assumptions, depth) }
    }

    /// The parts that it is about.
    pub(super) fn parts(&self) -> impl Iterator<Item = usize> {
        let watched = if let Claim::Says(part, _) = self.claim { Some(part) } else { None };
        [DESIGN].into_iter().chain(self.assumptions.iter().chain(self.followed).copied()).chain(watched)
    }
}

pub(super) struct Plan {
    pub(super) system: System,
    /// The design, and then each observer.
    pub(super) parts: Vec<Part>,
    /// Where each part answers.
    pub(super) flags: Vec<Flag>,
    pub(super) assumptions: Vec<usize>,
    /// [`Claim::NoFault`] is the first, and lemmas come before what they may help with.
    pub(super) goals: Vec<Goal>,
}

impl Plan {
    pub(super) fn new(question: Question, only: Option<&[String]>) -> Result<Self, ConfigError> {
        let Question { system, observers, formulas, closures } = question;
        let components = (0..system.components.len()).map(ComponentId).filter(|&id| system[id].is_observer);
        let parts = std::iter::once(None).chain(components.map(Some)).map(|it| Part::new(&system, it)).collect();
        let flags = std::iter::once(Flag::Axioms).chain(observers.iter().map(|&(_, flag)| flag)).collect();
        let mut plan = Self { system, parts, flags, assumptions: Vec::new(), goals: Vec::new() };

        let mut names = vec!["assertions".to_owned(), "end-states".to_owned()];
        names.extend((1..plan.parts.len()).map(|part| plan.name(part).to_owned()));
        names.extend(formulas.iter().map(|(name, _)| name).chain(&closures).cloned());
        if let Some((_, name)) = names.iter().enumerate().find(|&(index, name)| names[..index].contains(name)) {
            return Err(ConfigError::Duplicate(name.clone()));
        }
        let is_wanted =
            |name: &str| only.is_none_or(|only| only.iter().any(|it| crate::property::problem::answers_to(name, it)));
        if let Some(name) = closures.into_iter().find(|name| is_wanted(name)) {
            return Err(ConfigError::Unsupported { name, cause: CLOSURE });
        }

        let mut goals = vec![(names[0].clone(), Claim::NoFault, true), (names[1].clone(), Claim::NoDeadlock, false)];
        let mut requirements = Vec::new();
        for (part, (role, _)) in (1..).zip(observers) {
            let name = plan.name(part).to_owned();
            match role {
                Role::Assumption => plan.assumptions.push(part),
                // It would narrow the runs of every other property too.
                _ if plan.axioms(part).next().is_some() => {
                    let cause = "it has an axiom, which is never proved. `assume` that, or put it in the system";
                    return Err(ConfigError::Unsupported { name, cause });
                }
                Role::Lemma => goals.push((name, Claim::Says(part, true), true)),
                _ => requirements.push((name, Claim::Says(part, role != Role::Purpose), false)),
            }
        }
        for (name, claim, is_support) in goals.into_iter().chain(requirements) {
            let interest = if is_wanted(&name) { Interest::Property } else { Interest::Support };
            plan.goals.extend((is_support || interest == Interest::Property).then_some(Goal { name, claim, interest }));
        }
        for (name, formula) in formulas.iter().filter(|(name, _)| is_wanted(name)) {
            plan.add_formula(name, formula)?;
        }

        names.retain(|name| plan.assumptions.iter().all(|&part| plan.name(part) != name));
        match only
            .into_iter()
            .flatten()
            .find(|it| !names.iter().any(|name| crate::property::problem::answers_to(name, it)))
        {
            Some(name) => Err(ConfigError::Unknown { what: "property", name: name.clone(), known: names }),
            None => Ok(plan),
        }
    }

    /// The name of the observer that is this part.
    pub(super) fn name(&self, part: usize) -> &str {
        &self.system[self.parts[part].observer.expect("the design has no name")].name
    }

    pub(super) fn axioms(&self, part: usize) -> impl Iterator<Item = &Expr> {
        let (components, observer) = (self.system.components.iter().enumerate(), self.parts[part].observer);
        let own = components.filter(move |(id, it)| it.is_observer.then_some(ComponentId(*id)) == observer);
        own.flat_map(|(_, component)| &component.axioms)
    }

    /// Whether some quantifier ranges over an infinite type.
    pub(super) fn has_quantifiers(&self) -> bool {
        let is_infinite = |expr: &Expr| matches!(&expr.kind, ExprKind::Quantified(_, it, _) if !it.ty.is_finite());
        rules::expressions(&self.system).any(|expr| expr.find(&is_infinite).is_some())
    }

    fn add_formula(&mut self, name: &str, formula: &Formula<Expr>) -> Result<(), ConfigError> {
        let invariant = invariant(formula, true).ok_or_else(|| ConfigError::Unsupported {
            name: name.to_owned(),
            cause: "it is not an invariant such as `[] (p -> q)`. State it as an observer, with a bound if it is liveness",
        })?;
        let claim = Claim::Says(self.watch(name, invariant), true);
        self.goals.push(Goal { name: name.to_owned(), claim, interest: Interest::Property });
        for (antecedent, _) in crate::property::antecedents::antecedents(formula) {
            let text = antecedent.map(|it| self.system.quote(it.span)).to_string();
            if let Some(condition) = condition(antecedent) {
                let claim = Claim::Says(self.watch(&format!("antecedent of {name}"), condition), false);
                self.goals.push(Goal { name: name.to_owned(), claim, interest: Interest::Antecedent(text) });
            }
        }
        Ok(())
    }

    /// Adds an observer whose `ok` is `condition`, and gives its part.
    pub(super) fn watch(&mut self, name: &str, condition: Expr) -> usize {
        let system = &mut self.system;
        let (owner, ok) = (ComponentId(system.components.len()), VarId(system.variables.len()));
        system.components.push(Component::new(name.into(), true));
        system.variables.push(Variable {
            name: format!("{name}.ok").into(),
            ty: Type::Bool,
            role: module::Role::Define,
            owner: Some(owner),
            span: condition.span,
            value: Some(Choice::Exactly(condition)),
        });
        system.initial_order.push(ok);
        system.step_order.push(Stage::Settle(ok));
        self.parts.push(Part::new(system, Some(owner)));
        self.flags.push(Flag::Ok(ok));
        self.parts.len() - 1
    }
}

/// The condition that `formula`, or with `!positive` its negation, asks of every state, if that is all that it asks.
fn invariant(formula: &Formula<Expr>, positive: bool) -> Option<Expr> {
    match (formula, positive) {
        (Formula::Constant(_), _) => condition(formula).map(|it| signed(it, positive)),
        (Formula::Prefix(Prefix::Not, operand), _) => invariant(operand, !positive),
        (Formula::Prefix(Prefix::Always, operand), true) | (Formula::Prefix(Prefix::Eventually, operand), false) => {
            condition(operand).map(|it| signed(it, positive)).or_else(|| invariant(operand, positive))
        }
        (Formula::Infix(Infix::And, left, right), true) | (Formula::Infix(Infix::Or, left, right), false) => {
            Some(join(Binary::And, invariant(left, positive)?, invariant(right, positive)?))
        }
        _ => None,
    }
}

/// `formula` as an expression, if it has no temporal operator.
fn condition(formula: &Formula<Expr>) -> Option<Expr> {
    use spin_lang::ltl::Layer;
    let expr = formula.try_fold(|layer| match layer {
        Layer::Constant(value) => {
            Ok(Expr { kind: ExprKind::Constant(Value::Bool(value)), ty: Type::Bool, span: Span::default() })
        }
        Layer::Proposition(expr) => Ok(expr.clone()),
        Layer::Prefix(Prefix::Not, operand) => Ok(signed(operand, false)),
        Layer::Infix(Infix::And, left, right) => Ok(join(Binary::And, left, right)),
        Layer::Infix(Infix::Or, left, right) => Ok(join(Binary::Or, left, right)),
        Layer::Infix(Infix::Implies, left, right) => Ok(join(Binary::Implies, left, right)),
        Layer::Infix(Infix::Iff, left, right) => Ok(join(Binary::Equal, left, right)),
        _ => Err(()),
    });
    expr.ok()
}

fn signed(expr: Expr, positive: bool) -> Expr {
    if positive {
        expr
    } else {
        Expr { span: expr.span, kind: ExprKind::Unary(Unary::Not, Box::new(expr)), ty: Type::Bool }
    }
}

fn join(operator: Binary, left: Expr, right: Expr) -> Expr {
    Expr { span: left.span, kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), ty: Type::Bool }
}
