//! Looks for a fair run that the automaton of a formula's negation accepts.
//!
//! The states that have such a run are a greatest fixed point (Emerson and Lei, 1986), with strong fairness and the
//! making of a lasso as in Kesten, Pnueli and Raviv (1998).

use easy_smt::SExpr;
use oxidd::BooleanFunction;
use spin_lang::ltl::Formula;
use spin_lang::module::{ComponentId, Type};

use super::bits::Bdd;
use super::encoding::Encoding;
use super::graph::Graph;
use super::space::{Point, Result, Scalar};
use super::{Search, proof};
use crate::machine::fairness::Fairness;
use crate::options::engine::Engine;
use crate::report::Reason;
use crate::symbolic::encode::{Frame, Scope};
use crate::symbolic::exact::Number;
use crate::symbolic::formula::Liveness;
use crate::symbolic::outcome::Outcome;
use crate::symbolic::plan::{Claim, Query};

/// Some commands that runs must be fair to as one: their module, their positions there, and how.
pub(super) type FairCommand = (ComponentId, Vec<usize>, Fairness);

/// The design, with the automaton of one formula going along. An edge reads the state that its step leaves.
pub(super) struct Product {
    index: usize,
    start: Vec<SExpr>,
    step: Vec<SExpr>,
    /// For each acceptance set, the steps that are in it.
    marks: Vec<SExpr>,
    /// The states after which the automaton accepts whatever happens.
    bad_prefixes: SExpr,
}

/// What a cycle must have: one of `steps`, if it has any state of `trigger`.
struct StreettPair {
    trigger: Bdd,
    steps: Bdd,
}

impl Product {
    pub(super) fn new(encoding: &mut Encoding<'_>, index: usize) -> Self {
        let (plan, terms) = (encoding.unrolling.plan, encoding.unrolling.encoder.terms);
        let (Liveness { formula, negation, propositions }, first) =
            (&plan.liveness[index], &encoding.unrolling.frames[0]);
        let letter =
            propositions.iter().map(|it| encoding.unrolling.encoder.condition(it, &Scope::new(first, first)).holds);
        let letter = Vec::from_iter(letter);
        let location = Scalar::new(terms, &Type::Range { min: 0, max: i64::from(negation.states()) - 1 }, true);
        let is = |symbol, state: u32| terms.eq(symbol, terms.integer(state.into()));
        let edges =
            (0..negation.states()).flat_map(|state| negation.edges(state).iter().map(move |edge| (state, edge)));
        let mut bad_prefixes = Vec::new();
        let edges = Vec::from_iter(edges.map(|(state, edge)| {
            let literals = letter.iter().enumerate().flat_map(|(at, &truth)| {
                let signs = [(edge.guard.positive, truth), (edge.guard.negative, terms.not(truth))];
                signs.into_iter().filter(move |(mask, _)| mask >> at & 1 == 1).map(|(_, literal)| literal)
            });
            let admits = terms.all(literals.chain([is(location.symbol, state)]));
            // The formula `false` is there to ask for an infinite run.
            bad_prefixes
                .extend((negation.is_universal(edge.target) && *formula != Formula::Constant(false)).then_some(admits));
            (terms.all(location.next.map(|it| is(it, edge.target)).into_iter().chain([admits])), edge.marks)
        }));
        // A cycle can take parallel edges on different laps, so a step has the marks of all that admit it.
        let marked =
            |mask: u64| terms.any(edges.iter().filter(|(_, marks)| marks & mask == mask).map(|&(edge, _)| edge));
        let marks = (0..negation.all_marks().count_ones()).map(|at| marked(1 << at)).collect();
        let start =
            [encoding.conditions(&Query::from_start(Claim::NoRun, &plan.assumptions, 0)), vec![is(location.symbol, 0)]];
        let step = [vec![marked(0)], encoding.conditions(&Query::from_anywhere(Claim::NoRun, &plan.assumptions, 1))];
        encoding.scalars.push(location);
        Self { index, start: start.concat(), step: step.concat(), marks, bad_prefixes: terms.any(bad_prefixes) }
    }

    pub(super) fn conditions(&self) -> impl Iterator<Item = SExpr> {
        self.step.iter().copied()
    }
}

