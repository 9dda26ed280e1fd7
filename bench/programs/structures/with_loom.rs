//! Checks a lock-free structure with loom, with no bound on pre-emptions. It counts executions as its states.

/// loom asks nothing of a type.
macro_rules! structure {
    ($item:item) => {
        $item
    };
}

mod shared;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::cell::Cell as RaceCell;
use loom::sync::atomic::{AtomicUsize, fence};
use shared::Structure;

fn work<S: Structure>(structure: &S, thread: usize, rounds: usize) -> usize {
    (0..S::share(rounds, thread)).fold(0, |tally, round| structure.step(thread, round, tally))
}

/// It shares the structure in std's `Arc`, which spares loom the orders of the counts.
fn test<S: Structure>(rounds: usize) {
    let structure = Arc::new(S::new(rounds));
    let start = |thread| {
        let structure = structure.clone();
        loom::thread::spawn(move || work(&*structure, thread, rounds))
    };
    let others = Vec::from_iter((1..S::THREADS).map(start));
    let own = work(&*structure, 0, rounds);
    structure.verify(rounds, others.into_iter().rev().fold(own, |tally, other| tally + other.join().unwrap()));
}

fn check<S: Structure>(rounds: usize) -> usize {
    static EXECUTIONS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = None;
    builder.check(move || {
        EXECUTIONS.fetch_add(1, Relaxed);
        test::<S>(rounds);
    });
    EXECUTIONS.load(Relaxed)
}

shared::main!(check);
