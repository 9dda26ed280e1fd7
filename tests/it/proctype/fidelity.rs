//! Places where cutting a function into steps could change what it means.

use spin_dsl::prelude::*;
use spin_dsl::sync::{Mutex, mpsc};

use super::{outcomes, results};

#[test]
fn an_inner_block_of_atomic_does_not_overwrite_what_it_shadows() {
    #[proctype]
    fn run(out: Shared<u8>) {
        atomic! {
            let x = 1;
            {
                let x = 2;
                wait!(x == 2);
            }
            *out = x;
        }
    }
    assert_eq!(results(run), [1]);
}

#[test]
fn an_operand_changes_a_local_before_a_later_await_reads_it() {
    #[proctype]
    fn same(n: usize) -> usize {
        n
    }
    #[proctype]
    async fn run(out: Shared<(Option<u8>, usize)>) {
        let mut stack = vec![7, 8];
        *out = (stack.pop(), same(stack.len()).await);
    }
    assert_eq!(results(run), [(Some(8), 1)]);
}

#[test]
fn a_read_inside_a_macro_happens_before_the_send() {
    #[proctype]
    async fn report(watched: Chan<()>, answers: Chan<bool>) {
        answers.send(matches!(watched.len(), 0)).await;
    }
    #[proctype]
    async fn fill(watched: Chan<()>, answers: Chan<bool>, out: Shared<bool>) {
        watched.send(()).await;
        *out = answers.recv().await;
    }
    let seen = outcomes(false, |model, out| {
        let (watched, answers) = (model.chan("watched", 1), model.chan("answers", 0));
        model.spawn(report(watched, answers));
        model.spawn(fill(watched, answers, out));
    });
    assert_eq!(seen, [false, true]);
}

#[test]
fn an_assignment_drops_the_old_guard_after_it_has_the_new_value() {
    #[proctype]
    fn run(out: Shared<bool>, lock: Mutex<u8>) {
        let mut guard = lock.try_lock();
        guard = lock.try_lock();
        *out = guard.is_none() && lock.try_lock().is_some();
    }
    let seen = outcomes(false, |model, out| {
        let lock = model.mutex("lock", 0);
        model.spawn(run(out, lock));
    });
    assert_eq!(seen, [true]);
}

#[test]
fn a_first_value_that_is_never_read_still_gives_the_type() {
    #[proctype]
    fn run(out: Shared<usize>) {
        let mut n = 0u8;
        n = 1;
        *out = size_of_val(&n);
    }
    assert_eq!(results(run), [1]);
}

#[test]
fn a_borrow_in_let_keeps_its_guard_until_the_block_ends() {
    #[proctype]
    async fn run(out: Shared<Vec<bool>>, lock: Mutex<(u8, u8)>) {
        {
            let first = &lock.lock().await.0;
            out.push(lock.try_lock().is_none() && *first == 1);
        }
        out.push(lock.try_lock().is_none());
    }
    let seen = outcomes(Vec::new(), |model, out| {
        let lock = model.mutex("lock", (1, 2));
        model.spawn(run(out, lock));
    });
    assert_eq!(seen, [[true, false]]);
}

#[test]
fn a_for_loop_reads_through_a_handle_as_it_goes() {
    #[proctype]
    fn run(flags: Vec<Shared<bool>>, out: Shared<u8>) {
        for flag in flags.iter().filter(|flag| flag.get()) {
            flag.set(false);
            *out += 1;
        }
    }
    // The second item is the same flag, which the first round has cleared.
    let seen = outcomes(0, |model, out| {
        let flag = model.shared("flag", true);
        model.spawn(run(vec![flag, flag], out));
    });
    assert_eq!(seen, [1]);
}

#[test]
fn a_for_loop_can_ask_for_a_snapshot() {
    #[proctype]
    fn run(out: Shared<Vec<u8>>) {
        for n in (1..4).filter(|n| !out.contains(&(n - 1))).collect::<Vec<_>>() {
            out.push(n);
        }
    }
    assert_eq!(results(run), [[1, 2, 3]]);
}

#[test]
fn a_mutable_borrow_inside_an_expression_is_not_silently_atomic() {
    #[proctype]
    fn run(counters: Vec<Shared<u8>>) {
        let mut last = Some(0);
        let _count = 1 + match &mut last {
            Some(last) => {
                *last = counters[0].get();
                counters[0].set(*last + 1);
                1
            }
            None => 0,
        };
    }
    assert_eq!(outcomes(0, |model, n| _ = (model.spawn(run(vec![n])), model.spawn(run(vec![n])))), [1, 2]);
}

#[test]
fn an_empty_choice_in_atomic_keeps_what_came_before() {
    #[proctype]
    fn pick(asked: Shared<bool>, offers: Shared<Vec<u8>>, out: Shared<u8>) {
        atomic! {
            *asked = true;
            *out = choose!(offers.clone());
        }
    }
    #[proctype]
    fn offer(asked: Shared<bool>, offers: Shared<Vec<u8>>) {
        wait!(*asked);
        offers.push(3);
    }
    let seen = outcomes(0, |model, out| {
        let (asked, offers) = (model.shared("asked", false), model.shared("offers", Vec::new()));
        model.spawn(pick(asked, offers, out));
        model.spawn(offer(asked, offers));
    });
    assert_eq!(seen, [3]);
}

#[test]
fn only_its_own_channel_accepts_a_rendezvous() {
    #[proctype]
    async fn send(direct: Chan<u8>, buffered: Chan<u8>) {
        buffered.send(1).await;
        direct.send(2).await;
    }
    #[proctype]
    async fn receive(direct: Chan<u8>, buffered: Chan<u8>, out: Shared<Vec<u8>>) {
        for _ in 0..2 {
            select! {
                n = buffered.recv() => out.push(n),
                n = direct.recv() => out.push(n),
            }
        }
    }
    let seen = outcomes(Vec::new(), |model, out| {
        let (direct, buffered) = (model.chan("direct", 0), model.chan("buffered", 1));
        model.spawn(send(direct, buffered));
        model.spawn(receive(direct, buffered, out));
    });
    assert_eq!(seen, [[1, 2], [2, 1]]);
}

#[test]
fn a_rendezvous_send_does_not_keep_else_from_being_taken() {
    #[proctype]
    async fn send(direct: Chan<u8>, out: Shared<u8>) {
        select! {
            () = direct.send(1) => *out = 1,
            else => *out = 2,
        }
    }
    #[proctype]
    async fn receive(direct: Chan<u8>) {
        end!();
        direct.recv().await;
    }
    let seen = outcomes(0, |model, out| {
        let direct = model.chan("direct", 0);
        model.spawn(send(direct, out));
        model.spawn(receive(direct));
    });
    assert_eq!(seen, [1, 2]);
}

#[test]
fn a_for_loop_can_clone_senders() {
    #[proctype]
    async fn run(senders: Vec<mpsc::Sender<u8>>, mut receiver: mpsc::Receiver<u8>, out: Shared<Vec<u8>>) {
        for (sender, n) in senders.iter().cloned().zip([7]) {
            sender.send(n).await.unwrap();
        }
        drop(senders);
        while let Some(n) = receiver.recv().await {
            out.push(n);
        }
    }
    let seen = outcomes(Vec::new(), |model, out| {
        let (sender, receiver) = model.mpsc("queue", 1);
        model.spawn(run(vec![sender], receiver, out));
    });
    assert_eq!(seen, [[7]]);
}
