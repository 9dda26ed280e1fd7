//! What locks, channels and processes order, and what they do not.

use spin_dsl::prelude::*;
use spin_dsl::sync::atomic::AtomicBool;
use spin_dsl::sync::atomic::Ordering::Relaxed;
use spin_dsl::sync::{
    Arc, Barrier, CancellationToken, Condvar, Mutex, Notify, OnceCell, RaceCell, RwLock, Semaphore, broadcast, mpsc,
    oneshot, watch,
};
use spin_dsl::task::JoinSet;
use spin_dsl::thread;

use super::races;

/// For each pair of `give` and `take`, a test that what is written before the one can be read after the other, and that
/// what is written after it cannot. The relaxed flag keeps the read last, and orders nothing.
macro_rules! hand_overs {
    ($($name:ident: $make:expr, |$giver:ident| $give:expr, |$taker:ident| $take:expr;)*) => {$(
        #[test]
        #[allow(unused_mut)]
        fn $name() {
            #[proctype]
            async fn hand_over(is_late: bool) {
                let (cell, their_cell) = twice(Arc::new(RaceCell::new(0)));
                let (flag, their_flag) = twice(Arc::new(AtomicBool::new(false)));
                let ($giver, mut $taker) = $make;
                spawn!(async move {
                    their_cell.set(1);
                    $give;
                    if is_late {
                        their_cell.set(2);
                    }
                    their_flag.store(true, Relaxed);
                });
                $take;
                if flag.load(Relaxed) {
                    cell.get();
                }
            }

            assert!(!races(&model!(hand_over(false))));
            assert!(races(&model!(hand_over(true))));
        }
    )*};
}

fn twice<T: Clone>(handle: T) -> (T, T) {
    (handle.clone(), handle)
}

fn full_channel() -> (mpsc::Receiver<()>, mpsc::Sender<()>) {
    let (tx, rx) = mpsc::channel(1);
    tx.try_send(()).unwrap();
    (rx, tx)
}

hand_overs! {
    a_message: mpsc::channel(1), |tx| tx.send(()).await.unwrap(), |rx| rx.recv().await;
    the_last_sender: mpsc::channel::<()>(1), |tx| drop(tx), |rx| rx.recv().await;
    an_answer: oneshot::channel(), |tx| tx.send(()).unwrap(), |rx| rx.await.unwrap();
    a_notification: twice(Notify::new()), |it| it.notify_one(), |other| other.notified().await;
    a_permit: twice(Semaphore::new(0)), |it| it.add_permits(1), |other| other.acquire().await.unwrap().forget();
    a_barrier: twice(Barrier::new(2)), |it| it.wait().await, |other| other.wait().await;
    a_mutex: twice(Arc::new(Mutex::new(false))), |it| *it.lock().await = true, |other| while !*other.lock().await {};
    a_watch: watch::channel(0), |tx| tx.send(1).unwrap(), |rx| rx.changed().await.unwrap();
    a_broadcast: broadcast::channel(1), |tx| tx.send(1).unwrap(), |rx| rx.recv().await.unwrap();
    a_token: twice(CancellationToken::new()), |it| it.cancel(), |other| other.cancelled().await;
    a_once_cell: twice(OnceCell::new()), |it| it.set(1).unwrap(), |other| while !other.initialized() {};
    room_in_a_channel: full_channel(), |rx| rx.recv().await, |tx| _ = tx.reserve().await;
    a_fair_mutex: twice(Arc::new(Mutex::fair(false))), |it| *it.lock().await = true, |other| while !*other.lock().await {};
    a_rwlock: twice(RwLock::new(false)), |it| *it.write().await = true, |other| while !*other.read().await {};
}

#[proctype]
async fn toggle(lock: Mutex<()>, cell: RaceCell<bool>, is_locked: bool) {
    loop {
        let guard = lock.lock().await;
        let value = cell.get();
        if !is_locked {
            drop(guard);
        }
        cell.set(!value);
    }
}

#[test]
fn a_lock_of_the_model_guards_a_cell_for_ever_with_no_bound() {
    for (is_locked, is_symmetric) in [(true, false), (true, true), (false, false), (false, true)] {
        let mut model = Model::new();
        let process = toggle(model.mutex("lock", ()), model.race_cell("cell", false), is_locked);
        match is_symmetric {
            true => _ = model.spawn_symmetric(3, process),
            false => (0..3).for_each(|_| _ = model.spawn(process.clone())),
        }
        assert_eq!(races(&model), !is_locked);
    }
}

#[proctype]
async fn share(lock: RwLock<()>, cell: RaceCell<u8>, readers_write: bool) {
    {
        let _guard = lock.read().await;
        if readers_write { cell.set(1) } else { _ = cell.get() }
    }
    let _guard = lock.write().await;
    cell.set(2);
}

