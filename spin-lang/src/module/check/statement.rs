//! The statements of a command, as one assignment for each variable.
//!
//! A loop is written out. An assignment under an `if` or a `match` chooses between its value and what was there before.

use std::collections::HashMap;

use super::expr::literal;
use super::operator::integer;
use super::record::{field_of, ordinal, record_of};
use super::{Checked, Checker};
use crate::Span;
use crate::module::syntax::{self, ExprKind as Syntax, Statement};
use crate::module::{Assignment, Binary, Choice, Expr, ExprKind, Role, Time, Type, Unary, Value, VarId, Variable};

/// An array of up to so many elements is spelt out when one is assigned in a branch or a loop, so that the others are
/// not copied along with it.
const MAX_SPELT: usize = 1024;

/// The assignments of a command so far.
#[derive(Default)]
pub(super) struct Effects {
    pub(super) assignments: Vec<Assignment>,
    /// Where the variables are assigned that some way to this statement has assigned already.
    assigned: HashMap<VarId, Span>,
    /// When this statement is reached, unless it always is.
    condition: Option<Expr>,
    is_in_loop: bool,
    /// How many assignments have been written.
    written: usize,
    /// What may fault, though no assignment might evaluate it. Each is true unless it faults.
    unused: Vec<Expr>,
}

