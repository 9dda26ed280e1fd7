//! A system of modules as a [`Machine`], so that every search, observer and replay works on it as on any other model.
//!
//! The machine has globals and no processes. One synchronous step of its [`Circuit`] is one step, which is told as a
//! line for each module's command and a last line for whatever else has changed.

mod fold;
#[cfg_attr(not(feature = "smt"), expect(dead_code, reason = "only a solver records runs"))]
pub(crate) mod recording;
mod view;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use spin_lang::ir::{Storage, Width};
use spin_lang::module::{Choice, ComponentId, Role, System, Type, VarId};
use spin_lang::{Span, limits};

pub(super) use self::fold::{Fold, Folder};
pub(super) use self::view::Formulated;
use super::circuit::{Circuit, MAX_CHOICES, Salvage, combinations};
use super::frame::padded;
use super::machine::{Command, Format, Variable};
use super::{Code, Machine};
use crate::{Fault, Misuse};

/// What a machine that is made of modules has besides its globals.
pub(crate) struct Modules {
    pub(crate) circuit: Circuit,
    pub(super) salvage: Salvage,
    /// For each cell of the circuit, where it lies in a state.
    pub(super) cells: Vec<Cell>,
    /// The variable and the cells that each name stands for, the names of elements included.
    names: HashMap<String, (VarId, Range<usize>, Type)>,
    /// For each variable, whether some property has looked at it. See [`fold`].
    pub(super) watched: Vec<AtomicBool>,
    /// The modules that have commands, each with the index of its first in [`Machine::commands`].
    pub(super) movers: Vec<(ComponentId, usize)>,
    /// The command that tells of inputs and definitions.
    pub(super) rest: Option<usize>,
    /// The pid and the command to cite for a fault at each span.
    pub(super) sites: HashMap<Span, (usize, usize)>,
}

pub(super) struct Cell {
    pub(super) variable: VarId,
    offset: usize,
    /// `None` for 64 bits.
    width: Option<Width>,
}

impl Cell {
    #[inline]
    fn load(&self, state: &[u8]) -> i64 {
        match self.width {
            Some(width) => width.load(state, self.offset).into(),
            None => load_wide(state, self.offset),
        }
    }

    #[inline]
    fn store(&self, state: &mut [u8], value: i64) {
        match self.width {
            Some(width) => width.store(state, self.offset, value as i32),
            None => state[self.offset..][..WIDE].copy_from_slice(&value.to_le_bytes()),
        }
    }
}

/// The bytes in a cell that no [`Width`] can hold.
const WIDE: usize = size_of::<i64>();

fn load_wide(state: &[u8], offset: usize) -> i64 {
    i64::from_le_bytes(*state[offset..].first_chunk().expect("a state has room for its cells"))
}

impl Machine {
    /// The machine of a system that has no observers in it.
    ///
    /// # Errors
    /// If only a solver can handle the system, or it is too large.
    pub fn from_modules(system: Arc<System>) -> Result<Self, Misuse> {
        let refuse = |cause: String| Misuse::Design(format!("the explicit engine cannot check this model: {cause}"));
        let circuit = Circuit::new(system.clone(), &[]).map_err(refuse)?;
        within_limits(&system).map_err(refuse)?;
        let (cells, names, movers, sites) = Default::default();
        let watched = system.variables.iter().map(|_| AtomicBool::new(false)).collect();
        let salvage = Salvage::new(&circuit);
        let mut modules = Modules { circuit, salvage, cells, names, watched, movers, rest: None, sites };
        let mut machine = Self::empty();
        for (id, variable) in system.visible() {
            modules.lay_out(id, variable.name.to_string(), &variable.ty, &mut machine);
        }
        modules.cite(&system, &mut machine);
        machine.modules = Some(modules);
        Ok(machine)
    }

    /// Its modules, if it is made of them.
    pub(crate) fn modules(&self) -> Option<&Modules> {
        self.modules.as_ref()
    }
}

fn within_limits(system: &System) -> Result<(), String> {
    let variables = || system.variables.iter();
    let free = |is_free: fn(&spin_lang::module::Variable) -> bool| {
        variables().filter(|it| is_free(it)).fold(1, |all: usize, it| all.saturating_mul(combinations(&it.ty)))
    };
    if free(|it| it.role == Role::Input) > MAX_CHOICES {
        Err(format!("its inputs can take more than {MAX_CHOICES} values in one state"))
    } else if free(|it| it.value.is_none()) > MAX_CHOICES {
        Err(format!("it has more than {MAX_CHOICES} initial states"))
    } else if variables().map(|it| it.ty.cells() * size(it.ty.cell())).sum::<usize>() > limits::STATE_SIZE as usize {
        Err(Fault::StateTooLarge.to_string())
    } else if system.components.len() >= limits::PROCESSES as usize {
        Err(format!("it has {} modules or more", limits::PROCESSES))
    } else {
        Ok(())
    }
}

