//! Expands packed states without unpacking them, by the [rules](crate::rules) of the system.
//!
//! Packing only moves bits about. So what a rule reads is a mask of the packed state, and what a step writes is a patch of
//! it. A state for which some rule is not known yet is left to the system's expander, which is then asked for that rule.
//!
//! The successors are the same, in the same order, either way. So each thread learns by itself, and what it happens to know
//! decides nothing.

mod group;
mod steps;

use std::sync::Arc;

use hashbrown::HashMap;

use self::group::Group;
use self::steps::{Queue, StepList, Steps};
use crate::label::{LabelId, Labeller};
use crate::memory::{Account, Holding};
use crate::rules::{Rules, Shape, Watched};
use crate::store::{CHUNK, Packing};
use crate::system::WORD;

/// The most leaves in a state that it expands.
const MAX_LEAVES: usize = 32;

/// The bytes at which one thread stops learning.
const CAPACITY: usize = 16 << 20;

/// Asking for the rules of a state takes as long as this many are spared by them. A search starts with credit for some.
const PRICE: usize = 16;
const FIRST_CREDIT: usize = 20_000 * PRICE;

pub(super) struct PackedExpander<'a> {
    packing: Arc<Packing>,
    /// The most used is first.
    shapes: Vec<(Shape, Vec<Group>)>,
    steps: Steps,
    /// The patches that give a state each first word.
    headers: HashMap<u64, Option<Vec<u64>>>,
    labeller: Option<Labeller<'a>>,
    credit: usize,
    /// How many states it has expanded since it last told the system.
    spared: usize,
    memory: Holding<'a>,
    paid: usize,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    /// The states that have one shape, and their indices.
    states: Vec<u64>,
    indices: Vec<u32>,
    /// For each group, its steps in each of those.
    found: Vec<[StepList; CHUNK]>,
    queue: Queue,
    /// The states whose steps are in the queue, each with where those end.
    queued: Vec<(u32, usize)>,
    unpacked: Vec<[u8; WORD]>,
    watched: Watched,
}

/// The successors of some packed states.
#[derive(Default)]
pub(super) struct Successors {
    pub(super) leaves: Vec<u64>,
    /// The label of each, in a search for cycles.
    pub(super) labels: Vec<LabelId>,
    /// The indices of the states that were expanded, each with the number of successors up to its last.
    pub(super) sources: Vec<(u32, usize)>,
    /// And of those that were not.
    pub(super) left: Vec<u32>,
}

impl<'a> PackedExpander<'a> {
    /// With a `labeller`, it gives successors their labels.
    pub(super) fn new(labeller: Option<Labeller<'a>>, account: &'a Account) -> Self {
        let ((packing, shapes, steps, headers, spared, paid, scratch), memory) = (Default::default(), account.holding());
        Self { packing, shapes, steps, headers, labeller, credit: FIRST_CREDIT, spared, memory, paid, scratch }
    }

    /// Replaces `out` with what it can make of at most [`CHUNK`] `states` under `packing`.
    pub(super) fn expand(&mut self, states: &[u64], packing: &Arc<Packing>, rules: &mut dyn Rules, out: &mut Successors) {
        self.follow(packing);
        out.leaves.clear();
        out.labels.clear();
        out.sources.clear();
        out.left.clear();
        out.left.extend(0..(states.len() / packing.leaves()) as u32);
        match packing.leaves() {
            2 => self.expand_rows::<2>(states, rules, out),
            4 => self.expand_rows::<4>(states, rules, out),
            8 => self.expand_rows::<8>(states, rules, out),
            16 => self.expand_rows::<16>(states, rules, out),
            MAX_LEAVES => self.expand_rows::<MAX_LEAVES>(states, rules, out),
            _ => {}
        }
        self.spared += out.sources.len();
        self.credit += out.sources.len() + out.left.len();
    }