impl Checker<'_> {
    /// Adds what `statements` do to `effects`. It goes on after a mistake to report others, unless a `let` has failed.
    pub(super) fn statements(&mut self, statements: &[Statement], effects: &mut Effects) -> Checked<()> {
        let (scope, mut result) = (self.bound.len(), Ok(()));
        for statement in statements {
            result = result.and(self.statement(statement, effects));
            if result.is_err() && matches!(statement, Statement::Let(..)) {
                break;
            }
        }
        self.bound.truncate(scope);
        result
    }

    /// Makes a command evaluate what it does not use, by assigning a local that has just one value.
    pub(super) fn keep_faults(&mut self, effects: &mut Effects, span: Span) -> Checked<()> {
        if effects.unused.is_empty() {
            return Ok(());
        }
        let (all, zero) = (self.chain(Binary::And, std::mem::take(&mut effects.unused), span)?, integer(0, span));
        let target = *self.fault_sink.get_or_insert_with(|| {
            let (ty, value) = (zero.ty.clone(), Some(Choice::Exactly(zero.clone())));
            self.variables.push(Variable { name: "unused()".into(), ty, role: Role::Local, value, owner: None, span });
            VarId(self.variables.len() - 1)
        });
        let value = Choice::Exactly(self.choose(all, zero.clone(), zero, span)?);
        effects.assignments.push(Assignment { target, value, span });
        Ok(())
    }

    /// A condition that is true unless `expr` faults.
    pub(super) fn evaluated(&mut self, expr: &Expr) -> Checked<Expr> {
        let [left, right] = [expr; 2].map(|it| self.copy(it, it.span));
        self.combine(Binary::Equal, left?, right?, expr.span)
    }

    fn statement(&mut self, statement: &Statement, effects: &mut Effects) -> Checked<()> {
        match statement {
            Statement::Assign(assignment) => self.assignment(assignment, effects),
            Statement::Let(name, value) => {
                self.expr(value, None).map(|value| self.bound.push((name.text.clone(), value)))
            }
            Statement::For(name, ty, body) => {
                let (_, values) = self.each_value(ty)?;
                let outer = std::mem::replace(&mut effects.is_in_loop, true);
                let result =
                    values.into_iter().try_for_each(|it| self.binding(name, it, |this| this.statements(body, effects)));
                effects.is_in_loop = outer;
                result
            }
            Statement::If(condition, then, otherwise) => {
                let (span, condition) = (condition.span, self.typed(condition, &Type::Bool)?);
                let cases =
                    [(condition, Vec::new(), &then[..]), (literal(Value::Bool(true), span), Vec::new(), otherwise)];
                self.branches(cases.into(), effects)
            }
            Statement::Match(subject, arms) => {
                let cases = self.cases(subject, arms)?.into_iter().zip(arms);
                self.branches(cases.map(|(case, arm)| (case.condition, case.names, &arm.body[..])).collect(), effects)
            }
        }
    }

    /// Runs the first of `cases` whose condition holds.
    #[expect(clippy::type_complexity, reason = "a condition, the names that it binds, and a body")]
    fn branches(
        &mut self,
        cases: Vec<(Expr, Vec<(std::sync::Arc<str>, Expr)>, &[Statement])>,
        effects: &mut Effects,
    ) -> Checked<()> {
        let (outer, before, mut result) = (effects.condition.take(), effects.assigned.clone(), Ok(()));
        let (mut premises, mut after) = (Vec::from_iter(outer.clone()), before.clone());
        for (condition, names, body) in cases {
            let span = condition.span;
            let known = if let ExprKind::Constant(Value::Bool(it)) = condition.kind { Some(it) } else { None };
            // In a loop, `if i == 0 { next(x) = .. }` assigns `x` only once.
            if known == Some(false) && effects.is_in_loop {
                continue;
            }
            let own = premises.iter().chain((known != Some(true)).then_some(&condition));
            let own = own.map(|it| self.copy(it, it.span)).collect::<Checked<Vec<_>>>()?;
            effects.condition = (!own.is_empty()).then(|| self.chain(Binary::And, own, span)).transpose()?;
            let written = effects.written;
            result = result.and(self.nested(span, |this| this.bindings(names, |this| this.statements(body, effects))));
            if effects.written == written && may_fault(&condition) {
                let reached = premises.iter().map(|it| self.copy(it, it.span)).collect::<Checked<_>>()?;
                let (reached, evaluated) = (self.chain(Binary::And, reached, span)?, self.evaluated(&condition)?);
                effects.unused.push(self.combine(Binary::Implies, reached, evaluated, span)?);
            }
            after.extend(std::mem::replace(&mut effects.assigned, before.clone()));
            if known == Some(true) && effects.is_in_loop {
                break;
            }
            premises.push(Expr { kind: ExprKind::Unary(Unary::Not, Box::new(condition)), ty: Type::Bool, span });
        }
        (effects.condition, effects.assigned) = (outer, after);
        result
    }

    /// Updates of the parts of one variable are made in the order written.
    fn assignment(&mut self, syntax: &syntax::Assignment, effects: &mut Effects) -> Checked<()> {
        let &syntax::Assignment { ref place, ref value, span } = syntax;
        let (mut inner, mut path) = (place, Vec::new());
        while let Syntax::Index(whole, _) | Syntax::Field(whole, _) = &*inner.kind {
            path.insert(0, &*inner.kind);
            inner = whole;
        }
        let Syntax::Next(name) = &*inner.kind else { unreachable!("the parser takes no other place") };
        let target = self.variable(name)?;
        match self.variables[target.0].role {
            Role::Output | Role::Local => {}
            Role::Input => return Err(self.misused(name, "is an input, so only another module can assign it")),
            Role::Define => return Err(self.misused(name, "is a definition, so it cannot be assigned")),
            Role::Parameter => return Err(self.misused(name, "is a parameter, so it never changes")),
        }
        let earlier =
            effects.assignments.iter().position(|it| it.target == target).map(|at| effects.assignments.remove(at));
        let old = earlier.map_or_else(|| Choice::Exactly(self.read(target, Time::Current, name.span)), |it| it.value);
        let is_update = !path.is_empty() && matches!(old, Choice::Exactly(_));
        if let Some(first) = effects.assigned.insert(target, span).filter(|_| !is_update) {
            let error = self.diagnostics.error(span, format!("this command assigns `{}` twice", name.text));
            return Err(error.related(first, "first here").into());
        }
        let value = match (old, value) {
            (old, _) if path.is_empty() => {
                let new = self.choice(value, target, Time::Next)?;
                match &effects.condition {
                    Some(condition) => self.either(condition, [new, old], target, span)?,
                    None => new,
                }
            }
            (Choice::Exactly(old), syntax::Choice::Exactly(value)) => {
                // Its own type is the hint for its indices and elements, whatever was assigned before.
                let ty = self.variables[target.0].ty.clone();
                Choice::Exactly(self.update(old, &ty, &path, value, effects, span)?)
            }
            _ => {
                let error = self.diagnostics.error(span, "an element cannot be chosen from a set");
                return Err(error.help("choose a local, and assign its next value to the element").into());
            }
        };
        effects.assignments.push(Assignment { target, value, span });
        effects.written += 1;
        Ok(())
    }

    /// `old`, but with `value` at the end of `path`. `declared` is the type of the variable or part that it is for.
    fn update(
        &mut self,
        old: Expr,
        declared: &Type,
        path: &[&Syntax],
        value: &syntax::Expr,
        effects: &mut Effects,
        span: Span,
    ) -> Checked<Expr> {
        match (path.split_first(), declared) {
            (None, _) => {
                let new = self.typed(value, declared)?;
                if may_fault(&old) {
                    effects.unused.push(self.evaluated(&old)?);
                }
                let Some(condition) = &effects.condition else { return Ok(new) };
                let condition = self.copy(condition, condition.span)?;
                self.choose(condition, new, old, span)
            }
            (Some((Syntax::Field(_, field), rest)), _) => {
                let position = self.field_position(declared, field)?;
                let Type::Record(record) = declared else { unreachable!("only a record has fields") };
                let mut fields = match old.kind {
                    ExprKind::Array(fields) => fields,
                    _ => (0..record.fields.len())
                        .map(|at| Ok(field_of(self.copy(&old, span)?, at, span)))
                        .collect::<Checked<_>>()?,
                };
                let new =
                    self.update(fields.remove(position), &record.fields[position].ty, rest, value, effects, span)?;
                fields.insert(position, new);
                Ok(record_of(record, fields, span))
            }
            (Some((Syntax::Index(_, at), rest)), Type::Array { index, element }) => {
                let at = self.typed(at, index)?;
                let array = |this: &mut Self, kind, new: &Type, old: &Type| {
                    let Type::Array { element: old, .. } = old else { unreachable!("it has the declared shape") };
                    let ty = Type::Array { index: index.clone(), element: Box::new(this.union(old, new, span)?) };
                    Ok(Expr { kind, ty, span })
                };
                let is_worth_it = (effects.is_in_loop || effects.condition.is_some()) && index.count() <= MAX_SPELT;
                let Some(position) =
                    position(&at, index).filter(|_| is_worth_it || matches!(old.kind, ExprKind::Array(_)))
                else {
                    // The index is evaluated only where the statement is reached.
                    let inner = self.element(&old, at.clone(), span)?;
                    let kept = effects.condition.is_some().then(|| self.copy(&old, span));
                    // An update evaluates all of `old`, so nothing in it goes unused.
                    let mut within = Effects { is_in_loop: effects.is_in_loop, ..Effects::default() };
                    let new = self.update(inner, element, rest, value, &mut within, span)?;
                    let (new_ty, old_ty) = (new.ty.clone(), old.ty.clone());
                    let updated =
                        array(self, ExprKind::Update(Box::new(old), Box::new(at), Box::new(new)), &new_ty, &old_ty)?;
                    let Some((condition, kept)) = effects.condition.as_ref().zip(kept) else { return Ok(updated) };
                    let condition = self.copy(condition, condition.span)?;
                    return self.choose(condition, updated, kept?, span);
                };
                let mut elements = match old.kind {
                    ExprKind::Array(elements) => elements,
                    _ => {
                        let all = index.bounds().into_iter().flat_map(|(min, max)| min..=max);
                        all.map(|it| self.element(&old, ordinal(index, it, span), span)).collect::<Checked<_>>()?
                    }
                };
                // Until the spliced values are known, an array may not have the length that it is declared with.
                let position = position.min(elements.len() - 1);
                let new = self.update(elements.remove(position), element, rest, value, effects, span)?;
                let new_ty = new.ty.clone();
                elements.insert(position, new);
                array(self, ExprKind::Array(elements), &new_ty, &old.ty)
            }
            _ => Err(self.diagnostics.error(old.span, format!("expected an array, found `{declared}`")).into()),
        }
    }

    /// The first of `choices` where `condition` holds, and the second elsewhere.
    fn either(&mut self, condition: &Expr, choices: [Choice; 2], target: VarId, span: Span) -> Checked<Choice> {
        let pick = |this: &mut Self, a: &Expr, b: &Expr| {
            let [condition, a, b] = [condition, a, b].map(|it| this.copy(it, it.span));
            this.choose(condition?, a?, b?, span)
        };
        let is_list =
            |it: &Choice| matches!(it, Choice::Exactly(_)) || matches!(it, Choice::OneOf(all) if !all.is_empty());
        let is_interval = |it: &Choice| matches!(it, Choice::Exactly(_) | Choice::Between(..));
        let [a, b] = choices.each_ref().map(Choice::operands);
        let nth = |this: &mut Self, at: usize| pick(this, a[at.min(a.len() - 1)], b[at.min(b.len() - 1)]);
        if choices.iter().all(|it| is_list(it) && is_interval(it)) {
            nth(self, 0).map(Choice::Exactly)
        } else if choices.iter().all(is_list) {
            (0..a.len().max(b.len())).map(|at| nth(self, at)).collect::<Checked<_>>().map(Choice::OneOf)
        } else if choices.iter().all(is_interval) {
            Ok(Choice::Between(nth(self, 0)?, nth(self, 1)?))
        } else {
            let [a, b] = choices.map(|it| self.membership(it, target, Time::Next, span));
            pick(self, &a?, &b?).map(Choice::Such)
        }
    }

    /// The condition for `target` at `time` to be among `choice`. Choosing a value outside the type must be a fault, but a
    /// predicate would only pass over it, so a `choice` that may have such a value is refused.
    pub(super) fn membership(&mut self, choice: Choice, target: VarId, time: Time, span: Span) -> Checked<Expr> {
        let candidate = self.read(target, time, span);
        let tests = match choice {
            Choice::Such(predicate) => return Ok(predicate),
            Choice::Exactly(value) => vec![(Binary::Equal, value)],
            Choice::OneOf(values) => values.into_iter().map(|it| (Binary::Equal, it)).collect(),
            Choice::Between(low, high) => vec![(Binary::GreaterOrEqual, low), (Binary::LessOrEqual, high)],
        };
        if let Some((_, value)) = tests.iter().find(|(_, value)| !candidate.ty.includes(&value.ty)) {
            let advice = "keep it inside with `min` and `max`, or give this choice a command of its own";
            self.size_error(
                value.span,
                format!("this may lie outside `{}`, which cannot be checked in such a set; {advice}", candidate.ty),
            )?;
        }
        let connective = if matches!(tests[..], [(Binary::GreaterOrEqual, _), ..]) { Binary::And } else { Binary::Or };
        let tests = tests.into_iter().map(|(operator, value)| self.combine(operator, candidate.clone(), value, span));
        let tests = tests.collect::<Checked<_>>()?;
        self.chain(connective, tests, span)
    }
}

/// Whether the types in `expr` leave room for a division by zero or an index outside its array.
pub(super) fn may_fault(expr: &Expr) -> bool {
    let is_risky = |it: &Expr| match &it.kind {
        ExprKind::Binary(Binary::Divide | Binary::Remainder, _, divisor) => {
            divisor.ty.bounds().is_none_or(|(min, max)| (min..=max).contains(&0))
        }
        ExprKind::Index(array, at) | ExprKind::Update(array, at, _) => {
            matches!(&array.ty, Type::Array { index, .. } if !index.includes(&at.ty))
        }
        _ => false,
    };
    expr.find(&is_risky).is_some()
}

/// Which element the index `at` is of, if it is a constant that lies in `index`.
fn position(at: &Expr, index: &Type) -> Option<usize> {
    let (ExprKind::Constant(value), (min, max)) = (&at.kind, index.bounds()?) else { return None };
    index.ordinal(value).filter(|it| (min..=max).contains(it)).map(|it| it.abs_diff(min) as usize)
}
