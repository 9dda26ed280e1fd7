//! The order in which the values of a state are worked out. A cycle has none, and is refused.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Choice, ComponentId, Role, Stage, System, Time, VarId};
use crate::{Diagnostics, Span};

impl System {
    pub(super) fn order(&mut self, diagnostics: &mut Diagnostics) {
        let ids = || (0..self.variables.len()).map(VarId);
        let settle: Vec<_> = ids().map(Stage::Settle).collect();
        let stages =
            [settle.clone(), (0..self.components.len()).map(|it| Stage::Fire(ComponentId(it))).collect()].concat();

        let initial =
            ids().map(|id| self[id].value.iter().flat_map(|it| reads(it, id, Time::Current)).map(|it| it.0).collect());
        match self.sort(&settle, &initial.collect::<Vec<_>>(), Time::Current) {
            Ok(order) => self.initial_order = order.into_iter().map(VarId).collect(),
            Err(cycle) => return self.refuse(&cycle, Time::Current, diagnostics),
        }
        let position = |stage| match stage {
            Stage::Settle(id) => id.0,
            Stage::Fire(id) => settle.len() + id.0,
        };
        let needs: Vec<_> = stages.iter().map(|&it| self.needs(it).into_iter().map(position).collect()).collect();
        match self.sort(&stages, &needs, Time::Next) {
            Ok(order) => {
                let is_needed = |stage: &Stage| !matches!(*stage, Stage::Fire(id) if self[id].transition.is_none());
                self.step_order = order.into_iter().map(|index| stages[index]).filter(is_needed).collect();
            }
            Err(cycle) => self.refuse(&cycle, Time::Next, diagnostics),
        }
    }

    /// The stages that must come before `stage` in a step.
    pub fn needs(&self, stage: Stage) -> Vec<Stage> {
        let (read, owner) = match stage {
            Stage::Fire(id) => {
                let guards = self[id].commands().iter().filter_map(|command| command.guard.as_ref());
                (guards.flat_map(|guard| guard.reads(Time::Next)).collect(), None)
            }
            Stage::Settle(id) => match (&self[id].value, self[id].owner) {
                (Some(value), _) if self[id].role == Role::Define => (reads(value, id, Time::Current), None),
                (_, owner) => {
                    let commands = owner.iter().flat_map(|&owner| self[owner].commands());
                    let assignments = commands.filter_map(|command| command.assignment(id));
                    (assignments.flat_map(|assignment| reads(&assignment.value, id, Time::Next)).collect(), owner)
                }
            },
        };
        read.into_iter().map(Stage::Settle).chain(owner.map(Stage::Fire)).collect()
    }

    /// Whether `id` is chosen at `time` by a predicate on other values of that state, as the last field of a record is.
    fn is_constrained(&self, id: VarId, time: Time) -> bool {
        let constrains = |choice: &Choice| matches!(choice, Choice::Such(_)) && !reads(choice, id, time).is_empty();
        let commands = self[id].owner.iter().flat_map(|&owner| self[owner].commands());
        match time {
            Time::Current => self[id].value.iter().any(constrains),
            Time::Next => commands.filter_map(|command| command.assignment(id)).any(|it| constrains(&it.value)),
        }
    }

    /// The indices of `stages`, each after those that it `needs`, or else a cycle of them.
    ///
    /// Guards come as early as they can, and free inputs as late. An engine that tries every input then repeats the
    /// least work. But a predicate on several values comes first of all, with what it needs, so that nothing else faults
    /// on values that it rules out.
    fn sort(&self, stages: &[Stage], needs: &[Vec<usize>], time: Time) -> Result<Vec<usize>, Vec<Stage>> {
        let mut users = vec![Vec::new(); stages.len()];
        for (user, needs) in needs.iter().enumerate() {
            needs.iter().for_each(|&need| users[need].push(user));
        }
        let is_predicate = |&index: &usize| matches!(stages[index], Stage::Settle(id) if self.is_constrained(id, time));
        let mut can_wait = vec![true; stages.len()];
        let mut urgent: Vec<_> = (0..stages.len()).filter(is_predicate).collect();
        while let Some(index) = urgent.pop() {
            if std::mem::take(&mut can_wait[index]) {
                urgent.extend(&needs[index]);
            }
        }
        let rank = |index: usize| {
            let class = match stages[index] {
                Stage::Fire(_) => 0,
                Stage::Settle(id) if self[id].role != Role::Input => 1,
                Stage::Settle(_) => 2 + usize::from(users[index].is_empty()),
            };
            Reverse((can_wait[index], class, index))
        };
        let mut waiting: Vec<_> = needs.iter().map(Vec::len).collect();
        let mut ready: BinaryHeap<_> = (0..stages.len()).filter(|&index| waiting[index] == 0).map(rank).collect();
        let mut order = Vec::new();
        while let Some(Reverse((.., index))) = ready.pop() {
            order.push(index);
            for &user in &users[index] {
                waiting[user] -= 1;
                if waiting[user] == 0 {
                    ready.push(rank(user));
                }
            }
        }

        let Some(mut at) = waiting.iter().position(|&count| count > 0) else { return Ok(order) };
        let mut path = indexmap::IndexSet::new();
        while path.insert(at) {
            at = *needs[at].iter().find(|&&need| waiting[need] > 0).expect("what waits, waits for something");
        }
        Err(path.into_iter().skip_while(|&index| index != at).map(|index| stages[index]).collect())
    }

    fn refuse(&self, cycle: &[Stage], time: Time, diagnostics: &mut Diagnostics) {
        let cite = |stage: &Stage| match *stage {
            Stage::Settle(id) if time == Time::Next => (format!("`next({})`", self[id].name), self[id].span),
            Stage::Settle(id) => (format!("`{}`", self[id].name), self[id].span),
            Stage::Fire(id) => {
                let span = self[id].transition.as_ref().map(|transition| transition.span).unwrap_or_default();
                (format!("the guards of `{}`", self[id].name), span)
            }
        };
        let (names, spans): (Vec<String>, Vec<Span>) = cycle.iter().map(cite).unzip();
        let through = if names.len() > 1 { format!(", through {}", names[1..].join(" and ")) } else { String::new() };
        let error = diagnostics.error(spans[0], format!("{} depends on itself{through}", names[0]));
        for &span in &spans[1..] {
            error.related(span, "this is on the cycle");
        }
        if time == Time::Next {
            error.help("read the current value of one of them instead");
        }
    }
}

/// The other variables that `choice` reads at the `time` at which it gives `target` its value.
fn reads(choice: &Choice, target: VarId, time: Time) -> Vec<VarId> {
    let read = choice.operands().into_iter().flat_map(|operand| operand.reads(time));
    read.filter(|&id| id != target || !matches!(choice, Choice::Such(_))).collect()
}
