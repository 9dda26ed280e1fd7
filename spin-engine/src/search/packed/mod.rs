//! Expands packed states without unpacking them, by the [rules](crate::rules) of the system.
//!
//! Packing only moves bits about. So what a rule reads is a mask of the packed state, and what a step writes is a patch of
//! it. A state for which some rule is not known yet is left to the system's expander, which is then asked for that rule.
//!
//! The successors are the same, in the same order, either way. So each thread learns by itself, and what it happens to know
//! decides nothing.

mod group;
mod shape;
mod steps;

use std::sync::Arc;

use hashbrown::HashMap;

use self::group::Group;
use self::shape::PackedShape;
use self::steps::{StepList, Steps};
use crate::bits::{LANES, ones, sift};
use crate::label::{LabelId, Labeller};
use crate::memory::{Account, Holding};
use crate::rules::{Rules, Watched};
use crate::store::{CHUNK, Packing};
use crate::system::WORD;

/// The most leaves in a state that it expands.
const MAX_LEAVES: usize = 32;

/// The bytes at which one thread stops learning.
const CAPACITY: usize = 16 << 20;

/// Asking for the rules of a state costs `PRICE` in credit. A state earns `HIT` if it is expanded by rules, and 1 if it is
/// left to the system's expander. So a system whose rules never repeat loses little.
const PRICE: usize = 64;
const HIT: usize = 8;
const FIRST_CREDIT: usize = 5_000 * PRICE;

pub(super) struct PackedExpander<'a> {
    packing: Arc<Packing>,
    /// The most used is first.
    shapes: Vec<PackedShape>,
    steps: Steps,
    /// The patches that give a state each first word.
    headers: HashMap<u64, Option<Vec<u64>>>,
    labeller: Option<Labeller<'a>>,
    credit: usize,
    memory: Holding<'a>,
    paid: usize,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    /// The states that have one shape, and their indices.
    states: Vec<u64>,
    indices: Vec<u32>,
    /// Those that are still to be tried with some shape, and those that have stopped.
    untried: Vec<u32>,
    stopped: Vec<u32>,
    /// For each group, its steps in each of those.
    found: Vec<[StepList; LANES]>,
    /// Steps that are still to be applied, each to one of the states. Those of one state are in order.
    queue: Vec<u32>,
    sorted: Vec<u32>,
    /// The indices of those states.
    queued: Vec<u32>,
    unpacked: Vec<[u8; WORD]>,
    watched: Watched,
}

/// The successors of some packed states.
#[derive(Default)]
pub(super) struct Successors {
    pub(super) leaves: Vec<u64>,
    /// In a search for cycles: the leaves of those whose steps may lie on one, which are not among the others, and their labels.
    pub(super) cyclic: Vec<u64>,
    pub(super) labels: Vec<LabelId>,
    /// In such a search, the indices of the states that were expanded, each with the number of those up to its last.
    pub(super) sources: Vec<(u32, usize)>,
    /// The indices of the states that were not expanded. The first `unknown` of them lack a rule.
    pub(super) left: Vec<u32>,
    pub(super) unknown: usize,
}

impl<'a> PackedExpander<'a> {
    /// With a `labeller`, it gives successors their labels.
    pub(super) fn new(labeller: Option<Labeller<'a>>, account: &'a Account) -> Self {
        Self {
            packing: Arc::default(),
            shapes: Vec::new(),
            steps: Steps::default(),
            headers: HashMap::new(),
            labeller,
            credit: FIRST_CREDIT,
            memory: account.holding(),
            paid: 0,
            scratch: Scratch::default(),
        }
    }

    /// Replaces `out` with what it can make of at most [`CHUNK`] `states` under `packing`.
    pub(super) fn expand(
        &mut self,
        states: &[u64],
        packing: &Arc<Packing>,
        rules: &mut dyn Rules,
        out: &mut Successors,
    ) {
        self.follow(packing);
        out.leaves.clear();
        out.cyclic.clear();
        out.labels.clear();
        out.sources.clear();
        out.left.clear();
        out.left.extend(0..(states.len() / packing.leaves()) as u32);
        out.unknown = 0;
        match packing.leaves() {
            2 => self.expand_rows::<2>(states, rules, out),
            4 => self.expand_rows::<4>(states, rules, out),
            8 => self.expand_rows::<8>(states, rules, out),
            16 => self.expand_rows::<16>(states, rules, out),
            MAX_LEAVES => self.expand_rows::<MAX_LEAVES>(states, rules, out),
            _ => {}
        }
        self.credit += HIT * (states.len() / packing.leaves() - out.left.len()) + out.left.len();
    }

