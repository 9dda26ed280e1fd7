//! A guard is released exactly where Rust would drop it.

use spin_dsl::prelude::*;
use spin_dsl::sync::{Mutex, MutexGuard};
use spin_dsl::{Definition, Process};

use super::outcomes;

/// Records whether `lock` is held.
#[proctype]
fn note(log: Shared<Vec<bool>>, lock: Mutex<u8>) {
    atomic! {
        let is_held = lock.try_lock().is_none();
        log.push(is_held);
    }
}

fn notes<D: Definition<Output = ()>>(process: fn(Shared<Vec<bool>>, Mutex<u8>) -> Process<D>) -> Vec<Vec<bool>> {
    outcomes(Vec::new(), |model, log| {
        let lock = model.mutex("lock", 0);
        model.spawn(process(log, lock));
    })
}

#[test]
fn an_unread_guard_lasts_until_its_scope_ends() {
    #[proctype]
    async fn run(log: Shared<Vec<bool>>, lock: Mutex<u8>) {
        {
            let _guard = lock.lock().await;
            note(log, lock).await;
            let _guard = 1;
            note(log, lock).await;
        }
        note(log, lock).await;
        let _ = lock.lock().await;
        note(log, lock).await;
        *lock.lock().await += 1;
        note(log, lock).await;
    }
    assert_eq!(notes(run), [[true, true, false, false, false]]);
}

#[test]
fn a_guard_inside_another_value_is_released_with_it() {
    #[proctype]
    async fn run(log: Shared<Vec<bool>>, lock: Mutex<u8>) {
        let mut held = vec![(1, Some(lock.lock().await))];
        note(log, lock).await;
        held.clear();
        note(log, lock).await;
        held.push((2, lock.try_lock()));
        note(log, lock).await;
        held = Vec::new();
        note(log, lock).await;
        assert!(held.is_empty());
    }
    assert_eq!(notes(run), [[true, false, true, false]]);
}

#[test]
fn a_guard_that_only_one_branch_drops() {
    #[proctype]
    async fn run(log: Shared<Vec<bool>>, lock: Mutex<u8>) {
        {
            let guard = lock.lock().await;
            if choose!([true, false]) {
                drop(guard);
            }
            note(log, lock).await;
        }
        note(log, lock).await;
    }
    assert_eq!(notes(run), [[false, false], [true, false]]);
}

#[test]
fn jumps_release_the_guards_that_they_leave() {
    #[proctype]
    async fn run(log: Shared<Vec<bool>>, lock: Mutex<u8>) {
        for round in 0..2 {
            let _guard = lock.lock().await;
            if round == 0 {
                continue;
            }
            break;
        }
        note(log, lock).await;
        for _item in [None, lock.try_lock()] {
            note(log, lock).await;
            if !log.is_empty() {
                break;
            }
        }
        note(log, lock).await;
    }
    assert_eq!(notes(run), [[false, true, false]]);
}

#[test]
fn temporaries_last_through_a_match_but_not_an_if() {
    #[proctype]
    async fn run(log: Shared<Vec<bool>>, lock: Mutex<u8>) {
        match *lock.lock().await {
            0 => note(log, lock).await,
            _ => unreachable!(),
        }
        if *lock.lock().await == 0 {
            note(log, lock).await;
        }
        if let Some(true) = lock.try_lock().as_ref().map(|guard| **guard == 0) {
            note(log, lock).await;
        }
        note(log, lock).await;
    }
    assert_eq!(notes(run), [[true, false, true, false]]);
}

#[test]
fn a_helper_can_take_and_return_a_guard() {
    #[proctype]
    async fn acquire(lock: Mutex<u8>) -> MutexGuard<u8> {
        lock.lock().await
    }
    #[proctype]
    async fn consume(log: Shared<Vec<bool>>, lock: Mutex<u8>, _guard: MutexGuard<u8>) {
        note(log, lock).await;
    }
    #[proctype]
    async fn run(log: Shared<Vec<bool>>, lock: Mutex<u8>) {
        let guard = acquire(lock).await;
        note(log, lock).await;
        consume(log, lock, guard).await;
        note(log, lock).await;
    }
    assert_eq!(notes(run), [[true, true, false]]);
}

#[test]
fn a_property_sees_each_write_through_a_guard() {
    #[proctype]
    async fn run(lock: Mutex<u8>) {
        let mut guard = lock.lock().await;
        *guard = 5;
        *guard = guard.clone() + 1;
    }
    let mut model = Model::new();
    let lock = model.mutex("lock", 0);
    let pid = model.spawn(run(lock));
    model.reachable("five", move |s| s[lock] == 5);
    model.reachable("done", move |s| s.finished(pid) && s[lock] == 6);
    let report = model.check();
    assert_eq!((report.witness("five").len(), report.witness("done").len()), (2, 4));
}

#[test]
fn a_deadlock_says_who_holds_what() {
    #[proctype]
    async fn transfer(from: Mutex<u8>, to: Mutex<u8>, amount: u8) {
        let mut source = from.lock().await;
        let mut target = to.lock().await;
        *source -= amount;
        *target += amount;
    }
    let mut model = Model::new();
    let (a, b) = (model.mutex("a", 10), model.mutex("b", 10));
    model.spawn(transfer(a, b, 1));
    model.spawn(transfer(b, a, 2));
    let text = model.check().assert_violated("end-states").to_string();
    assert!(text.contains("for the lock `b`, which transfer[1] holds"), "{text}");
    assert!(text.contains("for the lock `a`, which transfer[0] holds"), "{text}");
}

#[test]
fn assigning_an_unread_binding_of_an_arm_releases_its_guard() {
    #[proctype]
    #[allow(unused_variables, reason = "the guard is never read")]
    async fn run(log: Shared<Vec<bool>>, lock: Mutex<u8>) {
        match (lock.try_lock(), 0) {
            (mut guard, 0) => {
                note(log, lock).await;
                guard = lock.try_lock();
                note(log, lock).await;
            }
            _ => unreachable!(),
        }
    }
    assert_eq!(notes(run), [[true, false]]);
}
