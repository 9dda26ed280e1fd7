//! What the symbolic engines are asked, and the claims that it comes down to. Each is true in every state or not.

use spin_lang::ltl::Formula;
use spin_lang::module::{
    self, Choice, Component, ComponentId, Expr, ExprKind, Flag, Stage, System, Type, VarId, Variable,
};

use super::formula::Liveness;
use super::rules::{self, Part};
use super::session::Logic;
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
    /// Every fair infinite run satisfies the formula with this index in [`Plan::liveness`].
    Satisfies(usize),
}

impl Claim {
    /// Whether each state keeps it or breaks it. Only decision diagrams decide the others.
    pub(super) fn is_of_states(self) -> bool {
        !matches!(self, Self::Satisfies(_))
    }

    /// The observer that it is about, if there is one.
    pub(super) fn part(self) -> Option<usize> {
        if let Self::Says(part, _) = self { Some(part) } else { None }
    }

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
    /// It says that an antecedent in the formula of that name is never true, which these words tell the user.
    Antecedent(String),
    /// It says that no fair run keeps the assumptions for ever, so that the formula of that name has none to judge.
    Runs,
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
        [DESIGN].into_iter().chain(self.assumptions.iter().chain(self.followed).copied()).chain(self.claim.part())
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
    /// The formulas that no observer can watch.
    pub(super) liveness: Vec<Liveness>,
    /// The variables that were made up for formulas, and that traces do not show.
    pub(super) hidden: Vec<VarId>,
}

pub(super) fn is_wanted(name: &str, only: Option<&[String]>) -> bool {
    only.is_none_or(|only| only.iter().any(|it| crate::property::problem::answers_to(name, it)))
}

impl Plan {
    pub(super) fn new(question: Question, only: Option<&[String]>) -> Result<Self, ConfigError> {
        let Question { system, observers, formulas, closures } = question;
        let components = (0..system.components.len()).map(ComponentId).filter(|&id| system[id].is_observer);
        let parts = std::iter::once(None).chain(components.map(Some)).map(|it| Part::new(&system, it)).collect();
        let flags = std::iter::once(Flag::Axioms).chain(observers.iter().map(|&(_, flag)| flag)).collect();
        let mut plan = Self {
            system,
            parts,
            flags,
            assumptions: Vec::new(),
            goals: Vec::new(),
            liveness: Vec::new(),
            hidden: Vec::new(),
        };

        let mut names = vec!["assertions".to_owned(), "end-states".to_owned()];
        names.extend((1..plan.parts.len()).map(|part| plan.name(part).to_owned()));
        names.extend(formulas.iter().map(|(name, _)| name).chain(&closures).cloned());
        if let Some((_, name)) = names.iter().enumerate().find(|&(index, name)| names[..index].contains(name)) {
            return Err(ConfigError::Duplicate(name.clone()));
        }
        let is_wanted = |name: &str| is_wanted(name, only);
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

    /// The definitions, each after those that it reads.
    pub(super) fn definitions(&self) -> impl Iterator<Item = (VarId, &Expr)> {
        self.system.initial_order.iter().filter_map(|&id| match &self.system[id].value {
            Some(Choice::Exactly(expr)) if self.system[id].role == module::Role::Define => Some((id, expr)),
            _ => None,
        })
    }

    pub(super) fn logic(&self) -> Logic {
        if self.has_quantifiers() { Logic::Quantified } else { Logic::QuantifierFree }
    }

    /// Whether the system has a variable of an uninterpreted sort, or an uninterpreted function.
    pub(super) fn has_uninterpreted(&self) -> bool {
        let has_sort = self.system.variables.iter().any(|it| matches!(it.ty.cell(), Type::Sort(_)));
        has_sort || !self.system.functions.is_empty()
    }

    /// Whether some quantifier ranges over an infinite type.
    pub(super) fn has_quantifiers(&self) -> bool {
        let is_infinite = |expr: &Expr| matches!(&expr.kind, ExprKind::Quantified(_, it, _) if !it.ty.is_finite());
        rules::expressions(&self.system).any(|expr| expr.find(&is_infinite).is_some())
    }

    /// Adds an observer whose `ok` is `condition`, and gives its part.
    pub(super) fn watch(&mut self, name: &str, condition: Expr) -> usize {
        let owner = self.add_observer(name);
        self.conclude(owner, condition)
    }

    pub(super) fn add_observer(&mut self, name: &str) -> ComponentId {
        self.system.components.push(Component::new(name.into(), true));
        ComponentId(self.system.components.len() - 1)
    }

    /// Gives an observer a variable, which may read those before it.
    pub(super) fn declare(
        &mut self,
        owner: ComponentId,
        name: &str,
        role: module::Role,
        ty: Type,
        value: Expr,
    ) -> VarId {
        let (system, span) = (&mut self.system, value.span);
        let (id, name) = (VarId(system.variables.len()), format!("{}.{name}", system[owner].name).into());
        system.variables.push(Variable {
            name,
            ty,
            role,
            owner: Some(owner),
            span,
            value: Some(Choice::Exactly(value)),
        });
        system.initial_order.push(id);
        system.step_order.push(Stage::Settle(id));
        id
    }

    /// Gives the latest observer its `ok`, and makes it a part.
    pub(super) fn conclude(&mut self, owner: ComponentId, condition: Expr) -> usize {
        let ok = self.declare(owner, "ok", module::Role::Define, Type::Bool, condition);
        self.parts.push(Part::new(&self.system, Some(owner)));
        self.flags.push(Flag::Ok(ok));
        self.parts.len() - 1
    }
}
