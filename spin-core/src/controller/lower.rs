//! From a [`Harness`] to a [`Problem`], whose properties only read what the columns have left in a state.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use hashbrown::HashSet;
use spin_engine::{panic, watchdog};
use spin_lang::ltl::{Formula, Prefix};
use spin_monitor::Cycle;

use super::cache::Cache;
use super::code::{Reader, Typed};
use super::column::{self, Column, Role};
use super::front_end::{Front, Script};
use super::harness::{Condition, Harness, MAX_INPUTS, Port, Property};
use super::plan::{CycleObserver, Label, Plan};
use super::snapshot::{Cell, Snapshot};
use crate::front::rust::value::Value;
use crate::machine::error::ConfigError;
use crate::machine::fault::Fault;
use crate::machine::state::{Predicate, State};
use crate::property::problem::{Kind, Problem, Requirement, answers_to};
use crate::property::reader::Proposition;

/// A [`Harness`] of any types.
pub trait AnyHarness: Send + Sync {
    /// The problem of checking the properties that `only` names, or all. It knows the others by name alone.
    ///
    /// # Errors
    /// If the controller was put together wrongly.
    fn problem(&self, only: Option<&[String]>) -> Result<Problem, ConfigError>;
}

impl<S: Value, I: Port, O: Port> AnyHarness for Harness<S, I, O> {
    fn problem(&self, only: Option<&[String]>) -> Result<Problem, ConfigError> {
        let mut taken = HashSet::new();
        let assumptions = self.assumptions.iter().map(|it| &*it.label.name);
        let mut names = assumptions.chain(self.properties.iter().map(Property::name));
        if let Some(name) = names.find(|&it| !taken.insert(it)) {
            return Err(ConfigError::Duplicate(name.to_owned()));
        }
        let is_selected = |name: &str| only.is_none_or(|only| only.iter().any(|it| answers_to(name, it)));
        let (memory, mut shared, mut stated) = (Arc::default(), self.assumptions.clone(), Vec::new());
        for property in &self.properties {
            stated.push(match property {
                _ if !is_selected(property.name()) => {
                    (Requirement::Invariant(Arc::new(|_| unreachable!("it is not selected"))), None)
                }
                Property::Safety(plan) => {
                    shared.push(plan.clone());
                    (decision(plan.role, shared.len()), None)
                }
                Property::Formula(label, formula) => {
                    let mut plans = self.assumptions.clone();
                    let formula = over_columns(label, formula, &mut plans);
                    (Requirement::Ltl(formula), Some(self.front(&plans, &memory, Cache::bounded())?.machine()))
                }
            });
        }
        let mut problem = self.front(&shared, &memory, Cache::bounded())?.problem();
        for (property, (requirement, machine)) in self.properties.iter().zip(stated) {
            problem.add(property.name(), requirement)?;
            problem.properties.last_mut().expect("it was just added").machine = machine.map(Arc::new);
        }
        Ok(problem)
    }
}

impl<S: Value, I: Port, O: Port> Harness<S, I, O> {
    /// A front end whose columns are the state and then `plans`.
    pub(super) fn front(
        &self,
        plans: &[Plan<S, I, O>],
        memory: &Arc<AtomicUsize>,
        cache: Cache,
    ) -> Result<Arc<Front>, ConfigError> {
        let scripted = self.script.map(|script| script.len as usize);
        let count = scripted.map_or(self.inputs.len(), |len| len.min(self.inputs.len() - len));
        if count == 0 {
            return Err(ConfigError::Design("the controller has no inputs, so it could run no cycle".to_owned()));
        } else if count.max(scripted.unwrap_or(0)) > MAX_INPUTS {
            let help = "narrow a range, or list its values";
            return Err(ConfigError::Design(format!("the controller has more than {MAX_INPUTS} inputs: {help}")));
        }
        // A formula needs an endless run, so the last input of a script that stops is held.
        let has_formula = plans.iter().any(|plan| plan.role == Role::Proposition);
        let script = self.script.map(|it| Script { rewind: it.rewind.min(it.len - u32::from(has_formula)), ..it });
        let make = || {
            let (states, table) = column::table(self.initial.clone(), memory);
            let reader = Reader { read: column::states(states.clone()), admit: None };
            let own = (Column { label: self.label.clone(), role: Role::State, table }, reader);
            let made = std::iter::once(Ok(own)).chain(plans.iter().map(|plan| plan.make(memory)));
            let (columns, readers) = made.collect::<Result<_, ConfigError>>()?;
            Ok(Arc::new(Front {
                code: Box::new(Typed { states, inputs: self.inputs.clone(), step: self.step.clone(), readers }),
                columns,
                inputs: (0..self.inputs.len() as u32).collect(),
                script,
                overflow: self.overflow,
                panics: Default::default(),
                cache,
                memory: memory.clone(),
            }))
        };
        // Interning an initial value may refuse it.
        watchdog::catch_refusal(|| panic::catch(make)).and_then(|made| made).map_err(ConfigError::Design)?
    }
}

impl Front {
    /// Its machine, with the one built-in property that means anything for a controller.
    pub(super) fn problem(self: &Arc<Self>) -> Problem {
        let mut problem = Problem::new(self.machine());
        problem.properties.retain(|it| matches!(it.kind, Kind::Assertions));
        problem
    }
}

/// The requirement or goal of `column`, as a condition on states. Only a state in which that column is decided can
/// violate or reach it.
fn decision(role: Role, column: usize) -> Requirement {
    let predicate: Predicate = Arc::new(move |state| match Snapshot::decision(state.bytes(), column) {
        Some(cell) => answer(state, cell).unwrap_or_else(|message| panic::rethrow(message)),
        None => role == Role::Requirement,
    });
    if role == Role::Requirement { Requirement::Invariant(predicate) } else { Requirement::Reachable(predicate) }
}

/// Turns a `formula` over cycles into one over states. Each proposition gets a column in `plans`, which leaves its answer
/// to the latest cycle in the state.
fn over_columns<S: 'static, I: 'static, O: 'static>(
    label: &Label,
    formula: &Formula<Condition<Cycle<S, I, O>>>,
    plans: &mut Vec<Plan<S, I, O>>,
) -> Formula<Proposition> {
    let mut known = Vec::<(_, Proposition)>::new();
    let formula = formula.map(|(text, test)| {
        if let Some((_, proposition)) = known.iter().find(|(it, _)| Arc::ptr_eq(it, test)) {
            return proposition.clone();
        }
        let own = test.clone();
        let recipe = (move |cycle: &Cycle<S, I, O>| own(cycle)).into_recipe();
        plans.push(Plan { label: label.clone(), role: Role::Proposition, recipe });
        let column = plans.len();
        let read = move |state: &State| answer(state, Cell::read(state.bytes(), column)).map_err(Fault::Panic);
        let proposition = Proposition::fallible(text, read);
        known.push((test.clone(), proposition.clone()));
        proposition
    });
    // The initial state follows no cycle.
    Formula::prefix(Prefix::Next, formula)
}

fn answer(state: &State, cell: Cell) -> Result<bool, String> {
    Front::of(state).expect("a property reads the states of its own controller").answer(cell)
}
