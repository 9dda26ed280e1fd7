//! Modules put together: one table of variables, each with at most one writer.

use std::ops::Index;
use std::sync::Arc;

use super::{Command, Expr, Function, Transition, VarId, Variable};
use crate::Sources;

/// Modules that step together. All ids in it refer to its own tables, and all spans to its own sources.
#[derive(Clone, Debug, Default)]
pub struct System {
    /// Every variable, once. An input that a module writes has become that module's variable.
    pub variables: Vec<Variable>,
    /// Every uninterpreted function, once.
    pub functions: Vec<Function>,
    /// The modules, then the observers.
    pub components: Vec<Component>,
    /// Every variable, each after those that its [`Variable::value`] reads.
    pub initial_order: Vec<VarId>,
    /// A stage for every variable and for every component with a transition, each after those that it depends on.
    pub step_order: Vec<Stage>,
    /// The texts of all the components.
    pub sources: Sources,
}

impl System {
    /// The variables that observers and formulas can name: all but those of observers.
    pub fn visible(&self) -> impl Iterator<Item = (VarId, &Variable)> {
        let variables = self.variables.iter().enumerate().map(|(index, variable)| (VarId(index), variable));
        variables.filter(|(_, variable)| variable.owner.is_none_or(|owner| !self[owner].is_observer))
    }

    /// The text at `span`, on one line.
    pub fn quote(&self, span: crate::Span) -> Arc<str> {
        self.sources.slice(span).split_whitespace().collect::<Vec<_>>().join(" ").into()
    }

    /// Whether its states can be listed, and it has no uninterpreted function. Observers do not count.
    pub fn is_finite(&self) -> bool {
        self.functions.is_empty() && self.visible().all(|(_, variable)| variable.ty.is_finite())
    }

    /// The variable called `name`.
    pub fn find(&self, name: &str) -> Option<VarId> {
        self.variables.iter().position(|variable| &*variable.name == name).map(VarId)
    }
}

/// An index into [`System::components`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub usize);

/// A module in a [`System`]. Its variables are those whose [`Variable::owner`] it is.
#[derive(Clone, Debug)]
pub struct Component {
    /// What messages and traces call it.
    pub name: Arc<str>,
    /// Whether it was attached as an observer, and so keeps its values where it cannot fire.
    pub is_observer: bool,
    /// The variables that its inputs have become.
    pub inputs: Vec<VarId>,
    /// Its axioms.
    pub axioms: Vec<Expr>,
    /// Its commands, unless it always steps and changes nothing.
    pub transition: Option<Transition>,
}

impl Component {
    /// One that has no inputs, axioms or commands yet.
    pub fn new(name: Arc<str>, is_observer: bool) -> Self {
        Self { name, is_observer, inputs: Vec::new(), axioms: Vec::new(), transition: None }
    }

    /// The commands of its transition.
    pub fn commands(&self) -> &[Command] {
        self.transition.as_ref().map_or(&[], |transition| &transition.commands)
    }
}

/// A part of working out a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Evaluate the component's guards, and pick the command that fires.
    Fire(ComponentId),
    /// Find the variable's next value.
    Settle(VarId),
}

/// Where an observer gives its verdict on the run so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// Its `ok`, which is true while all is well.
    Ok(VarId),
    /// Its `alarm`, which is false while all is well.
    Alarm(VarId),
    /// It has only axioms, so no state violates it.
    Axioms,
}

impl Index<VarId> for System {
    type Output = Variable;

    fn index(&self, id: VarId) -> &Variable {
        &self.variables[id.0]
    }
}

impl Index<ComponentId> for System {
    type Output = Component;

    fn index(&self, id: ComponentId) -> &Component {
        &self.components[id.0]
    }
}
