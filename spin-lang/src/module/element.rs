//! Names such as `seen[2]`, by which `rename` connects a variable with an element of an array.

use super::{Expr, ExprKind, Time, Type, Value};
use crate::Span;

/// What some constant indices pick out of an array.
pub struct Element<'a> {
    /// Its type.
    pub ty: &'a Type,
    /// How many [cells](Type::cells) of the array come before its own.
    pub first_cell: usize,
    /// Each index, with the type of the array that it goes into.
    indices: Vec<(Value, &'a Type)>,
}

impl Element<'_> {
    /// The name of the array and the text of the indices, if `name` has any.
    pub fn split(name: &str) -> Option<(&str, &str)> {
        name.find('[').map(|at| (name[..at].trim_end(), &name[at..]))
    }

    /// The expression that reads it from `array`.
    pub(super) fn of(self, array: Expr) -> Expr {
        self.indices.into_iter().fold(array, |array, (value, ty)| {
            let Type::Array { index, element } = ty else { unreachable!("only an array has an index") };
            let index = Expr { kind: ExprKind::Constant(value), ty: (**index).clone(), span: array.span };
            Expr { span: array.span, ty: (**element).clone(), kind: ExprKind::Index(array.into(), index.into()) }
        })
    }
}

impl Type {
    /// The element at `indices`, which are written as in `[2][Up]`, if it has one there.
    pub fn element(&self, mut indices: &str) -> Option<Element<'_>> {
        let mut found = Element { ty: self, first_cell: 0, indices: Vec::new() };
        while !indices.trim().is_empty() {
            let Self::Array { index, element } = found.ty else { return None };
            let (text, rest) = indices.trim_start().strip_prefix('[')?.split_once(']')?;
            let (position, value) = index.values().enumerate().find(|(_, value)| value.to_string() == text.trim())?;
            found.indices.push((value, found.ty));
            found.ty = element;
            found.first_cell += position * element.cells();
            indices = rest;
        }
        Some(found)
    }
}

impl Expr {
    /// Makes it read every variable at `time`, and be cited as `span`.
    pub(super) fn place(&mut self, time: Time, span: Span) {
        self.span = span;
        if let ExprKind::Variable(_, at) = &mut self.kind {
            *at = time;
        }
        self.operands_mut().into_iter().for_each(|operand| operand.place(time, span));
    }
}
