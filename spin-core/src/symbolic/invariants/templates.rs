//! The candidates for invariants: `premise => measure <= threshold`, and `premise => condition`.
//!
//! Two bounds make an equality. Thresholds are the model's own numbers and a few near each, so a bound can be weakened only
//! so often before it is dropped.

use std::collections::{BTreeSet, HashSet};

use easy_smt::SExpr;
use num_traits::{Signed, ToPrimitive};
use spin_lang::module::{Binary, Expr, ExprKind, Role, Time, Type, VarId};

use crate::symbolic::encode::{Encoder, Frame, Scope};
use crate::symbolic::exact::{self, Closed, Number};
use crate::symbolic::formula::may_fault;
use crate::symbolic::plan::Plan;
use crate::symbolic::rules;

/// How many numbers take part in pairs, and in triples, and how many conditions in implications.
const MAX_PAIRED: usize = 16;
const MAX_TRIPLED: usize = 6;
const MAX_PREMISES: usize = 48;

/// How many of the model's numbers give thresholds.
const MAX_CONSTANTS: usize = 24;

/// About how many bounds may have a premise.
const MAX_GUARDED: usize = 4000;

/// Which templates are used. Each has those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Richness {
    /// Bounds on each number, and conditions by themselves.
    Bounds,
    /// Bounds on sums and differences, of numbers and of their magnitudes, and implications between conditions.
    Relations,
    /// Bounds under a condition.
    Guarded,
}

/// One scalar of a variable.
type Cell = (VarId, usize);

enum Condition<'a> {
    Is(Cell, i64),
    IsEven(Cell),
    Comparison(&'a Expr),
}

/// A sum of numbers of one sort, each with whether it is subtracted.
struct Measure {
    addends: Vec<(Cell, bool)>,
    of_magnitudes: bool,
    is_real: bool,
}

/// A condition by its index, and the value that it has.
type Literal = (usize, bool);

/// What has been true in every state so far in which a premise was.
struct Row {
    premise: Option<Literal>,
    /// For each condition, whether it has been false, and true.
    seen: Vec<[bool; 2]>,
    /// For the first so many measures, the index of the least threshold that they have kept to.
    bounds: Vec<usize>,
    has_held: bool,
}

pub(super) struct Candidates<'a> {
    plan: &'a Plan,
    conditions: Vec<Condition<'a>>,
    measures: Vec<Measure>,
    /// In rising order: for integers, and for reals.
    thresholds: [Vec<Number>; 2],
    /// The first has no premise.
    rows: Vec<Row>,
}

/// The magnitudes of the numbers that the model mentions, and 0 and 1.
pub(super) fn constants(plan: &Plan) -> Vec<Number> {
    let mut found = indexmap::IndexSet::from([exact::number(0), exact::number(1)]);
    for root in rules::expressions(&plan.system) {
        root.walk(&mut |expr| match &expr.kind {
            ExprKind::Constant(value) if expr.ty.is_integer() || expr.ty == Type::Real => {
                found.insert(exact::literal(value, &expr.ty).abs());
            }
            _ => {}
        });
    }
    let ranges = plan.system.variables.iter().map(|it| it.ty.cell()).filter(|ty| ty.is_integer());
    found.extend(ranges.filter_map(Type::bounds).flat_map(|(min, max)| [min, max]).map(|it| exact::number(it).abs()));
    found.into_iter().take(MAX_CONSTANTS).collect()
}

impl<'a> Candidates<'a> {
    /// The strongest candidates over `variables`.
    pub(super) fn new(plan: &'a Plan, variables: &[VarId], richness: Richness) -> Self {
        let system = &plan.system;
        // What a state remembers comes first, since the lists are cut short.
        let mut ranked = Vec::from_iter(variables.iter().copied().filter(|&id| system[id].role != Role::Input));
        ranked.sort_by_key(|&id| system[id].role == Role::Define);
        let cells = Vec::from_iter(ranked.iter().flat_map(|&id| (0..system[id].ty.cells()).map(move |at| (id, at))));
        let (conditions, measures) = (conditions(plan, variables, &cells), measures(plan, &cells, richness));

        let premises = if richness == Richness::Bounds { 0 } else { conditions.len().min(MAX_PREMISES) };
        let guarded =
            if richness == Richness::Guarded { measures.len().min(MAX_GUARDED / (2 * premises + 1)) } else { 0 };
        let row = |premise, conditions: usize, measures: usize| Row {
            premise,
            seen: vec![[false; 2]; conditions],
            bounds: vec![0; measures],
            has_held: false,
        };
        let mut rows = vec![row(None, conditions.len(), measures.len())];
        // An implication is also its contrapositive, so a premise speaks only of the conditions before it.
        rows.extend((0..premises).flat_map(|at| [true, false].map(|value| row(Some((at, value)), at, guarded))));

        let (mut integers, mut reals, one) = (BTreeSet::new(), BTreeSet::new(), exact::number(1));
        for constant in constants(plan) {
            let whole = constant.trunc();
            integers
                .extend([&whole - &one, &whole + &one, &whole + &whole, whole].into_iter().flat_map(|it| [-&it, it]));
            reals.extend((1..=3).map(|times| &constant * exact::number(times)).flat_map(|it| [-&it, it]));
        }
        Self { plan, conditions, measures, thresholds: [integers, reals].map(Vec::from_iter), rows }
    }

