//! Which stages of a system make up each of its parts, and which rule settles a variable.

use std::collections::HashSet;

use spin_lang::Span;
use spin_lang::module::{Choice, Command, ComponentId, Expr, ExprKind, Role, Stage, System, Time, Value, VarId};

use super::encode::{Frame, Scope};

/// The design's modules together, or one observer. Parts read only the design and themselves, so a query can leave
/// out any observer that it is not about.
pub(super) struct Part {
    pub(super) observer: Option<ComponentId>,
    /// The stages that make state 0.
    start: Vec<Stage>,
    /// Those of them that hold in every state.
    definitions: Vec<Stage>,
    step: Vec<Stage>,
}

impl Part {
    pub(super) fn new(system: &System, observer: Option<ComponentId>) -> Self {
        let is_own = |stage: &Stage| {
            let owner = match *stage {
                Stage::Fire(component) => Some(component),
                Stage::Settle(variable) => system[variable].owner,
            };
            owner.filter(|&owner| system[owner].is_observer) == observer
        };
        let start: Vec<_> = system.initial_order.iter().map(|&id| Stage::Settle(id)).filter(is_own).collect();
        let is_definition = |stage: &Stage| matches!(*stage, Stage::Settle(id) if system[id].role == Role::Define);
        let definitions = start.iter().copied().filter(is_definition).collect();
        Self { observer, start, definitions, step: system.step_order.iter().copied().filter(is_own).collect() }
    }

    /// The stages that make a state: by a step, as state 0, or as the first of a run that starts anywhere.
    pub(super) fn stages(&self, is_step: bool, from_start: bool) -> &[Stage] {
        match (is_step, from_start) {
            (true, _) => &self.step,
            (false, true) => &self.start,
            (false, false) => &self.definitions,
        }
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = VarId> + Clone {
        self.start.iter().filter_map(|&stage| if let Stage::Settle(id) = stage { Some(id) } else { None })
    }
}

/// Where a variable gets its value in a new state.
pub(super) enum Rule<'a> {
    Free,
    /// From the state before.
    Kept,
    /// From other variables of the new state.
    Follows(&'a Choice),
    /// From the command that this component fires, if that assigns it, or else from the state before.
    Commanded(ComponentId, &'a [Command]),
}

impl<'a> Rule<'a> {
    pub(super) fn of(system: &'a System, id: VarId, is_step: bool) -> Self {
        let variable = &system[id];
        match (variable.role, variable.owner) {
            (role, _) if !is_step || role == Role::Define => variable.value.as_ref().map_or(Self::Free, Self::Follows),
            (Role::Input, _) => Self::Free,
            (_, Some(owner)) if system[owner].transition.is_some() => Self::Commanded(owner, system[owner].commands()),
            _ => Self::Kept,
        }
    }

    /// The choices that it may come to.
    fn choices(&self, id: VarId) -> Vec<&'a Choice> {
        match self {
            Self::Free | Self::Kept => Vec::new(),
            Self::Follows(choice) => vec![choice],
            Self::Commanded(_, commands) => commands.iter().filter_map(|it| Some(&it.assignment(id)?.value)).collect(),
        }
    }
}

/// What settles a variable, once it is known which commands fire.
pub(super) enum Source<'a, T> {
    Anything,
    Value(&'a [T]),
    /// With the declaration or the assignment that makes it.
    Choice(&'a Choice, Scope<'a, T>, Span),
}

impl<'a, T: Clone> Source<'a, T> {
    /// `index` reads the position of a command from [`Frame::fired`]. If it cannot, there may be no answer.
    pub(super) fn of(
        system: &'a System,
        id: VarId,
        (before, after): (Option<&'a Frame<T>>, &'a Frame<T>),
        index: impl Fn(&T) -> Option<usize>,
    ) -> Option<Self> {
        let last = before.unwrap_or(after);
        Some(match Rule::of(system, id, before.is_some()) {
            Rule::Free => Self::Anything,
            Rule::Kept => Self::Value(&last.values[id.0]),
            Rule::Follows(choice) => Self::Choice(choice, Scope::new(after, after), system[id].span),
            Rule::Commanded(owner, commands) => {
                match commands.get(index(&after.fired[owner.0])?).and_then(|command| command.assignment(id)) {
                    Some(assignment) => Self::Choice(&assignment.value, Scope::new(last, after), assignment.span),
                    None => Self::Value(&last.values[id.0]),
                }
            }
        })
    }
}

/// The expressions that `stage` may evaluate, and the time at which they read the new state.
pub(super) fn operands(system: &System, stage: Stage, is_step: bool) -> (Vec<&Expr>, Time) {
    match stage {
        Stage::Fire(id) => (system[id].commands().iter().flat_map(|command| &command.guard).collect(), Time::Next),
        Stage::Settle(id) => {
            let rule = Rule::of(system, id, is_step);
            let time = if matches!(rule, Rule::Follows(_)) { Time::Current } else { Time::Next };
            (rule.choices(id).into_iter().flat_map(Choice::operands).collect(), time)
        }
    }
}

/// The stages whose outcomes `stage` looks at.
pub(super) fn needs(system: &System, stage: Stage, is_step: bool) -> Vec<Stage> {
    if is_step {
        return system.needs(stage);
    }
    let (operands, time) = operands(system, stage, is_step);
    operands.iter().flat_map(|operand| operand.reads(time)).map(Stage::Settle).collect()
}

/// The stages of `part` that may have no outcome, and those that they depend on. The others cannot keep a state from
/// being made. This is empty if every module has an `else` or a `true` guard, and no set can be empty.
pub(super) fn obstacles(system: &System, part: &Part, is_step: bool) -> Vec<Stage> {
    cone(system, part.stages(is_step, true), is_step, |stage| may_block(system, stage, is_step))
}

/// Those of `stages` that are `wanted`, and those that they depend on.
pub(super) fn cone(system: &System, stages: &[Stage], is_step: bool, wanted: impl Fn(Stage) -> bool) -> Vec<Stage> {
    let (mut needed, mut cone) = (HashSet::new(), Vec::new());
    for &stage in stages.iter().rev() {
        if wanted(stage) || needed.contains(&stage) {
            needed.extend(needs(system, stage, is_step));
            cone.push(stage);
        }
    }
    cone.reverse();
    cone
}

pub(super) fn may_block(system: &System, stage: Stage, is_step: bool) -> bool {
    match stage {
        Stage::Fire(id) => !system[id].commands().iter().any(|command| command.guard.as_ref().is_none_or(is_true)),
        Stage::Settle(id) => Rule::of(system, id, is_step).choices(id).into_iter().any(Choice::may_be_empty),
    }
}

fn is_true(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Constant(Value::Bool(true)))
}

/// Every expression in `system` that is no operand of another.
pub(super) fn expressions(system: &System) -> impl Iterator<Item = &Expr> {
    let commands = || system.components.iter().flat_map(|component| component.commands());
    let assigned = commands().flat_map(|command| &command.assignments).map(|assignment| &assignment.value);
    let choices = system.variables.iter().flat_map(|variable| &variable.value).chain(assigned);
    let axioms = system.components.iter().flat_map(|component| &component.axioms);
    choices.flat_map(Choice::operands).chain(commands().flat_map(|command| &command.guard)).chain(axioms)
}
