//! A system of modules as a [`Machine`], so that every search, observer and replay works on it as on any other model.
//!
//! The machine has globals and no processes. One synchronous step of its [`Circuit`] is one step, which is told as a
//! line for each module's command and a last line for whatever else has changed.

pub(crate) mod circuit;
mod fold;
mod step;
mod view;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use spin_lang::ir::{Storage, Width};
use spin_lang::module::{Choice, ComponentId, Role, System, Type, VarId};
use spin_lang::{Span, limits};

use self::circuit::{Circuit, MAX_CHOICES, Salvage, combinations};
use self::fold::{Fold, Folder};
pub(crate) use self::view::Formulated;
use crate::machine::error::ConfigError;
use crate::machine::fault::Fault;
use crate::machine::frame::{Code, padded};
use crate::machine::state::State;
use crate::machine::values::{WIDE, load_wide};
use crate::machine::{Command, Format, Machine, Segment, Variable};

/// What a machine that is made of modules has besides its globals.
pub(crate) struct Modules {
    pub(crate) circuit: Circuit,
    pub(crate) salvage: Salvage,
    /// For each cell of the circuit, where it lies in a state.
    pub(crate) cells: Vec<Cell>,
    /// The variable and the cells that each name stands for, the names of elements included.
    names: HashMap<String, (VarId, Range<usize>, Type)>,
    /// For each variable, whether some property has looked at it. See [`fold`].
    pub(crate) watched: Vec<AtomicBool>,
    /// For each module and each of its commands, whether that has fired in some step.
    pub(crate) has_fired: Vec<Vec<AtomicBool>>,
    /// The modules that have commands, each with the index of its first in [`Machine::commands`].
    pub(crate) movers: Vec<(ComponentId, usize)>,
    /// The command that tells of inputs and definitions.
    pub(crate) rest: Option<usize>,
    /// The pid and the command to cite for a fault at each span.
    pub(crate) sites: HashMap<Span, (usize, usize)>,
}

pub(crate) struct Cell {
    pub(crate) variable: VarId,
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

    /// Its value in `state`, for a property.
    #[inline]
    fn look(&self, state: &State) -> i64 {
        Self { offset: 0, ..*self }.load(state.read(self.offset, self.width.map_or(WIDE, |width| width as usize)))
    }

    #[inline]
    fn store(&self, state: &mut [u8], value: i64) {
        match self.width {
            Some(width) => width.store(state, self.offset, value as i32),
            None => state[self.offset..][..WIDE].copy_from_slice(&value.to_le_bytes()),
        }
    }
}

impl Machine {
    /// The machine of a system that has no observers in it.
    ///
    /// # Errors
    /// If only a solver can handle the system, or it is too large.
    pub fn from_modules(system: Arc<System>) -> Result<Self, ConfigError> {
        let refuse =
            |cause: String| ConfigError::Design(format!("the explicit engine cannot check this model: {cause}"));
        let circuit = Circuit::new(system.clone(), &[]).map_err(refuse)?;
        within_limits(&system).map_err(refuse)?;
        let (cells, names, movers, sites) = Default::default();
        let watched = system.variables.iter().map(|_| AtomicBool::new(false)).collect();
        let has_fired =
            system.components.iter().map(|it| it.commands().iter().map(|_| false.into()).collect()).collect();
        let salvage = Salvage::new(&circuit);
        let mut modules = Modules { circuit, salvage, cells, names, watched, has_fired, movers, rest: None, sites };
        let (mut globals, mut commands) = (Segment::default(), Vec::new());
        for (id, variable) in system.visible() {
            modules.lay_out(id, variable.name.to_string(), &variable.ty, &mut globals);
        }
        let labelled = modules.cite(&system, &mut commands);
        let chosen = modules.chosen().collect();
        Ok(Self { globals, commands, labelled, chosen, ..Self::new(Arc::new(modules)) })
    }

    /// Its modules, if it is made of them.
    pub(crate) fn modules(&self) -> Option<&Modules> {
        self.front_as()
    }
}

fn within_limits(system: &System) -> Result<(), String> {
    let variables = || system.variables.iter();
    let free = |is_free: fn(&spin_lang::module::Variable) -> bool| {
        combinations(variables().filter(|it| is_free(it)).map(|it| &it.ty))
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
    fn lay_out(&mut self, variable: VarId, name: String, ty: &Type, globals: &mut Segment) {
        self.names.insert(name.clone(), (variable, self.cells.len()..self.cells.len() + ty.cells(), ty.clone()));
        let format = match ty {
            Type::Array { index, element } => {
                return index.values().for_each(|it| self.lay_out(variable, format!("{name}[{it}]"), element, globals));
            }
            Type::Bool => Format::Bool,
            Type::Enum(enumeration) => Format::Variants(enumeration.clone()),
            _ if width(ty).is_none() => Format::Wide,
            _ => Format::Number,
        };
        let (offset, width) = (globals.image.len(), width(ty));
        globals.image.resize(offset + size(ty), 0);
        let storage = Storage::At(offset as u32);
        globals.variables.push(Variable { name, storage, width: width.unwrap_or(Width::Int), format });
        self.cells.push(Cell { variable, offset, width });
    }

    /// Makes a command of everything that a trace may cite. None of them is ever run. Gives those with labels.
    fn cite(&mut self, system: &System, commands: &mut Vec<Command>) -> Vec<(Arc<str>, usize)> {
        let mut add = |span, text: Arc<str>| {
            commands.push(Command { code: Code::Skip, position: system.sources.position(span), text });
            commands.len() - 1
        };
        let mut labelled = Vec::new();
        for (pid, component) in system.components.iter().enumerate() {
            for (index, command) in component.commands().iter().enumerate() {
                let cited = add(command.span, system.quote(command.span));
                self.sites.insert(command.span, (pid, cited));
                if index == 0 {
                    self.movers.push((ComponentId(pid), cited));
                }
                labelled.extend(command.labels().map(|label| (label.clone(), cited)));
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
        labelled
    }

    /// The cells that have a choice of initial values.
    fn chosen(&self) -> impl Iterator<Item = usize> {
        let variables = self.circuit.system.visible().filter(|(_, it)| !matches!(it.value, Some(Choice::Exactly(_))));
        variables.flat_map(|(id, _)| self.circuit.cells(id))
    }

    /// Reads a state into a `row`, for a step or a trace. A property goes through `State::look_at` instead.
    #[inline]
    pub(crate) fn unpack(&self, state: &[u8], row: &mut [i64]) {
        for (cell, value) in self.cells.iter().zip(row) {
            *value = cell.load(state);
        }
    }

    /// Writes the `wanted` cells of a `row` into a state.
    #[inline]
    pub(crate) fn pack(&self, row: &[i64], wanted: impl Fn(&Cell) -> bool, state: &mut [u8]) {
        self.cells.iter().zip(row).filter(|(cell, _)| wanted(cell)).for_each(|(cell, &value)| cell.store(state, value));
    }

    /// Whether `state` would have no step even if nothing faulted.
    #[cold]
    fn is_deadlock(&self, state: &[u8]) -> bool {
        let mut registers = self.circuit.registers();
        self.unpack(state, registers.current());
        self.salvage.is_deadlock(&self.circuit, &mut registers)
    }

    /// What a step that faults has made of a state. It is followed by a byte for each variable, which is 1 if that has
    /// no value. After a whole state there are only zeros.
    pub(crate) fn partial_state(&self, machine: &Machine, row: &[i64], is_lost: impl Fn(VarId) -> bool) -> Vec<u8> {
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
