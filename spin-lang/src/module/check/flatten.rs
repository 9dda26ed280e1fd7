//! Takes records apart, so that no engine meets one.
//!
//! A variable `p` becomes `p.x` and `p.y`, which are its *leaves*. An array of records becomes an array for each leaf.

use super::expr::literal;
use super::record::{field_of, ordinal};
use super::{Checked, Checker};
use crate::module::{Assignment, Binary, Choice, Expr, ExprKind, Module, Time, Type, Unary, Value, VarId, Variable};

/// What each leaf of `ty` adds to a name, and its type.
fn leaves(ty: &Type) -> Vec<(String, Type)> {
    match ty {
        Type::Record(record) => Vec::from_iter(record.fields.iter().flat_map(|field| {
            let dot = if field.name.is_empty() { "" } else { "." };
            leaves(&field.ty).into_iter().map(move |(rest, ty)| (format!("{dot}{}{rest}", field.name), ty))
        })),
        Type::Array { index, element } => {
            let array = |(name, ty)| (name, Type::Array { index: index.clone(), element: Box::new(ty) });
            leaves(element).into_iter().map(array).collect()
        }
        _ => vec![(String::new(), ty.clone())],
    }
}

fn leaf_count(ty: &Type) -> usize {
    if let Type::Record(record) = ty.cell() { record.fields.iter().map(|it| leaf_count(&it.ty)).sum() } else { 1 }
}

/// The position of the field that has `leaf`, and which of its own leaves that is.
fn locate(record: &crate::module::Record, mut leaf: usize) -> (usize, usize) {
    for (position, field) in record.fields.iter().enumerate() {
        let size = leaf_count(&field.ty);
        if leaf < size {
            return (position, leaf);
        }
        leaf -= size;
    }
    unreachable!("the record has that leaf")
}

fn leaf_type(ty: &Type, leaf: usize) -> Type {
    match ty {
        Type::Record(record) => {
            let (position, leaf) = locate(record, leaf);
            leaf_type(&record.fields[position].ty, leaf)
        }
        Type::Array { index, element } => {
            Type::Array { index: index.clone(), element: Box::new(leaf_type(element, leaf)) }
        }
        _ => ty.clone(),
    }
}

pub(super) fn has_record(ty: &Type) -> bool {
    matches!(ty.cell(), Type::Record(_))
}

struct Flattener<'c, 'a> {
    checker: &'c mut Checker<'a>,
    /// For each variable as it was declared, the id of its first leaf.
    first: Vec<usize>,
}

pub(super) fn flatten(checker: &mut Checker<'_>, module: &mut Module) -> Checked<()> {
    let declared = std::mem::take(&mut module.variables);
    let first = declared.iter().scan(0, |next, it| Some(std::mem::replace(next, *next + leaf_count(&it.ty)))).collect();
    let mut flattener = Flattener { checker, first };
    for (index, variable) in declared.iter().enumerate() {
        let values =
            variable.value.as_ref().map(|it| flattener.choices(it, VarId(index), Time::Current)).transpose()?;
        let mut values = values.into_iter().flatten();
        module.variables.extend(leaves(&variable.ty).into_iter().map(|(suffix, ty)| Variable {
            name: format!("{}{suffix}", variable.name).into(),
            ty,
            value: values.next(),
            ..variable.clone()
        }));
    }
    let commands = module.transition.iter_mut().flat_map(|it| &mut it.commands);
    for command in commands {
        command.guard = command.guard.as_ref().map(|it| flattener.leaf(it, 0)).transpose()?;
        command.assignments = flattener.assignments(&command.assignments)?;
    }
    module.delays = flattener.assignments(&module.delays)?;
    module.axioms = module.axioms.iter().map(|it| flattener.leaf(it, 0)).collect::<Checked<_>>()?;
    let mut names = std::collections::HashSet::new();
    match module.variables.iter().find(|it| !names.insert(&it.name)) {
        Some(twice) => Err(checker.diagnostics.error(twice.span, format!("`{}` is declared twice", twice.name)).into()),
        None => Ok(()),
    }
}

impl Flattener<'_, '_> {
    fn assignments(&mut self, all: &[Assignment]) -> Checked<Vec<Assignment>> {
        let mut flat = Vec::new();
        for &Assignment { target, ref value, span } in all {
            let values = (self.first[target.0]..).zip(self.choices(value, target, Time::Next)?);
            flat.extend(values.map(|(id, value)| Assignment { target: VarId(id), value, span }));
        }
        Ok(flat)
    }