    /// Makes them all true of `state`, but for what rounding hides. Says whether that took a change.
    pub(super) fn weaken(&mut self, state: &Frame<Number>) -> bool {
        let rounded = |number: &Number| number.to_f64().unwrap_or(f64::NAN);
        self.weaken_as(state, rounded, |threshold| rounded(threshold) + 1e-9)
    }

    /// The same with nothing hidden, which takes far longer.
    pub(super) fn weaken_exactly(&mut self, state: &Frame<Number>) -> bool {
        self.weaken_as(state, Number::clone, Number::clone)
    }

    fn weaken_as<T: Signed + PartialOrd>(
        &mut self,
        state: &Frame<Number>,
        number: impl Fn(&Number) -> T,
        threshold: impl Fn(&Number) -> T,
    ) -> bool {
        let read = |(id, at): Cell| &state.values[id.0][at];
        let truths = Vec::from_iter(self.conditions.iter().map(|condition| match *condition {
            Condition::Is(cell, value) => *read(cell) == exact::number(value),
            Condition::IsEven(cell) => !read(cell).numer().bit(0),
            Condition::Comparison(expr) => {
                matches!(exact::holds(expr, &Scope::new(state, state), &mut Closed), Ok(true))
            }
        }));
        let thresholds = self.thresholds.each_ref().map(|all| Vec::from_iter(all.iter().map(&threshold)));
        let ranks = Vec::from_iter(self.measures.iter().map(|measure| {
            let value = measure.addends.iter().fold(T::zero(), |sum, &(cell, is_subtracted)| {
                let addend = if measure.of_magnitudes { number(read(cell)).abs() } else { number(read(cell)) };
                if is_subtracted { sum - addend } else { sum + addend }
            });
            thresholds[usize::from(measure.is_real)].partition_point(|it| *it < value)
        }));

        let mut has_changed = false;
        for row in self.rows.iter_mut().filter(|row| row.premise.is_none_or(|(at, value)| truths[at] == value)) {
            has_changed |= !std::mem::replace(&mut row.has_held, true);
            for (seen, &truth) in row.seen.iter_mut().zip(&truths) {
                has_changed |= !std::mem::replace(&mut seen[usize::from(truth)], true);
            }
            for (bound, &rank) in row.bounds.iter_mut().zip(&ranks).filter(|(bound, rank)| **bound < **rank) {
                *bound = rank;
                has_changed = true;
            }
        }
        has_changed
    }

    /// The candidates, said of `frame`. One that follows at once from another is left out.
    pub(super) fn terms(&self, encoder: &Encoder<'_>, frame: &Frame<SExpr>) -> Vec<SExpr> {
        let (terms, always) = (encoder.terms, &self.rows[0]);
        if !always.has_held {
            return vec![terms.truth(false)];
        }
        let (read, ty) = (|(id, at): Cell| frame.values[id.0][at], |(id, _): Cell| self.plan.system[id].ty.cell());
        let truths = Vec::from_iter(self.conditions.iter().map(|condition| match *condition {
            Condition::Is(cell, _) if *ty(cell) == Type::Bool => read(cell),
            Condition::Is(cell, value) => terms.eq(read(cell), terms.integer(value)),
            Condition::IsEven(cell) => {
                terms.eq(terms.call("int-remainder", [read(cell), terms.integer(2)]), terms.integer(0))
            }
            Condition::Comparison(expr) => encoder.condition(expr, &Scope::new(frame, frame)).holds,
        }));
        let literal = |(at, value): Literal| if value { truths[at] } else { terms.not(truths[at]) };
        let bound = |measure: &Measure, rank: usize| {
            let threshold = self.thresholds[usize::from(measure.is_real)].get(rank)?;
            let (sort, abs) = if measure.is_real { (&Type::Real, "real-abs") } else { (&Type::Int, "int-abs") };
            // People write `x >= 1`, not `-x <= -1`.
            let is_lower = measure.addends[0].1;
            let addend = |cell| if measure.of_magnitudes { terms.call(abs, [read(cell)]) } else { read(cell) };
            let sum = measure.addends[1..].iter().fold(addend(measure.addends[0].0), |sum, &(cell, is_subtracted)| {
                if is_subtracted == is_lower { terms.plus(sum, addend(cell)) } else { terms.sub(sum, addend(cell)) }
            });
            Some(match is_lower {
                true => terms.gte(sum, terms.constant(sort, &-threshold)),
                false => terms.lte(sum, terms.constant(sort, threshold)),
            })
        };

        let mut all = indexmap::IndexSet::new();
        for row in &self.rows {
            let is_first = row.premise.is_none();
            if row.premise.is_some_and(|(at, _)| always.seen[at] != [true; 2]) {
                continue;
            }
            let facts = row
                .seen
                .iter()
                .enumerate()
                .filter(|&(at, it)| it[0] != it[1] && (is_first || always.seen[at] == [true; 2]));
            let bounds = row.bounds.iter().enumerate().filter(|&(at, &rank)| is_first || rank < always.bounds[at]);
            let bounds = bounds.filter_map(|(at, &rank)| bound(&self.measures[at], rank));
            let conclusions = facts.map(|(at, seen)| literal((at, seen[1]))).chain(bounds);
            all.extend(conclusions.map(|it| row.premise.map_or(it, |premise| terms.imp(literal(premise), it))));
        }
        all.into_iter().collect()
    }
}

