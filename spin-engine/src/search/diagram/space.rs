//! The states and the relation under one order of levels, as far as they are known.

use hashbrown::HashMap;

use super::algebra::{Diagrams, Level};
use super::encoding::Encoding;
use super::learning::Relation;
use super::saturation::Open;
use crate::forest::{EMPTY, Node, Symbol};
use crate::memory::OutOfMemory;
use crate::partition::{Outcome, Partition, Unfit};
use crate::search::Limits;
use crate::statistics::Statistics;
use crate::system::Finding;

/// The work between two looks at the limits and the garbage.
const STRIDE: usize = 1 << 12;

pub(super) struct Space<'a> {
    pub(super) diagrams: Diagrams<'a>,
    pub(super) encoding: Encoding,
    pub(super) partition: Box<dyn Partition + 'a>,
    /// By layout.
    pub(super) relations: Vec<Relation>,
    /// The layout whose diagrams are being worked on.
    pub(super) layout: usize,
    /// The states that are known to be reachable, and those of them whose successors all are.
    pub(super) found: States,
    pub(super) closed: States,
    /// The states by their distance, if a path or a depth is asked for.
    pub(super) layers: Vec<States>,
    /// The nodes that are being made, by level.
    pub(super) open: Vec<Open>,
    /// By level, the symbols that lead to the lowest of those. Below them is room for the rest of a vector.
    pub(super) vector: Vec<Symbol>,
    /// The operands of the operations that are running, which are no garbage.
    pub(super) operands: Vec<Node>,
    /// All that the groups have found, in that order.
    pub(super) findings: Vec<Finding>,
    /// Scratch space for running a group.
    pub(super) state: Vec<u8>,
    pub(super) outcome: Outcome,
    /// What it reports as its progress, unless another search does that.
    pub(super) progress: Option<Statistics>,
    /// The nodes in the latest count.
    counted: usize,
    /// The work at which it is to pause, and at which it next looks whether it must.
    pause: usize,
    next_look: usize,
    limits: &'a Limits<'a>,
}

/// A set for each layout.
#[derive(Clone, Default)]
pub(super) struct States(pub(super) Vec<Node>);

/// Why an operation has no result.
#[derive(Clone, Copy)]
pub(super) enum Interruption {
    /// It has had its share of work, or there is news. It can be started again, and finds most of that work cached.
    Pause,
    OutOfMemory,
    Unfit(Unfit),
}

impl<'a> Space<'a> {
    pub(super) fn new(
        partition: Box<dyn Partition + 'a>,
        encoding: Encoding,
        diagrams: Diagrams<'a>,
        limits: &'a Limits<'a>,
    ) -> Self {
        Self {
            diagrams,
            encoding,
            partition,
            relations: Vec::new(),
            layout: 0,
            found: States::default(),
            closed: States::default(),
            layers: Vec::new(),
            open: Vec::new(),
            vector: Vec::new(),
            operands: Vec::new(),
            findings: Vec::new(),
            state: Vec::new(),
            outcome: Outcome::default(),
            progress: None,
            counted: 0,
            pause: 0,
            next_look: 0,
            limits,
        }
    }

    pub(super) fn work(&self) -> usize {
        self.diagrams.work
    }

    /// Has it pause after so much more `work`.
    pub(super) fn allow(&mut self, work: usize) {
        self.pause = self.work().saturating_add(work);
        self.next_look = self.next_look.min(self.pause);
    }

    /// A place at which every node that is needed is among the roots, and the work may stop.
    #[inline(always)]
    pub(super) fn safepoint(&mut self) -> Result<(), Interruption> {
        if self.diagrams.work < self.next_look { Ok(()) } else { self.look() }
    }

    #[cold]
    fn look(&mut self) -> Result<(), Interruption> {
        let limit = self.progress.map_or_else(|| self.limits.check(), |progress| self.limits.poll(|| progress));
        if self.work() >= self.pause || limit.is_err() {
            return Err(Interruption::Pause);
        }
        if self.diagrams.is_crowded()? {
            let sets = [&self.found, &self.closed].into_iter().chain(&self.layers).flat_map(|it| &it.0);
            let mut roots = Vec::from_iter(sets.chain(&self.operands).copied());
            roots.extend(self.open.iter().flat_map(Open::roots));
            roots.extend(self.relations.iter().flat_map(Relation::roots));
            self.diagrams.collect_garbage(roots)?;
        }
        self.next_look = self.pause.min(self.work() + STRIDE);
        Ok(())
    }

    /// The layout of `state`, whose relation is then set up.
    pub(super) fn layout_of(&mut self, state: &[u8]) -> Result<usize, Interruption> {
        let number = self.partition.layout_of(state);
        if number == self.relations.len() {
            self.relations.push(Relation::new(self.partition.layout(number), &mut self.encoding)?);
            self.open.resize_with(self.encoding.height() as usize + 1, Open::default);
            self.vector.resize(self.open.len(), 0);
        }
        Ok(number)
    }

    pub(super) fn height(&self, layout: usize) -> Level {
        self.relations[layout].format.height
    }

    /// The layout of `state`, and the set that has it alone.
    pub(super) fn singleton(&mut self, state: &[u8]) -> Result<(usize, Node), Interruption> {
        let layout = self.layout_of(state)?;
        let vector = self.encoding.encode(&self.relations[layout].format, state)?;
        Ok((layout, self.diagrams.cube(vector)?))
    }

    /// How many states it has found.
    pub(super) fn count<T>(&mut self) -> T
    where
        T: Clone + From<u32> + std::ops::AddAssign,
    {
        let (mut known, mut count) = (HashMap::with_capacity(self.counted), T::from(0));
        self.found.0.iter().for_each(|&set| count += self.diagrams.count(set, &mut known));
        self.counted = known.len();
        count
    }
}

impl States {
    pub(super) fn get(&self, layout: usize) -> Node {
        self.0.get(layout).copied().unwrap_or(EMPTY)
    }

    pub(super) fn get_mut(&mut self, layout: usize) -> &mut Node {
        self.0.resize(self.0.len().max(layout + 1), EMPTY);
        &mut self.0[layout]
    }

    /// Each layout that has some, with its set.
    pub(super) fn sets(&self) -> impl Iterator<Item = (usize, Node)> {
        self.0.iter().copied().enumerate().filter(|&(_, set)| set != EMPTY)
    }

    pub(super) fn add(&mut self, layout: usize, set: Node, diagrams: &mut Diagrams<'_>) -> Result<(), OutOfMemory> {
        *self.get_mut(layout) = diagrams.union(self.get(layout), set)?;
        Ok(())
    }
}

impl From<OutOfMemory> for Interruption {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

impl From<Unfit> for Interruption {
    fn from(unfit: Unfit) -> Self {
        Self::Unfit(unfit)
    }
}
