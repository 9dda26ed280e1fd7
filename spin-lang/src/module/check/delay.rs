//! Lustre's `pre(e)` and `a -> b`. Each is a local that every command assigns.

use super::expr::literal;
use super::record::any_value;
use super::{Checked, Checker};
use crate::Span;
use crate::module::{Assignment, Choice, Expr, ExprKind, Role, Time, Type, Value, VarId, Variable, syntax};

/// The name of the variable that is true only in state 0.
const FIRST: &str = "first()";

/// Where an expression stands among `pre` and `->`.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    /// Whether it is never evaluated in state 0.
    pub(super) is_later: bool,
    /// Whether it is read a step late, so that a definition may depend on itself through it.
    pub(super) is_delayed: bool,
    /// Whether it is checked only for its mistakes.
    pub(super) is_trial: bool,
}

impl Checker<'_> {
    pub(super) fn at_moment<T>(&mut self, moment: Moment, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.moment, moment);
        let result = check(self);
        self.moment = outer;
        result
    }

    /// `first -> later`
    pub(super) fn arrow(
        &mut self,
        first: &syntax::Expr,
        later: &syntax::Expr,
        hint: Option<&Type>,
        span: Span,
    ) -> Checked<Expr> {
        let first = self.expr(first, hint)?;
        let later = self
            .at_moment(Moment { is_later: true, ..self.moment }, |this| this.expr(later, hint.or(Some(&first.ty))))?;
        let [yes, no] = [true, false].map(|it| literal(Value::Bool(it), span));
        let is_first = self.delay(no, Some(yes), span);
        self.choose(is_first, first, later, span)
    }

    /// `pre(operand)`. In state 0 it may be any value of its type. Where state 0 cannot read it, one value is fixed, which
    /// saves states.
    pub(super) fn pre(&mut self, operand: &syntax::Expr, hint: Option<&Type>, span: Span) -> Checked<Expr> {
        let mut value = self
            .at_moment(Moment { is_later: false, is_delayed: true, ..self.moment }, |this| this.expr(operand, hint))?;
        self.within_one_state(&value, "the operand of `pre`")?;
        if self.moment.is_trial {
            return Ok(value);
        }
        let mut own = Vec::new();
        value.walk(&mut |it| {
            if let ExprKind::Quantified(_, binder, _) = &it.kind {
                own.push(binder.id);
            }
        });
        let outer = value.find(&|it| matches!(it.kind, ExprKind::Bound(id) if !own.contains(&id)));
        if let Some(bound) = outer {
            let error = self.diagnostics.error(bound.span, "`pre` cannot read the variable of a quantifier around it");
            return Err(error.help("delay the whole array, as in `pre(a)[i]`").into());
        }
        // The width is kept by span, since the delay's variable may be shared with an equal operand of another width.
        if value.ty.is_integer() {
            self.call_widths.insert(span, self.declared_width(&value));
        }
        self.expose_start(&mut value);
        let initial = any_value(&self.storable(&value.ty), span).filter(|_| self.moment.is_later);
        Ok(self.delay(value, initial, span))
    }

    /// Frees the initial value of each `pre` that `expr` reads in state 0. A `pre` that came through a `let` or an argument
    /// may have had that value fixed, because it was checked where state 0 could not read it.
    fn expose_start(&mut self, expr: &mut Expr) {
        let is_first =
            |expr: &Expr| matches!(expr.kind, ExprKind::Variable(id, _) if &*self.variables[id.0].name == FIRST);
        let read = match &expr.kind {
            ExprKind::If(condition, ..) if is_first(condition) => 2,
            &ExprKind::Variable(id, _) if !is_first(expr) => {
                if let Some(delayed) =
                    self.delays.iter().find(|it| it.target == id).map(|it| it.value.operands()[0].clone())
                {
                    *expr = self.delay(delayed, None, expr.span);
                }
                0
            }
            _ => usize::MAX,
        };
        expr.operands_mut().into_iter().take(read).for_each(|operand| self.expose_start(operand));
    }

    /// A variable that is `initial` at first, and then what `value` was a step before.
    fn delay(&mut self, value: Expr, initial: Option<Expr>, span: Span) -> Expr {
        if self.moment.is_trial {
            return Expr { kind: ExprKind::Bound(0), ..value };
        }
        let is_same = |known: &&Assignment| {
            let start = self.variables[known.target.0].value.as_ref().map(|it| it.operands()[0]);
            known.value.operands()[0].is_same(&value)
                && start.zip(initial.as_ref()).map_or(start.is_none() && initial.is_none(), |(a, b)| a.is_same(b))
        };
        if let Some(known) = self.delays.iter().find(is_same) {
            return self.read(known.target, Time::Current, span);
        }
        let name = match value.kind {
            ExprKind::Variable(id, _) if initial.is_some() => format!("pre({})", self.variables[id.0].name),
            ExprKind::Constant(Value::Bool(false)) if initial.as_ref().is_some_and(|it| !it.is_same(&value)) => {
                FIRST.to_owned()
            }
            _ => format!("pre#{}", self.delays.len() + 1),
        };
        let (target, ty) = (VarId(self.variables.len()), self.storable(&value.ty));
        let initial = initial.map(Choice::Exactly);
        self.variables.push(Variable { name: name.into(), ty, role: Role::Local, value: initial, owner: None, span });
        self.delays.push(Assignment { target, value: Choice::Exactly(value), span });
        self.read(target, Time::Current, span)
    }
}
