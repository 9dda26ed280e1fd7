//! The stages of a step, or of state 0, as conditions on the states at its ends.

use easy_smt::SExpr;
use spin_lang::module::{Choice, ComponentId, Stage, Type, VarId};

use super::encode::{Encoder, Frame, Scope};
use super::rules::{Rule, Source};
use super::terms::Partial;

/// The state that a step leaves, or `None` if what is being made is the first.
pub(super) type Before<'a> = Option<&'a Frame<SExpr>>;

impl Encoder<'_> {
    /// What settles a variable, unless that depends on a command that is not known.
    pub(super) fn source<'f>(
        &'f self,
        id: VarId,
        before: Before<'f>,
        after: &'f Frame<SExpr>,
    ) -> Option<Source<'f, SExpr>> {
        Source::of(self.system, id, (before, after), |&fired| self.terms.get_usize(fired))
    }

    /// Whether `stage` leads to `after`, or faults. `stuck` says when an observer fires nothing.
    pub(super) fn stage(&self, stage: Stage, before: Before<'_>, after: &Frame<SExpr>, stuck: SExpr) -> Partial {
        let (terms, scope) = (self.terms, Scope::new(before.unwrap_or(after), after));
        let fires =
            |owner: ComponentId, index: usize| terms.equal(&[after.fired[owner.0]], &[terms.integer(index as i64)]);
        let id = match stage {
            Stage::Settle(id) => id,
            Stage::Fire(owner) => {
                let (enabled, faults) = self.guards(owner, &scope);
                let options = enabled.into_iter().chain([stuck]).enumerate();
                let holds = terms.any(options.map(|(index, enabled)| terms.all([fires(owner, index), enabled])));
                return Partial { holds, faults };
            }
        };
        let (value, ty) = (&after.values[id.0], self.system[id].ty.cell());
        let kept = || terms.equal(value, &before.expect("only a step keeps values").values[id.0]);
        match Rule::of(self.system, id, before.is_some()) {
            Rule::Free => terms.total(terms.truth(true)),
            Rule::Kept => terms.total(kept()),
            Rule::Follows(choice) => self.choice(choice, value, ty, &Scope::new(after, after)),
            Rule::Commanded(owner, commands) => {
                let assigned = commands.iter().enumerate().filter_map(|(index, command)| {
                    Some((fires(owner, index), self.choice(&command.assignment(id)?.value, value, ty, &scope)))
                });
                let assigned: Vec<_> = assigned.collect();
                let otherwise = terms.any(assigned.iter().map(|&(fires, _)| fires).chain([kept()]));
                let cases = assigned.iter().map(|&(fires, choice)| terms.implies(fires, choice.holds));
                let faults = terms.any(assigned.iter().map(|&(fires, choice)| terms.all([fires, choice.faults])));
                Partial { holds: terms.all(cases.chain([otherwise])), faults }
            }
        }
    }

    /// When each command of a component is enabled, and when any guard faults.
    pub(super) fn guards(&self, component: ComponentId, scope: &Scope<'_, SExpr>) -> (Vec<SExpr>, SExpr) {
        let (terms, mut enabled, mut faults) = (self.terms, Vec::new(), Vec::new());
        for command in self.system[component].commands() {
            let guard = match &command.guard {
                Some(guard) => self.condition(guard, scope),
                None => terms.total(terms.not(terms.any(enabled.clone()))),
            };
            enabled.push(guard.holds);
            faults.push(guard.faults);
        }
        (enabled, terms.any(faults))
    }

    /// Whether `choice` offers `value`, whose scalars are of type `ty`.
    fn choice(&self, choice: &Choice, value: &[SExpr], ty: &Type, scope: &Scope<'_, SExpr>) -> Partial {
        let terms = self.terms;
        let operands = choice.operands().into_iter().map(|operand| self.expr(operand, scope));
        let (values, faults): (Vec<_>, Vec<_>) = operands.map(|it| (it.value, it.faults)).unzip();
        // Only arithmetic can leave a type.
        let fits = |&scalar: &SExpr| if ty.is_integer() { terms.within(scalar, ty) } else { terms.truth(true) };
        let strays =
            terms.not(terms.all(values.iter().flatten().filter(|_| !matches!(choice, Choice::Such(_))).map(fits)));
        let (holds, strays) = match choice {
            Choice::Such(_) => (values[0][0], strays),
            Choice::Exactly(_) | Choice::OneOf(_) => {
                (terms.any(values.iter().map(|it| terms.equal(value, it))), strays)
            }
            Choice::Between(..) => {
                let (low, high) = (values[0][0], values[1][0]);
                let holds = terms.all([terms.at_most(low, value[0]), terms.at_most(value[0], high)]);
                (holds, terms.all([terms.at_most(low, high), strays]))
            }
        };
        Partial { holds, faults: terms.any(faults.into_iter().chain([strays])) }
    }
}
