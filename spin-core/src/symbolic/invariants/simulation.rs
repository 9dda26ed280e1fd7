//! Random runs, whose states rule out most candidates without a query. A wrong state here could only cost a proof.

use fastrand::Rng;
use spin_lang::module::{Choice, Stage, Type};

use super::templates::constants;
use crate::symbolic::encode::Frame;
use crate::symbolic::exact::{self, Closed, Number};
use crate::symbolic::plan::{Claim, Plan, Query};
use crate::symbolic::replay::{Judge, says_yes};
use crate::symbolic::rules::Source;

const RUNS: usize = 8;
const STEPS: usize = 24;

/// How often a step is tried before its run is given up.
const TRIES: usize = 24;

/// Some states that runs reach while they keep the assumptions.
pub(super) fn states(plan: &Plan, is_over: impl Fn() -> bool) -> Vec<Frame<Number>> {
    if plan.has_uninterpreted() {
        return Vec::new();
    }
    let (mut world, mut states) = (Closed, Vec::new());
    let mut walk = Walk { plan, judge: Judge::new(plan, &mut world), rng: Rng::with_seed(0), numbers: constants(plan) };
    for run in 0..RUNS {
        let mut last = None;
        for _ in (0..STEPS).take_while(|_| !is_over()) {
            // Every other run holds its inputs for long, which is what it takes to fill a counter.
            last = (0..TRIES).find_map(|tries| walk.step(last.as_ref(), run % 2 == 1 && tries == 0));
            let Some(state) = &last else { break };
            states.push(state.clone());
        }
    }
    states
}

struct Walk<'a> {
    plan: &'a Plan,
    judge: Judge<'a>,
    rng: Rng,
    numbers: Vec<Number>,
}

impl Walk<'_> {
    fn step(&mut self, before: Option<&Frame<Number>>, holds_inputs: bool) -> Option<Frame<Number>> {
        let Plan { system, parts, assumptions, flags, .. } = self.plan;
        let values = system.variables.iter().map(|it| vec![Number::default(); it.ty.cells()]).collect();
        let mut after = Frame { values, fired: vec![Number::default(); system.components.len()] };
        for &stage in parts.iter().flat_map(|part| part.stages(before.is_some(), true)) {
            let mut outcomes = self.outcomes(stage, before, &after, holds_inputs)?;
            self.rng.shuffle(&mut outcomes);
            let is_made = outcomes.into_iter().any(|outcome| {
                after.set(stage, outcome);
                matches!(self.judge.allows(stage, before, &after), Ok(true))
            });
            match stage {
                _ if is_made => {}
                Stage::Fire(id) if system[id].is_observer => after.set(stage, vec![exact::number(u64::MAX)]),
                _ => return None,
            }
        }
        let query = Query::from_start(Claim::NoRun, assumptions, 0);
        let keeps_axioms = before.is_some() || matches!(self.judge.axioms(&query, &after), Ok(true));
        (keeps_axioms && assumptions.iter().all(|&part| says_yes(flags[part], &after))).then_some(after)
    }

    fn outcomes(
        &mut self,
        stage: Stage,
        before: Option<&Frame<Number>>,
        after: &Frame<Number>,
        holds_inputs: bool,
    ) -> Option<Vec<Vec<Number>>> {
        let system = &self.plan.system;
        let id = match stage {
            Stage::Fire(id) => {
                return Some((0..system[id].commands().len() as u64).map(|it| vec![exact::number(it)]).collect());
            }
            Stage::Settle(id) => id,
        };
        let ty = &system[id].ty;
        Some(match (self.judge.source(id, before, after), before) {
            (Source::Value(kept), _) => vec![kept.to_vec()],
            (Source::Anything, Some(before)) if holds_inputs && self.rng.u8(..16) > 0 => {
                vec![before.values[id.0].clone()]
            }
            (Source::Anything, _) => vec![self.value(ty)],
            (Source::Choice(Choice::Such(_), ..), _) => (0..TRIES).map(|_| self.value(ty)).collect(),
            (Source::Choice(choice, scope, _), _) => self.judge.operands(choice, &scope).ok()?,
        })
    }

    /// A value of `ty`. A number is most often near one that the model mentions.
    fn value(&mut self, ty: &Type) -> Vec<Number> {
        let cell = ty.cell();
        let scalar = |_| {
            let base = self.rng.choice(&self.numbers).cloned().unwrap_or_default();
            let near = match cell {
                Type::Real => base * exact::number(self.rng.i8(-8..=8)) / exact::number(8),
                _ => {
                    base.trunc() * exact::number(if self.rng.u8(..4) == 0 { -1 } else { 1 })
                        + exact::number(self.rng.i8(-1..=1))
                }
            };
            match cell.bounds() {
                Some((min, max)) if cell.count() < 16 || !exact::is_within(&near, cell) => {
                    exact::number(self.rng.i64(min..=max))
                }
                _ if exact::is_within(&near, cell) => near,
                _ => -near,
            }
        };
        (0..ty.cells()).map(scalar).collect()
    }
}
