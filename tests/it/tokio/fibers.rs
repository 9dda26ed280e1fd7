//! Calls of a `#[proctype]` that are polled as futures.

use std::pin::pin;

use spin_dsl::prelude::*;
use spin_dsl::sync::{CancellationToken, Mutex, Notify, mpsc, oneshot, watch};
use spin_dsl::task::yield_now;
use spin_dsl::time::{sleep, timeout};

use super::{SOON, assert_fails, assert_holds};
use crate::support::alone;

#[proctype]
async fn collect(numbers: &mpsc::Receiver<u8>, into: &mut Vec<u8>, count: usize) -> usize {
    for _ in 0..count {
        let number = numbers.recv().await.unwrap();
        into.push(number);
    }
    into.len()
}

#[test]
fn a_call_that_times_out_has_changed_what_it_borrows() {
    #[proctype]
    async fn run(sent: u8) {
        let (sender, numbers) = mpsc::channel(2);
        for number in 0..sent {
            sender.send(number).await.unwrap();
        }
        let mut got = Vec::new();
        let result = timeout(SOON, collect(&numbers, &mut got, 2)).await;
        assert_eq!((result.ok(), got), ((sent == 2).then_some(2), Vec::from_iter(0..sent)));
    }
    (0..=2).for_each(|sent| assert_holds(&alone(run(sent))));
}

#[proctype]
async fn serve(jobs: mpsc::Receiver<u8>, total: Mutex<u8>, pauses: bool) {
    loop {
        let job = jobs.recv().await.unwrap();
        let mut total = total.lock().await;
        *total = job;
        if pauses {
            sleep(SOON).await;
        }
        *total = 0;
    }
}

#[test]
fn an_endless_call_is_cancelled_only_where_it_waits() {
    #[proctype]
    async fn worker(jobs: mpsc::Receiver<u8>, total: Mutex<u8>, stop: CancellationToken, pauses: bool) {
        select! {
            () = serve(jobs, total, pauses) => {}
            () = stop.cancelled() => assert_eq!(*total.lock().await, 0, "half done"),
        }
    }
    #[proctype]
    async fn client(jobs: mpsc::Sender<u8>, stop: CancellationToken) {
        while jobs.send(1).await.is_ok() {
            if choose!([false, true]) {
                stop.cancel();
            }
        }
    }
    for pauses in [false, true] {
        let mut model = Model::new();
        let ((sender, jobs), total) = (model.mpsc("jobs", 1), model.mutex("total", 0));
        let stop = model.cancellation_token("stop");
        model.spawn(worker(jobs, total, stop.clone(), pauses));
        let client = model.spawn(client(sender, stop));
        if pauses {
            assert_fails(&model, "assertions", "half done");
        } else {
            model.reachable("all ends", move |s| s.finished(client));
            assert_holds(&model);
        }
    }
}

#[proctype]
async fn bump(count: Shared<u8>, yields: bool) {
    let seen = *count;
    if yields {
        yield_now().await;
    }
    *count = seen + 1;
}

#[test]
fn joined_calls_take_turns_only_where_they_wait() {
    #[proctype]
    async fn run(count: Shared<u8>, yields: bool) {
        join!(bump(count, yields), async { bump(count, yields).await });
        assert_eq!(*count, 2);
    }
    for yields in [false, true] {
        let mut model = Model::new();
        let count = model.shared("count", 0);
        model.spawn(run(count, yields));
        if yields { assert_fails(&model, "assertions", "count = 1") } else { assert_holds(&model) }
    }
}

#[proctype]
async fn hold(lock: Mutex<u8>, bell: Notify) {
    let mut guard = lock.lock().await;
    *guard = 1;
    bell.notified().await;
}

#[proctype]
async fn hold_both(a: Mutex<u8>, b: Mutex<u8>, bell: Notify) {
    let _outer = a.lock().await;
    select! {
        () = hold(b, bell.clone()) => {}
        () = bell.notified() => hold(b, bell.clone()).await,
    }
}