    /// Some of the latest steps, each as the places that it changes in `states`, which were expanded.
    pub(super) fn changes(&self, states: &[u64], count: usize) -> Vec<u64> {
        let (queue, leaves) = (&self.scratch.queue, self.packing.leaves());
        let entries = queue.iter().step_by(queue.len().div_ceil(count).max(1));
        entries
            .flat_map(|&entry| self.steps.change(entry, &states[steps::source(entry) * leaves..][..leaves]))
            .collect()
    }

    /// Learns the rules that `state` matches, if it can afford to. It has just been left, and has these `leaves`.
    pub(super) fn learn(&mut self, state: &[u8], leaves: &[u64], rules: &mut dyn Rules) {
        if self.credit < PRICE || self.paid > CAPACITY {
            return;
        }
        self.credit -= PRICE;
        let Some(shape) = rules.shape(state) else { return };
        let at = self.shapes.iter().position(|it| it.shape.id == shape.id).unwrap_or_else(|| {
            self.shapes.push(PackedShape::new(shape, &self.packing));
            self.shapes.len() - 1
        });
        for (number, group) in self.shapes[at].groups.iter_mut().enumerate().filter(|(_, it)| !it.knows(leaves)) {
            if let Some(rule) = rules.rule(state, number)
                && let Some(steps) = self.steps.add(&rule, &self.packing)
            {
                group.insert(leaves, &rule, steps, &self.packing);
            }
        }
        let bytes = self.steps.bytes() + self.shapes.iter().flat_map(|it| &it.groups).map(Group::bytes).sum::<usize>();
        if self.memory.cover(&mut self.paid, bytes).is_err() {
            self.paid = usize::MAX;
        }
    }

    /// Forgets what is not true under `packing`.
    fn follow(&mut self, packing: &Arc<Packing>) {
        if Arc::ptr_eq(packing, &self.packing) {
            return;
        }
        if packing.edition != self.packing.edition {
            (self.shapes, self.steps) = Default::default();
        }
        self.shapes.iter_mut().for_each(|shape| shape.follow(packing));
        self.headers.clear();
        self.packing = packing.clone();
    }

    fn expand_rows<const W: usize>(&mut self, states: &[u64], rules: &mut dyn Rules, out: &mut Successors) {
        let states = states.as_chunks::<W>().0;
        out.unknown = self.enqueue(states, &mut out.left);
        let Scratch { states: rows, queue, queued, unpacked, watched, .. } = &mut self.scratch;
        if rules.is_watched() && !queued.is_empty() {
            gather(states, queued, rows);
            self.packing.unpack(rows, unpacked);
            watched.clear();
            rules.watch(unpacked, self.packing.width(), watched);
            if !watched.ends.is_empty() {
                return self.pair(states, out);
            }
            for &number in &watched.doubtful {
                queue.retain(|&entry| steps::source(entry) != queued[number] as usize);
                out.left.push(queued[number]);
            }
        }
        out.leaves.resize(queue.len() * W, 0);
        for (successor, &entry) in out.leaves.as_chunks_mut().0.iter_mut().zip(&*queue) {
            *successor = self.steps.apply(entry, states);
        }
    }

