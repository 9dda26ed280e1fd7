//! What a process holds, or waits for, when it is aborted or crashes.

use spin_dsl::prelude::*;
use spin_dsl::sync::{Condvar, Mutex, RwLock, Semaphore, mpsc, oneshot};

use crate::support::model;

#[test]
fn an_aborted_waiter_leaves_its_queue() {
    #[proctype]
    async fn waiter(lock: RwLock<u8>, slots: Semaphore, mutex: Mutex<()>, condvar: Condvar) {
        match choose!(0..3) {
            0 => drop(lock.write().await),
            1 => drop(slots.acquire_many(2).await),
            _ => drop(condvar.wait(mutex.lock().await).await),
        }
    }
    #[proctype]
    async fn run(mutex: Mutex<()>) {
        let (lock, slots) = (RwLock::new(0), Semaphore::new(1));
        let _reading = lock.read().await;
        let task = spawn!(waiter(lock.clone(), slots.clone(), mutex, Condvar::new()));
        task.abort();
        let _ = task.await;
        assert!(lock.try_read().is_some() && slots.try_acquire().is_ok() && mutex.try_lock().is_some());
    }
    let mut model = Model::new();
    let mutex = model.mutex("mutex", ());
    model.spawn(run(mutex));
    model.checker().audit().run().assert_holds();
}

#[test]
fn a_crash_drops_the_mailbox_and_the_request_in_hand() {
    #[proctype]
    async fn server(requests: mpsc::Receiver<oneshot::Sender<u8>>) {
        while let Some(reply) = requests.recv().await {
            let _ = reply.send(7);
        }
    }
    #[proctype]
    async fn client(requests: mpsc::Sender<oneshot::Sender<u8>>, lost: Shared<bool>) {
        let (reply, answer) = oneshot::channel();
        if requests.send(reply).await.is_ok() {
            // A request that comes just after the crash would last as long as this sender.
            drop(requests);
            *lost = answer.await.is_err();
        }
    }
    let design = model(|model| {
        let ((sender, receiver), lost) = (model.mpsc("requests", 1), model.shared("lost", false));
        model.spawn(server(receiver).crashes());
        model.spawn(client(sender, lost));
        model.reachable("the client learns of it", move |s| s[lost]);
    });
    design.checker().audit().run().assert_holds();
}
