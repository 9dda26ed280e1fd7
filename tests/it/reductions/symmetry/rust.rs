//! Copies of a Rust process.

use spin_dsl::Technique;
use spin_dsl::prelude::*;
use spin_dsl::sync::{Mutex, RwLock, Semaphore};

use super::multisets;

#[proctype]
async fn speller(letters: usize) {
    let mut word = String::new();
    loop {
        word = if word.len() + 1 < letters { format!("{word}a") } else { String::new() };
    }
}

#[test]
fn n_processes_of_k_interned_values_give_a_multiset() {
    for (n, k) in [(1, 3), (3, 4), (6, 3)] {
        let mut model = Model::new();
        model.spawn_symmetric(n, speller(k));
        model.invariant("true", |_| true);
        // Each also has the state in front of its `let`.
        // A limit on depth keeps the order of steps, so that nothing but sorting saves states.
        assert_eq!(model.checker().max_depth(1000).run().states(), multisets(n, k + 1), "{n} of {k}");
    }
}

#[proctype]
async fn locker(first: Mutex<()>, second: Mutex<()>) {
    loop {
        let outer = first.lock().await;
        let inner = second.lock().await;
        drop(outer);
        drop(inner);
    }
}

#[test]
fn the_holder_of_a_lock_is_renamed() {
    for n in [2, 3, 12] {
        let mut model = Model::new();
        let (first, second) = (model.mutex("first", ()), model.mutex("second", ()));
        model.spawn_symmetric(n, locker(first, second));
        // Nobody has a lock, or one process has the first, both or the second, or two have one each.
        assert_eq!(model.check().states(), 5, "{n}");
    }
}

#[proctype]
async fn reader(lock: RwLock<u8>) {
    loop {
        let guards = vec![Some(lock.read().await)];
        drop(guards);
    }
}

#[test]
fn so_is_the_reader_in_a_guard_in_a_collection() {
    let states = |n, reduce| {
        let mut model = Model::new();
        let lock = model.rwlock("lock", 0);
        model.spawn_symmetric(n, reader(lock));
        let report = model.checker().reduce(reduce).run();
        report.assert_holds();
        report.states()
    };
    assert_eq!(states(5, true), multisets(5, states(1, false)));
}

#[proctype]
async fn greedy(permits: Semaphore) {
    let first = permits.acquire_many(2).await;
    let second = permits.acquire_many(2).await;
    drop((first, second));
}

#[test]
fn a_deadlock_names_the_true_processes() {
    let mut model = Model::new();
    let permits = model.semaphore("permits", 6);
    model.spawn_symmetric(3, greedy(permits));
    let (sorted, plain) = (model.check(), model.checker().reduce(false).run());
    assert_eq!(sorted.assert_violated("end-states").len(), plain.assert_violated("end-states").len());
    assert_eq!(sorted.reductions().obstacle(Technique::PartialOrder), None);
    model.replay(&sorted.property("end-states").trail().unwrap()).unwrap();
}

#[proctype]
async fn once() {
    label!(start);
    wait!(true);
}

#[test]
fn crashes_and_restarts_go_along_with_their_process() {
    let mut model = Model::new();
    let group = model.spawn_symmetric(4, once().restarts(1));
    model.invariant("counted", move |s| {
        s.count_at(group, "start") + s.count_finished(group) + s.count_crashed(group) == 4
    });
    model.reachable("all dead", move |s| s.count_crashed(group) == 4);
    let report = model.check();
    report.assert_holds();
    // Each is at its start, finished or crashed, in its first life or its second.
    assert_eq!((report.states(), report.witness("all dead").len()), (multisets(4, 6), 4));
}

#[test]
fn other_processes_keep_their_pids() {
    let mut model = Model::new();
    let elder = model.spawn(once());
    model.spawn_symmetric(3, once());
    let between = model.spawn(once());
    model.spawn_symmetric(2, once());
    model.invariant("true", move |s| s.finished(elder) || s.at(elder, "start") && !s.crashed(between));
    assert_eq!(model.check().states(), 2 * multisets(3, 2) * 2 * multisets(2, 2));
}

#[test]
fn misuse_is_an_error() {
    let error = |build: fn(&mut Model)| {
        let mut model = Model::new();
        build(&mut model);
        model.checker().try_run().unwrap_err().to_string()
    };
    assert!(error(|model| _ = model.spawn_symmetric(usize::MAX, once())).contains("a model can have 255 processes"));
    let by_name = |model: &mut Model| {
        model.spawn(once());
        model.symmetric("once");
    };
    assert!(error(by_name).contains("use `spawn_symmetric`"));
}

#[test]
fn an_observer_sees_one_thread_take_over_from_another() {
    #[proctype]
    fn claim(owner: Shared<Option<spin_dsl::thread::Thread>>) {
        loop {
            *owner = Some(spin_dsl::thread::current());
        }
    }
    let mut model = Model::new();
    let owner = model.shared("owner", None);
    model.spawn_symmetric(2, claim(owner));
    let stays = Observer::new((), move |(), before, after| before[owner].is_none() || before[owner] == after[owner]);
    model.observe("stays", stays);
    model.check().assert_violated("stays");
}
