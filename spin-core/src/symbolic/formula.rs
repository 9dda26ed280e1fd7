//! Formulas as claims. An invariant or any other safety formula becomes an observer, which every engine can take.

use spin_lang::Span;
use spin_lang::ltl::{Formula, Infix, Prefix};
use spin_lang::module::{Assignment, Binary, Choice, Command, Expr, ExprKind, Role, Stage, Time, Transition};
use spin_lang::module::{Type, Unary, Value};

use super::encode::{Frame, Scope};
use super::exact::{self, Closed, Number};
use super::plan::{Claim, Goal, Interest, Plan, Query};
use super::replay::{self, Run};
use crate::machine::error::ConfigError;
use crate::property::antecedents::antecedents;
use crate::property::automata::{Automaton, Monitor, TooLarge, holds_on_lasso};
use crate::report::Reason;

/// A monitor that takes more tests than this to write out is left to the explicit engine.
const MAX_TESTS: usize = 1 << 14;

/// A formula that only an infinite run can break.
pub(super) struct Liveness {
    pub(super) formula: Formula<usize>,
    /// It accepts the runs that break the formula.
    #[cfg_attr(not(feature = "bdd"), expect(dead_code, reason = "only decision diagrams look for cycles"))]
    pub(super) negation: Automaton,
    pub(super) propositions: Vec<Expr>,
}

impl Plan {
    pub(super) fn add_formula(&mut self, name: &str, formula: &Formula<Expr>) -> Result<(), ConfigError> {
        let claim = match invariant(formula, true) {
            Some(invariant) => Claim::Says(self.watch(name, invariant), true),
            None => self.temporal(name, formula)?,
        };
        let mut goals = vec![(claim, Interest::Property)];
        for (antecedent, is_nested) in antecedents(formula) {
            let text = antecedent.map(|it| self.system.quote(it.span)).to_string();
            let (label, never) = (format!("antecedent of {name}"), !antecedent.clone());
            let known = self.liveness.len();
            let (remark, words) = match (condition(antecedent), is_nested) {
                (Some(it), true) => (Ok(Claim::Says(self.watch(&label, it), false)), format!("`{text}` is never true")),
                (None, true) => {
                    (self.temporal(&label, &Formula::prefix(Prefix::Always, never)), format!("`{text}` is never true"))
                }
                (_, false) => (self.temporal(&label, &never), format!("no run satisfies `{text}`")),
            };
            match remark {
                // A safety formula must not come to need decision diagrams.
                Ok(Claim::Satisfies(_)) if claim.is_of_states() => self.liveness.truncate(known),
                remark => goals.extend(remark.ok().map(|it| (it, Interest::Antecedent(words)))),
            }
        }
        if !claim.is_of_states() && !self.assumptions.is_empty() {
            goals.push((self.add_liveness(name, Formula::Constant(false), Vec::new())?, Interest::Runs));
        }
        self.goals.extend(goals.into_iter().map(|(claim, interest)| Goal { name: name.to_owned(), claim, interest }));
        Ok(())
    }

    /// `frames` as a run, provided that the modules have it, and that it returns to the state at `cycle` and breaks the
    /// formula with this `index`. A finite run is bad however it goes on, so it is tried with its last state repeating.
    pub(super) fn judge_formula(
        &self,
        index: usize,
        frames: Vec<Frame<Number>>,
        cycle: Option<usize>,
    ) -> Result<Option<Run>, Reason> {
        let (Liveness { formula, propositions, .. }, last) = (&self.liveness[index], frames.len() - 1);
        let letters = Vec::from_iter(frames[..last + usize::from(cycle.is_none())].iter().map(|frame| {
            let holds = |it| matches!(exact::holds(it, &Scope::new(frame, frame), &mut Closed), Ok(true));
            propositions.iter().rev().fold(0, |letter, it| letter << 1 | u64::from(holds(it)))
        }));
        let (query, start) = (Query::from_start(Claim::NoRun, &self.assumptions, last), cycle.unwrap_or(last));
        let mut variables = query.parts().flat_map(|part| self.parts[part].variables());
        let returns =
            start < letters.len() && variables.all(|id| frames[start].values[id.0] == frames[last].values[id.0]);
        let run = replay::judge(self, &query, frames, &mut Closed)?;
        Ok(run.filter(|_| returns && !holds_on_lasso(formula, &letters, start)).map(|run| Run { cycle, ..run }))
    }

