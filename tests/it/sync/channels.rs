//! `mpsc` and `oneshot`, and how their ends are counted.

use spin_dsl::prelude::*;
use spin_dsl::sync::mpsc::{self, Receiver, SendError, Sender, TryRecvError, TrySendError};
use spin_dsl::sync::{Mutex, RwLock, oneshot};

use super::{assert_deadlock, assert_panic};
use crate::support::model;

#[proctype]
async fn produce(numbers: Sender<u8>) {
    numbers.send(1).await.unwrap();
}

#[proctype]
async fn consume(mut numbers: Receiver<u8>, expected: u8) {
    let mut sum = 0;
    while let Some(number) = numbers.recv().await {
        sum += number;
    }
    assert_eq!(sum, expected);
}

#[test]
fn the_original_sender_must_be_dropped_too() {
    #[proctype]
    async fn gather(drops: bool) {
        let (sender, receiver) = mpsc::channel(1);
        for _ in 0..2 {
            spawn!(produce(sender.clone()));
        }
        if drops {
            drop(sender);
        }
        consume(receiver, 2).await;
    }
    assert_deadlock(&model(|model| _ = model.spawn(gather(false))), "`channel#0`, which still has a sender");
    model(|model| _ = model.spawn(gather(true))).checker().audit().run().assert_holds();
}

#[test]
fn only_the_ends_in_the_initial_state_count() {
    #[proctype]
    async fn produce_each(senders: Vec<Sender<u8>>) {
        for sender in &senders {
            sender.send(1).await.unwrap();
        }
    }
    #[proctype]
    fn ignore(_unused: Sender<u8>) {}

    let mut model = Model::new();
    let (sender, receiver) = model.mpsc("numbers", 2);
    let process = produce(sender.clone());
    drop(process.clone());
    model.spawn(process.clone());
    model.spawn(process);
    model.spawn(produce_each(vec![sender.clone(); 2]));
    model.spawn(ignore(sender.clone()));
    model.spawn(consume(receiver.clone(), 4));
    model.invariant("bounded", move |s| s[&receiver].len() <= 2);
    model.checker().audit().run().assert_holds();
    model.clone().checker().audit().run().assert_holds();
}

#[test]
fn a_sender_in_a_variable_or_a_lock_keeps_the_channel_open() {
    type Slot = Option<Sender<u8>>;
    #[proctype]
    async fn clear(variable: Shared<Slot>, mutex: Mutex<Slot>, lock: RwLock<Slot>, spared: u8) {
        let seen = lock.read().await.clone();
        seen.unwrap().try_send(1).unwrap();
        if spared != 0 {
            *variable = None;
        }
        if spared != 1 {
            *mutex.lock().await = None;
        }
        if spared != 2 {
            *lock.write().await = None;
        }
    }
    let design = |spared| {
        model(|model| {
            let (sender, receiver) = model.mpsc("numbers", 1);
            let variable = model.shared_any("variable", [None, Some(sender.clone())]);
            let (mutex, lock) = (model.mutex("mutex", Some(sender.clone())), model.rwlock("lock", Some(sender)));
            model.spawn(clear(variable, mutex, lock, spared));
            model.spawn(consume(receiver, 1));
        })
    };
    (0..3).for_each(|spared| assert_deadlock(&design(spared), "`numbers`, which still has a sender"));
    design(3).checker().audit().run().assert_holds();
}

#[test]
fn a_full_channel_blocks_its_sender_until_the_receiver_goes() {
    #[proctype]
    async fn run(drops: bool) {
        let (sender, receiver) = mpsc::channel(1);
        sender.send(1).await.unwrap();
        assert_eq!(sender.try_send(2), Err(TrySendError::Full(2)));
        if drops {
            drop(receiver);
        }
        assert_eq!(sender.send(3).await, Err(SendError(3)));
    }
    assert_deadlock(&model(|model| _ = model.spawn(run(false))), "room in `channel#0`");
    model(|model| _ = model.spawn(run(true))).checker().audit().run().assert_holds();
}

