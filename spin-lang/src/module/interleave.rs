//! Asynchronous composition, as SAL's `[]`: the modules that take turns become one that has all their commands.

use super::{Binary, ComponentId, Expr, ExprKind, System, Transition, Type, Unary, Value};
use crate::Span;

impl System {
    /// Gives the first of `members` the commands and variables of them all.
    pub(super) fn interleave(&mut self, members: &[ComponentId]) {
        let Some(&first) = members.first() else { return };
        let mut merged = None::<Transition>;
        for &member in members {
            let component = &mut self.components[member.0];
            let Some(mut transition) = component.transition.take() else { continue };
            let guards = Vec::from_iter(transition.commands.iter().filter_map(|it| it.guard.clone()));
            for command in &mut transition.commands {
                command.guard.get_or_insert_with(|| none_of(&guards, command.span));
                command.label = command.label.take().map(|label| format!("{}.{label}", component.name).into());
                command.process = Some(component.name.clone());
            }
            merged
                .get_or_insert(Transition { commands: Vec::new(), ..transition })
                .commands
                .extend(transition.commands);
        }
        let name = Vec::from_iter(members.iter().map(|&it| &*self[it].name)).join("|");
        let component = &mut self.components[first.0];
        component.name = name.into();
        component.transition = merged;
        let owners = self.variables.iter_mut().filter_map(|it| it.owner.as_mut());
        owners.filter(|owner| members.contains(owner)).for_each(|owner| *owner = first);
    }
}

fn none_of(guards: &[Expr], span: Span) -> Expr {
    let (low, high) = guards.split_at(guards.len() / 2);
    let kind = match guards {
        [] => ExprKind::Constant(Value::Bool(true)),
        [only] => ExprKind::Unary(Unary::Not, Box::new(only.clone())),
        _ => ExprKind::Binary(Binary::And, Box::new(none_of(low, span)), Box::new(none_of(high, span))),
    };
    Expr { kind, ty: Type::Bool, span }
}
