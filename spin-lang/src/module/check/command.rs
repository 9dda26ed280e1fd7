//! Commands, and the sets that values are chosen from.

use super::expr::literal;
use super::statement::Effects;
use super::{Checked, Checker};
use crate::Span;
use crate::module::syntax::{self, ExprKind as Syntax, Name};
use crate::module::{Binary, Choice, Command, Time, Transition, Type, Value, VarId};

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
        let mut effects = Effects::default();
        // A mistake in the body is among the diagnostics already, so its error can be dropped.
        if self.statements(&command.body, &mut effects).is_ok() {
            _ = self.keep_faults(&mut effects, command.span);
        }
        let label = command.label.as_ref().map(|label| label.text.clone());
        Ok(Command { label, process: None, guard: guard?, assignments: effects.assignments, span: command.span })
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
