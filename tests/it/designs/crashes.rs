//! Processes that die and start over.

use spin_dsl::prelude::*;
use spin_dsl::sync::mpsc::{Receiver, Sender};
use spin_dsl::sync::{Mutex, MutexGuard};
use spin_dsl::{Definition, Process};

use super::verdict;

#[proctype]
fn wait_for(flag: Shared<bool>) {
    wait!(*flag);
}

#[test]
fn a_crash_hides_no_deadlock_and_no_end() {
    let mut model = Model::new();
    let flag = model.shared("flag", false);
    let pid = model.spawn(wait_for(flag).restarts(2));
    model.at_end("only the dead stop", move |s| s.crashed(pid));
    model.ltl("dies", ltl!(|s| eventually(s.crashed(pid))));
    model.reachable("may die", move |s| s.crashed(pid) && !s.finished(pid));
    let report = model.checker().audit().fairness(Fairness::Strong).keep_going(true).run();
    for property in ["end-states", "only the dead stop", "dies"] {
        assert_eq!(report.assert_violated(property).len(), 0, "{property}");
    }
    let death = report.witness("may die").to_string();
    assert!(death.contains("(crashes)") && death.contains("wait_for[0] has crashed"), "{death}");
}

#[test]
fn a_crash_keeps_neither_else_nor_stuck_from_firing() {
    #[proctype]
    fn fall_back(out: Shared<u8>) {
        select! { if false => {}, else => *out += 1 }
        select! { stuck => *out += 1 }
    }
    let mut model = Model::new();
    let out = model.shared("out", 0);
    let pid = model.spawn(fall_back(out).crashes());
    model.reachable("both fire", move |s| s[out] == 2);
    model.ltl("ends", ltl!(|s| eventually(s.finished(pid) || s.crashed(pid))));
    model.checker().audit().run().assert_holds();
}

#[test]
fn fairness_forces_neither_a_crash_nor_a_restart() {
    #[proctype]
    fn spin(n: Shared<bool>) {
        loop {
            *n = !*n;
        }
    }
    let mut model = Model::new();
    let (a, b) = (model.shared("a", false), model.shared("b", false));
    let pid = model.spawn(spin(a).restarts(1));
    model.spawn(spin(b));
    model.ltl("dies", ltl!(|s| eventually(s.crashed(pid))));
    model.ltl("comes back", ltl!(|s| always(implies(s.crashed(pid), eventually(!s.crashed(pid))))));
    assert_eq!(verdict(&model, "dies", Fairness::Strong), Verdict::Violated);
    assert_eq!(verdict(&model, "comes back", Fairness::Strong), Verdict::Violated);
}

#[test]
fn a_restart_loses_the_locals_and_happens_at_most_so_often() {
    #[proctype]
    fn boot(boots: Shared<u8>, mut fresh: u8) {
        *boots += fresh;
        fresh = 100;
        end!();
        wait!(*boots == fresh);
    }
    let mut model = Model::new();
    let boots = model.shared("boots", 0);
    model.spawn(boot(boots, 1).restarts(2));
    model.invariant("at most three", move |s| s[boots] <= 3);
    model.reachable("three", move |s| s[boots] == 3);
    let report = model.checker().audit().run();
    report.assert_holds();
    assert_eq!(report.witness("three").to_string().matches("(starts over)").count(), 2);
}

#[proctype]
async fn take_both(a: Mutex<u8>, b: Mutex<u8>) {
    drop(a.lock().await);
    drop(b.lock().await);
}

/// Wherever `holder` crashes, another process gets both locks.
#[track_caller]
fn assert_releases<D: Definition<Output = ()>>(holder: fn(Mutex<u8>, Mutex<u8>) -> Process<D>) {
    let mut model = Model::new();
    let (a, b) = (model.mutex("a", 0), model.mutex("b", 0));
    model.spawn(holder(a, b).restarts(1));
    model.spawn(take_both(a, b));
    model.checker().audit().run().assert_holds();
}

#[test]
fn a_crash_releases_live_and_parked_guards() {
    #[proctype]
    async fn holder(a: Mutex<u8>, b: Mutex<u8>) {
        let mut live = a.lock().await;
        {
            let _parked = b.lock().await;
            *live = 1;
        }
        *live = 0;
    }
    assert_releases(holder);
}

#[test]
fn a_crash_in_a_helper_releases_what_its_caller_holds_and_what_it_returns() {
    #[proctype]
    async fn fetch(b: Mutex<u8>) -> MutexGuard<u8> {
        let mut guard = b.lock().await;
        *guard = 1;
        guard
    }
    #[proctype]
    async fn relay(b: Mutex<u8>) -> MutexGuard<u8> {
        fetch(b).await
    }
    #[proctype]
    async fn holder(a: Mutex<u8>, b: Mutex<u8>) {
        let mut first = a.lock().await;
        let second = relay(b).await;
        *first = *second;
    }
    assert_releases(holder);
}

#[test]
fn a_crash_in_a_loop_releases_the_items_still_to_come() {
    #[proctype]
    async fn holder(a: Mutex<u8>, b: Mutex<u8>) {
        let guards = [a.lock().await, b.lock().await];
        for mut guard in guards {
            *guard = 1;
            *guard = 0;
        }
    }
    assert_releases(holder);
}

#[test]
fn a_crash_leaves_a_locked_value_half_changed() {
    #[proctype]
    async fn transfer(accounts: Mutex<(u8, u8)>, at_once: bool) {
        let mut accounts = accounts.lock().await;
        if at_once {
            *accounts = (0, 1);
        } else {
            accounts.0 -= 1;
            accounts.1 += 1;
        }
    }
    let check = |at_once| {
        let mut model = Model::new();
        let accounts = model.mutex("accounts", (1, 0));
        model.spawn(transfer(accounts, at_once).crashes());
        model.at_end("nothing is lost", move |s| s[accounts].0 + s[accounts].1 == 1);
        model.checker().audit().run()
    };
    check(false).assert_violated("nothing is lost");
    check(true).assert_holds();
}

#[test]
fn a_crash_closes_a_channel_end_which_a_restart_gets_back() {
    #[proctype]
    async fn talk(sender: Sender<u8>) {
        _ = sender.send(1).await;
        _ = sender.send(2).await;
    }
    #[proctype]
    async fn listen(receiver: Receiver<u8>, last: Shared<u8>) {
        while let Some(item) = receiver.recv().await {
            *last = item;
        }
    }
    let check = |restarts| {
        let mut model = Model::new();
        let ((sender, receiver), last) = (model.mpsc("line", 1), model.shared("last", 0));
        model.spawn(talk(sender).restarts(restarts));
        let listener = model.spawn(listen(receiver, last));
        model.reachable("cut off", move |s| s.finished(listener) && s[last] == 1);
        model.checker().audit().run()
    };
    check(0).assert_holds();
    check(1).assert_holds();
}

#[test]
fn only_a_process_of_the_model_can_crash() {
    #[proctype]
    fn parent(flag: Shared<bool>) {
        spawn!(wait_for(flag).crashes());
    }
    let mut model = Model::new();
    let flag = model.shared("flag", true);
    model.spawn(parent(flag));
    assert!(model.checker().audit().run().assert_violated("assertions").summary().contains("given to `Model::spawn`"));
}
