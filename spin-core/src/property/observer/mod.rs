//! Synchronous observers: state machines that step together with a system, and only read it.
//!
//! An observer sees state 0, and then both ends of each step within that same step. Each time it says whether all is
//! well. What that means for a check is its [`Role`]. This layer makes observers runnable. A `Product` runs them
//! beside a model, and a [`Monitor`] runs one with no checker at all.

mod closure;
mod formula;
mod memory;
mod module;
mod monitor;
mod names;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use spin_lang::module::{self as ir, Module, System};

pub use self::closure::Observer;
pub use self::module::Inputs;
pub use self::monitor::{Failure, Monitor};
pub use self::names::{Exposable, Names};
use crate::machine::fault::Fault;
use crate::machine::state::State;
use crate::machine::waveform::Signal;

/// An observer as a model lists it.
#[derive(Clone)]
pub struct Attachment {
    /// What reports call it.
    pub name: String,
    /// What its answers are for.
    pub role: Role,
    /// The observer.
    pub observer: AnyObserver,
}

impl Attachment {
    /// Makes it ready to observe a model that has these `names`, beside the `others`. Its tables are counted in
    /// `interned`.
    pub(crate) fn bind(
        &self,
        others: &[Self],
        names: &Names,
        interned: &Arc<AtomicUsize>,
    ) -> Result<Box<dyn CompiledObserver>, String> {
        // Each observer runs by itself, so two would choose the value of a parameter independently.
        for parameter in self.parameters().map(|it| &*it.name).filter(|parameter| !names.has(parameter)) {
            if let Some(Self { name, .. }) = others.iter().find(|other| other.has_parameter(parameter)) {
                return Err(format!(
                    "it shares the parameter `{parameter}` with `{name}`, so the model must have it too"
                ));
            }
        }
        match &self.observer {
            AnyObserver::Closure(observer) => observer.bind(interned.clone()),
            AnyObserver::Module(observer) => module::bind(&self.name, self.role, observer, names),
        }
    }

    /// Gives `system` each parameter that it lacks and that this shares with one of the `others`.
    pub fn lend_parameters(&self, others: &[Self], system: &mut Arc<System>) {
        let AnyObserver::Module(module) = &self.observer else { return };
        for parameter in self.parameters().filter(|it| others.iter().any(|other| other.has_parameter(&it.name))) {
            if system.find(&parameter.name).is_none() {
                Arc::make_mut(system).adopt(module, parameter);
            }
        }
    }

    fn has_parameter(&self, name: &str) -> bool {
        self.parameters().any(|it| &*it.name == name)
    }

    fn parameters(&self) -> impl Iterator<Item = &ir::Variable> {
        let variables = if let AnyObserver::Module(module) = &self.observer { &module.variables[..] } else { &[] };
        variables.iter().filter(|it| it.role == ir::Role::Parameter)
    }
}

/// What a check makes of an observer's answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// All must be well in every state.
    Requirement,
    /// A requirement that an induction may rely on once it is proved.
    Lemma,
    /// A run counts only for as long as all is well.
    Assumption,
    /// Some run must reach a state in which the answer is yes.
    Purpose,
}

/// An observer of either kind. An [`Observer`], a condition on one state and a module all convert into it.
#[derive(Clone)]
pub enum AnyObserver {
    /// Rust code, which only the explicit engine can run.
    Closure(Observer),
    /// A module with an `ok` or an `alarm`.
    Module(Arc<Module>),
}

impl From<Observer> for AnyObserver {
    fn from(observer: Observer) -> Self {
        Self::Closure(observer)
    }
}

impl<F: Fn(&State) -> bool + Send + Sync + 'static> From<F> for AnyObserver {
    fn from(condition: F) -> Self {
        Self::Closure(condition.into())
    }
}

/// An observer that is ready to run on the states of one model. Its memory is a fixed number of bytes in each of them.
pub(crate) trait CompiledObserver: Send + Sync {
    /// The bytes in its memory.
    fn size(&self) -> usize;

    fn stepper(&self) -> ObserverStepper<'_>;

    /// A memory in the user's terms. It may be empty.
    fn describe(&self, memory: &[u8]) -> Vec<String>;

    /// Its own variables along a run, given each state with the memory that it left. A closure has none.
    fn signals(&self, _run: &[(State, Vec<u8>)]) -> Vec<Signal> {
        Vec::new()
    }

    /// The type of a value that its memory holds only as an index into a table, if there is one.
    fn interned_type(&self) -> Option<&'static str> {
        None
    }
}

/// One thread's means of stepping a [`CompiledObserver`] from a memory, between two states. It gives its last argument
/// each way to do so, of which there is at least one. With no memory it is shown state 0, at both ends.
pub(crate) type ObserverStepper<'a> =
    Box<dyn FnMut(Option<&[u8]>, &State, &State, &mut dyn FnMut(Answer<'_>)) + Send + 'a>;

/// An observer's next memory, and whether it says yes.
pub(crate) type Answer<'a> = Result<(&'a [u8], bool), Fault>;
