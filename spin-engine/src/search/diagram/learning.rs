//! Learns the relation while it is used, by running groups on reachable states.
//!
//! One run gives a *cube*: the symbols that were read, and what becomes of any vector that has them. A guard has the vectors
//! whose cube is still unknown. Before the relation is applied to a set, that guard is made to admit none of it.
//!
//! Saturation wants each step filed as low as it can be. So a group's unknown vectors start at the level of its location.
//! When a run there touches a higher slot, those that agree in what it has read up to that level move up. They only ever
//! move up, and a saturated node has no vector that was unknown at its own level or below. So no new cube applies to such a
//! node, and no cached result is ever outdated.

use indexmap::IndexMap;

use super::algebra::{ANY, Level};
use super::encoding::{Encoding, Format};
use super::space::{Interruption, Space};
use crate::forest::{EMPTY, FULL, Node};
use crate::memory::OutOfMemory;
use crate::partition::{Condition, Flags, Layout, Outcome, Unfit};
use crate::system::Finding;

/// The work that a run of a group counts as, besides a step for every few slots.
const RUN: usize = 50;

/// What is known of the steps from one layout.
pub(super) struct Relation {
    pub(super) format: Format,
    /// By level. They have what groups without a condition do within the layout.
    pub(super) levels: Vec<Local>,
    pub(super) groups: Vec<Group>,
}

#[derive(Clone, Default)]
pub(super) struct Local {
    /// It touches no higher level.
    pub(super) relation: Node,
    /// Some groups, each with the vectors for which it is to be learnt here.
    unknown: Vec<(usize, Node)>,
}

pub(super) struct Group {
    pub(super) condition: Condition,
    /// The flags that some later group has a condition on.
    heeded: Flags,
    /// If it has a condition, the vectors for which it is to be learnt.
    unknown: Node,
    /// The vectors in which it gives each signal.
    pub(super) signals: IndexMap<Signal, Node>,
    /// The steps that are not filed by level, by the layout that they lead to.
    pub(super) transfers: IndexMap<usize, Node>,
}

/// What a group gives besides successors.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Signal {
    Flag(Flags),
    Finding(Finding),
}

/// Each of `flags` alone.
pub(super) fn each(flags: Flags) -> impl Iterator<Item = Flags> {
    (0..Flags::BITS).map(|bit| 1 << bit).filter(move |flag| flags & flag != 0)
}

impl Relation {
    pub(super) fn new(layout: &Layout, encoding: &mut Encoding) -> Result<Self, Unfit> {
        let format = encoding.format(layout)?;
        let (mut levels, mut groups, mut heeded) = (vec![Local::default(); format.height as usize + 1], Vec::new(), 0);
        for (index, group) in layout.groups.iter().enumerate().rev() {
            let (condition, location) = (group.condition, group.location.map(|it| encoding.level(&layout.slots[it])));
            let (signals, transfers) = Default::default();
            groups.push(Group { condition, heeded, unknown: FULL, signals, transfers });
            heeded |= condition.requires | condition.unless;
            levels[location.unwrap_or(1) as usize].unknown.extend(condition.is_trivial().then_some((index, FULL)));
        }
        groups.reverse();
        Ok(Self { format, levels, groups })
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Node> {
        let levels = self.levels.iter().flat_map(|it| it.unknown.iter().map(|it| &it.1).chain([&it.relation]));
        let groups =
            self.groups.iter().flat_map(|it| it.signals.values().chain(it.transfers.values()).chain([&it.unknown]));
        levels.chain(groups).copied()
    }
}

impl Local {
    /// Changes what is unknown of a `group`, and gives what was.
    fn change_unknown(
        &mut self,
        group: usize,
        change: impl FnOnce(Node) -> Result<Node, OutOfMemory>,
    ) -> Result<Node, OutOfMemory> {
        let index = self.unknown.iter().position(|it| it.0 == group).unwrap_or_else(|| {
            self.unknown.push((group, EMPTY));
            self.unknown.len() - 1
        });
        let old = self.unknown[index].1;
        self.unknown[index].1 = change(old)?;
        self.unknown.retain(|it| it.1 != EMPTY);
        Ok(old)
    }
}

impl Space<'_> {
    /// Learns all that is unknown at `level` of the vectors that end in `set`, and start as [`Self::vector`] does.
    #[inline]
    pub(super) fn learn_level(&mut self, level: Level, set: Node) -> Result<(), Interruption> {
        let (is_below, symbol, mut index) = (self.diagrams.level(set) < level, self.vector[level as usize], 0);
        while let Some(&(group, guard)) = self.relations[self.layout].levels[level as usize].unknown.get(index) {
            let guard = if is_below { self.diagrams.cofactor(guard, level, symbol) } else { guard };
            if guard != EMPTY && self.diagrams.find(set, guard, &mut self.vector) {
                self.learn(group, Some(level))?;
            } else {
                index += 1;
            }
        }
        Ok(())
    }

