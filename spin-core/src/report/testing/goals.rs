//! What tests are to reach. Every goal is a condition on one state, so that all engines take them alike.

use spin_lang::Span;
use spin_lang::module::{
    Assignment, Binary, Choice, ComponentId, Expr, ExprKind, Role, Stage, System, Time, Type, Value, VarId, Variable,
};

use crate::machine::error::ConfigError;
use crate::machine::state::Predicate;
use crate::property::reader::Proposition;

/// A condition that some test is to make true.
pub struct TestGoal {
    pub(crate) name: String,
    pub(crate) condition: Proposition,
}

impl TestGoal {
    /// A condition in Rust, which only the explicit engine can look for.
    pub fn of_predicate(name: &str, predicate: Predicate) -> Self {
        Self { name: name.to_owned(), condition: Proposition::new(name, predicate) }
    }

    /// That the `bool` of this name is true.
    ///
    /// # Errors
    /// If `system` has none.
    pub fn of_variable(system: &System, name: &str) -> Result<Self, ConfigError> {
        let bools = || system.visible().filter(|(_, variable)| variable.ty == Type::Bool);
        match bools().find(|(_, variable)| &*variable.name == name) {
            Some((id, _)) => Ok(Self::equality(system, name.to_owned(), id, Value::Bool(true))),
            None => {
                let known = bools().map(|(_, variable)| variable.name.to_string()).collect();
                Err(ConfigError::Unknown { what: "boolean variable", name: name.to_owned(), known })
            }
        }
    }

    /// One for each control location: each variant of each output or local that is an enumeration.
    pub fn of_locations(system: &System) -> Vec<Self> {
        let is_control = |it: &Variable| matches!((it.role, &it.ty), (Role::Output | Role::Local, Type::Enum(_)));
        let goals = system.visible().filter(|(_, variable)| is_control(variable)).flat_map(|(id, it)| {
            it.ty.values().map(move |value| Self::equality(system, format!("{} == {value}", it.name), id, value))
        });
        goals.collect()
    }

    /// One for each command. Each module gains a local that numbers the command which it fired last, from 1.
    pub fn of_commands(system: &mut System) -> Vec<Self> {
        let mut goals = Vec::new();
        for owner in (0..system.components.len()).map(ComponentId) {
            let Some(id) = record_commands(system, owner) else { continue };
            for (number, command) in (1..).zip(system[owner].commands()) {
                let name = match &command.label {
                    Some(label) => format!("{}.{label}", system[owner].name),
                    None => format!("command {number} of {}, `{}`", system[owner].name, system.quote(command.span)),
                };
                goals.push(Self::equality(system, name, id, Value::Int(number)));
            }
        }
        goals
    }

    fn equality(system: &System, name: String, id: VarId, value: Value) -> Self {
        let Variable { ty, span, .. } = &system[id];
        let operand = |kind| Box::new(Expr { kind, ty: ty.clone(), span: *span });
        let (variable, value) = (operand(ExprKind::Variable(id, Time::Current)), operand(ExprKind::Constant(value)));
        let condition = Expr { kind: ExprKind::Binary(Binary::Equal, variable, value), ty: Type::Bool, span: *span };
        Self { name, condition: Proposition::from_modules(system, condition) }
    }
}

fn record_commands(system: &mut System, owner: ComponentId) -> Option<VarId> {
    let (id, component) = (VarId(system.variables.len()), &mut system.components[owner.0]);
    let transition = component.transition.as_mut().filter(|_| !component.is_observer)?;
    let (ty, span) = (Type::Range { min: 0, max: transition.commands.len() as i64 }, transition.span);
    let number =
        |value, span: Span| Choice::Exactly(Expr { kind: ExprKind::Constant(Value::Int(value)), ty: ty.clone(), span });
    for (value, command) in (1..).zip(&mut transition.commands) {
        command.assignments.push(Assignment { target: id, value: number(value, span), span });
    }
    let (name, value) = (format!("{}:command", component.name).into(), Some(number(0, span)));
    system.variables.push(Variable { name, ty, role: Role::Local, value, owner: Some(owner), span });
    system.initial_order.push(id);
    let fire = system.step_order.iter().position(|&stage| stage == Stage::Fire(owner))?;
    system.step_order.insert(fire + 1, Stage::Settle(id));
    Some(id)
}
