//! What `end!()` and `progress!()` cover, and which macros are keywords.

use spin_dsl::prelude::*;
use spin_dsl::sync::{Condvar, Mutex, Notify, RwLock, Semaphore};
use spin_dsl::{Definition, Process};

use super::{panic_in, results};

#[proctype]
async fn feed(input: Chan<u8>, count: u8) {
    for item in 0..count {
        end!();
        input.send(item).await;
    }
}

/// Whether a process may stop once it has been sent 0, 1 and 2 messages. Nobody uses its second channel.
fn may_stop<D: Definition<Output = ()>>(process: fn(Chan<u8>, Chan<u8>) -> Process<D>) -> [bool; 3] {
    [0, 1, 2].map(|count| {
        let mut model = Model::new();
        let (input, dead) = (model.chan("input", 0), model.chan("dead", 0));
        model.spawn(process(input, dead));
        model.spawn(feed(input, count));
        let report = model.check();
        assert_eq!(model.checker().reduce(false).run().verdict(), report.verdict());
        if report.verdict() != Verdict::Holds {
            report.assert_violated("end-states");
        }
        report.verdict() == Verdict::Holds
    })
}

/// Asserts what [`may_stop`] gives for a process with this body.
macro_rules! assert_may_stop {
    ($expected:expr, |$input:ident, $dead:ident| $body:block) => {{
        #[proctype]
        async fn process($input: Chan<u8>, $dead: Chan<u8>) $body
        assert_eq!(may_stop(process), $expected);
    }};
}

const ALWAYS: [bool; 3] = [true; 3];
const AT_FIRST: [bool; 3] = [true, false, false];

#[proctype]
async fn forward(input: Chan<u8>, output: Chan<u8>) {
    let item = input.recv().await;
    output.send(item).await;
}

#[test]
fn end_covers_the_first_wait_of_an_expression() {
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        dead.send(input.recv().await).await;
    });
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        let _sum = input.recv().await + dead.recv().await;
    });
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        select! { _ = dead.send(input.recv().await) => {} }
    });
}

#[test]
fn end_covers_the_first_wait_of_a_helper() {
    #[proctype]
    async fn outer(input: Chan<u8>, output: Chan<u8>) {
        assert!(input.is_empty());
        forward(input, output).await;
    }
    #[proctype]
    async fn next(input: Chan<u8>) -> u8 {
        if input.is_closed() {
            return 0;
        }
        input.recv().await
    }
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        outer(input, dead).await;
    });
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        dead.send(next(input).await).await;
    });
    assert_may_stop!(ALWAYS, |input, _dead| {
        loop {
            end!();
            next(input).await;
        }
    });
}

#[test]
fn end_covers_no_later_wait_of_a_compound_statement() {
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        atomic! {
            assert!(input.is_empty());
            input.recv().await;
            wait!(dead.is_closed());
        }
    });
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        select! { item = input.recv() => dead.send(item).await }
    });
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        if input.recv().await + dead.recv().await > 0 {}
    });
    assert_may_stop!([false; 3], |_input, dead| {
        end!();
        match choose!(dead.len()..2) {
            0 => dead.send(0).await,
            _ => dead.send(1).await,
        }
    });
}

#[test]
fn end_covers_a_wait_only_on_the_ways_on_which_it_is_the_first() {
    #[proctype]
    async fn session(input: Chan<u8>, dead: Chan<u8>, greets: bool) {
        if greets {
            input.recv().await;
        }
        dead.recv().await;
    }
    assert_may_stop!(ALWAYS, |input, dead| {
        end!();
        session(input, dead, false).await;
    });
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        session(input, dead, true).await;
    });
}

#[test]
fn end_covers_every_round_only_of_a_loop_that_starts_with_its_wait() {
    assert_may_stop!(ALWAYS, |input, _dead| {
        end!();
        loop {
            input.recv().await;
        }
    });
    assert_may_stop!(ALWAYS, |input, _dead| {
        end!();
        while input.recv_or_closed().await.is_some() {}
    });
    assert_may_stop!(AT_FIRST, |input, dead| {
        end!();
        loop {
            forward(input, dead).await;
        }
    });
    // With both messages it finishes.
    assert_may_stop!([true, false, true], |input, _dead| {
        end!();
        for _ in 0..2 {
            input.recv().await;
        }
    });
}

