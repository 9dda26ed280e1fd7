//! Functions with no attribute, which a process runs one operation at a time.

use spin_dsl::prelude::*;
use spin_dsl::sync::{Arc, Mutex, RwLock, mpsc};

use super::{outcomes, results};
use crate::support::refusal;

/// Notes its number when it is dropped.
struct Noted(Shared<Vec<u8>>, u8);

impl Drop for Noted {
    fn drop(&mut self) {
        self.0.update(|log| log.push(self.1));
    }
}

async fn hold_two(log: Shared<Vec<u8>>, ready: Chan<()>, never: Chan<()>) {
    let (_first, _second) = (Noted(log, 1), Noted(log, 2));
    ready.send(()).await;
    never.recv().await;
}

#[test]
fn an_abort_drops_the_guards_of_a_plain_function_one_by_one() {
    #[proctype]
    async fn parent(log: Shared<Vec<u8>>, ready: Chan<()>, never: Chan<()>) {
        let child = spawn!(async move { hold_two(log, ready, never).await });
        ready.recv().await;
        child.abort();
        assert!(child.await.is_err());
    }
    let seen = outcomes(Vec::new(), |model, log| {
        let (ready, never) = (model.chan("ready", 1), model.chan("never", 1));
        model.spawn(parent(log, ready, never));
        model.reachable("half way", move |s| s[log] == [2]);
    });
    assert_eq!(seen, [[2, 1]]);
}

#[test]
fn a_crash_drops_locals_in_reverse_order_through_every_call() {
    async fn inner(c: Mutex<()>, n: Shared<u8>) {
        let _c = c.lock().await;
        n.set(1);
        n.set(2);
    }
    #[proctype]
    async fn middle(b: Mutex<()>, c: Mutex<()>, n: Shared<u8>) {
        let _b = b.lock().await;
        inner(c, n).await;
    }
    #[proctype]
    async fn outer(locks: [Mutex<()>; 3], n: Shared<u8>) {
        let _a = locks[0].lock().await;
        middle(locks[1], locks[2], n).await;
    }
    #[proctype]
    async fn watch(locks: [Mutex<()>; 3], n: Shared<u8>, out: Shared<(u8, [bool; 3])>) {
        wait!(*n > 0);
        atomic! { *out = (*n, locks.map(|lock| lock.try_lock().is_some())); }
    }
    let seen = outcomes((0, [false; 3]), |model, out| {
        let (locks, n) = (["a", "b", "c"].map(|name| model.mutex(name, ())), model.shared("n", 0));
        model.spawn(outer(locks, n).crashes());
        model.spawn(watch(locks, n, out));
        model.spawn(unblock(n));
    });
    #[proctype]
    fn unblock(n: Shared<u8>) {
        select! { stuck => *n = (*n).max(3), if *n > 0 => {} }
    }
    let after_crash: Vec<_> = seen.into_iter().filter(|(n, _)| *n == 1).map(|(_, free)| free).collect();
    assert_eq!(after_crash, [[false, false, false], [false, false, true], [false, true, true], [true, true, true]]);
}

#[test]
fn end_covers_only_the_first_wait_of_a_plain_function() {
    async fn two(first: Chan<()>, second: Chan<()>) {
        first.recv().await;
        second.recv().await;
    }
    #[proctype]
    async fn run(first: Chan<()>, second: Chan<()>, is_fed: bool) {
        if is_fed {
            first.send(()).await;
        }
        end!();
        two(first, second).await;
    }
    for (is_fed, verdict) in [(false, Verdict::Holds), (true, Verdict::Violated)] {
        let mut model = Model::new();
        let (first, second) = (model.chan("first", 1), model.chan("second", 1));
        model.spawn(run(first, second, is_fed));
        assert_eq!(model.check().verdict(), verdict);
    }
}

#[test]
fn a_property_sees_what_a_plain_function_has_written_through_a_guard() {
    async fn dip(lock: RwLock<u8>, n: Shared<u8>) {
        let mut guard = lock.write().await;
        *guard = 5;
        n.set(1);
        *guard = 0;
    }
    #[proctype]
    async fn run(lock: RwLock<u8>, n: Shared<u8>) {
        dip(lock, n).await;
    }
    let mut model = Model::new();
    let (lock, n) = (model.rwlock("lock", 0), model.shared("n", 0));
    model.spawn(run(lock.clone(), n));
    model.reachable("five", move |s| s[&lock] == 5 && s[n] == 0);
    model.check().assert_holds();
}

#[test]
fn a_call_is_not_joined_to_the_direct_use_beside_it() {
    fn bump(n: Shared<u8>, by: Option<u8>) -> u8 {
        n.set(n.get() + by.unwrap());
        1
    }
    #[proctype]
    fn run(n: Shared<u8>, list: Shared<Vec<u8>>, is_argument: bool) {
        if is_argument {
            list.push(bump(n, Some(1)));
        } else {
            bump(n, list.pop());
        }
    }
    for is_argument in [false, true] {
        let seen = outcomes(0, |model, n| {
            let list = model.shared("list", vec![1, 1]);
            model.spawn_symmetric(2, run(n, list, is_argument));
        });
        assert_eq!(seen, [1, 2]);
    }
}

#[test]
fn an_arc_drops_its_mutex_and_the_sender_in_it_with_its_last_clone() {
    #[proctype]
    async fn run(out: Shared<Vec<u8>>) {
        let (sender, receiver) = mpsc::channel(2);
        let shared = Arc::new(Mutex::new(sender));
        for n in 1..=2 {
            let shared = shared.clone();
            spawn!(async move { shared.lock().await.send(n).await.unwrap() });
        }
        drop(shared);
        while let Some(n) = receiver.recv().await {
            out.push(n);
        }
    }
    assert_eq!(results(run), [[1, 2], [2, 1]]);
}

#[test]
fn what_cannot_be_checked_is_refused_by_name() {
    #[proctype]
    fn nothing() {}
    async fn plain() {
        nothing().await;
    }
    #[proctype]
    async fn run(case: u8) {
        match case {
            0 => {
                std::future::poll_fn(|context| (context.waker().wake_by_ref(), std::task::Poll::<()>::Pending).1).await
            }
            1 => plain().await,
            _ => _ = Mutex::new(mpsc::channel::<u8>(1)),
        }
    }
    for (case, words) in [(0, "not the model's"), (1, "`nothing` is a `#[proctype]`"), (2, "Arc::new(Mutex::new")] {
        let mut model = Model::new();
        model.spawn(run(case));
        assert!(refusal(&model).contains(words) && refusal(&model).contains("plain.rs:"), "{}", refusal(&model));
    }
}

#[test]
fn an_endless_loop_is_named_by_its_line() {
    fn spin(flag: Shared<bool>) {
        while !flag.get() {}
    }
    #[proctype]
    fn run(flag: Shared<bool>) {
        spin(flag);
    }
    let mut model = Model::new();
    let flag = model.shared("flag", false);
    model.spawn(run(flag));
    let report = model.check();
    assert_eq!(report.reason(), Some(&spin_dsl::Reason::EndlessLoop(format!("{}:{}", file!(), line!() - 10))));
}