    /// An error if some goal is beyond a solver.
    pub(super) fn refuse_liveness(&self) -> Result<(), ConfigError> {
        let cause = "it is not a safety formula such as `[] (p -> X q)`. State it as an observer with a bound, or make \
            the system finite and enable the feature `bdd`";
        let goal = self.goals.iter().find(|goal| !goal.claim.is_of_states());
        goal.map_or(Ok(()), |goal| Err(ConfigError::Unsupported { name: goal.name.clone(), cause }))
    }

    fn temporal(&mut self, name: &str, formula: &Formula<Expr>) -> Result<Claim, ConfigError> {
        let mut propositions = Vec::<Expr>::new();
        let formula = formula.map(|proposition| {
            propositions.iter().position(|known| known.is_same(proposition)).unwrap_or_else(|| {
                propositions.push(proposition.clone());
                propositions.len() - 1
            })
        });
        if propositions.iter().any(may_fault) {
            let cause = "one of its propositions may divide by zero or leave an array. Name that with a `define`";
            return Err(ConfigError::Unsupported { name: name.to_owned(), cause });
        }
        let monitor = if propositions.len() > 64 { Err(TooLarge::Propositions) } else { Monitor::new(&formula) };
        let Some(monitor) = monitor.map_err(|cause| too_large(name, cause))? else {
            return self.add_liveness(name, formula, propositions);
        };
        let part = self.follow(name, &monitor, &propositions).ok_or_else(|| too_large(name, TooLarge::Automaton))?;
        Ok(Claim::Says(part, true))
    }

    fn add_liveness(
        &mut self,
        name: &str,
        formula: Formula<usize>,
        propositions: Vec<Expr>,
    ) -> Result<Claim, ConfigError> {
        let negation = Automaton::new(&!formula.clone()).map_err(|cause| too_large(name, cause))?;
        self.liveness.push(Liveness { formula, negation, propositions });
        Ok(Claim::Satisfies(self.liveness.len() - 1))
    }

    /// Adds an observer that does what `monitor` does, and gives its part. It has a state beyond the monitor's for "no".
    fn follow(&mut self, name: &str, monitor: &Monitor, propositions: &[Expr]) -> Option<usize> {
        let (broken, span) = (monitor.states(), propositions.first().map_or(Span::default(), |it| it.span));
        let ty = Type::Range { min: 0, max: broken.into() };
        let number = |kind| Expr { kind, ty: ty.clone(), span };
        let constant = |state: u32| number(ExprKind::Constant(Value::Int(state.into())));
        let choose = |test: Expr, no, yes| number(ExprKind::If(Box::new(test), Box::new(yes), Box::new(no)));
        let (leaf, mut budget) = (|state: Option<u32>| constant(state.unwrap_or(broken)), MAX_TESTS);
        let test = |index: usize, no, yes| choose(propositions[index].clone(), no, yes);
        let cases = (0..broken).map(|state| Some((state, monitor.spell(state, &mut budget, &leaf, &test)?)));
        let mut cases = cases.collect::<Option<Vec<_>>>()?;
        cases.push((broken, constant(broken)));

        let owner = self.add_observer(name);
        self.system.step_order.push(Stage::Fire(owner));
        let before = self.declare(owner, "before", Role::Local, ty.clone(), constant(monitor.initial()));
        let read = |id| number(ExprKind::Variable(id, Time::Current));
        while cases.len() > 1 {
            let halve = |pair: &[(u32, Expr)]| match pair {
                [(first, low), (second, high)] => {
                    (*first, choose(join(Binary::Less, read(before), constant(*second)), high.clone(), low.clone()))
                }
                _ => pair[0].clone(),
            };
            cases = cases.chunks(2).map(halve).collect();
        }
        let after = self.declare(owner, "after", Role::Define, ty.clone(), cases.remove(0).1);
        let assignments = vec![Assignment { target: before, value: Choice::Exactly(read(after)), span }];
        let commands = vec![Command { label: None, process: None, guard: None, assignments, span }];
        self.system.components[owner.0].transition = Some(Transition { commands, span });
        self.hidden.extend([before, after]);
        Some(self.conclude(owner, join(Binary::NotEqual, read(after), constant(broken))))
    }
}