#[test]
fn end_does_not_outlast_its_statement() {
    #[proctype]
    async fn early(input: Chan<u8>) {
        end!();
        if input.is_empty() {
            return;
        }
    }
    assert_may_stop!([false; 3], |input, dead| {
        end!();
        assert!(input.is_empty());
        dead.recv().await;
    });
    assert_may_stop!([false; 3], |input, dead| {
        loop {
            end!();
            if input.is_empty() {
                break;
            }
        }
        dead.recv().await;
    });
    assert_may_stop!([false; 3], |input, dead| {
        early(input).await;
        dead.recv().await;
    });
}

#[test]
fn end_reaches_past_operands_and_other_marks() {
    assert_may_stop!(ALWAYS, |input, dead| {
        end!();
        label!(offering);
        dead.send(choose!(input.len() as u8..2)).await;
    });
}

#[test]
fn end_covers_an_operation_of_several_steps() {
    #[proctype]
    async fn waiter(
        which: u8,
        lock: RwLock<u8>,
        permits: Semaphore,
        notify: Notify,
        mutex: Mutex<u8>,
        signal: Condvar,
    ) {
        let (_reading, mut guard) = (lock.read().await, mutex.lock().await);
        if which == 0 {
            end!();
            let _writing = lock.write().await;
        } else if which == 1 {
            end!();
            let _permits = permits.acquire_many(2).await;
        } else if which == 2 {
            end!();
            notify.notified().await;
        } else {
            while *guard == 0 {
                end!();
                guard = signal.wait(guard).await;
            }
        }
    }
    for which in 0..4 {
        let mut model = Model::new();
        let (lock, permits, notify) = (model.rwlock("lock", 0), model.semaphore("permits", 1), model.notify("notify"));
        let (mutex, signal) = (model.mutex("mutex", 0), model.condvar("signal"));
        model.spawn(waiter(which, lock, permits, notify, mutex, signal));
        model.check().assert_holds();
    }
}

#[proctype]
fn spinner(flag: Shared<bool>) {
    while !*flag {}
}

/// Whether `progress` holds with no fairness, and with weak and strong. Each violation must replay.
fn progresses(build: impl FnOnce(&mut Model, Shared<bool>)) -> [bool; 3] {
    let mut model = Model::new();
    let flag = model.shared("flag", false);
    build(&mut model, flag);
    [Fairness::None, Fairness::Weak, Fairness::Strong].map(|fairness| {
        let check = |reduce| model.checker().only(["progress"]).fairness(fairness).reduce(reduce).run();
        let report = check(true);
        assert_eq!(check(false).verdict(), report.verdict());
        if report.verdict() != Verdict::Holds {
            let cycle = report.assert_violated("progress").cycle_start();
            assert_eq!(model.replay(&report.property("progress").trail().unwrap()).unwrap().cycle_start(), cycle);
        }
        report.verdict() == Verdict::Holds
    })
}

#[proctype]
async fn server(jobs: Chan<u8>) {
    loop {
        progress!();
        jobs.recv().await;
    }
}

#[test]
fn a_process_that_is_blocked_at_its_mark_makes_no_progress() {
    let verdicts = progresses(|model, flag| {
        let jobs = model.chan("jobs", 0);
        model.spawn(server(jobs));
        model.spawn(spinner(flag));
    });
    assert_eq!(verdicts, [false; 3]);
}

#[test]
fn a_receiver_passes_its_mark_in_a_rendezvous() {
    #[proctype]
    async fn client(jobs: Chan<u8>) {
        loop {
            jobs.send(0).await;
        }
    }
    let verdicts = progresses(|model, _| {
        let jobs = model.chan("jobs", 0);
        model.spawn(server(jobs));
        model.spawn(client(jobs));
    });
    assert_eq!(verdicts, [true; 3]);
}

