//! Joining and aborting, and `biased;`.

use spin_dsl::Aborted;
use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;
use spin_dsl::sync::mpsc::{self, Sender};

#[proctype]
fn add(n: Shared<u8>) {
    *n += 1;
}

#[proctype]
async fn add_after(gate: Chan<()>, n: Shared<u8>) {
    gate.recv().await;
    *n += 1;
}

#[test]
fn a_result_is_there_only_after_the_join() {
    #[proctype]
    async fn parent(n: Shared<u8>, joins: bool) {
        let child = spawn!(add(n));
        if joins {
            assert_eq!(child.await, Ok(()));
        }
        assert_eq!(*n, 1);
    }
    let check = |joins| {
        let mut model = Model::new();
        let n = model.shared("n", 0);
        model.spawn(parent(n, joins));
        model.checker().audit().run()
    };
    check(false).assert_violated("assertions");
    check(true).assert_holds();
}

#[test]
fn a_handle_never_means_a_later_process_and_a_loop_of_joins_is_finite() {
    #[proctype]
    async fn parent(gate: Chan<()>, n: Shared<u8>) {
        loop {
            let old = spawn!(add_after(gate, n));
            gate.send(()).await;
            wait!(old.is_finished());
            let new = spawn!(add_after(gate, n));
            old.abort();
            assert_eq!(old.await, Ok(()));
            gate.send(()).await;
            assert_eq!(new.await, Ok(()));
            assert_eq!(*n, 2);
            *n = 0;
        }
    }
    let mut model = Model::new();
    let (gate, n) = (model.chan("gate", 0), model.shared("n", 0));
    model.spawn(parent(gate, n));
    model.checker().audit().run().assert_holds();
}

#[test]
fn an_abort_strikes_at_an_await_and_drops_the_guards() {
    #[proctype]
    async fn restore(n: Shared<u8>) {
        *n -= 1;
    }
    #[proctype]
    async fn worker(lock: Mutex<()>, log: Chan<()>, n: Shared<u8>, cancel_safe: bool) {
        let _guard = lock.lock().await;
        *n += 1;
        if !cancel_safe {
            log.send(()).await;
        }
        restore(n).await;
        log.recv().await;
        log.recv().await;
    }
    #[proctype]
    async fn parent(lock: Mutex<()>, log: Chan<()>, n: Shared<u8>, cancel_safe: bool) {
        let child = spawn!(worker(lock, log, n, cancel_safe));
        child.abort();
        assert_eq!(child.await, Err(Aborted));
        drop(lock.lock().await);
    }
    let check = |cancel_safe| {
        let mut model = Model::new();
        let (lock, log, n) = (model.mutex("lock", ()), model.chan("log", 1), model.shared("n", 0));
        model.spawn(parent(lock, log, n, cancel_safe));
        model.at_end("balanced", move |s| s[n] == 0);
        model.checker().audit().run()
    };
    assert!(check(false).assert_violated("balanced").to_string().contains("is aborted"));
    check(true).assert_holds();
}

#[test]
fn a_process_with_no_await_is_aborted_before_it_begins_or_not_at_all() {
    #[proctype]
    fn add_twice(n: Shared<u8>) {
        *n += 1;
        *n += 1;
    }
    #[proctype]
    async fn parent(n: Shared<u8>) {
        let child = spawn!(add_twice(n));
        child.abort();
        let result = child.await;
        assert_eq!(*n, if result.is_ok() { 2 } else { 0 });
    }
    let mut model = Model::new();
    let n = model.shared("n", 0);
    let pid = model.spawn(parent(n));
    model.reachable("never begins", move |s| s.finished(pid) && s[n] == 0);
    model.reachable("finishes", move |s| s[n] == 2);
    model.checker().audit().run().assert_holds();
}