    /// A choice for each leaf of `target`.
    fn choices(&mut self, choice: &Choice, target: VarId, time: Time) -> Checked<Vec<Choice>> {
        let (leaves, span) = (leaf_count(&self.checker.variables[target.0].ty), self.checker.variables[target.0].span);
        Ok(match choice {
            Choice::Exactly(value) => {
                (0..leaves).map(|it| self.leaf(value, it).map(Choice::Exactly)).collect::<Checked<_>>()?
            }
            Choice::Between(low, high) => vec![Choice::Between(self.leaf(low, 0)?, self.leaf(high, 0)?)],
            Choice::OneOf(values) if leaves == 1 => {
                vec![Choice::OneOf(values.iter().map(|it| self.leaf(it, 0)).collect::<Checked<_>>()?)]
            }
            // The other leaves are free, and the last is chosen so that the whole is in the set.
            _ => {
                let predicate = self.checker.membership(choice.clone(), target, time, span)?;
                let mut choices = vec![Choice::Such(literal(Value::Bool(true), span)); leaves - 1];
                choices.push(Choice::Such(self.leaf(&predicate, 0)?));
                choices
            }
        })
    }

    /// One leaf of the value of `expr`.
    fn leaf(&mut self, expr: &Expr, leaf: usize) -> Checked<Expr> {
        let span = expr.span;
        self.checker.grow(1, span)?;
        let kind = match (&expr.kind, &expr.ty) {
            (ExprKind::Variable(id, time), _) => ExprKind::Variable(VarId(self.first[id.0] + leaf), *time),
            (ExprKind::Array(fields), Type::Record(record)) => {
                let (position, leaf) = locate(record, leaf);
                return self.leaf(&fields[position], leaf);
            }
            (ExprKind::Index(whole, at), _) if matches!(whole.ty, Type::Record(_)) => {
                let (Type::Record(record), Some((position, _))) = (&whole.ty, at.ty.bounds()) else {
                    unreachable!("a field is read from a record by a constant")
                };
                let before: usize = record.fields[..position as usize].iter().map(|it| leaf_count(&it.ty)).sum();
                return self.leaf(whole, before + leaf);
            }
            (ExprKind::Binary(operator @ (Binary::Equal | Binary::NotEqual), a, b), _) if has_record(&a.ty) => {
                let equal = self.equality(a, b, span)?;
                let differs = |it| Expr { kind: ExprKind::Unary(Unary::Not, Box::new(it)), ty: Type::Bool, span };
                return self.leaf(&if *operator == Binary::Equal { equal } else { differs(equal) }, 0);
            }
            (kind, _) => self.operands(kind, leaf)?,
        };
        Ok(Expr { kind, ty: leaf_type(&expr.ty, leaf), span })
    }

    fn operands(&mut self, kind: &ExprKind, leaf: usize) -> Checked<ExprKind> {
        let mut part = |expr: &Expr, leaf| self.leaf(expr, leaf).map(Box::new);
        Ok(match kind {
            ExprKind::Constant(_) | ExprKind::Bound(_) | ExprKind::Variable(..) => kind.clone(),
            ExprKind::Unary(operator, a) => ExprKind::Unary(*operator, part(a, 0)?),
            ExprKind::Binary(operator, a, b) => ExprKind::Binary(*operator, part(a, 0)?, part(b, 0)?),
            ExprKind::If(condition, a, b) => ExprKind::If(part(condition, 0)?, part(a, leaf)?, part(b, leaf)?),
            ExprKind::Index(array, at) => ExprKind::Index(part(array, leaf)?, part(at, 0)?),
            ExprKind::Update(array, at, new) => ExprKind::Update(part(array, leaf)?, part(at, 0)?, part(new, leaf)?),
            ExprKind::Quantified(quantifier, binder, body) => {
                ExprKind::Quantified(*quantifier, binder.clone(), part(body, 0)?)
            }
            ExprKind::Array(all) => ExprKind::Array(all.iter().map(|it| self.leaf(it, leaf)).collect::<Checked<_>>()?),
            ExprKind::Apply(id, all) => {
                ExprKind::Apply(*id, all.iter().map(|it| self.leaf(it, 0)).collect::<Checked<_>>()?)
            }
        })
    }

    /// `a == b`, one level down. What a variant carries counts only where the value is that variant.
    fn equality(&mut self, a: &Expr, b: &Expr, span: crate::Span) -> Checked<Expr> {
        let (checker, mut parts) = (&mut *self.checker, Vec::new());
        if let Type::Record(record) = &a.ty {
            for (position, field) in record.fields.iter().enumerate() {
                let [left, right] = [a, b].map(|it| checker.copy(it, span).map(|it| field_of(it, position, span)));
                let mut same = checker.combine(Binary::Equal, left?, right?, span)?;
                if let Some(variant) = field.variant {
                    let tag = field_of(checker.copy(a, span)?, 0, span);
                    let variant = ordinal(&record.fields[0].ty, variant as i64, span);
                    let is_it = checker.combine(Binary::Equal, tag, variant, span)?;
                    same = checker.combine(Binary::Implies, is_it, same, span)?;
                }
                parts.push(same);
            }
        } else if let Type::Array { index, .. } = &a.ty {
            for at in index.bounds().into_iter().flat_map(|(min, max)| min..=max) {
                let [left, right] = [a, b].map(|it| checker.element(it, ordinal(index, at, span), span));
                parts.push(checker.combine(Binary::Equal, left?, right?, span)?);
            }
        }
        checker.chain(Binary::And, parts, span)
    }
}