#[test]
fn a_process_that_is_ready_at_its_mark_makes_progress_only_if_it_gets_turns() {
    #[proctype]
    fn worker() {
        loop {
            progress!();
        }
    }
    let verdicts = progresses(|model, flag| {
        model.spawn(worker());
        model.spawn(spinner(flag));
    });
    assert_eq!(verdicts, [false, true, true]);
}

#[test]
fn a_mark_that_is_ready_now_and_then_needs_strong_fairness() {
    #[proctype]
    fn worker(flag: Shared<bool>) {
        loop {
            progress!();
            wait!(*flag);
        }
    }
    #[proctype]
    fn blinker(flag: Shared<bool>) {
        loop {
            *flag = !*flag;
        }
    }
    let verdicts = progresses(|model, flag| {
        model.spawn(worker(flag));
        model.spawn(blinker(flag));
    });
    assert_eq!(verdicts, [false, false, true]);
}

#[test]
fn going_round_within_the_marked_statement_is_no_progress() {
    #[proctype]
    fn inline(flag: Shared<bool>) {
        progress!();
        while !*flag {}
    }
    #[proctype]
    async fn calling(flag: Shared<bool>) {
        progress!();
        spinner(flag).await;
    }
    assert_eq!(progresses(|model, flag| _ = model.spawn(inline(flag))), [false; 3]);
    assert_eq!(progresses(|model, flag| _ = model.spawn(calling(flag))), [false; 3]);
}

#[test]
fn a_mark_is_passed_within_an_atomic_block_and_by_a_spawned_process() {
    #[proctype]
    fn flip(flag: Shared<bool>) {
        atomic! {
            *flag = !*flag;
            progress!();
            *flag = !*flag;
        }
    }
    #[proctype]
    async fn repeat(flag: Shared<bool>, spawns: bool) {
        loop {
            if spawns {
                spawn!(flip(flag)).await.unwrap();
            } else {
                flip(flag).await;
            }
        }
    }
    for spawns in [false, true] {
        assert_eq!(progresses(|model, flag| _ = model.spawn(repeat(flag, spawns))), [true; 3]);
    }
}

#[test]
fn an_abort_passes_no_mark() {
    #[proctype]
    async fn impatient(jobs: Chan<u8>) {
        loop {
            let handle = spawn!(server(jobs));
            handle.abort();
            _ = handle.await;
        }
    }
    let verdicts = progresses(|model, _| {
        let jobs = model.chan("jobs", 1);
        model.spawn(impatient(jobs));
    });
    assert_eq!(verdicts, [false; 3]);
}

#[test]
fn a_system_that_stops_owes_no_progress() {
    for crashes in [false, true] {
        let verdicts = progresses(|model, _| {
            let process = server(model.chan("jobs", 0));
            model.spawn(if crashes { process.crashes() } else { process });
        });
        assert_eq!(verdicts, [true; 3]);
    }
}

/// The user's own macros, with the names of keywords and of a macro that never returns.
mod own {
    macro_rules! check {
        ($condition:expr) => {
            assert!($condition, "timed out")
        };
    }
    macro_rules! first {
        ($items:expr) => {
            $items[0]
        };
    }
    macro_rules! nothing {
        () => {
            ()
        };
    }
    pub(super) use {check as wait, first as choose, nothing as end, nothing as todo};
}

#[test]
fn a_macro_with_a_path_of_the_user_is_no_keyword() {
    #[proctype]
    fn expects(n: Shared<u8>) {
        own::wait!(*n == 1);
    }
    #[proctype]
    fn picks(out: Shared<u8>) {
        own::todo!();
        *out = own::choose!([1, 2]);
    }
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(expects(n));
    assert!(panic_in(&model).contains("timed out"));
    assert_eq!(results(picks), [1]);
    assert_may_stop!([false; 3], |_input, dead| {
        own::end!();
        dead.recv().await;
    });
}

#[test]
fn a_macro_with_a_path_through_the_crate_is_a_keyword() {
    use spin_dsl as renamed;
    #[proctype(crate = renamed)]
    fn picks(out: Shared<u8>) {
        ::spin_dsl::wait!(*out == 0);
        *out = spin_dsl::prelude::choose!([1, 2]) + renamed::choose!([0, 10]);
    }
    assert_eq!(results(picks), [1, 2, 11, 12]);
}
