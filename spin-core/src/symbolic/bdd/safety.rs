//! Decides claims of states by a breadth-first search from the initial states, so that a counterexample is shortest.

use easy_smt::SExpr;
use oxidd::BooleanFunction;
use oxidd::util::SatCountCache;
use spin_engine::search::BigUint;
use spin_lang::module::{Role, Stage};

use super::bits::Bdd;
use super::encoding::Encoding;
use super::graph::Graph;
use super::partition::{Partition, Schedule};
use super::space::{Point, Result, Support};
use super::{Search, proof};
use crate::options::engine::Engine;
use crate::report::{Reason, Unreached};
use crate::symbolic::assumptions::{Lifetime, MAX_PROBE};
use crate::symbolic::exact::Closed;
use crate::symbolic::outcome::Outcome;
use crate::symbolic::plan::{Claim, Query};
use crate::symbolic::replay;

/// Claims that share a search: those whose observers remember nothing, or one whose observer does.
pub(super) struct Group {
    followed: Vec<usize>,
    start: Vec<SExpr>,
    step: Vec<SExpr>,
    tests: Vec<Test>,
}

/// The ways in which one claim is refuted. A fault comes first, so that a witness does not hide one that is as near.
struct Test {
    claim: Claim,
    faulty_start: Vec<SExpr>,
    faulty_step: Vec<SExpr>,
    bad_state: Vec<SExpr>,
}

impl Group {
    /// The first group is that of the design by itself.
    pub(super) fn all(encoding: &Encoding<'_>) -> Vec<Self> {
        let plan = encoding.unrolling.plan;
        let group = |followed: Vec<usize>| {
            let run = |depth| Query {
                followed: &followed,
                depth,
                from_start: depth == 0,
                ..Query::from_start(Claim::NoRun, &plan.assumptions, 0)
            };
            let (start, step) = (encoding.conditions(&run(0)), encoding.conditions(&run(1)));
            Self { followed, start, step, tests: Vec::new() }
        };
        let mut groups = vec![group(Vec::new())];
        for claim in plan.goals.iter().map(|goal| goal.claim).filter(|claim| claim.is_of_states()) {
            let is_stateful = |&part: &usize| {
                let stages = plan.parts[part].stages(true, true);
                stages.iter().any(|&stage| !matches!(stage, Stage::Settle(id) if plan.system[id].role == Role::Define))
            };
            let index = if claim.part().iter().any(is_stateful) { groups.len() } else { 0 };
            groups.extend((index > 0).then(|| group(claim.part().into_iter().collect())));
            groups[index].tests.push(Test::new(encoding, claim));
        }
        groups
    }

    pub(super) fn conditions(&self) -> impl Iterator<Item = SExpr> {
        let tests = self.tests.iter().flat_map(|it| [&it.bad_state, &it.faulty_step, &it.faulty_start]);
        [&self.step, &self.start].into_iter().chain(tests).flatten().copied()
    }
}

impl Test {
    fn new(encoding: &Encoding<'_>, claim: Claim) -> Self {
        let (unrolling, never) = (&encoding.unrolling, vec![encoding.unrolling.encoder.terms.truth(false)]);
        let query =
            |depth, from_start| Query { from_start, ..Query::from_start(claim, &unrolling.plan.assumptions, depth) };
        let faulty = |depth: usize| {
            let conditions = encoding.conditions(&query(depth, depth == 0));
            match claim {
                Claim::NoFault => conditions,
                Claim::Says(part, _) => [conditions, vec![unrolling.faults(part, depth)]].concat(),
                _ => never.clone(),
            }
        };
        let bad_state = if claim == Claim::NoFault { never.clone() } else { encoding.conditions(&query(0, false)) };
        Self { claim, faulty_start: faulty(0), faulty_step: faulty(1), bad_state }
    }
}

