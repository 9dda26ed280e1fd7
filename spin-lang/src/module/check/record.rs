//! Records, and enumerations that carry data.
//!
//! Until `flatten` takes them apart, a record is written like an array: [`ExprKind::Array`] makes one, and
//! [`ExprKind::Index`] with a constant reads a field. An enumeration with data is a record of its variant and of all that
//! any variant carries.

use std::sync::Arc;

use super::expr::literal;
use super::operator::integer;
use super::{Checked, Checker, Entry, Meaning};
use crate::Span;
use crate::module::syntax::{self, ExprKind as Syntax, Name};
use crate::module::{Expr, ExprKind, Field, Rational, Record, Type, Value};

/// The field at `position` of `record`.
pub(super) fn field_of(record: Expr, position: usize, span: Span) -> Expr {
    let Type::Record(ty) = &record.ty else { unreachable!("only a record has fields") };
    let ty = ty.fields[position].ty.clone();
    Expr { kind: ExprKind::Index(Box::new(record), Box::new(integer(position as i128, span))), ty, span }
}

/// The record of these `values`. Its type has their bounds, which only a run compares with the declared ones.
pub(super) fn record_of(declared: &Record, values: Vec<Expr>, span: Span) -> Expr {
    let fields =
        declared.fields.iter().zip(&values).map(|(field, value)| Field { ty: value.ty.clone(), ..field.clone() });
    let ty = Type::Record(Arc::new(Record { name: declared.name.clone(), fields: fields.collect() }));
    Expr { kind: ExprKind::Array(values), ty, span }
}

/// The value of a finite type that has this ordinal.
pub(super) fn ordinal(ty: &Type, ordinal: i64, span: Span) -> Expr {
    match ty {
        Type::Enum(_) => Expr { kind: ExprKind::Constant(ty.value(ordinal)), ty: ty.clone(), span },
        _ => literal(ty.value(ordinal), span),
    }
}

/// Some value of `ty`, unless it has a sort in it.
pub(super) fn any_value(ty: &Type, span: Span) -> Option<Expr> {
    Some(match ty {
        Type::Sort(_) => return None,
        Type::Real => literal(Value::Real(Rational::new(0, 1)?), span),
        Type::Array { index, element } => {
            Expr { kind: ExprKind::Array(vec![any_value(element, span)?; index.count()]), ty: ty.clone(), span }
        }
        Type::Record(it) => {
            record_of(it, it.fields.iter().map(|it| any_value(&it.ty, span)).collect::<Option<_>>()?, span)
        }
        _ => ordinal(ty, ty.bounds().map_or(0, |(min, max)| 0.clamp(min, max)), span),
    })
}

/// The part of `found` that lies in `declared`, or all of `declared` if none does.
fn narrowed(found: &Type, declared: &Type) -> Type {
    match (found, declared) {
        _ if declared.includes(found) => found.clone(),
        (&Type::Range { min, max }, Type::Range { .. } | Type::Nat) => {
            let (low, high) = declared.bounds().unwrap_or((0, i64::MAX));
            let (min, max) = (min.max(low), max.min(high));
            if min <= max { Type::Range { min, max } } else { declared.clone() }
        }
        (Type::Array { index, element }, Type::Array { element: own, .. }) => {
            Type::Array { index: index.clone(), element: Box::new(narrowed(element, own)) }
        }
        (Type::Record(record), Type::Record(own)) => {
            let pairs = record.fields.iter().zip(&own.fields);
            let fields = pairs.map(|(it, own)| Field { ty: narrowed(&it.ty, &own.ty), ..it.clone() }).collect();
            Type::Record(Arc::new(Record { name: record.name.clone(), fields }))
        }
        _ => declared.clone(),
    }
}

