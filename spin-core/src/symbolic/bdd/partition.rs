//! A relation as a tree of conjunctions and disjunctions of small diagrams, which is never built whole.
//!
//! It is applied a leaf at a time, and each variable is quantified away at the last leaf that mentions it (Burch, Clarke
//! and Long, 1991).

use easy_smt::SExpr;
use oxidd::{BooleanFunction, BooleanFunctionQuant, BooleanOperator, Function};

use super::bits::Bdd;
use super::space::{Result, Space, Support};

/// Neighbours are joined for as long as that makes no more nodes than this.
const CLUSTER: usize = 1000;

#[derive(Clone)]
pub(super) struct Partition {
    shape: Shape,
    support: Support,
}

#[derive(Clone)]
enum Shape {
    Leaf(Bdd),
    All(Vec<Partition>),
    Any(Vec<Partition>),
}

/// A partition, with the variables to quantify at each leaf.
pub(super) enum Schedule {
    Leaf(Bdd, Bdd),
    All(Vec<Schedule>),
    Any(Vec<Schedule>),
}

impl Partition {
    /// The conjunction of `conditions`.
    pub(super) fn new(space: &Space<'_>, conditions: &[SExpr]) -> Result<Self> {
        Self::of(space, space.terms.all(conditions.to_vec()), true)
    }

    pub(super) fn is_empty(&self, space: &Space<'_>) -> bool {
        matches!(&self.shape, Shape::Leaf(it) if *it == space.zero)
    }

    fn leaf(space: &Space<'_>, diagram: Bdd, support: Support) -> Self {
        let is_constant = diagram == space.zero || diagram == space.one;
        Self { shape: Shape::Leaf(diagram), support: if is_constant { Support::new() } else { support } }
    }

    /// Where `term` has the value `truth`.
    fn of(space: &Space<'_>, term: SExpr, truth: bool) -> Result<Self> {
        let (is_all, operands) = match space.terms.split(term) {
            Some(("not", &[operand])) => return Self::of(space, operand, !truth),
            Some((head @ ("and" | "or"), operands)) => ((head == "and") == truth, operands),
            _ => {
                let diagram = space.condition(term)?;
                let diagram = if truth { diagram } else { diagram.not()? };
                return Ok(Self::leaf(space, diagram, Support::clone(&space.support(term))));
            }
        };
        let (unit, end) = if is_all { (&space.one, &space.zero) } else { (&space.zero, &space.one) };
        let mut parts = Vec::new();
        // As in `Space::condition`, the last operand is the most likely to spare the others.
        for &operand in operands.iter().rev() {
            let part = Self::of(space, operand, truth)?;
            match part.shape {
                Shape::Leaf(ref it) if it == end => return Ok(part),
                Shape::All(inner) if is_all => parts.extend(inner.into_iter().rev()),
                Shape::Any(inner) if !is_all => parts.extend(inner.into_iter().rev()),
                _ => parts.push(part),
            }
        }
        let mut clusters = vec![Self::leaf(space, unit.clone(), Support::new())];
        for part in parts.into_iter().rev() {
            let last = clusters.last_mut().expect("there is always one");
            if let (Shape::Leaf(a), Shape::Leaf(b)) = (&last.shape, &part.shape)
                && (a == unit || a.node_count().max(b.node_count()) <= CLUSTER)
                && let joined = if is_all { a.and(b)? } else { a.or(b)? }
                && (a == unit || joined.node_count() <= CLUSTER)
            {
                if joined == *end {
                    return Ok(Self::leaf(space, joined, Support::new()));
                }
                *last = Self::leaf(space, joined, &last.support | &part.support);
            } else {
                clusters.push(part);
            }
            space.poll()?;
        }
        if clusters.len() == 1 {
            return Ok(clusters.remove(0));
        }
        let support = clusters.iter().flat_map(|it| &it.support).copied().collect();
        Ok(Self { shape: if is_all { Shape::All(clusters) } else { Shape::Any(clusters) }, support })
    }

    /// How to conjoin it with a set, and quantify `hidden` away.
    pub(super) fn schedule(&self, space: &Space<'_>, hidden: &Support) -> Result<Schedule> {
        Ok(match &self.shape {
            Shape::Leaf(diagram) => Schedule::Leaf(diagram.clone(), space.cube(hidden)?),
            Shape::Any(parts) => {
                Schedule::Any(parts.iter().map(|it| it.schedule(space, hidden)).collect::<Result<_>>()?)
            }
            Shape::All(parts) => {
                let (mut left, mut steps) = (hidden.clone(), Vec::new());
                for (index, part) in parts.iter().enumerate().rev() {
                    let own = if index == 0 { left.clone() } else { &left & &part.support };
                    left = &left - &own;
                    steps.push(part.schedule(space, &own)?);
                }
                steps.reverse();
                Schedule::All(steps)
            }
        })
    }
}

impl Schedule {
    pub(super) fn apply(&self, space: &Space<'_>, set: &Bdd) -> Result<Bdd> {
        match self {
            _ if *set == space.zero => Ok(set.clone()),
            Self::Leaf(diagram, hidden) => {
                space.poll()?;
                Ok(set.apply_exists(BooleanOperator::And, diagram, hidden)?)
            }
            Self::All(steps) => steps.iter().try_fold(set.clone(), |set, step| step.apply(space, &set)),
            Self::Any(ways) => {
                ways.iter().try_fold(space.zero.clone(), |all, way| Ok(all.or(&way.apply(space, set)?)?))
            }
        }
    }
}
