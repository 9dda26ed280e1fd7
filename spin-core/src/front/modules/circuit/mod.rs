//! A [`System`] of modules compiled to closures: what its first states are, and what follows a state.
//!
//! This is the only explicit stepper for modules. A model made of them runs one circuit, and each observer or monitor
//! runs another, of [`System::of_observer`], whose inputs are *given*.
//!
//! A state is a row of *cells*, each an [ordinal](Type::bounds) in an `i64`. An array is its elements side by side.
//! Arithmetic is checked, so an `int` that outgrows a cell never wraps: it leaves the check incomplete.

mod code;
mod run;
mod salvage;
mod wide;

use std::ops::Range;
use std::sync::Arc;

use spin_lang::Span;
use spin_lang::module::{Choice, ComponentId, Expr, Role, Stage, System, Type, Value, VarId};

use self::code::{Code, Compiler};
pub(crate) use self::run::{Outlet, Registers, SitedFault};
pub(crate) use self::salvage::Salvage;
use crate::machine::fault::Fault;

/// The most values that one step may try: for its inputs, sets and commands together, or for one quantifier.
pub(super) const MAX_CHOICES: usize = 1 << 24;

/// A compiled system.
pub(crate) struct Circuit {
    pub(crate) system: Arc<System>,
    /// Where the cells of each variable start, and then how many there are in all.
    offsets: Vec<usize>,
    /// The cells of two states, and those that expressions work in.
    size: usize,
    start: Program,
    step: Program,
}

/// Operations that fill in the next state, in an order that works.
pub(crate) type Program = Vec<Arc<Op>>;

pub(crate) enum Op {
    /// Picks a command. An `else` has no guard.
    Fire {
        component: ComponentId,
        guards: Vec<(Option<Code>, Span)>,
        never_blocks: bool,
    },
    /// Gives a variable a value: by the rule for the command that `by` has fired, or with none, by the only rule.
    /// With no such rule it keeps its value.
    Settle {
        target: Target,
        by: Option<ComponentId>,
        rules: Vec<Option<(Rule, Span)>>,
    },
    Axiom(Code, Span),
}

pub(crate) struct Target {
    id: VarId,
    /// In the next state, as indices into the registers.
    cells: Range<usize>,
    /// What a cell may hold.
    min: i64,
    max: i64,
    is_array: bool,
}

/// A [`Choice`], compiled. The code for an array gives the index of its first cell.
pub(crate) enum Rule {
    Exactly(Code),
    OneOf(Vec<Code>),
    Between(Code, Code),
    /// Every value that passes the test, if there is one.
    Such(Option<Code>),
}

/// A condition on one state.
pub(crate) struct Condition {
    code: Code,
    size: usize,
    /// The variables that must be in the current state before it is asked.
    pub(crate) reads: Vec<VarId>,
}

impl Circuit {
    /// Compiles `system`. Whoever runs it puts the `given` variables into the next state first, and they are not
    /// checked against their types. Other inputs and parameters take every value.
    ///
    /// # Errors
    /// What the explicit engine cannot run, in words.
    pub(crate) fn new(system: Arc<System>, given: &[VarId]) -> Result<Self, String> {
        if let Some(function) = system.functions.first() {
            return Err(format!("`{}` is an uninterpreted function, which only a solver can handle", function.name));
        }
        if let Some(it) = system.variables.iter().find(|it| matches!(it.ty.cell(), Type::Real | Type::Sort(_))) {
            return Err(format!("`{}` is `{}`, which only a solver can handle", it.name, it.ty));
        }
        let mut offsets = vec![0];
        for variable in &system.variables {
            offsets.push(offsets[offsets.len() - 1] + variable.ty.cells());
        }
        let mut circuit = Self { system, offsets, size: 0, start: Vec::new(), step: Vec::new() };

        let (system, mut compiler) = (&*circuit.system, Compiler::new(&circuit));
        let (mut start, mut step) = (Vec::new(), Vec::new());
        // The axioms come as soon as the parameters have values, so that nothing faults on one that they rule out.
        let made = system.initial_order.iter().copied().filter(|id| !given.contains(id));
        let (parameters, others): (Vec<_>, Vec<_>) = made.partition(|&id| system[id].role == Role::Parameter);
        for id in parameters {
            start.push(Arc::new(circuit.within_state(id, &mut compiler)?));
        }
        for axiom in system.components.iter().flat_map(|component| &component.axioms) {
            start.push(Arc::new(Op::Axiom(compiler.of_next_state(|it| it.expr(axiom))?, axiom.span)));
        }
        for id in others {
            start.push(Arc::new(circuit.within_state(id, &mut compiler)?));
        }
        for stage in system.step_order.iter().filter(|it| !matches!(it, Stage::Settle(id) if given.contains(id))) {
            step.push(Arc::new(circuit.stage(*stage, &mut compiler)?));
        }
        (circuit.size, circuit.start, circuit.step) = (compiler.size, start, step);
        Ok(circuit)
    }

    /// How many cells a state has.
    pub(crate) fn width(&self) -> usize {
        self.offsets[self.offsets.len() - 1]
    }

    /// The cells of a variable within a state.
    pub(crate) fn cells(&self, id: VarId) -> Range<usize> {
        self.offsets[id.0]..self.offsets[id.0 + 1]
    }

    /// The value of a variable in `state`.
    pub(crate) fn value(&self, id: VarId, state: &[i64]) -> Value {
        self.system[id].ty.assemble(&state[self.cells(id)])
    }

    /// The scratch space that one thread needs.
    pub(crate) fn registers(&self) -> Registers {
        Registers::new(self.width(), self.size, self.system.components.len())
    }

