//! What properties and users see of the states of modules.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use spin_engine::facts::Facts;
use spin_lang::Sources;
use spin_lang::module::{Expr, System, Type, Value, VarId};

use super::circuit::{Condition, Registers};
use super::step::CircuitSteps;
use super::{Fold, Modules};
use crate::machine::fault::Fault;
use crate::machine::frame::padded;
use crate::machine::front_end::FrontEnd;
use crate::machine::scheduler::synchronous::Synchronous;
use crate::machine::state::State;
use crate::machine::values::as_int;
use crate::machine::waveform::Waveform;

/// The variables of modules. An element is named as in `seen[2]`, and a private name that is not unique as `left.n`.
impl State {
    /// The value of a module's variable, or of a Promela variable as an integer.
    ///
    /// # Panics
    /// If there is no such variable.
    #[track_caller]
    pub fn get(&self, name: &str) -> Value {
        if let Some(valuation) = self.valuation() {
            return valuation.locate(name).0.clone();
        }
        let Some(modules) = self.machine().modules() else { return Value::Int(self.int(name).into()) };
        let (id, cells, ty) = modules.look_up(name);
        ty.assemble(&self.look_at(*id, cells.clone()).collect::<Vec<_>>())
    }

    /// Whether a `bool` is true. An integer is true unless it is 0.
    ///
    /// # Panics
    /// If there is no such variable.
    #[track_caller]
    pub fn bool(&self, name: &str) -> bool {
        self.int(name) != 0
    }

    /// Whether a variable of an enumeration is `variant`.
    ///
    /// # Panics
    /// If there is no such variable, or its type has no such variant.
    #[track_caller]
    pub fn is(&self, name: &str, variant: &str) -> bool {
        let ty = match self.valuation() {
            Some(valuation) => valuation.locate(name).1,
            None => &self.machine().modules().expect("only a model made of modules has enumerations").look_up(name).2,
        };
        match ty.ordinal(&Value::Variant(variant.into())) {
            Some(ordinal) => i64::from(self.int(name)) == ordinal,
            None => panic!("`{name}` is `{ty}`, which has no variant `{variant}`"),
        }
    }

    /// Puts the cells of a module's variable into `row`.
    #[inline]
    pub(crate) fn read_variable(&self, id: VarId, row: &mut [i64]) {
        let modules = self.machine().modules().expect("a variable is read in the model that has it");
        row.iter_mut().zip(self.look_at(id, modules.circuit.cells(id))).for_each(|(cell, value)| *cell = value);
    }

    /// Some `cells` of a module's variable. Every look by a property comes through here, and is noted, so that no search
    /// takes two values of that variable for one.
    ///
    /// # Panics
    /// If this is a [partial state](Modules::partial_state) that lacks it.
    #[inline]
    fn look_at(&self, id: VarId, cells: Range<usize>) -> impl Iterator<Item = i64> {
        let modules = self.machine().modules().expect("a variable is read in the model that has it");
        if !modules.watched[id.0].load(Relaxed) {
            modules.watched[id.0].store(true, Relaxed);
        }
        let is_lost = self.read(padded(self.machine().globals.image.len()) + id.0, 1) == [1];
        assert!(!is_lost, "a fault has left `{}` with no value", modules.circuit.system[id].name);
        modules.cells[cells].iter().map(|cell| cell.look(self))
    }
}

impl FrontEnd for Modules {
    fn synchronous(self: Arc<Self>, fold: bool) -> Option<Arc<dyn Synchronous>> {
        Some(Arc::new(CircuitSteps { fold: fold.then(|| Fold::new(&self)).flatten(), modules: self }))
    }

    fn waveform(&self, states: &mut dyn Iterator<Item = State>, _: bool) -> Option<Waveform> {
        let (circuit, mut row) = (&self.circuit, vec![0; self.circuit.width()]);
        let states = states.map(|state| {
            self.unpack(state.bytes(), &mut row);
            (0..circuit.system.variables.len()).map(|id| circuit.value(VarId(id), &row)).collect()
        });
        Some(Waveform::new(&circuit.system, &states.collect::<Vec<_>>(), Vec::new()))
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        facts.flags(self.watched.iter().chain(self.has_fired.iter().flatten()));
    }

    /// The text of a module does not have the values that were spliced into it.
    fn digest(&self) -> u64 {
        spin_engine::hash::digest(&format!("{:?}", (&self.circuit.system.variables, &self.circuit.system.components)))
    }

    fn sources(&self) -> Sources {
        self.circuit.system.sources.clone()
    }

    fn mover(&self, pid: usize) -> Option<&str> {
        Some(self.circuit.system.components.get(pid).map_or("environment", |component| &component.name))
    }

    fn ordinal(&self, state: &State, name: &str) -> Option<i32> {
        let (id, cells, _) = self.look_up(name);
        Some(as_int(name, state.look_at(*id, cells.clone()).next().filter(|_| cells.len() == 1), || state.get(name)))
    }

    fn assignments(&self, state: &State) -> Option<Vec<String>> {
        Some(self.circuit.system.variables.iter().map(|it| format!("{} = {}", it.name, state.get(&it.name))).collect())
    }

    /// Should the user's code read a variable in this way, it is taken to have seen everything, so that a forgotten
    /// [`State::look_at`] costs time and no verdict.
    fn note_raw_look(&self) {
        if spin_engine::panic::is_in_user_code() {
            self.watched.iter().for_each(|watched| watched.store(true, Relaxed));
        }
    }
}

impl Modules {
    #[track_caller]
    fn look_up(&self, name: &str) -> &(VarId, Range<usize>, Type) {
        let Some(found) = self.names.get(name) else {
            crate::machine::values::no_variable(name, self.names.keys().map(String::as_str))
        };
        found
    }
}

/// A proposition over the names of a system. It is compiled when it is first asked, since a solver never asks.
pub(crate) struct Formulated {
    pub(crate) expr: Expr,
    pub(crate) text: Arc<str>,
    compiled: OnceLock<Result<Condition, String>>,
}

impl Formulated {
    pub(crate) fn new(system: &System, expr: Expr) -> Self {
        Self { text: system.quote(expr.span), expr, compiled: OnceLock::new() }
    }

    pub(crate) fn holds(&self, state: &State, registers: &mut Option<Registers>) -> Result<bool, Fault> {
        let modules = state.machine().modules().expect("a formula is used with the model that it was checked against");
        let compiled = self.compiled.get_or_init(|| modules.circuit.condition(&self.expr));
        let condition = compiled.as_ref().map_err(|cause| Fault::Panic(cause.clone()))?;
        let registers = registers.get_or_insert_with(|| modules.circuit.registers());
        for &id in &condition.reads {
            state.read_variable(id, &mut registers.current()[modules.circuit.cells(id)]);
        }
        condition.holds(registers)
    }
}
