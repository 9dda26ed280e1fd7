//! Random programs, against the axioms and against loom.
//!
//! `SEEDS=0..10000 cargo test --release memory::random` runs more of them, and longer ones.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use loom::sync::atomic::{AtomicU8, fence};
use spin_dsl::Engine;

use super::axioms;
use super::program::{Behaviour, LOCATIONS, Op, Program, check, check_with, parse, random, ring};
use crate::support::seeds;

/// Compares programs with the axioms, and counts those that race.
fn compare(quick: u64, seq_cst: u8, has_cell: bool) -> usize {
    let races = |&seed: &u64| {
        let text = random(seed, 6 + seed as usize / 100 % 3, seq_cst, has_cell);
        let found = check(&parse(&text));
        assert_eq!(found, axioms::behaviour(&parse(&text)), "seed {seed}: {text}");
        found == Behaviour::Race
    };
    seeds(quick).filter(races).count()
}

#[test]
fn weak_programs_have_the_outcomes_of_the_axioms() {
    compare(30, 0, false);
}

#[test]
fn so_have_those_that_mix_in_seq_cst() {
    compare(20, 50, false);
    compare(20, 80, false);
    compare(10, 100, false);
}

#[test]
fn and_rings_of_threads() {
    for text in seeds(20).map(ring) {
        assert_eq!(check(&parse(&text)), axioms::behaviour(&parse(&text)), "{text}");
    }
}

#[test]
fn races_are_those_of_the_axioms() {
    let races = compare(50, 10, true);
    assert!(races >= 5 && seeds(50).count() - races >= 5, "too few race, or too few do not");
}

#[test]
fn no_engine_cache_or_reduction_changes_the_outcomes() {
    for seed in seeds(6) {
        let text = random(seed, 6, 40, seed % 3 == 0);
        let program = parse(&text);
        let plain = check_with(&program, |_| {}, |it| it.reduce(false)).0;
        assert_eq!(check_with(&program, |_| {}, |it| it.audit()).0, plain, "{text}");
        assert_eq!(check_with(&program, |_| {}, |it| it.engine(Engine::Diagram)).0, plain, "{text}");
    }
}

#[test]
fn a_bound_only_leaves_out_outcomes_and_says_so_if_it_does() {
    let (mut fewer, mut unmet) = (0, 0);
    for seed in seeds(20) {
        let text = random(seed, 6, [0, 60][seed as usize / 2 % 2], false);
        let program = parse(&text);
        let (bounded, report) = check_with(&program, |it| it.bound_stale_stores(seed as usize % 2), |it| it);
        let (Behaviour::Outcomes(bounded), Behaviour::Outcomes(all)) = (bounded, check(&program)) else {
            unreachable!()
        };
        let is_met = !report.property("outcomes").bounds().is_empty();
        assert!(if is_met { bounded.is_subset(&all) } else { bounded == all }, "{text}");
        (fewer, unmet) = (fewer + usize::from(bounded != all), unmet + usize::from(!is_met));
    }
    assert!(fewer > 0 && unmet > 0);
}

/// What the threads read in each execution of loom's.
fn read_in_loom(program: &Program) -> BTreeSet<Vec<Vec<u8>>> {
    let (program, found) = (program.clone(), Arc::new(Mutex::new(BTreeSet::new())));
    let outcomes = found.clone();
    loom::model::Builder::new().check(move || {
        let atomics = Arc::new([0; LOCATIONS].map(AtomicU8::new));
        let start = |ops: &Vec<Op>| {
            let (ops, atomics) = (ops.clone(), atomics.clone());
            loom::thread::spawn(move || Vec::from_iter(ops.into_iter().filter_map(|op| perform(op, &*atomics))))
        };
        let threads = Vec::from_iter(program.iter().map(start));
        let read = threads.into_iter().map(|it| it.join().unwrap()).collect();
        outcomes.lock().unwrap().insert(read);
    });
    found.lock().unwrap().clone()
}

fn perform(op: Op, atomics: &[AtomicU8]) -> Option<u8> {
    match op {
        Op::Load(x, order) => Some(atomics[x].load(order)),
        Op::Swap(x, value, order) => Some(atomics[x].swap(value, order)),
        Op::Add(x, value, order) => Some(atomics[x].fetch_add(value, order)),
        Op::Exchange(x, (old, new), (success, failure)) => {
            Some(atomics[x].compare_exchange(old, new, success, failure).unwrap_or_else(|found| found))
        }
        Op::Store(x, value, order) => {
            atomics[x].store(value, order);
            None
        }
        Op::Fence(order) => {
            fence(order);
            None
        }
        Op::Expect(_) | Op::Get | Op::Set => unreachable!("these programs have no cell"),
    }
}

/// loom lets a store come between a read-modify-write and the store that it has read. So for `Sx1 rlx | Wx2 rlx, Rx rlx`
/// it has the swap read 0 and the load 1, which no C++ allows. It is also slow for four threads.
fn suits_loom(program: &Program) -> bool {
    let has = |is: &dyn Fn(Op) -> bool| program.iter().flatten().any(|&op| is(op));
    let is_mixed = |x| {
        has(&|op| matches!(op, Op::Store(at, ..) if at == x))
            && has(&|op| matches!(op, Op::Swap(at, ..) | Op::Add(at, ..) | Op::Exchange(at, ..) if at == x))
    };
    program.len() < 4 && !(0..LOCATIONS).any(is_mixed)
}

#[test]
fn every_outcome_that_loom_finds_is_found() {
    let programs = seeds(80).map(|seed| random(seed, 5, 0, false)).filter(|text| suits_loom(&parse(text)));
    let compare = |text: &String| {
        let Behaviour::Outcomes(ours) = check(&parse(text)) else { unreachable!("it has no cell") };
        let (ours, looms) = (BTreeSet::from_iter(ours.into_iter().map(|it| it.0)), read_in_loom(&parse(text)));
        assert!(looms.is_subset(&ours), "{text}: {:?}", looms.difference(&ours));
        looms.len() > 1
    };
    assert!(programs.filter(compare).count() >= 20, "too few have several outcomes");
}
