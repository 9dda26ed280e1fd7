//! Checks a lock-free structure with spin-dsl, on one thread.

/// Makes a type fit for the state.
macro_rules! structure {
    ($item:item) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        $item
    };
}

mod shared;

use shared::Structure;
use spin_dsl::Value;
use spin_dsl::prelude::*;
use spin_dsl::sync::atomic::{AtomicUsize, fence};
use spin_dsl::sync::{Arc, RaceCell};

#[proctype]
async fn work<S: Structure + Value>(structure: Arc<S>, thread: usize, rounds: usize) -> usize {
    let mut tally = 0;
    for round in 0..S::share(rounds, thread) {
        tally = structure.step(thread, round, tally);
    }
    tally
}

#[proctype]
async fn test<S: Structure + Value>(rounds: usize) {
    let structure = Arc::new(S::new(rounds));
    let mut others = Vec::new();
    for thread in 1..S::THREADS {
        others.push(spawn!(work(structure.clone(), thread, rounds)));
    }
    let mut tally = work(structure.clone(), 0, rounds).await;
    while let Some(other) = others.pop() {
        tally += other.await.unwrap();
    }
    structure.verify(rounds, tally);
}

fn check<S: Structure + Value>(rounds: usize) -> usize {
    let mut model = Model::new();
    model.spawn(test::<S>(rounds));
    let report = model.checker().threads(1).run();
    report.assert_holds();
    report.states()
}

shared::main!(check);
