//! The typical misuse of each primitive is found, and its right use is proved.

use std::future::pending;
use std::pin::pin;

use spin_dsl::prelude::*;
use spin_dsl::sync::{
    Arc, Barrier, CancellationToken, Condvar, Mutex, Notify, OnceCell, broadcast, mpsc, oneshot, watch,
};
use spin_dsl::task::JoinSet;
use spin_dsl::thread::{self, Thread};
use spin_dsl::time::{sleep, timeout};

use super::{SOON, assert_fails, assert_holds};
use crate::support::alone;

#[test]
fn a_watch_that_changes_for_ever_has_few_states() {
    #[proctype]
    fn toggle(level: watch::Sender<u8>) {
        loop {
            level.send_modify(|level| *level = (*level + 1) % 3);
        }
    }
    #[proctype]
    async fn follow(mut level: watch::Receiver<u8>) {
        let mut other = level.clone();
        assert_eq!(*level.wait_for(|&level| level == 2).await.unwrap(), 2);
        assert!(other.has_changed().unwrap());
        other.changed().await.unwrap();
    }
    let mut model = Model::new();
    let (sender, receiver) = model.watch("level", 0);
    model.spawn(toggle(sender));
    let follower = model.spawn(follow(receiver));
    model.reachable("it sees a 2", move |s| s.finished(follower));
    assert_holds(&model);
}

#[test]
fn a_borrow_of_a_watch_holds_up_its_sender() {
    #[proctype]
    async fn run(holds_on: bool) {
        let (level, seen) = watch::channel(0);
        let borrow = holds_on.then(|| seen.borrow());
        level.send(1).unwrap();
        drop((borrow, seen));
        assert_eq!(level.send(2), Err(watch::SendError(2)));
    }
    assert_holds(&alone(run(false)));
    assert_fails(&alone(run(true)), "end-states", "level.send(1)");
}

#[test]
fn a_slow_receiver_of_a_broadcast_is_told_how_many_it_has_lost() {
    #[proctype]
    async fn run(capacity: usize) {
        let (sender, mut receiver) = broadcast::channel(capacity);
        spawn!(async move {
            for number in 1..=4 {
                sender.send(number).unwrap();
            }
        });
        let mut next = 1;
        loop {
            match receiver.recv().await {
                Ok(number) => (assert_eq!(number, next), next += 1).1,
                Err(broadcast::RecvError::Lagged(count)) => (assert!(capacity < 3), next += count).1,
                Err(broadcast::RecvError::Closed) => break,
            }
        }
        assert_eq!(next, 5);
    }
    #[proctype]
    async fn unwraps() {
        let (sender, mut receiver) = broadcast::channel(1);
        spawn!(async move { (sender.send(1), sender.send(2)) });
        receiver.recv().await.unwrap();
    }
    (1..=3).for_each(|capacity| assert_holds(&alone(run(capacity))));
    assert_fails(&alone(unwraps()), "assertions", "Lagged(1)");
}

#[test]
fn the_ends_in_a_broadcast_message_are_counted() {
    #[proctype]
    async fn run() {
        let ((done, all_done), (sender, mut first)) = (mpsc::channel::<()>(1), broadcast::channel(1));
        let second = sender.subscribe();
        sender.send(done).unwrap();
        drop(first.recv().await.unwrap());
        assert!(!all_done.is_closed());
        drop(second);
        assert!(all_done.is_closed());
    }
    assert_holds(&alone(run()));
}

#[test]
fn a_weak_sender_keeps_nothing_open_and_a_permit_does() {
    #[proctype]
    async fn run() {
        let (sender, receiver) = mpsc::channel(1);
        let weak = sender.downgrade();
        let permit = weak.upgrade().unwrap().reserve_owned().await.unwrap();
        assert_eq!((sender.capacity(), sender.try_send(1)), (0, Err(mpsc::TrySendError::Full(1))));
        drop(sender);
        receiver.close();
        assert_eq!(receiver.try_recv(), Err(mpsc::TryRecvError::Empty));
        permit.send(2);
        assert_eq!((receiver.recv().await, receiver.recv().await), (Some(2), None));
        assert!(weak.upgrade().is_none());
    }
    assert_holds(&alone(run()));
}