impl Search<'_> {
    pub(super) fn decide_formula(&self, product: &Product, fair: &[FairCommand]) -> Result<()> {
        let (space, claim) = (self.space, Claim::Satisfies(product.index));
        let graph = Graph::new(space, self.roles, &product.step)?;
        let bad_prefixes = space.condition(product.bad_prefixes)?;
        let rings = graph.rings(&self.set(&product.start)?, &space.one, &bad_prefixes)?;
        if let Some(depth) = self.options.settings.max_depth.filter(|&depth| rings.len() > depth + 1) {
            return Err(Reason::DepthLimit(depth));
        }
        if let Some(point) = space.pick(&rings.last().unwrap_or(&space.zero).and(&bad_prefixes)?) {
            let steps = graph.path(&rings, &graph.source(&point)?)?;
            return self.refute_formula(product.index, self.frames(steps.first().unwrap_or(&point), &steps), None);
        }
        let reached = rings.iter().try_fold(space.zero.clone(), |all, ring| all.or(ring))?;
        let marks =
            product.marks.iter().map(|&it| Ok(StreettPair { trigger: space.one.clone(), steps: space.condition(it)? }));
        let pairs = marks.chain(fair.iter().map(|it| self.streett_pair(it, &reached))).collect::<Result<Vec<_>>>()?;
        let core = core(&graph, reached, &pairs)?;
        self.publish(rings.len().saturating_sub(1));
        if !core.satisfiable() {
            self.board.post(claim, Engine::Diagram, proof());
            return Ok(());
        }

        let component = final_component(&graph, &core, &rings)?;
        let nearest = rings.iter().position(|ring| ring.and(&component).is_ok_and(|it| it.satisfiable()));
        let nearest = nearest.ok_or(Reason::MemoryLimit)?;
        let entry = graph.any_state(&rings[nearest].and(&component)?)?;
        let mut steps = graph.path(&rings[..=nearest], &entry)?;
        steps.extend(cycle(&graph, &component, &entry, &pairs)?);
        self.refute_formula(product.index, self.frames(&steps[0], &steps), Some(nearest))
    }

    /// A step that breaks an assumption still counts as enabled.
    fn streett_pair(&self, (owner, positions, fairness): &FairCommand, reached: &Bdd) -> Result<StreettPair> {
        let (space, unrolling) = (self.space, &self.encoding.unrolling);
        let fires = space.terms.any(positions.iter().map(|&at| self.encoding.fires(*owner, at)));
        let moves = space.terms.all([fires, space.terms.not(unrolling.is_stuck(0))]);
        let step = [vec![moves], self.encoding.conditions(&Query::from_anywhere(Claim::NoRun, &[], 1))].concat();
        let enabled = Graph::new(space, self.roles, &step)?.preimage(reached, &space.one)?;
        let steps = space.condition(moves)?;
        Ok(match fairness {
            Fairness::Strong => StreettPair { trigger: enabled, steps },
            _ => StreettPair { trigger: space.one.clone(), steps: enabled.imp(&steps)? },
        })
    }

    fn refute_formula(&self, index: usize, frames: Vec<Frame<Number>>, cycle: Option<usize>) -> Result<()> {
        let run = self.board.plan.judge_formula(index, frames, cycle)?.ok_or(Reason::Unconfirmed)?;
        self.board.post(Claim::Satisfies(index), Engine::Diagram, Outcome::Refuted(Some(run)));
        Ok(())
    }
}

/// The greatest part of `states` in which each has a step, and can meet every pair that it triggers, without leaving.
fn core(graph: &Graph<'_>, mut states: Bdd, pairs: &[StreettPair]) -> Result<Bdd> {
    let any = &graph.space.one;
    loop {
        let before = states.clone();
        for StreettPair { trigger, steps } in pairs {
            let meeting = graph.preimage(&steps.and(&states)?, &states)?;
            states = states.and(&trigger.imp(&ancestors(graph, meeting, &states)?)?)?;
        }
        loop {
            let lasting = states.and(&graph.preimage(any, &states)?)?;
            if std::mem::replace(&mut states, lasting) == states {
                break;
            }
        }
        if states == before {
            return Ok(states);
        }
    }
}

/// The states that can get to `targets` without leaving `within`.
fn ancestors(graph: &Graph<'_>, mut targets: Bdd, within: &Bdd) -> Result<Bdd> {
    let mut new = targets.clone();
    while new.satisfiable() {
        new = graph.preimage(&graph.space.one, &new)?.and(within)?.and(&targets.not()?)?;
        targets = targets.or(&new)?;
    }
    Ok(targets)
}

/// A strongly connected part of `core` that no step within `core` leaves. All its pairs are therefore met inside it.
fn final_component(graph: &Graph<'_>, core: &Bdd, rings: &[Bdd]) -> Result<Bdd> {
    let (space, mut candidates) = (graph.space, core.clone());
    let first = rings.iter().map(|ring| ring.and(core)).find(|it| it.as_ref().map_or(true, Bdd::satisfiable));
    let mut state = graph.any_state(&first.expect("the core is reachable")?)?;
    loop {
        let onward = graph.rings(&state, &candidates, &space.zero)?;
        let descendants = onward.iter().try_fold(space.zero.clone(), |all, ring| all.or(ring))?;
        candidates = descendants.and(&ancestors(graph, state, &descendants)?.not()?)?;
        // The farthest is the most likely to lie in a final component.
        let farthest =
            onward.iter().rev().map(|ring| ring.and(&candidates)).find(|it| it.as_ref().map_or(true, Bdd::satisfiable));
        let Some(farthest) = farthest else { return Ok(descendants) };
        state = graph.any_state(&farthest?)?;
    }
}

/// Steps from `entry` back to it, within `component`, that meet every pair which a state of the component triggers.
fn cycle(graph: &Graph<'_>, component: &Bdd, entry: &Bdd, pairs: &[StreettPair]) -> Result<Vec<Point>> {
    let (mut steps, mut here) = (Vec::<Point>::new(), entry.clone());
    let walk = |from: &Bdd, goal: &Bdd| {
        let rings = graph.rings(from, component, goal)?;
        let end = graph.any_state(&rings[rings.len() - 1].and(goal)?)?;
        Ok::<_, Reason>((graph.path(&rings, &end)?, end))
    };
    for StreettPair { trigger, steps: wanted } in pairs {
        let is_met = steps.iter().any(|step| wanted.eval((0..).zip(step.iter().copied())));
        if is_met || !trigger.and(component)?.satisfiable() {
            continue;
        }
        let (way, source) = walk(&here, &graph.preimage(&wanted.and(component)?, component)?)?;
        let step = graph.any_step(&wanted.and(&source)?, component)?.expect("the walk has ended at such a step");
        here = graph.target(&step)?;
        steps.extend(way.into_iter().chain([step]));
    }
    steps.extend(walk(&here, entry)?.0);
    Ok(steps)
}
