//! Small programs of loads, stores and fences, and what the checker makes of them.
//!
//! As text, threads are divided by `|` and operations by `,`. Every location starts as 0.
//!
//! | Text | Operation |
//! |---|---|
//! | `Rx acq`, `Wx1 rel`, `F sc` | A load, a store of 1, a fence |
//! | `Sx1 ar`, `Ax1 rlx` | A swap, a `fetch_add` |
//! | `Cx01 acq rlx` | A `compare_exchange` from 0 to 1 |
//! | `?1` | The thread ends unless it has just read 1 |
//! | `get`, `set` | An access to the one cell |

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use spin_dsl::prelude::*;
use spin_dsl::sync::RaceCell;
use spin_dsl::sync::atomic::Ordering::{self, *};
use spin_dsl::sync::atomic::{AtomicU8, fence};
use spin_dsl::{Checker, Fault};

pub(super) const LOCATIONS: usize = 3;
const ORDERINGS: [(&str, Ordering); 5] =
    [("rlx", Relaxed), ("acq", Acquire), ("rel", Release), ("ar", AcqRel), ("sc", SeqCst)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Load(usize, Ordering),
    Store(usize, u8, Ordering),
    Swap(usize, u8, Ordering),
    Add(usize, u8, Ordering),
    Exchange(usize, (u8, u8), (Ordering, Ordering)),
    Fence(Ordering),
    Expect(u8),
    Get,
    Set,
}

pub(super) type Program = Vec<Vec<Op>>;

/// What each thread has read, and then the last value of each location.
pub(super) type Outcome = (Vec<Vec<u8>>, [u8; LOCATIONS]);

#[derive(Debug, PartialEq)]
pub(super) enum Behaviour {
    Race,
    Outcomes(BTreeSet<Outcome>),
}

pub(super) fn parse(text: &str) -> Program {
    let op = |text: &str| {
        let words = Vec::from_iter(text.split_whitespace());
        let order = |at: usize| ORDERINGS.iter().find(|it| it.0 == words[at]).unwrap().1;
        let (place, digit) = (|name: u8| usize::from(name - b'x'), |digit: u8| digit - b'0');
        match *words[0].as_bytes() {
            [b'R', x] => Op::Load(place(x), order(1)),
            [b'W', x, value] => Op::Store(place(x), digit(value), order(1)),
            [b'S', x, value] => Op::Swap(place(x), digit(value), order(1)),
            [b'A', x, value] => Op::Add(place(x), digit(value), order(1)),
            [b'C', x, old, new] => Op::Exchange(place(x), (digit(old), digit(new)), (order(1), order(2))),
            [b'F'] => Op::Fence(order(1)),
            [b'?', value] => Op::Expect(digit(value)),
            [b'g', b'e', b't'] => Op::Get,
            [b's', b'e', b't'] => Op::Set,
            _ => panic!("`{text}` is no operation"),
        }
    };
    text.split('|').map(|thread| thread.split(',').map(op).collect()).collect()
}