    /// Queues the steps of those `states` that match rules, and takes them out of those that are `left`. Gives how many of
    /// the others lack a rule, and puts those first.
    ///
    /// PERF: one group is looked up in many states before the next, so that the lookups overlap.
    fn enqueue<const W: usize>(&mut self, states: &[[u64; W]], left: &mut Vec<u32>) -> usize {
        let Scratch { states: rows, indices, untried, stopped, found, queue, queued, .. } = &mut self.scratch;
        let mut busiest = (0, 0);
        queue.clear();
        queued.clear();
        for (number, shape @ PackedShape { groups, .. }) in self.shapes.iter().enumerate() {
            std::mem::swap(left, untried);
            left.clear();
            indices.clear();
            for untried in untried.chunks(LANES) {
                gather(states, untried, rows);
                let fitting = shape.fitting::<W>(rows.as_chunks().0);
                select(untried, fitting, indices);
                select(untried, !fitting, left);
            }
            found.resize(found.len().max(groups.len()), [StepList::UNKNOWN; LANES]);
            for indices in indices.chunks(LANES) {
                gather(states, indices, rows);
                let mut together = [StepList::EMPTY; LANES];
                for (group, found) in groups.iter().zip(&mut *found) {
                    group.find_many::<W>(rows.as_chunks().0, found);
                    together.iter_mut().zip(&*found).for_each(|(together, &list)| *together = together.beside(list));
                }
                let together = &together[..indices.len()];
                let (ordinary, idle) =
                    (sift(together.iter(), |it| it.is_ordinary()), sift(together.iter(), |&it| it == StepList::EMPTY));
                for found in &found[..groups.len()] {
                    self.steps.enqueue(found, ordinary & sift(found.iter(), |list| list.len() > 0), indices, queue);
                }
                select(indices, ordinary, queued);
                select(indices, idle, stopped);
                select(indices, !(ordinary | idle), left);
            }
            busiest = busiest.max((indices.len(), number));
        }
        let unknown = left.len();
        left.append(stopped);
        if busiest.0 > 0 {
            self.shapes[..=busiest.1].rotate_right(1);
        }
        unknown
    }

    /// Pairs the queued steps of each of `states` with each move of the automaton, and leaves those that are in doubt.
    fn pair<const W: usize>(&mut self, states: &[[u64; W]], out: &mut Successors) {
        let Scratch { queue, sorted, queued, watched: Watched { doubtful, moves, ends }, .. } = &mut self.scratch;
        let starts = sort_by_source(queue, sorted);
        let (mut doubtful, mut first_move) = (doubtful.iter().peekable(), 0);
        'states: for (number, (&index, &end)) in queued.iter().zip(&*ends).enumerate() {
            let entries = &sorted[starts[index as usize] as usize..starts[index as usize + 1] as usize];
            let (moves, before) = (&moves[std::mem::replace(&mut first_move, end)..end], out.cyclic.len());
            let others = out.leaves.len();
            if doubtful.next_if_eq(&&number).is_some() {
                out.left.push(index);
                continue;
            }
            for &(header, marks) in moves {
                let patch = || steps::patch(std::iter::once((0, u64::MAX, header)), &self.packing);
                let Some(patch) = self.headers.entry(header).or_insert_with(patch) else {
                    out.leaves.truncate(others);
                    out.cyclic.truncate(before);
                    out.labels.truncate(before / W);
                    out.left.push(index);
                    continue 'states;
                };
                let patch = &patch.as_chunks::<W>().0.as_chunks().0[0];
                let successors = entries.iter().flat_map(|&it| steps::patched(&self.steps.apply(it, states), patch));
                match self.labeller.as_mut().filter(|_| marks.is_some()) {
                    Some(labeller) => {
                        out.cyclic.extend(successors);
                        out.labels.extend(entries.iter().map(|&it| labeller.with_marks(self.steps.label(it), marks)));
                    }
                    None => out.leaves.extend(successors),
                }
            }
            out.sources.push((index, out.labels.len()));
        }
    }
}

/// Replaces `sorted` with the entries of `queue` by their states, and gives where those of each start.
fn sort_by_source(queue: &[u32], sorted: &mut Vec<u32>) -> [u32; CHUNK + 2] {
    let mut starts = [0; CHUNK + 2];
    queue.iter().for_each(|&entry| starts[steps::source(entry) + 2] += 1);
    (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
    sorted.resize(queue.len(), 0);
    for &entry in queue {
        let next = &mut starts[steps::source(entry) + 1];
        sorted[*next as usize] = entry;
        *next += 1;
    }
    starts
}

/// Appends those of some `indices` that are in a `set`.
#[inline(always)]
fn select(indices: &[u32], set: u64, out: &mut Vec<u32>) {
    let all = u64::MAX >> (LANES - indices.len());
    if set & all == all {
        out.extend_from_slice(indices)
    } else {
        out.extend(ones(set & all).map(|lane| indices[lane]))
    }
}

/// Replaces `out` with those of `states` that have these `indices`.
#[inline(always)]
fn gather<const W: usize>(states: &[[u64; W]], indices: &[u32], out: &mut Vec<u64>) {
    out.resize(indices.len() * W, 0);
    out.as_chunks_mut().0.iter_mut().zip(indices).for_each(|(row, &index)| *row = states[index as usize]);
}
