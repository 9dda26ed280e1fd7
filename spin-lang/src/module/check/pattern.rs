//! `match`, as a condition for each arm.

use std::sync::Arc;

use super::expr::literal;
use super::record::{field_of, ordinal};
use super::statement::may_fault;
use super::{Checked, Checker};
use crate::Span;
use crate::module::syntax::{self, Arm, ExprKind as Syntax, Name, Pattern};
use crate::module::{Binary, Expr, ExprKind, Type, Value};

/// When an arm is taken, unless an earlier one is, and the names that it binds.
pub(super) struct Case {
    pub(super) condition: Expr,
    pub(super) names: Vec<(Arc<str>, Expr)>,
}

impl Checker<'_> {
    /// A case for each of `arms`. They leave out no value, so the last needs no test.
    pub(super) fn cases<T>(&mut self, subject: &syntax::Expr, arms: &[Arm<T>]) -> Checked<Vec<Case>> {
        let (span, subject) = (subject.span, self.expr(subject, None)?);
        crate::module::within_nesting(self.depth + arms.len(), span, self.diagnostics)?;
        let tag = match &subject.ty {
            Type::Record(record) if record.tag().is_some() => field_of(self.copy(&subject, span)?, 0, span),
            ty if ty.is_integer() || ty.bounds().is_some() => self.copy(&subject, span)?,
            ty => {
                let error = self.diagnostics.error(span, format!("`match` cannot take `{ty}` apart"));
                return Err(error.help("match on a field or an element, or use `if`").into());
            }
        };
        let (mut cases, mut covered) = (Vec::new(), Vec::new());
        for Arm { patterns, guard, .. } in arms {
            let (mut tests, mut names) = (Vec::new(), Vec::new());
            for pattern in patterns {
                let (low, high) = self.values(pattern, &subject, &tag.ty, &mut names)?;
                if guard.is_none() {
                    covered.push((low, high));
                }
                tests.push(self.is_between(&tag, low, high, span)?);
            }
            if let ([_, _, ..], Some((_, first))) = (&patterns[..], names.first()) {
                let error =
                    self.diagnostics.error(first.span, "an arm with several patterns cannot name what they carry");
                return Err(error.help("write `_`, or an arm for each").into());
            }
            let mut condition = self.chain(Binary::Or, tests, span)?;
            // The subject is evaluated even if the first pattern does not look at it.
            if cases.is_empty() && may_fault(&tag) && !may_fault(&condition) {
                let evaluated = self.evaluated(&tag)?;
                condition = self.combine(Binary::And, evaluated, condition, span)?;
            }
            if let Some(guard) = guard {
                let guard = self.bindings(names.clone(), |this| this.typed(guard, &Type::Bool))?;
                condition = self.combine(Binary::And, condition, guard, span)?;
            }
            cases.push(Case { condition, names });
        }

        covered.sort_unstable();
        let (min, max) = tag.ty.bounds().map_or((i128::MIN, i128::MAX - 1), |(min, max)| (min.into(), max.into()));
        let least = if tag.ty == Type::Nat { 0 } else { min };
        let missed =
            covered.iter().fold(least, |next, &(low, high)| if low <= next { next.max(high + 1) } else { next });
        if missed <= max {
            let value = if tag.ty.is_finite() {
                format!("`{}`", tag.ty.value(missed as i64))
            } else {
                "some values".to_owned()
            };
            let message = format!("this `match` leaves out {value}; add an arm, or `_ => ..`");
            if cases.is_empty() || !tag.ty.is_integer() {
                return Err(self.diagnostics.error(span, message).into());
            }
            self.size_error(span, message)?;
        }
        Ok(cases)
    }

    /// The least and greatest ordinal that `pattern` admits. What it binds joins `names`.
    fn values(
        &mut self,
        pattern: &Pattern,
        subject: &Expr,
        tag: &Type,
        names: &mut Vec<(Arc<str>, Expr)>,
    ) -> Checked<(i128, i128)> {
        let (variant, binders) = match pattern {
            Pattern::Anything => return Ok((i128::MIN, i128::MAX - 1)),
            Pattern::Range(syntax::Range { low, high, is_inclusive }) => {
                self.union(tag, &Type::Int, low.span)?;
                return Ok((self.constant(low)?.into(), i128::from(self.constant(high)?) - i128::from(!is_inclusive)));
            }
            Pattern::Variant(variant, binders) => (variant, &binders[..]),
            Pattern::Value(value) => match &*value.kind {
                Syntax::Name(name) if matches!(tag, Type::Enum(_)) => (name, &[][..]),
                _ if tag.is_integer() => return self.constant(value).map(|it| (it.into(), it.into())),
                _ => match self.typed(value, tag)?.kind {
                    ExprKind::Constant(Value::Bool(truth)) => return Ok((truth.into(), truth.into())),
                    _ => return Err(self.diagnostics.error(value.span, "expected a constant").into()),
                },
            },
        };
        let Some(position) = tag.ordinal(&Value::Variant(variant.text.clone())) else {
            return Err(self.misused(variant, &format!("is not one of `{tag}`")));
        };
        let carried = subject.ty.carried_by(position as usize);
        if carried.len() != binders.len() {
            let callee = format!("`{}`", variant.text);
            return Err(self
                .diagnostics
                .wrong_argument_count(variant.span, &callee, carried.len(), binders.len())
                .into());
        }
        for (Name { text, span }, (field, _)) in binders.iter().zip(carried).filter(|(name, _)| &*name.text != "_") {
            names.push((text.clone(), field_of(self.copy(subject, *span)?, field, *span)));
        }
        Ok((position.into(), position.into()))
    }

    fn is_between(&mut self, tag: &Expr, low: i128, high: i128, span: Span) -> Checked<Expr> {
        let (Ok(low), Ok(high)) = (i64::try_from(low), i64::try_from(high)) else {
            return Ok(literal(Value::Bool(low < high), span));
        };
        let ends = [(Binary::GreaterOrEqual, low), (Binary::LessOrEqual, high), (Binary::Equal, low)];
        let tests = ends[if low == high { 2..3 } else { 0..2 }].iter().map(|&(operator, end)| {
            let subject = self.copy(tag, span)?;
            self.combine(operator, subject, ordinal(&tag.ty, end, span), span)
        });
        let tests = tests.collect::<Checked<_>>()?;
        self.chain(Binary::And, tests, span)
    }

    pub(super) fn match_expr(
        &mut self,
        subject: &syntax::Expr,
        arms: &[Arm<syntax::Expr>],
        hint: Option<&Type>,
        span: Span,
    ) -> Checked<Expr> {
        let (cases, mut values) = (self.cases(subject, arms)?, Vec::<Expr>::new());
        for (case, arm) in cases.iter().zip(arms) {
            let hint = hint.or(values.first().map(|it| &it.ty)).cloned();
            values.push(self.bindings(case.names.clone(), |this| this.expr(&arm.body, hint.as_ref()))?);
        }
        self.unify(&mut values)?;
        if let ([only], [value]) = (&cases[..], &values[..])
            && may_fault(&only.condition)
        {
            values.push(self.copy(value, value.span)?);
        }
        let last = values.pop().expect("a `match` has an arm");
        cases
            .into_iter()
            .zip(values)
            .rev()
            .try_fold(last, |rest, (case, value)| self.choose(case.condition, value, rest, span))
    }
}
