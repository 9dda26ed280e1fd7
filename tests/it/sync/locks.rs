//! `RwLock`, `Semaphore` and `Barrier`.

use spin_dsl::prelude::*;
use spin_dsl::sync::{AcquireError, Barrier, RwLock, Semaphore, TryAcquireError};

use super::{assert_deadlock, assert_panic};
use crate::support::model;

#[proctype]
async fn bump(lock: RwLock<(u8, u8)>) {
    let mut pair = lock.write().await;
    pair.0 += 1;
    pair.1 += 1;
}

#[test]
fn readers_share_the_lock_and_never_see_half_a_write() {
    #[proctype]
    async fn look(lock: RwLock<(u8, u8)>) {
        let pair = lock.read().await;
        label!(reading);
        assert_eq!(pair.0, pair.1);
    }
    let mut model = Model::new();
    let lock = model.rwlock("pair", (0, 0));
    let (a, b) = (model.spawn(look(lock.clone())), model.spawn(look(lock.clone())));
    model.spawn(bump(lock.clone()));
    model.spawn(bump(lock.clone()));
    model.reachable("both read", move |s| s.at(a, "reading") && s.at(b, "reading"));
    let seen = lock.clone();
    model.reachable("half written", move |s| s[&seen] == (1, 0));
    model.at_end("no write is lost", move |s| s[&lock] == (2, 2));
    model.checker().audit().run().assert_holds();
}

#[test]
fn a_second_read_guard_waits_behind_a_writer() {
    #[proctype]
    async fn read_twice(lock: RwLock<(u8, u8)>, nested: bool) {
        let first = lock.read().await;
        if !nested {
            drop(first);
        }
        let _second = lock.read().await;
    }
    let design = |nested| {
        model(|model| {
            let lock = model.rwlock("pair", (0, 0));
            model.spawn(read_twice(lock.clone(), nested));
            model.spawn(bump(lock));
        })
    };
    assert_deadlock(&design(true), "the read lock `pair`, behind the writer bump[1]");
    design(false).checker().audit().run().assert_holds();
}

#[test]
fn a_reader_cannot_upgrade() {
    #[proctype]
    async fn upgrade() {
        let lock = RwLock::new(0);
        let seen = lock.read().await;
        *lock.write().await = *seen + 1;
    }
    assert_deadlock(&model(|model| _ = model.spawn(upgrade())), "`rwlock#0`, which is held for reading by upgrade[0]");
}

#[test]
fn a_permit_limits_only_while_it_is_kept() {
    #[proctype]
    async fn job(slots: Semaphore, running: Shared<u8>, keeps: bool) {
        let permit = slots.acquire().await.unwrap();
        if !keeps {
            drop(permit);
        }
        *running += 1;
        *running -= 1;
    }
    let check = |keeps| {
        let mut model = Model::new();
        let (slots, running) = (model.semaphore("slots", 2), model.shared("running", 0));
        (0..3).for_each(|_| _ = model.spawn(job(slots.clone(), running, keeps)));
        model.invariant("at most two", move |s| s[running] <= 2);
        model.reachable("two", move |s| s[running] == 2);
        model.at_end("all come back", move |s| s[&slots] == 2);
        model.checker().audit().run()
    };
    check(false).assert_violated("at most two");
    check(true).assert_holds();
}

#[test]
fn permits_taken_one_by_one_deadlock() {
    #[proctype]
    async fn take_two(slots: Semaphore, at_once: bool) {
        if at_once {
            let _both = slots.acquire_many(2).await;
        } else {
            let _first = slots.acquire().await;
            let _second = slots.acquire().await;
        }
    }
    let design = |ways: [bool; 2]| {
        model(|model| {
            let slots = model.semaphore("slots", 2);
            ways.into_iter().for_each(|at_once| _ = model.spawn(take_two(slots.clone(), at_once)));
        })
    };
    assert_deadlock(&design([false, false]), "a permit of `slots`");
    // The free permit is promised to the one that waits for two.
    assert_deadlock(&design([false, true]), "2 permits of `slots`");
    design([true, true]).checker().audit().run().assert_holds();
}

#[test]
fn a_forgotten_permit_is_gone_and_closing_ends_the_wait() {
    #[proctype]
    async fn late(slots: Semaphore) {
        assert_eq!(slots.acquire().await, Err(AcquireError));
    }
    #[proctype]
    async fn run() {
        let slots = Semaphore::new(0);
        slots.add_permits(1);
        slots.acquire().await.unwrap().forget();
        assert_eq!(slots.try_acquire(), Err(TryAcquireError::NoPermits));
        spawn!(late(slots.clone()));
        slots.close();
    }
    model(|model| _ = model.spawn(run())).checker().audit().run().assert_holds();
}

#[test]
fn a_permit_cannot_be_cloned() {
    #[proctype]
    fn run(slots: Semaphore) {
        let _copy = slots.try_acquire().clone();
    }
    let mut model = Model::new();
    let slots = model.semaphore("slots", 1);
    model.spawn(run(slots));
    assert_panic(&model, "of `slots` cannot be cloned");
}

#[test]
fn a_barrier_keeps_rounds_apart_if_its_size_is_right() {
    #[proctype]
    async fn worker(barrier: Barrier, done: Shared<[u8; 2]>, leaders: Shared<u8>) {
        for round in 0..2 {
            done[round] += 1;
            if barrier.wait().await.is_leader() {
                *leaders += 1;
            }
            assert!(done[round] == 2, "too early");
        }
    }
    let design = |size| {
        model(|model| {
            let (done, leaders) = (model.shared("done", [0; 2]), model.shared("leaders", 0));
            let barrier = model.barrier("round", size);
            (0..2).for_each(|_| _ = model.spawn(worker(barrier.clone(), done, leaders)));
            model.at_end("one leader a round", move |s| size != 2 || s[leaders] == 2);
        })
    };
    assert_panic(&design(1), "too early");
    design(2).checker().audit().run().assert_holds();
    assert_deadlock(&design(3), "1 more at the barrier `round`");
}
