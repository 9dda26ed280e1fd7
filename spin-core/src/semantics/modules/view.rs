//! What properties and users see of the states of modules.

use std::sync::{Arc, OnceLock};

use spin_lang::module::{Expr, System, Value, VarId};

use super::Modules;
use crate::semantics::circuit::{Condition, Registers};
use crate::{Fault, State, Waveform};

/// The variables of modules. An element is named as in `seen[2]`, and a private name that is not unique as `left.n`.
impl State {
    /// The value of a module's variable, or of a Promela variable as an integer.
    ///
    /// # Panics
    /// If there is no such variable.
    #[track_caller]
    pub fn get(&self, name: &str) -> Value {
        if let Some(waveform) = &self.machine.recording {
            return waveform.get(name, self.recorded_index()).clone();
        }
        let Some(modules) = &self.machine.modules else { return Value::Int(self.int(name).into()) };
        let (cells, ty) = modules.look_up(name);
        ty.assemble(&cells.iter().map(|cell| cell.width.load(&self.bytes, cell.offset).into()).collect::<Vec<_>>())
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
        let ty = match (&self.machine.recording, &self.machine.modules) {
            (Some(waveform), _) => waveform.locate(name, 0).1,
            (_, Some(modules)) => modules.look_up(name).1,
            _ => panic!("only a model made of modules has enumerations"),
        };
        match ty.ordinal(&Value::Variant(variant.into())) {
            Some(ordinal) => i64::from(self.int(name)) == ordinal,
            None => panic!("`{name}` is `{ty}`, which has no variant `{variant}`"),
        }
    }

    /// [`Self::int`], if the model is made of modules.
    #[track_caller]
    pub(in crate::semantics) fn ordinal(&self, name: &str) -> Option<i32> {
        let ordinal = if let Some(waveform) = &self.machine.recording {
            let (value, ty) = waveform.locate(name, self.recorded_index());
            ty.ordinal(value).and_then(|ordinal| ordinal.try_into().ok())
        } else {
            match self.machine.modules.as_ref()?.look_up(name) {
                ([cell], _) => Some(cell.width.load(&self.bytes, cell.offset)),
                _ => None,
            }
        };
        let Some(ordinal) = ordinal else { panic!("`{name}` is {}, which is no `i32`; use `get`", self.get(name)) };
        Some(ordinal)
    }

    /// `name = value` for every variable, if the model is made of modules.
    pub(in crate::semantics) fn assignments(&self) -> Option<Vec<String>> {
        let names: Vec<_> = match (&self.machine.recording, &self.machine.modules) {
            (Some(waveform), _) => waveform.signals.iter().map(|signal| &signal.name).collect(),
            (_, modules) => modules.as_ref()?.circuit.system.variables.iter().map(|it| &it.name).collect(),
        };
        Some(names.into_iter().map(|name| format!("{name} = {}", self.get(name))).collect())
    }
}

impl Modules {
    #[track_caller]
    fn look_up(&self, name: &str) -> (&[super::Cell], &spin_lang::module::Type) {
        let Some((id, cells, ty)) = self.names.get(name) else {
            crate::semantics::view::no_variable(name, self.names.keys().map(String::as_str))
        };
        self.watch(*id);
        (&self.cells[cells.clone()], ty)
    }

    /// The values of the variables along a run.
    pub(crate) fn waveform(&self, states: &[State]) -> Waveform {
        let (circuit, mut row) = (&self.circuit, vec![0; self.circuit.width()]);
        let states = states.iter().map(|state| {
            self.unpack(&state.bytes, 0..row.len(), &mut row);
            (0..circuit.system.variables.len()).map(|id| circuit.value(VarId(id), &row)).collect()
        });
        Waveform::new(&circuit.system, &states.collect::<Vec<_>>(), Vec::new())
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
        let modules = state.machine.modules().expect("a formula is used with the model that it was checked against");
        let compiled = self.compiled.get_or_init(|| modules.circuit.condition(&self.expr));
        let condition = compiled.as_ref().map_err(|cause| Fault::Panic(cause.clone()))?;
        let registers = registers.get_or_insert_with(|| modules.circuit.registers());
        for &id in &condition.reads {
            modules.watch(id);
            modules.unpack(&state.bytes, modules.circuit.cells(id), registers.current());
        }
        condition.holds(registers)
    }
}
