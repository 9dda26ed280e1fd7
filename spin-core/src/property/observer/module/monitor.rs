//! A module that follows live values. Its first steps compile it and size its buffers, and later ones allocate nothing.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashTable};
use spin_lang::module::{Module, Type, Value, Variable};

use super::Compiled;
use crate::front::modules::circuit::Registers;
use crate::machine::fault::Fault;
use crate::property::observer::Monitor;

/// The values of a module's inputs in one state, for its [`Monitor`]. Names that the module does not have are ignored,
/// so one of these can feed several monitors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Inputs(BTreeMap<Arc<str>, Value>);

impl Inputs {
    /// No values yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `name` a value: a `bool`, an integer, the name of a variant, or an array of one of those.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.set(name, value);
        self
    }

    /// Like [`Self::with`], in place. Giving a known name a `bool`, an integer or a clone of a variant's `Value` allocates
    /// nothing.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        match self.0.get_mut(name) {
            Some(known) => *known = value.into(),
            None => _ = self.0.insert(name.into(), value.into()),
        }
    }
}

impl Monitor<Inputs> {
    /// What `Module::monitor` of the facade gives.
    #[doc(hidden)]
    pub fn of_module(module: Arc<Module>) -> Self {
        let mut live = None;
        Self::new(false, move |_, inputs: &Inputs| {
            let is_start = live.is_none();
            // Only the first inputs tell which parameters are given.
            let live = match &mut live {
                Some(live) => live,
                None => live.insert(Live::new(&module, inputs)?),
            };
            live.step(is_start, inputs)
        })
    }
}

struct Live {
    observer: Compiled,
    registers: Registers,
    /// Every state that its choices may have left it in, end to end.
    rows: Vec<i64>,
    /// Those after the running step, and where each of the latest starts.
    next: Vec<i64>,
    starts: HashTable<usize>,
    hasher: DefaultHashBuilder,
}

impl Live {
    fn new(module: &Module, first: &Inputs) -> Result<Self, String> {
        let name = module.name.as_deref().unwrap_or("monitor");
        let observer = Compiled::new(name, module, |name| first.0.contains_key(name))?;
        let (registers, rows) = (observer.circuit.registers(), vec![0; observer.circuit.width()]);
        let (next, starts, hasher) = (rows.clone(), HashTable::new(), DefaultHashBuilder::default());
        Ok(Self { observer, registers, rows, next, starts, hasher })
    }

    /// As in a check, it fails if any of its choices does.
    fn step(&mut self, is_start: bool, inputs: &Inputs) -> Result<bool, String> {
        let Self { observer, registers, rows, next, starts, hasher } = self;
        for &id in &observer.given {
            let variable = &observer.circuit.system[id];
            let value =
                inputs.0.get(&variable.name).ok_or_else(|| format!("`{}` was given no value", variable.name))?;
            write(&variable.ty, value, &mut registers.next()[observer.circuit.cells(id)])
                .ok_or_else(|| misfit(variable, value).to_string())?;
        }
        let (mut answer, width) = (Ok(true), observer.circuit.width());
        let count = if is_start { 1 } else { starts.len() };
        next.clear();
        starts.clear();
        for index in 0..count {
            registers.current().copy_from_slice(&rows[index * width..][..width]);
            observer.advance(is_start, registers, |result| match result {
                Ok((row, true)) => {
                    let (hash, at) = (hasher.hash_one(row), |&start: &usize| &next[start..][..width]);
                    if starts.find(hash, |start| at(start) == row).is_none() {
                        starts.insert_unique(hash, next.len(), |start| hasher.hash_one(at(start)));
                        next.extend_from_slice(row);
                    }
                }
                Ok((_, false)) => answer = answer.clone().and(Ok(false)),
                Err(fault) => answer = Err(fault.to_string()),
            });
        }
        std::mem::swap(rows, next);
        if starts.is_empty() && answer == Ok(true) { Err(Fault::NoInitialState.to_string()) } else { answer }
    }
}

/// Why `value` cannot be given to `variable`.
fn misfit(variable: &Variable, value: &Value) -> Fault {
    match (&variable.ty, value) {
        (Type::Int, Value::Int(_)) | (Type::Nat, Value::Int(0..)) => Fault::Overflow,
        _ => Fault::out_of_range(variable, value),
    }
}

/// Puts `value` into `cells`, if it is one of `ty`.
fn write(ty: &Type, value: &Value, cells: &mut [i64]) -> Option<()> {
    match (ty, value) {
        (Type::Array { element, .. }, Value::Array(values)) if values.len() * element.cells() == cells.len() => {
            values.iter().zip(cells.chunks_mut(element.cells())).try_for_each(|(it, cells)| write(element, it, cells))
        }
        (Type::Bool, Value::Bool(_)) | (Type::Enum(_), Value::Variant(_)) => ty.ordinal(value).map(|it| cells[0] = it),
        (_, Value::Int(_)) => {
            ty.ordinal(value).filter(|&it| ty.includes(&Type::Range { min: it, max: it })).map(|it| cells[0] = it)
        }
        _ => None,
    }
}
