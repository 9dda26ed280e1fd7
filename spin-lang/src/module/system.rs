//! Modules put together: one table of variables, each with at most one writer.
//!
//! `System::compose(&[Module])` joins the modules of a design. `system.attach(name, &observer)` then adds an observer
//! as one more component, and returns its [`Flag`]. The observer's inputs become the system's variables of the same
//! names, which must be of the same type or a narrower one. Its functions and parameters are shared by name. Its other
//! variables are added under private names, `name.variable`. Ids that were given out before stay valid.

use std::ops::Index;
use std::sync::Arc;

use super::{Expr, Function, Transition, VarId, Variable};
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
    /// Its axioms.
    pub axioms: Vec<Expr>,
    /// Its commands, unless it always steps and changes nothing.
    pub transition: Option<Transition>,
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
    /// It has only axioms, and no state displeases it.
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