fn too_large(name: &str, cause: TooLarge) -> ConfigError {
    ConfigError::TooLarge { name: name.to_owned(), cause: std::sync::Arc::new(cause) }
}

/// Whether the types in `expr` leave room for a fault.
pub(super) fn may_fault(expr: &Expr) -> bool {
    let is_risky = |expr: &Expr| match &expr.kind {
        ExprKind::Binary(Binary::Divide | Binary::Remainder, _, divisor) => {
            divisor.ty.bounds().is_none_or(|(min, max)| (min..=max).contains(&0))
        }
        ExprKind::Index(array, at) => !matches!(&array.ty, Type::Array { index, .. } if index.includes(&at.ty)),
        _ => false,
    };
    expr.find(&is_risky).is_some()
}

/// The condition that `formula`, or with `!positive` its negation, asks of every state, if that is all that it asks.
fn invariant(formula: &Formula<Expr>, positive: bool) -> Option<Expr> {
    match (formula, positive) {
        (Formula::Constant(_), _) => condition(formula).map(|it| signed(it, positive)),
        (Formula::Prefix(Prefix::Not, operand), _) => invariant(operand, !positive),
        (Formula::Prefix(Prefix::Always, operand), true) | (Formula::Prefix(Prefix::Eventually, operand), false) => {
            condition(operand).map(|it| signed(it, positive)).or_else(|| invariant(operand, positive))
        }
        (Formula::Infix(Infix::And, left, right), true) | (Formula::Infix(Infix::Or, left, right), false) => {
            Some(join(Binary::And, invariant(left, positive)?, invariant(right, positive)?))
        }
        _ => None,
    }
}

/// `formula` as an expression, if it has no temporal operator.
fn condition(formula: &Formula<Expr>) -> Option<Expr> {
    use spin_lang::ltl::Layer;
    let expr = formula.try_fold(|layer| match layer {
        Layer::Constant(value) => {
            Ok(Expr { kind: ExprKind::Constant(Value::Bool(value)), ty: Type::Bool, span: Span::default() })
        }
        Layer::Proposition(expr) => Ok(expr.clone()),
        Layer::Prefix(Prefix::Not, operand) => Ok(signed(operand, false)),
        Layer::Infix(Infix::And, left, right) => Ok(join(Binary::And, left, right)),
        Layer::Infix(Infix::Or, left, right) => Ok(join(Binary::Or, left, right)),
        Layer::Infix(Infix::Implies, left, right) => Ok(join(Binary::Implies, left, right)),
        Layer::Infix(Infix::Iff, left, right) => Ok(join(Binary::Equal, left, right)),
        _ => Err(()),
    });
    expr.ok()
}

fn signed(expr: Expr, positive: bool) -> Expr {
    if positive {
        expr
    } else {
        Expr { span: expr.span, kind: ExprKind::Unary(Unary::Not, Box::new(expr)), ty: Type::Bool }
    }
}

fn join(operator: Binary, left: Expr, right: Expr) -> Expr {
    Expr { span: left.span, kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), ty: Type::Bool }
}