fn conditions<'a>(plan: &'a Plan, variables: &[VarId], cells: &[Cell]) -> Vec<Condition<'a>> {
    let (system, mut conditions, mut texts) = (&plan.system, Vec::new(), HashSet::new());
    let of_type = |&cell: &Cell| match system[cell.0].ty.cell() {
        Type::Bool => vec![Condition::Is(cell, 1)],
        ty if (1..=8).contains(&ty.count()) || matches!(ty, Type::Enum(_)) => {
            ty.bounds().into_iter().flat_map(|(min, max)| min..=max).map(|it| Condition::Is(cell, it)).collect()
        }
        _ => Vec::new(),
    };
    let is_defined = |cell: &&Cell| system[cell.0].role == Role::Define;
    conditions.extend(cells.iter().filter(|it| !is_defined(it)).flat_map(of_type));
    let is_foreign = |expr: &Expr| match expr.kind {
        ExprKind::Variable(id, time) => {
            time == Time::Next || !variables.contains(&id) || system[id].role == Role::Input
        }
        ref kind => matches!(kind, ExprKind::Bound(_) | ExprKind::Apply(..) | ExprKind::Quantified(..)),
    };
    for root in rules::expressions(system) {
        root.walk(&mut |expr| {
            if let ExprKind::Binary(operator, operand, _) = &expr.kind
                && expr.ty == Type::Bool
                && !matches!(operator, Binary::And | Binary::Or | Binary::Implies)
                && (operand.ty.is_integer() || operand.ty == Type::Real)
                && expr.find(&is_foreign).is_none()
                && !may_fault(expr)
                && texts.insert((system.quote(expr.span), expr.reads(Time::Current)))
            {
                conditions.push(Condition::Comparison(expr));
            }
        });
    }
    conditions.extend(cells.iter().filter(is_defined).flat_map(of_type));
    let is_wide = |ty: &Type| ty.is_integer() && !(1..=8).contains(&ty.count());
    let counters = cells.iter().filter(|it| !is_defined(it) && is_wide(system[it.0].ty.cell()));
    conditions.extend(counters.map(|&cell| Condition::IsEven(cell)));
    conditions
}

/// The simplest come first.
fn measures(plan: &Plan, cells: &[Cell], richness: Richness) -> Vec<Measure> {
    let (system, mut measures) = (&plan.system, Vec::new());
    let is_real = |cell: Cell| *system[cell.0].ty.cell() == Type::Real;
    let numbers =
        Vec::from_iter(cells.iter().copied().filter(|&it| is_real(it) || system[it.0].ty.cell().is_integer()));
    let mut add = |cells: &[Cell], signs: &[bool], of_magnitudes| {
        if cells.iter().all(|&it| is_real(it) == is_real(cells[0])) {
            measures.extend([false, true].map(|flip| Measure {
                addends: cells.iter().copied().zip(signs.iter().map(|&sign| sign != flip)).collect(),
                of_magnitudes,
                is_real: is_real(cells[0]),
            }));
        }
    };
    numbers.iter().for_each(|&it| add(&[it], &[false], false));
    if richness == Richness::Bounds {
        return measures;
    }
    let stored = Vec::from_iter(numbers.into_iter().filter(|it| system[it.0].role != Role::Define).take(MAX_PAIRED));
    let pairs = |count: usize| (0..count).flat_map(|second| (0..second).map(move |first| (first, second)));
    let may_be_negative = |cell: Cell| !Type::Nat.includes(system[cell.0].ty.cell());
    for (is_difference, of_magnitudes) in [(true, false), (false, false), (true, true), (false, true)] {
        for pair in pairs(stored.len()).map(|(a, b)| [stored[a], stored[b]]) {
            if !of_magnitudes || pair.into_iter().any(may_be_negative) {
                add(&pair, &[false, is_difference], of_magnitudes);
            }
        }
    }
    for (a, b, c) in (0..stored.len().min(MAX_TRIPLED)).flat_map(|c| pairs(c).map(move |(a, b)| (a, b, c))) {
        for signs in [[false, false, false], [false, false, true], [false, true, false], [false, true, true]] {
            add(&[stored[a], stored[b], stored[c]], &signs, false);
        }
    }
    measures
}