/// The text of a program with about so many `operations`, of which this many percent are `SeqCst`.
pub(super) fn random(seed: u64, operations: usize, seq_cst: u8, has_cell: bool) -> String {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let (mut threads, mut stored) = (vec![Vec::new(); rng.usize(2..=4)], [0; LOCATIONS]);
    let locations = if rng.u8(..3) == 0 { 3 } else { 2 };
    for index in 0..operations {
        let (place, kind, thread) = (rng.usize(..locations), rng.u8(..20), index % threads.len());
        let mut order =
            |weak: &[&'static str]| if rng.u8(..100) < seq_cst { "sc" } else { weak[rng.usize(..weak.len())] };
        let (load, store, update) =
            (order(&["rlx", "acq"]), order(&["rlx", "rel"]), order(&["rlx", "acq", "rel", "ar"]));
        let (x, old, fence) = (char::from(b'x' + place as u8), stored[place], order(&["acq", "rel", "ar"]));
        let (new, thread) = (old % 9 + 1, &mut threads[thread]);
        stored[place] = if kind < 8 { old } else { new };
        if !thread.is_empty() && rng.u8(..4) == 0 {
            thread.push(format!("F {fence}"));
        }
        if has_cell && kind >= 8 && rng.u8(..5) == 0 {
            thread.push(["get", "set"][rng.usize(..2)].to_owned());
        }
        thread.push(match kind {
            ..8 if has_cell && rng.bool() => {
                format!("R{x} {load}, ?{}, {}", old.max(1), ["get", "set"][rng.usize(..2)])
            }
            ..8 => format!("R{x} {load}"),
            8..17 => format!("W{x}{new} {store}"),
            17 => format!("S{x}{new} {update}"),
            18 => format!("A{x}1 {update}"),
            _ => format!("C{x}{}{new} {update} {load}", rng.u8(..=old)),
        });
    }
    Vec::from_iter(threads.iter().map(|thread| thread.join(", "))).join(" | ")
}

/// The text of a program whose threads form a ring, as those of litmus tests do: each starts at the location where the one
/// before ends. Few other programs come near a cycle that `SeqCst` forbids.
pub(super) fn ring(seed: u64) -> String {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let (seq_cst, fences, mut stored) = (rng.u8(3..10), rng.u8(..7), [0; LOCATIONS]);
    let links = Vec::from_iter((0..rng.usize(2..=4)).map(|_| (rng.usize(..LOCATIONS), rng.u8(..5))));
    let mut access = |rng: &mut fastrand::Rng, place: usize, is_load: bool| {
        let (x, weak) = (char::from(b'x' + place as u8), ["rlx", if is_load { "acq" } else { "rel" }][rng.usize(..2)]);
        let order = if rng.u8(..10) < seq_cst { "sc" } else { weak };
        stored[place] += u8::from(!is_load && stored[place] < 9);
        let kind = if rng.u8(..8) == 0 { 'S' } else { 'W' };
        if is_load { format!("R{x} {order}") } else { format!("{kind}{x}{} {order}", stored[place]) }
    };
    let thread = |index: usize| {
        // A link goes from a store to a load, from a load to a store, or between two stores.
        let ((from, way_in), (to, way_out)) = (links[index], links[(index + 1) % links.len()]);
        let mut ops = vec![access(rng, from, way_in < 2)];
        if rng.u8(..10) < fences {
            ops.push("F sc".to_owned());
        } else if rng.u8(..6) == 0 {
            let (place, is_load) = (rng.usize(..LOCATIONS), rng.bool());
            ops.push(access(rng, place, is_load));
        }
        if from != to || way_in < 2 || way_out >= 2 {
            ops.push(access(rng, to, matches!(way_out, 2 | 3)));
        }
        ops.join(", ")
    };
    Vec::from_iter((0..links.len()).map(thread)).join(" | ")
}

fn perform(op: Op, atomics: &[AtomicU8], cell: &RaceCell<u8>) -> Option<u8> {
    match op {
        Op::Load(x, order) => return Some(atomics[x].load(order)),
        Op::Swap(x, value, order) => return Some(atomics[x].swap(value, order)),
        Op::Add(x, value, order) => return Some(atomics[x].fetch_add(value, order)),
        Op::Exchange(x, (old, new), (success, failure)) => {
            return Some(atomics[x].compare_exchange(old, new, success, failure).unwrap_or_else(|found| found));
        }
        Op::Store(x, value, order) => atomics[x].store(value, order),
        Op::Fence(order) => fence(order),
        Op::Get => _ = cell.get(),
        Op::Set => cell.set(1),
        Op::Expect(_) => {}
    }
    None
}

fn run(ops: &[Op], atomics: &[AtomicU8], cell: &RaceCell<u8>) -> Vec<u8> {
    let mut read = Vec::new();
    for &op in ops {
        if matches!(op, Op::Expect(value) if read.last() != Some(&value)) {
            break;
        }
        read.extend(perform(op, atomics, cell));
    }
    read
}

#[proctype]
fn thread(ops: Vec<Op>, atomics: Vec<AtomicU8>, cell: RaceCell<u8>, result: Shared<Vec<u8>>) {
    let read = run(&ops, &atomics, &cell);
    *result = read;
}

/// What a check of `program` finds, once the model and the checker have been `adjusted`.
pub(super) fn check_with(
    program: &Program,
    adjust_model: impl FnOnce(&mut Model),
    adjust: impl FnOnce(Checker<'_>) -> Checker<'_>,
) -> (Behaviour, Report) {
    let mut model = Model::new();
    let (atomics, cell) = (["x", "y", "z"].map(|name| model.atomic(name, 0)), model.race_cell("cell", 0));
    let results = Vec::from_iter((0..program.len()).map(|it| model.shared(format!("read{it}"), Vec::new())));
    for (ops, &result) in program.iter().zip(&results) {
        model.spawn(thread(ops.clone(), atomics.to_vec(), cell.clone(), result));
    }
    let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
    let found = outcomes.clone();
    model.at_end("outcomes", move |s| {
        let outcome = (results.iter().map(|&it| s[it].clone()).collect(), atomics.each_ref().map(|it| s[it]));
        found.lock().unwrap().insert(outcome);
        true
    });
    adjust_model(&mut model);
    let report = adjust(model.checker()).run();
    if report.verdict() == Verdict::Violated {
        assert!(matches!(report.assert_violated("assertions").fault(), Some(Fault::DataRace { .. })), "{report}");
        return (Behaviour::Race, report);
    }
    report.assert_holds();
    (Behaviour::Outcomes(outcomes.lock().unwrap().clone()), report)
}

pub(super) fn check(program: &Program) -> Behaviour {
    check_with(program, |_| {}, |it| it).0
}
