//! RC11 as its paper defines it (Lahav, Vafeiadis, Kang, Hur and Dreyer, 2017): every execution graph of a program is
//! built, and kept if its relations pass the axioms. It has no views, and shares no code with the checker.
//!
//! As in C++20, a release sequence is continued by read-modify-writes only.

use std::collections::{BTreeSet, HashSet};
use std::ops::{BitAnd, BitOr, Mul};

use spin_dsl::sync::atomic::Ordering::{self, *};

use super::program::{Behaviour, LOCATIONS, Op, Program};

const CELL: usize = LOCATIONS;
const MOST: usize = 32;

/// A thread, and an index among its events. An initial value is no event: it is `None`, and precedes all.
type Id = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Read { from: Option<Id>, value: u8 },
    Write { value: u8, is_update: bool },
    Fence,
    Plain { is_write: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Event {
    kind: Kind,
    location: Option<usize>,
    ordering: Ordering,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Graph {
    /// How many operations each thread has done, and its events.
    threads: Vec<(usize, Vec<Event>)>,
    mo: [Vec<Id>; LOCATIONS],
}

pub(super) fn behaviour(program: &Program) -> Behaviour {
    let start = Graph { threads: vec![Default::default(); program.len()], mo: Default::default() };
    let (mut pending, mut seen, mut outcomes) = (vec![start], HashSet::new(), BTreeSet::new());
    while let Some(graph) = pending.pop() {
        match graph.judge() {
            None => continue,
            Some(true) => return Behaviour::Race,
            Some(false) => {}
        }
        let next = |(thread, ops): (usize, &Vec<Op>)| Some((thread, *ops.get(graph.threads[thread].0)?));
        let next = Vec::from_iter(program.iter().enumerate().filter_map(next));
        if next.is_empty() {
            let last = graph.mo.each_ref().map(|order| graph.value(order.last().copied()));
            outcomes.insert(((0..program.len()).map(|thread| graph.read_by(thread)).collect(), last));
        }
        let longer = next.into_iter().flat_map(|(thread, op)| graph.extensions(thread, op));
        pending.extend(longer.filter(|it| seen.insert(it.clone())));
    }
    Behaviour::Outcomes(outcomes)
}

impl Graph {
    fn value(&self, write: Option<Id>) -> u8 {
        match write.map(|(thread, index)| self.threads[thread].1[index].kind) {
            Some(Kind::Write { value, .. }) => value,
            _ => 0,
        }
    }

    fn read_by(&self, thread: usize) -> Vec<u8> {
        let value = |it: &Event| if let Kind::Read { value, .. } = it.kind { Some(value) } else { None };
        self.threads[thread].1.iter().filter_map(value).collect()
    }

    /// Every way to add `op`, consistent or not.
    fn extensions(&self, thread: usize, op: Op) -> Vec<Self> {
        let mut start = self.clone();
        start.threads[thread].0 += 1;
        let with = |graph: &Self, kind, location, ordering| {
            let mut graph = graph.clone();
            graph.threads[thread].1.push(Event { kind, location, ordering });
            graph
        };
        let writes = |graph: &Self, x: usize, value, is_update, ordering| {
            let graph = with(graph, Kind::Write { value, is_update }, Some(x), ordering);
            Vec::from_iter((0..=graph.mo[x].len()).map(|at| {
                let mut graph = graph.clone();
                graph.mo[x].insert(at, (thread, graph.threads[thread].1.len() - 1));
                graph
            }))
        };
        let reads = |x: usize, then: &dyn Fn(u8) -> (Option<u8>, Ordering)| {
            Vec::from_iter(self.mo[x].iter().copied().map(Some).chain([None]).flat_map(|from| {
                let value = self.value(from);
                let (new, ordering) = then(value);
                let graph = with(&start, Kind::Read { from, value }, Some(x), ordering);
                new.map_or_else(|| vec![graph.clone()], |new| writes(&graph, x, new, true, ordering))
            }))
        };
        match op {
            Op::Load(x, order) => reads(x, &|_| (None, order)),
            Op::Store(x, value, order) => writes(&start, x, value, false, order),
            Op::Swap(x, value, order) => reads(x, &|_| (Some(value), order)),
            Op::Add(x, value, order) => reads(x, &|old| (Some(old + value), order)),
            Op::Exchange(x, (old, new), (success, failure)) => {
                reads(x, &|found| if found == old { (Some(new), success) } else { (None, failure) })
            }
            Op::Fence(order) => vec![with(&start, Kind::Fence, None, order)],
            Op::Get | Op::Set => vec![with(&start, Kind::Plain { is_write: op == Op::Set }, Some(CELL), Relaxed)],
            Op::Expect(value) => {
                if self.read_by(thread).last() != Some(&value) {
                    start.threads[thread].0 = usize::MAX;
                }
                vec![start]
            }
        }
    }

    /// Whether it has a race, unless it is inconsistent.
    fn judge(&self) -> Option<bool> {
        let threads = self.threads.iter().enumerate();
        let events =
            Vec::from_iter(threads.flat_map(|(t, it)| it.1.iter().enumerate().map(move |(i, e)| ((t, i), *e))));
        let relate = |holds: &dyn Fn((Id, Event), (Id, Event)) -> bool| {
            let mut rows = [0; MOST];
            for (row, &a) in rows[..events.len()].iter_mut().zip(&events) {
                *row = events.iter().rfold(0, |row, &b| row << 1 | u32::from(holds(a, b)));
            }
            Relation(rows)
        };
        let only = |holds: &dyn Fn(Event) -> bool| relate(&|a, b| a.0 == b.0 && holds(a.1));
        let is_write = |it: Event| matches!(it.kind, Kind::Write { .. });
        let rank = |x: usize, id: Option<Id>| self.mo[x].iter().position(|&it| Some(it) == id);
        let is_before = |(x, a): (Option<usize>, Option<Id>), (id, b): (Id, Event)| {
            is_write(b) && x.is_some_and(|x| Some(x) == b.location && rank(x, a) < rank(x, Some(id)))
        };

        let (id, fence, write) = (only(&|_| true), only(&|it| it.kind == Kind::Fence), only(&is_write));
        let is_same_place = |a: Event, b: Event| a.location.is_some() && a.location == b.location;
        let (same, other) = (relate(&|a, b| is_same_place(a.1, b.1)), relate(&|a, b| !is_same_place(a.1, b.1)));
        let sb = relate(&|(a, _), (b, _)| a.0 == b.0 && a.1 < b.1);
        let rf = relate(&|a, b| matches!(b.1.kind, Kind::Read { from, .. } if from == Some(a.0)));
        let mo = relate(&|a, b| is_write(a.1) && is_before((a.1.location, Some(a.0)), b));
        let rb = relate(&|a, b| matches!(a.1.kind, Kind::Read { from, .. } if is_before((a.1.location, from), b)));
        let rmw = relate(&|a, b| (a.0.0, a.0.1 + 1) == b.0 && matches!(b.1.kind, Kind::Write { is_update: true, .. }));
        let eco = (rf | mo | rb).closure();

        let rs = write * (id | (rf * rmw).closure());
        let release = only(&|it| matches!(it.ordering, Release | AcqRel | SeqCst));
        let acquire = only(&|it| matches!(it.ordering, Acquire | AcqRel | SeqCst));
        let sw = release * (id | (fence * sb)) * rs * rf * (id | (sb * fence)) * acquire;
        let hb = (sb | sw).closure();

        let sc = only(&|it| it.ordering == SeqCst);
        let scb = sb | ((sb & other) * hb * (sb & other)) | (hb & same) | mo | rb;
        let psc_base = (sc | ((sc & fence) * (id | hb))) * scb * (sc | ((id | hb) * (sc & fence)));
        let psc_fences = (sc & fence) * (hb | (hb * eco * hb)) * (sc & fence);

        let forbidden = [(hb * (id | eco)) & id, rmw & (rb * mo), (psc_base | psc_fences).closure() & id];
        let conflict = relate(&|a, b| match (a.1.kind, b.1.kind) {
            (Kind::Plain { is_write: first }, Kind::Plain { is_write: second }) => a.0 != b.0 && (first || second),
            _ => false,
        });
        // Of each pair that conflicts, happens-before can have only one direction.
        forbidden.iter().all(|it| it.count() == 0).then(|| 2 * (conflict & hb).count() < conflict.count())
    }
}

/// For each event, the set of those that it is related to. `*` composes.
#[derive(Clone, Copy, PartialEq)]
struct Relation([u32; MOST]);

impl Relation {
    fn closure(self) -> Self {
        let longer = self | (self * self);
        if longer == self { self } else { longer.closure() }
    }

    fn count(self) -> u32 {
        self.0.iter().map(|row| row.count_ones()).sum()
    }
}

impl BitOr for Relation {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|row| self.0[row] | other.0[row]))
    }
}

impl BitAnd for Relation {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|row| self.0[row] & other.0[row]))
    }
}

impl Mul for Relation {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0.map(|mut row| {
            let mut reached = 0;
            while row != 0 {
                reached |= other.0[row.trailing_zeros() as usize];
                row &= row - 1;
            }
            reached
        }))
    }
}
