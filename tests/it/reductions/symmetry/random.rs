//! Random symmetric models get the verdicts of the plain search.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use spin_dsl::prelude::*;
use spin_dsl::sync::{Barrier, Condvar, Mutex, RwLock, RwLockReadGuard, Semaphore};
use spin_dsl::{State, Technique};

use crate::reductions::random::{Score, is_small};
use crate::support::{pick, seeds};

fn body(rng: &mut Rng, may_end: bool) -> String {
    let mut sequence = |most: usize| {
        let statements = [
            "x = a",
            "a = (x + 1) % 3",
            "x = (x + 1) % 2",
            "b = !b",
            "a == x",
            "a != 1",
            "x",
            "c!x",
            "c?x",
            "c?1",
            "timeout",
            "assert(a + b + x < 3)",
            "assert(a != 2)",
            "atomic { !b -> b = 1 }",
            "b = 0",
            "y = x; x = y",
            "if :: x = 0 :: x = 1 fi",
            "y = b; if :: b -> a = 0 :: else fi",
            "atomic { c!a; a = 1 }",
            "a = 2 / (2 - a)",
            "do :: x -> break :: timeout -> a = 2; break od",
            "atomic { do :: break :: b -> b = 0 od }",
        ];
        Vec::from_iter((0..rng.usize(1..=most)).map(|_| pick(rng, &statements))).join("; ")
    };
    let (first, second) = (sequence(3), sequence(2));
    match rng.usize(..if may_end { 5 } else { 2 }) {
        0 => format!("end: do :: {first} :: {second} od"),
        1 => format!("{first}; do :: {second} od"),
        2 => format!("if :: {first} :: {second} fi"),
        _ => format!("{first}; {second}"),
    }
}

/// A program in which `P` is symmetric, and `Q` can be.
fn program(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let (starts, active) = match rng.usize(..4) {
        0 => ("run Q(1)", "active [2]"),
        1 => ("atomic { run P(0); run Q(0); run P(1) }", ""),
        2 => ("run P(1); run P(0); run P(0)", ""),
        _ => ("skip", "active [3]"),
    };
    let (p, q) = (body(rng, true), body(rng, !seed.is_multiple_of(3)));
    let waits = ["_nr_pr == 1; assert(a != 1)", "timeout; assert(a != 1)", "skip", "a == 1; run Q(1)"];
    // An `atomic` that a process can exit in rules `_nr_pr` out.
    let waits = pick(rng, &waits[usize::from([&p, &q].iter().any(|it| it.contains("atomic")))..]);
    format!(
        "byte a; bit b; chan c = [{}] of {{ byte }};
        init {{ {starts}; {waits} }}
        {active} proctype P(byte x) {{ byte y; {p} }}
        proctype Q(byte x) {{ byte y; {q} }}
        ltl invariant {{ [] (a != 2 || !b) }}
        ltl ordered {{ (a != 2) W b }}
        ltl counted {{ [] (a == 1 -> X (a != 2)) }}
        ltl live {{ <> (a == 1) }}
        notrace {{ c!0; c?0; c!1 }}
        never stays {{ do :: true :: a == 1 -> break od; a == 1; a == 1 }}",
        rng.usize(..3)
    )
}

/// Asserts that a search with symmetry meets all that `describe` can tell apart.
fn assert_sees_all(model: &Model, describe: impl Fn(&State) -> String + Send + Sync + 'static, case: &str) {
    let (mut model, seen) = (model.clone(), Arc::new(std::sync::Mutex::new(BTreeSet::new())));
    let collector = seen.clone();
    model.invariant("all", move |state| {
        collector.lock().unwrap().insert(describe(state));
        true
    });
    let [sorted, plain] = [true, false].map(|reduce| {
        let report = model.checker().only(["all"]).keep_going(true).reduce(reduce).run();
        assert_eq!(report.reductions().used(Technique::Symmetry), reduce, "{case}");
        std::mem::take(&mut *seen.lock().unwrap())
    });
    assert_eq!(sorted, plain, "{case}");
}

#[test]
fn programs() {
    let mut score = Score::default();
    for seed in seeds(40) {
        let text = program(seed);
        let case = format!("seed {seed}\n{text}");
        let mut model = Model::from_promela(&text).unwrap_or_else(|error| panic!("{case}\n{error}"));
        if !is_small(&model) {
            continue;
        }
        ["P", "Q"][..=seed as usize % 2].iter().for_each(|&proctype| model.symmetric(proctype));
        score.compare(model.checker(), &case);
        score.compare(model.checker().only(["end-states"]).search(Search::DepthFirst), &case);
        score.compare_ends(&model, |state| format!("{state:?}"), &case);
        assert_sees_all(&model, |state| format!("{state:?}"), &case);

        model.invariant("closure", |s| s.int("a") + s.int("b") < 3);
        score.compare(model.checker().only(["assertions", "end-states", "closure"]), &case);
        let steady = Observer::new(0, |steps, before, after| {
            *steps = if before.int("a") == 1 && after.int("a") == 1 { *steps + 1 } else { 0 };
            *steps < 3
        });
        model.observe("steady", steady);
        score.compare(model.checker().only(["steady"]), &case);
    }
    score.assert_telling();
}