impl Checker<'_> {
    /// The type of a variable that has no declared one, for values of `ty`. No field is wider than its record allows.
    pub(super) fn storable(&self, ty: &Type) -> Type {
        match ty {
            Type::Array { index, element } => {
                Type::Array { index: index.clone(), element: Box::new(self.storable(element)) }
            }
            Type::Record(record) => match self.names.get(&record.name) {
                Some((_, Entry::Known(Meaning::Type(declared)))) => narrowed(ty, declared),
                _ => ty.clone(),
            },
            _ => ty.clone(),
        }
    }

    pub(super) fn record_type(&mut self, name: &Name, syntax: &[(Name, syntax::Type)]) -> Checked<Type> {
        let mut fields = Vec::<Field>::new();
        for (field, ty) in syntax {
            if fields.iter().any(|it| it.name == field.text) {
                return Err(self.misused(field, "is declared twice"));
            }
            fields.push(Field { name: field.text.clone(), ty: self.ty(ty)?, variant: None });
        }
        if fields.is_empty() {
            return Err(self.misused(name, "needs a field"));
        }
        self.declare_record(Record { name: name.text.clone(), fields }, name.span)
    }

    /// An enumeration whose variants, which are those of `tag`, carry values of these types.
    pub(super) fn data_type(
        &mut self,
        name: &Name,
        tag: Type,
        variants: &[(Name, Vec<syntax::Type>)],
    ) -> Checked<Type> {
        let mut fields = vec![Field { name: "".into(), ty: tag, variant: None }];
        for (position, (variant, types)) in variants.iter().enumerate() {
            for (at, syntax) in types.iter().enumerate() {
                let ty = self.ty(syntax)?;
                if any_value(&ty, syntax.span).is_none() {
                    let error = self.diagnostics.error(syntax.span, "a variant cannot carry a value of a sort");
                    return Err(error.help("use a `struct` with a field for the variant and one for the value").into());
                }
                let name =
                    if types.len() == 1 { variant.text.clone() } else { format!("{}.{at}", variant.text).into() };
                fields.push(Field { name, ty, variant: Some(position) });
            }
        }
        self.declare_record(Record { name: name.text.clone(), fields }, name.span)
    }

    /// The type of `record`, unless it is too large. Notes that the module needs flattening.
    fn declare_record(&mut self, record: Record, span: Span) -> Checked<Type> {
        let (ty, most) = (Type::Record(Arc::new(record)), crate::limits::ARRAY_CELLS);
        if ty.cells() > most {
            return Err(self.diagnostics.error(span, format!("a record can hold at most {most} values")).into());
        }
        self.has_records = true;
        Ok(ty)
    }

    /// `Name { field: value, .. }`
    pub(super) fn record(&mut self, name: &Name, given: &[(Name, syntax::Expr)], span: Span) -> Checked<Expr> {
        let record = match self.resolve(name)? {
            Meaning::Type(Type::Record(record)) if record.tag().is_none() => record,
            _ => return Err(self.misused(name, "is not a `struct`")),
        };
        for (index, (field, _)) in given.iter().enumerate() {
            self.position(&record, field)?;
            if given[..index].iter().any(|(earlier, _)| earlier.text == field.text) {
                return Err(self.misused(field, "is given twice"));
            }
        }
        let values = record.fields.iter().map(|field| match given.iter().find(|(name, _)| name.text == field.name) {
            Some((_, value)) => self.typed(value, &field.ty),
            None => Err(self.misused(name, &format!("also needs the field `{}`", field.name))),
        });
        Ok(record_of(&record, values.collect::<Checked<_>>()?, span))
    }

    /// The `variant` of an enumeration, with what it carries.
    pub(super) fn variant(
        &mut self,
        ty: &Type,
        variant: &Name,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Checked<Expr> {
        let Some(position) = ty.tag().and_then(|tag| tag.ordinal(&Value::Variant(variant.text.clone()))) else {
            return Err(self.misused(variant, &format!("is not one of `{ty}`")));
        };
        let carried = ty.carried_by(position as usize);
        let mut given =
            self.arguments(variant, arguments, carried.iter().map(|(_, ty)| *ty).collect(), span)?.into_iter();
        let Type::Record(record) = ty else { return Ok(ordinal(ty, position, span)) };
        self.grow(ty.cells(), span)?;
        // What the other variants carry always has the same value, so that it adds no states.
        let values = record.fields.iter().map(|field| match field.variant {
            None => Some(ordinal(&field.ty, position, span)),
            Some(it) if it == position as usize => given.next(),
            Some(_) => any_value(&field.ty, span),
        });
        Ok(record_of(record, values.collect::<Option<_>>().expect("no variant carries a sort"), span))
    }

    /// `whole.field`, which may also be the name of a variable of another module.
    pub(super) fn field(&mut self, whole: &syntax::Expr, field: &Name, span: Span) -> Checked<Expr> {
        if let Some(dotted) = self.dotted(whole, field, span) {
            return self.expr(&dotted, None);
        }
        let whole = self.expr(whole, None)?;
        let position = self.field_position(&whole.ty, field)?;
        Ok(field_of(whole, position, span))
    }

    /// `whole.field` as one name, if that is declared.
    fn dotted(&self, whole: &syntax::Expr, field: &Name, span: Span) -> Option<syntax::Expr> {
        let (mut text, mut inner) = (field.text.to_string(), whole);
        while let Syntax::Field(whole, field) = &*inner.kind {
            (text, inner) = (format!("{}.{text}", field.text), whole);
        }
        let (Syntax::Name(first) | Syntax::Next(first)) = &*inner.kind else { return None };
        let name = Name { text: format!("{}.{text}", first.text).into(), span };
        let is_declared = self.names.contains_key(&name.text) && self.bound.iter().all(|(it, _)| *it != first.text);
        let kind = if matches!(*inner.kind, Syntax::Next(_)) { Syntax::Next(name) } else { Syntax::Name(name) };
        is_declared.then(|| syntax::Expr::new(kind, span))
    }

    pub(super) fn field_position(&mut self, ty: &Type, field: &Name) -> Checked<usize> {
        match ty {
            Type::Record(record) if record.tag().is_none() => self.position(record, field),
            Type::Record(_) => Err(self.misused(field, "cannot be read from an enumeration; use `match`")),
            _ => Err(self.misused(field, &format!("is no field, since `{ty}` has none"))),
        }
    }

    fn position(&mut self, record: &Record, field: &Name) -> Checked<usize> {
        record.fields.iter().position(|it| it.name == field.text).ok_or_else(|| {
            let names = Vec::from_iter(record.fields.iter().map(|it| &*it.name)).join("`, `");
            self.misused(field, &format!("is no field of `{}`, which has `{names}`", record.name))
        })
    }
}
