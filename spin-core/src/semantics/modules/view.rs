//! What properties and users see of the states of modules.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use spin_lang::ir::Storage;
use spin_lang::module::{Expr, System, Type, Value, VarId};

use super::{Modules, WIDE, load_wide};
use crate::semantics::circuit::{Condition, Registers};
use crate::semantics::frame::padded;
use crate::semantics::machine::{Format, Variable};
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
        let ty = match (&self.machine.recording, &self.machine.modules) {
            (Some(waveform), _) => waveform.locate(name, 0).1,
            (_, Some(modules)) => &modules.look_up(name).2,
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
            let (id, cells, _) = self.machine.modules.as_ref()?.look_up(name);
            self.look_at(*id, cells.clone()).next().filter(|_| cells.len() == 1).and_then(|it| it.try_into().ok())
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

    /// Puts the cells of a module's variable into `row`.
    #[inline]
    pub(crate) fn read_variable(&self, id: VarId, row: &mut [i64]) {
        let modules = self.machine.modules().expect("a variable is read in the model that has it");
        row.iter_mut().zip(self.look_at(id, modules.circuit.cells(id))).for_each(|(cell, value)| *cell = value);
    }

    /// Some `cells` of a module's variable. Every look by a property comes through here, and is noted, so that no search
    /// takes two values of that variable for one.
    ///
    /// # Panics
    /// If this is a [partial state](Modules::partial_state) that lacks it.
    #[inline]
    fn look_at(&self, id: VarId, cells: Range<usize>) -> impl Iterator<Item = i64> {
        let modules = self.machine.modules().expect("a variable is read in the model that has it");
        if !modules.watched[id.0].load(Relaxed) {
            modules.watched[id.0].store(true, Relaxed);
        }
        let is_lost = self.bytes.get(padded(self.machine.globals.image.len()) + id.0) == Some(&1);
        assert!(!is_lost, "a fault has left `{}` with no value", modules.circuit.system[id].name);
        modules.cells[cells].iter().map(|cell| cell.load(&self.bytes))
    }

    /// [`Self::value`] with all its bits, since a variable of a module may have 64.
    pub(in crate::semantics) fn whole_value(&self, variable: &Variable, base: usize) -> i64 {
        let low = self.value(variable, base);
        variable.wide_bytes().map_or(low.into(), |bytes| load_wide(&self.bytes, bytes.start))
    }

    /// The value of a variable as a trace shows it.
    pub(in crate::semantics) fn show_variable(&self, variable: &Variable, base: usize) -> String {
        let value = self.whole_value(variable, base);
        i32::try_from(value).map_or_else(|_| value.to_string(), |value| self.show(&variable.format, value))
    }

    /// Is called wherever a variable is read by its place alone, as reports do. Should the user's code find a way
    /// there, it is taken to have seen everything, so that a forgotten [`Self::look_at`] costs time and no verdict.
    #[inline]
    pub(in crate::semantics) fn note_raw_look(&self) {
        if let Some(modules) = &self.machine.modules
            && crate::panic::is_in_user_code()
        {
            modules.watched.iter().for_each(|watched| watched.store(true, Relaxed));
        }
    }
}

impl Variable {
    /// Its bytes in a state, if it has 64 bits.
    pub(in crate::semantics) fn wide_bytes(&self) -> Option<Range<usize>> {
        let (Format::Wide, Storage::At(offset)) = (&self.format, self.storage) else { return None };
        Some(offset as usize..offset as usize + WIDE)
    }
}

impl Modules {
    #[track_caller]
    fn look_up(&self, name: &str) -> &(VarId, Range<usize>, Type) {
        let Some(found) = self.names.get(name) else {
            crate::semantics::view::no_variable(name, self.names.keys().map(String::as_str))
        };
        found
    }

    /// The values of the variables along a run.
    pub(crate) fn waveform(&self, states: &[State]) -> Waveform {
        let (circuit, mut row) = (&self.circuit, vec![0; self.circuit.width()]);
        let states = states.iter().map(|state| {
            self.unpack(&state.bytes, &mut row);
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
            state.read_variable(id, &mut registers.current()[modules.circuit.cells(id)]);
        }
        condition.holds(registers)
    }
}
