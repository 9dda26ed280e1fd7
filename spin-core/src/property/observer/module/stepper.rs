//! A module that follows the states of a search.
//!
//! Its memory has only what cannot be worked out again: its outputs, its locals and its own parameters. Its inputs are
//! in the model's state, and its definitions follow from the rest.

use std::ops::Range;

use spin_lang::module::{self, Module, Stage, VarId};

use super::Compiled;
use super::binding::Binding;
use crate::front::modules::circuit::{Program, Registers};
use crate::machine::fault::Fault;
use crate::machine::state::State;
use crate::machine::waveform::{Signal, Waveform};
use crate::property::observer::{CompiledObserver, Names, ObserverStepper, Role};

/// Makes `module` ready to observe the model that has these `names`.
pub(crate) fn bind(
    name: &str,
    role: Role,
    module: &Module,
    names: &Names,
) -> Result<Box<dyn CompiledObserver>, String> {
    let observer = Compiled::new(name, module, |name| names.has(name))?;
    let (bindings, circuit) = (Binding::all(&observer, names)?, &observer.circuit);
    let is_definition = |id: VarId| circuit.system[id].role == module::Role::Define;
    let own = (0..circuit.system.variables.len()).map(VarId);
    let own: Vec<_> = own.filter(|&id| !is_definition(id) && !observer.given.contains(&id)).collect();

    let (mut fields, mut size) = (Vec::new(), 0);
    for &id in &own {
        let (min, max) = circuit.system[id].ty.cell().bounds().unwrap_or((i64::MIN, i64::MAX));
        let width = (u64::BITS - max.abs_diff(min).leading_zeros()).div_ceil(8) as usize;
        for cell in circuit.cells(id) {
            fields.push(Field { cell, min, bytes: size..size + width });
            size += width;
        }
    }
    if size > spin_lang::limits::STATE_SIZE as usize {
        return Err(Fault::StateTooLarge.to_string());
    }
    Ok(Box::new(ModuleObserver {
        definitions: circuit.part_of_start(|stage| matches!(stage, Stage::Settle(id) if is_definition(id)), false),
        reads_before: module.transition.is_some() || !own.is_empty(),
        may_rule_out: role == Role::Assumption && !module.axioms.is_empty(),
        observer,
        bindings,
        own,
        fields,
        size,
    }))
}

/// A module whose inputs are bound to the names of one model.
struct ModuleObserver {
    observer: Compiled,
    bindings: Vec<Binding>,
    /// The variables in its memory, and where their cells lie there.
    own: Vec<VarId>,
    fields: Vec<Field>,
    size: usize,
    /// Settles the definitions of the next state.
    definitions: Program,
    /// Whether a step depends on the state that it starts from.
    reads_before: bool,
    /// Whether its axioms may rule a run out. For any other observer, having no state 0 is a fault.
    may_rule_out: bool,
}

/// A cell, which is stored as its distance from `min`.
struct Field {
    cell: usize,
    min: i64,
    bytes: Range<usize>,
}

impl ModuleObserver {
    #[inline]
    fn unpack(&self, memory: &[u8], row: &mut [i64]) {
        for Field { cell, min, bytes } in &self.fields {
            let distance = memory[bytes.clone()].iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
            row[*cell] = min.wrapping_add_unsigned(distance);
        }
    }

    #[inline]
    fn pack(&self, row: &[i64], memory: &mut [u8]) {
        for Field { cell, min, bytes } in &self.fields {
            let distance = row[*cell].abs_diff(*min).to_le_bytes();
            memory[bytes.clone()].iter_mut().zip(distance).for_each(|(byte, value)| *byte = value);
        }
    }

    #[inline]
    fn read_inputs(&self, state: &State, row: &mut [i64]) -> Result<(), Fault> {
        let read = || self.bindings.iter().try_for_each(|binding| binding.read(&self.observer, state, row));
        spin_engine::panic::catch(read).map_err(Fault::Panic)?
    }

    /// Makes the next state of the registers the one in which it has seen `state`, and has this `memory`.
    fn restore(&self, memory: &[u8], state: &State, registers: &mut Registers) -> Result<(), Fault> {
        self.unpack(memory, registers.next());
        self.read_inputs(state, registers.next())?;
        let mut outcome = Ok(());
        self.observer.circuit.run(&self.definitions, registers, &mut |_, result| outcome = result);
        outcome.map_err(|sited| sited.fault)
    }
}

impl CompiledObserver for ModuleObserver {
    fn size(&self) -> usize {
        self.size
    }

    fn stepper(&self) -> ObserverStepper<'_> {
        let (mut registers, mut next, mut row) = (self.observer.circuit.registers(), vec![0; self.size], Vec::new());
        // The memory and the model's state that the current state of the registers was made from. All the steps from one
        // state come one after another, so that is made once.
        let mut source = (Vec::new(), Vec::new());
        Box::new(move |memory, before, after, emit| {
            let is_current = |memory| !before.is_traced() && (memory, before.peek()) == (&source.0[..], &source.1[..]);
            if let Some(memory) = memory.filter(|&it| self.reads_before && !is_current(it)) {
                source.1.clear();
                if let Err(fault) = self.restore(memory, before, &mut registers) {
                    return emit(Err(fault));
                }
                registers.next().clone_into(&mut row);
                registers.current().copy_from_slice(&row);
                memory.clone_into(&mut source.0);
                before.peek().clone_into(&mut source.1);
            }
            if let Err(fault) = self.read_inputs(after, registers.next()) {
                return emit(Err(fault));
            }
            let mut has_answered = false;
            self.observer.advance(memory.is_none(), &mut registers, |result| {
                has_answered = true;
                emit(result.map(|(row, yes)| {
                    self.pack(row, &mut next);
                    (&*next, yes)
                }));
            });
            if !has_answered {
                emit(if self.may_rule_out { Ok((&next, false)) } else { Err(Fault::NoInitialState) });
            }
        })
    }

    fn describe(&self, memory: &[u8]) -> Vec<String> {
        let circuit = &self.observer.circuit;
        let mut row = vec![0; circuit.width()];
        self.unpack(memory, &mut row);
        let private = format!("{}.", circuit.system.components[0].name);
        let name = |id: VarId| circuit.system[id].name.strip_prefix(&private).unwrap_or(&circuit.system[id].name);
        self.own.iter().map(|&id| format!("{} = {}", name(id), circuit.value(id, &row))).collect()
    }

    fn signals(&self, run: &[(State, Vec<u8>)]) -> Vec<Signal> {
        let (circuit, mut registers) = (&self.observer.circuit, self.observer.circuit.registers());
        let states = run.iter().map(|(state, memory)| {
            self.restore(memory, state, &mut registers).ok()?;
            Some((0..circuit.system.variables.len()).map(|id| circuit.value(VarId(id), registers.next())).collect())
        });
        let Some(states) = states.collect::<Option<Vec<_>>>() else { return Vec::new() };
        let Waveform { mut signals, .. } = Waveform::new(&circuit.system, &states, Vec::new());
        signals.retain(|signal| signal.is_observer);
        signals
    }
}
