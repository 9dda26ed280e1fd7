//! `Condvar` and `Notify`.

use spin_dsl::prelude::*;
use spin_dsl::sync::{Condvar, Mutex, Notify};

use super::{assert_deadlock, assert_panic};
use crate::support::model;

#[proctype]
async fn waiter(ready: Mutex<bool>, changed: Condvar, loops: bool) {
    let mut guard = ready.lock().await;
    while !*guard {
        guard = changed.wait(guard).await;
        if !loops {
            break;
        }
    }
    assert!(*guard, "woken for nothing");
}

#[proctype]
async fn setter(ready: Mutex<bool>, changed: Condvar, notify: fn(&Condvar)) {
    *ready.lock().await = true;
    notify(&changed);
}

fn flag(waiters: usize, loops: bool, notify: fn(&Condvar)) -> Model {
    model(|model| {
        let (ready, changed) = (model.mutex("ready", false), model.condvar("changed"));
        model.spawn(setter(ready, changed.clone(), notify));
        let first = model.spawn(waiter(ready, changed.clone(), loops));
        (1..waiters).for_each(|_| _ = model.spawn(waiter(ready, changed.clone(), loops)));
        model.ltl("it finishes", ltl!(|s| eventually(s.finished(first))));
    })
}

fn safety(model: &Model) -> Report {
    model.checker().audit().only(["assertions", "end-states"]).run()
}

#[test]
fn a_wait_needs_a_loop_since_it_may_end_spuriously() {
    assert_panic(&flag(1, false, Condvar::notify_one), "will end spuriously");
    safety(&flag(1, true, Condvar::notify_one)).assert_holds();
}

#[test]
fn a_spurious_wake_up_does_not_hide_a_lost_one() {
    assert_deadlock(&flag(1, true, |_| ()), "a notification on `changed`");
    for fairness in [Fairness::None, Fairness::Weak, Fairness::Strong] {
        flag(1, true, |_| ()).checker().audit().fairness(fairness).run().assert_violated("it finishes");
    }
    flag(1, true, Condvar::notify_one).checker().audit().fairness(Fairness::Strong).run().assert_holds();
}

#[test]
fn notify_one_leaves_the_second_waiter_asleep() {
    assert_deadlock(&flag(2, true, Condvar::notify_one), "a notification on `changed`");
    safety(&flag(2, true, Condvar::notify_all)).assert_holds();
}

#[proctype]
fn finish(done: Shared<bool>, changed: Notify, notify: fn(&Notify)) {
    *done = true;
    notify(&changed);
}

#[derive(Clone, Copy)]
enum First {
    Check,
    Notified,
    Listen,
}

#[proctype]
async fn watch(done: Shared<bool>, changed: Notify, first: First) {
    match first {
        First::Check => {
            if !*done {
                changed.notified().await;
            }
        }
        First::Notified => {
            let notified = changed.notified();
            if !*done {
                notified.await;
            }
        }
        First::Listen => {
            let listener = changed.listen();
            if !*done {
                listener.notified().await;
            }
        }
    }
    assert!(*done);
}

fn watched(watchers: usize, first: First, notify: fn(&Notify)) -> Model {
    model(|model| {
        let (done, changed) = (model.shared("done", false), model.notify("changed"));
        model.spawn(finish(done, changed.clone(), notify));
        (0..watchers).for_each(|_| _ = model.spawn(watch(done, changed.clone(), first)));
    })
}

#[test]
fn notify_waiters_is_missed_by_one_who_checks_first() {
    assert_deadlock(&watched(1, First::Check, Notify::notify_waiters), "a notification on `changed`");
    watched(2, First::Notified, Notify::notify_waiters).checker().audit().run().assert_holds();
}

#[test]
fn notify_one_stores_a_single_permit() {
    let twice = |changed: &Notify| (0..2).for_each(|_| changed.notify_one());
    watched(1, First::Check, Notify::notify_one).checker().audit().run().assert_holds();
    assert_deadlock(&watched(2, First::Notified, twice), "a notification on `changed`");
    watched(2, First::Listen, twice).checker().audit().run().assert_holds();
}

#[test]
fn a_listener_that_is_dropped_passes_its_notification_on() {
    #[proctype]
    async fn run() {
        let signal = Notify::new();
        let (first, second) = (signal.listen(), signal.listen());
        signal.notify_one();
        select! {
            () = second.notified() => panic!("out of turn"),
            if true => drop(first),
        }
        second.notified().await;
    }
    model(|model| _ = model.spawn(run())).checker().audit().run().assert_holds();
}

#[test]
fn a_select_arm_hears_notify_waiters() {
    #[proctype]
    async fn listen(signal: Notify, heard: Shared<bool>, at_once: bool) {
        if at_once {
            atomic! {
                select! { () = signal.listen().notified() => *heard = true, stuck => {} }
            }
        } else {
            select! { () = signal.listen().notified() => *heard = true, stuck => {} }
        }
    }
    for at_once in [false, true] {
        let mut model = Model::new();
        let (done, heard, signal) = (model.shared("done", false), model.shared("heard", false), model.notify("signal"));
        model.spawn(listen(signal.clone(), heard, at_once));
        model.spawn(finish(done, signal, Notify::notify_waiters));
        model.reachable("heard", move |s| s[heard]);
        model.checker().audit().run().assert_holds();
    }
}
