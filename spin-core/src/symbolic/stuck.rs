//! The condition that no step is possible: that for *all* next inputs and choices, some module is blocked.
//!
//! Solvers are far better with no quantifiers. So only the stages that can block take part, a choice that nothing later
//! reads is settled by itself, finite choices are spelled out, and a quantifier comes after some likely instances.

use easy_smt::SExpr;
use indexmap::IndexSet;
use spin_lang::module::{Choice, Expr, ExprKind, Stage, Time, Type, VarId};

use super::encode::{Encoder, Frame, MAX_INSTANCES, Scope};
use super::exact;
use super::relation::Before;
use super::rules::{self, Part, Source};
use super::terms::Partial;

impl Encoder<'_> {
    /// Whether `part` has no way to make a state. For an observer, `after` holds what the design has done.
    pub(super) fn stuck(&self, part: &Part, before: Before<'_>, after: &Frame<SExpr>) -> SExpr {
        let obstacles = rules::obstacles(self.system, part, before.is_some());
        self.terms.not(self.can_pass(&obstacles, before, &mut after.clone(), 1))
    }

    /// Like [`Self::stages`], but a stage that has no outcome counts as a fault, as it does once its step has faulted.
    pub(super) fn salvage(&self, stages: &[Stage], before: Before<'_>, after: &Frame<SExpr>) -> Partial {
        let terms = self.terms;
        let stages = stages.iter().map(|&stage| {
            let own = self.stage(stage, before, after, terms.truth(false));
            let blocks = rules::may_block(self.system, stage, before.is_some())
                .then(|| terms.not(self.can_pass(&[stage], before, &mut after.clone(), 1)));
            Partial { faults: terms.any(blocks.into_iter().chain([own.faults])), ..own }
        });
        terms.sequence(&stages.collect::<Vec<_>>())
    }

    /// Whether some outcomes of `stages` get through them all, or to a fault. `instances` is how often this is asked.
    fn can_pass(&self, stages: &[Stage], before: Before<'_>, after: &mut Frame<SExpr>, instances: usize) -> SExpr {
        let terms = self.terms;
        let Some((&stage, rest)) = stages.split_first() else { return terms.truth(true) };
        let is_read = rest.iter().any(|&later| rules::needs(self.system, later, before.is_some()).contains(&stage));
        let own = match stage {
            Stage::Fire(id) if !is_read || self.system[id].commands().is_empty() => {
                let (enabled, faults) = self.guards(id, &Scope::new(before.unwrap_or(after), after));
                Partial { holds: terms.any(enabled), faults }
            }
            _ if is_read => return self.try_outcomes(stages, rest, before, after, instances).either(terms),
            _ => self.try_outcomes(stages, &[], before, after, instances),
        };
        Partial { holds: terms.all([own.holds, self.can_pass(rest, before, after, instances)]), ..own }.either(terms)
    }

    /// Whether some outcome of the first of `stages` is allowed and passes those that come `onward`, and whether some
    /// outcome faults.
    fn try_outcomes(
        &self,
        stages: &[Stage],
        onward: &[Stage],
        before: Before<'_>,
        after: &mut Frame<SExpr>,
        instances: usize,
    ) -> Partial {
        let (terms, stage, budget) = (self.terms, stages[0], MAX_INSTANCES / instances);
        let (ty, offered) = match stage {
            Stage::Settle(id) => (self.system[id].ty.clone(), self.offered(id, onward.is_empty(), before, after)),
            Stage::Fire(id) => (Type::Range { min: 0, max: self.system[id].commands().len() as i64 - 1 }, None),
        };
        let every = || Some(self.instances(&ty, budget)?.into_iter().map(|value| vec![value]).collect());
        let mut bound = Vec::new();
        let outcomes = offered.filter(|values| values.len() <= budget).or_else(every).unwrap_or_else(|| {
            bound.extend((0..ty.cells()).map(|_| (terms.fresh("outcome"), self.sort(ty.cell()))));
            let guesses = self.guesses(stages, before, after).into_iter().take(budget - 1);
            guesses.chain([bound.iter().map(|&(symbol, _)| symbol).collect()]).collect::<Vec<_>>()
        });

        let (count, mut holds, mut faults) = (outcomes.len(), Vec::new(), Vec::new());
        for (index, outcome) in outcomes.into_iter().enumerate() {
            // What is offered faults if it does not fit, and a guess is just no instance.
            let fits = terms.all(outcome.iter().filter(|_| !bound.is_empty()).map(|&it| terms.within(it, ty.cell())));
            let some = |body| terms.exists(if index + 1 == count { &bound } else { &[] }, terms.all([fits, body]));
            after.set(stage, outcome);
            let own = self.stage(stage, before, after, terms.truth(false));
            holds.push(some(terms.all([own.holds, self.can_pass(onward, before, after, instances * count)])));
            faults.push(some(own.faults));
        }
        faults.dedup();
        Partial { holds: terms.any(holds), faults: terms.any(faults) }
    }

    /// All the values that a variable may be given, if its rule lists them. If `any_will_do`, one is enough.
    fn offered(
        &self,
        id: VarId,
        any_will_do: bool,
        before: Before<'_>,
        after: &Frame<SExpr>,
    ) -> Option<Vec<Vec<SExpr>>> {
        let (listed, scope) = match self.source(id, before, after)? {
            Source::Value(kept) => return Some(vec![kept.to_vec()]),
            Source::Choice(Choice::Between(low, _), scope, _) if any_will_do => (vec![low], scope),
            Source::Choice(choice @ (Choice::Exactly(_) | Choice::OneOf(_)), scope, _) => (choice.operands(), scope),
            _ => return None,
        };
        Some(listed.into_iter().map(|expr| self.expr(expr, &scope).value).collect())
    }

    /// Likely outcomes of the first of `stages`: the value that its variable has, and those on and beside the ones that
    /// it is compared with. They only help the solver along, so any would be sound.
    fn guesses(&self, stages: &[Stage], before: Before<'_>, after: &Frame<SExpr>) -> Vec<Vec<SExpr>> {
        let (terms, Stage::Settle(id)) = (self.terms, stages[0]) else { return Vec::new() };
        let (ty, mut guesses) = (&self.system[id].ty, IndexSet::new());
        guesses.extend(before.map(|before| before.values[id.0].clone()));
        for &stage in stages {
            let (operands, time) = rules::operands(self.system, stage, before.is_some());
            let scope = Scope::new(before.filter(|_| time == Time::Next).unwrap_or(after), after);
            let is_unsettled = |expr: &Expr| match expr.kind {
                ExprKind::Variable(read, at) => at == time && stages.contains(&Stage::Settle(read)),
                ref kind => matches!(kind, ExprKind::Bound(_)),
            };
            let mut consider = |own: &Expr, other: &Expr| {
                if matches!(own.kind, ExprKind::Variable(it, at) if (it, at) == (id, time))
                    && other.find(&is_unsettled).is_none()
                {
                    let value = self.expr(other, &scope).value;
                    let one = (ty.is_integer() || *ty == Type::Real).then(|| terms.constant(ty, &exact::number(1)));
                    let beside = one.map(|one| [vec![terms.plus(value[0], one)], vec![terms.sub(value[0], one)]]);
                    guesses.extend([value].into_iter().chain(beside.into_iter().flatten()));
                }
            };
            for operand in operands {
                operand.walk(&mut |expr| {
                    if let (ExprKind::Binary(_, a, b), Type::Bool) = (&expr.kind, &expr.ty) {
                        consider(a, b);
                        consider(b, a);
                    }
                });
            }
        }
        guesses.into_iter().collect()
    }
}
