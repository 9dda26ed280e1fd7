//! `select!`, `join!` and `timeout`.

use std::future::pending;
use std::pin::pin;

use spin_dsl::prelude::*;
use spin_dsl::sync::{Mutex, Notify, mpsc, oneshot};
use spin_dsl::task::yield_now;
use spin_dsl::time::{Instant, interval, sleep, timeout};

use super::{SOON, assert_fails, assert_holds};
use crate::support::alone;

async fn pair(numbers: &mpsc::Receiver<u8>) -> [Option<u8>; 2] {
    [numbers.recv().await, numbers.recv().await]
}

#[proctype]
async fn count_to(last: u8, numbers: mpsc::Sender<u8>) {
    for number in 1..=last {
        numbers.send(number).await.unwrap();
    }
}

#[test]
fn a_future_that_loses_is_dropped_half_way_unless_it_is_kept() {
    #[proctype]
    async fn restarts() {
        let (sender, numbers) = mpsc::channel(1);
        spawn!(count_to(2, sender));
        let got = loop {
            select! {
                got = pair(&numbers) => break got,
                () = sleep(SOON) => {}
            }
        };
        assert_eq!(got, [Some(1), Some(2)]);
    }
    #[proctype]
    async fn keeps(late: Shared<bool>) {
        let (sender, numbers) = mpsc::channel(1);
        spawn!(count_to(2, sender));
        let mut both = pin!(pair(&numbers));
        let got = select! {
            got = &mut both => got,
            () = sleep(SOON) => {
                *late = true;
                both.await
            }
        };
        assert_eq!(got, [Some(1), Some(2)]);
    }
    assert_fails(&alone(restarts()), "assertions", "[Some(2), None]");
    let mut model = Model::new();
    let late = model.shared("late", false);
    model.spawn(keeps(late));
    model.reachable("late", move |s| s[late]);
    assert_holds(&model);
}

#[test]
fn a_pinned_sleep_can_be_kept_through_an_endless_loop() {
    #[proctype]
    async fn watchdog(beats: mpsc::Receiver<()>, barks: Shared<bool>) {
        let (mut deadline, mut ticks) = (pin!(sleep(SOON)), interval(SOON));
        loop {
            select! {
                () = &mut deadline => *barks = !*barks,
                Some(()) = beats.recv() => {}
                _ = ticks.tick() => continue,
            }
            deadline.as_mut().reset(Instant::now() + SOON);
        }
    }
    #[proctype]
    async fn heart(beats: mpsc::Sender<()>) {
        while beats.send(()).await.is_ok() {}
    }
    let mut model = Model::new();
    let ((sender, beats), barks) = (model.mpsc("beats", 1), model.shared("barks", false));
    model.spawn(watchdog(beats, barks));
    model.spawn(heart(sender));
    model.reachable("barks", move |s| s[barks]);
    assert_holds(&model);
}

#[test]
fn a_time_out_spares_what_is_ready() {
    #[proctype]
    async fn run() {
        let (sender, numbers) = mpsc::channel(2);
        sender.send(1).await.unwrap();
        sender.send(2).await.unwrap();
        assert_eq!(timeout(SOON, pair(&numbers)).await, Ok([Some(1), Some(2)]));
        assert!(timeout(SOON, numbers.recv()).await.is_err());
        assert_ne!(timeout(SOON, timeout(SOON, pending::<()>())).await, Ok(Ok(())));
    }
    assert_holds(&alone(run()));
}

#[test]
fn a_condition_is_tested_once_and_else_waits_for_all_arms_to_be_disabled() {
    #[proctype]
    async fn once(open: Shared<bool>) {
        let (sender, numbers) = mpsc::channel(1);
        spawn!(async move {
            *open = false;
            sender.send(1).await.unwrap();
        });
        select! {
            got = numbers.recv(), if *open => assert!(*open, "got {got:?} after closing"),
            else => _ = numbers.recv().await,
        }
    }
    #[proctype]
    async fn drains() {
        let (sender, numbers) = mpsc::channel(1);
        spawn!(count_to(2, sender));
        let mut sum = 0;
        loop {
            select! {
                Some(number) = numbers.recv() => sum += number,
                else => break,
            }
        }
        assert_eq!(sum, 3);
    }
    #[proctype]
    async fn lacks_else() {
        let (_, numbers) = mpsc::channel::<u8>(1);
        select! { Some(_) = numbers.recv() => {} }
    }
    let mut model = Model::new();
    let open = model.shared("open", true);
    model.spawn(once(open));
    assert_fails(&model, "assertions", "got Some(1) after closing");
    assert_holds(&alone(drains()));
    assert_fails(&alone(lacks_else()), "assertions", "all branches are disabled");
}