#[test]
fn calls_within_calls_drop_all_that_they_hold_however_they_end() {
    #[proctype]
    async fn worker(a: Mutex<u8>, b: Mutex<u8>, bell: Notify, is_patient: bool) {
        bell.notify_one();
        if is_patient {
            join!(hold_both(a, b, bell.clone()), hold(a, bell));
        } else {
            let _ = timeout(SOON, hold_both(a, b, bell)).await;
        }
    }
    #[proctype]
    async fn owner(a: Mutex<u8>, b: Mutex<u8>, bell: Notify, aborts: bool) {
        let task = spawn!(worker(a, b, bell, aborts));
        if aborts {
            task.abort();
        }
        assert_eq!(task.await.is_err(), aborts);
        assert!(a.try_lock().is_some() && b.try_lock().is_some());
    }
    #[proctype]
    async fn heir(a: Mutex<u8>, b: Mutex<u8>) {
        drop(a.lock().await);
        drop(b.lock().await);
    }
    for ending in ["time-out", "abort", "crash"] {
        let mut model = Model::new();
        let (a, b, bell) = (model.mutex("a", 0), model.mutex("b", 0), model.notify("bell"));
        if ending == "crash" {
            let (worker, heir) = (model.spawn(worker(a, b, bell, true).crashes()), model.spawn(heir(a, b)));
            model.at_end("the locks come free", move |s| !s.crashed(worker) || s.finished(heir));
        } else {
            model.spawn(owner(a, b, bell, ending == "abort"));
        }
        model.reachable("both are taken", move |s| s[b] == 1);
        let ending = if ending == "crash" { "the locks come free" } else { "end-states" };
        model.checker().only(["assertions", "both are taken", ending]).audit().run().assert_holds();
    }
}

#[test]
fn a_call_that_is_kept_holds_its_lock_while_it_is_not_polled() {
    #[proctype]
    async fn run(lock: Mutex<u8>, bell: Notify) {
        let mut first = pin!(hold(lock, bell));
        select! {
            () = &mut first => {}
            () = sleep(SOON) => drop(lock.lock().await),
        }
    }
    let mut model = Model::new();
    let (lock, bell) = (model.mutex("lock", 0), model.notify("bell"));
    model.spawn(run(lock, bell));
    assert_fails(&model, "end-states", "the lock `lock`, which run[0] holds");
}

#[test]
fn a_wait_and_a_rendezvous_in_a_call_can_time_out() {
    #[proctype]
    async fn hand_over(wire: Chan<u8>, ready: Shared<bool>) {
        wait!(*ready);
        wire.send(choose!(1..=2)).await;
    }
    #[proctype]
    async fn sender(wire: Chan<u8>, ready: Shared<bool>, sent: Shared<Option<bool>>) {
        *sent = Some(timeout(SOON, hand_over(wire, ready)).await.is_ok());
    }
    #[proctype]
    async fn receiver(wire: Chan<u8>, ready: Shared<bool>, got: Shared<u8>) {
        *ready = true;
        end!();
        *got = wire.recv().await;
    }
    let mut model = Model::new();
    let (wire, ready) = (model.chan("wire", 0), model.shared("ready", false));
    let (sent, got) = (model.shared("sent", None), model.shared("got", 0));
    model.spawn(sender(wire, ready, sent));
    model.spawn(receiver(wire, ready, got));
    model.at_end("both agree", move |s| s[sent] == Some(s[got] > 0));
    (0..=2).for_each(|value| model.reachable(format!("{value}"), move |s| s[sent].is_some() && s[got] == value));
    assert_holds(&model);
}

#[test]
fn symmetric_processes_may_be_in_the_middle_of_a_call() {
    #[proctype]
    async fn run(lock: Mutex<u8>, bell: Notify) {
        loop {
            let _ = timeout(SOON, hold(lock, bell.clone())).await;
        }
    }
    let states = [false, true].map(|is_symmetric| {
        let mut model = Model::new();
        let (lock, bell) = (model.mutex("lock", 0), model.notify("bell"));
        if is_symmetric {
            model.spawn_symmetric(2, run(lock, bell));
        } else {
            _ = [(); 2].map(|()| model.spawn(run(lock, bell.clone())));
        }
        model.invariant("all states", move |s| s[lock] < 2);
        let report = model.checker().audit().run();
        report.assert_holds();
        report.statistics().states
    });
    assert!(states[1] < states[0] * 3 / 4, "{states:?}");
}

#[test]
fn a_mark_in_a_polled_call_is_refused() {
    #[proctype]
    async fn idle(bell: Notify) {
        progress!();
        bell.notified().await;
    }
    #[proctype]
    async fn run() {
        let _ = timeout(SOON, idle(Notify::new())).await;
    }
    let refusal = alone(run()).checker().try_run().unwrap_err().to_string();
    assert!(refusal.contains("`idle` is polled as a future"), "{refusal}");
}

