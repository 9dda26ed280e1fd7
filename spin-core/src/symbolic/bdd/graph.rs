//! The states and steps that some conditions allow, and shortest paths among them.

use easy_smt::SExpr;
use oxidd::{BooleanFunction, BooleanFunctionQuant};

use super::bits::Bdd;
use super::partition::{Partition, Schedule};
use super::space::{Point, Result, Space, Support};

/// The variables of a step, by what they belong to.
#[derive(Clone, Default)]
pub(super) struct Roles {
    pub(super) current: Support,
    pub(super) next: Support,
    /// The parameters.
    pub(super) fixed: Support,
    /// Which commands fire, and which edge an automaton takes.
    pub(super) choices: Support,
}

pub(super) struct Graph<'a> {
    pub(super) space: &'a Space<'a>,
    roles: &'a Roles,
    forward: Schedule,
    backward: Schedule,
    /// The step with no variable quantified away.
    whole: Schedule,
}

impl<'a> Graph<'a> {
    pub(super) fn new(space: &'a Space<'a>, roles: &'a Roles, step: &[SExpr]) -> Result<Self> {
        Self::of(space, roles, &Partition::new(space, step)?)
    }

    pub(super) fn of(space: &'a Space<'a>, roles: &'a Roles, step: &Partition) -> Result<Self> {
        let forward = step.schedule(space, &(&roles.current | &roles.choices))?;
        let backward = step.schedule(space, &(&roles.next | &roles.choices))?;
        Ok(Self { space, roles, forward, backward, whole: step.schedule(space, &Support::new())? })
    }

    /// Where the steps in `steps` lead. A set of states stands for all steps from them.
    pub(super) fn image(&self, steps: &Bdd) -> Result<Bdd> {
        self.space.as_current(&self.forward.apply(self.space, steps)?)
    }

    /// The states that have one of `steps` into `targets`.
    pub(super) fn preimage(&self, steps: &Bdd, targets: &Bdd) -> Result<Bdd> {
        self.backward.apply(self.space, &self.space.as_next(targets)?.and(steps)?)
    }

    /// The state that `point` is in, or that its step leaves.
    pub(super) fn source(&self, point: &Point) -> Result<Bdd> {
        self.space.only(point, &(&self.roles.current | &self.roles.fixed))
    }

    pub(super) fn target(&self, step: &Point) -> Result<Bdd> {
        self.space.as_current(&self.space.only(step, &(&self.roles.next | &self.roles.fixed))?)
    }

    /// One state of a set that is not empty.
    pub(super) fn any_state(&self, set: &Bdd) -> Result<Bdd> {
        self.source(&self.space.pick(set).expect("the set has a member"))
    }

    /// One of `steps` that leads into `targets`, if there is one.
    pub(super) fn any_step(&self, steps: &Bdd, targets: &Bdd) -> Result<Option<Point>> {
        let sources = steps.exists(&self.space.cube(&(&self.roles.choices | &self.roles.next))?)?;
        let Some(source) = self.space.pick(&self.preimage(steps, targets)?.and(&sources)?) else { return Ok(None) };
        let steps = self.source(&source)?.and(steps)?.and(&self.space.as_next(targets)?)?;
        Ok(self.space.pick(&self.whole.apply(self.space, &steps)?))
    }

    /// The steps from the first of `rings` to `state`, which is in the last. Each ring lies in the image of the one before.
    pub(super) fn path(&self, rings: &[Bdd], state: &Bdd) -> Result<Vec<Point>> {
        let (mut steps, mut state) = (Vec::new(), state.clone());
        for ring in rings.iter().rev().skip(1) {
            let step = self.any_step(ring, &state)?.expect("a state of a ring has a step from the ring before");
            state = self.source(&step)?;
            steps.push(step);
        }
        steps.reverse();
        Ok(steps)
    }

    /// The states of `within` by their distance from `start`, up to the first that has one of `goal`.
    pub(super) fn rings(&self, start: &Bdd, within: &Bdd, goal: &Bdd) -> Result<Vec<Bdd>> {
        let (mut rings, mut ring, mut unseen) = (Vec::new(), start.clone(), within.clone());
        while ring.satisfiable() {
            rings.push(ring.clone());
            if ring.and(goal)?.satisfiable() {
                break;
            }
            unseen = unseen.and(&ring.not()?)?;
            ring = self.image(&ring)?.and(&unseen)?;
        }
        Ok(rings)
    }
}