    /// Learns the rules that `state` matches, if it can afford to. It has just been left, and has these `leaves`.
    pub(super) fn learn(&mut self, state: &[u8], leaves: &[u64], rules: &mut dyn Rules) {
        if self.credit < PRICE || self.paid > CAPACITY || leaves.len() > MAX_LEAVES {
            return;
        }
        self.credit -= PRICE;
        let Some(shape) = rules.shape(state, std::mem::take(&mut self.spared)) else { return };
        let at = self.shapes.iter().position(|it| it.0 == shape).unwrap_or_else(|| {
            self.shapes.push((shape, Vec::from_iter((0..shape.groups).map(|_| Group::default()))));
            self.shapes.len() - 1
        });
        for (number, group) in self.shapes[at].1.iter_mut().enumerate().filter(|(_, it)| !it.knows(leaves)) {
            if let Some(rule) = rules.rule(state, number)
                && let Some(steps) = self.steps.add(&rule, &self.packing)
            {
                group.insert(leaves, &rule, steps, &self.packing);
            }
        }
        let bytes = self.steps.bytes() + self.shapes.iter().flat_map(|it| &it.1).map(Group::bytes).sum::<usize>();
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
            self.credit = self.credit.max(FIRST_CREDIT);
        }
        self.shapes.iter_mut().flat_map(|it| &mut it.1).for_each(|group| group.follow(packing));
        self.headers.clear();
        self.packing = packing.clone();
    }

    /// PERF: one group is looked up in all the states before the next, so that the lookups overlap.
    fn expand_rows<const W: usize>(&mut self, states: &[u64], rules: &mut dyn Rules, out: &mut Successors) {
        let (all, scratch) = (states.as_chunks::<W>().0, &mut self.scratch);
        let Scratch { states, indices, found, queue, queued, .. } = scratch;
        let (mut busiest, mut refused) = ((0, 0), Vec::new());
        queue.len = 0;
        queued.clear();
        for (number, (_, groups)) in self.shapes.iter().enumerate() {
            if out.left.is_empty() {
                break;
            }
            found.resize(found.len().max(groups.len()), [StepList::UNKNOWN; CHUNK]);
            gather(all, &out.left, states);
            groups[0].find_many::<W>(states.as_chunks().0, &mut found[0]);
            indices.clear();
            if found[0][..out.left.len()].contains(&StepList::UNKNOWN) {
                let mut fits = found[0].iter().map(|&list| list != StepList::UNKNOWN);
                indices.extend(out.left.extract_if(.., |_| fits.next() == Some(true)));
                gather(all, indices, states);
            } else {
                indices.append(&mut out.left);
            }
            let found = &mut found[1..groups.len()];
            groups[1..].iter().zip(&mut *found).for_each(|(it, found)| it.find_many::<W>(states.as_chunks().0, found));
            for (lane, &index) in indices.iter().enumerate() {
                match self.steps.enqueue(found.iter().map(|found| found[lane % CHUNK]), index as usize, queue) {
                    true => queued.push((index, queue.len)),
                    false => refused.push(index),
                }
            }
            busiest = busiest.max((indices.len(), number));
        }
        out.left.append(&mut refused);
        if busiest.0 > 0 {
            self.shapes[..=busiest.1].rotate_right(1);
        }
        if rules.is_watched() && !queued.is_empty() {
            indices.clear();
            indices.extend(queued.iter().map(|it| it.0));
            gather(all, indices, states);
            self.packing.unpack(states, &mut scratch.unpacked);
            let Watched { doubtful, moves, ends } = &mut scratch.watched;
            (doubtful.clear(), moves.clear(), ends.clear());
            rules.watch(&scratch.unpacked, self.packing.width(), &mut scratch.watched);
            if !(scratch.watched.doubtful.is_empty() && scratch.watched.ends.is_empty()) {
                return self.pair(all, out);
            }
        }
        out.leaves.resize(scratch.queue.len * W, 0);
        for (successor, &entry) in out.leaves.as_chunks_mut().0.iter_mut().zip(scratch.queue.entries()) {
            *successor = self.steps.apply(entry, all);
        }
        std::mem::swap(&mut out.sources, &mut scratch.queued);
    }

    /// Pairs the queued steps of each of `states` with each move of the automaton, and leaves those that are in doubt.
    fn pair<const W: usize>(&mut self, states: &[[u64; W]], out: &mut Successors) {
        let Scratch { queue, queued, watched: Watched { doubtful, moves, ends }, .. } = &self.scratch;
        let (mut doubtful, mut first_step, mut first_move) = (doubtful.iter().peekable(), 0, 0);
        'states: for (number, &(index, end)) in queued.iter().enumerate() {
            let entries = &queue.entries()[std::mem::replace(&mut first_step, end)..end];
            let moves = ends.get(number).map(|&end| &moves[std::mem::replace(&mut first_move, end)..end]);
            if doubtful.next_if_eq(&&number).is_some() {
                out.left.push(index);
                continue;
            }
            let before = out.leaves.len();
            for &(header, marks) in moves.unwrap_or_default() {
                let patch = || steps::patch(std::iter::once((0, u64::MAX, header)), &self.packing);
                let Some(patch) = self.headers.entry(header).or_insert_with(patch) else {
                    out.leaves.truncate(before);
                    out.labels.truncate(before / W);
                    out.left.push(index);
                    continue 'states;
                };
                let patch = &patch.as_chunks::<W>().0.as_chunks().0[0];
                entries.iter().for_each(|&it| out.leaves.extend(steps::patched(&self.steps.apply(it, states), patch)));
                if let Some(labeller) = &mut self.labeller {
                    out.labels.extend(entries.iter().map(|&entry| labeller.with_marks(self.steps.label(entry), marks)));
                }
            }
            if moves.is_none() {
                entries.iter().for_each(|&entry| out.leaves.extend(self.steps.apply(entry, states)));
            }
            out.sources.push((index, out.leaves.len() / W));
        }
    }
}

/// Replaces `out` with those of `states` that have these `indices`.
#[inline(always)]
fn gather<const W: usize>(states: &[[u64; W]], indices: &[u32], out: &mut Vec<u64>) {
    out.resize(indices.len() * W, 0);
    out.as_chunks_mut().0.iter_mut().zip(indices).for_each(|(row, &index)| *row = states[index as usize]);
}