#[test]
fn readers_may_only_read() {
    for readers_write in [false, true] {
        let mut model = Model::new();
        let process = share(model.rwlock("lock", ()), model.race_cell("cell", 0), readers_write);
        model.spawn_symmetric(3, process);
        assert_eq!(races(&model), readers_write);
    }
}

#[proctype]
async fn fork(joins: bool) {
    let cell = Arc::new(RaceCell::new(0));
    loop {
        cell.set(1);
        let theirs = cell.clone();
        let child = spawn!(async move { theirs.update(|it| it + 1) });
        if !joins {
            return assert!(cell.get() > 0);
        }
        child.await.unwrap();
        assert_eq!(cell.get(), 2);
    }
}

#[test]
fn spawning_and_joining_order_memory() {
    assert!(!races(&model!(fork(true))));
    assert!(races(&model!(fork(false))));
}

#[proctype]
async fn close_with_the_last_clone() {
    let (tx, mut rx) = mpsc::channel::<()>(1);
    let (tx, cell) = (Arc::new(tx), Arc::new(RaceCell::new(0)));
    let (other_tx, theirs) = (tx.clone(), cell.clone());
    spawn!(async move {
        theirs.set(1);
        drop(other_tx);
    });
    drop(tx);
    rx.recv().await;
    assert_eq!(cell.get(), 1);
}

#[test]
fn the_last_drop_of_an_arc_follows_the_others() {
    assert!(!races(&model!(close_with_the_last_clone())));
}

#[proctype]
async fn send_two(chan: Chan<u8>, cell: RaceCell<u8>, sent: Shared<bool>) {
    chan.send(0).await;
    cell.set(1);
    chan.send(1).await;
    *sent = true;
}

#[proctype]
async fn read_after(awaited: u8, chan: Chan<u8>, cell: RaceCell<u8>, sent: Shared<bool>) {
    wait!(*sent);
    if chan.recv().await == awaited {
        cell.get();
    }
}

#[test]
fn each_message_of_a_chan_has_its_own_view_and_a_shared_variable_has_none() {
    for awaited in [0, 1] {
        let mut model = Model::new();
        let chan = model.faulty_chan("chan", 2, Faults::new().reorder().duplicate());
        let (cell, sent) = (model.race_cell("cell", 0), model.shared("sent", false));
        model.spawn(send_two(chan, cell.clone(), sent));
        model.spawn(read_after(awaited, chan, cell, sent));
        assert_eq!(races(&model), awaited == 0);
    }
}

#[proctype]
async fn write_and_signal(chan: Chan<()>, cell: RaceCell<u8>, closes: bool) {
    cell.set(1);
    if closes { chan.close() } else { chan.send(()).await }
}

#[proctype]
async fn await_and_read(chan: Chan<()>, cell: RaceCell<u8>) {
    chan.recv_or_closed().await;
    assert_eq!(cell.get(), 1);
}

#[test]
fn a_rendezvous_and_a_closing_order_memory() {
    for closes in [false, true] {
        let mut model = Model::new();
        let (chan, cell) = (model.chan("chan", 0), model.race_cell("cell", 0));
        model.spawn(write_and_signal(chan, cell.clone(), closes));
        model.spawn(await_and_read(chan, cell));
        assert!(!races(&model));
    }
}

#[proctype]
async fn write_then_hold(lock: Mutex<()>, cell: RaceCell<u8>) {
    cell.set(1);
    let _guard = lock.lock().await;
}

#[proctype]
fn read_if_held(lock: Mutex<()>, cell: RaceCell<u8>) {
    if lock.try_lock().is_none() {
        cell.get();
    }
}

#[test]
fn a_failed_try_lock_orders_nothing() {
    let mut model = Model::new();
    let (lock, cell) = (model.mutex("lock", ()), model.race_cell("cell", 0));
    model.spawn(write_then_hold(lock, cell.clone()));
    model.spawn(read_if_held(lock, cell));
    assert!(races(&model));
}

#[proctype]
async fn write_and_notify(condvar: Condvar, cell: RaceCell<u8>, notified: Shared<bool>) {
    cell.set(1);
    condvar.notify_all();
    *notified = true;
}

#[proctype]
async fn sleep_and_read(lock: Mutex<()>, condvar: Condvar, cell: RaceCell<u8>, notified: Shared<bool>) {
    end!();
    let _guard = condvar.wait(lock.lock().await).await;
    if *notified {
        cell.get();
    }
}

#[test]
fn nor_does_a_condvar() {
    let mut model = Model::new();
    let (lock, condvar) = (model.mutex("lock", ()), model.condvar("condvar"));
    let (cell, notified) = (model.race_cell("cell", 0), model.shared("notified", false));
    model.spawn(write_and_notify(condvar.clone(), cell.clone(), notified));
    model.spawn(sleep_and_read(lock, condvar, cell, notified));
    assert!(races(&model));
}

