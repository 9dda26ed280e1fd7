//! The variables of a program, cut into the pieces that have one declared type.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Span;
use crate::ir::{Cell, Field, Program, Scalar, Scope, Storage, Type};

/// A scalar variable, the elements of an array, or one field of all the records in a variable.
pub(super) struct Column {
    /// The proctype whose local it is.
    pub(super) proctype: Option<usize>,
    /// The index of its variable in the segment.
    pub(super) variable: usize,
    /// Such as `table[].owner`.
    pub(super) name: String,
    pub(super) span: Span,
    pub(super) scalar: Scalar,
    pub(super) offsets: Vec<u32>,
    /// Whether it is declared as an array.
    pub(super) is_array: bool,
    /// The `typedef` and the field that declare its type.
    pub(super) field: Option<(Arc<str>, Arc<str>)>,
}

/// The columns of a program, in the order of their declarations, globals first. A column is known by its index.
pub(super) struct Columns {
    pub(super) list: Vec<Column>,
    by_offset: HashMap<(Option<usize>, u32), usize>,
}

impl Columns {
    pub(super) fn of(program: &Program) -> Self {
        let locals = program.proctypes.iter().enumerate().map(|(index, it)| (Some(index), &it.locals));
        let mut list = Vec::new();
        for (proctype, segment) in std::iter::once((None, &program.globals)).chain(locals) {
            for (variable, declared) in segment.variables.iter().enumerate() {
                // The scheduler writes `_last` and the priorities, whose types are not the user's to choose.
                let offset = match declared.storage {
                    Storage::At(offset) if proctype.is_none() && program.last == Some(offset) => continue,
                    Storage::At(0) if proctype.is_some() && program.priorities => continue,
                    Storage::At(offset) => offset,
                    Storage::Constant(_) => continue,
                };
                let (name, span, offsets) = (declared.name.to_string(), declared.span, vec![offset]);
                let scalar = Scalar::INT;
                Column { proctype, variable, name, span, scalar, offsets, is_array: false, field: None }
                    .split(&declared.ty, &mut list);
            }
        }
        let keys = |(id, it): (usize, &Column)| Vec::from_iter(it.offsets.iter().map(|&at| ((it.proctype, at), id)));
        Self { by_offset: list.iter().enumerate().flat_map(keys).collect(), list }
    }

    /// The column of `cell`, as a process of `proctype` sees it.
    pub(super) fn find(&self, proctype: Option<usize>, cell: &Cell) -> Option<usize> {
        match cell.scope {
            Scope::Global => self.at(None, cell.offset),
            Scope::Local => self.at(Some(proctype?), cell.offset),
        }
    }

    pub(super) fn at(&self, proctype: Option<usize>, offset: u32) -> Option<usize> {
        self.by_offset.get(&(proctype, offset)).copied()
    }
}

impl Column {
    /// Appends to `list` the columns of the values of type `ty` that lie at `self.offsets`. `self.scalar` is ignored.
    fn split(self, ty: &Type, list: &mut Vec<Self>) {
        match ty {
            &Type::Scalar(scalar) => list.push(Self { scalar, ..self }),
            Type::Array(element, length) => {
                let elements = |&start: &u32| (0..*length).map(move |index| start + index * element.size());
                let (name, offsets) = (format!("{}[]", self.name), self.offsets.iter().flat_map(elements).collect());
                Self { name, offsets, is_array: true, ..self }.split(element, list);
            }
            Type::Record(record) => {
                for (name, Field { ty, offset, .. }) in &record.fields {
                    let field = Some((record.name.clone(), name.clone()));
                    let (name, offsets) = (format!("{}.{name}", self.name), self.offsets.iter().map(|it| it + offset));
                    Self { name, offsets: offsets.collect(), is_array: false, field, ..self }.split(ty, list);
                }
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.offsets.len() * self.scalar.width as usize
    }
}
