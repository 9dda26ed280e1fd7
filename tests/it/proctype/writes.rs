//! Properties and crashes see each write through a guard, however the code around it is written.

use spin_dsl::prelude::*;
use spin_dsl::sync::{Mutex, RwLock};
use spin_dsl::{Definition, Process};

use super::outcomes;

type Pair = (u8, u8);

/// Which of the values that two fields can have up to 2 are seen by an invariant, and which a crash can leave behind.
fn values<D: Definition<Output = ()>>(process: impl Fn(Mutex<Pair>, Chan<u8>) -> Process<D>) -> [Vec<Pair>; 2] {
    [false, true].map(|crashes| {
        let is_seen = |&pair: &Pair| {
            let mut model = Model::new();
            let (lock, one) = (model.mutex("lock", (0, 0)), model.chan("one", 1));
            if crashes {
                model.spawn(process(lock, one).crashes());
                model.at_end("never", move |s| s[lock] != pair);
            } else {
                model.spawn(process(lock, one));
                model.invariant("never", move |s| s[lock] != pair);
            }
            let report = model.check();
            assert_ne!(report.verdict(), Verdict::Incomplete, "{report}");
            report.property("never").verdict() == Verdict::Violated
        };
        (0..=2).flat_map(|a| (0..=2).map(move |b| (a, b))).filter(is_seen).collect()
    })
}

