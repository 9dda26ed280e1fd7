//! What tokio can do must be found, and what it cannot must not be reported.

use spin_dsl::prelude::*;
use spin_dsl::sync::mpsc::{Receiver, Sender};
use spin_dsl::sync::{Mutex, Notify, Semaphore, mpsc, oneshot};

#[test]
fn request_racing_with_the_actors_end_can_hang() {
    #[proctype]
    async fn client(tx: mpsc::Sender<oneshot::Sender<u8>>) {
        let (reply, answer) = oneshot::channel();
        if tx.send(reply).await.is_ok() {
            let _ = answer.await;
        }
        drop(tx);
    }
    #[proctype]
    async fn actor(rx: mpsc::Receiver<oneshot::Sender<u8>>) {
        drop(rx);
    }
    let mut model = Model::new();
    let (tx, rx) = model.mpsc("mailbox", 1);
    model.spawn(client(tx));
    model.spawn(actor(rx));
    model.check().assert_violated("end-states");
}

#[test]
fn full_does_not_mean_that_there_is_a_message() {
    #[proctype]
    async fn producer(tx: mpsc::Sender<u8>) {
        let _ = tx.send(1).await;
        let _ = tx.send(2).await;
    }
    #[proctype]
    async fn consumer(tx: mpsc::Sender<u8>, rx: mpsc::Receiver<u8>) {
        rx.recv().await;
        if tx.try_send(3).is_err() {
            rx.try_recv().unwrap(); // drop the oldest
        }
    }
    let mut model = Model::new();
    let (tx, rx) = model.mpsc("queue", 1);
    model.spawn(producer(tx.clone()));
    model.spawn(consumer(tx, rx));
    model.check().assert_violated("assertions");
}

#[test]
fn biased_select_can_take_the_later_arm() {
    #[proctype]
    async fn producer(data: mpsc::UnboundedSender<u8>, stop: mpsc::UnboundedSender<u8>) {
        let _ = data.send(1);
        let _ = stop.send(0);
    }
    #[proctype]
    async fn consumer(data: mpsc::Receiver<u8>, stop: mpsc::Receiver<u8>) {
        select! {
            biased;
            _ = data.recv() => {}
            _ = stop.recv() => panic!("stopped with data unread"),
        }
    }
    let mut model = Model::new();
    let ((d, dr), (s, sr)) = (model.unbounded_mpsc("data"), model.unbounded_mpsc("stop"));
    model.spawn(producer(d, s));
    model.spawn(consumer(dr, sr));
    model.check().assert_violated("assertions");
}

#[proctype]
async fn watch_two(a: mpsc::Receiver<u8>, b: mpsc::Receiver<u8>) {
    b.recv().await; // `b` is dropped first
    assert!(a.is_closed());
}

#[proctype]
async fn hold_two(_a: mpsc::Sender<u8>, _b: mpsc::Sender<u8>, never: Shared<bool>, park: bool) {
    if park {
        Notify::new().notified().await;
    }
    *never = false;
}

#[proctype]
async fn two(never: Shared<bool>, abort: bool) {
    let (a, ar) = mpsc::channel(1);
    let (b, br) = mpsc::channel(1);
    let holder = spawn!(hold_two(a, b, never, abort));
    spawn!(watch_two(ar, br));
    if abort {
        holder.abort();
    }
}

fn two_ends(abort: bool) {
    let mut model = Model::new();
    let never = model.shared("never", false);
    model.spawn(two(never, abort));
    model.check().assert_violated("assertions");
}

#[test]
fn ends_are_dropped_one_by_one_also_at_an_abort() {
    two_ends(true);
    two_ends(false);
}

#[test]
fn a_cancelled_waiter_can_have_held_the_permit() {
    #[proctype]
    async fn waiter(sem: Semaphore, entered: Shared<bool>) {
        atomic! {
            let _permit = sem.acquire().await;
            *entered = true;
        }
    }
    #[proctype]
    async fn owner(sem: Semaphore, entered: Shared<bool>) {
        let permit = sem.acquire().await;
        let task = spawn!(waiter(sem.clone(), entered));
        task.abort();
        drop(permit);
        let busy = sem.try_acquire().is_err();
        let _ = task.await;
        assert!(!busy || *entered);
    }
    let mut model = Model::new();
    let (sem, entered) = (model.semaphore("sem", 1), model.shared("entered", false));
    model.spawn(owner(sem, entered));
    model.check().assert_violated("assertions");
}

#[test]
fn a_receiver_that_loses_a_select_is_dropped() {
    #[proctype]
    async fn server(reply: oneshot::Sender<u8>) {
        reply.send(1).unwrap(); // Panics in tokio once the client has timed out.
    }
    #[proctype]
    async fn client() {
        let (reply, answer) = oneshot::channel::<u8>();
        let task = spawn!(server(reply));
        select! {
            _ = answer => {}
            if true => {} // the time-out
        }
        let _ = task.await;
    }
    let mut model = Model::new();
    model.spawn(client());
    model.check().assert_violated("assertions");
}

#[test]
fn an_aborted_task_that_only_awaits_notify_need_never_stop() {
    #[proctype]
    async fn spinner(n: Notify) {
        loop {
            n.notify_one();
            n.notified().await;
        }
    }
    #[proctype]
    async fn owner(n: Notify, done: Shared<bool>) {
        let task = spawn!(spinner(n));
        task.abort();
        let _ = task.await;
        *done = true;
    }
    let mut model = Model::new();
    let (n, done) = (model.notify("n"), model.shared("done", false));
    model.spawn(owner(n, done));
    model.ltl("ends", ltl!(|s| eventually(s[done])));
    model.checker().fairness(Fairness::Weak).run().assert_violated("ends");
}

#[proctype]
async fn waiter(bell: Notify, served: Shared<bool>) {
    bell.notified().await;
    *served = true;
}

#[proctype]
async fn cancel(bell: Notify, served: Shared<bool>) {
    bell.notify_one();
    let first = spawn!(waiter(bell.clone(), served));
    first.abort();
    let _ = first.await;
    if !*served {
        bell.notified().await;
    }
}

/// In tokio the poll that takes a stored permit also returns, so no abort comes between the two.
#[test]
fn an_abort_loses_no_permit() {
    let mut model = Model::new();
    let (bell, served) = (model.notify("bell"), model.shared("served", false));
    model.spawn(cancel(bell, served));
    model.checker().threads(1).run().assert_holds();
}

#[proctype]
async fn holder(lock: Mutex<u8>) {
    let _guard = lock.lock().await;
}

#[proctype]
async fn pauser(lock: Mutex<u8>) {
    let mut first = lock.lock();
    select! {
        guard = &mut first => drop(guard),
        if true => {
            let _second = lock.lock().await;
        }
    }
}

#[test]
fn the_second_lock_waits_behind_the_first() {
    let mut model = Model::new();
    let lock = model.mutex("lock", 0);
    model.spawn(holder(lock));
    model.spawn(pauser(lock));
    model.checker().threads(1).run().assert_violated("end-states");
}

#[proctype]
async fn picky(rx: Receiver<u8>) {
    select! {
        Some(1) = rx.recv() => {}
        if true => {} // A time-out.
    }
    assert!(rx.recv().await == Some(2), "the message was lost");
}

#[proctype]
async fn send_two(tx: Sender<u8>) {
    tx.send(2).await.unwrap();
}

#[test]
fn a_message_that_does_not_fit_is_lost() {
    let mut model = Model::new();
    let (tx, rx) = model.mpsc("c", 1);
    model.spawn(picky(rx));
    model.spawn(send_two(tx));
    model.check().assert_violated("assertions");
}