#[test]
fn an_abort_drops_the_channel_ends_and_a_dropped_handle_does_not() {
    #[proctype]
    async fn heartbeat(beats: Sender<()>) {
        while beats.send(()).await.is_ok() {}
    }
    #[proctype]
    async fn parent(aborts: bool) {
        let (sender, beats) = mpsc::channel(1);
        let child = spawn!(heartbeat(sender));
        beats.recv().await;
        if aborts {
            child.abort();
        }
        drop(child);
        while beats.recv().await.is_some() {}
    }
    for (aborts, expected) in [(false, Verdict::Violated), (true, Verdict::Holds)] {
        let mut model = Model::new();
        let pid = model.spawn(parent(aborts));
        model.ltl("drains", ltl!(|s| eventually(s.finished(pid))));
        assert_eq!(super::verdict(&model, "drains", Fairness::Weak), expected);
    }
}

#[test]
fn an_aborted_process_need_not_accept_a_rendezvous() {
    #[proctype]
    async fn parent(gate: Chan<()>, n: Shared<u8>) {
        spawn!(add_after(gate, n)).abort();
        gate.send(()).await;
    }
    let mut model = Model::new();
    let (gate, n) = (model.chan("gate", 0), model.shared("n", 0));
    model.spawn(parent(gate, n));
    model.checker().audit().run().assert_violated("end-states");
}

#[test]
fn an_aborted_process_may_run_past_an_await_that_is_ready() {
    #[proctype]
    async fn worker(idle: Chan<()>, jobs: Chan<()>, n: Shared<u8>) {
        select! { biased; () = idle.recv() => {}, () = jobs.recv() => *n += 1 }
    }
    #[proctype]
    async fn parent(idle: Chan<()>, jobs: Chan<()>, n: Shared<u8>) {
        let child = spawn!(worker(idle, jobs, n));
        child.abort();
        jobs.send(()).await;
        let _ = child.await;
    }
    let mut model = Model::new();
    let (idle, jobs, n) = (model.chan("idle", 1), model.chan("jobs", 1), model.shared("n", 0));
    let pid = model.spawn(parent(idle, jobs, n));
    model.reachable("runs on", move |s| s[n] == 1);
    model.reachable("stops", move |s| s.finished(pid) && s[n] == 0);
    model.checker().audit().run().assert_holds();
}

#[test]
fn a_biased_choice_takes_the_first_arm_that_is_ready() {
    #[proctype]
    async fn server(jobs: Chan<()>, stop: Chan<()>, biased: bool) {
        jobs.send(()).await;
        stop.send(()).await;
        loop {
            if biased {
                select! { biased; () = jobs.recv() => {}, () = stop.recv() => break }
            } else {
                select! { () = jobs.recv() => {}, () = stop.recv() => break }
            }
        }
    }
    let check = |biased| {
        let mut model = Model::new();
        let (jobs, stop) = (model.chan("jobs", 1), model.chan("stop", 1));
        model.spawn(server(jobs, stop, biased));
        model.at_end("drained", move |s| s[jobs].is_empty());
        model.checker().audit().run()
    };
    check(false).assert_violated("drained");
    check(true).assert_holds();
}

#[test]
fn cached_steps_spawn_and_restart_the_same_tasks_as_fresh_ones() {
    #[proctype]
    fn add(total: Shared<u8>, amount: u8) {
        *total = (*total + amount) % 8;
    }

    #[proctype]
    fn server(total: Shared<u8>, amount: Shared<u8>) {
        for _ in 0..4 {
            spawn!(add(total, *amount));
        }
    }

    #[proctype]
    fn client(amount: Shared<u8>) {
        loop {
            *amount = choose!([2, 4]);
        }
    }

    let mut model = Model::new();
    let (total, amount) = (model.shared("total", 0), model.shared("amount", 2));
    model.spawn(server(total, amount));
    model.spawn(client(amount));
    model.invariant("even", move |s| s[total] % 2 == 0);
    model.reachable("six", move |s| s[total] == 6);
    model.checker().reduce(false).audit().run().assert_holds();
}

#[test]
fn an_abort_is_a_cancellation_and_no_panic() {
    assert!(Aborted.is_cancelled() && !Aborted.is_panic());
}