/// All that a script can use.
#[derive(Clone)]
struct Kit {
    count: Shared<u8>,
    lock: Mutex<u8>,
    table: RwLock<u8>,
    permits: Semaphore,
    changed: Condvar,
    meeting: Barrier,
    post: Chan<RwLockReadGuard<u8>>,
}

const OPERATIONS: u8 = 11;

/// A Rust step is slow in a debug build.
const MAX_RUST_STATES: usize = 600;

#[proctype]
async fn player(kit: Kit, script: Vec<u8>) {
    for operation in script.clone() {
        match operation {
            0 => {
                let seen = kit.count.get();
                kit.count.set((seen + 1) % 4);
            }
            1 => {
                let mut guard = kit.lock.lock().await;
                *guard = (*guard + kit.count.get()) % 2;
                kit.changed.notify_one();
            }
            2 => {
                let guard = kit.lock.lock().await;
                drop(kit.changed.wait(guard).await);
            }
            3 => {
                let _parked = kit.table.read().await;
                kit.count.set(1);
            }
            4 => {
                let mut guard = kit.table.write().await;
                *guard = 1 - *guard;
            }
            5 => {
                let _permits = kit.permits.acquire_many(2).await;
                assert!(kit.count.get() != 2);
            }
            6 => {
                kit.meeting.wait().await;
            }
            7 => {
                let guard = kit.table.read().await;
                kit.post.send(guard).await;
                let other = kit.post.recv().await;
                drop(other);
            }
            8 => {
                let own = RwLock::new(0);
                let _guard = own.read().await;
                kit.count.set(3);
            }
            9 => {
                let first = choose!(0..2);
                let second = choose!(first..3);
                assert!(kit.count.get() + second != 3);
            }
            _ => {
                let guards = vec![kit.table.try_read(), kit.table.try_read()];
                for guard in guards {
                    kit.count.set(u8::from(guard.is_some()));
                }
            }
        }
    }
}

#[test]
fn rust_models() {
    let mut score = Score::default();
    for seed in seeds(20) {
        let (mut rng, mut model, case) = (Rng::with_seed(seed), Model::new(), format!("seed {seed}"));
        let kit = Kit {
            count: model.shared("count", 0),
            lock: model.mutex("lock", 0),
            table: model.rwlock("table", 0),
            permits: model.semaphore("permits", 3),
            changed: model.condvar("changed"),
            meeting: model.barrier("meeting", 2),
            post: model.chan("post", 2),
        };
        // The first seeds take each operation by itself, so that even a short test has them all.
        let is_plain = seed < OPERATIONS.into();
        let mut one_in = |odds| !is_plain && rng.usize(..odds) == 0;
        let (copies, is_long, has_stranger, crashes) = (2 + usize::from(one_in(2)), one_in(3), one_in(4), one_in(4));
        let mut script = vec![(seed % u64::from(OPERATIONS)) as u8];
        script.extend(is_long.then(|| rng.u8(..OPERATIONS)));
        let process = player(kit.clone(), script);
        if has_stranger {
            model.spawn(player(kit.clone(), vec![rng.u8(..OPERATIONS)]));
        }
        let group = model.spawn_symmetric(copies, if crashes { process.crashes() } else { process });
        model.reachable("finished", move |s| s.count_finished(group) == copies);
        if model.checker().reduce(false).keep_going(true).max_states(MAX_RUST_STATES).run().states() > MAX_RUST_STATES {
            continue;
        }
        score.compare(model.checker(), &case);
        let lengths = |reduce| {
            let report = model.checker().keep_going(true).reduce(reduce).run();
            Vec::from_iter(report.properties().iter().map(|it| it.trace().map(|trace| trace.len())))
        };
        assert_eq!(lengths(true), lengths(false), "{case}");
        let describe = move |s: &State| {
            let counts = (s.count_finished(group), s.count_crashed(group), s[kit.post].len());
            format!("{:?}", (s[kit.count], s[kit.lock], s[&kit.table], s[&kit.permits], counts))
        };
        assert_sees_all(&model, describe, &case);
    }
    score.assert_telling();
}

#[proctype]
async fn rambler(words: Vec<&'static str>, said: Shared<u8>) {
    let first = choose!(words.clone());
    let second = choose!(words.clone());
    *said += u8::from(first == "d" && second == "a");
    assert!(*said < 2, "{first} {second}");
}

#[test]
fn the_order_in_which_values_were_interned_changes_nothing() {
    let reports = [["a", "b", "c", "d"], ["d", "c", "b", "a"]].map(|mut words| {
        let mut model = Model::new();
        // These get their codes first.
        words.iter().for_each(|&word| _ = model.shared(word, word));
        words.sort_unstable();
        let said = model.shared("said", 0);
        model.spawn_symmetric(3, rambler(words.into(), said));
        let report = model.checker().keep_going(true).run();
        let steps = report.assert_violated("assertions").steps().iter();
        (report.states(), Vec::from_iter(steps.map(|step| format!("{:?}", step.lines))))
    });
    assert_eq!(reports[0], reports[1]);
}
