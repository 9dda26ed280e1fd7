//! Commands, their assignments, and the sets that values are chosen from.

use super::expr::literal;
use super::{Checked, Checker};
use crate::Span;
use crate::module::syntax::{self, ExprKind as Syntax, Name};
use crate::module::{Assignment, Binary, Choice, Command, Expr, ExprKind, Role, Time, Transition, Type, Value, VarId};

impl Checker<'_> {
    pub(super) fn transition(&mut self, commands: &[syntax::Command], span: Span) -> Transition {
        let mut labels = std::collections::HashSet::new();
        for label in commands.iter().filter_map(|it| it.label.as_ref()).filter(|label| !labels.insert(&label.text)) {
            self.misused(label, "labels two commands");
        }
        for early in commands.iter().rev().skip(1).filter(|command| command.guard.is_none()) {
            self.diagnostics.error(early.span, "`else` must be the last command");
        }
        Transition { commands: commands.iter().filter_map(|command| self.command(command).ok()).collect(), span }
    }

    fn command(&mut self, command: &syntax::Command) -> Checked<Command> {
        let guard = command.guard.as_ref().map(|guard| self.typed(guard, &Type::Bool)).transpose();
        let mut assignments = Vec::new();
        for assignment in &command.assignments {
            // The mistake is among the diagnostics.
            _ = self.assignment(assignment, &mut assignments);
        }
        let label = command.label.as_ref().map(|label| label.text.clone());
        Ok(Command { label, guard: guard?, assignments, span: command.span })
    }

    /// Adds to the assignments of a command. Updates of the elements of one array are made in the order written.
    fn assignment(&mut self, syntax: &syntax::Assignment, all: &mut Vec<Assignment>) -> Checked<()> {
        let &syntax::Assignment { target: ref name, ref indices, ref value, span } = syntax;
        let target = self.variable(name)?;
        match self.variables[target.0].role {
            Role::Output | Role::Local => {}
            Role::Input => return Err(self.misused(name, "is an input, so only another module can assign it")),
            Role::Define => return Err(self.misused(name, "is a definition, so it cannot be assigned")),
            Role::Parameter => return Err(self.misused(name, "is a parameter, so it never changes")),
        }
        let earlier = all.iter().position(|it| it.target == target).map(|index| all.remove(index));
        let array = match earlier {
            None => self.read(target, Time::Current, name.span),
            Some(Assignment { value: Choice::Exactly(array), .. }) if !indices.is_empty() => array,
            Some(first) => {
                let error = self.diagnostics.error(span, format!("this command assigns `{}` twice", name.text));
                return Err(error.related(first.span, "first here").into());
            }
        };
        let value = match value {
            _ if indices.is_empty() => self.choice(value, target, Time::Next)?,
            syntax::Choice::Exactly(value) => {
                // Its own type is the hint for its indices and elements, whatever was assigned before.
                let ty = self.variables[target.0].ty.clone();
                Choice::Exactly(self.update(array, &ty, indices, value, span)?)
            }
            _ => {
                let error = self.diagnostics.error(span, "an element cannot be chosen from a set");
                return Err(error.help("choose a local, and assign its next value to the element").into());
            }
        };
        all.push(Assignment { target, value, span });
        Ok(())
    }

    /// `old`, but with `value` at `indices`. `declared` is the type of the variable or element that it is for.
    fn update(
        &mut self,
        old: Expr,
        declared: &Type,
        indices: &[syntax::Expr],
        value: &syntax::Expr,
        span: Span,
    ) -> Checked<Expr> {
        let Some((first, rest)) = indices.split_first() else { return self.typed(value, declared) };
        let array = self.copy(&old, span)?;
        let element = self.index(array, first, span)?;
        let (ExprKind::Index(_, index), Type::Array { index: indices, element: inner }) = (&element.kind, declared)
        else {
            unreachable!("only an array can be indexed")
        };
        let (index, old_ty) = (index.clone(), element.ty.clone());
        let new = self.update(element, inner, rest, value, span)?;
        let ty = Type::Array { index: indices.clone(), element: Box::new(self.union(&old_ty, &new.ty, span)?) };
        Ok(Expr { kind: ExprKind::Update(Box::new(old), index, Box::new(new)), ty, span })
    }

    /// The values for `target` at `time`.
    pub(super) fn choice(&mut self, syntax: &syntax::Choice, target: VarId, time: Time) -> Checked<Choice> {
        let ty = self.variables[target.0].ty.clone();
        Ok(match syntax {
            syntax::Choice::Exactly(value) => Choice::Exactly(self.typed(value, &ty)?),
            syntax::Choice::OneOf(values) => {
                Choice::OneOf(values.iter().map(|value| self.typed(value, &ty)).collect::<Checked<_>>()?)
            }
            syntax::Choice::Between(range) => self.between(range, &ty)?,
            syntax::Choice::Such(name, predicate) => {
                let candidate = self.read(target, time, name.span);
                Choice::Such(self.binding(name, candidate, |this| this.typed(predicate, &Type::Bool))?)
            }
            syntax::Choice::All(name) => self.all(name, &ty)?,
        })
    }

    fn between(&mut self, syntax::Range { low, high, is_inclusive }: &syntax::Range, ty: &Type) -> Checked<Choice> {
        let span = low.span.to(high.span);
        let high = match ty {
            _ if ty.is_integer() && !is_inclusive => {
                let one = syntax::Expr::new(Syntax::Literal(Value::Int(1)), high.span);
                &syntax::Expr::binary(Binary::Subtract, high.clone(), one)
            }
            _ if ty.is_integer() || *ty == Type::Real && *is_inclusive => high,
            _ => {
                let error = self.diagnostics.error(span, format!("`{ty}` cannot be chosen from this range"));
                return Err(error.help("write the set as `{a, b}` or `{ v | predicate }`").into());
            }
        };
        Ok(Choice::Between(self.typed(low, ty)?, self.typed(high, ty)?))
    }

    fn all(&mut self, name: &Name, ty: &Type) -> Checked<Choice> {
        let expr = syntax::Expr::new(Syntax::Name(name.clone()), name.span);
        if &*name.text != "any" && self.named_type(&expr)?.as_ref() != Some(ty) {
            return Err(self.misused(name, &format!("is not the variable's type, `{ty}`; write `any` or a set")));
        }
        Ok(Choice::Such(literal(Value::Bool(true), name.span)))
    }
}
