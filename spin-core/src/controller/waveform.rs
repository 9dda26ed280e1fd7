//! A run of a controller as a waveform.

use spin_lang::module::{self, Type, Value};

use super::fields::{Field, fields, state_fields};
use super::front_end::Front;
use super::snapshot::{Answer, Snapshot};
use crate::machine::waveform::{ABSENT, Signal, Waveform};

/// How many inputs are looked at for their variants.
const SAMPLE: usize = 1_000;

impl Front {
    /// The waveform of the run through `states`, whose last step `fails` or not.
    pub(super) fn tabulate(&self, states: &[Snapshot], fails: bool) -> Waveform {
        let (inputs, reached) = (self.inputs_along(states, fails), &states[..states.len() - usize::from(fails)]);
        let outputs = inputs.iter().zip(reached).map(|(input, source)| {
            input.and_then(|input| spin_engine::panic::catch(|| self.code.show_output(source.cells[0], input)).ok())
        });
        let inputs = inputs.iter().map(|input| input.map(|input| self.code.show_input(input)));

        let mut signals = Vec::new();
        let mut add = |fields: Vec<Field>, role, is_observer| {
            signals.extend(fields.into_iter().map(|field| field.into_signal(role, is_observer, states.len())));
        };
        add(self.input_fields([None].into_iter().chain(inputs)), module::Role::Input, false);
        add(fields("output", [None].into_iter().chain(outputs)), module::Role::Output, false);
        let own = &self.columns[0].table.values;
        add(state_fields(reached.iter().map(|state| own.show(state.cells[0].code))), module::Role::Local, false);
        for (index, column) in self.columns.iter().enumerate().skip(1).filter(|(_, it)| it.table.is_shown) {
            let cells = reached.iter().map(|state| state.cells[index]);
            let texts = cells
                .map(|it| matches!(it.answer, Answer::Yes | Answer::No).then(|| column.table.values.show(it.code)));
            let mut memory = fields(&column.label.name, texts);
            // The tuples in which ready-made observers nest mean nothing to the user.
            let count = memory.len();
            for (index, Field { name, .. }) in memory.iter_mut().enumerate() {
                if !name[column.label.name.len()..].contains(|it: char| it != '.' && !it.is_ascii_digit()) {
                    *name = if count == 1 {
                        column.label.name.to_string()
                    } else {
                        format!("{}.{index}", column.label.name)
                    };
                }
            }
            add(memory, module::Role::Local, true);
        }
        Waveform { signals, functions: Vec::new(), states: states.len(), has_cycles: true }
    }

    /// The fields of the inputs with these `texts`. A variant that they all share is told from a struct by other inputs.
    fn input_fields(&self, texts: impl Iterator<Item = Option<String>>) -> Vec<Field> {
        let others = self.inputs.iter().step_by(self.inputs.len().div_ceil(SAMPLE)).chain(self.inputs.last());
        let texts = Vec::from_iter(texts);
        let count = texts.len();
        let mut fields = fields("input", texts.into_iter().chain(others.map(|&it| Some(self.code.show_input(it)))));
        fields.iter_mut().for_each(|field| field.values.truncate(count));
        fields.retain(|field| field.values.iter().any(Option::is_some));
        fields
    }
}

impl Field {
    fn into_signal(mut self, role: module::Role, is_observer: bool, states: usize) -> Signal {
        let are_all = |kind: fn(&Value) -> bool| self.values.iter().flatten().all(kind);
        let ty = if are_all(|it| matches!(it, Value::Bool(_))) {
            Type::Bool
        } else if are_all(|it| matches!(it, Value::Int(_))) {
            Type::Int
        } else {
            Type::Sort("Debug".into())
        };
        self.values.resize(states, None);
        let absent = Value::Opaque(ABSENT.into());
        let values = self.values.into_iter().map(|value| value.unwrap_or_else(|| absent.clone())).collect();
        Signal { name: self.name.into(), ty, role, is_observer, values }
    }
}