    /// Learns what a `group` does in a `set` of whole vectors that meet its condition.
    pub(super) fn learn_group(&mut self, group: usize, set: Node) -> Result<(), Interruption> {
        while self.diagrams.find(set, self.relations[self.layout].groups[group].unknown, &mut self.vector) {
            self.learn(group, None)?;
        }
        Ok(())
    }

    /// Runs `group` on [`Self::vector`], which was unknown at a `level` unless the group has a condition.
    #[inline(never)]
    fn learn(&mut self, group: usize, level: Option<Level>) -> Result<(), Interruption> {
        let (mut outcome, format) = (std::mem::take(&mut self.outcome), &self.relations[self.layout].format);
        outcome.batch.clear();
        outcome.writes.clear();
        self.encoding.decode(format, &self.vector, &mut self.state);
        self.partition.fire(&self.state, group, &mut outcome);
        self.diagrams.work += RUN + (1 + outcome.writes.len()) * format.height as usize / 4;
        let filed = self.file(group, level, &outcome);
        self.outcome = outcome;
        filed?;
        self.safepoint()
    }

    fn file(&mut self, index: usize, level: Option<Level>, outcome: &Outcome) -> Result<(), Interruption> {
        let tested = self.relations[self.layout].format.tested(&outcome.reads, &outcome.writes);
        let tests = Vec::from_iter(tested.map(|level| (level, self.vector[level as usize])));
        let mut paths = IndexMap::<_, Vec<_>>::new();
        for (target, written) in outcome.batch.states().zip(&outcome.writes) {
            let layout = self.layout_of(target)?;
            let formats = (&self.relations[self.layout].format, &self.relations[layout].format);
            let changes = self.encoding.changes(formats, &tests, (target, written))?;
            if layout != self.layout || changes.iter().any(|(_, change)| change & ANY != ANY) {
                paths.entry(layout).or_default().push(self.diagrams.cube(changes)?);
            }
        }
        let mut steps = EMPTY;
        for (layout, paths) in paths {
            let transfers = &mut self.relations[self.layout].groups[index].transfers;
            let is_local = layout == self.layout && level.is_some();
            let (relation, new) = (
                if is_local { &mut steps } else { transfers.entry(layout).or_default() },
                self.diagrams.merge_all(&paths)?,
            );
            *relation = self.diagrams.merge(*relation, new)?;
        }

        let (relation, diagrams) = (&mut self.relations[self.layout], &mut self.diagrams);
        let (cube, group) = (diagrams.cube(tests.iter().copied())?, &mut relation.groups[index]);
        let findings = outcome.batch.findings.iter().copied();
        for signal in each(outcome.flags & group.heeded).map(Signal::Flag).chain(findings.clone().map(Signal::Finding))
        {
            let guard = group.signals.entry(signal).or_default();
            *guard = diagrams.union(*guard, cube)?;
        }
        match level {
            None => group.unknown = diagrams.difference(group.unknown, cube)?,
            Some(level) => {
                let top = level.max(diagrams.level(cube)).max(diagrams.level(steps));
                if top > level {
                    let alike = diagrams.cube(tests.into_iter().take_while(|test| test.0 <= level))?;
                    // They are added before they are removed, so that none is lost if memory runs out between the two.
                    let unknown = relation.levels[level as usize].change_unknown(index, Ok)?;
                    let moved = diagrams.intersection(unknown, alike)?;
                    relation.levels[top as usize].change_unknown(index, |it| diagrams.union(it, moved))?;
                    relation.levels[level as usize].change_unknown(index, |it| diagrams.difference(it, alike))?;
                }
                let local = &mut relation.levels[top as usize];
                local.relation = diagrams.merge(local.relation, steps)?;
                local.change_unknown(index, |it| diagrams.difference(it, cube))?;
            }
        }

        for finding in findings {
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
                self.allow(0);
            }
        }
        Ok(())
    }
}