/// Declares processes that each add 1 to the first field and then to the second, and tests them.
macro_rules! torn {
    ($lock:ident $one:ident: $($name:ident $body:tt)*) => {$(
        #[test]
        fn $name() {
            #[proctype]
            async fn run($lock: Mutex<Pair>, #[allow(unused_variables)] $one: Chan<u8>) $body
            assert_eq!(values(run), [[(0, 0), (1, 0), (1, 1)]; 2]);
        }
    )*};
}

async fn plain(lock: Mutex<Pair>) {
    let mut guard = lock.lock().await;
    guard.0 += 1;
    guard.1 += 1;
}

async fn around_a_wait(pair: &mut Pair, one: Chan<u8>) {
    pair.0 += 1;
    one.send(1).await;
    pair.1 += 1;
}

#[proctype]
async fn helper(pair: &mut Pair) {
    pair.0 += 1;
    pair.1 += 1;
}

#[proctype]
async fn bump(field: &mut u8) {
    *field += 1;
}

#[proctype]
async fn nested(pair: &mut Pair) {
    bump(&mut pair.0).await;
    bump(&mut pair.1).await;
}

#[proctype]
async fn relay(pair: &mut Pair) {
    helper(pair).await;
}

#[proctype]
async fn lend_to_plain(pair: &mut Pair, one: Chan<u8>) {
    around_a_wait(pair, one).await;
}

torn! { lock one:
    in_two_statements {
        let mut guard = lock.lock().await;
        guard.0 += 1;
        guard.1 += 1;
    }
    through_one_borrow {
        let mut guard = lock.lock().await;
        let pair = &mut *guard;
        pair.0 += 1;
        pair.1 += 1;
    }
    while_a_closure_lives {
        let unit = || 1;
        let mut guard = lock.lock().await;
        guard.0 += unit();
        guard.1 += unit();
    }
    in_a_loop_over_borrows {
        let mut guard = lock.lock().await;
        let pair = &mut *guard;
        for field in [&mut pair.0, &mut pair.1] {
            *field += 1;
        }
    }
    in_the_calls_of_a_closure {
        let mut guard = lock.lock().await;
        let (first, second) = &mut *guard;
        [first, second].into_iter().for_each(|field| *field += 1);
    }
    after_an_atomic {
        let mut guard = lock.lock().await;
        let pair = &mut *guard;
        atomic! { pair.0 = 1; }
        pair.1 = 1;
    }
    after_a_choice {
        let items = vec![1];
        let mut guard = lock.lock().await;
        let pair = &mut *guard;
        pair.0 = choose!(items);
        pair.1 = pair.0;
    }
    around_long_computations {
        let mut guard = lock.lock().await;
        let pair = &mut *guard;
        pair.0 += (0..5_000).map(|it| u8::from(it == 7)).sum::<u8>();
        let mut last = 0;
        for round in 0..5_000 {
            last = round;
        }
        pair.1 += u8::from(last > 0);
    }
    in_a_plain_function { plain(lock).await }
    in_a_plain_function_that_borrows { around_a_wait(&mut *lock.lock().await, one).await }
    in_a_helper_that_borrows { helper(&mut *lock.lock().await).await }
    in_two_helpers_of_a_helper { nested(&mut *lock.lock().await).await }
    in_the_helper_of_a_helper { relay(&mut *lock.lock().await).await }
    in_a_plain_function_of_a_helper { lend_to_plain(&mut *lock.lock().await, one).await }
}

#[test]
fn atomic_joins_writes() {
    #[proctype]
    async fn run(lock: Mutex<Pair>, _: Chan<u8>) {
        atomic! { plain(lock).await }
        let mut guard = lock.lock().await;
        let pair = &mut *guard;
        atomic! {
            pair.0 += 1;
            pair.1 += 1;
        }
    }
    assert_eq!(values(run), [[(0, 0), (1, 1), (2, 2)]; 2]);
}

#[test]
fn a_crash_can_come_between_writes_through_two_guards() {
    async fn transfer(from: Mutex<u8>, to: &RwLock<u8>) {
        let (mut from, mut to) = (from.lock().await, to.write().await);
        *from -= 1;
        *to += 1;
    }
    #[proctype]
    async fn run(from: Mutex<u8>, to: RwLock<u8>) {
        transfer(from, &to).await;
    }
    let mut model = Model::new();
    let (from, to) = (model.mutex("from", 1), model.rwlock("to", 0));
    model.spawn(run(from, to.clone()).crashes());
    model.at_end("nothing is lost", move |s| s[from] + s[&to] == 1);
    model.check().assert_violated("nothing is lost");
}

#[test]
fn a_crash_can_come_between_an_operation_and_the_write_of_its_result() {
    #[proctype]
    async fn run(lock: Mutex<Vec<u8>>, jobs: Chan<u8>, spare: Shared<Option<u8>>, way: u8) {
        let mut guard = lock.lock().await;
        match way {
            0 => guard.push(jobs.recv().await),
            1 => guard.extend(jobs.try_recv()),
            _ => guard.extend(spare.take()),
        }
    }
    #[proctype]
    async fn fill(jobs: Chan<u8>) {
        jobs.send(1).await;
    }
    for way in 0..3 {
        let mut model = Model::new();
        let (lock, jobs, spare) =
            (model.mutex("lock", Vec::new()), model.chan("jobs", 1), model.shared("spare", Some(1)));
        model.spawn(fill(jobs));
        model.spawn(run(lock, jobs, spare, way).crashes());
        model.at_end("nothing is lost", move |s| s[lock].len() + s[jobs].len() + s[spare].iter().len() == 2);
        model.check().assert_violated("nothing is lost");
    }
}

#[test]
fn a_thousand_writes_fit_a_plain_function() {
    async fn count(lock: Mutex<u16>) {
        let mut guard = lock.lock().await;
        (0..1000).for_each(|_| *guard += 1);
    }
    #[proctype]
    async fn run(out: Shared<u16>, lock: Mutex<u16>) {
        count(lock).await;
        *out = *lock.lock().await;
    }
    let seen = outcomes(0, |model, out| {
        let lock = model.mutex("lock", 0);
        model.spawn(run(out, lock));
    });
    assert_eq!(seen, [1000]);
}

#[test]
fn each_call_of_a_closure_that_writes_a_shared_parameter_is_a_step() {
    #[proctype]
    #[rustfmt::skip]
    fn run(n: Shared<u8>, has_braces: bool) {
        if has_braces {
            [1, 0].into_iter().for_each(|value| { *n = value });
        } else {
            [1, 0].into_iter().for_each(|value| *n = value);
        }
    }
    for has_braces in [false, true] {
        let mut model = Model::new();
        let n = model.shared("n", 0);
        model.spawn(run(n, has_braces));
        model.invariant("stays 0", move |s| s[n] == 0);
        model.check().assert_violated("stays 0");
    }
}

/// Runs `before_defusing` while a value lives whose `Drop` panics.
fn with_bomb(before_defusing: fn(Mutex<Pair>, Chan<u8>)) -> Result<Report, spin_dsl::Error> {
    struct Bomb(bool);
    impl Drop for Bomb {
        fn drop(&mut self) {
            assert!(self.0, "not defused");
        }
    }
    fn armed(code: impl FnOnce()) {
        let mut bomb = Bomb(false);
        code();
        bomb.0 = true;
    }
    #[proctype]
    fn run(code: fn(Mutex<Pair>, Chan<u8>), lock: Mutex<Pair>, one: Chan<u8>) {
        armed(|| code(lock, one));
    }
    let mut model = Model::new();
    let (lock, one) = (model.mutex("lock", (0, 0)), model.chan("one", 1));
    model.spawn(run(before_defusing, lock, one));
    model.checker().try_run()
}

#[test]
fn writes_alone_do_not_unwind() {
    let twice = |lock: Mutex<Pair>, _| {
        let mut guard = lock.try_lock().unwrap();
        guard.0 = 1;
        guard.0 = 2;
    };
    with_bomb(twice).unwrap().assert_holds();
}

#[test]
#[ignore = "it aborts, so the next test runs it in a process of its own"]
fn a_drop_panics_while_a_step_unwinds() {
    let around_an_operation = |lock: Mutex<Pair>, one: Chan<u8>| {
        let mut guard = lock.try_lock().unwrap();
        guard.0 = 1;
        one.close();
    };
    _ = with_bomb(around_an_operation);
}

#[test]
fn a_drop_that_aborts_the_process_is_named() {
    let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
    let output = tests.args(["--ignored", "a_drop_panics_while_a_step_unwinds"]).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(error.contains("not defused") && error.contains("panicking()"), "{error}");
}

#[test]
fn a_write_through_a_guard_that_is_forgotten_is_refused() {
    let forgets = |lock: Mutex<Pair>, _| {
        let mut guard = lock.try_lock().unwrap();
        guard.0 = 1;
        std::mem::forget(guard);
    };
    assert!(with_bomb(forgets).unwrap_err().to_string().contains("is never dropped"));
}