#[test]
fn a_closed_receiver_still_takes_what_is_queued() {
    #[proctype]
    async fn run() {
        let (sender, receiver) = mpsc::unbounded_channel();
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
        sender.send(1).unwrap();
        sender.send(2).unwrap();
        receiver.close();
        sender.closed().await;
        assert_eq!(sender.send(3), Err(SendError(3)));
        assert_eq!([receiver.recv().await, receiver.recv().await, receiver.recv().await], [Some(1), Some(2), None]);
    }
    model(|model| _ = model.spawn(run())).checker().audit().run().assert_holds();
}

type Request = oneshot::Sender<u8>;

#[test]
fn a_reply_is_lost_with_the_message_or_the_queue_that_holds_its_sender() {
    #[proctype]
    async fn client(requests: Sender<Request>, unwraps: bool) {
        let (reply, answer) = oneshot::channel();
        let _ = requests.send(reply).await;
        let answer = answer.await;
        assert!(answer.is_ok() || !unwraps, "no reply");
    }
    #[proctype]
    async fn server(requests: Receiver<Request>, takes: bool) {
        if takes {
            let _ = requests.recv().await;
        } else {
            wait!(!requests.is_empty());
        }
    }
    let design = |takes, unwraps| {
        model(|model| {
            let (sender, receiver) = model.mpsc("requests", 1);
            model.spawn(client(sender, unwraps));
            model.spawn(server(receiver, takes));
        })
    };
    for takes in [false, true] {
        assert_panic(&design(takes, true), "no reply");
        design(takes, false).checker().audit().run().assert_holds();
    }
}

#[test]
fn channels_that_a_loop_creates_are_reused() {
    #[proctype]
    async fn client(requests: Sender<Request>) {
        loop {
            let (reply, answer) = oneshot::channel();
            requests.send(reply).await.unwrap();
            select! {
                value = &answer => assert_eq!(value, Ok(7)),
                if true => {}
            }
        }
    }
    #[proctype]
    async fn server(requests: Receiver<Request>) {
        while let Some(reply) = requests.recv().await {
            let _ = reply.send(7);
        }
    }
    let mut model = Model::new();
    let (sender, receiver) = model.mpsc("requests", 1);
    model.spawn(client(sender));
    model.spawn(server(receiver));
    model.checker().audit().max_states(10_000).run().assert_holds();
}

#[test]
fn freeing_a_lock_drops_its_value() {
    #[proctype]
    async fn run(sender: Sender<u8>) {
        let _lock = RwLock::new(sender);
    }
    let mut model = Model::new();
    let (sender, receiver) = model.mpsc("numbers", 1);
    model.spawn(run(sender));
    model.spawn(consume(receiver, 0));
    model.checker().audit().run().assert_holds();
}

#[test]
fn a_channel_has_one_receiver_and_a_oneshot_one_sender() {
    let receivers = model(|model| {
        let (_, receiver) = model.mpsc("numbers", 1);
        (0..2).for_each(|_| _ = model.spawn(consume(receiver.clone(), 0)));
    });
    assert_panic(&receivers, "the Receiver of `numbers` cannot be cloned");

    #[proctype]
    fn copy(reply: Request) {
        let _second = reply.clone();
    }
    let senders = model(|model| {
        let (reply, _) = model.oneshot("reply");
        model.spawn(copy(reply));
    });
    assert_panic(&senders, "of `reply` cannot be cloned");
}

#[test]
fn a_oneshot_cannot_be_awaited_after_its_answer() {
    #[proctype]
    async fn ask(sends: bool, tries: bool, is_guarded: bool) {
        let (reply, answer) = oneshot::channel();
        if sends {
            reply.send(7_u8).unwrap();
        } else {
            drop(reply);
        }
        let first = if tries { answer.try_recv().ok() } else { (&answer).await.ok() };
        assert_eq!((first, answer.try_recv()), (sends.then_some(7), Err(oneshot::TryRecvError::Closed)));
        answer.close();
        select! {
            _ = &answer, if !is_guarded => {}
            if true => {}
        }
    }
    for (sends, tries) in [(false, false), (false, true), (true, false), (true, true)] {
        assert_panic(&model(|model| _ = model.spawn(ask(sends, tries, false))), "after it has had its answer");
        model(|model| _ = model.spawn(ask(sends, tries, true))).checker().audit().run().assert_holds();
    }
}
