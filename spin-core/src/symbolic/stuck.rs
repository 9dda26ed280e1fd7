//! The condition that no step is possible: that for *all* next inputs and choices, some module is blocked.
//!
//! Solvers are far better with no quantifiers. So only the stages that can block take part, a choice that nothing later
//! reads is settled by itself, finite choices are spelled out, and a quantifier comes after some likely instances.

use std::collections::HashMap;

use easy_smt::SExpr;
use indexmap::IndexSet;
use spin_lang::module::{Choice, Expr, ExprKind, Stage, Time, Type, VarId};

use super::encode::{Encoder, Frame, MAX_INSTANCES, Scope};
use super::relation::Before;
use super::rules::{Part, Source};
use super::terms::Partial;
use super::{exact, rules};

/// A state that is being made.
struct Draft {
    frame: Frame<SExpr>,
    /// For each stage so far, the faults that would leave it with no outcome: its own, and those of what it needs.
    losses: HashMap<Stage, IndexSet<SExpr>>,
}

impl Encoder<'_> {
    /// Whether `part` has no way to make a state. For an observer, `after` holds what the design has done.
    pub(super) fn stuck(&self, part: &Part, before: Before<'_>, after: &Frame<SExpr>) -> SExpr {
        self.blocks(&rules::obstacles(self.system, part, before.is_some()), before, after)
    }

    /// Whether `stages` lead to `after`. A stage that has no outcome counts as a fault, as it does once its step has faulted.
    pub(super) fn salvage(&self, stages: &[Stage], before: Before<'_>, after: &Frame<SExpr>) -> Partial {
        let terms = self.terms;
        let stages = stages.iter().map(|&stage| {
            let own = self.stage(stage, before, after, terms.truth(false));
            let blocks =
                rules::may_block(self.system, stage, before.is_some()).then(|| self.blocks(&[stage], before, after));
            Partial { faults: terms.any(blocks.into_iter().chain([own.faults])), ..own }
        });
        terms.sequence(&stages.collect::<Vec<_>>())
    }

    fn blocks(&self, stages: &[Stage], before: Before<'_>, after: &Frame<SExpr>) -> SExpr {
        self.terms.not(self.can_pass(stages, before, &mut Draft { frame: after.clone(), losses: HashMap::new() }, 1))
    }

    /// Whether some outcomes of `stages` get through all that no fault takes away. `instances` is how often this is asked.
    fn can_pass(&self, stages: &[Stage], before: Before<'_>, draft: &mut Draft, instances: usize) -> SExpr {
        let terms = self.terms;
        let Some((&stage, rest)) = stages.split_first() else { return terms.truth(true) };
        let is_read = rest.iter().any(|&later| rules::needs(self.system, later, before.is_some()).contains(&stage));
        let passes = match stage {
            Stage::Fire(id) if !is_read || self.system[id].commands().is_empty() => {
                let (enabled, faults) = self.guards(id, &Scope::new(before.unwrap_or(&draft.frame), &draft.frame));
                terms.any(enabled.into_iter().chain(self.losses(stage, faults, before, draft)))
            }
            _ if is_read => return self.try_outcomes(stages, rest, before, draft, instances),
            _ => self.try_outcomes(stages, &[], before, draft, instances),
        };
        terms.all([passes, self.can_pass(rest, before, draft, instances)])
    }

    /// The entry in [`Draft::losses`] for a stage that has these `faults` of its own.
    fn losses(&self, stage: Stage, faults: SExpr, before: Before<'_>, draft: &Draft) -> IndexSet<SExpr> {
        let needs = rules::needs(self.system, stage, before.is_some());
        needs.iter().filter_map(|need| draft.losses.get(need)).flatten().copied().chain([faults]).collect()
    }

    /// Whether some outcome of the first of `stages` is allowed or lost, and passes those that come `onward`.
    fn try_outcomes(
        &self,
        stages: &[Stage],
        onward: &[Stage],
        before: Before<'_>,
        draft: &mut Draft,
        instances: usize,
    ) -> SExpr {
        let (terms, stage, budget, after) = (self.terms, stages[0], MAX_INSTANCES / instances, &draft.frame);
        let (ty, offered) = match stage {
            Stage::Settle(id) => (self.system[id].ty.clone(), self.offered(id, onward.is_empty(), before, after)),
            Stage::Fire(id) => (Type::Range { min: 0, max: self.system[id].commands().len() as i64 - 1 }, None),
        };
        let every = || Some(self.instances(&ty, budget)?.into_iter().map(|value| vec![value]).collect());
        let mut bound = Vec::new();
        let outcomes =
            offered.filter(|values| (1..=budget).contains(&values.len())).or_else(every).unwrap_or_else(|| {
                bound.extend((0..ty.cells()).map(|_| (terms.unknown("outcome", ty.cell()), self.sort(ty.cell()))));
                let guesses = self.guesses(stages, before, after).into_iter().take(budget - 1);
                guesses.chain([bound.iter().map(|&(symbol, _)| symbol).collect()]).collect::<Vec<_>>()
            });

        let count = outcomes.len();
        terms.any(outcomes.into_iter().enumerate().map(|(index, outcome)| {
            // What is offered faults if it does not fit, and a guess is just no instance.
            let fits = terms.all(outcome.iter().filter(|_| !bound.is_empty()).map(|&it| terms.within(it, ty.cell())));
            draft.frame.set(stage, outcome);
            let own = self.stage(stage, before, &draft.frame, terms.truth(false));
            let losses = self.losses(stage, own.faults, before, draft);
            let passes = terms.any(losses.iter().copied().chain([own.holds]));
            draft.losses.insert(stage, losses);
            let body = terms.all([fits, passes, self.can_pass(onward, before, draft, instances * count)]);
            terms.exists(if index + 1 == count { &bound } else { &[] }, body)
        }))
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
