//! Breadth-first search over diagrams, which gives the distances that saturation does not know, and shortest paths.

use super::learning::Signal;
use super::saturation::{Open, Transfer};
use super::space::{Interruption, Space, States};
use crate::forest::{EMPTY, Node};
use crate::search::{NotRepeatable, pace};
use crate::state_list::StateList;
use crate::system::{Batch, Expander, Finding};

impl Space<'_> {
    /// Forgets the states that it has found, and makes the `initial` ones its first layer.
    pub(super) fn start(&mut self, initial: &Batch) -> Result<(), Interruption> {
        (self.found, self.closed) = Default::default();
        // A lack of memory may have left some nodes open, whose vectors would get into the next image.
        self.open.fill_with(Open::default);
        for state in initial.states() {
            let (layout, set) = self.singleton(state)?;
            self.found.add(layout, set, &mut self.diagrams)?;
        }
        self.layers = vec![self.found.clone()];
        Ok(())
    }

    /// Learns all about the last layer, and gives the findings in it.
    pub(super) fn examine(&mut self) -> Result<Vec<Finding>, Interruption> {
        let (depth, mut findings) = (self.layers.len() - 1, Vec::new());
        self.operands.clear();
        for (layout, set) in self.layers[depth].clone().sets() {
            self.steps(layout, set)?;
        }
        for finding in self.findings.clone() {
            if self.giving(depth, finding)?.sets().next().is_some() {
                findings.push(finding);
            }
        }
        Ok(findings)
    }

    /// Adds a layer, unless all the successors of the last are found already.
    pub(super) fn deepen(&mut self) -> Result<bool, Interruption> {
        let mut next = States::default();
        self.operands.clear();
        for (layout, set) in self.layers[self.layers.len() - 1].clone().sets() {
            for transfer in self.steps(layout, set)? {
                let image = self.image(transfer)?;
                let new = self.diagrams.difference(image, self.found.get(transfer.layout))?;
                next.add(transfer.layout, new, &mut self.diagrams)?;
                self.operands.push(next.get(transfer.layout));
            }
        }
        for (layout, set) in next.sets() {
            self.found.add(layout, set, &mut self.diagrams)?;
        }
        let has_states = next.sets().next().is_some();
        self.layers.extend(has_states.then_some(next));
        Ok(has_states)
    }

    /// Every step from a `set` of this `layout`.
    fn steps(&mut self, layout: usize, set: Node) -> Result<Vec<Transfer>, Interruption> {
        self.layout = layout;
        (1..=self.height(layout)).try_for_each(|level| self.learn_level(level, set))?;
        let mut transfers = self.transfers(set)?;
        let locals = Vec::from_iter(self.relations[layout].levels.iter().map(|local| local.relation));
        let relation = self.diagrams.merge_all(&locals)?;
        self.operands.push(relation);
        transfers.push(Transfer { sources: set, relation, layout });
        Ok(transfers)
    }

    /// The states at `depth` that give `finding`.
    fn giving(&mut self, depth: usize, finding: Finding) -> Result<States, Interruption> {
        let mut states = States::default();
        for (layout, set) in self.layers[depth].clone().sets() {
            self.layout = layout;
            self.each_group(set, |this, index, sources| {
                let guard = this.relations[layout].groups[index].signals.get(&Signal::Finding(finding));
                let some = this.diagrams.intersection(sources, guard.copied().unwrap_or(EMPTY))?;
                states.add(layout, some, &mut this.diagrams)?;
                this.operands.push(states.get(layout));
                Ok(())
            })?;
        }
        Ok(states)
    }

    /// Of the shortest paths to `finding`, which is given at `depth`, the first in the order of the steps of `expander`.
    /// So it owes nothing to the order of levels, or to when saturation was stopped.
    pub(super) fn path(
        &mut self,
        depth: usize,
        finding: Finding,
        expander: &mut dyn Expander,
    ) -> Result<Result<StateList, NotRepeatable>, Interruption> {
        self.operands.clear();
        let mut route = vec![self.giving(depth, finding)?];
        for depth in (0..depth).rev() {
            route.push(self.leading_to(depth, &route[route.len() - 1])?);
        }
        let (mut path, mut batch) = (StateList::default(), Batch::default());
        for states in route.iter().rev() {
            batch.clear();
            match path.last() {
                None => expander.initial(&mut batch),
                Some(state) => expander.expand(state, &mut batch),
            }
            match self.first_among(&batch, states)? {
                Some(state) if pace(path.bytes()).is_ok() => path.push(state),
                _ => return Ok(Err(NotRepeatable)),
            }
        }
        Ok(Ok(path))
    }

    /// The states at `depth` that have a step to one of `targets`.
    fn leading_to(&mut self, depth: usize, targets: &States) -> Result<States, Interruption> {
        let mut states = States::default();
        for (layout, set) in self.layers[depth].clone().sets() {
            for Transfer { sources, relation, layout: target } in self.steps(layout, set)? {
                let (own, height) = (self.height(layout), self.height(layout).max(self.height(target)));
                let diagrams = &mut self.diagrams;
                let (sources, targets) =
                    (diagrams.resize(sources, height)?, diagrams.resize(targets.get(target), height)?);
                let some = diagrams.sources(sources, relation, targets)?;
                states.add(layout, diagrams.resize(some, own)?, diagrams)?;
            }
            self.operands.push(states.get(layout));
            self.safepoint()?;
        }
        Ok(states)
    }

    fn first_among<'b>(&mut self, batch: &'b Batch, states: &States) -> Result<Option<&'b [u8]>, Interruption> {
        for state in batch.states() {
            let (layout, set) = self.singleton(state)?;
            if self.diagrams.find(set, states.get(layout), &mut self.vector) {
                return Ok(Some(state));
            }
        }
        Ok(None)
    }
}