#[test]
fn a_call_that_is_cancelled_has_run_its_statement_up_to_the_wait() {
    struct Farewell(Shared<bool>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.set(true);
        }
    }
    async fn request(is_busy: &mut bool, left: Shared<bool>, bell: &Notify) {
        let _farewell = Farewell(left);
        *is_busy = true;
        bell.notified().await;
        *is_busy = false;
    }
    #[proctype]
    async fn call(is_busy: &mut bool, left: Shared<bool>, answer: &mut Option<oneshot::Receiver<()>>, is_plain: bool) {
        if is_plain {
            request(is_busy, left, &Notify::new()).await;
        } else {
            answer.take().unwrap().await.unwrap();
        }
    }
    #[proctype]
    async fn run(left: Shared<bool>, is_plain: bool) {
        let (reply, answer) = oneshot::channel();
        let (mut is_busy, mut answer) = (false, Some(answer));
        timeout(SOON, call(&mut is_busy, left, &mut answer, is_plain)).await.unwrap_err();
        assert_eq!([is_busy, *left, answer.is_some(), !reply.is_closed()], [is_plain; 4]);
    }
    for is_plain in [true, false] {
        let mut model = Model::new();
        let left = model.shared("left", false);
        model.spawn(run(left, is_plain));
        assert_holds(&model);
    }
}

#[test]
fn a_call_may_have_a_time_out_of_its_own_and_be_kept_past_its_last_poll() {
    #[proctype]
    async fn listen(bell: &Notify) {
        timeout(SOON, bell.notified()).await.unwrap_err();
        std::future::pending::<()>().await;
    }
    #[proctype]
    async fn run() {
        let bell = Notify::new();
        let mut call = pin!(listen(&bell));
        timeout(SOON, &mut call).await.unwrap_err();
        bell.notify_one();
    }
    assert_holds(&alone(run()));
}

#[test]
fn an_end_mark_hides_no_deadlock_further_into_an_arm() {
    async fn work(jobs: &mpsc::Receiver<()>, lock: Mutex<u8>, locks_twice: bool) {
        jobs.recv().await;
        let _guard = lock.lock().await;
        if locks_twice {
            drop(lock.lock().await);
        }
    }
    #[proctype]
    async fn serve(jobs: &mpsc::Receiver<()>, lock: Mutex<u8>, locks_twice: bool) {
        loop {
            end!();
            work(jobs, lock, locks_twice).await;
        }
    }
    #[proctype]
    async fn run(lock: Mutex<u8>, bell: Notify, is_plain: bool, locks_twice: bool) {
        let (sender, jobs) = mpsc::channel(1);
        sender.send(()).await.unwrap();
        end!();
        select! {
            () = work(&jobs, lock, locks_twice), if is_plain => {}
            () = serve(&jobs, lock, locks_twice), if !is_plain => {}
            () = bell.notified() => {}
        }
    }
    for (is_plain, locks_twice) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut model = Model::new();
        let (lock, bell) = (model.mutex("lock", 0), model.notify("bell"));
        model.spawn(run(lock, bell, is_plain, locks_twice));
        if locks_twice { assert_fails(&model, "end-states", "Some(run[0]), then run[0]") } else { assert_holds(&model) }
    }
}

#[test]
fn a_blocked_thread_suspends_no_call() {
    #[proctype]
    async fn publish(level: &watch::Sender<u8>) {
        level.send(1).unwrap();
    }
    #[proctype]
    async fn run() {
        let (level, seen) = watch::channel(0);
        let borrow = seen.borrow();
        let _ = timeout(SOON, publish(&level)).await;
        drop(borrow);
    }
    assert_fails(&alone(run()), "end-states", "publish");
}

#[test]
fn the_budget_cuts_an_arm_in_a_loop_between_operations_that_are_ready() {
    async fn two(sender: &mpsc::Sender<u8>) {
        sender.send(1).await.unwrap();
        sender.send(2).await.unwrap();
    }
    #[proctype]
    async fn call(sender: &mpsc::Sender<u8>) {
        two(sender).await;
    }
    #[proctype]
    async fn run(is_plain: bool) {
        let (sender, numbers) = mpsc::channel(2);
        loop {
            let sent = if is_plain { timeout(SOON, two(&sender)).await } else { timeout(SOON, call(&sender)).await };
            assert!(sent.is_ok() || numbers.len() != 1, "half sent");
            while numbers.try_recv().is_ok() {}
        }
    }
    [true, false].into_iter().for_each(|is_plain| assert_fails(&alone(run(is_plain)), "assertions", "half sent"));
}