    /// Gives `outlet` each state 0, as the next state of the registers.
    pub(crate) fn start(&self, registers: &mut Registers, outlet: &mut Outlet<'_>) {
        self.run(&self.start, registers, outlet);
    }

    /// Gives `outlet` each state that follows the current one of the registers.
    pub(crate) fn step(&self, registers: &mut Registers, outlet: &mut Outlet<'_>) {
        self.run(&self.step, registers, outlet);
    }

    /// The `wanted` stages of a step.
    pub(super) fn part_of_step(&self, wanted: impl Fn(Stage) -> bool) -> Program {
        self.step.iter().filter(|op| op.stage().is_some_and(&wanted)).cloned().collect()
    }

    /// The stages of the start that settle the `wanted` variables, and if `has_axioms`, those that test the axioms.
    pub(crate) fn part_of_start(&self, wanted: impl Fn(Stage) -> bool, has_axioms: bool) -> Program {
        self.start.iter().filter(|op| op.stage().map_or(has_axioms, &wanted)).cloned().collect()
    }

    pub(crate) fn condition(&self, expr: &Expr) -> Result<Condition, String> {
        let mut compiler = Compiler::new(self);
        let (code, reads) = (compiler.expr(expr)?, expr.reads(spin_lang::module::Time::Current));
        Ok(Condition { code, size: compiler.size, reads })
    }

    fn stage(&self, stage: Stage, compiler: &mut Compiler<'_>) -> Result<Op, String> {
        let id = match stage {
            Stage::Settle(id) if matches!(self.system[id].role, Role::Input | Role::Define) => {
                return self.within_state(id, compiler);
            }
            Stage::Settle(id) => id,
            Stage::Fire(id) => {
                let guards = self.system[id].commands().iter().map(|command| {
                    Ok((command.guard.as_ref().map(|guard| compiler.expr(guard)).transpose()?, command.span))
                });
                let guards = guards.collect::<Result<_, String>>()?;
                return Ok(Op::Fire { component: id, guards, never_blocks: self.system[id].is_observer });
            }
        };
        let by = self.system[id].owner;
        let rules = by.iter().flat_map(|&owner| self.system[owner].commands()).map(|command| {
            command.assignment(id).map(|it| Ok((self.rule(id, Some(&it.value), compiler)?, it.span))).transpose()
        });
        Ok(Op::Settle { target: self.target(id), by, rules: rules.collect::<Result<_, String>>()? })
    }

    /// Settles a variable from the rest of its own state.
    fn within_state(&self, id: VarId, compiler: &mut Compiler<'_>) -> Result<Op, String> {
        let rule = compiler.of_next_state(|compiler| self.rule(id, self.system[id].value.as_ref(), compiler))?;
        Ok(Op::Settle { target: self.target(id), by: None, rules: vec![Some((rule, self.system[id].span))] })
    }

    fn rule(&self, id: VarId, choice: Option<&Choice>, compiler: &mut Compiler<'_>) -> Result<Rule, String> {
        let mut stored = |value| {
            // A value that outgrows a cell has left any range, which is the model's fault and not a limit of ours.
            let system = self.system.clone();
            compiler.narrowed(value, move |value| match system[id].ty {
                Type::Range { .. } => Fault::out_of_range(&system[id], &Value::Int(value)),
                _ => Fault::Overflow,
            })
        };
        let test = match choice {
            Some(Choice::Exactly(value)) => return stored(value).map(Rule::Exactly),
            Some(Choice::OneOf(values)) => return values.iter().map(stored).collect::<Result<_, _>>().map(Rule::OneOf),
            Some(Choice::Between(low, high)) => return Ok(Rule::Between(compiler.expr(low)?, compiler.expr(high)?)),
            Some(Choice::Such(test)) => Some(compiler.expr(test)?),
            None => None,
        };
        let (name, ty) = (&self.system[id].name, &self.system[id].ty);
        if !(1..=MAX_CHOICES).contains(&combinations([ty])) {
            return Err(format!("`{name}` can take any value of `{ty}`, and only a solver can try so many"));
        }
        Ok(Rule::Such(test))
    }

    fn target(&self, id: VarId) -> Target {
        let (ty, cells) = (&self.system[id].ty, self.cells(id));
        let (min, max) = ty.cell().bounds().unwrap_or((if *ty.cell() == Type::Nat { 0 } else { i64::MIN }, i64::MAX));
        let cells = cells.start + self.width()..cells.end + self.width();
        Target { id, cells, min, max, is_array: matches!(ty, Type::Array { .. }) }
    }
}

/// How many ways there are to give each of `types` a value, up to `usize::MAX`, or 0 if they cannot be listed.
pub(crate) fn combinations<'a>(types: impl IntoIterator<Item = &'a Type>) -> usize {
    types.into_iter().map(|ty| ty.cell().count().saturating_pow(ty.cells() as u32)).fold(1, usize::saturating_mul)
}

impl Op {
    fn stage(&self) -> Option<Stage> {
        match self {
            Self::Fire { component, .. } => Some(Stage::Fire(*component)),
            Self::Settle { target, .. } => Some(Stage::Settle(target.id)),
            Self::Axiom(..) => None,
        }
    }
}

impl Condition {
    /// Whether it holds in the current state of the registers.
    pub(crate) fn holds(&self, registers: &mut Registers) -> Result<bool, Fault> {
        registers.cells.resize(registers.cells.len().max(self.size), 0);
        let value = (self.code)(registers);
        registers.fault.take().map_or(Ok(value != 0), Err)
    }
}