#[proctype]
async fn receive_late(count: u8, sent: Shared<bool>) {
    let ((tx, rx), (cell, theirs)) = (mpsc::channel(2), twice(Arc::new(RaceCell::new(0))));
    spawn!(async move {
        tx.send(()).await.unwrap();
        theirs.set(1);
        tx.send(()).await.unwrap();
        *sent = true;
    });
    wait!(*sent);
    for _ in 0..count {
        rx.recv().await;
    }
    cell.get();
}

#[test]
fn a_receiver_learns_nothing_from_a_later_send() {
    for count in [1, 2] {
        let mut model = Model::new();
        let sent = model.shared("sent", false);
        model.spawn(receive_late(count, sent));
        assert_eq!(races(&model), count == 1);
    }
}

#[proctype]
async fn write_then_read_lock(lock: RwLock<()>, cell: RaceCell<u8>, is_held: Shared<bool>) {
    cell.set(1);
    let _guard = lock.read().await;
    *is_held = true;
    end!();
    wait!(false);
}

#[proctype]
async fn read_lock_then_read(lock: RwLock<()>, cell: RaceCell<u8>, is_held: Shared<bool>) {
    wait!(*is_held);
    let _guard = lock.read().await;
    cell.get();
}

#[test]
fn taking_a_read_lock_releases_nothing() {
    let mut model = Model::new();
    let (lock, cell, is_held) = (model.rwlock("lock", ()), model.race_cell("cell", 0), model.shared("is_held", false));
    model.spawn(write_then_read_lock(lock.clone(), cell.clone(), is_held));
    model.spawn(read_lock_then_read(lock, cell, is_held));
    assert!(races(&model));
}

#[proctype]
async fn park_once(unparks: bool, has_written: Shared<bool>) {
    let (main, (cell, theirs)) = (thread::current(), twice(Arc::new(RaceCell::new(0))));
    main.unpark();
    spawn!(async move {
        theirs.set(1);
        if unparks {
            main.unpark();
        }
        *has_written = true;
    });
    wait!(*has_written);
    thread::park().await;
    cell.get();
}

#[test]
fn an_unpark_orders_memory_even_if_the_token_is_there() {
    for unparks in [false, true] {
        let mut model = Model::new();
        let has_written = model.shared("has_written", false);
        model.spawn(park_once(unparks, has_written));
        assert_eq!(races(&model), !unparks);
    }
}

#[proctype]
async fn join_some(count: u8) {
    let (cell, theirs) = twice(Arc::new(RaceCell::new(0)));
    let (writer, mut set) = (spawn!(async move { theirs.set(1) }), JoinSet::new());
    while !writer.is_finished() {}
    set.spawn(writer);
    set.spawn(spawn!(async move {}));
    for _ in 0..count {
        set.join_next().await;
    }
    cell.get();
}

#[test]
fn only_the_process_that_is_joined_is_ordered() {
    assert!(races(&model!(join_some(1))));
    assert!(!races(&model!(join_some(2))));
}

async fn flag_then_receive(cell: &RaceCell<u8>, flag: &AtomicBool, rx: &mpsc::Receiver<()>) {
    flag.load(Relaxed);
    rx.recv().await;
    cell.get();
}

#[proctype]
async fn in_an_arm(is_late: bool) {
    let ((tx, rx), (cell, theirs)) = (mpsc::channel(1), twice(Arc::new(RaceCell::new(0))));
    let (flag, their_flag) = twice(Arc::new(AtomicBool::new(false)));
    spawn!(async move {
        their_flag.store(true, Relaxed);
        theirs.set(1);
        _ = tx.send(()).await;
        if is_late {
            theirs.set(2);
        }
    });
    _ = spin_dsl::time::timeout(std::time::Duration::from_secs(1), flag_then_receive(&cell, &flag, &rx)).await;
}

#[test]
fn a_future_that_may_be_cancelled_can_use_atomics_and_cells() {
    assert!(!races(&model!(in_an_arm(false))));
    assert!(races(&model!(in_an_arm(true))));
}

#[test]
fn a_process_that_crashes_releases_its_lock_and_may_start_over() {
    for is_locked in [true, false] {
        let mut model = Model::new();
        let process = toggle(model.mutex("lock", ()), model.race_cell("cell", false), is_locked);
        model.spawn(process.clone().restarts(1));
        model.spawn(process.crashes());
        assert_eq!(races(&model), !is_locked);
    }
}