#[test]
fn a_biased_arm_that_is_ready_from_the_start_wins() {
    #[proctype]
    async fn run(is_biased: bool) {
        let ((first, early), (second, late)) = (oneshot::channel(), oneshot::channel());
        (first.send(1).unwrap(), second.send(2).unwrap());
        let got = if is_biased {
            select! { biased; got = early => got, got = late => got }
        } else {
            select! { got = early => got, got = late => got }
        };
        assert_eq!(got, Ok(1));
    }
    assert_holds(&alone(run(true)));
    assert_fails(&alone(run(false)), "assertions", "Ok(2)");
}

#[test]
fn a_message_in_a_guarded_command_that_loses_is_still_there() {
    #[proctype]
    async fn offer(out: Chan<oneshot::Sender<u8>>, lock: Mutex<()>, reply: oneshot::Sender<u8>) {
        select! {
            () = out.send(reply) => {}
            _guard = lock.lock() => reply.send(1).unwrap(),
        }
    }
    #[proctype]
    async fn take(out: Chan<oneshot::Sender<u8>>, lock: Mutex<()>) {
        drop(lock.lock().await);
        end!();
        out.recv().await.send(2).unwrap();
    }
    #[proctype]
    async fn ask(out: Chan<oneshot::Sender<u8>>, lock: Mutex<()>, got: Shared<u8>, aborts: bool) {
        let (reply, answer) = oneshot::channel();
        let task = spawn!(offer(out, lock, reply));
        if aborts {
            task.abort();
        }
        *got = answer.await.unwrap_or(3);
    }
    for (capacity, aborts) in [(0, false), (1, false), (0, true), (1, true)] {
        let mut model = Model::new();
        let (out, lock, got) = (model.chan("out", capacity), model.mutex("lock", ()), model.shared("got", 0));
        model.spawn(ask(out, lock, got, aborts));
        model.spawn(take(out, lock));
        for answer in 1..=2 + u8::from(aborts) {
            model.reachable(format!("answer {answer}"), move |s| s[got] == answer);
        }
        model.at_end("answered", move |s| s[got] == 1 || s[got] == 2 || aborts && s[got] == 3);
        assert_holds(&model);
    }
}

#[test]
fn a_guarded_command_beside_a_future_sees_the_state_in_which_it_is_taken() {
    async fn plain(level: Shared<u8>, bell: &Notify) {
        select! {
            () = bell.notified() => unreachable!(),
            if level.get() == 1 => {}
        }
    }
    #[proctype]
    async fn watch(level: Shared<u8>, bell: Notify, is_cut: bool) {
        if is_cut {
            select! {
                () = bell.notified() => unreachable!(),
                if *level == 1 => {}
            }
        } else {
            plain(level, &bell).await;
        }
        assert_ne!(*level, 0);
    }
    #[proctype]
    fn raise(level: Shared<u8>, top: u8) {
        while *level < top {
            *level += 1;
        }
    }
    for (is_cut, top) in [(true, 1), (false, 1), (true, 2), (false, 2)] {
        let mut model = Model::new();
        let (level, bell) = (model.shared("level", 0), model.notify("bell"));
        model.spawn(watch(level, bell, is_cut));
        model.spawn(raise(level, top));
        if top == 1 { assert_holds(&model) } else { assert_fails(&model, "end-states", "level = 2") }
    }
}

#[test]
fn a_channel_of_either_kind_can_be_under_a_time_out() {
    #[proctype]
    async fn send(wire: Chan<u8>, sent: Shared<bool>) {
        *sent = timeout(SOON, wire.send(1)).await.is_ok();
    }
    #[proctype]
    async fn receive(wire: Chan<u8>, got: Shared<bool>) {
        *got = timeout(SOON, wire.recv()).await.is_ok();
    }
    for capacity in [0, 1] {
        let mut model = Model::new();
        let (wire, sent, got) = (model.chan("wire", capacity), model.shared("sent", false), model.shared("got", false));
        let pids = [model.spawn(send(wire, sent)), model.spawn(receive(wire, got))];
        model.at_end("nothing is lost", move |s| usize::from(s[sent]) == usize::from(s[got]) + s[wire].len());
        model.reachable("it arrives", move |s| s[got]);
        model.reachable("it does not", move |s| !s[got] && pids.iter().all(|&pid| s.finished(pid)));
        assert_holds(&model);
    }
}

#[test]
fn joined_futures_take_turns_only_where_they_wait() {
    async fn bump(count: Shared<u8>, yields: bool) {
        let seen = count.get();
        if yields {
            yield_now().await;
        }
        count.set(seen + 1);
    }
    #[proctype]
    async fn run(count: Shared<u8>, yields: bool) {
        join!(bump(count, yields), bump(count, yields));
        assert_eq!(*count, 2);
    }
    for yields in [false, true] {
        let mut model = Model::new();
        let count = model.shared("count", 0);
        model.spawn(run(count, yields));
        if yields { assert_fails(&model, "assertions", "count = 1") } else { assert_holds(&model) }
    }
}