impl Search<'_> {
    /// Decides the claims of `group` that are still open.
    pub(super) fn decide_group(&self, group: &Group) -> Result<()> {
        let (space, board) = (self.space, self.board);
        let within = |conditions: &[SExpr]| Partition::new(space, conditions)?.schedule(space, &Support::new());
        let (graph, start) = (Graph::new(space, self.roles, &group.step)?, self.set(&group.start)?);
        let is_first = group.followed.is_empty();
        if is_first {
            let lifetime = self.lifetime(&graph, &start)?;
            board.state().lifetime = Some(lifetime);
        }

        // Each claim that needs the search, with its steps that fault and its bad states.
        let mut open: Vec<(Claim, Option<Graph<'_>>, Schedule)> = Vec::new();
        // The claims that no state or step at all can refute.
        let mut trivial = Vec::new();
        for Test { claim, faulty_start, faulty_step, bad_state } in
            group.tests.iter().filter(|it| !board.is_decided(it.claim))
        {
            if let Some(point) = space.pick(&self.set(faulty_start)?) {
                self.refute(*claim, &point, &[])?;
                continue;
            }
            let faulty = Partition::new(space, faulty_step)?;
            let faulty = (!faulty.is_empty(space)).then(|| Graph::of(space, self.roles, &faulty)).transpose()?;
            match faulty.is_none() && Partition::new(space, bad_state)?.is_empty(space) {
                true => trivial.push(*claim),
                false => open.push((*claim, faulty, within(bad_state)?)),
            }
        }
        // The states are counted unless that would hold up an answer. A search for cycles needs them all anyway.
        let counts = is_first && (self.options.engine.is_some() || !board.plan.liveness.is_empty());
        if !counts {
            trivial.drain(..).for_each(|claim| board.post(claim, Engine::Diagram, proof()));
        }

        let (mut rings, mut reached) = (vec![start.clone()], start);
        loop {
            let (depth, ring) = (rings.len() - 1, &rings[rings.len() - 1]);
            for (claim, _, bad) in &open {
                if let Some(point) = space.pick(&bad.apply(space, ring)?) {
                    self.count(group, &reached);
                    self.refute(*claim, &point, &graph.path(&rings, &graph.source(&point)?)?)?;
                }
            }
            open.retain(|(claim, ..)| !board.is_decided(*claim));
            self.publish(depth);
            if open.is_empty() && (!counts || board.is_violated() && !self.options.settings.keep_going) {
                break;
            }
            let next = graph.image(ring)?.and(&reached.not()?)?;
            let is_last = self.options.settings.max_depth == Some(depth);
            for (claim, faulty) in open.iter().filter_map(|(claim, faulty, _)| Some((*claim, faulty.as_ref()?))) {
                if let Some(step) = faulty.any_step(ring, &space.one)? {
                    if is_last {
                        return Err(Reason::DepthLimit(depth));
                    }
                    let steps = [graph.path(&rings, &graph.source(&step)?)?, vec![step]].concat();
                    self.refute(claim, &steps[0], &steps)?;
                }
            }
            open.retain(|(claim, ..)| !board.is_decided(*claim));
            if !next.satisfiable() {
                if is_first {
                    self.cover(&reached)?;
                }
                break;
            } else if is_last {
                return Err(Reason::DepthLimit(depth));
            }
            reached = reached.or(&next)?;
            rings.push(next);
        }
        self.count(group, &reached);
        open.iter().map(|it| it.0).chain(trivial).for_each(|claim| board.post(claim, Engine::Diagram, proof()));
        Ok(())
    }

    /// Posts the run that has these `steps`, or else is just the state at `point`, once it has been evaluated.
    fn refute(&self, claim: Claim, point: &Point, steps: &[Point]) -> Result<()> {
        let plan = &self.board.plan;
        let query = Query::from_start(claim, &plan.assumptions, steps.len());
        let run = replay::judge(plan, &query, self.frames(steps.first().unwrap_or(point), steps), &mut Closed)?;
        self.board.post(claim, Engine::Diagram, Outcome::Refuted(Some(run.ok_or(Reason::Unconfirmed)?)));
        Ok(())
    }

    fn lifetime(&self, graph: &Graph<'_>, start: &Bdd) -> Result<Lifetime> {
        if !start.satisfiable() {
            let exists = |claim| {
                Ok::<_, Reason>(self.set(&self.encoding.conditions(&Query::from_start(claim, &[], 0)))?.satisfiable())
            };
            return Ok(if exists(Claim::NoRun)? || exists(Claim::NoFault)? {
                Lifetime::NoStart
            } else {
                Lifetime::NoSystem
            });
        }
        let mut states = start.clone();
        for steps in (0..MAX_PROBE).filter(|_| !self.board.plan.assumptions.is_empty()) {
            let next = graph.image(&states)?;
            if !next.satisfiable() {
                return Ok(Lifetime::AtMost(steps));
            } else if !states.and(&next.not()?)?.satisfiable() {
                break;
            }
            states = next;
        }
        Ok(Lifetime::Long)
    }

    /// Reports the commands that fire in no step from a state that is `reached`, whether it keeps the assumptions or not.
    fn cover(&self, reached: &Bdd) -> Result<()> {
        let (space, unrolling) = (self.space, &self.encoding.unrolling);
        let moves = vec![space.terms.not(unrolling.is_stuck(0))];
        let step = [moves, self.encoding.conditions(&Query::from_anywhere(Claim::NoRun, &[], 1))].concat();
        let states = &(&self.roles.current | &self.roles.next) | &self.roles.fixed;
        let choices = Partition::new(space, &step)?.schedule(space, &states)?.apply(space, reached)?;
        let mut failure = Ok(());
        let unreached = Unreached::commands(&self.board.plan.system, |id, at| {
            let steps = space.condition(self.encoding.fires(id, at)).and_then(|it| Ok(it.and(&choices)?));
            steps.map_err(|reason| failure = Err(reason)).is_ok_and(|it| it.satisfiable())
        });
        failure?;
        self.board.state().unreached = Some(unreached);
        Ok(())
    }

    /// Reports the number of states that have been `reached`, unless another search has had more.
    fn count(&self, group: &Group, reached: &Bdd) {
        let query =
            Query { followed: &group.followed, ..Query::from_start(Claim::NoRun, &self.board.plan.assumptions, 0) };
        let frame = &self.encoding.unrolling.frames[0];
        let symbols = self.encoding.stored(&query).flat_map(|id| &frame.values[id.0]);
        let (own, all) = (symbols.map(|&it| self.space.support(it).len()).sum::<usize>(), self.space.variable_count());
        let count = reached.sat_count(all, &mut SatCountCache::<BigUint, std::hash::RandomState>::default())
            >> (all as usize - own);
        let mut state = self.board.state();
        let count = count.max(state.states.take().unwrap_or_default());
        state.diagrams.states = usize::try_from(&count).unwrap_or(usize::MAX);
        state.states = Some(count);
    }
}
