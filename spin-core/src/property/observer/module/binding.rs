//! Which of a model's values an observer's input reads, and whether their types agree.

use std::ops::Range;
use std::sync::Arc;

use spin_lang::Diagnostics;
use spin_lang::module::{Element, Enumeration, Type, Value, VarId, Variable};

use super::Compiled;
use crate::machine::fault::Fault;
use crate::machine::state::State;
use crate::property::observer::names::{Names, Source};

/// One given variable of an observer.
pub(super) struct Binding {
    id: VarId,
    cells: Range<usize>,
    source: Source,
    /// For each variant of the source, its ordinal in the input's enumeration, if it has one.
    ordinals: Option<Vec<Option<i64>>>,
}

impl Binding {
    /// One for each given variable, or else the mistakes, as text.
    pub(super) fn all(observer: &Compiled, names: &Names) -> Result<Vec<Self>, String> {
        let (system, mut diagnostics) = (&observer.circuit.system, Diagnostics::default());
        let bind = |&id: &VarId| {
            let source = find(&system[id], names, &mut diagnostics)?;
            let ordinal = |value| system[id].ty.cell().ordinal(&value);
            let ordinals = matches!(source.ty.cell(), Type::Enum(_)).then(|| source.ty.cell().values().map(ordinal));
            Some(Self { id, cells: observer.circuit.cells(id), ordinals: ordinals.map(Vec::from_iter), source })
        };
        let bindings = observer.given.iter().filter_map(bind).collect();
        if diagnostics.has_errors() {
            Err(format!("\n{}", diagnostics.render(&system.sources, false)))
        } else {
            Ok(bindings)
        }
    }

    /// Puts the value that it has in `state` into `row`. It may panic.
    #[inline]
    pub(super) fn read(&self, observer: &Compiled, state: &State, row: &mut [i64]) -> Result<(), Fault> {
        let cells = &mut row[self.cells.clone()];
        (self.source.read)(state, cells);
        if *self.source.ty.cell() == Type::Nat && cells.iter().any(|&cell| cell < 0) {
            return Err(Fault::Overflow);
        }
        let Some(ordinals) = &self.ordinals else { return Ok(()) };
        for cell in cells {
            let value = match usize::try_from(*cell).ok().and_then(|index| ordinals.get(index)) {
                Some(&Some(ordinal)) => {
                    *cell = ordinal;
                    continue;
                }
                Some(None) => self.source.ty.cell().value(*cell),
                // This is an `mtype` that holds a number with no name.
                None => Value::Int(i128::from(*cell) + 1),
            };
            return Err(Fault::out_of_range(&observer.circuit.system[self.id], &value));
        }
        Ok(())
    }
}

fn find(input: &Variable, names: &Names, diagnostics: &mut Diagnostics) -> Option<Source> {
    let Variable { name, ty, span, .. } = input;
    let found = names.find(name).cloned().or_else(|count| element(name, names).filter(|_| count == 0).ok_or(count));
    let (message, help) = match found {
        Ok(source) if accepts(ty, &source.ty, source.is_loose) => return Some(source),
        Ok(source) => (
            format!("`{name}` is `{ty}` here, but `{}` in the model", source.ty),
            "an input's type must include every value of the variable that it reads".to_owned(),
        ),
        Err(0) => (
            format!("the observer's input `{name}` matches nothing in the model"),
            match spin_lang::nearest(name, names.0.iter().map(|source| &*source.name)) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "`Model::expose` can give a name to any view of a state".to_owned(),
            },
        ),
        Err(count) => (format!("{count} things in the model are called `{name}`"), "rename all but one".to_owned()),
    };
    diagnostics.error(*span, message).help(help);
    None
}

/// The element of an array that `name` picks, as `seen[2]` does.
fn element(name: &str, names: &Names) -> Option<Source> {
    let (array, indices) = Element::split(name)?;
    let array = names.find(array).ok()?.clone();
    let Element { ty, first_cell, .. } = array.ty.element(indices)?;
    let (ty, size, read) = (ty.clone(), array.ty.cells(), array.read);
    let read = Arc::new(move |state: &State, cells: &mut [i64]| {
        let mut all = vec![0; size];
        read(state, &mut all);
        cells.copy_from_slice(&all[first_cell..][..cells.len()]);
    });
    Some(Source { name: name.into(), ty, is_loose: array.is_loose, read })
}

/// Like [`Type::includes`], but variants go by name. A loose source may have more, and is refused a value at a time.
fn accepts(input: &Type, source: &Type, is_loose: bool) -> bool {
    const BIT: Type = Type::Range { min: 0, max: 1 };
    match (input, source) {
        (Type::Array { index, element }, Type::Array { index: other, element: inner }) => {
            index == other && accepts(element, inner, is_loose)
        }
        (Type::Enum(input), Type::Enum(source)) => {
            let is_within = |a: &Enumeration, b: &Enumeration| a.variants.iter().all(|it| b.variants.contains(it));
            is_within(source, input) || is_loose && is_within(input, source)
        }
        (Type::Bool, _) if is_loose && *source == BIT => true,
        (_, Type::Bool) if is_loose && input.includes(&BIT) => true,
        _ => input.includes(source),
    }
}