#[test]
fn a_send_that_has_been_handed_its_room_keeps_a_closed_channel_from_ending() {
    #[proctype]
    async fn run() {
        let (sender, receiver) = mpsc::channel(1);
        sender.send(1).await.unwrap();
        let mut second = pin!(sender.send(2));
        timeout(SOON, &mut second).await.unwrap_err();
        receiver.recv().await;
        receiver.close();
        assert_eq!(receiver.try_recv(), Err(mpsc::TryRecvError::Empty));
        second.await.unwrap_err();
        assert_eq!(receiver.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    }
    assert_holds(&alone(run()));
}

#[test]
fn a_join_set_aborts_what_is_left_when_it_is_dropped() {
    #[proctype]
    async fn hang(_alive: oneshot::Sender<()>) -> u8 {
        end!();
        Notify::new().notified().await;
        0
    }
    #[proctype]
    async fn run(detaches: bool) {
        let (alive, gone) = oneshot::channel();
        {
            let mut set = JoinSet::new();
            set.spawn(hang(alive));
            set.spawn(async move { 7 });
            assert_eq!(set.join_next().await, Some(Ok(7)));
            assert_eq!((set.len(), set.try_join_next()), (1, None));
            if detaches {
                set.detach_all();
            }
        }
        gone.await.unwrap_err();
    }
    assert_holds(&alone(run(false)));
    assert_fails(&alone(run(true)), "end-states", "which still has a sender");
}

#[test]
fn a_handle_can_be_joined_under_a_time_out_and_then_again() {
    #[proctype]
    async fn run() {
        let mut task = spawn!(async move { 7 });
        let result = match timeout(SOON, &mut task).await {
            Ok(result) => result,
            Err(_) => task.await,
        };
        assert_eq!(result, Ok(7));
    }
    assert_holds(&alone(run()));
}

#[test]
fn a_token_cancels_its_children_and_not_its_parent() {
    #[proctype]
    async fn run(cancels_parent: bool) {
        let parent = CancellationToken::new();
        let (child, sibling) = (parent.child_token(), parent.child_token());
        let task = spawn!(async move { child.run_until_cancelled(Notify::new().notified()).await });
        {
            let _guard = if cancels_parent { parent.clone() } else { sibling }.drop_guard();
            sleep(SOON).await;
            assert!(!parent.is_cancelled());
        }
        assert_eq!(task.await, Ok(None));
    }
    assert_holds(&alone(run(true)));
    assert_fails(&alone(run(false)), "end-states", "to be cancelled");
}

#[test]
fn a_cell_is_initialised_again_only_if_the_first_attempt_is_dropped() {
    async fn connect(attempts: Shared<u8>) -> u8 {
        let number = attempts.update(|it| {
            *it += 1;
            *it
        });
        sleep(SOON).await;
        number
    }
    #[proctype]
    async fn user(cell: OnceCell<u8>, attempts: Shared<u8>, is_patient: bool) {
        if is_patient {
            let number = *cell.get_or_init(|| connect(attempts)).await;
            assert_eq!(number, *attempts);
        } else {
            let _ = timeout(SOON, cell.get_or_init(|| connect(attempts))).await;
        }
    }
    for is_patient in [true, false] {
        let mut model = Model::new();
        let (cell, attempts) = (model.once_cell("cell"), model.shared("attempts", 0));
        model.spawn(user(cell.clone(), attempts, true));
        model.spawn(user(cell, attempts, is_patient));
        if is_patient {
            model.at_end("once", move |s| s[attempts] == 1);
        } else {
            model.reachable("twice", move |s| s[attempts] == 2);
        }
        assert_holds(&model);
    }
}

#[test]
fn wait_while_outlasts_any_number_of_spurious_wake_ups() {
    #[proctype]
    async fn run(top: u8) {
        let shared = Arc::new((Mutex::new(0), Condvar::new()));
        let theirs = shared.clone();
        spawn!(async move {
            for _ in 0..top {
                *theirs.0.lock().await += 1;
                theirs.1.notify_one();
            }
        });
        let count = shared.1.wait_while(shared.0.lock().await, |count| *count < 2).await;
        assert_eq!(*count, 2);
    }
    assert_holds(&alone(run(2)));
    assert_fails(&alone(run(1)), "end-states", "a notification on");
}

#[test]
fn a_wait_with_a_time_out_ends_by_itself() {
    #[proctype]
    async fn run(lock: Mutex<bool>, changed: Condvar) {
        let (mut guard, result) = changed.wait_timeout(lock.lock().await, SOON).await;
        *guard = result.timed_out();
    }
    let mut model = Model::new();
    let (lock, changed) = (model.mutex("lock", false), model.condvar("changed"));
    let waiter = model.spawn(run(lock, changed));
    model.reachable("timed out", move |s| s[lock]);
    model.reachable("spurious", move |s| !s[lock] && s.finished(waiter));
    assert_holds(&model);
}

#[test]
fn an_unpark_is_kept_and_a_park_can_end_without_one() {
    #[proctype]
    async fn sleeper(ready: Shared<bool>, loops: bool) {
        while !*ready {
            thread::park().await;
            assert!(loops || *ready, "woken early");
        }
    }
    #[proctype]
    async fn run(ready: Shared<bool>, loops: bool, is_in_order: bool) {
        let sleeper = spawn!(sleeper(ready, loops));
        *ready = is_in_order;
        Thread::from(&sleeper).unpark();
        *ready = true;
    }
    let design = |loops, is_in_order| {
        let mut model = Model::new();
        let ready = model.shared("ready", false);
        model.spawn(run(ready, loops, is_in_order));
        model
    };
    assert_holds(&design(true, true));
    assert_fails(&design(false, true), "assertions", "woken early");
    assert_fails(&design(true, false), "end-states", "an `unpark`");
}

#[test]
fn nobody_starves_at_a_fair_mutex() {
    #[proctype]
    async fn user(lock: Mutex<u8>, id: u8) {
        loop {
            *lock.lock().await = id;
        }
    }
    for is_fair in [true, false] {
        let mut model = Model::new();
        let lock = if is_fair { model.fair_mutex("lock", 0) } else { model.mutex("lock", 0) };
        _ = [1, 2].map(|id| model.spawn(user(lock, id)));
        model.ltl("served", ltl!(|s| always(eventually(s[lock] == 1))));
        let verdict = model.checker().fairness(Fairness::Weak).run().verdict();
        assert_eq!(verdict, if is_fair { Verdict::Holds } else { Verdict::Violated });
    }
}

#[test]
fn an_enabled_notification_is_not_missed_and_stays() {
    #[proctype]
    async fn run(enables: bool) {
        let bell = Notify::new();
        let mut first = pin!(bell.notified());
        if enables {
            assert!(!first.as_mut().enable());
        }
        bell.notify_one();
        bell.notify_one();
        first.as_mut().await;
        first.await;
        bell.notified().await;
    }
    assert_holds(&alone(run(true)));
    assert_fails(&alone(run(false)), "end-states", "a notification on");
}

#[test]
fn a_lock_can_be_handed_to_a_waiter_that_is_then_aborted() {
    #[proctype]
    async fn run(lock: Mutex<u8>) {
        let guard = lock.lock().await;
        let task = spawn!(async move { *lock.lock().await = 1 });
        drop(guard);
        let was_busy = lock.try_lock().is_none();
        task.abort();
        let _ = task.await;
        assert!(!was_busy || *lock.lock().await == 1, "busy for nobody");
    }
    let mut model = Model::new();
    let lock = model.mutex("lock", 0);
    model.spawn(run(lock));
    assert_fails(&model, "assertions", "busy for nobody");
}

#[test]
fn a_barrier_tells_apart_the_waits_of_one_process() {
    async fn twice(barrier: &Barrier) {
        barrier.wait().await;
        barrier.wait().await;
    }
    #[proctype]
    async fn run(size: usize) {
        let barrier = Barrier::new(size);
        if size == 2 {
            join!(biased; twice(&barrier), twice(&barrier));
        } else {
            let _ = join!(barrier.wait(), timeout(SOON, barrier.wait()));
        }
    }
    assert_holds(&alone(run(2)));
    assert_fails(&alone(run(3)), "end-states", "1 more at the barrier");
}

#[test]
fn a_task_that_waits_for_nothing_can_be_aborted() {
    #[proctype]
    async fn run() {
        let tasks = [
            spawn!(async move { pending::<()>().await }),
            spawn!(async move {
                select! { () = pending() => {} }
            }),
        ];
        for task in tasks {
            task.abort();
            task.await.unwrap_err();
        }
    }
    assert_holds(&alone(run()));
}

#[test]
fn what_only_looks_like_a_future_is_still_stored() {
    #[proctype]
    async fn run(done: Shared<bool>) {
        let mut tasks = vec![spawn!(async move { *done = true })];
        let task = tasks.pop().unwrap();
        while !*done {}
        task.await.unwrap();
    }
    let mut model = Model::new();
    let done = model.shared("done", false);
    model.spawn(run(done));
    assert_holds(&model);
}

/// Each expected value is what tokio's or std's documentation says.
#[test]
fn the_lesser_methods_answer_as_the_real_ones_do() {
    use spin_dsl::sync::Semaphore;
    use spin_dsl::sync::atomic::{AtomicU8, Ordering::SeqCst};

    async fn channels() {
        let (sender, _receiver) = mpsc::channel(2);
        sender.send(1).await.unwrap();
        assert_eq!(sender.max_capacity(), 2);

        let (sender, early) = broadcast::channel(2);
        sender.send(1).unwrap();
        assert_eq!((early.len(), early.resubscribe().len()), (1, 0));

        let (_sender, mut level) = watch::channel(0);
        level.mark_changed();
        assert!(level.has_changed().unwrap());
        level.mark_unchanged();
        assert!(!level.has_changed().unwrap());
    }
    async fn others() {
        let seats = Semaphore::new(3);
        let _seat = seats.acquire().await;
        assert_eq!(seats.available_permits(), 2);

        assert!(!CancellationToken::new().drop_guard().disarm().is_cancelled());

        let count = AtomicU8::new(1);
        assert_eq!([(); 2].map(|()| count.try_update(SeqCst, SeqCst, |n| n.checked_sub(1))), [Ok(1), Err(0)]);
    }
    #[proctype]
    async fn all() {
        channels().await;
        others().await;
        let mut tasks = JoinSet::new();
        tasks.spawn(async move { 7u8 });
        assert_eq!(tasks.join_all().await, [7]);
    }
    assert_holds(&alone(all()));
}