/// For each pair of `give` and `take`, a test of whether what is written before the one can be read after the other. The
/// relaxed flag has all of `give` come first.
macro_rules! in_turn {
    ($($name:ident is $races:literal: $make:expr, |$giver:ident, $write:ident| $give:expr, |$taker:ident| $take:expr;)*) => {$(
        #[test]
        #[allow(unused_mut, unused_must_use)]
        fn $name() {
            #[proctype]
            async fn in_turn() {
                let (own, $write) = twice(Arc::new(RaceCell::new(0)));
                let (flag, their_flag) = twice(Arc::new(AtomicBool::new(false)));
                let (mut $giver, mut $taker) = $make;
                spawn!(async move {
                    $give;
                    their_flag.store(true, Relaxed);
                    end!();
                    wait!(false);
                });
                if flag.load(Relaxed) {
                    $take;
                    own.get();
                }
            }

            assert_eq!(races(&model!(in_turn())), $races == "racy");
        }
    )*};
}

fn watchers() -> (watch::Receiver<u8>, (watch::Sender<u8>, watch::Receiver<u8>)) {
    let (tx, rx) = watch::channel(0);
    (rx.clone(), (tx, rx))
}

fn watch_senders() -> (watch::Sender<u8>, (watch::Sender<u8>, watch::Receiver<u8>)) {
    let (tx, rx) = watch::channel(0);
    (tx.clone(), (tx, rx))
}

fn listeners() -> (broadcast::Receiver<u8>, (broadcast::Sender<u8>, broadcast::Receiver<u8>)) {
    let (tx, rx) = broadcast::channel(1);
    let other = tx.subscribe();
    tx.send(0).unwrap();
    (other, (tx, rx))
}

fn senders() -> (mpsc::Sender<()>, (mpsc::Sender<()>, mpsc::Receiver<()>)) {
    let (tx, rx) = mpsc::channel(1);
    (tx.clone(), (tx, rx))
}

in_turn! {
    finding_no_message is "racy": senders(),
        |tx, cell| (cell.set(1), drop(tx)), |other| other.1.try_recv().unwrap_err();
    taking_a_permit is "racy": twice(Semaphore::new(2)),
        |it, cell| (cell.set(1), it.try_acquire().unwrap().forget()), |other| other.try_acquire().unwrap().forget();
    returning_a_permit is "ordered": twice(Semaphore::new(1)),
        |it, cell| (cell.set(1), drop(it.try_acquire())), |other| other.try_acquire().unwrap().forget();
    finding_too_few_permits is "racy": twice(Semaphore::new(0)),
        |it, cell| (cell.set(1), it.add_permits(1)), |other| assert!(other.try_acquire_many(2).is_err());
    closing_a_semaphore is "ordered": twice(Semaphore::new(0)),
        |it, cell| (cell.set(1), it.close()), |other| assert!(other.try_acquire().is_err());
    listening is "racy": twice(Notify::new()),
        |it, cell| (cell.set(1), drop(it.listen())), |other| drop(other.listen());
    notifying_twice is "racy": twice(Notify::new()),
        |it, cell| (cell.set(1), it.notify_one()), |other| other.notify_one();
    listening_too_late is "ordered": twice(Notify::new()),
        |it, cell| (cell.set(1), it.notify_waiters()), |other| drop(other.notified());
    borrowing_twice is "racy": watchers(),
        |rx, cell| (cell.set(1), drop(rx.borrow())), |other| drop(other.1.borrow());
    sending_after_a_borrow is "ordered": watchers(),
        |rx, cell| (cell.set(1), drop(rx.borrow())), |other| other.0.send(1).unwrap();
    dropping_a_watcher is "racy": watchers(),
        |rx, cell| (cell.set(1), drop(rx)), |other| (drop(other.1), other.0.closed().await);
    dropping_one_sender_of_a_watch is "racy": watch_senders(),
        |tx, cell| (cell.set(1), drop(tx)), |other| drop(other.1.borrow());
    closing_a_watch is "ordered": watch::channel(0),
        |tx, cell| (cell.set(1), drop(tx)), |rx| rx.changed().await.unwrap_err();
    a_later_broadcast is "racy": broadcast::channel(2),
        |tx, cell| (tx.send(0), cell.set(1), tx.send(1)), |rx| rx.try_recv().unwrap();
    both_broadcasts is "ordered": broadcast::channel(2),
        |tx, cell| (tx.send(0), cell.set(1), tx.send(1)), |rx| (rx.try_recv(), rx.try_recv());
    lagging is "ordered": broadcast::channel(1),
        |tx, cell| (tx.send(0), cell.set(1), tx.send(1)), |rx| rx.try_recv().unwrap_err();
    closing_a_broadcast is "ordered": broadcast::channel::<u8>(1),
        |tx, cell| (cell.set(1), drop(tx)), |rx| rx.try_recv().unwrap_err();
    receiving_the_same_broadcast is "racy": listeners(),
        |rx, cell| (cell.set(1), rx.try_recv().unwrap()), |other| other.1.try_recv().unwrap();
}