fn width(ty: &Type) -> Option<Width> {
    match ty.bounds()? {
        (0.., ..=0xff) => Some(Width::Byte),
        (-0x8000.., ..=0x7fff) => Some(Width::Short),
        (-0x8000_0000.., ..=0x7fff_ffff) => Some(Width::Int),
        _ => None,
    }
}

fn size(ty: &Type) -> usize {
    width(ty).map_or(WIDE, |width| width as usize)
}

impl Modules {
    /// Makes room in the globals for a variable, or for the element of it that is called `name`.
    fn lay_out(&mut self, variable: VarId, name: String, ty: &Type, machine: &mut Machine) {
        self.names.insert(name.clone(), (variable, self.cells.len()..self.cells.len() + ty.cells(), ty.clone()));
        let format = match ty {
            Type::Array { index, element } => {
                return index.values().for_each(|it| self.lay_out(variable, format!("{name}[{it}]"), element, machine));
            }
            Type::Bool => Format::Bool,
            Type::Enum(enumeration) => Format::Variants(enumeration.clone()),
            _ if width(ty).is_none() => Format::Wide,
            _ => Format::Number,
        };
        let (offset, width) = (machine.globals.image.len(), width(ty));
        machine.globals.image.resize(offset + size(ty), 0);
        let storage = Storage::At(offset as u32);
        machine.globals.variables.push(Variable { name, storage, width: width.unwrap_or(Width::Int), format });
        self.cells.push(Cell { variable, offset, width });
    }

    /// Makes a command of everything that a trace may cite. None of them is ever run.
    fn cite(&mut self, system: &System, machine: &mut Machine) {
        let mut add = |span, text: Arc<str>| {
            machine.commands.push(Command { code: Code::Skip, position: system.sources.position(span), text });
            machine.commands.len() - 1
        };
        let mut labelled = Vec::new();
        for (pid, component) in system.components.iter().enumerate() {
            for (index, command) in component.commands().iter().enumerate() {
                let cited = add(command.span, system.quote(command.span));
                self.sites.insert(command.span, (pid, cited));
                self.movers.extend((index == 0).then_some((ComponentId(pid), cited)));
                labelled.extend(command.label.clone().map(|label| (label, cited)));
            }
            let assignments = component.commands().iter().flat_map(|command| &command.assignments);
            for span in assignments.map(|it| it.span).chain(component.axioms.iter().map(|axiom| axiom.span)) {
                self.sites.insert(span, (pid, add(span, system.quote(span))));
            }
        }
        for variable in &system.variables {
            let pid = variable.owner.map_or(system.components.len(), |owner| owner.0);
            self.sites.insert(variable.span, (pid, add(variable.span, variable.name.clone())));
        }
        let loose = system.variables.iter().find(|variable| matches!(variable.role, Role::Input | Role::Define));
        let span = loose.map(|variable| variable.span).or(self.movers.is_empty().then(Span::default));
        self.rest = span.map(|span| add(span, "(inputs and definitions)".into()));
        machine.labelled = labelled;
    }

    /// The cells that have a choice of initial values.
    pub(super) fn chosen(&self) -> impl Iterator<Item = usize> {
        let variables = self.circuit.system.visible().filter(|(_, it)| !matches!(it.value, Some(Choice::Exactly(_))));
        variables.flat_map(|(id, _)| self.circuit.cells(id))
    }

    /// What a trace calls the mover with this pid.
    pub(super) fn mover(&self, pid: usize) -> &str {
        self.circuit.system.components.get(pid).map_or("environment", |component| &component.name)
    }

    /// Reads a state into a `row`, for a step or a trace. A property goes through `State::look_at` instead.
    #[inline]
    pub(super) fn unpack(&self, state: &[u8], row: &mut [i64]) {
        for (cell, value) in self.cells.iter().zip(row) {
            *value = cell.load(state);
        }
    }

    /// Writes the `wanted` cells of a `row` into a state.
    #[inline]
    pub(super) fn pack(&self, row: &[i64], wanted: impl Fn(&Cell) -> bool, state: &mut [u8]) {
        self.cells.iter().zip(row).filter(|(cell, _)| wanted(cell)).for_each(|(cell, &value)| cell.store(state, value));
    }

    /// Whether `state` would have no step even if nothing faulted.
    #[cold]
    pub(super) fn is_deadlock(&self, state: &[u8]) -> bool {
        let mut registers = self.circuit.registers();
        self.unpack(state, registers.current());
        self.salvage.is_deadlock(&self.circuit, &mut registers)
    }

    /// What a step that faults has made of a state. It is followed by a byte for each variable, which is 1 if that has
    /// no value. After a whole state there are only zeros.
    pub(super) fn partial_state(&self, machine: &Machine, row: &[i64], is_lost: impl Fn(VarId) -> bool) -> Vec<u8> {
        let size = padded(machine.globals.image.len());
        let mut state = vec![0; size + self.watched.len()];
        for (cell, &value) in self.cells.iter().zip(row) {
            match is_lost(cell.variable) {
                false => cell.store(&mut state, value),
                true => state[size + cell.variable.0] = 1,
            }
        }
        state
    }
}