#[test]
fn joined_futures_can_deadlock_and_an_error_drops_the_rest() {
    async fn both(first: Mutex<()>, second: Mutex<()>) {
        let _first = first.lock().await;
        yield_now().await;
        let _second = second.lock().await;
    }
    #[proctype]
    async fn opposed(a: Mutex<()>, b: Mutex<()>) {
        join!(both(a, b), both(b, a));
    }
    #[proctype]
    async fn fails(a: Mutex<()>) {
        let holds = async {
            let _guard = a.lock().await;
            pending::<Result<(), u8>>().await
        };
        assert_eq!(try_join!(holds, async { Err::<(), _>(7) }), Err(7));
        assert!(a.try_lock().is_some());
    }
    for is_opposed in [true, false] {
        let mut model = Model::new();
        let (a, b) = (model.mutex("a", ()), model.mutex("b", ()));
        if is_opposed {
            model.spawn(opposed(a, b));
            assert_fails(&model, "end-states", "the lock `b`");
        } else {
            model.spawn(fails(a));
            assert_holds(&model);
        }
    }
}

#[test]
fn an_async_block_can_write_a_shared_parameter() {
    #[proctype]
    async fn run(stage: Shared<u8>, bell: Notify) {
        let work = async {
            *stage = 1;
            bell.notified().await;
            *stage = 2;
        };
        assert!(timeout(SOON, work).await.is_err());
        assert_eq!(*stage, 1);
    }
    let mut model = Model::new();
    let (stage, bell) = (model.shared("stage", 0), model.notify("bell"));
    model.spawn(run(stage, bell));
    assert_holds(&model);
}

#[test]
fn an_end_mark_covers_a_select_of_futures_and_nothing_after_it() {
    #[proctype]
    async fn run(bell: Notify, lock: Mutex<()>, rings: bool) {
        let _held = lock.lock().await;
        if rings {
            bell.notify_one();
        }
        end!();
        select! {
            () = bell.notified() => drop(lock.lock().await),
            _ = lock.lock() => {}
        }
    }
    for rings in [false, true] {
        let mut model = Model::new();
        let (bell, lock) = (model.notify("bell"), model.mutex("lock", ()));
        model.spawn(run(bell, lock, rings));
        if rings { assert_fails(&model, "end-states", "the lock `lock`") } else { assert_holds(&model) }
    }
}

#[test]
fn an_abort_or_a_crash_in_the_middle_of_an_arm_drops_all_arms() {
    async fn hold(lock: Mutex<u8>, bell: &Notify) {
        let mut guard = lock.lock().await;
        *guard = 1;
        bell.notified().await;
    }
    #[proctype]
    async fn worker(a: Mutex<u8>, b: Mutex<u8>, bell: Notify) {
        select! {
            () = hold(a, &bell) => {}
            ((), ()) = async { join!(hold(b, &bell), hold(a, &bell)) } => {}
        }
    }
    #[proctype]
    async fn owner(a: Mutex<u8>, b: Mutex<u8>, bell: Notify) {
        let task = spawn!(worker(a, b, bell));
        task.abort();
        task.await.unwrap_err();
        assert!(a.try_lock().is_some() && b.try_lock().is_some());
    }
    #[proctype]
    async fn heir(a: Mutex<u8>, b: Mutex<u8>) {
        drop(a.lock().await);
        drop(b.lock().await);
    }
    for crashes in [false, true] {
        let mut model = Model::new();
        let (a, b, bell) = (model.mutex("a", 0), model.mutex("b", 0), model.notify("bell"));
        if crashes {
            let (worker, heir) = (model.spawn(worker(a, b, bell).crashes()), model.spawn(heir(a, b)));
            model.at_end("the locks come free", move |s| !s.crashed(worker) || s.finished(heir));
        } else {
            model.spawn(owner(a, b, bell));
        }
        model.reachable("both are taken", move |s| s[a] + s[b] == 2);
        let ending = if crashes { "the locks come free" } else { "end-states" };
        model.checker().only(["assertions", "both are taken", ending]).audit().run().assert_holds();
    }
}

#[test]
fn a_future_that_waits_for_the_world_is_refused_in_an_arm_too() {
    #[proctype]
    async fn run() {
        let _ = timeout(SOON, tokio::task::yield_now()).await;
    }
    let refusal = alone(run()).checker().try_run().unwrap_err().to_string();
    assert!(refusal.contains("a future that is not the model's"), "{refusal}");
}
